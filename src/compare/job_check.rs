//! `--check`: compares what a job would write with the goldens at its output paths.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::comparator::{Comparator, ComparedFiles, PairOutcome};
use super::job_orphans::{build_prune_scope, find_orphans, find_unchecked_directories};
use super::shots::mark_shot_failures;
use super::{Case, Comparing, Verdict};
use crate::batch::{Job, Task};
use crate::batch::{OutputHandler, execute_plan};
use crate::decode::Input;
use crate::encode::stamp;
use crate::error::{Error, Result, WithPath, reject_if};
use crate::output::{OutputTarget, OverwritePolicy, PendingOutput};
use crate::render::Plot;

impl Job<'_> {
    /// Renders every task, and compares the result with the golden at its output path, as
    /// [`compare`](crate::compare()) would. If the job takes a whole directory, sequence or animation, a golden
    /// without an input is [`Verdict::Missing`].
    pub fn check(
        &self,
        comparing: &Comparing,
        mut progress: impl FnMut(&Case) -> ControlFlow<()> + Send,
    ) -> Result<Vec<Case>> {
        if let Some(task) = self.tasks().first().filter(|_| self.plan.destination.is_animated()) {
            let message = "video encoders are not reproducible, so a video cannot be a golden; check a directory of its frames";
            return Err(Error::usage(message).with_path(&task.output));
        }
        let policy = self.plan.build_overwrite_policy(self.context, comparing.force);
        let unchecked_directories = find_unchecked_directories(self, &policy)?;
        let orphans =
            find_orphans(self, &policy, &unchecked_directories, comparing.diff.as_deref())?;
        self.tasks().iter().try_for_each(|task| validate_golden(task, &policy, comparing))?;
        let files = ComparedFiles {
            is_batch: self.is_batch(),
            relative_paths: self
                .tasks()
                .iter()
                .map(|task| get_case_name(self, &task.output))
                .collect(),
            orphans: &orphans,
            scope: build_prune_scope(self),
            reserved_paths: self.reserved_outputs.iter().map(PathBuf::as_path).collect(),
        };
        let comparator = &Comparator::new(comparing, policy, &files)?;

        let mut case_records = Vec::new();
        let mut record_case = |golden: &Path, input: &Path, result| {
            let case_record =
                comparator.build_record(get_case_name(self, golden), golden, input, result);
            let flow = progress(&case_record.case);
            case_records.push(case_record);
            flow
        };
        let thread_count = (comparing.settings.threads / self.plan.frames.len().max(1)).max(1);
        let mut has_success = false;
        let mut is_stopped = false;
        execute_plan(
            self.context,
            &self.plan,
            &GoldenChecker { job: self, comparator, thread_count },
            |task, result| {
                has_success |= result.is_ok();
                let flow = record_case(&task.output, &task.input, result);
                is_stopped |= flow.is_break();
                flow
            },
        )?;
        if !is_stopped {
            let missing_frames =
                self.missing().map(|error| (Path::new("--frames"), Err(error.clone())));
            // A job in which every task has failed must delete nothing.
            let orphans =
                orphans.iter().filter(|_| has_success || !comparing.prune).map(|orphan| {
                    (
                        &*orphan.path,
                        comparator.compare_pair(
                            get_case_name(self, &orphan.path),
                            &orphan.path,
                            None,
                            1,
                        ),
                    )
                });
            let directories = unchecked_directories
                .iter()
                .map(|&directory| (directory, Ok(Verdict::NotEntered.into())));
            let mut cases_without_input =
                missing_frames.into_iter().chain(orphans).chain(directories);
            let _ = cases_without_input
                .try_for_each(|(golden, result)| record_case(golden, Path::new(""), result));
        }
        if self.plan.is_tracked && (comparing.html.is_some() || comparing.junit.is_some()) {
            mark_shot_failures(self, &mut case_records);
        }
        comparator.write_reports(case_records)
    }
}

/// Renders each output into memory, and compares it with its golden.
struct GoldenChecker<'a> {
    job: &'a Job<'a>,
    comparator: &'a Comparator<'a>,
    /// The number of threads that each comparison uses.
    thread_count: usize,
}

impl OutputHandler for GoldenChecker<'_> {
    type Outcome = PairOutcome;

    fn create_output(&self, task: &Task) -> Result<PendingOutput> {
        Ok(PendingOutput::in_memory(&task.output))
    }

    fn finish_output(
        &self,
        task: &Task,
        output: PendingOutput,
        _: Option<Plot>,
    ) -> Result<PairOutcome> {
        let actual = Input::from_memory(&task.output, output.into_bytes()?);
        self.comparator.compare_pair(
            get_case_name(self.job, &task.output),
            &task.output,
            Some(actual),
            self.thread_count,
        )
    }
}

/// Returns `golden` relative to the job's directory of plates or of outputs.
fn get_case_name<'a>(job: &Job, golden: &'a Path) -> &'a Path {
    let mut directories =
        job.selection.separations.as_deref().into_iter().chain([job.plan.destination.directory()]);
    directories.find_map(|directory| golden.strip_prefix(directory).ok()).unwrap_or(golden)
}

fn validate_golden(task: &Task, policy: &OverwritePolicy, comparing: &Comparing) -> Result<()> {
    let OutputTarget::File(golden) = OutputTarget::resolve(&task.output) else {
        return Err(Error::usage("a check needs a golden file or directory to compare with")
            .with_path(&task.output));
    };
    policy.reject_input(&golden)?;
    let are_arguments_swapped = || {
        golden.is_file()
            && task.input.is_file()
            && !stamp::is_stamped(&golden)
            && stamp::is_stamped(&task.input)
    };
    reject_if(
        comparing.update && !comparing.force && are_arguments_swapped(),
        &["force"],
        "crosshatch wrote the input but not this golden; are the arguments swapped? (`force` overwrites the golden)",
    )
    .with_path(&task.output)
}

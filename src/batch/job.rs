//! [`Job`], the public front of this module.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::animation_output::write_animation;
use super::execute::execute_plan;
use super::plan::{Plan, Task};
use super::source::Source;
use super::tracked_shard::select_shard;
use super::write_outputs::{FileWriter, Outcome, Writing};
use super::{Destination, Selection};
use crate::error::{Error, Result, WithPath};
use crate::hatcher::{Context, Hatcher};
use crate::output::OutputPathSet;

/// A planned run, from any number of inputs to their outputs.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use crosshatch::{Hatcher, Job, Look, Selection, Settings, Writing};
///
/// let hatcher = Hatcher::new(Look::default(), Settings::default())?;
/// let output_directory = tempfile::tempdir()?;
/// let job = Job::plan(&hatcher, &["testdata/small".into()], output_directory.path(), &Selection::default())?;
/// job.run(Writing::default(), |task, outcome| {
///     assert!(outcome.is_ok() && task.output.exists());
///     ControlFlow::Continue(())
/// })?;
/// # Ok::<(), crosshatch::Error>(())
/// ```
pub struct Job<'a> {
    pub(crate) context: &'a Context,
    pub(crate) plan: Plan,
    pub(crate) selection: Selection,
    /// Files that the caller writes besides the job's outputs.
    pub(crate) reserved_outputs: Vec<PathBuf>,
    on_frame: Box<dyn Fn() + Send + Sync + 'a>,
}

impl<'a> Job<'a> {
    /// Expands `inputs` (files, directories, globs, frame patterns or `-`), and names the output of each.
    pub fn plan(
        hatcher: &'a Hatcher,
        inputs: &[PathBuf],
        output: &Path,
        selection: &Selection,
    ) -> Result<Self> {
        let mut plan = Plan::build(&hatcher.context, inputs, output, selection)?;
        if let Some(shard) = plan.tracked_shard {
            select_shard(&hatcher.context, &mut plan, shard);
        }
        Ok(Self {
            context: &hatcher.context,
            plan,
            selection: selection.clone(),
            reserved_outputs: Vec::new(),
            on_frame: Box::new(|| {}),
        })
    }

    /// Writes the outputs, and passes the result of each to `report`, in order. After `report` breaks, the frames in
    /// progress are still reported, and no other is started.
    ///
    /// An error means that nothing was written, because an output may not be replaced. A task's own failure goes to
    /// `report`, and does not stop the others. An input that fails is reported once, and not again for its plates.
    pub fn run(
        &self,
        writing: Writing,
        mut report: impl FnMut(&Task, Result<Outcome>) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        let Self { context, plan, .. } = self;
        let policy = &plan.build_overwrite_policy(context, writing.force);
        let outputs: Vec<_> = plan.tasks.iter().map(|task| task.output.as_path()).collect();
        OutputPathSet::validate_distinct_targets(&outputs)?;
        outputs
            .iter()
            .try_for_each(|output| policy.validate_output(output, writing.output_kind()))?;
        if writing.dry_run && !writing.resume {
            let _ = plan.tasks.iter().try_for_each(|task| report(task, Ok(Outcome::Planned)));
        } else if plan.destination.is_animation() {
            let _ = report(
                &plan.tasks[0],
                write_animation(context, plan, writing, policy, &self.on_frame),
            );
        } else if self.is_video_batch() {
            // Each video has a plan of its own, so one that cannot be opened fails alone.
            let selection = Selection { shard: None, ..self.selection.clone() };
            let write_video = |task: &Task| {
                let plan = Plan::build(
                    context,
                    std::slice::from_ref(&task.input),
                    &task.output,
                    &selection,
                )?;
                write_animation(context, &plan, writing, policy, &|| {})
            };
            let _ = plan
                .tasks
                .iter()
                .try_for_each(|task| report(task, write_video(task).with_path(&task.input)));
        } else {
            execute_plan(context, plan, &FileWriter { writing, policy }, report)?;
        }
        Ok(())
    }

    /// Decodes the frames of a tracked job, and returns whether each starts a shot.
    #[cfg(feature = "compare")]
    pub(crate) fn detect_cuts(&self) -> Vec<bool> {
        super::scan::detect_cuts(self.context, &self.plan)
    }

    /// The outputs to write, in order.
    pub fn tasks(&self) -> &[Task] {
        &self.plan.tasks
    }

    /// The approximate number of frames in the output, if it is a video, a GIF or an APNG of several files.
    pub fn frames_in_film(&self) -> Option<usize> {
        self.plan.destination.is_animation().then(|| match &self.plan.source {
            Source::WholeInput(input) => input.header.frame_count() as usize,
            _ => self.plan.count_selected_frames(),
        })
    }

    /// Whether each input is a video, and each output too. Unless the outputs are to have alpha, the look must flatten.
    pub fn is_video_batch(&self) -> bool {
        matches!(self.plan.destination, Destination::VideoDirectory(..))
    }

    /// Sets a function to call after each frame of a video or a GIF.
    pub fn on_frame(&mut self, progress: impl Fn() + Send + Sync + 'a) {
        self.on_frame = Box::new(progress);
    }

    /// Whether the arguments could stand for more than one output.
    pub fn is_batch(&self) -> bool {
        self.plan.inputs.is_batch
    }

    /// The number of ignored entries in the input directories: hidden files, files that are not images, the raw file
    /// of a JPEG, and subdirectories that were not entered.
    pub fn passed_over(&self) -> usize {
        self.plan.inputs.ignored_count
    }

    /// A line for each sequence that has gaps, and for the stale frames that a longer clip has left.
    pub fn gaps(&self) -> &[String] {
        &self.plan.inputs.gaps
    }

    /// An error that lists the selected frames that do not exist. The others can still be written.
    pub fn missing(&self) -> Option<&Error> {
        self.plan.inputs.missing_frames.as_ref()
    }

    /// Registers a file that the caller will write, such as a [`LookFile`](crate::LookFile). It fails if the job
    /// reads or writes that file.
    pub fn reserve_output(&mut self, path: &Path) -> Result<()> {
        self.plan.build_overwrite_policy(self.context, false).reject_input(path)?;
        let mut outputs = OutputPathSet::default();
        for task in &self.plan.tasks {
            outputs.insert_target(&task.output);
        }
        if outputs.insert_target(path).is_some() {
            return Err(Error::usage("another output of this run is the same file").with_path(path));
        }
        self.reserved_outputs.push(path.into());
        Ok(())
    }
}

//! Compares one pair at a time and applies the result: writes the diff, updates or prunes the golden, and collects
//! the data for the reports.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::case::Case;
use super::images::{Difference, compare_images, validate_image};
use super::options::Comparing;
use super::pairs::path_exists;
use super::previews::Previews;
use super::prune::{Orphan, PruneScope, delete_orphan};
use super::report::{CaseRecord, is_report, write_html, write_junit};
use super::svg::{compare_svgs, is_svg};
use super::update::update_golden;
use super::verdict::Verdict;
use crate::decode::{Input, is_stdio_path, split_layer};
use crate::encode::{FileFormat, stamp};
use crate::error::{Error, ErrorKind, Result, WithPath};
use crate::options::Options;
use crate::output::{OutputKind, OutputPathSet, OutputTarget, OverwritePolicy};
use crate::runtime::MemoryBudget;

const REPORT_KIND: OutputKind = OutputKind::Text(is_report);

/// The HTML report embeds previews, in case order, until their total size reaches this limit.
const MAX_PREVIEW_BYTES: usize = 48 << 20;

/// The files of one comparison.
pub(super) struct ComparedFiles<'a> {
    pub is_batch: bool,
    /// The relative path of each pair that can have a diff.
    pub relative_paths: Vec<&'a Path>,
    pub orphans: &'a [Orphan],
    pub scope: PruneScope<'a>,
    /// Paths besides the goldens that no diff or report may be written to, whether or not they exist.
    pub reserved_paths: Vec<&'a Path>,
}

/// The state that the pairs of one comparison share.
pub(super) struct Comparator<'a> {
    comparing: &'a Comparing,
    /// Whether `comparing.diff` is a directory with one diff image per pair.
    is_diff_directory: bool,
    /// For updates. It protects the inputs.
    golden_policy: OverwritePolicy,
    /// For diffs and reports. It protects the goldens too.
    report_policy: OverwritePolicy,
    /// With `comparing.prune`, why each orphan is kept, or `None` if it is to be deleted.
    keep_reasons: HashMap<PathBuf, Option<String>>,
    budget: MemoryBudget,
    /// The total size of the previews in the records built so far.
    preview_bytes: AtomicUsize,
}

/// The result of `Comparator::compare_pair` for a pair that could be read.
pub(super) struct PairOutcome {
    verdict: Verdict,
    details: PairDetails,
}

/// The part of a `CaseRecord` that is empty if the pair could not be read.
#[derive(Default)]
struct PairDetails {
    channel: Option<String>,
    warnings: Vec<String>,
    options: Option<[Options; 2]>,
    /// Whether the golden was replaced or deleted, or in a dry run would have been.
    is_accepted: bool,
    keep_reason: Option<String>,
    diff_path: Option<PathBuf>,
    previews: Previews,
}

impl From<Verdict> for PairOutcome {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, details: PairDetails::default() }
    }
}

impl<'a> Comparator<'a> {
    /// Validates the options and every path that may be written, and decides which orphans to prune.
    /// `golden_policy` protects the inputs.
    pub fn new(
        comparing: &'a Comparing,
        golden_policy: OverwritePolicy,
        files: &ComparedFiles,
    ) -> Result<Self> {
        comparing.validate()?;
        let is_diff_directory = match &comparing.diff {
            Some(diff_path) => validate_diff_target(diff_path, files.is_batch)?,
            None => false,
        };
        let paired_goldens: Vec<_> = files.scope.list_goldens().collect();
        if comparing.update {
            OutputPathSet::validate_distinct_targets(&paired_goldens)?;
        }
        let orphans = files.orphans.iter().map(|orphan| orphan.path.as_path());
        let goldens = paired_goldens.iter().copied().chain(orphans.clone());
        let mut report_policy = golden_policy.clone();
        for golden in goldens.clone() {
            report_policy.protect_input(&split_layer(golden).0);
        }
        let keep_reasons = if comparing.prune {
            files.scope.find_keep_reasons(files.orphans, comparing.force)?
        } else {
            Vec::new()
        };
        let comparator = Self {
            comparing,
            is_diff_directory,
            golden_policy,
            report_policy,
            keep_reasons: orphans.map(Path::to_owned).zip(keep_reasons).collect(),
            budget: MemoryBudget::new(comparing.settings.threads),
            preview_bytes: AtomicUsize::new(0),
        };
        let used_paths = goldens.chain(files.reserved_paths.iter().copied());
        comparator.validate_output_paths(&files.relative_paths, used_paths)?;
        Ok(comparator)
    }

    /// Fails unless each report, and the diff of each of `relative_paths`, may be written and is none of `used_paths`.
    fn validate_output_paths<'p>(
        &self,
        relative_paths: &[&Path],
        used_paths: impl Iterator<Item = &'p Path>,
    ) -> Result<()> {
        let mut paths = OutputPathSet::default();
        for path in used_paths.filter(|path| !is_stdio_path(path)) {
            paths.insert_target(path);
        }
        let diffs = relative_paths
            .iter()
            .filter_map(|path| Some((self.build_diff_path(path)?, OutputKind::Diff)));
        let reports = [&self.comparing.html, &self.comparing.junit].into_iter().flatten();
        for (path, kind) in diffs.chain(reports.map(|path| (path.clone(), REPORT_KIND))) {
            self.report_policy.validate_output(&path, kind)?;
            if paths.insert_target(&path).is_some() {
                let message = "this path is already in use in this comparison; choose another";
                return Err(Error::usage(message).with_path(&path));
            }
        }
        Ok(())
    }

    fn build_diff_path(&self, relative_path: &Path) -> Option<PathBuf> {
        let diff_path = self.comparing.diff.as_ref()?;
        Some(if !self.is_diff_directory {
            diff_path.clone()
        } else if FileFormat::from_path(relative_path) == Some(FileFormat::Png) {
            diff_path.join(relative_path)
        } else {
            diff_path.join(relative_path.with_added_extension("png"))
        })
    }

    /// Compares `actual` with the file `golden`, and writes the diff and updates or prunes `golden` as the options
    /// request. Any thread may call it, for the pairs in any order.
    pub fn compare_pair(
        &self,
        relative_path: &Path,
        golden: &Path,
        actual: Option<Input>,
        thread_count: usize,
    ) -> Result<PairOutcome> {
        let comparing = self.comparing;
        let expected = path_exists(golden).then(|| Input::open(golden)).transpose()?;
        let inputs = [expected.as_ref(), actual.as_ref()];
        let has_svg = inputs.into_iter().flatten().any(is_svg);
        let needs_previews = !has_svg && comparing.html.is_some() && self.has_preview_capacity();
        let validate_unpaired = |input, verdict: Verdict| {
            validate_image(input, comparing, &self.budget, thread_count).map(|()| verdict.into())
        };
        let Difference { verdict, channel, diff_png, warnings } = match inputs {
            _ if has_svg => compare_svgs(inputs, comparing.tolerance)?.into(),
            [Some(expected), Some(actual)] => {
                let should_draw_diff = comparing.diff.is_some() || needs_previews;
                let inputs = [expected, actual];
                compare_images(inputs, comparing, &self.budget, thread_count, should_draw_diff)?
            }
            [Some(expected), None] => validate_unpaired(expected, Verdict::Missing)?,
            [None, Some(actual)] => validate_unpaired(actual, Verdict::Unexpected)?,
            [None, None] => {
                let message = "the file was deleted during the comparison";
                return Err(Error::usage(message).with_path(golden));
            }
        };
        let diff_path = self.update_diff_file(relative_path, diff_png.as_deref())?;
        let mut details = PairDetails { channel, warnings, diff_path, ..PairDetails::default() };
        if verdict.passes() {
            return Ok(PairOutcome { verdict, details });
        }
        if let [Some(expected_look), Some(actual_look)] =
            inputs.map(|input| input.and_then(Options::recorded_in))
        {
            details.options = Options::differences([expected_look, actual_look]);
        }
        if needs_previews {
            details.previews =
                Previews::new(inputs, diff_png.as_deref(), &verdict, comparing, &self.budget)?;
        }
        // The golden is closed before it is replaced or deleted.
        drop(expected);
        match (actual, self.keep_reasons.get(golden)) {
            (Some(actual), _) if comparing.update => {
                update_golden(golden, &actual, &self.golden_policy, comparing.dry_run)?;
                details.is_accepted = true;
            }
            (None, Some(None)) => {
                delete_orphan(golden, comparing.force, comparing.dry_run)?;
                details.is_accepted = true;
            }
            (None, Some(keep_reason)) => details.keep_reason = keep_reason.clone(),
            _ => {}
        }
        Ok(PairOutcome { verdict, details })
    }

    /// Writes `diff_png` and returns its path. If `diff_png` is `None`, deletes the stale diff of an earlier run.
    fn update_diff_file(
        &self,
        relative_path: &Path,
        diff_png: Option<&[u8]>,
    ) -> Result<Option<PathBuf>> {
        let Some(path) = self.build_diff_path(relative_path).filter(|_| !self.comparing.dry_run)
        else {
            return Ok(None);
        };
        if let Some(png) = diff_png {
            self.report_policy
                .write_output(&path, OutputKind::Diff, |output| Ok(output.write_all(png)?))?;
            return Ok(Some(path));
        }
        if stamp::is_diff(&path) {
            std::fs::remove_file(&path).with_path(&path)?;
        }
        Ok(None)
    }

    fn has_preview_capacity(&self) -> bool {
        self.preview_bytes.load(Ordering::Relaxed) < MAX_PREVIEW_BYTES
    }

    /// Builds the record of one pair. It must be called in pair order, so that the first failures keep their previews.
    pub fn build_record(
        &self,
        relative_path: &Path,
        expected: &Path,
        actual: &Path,
        outcome: Result<PairOutcome>,
    ) -> CaseRecord {
        let (verdict, details) = match outcome {
            Ok(PairOutcome { verdict, details }) => (Ok(verdict), details),
            Err(error) => (Err(error), PairDetails::default()),
        };
        let previews = self.has_preview_capacity().then_some(details.previews);
        self.preview_bytes
            .fetch_add(previews.as_ref().map_or(0, Previews::count_bytes), Ordering::Relaxed);
        let case = Case {
            expected: expected.into(),
            actual: actual.into(),
            verdict,
            channel: details.channel,
            warnings: details.warnings,
            options: details.options,
            updated: details.is_accepted && !self.comparing.dry_run,
            planned: details.is_accepted && self.comparing.dry_run,
            keep_reason: details.keep_reason,
            diff: details.diff_path,
        };
        CaseRecord { case, relative_path: relative_path.into(), previews, shot_failure: None }
    }

    /// Writes the requested reports, and returns the cases of `records`.
    pub fn write_reports(&self, records: Vec<CaseRecord>) -> Result<Vec<Case>> {
        // The HTML report is written even if the JUnit report fails.
        let junit_result = self
            .write_report(self.comparing.junit.as_deref(), |output| write_junit(&records, output));
        let html_result = self.write_report(self.comparing.html.as_deref(), |output| {
            write_html(&records, self.comparing.accept_command.as_deref(), output)
        });
        junit_result.and(html_result)?;
        Ok(records.into_iter().map(|record| record.case).collect())
    }

    fn write_report(
        &self,
        path: Option<&Path>,
        write_contents: impl Fn(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let Some(path) = path.filter(|_| !self.comparing.dry_run) else { return Ok(()) };
        match self.report_policy.write_output(path, REPORT_KIND, |output| write_contents(output)) {
            // A closed pipe must not replace the exit status that the verdicts give.
            Err(error) if error.kind() != ErrorKind::ClosedPipe => Err(error),
            _ => Ok(()),
        }
    }
}

/// Returns whether `diff_path` is a directory. Fails if it is a file that cannot hold the diffs.
fn validate_diff_target(diff_path: &Path, is_batch: bool) -> Result<bool> {
    if OutputTarget::is_directory(diff_path, is_batch)? {
        return Ok(true);
    }
    let message = if FileFormat::from_path(diff_path) == Some(FileFormat::Svg) {
        "`diff` writes a PNG, not an SVG; use a path such as diff.png"
    } else if is_batch {
        "`diff` must be a directory when several pairs are compared, such as diffs/"
    } else {
        return Ok(false);
    };
    Err(Error::usage(message).with_parameters(["diff"]).with_path(diff_path))
}

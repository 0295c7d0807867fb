//! Writes the outputs of a job to their files, or skips those that are up to date.

use super::Task;
use super::execute::OutputHandler;
use crate::encode::stamp;
use crate::error::Result;
use crate::output::{OutputKind, OutputTarget, OverwritePolicy, PendingOutput};
use crate::render::Plot;

/// What a run may skip and replace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Writing {
    /// Replaces files that crosshatch did not write, except those that the run reads.
    pub force: bool,
    /// Skips an output that is complete and was made from the same bytes with the same look, and replaces one that is
    /// truncated.
    pub resume: bool,
    /// Writes nothing, and only reports what would be written.
    pub dry_run: bool,
}

impl Writing {
    pub(super) fn output_kind(self) -> OutputKind {
        if self.resume { OutputKind::StampedOrTruncated } else { OutputKind::Stamped }
    }
}

/// The result of a task that did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The output was written.
    Written,
    /// The output was written, and is an SVG.
    Plotted(Plot),
    /// The output was up to date.
    Skipped,
    /// The output would have been written, without [`Writing::dry_run`].
    Planned,
}

pub(super) struct FileWriter<'a> {
    pub writing: Writing,
    pub policy: &'a OverwritePolicy,
}

impl OutputHandler for FileWriter<'_> {
    type Outcome = Outcome;

    fn may_skip(&self) -> bool {
        self.writing.resume || self.writing.dry_run
    }

    fn skip(&self, task: &Task, fingerprint: u128) -> Option<Outcome> {
        let is_current = self.writing.resume
            && matches!(OutputTarget::resolve(&task.output), OutputTarget::File(_))
            && stamp::is_current(&task.output, fingerprint);
        if !is_current {
            return self.writing.dry_run.then_some(Outcome::Planned);
        }
        if !self.writing.dry_run {
            OutputTarget::remove_stale_temp_files(&task.output);
        }
        Some(Outcome::Skipped)
    }

    fn create_output(&self, task: &Task) -> Result<PendingOutput> {
        PendingOutput::create(&task.output)
    }

    fn finish_output(
        &self,
        _: &Task,
        output: PendingOutput,
        plot: Option<Plot>,
    ) -> Result<Outcome> {
        self.policy.commit_output(output, self.writing.output_kind())?;
        Ok(plot.map_or(Outcome::Written, Outcome::Plotted))
    }
}

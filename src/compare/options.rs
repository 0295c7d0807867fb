//! The options of a comparison.

use std::path::PathBuf;

use super::verdict::Tolerance;
use crate::error::{Error, Result};
use crate::hatcher::Settings;

/// The options of a comparison. The default requires equal pixels, and writes no file.
#[derive(Clone, Debug, Default)]
pub struct Comparing {
    /// The difference up to which a pair still passes.
    pub tolerance: Tolerance,
    /// Compares the samples as stored, and ignores the colour profiles of the files.
    pub ignore_profile: bool,
    /// The output path of the diff images: a `.png` file for one pair, or a directory.
    pub diff: Option<PathBuf>,
    /// The output path of a self-contained HTML report.
    pub html: Option<PathBuf>,
    /// The command that accepts the changes. The HTML report shows it if a pair fails.
    pub accept_command: Option<String>,
    /// The output path of a JUnit XML report.
    pub junit: Option<PathBuf>,
    /// Copies each changed or new actual image to the path of the expected image.
    pub update: bool,
    /// With `update`, deletes each expected image whose verdict is [`Missing`](crate::Verdict::Missing), if this
    /// comparison could have written it.
    pub prune: bool,
    /// Lets `prune` delete in subdirectories in [`compare`](crate::compare()). A job has
    /// [`Selection::recursive`](crate::Selection::recursive) instead.
    pub prune_subdirectories: bool,
    /// Writes and deletes nothing, and sets [`Case::planned`](crate::Case::planned) where `update` or `prune` would
    /// change a file.
    pub dry_run: bool,
    /// Lets a diff, a report or an update overwrite a file that is read-only, or that crosshatch did not write.
    pub force: bool,
    /// Only `threads` and `max_pixels` apply.
    pub settings: Settings,
}

impl Comparing {
    pub(super) fn validate(&self) -> Result<()> {
        self.tolerance.validate()?;
        self.settings.validate()?;
        if self.prune && !self.update {
            return Err(Error::usage("`prune` deletes goldens, so it needs `update`")
                .with_parameters(["prune", "update"]));
        }
        Ok(())
    }
}

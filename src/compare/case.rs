//! The public result of comparing one pair of images.

use std::path::PathBuf;

use super::verdict::Verdict;
use crate::error::{Error, Result, printable};
use crate::options::Options;

/// The result of comparing one pair of images.
#[derive(Clone, Debug)]
pub struct Case {
    /// The path of the expected image, which may not exist.
    pub expected: PathBuf,
    /// The path of the actual image, which may not exist. In [`Job::check`](crate::Job::check), the input path.
    pub actual: PathBuf,
    /// The verdict, or the error that prevented the comparison.
    pub verdict: Result<Verdict>,
    /// The name of the first channel that differs, if the verdict is [`Verdict::OtherLayers`].
    pub channel: Option<String>,
    /// A line for each image that was compared despite a non-fatal error, such as an unreadable colour profile.
    pub warnings: Vec<String>,
    /// The options that differ, as `[expected, actual]`, if the pair fails and both images record their looks.
    pub options: Option<[Options; 2]>,
    /// Whether the expected image was replaced by the actual image, or pruned.
    pub updated: bool,
    /// Whether only [`Comparing::dry_run`](crate::Comparing::dry_run) prevented the expected image from being
    /// replaced or pruned.
    pub planned: bool,
    /// Why [`Comparing::prune`](crate::Comparing::prune) did not delete the expected image.
    pub keep_reason: Option<String>,
    /// The path of the diff image, if one was written.
    pub diff: Option<PathBuf>,
}

impl Case {
    /// Returns one line that describes the verdict or the error. It names parameters as command-line flags.
    pub fn message(&self) -> String {
        if let Some(reason) = &self.keep_reason {
            return format!("missing: this golden has no input, but is not deleted: {reason}");
        }
        let mut message =
            self.verdict.as_ref().map_or_else(Error::to_command_line_string, Verdict::to_string);
        if let Some(channel) = &self.channel {
            message += &format!(", first in channel {}", printable(channel));
        }
        if let Some(options) = &self.options {
            message += &match options.each_ref().map(Options::to_string) {
                [expected, actual] if actual.is_empty() => {
                    format!("; the golden has {expected}, and this does not")
                }
                [expected, actual] if expected.is_empty() => {
                    format!("; this has {actual}, and the golden does not")
                }
                [expected, actual] => format!("; the golden has {expected}, and this has {actual}"),
            };
        }
        message
    }

    /// Returns whether the verdict passes, or the expected image was updated so that the next comparison will.
    pub fn passes(&self) -> bool {
        self.updated || self.verdict.as_ref().is_ok_and(Verdict::passes)
    }
}

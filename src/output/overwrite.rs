//! The policy for replacing existing files. It is checked before a run starts, and again just before each rename.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use file_id::{FileId, get_file_id};

use super::{OutputTarget, PendingOutput};
use crate::decode::{Input, is_stdio_path};
use crate::encode::stamp;
use crate::error::{Error, Result, WithPath};

/// The length of the prefix that `OutputKind::Text` inspects, which covers the largest look file.
const TEXT_PREFIX_BYTES: u64 = 1 << 16;

/// Selects how an earlier output is recognised.
#[derive(Clone, Copy)]
pub(crate) enum OutputKind {
    Stamped,
    /// A stamped file, or the truncated start of one.
    StampedOrTruncated,
    Diff,
    /// A text file. The function returns whether crosshatch wrote a file that starts with the given bytes.
    Text(fn(&[u8]) -> bool),
}

/// Allows replacing an empty file or an earlier output, and with `force` any file that the run does not read.
#[derive(Clone, Debug)]
pub(crate) struct OverwritePolicy {
    input_ids: HashSet<FileId>,
    force: bool,
}

impl OverwritePolicy {
    pub fn new(force: bool) -> Self {
        Self { input_ids: HashSet::new(), force }
    }

    /// Registers a file that the run reads. It is recognised under any of its names.
    pub fn protect_input(&mut self, input: &Path) {
        let input = if is_stdio_path(input) { Path::new("/dev/stdin") } else { input };
        self.input_ids.extend(get_file_id(input));
    }

    pub fn is_input(&self, path: &Path) -> bool {
        get_file_id(path).is_ok_and(|id| self.input_ids.contains(&id))
    }

    pub fn reject_input(&self, output: &Path) -> Result<()> {
        if self.is_input(output) {
            return Err(Error::usage("this run reads that file, so it cannot be an output too")
                .with_path(output));
        }
        Ok(())
    }

    /// Fails if `output` exists and may not be replaced.
    pub fn validate_output(&self, output: &Path, kind: OutputKind) -> Result<()> {
        let reject = |error: Error| Err(error.with_path(output));
        let OutputTarget::File(path) = OutputTarget::resolve(output) else { return Ok(()) };
        let existing = match fs::metadata(&path) {
            Ok(existing) => existing,
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                return Err(error).with_path(output);
            }
            Err(_) => return Ok(()),
        };
        self.reject_input(&path)?;
        if existing.is_dir() {
            reject(Error::usage("expected a file path for the output, but this is a directory"))
        } else if self.force {
            Ok(())
        } else if existing.len() > 0 && !kind.is_earlier_output(&path) {
            reject(kind.build_rejection_error(&path))
        } else if existing.permissions().readonly() {
            reject(build_force_error("this file is read-only"))
        } else {
            Ok(())
        }
    }

    /// Writes what `produce` writes to `output`, atomically. Nothing changes if either fails.
    pub fn write_output(
        &self,
        output: &Path,
        kind: OutputKind,
        produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<()> {
        let mut pending = PendingOutput::create(output)?;
        let result = produce(&mut pending);
        pending.check_writes().and(result).with_path(output)?;
        self.commit_output(pending, kind)
    }

    /// Commits `output`, after validating its target again.
    pub fn commit_output(&self, output: PendingOutput, kind: OutputKind) -> Result<()> {
        output.commit(|target| self.validate_output(target, kind))
    }
}

impl OutputKind {
    fn is_earlier_output(self, path: &Path) -> bool {
        match self {
            Self::Stamped => stamp::is_stamped(path),
            Self::Diff => stamp::is_diff(path),
            Self::StampedOrTruncated => stamp::is_stamped(path) || stamp::is_truncated(path),
            Self::Text(is_own_text) => Input::open(path).is_ok_and(|input| {
                input.read_prefix(TEXT_PREFIX_BYTES).is_ok_and(|text| is_own_text(&text))
            }),
        }
    }

    /// Explains why the file at `path` is not an earlier output of this kind.
    fn build_rejection_error(self, path: &Path) -> Error {
        match self {
            Self::Text(_) => build_force_error("crosshatch did not write this file, or it has been edited by hand"),
            Self::Diff if stamp::is_stamped(path) => build_force_error("this is a hatched image, not a diff"),
            _ if stamp::is_truncated(path) => Error::usage(
                "this output is truncated or zero-filled, as after a power cut (`resume` or `force` replaces it)",
            )
            .with_parameters(["resume", "force"]),
            _ if stamp::is_edited(path) => build_force_error("this has been edited since crosshatch wrote it"),
            _ => build_force_error("crosshatch did not write this file; are the arguments swapped?"),
        }
    }
}

/// Returns a usage error for a `problem` that `force` overrides.
fn build_force_error(problem: &str) -> Error {
    Error::usage(format!("{problem} (`force` replaces it)")).with_parameters(["force"])
}

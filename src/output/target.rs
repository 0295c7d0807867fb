//! Classifies an output path as stdout, a device, a regular file or a directory.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::temp_file;
use crate::decode::is_stdio_path;
use crate::encode::FileFormat;
use crate::error::{Error, Result};

/// The longest chain of symbolic links that Linux follows.
pub(super) const MAX_SYMLINK_DEPTH: usize = 40;

pub(crate) enum OutputTarget {
    Stdout,
    /// A device, a FIFO or an open descriptor, which must be written in place, since a rename would replace or bypass it.
    Device(PathBuf),
    /// A regular file, or a name for a new one, with any symbolic links followed.
    File(PathBuf),
}

impl OutputTarget {
    /// Classifies the output `name`. A chain of more than `MAX_SYMLINK_DEPTH` links counts as a device, so that
    /// opening it reports the error.
    pub fn resolve(name: &Path) -> Self {
        if is_stdio_path(name) {
            return Self::Stdout;
        }
        let mut path = collapse_missing_parents(name);
        for _ in 0..MAX_SYMLINK_DEPTH {
            if is_descriptor_path(&path) {
                break;
            }
            match path.symlink_metadata().map(|metadata| metadata.file_type()) {
                Ok(file_type) if file_type.is_symlink() => match fs::read_link(&path) {
                    Ok(target) => path = path.with_file_name(target),
                    Err(_) => break,
                },
                Ok(file_type) if !file_type.is_file() && !file_type.is_dir() => break,
                _ => return Self::File(path),
            }
        }
        Self::Device(name.to_owned())
    }

    /// Returns whether the output `name` means a directory or a single file, and fails if it can be neither.
    /// With `is_batch`, a new name without an extension means a directory.
    pub fn is_directory(name: &Path, is_batch: bool) -> Result<bool> {
        if is_stdio_path(name) {
            return Ok(false);
        }
        let last_byte = name.as_os_str().as_encoded_bytes().last();
        let has_trailing_separator =
            last_byte.is_some_and(|&byte| std::path::is_separator(byte.into()));
        if !has_trailing_separator && !name.is_dir() {
            if FileFormat::from_path(name).is_some()
                || !matches!(Self::resolve(name), Self::File(_))
            {
                return Ok(false);
            }
            if !is_batch || last_byte.is_none() || name.extension().is_some() {
                return Err(Error::usage(
                    "the output is PNG, APNG, SVG, MP4, MOV, MKV, WebM or GIF; name a file such as out.png, or a directory such as out/",
                )
                .with_path(name));
            }
        }
        Self::validate_directory(name).map(|()| true)
    }

    /// Fails if `name` exists and is not a directory.
    pub fn validate_directory(name: &Path) -> Result<()> {
        // With a trailing separator, a regular file would appear not to exist.
        let path = name.components().as_path();
        if path.exists() && !path.is_dir() {
            return Err(Error::usage("expected a directory, but this is a file").with_path(path));
        }
        Ok(())
    }

    /// Removes the temporary files that killed runs left for the output `name`. Writing an output does this too.
    pub fn remove_stale_temp_files(name: &Path) {
        if let Self::File(path) = Self::resolve(name) {
            temp_file::remove_stale_temp_files(&path);
        }
    }
}

/// Removes each `missing/..` from `path`. Otherwise `missing/../in.png` would pass the overwrite check, and become
/// an alias of `in.png` once the directory is created.
fn collapse_missing_parents(path: &Path) -> PathBuf {
    let mut collapsed = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir
            || collapsed.file_name().is_none()
            || collapsed.exists()
        {
            collapsed.push(component);
        } else {
            collapsed.pop();
        }
    }
    collapsed
}

/// Returns whether `path` names an open file descriptor, such as `/dev/fd/3` or `/proc/self/fd/3`.
fn is_descriptor_path(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || (path.starts_with("/proc") && path.with_file_name("").ends_with("fd"))
}

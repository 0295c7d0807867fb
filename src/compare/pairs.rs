//! Pairs the expected images with the actual images by relative path.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::batch::{Discovery, compare_naturally};
use crate::decode::{is_stdio_path, split_layer};
use crate::error::{Error, Result};

/// The paths of two images to compare. At least one of them exists.
pub(super) struct ImagePair {
    /// The path below both root directories, or the file name of `expected` if two files are compared.
    pub relative_path: PathBuf,
    pub expected: PathBuf,
    pub actual: PathBuf,
}

/// Returns whether `path` is stdin or a directory entry. A dangling symbolic link counts, so that opening it fails.
pub(super) fn path_exists(path: &Path) -> bool {
    let (file_path, _) = split_layer(path);
    is_stdio_path(path)
        || !file_path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// Returns the pair of two files, or `None` if neither exists.
pub(super) fn pair_files(expected: &Path, actual: &Path) -> Option<ImagePair> {
    (path_exists(expected) || path_exists(actual)).then(|| ImagePair {
        relative_path: expected.file_name().unwrap_or_default().into(),
        expected: expected.into(),
        actual: actual.into(),
    })
}

/// Returns a pair for each image below either root, in natural sort order. A root that does not exist counts as
/// empty. `diff_path` is not searched.
pub(super) fn pair_directories(
    expected_root: &Path,
    actual_root: &Path,
    diff_path: Option<&Path>,
) -> Result<Vec<ImagePair>> {
    let roots = [expected_root, actual_root];
    let excluded_paths: Vec<_> = roots.into_iter().chain(diff_path).collect();
    let mut discovery = Discovery { includes_svg: true, ..Discovery::default() };
    for root in roots.into_iter().filter(|root| path_exists(root)) {
        if !root.is_dir() {
            let message = "not a directory; compare two images or two directories";
            return Err(Error::usage(message).with_path(root));
        }
        discovery.add_directory(root, true, &excluded_paths)?;
    }
    let relative_paths: BTreeSet<_> =
        discovery.files.into_iter().map(|file| file.relative_path).collect();
    let mut pairs: Vec<_> = relative_paths
        .into_iter()
        .map(|relative_path| ImagePair {
            expected: expected_root.join(&relative_path),
            actual: actual_root.join(&relative_path),
            relative_path,
        })
        .collect();
    pairs.sort_by(|a, b| compare_naturally(&a.relative_path, &b.relative_path));
    Ok(pairs)
}

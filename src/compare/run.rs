//! The entry point that compares two files or two directory trees.

use std::ops::ControlFlow;
use std::path::Path;

use super::case::Case;
use super::comparator::{Comparator, ComparedFiles};
use super::options::Comparing;
use super::pairs::{ImagePair, pair_directories, pair_files, path_exists};
use super::prune::{Orphan, PruneScope};
use super::threads::compute_pair_threads;
use crate::decode::{Input, is_stdio_path, split_layer};
use crate::error::{Error, Result};
use crate::output::OverwritePolicy;
use crate::runtime::pipeline::process_in_order;

/// Compares two images, or the images in two directory trees, and calls `progress` for each pair in order. No
/// further pair is started after `progress` breaks.
///
/// An unreadable image is an error in its [`Case::verdict`]. This function fails only for an error that concerns the
/// whole comparison, such as an invalid option or no image to compare.
pub fn compare(
    expected: &Path,
    actual: &Path,
    comparing: &Comparing,
    mut progress: impl FnMut(&Case) -> ControlFlow<()> + Send,
) -> Result<Vec<Case>> {
    let is_batch = expected.is_dir() || actual.is_dir();
    let pairs = if is_batch {
        pair_directories(expected, actual, comparing.diff.as_deref())?
    } else {
        pair_files(expected, actual).into_iter().collect()
    };
    if pairs.is_empty() || (is_stdio_path(expected) && is_stdio_path(actual)) {
        let message = format!("nothing to compare: no image here or at {}", actual.display());
        return Err(Error::usage(message).with_path(expected));
    }
    let (pairs_with_actual, pairs_without_actual): (Vec<_>, Vec<_>) =
        pairs.iter().partition(|pair| path_exists(&pair.actual));
    let orphans: Vec<_> = pairs_without_actual
        .iter()
        .map(|pair| Orphan {
            path: pair.expected.clone(),
            relative_path: pair.relative_path.clone(),
            composite: None,
        })
        .collect();
    let mut policy = OverwritePolicy::new(comparing.force);
    for pair in &pairs_with_actual {
        policy.protect_input(&split_layer(&pair.actual).0);
    }
    let files = ComparedFiles {
        is_batch,
        relative_paths: pairs.iter().map(|pair| pair.relative_path.as_path()).collect(),
        orphans: &orphans,
        scope: PruneScope {
            golden_directory: expected,
            input_directories: vec![actual],
            pairs: pairs_with_actual.iter().map(|pair| [&*pair.expected, &*pair.actual]).collect(),
            plates: Vec::new(),
            look: None,
            recursive: comparing.prune_subdirectories,
        },
        reserved_paths: pairs.iter().map(|pair| pair.actual.as_path()).collect(),
    };
    let comparator = Comparator::new(comparing, policy, &files)?;

    let thread_count = comparing.settings.threads;
    // The thread count that `process_in_order` passes is rounded up, so the sum over the pairs could exceed the limit.
    let compare_pair = |&(pair_index, pair): &(usize, &ImagePair), _| {
        let pair_threads = compute_pair_threads(thread_count, pair_index, pairs.len());
        let actual = path_exists(&pair.actual).then(|| Input::open(&pair.actual)).transpose()?;
        comparator.compare_pair(&pair.relative_path, &pair.expected, actual, pair_threads)
    };
    let mut records = Vec::new();
    process_in_order(
        pairs.iter().enumerate(),
        thread_count,
        compare_pair,
        |(_, pair), outcome| {
            let record =
                comparator.build_record(&pair.relative_path, &pair.expected, &pair.actual, outcome);
            let flow = progress(&record.case);
            records.push(record);
            flow
        },
    )?;
    comparator.write_reports(records)
}

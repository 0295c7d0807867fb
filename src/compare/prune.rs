//! Implements `Comparing::prune`: decides which goldens without an input may be deleted, and deletes them.
//!
//! The decisions are made before any golden is updated, since they depend on what the goldens record.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::decode::Input;
use crate::encode::stamp;
use crate::error::{Error, Result, WithPath, printable};
use crate::options::Options;
use crate::output::PathResolver;

/// A golden that has no input.
pub(super) struct Orphan {
    pub path: PathBuf,
    /// The part of `path` below the golden directory, or below the directory of plates.
    pub relative_path: PathBuf,
    /// For a plate, the golden that it is a separation of.
    pub composite: Option<PathBuf>,
}

/// The paths and the look that determine which goldens a comparison could have written.
pub(super) struct PruneScope<'a> {
    pub golden_directory: &'a Path,
    /// The directories whose trees the golden directory mirrors.
    pub input_directories: Vec<&'a Path>,
    /// `[golden, input]` for each input, whether or not the golden exists.
    pub pairs: Vec<[&'a Path; 2]>,
    /// The plates of those goldens. They are in another directory, so they do not show that this one is correct.
    pub plates: Vec<&'a Path>,
    /// The look of the job. Without one, the inputs are finished outputs, which record their looks.
    pub look: Option<Options>,
    pub recursive: bool,
}

/// Properties of the goldens that have an input. All but `resolved_paths` cover only those that crosshatch wrote.
#[derive(Default)]
struct PairedGoldens<'a> {
    resolved_paths: HashSet<PathBuf>,
    extensions: HashSet<Option<OsString>>,
    /// The looks that a golden may record to be deleted. `None` is an output of version 0.1.0.
    looks: HashSet<Option<Options>>,
    /// Every directory that contains one of their inputs, at any depth.
    input_directories: HashSet<&'a Path>,
}

/// Returns `None` unless crosshatch wrote the file, and otherwise the look that it records, if any.
fn read_look(path: &Path) -> Option<Option<Options>> {
    let input = path.is_file().then(|| Input::open(path).ok())??;
    stamp::has_stamp(&input).then(|| Options::recorded_in(&input))
}

impl<'a> PruneScope<'a> {
    /// Returns the goldens and plates that have an input.
    pub(super) fn list_goldens(&self) -> impl Iterator<Item = &'a Path> {
        self.pairs.iter().map(|&[golden, _]| golden).chain(self.plates.iter().copied())
    }

    /// Returns, for each of `orphans`, why it must be kept, or `None` if it may be deleted.
    ///
    /// Fails if no golden pairs with an input although some orphan is an output, since the paths are then
    /// probably wrong.
    pub(super) fn find_keep_reasons(
        &self,
        orphans: &[Orphan],
        force: bool,
    ) -> Result<Vec<Option<String>>> {
        if orphans.is_empty() {
            return Ok(Vec::new());
        }
        let mut resolver = PathResolver::default();
        let paired = self.inspect_pairs(force, &mut resolver);
        if paired.extensions.is_empty()
            && orphans.iter().any(|orphan| stamp::is_stamped(&orphan.path))
        {
            let message = "no golden here pairs with an input, so `prune` would delete every golden; \
                           check both paths";
            return Err(Error::usage(message)
                .with_parameters(["prune"])
                .with_path(self.golden_directory));
        }
        Ok(orphans
            .iter()
            .map(|orphan| self.find_keep_reason(orphan, &paired, &mut resolver))
            .collect())
    }

    fn inspect_pairs(&self, force: bool, resolver: &mut PathResolver) -> PairedGoldens<'a> {
        let resolved_paths =
            self.list_goldens().map(|golden| resolver.resolve_target(golden)).collect();
        let mut paired = PairedGoldens { resolved_paths, ..PairedGoldens::default() };
        for &[golden, input] in &self.pairs {
            let Some(look) = read_look(golden) else { continue };
            paired.extensions.insert(golden.extension().map(Into::into));
            // A golden with another look may be an unrelated output of the same name, so it needs `force`.
            if force || look.is_none() {
                paired.looks.insert(look);
            }
            paired.looks.extend(self.look.clone().map(Some).or_else(|| read_look(input)));
            paired.input_directories.extend(input.ancestors().skip(1));
        }
        paired
    }

    fn find_keep_reason(
        &self,
        Orphan { path, relative_path, composite }: &Orphan,
        paired: &PairedGoldens,
        resolver: &mut PathResolver,
    ) -> Option<String> {
        let has_paired_look =
            |path| read_look(path).is_some_and(|look| paired.looks.contains(&look));
        let depth = relative_path.iter().count();
        let reason = if !stamp::is_stamped(path) {
            "crosshatch did not write it"
        } else if path.ancestors().take(depth).any(Path::is_symlink) {
            "its path has a symbolic link"
        } else if paired.resolved_paths.contains(&resolver.resolve_parent(path)) {
            "a golden that has an input links to it"
        } else if !paired.extensions.contains(&path.extension().map(Into::into)) {
            "the goldens have another file extension"
        } else if !has_paired_look(path) {
            "it records another look than this job's; if it is stale, delete it yourself"
        } else if composite.as_deref().is_some_and(|composite| !has_paired_look(composite)) {
            "it is a plate, and no golden of this job's look has its name"
        } else if depth > 1 && !self.recursive {
            "it is in a subdirectory, and --recursive is not given"
        } else {
            let directory = self.find_unpaired_directory(relative_path, paired)?;
            return Some(format!(
                "no golden pairs with an input in {}, which may be a drive that is not mounted",
                printable(directory.display())
            ));
        };
        Some(reason.into())
    }

    /// Returns the deepest existing directory in which the orphan's input would be, if no golden pairs with
    /// an input in it. An unmounted drive leaves an empty directory or a dangling link, and a deleted shot
    /// leaves nothing.
    fn find_unpaired_directory(
        &self,
        relative_path: &Path,
        paired: &PairedGoldens,
    ) -> Option<PathBuf> {
        self.input_directories.iter().find_map(|root| {
            let mut directories = relative_path.ancestors().skip(1).map(|parent| root.join(parent));
            directories
                .find(|directory| directory.symlink_metadata().is_ok())
                .filter(|directory| !paired.input_directories.contains(directory.as_path()))
        })
    }
}

/// Deletes an orphan that has no reason to be kept. With `dry_run`, it only validates.
pub(super) fn delete_orphan(path: &Path, force: bool, dry_run: bool) -> Result<()> {
    if !stamp::is_stamped(path) {
        Err(Error::usage("the golden was replaced during the comparison, so it is not deleted")
            .with_path(path))
    } else if !force && path.metadata().with_path(path)?.permissions().readonly() {
        Err(Error::usage("the golden has no input, but is read-only (`force` deletes it)")
            .with_parameters(["force"])
            .with_path(path))
    } else if dry_run {
        Ok(())
    } else {
        std::fs::remove_file(path).with_path(path)
    }
}

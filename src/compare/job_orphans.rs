//! Finds what a check would otherwise miss: goldens that have no input, and inputs in skipped subdirectories.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::prune::{Orphan, PruneScope};
use crate::batch::Destination;
use crate::batch::{Discovery, InputFile, Job, compare_naturally};
use crate::batch::{is_plate, parse_composite_name};
use crate::decode::split_frame_number;
use crate::encode::FileFormat;
use crate::error::Result;
use crate::options::Options;
use crate::output::{OverwritePolicy, PathResolver};

/// Returns the goldens that no task accounts for: any in the output directory if the inputs are directories, and
/// otherwise those of the same sequence. A job that selects only some of its frames has none.
///
/// Those that mirror one of `unchecked_directories` may have inputs, and are omitted.
pub(super) fn find_orphans(
    job: &Job,
    policy: &OverwritePolicy,
    unchecked_directories: &[&Path],
    diff_directory: Option<&Path>,
) -> Result<Vec<Orphan>> {
    let plan = &job.plan;
    let root = plan.destination.directory();
    let Some(arguments) =
        plan.inputs.complete_arguments.as_ref().filter(|_| root.join(".").is_dir())
    else {
        return Ok(Vec::new());
    };
    let mirrors_directories = matches!(plan.destination, Destination::Directory(_))
        && arguments.iter().all(|argument| argument.is_dir());
    let sequence_keys: HashSet<_> =
        plan.tasks.iter().filter_map(|task| Some(split_frame_number(&task.output)?.1)).collect();
    let could_be_output = |file: &InputFile| match &plan.destination {
        Destination::Numbered(pattern) => {
            pattern.parse_number(file.relative_path.as_os_str()).is_some()
        }
        Destination::Directory(_) => {
            let format = FileFormat::from_path(&file.path);
            let has_same_geometry = format.unwrap_or_default() == plan.format;
            has_same_geometry
                && (mirrors_directories
                    || format.is_some() && sequence_keys.contains(&file.sequence_key))
        }
        _ => false,
    };

    // Plates come first, so that they keep their `composite` where both directories contain them.
    let mut orphans = Vec::new();
    if let Some(directory) =
        job.selection.separations.as_ref().filter(|path| mirrors_directories && path.is_dir())
    {
        for InputFile { path, relative_path, .. } in
            list_goldens(directory, job.selection.recursive, &[])?
        {
            if let Some(composite_name) =
                parse_composite_name(&path).filter(|_| is_plate(&path, directory))
            {
                let composite = Some(root.join(relative_path.with_file_name(composite_name)));
                orphans.push(Orphan { path, relative_path, composite });
            }
        }
    }
    let excluded_paths: Vec<_> =
        arguments.iter().map(PathBuf::as_path).chain(diff_directory).collect();
    for file in list_goldens(root, mirrors_directories, &excluded_paths)?
        .into_iter()
        .filter(could_be_output)
    {
        orphans.push(Orphan {
            path: file.path,
            relative_path: file.relative_path,
            composite: None,
        });
    }

    let unchecked_names: Vec<_> =
        unchecked_directories.iter().filter_map(|directory| directory.file_name()).collect();
    let mut resolver = PathResolver::default();
    let known_paths = plan.tasks.iter().map(|task| &task.output).chain(&plan.inputs.excluded_paths);
    let mut known_hashes: HashSet<_> = known_paths.map(|path| resolver.hash_path(path)).collect();
    orphans.retain(|orphan| {
        !unchecked_names.iter().any(|name| orphan.relative_path.starts_with(name))
            && !policy.is_input(&orphan.path)
            && known_hashes.insert(resolver.hash_path(&orphan.path))
    });
    orphans.sort_by(|a, b| compare_naturally(&a.path, &b.path));
    Ok(orphans)
}

/// Returns the images, and the SVGs that crosshatch wrote, in `directory`.
fn list_goldens(
    directory: &Path,
    recursive: bool,
    excluded_paths: &[&Path],
) -> Result<Vec<InputFile>> {
    let mut discovery = Discovery { includes_svg: true, ..Discovery::default() };
    discovery.add_directory(directory, recursive, excluded_paths)?;
    Ok(discovery.files)
}

pub(super) fn build_prune_scope<'a>(job: &'a Job) -> PruneScope<'a> {
    let arguments = job.plan.inputs.complete_arguments.iter().flatten().map(PathBuf::as_path);
    let (plates, composites): (Vec<_>, Vec<_>) =
        job.tasks().iter().partition(|task| task.plate.is_some());
    PruneScope {
        golden_directory: job.plan.destination.directory(),
        input_directories: arguments.filter(|argument| argument.is_dir()).collect(),
        pairs: composites.iter().map(|task| [task.output.as_path(), &task.input]).collect(),
        plates: plates.iter().map(|task| task.output.as_path()).collect(),
        look: Options::from_record(job.context.record.as_bytes()),
        recursive: job.selection.recursive,
    }
}

/// Returns the skipped subdirectories that have images, other than plates and the files that `policy` protects.
pub(super) fn find_unchecked_directories<'a>(
    job: &'a Job,
    policy: &OverwritePolicy,
) -> Result<Vec<&'a Path>> {
    let excluded_paths: Vec<_> =
        job.plan.inputs.excluded_paths.iter().map(PathBuf::as_path).collect();
    let is_unchecked_input = |file: &InputFile| {
        !policy.is_input(&file.path)
            && !job.selection.separations.iter().any(|directory| is_plate(&file.path, directory))
    };
    let mut directories = Vec::new();
    for directory in &job.plan.inputs.skipped_directories {
        let mut discovery = Discovery::default();
        discovery.add_directory(directory, true, &excluded_paths)?;
        if discovery.files.iter().any(is_unchecked_input) {
            directories.push(directory.as_path());
        }
    }
    Ok(directories)
}

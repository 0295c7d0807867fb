//! Detects paths that name one file, even where the file does not exist yet.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_128;

use super::target::{MAX_SYMLINK_DEPTH, OutputTarget};
use crate::error::{Error, Result};

/// Makes paths canonical. It caches directories, since a long shot has many files in few of them.
#[derive(Default)]
pub(crate) struct PathResolver {
    directories: HashMap<PathBuf, PathBuf>,
}

impl PathResolver {
    /// Returns `path` with a canonical parent. A symbolic link in the last component is not followed.
    pub fn resolve_parent(&mut self, path: &Path) -> PathBuf {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.into();
        };
        if !self.directories.contains_key(parent) {
            self.directories.insert(parent.into(), resolve_directory(parent, MAX_SYMLINK_DEPTH));
        }
        self.directories[parent].join(name)
    }

    /// Returns the canonical path of the file that writing to `path` would replace or create.
    pub fn resolve_target(&mut self, path: &Path) -> PathBuf {
        match OutputTarget::resolve(path) {
            OutputTarget::File(target) => self.resolve_parent(&target),
            OutputTarget::Stdout | OutputTarget::Device(_) => self.resolve_parent(path),
        }
    }

    /// Returns a hash of `resolve_parent(path)`.
    pub fn hash_path(&mut self, path: &Path) -> u128 {
        xxh3_128(self.resolve_parent(path).as_os_str().as_encoded_bytes())
    }
}

/// Returns the canonical path that `directory` has, or will have once its missing components are created.
fn resolve_directory(directory: &Path, remaining_links: usize) -> PathBuf {
    if let Ok(canonical) = directory.join(".").canonicalize() {
        return canonical;
    }
    let Some(parent) = directory.parent() else { return directory.into() };
    let mut resolved = resolve_directory(parent, remaining_links);
    match directory.components().next_back() {
        Some(Component::ParentDir) => _ = resolved.pop(),
        Some(Component::Normal(name)) => match fs::read_link(resolved.join(name)) {
            Ok(target) if remaining_links > 0 => {
                return resolve_directory(&resolved.join(target), remaining_links - 1);
            }
            _ => resolved.push(name),
        },
        _ => {}
    }
    resolved
}

/// The paths that a run is to write. Each insertion returns the index of an earlier path that is the same file.
#[derive(Default)]
pub(crate) struct OutputPathSet {
    resolver: PathResolver,
    /// Canonical paths and their indices, by a hash that ignores case and Unicode normalisation.
    paths: HashMap<u128, Vec<(PathBuf, usize)>>,
    count: usize,
}

impl OutputPathSet {
    /// Inserts the directory entry that `path` names, which may be a symbolic link.
    pub fn insert_name(&mut self, path: &Path) -> Option<usize> {
        let resolved = self.resolver.resolve_parent(path);
        self.insert_resolved(resolved, is_same_path)
    }

    /// Inserts the file that writing to `path` would replace or create.
    pub fn insert_target(&mut self, path: &Path) -> Option<usize> {
        let resolved = self.resolver.resolve_target(path);
        self.insert_resolved(resolved, is_same_path)
    }

    /// Fails if writing to two of `outputs` would replace or create the same file.
    pub fn validate_distinct_targets(outputs: &[&Path]) -> Result<()> {
        let mut set = Self::default();
        for output in outputs {
            if let Some(index) = set.insert_target(output) {
                let problem = format!(
                    "this and {} are one file, so one output would replace the other",
                    outputs[index].display()
                );
                return Err(Error::usage(problem).with_path(output));
            }
        }
        Ok(())
    }

    fn insert_resolved(
        &mut self,
        path: PathBuf,
        is_same_path: fn(&Path, &Path) -> bool,
    ) -> Option<usize> {
        let folded: String = path.to_string_lossy().to_uppercase().nfd().collect();
        let similar = self.paths.entry(xxh3_128(folded.as_bytes())).or_default();
        let earlier =
            similar.iter().find(|(other, _)| *other == path || is_same_path(other, &path));
        let earlier_index = earlier.map(|&(_, index)| index);
        similar.reserve_exact(1);
        similar.push((path, self.count));
        self.count += 1;
        earlier_index
    }
}

/// Returns whether the file system treats two paths that differ only in case or normalisation as one. It creates
/// a hidden probe file for each component that differs, and looks it up under the other name.
fn is_same_path(a: &Path, b: &Path) -> bool {
    let directory = a.ancestors().skip(1).find(|parent| parent.is_dir()).unwrap_or(Path::new("."));
    a.iter().zip(b).filter(|(a, b)| a != b).all(|(a, b)| {
        let [probe_path, alias_path] = [a, b].map(|name| {
            let mut hidden_name = OsString::from(format!(".crosshatch-{}-", std::process::id()));
            hidden_name.push(name);
            directory.join(hidden_name)
        });
        match File::create_new(&probe_path).map(drop) {
            Ok(()) => {
                let is_alias = alias_path.exists();
                let _ = fs::remove_file(probe_path);
                is_alias
            }
            Err(_) => cfg!(any(windows, target_os = "macos")),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_variants_collide_only_on_a_case_insensitive_file_system() {
        for [first, second] in
            [["A.png", "a.png"], ["Sub/a.png", "sub/a.png"], ["é.png", "E\u{301}.png"]]
        {
            let find_collisions = |is_same_path| {
                let mut set = OutputPathSet::default();
                ["b.png", first, second, "./b.png"].map(|name| {
                    let path = set.resolver.resolve_parent(Path::new(name));
                    set.insert_resolved(path, is_same_path)
                })
            };
            assert_eq!(find_collisions(|_, _| true), [None, None, Some(1), Some(0)]);
            assert_eq!(find_collisions(|_, _| false), [None, None, None, Some(0)]);
        }
    }
}

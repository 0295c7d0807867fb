//! The hidden file that an output is written to before it is renamed into place.
//!
//! Its name is derived from the output's, and its writer holds an advisory lock on it. The next run that writes the
//! same output removes any unlocked one, which a killed run must have left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use same_file::Handle;
use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::lock;

static UNFINISHED_OUTPUTS: Mutex<UnfinishedOutputs> =
    Mutex::new(UnfinishedOutputs { files: Vec::new(), directories: Vec::new() });

/// The files and directories that this process has created for unfinished outputs.
struct UnfinishedOutputs {
    files: Vec<PathBuf>,
    /// Directories that hold no finished output. Each comes after its parent.
    directories: Vec<PathBuf>,
}

impl UnfinishedOutputs {
    /// Creates the file at `path`, with any missing directories.
    fn create_file(&mut self, path: &Path) -> io::Result<File> {
        /// Another process may remove an empty directory that it created, just as this one is about to use it.
        const MAX_ATTEMPTS: usize = 8;
        for _ in 1..MAX_ATTEMPTS {
            match File::create_new(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => return result,
            }
            let ancestors = path.ancestors().skip(1).filter(|parent| parent.file_name().is_some());
            let missing: Vec<_> = ancestors.take_while(|parent| !parent.exists()).collect();
            self.directories.extend(missing.into_iter().rev().map(Path::to_owned));
            match fs::create_dir_all(path.parent().unwrap_or(path)) {
                // The name is taken by a dangling link. The caller takes this kind of error to be about `path`.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    return Err(io::Error::other("its directory is a broken symbolic link"));
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        File::create_new(path)
    }

    fn remove_empty_directories(&mut self) {
        for directory in self.directories.iter().rev() {
            let _ = fs::remove_dir(directory);
        }
        self.directories.retain(|directory| directory.is_dir());
    }
}

/// Kills any ffmpeg process and removes every unfinished output. Call it before terminating on a signal.
///
/// Any thread that then starts or finishes an output blocks forever, so exit immediately afterwards.
pub fn abandon_outputs() {
    crate::runtime::process::kill_all_processes();
    let mut unfinished = lock(&UNFINISHED_OUTPUTS);
    for path in &unfinished.files {
        let _ = fs::remove_file(path);
    }
    unfinished.remove_empty_directories();
    std::mem::forget(unfinished);
}

/// A locked temporary file, which is removed on drop unless it has been renamed.
pub(super) struct TempFile {
    pub file: File,
    pub path: PathBuf,
}

/// Returns the candidate temporary paths for `target`, in order. Concurrent runs each take a different one.
fn list_temp_paths(target: &Path) -> impl Iterator<Item = PathBuf> {
    const MAX_CONCURRENT_WRITERS: usize = 1000;
    let hash = xxh3_64(target.file_name().unwrap_or_default().as_encoded_bytes());
    (0..MAX_CONCURRENT_WRITERS)
        .map(move |index| target.with_file_name(format!(".crosshatch-{hash:016x}-{index}.tmp")))
}

/// Returns whether `path` still refers to the open `file`.
fn is_path_of_file(path: &Path, file: &File) -> bool {
    let open = file.try_clone().and_then(Handle::from_file);
    matches!((open, Handle::from_path(path)), (Ok(open), Ok(at_path)) if open == at_path)
}

/// Removes the unlocked temporary files of `target`.
pub(super) fn remove_stale_temp_files(target: &Path) {
    /// Beyond this index, the scan stops at the first unused path. Paths are taken in order, so a stale file is
    /// missed only after more concurrent runs than this.
    const MIN_SCANNED_PATHS: usize = 4;
    for (index, path) in list_temp_paths(target).enumerate() {
        if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            if index < MIN_SCANNED_PATHS { continue } else { break }
        }
        // NFS locks only a file that is open for writing.
        if let Ok(file) = File::options().write(true).open(&path)
            && file.try_lock().is_ok()
            && is_path_of_file(&path, &file)
        {
            let _ = fs::remove_file(&path);
        }
    }
}

impl TempFile {
    /// Creates any missing directories of `target` too. They are removed again if no output is finished in them.
    pub fn create(target: &Path) -> io::Result<Self> {
        remove_stale_temp_files(target);
        let mut unfinished = lock(&UNFINISHED_OUTPUTS);
        for path in list_temp_paths(target) {
            let file = match unfinished.create_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                result => result.inspect_err(|_| unfinished.remove_empty_directories())?,
            };
            // If locking is unsupported, no other run can lock the file to remove it either. Another run may
            // remove it before this lock is taken, so the path is checked again.
            let _ = file.lock();
            if is_path_of_file(&path, &file) {
                unfinished.files.push(path.clone());
                return Ok(Self { file, path });
            }
        }
        Err(io::Error::other("too many processes are writing this file concurrently"))
    }

    pub fn rename_to(self, target: &Path) -> io::Result<()> {
        let mut unfinished = lock(&UNFINISHED_OUTPUTS);
        let result = fs::rename(&self.path, target);
        if result.is_ok() {
            unfinished.files.retain(|path| *path != self.path);
            unfinished.directories.retain(|directory| !target.starts_with(directory));
        }
        // Dropping `self` takes this lock again.
        drop(unfinished);
        result
    }
}

impl io::Write for TempFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for TempFile {
    fn drop(&mut self) {
        let mut unfinished = lock(&UNFINISHED_OUTPUTS);
        // After a rename, the name may already be another writer's.
        if unfinished.files.contains(&self.path) && is_path_of_file(&self.path, &self.file) {
            let _ = fs::remove_file(&self.path);
            unfinished.files.retain(|path| *path != self.path);
            unfinished.remove_empty_directories();
        }
    }
}

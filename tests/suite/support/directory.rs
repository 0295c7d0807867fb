//! A temporary working directory in which the binary runs.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::image::TestImage;
use super::paths::{BINARY_PATH, get_testdata_path};
use super::run_output::RunOutput;

/// Options that ink every pixel with its source color, so that the output equals the decoded input.
pub const PASSTHROUGH_OPTIONS: &str = "--line-width 10 --thresholds 2,2,2,2 --ink source";

/// A temporary directory that is deleted on drop. Its methods take paths relative to it.
pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Creates a directory with a 33x21 RGB noise PNG at each of `names`, seeded by the name.
    pub fn with_noise_images<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        let directory = Self::new();
        for name in names {
            let seed = xxhash_rust::xxh3::xxh3_64(name.as_ref().as_bytes());
            directory
                .write_file(name.as_ref(), TestImage::generate_noise(seed, 33, 21, 3).to_png());
        }
        directory
    }

    pub fn resolve_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes `bytes` to the file `name`, creating its parent directories.
    pub fn write_file(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.resolve_path(&name).parent().unwrap()).unwrap();
        fs::write(self.resolve_path(name), bytes).unwrap();
    }

    pub fn read_file(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.resolve_path(name)).unwrap()
    }

    pub fn read_image(&self, name: &str) -> TestImage {
        TestImage::from_png(&self.read_file(name))
    }

    /// Returns the sorted relative paths of all files under `subdirectory`, including hidden ones.
    pub fn list_files(&self, subdirectory: &str) -> Vec<String> {
        let root = self.resolve_path(subdirectory);
        let files = walkdir::WalkDir::new(&root)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        let to_relative_path = |entry: walkdir::DirEntry| {
            entry.path().strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/")
        };
        let mut names: Vec<_> = files.map(to_relative_path).collect();
        names.sort();
        names
    }

    /// Returns the relative path and the contents of each file under `subdirectory`.
    pub fn read_all_files(&self, subdirectory: &str) -> Vec<(String, Vec<u8>)> {
        self.list_files(subdirectory)
            .into_iter()
            .map(|name| (name.clone(), self.read_file(Path::new(subdirectory).join(name))))
            .collect()
    }

    /// Builds a command for the binary. `arguments` is split at whitespace, and the prefix `$T/` of an
    /// argument expands to the path of `testdata/`.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY_PATH);
        command.args(arguments.split_whitespace().map(|argument| {
            argument.strip_prefix("$T/").map_or(argument.into(), get_testdata_path)
        }));
        command
            .current_dir(self.0.path())
            .env_remove("CROSSHATCH_DEVICE")
            .env_remove("RUST_BACKTRACE");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs the binary without checking its exit status.
    pub fn run(&self, arguments: &str) -> RunOutput {
        RunOutput::from_command(&mut self.build_command(arguments))
    }

    /// Runs the binary and asserts exit status 0.
    #[track_caller]
    pub fn run_successfully(&self, arguments: &str) -> RunOutput {
        self.run(arguments).assert_exit_status(0)
    }

    /// Runs the binary with `input` on its stdin, without checking its exit status.
    pub fn run_with_stdin(&self, arguments: &str, input: &[u8]) -> RunOutput {
        let mut process = self.build_command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = process.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            RunOutput::from(process.wait_with_output().unwrap())
        })
    }

    /// Runs a bash script with `crosshatch` on `PATH`, without checking its exit status.
    pub fn run_script(&self, script: &str) -> RunOutput {
        let search_path = format!(
            "{}:{}",
            Path::new(BINARY_PATH).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut bash = Command::new("bash");
        RunOutput::from_command(
            bash.args(["-euo", "pipefail", "-c", script])
                .env("PATH", search_path)
                .current_dir(self.0.path()),
        )
    }

    /// Writes `bytes` to the file `name`, and returns the pixels that the binary decodes from it with
    /// `options`.
    #[track_caller]
    pub fn decode_with_binary(&self, name: &str, bytes: &[u8], options: &str) -> TestImage {
        self.write_file(name, bytes);
        self.run_successfully(&format!("{name} - {PASSTHROUGH_OPTIONS} {options}")).decode_stdout()
    }
}

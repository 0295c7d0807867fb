//! The captured output of a finished process, with chainable assertions.

use std::process::{Command, ExitStatus, Output};

use super::image::TestImage;

pub struct RunOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl From<Output> for RunOutput {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        Self { status, stdout, stderr }
    }
}

impl RunOutput {
    /// Runs `command` to completion.
    pub fn from_command(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into()
    }

    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into()
    }

    /// Decodes stdout as a PNG.
    pub fn decode_stdout(&self) -> TestImage {
        TestImage::from_png(&self.stdout)
    }

    /// Parses each line of stdout as a JSON record.
    pub fn parse_json_lines(&self) -> Vec<serde_json::Value> {
        self.stdout_text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_exit_status(self, expected: i32) -> Self {
        assert_eq!(
            self.status.code(),
            Some(expected),
            "{}{:.500}",
            self.stderr_text(),
            self.stdout_text()
        );
        self
    }

    #[track_caller]
    pub fn assert_stdout_contains(self, expected: &str) -> Self {
        let (stdout, stderr) = (self.stdout_text(), self.stderr_text());
        assert!(
            stdout.contains(expected),
            "no {expected:?} in stdout: {stdout:.900}\nstderr: {stderr}"
        );
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, expected: &str) -> Self {
        let (stdout, stderr) = (self.stdout_text(), self.stderr_text());
        assert!(
            stderr.contains(expected),
            "no {expected:?} in stderr: {stderr}\nstdout: {stdout:.900}"
        );
        self
    }

    /// Asserts exit status 2, and that stderr is a single error line that contains `expected`.
    #[track_caller]
    pub fn assert_one_line_error(self, expected: &str) {
        let stderr = self.assert_exit_status(2).stderr_text();
        assert!(
            stderr.starts_with("crosshatch: ")
                && stderr.lines().count() == 1
                && stderr.contains(expected),
            "expected one error line that contains {expected:?}, got: {stderr}"
        );
    }
}

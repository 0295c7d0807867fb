//! Builds and runs ffmpeg and ffprobe commands.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::process::{ChildStdout, Command, ExitStatus};

use serde::de::DeserializeOwned;

use super::log::summarize_errors;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::process::ChildProcess;

/// The demuxers that ffmpeg may use for an input. Playlist formats are excluded, since they open other files.
const ALLOWED_DEMUXERS: &str = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,mxf,asf,ogg,dv,yuv4mpegpipe,\
                                h264,hevc,mjpeg,jpeg_pipe,m4v,obu,ivf,wav,w64,aiff,caf,mp3,aac,ac3,eac3,flac";

/// An ffmpeg or ffprobe command. It runs without a shell.
pub(super) struct FfmpegCommand(Command);

impl FfmpegCommand {
    /// `log_level` is the least severe level to log, such as `error`.
    pub fn new(program: &str, log_level: &str) -> Self {
        let mut command = Command::new(program);
        command.env("AV_LOG_FORCE_NOCOLOR", "1").env_remove("FFREPORT");
        command.args(["-hide_banner", "-v", &format!("repeat+level+{log_level}")]);
        if program == "ffmpeg" {
            command.args(["-nostdin", "-nostats"]);
        }
        Self(command)
    }

    /// Appends whitespace-separated `arguments`, which must not contain untrusted text.
    pub fn add_args(&mut self, arguments: impl AsRef<str>) -> &mut Self {
        self.0.args(arguments.as_ref().split_whitespace());
        self
    }

    /// Appends `path` with the `file:` protocol, so that it cannot be parsed as an option or a URL.
    pub fn add_path(&mut self, path: &Path) -> &mut Self {
        let mut argument = OsString::from("file:");
        argument.push(path);
        self.0.arg(argument);
        self
    }

    /// Appends `path` as an input that is restricted to local files and `ALLOWED_DEMUXERS`.
    pub fn add_input(&mut self, path: &Path) -> &mut Self {
        self.add_args(format!("-protocol_whitelist file -format_whitelist {ALLOWED_DEMUXERS} -i"))
            .add_path(path)
    }

    /// Makes the next input start at a keyframe near `seconds`, from which its timestamps then count.
    pub fn add_seek(&mut self, seconds: u64) -> &mut Self {
        if seconds > 0 {
            self.add_args(format!("-noaccurate_seek -ss {seconds}"));
        }
        self
    }

    /// Starts the command, which cannot be used again.
    pub fn spawn(&mut self) -> Result<(ChildProcess, ChildStdout)> {
        let program = self.0.get_program().display().to_string();
        ChildProcess::spawn(std::mem::replace(&mut self.0, Command::new(""))).map_err(|cause| {
            Error::new(ErrorKind::Io, match cause.kind() {
                io::ErrorKind::NotFound => format!(
                    "video needs {program}, which is not on the PATH; install ffmpeg with apt install ffmpeg, \
                     brew install ffmpeg or winget install ffmpeg"
                ),
                _ => format!("failed to start {program}: {cause}"),
            })
        })
    }

    /// Runs the command to completion, and returns its stdout, its status and its log.
    fn read_output(&mut self) -> Result<(String, ExitStatus, Vec<String>)> {
        let (mut process, mut stdout) = self.spawn()?;
        let mut output = Vec::new();
        stdout.read_to_end(&mut output)?;
        let (status, log) = process.wait_for_exit()?;
        Ok((String::from_utf8_lossy(&output).into_owned(), status, log))
    }

    /// Runs an ffprobe command to completion, and parses its output.
    pub fn read_json<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (json, status, log) = self.add_args("-of json").read_output()?;
        serde_json::from_str(&json).ok().filter(|_| status.success()).ok_or_else(|| {
            let cause = summarize_errors(&log, status);
            Error::format(format!("ffprobe cannot read this video or sound: {cause}"))
        })
    }
}

/// Fails if the `log` of a failed ffmpeg shows that it predates the `-fps_mode` option. Detecting this afterwards
/// saves running `ffmpeg -version` for every video.
pub(super) fn reject_outdated_ffmpeg(log: &[String]) -> Result<()> {
    if log.iter().any(|line| line.contains("Unrecognized option 'fps_mode'")) {
        return Err(Error::new(
            ErrorKind::Io,
            "ffmpeg 5.1 or later is required, but the one on the PATH is older (it rejects -fps_mode); upgrade ffmpeg",
        ));
    }
    Ok(())
}

/// Returns whether the installed ffmpeg has `encoder`.
pub(super) fn has_encoder(encoder: &str) -> Result<bool> {
    let (listing, ..) =
        FfmpegCommand::new("ffmpeg", "error").add_args("-encoders").read_output()?;
    Ok(listing.lines().any(|line| line.split_whitespace().nth(1) == Some(encoder)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unrecognized_fps_mode_reports_the_minimum_version() {
        let build_log = |option: &str| {
            [
                format!("Unrecognized option '{option}'."),
                "Error splitting the argument list: Option not found".to_owned(),
            ]
        };
        let error = reject_outdated_ffmpeg(&build_log("fps_mode")).unwrap_err();
        assert!(error.to_string().starts_with("ffmpeg 5.1 or later is required"), "{error}");
        assert!(reject_outdated_ffmpeg(&build_log("crf")).is_ok());
    }
}

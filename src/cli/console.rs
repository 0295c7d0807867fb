//! Prints the output of a run: data on stdout; messages and the progress bar on stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use crosshatch::{Error, Hatcher, Timings, Traffic};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::exit_status::ExitStatus;
use crate::shared_args::RunArgs;

/// Writes `page` to stdout, as the whole output of a command.
pub fn print_page(page: impl AsRef<[u8]>) -> Result<ExitStatus, Error> {
    io::stdout().write_all(page.as_ref())?;
    Ok(ExitStatus::Success)
}

/// Prints a line on stderr. A failure to print is ignored, since a closed stderr must not stop a run.
pub fn print_error(message: &dyn Display) {
    let _ = io::stderr().write_all(format!("crosshatch: {message}\n").as_bytes());
}

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

/// Returns `1 frame`, `2 frames`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub struct Console {
    quiet: bool,
    pub verbose: bool,
    bar: Option<ProgressBar>,
    start_time: Instant,
    frames: Arc<AtomicUsize>,
    /// The first failure to write to stdout.
    stdout_error: Option<Error>,
}

impl Console {
    pub fn new(run: &RunArgs) -> Self {
        Self {
            quiet: run.quiet,
            verbose: run.verbose,
            bar: None,
            start_time: Instant::now(),
            frames: Arc::default(),
            stdout_error: None,
        }
    }

    /// Shows a progress bar if stderr is a terminal. `frames` is `None` for a run of unknown length.
    pub fn show_progress(&mut self, frames: Option<usize>) {
        if self.quiet || frames.is_some_and(|frames| frames < 2) || !io::stderr().is_terminal() {
            return;
        }
        let (bar, template) = match frames {
            Some(frames) => (
                ProgressBar::new(frames as u64),
                "{wide_bar} {pos}/{len}  {rate} frames/s  {eta} left",
            ),
            None => (ProgressBar::no_length(), "{pos} frames  {rate} frames/s"),
        };
        let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = write!(out, "{:.1}", state.per_sec());
        };
        self.bar = ProgressStyle::with_template(template)
            .ok()
            .map(|style| bar.with_style(style.with_key("rate", rate)));
    }

    pub fn advance_progress(&self) {
        if let Some(bar) = &self.bar {
            bar.inc(1);
        }
    }

    /// Returns a function that advances the bar from any thread, and counts [`Console::frame_count`].
    pub fn create_frame_counter(&self) -> impl Fn() + Send + Sync + use<> {
        let (bar, frames) = (self.bar.clone(), Arc::clone(&self.frames));
        move || {
            frames.fetch_add(1, Ordering::Relaxed);
            if let Some(bar) = &bar {
                bar.inc(1);
            }
        }
    }

    pub fn frame_count(&self) -> usize {
        self.frames.load(Ordering::Relaxed)
    }

    fn suspend_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub fn print_error(&self, message: &dyn Display) {
        self.suspend_bar(|| print_error(message));
    }

    pub fn print_note(&self, message: &dyn Display) {
        if !self.quiet {
            self.print_error(message);
        }
    }

    /// Prints a line on stdout. If that fails the run continues, since the files and the exit
    /// status still matter.
    pub fn print_data(&mut self, line: &dyn Display) {
        if self.stdout_error.is_none() {
            self.stdout_error =
                self.suspend_bar(|| writeln!(io::stdout(), "{line}")).err().map(Error::from);
        }
    }

    /// Returns `48 frames written in 1.20 s (40.0 frames/s)`.
    pub fn format_throughput(&self, count: usize, noun: &str, verb: &str) -> String {
        let seconds = self.start_time.elapsed().as_secs_f64();
        format!(
            "{} {verb} in {seconds:.2} s ({:.1} {noun}s/s)",
            format_count(count, noun),
            count as f64 / seconds
        )
    }

    /// Prints `line` as a note, followed by each count that is not zero.
    pub fn print_summary(&self, mut line: String, counts: &[(usize, &str)]) {
        line.extend(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, label)| format!(", {count} {label}")),
        );
        self.print_note(&line);
    }

    /// Removes the progress bar, and fails if data was lost to anything but a closed pipe.
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        self.stdout_error
            .take()
            .filter(|error| error.kind() != crosshatch::ErrorKind::ClosedPipe)
            .map_or(Ok(()), Err)
    }

    /// Prints the warnings and any GPU failure, and with `-v`, the device and the time of each stage.
    pub fn report_hatcher(&self, hatcher: &Hatcher) {
        for warning in hatcher.list_warnings() {
            self.print_error(&warning);
        }
        if let Some(failure) = hatcher.gpu_failure() {
            self.print_error(&format_args!(
                "finished on the CPU, since {}",
                failure.to_command_line_string()
            ));
        }
        if self.verbose {
            let Timings { start, read, prepare, plan, hatch, write } = hatcher.timings();
            let stages = [
                ("start", start),
                ("read", read),
                ("prepare", prepare),
                ("plan", plan),
                ("hatch", hatch),
                ("write", write),
                ("in all", self.start_time.elapsed()),
            ];
            let Traffic { sent, received, dispatch_count, partial_upload_count } =
                hatcher.traffic();
            let name = hatcher.device_name();
            let mut line = format!("device: {name}, {sent} bytes sent, {received} bytes received");
            if dispatch_count > 0 {
                line += &format!(
                    ", {dispatch_count} dispatches, {partial_upload_count} partial uploads"
                );
            }
            self.print_error(&line);
            self.print_error(
                &stages
                    .map(|(stage, time)| format!("{stage} {:.1} ms", time.as_secs_f64() * 1e3))
                    .join(", "),
            );
        }
    }
}

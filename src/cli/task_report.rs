//! Runs a job that writes its outputs, and prints the result of each task and a summary.

use std::ops::ControlFlow;

use crosshatch::{ErrorKind, Job, Outcome, Plot, Result, Task, Writing, printable};
use serde_json::json;

use crate::console::{Console, format_count};
use crate::exit_status::ExitStatus;

pub struct JobSummary {
    pub status: ExitStatus,
    /// Whether any task succeeded.
    pub has_success: bool,
}

#[derive(Default)]
struct TaskCounts {
    written: usize,
    skipped: usize,
    failed: usize,
    /// Whether the run has stopped after a failure.
    is_stopped: bool,
}

pub fn write_outputs(
    job: &Job,
    writing: Writing,
    console: &mut Console,
    json: bool,
    fail_fast: bool,
) -> Result<JobSummary> {
    let mut counts = TaskCounts::default();
    job.run(writing, |task, result| {
        console.advance_progress();
        if json {
            console.print_data(&format_json(task, &result));
        }
        match result {
            Ok(Outcome::Skipped) => counts.skipped += 1,
            Ok(outcome) => {
                print_outcome(console, task, outcome, json);
                counts.written += 1;
            }
            Err(error) if error.kind() == ErrorKind::ClosedPipe => {}
            Err(error) => {
                console.print_error(&error.to_command_line_string());
                counts.failed += 1;
                // Every later frame would fail on the same GPU.
                if fail_fast || error.kind() == ErrorKind::Device {
                    counts.is_stopped = true;
                    return ControlFlow::Break(());
                }
            }
        }
        ControlFlow::Continue(())
    })?;
    console.finish()?;
    print_summary(console, job, &counts, writing.dry_run);
    Ok(JobSummary {
        status: if counts.failed > 0 { ExitStatus::Failure } else { ExitStatus::Success },
        has_success: counts.written + counts.skipped > 0,
    })
}

fn print_outcome(console: &mut Console, task: &Task, outcome: Outcome, json: bool) {
    let output = || printable(task.output.display());
    match outcome {
        Outcome::Planned if !json => {
            console.print_data(&format_args!("{} -> {}", printable(task.input.display()), output()))
        }
        Outcome::Plotted(plot) if console.verbose => {
            let [drawn, travelled] = convert_to_meters(plot);
            let strokes = format_count(plot.strokes as usize, "stroke");
            console.print_note(&format_args!(
                "{}: {strokes}, {drawn:.2} m drawn, {travelled:.2} m travelled",
                output()
            ));
        }
        _ => {}
    }
}

fn print_summary(
    console: &Console,
    job: &Job,
    &TaskCounts { written, skipped, failed, is_stopped }: &TaskCounts,
    dry_run: bool,
) {
    if job.frames_in_film().is_some() && written > 0 && !dry_run {
        console.print_note(&console.format_throughput(console.frame_count(), "frame", "written"));
    } else if job.frames_in_film().is_some() && skipped > 0 {
        console.print_note(&"the output is up to date");
    } else if job.is_batch() {
        let has_plates = job.tasks().iter().any(|task| task.plate.is_some());
        let noun = match () {
            () if job.is_video_batch() => "video",
            () if has_plates => "file",
            () => "frame",
        };
        let line = match dry_run {
            true => format!("{} to write", format_count(written, noun)),
            false => console.format_throughput(written, noun, "written"),
        };
        // The plates of an input that has failed are not reported one by one.
        let unreported = job.tasks().len().saturating_sub(written + skipped + failed);
        let (failed, not_started) =
            if is_stopped || failed == 0 { (failed, unreported) } else { (failed + unreported, 0) };
        let counts = [
            (skipped, "up to date"),
            (failed, "failed"),
            (not_started, "not started"),
            (job.passed_over(), "passed over"),
        ];
        console.print_summary(line, &counts);
    }
}

fn format_json(task: &Task, result: &Result<Outcome>) -> serde_json::Value {
    let status = match result {
        Ok(Outcome::Written | Outcome::Plotted(_)) => "written",
        Ok(Outcome::Skipped) => "skipped",
        Ok(Outcome::Planned) => "planned",
        Err(_) => "error",
    };
    let [input, output] = [&task.input, &task.output].map(|path| path.to_string_lossy());
    let mut object =
        json!({ "input": input, "output": output, "frame": task.frame, "status": status });
    match result {
        Ok(Outcome::Plotted(plot)) => {
            object["strokes"] = plot.strokes.into();
            [object["metres_drawn"], object["metres_travelled"]] =
                convert_to_meters(*plot).map(Into::into);
        }
        Err(error) => object["error"] = error.to_command_line_string().into(),
        Ok(_) => {}
    }
    object
}

/// Returns the distance drawn, and the distance travelled with the pen up.
fn convert_to_meters(plot: Plot) -> [f64; 2] {
    [plot.drawn_mm, plot.travelled_mm].map(|length| length as f64 / 1000.0)
}

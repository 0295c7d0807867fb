//! Times closures and commands in milliseconds, and prints the results as table rows.

use std::process::Stdio;
use std::time::Instant;

use crate::support::TestDirectory;

const MIN_SAMPLE_COUNT: usize = 3;
const MAX_SAMPLE_COUNT: usize = 41;
/// After `MIN_SAMPLE_COUNT` samples, sampling stops once it has taken this long on average per runner.
const SAMPLING_SECONDS_PER_RUNNER: f64 = 0.4;

/// Returns the median of the times that each runner returns. The runs are interleaved, so that a change in system
/// load affects all runners equally.
pub fn measure_medians(runners: &[impl Fn() -> f64]) -> Vec<f64> {
    let start_time = Instant::now();
    let max_seconds = SAMPLING_SECONDS_PER_RUNNER * runners.len() as f64;
    let mut samples = vec![Vec::new(); runners.len()];
    while samples[0].len() < MIN_SAMPLE_COUNT
        || (samples[0].len() < MAX_SAMPLE_COUNT && start_time.elapsed().as_secs_f64() < max_seconds)
    {
        for (times, runner) in samples.iter_mut().zip(runners) {
            times.push(runner());
        }
    }
    let compute_median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    samples.into_iter().map(compute_median).collect()
}

pub fn time_closure(work: impl FnOnce()) -> f64 {
    let start_time = Instant::now();
    work();
    start_time.elapsed().as_secs_f64() * 1e3
}

/// Times one whole process. `command` is crosshatch's arguments, or a shell script if it starts with `$ `.
pub fn time_command(directory: &TestDirectory, command: &str) -> f64 {
    // The output directory starts empty, since replacing a file makes some file systems flush it.
    let _ = std::fs::remove_dir_all(directory.resolve_path("out"));
    let _ = std::fs::create_dir(directory.resolve_path("out"));
    time_closure(|| {
        let status = match command.strip_prefix("$ ") {
            Some(script) => directory.run_script(script).status,
            None => directory
                .build_command(command)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()
                .unwrap(),
        };
        let is_difference = command.contains("compare") && status.code() == Some(1);
        assert!(status.success() || is_difference, "`{command}` failed with {status}");
    })
}

/// Returns the median time of each of `commands`.
pub fn measure_commands(directory: &TestDirectory, commands: &[String]) -> Vec<f64> {
    let runners: Vec<_> =
        commands.iter().map(|command| || time_command(directory, command)).collect();
    measure_medians(&runners)
}

pub fn print_row(name: &str, cells: impl IntoIterator<Item = String>) {
    let cells: String = cells.into_iter().map(|cell| format!("{cell:>17}")).collect();
    println!("{name:34}{cells}");
}

/// Prints `times_ms`, and each but the first also as a multiple of the first.
pub fn print_relative_row(name: &str, times_ms: &[f64]) {
    let cells = times_ms.iter().enumerate().map(|(index, ms)| {
        if index == 0 { format!("{ms:.1}") } else { format!("{ms:.1} {:5.2}x", ms / times_ms[0]) }
    });
    print_row(name, cells);
}

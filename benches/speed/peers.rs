//! Compares crosshatch's time with that of other tools that hatch or compare images.

use crate::inputs::Inputs;
use crate::support::TestDirectory;
use crate::timing::{measure_medians, print_row, time_closure, time_command};

/// It prints its own time, which excludes Python's start-up and imports.
const PEER_SCRIPT_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers.py");

pub fn benchmark_peers(inputs: &Inputs) {
    let directory = &inputs.directory;
    inputs.create_clip();
    inputs.create_passes_and_textures();
    println!("Our ms, and each installed peer's time as a multiple of it");
    for (style, options) in
        [("lines", ""), ("texture", "--textures light.png medium.png heavy.png")]
    {
        for input in [
            inputs.create_file("small", "rgb.png"),
            inputs.create_file("large", "rgb.png"),
            inputs.create_file("large", "plain.jpg"),
            "clip".into(),
        ] {
            let time_peer = |peer: &str| {
                let script = format!(
                    "rm -rf out; mkdir out; python3 '{PEER_SCRIPT_PATH}' {peer} {style} {input} out"
                );
                let seconds: f64 =
                    directory.run_script(&script).stdout_text().trim().parse().ok()?;
                Some(seconds * 1e3)
            };
            print_peer_row(
                directory,
                &format!("{style} {input}"),
                &format!("{input} out/ --style {style} {options}"),
                &["opencv", "libvips", "ffmpeg"],
                time_peer,
            );
        }
    }
    let pair = inputs.create_changed_pair().join(" ");
    for (name, options, peer_arguments) in
        [("compare", "", ""), ("compare --diff", "--diff out/d.png", "out/d.png")]
    {
        let time_peer = |peer: &str| {
            let is_installed = directory.run_script(&format!("command -v {peer}")).status.success();
            let script = format!("exec {peer} {pair} {peer_arguments}");
            is_installed.then(|| time_closure(|| drop(directory.run_script(&script))))
        };
        print_peer_row(
            directory,
            name,
            &format!("compare {pair} {options}"),
            &["odiff", "blazediff"],
            time_peer,
        );
    }
}

/// Prints the time of `command`, and each peer's as a multiple of it. `time_peer` returns milliseconds, or `None` if
/// the peer is not installed.
fn print_peer_row(
    directory: &TestDirectory,
    name: &str,
    command: &str,
    peers: &[&str],
    time_peer: impl Fn(&str) -> Option<f64>,
) {
    let time_peer = &time_peer;
    let installed_peers: Vec<_> =
        peers.iter().copied().filter(|peer| time_peer(peer).is_some()).collect();
    let mut runners: Vec<Box<dyn Fn() -> f64>> =
        vec![Box::new(|| time_command(directory, command))];
    for &peer in &installed_peers {
        runners.push(Box::new(move || time_peer(peer).unwrap()));
    }
    let times_ms = measure_medians(&runners);
    let cells = installed_peers
        .iter()
        .zip(&times_ms[1..])
        .map(|(peer, ms)| format!("{peer} {:.2}x", ms / times_ms[0]));
    print_row(name, [format!("{:.1}", times_ms[0])].into_iter().chain(cells));
}

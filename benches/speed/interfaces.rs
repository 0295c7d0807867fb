//! The cost of each interface: one file, a pipe, a batch, an animation, a stream, the library and `compare`.

use crosshatch::Settings;

use crate::inputs::{CLIP_FRAME_COUNT, Inputs};
use crate::styles::{STYLES, build_hatcher};
use crate::timing::{
    measure_commands, measure_medians, print_relative_row, print_row, time_closure,
};

pub fn benchmark_interfaces(inputs: &Inputs) {
    let file = inputs.create_file("1080p", "rgb.png");
    benchmark_command_line(inputs, &file);
    benchmark_library(inputs, &file);
    benchmark_compare(inputs);
}

fn benchmark_command_line(inputs: &Inputs, file: &str) {
    let directory = &inputs.directory;
    inputs.create_clip();
    println!(
        "1080p frames: one, or {CLIP_FRAME_COUNT} in a batch, an animation, a stream or a check. A stream's floor is cat."
    );
    print_row("ms, and times the floor", ["floor"].into_iter().chain(STYLES).map(String::from));
    for style in STYLES {
        directory.run_successfully(&format!("clip goldens-{style} --style {style}"));
    }
    let print_interface_row = |name: &str, baseline: &str, template: &str| {
        let mut commands = vec![baseline.to_owned()];
        commands.extend(STYLES.map(|style| template.replace("STYLE", style)));
        print_relative_row(name, &measure_commands(directory, &commands));
    };
    print_interface_row(
        "one file",
        &format!("compare {file} {file}"),
        &format!("{file} out/a.png --style STYLE"),
    );
    print_interface_row(
        "pipe",
        &format!("$ cat {file} | crosshatch compare - {file}"),
        &format!("$ cat {file} | crosshatch - - --style STYLE | cat >/dev/null"),
    );
    print_interface_row("batch", "compare clip clip", "clip out --style STYLE");
    print_interface_row(
        "animation",
        "compare clip.apng clip.apng",
        "clip.apng out/a.png --style STYLE",
    );
    print_interface_row(
        "stream",
        "$ cat clip.rgb | cat >/dev/null",
        "$ cat clip.rgb | crosshatch stream --size 1920x1080 --output-format gray --style STYLE >/dev/null",
    );
    print_interface_row("--check", "compare clip clip", "--check clip goldens-STYLE --style STYLE");
}

fn benchmark_library(inputs: &Inputs, file: &str) {
    let frame = inputs.directory.read_file(file);
    let hatchers = STYLES.map(|style| build_hatcher(style, "cpu", Settings::default().threads));
    let runners = hatchers
        .each_ref()
        .map(|hatcher| || time_closure(|| drop(hatcher.hatch(frame.clone()).unwrap())));
    let cells = measure_medians(&runners).into_iter().map(|ms| format!("{ms:.1}"));
    print_row("library, warm", [String::new()].into_iter().chain(cells));
}

fn benchmark_compare(inputs: &Inputs) {
    let [expected, actual] = inputs.create_changed_pair();
    print_row("", ["floor", "compare", "with --diff"].map(String::from));
    let commands = [
        format!("compare {expected} {expected}"),
        format!("compare {expected} {actual}"),
        format!("compare {expected} {actual} --diff out/d.png"),
    ];
    print_relative_row("a large pair", &measure_commands(&inputs.directory, &commands));
}

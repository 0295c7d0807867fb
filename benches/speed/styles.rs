//! The cost of each style by pipeline stage, by input format and by option.

use crosshatch::{Hatcher, Look, Settings, Style};

use crate::inputs::{EXTERNAL_FORMATS, FORMATS, Inputs};
use crate::support::list_devices;
use crate::timing::{measure_commands, print_relative_row, print_row};

pub const STYLES: [&str; 4] = ["lines", "texture", "engrave", "pen"];

/// The options that every style is measured with, separated by `|`.
const COMMON_OPTIONS: &str = "--ink navy|--paper transparent|--ink source|--alpha flatten|--gamma 1.4|--exposure 1|\
    --levels 20,230|--levels auto|--mask shadow.png|--light-intensity 0.7|--dpi 300|--resize 50%|\
    --compression best|--shadow-map shadow.png|--normal-map normal.png";

/// The additional options of each of `STYLES`.
const STYLE_OPTIONS: [&str; STYLES.len()] = [
    "--spacing 0.5%|--spacing 3|--line-width 4|--thresholds 1.2,1,0.7,0.4|--luminance rec709|--format svg|--page A4",
    "--repeat 1|--repeat 16|--repeat 4x4|--textures light.png medium.png heavy.png|--uv-map uv.png",
    "--spacing 4|--spacing 12|--angle 80|--layers 1|--layers 4|--flow 0|--flow 1|--detail 0|--outline 0|--outline 1|\
     --wobble 1|--ink cmyk|--bilevel|--format svg|--page A4",
    "--line-width 0.8|--line-width 3|--layers 1|--flow 0|--flow 1|--detail 0|--outline 0|--outline 1|--wobble 1|\
     --ink cmyk|--bilevel|--format svg|--page A4",
];

pub fn build_hatcher(style: &str, device: &str, threads: usize) -> Hatcher {
    let style = match style {
        "lines" => Style::Lines(Default::default()),
        "texture" => Style::Texture(Default::default()),
        "pen" => Style::Pen(Default::default()),
        _ => Style::Engrave(Default::default()),
    };
    let settings = Settings { device: device.parse().unwrap(), threads, ..Settings::default() };
    Hatcher::new(Look { style, ..Look::default() }, settings).unwrap()
}

pub fn benchmark_kernels(inputs: &Inputs) {
    const WARM_UP_RUN_COUNT: u32 = 1;
    const TIMED_RUN_COUNT: u32 = 10;
    let frame = inputs.directory.read_file(inputs.create_file("1080p", "rgb.png"));
    print_row(
        "ms a 1080p frame, one thread",
        ["decode", "plan", "kernel", "encode"].map(String::from),
    );
    for device in list_devices() {
        for style in STYLES {
            let hatcher = build_hatcher(style, device, 1);
            // The timings are cumulative.
            let [warm_up_times, total_times] =
                [WARM_UP_RUN_COUNT, TIMED_RUN_COUNT].map(|run_count| {
                    for _ in 0..run_count {
                        hatcher.hatch(frame.clone()).unwrap();
                    }
                    let timings = hatcher.timings();
                    [timings.read, timings.plan, timings.hatch, timings.write]
                });
            let cells = total_times.into_iter().zip(warm_up_times).map(|(total, warm_up)| {
                format!("{:.2}", ((total - warm_up) / TIMED_RUN_COUNT).as_secs_f64() * 1e3)
            });
            print_row(&format!("{style} {device}"), cells);
        }
    }
}

/// The `floor` column is the baseline: comparing a file with itself decodes it once and discards the pixels.
pub fn benchmark_formats(inputs: &Inputs) {
    print_row("ms, and times the floor", ["floor"].into_iter().chain(STYLES).map(String::from));
    for size in ["small", "large"] {
        let external_files = EXTERNAL_FORMATS
            .into_iter()
            .filter_map(|(format, command)| inputs.create_external_file(size, format, command));
        for file in
            FORMATS.map(|format| inputs.create_file(size, format)).into_iter().chain(external_files)
        {
            let mut commands = vec![format!("compare {file} {file}")];
            commands.extend(STYLES.map(|style| format!("{file} out/a.png --style {style}")));
            print_relative_row(&file, &measure_commands(&inputs.directory, &commands));
        }
    }
}

pub fn benchmark_options(inputs: &Inputs) {
    let file = inputs.create_file("1080p", "rgb.png");
    inputs.create_passes_and_textures();
    print_row("ms, and times the plain style", ["plain", "with it"].map(String::from));
    for (style, style_options) in STYLES.into_iter().zip(STYLE_OPTIONS) {
        for option in style_options.split('|').chain(COMMON_OPTIONS.split('|')) {
            let baseline = format!("{file} out/ --style {style}");
            let commands = [baseline.clone(), format!("{baseline} {option}")];
            print_relative_row(
                &format!("{style} {option:.24}"),
                &measure_commands(&inputs.directory, &commands),
            );
        }
    }
}

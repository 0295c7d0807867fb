//! Start-up time, and the time and peak memory of very large images and long shots. Peak memory needs GNU time.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use png::ColorType;

use crate::fixtures::encode_apng;
use crate::inputs::{Inputs, encode_rgb_png};
use crate::support::{TestDirectory, TestImage, list_devices};
use crate::timing::{
    measure_commands, measure_medians, print_relative_row, print_row, time_closure, time_command,
};

const GNU_TIME_PATH: &str = "/usr/bin/time";

pub fn benchmark_limits(inputs: &Inputs) {
    let directory = &inputs.directory;
    let image = inputs.generate_image("small");
    benchmark_startup(directory, &image);
    if !Path::new(GNU_TIME_PATH).exists() {
        println!("There is no {GNU_TIME_PATH}, so memory is not measured.");
        return;
    }
    benchmark_large_images(directory, &image);
    let pair = inputs.create_changed_pair().join(" ");
    print_memory_row(
        directory,
        "compare a large pair",
        &format!("PEAK crosshatch compare {pair} --diff out/d.png"),
    );
    benchmark_long_shots(directory, &image);
}

fn benchmark_startup(directory: &TestDirectory, image: &TestImage) {
    directory.write_file("64.png", encode_rgb_png(&crop_square(image, 64, 0)));
    let time_empty_process = || time_closure(|| drop(Command::new("true").status()));
    let time_small_image = || time_command(directory, "64.png out/a.png");
    let runners: [&dyn Fn() -> f64; 2] = [&time_empty_process, &time_small_image];
    print_relative_row("true, and a 64x64 picture (ms)", &measure_medians(&runners));

    for number in 0..100_000 {
        directory.write_file(format!("long/shot.{number:06}.png"), "");
    }
    let planning_ms = measure_commands(directory, &["long out --dry-run".into()])[0];
    print_row("planning 100,000 frames", [format!("{planning_ms:.0} ms")]);
}

fn benchmark_large_images(directory: &TestDirectory, image: &TestImage) {
    directory.write_file("20mp.png", encode_tiled_png(image, 7, 7));
    directory.write_file("200mp.png", encode_tiled_png(image, 23, 22));
    println!("20mp is 19.3 megapixels, and 200mp is 199.0");
    for (file, style) in [
        ("20mp", "lines"),
        ("200mp", "lines"),
        ("20mp", "texture"),
        ("200mp", "texture"),
        ("20mp", "engrave"),
        ("200mp", "engrave --spacing 3"),
        ("20mp", "pen"),
        ("200mp", "pen"),
    ] {
        for device in list_devices() {
            print_memory_row(
                directory,
                &format!("{file} {style} {device}"),
                &format!("PEAK crosshatch {file}.png out/a.png --style {style} --device {device}"),
            );
        }
    }
    for (name, tile) in [
        ("picture", image.map(|[r, g, b, _]| [r, g, b])),
        ("noise", TestImage::generate_noise(1, image.width, image.height, 3)),
        ("black", image.map(|_| [0; 3])),
    ] {
        for (megapixels, column_count, row_count) in [("2.4", 2, 3), ("24", 6, 10)] {
            directory.write_file("tiled.png", encode_tiled_png(&tile, column_count, row_count));
            let command = "PEAK crosshatch tiled.png out/a.png --style pen --line-width 1.5";
            print_memory_row(
                directory,
                &format!("pen, 1.5 px, {megapixels} MP of {name}"),
                command,
            );
        }
    }
}

fn benchmark_long_shots(directory: &TestDirectory, image: &TestImage) {
    let frames: Vec<_> = (0..100).map(|offset| crop_square(image, 300, offset)).collect();
    for frame_count in [200, 2000] {
        let shot: Vec<_> =
            frames.iter().cycle().take(frame_count).map(|frame| (frame, 1)).collect();
        for ((frame, _), number) in shot.iter().zip(1..) {
            directory.write_file(format!("{frame_count}/{number}.png"), frame.to_png());
        }
        directory.write_file(format!("{frame_count}.apng"), encode_apng(&shot, 0));
        print_memory_row(
            directory,
            &format!("{frame_count} files of 300x300"),
            &format!("PEAK crosshatch {frame_count} out"),
        );
        for style in ["engrave", "pen"] {
            let command = format!("PEAK crosshatch {frame_count} out --style {style} --track");
            print_memory_row(directory, &format!("the same, tracked in {style}"), &command);
        }
        print_memory_row(
            directory,
            &format!("{frame_count} frames of an APNG"),
            &format!("PEAK crosshatch {frame_count}.apng out/a.png"),
        );
        let byte_count = frame_count * frames[0].samples.len();
        print_memory_row(
            directory,
            &format!("{frame_count} frames of a stream"),
            &format!(
                "head -c {byte_count} /dev/zero | PEAK crosshatch stream --size 300x300 >/dev/null"
            ),
        );
    }
}

/// Prints the time of the shell `command`, and the peak resident memory of the program that follows `PEAK` in it.
fn print_memory_row(directory: &TestDirectory, name: &str, command: &str) {
    let command = command.replace("PEAK", &format!("{GNU_TIME_PATH} -q -o peak -f %M"));
    let script = format!("rm -rf out; {command} || [ $? = 1 ]");
    let time_script = || time_closure(|| drop(directory.run_script(&script).assert_exit_status(0)));
    let ms = measure_medians(&[time_script])[0];
    let kibibytes: f64 =
        String::from_utf8_lossy(&directory.read_file("peak")).trim().parse().unwrap();
    print_row(name, [format!("{ms:.0} ms"), format!("{:.1} MB", kibibytes * 1.024e-3)]);
}

/// Returns an RGB square from near the center of the `small` image, shifted right by `offset` pixels.
fn crop_square(image: &TestImage, side: usize, offset: usize) -> TestImage {
    TestImage::from_fn(side, side, |x, y| image.get_pixel(x + 300 + offset, y + 200))
        .map(|[r, g, b, _]| [r, g, b])
}

/// Encodes a grid of copies of `tile` row by row, so that the whole image is never in memory.
fn encode_tiled_png(tile: &TestImage, column_count: usize, row_count: usize) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(
        &mut file,
        (tile.width * column_count) as u32,
        (tile.height * row_count) as u32,
    );
    encoder.set_color(ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header().unwrap();
    let mut row_writer = writer.stream_writer().unwrap();
    for row in (0..row_count).flat_map(|_| tile.samples.chunks(tile.width * 3)) {
        row_writer.write_all(&row.repeat(column_count)).unwrap();
    }
    row_writer.finish().and(writer.finish()).unwrap();
    file
}

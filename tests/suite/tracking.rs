//! `--track`: strokes follow the motion in a sequence.

use std::sync::LazyLock;

use crate::fixtures::{encode_apng, encode_exr};
use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage, list_devices};

pub const STYLES: [&str; 2] = ["--style pen", "--style engrave"];
pub const FRAME_WIDTH: usize = 240;
pub const FRAME_HEIGHT: usize = 160;
/// The camera motion of `create_pan_frame`, as [x, y].
pub const PAN_PIXELS_PER_FRAME: [usize; 2] = [3, 1];

/// Returns a frame-sized crop of the still life at (`left`, `top`), with noise of up to 2 levels.
pub fn crop_scene([left, top]: [usize; 2], seed: usize) -> TestImage {
    static SCENE: LazyLock<TestImage> = LazyLock::new(|| {
        TestDirectory::new()
            .run_successfully(&format!("$T/still-life.png - {PASSTHROUGH_OPTIONS} --resize 400"))
            .decode_stdout()
    });
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    TestImage::from_fn(FRAME_WIDTH, FRAME_HEIGHT, |x, y| {
        let [red, green, blue, _] = SCENE.get_pixel(left + x, top + y);
        [red, green, blue].map(|sample| sample.saturating_add_signed(rng.i8(-2..=2)))
    })
}

pub fn create_pan_frame(frame_index: usize) -> TestImage {
    let [pan_x, pan_y] = PAN_PIXELS_PER_FRAME;
    crop_scene([40 + pan_x * frame_index, 50 + pan_y * frame_index], frame_index)
}

pub fn create_sequence(frames: impl IntoIterator<Item = TestImage>) -> TestDirectory {
    let directory = TestDirectory::new();
    for (number, frame) in (1..).zip(frames) {
        directory.write_file(format!("in/{number}.png"), frame.to_png());
    }
    directory
}

/// Returns the fraction of the pixels in `area` of `current` that differ by more than 64 levels
/// from the pixel of `previous` that is offset by (`offset_x`, `offset_y`).
pub fn compute_changed_fraction(
    current: &TestImage,
    previous: &TestImage,
    [offset_x, offset_y]: [usize; 2],
    area: [usize; 4],
) -> f64 {
    let [left, top, width, height] = area;
    let differs = |x, y| {
        current.get_pixel(x, y)[0].abs_diff(previous.get_pixel(x + offset_x, y + offset_y)[0]) > 64
    };
    TestImage::from_fn(width, height, |x, y| [u8::from(differs(left + x, top + y))]).compute_mean()
}

/// Applies `compute_changed_fraction` to the interior of frames `frame` and `frame - 1` in
/// `output`.
pub fn compare_with_previous_frame(
    directory: &TestDirectory,
    output: &str,
    frame: usize,
    offset: [usize; 2],
) -> f64 {
    let [current, previous] =
        [frame, frame - 1].map(|number| directory.read_image(&format!("{output}/{number}.png")));
    compute_changed_fraction(
        &current,
        &previous,
        offset,
        [8, 8, FRAME_WIDTH - 24, FRAME_HEIGHT - 24],
    )
}

#[test]
fn strokes_and_wobble_follow_pan_between_boil_frames() {
    let directory = create_sequence((0..6).map(create_pan_frame));
    for style in STYLES {
        for (output, options) in
            [("plain", "--track"), ("fixed", ""), ("unsteady", "--track --wobble 1 --boil 4")]
        {
            directory.run_successfully(&format!("in {output}/ {style} {options}"));
        }
        let measure_change = |output, frame| {
            compare_with_previous_frame(&directory, output, frame, PAN_PIXELS_PER_FRAME)
        };
        assert!(
            measure_change("plain", 6) < 0.04 && measure_change("fixed", 6) > 0.2,
            "{style}: {}",
            measure_change("plain", 6)
        );
        assert!(
            measure_change("unsteady", 4) < 0.06 && measure_change("unsteady", 5) > 0.15,
            "{style}: {}",
            measure_change("unsteady", 4)
        );
    }
}

#[test]
fn noise_does_not_change_output_of_static_shot() {
    let directory = create_sequence((0..20).map(|frame| crop_scene([60, 60], frame)));
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track"));
        assert_eq!(
            directory.read_image("out/20.png"),
            directory.read_image("out/1.png"),
            "{style}"
        );
    }
}

#[test]
fn strokes_follow_moving_object_and_stay_fixed_on_background() {
    let subject = crop_scene([100, 90], 0);
    let create_frame = |index: usize| {
        TestImage::from_fn(400, 160, |x, y| {
            match (x.wrapping_sub(20 + 4 * index), y.wrapping_sub(30)) {
                (x @ ..100, y @ ..100) => subject.get_pixel(x, y),
                _ => [150, 150, 150, 255],
            }
        })
    };
    let directory = create_sequence((0..6).map(create_frame));
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track"));
        let [first, previous, current] =
            [1, 5, 6].map(|number| directory.read_image(&format!("out/{number}.png")));
        assert!(
            compute_changed_fraction(&previous, &current, [4, 0], [52, 46, 68, 68]) < 0.08,
            "{style}"
        );
        assert_eq!(
            compute_changed_fraction(&current, &first, [0, 0], [300, 0, 100, 160]),
            0.0,
            "{style}"
        );
    }
}

#[test]
fn zoom_preserves_stroke_spacing_and_tone() {
    // Low-contrast blobs on gray, which double in size over the sequence.
    let create_frame = |index: i32| {
        let scale = 0.2 / 1.02f64.powi(index);
        TestImage::from_fn(200, 200, |x, y| {
            let [x, y] = [x, y].map(|coordinate| (coordinate as f64 - 100.0) * scale);
            [(160.0 + 7.0 * ((x + y.sin()).sin() + (1.3 * y - (0.7 * x).cos()).cos())) as u8]
        })
    };
    let directory = create_sequence((0..36).map(create_frame));
    let count_stroke_edges = |image: &TestImage| {
        let is_ink = |index: usize| image.samples[index] < 150;
        (200..200 * 200).filter(|&index| is_ink(index) && !is_ink(index - 200)).count() as f64
    };
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track"));
        let tracked = directory.read_image("out/36.png");
        let untracked = directory.run_successfully(&format!("in/36.png - {style}")).decode_stdout();
        assert!(
            tracked != untracked && (tracked.compute_mean() - untracked.compute_mean()).abs() < 9.0,
            "{style}"
        );
        let ratio = count_stroke_edges(&tracked) / count_stroke_edges(&untracked);
        assert!((0.78..1.2).contains(&ratio), "{style}: {ratio}");
    }
}

#[test]
fn dissolve_preserves_tone_and_output_converges_on_static_input() {
    let [from, to] = [[0, 0], [150, 100]].map(|corner| crop_scene(corner, 0));
    let create_frame = |index: usize| {
        let blend = |(&from, &to): (&u8, &u8)| {
            ((usize::from(from) * (16 - index) + usize::from(to) * index) / 16) as u8
        };
        TestImage {
            samples: from.samples.iter().zip(&to.samples).map(blend).collect(),
            ..to.clone()
        }
    };
    let directory = create_sequence((0..36).map(|index| create_frame(index.min(16))));
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track"));
        let last = directory.read_image("out/36.png");
        let untracked = directory.run_successfully(&format!("in/36.png - {style}")).decode_stdout();
        assert!(
            last != untracked && (last.compute_mean() - untracked.compute_mean()).abs() < 5.0,
            "{style}"
        );
        assert_eq!(last, directory.read_image("out/32.png"), "{style}");
    }
}

#[test]
fn first_frame_of_each_shot_matches_untracked_output() {
    let negative = crop_scene([150, 10], 0).map(|[r, g, b, _]| [255 - r, 255 - g, 255 - b]);
    // Rotating each 10x10 block preserves the tones, so only motion estimation can detect this cut.
    let shuffled = TestImage::from_fn(FRAME_WIDTH, FRAME_HEIGHT, |x, y| {
        [0, 1, 2].map(|channel| {
            negative.get_pixel(x / 10 * 10 + y % 10, y / 10 * 10 + 9 - x % 10)[channel]
        })
    });
    let directory = create_sequence([create_pan_frame(0), create_pan_frame(1), negative, shuffled]);
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track"));
        directory.run_successfully(&format!("in stills/ {style}"));
        let matches_untracked = |number| {
            directory.read_image(&format!("out/{number}.png"))
                == directory.read_image(&format!("stills/{number}.png"))
        };
        assert_eq!([1, 2, 3, 4].map(matches_untracked), [true, false, true, true], "{style}");
    }
}

#[test]
fn tracked_frame_matches_across_interfaces_and_backends() {
    let frames: Vec<_> = (0..5).map(create_pan_frame).collect();
    let directory = create_sequence(frames.clone());
    directory.write_file(
        "in.apng",
        encode_apng(&frames.iter().map(|frame| (frame, 4)).collect::<Vec<_>>(), 0),
    );
    for style in STYLES {
        directory.run_script("rm -rf all parts").assert_exit_status(0);
        directory.run_successfully(&format!("in all/ {style} --track -j 1"));
        let expected: Vec<_> =
            (1..=5).map(|number| directory.read_image(&format!("all/{number}.png"))).collect();
        for (subset_options, device) in ["--frames 4 -j 7", "--shard 2/2 -j 3", "--resume"]
            .iter()
            .zip(list_devices().iter().cycle())
        {
            directory.run_successfully(&format!(
                "in parts/ {style} --track {subset_options} --device {device}"
            ));
        }
        assert!(directory.read_all_files("parts") == directory.read_all_files("all"), "{style}");
        directory.run_successfully(&format!("--check in all/ {style} --track --frames 5"));

        directory.run_successfully(&format!("in.apng split/%d.png {style} --frames 4"));
        assert_eq!(directory.read_image("split/4.png"), expected[3]);
        let hatch_apng = |options| {
            TestImage::decode_frames(
                &directory.run_successfully(&format!("in.apng - {style} {options}")).stdout,
            )
        };
        assert!(
            hatch_apng("").iter().map(|(frame, _)| frame).eq(&expected)
                && hatch_apng("--no-track")[3].0 != expected[3]
        );
        let raw_frames = frames.iter().flat_map(|frame| frame.samples.clone()).collect::<Vec<_>>();
        let streamed = directory.run_with_stdin(
            &format!("stream --size 240x160 --output-format gray {style}"),
            &raw_frames,
        );
        assert!(
            streamed.stdout.chunks(240 * 160).eq(expected.iter().map(|frame| &frame.samples[..])),
            "{style}"
        );
    }
}

#[test]
fn resume_renders_changed_frame_and_rest_of_its_shot() {
    let create_inverted_frame =
        |frame| create_pan_frame(frame).map(|[r, g, b, _]| [255 - r, 255 - g, 255 - b]);
    let directory =
        create_sequence((0..4).map(create_pan_frame).chain((0..2).map(create_inverted_frame)));
    // Returns the first letter of each frame's status: written, skipped, planned or error.
    let run_resume = |options: &str| {
        let records = directory
            .run(&format!("in out/ --style pen --track --resume --json {options}"))
            .parse_json_lines();
        records.iter().map(|record| &record["status"].as_str().unwrap()[..1]).collect::<String>()
    };
    assert_eq!([run_resume(""), run_resume("")], ["wwwwww", "ssssss"]);
    directory.write_file("in/3.png", crop_scene([47, 52], 9).to_png());
    assert_eq!([run_resume("--dry-run"), run_resume("")], ["ssppss", "sswwss"]);
    directory.run_successfully("--check in out/ --style pen --track");
    // A frame that cannot be read ends its shot.
    directory.write_file("in/2.png", "");
    assert_eq!(run_resume(""), "sewwss");
    assert_eq!(
        directory.read_image("out/3.png"),
        directory.run_successfully("in/3.png - --style pen").decode_stdout()
    );
}

#[test]
fn plates_are_tracked() {
    let directory = create_sequence((0..3).map(create_pan_frame));
    directory.run_successfully("in out/ --style engrave --track --separations plates");
    assert_eq!(directory.read_image("plates/1-black.3.png"), directory.read_image("out/3.png"));
}

#[test]
fn svg_paths_are_tracked() {
    let directory = create_sequence((0..3).map(create_pan_frame));
    for (output, options) in [("all", "--track"), ("last", "--track --frames 3"), ("fixed", "")] {
        directory.run_successfully(&format!(
            "in {output}/ --style pen --ink cmyk --format svg {options}"
        ));
    }
    // The first line is the stamp, which records `--track` and so differs even if the paths do not.
    let read_paths = |name: &str| {
        let svg = String::from_utf8(directory.read_file(format!("{name}/3.svg"))).unwrap();
        svg.split_once('\n').unwrap().1.to_owned()
    };
    assert!(read_paths("all") == read_paths("last"), "--frames changed the tracked paths");
    assert!(read_paths("all") != read_paths("fixed"), "--track did not change the paths");
}

#[test]
fn motion_map_moves_strokes_on_flat_image() {
    let directory = create_sequence(
        (0..3).map(|_| TestImage::from_fn(FRAME_WIDTH, FRAME_HEIGHT, |_, _| [150])),
    );
    // In a Blender motion vector, the y axis points up.
    let vectors = [("X", 3.0), ("Y", -2.0)]
        .map(|(name, value)| (name, vec![value; FRAME_WIDTH * FRAME_HEIGHT]));
    directory.write_file("vector.exr", encode_exr([FRAME_WIDTH, FRAME_HEIGHT], &vectors));
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --motion-map vector.exr"));
        assert!(compare_with_previous_frame(&directory, "out", 3, [3, 2]) < 0.03, "{style}");
        assert!(compare_with_previous_frame(&directory, "out", 3, [0, 0]) > 0.2, "{style}");
        directory
            .run_successfully(&format!("in twice/ {style} --motion-map vector.exr --resize 200%"));
        assert!(compare_with_previous_frame(&directory, "twice", 3, [6, 4]) < 0.03, "{style}");
    }
    directory.run("in out/ --style pen --motion-map in/1.png").assert_one_line_error("as floats");
    directory
        .run("in out/ --style pen --motion-map vector.exr --no-track")
        .assert_one_line_error("no --no-track");
    directory.run("in out/ --track").assert_one_line_error("--style engrave or pen");
}

#[test]
fn random_sizes_and_motion_track_deterministically() {
    let mut rng = fastrand::Rng::with_seed(16);
    for seed in 0..24 {
        let width = rng.usize(1..70);
        let height = rng.usize(1..70);
        let channels = rng.usize(1..=4);
        let noise = TestImage::generate_noise(seed, width + 40, height + 40, channels);
        let create_frame = |index: usize| {
            let rows =
                noise.samples.chunks(noise.width * channels).skip(index * index).take(height);
            let samples =
                rows.flat_map(|row| &row[index * 3 * channels..][..width * channels]).copied();
            TestImage { width, height, channels, samples: samples.collect() }
        };
        let directory = create_sequence(
            (0..5).map(create_frame).chain([TestImage::generate_noise(seed, height, width, 3)]),
        );
        let options = ["", "--bilevel --line-width 2", "--ink cmyk --wobble 1"][seed as usize % 3];
        let style = STYLES[usize::from(seed % 2 == 1 && seed % 3 != 1)];
        directory.run_successfully(&format!("in out/ {style} --track {options}"));
        directory.run_successfully(&format!(
            "--check in out/ {style} --track {options} --frames 5-6 -j 5"
        ));
    }
}

#[test]
fn failure_outside_the_fingerprint_leaves_no_wrongly_tracked_frame_to_resume() {
    let directory = TestDirectory::new();
    let still_life = TestImage::from_testdata("small/still-life.png");
    for number in 1..=4 {
        let frame = TestImage::from_fn(64, 48, |x, y| still_life.get_pixel(x + 2 * number, y));
        directory.write_file(format!("in/{number}.png"), frame.to_png());
        // The mask of frame 2 is over the pixel limit, which no fingerprint covers.
        let mask = TestImage::from_fn(if number == 2 { 640 } else { 64 }, 48, |_, _| [255]);
        directory.write_file(format!("masks/{number}.png"), mask.to_png());
    }
    directory
        .run("in out --style pen --track --mask masks/%d.png --max-pixels 4000")
        .assert_exit_status(2)
        .assert_stderr_contains(
            "4.png: cannot be tracked, because an earlier frame of its shot has failed",
        );
    assert_eq!(directory.list_files("out"), ["1.png"]);
}

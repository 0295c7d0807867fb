//! `--levels`, `--exposure` and `--mask`, which apply to every style.

use crate::fixtures::{encode_apng, encode_exr, srgb_to_linear};
use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage, encode_png};

fn encode_gray_row(levels: &[u8]) -> Vec<u8> {
    TestImage::from_fn(levels.len(), 1, |x, _| [levels[x]]).to_png()
}

#[test]
fn levels_stretch_tones_before_gamma() {
    let directory = TestDirectory::new();
    let file = encode_gray_row(&[0, 50, 101, 150, 255]);
    assert_eq!(
        directory.decode_with_binary("a", &file, "--levels 50,150").samples,
        [0, 0, 130, 255, 255]
    );
    assert_eq!(
        directory.decode_with_binary("a", &file, "--levels 50,150 --gamma 2").samples[2],
        182
    );
}

#[test]
fn invalid_levels_are_rejected() {
    let directory = TestDirectory::new();
    directory.write_file("a", encode_gray_row(&[0, 50, 101, 150, 255]));
    directory.run("a - --levels 9,9").assert_one_line_error("black below its white");
    directory.run("a - --levels 0,256").assert_one_line_error("two levels from 0 to 255");
}

#[test]
fn exposure_scales_linear_light_and_recovers_float_values_above_white() {
    let directory = TestDirectory::new();
    let png_16_bit = encode_png(
        [2, 1],
        png::ColorType::Grayscale,
        png::BitDepth::Sixteen,
        &[],
        &[100, 100, 255, 255],
    );
    for file in [
        encode_gray_row(&[100, 255]),
        png_16_bit,
        encode_exr([2, 1], &[("Y", vec![srgb_to_linear(100), 1.0])]),
    ] {
        assert_eq!(directory.decode_with_binary("a", &file, "--exposure -1").samples, [71, 188]);
        assert_eq!(directory.decode_with_binary("a", &file, "--exposure 1").samples, [138, 255]);
    }
    let bright = encode_exr([2, 1], &[("Y", vec![2.0, 4.0]), ("A", vec![1.0, 1.0])]);
    assert_eq!(
        directory.decode_with_binary("a", &bright, "--exposure -2").samples,
        [188, 255, 255, 255]
    );
}

#[test]
fn auto_levels_stretch_low_contrast_image() {
    let directory = TestDirectory::new();
    let stretched = directory.decode_with_binary(
        "a",
        &encode_gray_row(&(100..=185).collect::<Vec<_>>()),
        "--levels auto",
    );
    assert_eq!(stretched.samples, (0..=255).step_by(3).collect::<Vec<_>>());
}

#[test]
fn auto_levels_keep_low_key_image_dark() {
    let levels: Vec<_> = (0..=80).collect();
    let stretched =
        TestDirectory::new().decode_with_binary("a", &encode_gray_row(&levels), "--levels auto");
    assert_eq!([0, 40, 80].map(|level| stretched.samples[level]), [0, 60, 120]);
}

#[test]
fn auto_levels_preserve_flat_image() {
    let directory = TestDirectory::new();
    for level in [0, 60, 200, 255] {
        assert!(
            directory.decode_with_binary("a", &encode_gray_row(&[level]), "--levels auto").samples
                [0]
            .abs_diff(level)
                <= 4
        );
    }
}

#[test]
fn auto_levels_are_constant_per_shot_for_every_input_type() {
    // A black object enters in frame 2, and frame 4 starts a new shot.
    let frames = [1, 2, 3, 4].map(|number| {
        TestImage::from_fn(86, 16, |x, y| match number {
            4 => [160 + x as u8],
            _ => [if y == 0 && x < 9 * (number - 1) { 0 } else { 100 + x as u8 }; 1],
        })
        .map(|[gray, ..]| [gray; 3])
    });
    let directory = TestDirectory::new();
    let options = format!("--levels auto {PASSTHROUGH_OPTIONS}");
    for (number, frame) in (1..).zip(&frames) {
        directory.write_file(format!("in/{number}.png"), frame.to_png());
    }
    directory.write_file("loop.png", encode_apng(&frames.each_ref().map(|frame| (frame, 1)), 0));
    directory.run_successfully(&format!("in out {options}"));
    let expected = [1, 2, 3, 4].map(|number| directory.read_image(&format!("out/{number}.png")));
    assert!(expected.iter().all(|frame| frame.get_pixel(20, 8)[0] == 60));

    for (arguments, output) in
        [("in part/ --frames 3", "part/3.png"), ("loop.png l%d.png --frames 3", "l3.png")]
    {
        directory.run_successfully(&format!("{arguments} {options}"));
        assert_eq!(directory.read_image(output), expected[2]);
    }
    let animated = TestImage::decode_frames(
        &directory.run_successfully(&format!("loop.png - {options}")).stdout,
    );
    assert!(animated.iter().map(|(frame, _)| frame).eq(&expected));
    let concatenate_samples =
        |frames: &[TestImage; 4]| frames.each_ref().map(|frame| &frame.samples[..]).concat();
    assert!(
        directory
            .run_with_stdin(
                &format!("stream --size 86x16 {options}"),
                &concatenate_samples(&frames)
            )
            .stdout
            == concatenate_samples(&expected)
    );

    for number in 1..=3 {
        directory.write_file(format!("takes/{number}.v2.png"), frames[number - 1].to_png());
    }
    directory.run_successfully(&format!("takes/%d.v2.png t%d.png {options}"));
    assert_eq!(directory.read_image("t3.png"), expected[2]);

    // The levels of frames 2 and 3 come from frame 1, so changing it invalidates them.
    directory.write_file("in/1.png", frames[0].map(|[gray, ..]| [gray + 2]).to_png());
    directory
        .run_successfully(&format!("in out --resume {options}"))
        .assert_stderr_contains("3 frames written")
        .assert_stderr_contains("1 up to date");
}

#[test]
fn auto_levels_follow_fade_without_flicker() {
    let fade = (8..=40).flat_map(|step| (100..200).map(move |level| (level * step / 40) as u8));
    let arguments = format!(
        "stream --size 100x1 --input-format gray --output-format gray --levels auto {PASSTHROUGH_OPTIONS}"
    );
    let output = TestDirectory::new()
        .run_with_stdin(&arguments, &fade.collect::<Vec<_>>())
        .assert_exit_status(0)
        .stdout;
    let center_levels: Vec<_> = output.chunks(100).map(|frame| frame[50]).collect();
    assert!(
        center_levels.windows(2).all(|pair| pair[1] > pair[0].saturating_sub(10)),
        "{center_levels:?}"
    );
    assert!(output[output.len() - 20] < 255, "{center_levels:?}");
}

#[test]
fn mask_or_object_index_leaves_excluded_area_unhatched() {
    let directory = TestDirectory::new();
    directory.write_file("a.png", TestImage::from_fn(200, 60, |_, _| [60]).to_png());
    directory.write_file(
        "mask.png",
        TestImage::from_fn(200, 60, |x, _| [if x < 150 { 255 } else { 0 }]).to_png(),
    );
    let indices = (0..200 * 60).map(|index| [1.0, 7.0, 2.0, 0.0][index % 200 / 50]);
    directory.write_file("ids.exr", encode_exr([200, 60], &[("V.IndexOB.X", indices.collect())]));
    for style in ["lines", "texture", "engrave --flow 0", "pen --flow 0"] {
        let hatch_with_mask = |mask| {
            directory
                .run_successfully(&format!("a.png - --style {style} --paper ivory {mask}"))
                .decode_stdout()
        };
        let unmasked = hatch_with_mask("");
        let masked = hatch_with_mask("--mask mask.png");
        assert_eq!(hatch_with_mask("--mask ids.exr:IndexOB"), masked);
        let compute_left_mean = |image: &TestImage| {
            TestImage::from_fn(140, 60, |x, y| image.get_pixel(x, y)).compute_mean()
        };
        assert!((compute_left_mean(&masked) - compute_left_mean(&unmasked)).abs() < 3.0, "{style}");
        for y in 0..60 {
            // Each `pen` stroke depends on the previous ones, so only the mean tone is preserved.
            let is_unchanged = (0..20).all(|x| masked.get_pixel(x, y) == unmasked.get_pixel(x, y));
            assert!(is_unchanged || style.starts_with("pen"), "{style}");
            assert!((150..200).all(|x| masked.get_pixel(x, y) == [255, 255, 240, 255]), "{style}");
        }
    }
    directory.run("a.png mask.png --mask mask.png --force").assert_one_line_error("this run reads");
}

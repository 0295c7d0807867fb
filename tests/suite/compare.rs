//! `crosshatch compare`: results, tolerances, diff images and reports.

mod buffers;

use png::{BitDepth, ColorType};

use crate::fixtures::{encode_apng, encode_exif, encode_exr, encode_png_with_profile, encode_webp};
use crate::support::{RunOutput, TestDirectory, TestImage, encode_png};

fn run_compare(expected: &[u8], actual: &[u8], options: &str) -> RunOutput {
    let directory = TestDirectory::new();
    directory.write_file("a.png", expected);
    directory.write_file("b.png", actual);
    directory.run(&format!("compare a.png b.png {options}"))
}

fn encode_flat_png<const N: usize>(side: usize, pixel: [u8; N]) -> Vec<u8> {
    TestImage::from_fn(side, side, |_, _| pixel).to_png()
}

fn encode_16_bit_pixel(sample: u16) -> Vec<u8> {
    encode_png([1, 1], ColorType::Grayscale, BitDepth::Sixteen, &[], &sample.to_be_bytes())
}

#[test]
fn differences_in_size_alpha_depth_or_profile_fail() {
    let white = encode_flat_png(16, [255; 3]);
    let p3 = moxcms::ColorProfile::new_display_p3();
    let red = TestImage::from_fn(2, 2, |_, _| [255, 0, 0]);
    let one_pixel_changed =
        TestImage::from_fn(16, 16, |x, y| [255, 255 - u8::from((x, y) == (3, 5)), 255]).to_png();
    for (expected, actual, message) in [
        (encode_flat_png(1, [255; 3]), white.clone(), "the size is 16x16, expected 1x1"),
        (white.clone(), encode_flat_png(16, [255, 255, 255, 0]), "by up to 255"),
        (
            encode_flat_png(4, [200, 100, 100]),
            encode_flat_png(4, [100, 151, 100]),
            "16 pixels differ",
        ),
        (
            white.clone(),
            one_pixel_changed,
            "1 pixel differs (0.391%), by up to 1 of 255, within 1x1 at 3,5",
        ),
        (white, encode_flat_png(16, [0; 3]), "256 pixels differ (100%)"),
        (encode_16_bit_pixel(0x8000), encode_16_bit_pixel(0x8001), "by up to 0.00389 of 255"),
        (red.to_png(), encode_png_with_profile(&red, &p3), "colour profiles differ"),
        (
            encode_exr([1, 1], &[("Y", vec![2.0])]),
            encode_exr([1, 1], &[("Y", vec![2.000001])]),
            "1 pixel differs",
        ),
        (
            encode_exr([1, 1], &[("Y", vec![0.0])]),
            encode_exr([1, 1], &[("Y", vec![f32::NAN])]),
            "1 pixel differs",
        ),
    ] {
        run_compare(&expected, &actual, "").assert_exit_status(1).assert_stdout_contains(message);
    }
}

#[test]
fn equal_pixels_pass_regardless_of_encoding() {
    let image = TestImage::generate_noise(1, 9, 7, 3);
    let p3 = moxcms::ColorProfile::new_display_p3();
    let rotated_180 = TestImage::from_fn(9, 7, |x, y| image.get_pixel(8 - x, 6 - y))
        .to_png_with_chunks(&[(b"eXIf", &encode_exif(3))]);
    let one_bit = encode_png([2, 1], ColorType::Grayscale, BitDepth::One, &[], &[0x80]);
    for (expected, actual) in [
        (one_bit, TestImage::from_fn(2, 1, |x, _| [[255; 4], [0, 0, 0, 255]][x]).to_png()),
        (encode_16_bit_pixel(0x4141), encode_flat_png(1, [0x41; 3])),
        (encode_flat_png(3, [1, 2, 3, 0]), encode_flat_png(3, [9, 0])),
        (image.to_png(), rotated_180),
        (image.to_png(), encode_webp(&image, |_| {})),
        (image.to_png(), encode_png_with_profile(&image, &moxcms::ColorProfile::new_srgb())),
        (encode_png_with_profile(&image, &p3), encode_png_with_profile(&image.to_rgba(), &p3)),
    ] {
        let run = run_compare(&expected, &actual, "").assert_exit_status(0);
        assert_eq!(run.stdout_text() + &run.stderr_text(), "");
    }
    run_compare(&image.to_png(), &encode_png_with_profile(&image, &p3), "--ignore-profile")
        .assert_exit_status(0);
}

#[test]
fn pixel_count_bounds_and_max_diff_match_reference_implementation() {
    let mut rng = fastrand::Rng::with_seed(6);
    for seed in 0..20 {
        let expected = TestImage::generate_noise(
            seed,
            rng.usize(20..700),
            rng.usize(20..400),
            rng.usize(1..=4),
        );
        let actual = expected.map(|pixel| {
            pixel.map(|sample| if rng.u16(..300) == 0 { sample ^ rng.u8(1..16) } else { sample })
        });
        let tolerance = rng.u8(..4);
        let mut changed_pixels = Vec::new();
        let mut max_difference = 0;
        for (x, y) in (0..expected.height).flat_map(|y| (0..expected.width).map(move |x| (x, y))) {
            let a = expected.get_pixel(x, y);
            let b = actual.get_pixel(x, y);
            let difference = (if a[3] == 0 || b[3] == 0 { 3 } else { 0 }..4)
                .map(|channel| a[channel].abs_diff(b[channel]))
                .max()
                .unwrap();
            changed_pixels.extend((difference > tolerance).then_some([x, y]));
            max_difference = max_difference.max(difference);
        }
        let compute_range = |axis: usize| {
            (
                changed_pixels.iter().map(|position| position[axis]).min().unwrap(),
                changed_pixels.iter().map(|position| position[axis]).max().unwrap() + 1,
            )
        };
        let (left, right) = compute_range(0);
        let (top, bottom) = compute_range(1);
        let changed_count = changed_pixels.len();
        let run_with_max_diff = |max_diff| {
            run_compare(
                &expected.to_png(),
                &actual.to_png(),
                &format!("--json --tolerance {tolerance} --max-diff {max_diff}"),
            )
        };
        let record =
            &run_with_max_diff(changed_count - 1).assert_exit_status(1).parse_json_lines()[0];
        assert_eq!(
            (&record["pixels"], &record["largest"]),
            (&changed_count.into(), &f64::from(max_difference).into())
        );
        assert_eq!(
            record["bounds"],
            serde_json::json!({ "left": left, "top": top, "width": right - left, "height": bottom - top })
        );
        assert_eq!(
            run_with_max_diff(changed_count).assert_exit_status(0).parse_json_lines()[0]["status"],
            "tolerated"
        );
    }
}

#[test]
fn tolerances_are_inclusive() {
    let changed = TestImage::from_fn(100, 100, |x, y| [u8::from(y == 0 && x < 29)]).to_png();
    run_compare(&encode_flat_png(100, [0]), &changed, "--max-diff 0.29%").assert_exit_status(0);
    run_compare(&encode_flat_png(100, [0]), &changed, "--max-diff 0.28%").assert_exit_status(1);
    run_compare(&encode_16_bit_pixel(1000), &encode_16_bit_pixel(1257), "--tolerance 1")
        .assert_exit_status(0);
    run_compare(&encode_16_bit_pixel(1000), &encode_16_bit_pixel(1258), "--tolerance 1")
        .assert_exit_status(1);
}

#[test]
fn animations_are_compared_by_frame_and_timing() {
    let [a, b] = [1, 2].map(|seed| TestImage::generate_noise(seed, 6, 6, 3));
    let expected = encode_apng(&[(&a, 3), (&b, 3)], 0);
    for (actual, message) in [
        (encode_apng(&[(&a, 3), (&a, 3)], 0), "frame 2: 36 pixels differ"),
        (encode_apng(&[(&a, 3), (&b, 6)], 0), "frame 2 lasts 200 ms, expected 100 ms"),
        (encode_apng(&[(&a, 3), (&b, 3)], 1), "the play count is 1"),
        (a.to_png(), "the frame count is 1, expected 2"),
    ] {
        run_compare(&expected, &actual, "").assert_exit_status(1).assert_stdout_contains(message);
    }
    run_compare(&expected, &[&expected[..], b"other bytes"].concat(), "").assert_exit_status(0);
}

#[test]
fn truncated_file_is_an_error_even_when_sizes_differ() {
    let png = TestImage::generate_noise(1, 300, 300, 3).to_png();
    let truncated = &png[..png.len() - 50];
    for other in [truncated, &png, &encode_flat_png(1, [0])] {
        run_compare(other, truncated, "").assert_one_line_error("cut short");
        run_compare(truncated, other, "--diff d.png").assert_one_line_error("a.png: damaged");
    }
}

#[test]
fn directory_comparison_reports_missing_unexpected_and_unreadable_images() {
    let directory = TestDirectory::with_noise_images([
        "a/same.png",
        "a/deep/changed.png",
        "a/missing.png",
        "b/deep/changed.png",
        "b/new.png",
    ]);
    directory.write_file("b/same.png", directory.read_file("a/same.png"));
    directory.write_file("b/notes.txt", "");
    let collect_statuses = |run: RunOutput| {
        run.parse_json_lines()
            .iter()
            .map(|record| record["status"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        collect_statuses(
            directory
                .run("compare a b --json")
                .assert_exit_status(1)
                .assert_stderr_contains("1 passed, 3 failed")
        ),
        ["changed", "missing", "unexpected", "equal"]
    );
    assert_eq!(
        collect_statuses(
            directory.run("compare a b --json --fail-fast -j 1").assert_exit_status(1)
        ),
        ["changed"]
    );
    directory.run("compare a nowhere").assert_exit_status(1).assert_stderr_contains("3 failed");
    directory
        .run("compare a/same.png b/none.png")
        .assert_exit_status(1)
        .assert_stdout_contains("missing");
    directory.write_file("b/new.png", "damaged");
    directory.run("compare a b").assert_exit_status(2).assert_stderr_contains("1 in trouble");
}

#[test]
fn compare_without_images_or_with_file_and_directory_is_rejected() {
    let directory = TestDirectory::with_noise_images(["a/same.png", "b/same.png"]);
    directory.write_file("empty/notes.txt", "");
    for arguments in ["compare empty empty", "compare no.png none.png", "compare empty nowhere"] {
        directory.run(arguments).assert_one_line_error("nothing to compare");
    }
    directory.run("compare a b/same.png").assert_one_line_error("two images or two directories");
}

#[test]
fn update_replaces_and_adds_but_deletes_nothing() {
    let directory = TestDirectory::with_noise_images([
        "a/changed.png",
        "a/orphan.png",
        "b/changed.png",
        "b/sub/new.png",
    ]);
    let orphan = directory.read_file("a/orphan.png");
    directory
        .run("compare a b --update --force")
        .assert_exit_status(1)
        .assert_stdout_contains("changed.png: updated")
        .assert_stdout_contains("new.png: added")
        .assert_stdout_contains("orphan.png: missing");
    assert_eq!(directory.read_file("a/orphan.png"), orphan);
    std::fs::remove_file(directory.resolve_path("a/orphan.png")).unwrap();
    assert!(directory.read_all_files("a") == directory.read_all_files("b"));

    let golden = directory.read_file("a/changed.png");
    directory.write_file("b/changed.png", &orphan[..200]);
    directory.run("compare a b --update --force").assert_exit_status(2);
    assert!(directory.read_file("a/changed.png") == golden);
    directory.write_file("b/changed.png", orphan);
    directory.run_successfully("compare a b --update --force");
}

#[test]
fn diff_highlights_single_changed_pixel_in_4k_image() {
    let directory = TestDirectory::new();
    directory.write_file("a.png", TestImage::from_fn(3840, 2160, |x, _| [(x / 16) as u8]).to_png());
    directory.write_file(
        "b.png",
        TestImage::from_fn(3840, 2160, |x, y| [(x / 16) as u8 + u8::from((x, y) == (3001, 777))])
            .to_png(),
    );
    directory.run("compare a.png b.png --diff d.png").assert_exit_status(1);
    let diff = directory.read_image("d.png");
    assert_eq!(diff.get_pixel(3001, 777), [255, 200, 215, 255]);
    assert_eq!(diff.samples.chunks(3).filter(|pixel| pixel[0] != pixel[2]).count(), 38 * 38);
    assert!(150 < diff.get_pixel(0, 0)[0] && diff.get_pixel(0, 0)[0] < diff.get_pixel(3839, 0)[0]);
    directory.run_successfully("compare a.png a.png --diff none.png");
    assert!(!directory.resolve_path("none.png").exists());
}

#[test]
fn diffs_and_reports_replace_only_earlier_diffs_and_reports() {
    let directory = TestDirectory::with_noise_images(["a/x.png", "b/x.png", "photo.png"]);
    for _ in 0..2 {
        directory
            .run("compare a b --diff b/diffs --html r.html --junit r.xml")
            .assert_exit_status(1)
            .assert_stderr_contains("1 image compared");
    }
    let before = directory.read_all_files("");
    for (options, message) in [
        ("--diff photo.png", "did not write"),
        ("--html photo.png", "did not write"),
        ("--diff b/ --force", "this run reads"),
        ("--junit a/x.png --force", "this run reads"),
        ("--html same --junit same", "already in use"),
    ] {
        directory.run(&format!("compare a/x.png b/x.png {options}")).assert_one_line_error(message);
    }
    assert!(directory.read_all_files("") == before);
}

#[test]
#[cfg(unix)]
fn file_names_are_escaped_in_every_report() {
    let name = "<img src=x onerror=alert(1)>&\"]]>\x07.png";
    let directory = TestDirectory::with_noise_images([format!("a/{name}"), format!("b/{name}")]);
    let run = directory.run("compare a b --json --html r.html --junit r.xml").assert_exit_status(1);
    assert_eq!(run.parse_json_lines()[0]["expected"], format!("a/{name}"));
    for report in
        ["r.html", "r.xml"].map(|report| String::from_utf8(directory.read_file(report)).unwrap())
    {
        assert!(
            report.contains("&lt;img src=x")
                && !report.contains("<img src=x")
                && !report.contains('\x07')
        );
    }
}

#[test]
fn every_exr_layer_is_compared() {
    let encode_with_layer =
        |name, depth| encode_exr([1, 1], &[("V.Combined.Y", vec![0.5]), (name, vec![depth])]);
    run_compare(&encode_with_layer("V.Depth.Z", 1.0), &encode_with_layer("V.Depth.Z", 2.0), "")
        .assert_exit_status(1)
        .assert_stdout_contains("layers other than the main one");
    run_compare(&encode_with_layer("V.Depth.Z", 1.0), &encode_with_layer("V.Mist.Z", 1.0), "")
        .assert_exit_status(1);
    run_compare(
        &encode_with_layer("V.Depth.Z", 1.0),
        &[encode_with_layer("V.Depth.Z", 1.0), vec![0]].concat(),
        "",
    )
    .assert_exit_status(0);
}

#[test]
fn stale_diff_is_deleted_when_pair_passes() {
    let directory = TestDirectory::with_noise_images(["a/x.png", "b/x.png"]);
    directory.run_successfully("compare a b --diff d/ --update --force");
    assert_eq!(directory.list_files("d"), ["x.png"]);
    directory.run_successfully("compare a b --diff d/");
    assert!(directory.list_files("d").is_empty());
}

#[test]
#[cfg(unix)]
fn closed_stdout_does_not_mask_failure_status() {
    let directory = TestDirectory::with_noise_images(["a.png", "b.png"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for options in ["--junit -", "--html -", "--json"] {
        RunOutput::from_command(
            directory
                .build_command(&format!("compare a.png b.png {options}"))
                .stdout(writer.try_clone().unwrap()),
        )
        .assert_exit_status(1);
    }
}

#[test]
fn html_report_embeds_pixels_without_metadata() {
    use base64::Engine;
    let directory = TestDirectory::with_noise_images(["b.png"]);
    let image = TestImage::generate_noise(1, 33, 21, 3);
    directory.write_file(
        "a.png",
        image.to_png_with_chunks(&[(b"eXIf", &encode_exif(1)), (b"tEXt", b"Author\0Private")]),
    );
    directory.run("compare a.png b.png --html r.html").assert_exit_status(1);
    let html = String::from_utf8(directory.read_file("r.html")).unwrap();
    let embedded_files: Vec<_> = html
        .split("base64,")
        .skip(1)
        .map(|rest| {
            base64::prelude::BASE64_STANDARD.decode(rest.split('"').next().unwrap()).unwrap()
        })
        .collect();
    assert!(embedded_files.iter().any(|file| TestImage::from_png(file) == image));
    for file in embedded_files {
        assert!(
            !file.windows(4).any(|bytes| [b"eXIf", b"Priv"].iter().any(|marker| bytes == *marker))
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn junit_report_escapes_characters_that_xml_forbids() {
    let directory = TestDirectory::with_noise_images(["expected/a\u{fffe}\u{ffff}.png"]);
    directory.run("compare expected actual --junit report.xml").assert_exit_status(1);
    let report = String::from_utf8(directory.read_file("report.xml")).unwrap();
    assert!(report.contains(r"a\u{fffe}\u{ffff}.png"), "{report}");
    assert!(!report.contains(['\u{fffe}', '\u{ffff}']));
}

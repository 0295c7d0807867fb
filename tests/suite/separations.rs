//! Multiple inks, and the plates that `--separations` writes for them.

use crate::fixtures::encode_apng;
use crate::strokes::{
    compute_angle_difference, compute_gaussian_mean, create_flat_image, hatch_flat_color,
    measure_stroke_normal,
};
use crate::support::{TestDirectory, TestImage, list_devices};

const STYLES: [&str; 2] = ["pen", "engrave"];

fn compute_mean_color(image: &TestImage) -> [f64; 3] {
    [0, 1, 2].map(|channel| image.map(|pixel| [pixel[channel]]).compute_mean())
}

/// Returns the HSV hue in degrees.
fn compute_hue([r, g, b]: [f64; 3]) -> f64 {
    let max = r.max(g).max(b);
    let chroma = r.max(g).max(b) - r.min(g).min(b);
    60.0 * if max == r {
        (g - b) / chroma
    } else if max == g {
        2.0 + (b - r) / chroma
    } else {
        4.0 + (r - g) / chroma
    }
}

#[test]
fn cmyk_inks_preserve_hues_and_grays() {
    let directory = TestDirectory::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let pure_hues =
        [[255, 0, 0], [255, 255, 0], [0, 255, 0], [0, 255, 255], [0, 0, 255], [255, 0, 255]];
    let random_colors = std::iter::repeat_with(|| [(); 3].map(|()| rng.u8(..)));
    let saturated_colors = random_colors
        .filter(|color| color.iter().max().unwrap() - color.iter().min().unwrap() > 60);
    let colors: Vec<_> = pure_hues.into_iter().chain(saturated_colors.take(14)).collect();
    for style in STYLES {
        let options = format!("--style {style} --ink cmyk --detail 0");
        for &color in &colors {
            let hue_error =
                compute_hue(compute_mean_color(&hatch_flat_color(&directory, color, &options)))
                    - compute_hue(color.map(f64::from));
            assert!(
                ((hue_error + 180.0).rem_euclid(360.0) - 180.0).abs() <= 15.0,
                "{style} {color:?}: {hue_error}"
            );
        }
        for gray in [0, 40, 128, 200, 255] {
            let hatched = hatch_flat_color(&directory, [gray; 3], &options);
            let single_ink =
                hatch_flat_color(&directory, [gray; 3], &format!("--style {style} --detail 0"));
            assert!(
                hatched.samples.chunks(3).all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2])
            );
            assert!(
                (hatched.compute_mean() - single_ink.compute_mean()).abs() < 6.0,
                "{style} {gray}"
            );
        }
    }
}

#[test]
fn inks_have_distinct_angles_without_moire() {
    let directory = TestDirectory::new();
    directory.write_file("a.png", TestImage::from_fn(260, 260, |_, _| [150, 110, 130]).to_png());
    for style in ["pen --line-width 1.5", "engrave --spacing 5"] {
        let arguments = format!(
            "a.png out.png --style {style} --flow 0 --ink yellow --ink cyan --ink magenta --separations plates"
        );
        directory.run_successfully(&arguments);
        let angles: Vec<_> = directory
            .list_files("plates")
            .iter()
            .map(|name| {
                measure_stroke_normal(&directory.read_image(&format!("plates/{name}")), 130, 130)
            })
            .collect();
        assert!(
            (0..3).all(
                |index| compute_angle_difference(angles[index], angles[(index + 1) % 3]) > 25.0
            ),
            "{angles:?}"
        );
        let composite = directory.read_image("out.png");
        let measure_tone = |index: usize| {
            compute_gaussian_mean(50 + index * 8, 50 + index * 53 % 160, 12.0, |x, y| {
                composite.get_pixel(x, y)[1].into()
            })
        };
        let (min, max) = (0..20)
            .map(measure_tone)
            .fold((255.0, 0.0), |(min, max), tone| (tone.min(min), tone.max(max)));
        assert!(max - min < 6.0, "{style}: {min} to {max}");
    }
}

#[test]
fn overprinted_plates_match_composite() {
    let directory = TestDirectory::new();
    let inks = [("1-gold", [255, 215, 0]), ("2-crimson", [220, 20, 60]), ("3-navy", [0, 0, 128])];
    for (style, device) in
        STYLES.iter().flat_map(|style| list_devices().iter().map(move |device| (style, device)))
    {
        let options = format!(
            "--style {style} --page A6 --dpi 70 --ink navy --ink gold --ink crimson --device {device}"
        );
        directory.run_successfully(&format!(
            "$T/still-life.png print.png {options} --separations plates"
        ));
        let composite = directory.read_image("print.png");
        let plates = inks
            .map(|(name, ink)| (directory.read_image(&format!("plates/{name}.print.png")), ink));
        assert!(
            plates.iter().all(|(plate, _)| plate.channels == 1 && plate.compute_mean() < 252.0)
        );
        let overprint = TestImage::from_fn(composite.width, composite.height, |x, y| {
            [0, 1, 2].map(|channel| {
                let compute_transmittance = |(plate, ink): &(TestImage, [u8; 3])| {
                    1.0 - f64::from(!plate.get_pixel(x, y)[0]) * f64::from(!ink[channel]) / 65025.0
                };
                (255.0 * plates.iter().map(compute_transmittance).product::<f64>()).round() as u8
            })
        });
        assert!(overprint.compute_max_difference(&composite) <= 2, "{options}");
    }
}

#[test]
fn outlines_use_darkest_ink_and_pen_preserves_text_color() {
    let directory = TestDirectory::new();
    let compute_sign_pixel =
        |x: usize, y: usize| match (x % 20 < 4 && (20..50).contains(&y), x < 100) {
            (true, true) => [0; 3],
            (true, false) => [230, 20, 20],
            _ if y > 90 => [255, 235, 0],
            _ => [255; 3],
        };
    directory.write_file("a.png", TestImage::from_fn(200, 140, compute_sign_pixel).to_png());
    for style in STYLES {
        let composite = directory
            .run_successfully(&format!("a.png - --style {style} --ink cmyk"))
            .decode_stdout();
        let [black, red] = [41, 141].map(|x| composite.get_pixel(x, 35));
        let edge = (86..96).map(|y| composite.get_pixel(70, y)[0]).min();
        assert!(
            black[0] < 30 && red[1] < 70 && edge < Some(80),
            "{style}: {black:?} {red:?} {edge:?}"
        );
        // In `engrave`, the outline covers the whole of a stem this thin.
        assert!(style == "engrave" || red[0] > 180, "{red:?}");
    }
}

#[test]
fn light_inks_on_dark_paper_render_positive() {
    let directory = TestDirectory::new();
    let measure_output_color = |color| {
        compute_mean_color(&hatch_flat_color(
            &directory,
            color,
            "--style pen --ink white --ink gold --paper black",
        ))
    };
    let [black, gold, white] = [[0; 3], [255, 215, 0], [255; 3]].map(measure_output_color);
    assert!(black[0] < 1.0 && white[2] > 240.0 && gold[0] > 200.0 && gold[2] < 60.0, "{gold:?}");
}

#[test]
fn mid_gray_paper_uses_white_ink_for_highlights_and_black_for_shadows() {
    let directory = TestDirectory::new();
    let compute_step_pixel =
        |x: usize, y| [[10, 70, 200, 255][x / 100], if y < 100 { 255 } else { 0 }];
    directory.write_file("a.png", TestImage::from_fn(400, 140, compute_step_pixel).to_png());
    for (style, paper) in [("pen", 150), ("engrave", 150), ("pen", 110), ("engrave", 110)] {
        let inks = format!("--ink white --ink black --paper rgb({paper},{paper},{paper})");
        let composite = directory
            .run_successfully(&format!("a.png - --style {style} {inks} --alpha flatten"))
            .decode_stdout();
        let tones = [50, 150, 250, 350].map(|left| {
            compute_gaussian_mean(left, 50, 10.0, |x, y| composite.get_pixel(x, y)[0].into())
        });
        assert!(
            tones.is_sorted() && tones[0] < 50.0 && tones[3] > 240.0,
            "{style} {paper}: {tones:?}"
        );
        assert!((0..400).all(|x| composite.get_pixel(x, 105) == [paper, paper, paper, 255]));
    }
}

#[test]
fn conflicting_stroke_options_are_rejected_with_multiple_inks() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    for (arguments, option) in [
        ("a.png - --style pen --ink red --line-width 1 --ink navy --line-width 2", "--line-width"),
        ("a.png - --style engrave --ink cmyk --angle=-10 --angle 40", "--angle"),
        ("a.png - --look riso --spacing 4 --spacing 6", "--spacing"),
        ("stream --size 8x8 --style pen --ink cmyk --layers 1 --layers 2", "--layers"),
    ] {
        directory.run(arguments).assert_one_line_error(&format!("{option} is given as both"));
    }
    directory
        .run_successfully("a.png - --style pen --ink red --line-width 2 --ink navy --line-width 2");
    directory.run_successfully("a.png - --style pen --line-width 1 --line-width 2");
}

#[test]
fn plates_support_check_resume_and_overwrite_protection() {
    let directory = TestDirectory::new();
    let frames = [1, 2].map(|seed| TestImage::generate_noise(seed, 40, 30, 3));
    directory.write_file("loop.png", encode_apng(&[(&frames[0], 1), (&frames[1], 1)], 0));
    let arguments = "loop.png out/%d.svg --style pen --ink red --ink black --separations plates";
    directory.run_successfully(arguments);
    assert_eq!(
        directory.list_files("plates"),
        ["1-red.1.svg", "1-red.2.svg", "2-black.1.svg", "2-black.2.svg"]
    );
    directory.run_successfully(&format!("--check {arguments}"));
    std::fs::remove_file(directory.resolve_path("plates/1-red.2.svg")).unwrap();
    directory
        .run(&format!("--check {arguments}"))
        .assert_exit_status(1)
        .assert_stdout_contains("1-red.2.svg");
    directory
        .run_successfully(&format!("{arguments} --resume"))
        .assert_stderr_contains("1 file written")
        .assert_stderr_contains("5 up to date");
    directory.write_file("plates/2-black.1.svg", "mine");
    directory.run(arguments).assert_one_line_error("did not write this file");
}

#[test]
fn plate_from_stdin_is_white_where_input_is_transparent() {
    let directory = TestDirectory::new();
    // Stdin can be read only once, for both the composite and the plates.
    let half_transparent =
        TestImage::from_fn(40, 30, |x, _| [0, if x < 20 { 255 } else { 0 }]).to_png();
    directory
        .run_with_stdin("- - --style engrave --separations piped", &half_transparent)
        .assert_exit_status(0);
    let plate = directory.read_image("piped/1-black.png");
    assert_eq!([plate.get_pixel(5, 5), plate.get_pixel(21, 5)], [[0, 0, 0, 255], [255; 4]]);
}

#[test]
fn plates_in_input_directory_are_not_read_as_inputs() {
    let directory = TestDirectory::with_noise_images(["in/a.png", "in/sub/b.png"]);
    let arguments = "in out --style engrave --recursive --separations in/sub";
    for _ in 0..2 {
        directory.run_successfully(arguments).assert_stderr_contains("4 files written");
    }
    assert_eq!(directory.list_files("out"), ["a.png", "sub/b.png"]);
    for name in ["in/a.png", "out/a.png"] {
        std::fs::remove_file(directory.resolve_path(name)).unwrap();
    }
    directory
        .run(&format!("--check {arguments}"))
        .assert_exit_status(1)
        .assert_stdout_contains("1-black.a.png: missing");

    // `-` denotes stdin or stdout, even if a directory has that name.
    directory
        .run("in/sub/b.png b.png --style pen --separations -")
        .assert_one_line_error("needs a directory");
    directory.write_file("-/c.png", create_flat_image(9, 9).to_png());
    let hatch_stdin = |directory: &TestDirectory| {
        directory
            .run_with_stdin("- -", &create_flat_image(20, 9).to_png())
            .assert_exit_status(0)
            .decode_stdout()
    };
    assert_eq!(hatch_stdin(&directory), hatch_stdin(&TestDirectory::new()));
}

#[test]
fn corrupt_input_is_reported_once_for_all_its_plates() {
    let directory = TestDirectory::with_noise_images(["in/good.png"]);
    directory.write_file("in/bad.png", &directory.read_file("in/good.png")[..60]);
    let run =
        directory.run("in out --style pen --ink cmyk --separations plates").assert_exit_status(2);
    assert_eq!(run.stderr_text().matches("bad.png").count(), 1, "{}", run.stderr_text());
    assert_eq!(directory.list_files("plates").len(), 4);
    run.assert_stderr_contains(", 5 failed\n");
}

#[test]
#[cfg(target_os = "linux")]
fn plates_are_written_although_the_composite_exceeds_the_file_size_limit() {
    let directory = TestDirectory::new();
    let script =
        "crosshatch testdata.png out.png --style engrave --ink red --ink blue --separations";
    directory.write_file("testdata.png", TestImage::from_testdata("still-life.png").to_png());
    directory
        .run_script(&format!("{script} expected; mv out.png expected.png"))
        .assert_exit_status(0);
    // Shells count the limit in blocks of 512 or 1024 bytes, and `prlimit` in bytes.
    let limit_bytes = directory.read_file("expected.png").len() * 3 / 4;
    directory
        .run_script(&format!("prlimit --fsize={limit_bytes} {script} actual"))
        .assert_exit_status(2)
        .assert_stderr_contains("out.png: ");
    assert!(directory.read_all_files("actual") == directory.read_all_files("expected"));
    assert!(!directory.resolve_path("out.png").exists());
}

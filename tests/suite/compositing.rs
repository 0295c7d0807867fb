//! Ink, paper, alpha, gamma, resizing, textures, and the resulting PNG color type.

use png::{BitDepth, ColorType};

use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage, read_png_info};

const STYLES: [&str; 4] = ["lines", "texture", "engrave", "pen"];

fn hatch_with_binary(image: &TestImage, options: &str) -> TestImage {
    TestDirectory::new()
        .run_with_stdin(&format!("- - {options}"), &image.to_png())
        .assert_exit_status(0)
        .decode_stdout()
}

/// Interpolates from `ink` to `paper` by `paper_fraction / 255`.
fn blend(ink: u8, paper: u8, paper_fraction: u8) -> u8 {
    (f64::from(ink) + (f64::from(paper) - f64::from(ink)) * f64::from(paper_fraction) / 255.0)
        .round() as u8
}

fn flatten_on_white(image: &TestImage) -> TestImage {
    image.map(|[r, g, b, alpha]| [r, g, b].map(|sample| blend(255, sample, alpha)))
}

#[test]
fn png_color_type_is_narrowest_that_options_and_input_header_allow() {
    use {BitDepth::*, ColorType::*};
    let colored_textures = "--style texture --textures $T/textures/light.png $T/textures/blue.png $T/textures/heavy.png";
    for (channels, options, expected) in [
        (3, "", (Grayscale, One)),
        (3, "--ink navy", (Indexed, One)),
        (3, "--paper transparent", (Indexed, One)),
        (4, "--alpha flatten", (Grayscale, One)),
        (4, "", (GrayscaleAlpha, Eight)),
        (2, "--ink navy", (Rgba, Eight)),
        (1, "--ink source", (Grayscale, Eight)),
        (3, "--ink source", (Rgb, Eight)),
        (3, "--style engrave", (Grayscale, Eight)),
        (3, "--style texture --paper ivory", (Indexed, Eight)),
        (3, colored_textures, (Rgb, Eight)),
    ] {
        // The input is opaque white, which verifies that pixel values do not affect the color type.
        let white = TestImage {
            samples: vec![255; 4 * channels],
            ..TestImage::generate_noise(0, 2, 2, channels)
        };
        let header = read_png_info(
            &TestDirectory::new()
                .run_with_stdin(&format!("- - {options}"), &white.to_png())
                .assert_exit_status(0)
                .stdout,
        );
        assert_eq!(
            (header.color_type, header.bit_depth),
            expected,
            "{channels} channels, {options}"
        );
    }
}

#[test]
fn ink_and_paper_are_blended_by_grayscale_coverage() {
    for source in ["small/colours.png", "small/disc.png"].map(TestImage::from_testdata) {
        for style in STYLES {
            let grayscale = hatch_with_binary(&source, &format!("--style {style}"));
            let compute_expected = |ink: Option<[u8; 3]>| {
                TestImage::from_fn(source.width, source.height, |x, y| {
                    let [r, g, b, alpha] = source.get_pixel(x, y);
                    let [paper_fraction, ..] = grayscale.get_pixel(x, y);
                    let [r, g, b] = [0, 1, 2].map(|channel| {
                        blend(
                            ink.unwrap_or([r, g, b])[channel],
                            [255, 228, 196][channel],
                            paper_fraction,
                        )
                    });
                    [r, g, b, alpha]
                })
            };
            assert_eq!(
                hatch_with_binary(
                    &source,
                    &format!("--style {style} --ink rgb(0,10,128) --paper bisque")
                )
                .to_rgba(),
                compute_expected(Some([0, 10, 128]))
            );
            assert_eq!(
                hatch_with_binary(
                    &source,
                    &format!("--style {style} --ink source --paper #ffe4c4")
                )
                .to_rgba(),
                compute_expected(None)
            );
        }
    }
}

#[test]
fn transparent_paper_output_composited_on_white_matches_opaque_output() {
    let source = TestImage::from_testdata("small/colours.png");
    let colored_textures =
        "texture --textures $T/textures/light.png $T/textures/blue.png $T/textures/blue.png";
    for style in STYLES.into_iter().chain([colored_textures]) {
        let overlay = hatch_with_binary(
            &source,
            &format!("--style {style} --ink #204060 --paper transparent"),
        );
        assert!(
            flatten_on_white(&overlay).compute_max_difference(&hatch_with_binary(
                &source,
                &format!("--style {style} --ink #204060")
            )) <= 1 + u8::from(style == colored_textures)
        );
        let ink_color_only =
            overlay.map(
                |[.., alpha]| {
                    if alpha == 0 { [255, 255, 255, 0] } else { [0x20, 0x40, 0x60, alpha] }
                },
            );
        assert_eq!(overlay == ink_color_only, style != colored_textures);
    }
}

#[test]
fn color_of_transparent_pixels_does_not_affect_output() {
    let disc = TestImage::from_testdata("small/disc.png");
    let recolored =
        disc.map(|pixel| if pixel[3] == 0 { [pixel[2], 255 - pixel[0], 7, 0] } else { pixel });
    for style in STYLES {
        for options in [
            "",
            "--ink source",
            "--alpha flatten",
            "--ink source --resize 61%",
            "--ink source --resize 230%",
        ] {
            let options = format!("--style {style} {options}");
            assert_eq!(
                hatch_with_binary(&disc, &options),
                hatch_with_binary(&recolored, &options),
                "{options}"
            );
        }
    }
}

#[test]
fn flatten_and_gamma_match_preprocessed_input() {
    let disc = TestImage::from_testdata("small/disc.png");
    let lighter = disc.map(|[r, g, b, alpha]| {
        let [r, g, b] = [r, g, b]
            .map(|sample| (255.0 * (f64::from(sample) / 255.0).powf(1.0 / 1.8)).round() as u8);
        [r, g, b, alpha]
    });
    for style in STYLES.map(|style| format!("--style {style}")) {
        assert_eq!(
            hatch_with_binary(&disc, &format!("{style} --alpha flatten")),
            hatch_with_binary(&flatten_on_white(&disc), &style)
        );
        assert_eq!(
            hatch_with_binary(&disc, &format!("{style} --gamma 1.8")),
            hatch_with_binary(&lighter, &style)
        );
    }
}

#[test]
fn downscaling_preserves_aspect_ratio_and_averages_pixels() {
    let checkerboard =
        TestImage::from_fn(200, 101, |x, y| [if (x + y) % 2 == 0 { 0 } else { 200 }]);
    for (resize, size) in [("50", (50, 25)), ("12.5%", (25, 13)), ("1", (1, 1))] {
        let resized =
            hatch_with_binary(&checkerboard, &format!("{PASSTHROUGH_OPTIONS} --resize {resize}"));
        assert!(
            (resized.width, resized.height) == size
                && resized.compute_max_difference(&resized.map(|_| [100])) <= 1,
            "{resize}"
        );
    }
}

#[test]
fn resizing_preserves_color_at_alpha_edges() {
    let half_transparent =
        TestImage::from_fn(40, 8, |x, _| if x < 17 { [200, 100, 50, 255] } else { [0; 4] });
    let resized =
        hatch_with_binary(&half_transparent, &format!("{PASSTHROUGH_OPTIONS} --resize 27"));
    assert!(resized.samples.chunks(4).any(|pixel| (30..220).contains(&pixel[3])));
    assert!(resized.compute_max_difference(&resized.map(|[.., alpha]| [200, 100, 50, alpha])) <= 1);
}

/// Hatches a test image with the file `name` as all three textures.
fn hatch_with_texture(directory: &TestDirectory, name: &str) -> TestImage {
    directory
        .run_successfully(&format!(
            "$T/small/colours.png - --style texture --textures {name} {name} {name}"
        ))
        .decode_stdout()
}

#[test]
fn transparent_texture_is_flattened_on_white() {
    let directory = TestDirectory::new();
    let layer = TestImage::generate_noise(1, 8, 6, 4);
    directory.write_file("layer.png", layer.to_png());
    directory.write_file("flat.png", flatten_on_white(&layer).to_png());

    assert_eq!(
        hatch_with_texture(&directory, "layer.png"),
        hatch_with_texture(&directory, "flat.png")
    );
}

#[test]
fn texture_is_downscaled_without_aliasing() {
    let directory = TestDirectory::new();
    directory.write_file(
        "stripes.png",
        TestImage::from_fn(256, 256, |x, _| [if x % 2 == 0 { 0 } else { 254 }]).to_png(),
    );
    assert!(
        hatch_with_texture(&directory, "stripes.png")
            .samples
            .iter()
            .all(|sample| sample.abs_diff(127) <= 2)
    );
}

#[test]
fn best_compression_is_smaller_with_identical_pixels() {
    let directory = TestDirectory::new();
    for style in STYLES {
        let [fast, best] = ["fast", "best"].map(|compression| {
            directory.run_successfully(&format!(
                "$T/still-life.png - --resize 500 --style {style} --compression {compression}"
            ))
        });
        assert!(
            best.stdout.len() < fast.stdout.len() && best.decode_stdout() == fast.decode_stdout(),
            "{style}"
        );
    }
}

#[test]
fn light_ink_renders_positive_and_invert_renders_negative() {
    let image = TestImage::from_testdata("small/disc.png");
    let invert_rgb = |image: &TestImage| image.map(|[r, g, b, alpha]| [!r, !g, !b, alpha]);
    for style in STYLES {
        for alpha in ["keep", "flatten"] {
            let hatch_with_options = |image, options| {
                hatch_with_binary(image, &format!("--style {style} --alpha {alpha} {options}"))
            };
            let default_output = hatch_with_options(&image, "");
            let inverted = invert_rgb(&image);
            let light_ink = "--ink white --paper black";
            let light_ink_output = hatch_with_options(&inverted, light_ink).to_rgba();
            assert_eq!(
                hatch_with_options(&inverted, "--invert"),
                default_output,
                "{style} {alpha}"
            );
            assert_eq!(
                hatch_with_options(&image, "--ink white --paper black --invert").to_rgba(),
                light_ink_output
            );
            // The stroke styles have a separate tone curve for light ink, which `strokes.rs` tests.
            assert_eq!(
                light_ink_output == invert_rgb(&default_output),
                !["pen", "engrave"].contains(&style),
                "{style} {alpha}"
            );
        }
    }
}

#[test]
fn invert_has_no_effect_with_source_ink() {
    let image = TestImage::from_testdata("small/disc.png");

    let options = format!("{PASSTHROUGH_OPTIONS} --gamma 2");
    assert_eq!(
        hatch_with_binary(&image, &format!("{options} --invert")),
        hatch_with_binary(&image, &options)
    );
}

#[test]
fn gamma_lightens_light_ink_output() {
    let image = TestImage::from_testdata("small/disc.png");
    let hatch_with_gamma = |gamma| {
        hatch_with_binary(
            &flatten_on_white(&image),
            &format!("--ink white --paper black --gamma {gamma}"),
        )
    };
    assert!(hatch_with_gamma(2).compute_mean() > hatch_with_gamma(1).compute_mean());
}

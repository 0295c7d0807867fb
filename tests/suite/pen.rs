//! The `pen` style: tone reproduction, nib width, handling of skin and text, and stroke direction.

use crosshatch::{Hatcher, Length, Look, Pen, Settings, Style};

use crate::strokes::{
    assert_preserves_alpha_black_and_white, compute_angle_difference, compute_gaussian_mean,
    create_flat_image, measure_stroke_normal,
};
use crate::support::{
    TestDirectory, TestImage, get_testdata_path, hatch_with_library, list_devices,
};

fn create_pen_look(nib: f64, options: Pen) -> Look {
    Look { style: Style::Pen(Pen { nib: Some(Length::Pixels(nib)), ..options }), ..Look::default() }
}

fn render_pen(image: &TestImage, nib: f64, options: Pen) -> TestImage {
    hatch_with_library(create_pen_look(nib, options), image)
}

/// Returns options for straight strokes, without outlines or detail enhancement.
fn create_straight_options() -> Pen {
    Pen { flow: 0.0, outline: 0.0, detail: 0.0, ..Pen::default() }
}

/// Returns the fraction of paper that the tone curve of `engrave` leaves uninked at level `gray`.
fn compute_engrave_paper_fraction(gray: f64, detail: f64) -> f64 {
    let luma = (gray / 255.0 / 0.97).min(1.0);
    let shadow_lift = 0.5 + 0.4 * detail;
    (1.0 - shadow_lift) * luma + shadow_lift * ((luma + 0.01).sqrt() - 0.1) / 0.905
}

/// Returns the documented mean output level of `pen` for a flat input of level `gray`.
fn compute_expected_tone(gray: f64, detail: f64) -> f64 {
    let paper_fraction = compute_engrave_paper_fraction(gray, detail);
    let paper_fraction = paper_fraction * (1.22 - 0.14 * paper_fraction);
    if paper_fraction > 0.945 { 255.0 } else { 255.0 * paper_fraction.min(0.91) }
}

fn measure_tone(image: &TestImage, x: usize, y: usize, sigma: f64) -> f64 {
    compute_gaussian_mean(x, y, sigma, |x, y| image.samples[y * image.width + x].into())
}

#[test]
fn flat_grays_follow_documented_tone_curve_monotonically() {
    for (nib, layers, detail) in
        [(0.9, 4, 0.5), (1.5, 4, 0.5), (1.3, 2, 1.0), (2.2, 3, 0.0), (1.0, 1, 0.5)]
    {
        let mut previous_mean = 0.0;
        for gray in (0..=255).step_by(15) {
            let options = Pen { layers, detail, ..Pen::default() };
            let mean = render_pen(&create_flat_image((200.0 * nib) as usize, gray), nib, options)
                .compute_mean();
            let error = mean - compute_expected_tone(gray.into(), detail.into());
            assert!(
                error.abs() <= 8.0 && mean >= previous_mean,
                "{gray}, {nib} px, {layers} layers: {error}"
            );
            assert!((gray > 0 || mean < 2.0) && (gray < 255 || mean == 255.0));
            previous_mean = mean;
        }
    }
}

#[test]
fn gradient_has_no_step_at_layer_thresholds() {
    let hatched =
        render_pen(&TestImage::from_fn(1280, 500, |x, _| [(x / 5) as u8]), 1.3, Pen::default());
    for left in (40..1280).step_by(40) {
        let band = TestImage::from_fn(40, 500, |x, y| [hatched.get_pixel(left + x, y)[0]]);
        let error = band.compute_mean() - compute_expected_tone((left + 18) as f64 / 5.0, 0.5);
        assert!(error.abs() < 8.0, "{error} at {left}");
    }
}

#[test]
fn stroke_width_matches_nib() {
    for nib in [1.0, 2.6, 5.0] {
        let hatched = render_pen(
            &create_flat_image(300, 150),
            nib,
            Pen { angle: 90.0, ..create_straight_options() },
        );
        let row = &hatched.samples[150 * 300..][..300];
        let sum_ink_coverage =
            |run: &[u8]| run.iter().map(|&paper| f64::from(255 - paper) / 255.0).sum();
        let mut widths: Vec<f64> = row.split(|&paper| paper == 255).map(sum_ink_coverage).collect();
        widths.retain(|&width| width > 0.0);
        let matching_count = widths.iter().filter(|&width| (width - nib).abs() < 0.03).count();
        assert!(widths.len() > 8 && matching_count * 10 >= widths.len() * 8, "{widths:?}");
    }
}

#[test]
fn strokes_have_requested_angle() {
    for angle in [0.0, 35.0, -60.0] {
        let hatched = render_pen(
            &create_flat_image(100, 140),
            2.0,
            Pen { angle, ..create_straight_options() },
        );
        assert!(
            compute_angle_difference(
                measure_stroke_normal(&hatched, 50, 50),
                90.0 - f64::from(angle)
            ) < 2.0
        );
    }
}

#[test]
fn strokes_follow_curved_texture() {
    let to_center_offset = |coordinate: usize| coordinate as f64 - 199.5;
    let rings = TestImage::from_fn(400, 400, |x, y| {
        [(110.0 + 30.0 * (to_center_offset(x).hypot(to_center_offset(y)) * 0.6).sin()) as u8]
    });
    let hatched = render_pen(&rings, 1.5, Pen { outline: 0.0, ..Pen::default() });
    for (x, y) in [(60, 200), (300, 300), (200, 50), (90, 310)] {
        assert!(
            compute_angle_difference(
                measure_stroke_normal(&hatched, x, y),
                to_center_offset(y).atan2(to_center_offset(x)).to_degrees()
            ) < 8.0
        );
    }
}

#[test]
fn differently_colored_regions_get_different_angles() {
    let two_regions =
        TestImage::from_fn(400, 200, |x, _| if x < 200 { [210, 130, 90] } else { [100, 150, 210] });
    let hatched = render_pen(&two_regions, 1.5, Pen::default());
    assert!(
        compute_angle_difference(
            measure_stroke_normal(&hatched, 100, 100),
            measure_stroke_normal(&hatched, 300, 100)
        ) > 25.0
    );
}

#[test]
fn object_gets_continuous_outline() {
    let compute_radius = |x: usize, y: usize| (x as f64 - 150.0).hypot(y as f64 - 150.0);
    let disc =
        TestImage::from_fn(300, 300, |x, y| [if compute_radius(x, y) < 90.0 { 150 } else { 250 }]);
    let count_gaps = |hatched: &TestImage| {
        let is_inked = |angle: f64| {
            let to_coordinate =
                |component: f64, radius: u8| (150.5 + f64::from(radius) * component) as usize;
            (86..92).any(|radius| {
                hatched.get_pixel(
                    to_coordinate(angle.cos(), radius),
                    to_coordinate(angle.sin(), radius),
                )[0] < 100
            })
        };
        (0..628).filter(|&step| !is_inked(f64::from(step) / 100.0)).count()
    };
    let [outlined, not_outlined] =
        [0.5, 0.0].map(|outline| render_pen(&disc, 1.5, Pen { outline, ..Pen::default() }));
    assert!(
        count_gaps(&outlined) < 4 && count_gaps(&not_outlined) > 60,
        "{} {}",
        count_gaps(&outlined),
        count_gaps(&not_outlined)
    );
}

#[test]
fn thin_dark_line_is_drawn_once_without_hatching() {
    let thin_line = TestImage::from_fn(300, 100, |_, y| [if y / 2 == 25 { 120 } else { 215 }]);
    let hatched = render_pen(&thin_line, 1.5, Pen::default());
    let row_ink = (44..58).map(|y| {
        255.0 - TestImage::from_fn(300, 1, |x, _| [hatched.get_pixel(x, y)[0]]).compute_mean()
    });
    assert!((1.4..4.0).contains(&(row_ink.sum::<f64>() / 255.0)));
}

#[test]
fn skin_blemishes_are_suppressed_but_eye_and_highlight_are_kept() {
    let mut rng = fastrand::Rng::with_seed(1);
    let freckles: Vec<_> = (0..150).map(|_| [rng.f64() * 240.0, rng.f64() * 300.0]).collect();
    let face = TestImage::from_fn(400, 300, |x, y| {
        let compute_distance_to = |[left, top]: [f64; 2]| (x as f64 - left).hypot(y as f64 - top);
        let is_blemish = freckles.iter().any(|&center| compute_distance_to(center) < 2.5)
            || (x == 100 + y / 3 && y / 60 == 2);
        [match compute_distance_to([320.0, 150.0]) {
            _ if compute_distance_to([317.0, 147.0]) < 2.5 => 250,
            ..11.0 => 45,
            _ if is_blemish => 185,
            _ => 215,
        }]
    });
    let hatched = render_pen(&face, 1.5, Pen::default());
    // The skin has only light hatching: the freckles and the hair get no outlines.
    assert!(
        measure_tone(&hatched, 120, 150, 30.0) > 240.0,
        "{}",
        measure_tone(&hatched, 120, 150, 30.0)
    );
    assert!(measure_tone(&hatched, 323, 153, 1.2) < 5.0 && hatched.get_pixel(317, 147)[0] > 230);
}

#[test]
fn noisy_highlight_is_not_classified_as_text() {
    let pores = TestImage::generate_noise(1, 100, 100, 1);
    let skin = TestImage::from_fn(300, 300, |x, y| [192 + pores.get_pixel(x / 3, y / 3)[0] / 4]);
    let hatched = render_pen(&skin, 1.5, Pen::default());
    assert!(hatched.compute_mean() > 235.0, "{}", hatched.compute_mean());
}

#[test]
fn black_gray_or_white_text_is_solid_with_sharp_edges() {
    let is_text = |x: usize, y: usize| {
        (20..40).contains(&y) && x % 11 <= 1 + x / 50
            || (50..80).contains(&y) && (100..180).contains(&x)
    };
    // A gray rectangle would be hatched, so the gray case has only the stems.
    for (levels, row_count) in [([255, 0], 100), ([255, 130], 45), ([0, 255], 100)] {
        let is_text = |x, y| y < row_count && is_text(x, y);
        let hatched = render_pen(
            &TestImage::from_fn(200, 100, |x, y| [levels[usize::from(is_text(x, y))]]),
            1.3,
            Pen::default(),
        );
        let is_dark = |index: usize| levels[usize::from(is_text(index % 200, index / 200))] < 255;
        let mismatch_count =
            (0..20_000).filter(|&index| (hatched.samples[index] < 128) != is_dark(index)).count();
        assert!(mismatch_count < 100, "{levels:?}: {mismatch_count}");
    }
}

#[test]
fn tone_and_stroke_count_are_independent_of_resolution() {
    let directory = TestDirectory::new();
    let [small, large] = [1300, 3900].map(|width| {
        directory
            .run_successfully(&format!("$T/still-life.png - --style pen --resize {width}"))
            .decode_stdout()
    });
    let positions = (0..150).map(|index| (40 + index % 15 * 85, 40 + index / 15 * 85));
    let differences = positions.map(|(x, y)| {
        (measure_tone(&small, x, y, 8.0) - measure_tone(&large, 3 * x, 3 * y, 24.0)).abs()
    });
    assert!(differences.sum::<f64>() / 150.0 < 5.0);
    // Count the strokes that cross one row of the background wall.
    let [small_count, large_count] = [&small, &large].map(|image| {
        let row = &image.samples[image.width * (image.height / 20)..][..image.width / 3];
        row.windows(2).filter(|pair| pair[0] >= 170 && pair[1] < 170).count()
    });
    assert!(small_count.abs_diff(large_count) * 8 < large_count, "{small_count} {large_count}");
}

#[test]
fn multi_tile_output_is_identical_for_any_device_and_thread_count() {
    let input = std::fs::read(get_testdata_path("still-life.png")).unwrap();
    let hatch_with_settings = |settings| {
        let look = create_pen_look(0.7, Pen { wobble: 0.5, ..Pen::default() });
        Hatcher::new(look, settings).unwrap().hatch(input.clone()).unwrap()
    };
    let expected = hatch_with_settings(Settings { threads: 1, ..Default::default() });
    for (device, threads) in list_devices().iter().zip([23, 3]) {
        let device = device.parse().unwrap();
        let band_pixels = Some(30_000);
        assert!(
            hatch_with_settings(Settings { device, threads, band_pixels, ..Default::default() })
                == expected
        );
    }
}

#[test]
fn out_of_range_nib_is_rejected_before_decoding() {
    let directory = TestDirectory::new();
    let mut corrupted = create_flat_image(4000, 9).to_png();
    corrupted[200..300].fill(255);
    directory.write_file("a.png", corrupted);
    directory.run("a.png b.png --style pen").assert_one_line_error("damaged");
    directory
        .run("a.png b.png --style pen --line-width 0.6")
        .assert_one_line_error("too fine for 4000x4000; give a --line-width of 0.67px or more");
    directory
        .run("a.png b.png --style pen --line-width 0.4")
        .assert_one_line_error("from 0.5 to 200");
    directory.run("a.png b.png --style pen --line-width 50%").assert_one_line_error("too broad");
    directory
        .run("stream --size 9000x9000 --style pen --line-width 1")
        .assert_one_line_error("too fine");
}

#[test]
fn alpha_black_and_white_are_preserved_at_any_size_and_nib() {
    for (width, height) in [(1, 1), (2, 1), (1, 300), (3000, 1), (5, 5), (17, 40), (131, 129)] {
        for nib in [0.5, 1.2, 3.0, 41.0, 200.0] {
            let options = Pen { flow: 1.0, wobble: 1.0, outline: 1.0, ..Pen::default() };
            let stroke_fits = nib < width.min(height) as f64;
            assert_preserves_alpha_black_and_white(width, height, stroke_fits, |image| {
                render_pen(image, nib, options)
            });
        }
    }
}

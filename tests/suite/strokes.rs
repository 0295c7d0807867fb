//! Stroke measurements, and tests that apply to both `engrave` and `pen`.

use crate::support::{TestDirectory, TestImage};

pub fn create_flat_image(side: usize, gray: u8) -> TestImage {
    TestImage::from_fn(side, side, |_, _| [gray])
}

/// Hatches a 160x160 image of `color` with `options`.
pub fn hatch_flat_color(directory: &TestDirectory, color: [u8; 3], options: &str) -> TestImage {
    directory
        .run_with_stdin(
            &format!("- - {options}"),
            &TestImage::from_fn(160, 160, |_, _| color).to_png(),
        )
        .assert_exit_status(0)
        .decode_stdout()
}

/// Returns the mean of `get_value(x, y)`, weighted by a Gaussian of `sigma` pixels centered on
/// (`x`, `y`).
pub fn compute_gaussian_mean(
    x: usize,
    y: usize,
    sigma: f64,
    get_value: impl Fn(usize, usize) -> f64,
) -> f64 {
    let radius = (3.5 * sigma) as usize;
    let weights: Vec<_> = (0..=2 * radius)
        .map(|index| (-0.5 * ((index as f64 - radius as f64) / sigma).powi(2)).exp())
        .collect();
    let convolve_row = |j: usize| {
        weights
            .iter()
            .enumerate()
            .map(|(i, weight)| weight * get_value(x + i - radius, y + j - radius))
            .sum::<f64>()
    };
    weights.iter().enumerate().map(|(j, weight)| weight * convolve_row(j)).sum::<f64>()
        / weights.iter().sum::<f64>().powi(2)
}

/// Returns the direction perpendicular to the strokes at (`x`, `y`), in degrees clockwise from the
/// x axis. It is the orientation of the structure tensor of Scharr gradients.
pub fn measure_stroke_normal(hatched: &TestImage, x: usize, y: usize) -> f64 {
    let get_level = |x: usize, y: usize| f64::from(hatched.samples[y * hatched.width + x]);
    let compute_gradient = |x, y| {
        let taps = [(0, 3.0), (1, 10.0), (2, 3.0)];
        let gradient_x: f64 = taps
            .iter()
            .map(|&(k, weight)| {
                weight * (get_level(x + 1, y + k - 1) - get_level(x - 1, y + k - 1))
            })
            .sum();
        let gradient_y: f64 = taps
            .iter()
            .map(|&(k, weight)| {
                weight * (get_level(x + k - 1, y + 1) - get_level(x + k - 1, y - 1))
            })
            .sum();
        (gradient_x, gradient_y)
    };
    let cos_2_theta = compute_gaussian_mean(x, y, 5.0, |x, y| {
        compute_gradient(x, y).0.powi(2) - compute_gradient(x, y).1.powi(2)
    });
    let sin_2_theta = compute_gaussian_mean(x, y, 5.0, |x, y| {
        2.0 * compute_gradient(x, y).0 * compute_gradient(x, y).1
    });
    sin_2_theta.atan2(cos_2_theta).to_degrees() / 2.0
}

/// Returns the difference between the undirected angles `a` and `b`, from 0 to 90 degrees.
pub fn compute_angle_difference(a: f64, b: f64) -> f64 {
    ((a - b + 90.0).rem_euclid(180.0) - 90.0).abs()
}

#[test]
fn seed_and_boil_change_the_wobble() {
    let directory = TestDirectory::new();
    for number in 1..=5 {
        directory.write_file(format!("in/{number}.png"), create_flat_image(60, 120).to_png());
    }
    for style in ["engrave", "pen"] {
        let detect_frame_changes = |options| {
            directory.run_successfully(&format!("in out --style {style} {options}"));
            [1, 2, 3, 4].map(|number| {
                directory.read_image(&format!("out/{number}.png"))
                    != directory.read_image(&format!("out/{}.png", number + 1))
            })
        };
        assert_eq!(detect_frame_changes("--wobble 1 --boil 2"), [false, true, false, true]);
        assert_eq!(detect_frame_changes("--wobble 1"), [false; 4]);
        assert_ne!(
            directory
                .run_successfully(&format!("in/1.png - --style {style} --wobble 1 --seed 1"))
                .decode_stdout(),
            directory.read_image("out/1.png")
        );
    }
}

#[test]
fn light_ink_follows_documented_tone_curve() {
    let directory = TestDirectory::new();
    for (style, tolerance) in [("engrave --spacing 5", 2.0), ("pen --line-width 1", 8.0)] {
        for gray in (0..=255).step_by(51) {
            let luma = (f64::from(gray) / 255.0 / 0.97).min(1.0);
            let ink_fraction = 0.7 * luma + 0.3 * ((luma + 0.01).sqrt() - 0.1) / 0.905;
            let options = format!("--style {style} --ink white --paper black");
            let mean = hatch_flat_color(&directory, [gray; 3], &options)
                .map(|[red, ..]| [red])
                .compute_mean();
            assert!((mean - 255.0 * ink_fraction).abs() <= tolerance, "{style}, {gray}: {mean}");
        }
    }
}

#[test]
fn strokes_follow_normal_map_on_flat_tone() {
    let directory = TestDirectory::new();
    directory.write_file("gray.png", create_flat_image(200, 160).to_png());
    directory.write_file(
        "ridge.png",
        TestImage::from_fn(200, 200, |x, _| [if x < 100 { 51 } else { 204 }, 128, 230]).to_png(),
    );
    for style in ["engrave --spacing 7", "pen --line-width 2"] {
        let hatched = directory
            .run_successfully(&format!(
                "gray.png - --style {style} --angle 0 --normal-map ridge.png"
            ))
            .decode_stdout();
        let [left, right] = [40, 160].map(|x| measure_stroke_normal(&hatched, x, 100));
        assert!(
            compute_angle_difference(left, right) > 40.0
                && compute_angle_difference(left, -right) < 4.0,
            "{left} {right}"
        );
        assert!(
            (0..200).all(|y| hatched.get_pixel(99, y)[0] < 30),
            "no outline along the crease at x = 99"
        );
    }
}

/// Asserts that `hatch` preserves alpha and puts no ink on white. If `stroke_fits`, also asserts
/// that black is almost fully inked.
#[track_caller]
pub fn assert_preserves_alpha_black_and_white(
    width: usize,
    height: usize,
    stroke_fits: bool,
    hatch: impl Fn(&TestImage) -> TestImage,
) {
    let noise = TestImage::generate_noise(1, width, height, 4);
    let extract_alpha = |[.., alpha]: [u8; 4]| [alpha];
    assert_eq!(hatch(&noise).map(extract_alpha), noise.map(extract_alpha));
    let [black, white] =
        [0, 255].map(|level| hatch(&TestImage::from_fn(width, height, |_, _| [level])));
    assert!(
        (black.compute_mean() < 64.0 || !stroke_fits) && white.compute_mean() == 255.0,
        "{black:?}, {white:?}"
    );
}

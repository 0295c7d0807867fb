//! How the stroke styles draw faces, texture, buildings and backgrounds, on synthetic subjects.

use std::ops::Range;

use crate::strokes::{compute_angle_difference, compute_gaussian_mean, measure_stroke_normal};
use crate::support::{TestDirectory, TestImage};
use crate::svg_output::parse_strokes;

const PEN: &str = "--style pen --line-width 1.5";
const ENGRAVE: &str = "--style engrave --spacing 6";
const DARK_SKIN: [f64; 3] = [88.0, 52.0, 38.0];
const FAIR_SKIN: [f64; 3] = [226.0, 184.0, 160.0];
const LEFT_EYE: [f64; 2] = [140.0, 150.0];
const MOUTH: [f64; 2] = [200.0, 310.0];
/// The left cheek of [`create_face`], as ranges of x and y.
const CHEEK: [Range<usize>; 2] = [110..170, 200..260];

fn hatch_image(image: &TestImage, options: &str) -> TestImage {
    let arguments = format!("- - {options}");
    TestDirectory::new()
        .run_with_stdin(&arguments, &image.to_png())
        .assert_exit_status(0)
        .decode_stdout()
}

/// Returns the strokes of the SVG, in pixels.
fn trace_image(image: &TestImage, options: &str) -> Vec<Vec<[f64; 2]>> {
    let arguments = format!("- - --format svg {options}");
    let output =
        TestDirectory::new().run_with_stdin(&arguments, &image.to_png()).assert_exit_status(0);
    let mut strokes = parse_strokes(&output.stdout_text());
    for coordinate in strokes.iter_mut().flatten().flatten() {
        *coordinate *= 96.0 / 25.4;
    }
    strokes
}

/// Returns the distance of a pixel from `center`, where the ellipse with `radii` is at 1.
fn compute_ellipse_distance(x: usize, y: usize, center: [f64; 2], radii: [f64; 2]) -> f64 {
    ((x as f64 - center[0]) / radii[0]).hypot((y as f64 - center[1]) / radii[1])
}

/// Returns a 400x440 face on black, with pores, eyes in shadow, and teeth with gaps.
fn create_face(skin: [f64; 3]) -> TestImage {
    let pores = TestImage::generate_noise(1, 200, 220, 1);
    TestImage::from_fn(400, 440, |x, y| {
        let head = compute_ellipse_distance(x, y, [200.0, 220.0], [160.0, 200.0]);
        let eye_x = x.min(400 - x);
        let eye = compute_ellipse_distance(eye_x, y, LEFT_EYE, [36.0, 15.0]);
        let iris = compute_ellipse_distance(eye_x, y, LEFT_EYE, [13.0, 13.0]);
        let mouth = compute_ellipse_distance(x, y, MOUTH, [60.0, 26.0]);
        let teeth = compute_ellipse_distance(x, y, MOUTH, [48.0, 14.0]);
        let pore = 0.8 + 0.4 * f64::from(pores.get_pixel(x / 2, y / 2)[0]) / 255.0;
        match () {
            () if head > 1.0 => [6; 3],
            () if iris < 1.0 => [42, 40, 40],
            () if eye < 1.0 => [150, 146, 142],
            () if teeth < 1.0 && x % 16 < 2 => [150, 144, 134],
            () if teeth < 1.0 => [190, 184, 172],
            () if mouth < 1.0 => [90, 36, 36],
            () => skin.map(|channel| (channel * pore * (1.0 - 0.25 * head * head)) as u8),
        }
    })
}

/// Returns the tone at every fourth pixel of an area, after a blur of `sigma` pixels.
fn sample_tones(image: &TestImage, [columns, rows]: [Range<usize>; 2], sigma: f64) -> Vec<f64> {
    let get_level = |x, y| {
        let [red, green, blue, _] = image.get_pixel(x, y).map(f64::from);
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    };
    rows.step_by(4)
        .flat_map(|y| {
            columns.clone().step_by(4).map(move |x| compute_gaussian_mean(x, y, sigma, get_level))
        })
        .collect()
}

fn compute_mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn measure_mean_tone(image: &TestImage, area: [Range<usize>; 2]) -> f64 {
    compute_mean(&sample_tones(image, area, 3.0))
}

/// Returns the RMS of the tone between blurs of 4 and 12 pixels, which removes the strokes and the shading.
fn measure_mottling(image: &TestImage, area: [Range<usize>; 2]) -> f64 {
    let [fine, coarse] = [4.0, 12.0].map(|sigma| sample_tones(image, area.clone(), sigma));
    let squares: Vec<_> =
        fine.iter().zip(coarse).map(|(fine, coarse)| (fine - coarse).powi(2)).collect();
    compute_mean(&squares).sqrt()
}

/// Returns the fraction of the length of the `strokes` within `area` that is more than 20 degrees from their dominant
/// direction.
fn measure_crossing_fraction(strokes: &[Vec<[f64; 2]>], [columns, rows]: [Range<usize>; 2]) -> f64 {
    let mut angles = Vec::new();
    for [start, end] in strokes.iter().flat_map(|stroke| stroke.array_windows()) {
        let [dx, dy] = [end[0] - start[0], end[1] - start[1]];
        let length = dx.hypot(dy);
        let is_inside = |step: &usize| {
            let fraction = *step as f64 / length;
            columns.contains(&((start[0] + fraction * dx) as usize))
                && rows.contains(&((start[1] + fraction * dy) as usize))
        };
        angles.extend((0..length as usize).filter(is_inside).map(|_| dy.atan2(dx).to_degrees()));
    }
    assert!(angles.len() > 200, "only {} pixels of strokes", angles.len());
    let count_crossing = |direction: u8| {
        angles
            .iter()
            .filter(|&&angle| compute_angle_difference(angle, direction.into()) > 20.0)
            .count()
    };
    (0..180).map(count_crossing).min().unwrap() as f64 / angles.len() as f64
}

#[test]
fn darker_skin_is_drawn_darker_and_dark_skin_is_not_bleached() {
    for style in [PEN, ENGRAVE] {
        let mut lighter_tone = f64::INFINITY;
        for darkness in [0.0, 0.3, 0.6, 0.9, 1.1] {
            let face = create_face([0, 1, 2].map(|channel| {
                FAIR_SKIN[channel] + darkness * (DARK_SKIN[channel] - FAIR_SKIN[channel])
            }));
            let tone =
                measure_mean_tone(&hatch_image(&face, &format!("{style} --levels auto")), CHEEK);
            let lift = tone - measure_mean_tone(&face, CHEEK);
            assert!(
                tone < lighter_tone && (darkness < 0.9 || lift < 90.0),
                "{style}, darkness {darkness}: {tone}, lifted by {lift}"
            );
            lighter_tone = tone;
        }
    }
}

#[test]
fn pores_do_not_mottle_dark_skin() {
    for (style, max_mottling) in [(PEN, 4.0), (ENGRAVE, 2.5)] {
        let mottling = measure_mottling(
            &hatch_image(&create_face(DARK_SKIN), &format!("{style} --levels auto")),
            CHEEK,
        );
        assert!(mottling < max_mottling, "{style}: {mottling}");
    }
}

#[test]
fn skin_has_one_stroke_direction_in_any_ink() {
    for (skin, inks) in
        [(DARK_SKIN, ""), (FAIR_SKIN, "--ink cmyk"), (FAIR_SKIN, "--ink white --paper black")]
    {
        let fraction = measure_crossing_fraction(
            &trace_image(&create_face(skin), &format!("{PEN} {inks}")),
            CHEEK,
        );
        assert!(fraction < 0.02, "{inks}: {fraction}");
    }
}

#[test]
fn wide_shadow_that_is_not_skin_is_crossed() {
    let blue = TestImage::from_fn(300, 300, |_, _| [40, 60, 100]);
    assert!(measure_crossing_fraction(&trace_image(&blue, PEN), CHEEK) > 0.3);
}

#[test]
fn eye_has_solid_round_iris_and_clear_white() {
    for skin in [DARK_SKIN, FAIR_SKIN] {
        let hatched = hatch_image(&create_face(skin), PEN);
        let measure_ring = |radius: f64, degrees: &[f64]| {
            let get_level = |angle: &f64| {
                let (sin, cos) = angle.to_radians().sin_cos();
                f64::from(
                    hatched.get_pixel(
                        (LEFT_EYE[0] + radius * cos).round() as usize,
                        (LEFT_EYE[1] + radius * sin).round() as usize,
                    )[0],
                )
            };
            compute_mean(&degrees.iter().map(get_level).collect::<Vec<_>>())
        };
        let all_angles: Vec<_> = (0..36).map(|step| f64::from(10 * step)).collect();
        let iris = [3.0, 7.0, 11.0].map(|radius| measure_ring(radius, &all_angles));
        let white = [17.0, 20.0, 23.0].map(|radius| {
            measure_ring(radius, &[-15.0, -5.0, 5.0, 15.0, 165.0, 175.0, 185.0, 195.0])
        });
        assert!(
            iris.iter().all(|&level| level < 8.0) && compute_mean(&white) > 235.0,
            "{iris:?} {white:?}"
        );
    }
}

#[test]
fn teeth_are_one_light_shape() {
    for skin in [DARK_SKIN, FAIR_SKIN] {
        let hatched = hatch_image(&create_face(skin), PEN);
        let teeth = TestImage::from_fn(60, 12, |x, y| [hatched.get_pixel(170 + x, 304 + y)[0]]);
        assert!(teeth.compute_mean() > 250.0, "{}", teeth.compute_mean());
    }
}

#[test]
fn rough_texture_is_drawn_with_varied_strokes_at_its_mean_tone() {
    let tufts = TestImage::generate_noise(2, 100, 100, 1);
    let fur = TestImage::from_fn(400, 400, |x, y| {
        [60 + tufts.get_pixel(x / 4, y / 4)[0] / 3, 60 + tufts.get_pixel(x / 4, y / 4)[0] / 3, 40]
    });
    let flat = TestImage::from_fn(400, 400, |_, _| [102, 102, 40]);
    let area = [60..340, 60..340];
    let [hatched_fur, hatched_flat] = [&fur, &flat].map(|image| hatch_image(image, PEN));
    let [fur_tone, flat_tone] =
        [&hatched_fur, &hatched_flat].map(|image| measure_mean_tone(image, area.clone()));
    assert!((fur_tone - flat_tone).abs() < 15.0, "{fur_tone} {flat_tone}");
    let mottling = measure_mottling(&hatched_fur, area.clone());
    assert!(mottling < 12.0, "{mottling}");
    let ruled_normal = measure_stroke_normal(&hatched_flat, 200, 200);
    let turned_count = (0..64)
        .filter(|index| {
            compute_angle_difference(
                measure_stroke_normal(&hatched_fur, 60 + index % 8 * 40, 60 + index / 8 * 40),
                ruled_normal,
            ) > 30.0
        })
        .count();
    assert!(turned_count > 24, "{turned_count}");
}

#[test]
fn light_even_tone_is_bare_or_ruled_without_dashes() {
    let mut rng = fastrand::Rng::with_seed(3);
    for gray in (170..=240).step_by(10) {
        let sky = TestImage::from_fn(500, 400, |_, _| [gray + rng.u8(0..3)]);
        // A stroke that a corner of the image cuts short is no dash.
        let is_interior =
            |[x, y]: [f64; 2]| (10.0..490.0).contains(&x) && (10.0..390.0).contains(&y);
        let dash_count = trace_image(&sky, PEN)
            .iter()
            .map(|stroke| [stroke[0], stroke[stroke.len() - 1]])
            .filter(|&[start, end]| {
                is_interior(start)
                    && is_interior(end)
                    && (end[0] - start[0]).hypot(end[1] - start[1]) < 60.0
            })
            .count();
        assert!(dash_count < 8, "{dash_count} dashes at {gray}");
    }
}

#[test]
fn rectangle_has_straight_sides_and_sharp_corners() {
    // A window with soft edges, too light to be hatched.
    let compute_inset = |x: f64, y: f64| (60.0 - (x - 150.0).abs()).min(45.0 - (y - 120.0).abs());
    let window = TestImage::from_fn(300, 240, |x, y| {
        [(235.0 - 15.0 * (compute_inset(x as f64 + 0.5, y as f64 + 0.5) / 2.0).clamp(-1.0, 1.0))
            as u8]
    });
    for wobble in [0.0, 0.5] {
        let points =
            trace_image(&window, &format!("{PEN} --outline 0.8 --wobble {wobble}")).concat();
        let insets: Vec<_> = points.iter().map(|&[x, y]| compute_inset(x, y)).collect();
        let mean_inset = compute_mean(&insets);
        assert!(
            insets.iter().all(|inset| (inset - mean_inset).abs() < 0.8),
            "wobble {wobble}: {insets:?}"
        );
        let measure_corner_error = |[sign_x, sign_y]: [f64; 2]| {
            let corner =
                [150.0 + sign_x * (60.0 - mean_inset), 120.0 + sign_y * (45.0 - mean_inset)];
            points
                .iter()
                .map(|[x, y]| (x - corner[0]).hypot(y - corner[1]))
                .fold(f64::MAX, f64::min)
        };
        let errors = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]].map(measure_corner_error);
        assert!(errors.iter().all(|&error| error < 1.0), "wobble {wobble}: {errors:?}");
    }
}

#[test]
fn blurred_background_has_less_ink_than_sharp_subject_of_same_tone() {
    let mut rng = fastrand::Rng::with_seed(4);
    let image = TestImage::from_fn(900, 300, |x, y| {
        let shapes = 14.0 * (x as f64 / 9.0).sin() * (y as f64 / 11.0).sin();
        let detail = if x < 300 { rng.i8(-25..=25) } else { 0 };
        [30.0, 75.0, 60.0].map(|channel| ((channel + shapes) as u8).saturating_add_signed(detail))
    });
    for style in [PEN, ENGRAVE] {
        let hatched = hatch_image(&image, style);
        let [subject, background] =
            [40..240, 600..800].map(|columns| measure_mean_tone(&hatched, [columns, 50..250]));
        assert!(background > subject + 25.0, "{style}: {subject} {background}");
    }
}

#[test]
fn thin_light_lettering_on_blackboard_is_not_crossed_by_hatching() {
    let is_chalk = |x: usize, y: usize| y % 30 < 16 && x % 9 < 2;
    let board =
        TestImage::from_fn(
            300,
            300,
            |x, y| if is_chalk(x, y) { [150, 165, 175] } else { [28, 34, 40] },
        );
    let hatched = hatch_image(&board, PEN);
    let chalk_levels: Vec<_> = (0..300 * 300)
        .filter(|index| is_chalk(index % 300, index / 300))
        .map(|index| f64::from(hatched.get_pixel(index % 300, index / 300)[0]))
        .collect();
    assert!(compute_mean(&chalk_levels) > 180.0, "{}", compute_mean(&chalk_levels));
}

#[test]
fn blue_iris_is_hatched_at_a_middle_tone() {
    let face = create_face(FAIR_SKIN);
    let blue_eyed = TestImage::from_fn(400, 440, |x, y| {
        let eye_x = x.min(400 - x);
        let [red, green, blue, _] = face.get_pixel(x, y);
        match compute_ellipse_distance(eye_x, y, LEFT_EYE, [15.0, 15.0]) {
            ..0.25 => [10; 3],
            ..1.0 => [100, 160, 205],
            _ if compute_ellipse_distance(eye_x, y, LEFT_EYE, [40.0, 19.0]) > 1.0 => {
                [red, green, blue]
            }
            _ if compute_ellipse_distance(eye_x, y, LEFT_EYE, [36.0, 15.0]) > 1.0 => [40, 25, 20],
            _ => [220; 3],
        }
    });
    let hatched = hatch_image(&blue_eyed, "--style pen --line-width 0.9");
    let is_iris = |&(x, y): &(usize, usize)| {
        (0.45..0.8).contains(&compute_ellipse_distance(x, y, LEFT_EYE, [15.0, 15.0]))
    };
    let levels: Vec<_> = (120..160)
        .flat_map(|x| (130..170).map(move |y| (x, y)))
        .filter(is_iris)
        .map(|(x, y)| f64::from(hatched.get_pixel(x, y)[0]))
        .collect();
    assert!((120.0..205.0).contains(&compute_mean(&levels)), "{}", compute_mean(&levels));
}

#[test]
fn broad_nib_does_not_turn_a_soft_shadow_into_a_blot() {
    // The shadow is as wide as an eye socket.
    let shaded = TestImage::from_fn(1000, 1000, |x, y| {
        let distance = compute_ellipse_distance(x, y, [500.0, 500.0], [60.0, 22.0]);
        let shade = 1.0 - 0.55 * (-distance * distance).exp();
        FAIR_SKIN.map(|channel| (0.8 * channel * shade) as u8)
    });
    let [fine, broad] = [1.0, 2.4].map(|nib| {
        let hatched = hatch_image(&shaded, &format!("--style pen --line-width {nib}"));
        measure_mean_tone(&hatched, [470..530, 490..510])
    });
    assert!(fine - broad < 25.0, "{fine} {broad}");
}

#[test]
fn dark_lettering_on_a_middle_tone_has_a_bare_margin() {
    let is_text = |x: usize, y: usize| (100..200).contains(&x) && (130..170).contains(&y);
    let sign = TestImage::from_fn(300, 300, |x, y| {
        if is_text(x, y) && x % 12 < 3 { [15; 3] } else { [20, 150, 200] }
    });
    let hatched = hatch_image(&sign, PEN);
    let gap_levels: Vec<_> = (0..300 * 300)
        .map(|index| (index % 300, index / 300))
        .filter(|&(x, y)| is_text(x, y) && (5..10).contains(&(x % 12)))
        .map(|(x, y)| f64::from(hatched.get_pixel(x, y)[0]))
        .collect();
    assert!(compute_mean(&gap_levels) > 245.0, "{}", compute_mean(&gap_levels));
}

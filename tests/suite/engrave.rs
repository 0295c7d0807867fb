//! The `engrave` style: tone reproduction, stability and stroke direction.

use std::f64::consts::TAU;

use crosshatch::{Engrave, Length, Look, Style};

use crate::strokes::{
    assert_preserves_alpha_black_and_white, compute_angle_difference, compute_gaussian_mean,
    create_flat_image, measure_stroke_normal,
};
use crate::support::{TestDirectory, TestImage, hatch_with_library};

fn render_engrave(image: &TestImage, spacing: f64, options: Engrave) -> TestImage {
    let style = Style::Engrave(Engrave { spacing: Some(Length::Pixels(spacing)), ..options });
    hatch_with_library(Look { style, ..Look::default() }, image)
}

/// Returns options for straight strokes, without outlines or detail enhancement.
fn create_straight_options() -> Engrave {
    Engrave { flow: 0.0, outline: 0.0, detail: 0.0, ..Engrave::default() }
}

#[test]
fn flat_grays_follow_documented_tone_curve_monotonically() {
    for (spacing, layers, detail) in
        [(4.0, 2, 0.5), (7.0, 3, 0.5), (6.0, 1, 0.0), (5.0, 2, 1.0), (9.0, 4, 0.0)]
    {
        let mut previous_mean = 0.0;
        for gray in (0..=255).step_by(15) {
            let mean = render_engrave(
                &create_flat_image(200, gray),
                spacing,
                Engrave { layers, detail, ..Engrave::default() },
            )
            .compute_mean();
            let luma = (f64::from(gray) / 255.0 / 0.97).min(1.0);
            let shadow_lift = 0.5 + 0.4 * f64::from(detail);
            let expected = 255.0
                * ((1.0 - shadow_lift) * luma + shadow_lift * ((luma + 0.01).sqrt() - 0.1) / 0.905);
            assert!(
                (mean - expected).abs() <= 2.0 && mean >= previous_mean,
                "{gray} at {spacing} px, {layers} layers: {mean}"
            );
            assert!((gray > 0 || mean < 0.5) && (gray < 255 || mean == 255.0));
            previous_mean = mean;
        }
    }
}

#[test]
fn darkening_input_never_removes_ink() {
    let mut rng = fastrand::Rng::with_seed(1);
    for spacing in [4.0, 6.5, 13.0] {
        let light = TestImage::from_testdata("small/still-life.png");
        let dark = light.map(|[r, g, b, _]| {
            [r, g, b].map(|sample| sample.saturating_sub(rng.choice([0, 0, 0, 1, 90]).unwrap()))
        });
        let [light, dark] = [light, dark].map(|image| {
            render_engrave(&image, spacing, Engrave { wobble: 0.4, ..create_straight_options() })
        });
        assert!(
            light != dark
                && light.samples.iter().zip(&dark.samples).all(|(light, dark)| dark <= light)
        );
    }
}

#[test]
fn flat_tone_has_no_moire_or_seam_at_any_angle() {
    for (spacing, angle) in [
        (4.0, 0.0),
        (4.02, 1.0),
        (4.24, 45.0),
        (4.47, 26.5),
        (5.0, 30.0),
        (5.66, 44.0),
        (7.0, 89.0),
    ] {
        for gray in [20, 100, 170, 220] {
            let hatched = render_engrave(
                &create_flat_image(260, gray),
                spacing,
                Engrave { angle, ..Engrave::default() },
            );
            let measure_tone = |step: usize| {
                compute_gaussian_mean(
                    60 + step * 7,
                    200 - step * 37 % 140,
                    2.0 * spacing,
                    |x, y| hatched.samples[y * 260 + x].into(),
                )
            };
            let (min, max) = (0..20)
                .map(measure_tone)
                .fold((255.0, 0.0), |(min, max), tone| (tone.min(min), tone.max(max)));
            assert!(max - min < 2.0, "{gray} at {spacing} px and {angle} degrees: {min} to {max}");
        }
    }
}

#[test]
fn light_tones_use_fewer_strokes_at_full_opacity() {
    for gray in [215, 225, 230] {
        let hatched =
            render_engrave(&create_flat_image(120, gray), 12.0, create_straight_options());
        assert!(hatched.compute_mean() > 225.0 && *hatched.samples.iter().min().unwrap() < 50);
    }
}

#[test]
fn zero_flow_gives_straight_strokes_at_requested_angle() {
    let shaded = TestImage::from_fn(100, 100, |x, y| [(120 + (x * y) / 150) as u8]);
    for angle in [0.0, 35.0, -60.0] {
        let hatched =
            render_engrave(&shaded, 7.0, Engrave { angle, layers: 1, ..create_straight_options() });
        assert!([(25, 25), (70, 70)].iter().all(|&(x, y)| compute_angle_difference(
            measure_stroke_normal(&hatched, x, y),
            90.0 - f64::from(angle)
        ) < 1.5));
    }
}

#[test]
fn full_flow_follows_low_contrast_rings() {
    let to_center_offset = |coordinate: usize| coordinate as f64 - 249.5;
    let rings =
        TestImage::from_fn(500, 500, |x, y| {
            [(170.0 + 6.0 * (to_center_offset(x).hypot(to_center_offset(y)) * TAU / 50.0).sin())
                .round() as u8]
        });
    let hatched =
        render_engrave(&rings, 7.0, Engrave { flow: 1.0, layers: 1, ..create_straight_options() });
    let measure_angle_error = |(x, y)| {
        compute_angle_difference(
            measure_stroke_normal(&hatched, x, y),
            to_center_offset(y).atan2(to_center_offset(x)).to_degrees(),
        )
    };
    let mut errors: Vec<_> = (0..144)
        .map(|index| measure_angle_error((30 + index % 12 * 40, 30 + index / 12 * 40)))
        .collect();
    errors.sort_by(f64::total_cmp);
    assert!(errors[72] <= 5.0, "{}", errors[72]);
}

#[test]
fn object_is_outlined_without_bending_background_strokes() {
    let compute_radius = |x: usize, y: usize| (x as f64 - 150.0).hypot(y as f64 - 150.0);
    let disc =
        TestImage::from_fn(300, 300, |x, y| [if compute_radius(x, y) < 70.0 { 90 } else { 175 }]);
    let hatched = render_engrave(&disc, 6.0, Engrave::default());
    for angle in (0..90).map(|step| f64::from(step) * TAU / 90.0) {
        let [x, y] =
            [angle.cos(), angle.sin()].map(|component| (150.5 + 90.0 * component) as usize);
        assert!(
            compute_angle_difference(measure_stroke_normal(&hatched, x, y), 55.0) < 3.0,
            "the background's strokes bend at {x},{y}"
        );
        let radial_levels = (65..73).map(|radius| {
            hatched.get_pixel(
                (150.5 + f64::from(radius) * angle.cos()) as usize,
                (150.5 + f64::from(radius) * angle.sin()) as usize,
            )[0]
        });
        assert!(radial_levels.min() < Some(30));
    }
}

#[test]
fn input_noise_changes_few_pixels() {
    let mut rng = fastrand::Rng::with_seed(2);
    let still_life = TestImage::from_testdata("still-life.png");
    // Add a wood-like grain to the wall, so that the image has both straight and flow-following
    // strokes.
    let frame = TestImage::from_fn(1200, 800, |x, y| {
        let grain = if x < 350 && y < 250 {
            14.0 * ((x as f64 + (y * y) as f64 / 500.0) * 0.7).sin()
        } else {
            0.0
        };
        let [r, g, b, _] =
            still_life.get_pixel(x, y).map(|sample| (f64::from(sample) + grain) as u8);
        [r, g, b]
    });
    let [a, b] = [(); 2].map(|()| {
        let noisy = frame.map(|[r, g, b, _]| {
            [r, g, b].map(|sample| sample.saturating_add_signed(rng.i8(-2..=2)))
        });
        hatch_with_library(
            Look { style: Style::Engrave(Engrave::default()), ..Look::default() },
            &noisy,
        )
    });
    let changed_count =
        a.samples.iter().zip(&b.samples).filter(|(a, b)| a.abs_diff(**b) > 64).count();
    assert!(changed_count * 500 <= a.samples.len(), "{changed_count}");
}

#[test]
fn local_change_has_no_effect_beyond_80_spacings() {
    let frame = TestImage::from_testdata("still-life.png");
    let changed = TestImage::from_fn(1200, 800, |x, y| {
        if x < 40 && (400..440).contains(&y) { [0, 0, 0, 255] } else { frame.get_pixel(x, y) }
    });
    for (spacing, flow) in [(4.0, 0.5), (3.5, 1.0), (5.5, 1.0)] {
        let [before, after] = [&frame, &changed].map(|image| {
            render_engrave(
                &image.map(|[r, g, b, _]| [r, g, b]),
                spacing,
                Engrave { flow, ..Engrave::default() },
            )
        });
        let compute_distance_to_change = |index: usize| {
            ((index % 1200).saturating_sub(39) as f64)
                .hypot((index / 1200).abs_diff(420).saturating_sub(20) as f64)
        };
        let max_distance = (0..before.samples.len())
            .filter(|&index| before.samples[index] != after.samples[index])
            .map(compute_distance_to_change)
            .fold(-1.0, f64::max);
        assert!((0.0..=80.0 * spacing).contains(&max_distance), "{max_distance}");
    }
}

#[test]
fn black_text_is_solid_with_sharp_edges() {
    // Stems of 1 to 4 pixels, as in small text, and a filled rectangle.
    let is_ink = |x: usize, y: usize| {
        (20..34).contains(&y) && x % 9 <= x / 50 || (50..80).contains(&y) && x > 99
    };
    let page = TestImage::from_fn(200, 100, |x, y| [if is_ink(x, y) { 0 } else { 255 }]);
    let hatched = render_engrave(&page, 6.0, Engrave::default());
    let mismatches =
        page.samples.iter().zip(&hatched.samples).filter(|(a, b)| a.abs_diff(**b) > 64);
    assert!(mismatches.count() < 60);
}

#[test]
fn detail_raises_contrast_in_sharp_shadows_and_lowers_it_in_blurred_ones() {
    // Bands with a period of 8 spacings, which have sharp edges in the left half.
    let image = TestImage::from_fn(600, 200, |x, y| {
        let wave = ((y as f64 + 0.5) * TAU / 40.0).sin();
        [(40.0 + 6.0 * if x < 300 { wave.signum() } else { wave }) as u8]
    });
    let [base_contrast, detail_contrast] = [0.0, 0.5].map(|detail| {
        let hatched = render_engrave(&image, 5.0, Engrave { detail, ..create_straight_options() });
        let measure_tone =
            |x, y| compute_gaussian_mean(x, y, 4.0, |x, y| hatched.samples[y * 600 + x].into());
        [100, 520].map(|x| measure_tone(x, 90) - measure_tone(x, 110))
    });
    assert!(
        detail_contrast[0] > 1.5 * base_contrast[0] && detail_contrast[1] < base_contrast[1],
        "{base_contrast:?} {detail_contrast:?}"
    );
}

#[test]
fn detail_adds_no_halo_beside_dark_region() {
    let image = TestImage::from_fn(400, 200, |x, _| [if x < 200 { 40 } else { 180 }]);
    let hatched = render_engrave(&image, 5.0, Engrave::default());
    let measure_tone =
        |x| compute_gaussian_mean(x, 100, 4.0, |x, y| hatched.samples[y * 400 + x].into());
    assert!((220..380).step_by(10).all(|x| (measure_tone(x) - measure_tone(380)).abs() < 3.0));
}

#[test]
fn tone_is_independent_of_output_resolution() {
    let directory = TestDirectory::new();
    let [small, large] = [600, 1800].map(|width| {
        directory
            .run_successfully(&format!(
                "$T/still-life.png - --style engrave --spacing 0.8% --resize {width}"
            ))
            .decode_stdout()
    });
    let measure_tone = |image: &TestImage, x: usize, y: usize| {
        let scale = image.width / 600;
        compute_gaussian_mean(x * scale, y * scale, 5.0 * scale as f64, |x, y| {
            image.samples[y * image.width + x].into()
        })
    };
    let positions = (0..150).map(|index| (20 + index % 15 * 40, 20 + index / 15 * 40));
    let total_difference: f64 = positions
        .map(|(x, y)| (measure_tone(&small, x, y) - measure_tone(&large, x, y)).abs())
        .sum();
    assert!(total_difference / 150.0 < 4.0, "{}", total_difference / 150.0);
}

#[test]
fn normal_map_ignores_z_sign_and_shades_only_with_light() {
    let directory = TestDirectory::new();
    let normals = TestImage::from_testdata("small/normal.png");
    directory.write_file("towards.png", normals.to_png());
    directory.write_file("away.png", normals.map(|[x, y, z, _]| [x, y, !z]).to_png());
    let hatch_with_options = |options: &str| {
        directory
            .run_successfully(&format!("$T/small/albedo.png - --style engrave {options}"))
            .decode_stdout()
    };
    let [unlit, lit, _] = ["", "--light 0,0,1", "--light 1,1,-0.3"].map(|light| {
        let [positive_z, negative_z] = ["towards", "away"]
            .map(|name| hatch_with_options(&format!("--normal-map {name}.png {light}")));
        assert!(positive_z.compute_mean_difference(&negative_z) < 0.5);
        positive_z.compute_mean()
    });
    assert!(
        (unlit - hatch_with_options("").compute_mean()).abs() < 8.0 && lit < unlit - 15.0,
        "{unlit} {lit}"
    );
}

#[test]
fn alpha_black_and_white_are_preserved_at_any_size_and_spacing() {
    for (width, height) in [(1, 1), (2, 1), (1, 300), (3000, 1), (5, 5), (17, 40)] {
        for spacing in [3.0, 6.0, 41.0, 1000.0] {
            let options = Engrave { flow: 1.0, wobble: 1.0, ..Engrave::default() };
            assert_preserves_alpha_black_and_white(width, height, true, |image| {
                render_engrave(image, spacing, options)
            });
        }
    }
}

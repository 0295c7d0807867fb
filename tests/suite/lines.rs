//! The `lines` style, checked against a direct reference implementation.

use crate::support::{TestDirectory, TestImage, list_devices};

struct ReferenceLines {
    spacing: i64,
    width: i64,
    /// The brightness threshold of each line layer, in hundredths.
    thresholds: [i64; 4],
    uses_luma: bool,
}

const DEFAULT_LINES: ReferenceLines =
    ReferenceLines { spacing: 10, width: 1, thresholds: [100, 75, 50, 30], uses_luma: false };

impl ReferenceLines {
    fn render(&self, image: &TestImage) -> TestImage {
        TestImage::from_fn(image.width, image.height, |column, row| {
            let x = column as i64;
            let y = (image.height - 1 - row) as i64;
            let half_spacing = self.spacing / 2;
            let [r, g, b, _] = image.get_pixel(column, row).map(i64::from);
            let is_darker_than = |threshold: i64| match self.uses_luma {
                true => 2126 * r + 7152 * g + 722 * b < 255 * threshold * 100,
                false => (r * r + g * g + b * b) * 10_000 < (255 * threshold).pow(2),
            };
            let line_phases = [x + y + 1, x - y, x + y + 1 - half_spacing, x - y - half_spacing];
            let is_ink = line_phases.into_iter().zip(self.thresholds).any(|(phase, threshold)| {
                is_darker_than(threshold) && phase.rem_euclid(self.spacing) < self.width
            });
            [if is_ink { 0 } else { 255 }]
        })
    }
}

#[test]
fn every_rgb_color_is_thresholded_exactly() {
    let image =
        TestImage::from_fn(4096, 4096, |x, y| [(y >> 4) as u8, (y << 4 | x >> 8) as u8, x as u8]);
    let directory = TestDirectory::new();
    directory.write_file("all.ppm", [b"P6 4096 4096 255\n", &image.samples[..]].concat());
    let squared_lengths = image
        .samples
        .as_chunks::<3>()
        .0
        .iter()
        .map(|rgb| rgb.iter().map(|&sample| i64::from(sample).pow(2)).sum::<i64>());
    for threshold in DEFAULT_LINES.thresholds {
        // The line width equals the spacing, so every pixel lies on a line.
        let options = format!("--line-width 10 --thresholds {},0,0,0", threshold as f64 / 100.0);
        let expected: Vec<_> = squared_lengths
            .clone()
            .map(
                |squared_length| {
                    if squared_length * 10_000 < (255 * threshold).pow(2) { 0 } else { 255 }
                },
            )
            .collect();
        for device in list_devices() {
            assert!(
                directory
                    .run_successfully(&format!("all.ppm - {options} --device {device}"))
                    .decode_stdout()
                    .samples
                    == expected,
                "{threshold} on {device}"
            );
        }
    }
}

#[test]
fn odd_sizes_match_reference() {
    let directory = TestDirectory::new();
    let sides = [1, 2, 3, 7, 8, 9, 31, 33, 65];
    let mut sizes: Vec<_> =
        sides.iter().flat_map(|&width| sides.map(|height| (width, height))).collect();
    sizes.extend([(2049, 3), (100_000, 1), (1, 100_000)]);
    let generate_dark_noise = |(width, height)| {
        TestImage::generate_noise(1, width, height, 3).map(|[r, g, b, _]| [r / 2, g / 2, b / 2])
    };
    for &size in &sizes {
        directory.write_file(
            format!("in/{}x{}.png", size.0, size.1),
            generate_dark_noise(size).to_png(),
        );
    }
    for device in list_devices() {
        directory.run_successfully(&format!("in {device} --device {device}"));
        for &size in &sizes {
            assert_eq!(
                directory.read_image(&format!("{device}/{}x{}.png", size.0, size.1)),
                DEFAULT_LINES.render(&generate_dark_noise(size))
            );
        }
    }
}

#[test]
fn flat_grays_have_published_ink_coverage() {
    let directory = TestDirectory::new();
    for (gray, ink_percent) in
        [(148, 0), (147, 10), (111, 10), (110, 20), (74, 20), (73, 28), (45, 28), (44, 36), (0, 36)]
    {
        let hatched = directory
            .run_with_stdin("- -", &TestImage::from_fn(10, 10, |_, _| [gray]).to_png())
            .assert_exit_status(0)
            .decode_stdout();
        assert_eq!(
            hatched.samples.iter().filter(|&&sample| sample == 0).count(),
            ink_percent,
            "gray {gray}"
        );
    }
}

#[test]
fn random_options_match_reference() {
    let directory = TestDirectory::new();
    let mut rng = fastrand::Rng::with_seed(7);
    for seed in 0..30 {
        let image = TestImage::generate_noise(seed, rng.usize(1..90), rng.usize(1..90), 3);
        let spacing = rng.i64(1..120);
        let thresholds = [(); 4].map(|()| rng.i64(0..35) * 5);
        let reference = ReferenceLines {
            spacing,
            width: rng.i64(1..=spacing),
            thresholds,
            uses_luma: rng.bool(),
        };
        let [a, b, c, d] = thresholds.map(|threshold| threshold as f64 / 100.0);
        let width = reference.width;
        let luminance = if reference.uses_luma { "rec709" } else { "length" };
        let arguments = format!(
            "- - --spacing {spacing} --line-width {width} --thresholds {a},{b},{c},{d} --luminance {luminance}"
        );
        assert_eq!(
            directory
                .run_with_stdin(&arguments, &image.to_png())
                .assert_exit_status(0)
                .decode_stdout(),
            reference.render(&image),
            "{arguments}"
        );
    }
}

#[test]
fn percent_lengths_round_half_up_and_default_width_scales_with_spacing() {
    let directory = TestDirectory::new();
    let image = TestImage::from_fn(500, 40, |_, _| [0]);
    for (options, spacing, width) in [
        ("--spacing 4.9%", 25, 3),
        ("--spacing 0.01%", 1, 1),
        ("--spacing 14 --line-width 1%", 14, 5),
    ] {
        let hatched = directory
            .run_with_stdin(&format!("- - {options}"), &image.to_png())
            .assert_exit_status(0)
            .decode_stdout();
        assert_eq!(
            hatched,
            ReferenceLines { spacing, width, ..DEFAULT_LINES }.render(&image),
            "{options}"
        );
    }
}

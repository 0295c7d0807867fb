//! `compare_buffers`: its equivalence to `compare`, and its input validation.

use std::collections::HashSet;
use std::ops::ControlFlow;

use crosshatch::{
    Comparing, ErrorKind, MaxDiff, PixelFormat, PixelView, Size, Tolerance, compare,
    compare_buffers,
};

use crate::support::{TestDirectory, TestImage};

fn to_pixel_view(image: &TestImage) -> PixelView<'_> {
    let format = match image.channels {
        1 => PixelFormat::Gray,
        3 => PixelFormat::Rgb24,
        _ => PixelFormat::Rgba,
    };
    PixelView::new(Size::new(image.width, image.height), format, &image.samples).unwrap()
}

/// Converts `image` to gray, RGB or RGBA at random, and changes each sample with probability `change_rate`.
fn generate_variant(image: &TestImage, change_rate: f64, rng: &mut fastrand::Rng) -> TestImage {
    let mut variant = match rng.u8(..3) {
        0 => image.map(|[_, g, ..]| [g]),
        1 => image.map(|[r, g, b, _]| [r, g, b]),
        _ => image.to_rgba(),
    };
    for sample in &mut variant.samples {
        if rng.f64() < change_rate {
            *sample ^= rng.u8(1..8);
        }
    }
    variant
}

#[test]
fn compare_buffers_matches_compare_on_png_files() {
    let directory = TestDirectory::new();
    let paths = ["expected.png", "actual.png"].map(|name| directory.resolve_path(name));
    let mut verdict_kinds = HashSet::new();
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        // `compare` splits the larger images into several bands.
        let side_range = if seed % 10 == 0 { 300..400 } else { 1..40 };
        let width = rng.usize(side_range.clone());
        let height = rng.usize(side_range);
        let source = TestImage::generate_noise(seed, width, height, rng.usize(1..=4))
            .map(|[r, g, b, alpha]| [r, g, b, if alpha < 64 { 0 } else { alpha }]);
        let expected = generate_variant(&source, 0.0, &mut rng);
        let mut actual = generate_variant(&source, [0.0, 0.002, 0.1][rng.usize(..3)], &mut rng);
        if rng.u8(..10) == 0 {
            std::mem::swap(&mut actual.width, &mut actual.height);
        }
        let tolerance = Tolerance {
            levels: [0.0, 0.5, 3.0, 7.0][rng.usize(..4)],
            max_diff: if rng.bool() {
                MaxDiff::Pixels(rng.u64(..20))
            } else {
                MaxDiff::Percent(rng.f64() * 30.0)
            },
        };

        directory.write_file("expected.png", expected.to_png());
        directory.write_file("actual.png", actual.to_png());
        let comparing = Comparing { tolerance, ..Comparing::default() };
        let cases =
            compare(&paths[0], &paths[1], &comparing, |_| ControlFlow::Continue(())).unwrap();
        let verdict =
            compare_buffers(to_pixel_view(&expected), to_pixel_view(&actual), tolerance).unwrap();
        assert_eq!(&verdict, cases[0].verdict.as_ref().unwrap(), "seed {seed}");
        verdict_kinds.insert(std::mem::discriminant(&verdict));
    }
    assert_eq!(verdict_kinds.len(), 4, "expected Equal, Tolerated, Changed and OtherSize");
}

#[test]
fn compare_buffers_rejects_tolerance_out_of_range() {
    let image = TestImage::generate_noise(1, 2, 2, 3);
    let view = to_pixel_view(&image);
    for (levels, max_diff, message) in [
        (f64::NAN, MaxDiff::Pixels(0), "--tolerance must be from 0 to 255, got NaN"),
        (0.0, MaxDiff::Percent(101.0), "--max-diff must be from 0 to 100%, got 101%"),
    ] {
        let error = compare_buffers(view, view, Tolerance { levels, max_diff }).unwrap_err();
        assert_eq!(error.to_command_line_string(), message);
    }
}

#[test]
fn compare_buffers_rejects_empty_images() {
    let [empty, valid] = [0, 1].map(|width| image::GrayImage::new(width, 1));
    for (expected, actual) in [(&empty, &empty), (&empty, &valid), (&valid, &empty)] {
        let result = compare_buffers(expected.into(), actual.into(), Tolerance::default());
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Format);
    }
}

//! Finds the pixels that differ between two rows, which may have different channels and sample types.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::raster::{
    Channels, Header, SampleType, composite_on_white, encode_srgb, to_rgba, with_const_count,
};
use crate::runtime::simd::get_simd_level;

/// Up to four color samples and alpha, on a scale from 0 to `FULL_SCALE`. Float samples are not clamped. The colors
/// have straight alpha, except that a premultiplied pixel with zero alpha keeps its emitted light.
type ExactPixel = [f64; 5];
const ALPHA_INDEX: usize = 4;
const FULL_SCALE: f64 = SampleType::FULL_SCALE;

/// The reusable buffers for comparing one row at a time.
#[derive(Default)]
pub(super) struct RowComparator {
    /// The difference of each pixel in 8-bit levels, rounded up, or 0 if it is within the tolerance. It is valid only
    /// after `compare_rows` has returned `Some`.
    pub differences: Vec<u8>,
    rgba_rows: [Vec<[u8; 4]>; 2],
}

impl RowComparator {
    /// Fills `differences`, and returns the largest difference in 8-bit levels if it exceeds `tolerance_levels`.
    pub fn compare_rows(
        &mut self,
        headers: [&Header; 2],
        rows: [&[u8]; 2],
        tolerance_levels: f64,
    ) -> Option<f64> {
        let [expected_layout, actual_layout] =
            headers.map(|header| (header.channels, header.sample_type, header.premultiplied));
        if expected_layout == actual_layout && rows[0] == rows[1] {
            return None;
        }
        self.differences.resize(headers[0].size.width, 0);
        let max_difference = if headers.into_iter().all(fits_rgba8) {
            let [expected, actual] = &mut self.rgba_rows;
            let pixels = [
                convert_to_rgba8(headers[0], rows[0], expected),
                convert_to_rgba8(headers[1], rows[1], actual),
            ];
            let tolerance_levels = tolerance_levels as u32;
            f64::from(
                dispatch!(get_simd_level(), simd => compare_rgba8(simd, pixels, tolerance_levels, &mut self.differences)),
            )
        } else {
            let is_linear = headers.iter().all(|header| header.sample_type.is_float());
            let is_premultiplied = headers.iter().any(|header| header.premultiplied);
            let [expected, actual] =
                [0, 1].map(|side| convert_to_exact_pixels(headers[side], rows[side]));
            let mut max_difference = 0.0;
            for ((a, b), level) in expected.iter().zip(&actual).zip(&mut self.differences) {
                let difference = compute_pixel_difference(a, b, is_linear, is_premultiplied);
                *level = if difference > tolerance_levels { difference.ceil() as u8 } else { 0 };
                max_difference = f64::max(max_difference, difference);
            }
            max_difference
        };
        (max_difference > tolerance_levels).then_some(max_difference)
    }
}

/// Returns whether 8-bit RGBA with straight alpha holds the pixels without loss. This is the fast, common case.
fn fits_rgba8(header: &Header) -> bool {
    header.sample_type == SampleType::U8
        && !header.premultiplied
        && header.channels.color_count() < 4
}

/// Returns `row` itself if it is RGBA, and otherwise its conversion in `buffer`.
fn convert_to_rgba8<'a>(
    header: &Header,
    row: &'a [u8],
    buffer: &'a mut Vec<[u8; 4]>,
) -> &'a [[u8; 4]] {
    if header.channels == Channels::Rgba {
        return row.as_chunks().0;
    }
    buffer.resize(header.size.width, [0; 4]);
    with_const_count!(header.channels.count(), N => dispatch!(get_simd_level(), simd => expand_to_rgba8::<_, N>(simd, row, buffer)));
    buffer
}

#[simd]
fn expand_to_rgba8<S: Simd, const N: usize>(_: S, row: &[u8], pixels: &mut [[u8; 4]]) {
    for (rgba, pixel) in pixels.iter_mut().zip(row.as_chunks::<N>().0) {
        *rgba = to_rgba(pixel);
    }
}

/// Fills `differences`, and returns the largest difference of any channel. Color is ignored where either alpha is zero.
#[simd]
fn compare_rgba8<S: Simd>(
    _: S,
    [expected, actual]: [&[[u8; 4]]; 2],
    tolerance_levels: u32,
    differences: &mut [u8],
) -> u32 {
    let mut max_difference = 0;
    for ((&a, &b), level) in expected.iter().zip(actual).zip(differences) {
        // One pixel per SIMD lane is three times as fast as one sample per lane.
        let a = u32::from_le_bytes(a);
        let b = u32::from_le_bytes(b);
        let abs_diff = |shift: u32| (a >> shift & 255).abs_diff(b >> shift & 255);
        let color_difference =
            if a.min(b) >> 24 == 0 { 0 } else { abs_diff(0).max(abs_diff(8)).max(abs_diff(16)) };
        let difference = color_difference.max(abs_diff(24));
        *level = if difference > tolerance_levels { difference as u8 } else { 0 };
        max_difference = max_difference.max(difference);
    }
    max_difference
}

fn convert_to_exact_pixels(header: &Header, row: &[u8]) -> Vec<ExactPixel> {
    let color_count = header.channels.color_count();
    let mut samples = Vec::new();
    header.sample_type.convert_to_f64(row, &mut samples);
    let convert_pixel = |pixel: &[f64]| {
        let alpha = pixel.get(color_count).copied().unwrap_or(FULL_SCALE);
        let unpremultiply_factor = if header.premultiplied && alpha > 0.0 && alpha.is_finite() {
            FULL_SCALE / alpha
        } else {
            1.0
        };
        let is_invisible = alpha == 0.0 && !header.premultiplied;
        let get_color = |channel: usize| {
            if is_invisible {
                0.0
            } else {
                pixel[channel.min(color_count - 1)] * unpremultiply_factor
            }
        };
        let black = if color_count == 4 { get_color(3) } else { 0.0 };
        [get_color(0), get_color(1), get_color(2), black, alpha]
    };
    samples.chunks_exact(header.channels.count()).map(convert_pixel).collect()
}

/// Returns the largest difference of any channel, in 8-bit levels. Where either alpha is zero, color counts only if
/// `is_premultiplied`, since such a pixel still adds light.
fn compute_pixel_difference(
    a: &ExactPixel,
    b: &ExactPixel,
    is_linear: bool,
    is_premultiplied: bool,
) -> f64 {
    let premultiply = |pixel: &ExactPixel, channel: usize| {
        let alpha = pixel[ALPHA_INDEX];
        if alpha == 0.0 { pixel[channel] } else { pixel[channel] * alpha / FULL_SCALE }
    };
    let has_zero_alpha = a[ALPHA_INDEX] == 0.0 || b[ALPHA_INDEX] == 0.0;
    let compute_color_difference = |channel: usize| {
        if !has_zero_alpha {
            compute_sample_difference(a[channel], b[channel], is_linear)
        } else if is_premultiplied {
            compute_sample_difference(premultiply(a, channel), premultiply(b, channel), is_linear)
        } else {
            0.0
        }
    };
    let alpha_difference = compute_sample_difference(a[ALPHA_INDEX], b[ALPHA_INDEX], false);
    (0..ALPHA_INDEX).map(compute_color_difference).fold(alpha_difference, f64::max)
}

/// Returns the difference of two samples in 8-bit levels, after sRGB encoding if `is_linear`. It is zero only for
/// equal samples or two NaNs, and is `f32::MAX` if unequal samples are not both finite.
pub(super) fn compute_sample_difference(a: f64, b: f64, is_linear: bool) -> f64 {
    let encode_sample = |sample: f64| {
        if is_linear { encode_srgb(sample / FULL_SCALE) * FULL_SCALE } else { sample }
    };
    if a == b || (a.is_nan() && b.is_nan()) {
        0.0
    } else if a.is_finite() && b.is_finite() {
        ((encode_sample(a) - encode_sample(b)).abs() / (FULL_SCALE / 255.0)).max(f64::MIN_POSITIVE)
    } else {
        f64::from(f32::MAX)
    }
}

/// Writes the approximate 8-bit lightness of each pixel of `row` over white, for the background of a diff image.
pub(super) fn compute_lightness(header: &Header, row: &[u8], output: &mut [u8]) {
    if fits_rgba8(header) {
        return with_const_count!(header.channels.count(), N => dispatch!(get_simd_level(), simd => compute_lightness_8_bit::<_, N>(simd, row, output)));
    }
    for (output, [r, g, b, black, alpha]) in
        output.iter_mut().zip(convert_to_exact_pixels(header, row))
    {
        let mean = (r + 2.0 * g + b) / (4.0 * FULL_SCALE);
        let lightness = if header.channels.color_count() == 4 {
            (1.0 - mean) * (1.0 - black / FULL_SCALE)
        } else if header.sample_type.is_float() {
            mean.sqrt()
        } else {
            mean
        };
        *output = composite_on_white((lightness * 255.0) as u8, (alpha / FULL_SCALE * 255.0) as u8);
    }
}

#[simd]
fn compute_lightness_8_bit<S: Simd, const N: usize>(_: S, row: &[u8], output: &mut [u8]) {
    for (output, pixel) in output.iter_mut().zip(row.as_chunks::<N>().0) {
        let [r, g, b, alpha] = to_rgba(pixel);
        *output =
            composite_on_white(((u16::from(r) + 2 * u16::from(g) + u16::from(b)) / 4) as u8, alpha);
    }
}

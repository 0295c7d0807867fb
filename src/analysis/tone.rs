//! Tone on the fine grid: the tone curve from luma to paper fraction, edge sharpness, and the amount of fine detail.

use super::FeatureOptions;
use crate::error::Result;
use crate::math::{lerp, round_to_i32, smoothstep_range};
use crate::raster::Grid;

/// The luma from which there is no ink.
const WHITE_LUMA: f32 = 0.97;
/// The tone curve blends luma with lightness. These are the weights of lightness at a `detail` of 0 and of 1.
const MIN_LIGHTNESS_WEIGHT: f32 = 0.5;
const MAX_LIGHTNESS_WEIGHT: f32 = 0.9;
/// The weight with light ink, at any `detail`. Light lines on dark paper look lighter than their coverage.
const LIGHT_INK_LIGHTNESS_WEIGHT: f32 = 0.3;
/// An edge becomes sharp across this range of the standard deviation of luma within a sample.
const SHARP_EDGE_DEVIATION_RANGE: [f32; 2] = [0.06, 0.18];
/// A sharp edge becomes one between black and white across this range of bimodality.
const BILEVEL_EDGE_BIMODALITY_RANGE: [f32; 2] = [0.17, 0.45];
/// The amplitude of noise in the finest band, in lightness.
const MIDTONE_NOISE_FLOOR: f32 = 0.0018;
const SHADOW_NOISE_FLOOR: f32 = 0.006;
const SHADOW_LIGHTNESS_RANGE: [f32; 2] = [0.3, 0.05];
/// The ratio of the finest band to the next in a blurred area. Subtracting it leaves no response to a soft edge.
const BLUR_BAND_RATIO: f32 = 0.33;
/// The amplitude above the noise floor at which the fine detail is 1.
const FULL_DETAIL_AMPLITUDE: f32 = 0.01;

/// Maps `luma` to a roughly perceptual scale from 0 to 1, which expands the shadows.
#[inline(always)]
pub(crate) fn luma_to_lightness(luma: f32) -> f32 {
    ((luma * (1.0 / WHITE_LUMA) + 0.01).sqrt() - 0.1) * (1.0 / 0.905)
}

/// Returns the variance relative to its maximum for this mean: 0 if the pixels are equal, and near 1 if each is black
/// or white. `luma` is their mean, and `luma_squared` their mean square.
#[inline(always)]
fn compute_bimodality(luma: f32, luma_squared: f32) -> f32 {
    ((luma_squared - luma * luma) / (luma * (1.0 - luma) + 0.01)).clamp(0.0, 1.0)
}

/// Returns the paper fraction before tone mapping, from the moments of luma. With light ink the luma is that of a
/// negative, and the result is still that of the positive.
pub(super) fn compute_paper(
    [luma, luma_squared]: [&Grid; 2],
    options: FeatureOptions,
) -> Result<Grid> {
    let lightness_weight = if options.is_light_ink {
        LIGHT_INK_LIGHTNESS_WEIGHT
    } else {
        lerp(MIN_LIGHTNESS_WEIGHT, MAX_LIGHTNESS_WEIGHT, options.detail)
    };
    // At a `detail` of 0 the curve must be monotonic: a darker pixel never gives more paper.
    let bypass_weight = if options.detail > 0.0 { 1.0 } else { 0.0 };
    let is_light_ink = options.is_light_ink;
    luma.zip(
        luma_squared,
        #[inline(always)]
        move |luma, luma_squared| {
            let positive_luma = if is_light_ink { 1.0 - luma } else { luma };
            let curve = lerp(
                positive_luma * (1.0 / WHITE_LUMA),
                luma_to_lightness(positive_luma),
                lightness_weight,
            );
            // A sample of black and white pixels keeps its area ratio, so it bypasses the curve.
            lerp(curve, positive_luma, bypass_weight * compute_bimodality(luma, luma_squared))
                .min(1.0)
        },
    )
}

/// Converts a paper fraction to the fixed-point scale of [`FineFeatures::paper`](super::FineFeatures::paper).
#[inline(always)]
pub(crate) fn quantize_paper(paper: f32) -> u16 {
    round_to_i32(paper * 65535.0) as u16
}

/// The inverse of [`quantize_paper`].
#[inline(always)]
pub(crate) fn dequantize_paper(paper: u16) -> f32 {
    f32::from(paper) * (1.0 / 65535.0)
}

/// Computes [`FineFeatures::luma_and_sharpness`](super::FineFeatures::luma_and_sharpness). The sharpness is 0 unless
/// `detects_edges`.
pub(super) fn pack_luma_and_sharpness(
    [luma, luma_squared]: [&Grid; 2],
    detects_edges: bool,
) -> Result<Grid<u16>> {
    let sharpness_scale = if detects_edges { 31.0 } else { 0.0 };
    luma.zip(luma_squared, |luma, luma_squared| {
        let sharp = smoothstep_range(
            SHARP_EDGE_DEVIATION_RANGE,
            (luma_squared - luma * luma).max(0.0).sqrt(),
        );
        let bilevel = sharp
            * smoothstep_range(
                BILEVEL_EDGE_BIMODALITY_RANGE,
                compute_bimodality(luma, luma_squared),
            );
        (round_to_i32(luma * 255.0) | round_to_i32(sharpness_scale * (sharp + bilevel)) << 8) as u16
    })
}

/// Returns the amplitude of the finest band above the noise floor. It saturates at 1, so that one strong edge counts no
/// more than faint texture. `planes` are the lightness at three increasing blurs.
pub(super) fn compute_fine_detail(planes: [&Grid; 3]) -> Result<Grid> {
    Grid::combine(planes, |[fine, coarse, wide]| {
        let noise = lerp(
            MIDTONE_NOISE_FLOOR,
            SHADOW_NOISE_FLOOR,
            smoothstep_range(SHADOW_LIGHTNESS_RANGE, coarse),
        );
        (((fine - coarse - BLUR_BAND_RATIO * (coarse - wide)).abs() - noise)
            * (1.0 / FULL_DETAIL_AMPLITUDE))
            .clamp(0.0, 1.0)
    })
}

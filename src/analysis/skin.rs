//! Estimates where skin, lips, eyes and teeth may be, from color alone. Strides are in regions.
//!
//! Every complexion has nearly the same hue. So do wood, brick and sand, so these weights only ever select the more
//! cautious treatment: less contrast gain, less lightening, and one direction of strokes.

use super::{CoarseFeatures, regions};
use crate::error::Result;
use crate::math::{lerp, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// The value of both chroma planes for gray.
pub(super) const NEUTRAL_CHROMA: f32 = 128.0 / 255.0;
/// The red difference from which a color is skin: on black, and on white.
const MIN_REDNESS_IN_SHADOW: f32 = 0.015;
const MIN_REDNESS_IN_LIGHT: f32 = 0.026;
/// A color becomes skin across this range of the ratio of its red difference to that minimum.
const REDNESS_RATIO_RANGE: [f32; 2] = [0.67, 1.33];
/// A hue is the yellow difference divided by the red difference. It becomes skin across each of these ranges.
const MAGENTA_HUE_RANGE: [f32; 2] = [-0.15, 0.15];
const YELLOW_HUE_RANGE: [f32; 2] = [3.0, 2.0];
/// Fills the eyes and the highlights within a face. A hole is filled across `HOLE_SKIN_FRACTION_RANGE` of the skin
/// within the same strides, so the gap between two small warm objects is not.
const HOLE_CLOSING_STRIDES: &[usize] = &[1, 2, 3];
const HOLE_SKIN_FRACTION_RANGE: [f32; 2] = [0.2, 0.4];
/// An area becomes monochrome across this range of the largest chroma within `MONOCHROME_WINDOW_STRIDES`.
const MONOCHROME_CHROMA_RANGE: [f32; 2] = [0.02, 0.01];
const MONOCHROME_WINDOW_STRIDES: &[usize] = &[1, 2, 4, 8];

/// The saturation is the red difference divided by the luma plus this offset, which keeps noise in black small.
const SATURATION_LUMA_OFFSET: f32 = 0.1;
/// The saturation is clamped to this, so that the skin beside red cloth does not count as pale.
const MAX_SATURATION: f32 = 0.16;
/// Added to both saturations before they are divided.
const SATURATION_FLOOR: f32 = 0.01;
/// Spans an eye in a close-up.
const SURROUND_STRIDES: &[usize] = &[1, 2, 3, 2];
/// A node becomes an eye or a tooth across this range of the ratio of its saturation to that of its surround.
const SATURATION_RATIO_RANGE: [f32; 2] = [0.95, 0.7];
/// It must also be a feature, across this range of that weight.
const FEATURE_WEIGHT_RANGE: [f32; 2] = [0.1, 0.5];

/// And it must be near a pupil, a lash or the corner of a mouth: across this range of the lowest lightness within
/// `DARK_NEIGHBOR_STRIDES`. A highlight on a cheek is not.
const DARK_NEIGHBOR_LIGHTNESS_RANGE: [f32; 2] = [0.55, 0.4];
const DARK_NEIGHBOR_STRIDES: &[usize] = &[1, 2];

/// The pinkness is the red difference minus the yellow difference. A node becomes a lip across this range of its
/// pinkness minus that of its surround, and across the second range of its red difference.
const LIP_PINKNESS_RANGE: [f32; 2] = [0.015, 0.05];
const LIP_REDNESS_RANGE: [f32; 2] = [0.025, 0.05];

/// The blueness is the blue difference minus the red difference, divided like the saturation. A node of an eye becomes
/// a light iris across this range of it. The white of an eye is bluish too, but less so.
const IRIS_BLUENESS_RANGE: [f32; 2] = [0.12, 0.26];
/// A darker node is the pupil.
const IRIS_LIGHTNESS_RANGE: [f32; 2] = [0.35, 0.55];
/// The same weight must be in this range over the adjacent regions, which excludes a reflection of the sky.
const IRIS_FRACTION_RANGE: [f32; 2] = [0.1, 0.2];

/// A node is within a mouth across this range of the mean lip weight within `MOUTH_STRIDES`.
const MOUTH_LIP_FRACTION_RANGE: [f32; 2] = [0.12, 0.25];
const MOUTH_STRIDES: &[usize] = &[1, 2, 2];

/// Returns the skin weight of each node, from 0 to 1. In a monochrome area it is `focus`, since any subject may be a
/// face.
pub(super) fn detect_skin(coarse: &CoarseFeatures, focus: &Grid) -> Result<Grid> {
    let Some(chroma) = &coarse.chroma else { return focus.try_clone() };
    let [red, blue] = chroma.each_ref().try_map_array(regions::downsample)?;
    let planes = [&red, &blue, &regions::downsample(&coarse.lightness)?];
    let by_color = Grid::combine(
        planes,
        #[inline(always)]
        |[red, blue, lightness]| {
            let redness = red - NEUTRAL_CHROMA;
            let hue = (NEUTRAL_CHROMA - blue) / redness.max(1e-3);
            let min_redness = lerp(MIN_REDNESS_IN_SHADOW, MIN_REDNESS_IN_LIGHT, lightness);
            smoothstep_range(REDNESS_RATIO_RANGE, redness / min_redness)
                * smoothstep_range(MAGENTA_HUE_RANGE, hue)
                * smoothstep_range(YELLOW_HUE_RANGE, hue)
        },
    )?;
    let closed = by_color.try_clone()?.close(HOLE_CLOSING_STRIDES)?;
    let mean = by_color.try_clone()?.blur_a_trous(HOLE_CLOSING_STRIDES)?;
    let by_color = Grid::combine([&by_color, &closed, &mean], |[skin, closed, mean]| {
        lerp(skin, closed, smoothstep_range(HOLE_SKIN_FRACTION_RANGE, mean))
    })?
    .blur_a_trous(&[1])?;
    let max_chroma = red
        .zip(&blue, |red, blue| (red - NEUTRAL_CHROMA).abs() + (blue - NEUTRAL_CHROMA).abs())?
        .dilate(MONOCHROME_WINDOW_STRIDES)?;
    let planes = [&by_color, &max_chroma, &regions::downsample(focus)?];
    let skin = Grid::combine(planes, |[by_color, max_chroma, focus]| {
        by_color.max(focus * smoothstep_range(MONOCHROME_CHROMA_RANGE, max_chroma))
    })?;
    regions::upsample(&skin, focus.size)
}

/// Returns the weight of each node as part of a lip, which is pinker than the skin around it in every complexion.
/// `skin` is on the coarse grid.
pub(super) fn detect_lips(coarse: &CoarseFeatures, skin: &Grid) -> Result<Grid> {
    let Some([red, blue]) = &coarse.chroma else { return Grid::zeroed(skin.size) };
    let pinkness = red.zip(blue, |red, blue| red + blue - 2.0 * NEUTRAL_CHROMA)?;
    // The surround is the mean over skin only, so the color of a background has no effect.
    let surround = regions::blur_weighted(&pinkness, skin, SURROUND_STRIDES)?;
    Grid::combine(
        [&pinkness, &surround, red, skin],
        #[inline(always)]
        |[pinkness, surround, red, skin]| {
            skin * smoothstep_range(LIP_PINKNESS_RANGE, pinkness - surround)
                * smoothstep_range(LIP_REDNESS_RANGE, red - NEUTRAL_CHROMA)
        },
    )
}

/// Returns the weight of each node as part of an eye or of teeth: a feature within skin that is less red than the
/// skin around it. `skin`, `lips` and `features` are on the coarse grid.
pub(super) fn detect_eyes_and_teeth(
    coarse: &CoarseFeatures,
    skin: &Grid,
    lips: &Grid,
    features: &Grid,
) -> Result<Grid> {
    let Some([red, _]) = &coarse.chroma else { return Grid::zeroed(skin.size) };
    let saturation = red.zip(&coarse.lightness, |red, lightness| {
        ((red - NEUTRAL_CHROMA) / (lightness * lightness + SATURATION_LUMA_OFFSET))
            .clamp(0.0, MAX_SATURATION)
            + SATURATION_FLOOR
    })?;
    let darkest = regions::upsample(
        &regions::downsample(&coarse.lightness_bounds[0])?.erode(DARK_NEIGHBOR_STRIDES)?,
        skin.size,
    )?;
    let skin_without_lips = skin.zip(lips, |skin, lip| skin * (1.0 - lip))?;
    let surround = regions::blur_weighted(&saturation, &skin_without_lips, SURROUND_STRIDES)?;
    let planes = [&saturation, &surround, &skin_without_lips, features, &darkest];
    Grid::combine(
        planes,
        #[inline(always)]
        |[saturation, surround, skin, feature, darkest]| {
            skin * smoothstep_range(
                SATURATION_RATIO_RANGE,
                saturation / surround.max(SATURATION_FLOOR),
            ) * smoothstep_range(FEATURE_WEIGHT_RANGE, feature)
                * smoothstep_range(DARK_NEIGHBOR_LIGHTNESS_RANGE, darkest)
        },
    )
}

/// Returns the part of `eyes_and_teeth` that is a blue or green iris, which can be as light as the white around it.
pub(super) fn detect_light_irises(coarse: &CoarseFeatures, eyes_and_teeth: &Grid) -> Result<Grid> {
    let Some([red, blue]) = &coarse.chroma else { return Grid::zeroed(eyes_and_teeth.size) };
    let weights = Grid::combine(
        [red, blue, &coarse.lightness, eyes_and_teeth],
        |[red, blue, lightness, eye]| {
            let blueness = (blue - red) / (lightness * lightness + SATURATION_LUMA_OFFSET);
            eye * smoothstep_range(IRIS_BLUENESS_RANGE, blueness)
                * smoothstep_range(IRIS_LIGHTNESS_RANGE, lightness)
        },
    )?;
    weights.zip(&regions::blur(&weights, &[1])?, |weight, mean| {
        weight * smoothstep_range(IRIS_FRACTION_RANGE, mean)
    })
}

/// Returns the part of `eyes_and_teeth` that lies between `lips`.
pub(super) fn detect_teeth(eyes_and_teeth: &Grid, lips: &Grid) -> Result<Grid> {
    eyes_and_teeth.zip(&regions::blur(lips, MOUTH_STRIDES)?, |weight, lip_fraction| {
        weight * smoothstep_range(MOUTH_LIP_FRACTION_RANGE, lip_fraction)
    })
}

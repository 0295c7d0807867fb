//! The tone stage of both stroke styles. It changes the paper fraction of the fine grid by four rules:
//!
//! 1. Fine texture is averaged into its mean tone, and fine structure is sharpened.
//! 2. Shapes gain a bounded amount of contrast. A blurred background loses contrast, and ink.
//! 3. A small dark feature gets darker, and a small light one lighter. So do the strands of hair.
//! 4. Lips and irises get darker, and teeth and the whites of the eyes lighter.
//!
//! `feature_contrast` has most of rules 3 and 4. Gains are those at a `detail` of 0.5, and are proportional to it.

use super::feature_contrast::{FeatureContrast, SampleTone, compute_feature_offset};
use super::structure::SkinParameter;
use super::tone::{dequantize_paper, quantize_paper};
use super::{CoarseFeatures, ContentMap, FineFeatures, GridScale, LocalTone};
use crate::error::Result;
use crate::math::{lerp, smoothstep_range, soft_clip};
use crate::raster::Grid;

/// The gain of the fine band, which is the difference of a sample from the mean within about one node.
const FINE_BAND_GAIN: f32 = 1.0;
/// The gain of the medium band, `lightness - medium_scale`, on structure.
const MEDIUM_BAND_GAIN: SkinParameter = SkinParameter { on_skin: 1.2, elsewhere: 1.7 };
/// The fraction of that gain on smooth shading.
const SHADING_GAIN_FRACTION: f32 = 0.8;
/// The gain of the large band, `medium_scale - large_scale`. It rises to the second value across
/// `DEEP_SHADOW_LIGHTNESS_RANGE`, which shows the folds in black cloth.
const LARGE_BAND_GAIN: f32 = 0.6;
const DEEP_SHADOW_LARGE_BAND_GAIN: f32 = 4.0;
const DEEP_SHADOW_LIGHTNESS_RANGE: [f32; 2] = [0.2, 0.05];
/// The factor on a medium or large band that lightens.
const LIGHT_BAND_FACTOR: SkinParameter = SkinParameter { on_skin: 1.0, elsewhere: 1.7 };
/// The sum of the three bands is soft-clipped to this paper fraction.
const MAX_BOOST: f32 = 0.3;
/// The factor on a sum that lightens. It fades out under `HIGHLIGHT_INK_FRACTION`, where it would only clip.
const LIGHTENING_FACTOR: f32 = 0.6;
const HIGHLIGHT_INK_FRACTION: f32 = 0.4;

/// A blurred background loses this fraction of the ink that it has beyond `MIN_BACKGROUND_INK`, up to the maximum.
const BACKGROUND_INK_REDUCTION: f32 = 0.5;
const MIN_BACKGROUND_INK: f32 = 0.2;
const MAX_BACKGROUND_INK_REDUCTION: f32 = 0.15;
/// The reduction fades out under this lightness, so that a low-key image stays dark.
const BLACK_BACKGROUND_LIGHTNESS: f32 = 0.25;
/// The fraction of its contrast that a blurred background loses.
const BACKGROUND_CONTRAST_REDUCTION: f32 = 0.3;

/// The fraction of its paper that a lip or a light iris loses. Its luma is often that of its surround.
const LIP_DARKENING: f32 = 0.15;
const LIGHT_IRIS_DARKENING: f32 = 0.22;

/// An offset fades out within this paper fraction of bare paper or solid ink.
const OFFSET_FADE_MARGIN: f32 = 0.07;

#[derive(Clone, Copy)]
pub(crate) struct ToneMappingOptions {
    /// The style's option, from 0 to about 1. At 0 no rule applies.
    pub detail: f32,
    /// The fraction of fine texture that the style's strokes can show.
    pub texture_retention: f32,
    /// The fractions of the gains of the fine and the medium band that apply to texture too.
    pub fine_texture_gain: f32,
    pub medium_texture_gain: f32,
    /// The factor on rules 3 and 4.
    pub feature_gain: f32,
    /// If set, the result is inverted: the ink draws the light parts.
    pub is_light_ink: bool,
}

/// Applies the rules to `fine.paper`.
pub(crate) fn map_tone(
    fine: &mut FineFeatures,
    coarse: &CoarseFeatures,
    local_tone: &LocalTone,
    content: &ContentMap,
    scale: GridScale,
    options: ToneMappingOptions,
) -> Result<()> {
    let amount = 2.0 * options.detail;
    let feature_amount = amount * options.feature_gain;
    let texture_removal =
        compute_detail_strength(options.detail) * (1.0 - options.texture_retention);
    let [shape_offsets, background_offsets] =
        compute_shape_offsets(coarse, local_tone, content, options)?;
    let direct_offsets = Grid::combine(
        [&background_offsets, &content.lips, &content.light_irises, &coarse.paper],
        move |[offset, lip, iris, paper]| {
            offset - (LIP_DARKENING * lip + LIGHT_IRIS_DARKENING * iris) * feature_amount * paper
        },
    )?;
    drop(background_offsets);
    let mean_paper = coarse.paper.try_clone()?.blur_a_trous(&[1])?;
    let feature_contrast = FeatureContrast::new(coarse, local_tone, content)?;
    let own_planes = [&mean_paper, &content.structure, &shape_offsets, &direct_offsets];
    let feature_planes = feature_contrast.list_planes();
    let planes: [_; 4 + FeatureContrast::PLANE_COUNT] = std::array::from_fn(|index| {
        own_planes.get(index).copied().unwrap_or_else(|| feature_planes[index - own_planes.len()])
    });
    let ToneMappingOptions { is_light_ink, fine_texture_gain, .. } = options;
    fine.paper.update_from_coarse(
        planes,
        scale.samples_per_node,
        #[inline(always)]
        move |paper, values| {
            let [mean, structure, shape_offset, direct_offset, feature_values @ ..] = values;
            let source = dequantize_paper(paper);
            let fine_band = source - mean;
            let paper = source - texture_removal * (1.0 - structure) * fine_band;
            let boost = soft_clip(
                amount
                    * (shape_offset
                        + FINE_BAND_GAIN * structure.max(fine_texture_gain) * fine_band),
                MAX_BOOST,
            );
            let highlight_fade = ((1.0 - source) * (1.0 / HIGHLIGHT_INK_FRACTION)).min(1.0);
            let boost = boost.min(LIGHTENING_FACTOR * highlight_fade * boost);
            let sample = SampleTone { paper, mean, fine_band, boost, highlight_fade };
            let feature_offset = compute_feature_offset(sample, feature_values, feature_amount);
            let paper = offset_paper(paper, boost + feature_offset + direct_offset);
            quantize_paper(if is_light_ink { 1.0 - paper } else { paper })
        },
    );
    Ok(())
}

/// Returns the strength of the rules that classify or smooth, which reaches 1 at a `detail` of 0.25.
pub(crate) fn compute_detail_strength(detail: f32) -> f32 {
    (4.0 * detail).min(1.0)
}

/// Returns the offsets of rule 2 for each node: that of the subject at a `detail` of 0.5, and that of the background.
fn compute_shape_offsets(
    coarse: &CoarseFeatures,
    local_tone: &LocalTone,
    content: &ContentMap,
    options: ToneMappingOptions,
) -> Result<[Grid; 2]> {
    let LocalTone { medium_scale, large_scale, .. } = local_tone;
    let ContentMap { structure, texture, skin, defocus, .. } = content;
    let medium_texture_gain = options.medium_texture_gain;
    let subject_offsets = Grid::combine(
        [&coarse.lightness, medium_scale, large_scale, structure, texture, skin, defocus],
        #[inline(always)]
        move |[lightness, medium, large, structure, texture, skin, defocus]| {
            let medium_gain = MEDIUM_BAND_GAIN.evaluate(skin)
                * structure.max(lerp(SHADING_GAIN_FRACTION, medium_texture_gain, texture));
            let large_gain = lerp(
                LARGE_BAND_GAIN,
                DEEP_SHADOW_LARGE_BAND_GAIN,
                smoothstep_range(DEEP_SHADOW_LIGHTNESS_RANGE, large),
            );
            let offset = medium_gain * (lightness - medium) + large_gain * (medium - large);
            (1.0 - defocus) * offset.max(LIGHT_BAND_FACTOR.evaluate(skin) * offset)
        },
    )?;
    let strength = compute_detail_strength(options.detail);
    let is_light_ink = options.is_light_ink;
    let background_offsets = Grid::combine(
        [&coarse.lightness, large_scale, defocus],
        #[inline(always)]
        move |[lightness, large, defocus]| {
            let (ink, sign) = if is_light_ink { (large, -1.0) } else { (1.0 - large, 1.0) };
            let ink_reduction = (BACKGROUND_INK_REDUCTION * (ink - MIN_BACKGROUND_INK))
                .clamp(0.0, MAX_BACKGROUND_INK_REDUCTION)
                * (large * (1.0 / BLACK_BACKGROUND_LIGHTNESS)).min(1.0);
            strength
                * defocus
                * (sign * ink_reduction - BACKGROUND_CONTRAST_REDUCTION * (lightness - large))
        },
    )?;
    Ok([subject_offsets, background_offsets])
}

/// Adds `offset` to `paper`, except that bare paper and solid ink are unchanged.
#[inline(always)]
fn offset_paper(paper: f32, offset: f32) -> f32 {
    let margin = if offset < 0.0 { 1.0 - paper } else { paper };
    (paper + offset * (margin * (1.0 / OFFSET_FADE_MARGIN)).clamp(0.0, 1.0)).clamp(0.0, 1.0)
}

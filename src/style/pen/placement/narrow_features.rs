//! Finds the features that are narrower than the spacing, which hatching cannot show. On structure, a dark one becomes
//! solid and a light one stays clear. Strides are in samples. Luma and paper are from 0 to 1.

use crate::error::Result;
use crate::math::{lerp, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;
use crate::style::pen::context::StrokeContext;

/// Spans a narrow feature, such as a letter's stem or an eyelash.
pub(super) const NARROW_FEATURE_STRIDES: &[usize] = &[1, 2];

/// A light feature needs this much of [`FeaturePlanes::weights`].
const MIN_CLEAR_WEIGHT: f32 = 0.5;
/// It stays clear if it has this paper fraction, and exceeds its background's by the second.
const MIN_CLEAR_PAPER: f32 = 0.72;
const MIN_CLEAR_CONTRAST: f32 = 0.35;
/// Light lettering can be thinner than the blur of the tone, so it is found by its luma. It stays clear on a background
/// under this luma, if it exceeds that by the second.
const MAX_DARK_GROUND_LUMA: f32 = 0.17;
const MIN_LIGHT_LETTER_CONTRAST: f32 = 0.23;
/// Light lettering must have this weight, and under the second of skin and of texture.
const MIN_LIGHT_LETTER_WEIGHT: f32 = 0.99;
const MAX_LIGHT_LETTER_SKIN_OR_TEXTURE: f32 = 0.3;
/// From this weight as an eye or the teeth, a sample stays clear from the paper fraction that follows.
const MIN_EYE_WEIGHT: f32 = 0.7;
const MIN_CLEAR_EYE_PAPER: f32 = 0.84;
/// The fraction by which the gap between two teeth is filled before that test.
const TOOTH_GAP_FILL: f32 = 0.7;

/// A narrow dark mark is a letter across this range of its contrast in luma. On a white page less is enough.
const LETTER_CONTRAST_RANGE: [f32; 2] = [0.24, 0.36];
const PAGE_CONTRAST_BONUS: f32 = 0.16;
/// A background becomes a white page across this range of luma.
const PAGE_LUMA_RANGE: [f32; 2] = [0.88, 0.96];
/// A letter covers little of its background: across this range of the ratio of the mean luma to the background's.
const LETTER_MEAN_RATIO_RANGE: [f32; 2] = [0.5, 0.7];
/// It is under the mean luma by this range of fractions of its contrast. The gap between two light marks is not.
const LETTER_DEPTH_FRACTION_RANGE: [f32; 2] = [0.2, 0.35];
/// Added to a luma that is a divisor.
const DIVISOR_OFFSET: f32 = 0.02;
/// An edge is between black and white across these ranges of its lowest luma and of its contrast.
const HARD_EDGE_LUMA_RANGE: [f32; 2] = [0.26, 0.16];
const HARD_EDGE_CONTRAST_RANGE: [f32; 2] = [0.28, 0.46];
/// Without a letter or a hard edge, the threshold is this far under the lowest luma nearby, so no pixel is solid.
const INACTIVE_THRESHOLD_MARGIN: f32 = 0.15;
/// The lashes of an eye are within these strides of it, across the range of its weight that follows.
const LASH_STRIDES: &[usize] = &[1, 2, 3];
const LASH_EYE_WEIGHT_RANGE: [f32; 2] = [0.2, 0.6];
/// Their background is in this range all around, unlike that of the edge of an iris.
const LASH_SURROUND_PAPER_RANGE: [f32; 2] = [0.05, 0.15];

/// The margin of a letter becomes bare across this range of its paper fraction.
const LETTER_MARGIN_PAPER_RANGE: [f32; 2] = [0.58, 0.76];
/// It surrounds the samples that are in this range of the letter weight, and in the second of luma. A wisp of hair is
/// fainter.
const MARGIN_LETTER_WEIGHT_RANGE: [f32; 2] = [0.85, 1.0];
const MARGIN_LETTER_LUMA_RANGE: [f32; 2] = [0.36, 0.26];
const LETTER_MARGIN_STRIDES: &[usize] = &[1, 2];

/// One strip of the fine grid. The last four planes are those of [`ContentMap`](crate::analysis::ContentMap).
pub(super) struct FeaturePlanes {
    pub paper: Grid,
    /// `paper` with the narrow dark features filled.
    pub background: Grid,
    pub luma: Grid,
    /// From 0 to 1: how far the rules of this module apply.
    pub weights: Grid,
    pub skin: Grid,
    pub texture: Grid,
    pub eyes_and_teeth: Grid,
    pub teeth: Grid,
}

impl FeaturePlanes {
    /// Returns 1 for a narrow highlight, light lettering, teeth and the white of an eye, and otherwise 0.
    pub fn detect_light_features(&self, context: StrokeContext) -> Result<Grid<u8>> {
        let Self { paper, background, luma, weights, skin, texture, eyes_and_teeth, teeth } = self;
        let [ground_paper, ground_luma] =
            [paper, luma].try_map_array(|plane| plane.try_clone()?.open(NARROW_FEATURE_STRIDES))?;
        let is_light_letter = Grid::combine(
            [luma, &ground_luma, skin, texture, weights],
            #[inline(always)]
            |[luma, ground_luma, skin, texture, weight]| {
                u8::from(
                    (ground_luma < MAX_DARK_GROUND_LUMA)
                        & (luma - ground_luma > MIN_LIGHT_LETTER_CONTRAST)
                        & (skin.max(texture) < MAX_LIGHT_LETTER_SKIN_OR_TEXTURE)
                        & (weight > MIN_LIGHT_LETTER_WEIGHT),
                )
            },
        )?;
        // With light ink, it is the pupil that has the least ink.
        let has_dark_ink = !context.is_light_ink;
        let mut is_clear = Grid::combine(
            [paper, &ground_paper, background, weights, eyes_and_teeth, teeth],
            #[inline(always)]
            move |[paper, ground_paper, background, weight, eye, teeth]| {
                let is_highlight =
                    (paper > MIN_CLEAR_PAPER) & (paper - ground_paper > MIN_CLEAR_CONTRAST);
                let is_white = has_dark_ink
                    & (eye > MIN_EYE_WEIGHT)
                    & (lerp(paper, background, TOOTH_GAP_FILL * teeth) > MIN_CLEAR_EYE_PAPER);
                u8::from((weight > MIN_CLEAR_WEIGHT) & (is_highlight | is_white))
            },
        )?;
        is_clear.update(&is_light_letter, |is_clear, is_letter| is_clear | is_letter);
        Ok(is_clear)
    }

    /// Returns the luma under which a pixel is solid, and the weight of each sample as part of a letter. At a letter or
    /// a hard edge the threshold is midway between the two sides, which keeps the shape exact.
    pub fn compute_luma_thresholds(&self, context: StrokeContext) -> Result<[Grid; 2]> {
        let mut weights = Grid::combine(
            [&self.weights, &self.teeth, &self.texture],
            |[weight, teeth, texture]| weight * (1.0 - teeth.max(texture)),
        )?;
        // A broad nib would make a blot of each lash, so it draws them from the tone alone.
        let broadness = context.nib_broadness;
        if broadness > 0.0 {
            let near_eye = self.eyes_and_teeth.try_clone()?.dilate(LASH_STRIDES)?;
            let surround = self.background.try_clone()?.erode(&[1, 1])?;
            weights =
                Grid::combine([&weights, &near_eye, &surround], move |[weight, eye, surround]| {
                    let lash = smoothstep_range(LASH_EYE_WEIGHT_RANGE, eye)
                        * smoothstep_range(LASH_SURROUND_PAPER_RANGE, surround);
                    weight * (1.0 - broadness * lash)
                })?;
        }
        let min = self.luma.try_clone()?.erode(&[1, 1])?;
        let max = self.luma.try_clone()?.dilate(&[1, 1])?;
        let background = max.try_clone()?.dilate(&[1])?.erode(NARROW_FEATURE_STRIDES)?;
        let mean = self.luma.try_clone()?.blur_a_trous(&[1, 2, 3])?;
        let letter_weights = Grid::combine(
            [&min, &background, &mean, &weights],
            #[inline(always)]
            |[min, background, mean, weight]| {
                let contrast = background - min;
                let page = smoothstep_range(PAGE_LUMA_RANGE, background);
                let depth_fraction = (mean - min) / (contrast + DIVISOR_OFFSET);
                weight
                    * smoothstep_range(LETTER_CONTRAST_RANGE, contrast + PAGE_CONTRAST_BONUS * page)
                    * smoothstep_range(
                        LETTER_MEAN_RATIO_RANGE,
                        mean / (background + DIVISOR_OFFSET),
                    )
                    * smoothstep_range(LETTER_DEPTH_FRACTION_RANGE, depth_fraction)
            },
        )?;
        let thresholds = Grid::combine(
            [&min, &max, &background, &letter_weights, &weights],
            #[inline(always)]
            |[min, max, background, letter, weight]| {
                let hard_edge = weight
                    * smoothstep_range(HARD_EDGE_LUMA_RANGE, min)
                    * smoothstep_range(HARD_EDGE_CONTRAST_RANGE, max - min);
                let compute_threshold = |light_side: f32, confidence: f32| {
                    lerp(min - INACTIVE_THRESHOLD_MARGIN, 0.5 * (min + light_side), confidence)
                };
                compute_threshold(background, letter).max(compute_threshold(max, hard_edge))
            },
        )?;
        Ok([thresholds, letter_weights])
    }

    /// Returns `paper` with a bare margin around dark lettering on a middle tone, so that no hatching touches it.
    pub fn lighten_letter_margins(&self, letter_weights: &Grid) -> Result<Grid> {
        let cores = letter_weights.zip(&self.luma, |weight, luma| {
            smoothstep_range(MARGIN_LETTER_WEIGHT_RANGE, weight)
                * smoothstep_range(MARGIN_LETTER_LUMA_RANGE, luma)
        })?;
        let margins = cores.dilate(LETTER_MARGIN_STRIDES)?.blur_a_trous(&[1])?;
        Grid::combine(
            [&self.paper, &margins, &self.skin, &self.texture],
            #[inline(always)]
            |[paper, margin, skin, texture]| {
                let weight = margin
                    * (1.0 - skin.max(texture))
                    * smoothstep_range(LETTER_MARGIN_PAPER_RANGE, paper);
                lerp(paper, 1.0, weight)
            },
        )
    }
}

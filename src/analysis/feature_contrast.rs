//! Raises the contrast of small features, strands of hair, eyes and teeth, for `tone_mapping`.
//!
//! Nothing is lightened beyond a ceiling that follows the surrounding tone, so no highlight on dark skin is bleached.

use super::structure::SkinParameter;
use super::{CoarseFeatures, ContentMap, LocalTone, regions};
use crate::error::Result;
use crate::math::{lerp, smoothstep_range};
use crate::raster::Grid;

/// Hair often has the hue of skin, and so its low gains. On strands of that hue, half the fine band and the medium
/// band are added once more with this gain.
const STRAND_GAIN: f32 = 1.3;

/// A dark feature is small if these strides in nodes span it. Its depth is the paper that a closing adds.
const DARK_FEATURE_STRIDES: &[usize] = &[1, 2];
/// A node becomes such a feature across this range of its depth.
const DARK_FEATURE_DEPTH_RANGE: [f32; 2] = [0.03, 0.15];
/// A sample in it is darkened by this multiple of its depth beyond the minimum.
const DARK_FEATURE_GAIN: SkinParameter = SkinParameter { on_skin: 1.1, elsewhere: 1.3 };
/// Replaces the gain away from skin among parallel strands or ribs, which would otherwise become black stripes.
const DARK_STRAND_GAIN: f32 = 0.4;
const MIN_DARK_FEATURE_DEPTH: f32 = 0.1;
/// The same for a light feature, whose height is the paper that an opening removes.
const LIGHT_FEATURE_STRIDES: &[usize] = &[1, 1];
const LIGHT_FEATURE_HEIGHT_RANGE: [f32; 2] = [0.02, 0.1];
/// A sample in it is lightened by this multiple of the fine band.
const LIGHT_FEATURE_GAIN: SkinParameter = SkinParameter { on_skin: 2.0, elsewhere: 0.3 };
/// The ceiling is this multiple of the mean paper within `SURROUND_STRIDES`, which are in regions.
const CEILING_PER_SURROUND_PAPER: f32 = 1.55;
const SURROUND_STRIDES: &[usize] = &[1, 2, 4, 8, 8];
/// The white of an eye has no ceiling across this range of its paper fraction, which a sheen on dark skin is under.
const UNLIMITED_WHITE_PAPER_RANGE: [f32; 2] = [0.62, 0.7];

/// The pivot of an eye is its mean paper within these strides in regions, weighted towards its lighter parts.
const PIVOT_STRIDES: &[usize] = &[1, 2, 2];
/// The threshold between iris and white is `PIVOT_SLOPE * pivot - PIVOT_OFFSET`, within the limits. So an eye in
/// shadow has more white, but a gray shadow under a chin has none.
const PIVOT_SLOPE: f32 = 1.25;
const PIVOT_OFFSET: f32 = 0.2;
const MIN_EYE_THRESHOLD: f32 = 0.21;
const MAX_EYE_THRESHOLD: f32 = 0.79;
/// The threshold is this much lower for teeth, so that they are all white.
const TEETH_THRESHOLD_OFFSET: f32 = 0.15;
/// The multiples of the distance from that threshold by which the white is lightened, and the iris is darkened.
const EYE_WHITE_GAIN: f32 = 4.0;
const IRIS_GAIN: f32 = 2.0;

/// The inputs of [`compute_feature_offset`] that are on the coarse grid.
pub(super) struct FeatureContrast<'a> {
    /// The paper fraction with the small dark features filled.
    closed: Grid,
    dark_gains: Grid,
    light_gains: Grid,
    /// The mean paper fraction within `SURROUND_STRIDES`.
    surround: Grid,
    eyes_and_teeth: &'a Grid,
    eye_thresholds: Grid,
    strand_gains: Grid,
    medium_band: Grid,
}

/// The state of one sample. All but `highlight_fade` are paper fractions.
#[derive(Clone, Copy)]
pub(super) struct SampleTone {
    pub paper: f32,
    /// The mean within about one node.
    pub mean: f32,
    /// The sample's difference from `mean`, before texture was removed.
    pub fine_band: f32,
    /// The offset that the sample gets besides that of its feature.
    pub boost: f32,
    /// Falls from 1 to 0 towards bare paper.
    pub highlight_fade: f32,
}

impl<'a> FeatureContrast<'a> {
    pub const PLANE_COUNT: usize = 8;

    pub fn new(
        coarse: &CoarseFeatures,
        local_tone: &LocalTone,
        content: &'a ContentMap,
    ) -> Result<Self> {
        let closed = coarse.paper.try_clone()?.close(DARK_FEATURE_STRIDES)?;
        let dark_gains = Grid::combine(
            [
                &coarse.paper,
                &closed,
                &content.features,
                &content.skin,
                &content.teeth,
                &content.strands,
            ],
            #[inline(always)]
            |[paper, closed, feature, skin, teeth, strands]| {
                let elsewhere = lerp(DARK_FEATURE_GAIN.elsewhere, DARK_STRAND_GAIN, strands);
                (1.0 - teeth)
                    * SkinParameter { elsewhere, ..DARK_FEATURE_GAIN }.evaluate(skin)
                    * feature
                    * smoothstep_range(DARK_FEATURE_DEPTH_RANGE, closed - paper)
            },
        )?;
        let opened = coarse.paper.try_clone()?.open(LIGHT_FEATURE_STRIDES)?;
        let planes =
            [&coarse.paper, &opened, &content.features, &content.eyes_and_teeth, &content.skin];
        let light_gains = Grid::combine(
            planes,
            #[inline(always)]
            |[paper, opened, feature, eye, skin]| {
                LIGHT_FEATURE_GAIN.evaluate(skin)
                    * eye
                        .max(feature * smoothstep_range(LIGHT_FEATURE_HEIGHT_RANGE, paper - opened))
            },
        )?;
        drop(opened);
        let surround = regions::blur(&coarse.paper, SURROUND_STRIDES)?;
        let eye_thresholds = compute_eye_thresholds(&coarse.paper, content)?;
        let strand_gains = Grid::combine(
            [&content.strands, &content.skin, &content.texture],
            |[strands, skin, texture]| STRAND_GAIN * strands * skin * (1.0 - texture),
        )?;
        let medium_band = coarse
            .lightness
            .zip(&local_tone.medium_scale, |lightness, medium| lightness - medium)?;
        let eyes_and_teeth = &content.eyes_and_teeth;
        Ok(Self {
            closed,
            dark_gains,
            light_gains,
            surround,
            eyes_and_teeth,
            eye_thresholds,
            strand_gains,
            medium_band,
        })
    }

    /// Returns the planes in the order of the `values` of [`compute_feature_offset`].
    pub fn list_planes(&self) -> [&Grid; FeatureContrast::PLANE_COUNT] {
        [
            &self.closed,
            &self.dark_gains,
            &self.light_gains,
            &self.surround,
            self.eyes_and_teeth,
            &self.eye_thresholds,
            &self.strand_gains,
            &self.medium_band,
        ]
    }
}

/// Returns the offset to the paper fraction of `sample`. `amount` is the factor on every gain.
#[inline(always)]
pub(super) fn compute_feature_offset(
    sample: SampleTone,
    values: [f32; FeatureContrast::PLANE_COUNT],
    amount: f32,
) -> f32 {
    let SampleTone { paper, mean, fine_band, boost, highlight_fade } = sample;
    let [closed, dark_gain, light_gain, surround, eye, eye_threshold, strand_gain, medium_band] =
        values;
    let strand_offset = strand_gain * (0.5 * fine_band + medium_band);
    let lightening = (light_gain * highlight_fade * fine_band)
        .max(EYE_WHITE_GAIN * eye * (paper - eye_threshold))
        .max(strand_offset);
    let ceiling = (CEILING_PER_SURROUND_PAPER * surround)
        .max(eye * smoothstep_range(UNLIMITED_WHITE_PAPER_RANGE, paper));
    let headroom = ceiling - paper - boost;
    // A light sample within a dark feature, such as the white of a small eye, is not darkened with it.
    let raised_paper = paper + 2.0 * fine_band.max(0.0);
    let darkening = (dark_gain * (closed - raised_paper - MIN_DARK_FEATURE_DEPTH))
        .max(IRIS_GAIN * eye * (eye_threshold - raised_paper.max(mean)))
        .max(-strand_offset);
    (amount * lightening).min(headroom).max(0.0) - amount * darkening.max(0.0)
}

/// Returns the paper fraction that separates the iris from the white, for each node.
fn compute_eye_thresholds(paper: &Grid, content: &ContentMap) -> Result<Grid> {
    let weights = content.eyes_and_teeth.zip(paper, |eye, paper| eye * paper * paper)?;
    regions::blur_weighted(paper, &weights, PIVOT_STRIDES)?.zip(&content.teeth, |pivot, teeth| {
        (PIVOT_SLOPE * pivot - PIVOT_OFFSET).clamp(MIN_EYE_THRESHOLD, MAX_EYE_THRESHOLD)
            - TEETH_THRESHOLD_OFFSET * teeth
    })
}

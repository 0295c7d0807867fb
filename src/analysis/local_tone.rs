//! Decomposes the coarse grid's lightness into three scales. The blurs preserve edges, so there are no halos.
//! Strides are in nodes, and edge thresholds in lightness.

use super::{CoarseFeatures, GridScale};
use crate::error::Result;
use crate::math::{lerp, smoothstep_range, soft_clip};
use crate::raster::Grid;

/// The medium scale removes features that are smaller than an eye in a portrait.
const MEDIUM_SCALE_STRIDES: &[usize] = &[1, 1, 2, 2, 4];
const MEDIUM_SCALE_EDGE_THRESHOLD: f32 = 0.24;
/// The large scale removes features that are smaller than a face.
const LARGE_SCALE_STRIDES: &[usize] = &[4, 8, 6, 12, 2, 1];
const LARGE_SCALE_EDGE_THRESHOLD: f32 = 0.16;
/// The focus is the fine detail, averaged within each object.
const FOCUS_STRIDES: &[usize] = &[1, 1, 2, 4, 4, 8, 2];
const FOCUS_EDGE_THRESHOLD: f32 = 0.3;
const FOCUS_DETAIL_RANGE: [f32; 2] = [0.01, 0.12];

/// The parameters of a height field derived from lightness, over which strokes bend as on a banknote.
pub(crate) struct ReliefOptions {
    /// The difference from the large scale is soft-clipped to this.
    pub max_lightness_difference: f32,
    /// The factor on the height where the image is out of focus.
    pub defocused_gain: f32,
    pub blur_sigma_spacings: f32,
}

/// The lightness of the coarse grid under two edge-preserving blurs, and its focus.
pub(crate) struct LocalTone {
    pub medium_scale: Grid,
    pub large_scale: Grid,
    /// From 0 where the image is blurred or flat, to 1 where it is sharp.
    pub focus: Grid,
}

impl LocalTone {
    pub fn new(coarse: &CoarseFeatures) -> Result<Self> {
        let mut guides = coarse.list_silhouette_guides();
        let medium_scale = coarse.lightness.try_clone()?.smooth_preserving_edges(
            MEDIUM_SCALE_EDGE_THRESHOLD,
            &guides,
            MEDIUM_SCALE_STRIDES,
        )?;
        let large_scale = medium_scale.try_clone()?.smooth_preserving_edges(
            LARGE_SCALE_EDGE_THRESHOLD,
            &guides,
            LARGE_SCALE_STRIDES,
        )?;
        guides.push((&medium_scale, FOCUS_EDGE_THRESHOLD));
        let detail = coarse.fine_detail.try_clone()?.blur_guided(&guides, FOCUS_STRIDES)?;
        let focus = detail.map(|detail| smoothstep_range(FOCUS_DETAIL_RANGE, detail))?;
        Ok(Self { medium_scale, large_scale, focus })
    }

    /// Returns a height field: `gain` times the difference of `lightness` from the large scale. It is zero on a flat
    /// region up to its edge, so an object has no halo.
    pub fn compute_relief(
        &self,
        lightness: &Grid,
        gain: f32,
        options: ReliefOptions,
        scale: GridScale,
    ) -> Result<Grid> {
        let planes = [lightness, &self.large_scale, &self.focus];
        let heights = Grid::combine(planes, move |[lightness, large_scale, focus]| {
            gain * lerp(options.defocused_gain, 1.0, focus)
                * soft_clip(lightness - large_scale, options.max_lightness_difference)
        })?;
        heights.blur_gaussian(scale.to_nodes(options.blur_sigma_spacings))
    }
}

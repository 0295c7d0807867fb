//! The planes of the fine and the coarse grid, and the options that they are extracted with.

use crate::error::Result;
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// The blur of the luma, which keeps noise out of the stroke edges.
pub(super) const DENOISE_SIGMA_SPACINGS: f32 = 0.18;
/// The second blur, applied on top of the first. Their difference is the edge response.
pub(super) const SURROUND_SIGMA_SPACINGS: f32 = 0.36;
/// The third blur, applied on top of the second. Their difference is the band that gives the orientation.
pub(super) const WIDE_SIGMA_SPACINGS: f32 = 0.6;

/// `detail`, `outline` and `flow` are the style's options of those names, from 0 to 1.
#[derive(Clone, Copy)]
pub(crate) struct FeatureOptions {
    pub detail: f32,
    pub outline: f32,
    pub flow: f32,
    /// Whether outlines will be traced as ridges, not filled.
    pub traces_outlines: bool,
    /// Whether the ink is lighter than the paper, so that the input is a negative. The lightness, the chroma and the
    /// paper fraction are then still those of the positive.
    pub is_light_ink: bool,
}

/// The planes of the fine grid.
pub(crate) struct FineFeatures {
    /// The paper fraction, from 0 to 65535. [`map_tone`](super::map_tone) gives it its final value.
    pub paper: Grid<u16>,
    /// The low byte is the mean luma. The high byte is the edge sharpness: 0 for none, 31 for a sharp edge, and 62
    /// for a sharp edge between black and white.
    pub luma_and_sharpness: Grid<u16>,
    /// The signed distance into an outline, in 1/128 of a sample. With [`FeatureOptions::traces_outlines`] it is the
    /// edge response instead, where 48 is the threshold of a line.
    pub outline: Grid<i8>,
}

/// The planes of the coarse grid. Each value is the mean over a node's samples.
pub(crate) struct CoarseFeatures {
    pub lightness: Grid,
    /// The minimum and the maximum of the lightness, instead of the mean.
    pub lightness_bounds: [Grid; 2],
    /// [`FineFeatures::paper`] before tone mapping, from 0 to 1.
    pub paper: Grid,
    /// The amount of detail at the finest scale, from 0 to 1.
    pub fine_detail: Grid,
    /// The double angle of the gradient, scaled by its energy (two planes), and then the energy.
    pub structure_tensor: [Grid; 3],
    /// The red and the blue difference. Gray is 0.5.
    pub chroma: Option<[Grid; 2]>,
    /// Alpha times the mask, if the image has either.
    pub coverage: Option<Grid>,
    pub normals: Option<[Grid; 3]>,
}

impl CoarseFeatures {
    /// Returns the guides that make [`Grid::blur_guided`] stop at silhouettes: the coverage and the normals.
    pub fn list_silhouette_guides(&self) -> Vec<(&Grid, f32)> {
        const EDGE_THRESHOLD: f32 = 0.5;
        let planes = self.coverage.iter().chain(self.normals.iter().flatten());
        planes.map(|plane| (plane, EDGE_THRESHOLD)).collect()
    }

    /// Returns these features on a grid whose nodes are `factor` times as wide and high.
    pub fn downsample(&self, factor: usize) -> Result<Self> {
        let reduce = |plane: &Grid| plane.downsample(0..plane.size.height, factor);
        let [[min, _], [_, max]] = self
            .lightness_bounds
            .each_ref()
            .try_map_array(|plane| plane.downsample_bounds(0..plane.size.height, factor))?;
        Ok(Self {
            lightness: reduce(&self.lightness)?,
            lightness_bounds: [min, max],
            paper: reduce(&self.paper)?,
            fine_detail: reduce(&self.fine_detail)?,
            structure_tensor: self.structure_tensor.each_ref().try_map_array(reduce)?,
            chroma: self
                .chroma
                .as_ref()
                .map(|planes| planes.each_ref().try_map_array(reduce))
                .transpose()?,
            coverage: self.coverage.as_ref().map(reduce).transpose()?,
            normals: self
                .normals
                .as_ref()
                .map(|planes| planes.each_ref().try_map_array(reduce))
                .transpose()?,
        })
    }

    pub(super) fn planes_mut(&mut self) -> impl Iterator<Item = &mut Grid> {
        [&mut self.lightness, &mut self.paper, &mut self.fine_detail]
            .into_iter()
            .chain(&mut self.lightness_bounds)
            .chain(&mut self.structure_tensor)
            .chain(self.chroma.iter_mut().flatten())
            .chain(&mut self.coverage)
            .chain(self.normals.iter_mut().flatten())
    }
}

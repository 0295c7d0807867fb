//! The region grid, which has half the resolution of the coarse grid. Wide filters run on it at a quarter of the cost.

use crate::error::Result;
use crate::geometry::Size;
use crate::raster::Grid;

const NODES_PER_REGION: usize = 2;

/// Converts a plane of the coarse grid to the region grid.
pub(super) fn downsample(nodes: &Grid) -> Result<Grid> {
    nodes.downsample(0..nodes.size.height, NODES_PER_REGION)
}

/// Converts a plane of the region grid to the coarse grid, whose size is `coarse_size`.
pub(super) fn upsample(regions: &Grid, coarse_size: Size) -> Result<Grid> {
    regions.upsample(NODES_PER_REGION, coarse_size)
}

/// Blurs a plane of the coarse grid. `strides` are in regions.
pub(super) fn blur(nodes: &Grid, strides: &[usize]) -> Result<Grid> {
    upsample(&downsample(nodes)?.blur_a_trous(strides)?, nodes.size)
}

/// Like [`blur`], but returns the mean weighted by `weights`. It is 0 where all weights nearby are.
pub(super) fn blur_weighted(nodes: &Grid, weights: &Grid, strides: &[usize]) -> Result<Grid> {
    let sums =
        downsample(&nodes.zip(weights, |value, weight| value * weight)?)?.blur_a_trous(strides)?;
    let weight_sums = downsample(weights)?.blur_a_trous(strides)?;
    upsample(&sums.zip(&weight_sums, |sum, weight_sum| sum / (weight_sum + 1e-6))?, nodes.size)
}

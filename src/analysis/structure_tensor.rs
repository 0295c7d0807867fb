//! The structure tensor, and the operations on it that `orientation` and `strands` share.
//!
//! The *coherence* of a neighborhood is the length of its mean vote: 1 if all its gradients are parallel.

use super::GridScale;
use crate::error::Result;
use crate::math::lerp;
use crate::math::trigonometry::hypot;
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// The weight of smooth shading in the tensor, relative to fine detail.
const SHADING_WEIGHT: FlowParameter = FlowParameter { at_half: 0.7, at_full: 1.0 };
/// The blur of the energy that votes are normalized by.
const ENERGY_SIGMA_SPACINGS: f32 = 1.5;
/// The blur of the lightness that guides the averaging of votes.
pub(super) const GUIDE_SIGMA_SPACINGS: f32 = 1.0;
/// The Gaussian blur that follows the guided averaging.
pub(super) const LOCAL_SIGMA_SPACINGS: f32 = 1.2;
/// An area becomes pale across this range of lightness. Forked strokes are conspicuous there, so it needs more
/// coherence.
pub(super) const PALE_LIGHTNESS_RANGE: [f32; 2] = [0.45, 0.7];

/// A parameter that is constant up to a `flow` of 0.5, and linear from there to a `flow` of 1.
#[derive(Clone, Copy)]
pub(super) struct FlowParameter {
    pub at_half: f32,
    pub at_full: f32,
}

impl FlowParameter {
    pub fn evaluate(self, flow: f32) -> f32 {
        lerp(self.at_half, self.at_full, (2.0 * flow - 1.0).max(0.0))
    }
}

/// Computes the planes of [`CoarseFeatures::structure_tensor`](super::CoarseFeatures::structure_tensor) on the fine
/// grid, from two blurs of the lightness. Gradients are per spacing.
pub(super) fn compute_structure_tensor(
    mut surround: Grid,
    wide: Grid,
    scale: GridScale,
    flow: f32,
) -> Result<[Grid; 3]> {
    let samples_per_spacing = scale.to_samples(1.0);
    let shading = SHADING_WEIGHT.evaluate(flow);
    surround
        .update(&wide, |surround, wide| samples_per_spacing * (surround - wide * (1.0 - shading)));
    drop(wide);
    surround.map_gradient(|x, y| [x * x - y * y, 2.0 * x * y, x * x + y * y])
}

/// Returns `tensor` with its outermost nodes replaced by their inner neighbors, so that the border of a scan gives no
/// orientation.
pub(super) fn copy_without_border(tensor: &[Grid; 3]) -> Result<[Grid; 3]> {
    tensor.each_ref().try_map_array(|plane| {
        let mut copy = plane.try_clone()?;
        let width = copy.size.width;
        if width.min(copy.size.height) > 4 {
            let values = &mut copy.values;
            let last_row_start = values.len() - width;
            for row in values.chunks_exact_mut(width) {
                row[0] = row[1];
                row[width - 1] = row[width - 2];
            }
            values.copy_within(width..2 * width, 0);
            values.copy_within(last_row_start - width..last_row_start, last_row_start);
        }
        Ok(copy)
    })
}

/// Returns each node's vote: its double angle divided by the local energy, with a length of at most 1. The vote is
/// near 0 beside a strong edge, and where the gradient is under `gradient_floor`, in lightness per spacing.
pub(super) fn compute_votes(
    [cos, sin, energy]: &[Grid; 3],
    gradient_floor: f32,
    scale: GridScale,
) -> Result<[Grid; 2]> {
    let mut divisor = energy.blur_gaussian(scale.to_nodes(ENERGY_SIGMA_SPACINGS))?;
    divisor.update(energy, |blurred, energy| energy.max(blurred) + gradient_floor * gradient_floor);
    [cos, sin].try_map_array(|plane| plane.zip(&divisor, |component, divisor| component / divisor))
}

pub(super) fn normalize_vectors([cos, sin]: [Grid; 2]) -> Result<[Grid; 2]> {
    let inverse_length = cos.zip(&sin, |cos, sin| 1.0 / (hypot(cos, sin) + 1e-12))?;
    [cos, sin]
        .try_map_array(|plane| plane.zip(&inverse_length, |component, inverse| component * inverse))
}

//! Extends a streamline along its layer's direction field, by the midpoint method.

use glam::Vec2;

use super::layer::{BARRIER, Layer, MIN_TRACED_WIDTH_NIBS};
use super::proximity_grid::ProximityGrid;

/// Bounds one call of [`extend_streamline`], even in a closed loop of the field.
const MAX_EXTENSION_SAMPLES: usize = 256;
/// Without a guide, adjacent streamlines stay parallel, so their spacing cannot follow a changing target. A streamline
/// ends once that target differs from `seed_spacing` by more than this fraction.
const MAX_SPACING_DRIFT: f32 = 0.07;
/// The range of [`TraceLimits::drift_free_length`].
pub(super) const MIN_DRIFT_FREE_LENGTH_SAMPLES: f32 = 14.0;
pub(super) const MAX_DRIFT_FREE_LENGTH_SAMPLES: f32 = 34.0;
/// Above this spacing, the drift-free length grows in proportion to it, so that sparse lines are not dashes.
const SPARSE_SPACING_SAMPLES: f32 = 3.3;
/// A wide line tapers, so it may continue without clearance for this many samples per nib of width above 1.
pub(super) const OVERLAP_SAMPLES_PER_NIB: f32 = 3.0;
/// The maximum rotation in one step of two samples.
const MAX_STEP_ROTATION_RADIANS: f32 = 0.24;
/// The maximum rotation in one call of [`extend_streamline`].
const MAX_TOTAL_ROTATION_RADIANS: f32 = 1.2;
/// The limit of the sideways correction towards a guide, per sample.
const MAX_STEERING_SLOPE: f32 = 0.2;

/// The termination criteria that differ between streamlines.
#[derive(Clone, Copy)]
pub(super) struct TraceLimits {
    /// The minimum distance to other streamlines, in spacings.
    pub clearance: f32,
    /// The length in samples up to which `MAX_SPACING_DRIFT` does not apply.
    pub drift_free_length: f32,
    /// The target spacing at the first point.
    pub seed_spacing: f32,
}

/// Returns whether a streamline may grow by `length` samples from `tip`. `clearance` is in spacings.
pub(super) fn can_extend(
    layer: &Layer,
    proximity: &ProximityGrid,
    tip: Vec2,
    tangent: Vec2,
    length: usize,
    clearance: f32,
) -> bool {
    /// A streamline's own entries in `proximity` reach slightly beyond its tip.
    const TIP_MARGIN_SAMPLES: f32 = 0.7;
    let probe = tip + tangent * (length as f32 + TIP_MARGIN_SAMPLES);
    let cell = layer.cells.sample_nearest(tip);
    cell.is_traceable()
        && layer.cells.sample_nearest(probe).is_traceable()
        && layer.context.compute_border_distance(probe) > 0.0
        && proximity.is_clear(probe, tangent.perp(), clearance * cell.spacing())
}

/// Appends points one sample apart after the last of `points`. Returns the overlap length: the number of
/// samples from the first that violates `limits.clearance` to the end.
#[inline(always)]
pub(super) fn extend_streamline(
    layer: &Layer,
    proximity: &ProximityGrid,
    mut tangent: Vec2,
    limits: TraceLimits,
    is_out_of_bounds: impl Fn(Vec2) -> bool,
    points: &mut Vec<Vec2>,
) -> f32 {
    let Layer { context, cells, .. } = layer;
    let mut position = points[points.len() - 1];
    let drift_free_length =
        limits.drift_free_length * (limits.seed_spacing / SPARSE_SPACING_SAMPLES).max(1.0);
    let mut total_rotation = 0.0;
    let mut overlap_length = 0.0;
    for length in (0..MAX_EXTENSION_SAMPLES).step_by(2) {
        let next_tangent = layer.sample_direction(position + tangent, tangent);
        let rotation = tangent.perp_dot(next_tangent);
        tangent = next_tangent;
        total_rotation += rotation;
        if rotation.abs() > MAX_STEP_ROTATION_RADIANS
            || total_rotation.abs() > MAX_TOTAL_ROTATION_RADIANS
            || is_out_of_bounds(position)
        {
            break;
        }
        let mut step = tangent;
        if let Some(offset) = layer.compute_guide_offset(position + 2.0 * tangent, tangent.perp()) {
            step += tangent.perp() * (0.5 * offset).clamp(-MAX_STEERING_SLOPE, MAX_STEERING_SLOPE);
        } else {
            let drift = (cells.sample_nearest(position).spacing() - limits.seed_spacing).abs();
            if drift > MAX_SPACING_DRIFT * limits.seed_spacing && length as f32 > drift_free_length
            {
                break;
            }
        }
        for substep in 0..2 {
            position += step;
            let cell = cells.sample_nearest(position);
            if overlap_length > 0.0
                || substep == 0
                    && !proximity.is_clear(
                        position,
                        tangent.perp(),
                        limits.clearance * cell.spacing(),
                    )
            {
                overlap_length += 1.0;
            }
            if cell.width() < MIN_TRACED_WIDTH_NIBS
                || overlap_length > 1.0 + OVERLAP_SAMPLES_PER_NIB * (cell.width() - 1.0).max(0.0)
            {
                return overlap_length;
            }
            points.push(context.clamp_to_image(position));
            // A wide line runs along the border until all of its width has left the image.
            let border_distance =
                context.compute_border_distance(position) + 0.5 * (cell.width() - 1.0).max(0.0);
            if cell.flags & BARRIER != 0 || border_distance < 0.0 {
                return overlap_length;
            }
        }
    }
    overlap_length
}

//! Lets advected strokes stretch and rotate with their subject, by adapting the target gradient to them.

use super::mobility::compute_mobility;
use super::wrap_to_half;
use crate::analysis::NodeMotion;
use crate::error::Result;
use crate::math::trigonometry::hypot;
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// The strain is averaged over these strides, in nodes.
const STRAIN_STRIDES: &[usize] = &[1, 2, 4, 8];

/// The advected strokes. The confidence of their phase is from 0 to 1.
pub(crate) struct StrainInput<'a> {
    pub phase: &'a Grid,
    pub confidence: &'a Grid,
    pub motion: &'a NodeMotion,
}

/// Returns the target gradient, scaled and rotated by the local mean strain of the strokes. It changes by at most the
/// fraction `max_strain`, and not at all where the image is static.
pub(crate) fn apply_strain(
    [target_x, target_y]: &[Grid; 2],
    StrainInput { phase, confidence, motion }: StrainInput,
    max_strain: f32,
) -> Result<[Grid; 2]> {
    let [error_x, error_y] = [0, 1].try_map_array(|axis| {
        let [next_phase, next_x, next_y] =
            [phase, target_x, target_y].try_map_array(|plane| plane.shift_by_one(axis))?;
        Grid::combine(
            [phase, target_x, target_y, &next_phase, &next_x, &next_y],
            move |[phase, x, y, next_phase, next_x, next_y]| {
                let sign = 1f32.copysign(x * next_x + y * next_y);
                let gradient_sum = if axis == 0 { x + sign * next_x } else { y + sign * next_y };
                wrap_to_half(sign * next_phase - phase - 0.5 * gradient_sum)
            },
        )
    })?;
    let [right_confidence, lower_confidence] =
        [0, 1].try_map_array(|axis| confidence.shift_by_one(axis))?;
    let weights =
        Grid::combine([confidence, &right_confidence, &lower_confidence], |[a, b, c]| a * b * c)?;
    // The strain is the complex quotient of the error and the gradient, which does not depend on their common sign.
    let planes = [&error_x, &error_y, target_x, target_y, &weights];
    let [stretch, rotation, weights] = [
        Grid::combine(planes, |[error_x, error_y, x, y, weight]| {
            (error_x * x + error_y * y) * weight / (x * x + y * y + 1e-6)
        })?,
        Grid::combine(planes, |[error_x, error_y, x, y, weight]| {
            (error_y * x - error_x * y) * weight / (x * x + y * y + 1e-6)
        })?,
        weights,
    ]
    .try_map_array(|plane| plane.blur_a_trous(STRAIN_STRIDES))?;
    let mobility = &motion.backward.map(compute_mobility)?;
    let gain = Grid::combine(
        [&stretch, &rotation, &weights, mobility],
        |[stretch, rotation, weight, mobility]| {
            mobility / (weight + 0.01).max(hypot(stretch, rotation) * (1.0 / max_strain))
        },
    )?;
    let planes = [target_x, target_y, &stretch, &rotation, &gain];
    Ok([
        Grid::combine(planes, |[x, y, stretch, rotation, gain]| {
            x + gain * (x * stretch - y * rotation)
        })?,
        Grid::combine(planes, |[x, y, stretch, rotation, gain]| {
            y + gain * (y * stretch + x * rotation)
        })?,
    ])
}

//! Regularizes the optical flow where the image does not constrain it. Errors on a textureless surface would distort
//! the strokes. Lengths are in cells, and strides in nodes.

use glam::Vec2;

use super::patch::{LevelPair, NOISE_VARIANCE, PATCH_STRIDE};
use crate::error::Result;
use crate::math::{lerp, select_quantile, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// A surface stops being textureless across this range of the RMS gradient of lightness per cell.
const TEXTURELESS_GRADIENT_RANGE: [f32; 2] = [0.005, 0.02];
const TEXTURELESS_STRIDES: &[usize] = &[1, 2, 3, 1];
/// The steps that separate two surfaces.
const SURFACE_LIGHTNESS_THRESHOLD: f32 = 0.1;
const SURFACE_MOTION_THRESHOLD_CELLS: f32 = 1.5;

/// A vector within this distance of the camera's is equal to it.
const MIN_OBJECT_MOTION_CELLS: f32 = 0.04;
/// A vector becomes preferred to the camera's across this range of the relative reduction in cost, from -1 to 1.
const IMPROVEMENT_RANGE: [f32; 2] = [0.08, 0.2];
/// The reduction is relative to the two costs plus this multiple of the frame's median cost. At a codec's keyframe,
/// every patch is noisy, and some vector always matches it a little better.
const MEDIAN_COST_WEIGHT: f32 = 2.0;
const IMPROVEMENT_STRIDES: &[usize] = &[1, 2, 1];
const IMPROVEMENT_LIGHTNESS_THRESHOLD: f32 = 0.25;
/// A closing with these strides fills the textureless parts of a moving object.
const HOLE_STRIDES: &[usize] = &[1, 2, 4];
/// The blur that softens the edge of the confidence mask.
const FEATHER_STRIDES: &[usize] = &[1, 2];
const FEATHER_LIGHTNESS_THRESHOLD: f32 = 0.15;

/// Smooths `flow` over each textureless surface, where it would otherwise follow noise and compression artifacts.
/// `[dx, dy]` is the gradient of the current pyramid level.
pub(super) fn smooth_textureless(
    flow: &Grid<Vec2>,
    [dx, dy]: &[Grid; 2],
    lightness: &Grid,
) -> Result<Grid<Vec2>> {
    let textureless = dx
        .zip(dy, |x, y| x * x + y * y)?
        .downsample(0..dx.size.height, PATCH_STRIDE)?
        .blur_a_trous(&[1])?
        .map(|energy| 1.0 - smoothstep_range(TEXTURELESS_GRADIENT_RANGE, energy.sqrt()))?;
    let lightness_guide = (lightness, SURFACE_LIGHTNESS_THRESHOLD);
    let local =
        flow.to_planes()?.try_map_array(|plane| plane.blur_guided(&[lightness_guide], &[1]))?;
    let guides = [
        lightness_guide,
        (&local[0], SURFACE_MOTION_THRESHOLD_CELLS),
        (&local[1], SURFACE_MOTION_THRESHOLD_CELLS),
    ];
    Grid::from_planes(&local.each_ref().try_map_array(|local| {
        let wide = local.try_clone()?.blur_guided(&guides, TEXTURELESS_STRIDES)?;
        Grid::combine([local, &wide, &textureless], |[local, wide, weight]| {
            lerp(local, wide, weight)
        })
    })?)
}

/// Returns `flow` where it matches the image better than `camera_flow` does, fading to `camera_flow` elsewhere.
pub(super) fn blend_with_camera_flow(
    pair: &LevelPair,
    flow: &Grid<Vec2>,
    camera_flow: &Grid<Vec2>,
    lightness: &Grid,
) -> Result<Grid<Vec2>> {
    let costs = Grid::from_fn(
        flow.size,
        #[inline(always)]
        |x, y| {
            let (vector, camera_vector) = (flow.get(x, y), camera_flow.get(x, y));
            let node = [x as usize, y as usize];
            let cost = pair.compute_residual(node, vector).to_cost();
            let is_camera_motion = vector.distance_squared(camera_vector)
                < MIN_OBJECT_MOTION_CELLS * MIN_OBJECT_MOTION_CELLS;
            Vec2::new(
                cost,
                if is_camera_motion {
                    cost
                } else {
                    pair.compute_residual(node, camera_vector).to_cost()
                },
            )
        },
    )?;
    let median_cost = select_quantile(costs.map(|costs| costs.x)?.values, 0.5);
    let noise = MEDIAN_COST_WEIGHT * median_cost;
    let improvement = costs.map(|Vec2 { x: cost, y: camera_cost }| {
        (camera_cost - cost) / (camera_cost + cost + 2.0 * NOISE_VARIANCE + noise)
    })?;
    let confidence = improvement
        .blur_guided(&[(lightness, IMPROVEMENT_LIGHTNESS_THRESHOLD)], IMPROVEMENT_STRIDES)?
        .map(|improvement| smoothstep_range(IMPROVEMENT_RANGE, improvement))?;
    let confidence = confidence
        .close(HOLE_STRIDES)?
        .blur_guided(&[(lightness, FEATHER_LIGHTNESS_THRESHOLD)], FEATHER_STRIDES)?;
    flow.zip(camera_flow, |total, camera| total - camera)?
        .zip(&confidence, |object, confidence| {
            object
                * (confidence * f32::from(confidence * object.length() > MIN_OBJECT_MOTION_CELLS))
        })?
        .zip(camera_flow, |object, camera| camera + object)
}

/// Zeroes `flow` outside the `changed` mask and its holes. With a static camera, nothing else can have moved.
pub(super) fn clear_unchanged(flow: &mut Grid<Vec2>, changed: &Grid) -> Result<()> {
    let mask = changed.try_clone()?.close(HOLE_STRIDES)?;
    flow.update(&mask, |vector, mask| vector * mask);
    Ok(())
}

//! Coarse-to-fine optical flow, after dense inverse search (Kroeger et al.).
//!
//! At each level, a node's patch tests the vectors of its neighbors and refines the best by Lucas-Kanade. The results
//! are then averaged over each surface, weighted by their precision. Lengths are in cells of the level. The *object
//! flow* is the flow minus the camera's.

use glam::{Affine2, Vec2, Vec3};

use super::camera::{MotionSamples, compute_camera_flow};
use super::confidence;
use super::patch::{LevelPair, PATCH_SIDE, PATCH_STRIDE, multiply_symmetric, solve_damped};
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::Grid;
use crate::runtime::TryMapArray;

const FINEST_LEVEL_SIGMA_CELLS: f32 = 0.65;
const COARSER_LEVEL_SIGMA_CELLS: f32 = 0.7;
const MIN_COARSER_LEVEL_SIDE_CELLS: usize = 2 * PATCH_SIDE;
/// The residual variance that quantization causes between two matching patches.
const QUANTIZATION_VARIANCE: f32 = 1.5e-6;
/// The distance in the coarser level from which candidate vectors are taken.
const CANDIDATE_DISTANCE_NODES: f32 = 1.5;
/// A candidate is tested only if it differs from the best vector by more than this.
const MIN_CANDIDATE_DIFFERENCE_CELLS: f32 = 0.6;
/// A candidate replaces the best vector if it has less than this fraction of its cost.
const MAX_CANDIDATE_COST_RATIO: f32 = 0.75;
const MAX_REFINEMENT_STEP_COUNT: usize = 3;
const MAX_STEP_CELLS: f32 = 1.0;
/// The refinement stops after a step that is shorter than this.
const CONVERGED_STEP_CELLS: f32 = 0.15;
const AVERAGING_STRIDES: &[usize] = &[1, 1];
/// The steps that separate two surfaces.
const SURFACE_LIGHTNESS_THRESHOLD: f32 = 0.25;
const SURFACE_MOTION_THRESHOLD_CELLS: f32 = 2.0;
/// The trace of a node's precision matrix is soft-clipped to this.
const MAX_PRECISION: f32 = 20.0;
/// The precision of the prediction from the coarser level.
const PREDICTION_PRECISION: f32 = 0.03;

/// A Gaussian pyramid of the lightness.
pub(super) struct Pyramid {
    /// Finest first, each half the size of the previous one. Empty if the image is no larger than a patch.
    pub levels: Vec<Grid>,
}

impl Pyramid {
    pub fn new(lightness: Grid) -> Result<Self> {
        let short_side = |level: &Grid| level.size.width.min(level.size.height);
        let mut levels = Vec::new();
        if short_side(&lightness) > PATCH_SIDE {
            levels.push(lightness.blur_gaussian(FINEST_LEVEL_SIGMA_CELLS)?);
        }
        while let Some(level) = levels.last()
            && short_side(level) >= 2 * MIN_COARSER_LEVEL_SIDE_CELLS
        {
            levels.push(
                level
                    .downsample(0..level.size.height, 2)?
                    .blur_gaussian(COARSER_LEVEL_SIGMA_CELLS)?,
            );
        }
        Ok(Self { levels })
    }
}

pub(super) struct FlowEstimate {
    /// In cells of the finest level.
    pub backward: Grid<Vec2>,
    pub is_camera_moving: bool,
}

/// The vector of each patch of one level, before averaging.
struct Matches {
    backward: Grid<Vec2>,
    /// The inverse covariance `(xx, xy, yy)` of each vector.
    precision: Grid<Vec3>,
}

/// Both pyramids must have levels of the same sizes, and at least one.
pub(super) fn estimate_flow(current: &Pyramid, previous: &Pyramid) -> Result<FlowEstimate> {
    // Only the object flow is upsampled, because the camera's affine flow stays exact up to the border.
    let mut object_flow = Grid::zeroed(Size::new(1, 1))?;
    let mut camera = Affine2::ZERO;
    let mut is_camera_moving = false;
    for (level, (current, previous)) in
        current.levels.iter().zip(&previous.levels).enumerate().rev()
    {
        let pair = LevelPair::new(current, previous);
        let gradient = current.map_gradient(|x, y| [x, y])?;
        let lightness = current.downsample(0..current.size.height, PATCH_STRIDE)?;
        let size = lightness.size;
        camera = Affine2::from_scale(Vec2::splat(2.0)) * camera;
        let predicted =
            Grid::from_fn(size, |x, y| 2.0 * object_flow.sample_vector(to_coarser_level(x, y)))?;
        let matches = match_patches(
            &pair,
            &gradient,
            &predicted,
            &object_flow,
            &compute_camera_flow(camera, size)?,
        )?;

        let samples = MotionSamples::new(&matches.backward, &matches.precision);
        camera = samples.fit_camera(camera);
        is_camera_moving |= samples.is_camera_moving(camera);
        let camera_flow = compute_camera_flow(camera, size)?;
        object_flow = average_matches(&matches, &camera_flow, &predicted, &lightness)?;
        if level == 0 {
            let flow = confidence::smooth_textureless(&object_flow, &gradient, &lightness)?
                .zip(&camera_flow, |object, camera| object + camera)?;
            let camera_flow = if is_camera_moving { camera_flow } else { Grid::zeroed(size)? };
            let backward =
                confidence::blend_with_camera_flow(&pair, &flow, &camera_flow, &lightness)?;
            return Ok(FlowEstimate { backward, is_camera_moving });
        }
    }
    Ok(FlowEstimate { backward: object_flow, is_camera_moving: false })
}

#[inline(always)]
fn to_coarser_level(x: i32, y: i32) -> Vec2 {
    Vec2::new(x as f32, y as f32) * 0.5 - 0.25
}

/// `coarser` is the object flow of the coarser level, and `predicted` is the same, upsampled to this level.
fn match_patches(
    pair: &LevelPair,
    gradient: &[Grid; 2],
    predicted: &Grid<Vec2>,
    coarser: &Grid<Vec2>,
    camera_flow: &Grid<Vec2>,
) -> Result<Matches> {
    let Size { width, height } = predicted.size;
    let mut matches = Matches {
        backward: predicted.zip(camera_flow, |object, camera| object + camera)?,
        precision: Grid::zeroed(predicted.size)?,
    };
    for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
        let node = [x, y];
        let index = y * width + x;
        let mut best = matches.backward.values[index];
        let mut cached_cost = None;
        let sample_coarser = |direction: Vec2| {
            let position =
                to_coarser_level(x as i32, y as i32) + CANDIDATE_DISTANCE_NODES * direction;
            camera_flow.values[index] + 2.0 * coarser.sample_nearest(position)
        };
        let candidates = [
            camera_flow.values[index],
            matches.backward.values[index - usize::from(x > 0)],
            matches.backward.values[index - usize::from(y > 0) * width],
            sample_coarser(Vec2::X),
            sample_coarser(Vec2::Y),
            sample_coarser(Vec2::NEG_X),
            sample_coarser(Vec2::NEG_Y),
        ];
        for candidate in candidates {
            if candidate.distance_squared(best)
                > MIN_CANDIDATE_DIFFERENCE_CELLS * MIN_CANDIDATE_DIFFERENCE_CELLS
            {
                let best_cost =
                    *cached_cost.get_or_insert_with(|| pair.compute_residual(node, best).to_cost());
                let cost = pair.compute_residual(node, candidate).to_cost();
                if cost + QUANTIZATION_VARIANCE < MAX_CANDIDATE_COST_RATIO * best_cost {
                    best = candidate;
                    cached_cost = Some(cost);
                }
            }
        }
        for _ in 0..MAX_REFINEMENT_STEP_COUNT {
            let equations = pair.build_normal_equations(gradient, node, best);
            let step = solve_damped(equations.tensor, equations.rhs, 0.5 * QUANTIZATION_VARIANCE)
                .clamp_length_max(MAX_STEP_CELLS);
            let remaining_variance =
                (equations.residual.variance - step.dot(equations.rhs)).max(0.0);
            best += step;
            matches.precision.values[index] =
                equations.tensor / (remaining_variance + QUANTIZATION_VARIANCE);
            if step.length_squared() < CONVERGED_STEP_CELLS * CONVERGED_STEP_CELLS {
                break;
            }
        }
        matches.backward.values[index] = best;
    }
    Ok(matches)
}

/// Returns the object flow: the precision-weighted mean of the nearby `matches`, with `predicted` as the prior.
fn average_matches(
    matches: &Matches,
    camera_flow: &Grid<Vec2>,
    predicted: &Grid<Vec2>,
    lightness: &Grid,
) -> Result<Grid<Vec2>> {
    let object_flow = matches.backward.zip(camera_flow, |total, camera| total - camera)?;
    let precision = matches
        .precision
        .map(|matrix| matrix * (MAX_PRECISION / (MAX_PRECISION + matrix.x + matrix.z)))?;
    let [flow_x, flow_y] = object_flow.to_planes()?;
    let [rhs_x, rhs_y] = precision.zip(&object_flow, multiply_symmetric)?.to_planes()?;
    let guides = [
        (lightness, SURFACE_LIGHTNESS_THRESHOLD),
        (&flow_x, SURFACE_MOTION_THRESHOLD_CELLS),
        (&flow_y, SURFACE_MOTION_THRESHOLD_CELLS),
    ];
    let [xx, xy, yy, rhs_x, rhs_y] = [
        precision.map(|matrix| matrix.x)?,
        precision.map(|matrix| matrix.y)?,
        precision.map(|matrix| matrix.z)?,
        rhs_x,
        rhs_y,
    ]
    .try_map_array(|plane| plane.blur_guided(&guides, AVERAGING_STRIDES))?;
    let [prior_x, prior_y] = predicted.to_planes()?;
    let planes = [&xx, &xy, &yy, &rhs_x, &rhs_y, &prior_x, &prior_y];
    Grid::combine(planes, |[xx, xy, yy, rhs_x, rhs_y, prior_x, prior_y]| {
        let matrix = Vec3::new(xx, xy, yy);
        let prior = Vec2::new(prior_x, prior_y);
        let rhs = Vec2::new(rhs_x, rhs_y) - multiply_symmetric(matrix, prior);
        prior + solve_damped(matrix, rhs, PREDICTION_PRECISION)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::noise;

    /// Returns the pyramid of a noise texture that is translated by `offset` cells.
    fn create_pyramid(offset: Vec2) -> Pyramid {
        Pyramid::new(
            Grid::from_fn(Size::new(128, 96), |x, y| {
                let position = Vec2::new(x as f32, y as f32) - offset;
                0.6 * noise::sample_value_noise(1, position / 16.0)
                    + 0.4 * noise::sample_value_noise(2, position / 4.0)
            })
            .unwrap(),
        )
        .unwrap()
    }

    #[test]
    fn subpixel_translation_is_recovered() {
        let translation = Vec2::new(5.3, -2.6);
        let flow =
            estimate_flow(&create_pyramid(translation), &create_pyramid(Vec2::ZERO)).unwrap();
        assert!(flow.is_camera_moving);
        for (index, backward) in flow.backward.values.iter().enumerate() {
            assert!(backward.distance(-translation) < 0.1, "node {index} has {backward}");
        }
    }

    #[test]
    fn identical_frames_have_zero_flow() {
        let pyramid = create_pyramid(Vec2::ZERO);
        let flow = estimate_flow(&pyramid, &pyramid).unwrap();
        assert!(!flow.is_camera_moving);
        assert!(flow.backward.values.iter().all(|&backward| backward == Vec2::ZERO));
    }
}

//! Fits the camera motion: the affine motion that most of a frame shares. Textureless areas take it, because their own
//! motion cannot be measured.
//!
//! A camera motion maps a position, normalized to `[-1, 1]` over the frame, to its backward vector in cells.

use glam::{Affine2, DMat3, DVec3, Vec2, Vec3};

use crate::error::Result;
use crate::geometry::Size;
use crate::math::select_quantile;
use crate::raster::Grid;

/// The nodes are subsampled to about this many.
const MAX_SAMPLE_COUNT: usize = 2000;
/// The precision that noise alone gives a node in its least precise direction.
const NOISE_PRECISION: f32 = 0.6;
/// The precision above `NOISE_PRECISION` at which a node's weight is 0.5.
const HALF_WEIGHT_PRECISION: f32 = 2.0;
/// The scale of the Geman-McClure weight in each iteration of the fit.
const FIT_TOLERANCES_CELLS: [f32; 5] = [2.0, 1.0, 0.5, 0.25, 0.15];
/// The scale at which samples are assigned to one of two motions.
const INLIER_TOLERANCE_CELLS: f32 = 0.25;
/// Regularizes the linear terms, relative to the total weight, in case too few samples constrain them.
const LINEAR_REGULARIZATION: f64 = 1e-4;
/// Regularizes every term, in case there are no samples.
const BASE_REGULARIZATION: f64 = 1e-9;
/// Samples with a common motion are the background, not an object, if they span either of these fractions of the frame.
const BACKGROUND_WIDTH_FRACTION: f32 = 0.8;
const BACKGROUND_AREA_FRACTION: f32 = 0.45;
/// The fraction of the samples at each end that the span ignores.
const SPAN_OUTLIER_FRACTION: f32 = 0.02;
/// On a grid with a shorter long side, any object would span enough of the frame.
const MIN_GRID_SIDE_NODES: usize = 24;
/// The camera is static if the static background has this fraction of the moving background's weight.
const STATIC_WEIGHT_FRACTION: f32 = 0.4;
const MIN_CAMERA_MOTION_CELLS: f32 = 0.015;
/// A motion that is smaller than both this and the scatter of its samples is noise, as at a codec's keyframe.
const MAX_SCATTER_CELLS: f32 = 0.3;

/// A node whose motion is constrained in both directions.
struct MotionSample {
    position: Vec2,
    backward: Vec2,
    weight: f32,
}

pub(super) struct MotionSamples {
    samples: Vec<MotionSample>,
    long_side_nodes: usize,
}

#[inline(always)]
fn normalize_position(size: Size, x: i32, y: i32) -> Vec2 {
    (Vec2::new(x as f32, y as f32) * 2.0 + 1.0) / Vec2::new(size.width as f32, size.height as f32)
        - 1.0
}

/// Evaluates `camera` at each node of a grid of `size`.
pub(super) fn compute_camera_flow(camera: Affine2, size: Size) -> Result<Grid<Vec2>> {
    Grid::from_fn(size, |x, y| camera.transform_point2(normalize_position(size, x, y)))
}

impl MotionSample {
    fn compute_robust_weight(&self, camera: Affine2, tolerance: f32) -> f32 {
        let error = (self.backward - camera.transform_point2(self.position)) / tolerance;
        let falloff = 1.0 / (1.0 + error.length_squared());
        self.weight * falloff * falloff
    }
}

impl MotionSamples {
    /// `precision` is the inverse covariance `(xx, xy, yy)` of each vector of `backward`.
    pub fn new(backward: &Grid<Vec2>, precision: &Grid<Vec3>) -> Self {
        let size = backward.size;
        let step = (size.pixel_count() / MAX_SAMPLE_COUNT).isqrt() + 1;
        let create_sample = |(x, y): (i32, i32)| {
            let Vec3 { x: xx, y: xy, z: yy } = precision.get(x, y);
            // The determinant over the trace approximates the smaller eigenvalue.
            let excess = (xx * yy - xy * xy) / (xx + yy + 1e-9) - NOISE_PRECISION;
            (excess > 0.0).then(|| MotionSample {
                position: normalize_position(size, x, y),
                backward: backward.get(x, y),
                weight: excess / (excess + HALF_WEIGHT_PRECISION),
            })
        };
        let list_row = |y| (0..size.width as i32).step_by(step).map(move |x| (x, y));
        let nodes = (0..size.height as i32).step_by(step).flat_map(list_row);
        Self {
            samples: nodes.filter_map(create_sample).collect(),
            long_side_nodes: size.width.max(size.height),
        }
    }

    /// Refines `initial` by iteratively reweighted least squares.
    pub fn fit_camera(&self, initial: Affine2) -> Affine2 {
        FIT_TOLERANCES_CELLS.into_iter().fold(initial, |camera, tolerance| {
            let mut normal_matrix = DMat3::ZERO;
            let mut rhs = [DVec3::ZERO; 2];
            for sample in &self.samples {
                let terms = sample.position.extend(1.0).as_dvec3();
                let weighted = terms * f64::from(sample.compute_robust_weight(camera, tolerance));
                let error = sample.backward - camera.transform_point2(sample.position);
                normal_matrix += DMat3::from_cols(weighted * terms.x, weighted * terms.y, weighted);
                rhs[0] += weighted * f64::from(error.x);
                rhs[1] += weighted * f64::from(error.y);
            }
            let regularization =
                DVec3::new(1.0, 1.0, 0.0) * LINEAR_REGULARIZATION * normal_matrix.z_axis.z
                    + BASE_REGULARIZATION;
            let inverse = (normal_matrix + DMat3::from_diagonal(regularization)).inverse();
            let [x, y] = rhs.map(|rhs| (inverse * rhs).as_vec3());
            let correct = |column: Vec2, term: usize| column + Vec2::new(x[term], y[term]);
            Affine2::from_cols(
                correct(camera.x_axis, 0),
                correct(camera.y_axis, 1),
                correct(camera.translation, 2),
            )
        })
    }

    /// Returns whether `camera` is the motion of the background, and not that of an object in front of it.
    pub fn is_camera_moving(&self, camera: Affine2) -> bool {
        let max_motion = camera.translation.abs() + camera.x_axis.abs() + camera.y_axis.abs();
        let compute_median = |measure: fn(Vec2, Vec2) -> f32| {
            let values = self
                .samples
                .iter()
                .map(|sample| measure(camera.transform_point2(sample.position), sample.backward));
            select_quantile(values.collect(), 0.5)
        };
        let median_motion = compute_median(|fitted, _| fitted.length());
        let median_error = compute_median(Vec2::distance);
        max_motion.max_element() > MIN_CAMERA_MOTION_CELLS
            && median_motion > median_error.min(MAX_SCATTER_CELLS)
            && self.long_side_nodes >= MIN_GRID_SIDE_NODES
            && STATIC_WEIGHT_FRACTION * self.compute_background_weight(camera, Affine2::ZERO)
                > self.compute_background_weight(Affine2::ZERO, camera)
    }

    /// Returns the total weight of the samples that fit `candidate` better than `alternative`, or 0 if they span too
    /// little of the frame to be the background.
    fn compute_background_weight(&self, candidate: Affine2, alternative: Affine2) -> f32 {
        let is_inlier = |sample: &&MotionSample| {
            let weigh = |camera| sample.compute_robust_weight(camera, INLIER_TOLERANCE_CELLS);
            weigh(candidate) > weigh(alternative).max(0.25 * sample.weight)
        };
        let inliers: Vec<_> = self.samples.iter().filter(is_inlier).collect();
        let [width, height] = [0, 1]
            .map(|axis| measure_span(inliers.iter().map(|sample| sample.position[axis]).collect()));
        let is_background =
            width > BACKGROUND_WIDTH_FRACTION || width * height > BACKGROUND_AREA_FRACTION;
        f32::from(is_background) * inliers.iter().map(|sample| sample.weight).sum::<f32>()
    }
}

/// Returns the fraction of `[-1, 1]` that `coordinates` span, without outliers.
fn measure_span(mut coordinates: Vec<f32>) -> f32 {
    coordinates.sort_by(f32::total_cmp);
    let outlier_count = (SPAN_OUTLIER_FRACTION * coordinates.len() as f32) as usize;
    coordinates
        .get(outlier_count)
        .map_or(0.0, |first| 0.5 * (coordinates[coordinates.len() - 1 - outlier_count] - first))
}

//! Compares a square patch of a frame with a displaced patch of the previous frame, in explicit SIMD.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use glam::{Vec2, Vec3};

use crate::math::round_to_i32;
use crate::raster::Grid;
use crate::runtime::simd;

/// A patch's side, and the distance between adjacent patches, in cells.
pub(super) const PATCH_SIDE: usize = 8;
pub(super) const PATCH_STRIDE: usize = 4;
const PATCH_AREA: f32 = (PATCH_SIDE * PATCH_SIDE) as f32;

/// The residual variance that slight noise causes between two matching patches.
pub(super) const NOISE_VARIANCE: f32 = 4e-6;
/// The largest fraction of the noise variance that linear interpolation removes, midway between two cells.
const MAX_INTERPOLATION_NOISE_LOSS: f32 = 0.35;

/// The same pyramid level of two consecutive frames.
pub(super) struct LevelPair<'a> {
    current: &'a Grid,
    previous: &'a Grid,
    simd_level: Level,
}

/// The statistics of the difference in lightness between two patches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PatchResidual {
    pub mean: f32,
    pub variance: f32,
}

/// The Lucas-Kanade normal equations of a patch: `tensor * correction = rhs`.
pub(super) struct NormalEquations {
    /// The covariances of the gradient, `(xx, xy, yy)`.
    pub tensor: Vec3,
    /// The covariance of the gradient with the difference.
    pub rhs: Vec2,
    pub residual: PatchResidual,
}

#[inline(always)]
fn load_row<S: Simd>(simd: S, grid: &Grid, start: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &grid.values[start..start + PATCH_SIDE])
}

/// Returns a patch's mean from its column `sums`. The order of the additions is fixed.
#[inline(always)]
fn reduce_mean<S: Simd>(sums: f32x8<S>) -> f32 {
    let [a, b, c, d, e, f, g, h]: [f32; PATCH_SIDE] = sums.into();
    (((a + e) + (c + g)) + ((b + f) + (d + h))) * (1.0 / PATCH_AREA)
}

impl<'a> LevelPair<'a> {
    /// Both grids must be wider and higher than `PATCH_SIDE`.
    pub fn new(current: &'a Grid, previous: &'a Grid) -> Self {
        Self { current, previous, simd_level: simd::get_simd_level() }
    }

    /// Calls `visit` with the start index and the differences of each row of the patch. Near the border the patch is
    /// shifted until it is inside both frames.
    #[inline(always)]
    fn visit_differences<S: Simd>(
        &self,
        simd: S,
        [x, y]: [usize; 2],
        backward: Vec2,
        mut visit: impl FnMut(usize, f32x8<S>),
    ) {
        let width = self.current.size.width;
        let locate = |node: usize, backward: f32, length: usize| {
            let max_start = (length - PATCH_SIDE - 1) as i32;
            let backward = backward.max(-max_start as f32).min(max_start as f32);
            let integer_offset = round_to_i32(backward - 0.5).clamp(-max_start, max_start);
            let start = (node * PATCH_STRIDE) as i32 - (PATCH_SIDE - PATCH_STRIDE) as i32 / 2;
            let start =
                start.max(0.max(-integer_offset)).min(max_start.min(max_start - integer_offset));
            (start as usize, (start + integer_offset) as usize, backward - integer_offset as f32)
        };
        let (left, previous_left, fraction_x) = locate(x, backward.x, width);
        let (top, previous_top, fraction_y) = locate(y, backward.y, self.current.size.height);
        let mut upper = f32x8::splat(simd, 0.0);
        for y in 0..=PATCH_SIDE {
            let previous_start = (previous_top + y) * width + previous_left;
            let (left_cells, right_cells) = (
                load_row(simd, self.previous, previous_start),
                load_row(simd, self.previous, previous_start + 1),
            );
            let lower = left_cells + (right_cells - left_cells) * fraction_x;
            if y > 0 {
                let start = (top + y - 1) * width + left;
                visit(
                    start,
                    load_row(simd, self.current, start) - upper - (lower - upper) * fraction_y,
                );
            }
            upper = lower;
        }
    }

    pub fn compute_residual(&self, node: [usize; 2], backward: Vec2) -> PatchResidual {
        let residual = dispatch!(self.simd_level, simd => {
            let [mut d, mut dd] = [f32x8::splat(simd, 0.0); 2];
            self.visit_differences(simd, node, backward, #[inline(always)] |_, difference| {
                (d, dd) = (d + difference, dd + difference * difference);
            });
            PatchResidual::new(reduce_mean(d), reduce_mean(dd))
        });
        // Interpolation reduces noise. Without this compensation a fractional displacement would always match better.
        let retained_noise = |backward: f32| {
            let fraction = (backward - round_to_i32(backward) as f32).abs();
            1.0 - 4.0 * MAX_INTERPOLATION_NOISE_LOSS * fraction * (1.0 - fraction)
        };
        PatchResidual {
            variance: residual.variance * 2.0
                / (1.0 + retained_noise(backward.x) * retained_noise(backward.y)),
            ..residual
        }
    }

    /// `[dx, dy]` is the gradient of the current level.
    pub fn build_normal_equations(
        &self,
        [dx, dy]: &[Grid; 2],
        node: [usize; 2],
        backward: Vec2,
    ) -> NormalEquations {
        dispatch!(self.simd_level, simd => {
            // Column sums of the difference `d`, the gradient `(x, y)`, and their products.
            let [mut d, mut x, mut y, mut dd, mut xx, mut xy, mut yy, mut xd, mut yd] =
                [f32x8::splat(simd, 0.0); 9];
            self.visit_differences(simd, node, backward, #[inline(always)] |start, difference| {
                let (dx, dy) = (load_row(simd, dx, start), load_row(simd, dy, start));
                (d, x, y) = (d + difference, x + dx, y + dy);
                (xx, xy, yy) = (xx + dx * dx, xy + dx * dy, yy + dy * dy);
                (dd, xd, yd) = (dd + difference * difference, xd + dx * difference, yd + dy * difference);
            });
            let (d, x, y) = (reduce_mean(d), reduce_mean(x), reduce_mean(y));
            let (xx, xy, yy) = (reduce_mean(xx), reduce_mean(xy), reduce_mean(yy));
            NormalEquations {
                tensor: Vec3::new(xx - x * x, xy - x * y, yy - y * y),
                rhs: Vec2::new(reduce_mean(xd) - x * d, reduce_mean(yd) - y * d),
                residual: PatchResidual::new(d, reduce_mean(dd)),
            }
        })
    }
}

impl PatchResidual {
    #[inline(always)]
    fn new(mean: f32, mean_square: f32) -> Self {
        Self { mean, variance: (mean_square - mean * mean).max(0.0) }
    }

    /// Returns the matching cost. The mean has a low weight, because illumination changes too.
    #[inline(always)]
    pub fn to_cost(self) -> f32 {
        const MEAN_WEIGHT: f32 = 0.1;
        self.variance + MEAN_WEIGHT * self.mean * self.mean
    }
}

/// Multiplies the symmetric matrix `(xx, xy, yy)` by `vector`.
#[inline(always)]
pub(super) fn multiply_symmetric(tensor: Vec3, vector: Vec2) -> Vec2 {
    Vec2::new(tensor.x * vector.x + tensor.y * vector.y, tensor.y * vector.x + tensor.z * vector.y)
}

/// Solves `(tensor + damping * I) * result = rhs`. The damping keeps the result small where `tensor` is singular.
#[inline(always)]
pub(super) fn solve_damped(tensor: Vec3, rhs: Vec2, damping: f32) -> Vec2 {
    let (xx, yy) = (tensor.x.max(0.0) + damping, tensor.z.max(0.0) + damping);
    let determinant = (xx * yy - tensor.y * tensor.y).max(damping * damping);
    multiply_symmetric(Vec3::new(yy, -tensor.y, xx), rhs) / determinant
}

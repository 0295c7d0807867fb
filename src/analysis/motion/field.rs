//! The motion between two frames, with masks of disocclusion and change. Positions and vectors are in pixels.

use glam::Vec2;

use super::background::Background;
use super::confidence;
use super::node_action::NodeAction;
use super::optical_flow::{self, Pyramid};
use super::patch::{LevelPair, NOISE_VARIANCE, PATCH_STRIDE, PatchResidual};
use super::temporal_denoise::ReferenceFrame;
use crate::error::Result;
use crate::math::smoothstep_range;
use crate::raster::{Grid, ImageBuffer, bilinear};
use crate::runtime::TryMapArray;

/// Visibility falls from 1 to 0 across this range of a node's RMS lightness residual, less
/// [`DISOCCLUSION_CONTRAST_FRACTION`] times the standard deviation of its lightness.
const DISOCCLUSION_RESIDUAL_RANGE: [f32; 2] = [0.03, 0.06];
const DISOCCLUSION_CONTRAST_FRACTION: f32 = 0.3;
/// A change of lightness that is smooth over these strides is illumination, not disocclusion.
const ILLUMINATION_STRIDES: &[usize] = &[1, 2, 4, 8];
const CONTRAST_STRIDES: &[usize] = &[1, 2];
/// There is a cut if this fraction of a frame's detail has no match in the previous frame.
const CUT_UNMATCHED_FRACTION: f32 = 0.5;
/// A node whose lightness variance is under this has no detail. Above it, the node's weight rises towards 1.
const MIN_DETAIL_VARIANCE: f32 = 2e-4;
/// Added to each node's weight in the total, so that a frame with almost no detail is not a cut.
const BASE_DETAIL_WEIGHT: f32 = 0.02;
/// Two nodes whose vectors differ by this fraction of their distance are on opposite sides of a motion boundary.
const DISCONTINUITY_FRACTION: f32 = 0.3;

pub(crate) struct MotionField {
    pub(super) pixels_per_node: f32,
    pub(super) backward: Grid<Vec2>,
    /// Whether `backward` is an estimate with a static camera, which is valid only where pixels have changed.
    requires_pixel_change: bool,
    /// The visibility of each node in the previous frame, from 0 (disoccluded) to 1.
    pub(super) visibility: Grid,
    /// From 0 where the pixels are the previous frame's, to 1 where they have moved or been replaced.
    pub(super) update_weights: Grid,
    /// The standard deviation of the lightness around each node.
    pub(super) contrast: Grid,
    /// The mean lightness around each node.
    lightness: Grid,
    pub(super) actions: Grid<NodeAction>,
}

impl MotionField {
    /// Uses `pass_flow`, in cells, if there is one, and otherwise optical flow. Returns `None` at a cut. `pixels_per_cell` is
    /// that of the pyramids' finest level.
    pub(super) fn new(
        current: &Pyramid,
        previous: &Pyramid,
        pixels_per_cell: usize,
        pass_flow: Option<Grid<Vec2>>,
    ) -> Result<Option<Self>> {
        let pixels_per_node = pixels_per_cell * PATCH_STRIDE;
        let cell_scale = pixels_per_cell as f32;
        let (backward_cells, requires_pixel_change) = match pass_flow {
            Some(flow) => (flow, false),
            None => {
                let flow = optical_flow::estimate_flow(current, previous)?;
                (flow.backward, !flow.is_camera_moving)
            }
        };
        let finest = &current.levels[0];
        let pair = LevelPair::new(finest, &previous.levels[0]);
        let residuals = Grid::from_fn(
            backward_cells.size,
            #[inline(always)]
            |x, y| pair.compute_residual([x as usize, y as usize], backward_cells.get(x, y)),
        )?;
        let [mean, mean_square] =
            [finest, &finest.map(|value| value * value)?].try_map_array(|plane| {
                plane.downsample(0..plane.size.height, PATCH_STRIDE)?.blur_a_trous(&[1])
            })?;
        let variance =
            mean_square.zip(&mean, |mean_square, mean| (mean_square - mean * mean).max(0.0))?;
        if is_cut(&residuals, &variance)? {
            return Ok(None);
        }
        let illumination =
            residuals.map(|residual| residual.mean)?.blur_a_trous(ILLUMINATION_STRIDES)?;
        let visibility = residuals
            .zip(&illumination, |residual, illumination| {
                let offset = residual.mean - illumination;
                residual.variance + offset * offset
            })?
            .zip(&variance, |squared_error, variance| {
                let excess =
                    squared_error.sqrt() - DISOCCLUSION_CONTRAST_FRACTION * variance.sqrt();
                1.0 - smoothstep_range(DISOCCLUSION_RESIDUAL_RANGE, excess)
            })?;
        Ok(Some(Self {
            pixels_per_node: pixels_per_node as f32,
            backward: backward_cells.map(|vector| vector * cell_scale)?,
            requires_pixel_change,
            update_weights: visibility.map(|_| 1.0)?,
            visibility,
            contrast: variance.map(f32::sqrt)?.blur_a_trous(CONTRAST_STRIDES)?,
            actions: Grid::zeroed(mean.size)?,
            lightness: mean,
        }))
    }

    pub fn try_clone(&self) -> Result<Self> {
        let [visibility, update_weights, contrast, lightness] =
            [&self.visibility, &self.update_weights, &self.contrast, &self.lightness]
                .try_map_array(Grid::try_clone)?;
        Ok(Self {
            backward: self.backward.try_clone()?,
            actions: self.actions.try_clone()?,
            visibility,
            update_weights,
            contrast,
            lightness,
            ..*self
        })
    }

    /// Sets the background actions, and returns the state for the next frame. `previous` is `None` in the second frame
    /// of a shot.
    pub(super) fn detect_background(&mut self, previous: Option<Background>) -> Result<Background> {
        let backward = self.backward.map(|vector| vector / self.pixels_per_node)?;
        let mut background =
            previous.map_or_else(|| Background::new(&backward, &self.lightness), Ok)?;
        self.actions = background.advance(&backward, &self.lightness, &self.contrast)?;
        Ok(background)
    }

    /// Computes the update weights, and blends the pixels with those of `reference` by them.
    pub(super) fn restore_static_pixels(
        &mut self,
        reference: &ReferenceFrame,
        gray: &mut ImageBuffer,
        chroma: Option<&mut Grid<[u8; 2]>>,
    ) -> Result<()> {
        if !self.requires_pixel_change && !self.backward.values.contains(&Vec2::ZERO) {
            return Ok(());
        }
        let planes = reference.pair_planes(gray, chroma, self.pixels_per_node as usize);
        if planes.is_empty() {
            return Ok(());
        }
        let mut changed = Grid::zeroed(self.backward.size)?;
        for plane in &planes {
            changed.update(&plane.compute_update_weights(changed.size)?, f32::max);
        }
        if self.requires_pixel_change {
            confidence::clear_unchanged(&mut self.backward, &changed.map(f32::ceil)?)?;
        }
        // The dilation includes the border of a changed region, where the difference is below the threshold.
        self.update_weights = changed
            .zip(&self.backward, |changed, vector| changed.max(f32::from(vector != Vec2::ZERO)))?
            .dilate(&[1])?;
        self.visibility.update(&self.update_weights, |visibility, changed| {
            visibility.max(f32::from(changed == 0.0))
        });
        for plane in planes {
            plane.blend_with_reference(&self.update_weights);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn to_node_position(&self, position: Vec2) -> Vec2 {
        position * (1.0 / self.pixels_per_node) - 0.5
    }

    /// Returns the vector from `position` to where it was. At a motion boundary that is the nearest node's vector,
    /// because an interpolated one would belong to neither side.
    #[inline(always)]
    pub fn sample_backward(&self, position: Vec2) -> Vec2 {
        let (corners @ [a, b, c, d], fraction) =
            self.backward.get_corners(self.to_node_position(position));
        let threshold = DISCONTINUITY_FRACTION * self.pixels_per_node;
        if a.distance_squared(d).max(b.distance_squared(c)) > 2.0 * threshold * threshold {
            return corners[usize::from(fraction.x > 0.5) + 2 * usize::from(fraction.y > 0.5)];
        }
        bilinear(corners, fraction)
    }

    /// Returns the vector from `position` in the previous frame to where it is now, by fixed-point iteration. Returns
    /// `None` if that does not converge, or the point is occluded.
    #[inline(always)]
    pub fn sample_forward(&self, position: Vec2) -> Option<Vec2> {
        let estimate = -self.sample_backward(
            position - self.backward.sample_nearest(self.to_node_position(position)),
        );
        let forward = -self.sample_backward(position + estimate);
        let has_converged =
            forward.distance(estimate) < 0.5 * DISCONTINUITY_FRACTION * self.pixels_per_node;
        (has_converged && self.sample_visibility(position + forward) > 0.5).then_some(forward)
    }

    /// Returns the visibility of `position` in the previous frame, from 0 (disoccluded) to 1.
    #[inline(always)]
    pub fn sample_visibility(&self, position: Vec2) -> f32 {
        self.visibility.sample_nearest(self.to_node_position(position))
    }

    /// Returns whether the image has moved or changed at `position`.
    #[inline(always)]
    pub fn has_changed(&self, position: Vec2) -> bool {
        self.update_weights.sample_nearest(self.to_node_position(position)) > 0.0
    }
}

/// Returns whether the unmatched fraction of the frame's detail exceeds [`CUT_UNMATCHED_FRACTION`]. `variance` is the
/// lightness variance around each node.
fn is_cut(residuals: &Grid<PatchResidual>, variance: &Grid) -> Result<bool> {
    let sum = |grid: &Grid| grid.values.iter().sum::<f32>();
    let weights = variance.map(|variance| {
        (variance - MIN_DETAIL_VARIANCE).max(0.0) / (variance + MIN_DETAIL_VARIANCE)
    })?;
    let unmatched = residuals.zip(variance, |residual, variance| {
        (residual.variance / (variance + NOISE_VARIANCE)).min(1.0)
    })?;
    let base_weight = BASE_DETAIL_WEIGHT * variance.size.pixel_count() as f32;
    Ok(sum(&unmatched.zip(&weights, |unmatched, weight| unmatched * weight)?)
        > CUT_UNMATCHED_FRACTION * (sum(&weights) + base_weight))
}

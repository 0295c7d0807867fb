//! [`HandoverMask`]: the part of a frame that the young generation of strokes has taken over from the old one.
//!
//! It is a set of wavy bands that widen in each frame, and move with the image. They run across the strokes, so that
//! their edges leave neither a gap nor a double line. The old generation's strokes bend to meet the young one's there.

use glam::Vec2;

use super::wave::wrap_to_half;
use crate::analysis::{FrameMotion, GridScale, NodeAction, NodeMotion};
use crate::error::Result;
use crate::geometry::Size;
use crate::math::noise;
use crate::raster::Grid;

/// Lengths are fractions of the geometric mean of the frame's sides.
const BAND_PERIOD: f32 = 0.7;
const WAVE_LENGTH: f32 = 0.25;
const WAVE_AMPLITUDE: f32 = 0.15;
const CELL_SIZE: f32 = 0.01;
/// Parts of a band start and finish later by up to this fraction, so that none appears or closes all at once.
const MAX_DELAY: f32 = 0.3;
/// The old generation bends its strokes within these strides of the ones that it adopts, in nodes.
const BLEND_STRIDES: &[usize] = &[1, 2, 3];

pub(crate) struct HandoverMask {
    /// Positive where the young generation draws.
    values: Grid,
    pub pixels_per_cell: f32,
}

impl HandoverMask {
    /// `motion` is the young generation's, which draws the fraction `progress` of a frame of `size`.
    pub fn new(
        size: Size,
        motion: Option<&FrameMotion>,
        angle_degrees: f32,
        progress: f32,
    ) -> Result<Self> {
        let side = (size.pixel_count() as f32).sqrt();
        let pixels_per_cell = (CELL_SIZE * side).ceil();
        let (sin, cos) = libm::sincosf(angle_degrees.to_radians());
        let values = Grid::from_fn(size.div_ceil(pixels_per_cell as usize), |x, y| {
            let pixel = (Vec2::new(x as f32, y as f32) + 0.5) * pixels_per_cell;
            let offset = motion.map_or(Vec2::ZERO, |motion| motion.sample_pattern_offset(pixel));
            let position = (pixel + offset) / side;
            let distance = position.dot(Vec2::new(cos, -sin))
                + WAVE_AMPLITUDE * noise::sample_value_noise(0, position / WAVE_LENGTH);
            let delay = MAX_DELAY * noise::sample_value_noise(1, position / WAVE_LENGTH);
            (1.0 + MAX_DELAY) * progress - delay - 2.0 * wrap_to_half(distance / BAND_PERIOD).abs()
        })?;
        Ok(Self { values, pixels_per_cell })
    }

    /// Has the old generation, whose `motion` this is, adopt the young one's strokes inside the mask.
    pub fn assign_actions(&self, motion: &mut NodeMotion, scale: GridScale) -> Result<()> {
        let pixels_per_node = scale.pixels_per_node() as f32;
        motion.actions = Grid::from_fn(motion.actions.size, |x, y| {
            let is_inside =
                self.sample((Vec2::new(x as f32, y as f32) + 0.5) * pixels_per_node) > 0.0;
            if is_inside { NodeAction::ADOPT } else { motion.actions.get(x, y) }
        })?;
        Ok(())
    }

    /// Returns a continuous value that is positive where the young generation draws. `position` is in pixels.
    #[inline(always)]
    pub fn sample(&self, position: Vec2) -> f32 {
        self.values.sample_bilinear(position / self.pixels_per_cell - 0.5)
    }
}

/// Returns 1 where the old generation must bend its strokes, otherwise 0. `mismatch` is 1 where they differ from the
/// young one's.
pub(super) fn find_blend_zone(mismatch: &Grid, motion: &NodeMotion) -> Result<Grid> {
    motion.create_action_mask(NodeAction::ADOPT)?.zip(mismatch, f32::min)?.dilate(BLEND_STRIDES)
}

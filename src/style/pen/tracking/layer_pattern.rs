//! [`LayerPattern`]: the phase of a layer's streamlines, as measured on the coarse grid.

use glam::Vec2;

use crate::analysis::NodeMotion;
use crate::error::Result;
use crate::math::trigonometry::{cos_turns, sin_turns};
use crate::raster::Grid;
use crate::style::handover::find_blend_zone;
use crate::style::pen::context::StrokeContext;
use crate::style::pen::streamline::Streamline;
use crate::style::wave::wrap_to_half;

/// The interval between the points that are measured.
const POINT_STRIDE: usize = 2;
/// Two generations' streamlines differ at a node if their sums of phasors are further apart than this.
const MAX_PHASOR_MISMATCH: f32 = 1.5;

pub(crate) struct LayerPattern {
    /// The target gradient.
    pub(super) gradients: Grid<Vec2>,
    /// The sum of the phasors that the points nearest to the node imply.
    pub(super) phasors: Grid<Vec2>,
}

impl LayerPattern {
    /// Stores and restores the nodes of a static `background`.
    pub(super) fn exchange_background(&mut self, background: &mut Self, motion: &NodeMotion) {
        motion.exchange_background(&mut self.gradients.values, &mut background.gradients.values);
        motion.exchange_background(&mut self.phasors.values, &mut background.phasors.values);
    }

    /// Adopts the nodes that the `young` generation draws. Returns 1 where the streamlines must bend to meet them.
    pub(super) fn adopt(&mut self, young: &Self, motion: &NodeMotion) -> Result<Grid> {
        let mismatch = self.phasors.zip(&young.phasors, |old, young| {
            f32::from(old.distance(young) > MAX_PHASOR_MISMATCH)
        })?;
        motion.adopt_values(&mut self.gradients.values, &young.gradients.values);
        motion.adopt_values(&mut self.phasors.values, &young.phasors.values);
        find_blend_zone(&mismatch, motion)
    }

    pub(super) fn measure(
        context: &StrokeContext,
        lines: &[Streamline],
        gradients: Grid<Vec2>,
    ) -> Result<Self> {
        let mut sums = Grid::<Vec2>::zeroed(gradients.size)?;
        for line in lines {
            for &point in line.points.iter().step_by(POINT_STRIDE) {
                let position = context.convert_to_nodes(point);
                let index = sums.find_nearest_index(position);
                let phase = -gradients.values[index].dot(position.map(wrap_to_half));
                sums.values[index] += Vec2::new(cos_turns(phase), sin_turns(phase));
            }
        }
        Ok(Self { gradients, phasors: sums })
    }
}

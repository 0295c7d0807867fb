//! [`PhaseGuide`]: the evenly spaced lines that are nearest to a layer's advected streamlines.
//!
//! Motion shears and tears the streamlines, and the tone changes the spacing that they need. Averaging their phase
//! removes both errors, with the least displacement: a tear by a whole spacing needs none.

use glam::{Vec2, Vec3};

use super::layer_pattern::LayerPattern;
use crate::analysis::{NodeAction, NodeMotion};
use crate::error::Result;
use crate::math::smoothstep_range;
use crate::math::trigonometry::{compute_angle_turns, hypot};
use crate::raster::{Grid, bilinear};
use crate::runtime::TryMapArray;
use crate::style::pen::context::StrokeContext;
use crate::style::wave::{PhaseCouplings, StrainInput, apply_strain, wrap_to_half};

/// The iterations that fill the nodes between streamlines, before their strain is measured.
const FILL_ITERATION_COUNT: usize = 2;
/// The iterations that follow: for strands, which curve, for ruled lines, and in addition for sparse ruled lines.
const STRAND_ITERATION_COUNT: usize = 4;
const RULED_ITERATION_COUNT: usize = 10;
const SPARSE_ITERATION_COUNT: usize = 24;
/// Lines stop being sparse across this range of their frequency, in turns per node.
const SPARSE_FREQUENCY_RANGE: [f32; 2] = [0.5, 0.9];
/// Two nodes are decoupled across this range of the difference between their frequencies.
const DECOUPLING_FREQUENCY_RANGE: [f32; 2] = [0.1, 0.3];
/// Where the image has detail, its motion is reliable and uneven lines do not show. So across this range of the
/// contrast, a node comes to keep this fraction of its own phasor. So does a restored background.
const DETAIL_CONTRAST_RANGE: [f32; 2] = [0.005, 0.02];
const PINNED_FRACTION: f32 = 0.5;
/// The fraction that a node keeps of the young generation's phasor.
const ADOPTED_PINNED_FRACTION: f32 = 0.8;
/// The largest relative deviation of the spacing and the direction from their targets.
const MAX_STRAIN: f32 = 0.08;
/// A node with a smaller phasor is too far from any streamline to have a phase.
const MIN_AMPLITUDE: f32 = 1e-4;

pub(crate) struct PhaseGuide {
    /// For each node: the gradient (x, y) in turns per node, and the phase (z). All are 0 if it has no phase.
    waves: Grid<Vec3>,
}

impl PhaseGuide {
    /// Fits the guide to a pattern. A node with no `mobility` keeps its phase.
    pub fn fit(
        follows_strands: bool,
        LayerPattern { gradients, phasors }: &LayerPattern,
        mobility: &Grid,
        motion: &NodeMotion,
    ) -> Result<Self> {
        let frequencies = gradients.map(Vec2::length)?;
        let continuity = [0, 1].try_map_array(|axis| {
            frequencies.zip(&frequencies.shift_by_one(axis)?, |frequency, next| {
                1.0 - smoothstep_range(DECOUPLING_FREQUENCY_RANGE, (frequency - next).abs())
            })
        })?;
        let freedom = motion
            .contrast
            .zip(&motion.actions, |contrast, action| match action {
                NodeAction::ADOPT => 1.0 - ADOPTED_PINNED_FRACTION,
                NodeAction::RESTORE => 1.0 - PINNED_FRACTION,
                _ => 1.0 - PINNED_FRACTION * smoothstep_range(DETAIL_CONTRAST_RANGE, contrast),
            })?
            .zip(mobility, |freedom, mobility| freedom * mobility)?;
        let target = gradients.to_planes()?;
        let [re, im] = PhaseCouplings::new(&target, 1.0, Some(&continuity))?.smooth(
            phasors.to_planes()?,
            &freedom,
            FILL_ITERATION_COUNT,
        )?;

        let strain_input = StrainInput {
            phase: &re.zip(&im, compute_angle_turns)?,
            confidence: &re.zip(&im, |re, im| hypot(re, im).min(1.0))?,
            motion,
        };
        let gradient = apply_strain(&target, strain_input, MAX_STRAIN)?;
        let couplings = PhaseCouplings::new(&gradient, 1.0, Some(&continuity))?;
        let [re, im] = if follows_strands {
            couplings.smooth([re, im], &freedom, STRAND_ITERATION_COUNT)?
        } else {
            let sparse_freedom = freedom.zip(&frequencies, |freedom, frequency| {
                freedom * (1.0 - smoothstep_range(SPARSE_FREQUENCY_RANGE, frequency))
            })?;
            let phasors = couplings.smooth([re, im], &freedom, RULED_ITERATION_COUNT)?;
            couplings.smooth(phasors, &sparse_freedom, SPARSE_ITERATION_COUNT)?
        };
        let waves = Grid::combine([&gradient[0], &gradient[1], &re, &im], |[x, y, re, im]| {
            Vec3::new(x, y, compute_angle_turns(re, im)) * f32::from(hypot(re, im) > MIN_AMPLITUDE)
        })?;
        Ok(Self { waves })
    }

    /// Returns the displacement along `normal` from `position` to the nearest line, in samples.
    #[inline(always)]
    pub fn compute_offset(
        &self,
        context: &StrokeContext,
        position: Vec2,
        normal: Vec2,
    ) -> Option<f32> {
        let last_node =
            Vec2::new(self.waves.size.width as f32, self.waves.size.height as f32) - 1.0;
        let node = context.convert_to_nodes(position);
        let clamped = node.max(Vec2::ZERO).min(last_node);
        let (waves, fraction) = self.waves.get_corners(clamped);
        let offset = fraction + (node - clamped);
        let nearest = usize::from(fraction.x > 0.5) + 2 * usize::from(fraction.y > 0.5);
        let phases: [f32; 4] = std::array::from_fn(|corner| {
            let gradient = waves[corner].truncate();
            let offset = offset - [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE][corner];
            (waves[corner].z + gradient.dot(offset)) * 1f32.copysign(gradient.dot(normal))
        });
        let frequency = waves[nearest].truncate().length();
        let phase = phases[nearest]
            + bilinear(phases.map(|phase| wrap_to_half(phase - phases[nearest])), fraction);
        (frequency > 0.0)
            .then(|| -wrap_to_half(phase) * context.scale.samples_per_node as f32 / frequency)
    }
}

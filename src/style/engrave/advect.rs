//! Advects the sets of strokes from the previous frame to the current one.
//!
//! Each node takes the phase from its previous position. Phase averaging then smooths out errors in the motion and
//! fills disoccluded regions. It runs for longer around a tear or a fork, until the forks near each other cancel. The
//! *target* wave is the one that the current frame would have without tracking. Strides are in nodes.

use std::sync::OnceLock;

use glam::Vec2;

use super::phase::Wave;
use crate::analysis::{NodeAction, NodeMotion};
use crate::error::Result;
use crate::math::smoothstep_range;
use crate::math::trigonometry::{compute_angle_turns, cos_turns, hypot, sin_turns};
use crate::raster::Grid;
use crate::runtime::{Handoff, TryMapArray};
use crate::style::handover::find_blend_zone;
use crate::style::wave::{
    MobilityState, PHASOR_OFFSETS_TURNS, PhaseCouplings, Phasors, StrainInput, StrokeTarget,
    apply_strain, wrap_to_half,
};

/// How far outside the grid a previous position may be. Below 0.5, it still rounds to a node of the grid.
const MAX_OVERSHOOT_NODES: f32 = 0.49;
const ITERATION_COUNT: usize = 6;
/// A node stops being a defect across this range of its phasor's amplitude, after `ITERATION_COUNT` iterations.
const DEFECT_AMPLITUDE_RANGE: [f32; 2] = [0.3, 0.5];
/// Ruled strokes within these strides of a defect get this many more iterations.
const REPAIR_STRIDES: &[usize] = &[1, 2, 3];
const REPAIR_ITERATION_COUNT: usize = 40;
/// A repair shifts strokes, which only fast motion hides. It sets in across this range of the highest speed within
/// these strides, in nodes per frame.
const REPAIR_SPEED_RANGE: [f32; 2] = [0.8, 1.6];
const SPEED_STRIDES: &[usize] = &[1, 2];
/// The weight of the target phase. It dominates only far inside a disoccluded region.
const TARGET_PHASE_WEIGHT: f32 = 0.01;
/// Where a subject has left, the weight is this much greater, across this range of the mean cosine between the phases
/// of the background and of the target.
const HEALING_TARGET_WEIGHT: f32 = 2.0;
const AGREEMENT_RANGE: [f32; 2] = [0.1, 0.4];
/// The advected phase becomes usable across this range of the cosine between its gradient and the target gradient.
const ALIGNMENT_RANGE: [f32; 2] = [0.7, 0.9];
/// The strokes may stretch and rotate with an object by up to this fraction of the target gradient.
const MAX_STRAIN: f32 = 0.1;
/// Two generations' strokes differ at a node if their phases are further apart than this.
const MAX_PHASE_MISMATCH_TURNS: f32 = 0.15;
/// A stroke's parity becomes reliable across this range of its correlation with the half-frequency wave.
const PARITY_CORRELATION_RANGE: [f32; 2] = [0.3, 0.8];

/// What one set of strokes inherits from the previous frame.
pub(super) struct SetState {
    wave: Wave,
    /// The wave that each node had when it last showed a static background.
    background: Wave,
    mobility: MobilityState,
    /// From 0 to 1.
    parity_confidence: Grid,
}

/// Replaces the target `waves` of one ink with the advected ones, and multiplies `parity_weight` by the parity
/// confidence of the primary set. In the first frame of a shot, which has no `motion`, it changes neither.
/// `ruled_weight` is 1 where the target has no forks, and falls to 0 where it follows strands. `young_waves` is empty
/// unless the frame has two generations.
pub(super) fn advect_sets(
    waves: &mut [Wave],
    parity_weight: &mut Grid,
    ruled_weight: &Grid,
    motion: Option<&NodeMotion>,
    handoffs: &[Handoff<SetState>],
    young_waves: &[OnceLock<Wave>],
) -> Result<()> {
    for (set, (handoff, wave)) in handoffs.iter().zip(waves).enumerate() {
        let young_wave = young_waves.get(set);
        let state = match motion.and_then(|motion| Some((motion, handoff.receive()?))) {
            Some((motion, previous)) => previous.advance_frame(
                wave,
                motion,
                ruled_weight,
                young_wave.and_then(OnceLock::get),
                (set == 0).then_some(&mut *parity_weight),
            )?,
            None => SetState {
                wave: wave.try_clone()?,
                background: wave.try_clone()?,
                mobility: MobilityState::new(&list_targets(wave)?)?,
                parity_confidence: wave.phase.map(|_| 1.0)?,
            },
        };
        if let Some(cell) = young_wave.filter(|cell| cell.get().is_none()) {
            let _ = cell.set(wave.try_clone()?);
        }
        handoff.send(state);
    }
    Ok(())
}

/// The tone sets only the width of a stroke, so the coverage plays no part in its mobility.
fn list_targets(Wave { gradient: [x, y], .. }: &Wave) -> Result<Grid<StrokeTarget>> {
    x.zip(y, |x, y| StrokeTarget { gradient: Vec2::new(x, y), coverage: 1.0 })
}

/// Averages `phasors`, whose amplitudes are at most 1, and repairs their defects.
fn smooth_and_repair(
    phasors: Phasors,
    couplings: &PhaseCouplings,
    mobility: &Grid,
    repair_weights: &Grid,
) -> Result<Phasors> {
    let [re, im] = couplings.smooth(phasors, mobility, ITERATION_COUNT)?;
    let defects = Grid::combine([&re, &im, repair_weights], |[re, im, weight]| {
        weight * (1.0 - smoothstep_range(DEFECT_AMPLITUDE_RANGE, hypot(re, im)))
    })?;
    let freedom =
        defects.dilate(REPAIR_STRIDES)?.zip(mobility, |defect, mobility| defect * mobility)?;
    couplings.smooth([re, im], &freedom, REPAIR_ITERATION_COUNT)
}

/// Copies the `young` generation's phase to the nodes that it draws, with the sign of the target gradient. Returns 1
/// where the strokes must bend to meet it.
fn adopt_phase(
    phase: &mut Grid,
    young: &Wave,
    [target_x, target_y]: &[Grid; 2],
    motion: &NodeMotion,
) -> Result<Grid> {
    let [x, y] = &young.gradient;
    let young_phase = Grid::combine(
        [&young.phase, x, y, target_x, target_y],
        |[phase, x, y, target_x, target_y]| phase * 1f32.copysign(x * target_x + y * target_y),
    )?;
    let mismatch = phase.zip(&young_phase, |old, young| {
        f32::from(wrap_to_half(old - young).abs() > MAX_PHASE_MISMATCH_TURNS)
    })?;
    motion.adopt_values(&mut phase.values, &young_phase.values);
    find_blend_zone(&mismatch, motion)
}

impl SetState {
    /// Replaces the target `wave` with the advected one, and returns the state for the next frame.
    fn advance_frame(
        mut self,
        wave: &mut Wave,
        motion: &NodeMotion,
        ruled_weight: &Grid,
        young_wave: Option<&Wave>,
        parity_weight: Option<&mut Grid>,
    ) -> Result<Self> {
        let (mut advected_phase, mut confidence) = self.advect_phase(&wave.gradient, motion)?;
        let mut healing = motion.create_action_mask(NodeAction::HEAL)?;
        let healing_weight = HEALING_TARGET_WEIGHT * self.measure_agreement(wave, motion);
        let target_weights =
            healing.map(|healing| TARGET_PHASE_WEIGHT + healing * healing_weight)?;
        let mut mobility = self.mobility.advance(&list_targets(wave)?, motion)?;
        if let Some(young) = young_wave {
            let blend_zone = adopt_phase(&mut advected_phase, young, &wave.gradient, motion)?;
            let adopted = motion.create_action_mask(NodeAction::ADOPT)?;
            confidence.update(&adopted, f32::max);
            healing.update(&blend_zone, f32::max);
            mobility = Grid::combine(
                [&mobility, &blend_zone, &adopted],
                |[mobility, blending, adopted]| mobility.max(blending) * (1.0 - adopted),
            )?;
        }
        let strain_input = StrainInput { phase: &advected_phase, confidence: &confidence, motion };
        let gradient = apply_strain(&wave.gradient, strain_input, MAX_STRAIN)?;
        let speeds = motion.backward.map(Vec2::length)?.dilate(SPEED_STRIDES)?;
        let repair_weights =
            Grid::combine([ruled_weight, &speeds, &healing], |[ruled_weight, speed, healing]| {
                f32::from(ruled_weight > 0.99)
                    * smoothstep_range(REPAIR_SPEED_RANGE, speed).max(healing)
            })?;
        let relax = |frequency_scale: f32, confidence: &Grid| -> Result<Phasors> {
            let phasors = PHASOR_OFFSETS_TURNS.try_map_array(|offset| {
                Grid::combine(
                    [&advected_phase, confidence, &wave.phase, &target_weights],
                    move |[advected, confidence, target, target_weight]| {
                        confidence * sin_turns(frequency_scale * advected + offset)
                            + target_weight * sin_turns(frequency_scale * target + offset)
                    },
                )
            })?;
            let couplings = PhaseCouplings::new(&gradient, frequency_scale, None)?;
            smooth_and_repair(phasors, &couplings, &mobility, &repair_weights)
        };
        let update_mobile_nodes = |current: &Grid, previous: &Grid| {
            Grid::combine([current, previous, &mobility], |[current, previous, mobility]| {
                if mobility > 0.0 { current } else { previous }
            })
        };

        let [re, im] = relax(1.0, &confidence)?;
        let mut phase = re.zip(&im, compute_angle_turns)?;
        let mut parity_confidence = self.parity_confidence;
        if let Some(parity_weight) = parity_weight {
            // The wave of half the frequency correlates positively with even strokes, and negatively with odd ones.
            let [re, im] = relax(
                0.5,
                &confidence.zip(parity_weight, |confidence, weight| confidence * weight)?,
            )?;
            let correlation = Grid::combine([&re, &im, &phase], |[re, im, phase]| {
                (re * cos_turns(0.5 * phase) + im * sin_turns(0.5 * phase))
                    / (hypot(re, im) + 1e-12)
            })?;
            phase.update(&correlation, |phase, correlation| phase + f32::from(correlation < 0.0));
            let current = correlation
                .map(|correlation| smoothstep_range(PARITY_CORRELATION_RANGE, correlation.abs()))?;
            parity_confidence = update_mobile_nodes(&current, &parity_confidence)?;
            parity_weight.update(&parity_confidence, |weight, confidence| weight * confidence);
        }
        wave.gradient = [0, 1].try_map_array(|axis| {
            update_mobile_nodes(&gradient[axis], &self.wave.gradient[axis])
        })?;
        wave.phase = update_mobile_nodes(&phase, &self.wave.phase)?;
        for (current, stored) in
            wave.list_planes_mut().into_iter().zip(self.background.list_planes_mut())
        {
            motion.exchange_background(&mut current.values, &mut stored.values);
        }
        if let Some(Wave { phase, gradient: [x, y] }) = young_wave {
            for (current, young) in wave.list_planes_mut().into_iter().zip([phase, x, y]) {
                motion.adopt_values(&mut current.values, &young.values);
            }
        }
        Ok(Self { wave: wave.try_clone()?, parity_confidence, ..self })
    }

    /// Returns how closely the strokes of the static background are in phase with the `target`, from 0 to 1. They are,
    /// unless the camera has moved.
    fn measure_agreement(&self, target: &Wave, motion: &NodeMotion) -> f32 {
        let nodes =
            self.wave.phase.values.iter().zip(&target.phase.values).zip(&motion.actions.values);
        let (sum, count) = nodes
            .filter(|&(_, &action)| action == NodeAction::STORE)
            .fold((0.0, 1.0), |(sum, count), ((phase, target), _)| {
                (sum + cos_turns(phase - target), count + 1.0)
            });
        smoothstep_range(AGREEMENT_RANGE, sum / count)
    }

    /// Returns the phase at each node's previous position, with the sign of the target gradient, and its confidence
    /// from 0 to 1.
    fn advect_phase(
        &self,
        [target_x, target_y]: &[Grid; 2],
        motion: &NodeMotion,
    ) -> Result<(Grid, Grid)> {
        let size = self.wave.phase.size;
        let max_position =
            Vec2::new(size.width as f32, size.height as f32) - 1.0 + MAX_OVERSHOOT_NODES;
        let positions = Grid::from_fn(size, |x, y| {
            motion
                .get_previous_position(x, y)
                .max(Vec2::splat(-MAX_OVERSHOOT_NODES))
                .min(max_position)
        })?;
        let sources =
            positions.map(|position| self.wave.phase.find_nearest_index(position) as u32)?;
        let [phase, x, y] = [&self.wave.phase, &self.wave.gradient[0], &self.wave.gradient[1]]
            .try_map_array(|plane| sources.map(|index| plane.values[index as usize]))?;
        let [offset_x, offset_y] =
            positions.to_planes()?.try_map_array(|plane| plane.map(wrap_to_half))?;
        let alignment =
            Grid::combine([&x, &y, target_x, target_y], |[x, y, target_x, target_y]| {
                (x * target_x + y * target_y)
                    / ((x * x + y * y) * (target_x * target_x + target_y * target_y) + 1e-12).sqrt()
            })?;
        let phase = Grid::combine(
            [&phase, &x, &y, &offset_x, &offset_y, &alignment],
            |[phase, x, y, offset_x, offset_y, alignment]| {
                (phase + x * offset_x + y * offset_y) * 1f32.copysign(alignment)
            },
        )?;
        let confidence = alignment.zip(&motion.visibility, |alignment, visibility| {
            visibility * smoothstep_range(ALIGNMENT_RANGE, alignment.abs())
        })?;
        Ok((phase, confidence))
    }
}

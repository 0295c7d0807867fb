//! Decides how freely the strokes at each node may be rearranged. Motion hides a rearrangement, and on a static
//! background the smallest one is seen.
//!
//! The analysis has a large support, so a passing subject changes the targets of the background around it. Those
//! strokes stay. They recover only if their targets have settled at other values, as they do in the subject's wake.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use crate::analysis::{NodeAction, NodeMotion};
use crate::error::Result;
use crate::raster::Grid;

/// The mobility is proportional to the speed, and is 1 from this many nodes per frame.
const FULL_MOBILITY_SPEED: f32 = 0.12;
/// Static strokes recover once their gradient is off by this fraction, and are inked again once their coverage is off
/// by this much.
const MAX_GRADIENT_DRIFT: f32 = 0.1;
const MAX_COVERAGE_DRIFT: f32 = 0.04;
/// A target has settled after this many frames, in each of which it has changed by under this fraction of those limits.
const SETTLING_FRAME_COUNT: u16 = 3;
const SETTLED_DRIFT_FRACTION: f32 = 0.1;
const RECOVERY_FRAME_COUNT: u16 = 6;
const RECOVERY_MOBILITY: f32 = 0.8;
/// Lets strokes change their width and their length, but hardly their position.
const INKING_MOBILITY: f32 = 0.01;

/// Returns the mobility that a node gets from its `backward` vector.
#[inline(always)]
pub(super) fn compute_mobility(backward: Vec2) -> f32 {
    (backward.length() / FULL_MOBILITY_SPEED).min(1.0)
}

/// What an untracked frame would draw at a node.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct StrokeTarget {
    pub gradient: Vec2,
    /// The fraction of the area that is inked.
    pub coverage: f32,
}

impl StrokeTarget {
    /// Returns whether the gradients differ by more than `fraction`. Without ink, a gradient has no meaning.
    #[inline(always)]
    fn differs_in_gradient(self, other: Self, fraction: f32) -> bool {
        let aligned = other.gradient * 1f32.copysign(self.gradient.dot(other.gradient));
        self.coverage > 0.0
            && self.gradient.distance_squared(aligned)
                > fraction * fraction * self.gradient.length_squared()
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct NodeState {
    /// The target that the strokes were last fitted to.
    reference: StrokeTarget,
    previous: StrokeTarget,
    settled_frames: u16,
    recovery_frames_left: u16,
}

impl NodeState {
    /// Returns the mobility that a node needs besides that of its motion.
    #[inline(always)]
    fn advance_static(&mut self, target: StrokeTarget, has_image_changed: bool) -> f32 {
        let is_steady = !target
            .differs_in_gradient(self.previous, SETTLED_DRIFT_FRACTION * MAX_GRADIENT_DRIFT)
            && (target.coverage - self.previous.coverage).abs()
                < SETTLED_DRIFT_FRACTION * MAX_COVERAGE_DRIFT;
        self.previous = target;
        self.settled_frames = if is_steady { self.settled_frames.saturating_add(1) } else { 0 };
        self.recovery_frames_left = self.recovery_frames_left.saturating_sub(1);
        let is_settled = self.settled_frames >= SETTLING_FRAME_COUNT;
        let needs_inking = (is_settled || has_image_changed)
            && (target.coverage - self.reference.coverage).abs() > MAX_COVERAGE_DRIFT;
        if (is_settled || needs_inking)
            && target.differs_in_gradient(self.reference, MAX_GRADIENT_DRIFT)
        {
            self.reference = target;
            self.recovery_frames_left = RECOVERY_FRAME_COUNT;
        } else if needs_inking {
            self.reference.coverage = target.coverage;
        }
        match self.recovery_frames_left {
            0 => f32::from(needs_inking) * INKING_MOBILITY,
            _ => RECOVERY_MOBILITY,
        }
    }
}

/// What the mobility of one set of strokes inherits from the previous frame.
pub(crate) struct MobilityState(Grid<NodeState>);

impl MobilityState {
    pub fn new(targets: &Grid<StrokeTarget>) -> Result<Self> {
        Ok(Self(targets.map(|target| NodeState {
            reference: target,
            previous: target,
            ..NodeState::zeroed()
        })?))
    }

    /// Returns the mobility of each node in the next frame, from 0 for fixed strokes to 1.
    pub fn advance(&mut self, targets: &Grid<StrokeTarget>, motion: &NodeMotion) -> Result<Grid> {
        let mut mobility = motion.backward.zip(&motion.visibility, |backward, visibility| {
            compute_mobility(backward).max(1.0 - visibility)
        })?;
        mobility.update(&motion.actions, |mobility, action| {
            mobility.max(f32::from(matches!(action, NodeAction::RESTORE | NodeAction::HEAL)))
        });
        let inputs = targets.values.iter().zip(&motion.update_weights.values);
        for ((state, mobility), (&target, &update_weight)) in
            self.0.values.iter_mut().zip(&mut mobility.values).zip(inputs)
        {
            if *mobility == 1.0 {
                *state = NodeState { reference: target, previous: target, ..NodeState::zeroed() };
            } else {
                *mobility = mobility.max(state.advance_static(target, update_weight > 0.0));
            }
        }
        Ok(mobility)
    }
}

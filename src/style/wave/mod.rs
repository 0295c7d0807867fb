//! Evenly spaced strokes as a wave: a phase at each node, which is a whole number of turns on a stroke, and its
//! gradient, in turns per node. Negating both at a node gives the same strokes.

mod averaging;
mod mobility;
mod strain;

pub(super) use averaging::{PhaseCouplings, Phasors, average_phasors};
pub(super) use mobility::{MobilityState, StrokeTarget};
pub(super) use strain::{StrainInput, apply_strain};

use crate::math::round_to_i32;

/// Added to a phase in turns, these make its sine the real and the imaginary part of its phasor.
pub(super) const PHASOR_OFFSETS_TURNS: [f32; 2] = [0.25, 0.0];

/// Subtracts the nearest integer, which gives a value in `[-0.5, 0.5]`.
#[inline(always)]
pub(super) fn wrap_to_half(value: f32) -> f32 {
    value - round_to_i32(value) as f32
}

//! Solves for the phase of evenly spaced strokes along a field of directions.
//!
//! Each node has a plane wave. Its phase starts from the nearest of a fixed set of straight stripe patterns, and is
//! then averaged with its neighbors' predictions for a fixed number of iterations. Ruled nodes are pinned, so their
//! strokes continue into the free region. The method is linear and local, so image noise barely moves a stroke.

use crate::error::Result;
use crate::geometry::Size;
use crate::math::trigonometry::{compute_angle_turns, hypot, sin_turns};
use crate::math::{lerp, round_to_i32};
use crate::raster::Grid;
use crate::runtime::TryMapArray;
use crate::style::wave::{
    PHASOR_OFFSETS_TURNS, PhaseCouplings, Phasors, average_phasors, wrap_to_half,
};

/// The number of initial stripe directions in half a turn.
const STRIPE_DIRECTION_COUNT: i32 = 16;
/// More iterations give slightly fewer forks, but let noise move them further.
pub(super) const ITERATION_COUNT: usize = 10;

/// One set of strokes, at each node.
pub(super) struct Wave {
    /// In turns, modulo 2, which preserves the parity of ruled strokes.
    pub phase: Grid,
    /// The x and y derivatives of the phase, in turns per node. Negating both the gradient and the phase of a node
    /// gives the same strokes.
    pub gradient: [Grid; 2],
}

/// Returns the phase of straight stripes at node `[x, y]`, in `[0, 2)`. `gradient` is from [`to_fixed_point`].
#[inline(always)]
fn compute_stripe_phase([x, y]: [i32; 2], gradient: [i32; 2]) -> f32 {
    (x.wrapping_mul(gradient[0]).wrapping_add(y.wrapping_mul(gradient[1])) as u32 >> 8) as i32
        as f32
        / (1 << 23) as f32
}

/// Converts to 31 fractional bits, so that integer overflow wraps a phase at 2 turns without losing precision.
fn to_fixed_point(gradient: [f32; 2]) -> [i32; 2] {
    gradient.map(|component| (f64::from(component) * f64::from(1u32 << 31)) as i64 as i32)
}

impl Wave {
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            phase: self.phase.try_clone()?,
            gradient: self.gradient.each_ref().try_map_array(Grid::try_clone)?,
        })
    }

    pub fn list_planes_mut(&mut self) -> [&mut Grid; 3] {
        let [x, y] = &mut self.gradient;
        [&mut self.phase, x, y]
    }

    /// Returns straight strokes for a strip of `size` nodes that starts at row `top`.
    pub fn from_constant_gradient(
        size: Size,
        top: i32,
        gradient: [f32; 2],
        origin_phase: f32,
    ) -> Result<Self> {
        let fixed_gradient = to_fixed_point(gradient);
        let phase = Grid::from_fn(size, move |x, y| {
            origin_phase + compute_stripe_phase([x, top + y], fixed_gradient)
        })?;
        Ok(Self { gradient: gradient.try_map_array(|component| phase.map(|_| component))?, phase })
    }

    /// Displaces the strokes sideways by `offsets`, in spacings.
    pub fn add_phase_offsets(&mut self, offsets: &Grid) -> Result<()> {
        self.phase.update(offsets, |phase, offset| phase + offset);
        for (gradient, change) in self.gradient.iter_mut().zip(offsets.map_gradient(|x, y| [x, y])?)
        {
            gradient.update(&change, |gradient, change| gradient + change);
        }
        Ok(())
    }
}

/// Rotates the `ruled` wave by the angle `[cos, sin]`, weighted by `freedom`, and solves for the phase. `base_gradient`
/// is the gradient of `ruled` without relief, and `top` is the first row of its strip.
pub(super) fn rotate_wave(
    ruled: Wave,
    top: i32,
    base_gradient: [f32; 2],
    [cos, sin]: &[Grid; 2],
    freedom: &Grid,
) -> Result<Wave> {
    let Wave { mut phase, gradient: [mut gradient_x, mut gradient_y] } = ruled;
    let [x, y] = base_gradient;
    // The relief fades out as `freedom` rises.
    gradient_x = Grid::combine([&gradient_x, cos, sin, freedom], |[ruled, cos, sin, freedom]| {
        lerp(ruled, x * cos - y * sin, freedom)
    })?;
    gradient_y = Grid::combine([&gradient_y, cos, sin, freedom], |[ruled, cos, sin, freedom]| {
        lerp(ruled, x * sin + y * cos, freedom)
    })?;
    let gradient = [gradient_x, gradient_y];

    let couplings = PhaseCouplings::new(&gradient, 1.0, None)?;
    let pinned = PHASOR_OFFSETS_TURNS.try_map_array(|offset| {
        phase.zip(freedom, |phase, freedom| (1.0 - freedom) * sin_turns(phase + offset))
    })?;
    let initial = create_initial_phasors(&gradient, top, hypot(x, y))?;
    let [re, im] = average_phasors(initial, &couplings, pinned, freedom, ITERATION_COUNT)?;
    drop(couplings);
    phase = Grid::combine([&phase, &re, &im], |[ruled, re, im]| {
        // Unwrapping to within half a turn of the ruled phase preserves its parity.
        ruled + wrap_to_half(compute_angle_turns(re, im) - ruled)
    })?;
    Ok(Wave { phase, gradient })
}

/// Returns each node's phasor in the stripe pattern that is nearest to its direction. `frequency` is in turns per node.
fn create_initial_phasors(
    [gradient_x, gradient_y]: &[Grid; 2],
    top: i32,
    frequency: f32,
) -> Result<Phasors> {
    let stripe_gradients: Vec<_> = (-STRIPE_DIRECTION_COUNT..=STRIPE_DIRECTION_COUNT)
        .map(|index| {
            let (sin, cos) =
                libm::sincosf(std::f32::consts::PI * index as f32 / STRIPE_DIRECTION_COUNT as f32);
            to_fixed_point([cos * frequency, sin * frequency])
        })
        .collect();
    // Fractional indices into the stripe directions.
    let directions = gradient_x
        .zip(gradient_y, |x, y| compute_angle_turns(x, y) * 2.0 * STRIPE_DIRECTION_COUNT as f32)?;
    let phases = Grid::from_fn(directions.size, |x, y| {
        let index = round_to_i32(directions.row(y as isize)[x as usize]) + STRIPE_DIRECTION_COUNT;
        compute_stripe_phase([x, top + y], stripe_gradients[index as usize])
    })?;
    PHASOR_OFFSETS_TURNS.try_map_array(|offset| {
        // The amplitude is 0 midway between two stripe directions, so the phasor is continuous in the direction.
        phases.zip(&directions, |phase, direction| {
            (1.0 - 2.0 * wrap_to_half(direction).abs()) * sin_turns(phase + offset)
        })
    })
}

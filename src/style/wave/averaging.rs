//! Jacobi iteration on a field of phasors: averages each node's phasor with its four neighbors' predictions for it.

use super::PHASOR_OFFSETS_TURNS;
use crate::error::Result;
use crate::math::trigonometry::sin_turns;
use crate::raster::Grid;
use crate::runtime::{TryMapArray, allocate_zeroed, try_copy, vectorized};

/// The real and the imaginary plane of a field of phasors.
pub(crate) type Phasors = [Grid; 2];

/// The number of nodes that are averaged together in SIMD registers.
const BLOCK_LENGTH: usize = 16;
type Block = [f32; BLOCK_LENGTH];

#[inline(always)]
fn load_block(values: &[f32], start: usize) -> Block {
    values[start..].first_chunk().copied().unwrap_or_default()
}

/// Returns the values of `grid` with a row of zeros before them, and a row and a block of zeros after them.
fn pad_values(grid: &Grid) -> Result<Vec<f32>> {
    let mut values = allocate_zeroed(grid.values.len() + 2 * grid.size.width + BLOCK_LENGTH)?;
    values[grid.size.width..][..grid.values.len()].copy_from_slice(&grid.values);
    Ok(values)
}

/// The weighted phase rotation from each node to its neighbor along one axis. The arrays are padded by [`pad_values`].
struct Couplings {
    /// The difference between the indices of two neighbors.
    neighbor_offset: usize,
    cos: Vec<f32>,
    sin: Vec<f32>,
    /// -1 where the gradients of the two nodes point in opposite directions, so that the phasor is conjugated.
    /// Otherwise 1.
    sign: Vec<f32>,
}

impl Couplings {
    fn new(rotation: Phasors, sign: Grid, axis: usize) -> Result<Self> {
        let [cos, sin] = rotation.try_map_array(|plane| pad_values(&plane))?;
        Ok(Self { neighbor_offset: [1, sign.size.width][axis], cos, sin, sign: pad_values(&sign)? })
    }

    /// Adds the predictions of both neighbors along this axis to the block of nodes at `start`.
    #[inline(always)]
    fn add_predictions(
        &self,
        phasors: &[Vec<f32>; 2],
        start: usize,
        [sum_re, sum_im]: &mut [Block; 2],
    ) {
        for (coupling, neighbor, is_next) in [
            (start, start + self.neighbor_offset, true),
            (start - self.neighbor_offset, start - self.neighbor_offset, false),
        ] {
            let cos = load_block(&self.cos, coupling);
            let sin = load_block(&self.sin, coupling);
            let sign = load_block(&self.sign, coupling);
            let re = load_block(&phasors[0], neighbor);
            let im = load_block(&phasors[1], neighbor);
            for lane in 0..BLOCK_LENGTH {
                let (input_sign, output_sign, sin) = if is_next {
                    (sign[lane], 1.0, -sin[lane])
                } else {
                    (1.0, sign[lane], sin[lane])
                };
                sum_re[lane] += re[lane] * cos[lane] - im[lane] * input_sign * sin;
                sum_im[lane] += (im[lane] * input_sign * cos[lane] + re[lane] * sin) * output_sign;
            }
        }
    }
}

/// Returns the couplings along `axis` for a wave with `frequency_scale` times the gradient. Each is weighted by the
/// fourth power of the cosine between the two nodes' gradients, and by `continuity`.
fn build_couplings(
    [gradient_x, gradient_y]: &[Grid; 2],
    axis: usize,
    frequency_scale: f32,
    continuity: Option<&Grid>,
) -> Result<Couplings> {
    let [next_x, next_y] =
        [gradient_x, gradient_y].try_map_array(|plane| plane.shift_by_one(axis))?;
    let planes = [gradient_x, gradient_y, &next_x, &next_y];
    let sign =
        Grid::combine(planes, |[x, y, next_x, next_y]| 1f32.copysign(x * next_x + y * next_y))?;
    let mut rotation = PHASOR_OFFSETS_TURNS.try_map_array(|offset| {
        Grid::combine(
            planes,
            #[inline(always)]
            |[x, y, next_x, next_y]| {
                let dot = x * next_x + y * next_y;
                let cos_squared =
                    dot * dot / ((x * x + y * y) * (next_x * next_x + next_y * next_y) + 1e-6);
                let (current, next) = if axis == 0 { (x, next_x) } else { (y, next_y) };
                let phase_step = 0.5 * frequency_scale * (current + next * 1f32.copysign(dot));
                cos_squared * cos_squared * sin_turns(phase_step + offset)
            },
        )
    })?;
    if let Some(continuity) = continuity {
        for plane in &mut rotation {
            plane.update(continuity, |value, continuity| value * continuity);
        }
    }
    Couplings::new(rotation, sign, axis)
}

/// The couplings of every node with its neighbors, along both axes.
pub(crate) struct PhaseCouplings([Couplings; 2]);

impl PhaseCouplings {
    /// For a wave with `frequency_scale` times the `gradient`. `continuity` weights each axis, from 0 to 1.
    pub fn new(
        gradient: &[Grid; 2],
        frequency_scale: f32,
        continuity: Option<&[Grid; 2]>,
    ) -> Result<Self> {
        let build_axis = |axis: usize| {
            build_couplings(gradient, axis, frequency_scale, continuity.map(|planes| &planes[axis]))
        };
        Ok(Self([0, 1].try_map_array(build_axis)?))
    }

    /// Averages `phasors`. Each node keeps the fraction `1 - freedom` of its own.
    pub fn smooth(
        &self,
        phasors: Phasors,
        freedom: &Grid,
        iteration_count: usize,
    ) -> Result<Phasors> {
        let pinned = phasors
            .each_ref()
            .try_map_array(|plane| plane.zip(freedom, |value, freedom| value * (1.0 - freedom)))?;
        average_phasors(phasors, self, pinned, freedom, iteration_count)
    }
}

/// In each iteration, a node becomes `pinned + freedom * mean`, where `mean` is the mean of its own phasor and its four
/// neighbors' predictions.
pub(crate) fn average_phasors(
    initial: Phasors,
    PhaseCouplings(couplings): &PhaseCouplings,
    pinned: Phasors,
    freedom: &Grid,
    iteration_count: usize,
) -> Result<Phasors> {
    let size = freedom.size;
    let freedom = pad_values(&freedom.map(|freedom| freedom / 5.0)?)?;
    let pinned = pinned.try_map_array(|plane| pad_values(&plane))?;
    let mut phasors = initial.try_map_array(|plane| pad_values(&plane))?;
    for (phasors, pinned) in phasors.iter_mut().zip(&pinned) {
        for ((value, pinned), freedom) in phasors.iter_mut().zip(pinned).zip(&freedom) {
            *value = pinned + 5.0 * freedom * *value;
        }
    }
    let mut next = phasors.each_ref().try_map_array(|plane| try_copy(plane))?;
    let starts = (size.width..size.width + size.pixel_count()).step_by(BLOCK_LENGTH);
    // Blocks without a free node never change.
    let starts: Vec<_> =
        starts.filter(|&start| load_block(&freedom, start) != [0.0; BLOCK_LENGTH]).collect();
    vectorized!(for _ in 0..iteration_count {
        for &start in &starts {
            let mut sums = [load_block(&phasors[0], start), load_block(&phasors[1], start)];
            couplings[0].add_predictions(&phasors, start, &mut sums);
            couplings[1].add_predictions(&phasors, start, &mut sums);
            let freedom = load_block(&freedom, start);
            for plane in 0..2 {
                let pinned = load_block(&pinned[plane], start);
                let next = &mut next[plane][start..][..BLOCK_LENGTH];
                for lane in 0..BLOCK_LENGTH {
                    next[lane] = pinned[lane] + freedom[lane] * sums[plane][lane];
                }
            }
        }
        std::mem::swap(&mut phasors, &mut next);
    });
    Ok(phasors.map(|mut values| {
        values.drain(..size.width);
        values.truncate(size.pixel_count());
        Grid { size, values }
    }))
}

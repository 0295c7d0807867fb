//! Separable filters over a grid: Gaussian and à trous blurs, and morphology.

use super::Grid;
use crate::error::Result;
use crate::geometry::Size;
use crate::runtime::{allocate_capacity, vectorized};

/// Fills `output` with a symmetric convolution. `get_taps(distance)` returns the two rows that `weights[distance]`
/// multiplies.
#[inline(always)]
fn convolve<'a>(weights: &[f32], get_taps: impl Fn(usize) -> [&'a [f32]; 2], output: &mut [f32]) {
    /// The number of sums that fit in SIMD registers.
    const BLOCK_LENGTH: usize = 64;
    let remainder_start = output.len() / BLOCK_LENGTH * BLOCK_LENGTH;
    let (blocks, remainder) = output.as_chunks_mut::<BLOCK_LENGTH>();
    for (start, block) in (0..).step_by(BLOCK_LENGTH).zip(blocks) {
        let mut sums = [0.0; BLOCK_LENGTH];
        for (distance, &weight) in weights.iter().enumerate() {
            let [first, second] = get_taps(distance);
            accumulate_taps(
                &mut sums,
                weight,
                &first[start..][..BLOCK_LENGTH],
                &second[start..][..BLOCK_LENGTH],
            );
        }
        *block = sums;
    }
    remainder.fill(0.0);
    for (distance, &weight) in weights.iter().enumerate() {
        let [first, second] = get_taps(distance);
        accumulate_taps(remainder, weight, &first[remainder_start..], &second[remainder_start..]);
    }
}

#[inline(always)]
fn accumulate_taps(sums: &mut [f32], weight: f32, first: &[f32], second: &[f32]) {
    for ((sum, a), b) in sums.iter_mut().zip(first).zip(second) {
        *sum += weight * (a + b);
    }
}

impl Grid {
    /// Returns the kernel radius of [`Grid::blur_gaussian`] for `sigma`, in cells.
    pub fn compute_blur_radius(sigma: f32) -> usize {
        (2.2 * sigma).ceil() as usize
    }

    /// Applies a Gaussian blur of `sigma` cells, clamping to the edge.
    pub fn blur_gaussian(&self, sigma: f32) -> Result<Self> {
        let radius = Self::compute_blur_radius(sigma);
        let width = self.size.width;
        let gaussian: Vec<f32> = (0..=radius)
            .map(|distance| libm::expf(-0.5 * (distance * distance) as f32 / (sigma * sigma)))
            .collect();
        let total = 2.0 * gaussian.iter().sum::<f32>() - 1.0;
        // The center tap is paired with itself, so its weight is halved.
        let weights: Vec<f32> = (0..=radius)
            .map(|distance| gaussian[distance] / total * if distance == 0 { 0.5 } else { 1.0 })
            .collect();
        let mut values = allocate_capacity(self.values.len())?;
        let mut line = vec![0.0; width + 2 * radius];
        let mut output = vec![0.0; width];
        vectorized!(for y in 0..self.size.height as isize {
            convolve(
                &weights,
                |distance| [self.row(y - distance as isize), self.row(y + distance as isize)],
                &mut line[radius..][..width],
            );
            let (first, last) = (line[radius], line[radius + width - 1]);
            line[..radius].fill(first);
            line[radius + width..].fill(last);
            convolve(
                &weights,
                |distance| [&line[radius - distance..], &line[radius + distance..]],
                &mut output,
            );
            values.extend_from_slice(&output);
        });
        Ok(Self { size: self.size, values })
    }

    /// Applies the à trous kernel `[1, 2, 1] / 4` on both axes, with its taps each of `strides` apart in turn.
    pub fn blur_a_trous(self, strides: &[usize]) -> Result<Self> {
        self.filter_three_taps(strides, |previous, center, next| {
            0.25 * (previous + next) + 0.5 * center
        })
    }

    /// Morphological closing: [`Grid::dilate`], then [`Grid::erode`].
    pub fn close(self, strides: &[usize]) -> Result<Self> {
        self.dilate(strides)?.erode(strides)
    }

    /// Morphological opening: [`Grid::erode`], then [`Grid::dilate`].
    pub fn open(self, strides: &[usize]) -> Result<Self> {
        self.erode(strides)?.dilate(strides)
    }

    /// Takes the maximum of three taps on both axes, for each of `strides` in turn.
    pub fn dilate(self, strides: &[usize]) -> Result<Self> {
        self.apply_morphology(strides, |a, b| if a > b { a } else { b })
    }

    /// Takes the minimum of three taps on both axes, for each of `strides` in turn.
    pub fn erode(self, strides: &[usize]) -> Result<Self> {
        self.apply_morphology(strides, |a, b| if a < b { a } else { b })
    }

    #[inline(always)]
    fn apply_morphology(
        self,
        strides: &[usize],
        select: impl Fn(f32, f32) -> f32 + Copy,
    ) -> Result<Self> {
        self.filter_three_taps(strides, move |previous, center, next| {
            select(center, select(previous, next))
        })
    }

    /// For each of `strides`, applies `operation` to each value and the two that are that far away, horizontally and
    /// then vertically, clamping to the edge. The rows between the two steps stay in a ring buffer, and so in the cache.
    #[inline(always)]
    fn filter_three_taps(
        mut self,
        strides: &[usize],
        operation: impl Fn(f32, f32, f32) -> f32,
    ) -> Result<Self> {
        let Size { width, height } = self.size;
        let ring_height = height.min(2 * strides.iter().max().unwrap_or(&0) + 1);
        let mut ring = Self::zeroed(Size::new(width, ring_height))?.values;
        let combine = |output: &mut [f32], [previous, center, next]: [&[f32]; 3]| {
            for (((output, &previous), &center), &next) in
                output.iter_mut().zip(previous).zip(center).zip(next)
            {
                *output = operation(previous, center, next);
            }
        };
        vectorized!(for &stride in strides {
            let left_margin = stride.min(width);
            let right_margin_start = width.saturating_sub(stride).max(left_margin);
            for y in 0..height + stride {
                if y < height {
                    let row = self.rows(y..y + 1);
                    let output = &mut ring[y % ring_height * width..][..width];
                    for x in (0..left_margin).chain(right_margin_start..width) {
                        output[x] = operation(
                            row[x.saturating_sub(stride)],
                            row[x],
                            row[(x + stride).min(width - 1)],
                        );
                    }
                    combine(
                        &mut output[left_margin..],
                        [row, &row[left_margin..], &row[width.min(2 * stride)..]],
                    );
                }
                if let Some(center) = y.checked_sub(stride) {
                    let get_row = |y: usize| &ring[y % ring_height * width..][..width];
                    let taps = [
                        get_row(center.saturating_sub(stride)),
                        get_row(center),
                        get_row(y.min(height - 1)),
                    ];
                    combine(&mut self.values[center * width..][..width], taps);
                }
            }
        });
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaussian_impulse_response_has_unit_sum_symmetry_and_variance() {
        // The response spans both the first block of 64 sums and the remainder of each row.
        const CENTER: i32 = 64;
        let impulse =
            Grid::from_fn(Size::new(80, 80), |x, y| f32::from(x == CENTER && y == CENTER)).unwrap();
        for sigma in [1.0, 2.5, 4.0] {
            let response = impulse.blur_gaussian(sigma).unwrap();
            let radius = Grid::compute_blur_radius(sigma) as i32;
            let mut variance = 0.0;
            for dy in -radius..=radius {
                for dx in -radius..=radius {
                    let value = response.get(CENTER + dx, CENTER + dy);
                    assert_eq!(value, response.get(CENTER - dx, CENTER + dy));
                    assert_eq!(value, response.get(CENTER + dy, CENTER + dx));
                    variance += value * (dx * dx) as f32;
                }
            }
            let sum: f32 = response.values.iter().sum();
            assert!((sum - 1.0).abs() < 1e-5, "sum {sum} at sigma {sigma}");
            // Truncating a Gaussian at 2.2 sigma removes up to 16% of its variance.
            let ratio = variance / (sigma * sigma);
            assert!((0.84..=1.0).contains(&ratio), "variance {variance} at sigma {sigma}");
        }
    }

    #[test]
    fn dilation_matches_reference_for_any_size_and_stride() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let size = Size::new(rng.usize(1..40), rng.usize(1..40));
            let stride = rng.i32(1..12);
            let grid = Grid { size, values: (0..size.pixel_count()).map(|_| rng.f32()).collect() };
            let expected = Grid::from_fn(size, |x, y| {
                let get_tap = |tap: i32| {
                    grid.sample_nearest(
                        [x + (tap % 3 - 1) * stride, y + (tap / 3 - 1) * stride]
                            .map(|index| index as f32)
                            .into(),
                    )
                };
                (0..9).map(get_tap).fold(0.0, f32::max)
            });
            assert_eq!(
                grid.dilate(&[stride as usize]).unwrap().values,
                expected.unwrap().values,
                "{size}, stride {stride}"
            );
        }
    }
}

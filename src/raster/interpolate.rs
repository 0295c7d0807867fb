//! Nearest and bilinear sampling of a grid. The center of a cell is at its integer column and row.

use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;
use glam::Vec2;

use super::Grid;
use super::grid::BLOCK_LENGTH;
use crate::error::Result;
use crate::geometry::Size;
use crate::math::{lerp, round_to_i32};
use crate::runtime::vectorized;

/// Interpolates four corners, given in row-major order, at `fraction` from the first to the last.
#[inline(always)]
pub(crate) fn bilinear<T>([a, b, c, d]: [T; 4], fraction: Vec2) -> T
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>,
{
    let (upper, lower) = (a + (b - a) * fraction.x, c + (d - c) * fraction.x);
    upper + (lower - upper) * fraction.y
}

impl Grid<Vec2> {
    /// Samples bilinearly, clamping to the edge.
    #[inline(always)]
    pub fn sample_vector(&self, position: Vec2) -> Vec2 {
        let (cells, fraction) = self.get_corners(position);
        bilinear(cells, fraction)
    }
}

impl<T: Pod> Grid<T> {
    /// Returns the four cells around `position` in row-major order, and the fraction for [`bilinear`]. Clamps to the
    /// edge.
    #[inline(always)]
    pub fn get_corners(&self, position: Vec2) -> ([T; 4], Vec2) {
        let (column, row) = (round_to_i32(position.x - 0.5), round_to_i32(position.y - 0.5));
        let [left, right] = [column, column + 1].map(|x| self.clamp_column(x));
        let [upper, lower] = [row, row + 1].map(|y| self.get_row_start(y));
        let cells = [upper + left, upper + right, lower + left, lower + right];
        (cells.map(|index| self.values[index]), position - Vec2::new(column as f32, row as f32))
    }

    /// The index of the nearest cell.
    #[inline(always)]
    pub fn find_nearest_index(&self, position: Vec2) -> usize {
        self.get_row_start(round_to_i32(position.y)) + self.clamp_column(round_to_i32(position.x))
    }

    #[inline(always)]
    pub fn sample_nearest(&self, position: Vec2) -> T {
        self.values[self.find_nearest_index(position)]
    }

    /// Sets the cells nearest to the four corners of the square `position ± radius`.
    pub fn set_around(&mut self, position: Vec2, radius: f32, value: T) {
        for (x, y) in [(-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)] {
            let index = self.find_nearest_index(position + Vec2::new(x, y) * radius);
            self.values[index] = value;
        }
    }

    /// Samples bilinearly, clamping to the edge.
    #[inline(always)]
    pub fn sample_bilinear(&self, position: Vec2) -> f32
    where
        T: Into<f32>,
    {
        let (cells, fraction) = self.get_corners(position);
        bilinear(cells.map(Into::into), fraction)
    }

    /// Like [`Grid::update`], with `coarse` grids that are upsampled bilinearly by `factor`.
    #[inline(always)]
    pub fn update_from_coarse<const N: usize>(
        &mut self,
        coarse: [&Grid; N],
        factor: usize,
        operation: impl Fn(T, [f32; N]) -> T,
    ) {
        // Returns the last coarse cell whose center is not past `index`, and the fraction towards the next cell.
        let locate = |index: usize| {
            let half_cells = 2 * index + 1 + factor;
            (
                (half_cells / (2 * factor)) as isize - 1,
                (half_cells % (2 * factor)) as f32 / (2 * factor) as f32,
            )
        };
        let fractions: Vec<f32> = (0..factor).map(|index| locate(index + factor / 2).1).collect();
        let width = self.size.width;
        let upsample_rows = |y: isize| {
            coarse.map(|grid| {
                let mut row = vectorized!(match factor {
                    2 => upsample_row(grid.row(y), &fractions[..2]),
                    3 => upsample_row(grid.row(y), &fractions[..3]),
                    _ => upsample_row(grid.row(y), &fractions),
                });
                row.drain(..factor - factor / 2);
                row.truncate(width);
                row
            })
        };
        let mut blocks = [[0.0; BLOCK_LENGTH]; N];
        let mut loaded_top = -1;
        let (mut upper, mut lower) = (upsample_rows(-1), upsample_rows(0));
        for (y, row) in self.values.chunks_exact_mut(self.size.width).enumerate() {
            let (top, fraction) = locate(y);
            if std::mem::replace(&mut loaded_top, top) != top {
                upper = std::mem::replace(&mut lower, upsample_rows(top + 1));
            }
            vectorized!(for (start, values) in
                (0..).step_by(BLOCK_LENGTH).zip(row.chunks_mut(BLOCK_LENGTH))
            {
                for ((block, upper), lower) in blocks.iter_mut().zip(&upper).zip(&lower) {
                    let pairs = upper[start..].iter().zip(&lower[start..]);
                    for (output, (&a, &b)) in block.iter_mut().zip(pairs) {
                        *output = lerp(a, b, fraction);
                    }
                }
                for (index, value) in (0..BLOCK_LENGTH).zip(values) {
                    let mut upsampled = [0.0; N];
                    for (output, block) in upsampled.iter_mut().zip(&blocks) {
                        *output = block[index];
                    }
                    *value = operation(*value, upsampled);
                }
            });
        }
    }

    #[inline(always)]
    fn clamp_column(&self, x: i32) -> usize {
        (x.max(0) as usize).min(self.size.width - 1)
    }

    #[inline(always)]
    fn get_row_start(&self, y: i32) -> usize {
        (y.max(0) as usize).min(self.size.height - 1) * self.size.width
    }
}

impl Grid {
    /// Returns the grid upsampled bilinearly by `factor`, and cropped to `size`.
    pub fn upsample(&self, factor: usize, size: Size) -> Result<Self> {
        let mut upsampled = Self::zeroed(size)?;
        upsampled.update_from_coarse([self], factor, |_, [value]| value);
        Ok(upsampled)
    }
}

/// Interpolates between each pair of adjacent `cells` at `fractions`, with the first and last cells repeated once.
/// Inlined, so that the common lengths of `fractions` are compile-time constants.
#[inline(always)]
fn upsample_row(cells: &[f32], fractions: &[f32]) -> Vec<f32> {
    let cells = [&cells[..1], cells, &cells[cells.len() - 1..]].concat();
    let mut row = vec![0.0; (cells.len() - 1) * fractions.len()];
    for ((outputs, &left), &right) in
        row.chunks_exact_mut(fractions.len()).zip(&cells).zip(&cells[1..])
    {
        for (output, &fraction) in outputs.iter_mut().zip(fractions) {
            *output = lerp(left, right, fraction);
        }
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate_ramp(position: Vec2) -> f32 {
        1.0 + 2.0 * position.x - 3.0 * position.y
    }

    fn create_ramp() -> Grid {
        Grid::from_fn(Size::new(5, 4), |x, y| evaluate_ramp(Vec2::new(x as f32, y as f32))).unwrap()
    }

    #[test]
    fn bilinear_sampling_reproduces_ramp_and_clamps_to_edge() {
        let ramp = create_ramp();
        for y in -8..24 {
            for x in -8..28 {
                let position = Vec2::new(x as f32, y as f32) / 4.0;
                let expected = evaluate_ramp(position.clamp(Vec2::ZERO, Vec2::new(4.0, 3.0)));
                assert_eq!(ramp.sample_bilinear(position), expected, "at {position}");
            }
        }
    }

    #[test]
    fn upsampling_matches_bilinear_sampling_at_cell_centers() {
        let ramp = create_ramp();
        for factor in 1..=5 {
            let size = Size::new(ramp.size.width * factor, ramp.size.height * factor);
            let mut errors = Grid::from_fn(size, |x, y| {
                ramp.sample_bilinear((Vec2::new(x as f32, y as f32) + 0.5) / factor as f32 - 0.5)
            })
            .unwrap();
            errors.update_from_coarse([&ramp], factor, |expected, [actual]| actual - expected);
            assert!(errors.values.iter().all(|error| error.abs() < 1e-5), "factor {factor}");
        }
    }
}

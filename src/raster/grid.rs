//! A two-dimensional array, and its vectorized element-wise operations.
//!
//! Only `+`, `-`, `*`, `/` and `sqrt` are used, in a fixed order and never fused, so every processor and every vector
//! width gives the same bits.

use std::ops::Range;

use bytemuck::Pod;
use glam::Vec2;

use crate::error::Result;
use crate::geometry::Size;
use crate::runtime::{
    TryMapArray, allocate_capacity, allocate_zeroed, try_copy, try_extend, vectorized,
};

/// Results are computed in stack arrays of this length. The compiler can prove that those alias no input, so the
/// loops always vectorize.
pub(super) const BLOCK_LENGTH: usize = 256;

/// Overwrites the start of `results`, which is reused so that it is initialized only once.
#[inline(always)]
fn zip_block<T: Copy, U: Copy, V: Pod>(
    first: &[T],
    second: &[U],
    operation: impl Fn(T, U) -> V,
    results: &mut [V; BLOCK_LENGTH],
) {
    for ((result, &a), &b) in results.iter_mut().zip(first).zip(second) {
        *result = operation(a, b);
    }
}

/// Cells in row-major order.
pub(crate) struct Grid<T = f32> {
    pub size: Size,
    pub values: Vec<T>,
}

impl<T: Pod> Grid<T> {
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { size: self.size, values: try_copy(&self.values)? })
    }

    pub fn zeroed(size: Size) -> Result<Self> {
        Ok(Self { size, values: allocate_zeroed(size.pixel_count())? })
    }

    /// Returns a grid with no values yet, which the caller appends in row-major order.
    pub fn with_capacity(size: Size) -> Result<Self> {
        Ok(Self { size, values: allocate_capacity(size.pixel_count())? })
    }

    pub fn append(&mut self, values: &[T]) -> Result<()> {
        try_extend(&mut self.values, values)
    }

    /// Calls `operation(x, y)` for every cell.
    #[inline(always)]
    pub fn from_fn(size: Size, operation: impl Fn(i32, i32) -> T) -> Result<Self> {
        let mut grid = Self::zeroed(size)?;
        vectorized!(for (y, row) in (0..i32::MAX).zip(grid.values.chunks_exact_mut(size.width)) {
            for (x, output) in (0..i32::MAX).zip(row) {
                *output = operation(x, y);
            }
        });
        Ok(grid)
    }

    #[inline(always)]
    pub fn get(&self, x: i32, y: i32) -> T {
        self.values[y as usize * self.size.width + x as usize]
    }

    /// Returns the row at index `row`, clamped to the grid.
    #[inline(always)]
    pub fn row(&self, row: isize) -> &[T] {
        let row = row.clamp(0, self.size.height as isize - 1) as usize;
        self.rows(row..row + 1)
    }

    #[inline(always)]
    pub fn rows(&self, rows: Range<usize>) -> &[T] {
        &self.values[rows.start * self.size.width..rows.end * self.size.width]
    }

    pub fn copy_rows(&self, rows: Range<usize>) -> Result<Self> {
        Ok(Self {
            size: Size::new(self.size.width, rows.len()),
            values: try_copy(self.rows(rows))?,
        })
    }

    /// Returns a copy of the `size` cells that start at `origin`. Cells beyond the border are set to `outside`.
    pub fn copy_window(&self, origin: [isize; 2], size: Size, outside: T) -> Result<Self> {
        let mut window = Self::with_capacity(size)?;
        window.values.resize(size.pixel_count(), outside);
        window.paste(self, origin.map(|offset| -offset));
        Ok(window)
    }

    /// Copies `source` into this grid with its first cell at `[left, top]`, clipped to this grid.
    pub fn paste(&mut self, source: &Self, [left, top]: [isize; 2]) {
        let overlap = |start: isize, source_length: usize, length: usize| {
            let clamp = |index: isize| index.clamp(0, length as isize) as usize;
            clamp(start)..clamp(start + source_length as isize)
        };
        let columns = overlap(left, source.size.width, self.size.width);
        for y in overlap(top, source.size.height, self.size.height) {
            let source_row =
                &source.row(y as isize - top)[(columns.start as isize - left) as usize..];
            self.values[y * self.size.width..][columns.clone()]
                .copy_from_slice(&source_row[..columns.len()]);
        }
    }

    /// Crops the grid to `rows`, in place.
    pub fn into_rows(mut self, rows: Range<usize>) -> Self {
        self.values.truncate(rows.end * self.size.width);
        self.values.drain(..rows.start * self.size.width);
        Self { size: Size::new(self.size.width, rows.len()), ..self }
    }

    /// Returns each cell's right neighbor if `axis` is 0, or its lower neighbor if it is 1. Beyond the border that is
    /// 0.
    pub fn shift_by_one(&self, axis: usize) -> Result<Self> {
        let mut next = Self::zeroed(self.size)?;
        let width = self.size.width;
        let offset = [1, width][axis];
        next.values[..self.values.len() - offset].copy_from_slice(&self.values[offset..]);
        if axis == 0 {
            for row in next.values.chunks_exact_mut(width) {
                row[width - 1] = T::zeroed();
            }
        }
        Ok(next)
    }

    /// Returns the grid with one more cell on every side. `outside` computes such a cell from the index of the nearest
    /// existing cell, and the `[dx, dy]` offset from that cell.
    pub fn add_border(&self, outside: impl Fn(usize, [i32; 2]) -> T) -> Result<Self> {
        let Size { width, height } = self.size;
        let mut grid = Self::with_capacity(Size::new(width + 2, height + 2))?;
        let rows =
            [(0, -1)].into_iter().chain((0..height).map(|y| (y, 0))).chain([(height - 1, 1)]);
        for (y, dy) in rows {
            grid.append(&[outside(y * width, [-1, dy])])?;
            match dy {
                0 => grid.append(self.rows(y..y + 1))?,
                _ => grid.values.extend((0..width).map(|x| outside(y * width + x, [0, dy]))),
            }
            grid.append(&[outside(y * width + width - 1, [1, dy])])?;
        }
        Ok(grid)
    }

    #[inline(always)]
    pub fn map<U: Pod>(&self, operation: impl Fn(T) -> U) -> Result<Grid<U>> {
        self.zip(
            self,
            #[inline(always)]
            |value, _| operation(value),
        )
    }

    #[inline(always)]
    pub fn zip<U: Pod, V: Pod>(
        &self,
        other: &Grid<U>,
        operation: impl Fn(T, U) -> V,
    ) -> Result<Grid<V>> {
        let mut grid = Grid::with_capacity(self.size)?;
        vectorized!({
            let mut results = [V::zeroed(); BLOCK_LENGTH];
            for (first, second) in
                self.values.chunks(BLOCK_LENGTH).zip(other.values.chunks(BLOCK_LENGTH))
            {
                zip_block(first, second, &operation, &mut results);
                grid.values.extend_from_slice(&results[..first.len()]);
            }
        });
        Ok(grid)
    }

    /// Maps the corresponding values of `grids`, which have equal sizes.
    #[inline(always)]
    pub fn combine<const N: usize, U: Pod>(
        grids: [&Self; N],
        operation: impl Fn([T; N]) -> U,
    ) -> Result<Grid<U>> {
        let mut grid = Grid::with_capacity(grids[0].size)?;
        let mut remainders = [[T::zeroed(); BLOCK_LENGTH]; N];
        let chunked = grids.map(|grid| grid.values.as_chunks::<BLOCK_LENGTH>());
        for (remainder, (_, values)) in remainders.iter_mut().zip(chunked) {
            remainder[..values.len()].copy_from_slice(values);
        }
        vectorized!(for start in (0..grid.size.pixel_count()).step_by(BLOCK_LENGTH) {
            let count = BLOCK_LENGTH.min(grid.size.pixel_count() - start);
            let mut results = [U::zeroed(); BLOCK_LENGTH];
            let blocks: [&[T; BLOCK_LENGTH]; N] = std::array::from_fn(|plane| {
                chunked[plane].0.get(start / BLOCK_LENGTH).unwrap_or(&remainders[plane])
            });
            for (index, result) in results.iter_mut().enumerate() {
                let mut values = [T::zeroed(); N];
                for (value, block) in values.iter_mut().zip(blocks) {
                    *value = block[index];
                }
                *result = operation(values);
            }
            grid.values.extend_from_slice(&results[..count]);
        });
        Ok(grid)
    }

    /// Like [`Grid::zip`], in place.
    #[inline(always)]
    pub fn update<U: Pod>(&mut self, other: &Grid<U>, operation: impl Fn(T, U) -> T) {
        vectorized!({
            let mut results = [T::zeroed(); BLOCK_LENGTH];
            for (first, second) in
                self.values.chunks_mut(BLOCK_LENGTH).zip(other.values.chunks(BLOCK_LENGTH))
            {
                zip_block(first, second, &operation, &mut results);
                first.copy_from_slice(&results[..first.len()]);
            }
        });
    }
}

impl Grid<Vec2> {
    pub fn from_planes([x, y]: &[Grid; 2]) -> Result<Self> {
        x.zip(y, Vec2::new)
    }

    pub fn to_planes(&self) -> Result<[Grid; 2]> {
        Ok([self.map(|vector| vector.x)?, self.map(|vector| vector.y)?])
    }
}

impl Grid {
    /// Maps the central-difference gradient `(dx, dy)` of each cell to `N` planes.
    #[inline(always)]
    pub fn map_gradient<const N: usize>(
        &self,
        operation: impl Fn(f32, f32) -> [f32; N],
    ) -> Result<[Self; N]> {
        let width = self.size.width;
        let mut grids = [self.size; N].try_map_array(Self::zeroed)?;
        let mut line = vec![0.0; width + 2];
        vectorized!(for y in 0..self.size.height {
            let [above, center, below] = [-1, 0, 1].map(|step| self.row(y as isize + step));
            line[1..=width].copy_from_slice(center);
            (line[0], line[width + 1]) = (center[0], center[width - 1]);
            let (left, right) = (&line[..width], &line[2..][..width]);
            let mut outputs: [&mut [f32]; N] =
                grids.each_mut().map(|grid| &mut grid.values[y * width..][..width]);
            for x in 0..width {
                let values = operation(0.5 * (right[x] - left[x]), 0.5 * (below[x] - above[x]));
                for (output, value) in outputs.iter_mut().zip(values) {
                    output[x] = value;
                }
            }
        });
        Ok(grids)
    }

    /// Box-filters `rows`: returns the mean of each `side` by `side` square. Squares at the borders may be partial.
    pub fn downsample(&self, rows: Range<usize>, side: usize) -> Result<Self> {
        let width = self.size.width;
        let mut means = Self::with_capacity(Size::new(width, rows.len()).div_ceil(side))?;
        let mut sums = vec![0.0; width];
        for block in self.rows(rows).chunks(side * width) {
            sums.copy_from_slice(&block[..width]);
            vectorized!(for row in block.chunks_exact(width).skip(1) {
                for (sum, value) in sums.iter_mut().zip(row) {
                    *sum += value;
                }
            });
            means.append_means(&sums, side, (block.len() / width) as f32);
        }
        Ok(means)
    }

    /// Like [`Grid::downsample`], with the minimum and the maximum of each square instead of its mean.
    pub fn downsample_bounds(&self, rows: Range<usize>, side: usize) -> Result<[Self; 2]> {
        Ok([
            self.reduce_squares(rows.clone(), side, |a, b| if a < b { a } else { b })?,
            self.reduce_squares(rows, side, |a, b| if a > b { a } else { b })?,
        ])
    }

    #[inline(always)]
    fn reduce_squares(
        &self,
        rows: Range<usize>,
        side: usize,
        select: impl Fn(f32, f32) -> f32,
    ) -> Result<Self> {
        let width = self.size.width;
        let mut reduced = Self::with_capacity(Size::new(width, rows.len()).div_ceil(side))?;
        let mut columns = vec![0.0; width];
        let mut windows = vec![0.0; width];
        vectorized!(for block in self.rows(rows).chunks(side * width) {
            columns.copy_from_slice(&block[..width]);
            for row in block.chunks_exact(width).skip(1) {
                for (column, &value) in columns.iter_mut().zip(row) {
                    *column = select(*column, value);
                }
            }
            // Reducing the window at every column vectorizes, unlike reducing only every `side`-th.
            windows.copy_from_slice(&columns);
            for offset in 1..side.min(width) {
                for (window, &value) in windows.iter_mut().zip(&columns[offset..]) {
                    *window = select(*window, value);
                }
            }
            reduced.values.extend(windows.iter().step_by(side));
        });
        Ok(reduced)
    }

    /// Appends the mean of each group of `side` values of `sums`, divided by `count`.
    pub fn append_means(&mut self, sums: &[f32], side: usize, count: f32) {
        vectorized!(match side {
            1 => append_group_means(sums, 1, count, &mut self.values),
            2 => append_group_means(sums, 2, count, &mut self.values),
            3 => append_group_means(sums, 3, count, &mut self.values),
            4 => append_group_means(sums, 4, count, &mut self.values),
            _ => append_group_means(sums, side, count, &mut self.values),
        });
    }
}

/// Inlined, so that the common values of `side` are compile-time constants.
#[inline(always)]
fn append_group_means(sums: &[f32], side: usize, count: f32, means: &mut Vec<f32>) {
    let start = means.len();
    let groups = sums.chunks_exact(side);
    let remainder = groups.remainder();
    let weight = 1.0 / (side as f32 * count);
    means.resize(start + groups.len(), 0.0);
    for (mean, sums) in means[start..].iter_mut().zip(groups) {
        *mean = sums.iter().sum::<f32>() * weight;
    }
    means.extend(
        (!remainder.is_empty())
            .then(|| remainder.iter().sum::<f32>() / (remainder.len() as f32 * count)),
    );
}

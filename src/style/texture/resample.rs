//! Resizes a tileable plane with a tent filter that wraps at the edges. The filter is bilinear when magnifying, and
//! widens with the scale when minifying, to prevent aliasing.

use super::plane::{Plane, Texels};
use crate::error::Result;
use crate::geometry::Size;
use crate::math::round_to_i32;
use crate::runtime::allocate_capacity;

/// The filter along one axis.
#[derive(Clone, Copy)]
struct TentFilter {
    input_length: usize,
    /// Input texels per output texel.
    step: f64,
    /// In input texels.
    radius: f64,
}

impl TentFilter {
    fn new(input_length: usize, output_length: usize) -> Self {
        let step = input_length as f64 / output_length as f64;
        Self { input_length, step, radius: step.max(1.0) }
    }

    fn count_taps(self) -> usize {
        (2.0 * self.radius).ceil() as usize
    }

    /// Appends the normalized weights for `output_index`. Returns the input index of the first tap.
    fn append_weights(self, output_index: usize, weights: &mut Vec<f32>) -> usize {
        let center = (output_index as f64 + 0.5) * self.step - 0.5;
        let first_tap = (center - self.radius).floor() + 1.0;
        let raw_weights = (0..self.count_taps())
            .map(|tap| (self.radius - (first_tap + tap as f64 - center).abs()).max(0.0));
        let total: f64 = raw_weights.clone().sum();
        weights.extend(raw_weights.map(|weight| (weight / total) as f32));
        (first_tap as i64).rem_euclid(self.input_length as i64) as usize
    }
}

pub(super) struct Resampler {
    plane: Plane,
    horizontal: TentFilter,
    vertical: TentFilter,
    /// The input column of the first tap of each output column.
    first_taps: Vec<u32>,
    /// The weights of each output column in turn.
    horizontal_weights: Vec<f32>,
}

impl Resampler {
    /// Resizes `plane` to `size`, but computes only the first `column_count` columns.
    pub fn new(plane: Plane, size: Size, column_count: usize) -> Self {
        let horizontal = TentFilter::new(plane.size.width, size.width);
        let vertical = TentFilter::new(plane.size.height, size.height);
        let mut horizontal_weights = Vec::new();
        let first_taps = (0..column_count)
            .map(|column| horizontal.append_weights(column, &mut horizontal_weights) as u32)
            .collect();
        Self { plane, horizontal, vertical, first_taps, horizontal_weights }
    }

    /// Returns output row `y`, where 0 is the top.
    pub fn resample_row(&self, y: usize) -> Vec<u8> {
        let Size { width, height } = self.plane.size;
        let get_input_row = |y: usize| self.plane.get_row(y % height);
        if self.horizontal.step == 1.0 && self.vertical.step == 1.0 {
            return get_input_row(y)[..self.first_taps.len()].to_vec();
        }
        let mut vertical_weights = Vec::new();
        let first_row = self.vertical.append_weights(y, &mut vertical_weights);
        let mut row = vec![0f32; width];
        for (input_y, weight) in (first_row..).zip(vertical_weights) {
            for (sum, &texel) in row.iter_mut().zip(get_input_row(input_y)) {
                *sum += weight * f32::from(texel);
            }
        }
        let tap_count = self.horizontal.count_taps();
        // Periodic padding makes the taps of every column one contiguous slice.
        for index in 0..tap_count {
            row.push(row[index]);
        }
        match tap_count {
            2 => self.convolve_row(&row, 2),
            3 => self.convolve_row(&row, 3),
            _ => self.convolve_row(&row, tap_count),
        }
    }

    /// Inlined, so that the common values of `tap_count` are constants.
    #[inline(always)]
    fn convolve_row(&self, row: &[f32], tap_count: usize) -> Vec<u8> {
        let mut texels = vec![0; self.first_taps.len()];
        let column_weights = self.horizontal_weights.chunks_exact(tap_count);
        for ((texel, &first_tap), weights) in
            texels.iter_mut().zip(&self.first_taps).zip(column_weights)
        {
            let window = &row[first_tap as usize..][..tap_count];
            *texel = round_to_i32((0..tap_count).map(|tap| window[tap] * weights[tap]).sum()) as u8;
        }
        texels
    }
}

pub(super) fn resize_plane(plane: &Plane, size: Size) -> Result<Plane> {
    let resampler = Resampler::new(plane.clone(), size, size.width);
    let mut texels = allocate_capacity(size.pixel_count())?;
    for y in 0..size.height {
        texels.extend(resampler.resample_row(y));
    }
    Ok(Plane { size, texels: Texels::Stored(texels.into()) })
}

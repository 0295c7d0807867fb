//! Resizes a render pass to the size of its frame.
//!
//! Normals and UVs are never interpolated across a silhouette, since the result would belong to neither surface.

use std::ops::Range;

use super::pass_input::PassKind;
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::{Channels, ImageBuffer, MIN_NORMAL_LENGTH_SQUARED, Pass};
use crate::runtime::{Parallelism, allocate_capacity, try_copy, try_extend};

/// Neighboring normals whose Euclidean distance is at least this are on different surfaces.
const MAX_NORMAL_DISTANCE: f32 = 0.7;
/// The equivalent of [`MAX_NORMAL_DISTANCE`] for UV coordinates.
const MAX_UV_DISTANCE: f32 = 0.1;
/// The number of output rows in each parallel task.
const STRIP_ROWS: usize = 16;

type Sample = [f32; 3];

pub(super) fn resize_pass(
    pass: &Pass,
    kind: PassKind,
    size: Size,
    parallelism: Parallelism,
) -> Result<Pass> {
    if kind == PassKind::Mask {
        let samples = try_copy(&pass.samples)?;
        let mask = ImageBuffer { size: pass.size, channels: Channels::Gray, samples };
        Ok(Pass { size, samples: crate::raster::resize_image(mask, size)?.samples, ..*pass })
    } else if size.width < pass.size.width {
        downsample_nearest(pass, size)
    } else {
        let channel_count = if kind == PassKind::Shadow { 1 } else { 3 };
        let mut samples = allocate_capacity(size.pixel_count() * channel_count * size_of::<f32>())?;
        let strips: Vec<_> = (0..size.height)
            .step_by(STRIP_ROWS)
            .map(|top| top..size.height.min(top + STRIP_ROWS))
            .collect();
        let upsample_strip = |rows| Ok(upsample_rows(pass, kind, size, rows, channel_count));
        parallelism.for_each_ordered(strips, upsample_strip, |strip| {
            try_extend(&mut samples, bytemuck::cast_slice(&strip))
        })?;
        Ok(Pass { size, channel_count, sample_bytes: size_of::<f32>(), samples })
    }
}

fn downsample_nearest(pass: &Pass, size: Size) -> Result<Pass> {
    let find_nearest = |index: usize, output_length: usize, input_length: usize| {
        ((2 * index + 1) as u64 * input_length as u64 / (2 * output_length as u64)) as usize
    };
    let columns: Vec<_> =
        (0..size.width).map(|x| find_nearest(x, size.width, pass.size.width)).collect();
    let mut samples =
        allocate_capacity(size.pixel_count() * pass.channel_count * pass.sample_bytes)?;
    for y in (0..size.height).map(|y| find_nearest(y, size.height, pass.size.height)) {
        for &x in &columns {
            samples.extend_from_slice(pass.get_bytes(y, x..x + 1));
        }
    }
    Ok(Pass { size, samples, ..*pass })
}

/// Returns the two input indices around the output `index`, and the interpolation weight of the second.
fn find_neighbors(index: usize, output_length: usize, input_length: usize) -> ([usize; 2], f32) {
    let position =
        ((index as f64 + 0.5) * input_length as f64 / output_length as f64 - 0.5).max(0.0);
    ([position as usize, (position as usize + 1).min(input_length - 1)], position.fract() as f32)
}

/// Interpolates bilinearly. Of the four samples around a pixel, only those on the surface with the largest total
/// weight are used.
fn upsample_rows(
    pass: &Pass,
    kind: PassKind,
    size: Size,
    rows: Range<usize>,
    channel_count: usize,
) -> Vec<f32> {
    let read_row = |y: usize| {
        let mut planes = [(); 3].map(|()| vec![0.0; pass.size.width]);
        let read =
            if kind == PassKind::Normal { Pass::read_signed_channel } else { Pass::read_channel };
        let input_channel_count = if kind == PassKind::Uv { 2 } else { channel_count };
        for (axis, plane) in planes[..input_channel_count].iter_mut().enumerate() {
            read(pass, y, 0, axis, plane);
        }
        (0..pass.size.width).map(|x| planes.each_ref().map(|plane| plane[x])).collect::<Vec<_>>()
    };
    let columns: Vec<_> =
        (0..size.width).map(|x| find_neighbors(x, size.width, pass.size.width)).collect();
    let mut values = Vec::with_capacity(rows.len() * size.width * channel_count);
    for (rows, y_weight) in rows.map(|y| find_neighbors(y, size.height, pass.size.height)) {
        let [upper, lower] = rows.map(read_row);
        for &([left, right], x_weight) in &columns {
            let corners = [upper[left], upper[right], lower[left], lower[right]];
            let weights = [
                (1.0 - x_weight) * (1.0 - y_weight),
                x_weight * (1.0 - y_weight),
                (1.0 - x_weight) * y_weight,
                x_weight * y_weight,
            ];
            let mask_weights = |reference: usize| -> [f32; 4] {
                std::array::from_fn(|index| {
                    if is_same_surface(kind, corners[reference], corners[index]) {
                        weights[index]
                    } else {
                        0.0
                    }
                })
            };
            let sum_weights = |weights: &[f32; 4]| weights.iter().sum::<f32>();
            let weights = match mask_weights(0) {
                all if all == weights => all,
                first => (1..4).map(mask_weights).fold(first, |best, next| {
                    if sum_weights(&next) > sum_weights(&best) { next } else { best }
                }),
            };
            let compute_mean = |axis: usize| {
                (0..4).map(|index| corners[index][axis] * weights[index]).sum::<f32>()
                    / sum_weights(&weights)
            };
            values.extend((0..channel_count).map(compute_mean));
        }
    }
    values
}

/// A near-zero normal or a zero UV marks the background, which is a surface of its own.
fn is_same_surface(kind: PassKind, a: Sample, b: Sample) -> bool {
    let length_squared = |[x, y, z]: Sample| x * x + y * y + z * z;
    let distance_squared = length_squared([a[0] - b[0], a[1] - b[1], a[2] - b[2]]);
    match kind {
        PassKind::Normal => {
            (length_squared(a) < MIN_NORMAL_LENGTH_SQUARED)
                == (length_squared(b) < MIN_NORMAL_LENGTH_SQUARED)
                && distance_squared < MAX_NORMAL_DISTANCE * MAX_NORMAL_DISTANCE
        }
        PassKind::Uv => {
            (length_squared(a) == 0.0) == (length_squared(b) == 0.0)
                && distance_squared < MAX_UV_DISTANCE * MAX_UV_DISTANCE
        }
        PassKind::Shadow | PassKind::Mask | PassKind::Motion => true,
    }
}

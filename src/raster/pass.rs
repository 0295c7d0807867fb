//! Render passes in memory. They hold data rather than colors, so they keep their stored precision.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::geometry::Size;
use crate::math::sanitize_float;
use crate::raster::{ImageBuffer, div255, with_const_count};
use crate::runtime::{try_collect, vectorized};

/// One pass of one frame.
pub(crate) struct Pass {
    pub size: Size,
    pub channel_count: usize,
    /// 1 or 2 for integers, and 4 for floats.
    pub sample_bytes: usize,
    pub samples: Vec<u8>,
}

/// The passes of one frame, each of the frame's size.
#[derive(Clone, Default)]
pub(crate) struct Passes {
    pub normal: Option<Arc<Pass>>,
    pub shadow: Option<Arc<Pass>>,
    pub uv: Option<Arc<Pass>>,
    /// One byte per pixel, which is 255 on the subject.
    pub mask: Option<Arc<Pass>>,
    /// Blender's Vector pass. Unlike the other passes it keeps the input's size, and no kernel reads it.
    pub motion: Option<Arc<Pass>>,
}

impl Passes {
    /// Returns the mask, multiplied by the alpha of `image` if it has alpha and `keeps_alpha` is set.
    pub fn build_coverage_mask(
        &self,
        image: &ImageBuffer,
        keeps_alpha: bool,
    ) -> Result<Option<Arc<Pass>>> {
        if !(keeps_alpha && image.channels.has_alpha()) {
            return Ok(self.mask.clone());
        }
        let stride = image.channels.count();
        let mut samples = try_collect(image.samples[stride - 1..].iter().step_by(stride).copied())?;
        for (alpha, &mask) in
            samples.iter_mut().zip(self.mask.iter().flat_map(|mask| &mask.samples))
        {
            *alpha = div255(u16::from(*alpha) * u16::from(mask));
        }
        Ok(Some(Arc::new(Pass { size: image.size, channel_count: 1, sample_bytes: 1, samples })))
    }

    /// Returns the passes in the order that shaders/band.wgsl expects.
    #[cfg(feature = "gpu")]
    pub fn list_kernel_passes(&self) -> [Option<&Pass>; 4] {
        [&self.normal, &self.shadow, &self.uv, &self.mask].map(Option::as_deref)
    }
}

/// A normal with a smaller squared length marks the background.
pub(crate) const MIN_NORMAL_LENGTH_SQUARED: f32 = 0.25;

impl Pass {
    pub fn get_bytes(&self, row: usize, columns: Range<usize>) -> &[u8] {
        let pixel_bytes = self.channel_count * self.sample_bytes;
        &self.samples[(row * self.size.width + columns.start) * pixel_bytes..]
            [..columns.len() * pixel_bytes]
    }

    /// Fills `values` with one channel of `row`, starting at column `left`. Integers are normalized to 0..=1. A gray
    /// pass has the same value in every color channel.
    pub fn read_channel(&self, row: usize, left: usize, channel: usize, values: &mut [f32]) {
        let bytes = self.get_bytes(row, left..left + values.len());
        let channel = if self.channel_count < 3 && channel < 3 {
            0
        } else {
            channel.min(self.channel_count - 1)
        };
        with_const_count!(self.channel_count, N => vectorized!(match self.sample_bytes {
            1 => extract_channel::<N, 1>(bytes, channel, values, |[sample]| f32::from(sample) / 255.0),
            2 => extract_channel::<N, 2>(bytes, channel, values, |raw| f32::from(u16::from_ne_bytes(raw)) / 65535.0),
            _ => extract_channel::<N, 4>(bytes, channel, values, |raw| sanitize_float(f32::from_ne_bytes(raw))),
        }));
    }

    /// Like [`Pass::read_channel`], for one axis of a normal pass. Integers are mapped to -1..=1.
    pub fn read_signed_channel(&self, row: usize, left: usize, axis: usize, values: &mut [f32]) {
        self.read_channel(row, left, axis, values);
        if self.sample_bytes < 4 {
            vectorized!(for value in values.iter_mut() {
                *value = 2.0 * *value - 1.0;
            });
        }
    }
}

#[inline(always)]
fn extract_channel<const N: usize, const SAMPLE_BYTES: usize>(
    bytes: &[u8],
    channel: usize,
    values: &mut [f32],
    convert: impl Fn([u8; SAMPLE_BYTES]) -> f32,
) {
    // Slicing from `channel` makes the offset within each pixel a constant, so the loop vectorizes.
    let samples = &bytes.as_chunks::<SAMPLE_BYTES>().0[channel..];
    let Some((last, values)) = values.split_last_mut() else { return };
    for (value, pixel) in values.iter_mut().zip(samples.as_chunks::<N>().0) {
        *value = convert(pixel[0]);
    }
    *last = convert(samples[values.len() * N]);
}

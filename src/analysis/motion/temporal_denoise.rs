//! Temporal denoising: restores the previous frame's pixels where only noise has changed, so that the analysis of a
//! static region gives identical results.
//!
//! Differences are in 8-bit levels, and are measured over square blocks.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::error::Result;
use crate::geometry::Size;
use crate::math::select_quantile;
use crate::raster::{Grid, ImageBuffer};
use crate::runtime::{TryMapArray, try_copy, vectorized};

/// The noise level is the lower quartile of the blocks' RMS differences, clamped to these bounds.
const MIN_NOISE_LEVEL: f32 = 2.8;
const MAX_NOISE_LEVEL: f32 = 7.0;
/// A block has changed if its RMS difference, or its largest difference, exceeds this multiple of the noise level.
const RMS_THRESHOLD_FACTOR: f32 = 2.0;
const PEAK_THRESHOLD_FACTOR: f32 = 9.0;
/// A block has also changed if its mean difference exceeds this base plus this multiple of the mean's standard error.
const MEAN_THRESHOLD_BASE: f32 = 1.5;
const MEAN_THRESHOLD_FACTOR: f32 = 4.3;
/// A slow fade is detected where the mean difference, blurred over these strides in blocks, exceeds this multiple of
/// the noise level.
const FADE_STRIDES: &[usize] = &[1, 2];
const FADE_THRESHOLD_FACTOR: f32 = 0.36;
/// A block that exceeds a threshold moves towards the current pixels by this weight, plus the slope times its relative
/// excess. A small step, such as a codec's keyframe makes, is thus spread over several frames.
const MIN_UPDATE_WEIGHT: f32 = 0.2;
const UPDATE_WEIGHT_SLOPE: f32 = 0.3;

/// The denoised pixels of the previous frame.
pub(super) struct ReferenceFrame {
    gray: ImageBuffer,
    chroma: Option<Grid<[u8; 2]>>,
}

/// The bytes of one plane in the current and the reference frame.
pub(super) struct PlanePair<'a> {
    current: &'a mut [u8],
    reference: &'a [u8],
    row_bytes: usize,
    /// The width is in bytes, and the height in rows.
    block_size: Size,
}

impl ReferenceFrame {
    pub fn copy_from(gray: &ImageBuffer, chroma: Option<&Grid<[u8; 2]>>) -> Result<Self> {
        Ok(Self { gray: gray.try_clone()?, chroma: chroma.map(Grid::try_clone).transpose()? })
    }

    /// Pairs each current plane with its reference. `side` is the block size in pixels, and must be even. There are
    /// no pairs if only one of the frames has transparency.
    pub fn pair_planes<'a>(
        &'a self,
        gray: &'a mut ImageBuffer,
        chroma: Option<&'a mut Grid<[u8; 2]>>,
        side: usize,
    ) -> Vec<PlanePair<'a>> {
        if gray.channels != self.gray.channels {
            return Vec::new();
        }
        let channel_count = gray.channels.count();
        let row_bytes = gray.size.width * channel_count;
        let block_size = Size::new(side * channel_count, side);
        let gray = PlanePair {
            current: &mut gray.samples,
            reference: &self.gray.samples,
            row_bytes,
            block_size,
        };
        let chroma = chroma.zip(self.chroma.as_ref()).map(|(current, reference)| PlanePair {
            row_bytes: 2 * current.size.width,
            current: cast_slice_mut(&mut current.values),
            reference: cast_slice(&reference.values),
            block_size: Size::new(side, side / 2),
        });
        [gray].into_iter().chain(chroma).collect()
    }
}

impl PlanePair<'_> {
    /// Returns the update weight of each block, which is 0 if it differs from the reference only by noise.
    pub fn compute_update_weights(&self, grid_size: Size) -> Result<Grid> {
        let [means, squares, peaks] = self.measure_differences(grid_size)?;
        let noise = select_quantile(try_copy(&squares.values)?, 0.25)
            .sqrt()
            .clamp(MIN_NOISE_LEVEL, MAX_NOISE_LEVEL);
        let mean_threshold =
            MEAN_THRESHOLD_BASE + MEAN_THRESHOLD_FACTOR * noise / self.block_size.height as f32;
        // Blocks over the threshold are excluded, so that they do not mark their neighbors as fading.
        let fade = means
            .map(move |mean| if mean.abs() > mean_threshold { 0.0 } else { mean })?
            .blur_a_trous(FADE_STRIDES)?;
        Grid::combine([&means, &squares, &peaks, &fade], move |[mean, square, peak, fade]| {
            let excess = (square.sqrt() / (RMS_THRESHOLD_FACTOR * noise))
                .max(peak / (PEAK_THRESHOLD_FACTOR * noise))
                .max(mean.abs() / mean_threshold)
                .max(fade.abs() / (FADE_THRESHOLD_FACTOR * noise));
            f32::from(excess > 1.0)
                * (MIN_UPDATE_WEIGHT + UPDATE_WEIGHT_SLOPE * (excess - 1.0)).min(1.0)
        })
    }

    /// Moves each block from the reference towards the current pixels, by its fraction in `update_weights`.
    pub fn blend_with_reference(self, update_weights: &Grid) {
        let Self { current, reference, row_bytes, block_size } = self;
        let band_bytes = row_bytes * block_size.height;
        let mut weights = Vec::with_capacity(row_bytes + block_size.width);
        for (y, (current, reference)) in
            (0..).zip(current.chunks_mut(band_bytes).zip(reference.chunks(band_bytes)))
        {
            weights.clear();
            for weight in update_weights.row(y) {
                weights.extend(std::iter::repeat_n((weight * 256.0) as u16, block_size.width));
            }
            vectorized!(for (current, reference) in
                current.chunks_mut(row_bytes).zip(reference.chunks(row_bytes))
            {
                for ((current, &reference), &weight) in
                    current.iter_mut().zip(reference).zip(&weights)
                {
                    let sum = u16::from(*current) * weight + u16::from(reference) * (256 - weight);
                    *current = ((sum + 128) >> 8) as u8;
                }
            });
        }
    }

    /// Returns each block's mean difference, mean squared difference, and largest absolute difference.
    fn measure_differences(&self, grid_size: Size) -> Result<[Grid; 3]> {
        let Self { row_bytes, block_size, .. } = *self;
        let [mut means, mut squares, mut peaks] =
            [(); 3].try_map_array(|()| Grid::with_capacity(grid_size))?;
        let mut sums = vec![0.0; row_bytes];
        let mut sum_squares = vec![0.0; row_bytes];
        let mut maxima = vec![0; row_bytes];
        let band_bytes = row_bytes * block_size.height;
        for (current, reference) in
            self.current.chunks(band_bytes).zip(self.reference.chunks(band_bytes))
        {
            vectorized!(for (current, reference) in
                current.chunks(row_bytes).zip(reference.chunks(row_bytes))
            {
                for ((sum, square), (&current, &reference)) in
                    sums.iter_mut().zip(&mut sum_squares).zip(current.iter().zip(reference))
                {
                    let difference = f32::from(i16::from(current) - i16::from(reference));
                    (*sum, *square) = (*sum + difference, *square + difference * difference);
                }
                for (maximum, (&current, &reference)) in
                    maxima.iter_mut().zip(current.iter().zip(reference))
                {
                    *maximum = current.abs_diff(reference).max(*maximum);
                }
            });
            means.append_means(&sums, block_size.width, (current.len() / row_bytes) as f32);
            squares.append_means(
                &sum_squares,
                block_size.width,
                (current.len() / row_bytes) as f32,
            );
            let reduce_max = |maxima: &[u8]| f32::from(maxima.iter().copied().fold(0, u8::max));
            peaks.values.extend(maxima.chunks(block_size.width).map(reduce_max));
            sums.fill(0.0);
            sum_squares.fill(0.0);
            maxima.fill(0);
        }
        Ok([means, squares, peaks])
    }
}

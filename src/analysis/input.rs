//! The input of the analysis, and its downsampling to the fine grid.

use std::ops::Range;

use glam::Vec3;

use super::GridScale;
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::{
    Grid, ImageBuffer, MIN_NORMAL_LENGTH_SQUARED, Passes, composite_on_white, div255,
};
use crate::runtime::{Parallelism, TryMapArray, vectorized};

pub(crate) struct AnalysisInput<'a> {
    /// Luma, with optional alpha.
    pub gray: &'a ImageBuffer,
    /// The red and blue differences of each 2x2 block of pixels, where gray is 128. `None` for a gray image.
    pub chroma: Option<Grid<[u8; 2]>>,
    pub passes: &'a Passes,
    pub parallelism: Parallelism,
    /// Overrides the approximate number of pixels in a strip. It does not affect the result.
    pub strip_pixels: Option<usize>,
}

impl AnalysisInput<'_> {
    /// Returns `rows` of the mean luma over squares of `pixels_per_sample`, from 0 to 1. Masked and transparent pixels
    /// are white.
    pub fn downsample_luma(&self, pixels_per_sample: usize, rows: Range<usize>) -> Result<Grid> {
        let downsampler = Downsampler { input: self, pixels_per_sample, rows };
        let mut buffer = vec![0; self.gray.size.width];
        let [luma] = downsampler.compute_means([255.0], |y, [sums]| {
            let row = downsampler.read_luma_row(y, &mut buffer);
            vectorized!(for (sum, &luma) in sums.iter_mut().zip(row) {
                *sum += f32::from(luma);
            });
        })?;
        Ok(luma)
    }

    /// Like [`Self::downsample_luma`], for RGB reconstructed from the luma and the chroma.
    pub(super) fn downsample_rgb(
        &self,
        pixels_per_sample: usize,
        rows: Range<usize>,
    ) -> Result<Grid<Vec3>> {
        let luma = self.downsample_luma(pixels_per_sample, rows.clone())?;
        let Some([red, blue]) =
            (Downsampler { input: self, pixels_per_sample, rows }).read_chroma()?
        else {
            return luma.map(Vec3::splat);
        };
        Grid::combine([&luma, &red, &blue], |[luma, red, blue]| {
            // The red difference is `(R - G) / 2`, and the blue difference is `(B - (R + G) / 2) / 2`.
            let [red, blue] = [red, blue].map(|difference| difference - 128.0 / 255.0);
            let difference = Vec3::new(red, -red, 2.0 * blue);
            difference + (luma - difference.dot(Vec3::new(54.0, 183.0, 19.0)) / 256.0)
        })
    }

    /// Returns `strip_pixels` as a number of rows of the coarse grid.
    pub fn compute_strip_height_nodes(&self, scale: GridScale) -> Option<usize> {
        self.strip_pixels
            .map(|pixels| pixels.div_ceil(self.gray.size.width * scale.pixels_per_node()))
    }
}

/// Returns 255 for an `alpha` of 17 or more, and fades to 0 below that, so that the color of nearly transparent pixels
/// does not affect the analysis.
#[inline(always)]
fn saturate_alpha(alpha: u8) -> u8 {
    alpha.min(17) * 15
}

/// Fills `chroma` from each pair of pixels in one row's red, green, blue and alpha `planes`.
pub(crate) fn compute_chroma(planes: [&[u8]; 4], chroma: &mut [[u8; 2]]) {
    let convert_pair = |[red, green, blue, alpha]: [[u8; 2]; 4]| {
        let sum = |pair: [u8; 2]| i32::from(pair[0]) + i32::from(pair[1]);
        let quantize = |excess: i32| {
            (128 + ((excess * i32::from(saturate_alpha(alpha[0].min(alpha[1])))) >> 11)) as u8
        };
        [quantize(2 * (sum(red) - sum(green))), quantize(2 * sum(blue) - sum(red) - sum(green))]
    };
    let pair_count = planes[0].len() / 2;
    let [red, green, blue, alpha] = planes.map(|plane| &plane.as_chunks().0[..pair_count]);
    vectorized!(for (index, output) in chroma[..pair_count].iter_mut().enumerate() {
        *output = convert_pair([red[index], green[index], blue[index], alpha[index]]);
    });
    chroma[pair_count..].fill(convert_pair(planes.map(|plane| [plane[plane.len() - 1]; 2])));
}

/// Box-filters the input into `rows` of the fine grid.
pub(super) struct Downsampler<'a> {
    pub input: &'a AnalysisInput<'a>,
    pub pixels_per_sample: usize,
    pub rows: Range<usize>,
}

impl Downsampler<'_> {
    fn output_size(&self) -> Size {
        Size::new(self.input.gray.size.width.div_ceil(self.pixels_per_sample), self.rows.len())
    }

    /// Returns the means of `N` planes, divided by `full_scale`. `accumulate_row(y, sums)` adds pixel row `y` to the
    /// column sums.
    fn compute_means<const N: usize>(
        &self,
        full_scale: [f32; N],
        mut accumulate_row: impl FnMut(usize, &mut [Vec<f32>; N]),
    ) -> Result<[Grid; N]> {
        let Size { width, height } = self.input.gray.size;
        let mut grids = full_scale.try_map_array(|_| Grid::with_capacity(self.output_size()))?;
        let mut sums = full_scale.map(|_| vec![0.0; width]);
        for top in self.rows.clone().map(|row| row * self.pixels_per_sample) {
            let rows = top..height.min(top + self.pixels_per_sample);
            for y in rows.clone() {
                accumulate_row(y, &mut sums);
            }
            for ((grid, sums), full_scale) in grids.iter_mut().zip(&mut sums).zip(full_scale) {
                grid.append_means(sums, self.pixels_per_sample, full_scale * rows.len() as f32);
                sums.fill(0.0);
            }
        }
        Ok(grids)
    }

    /// Fills `coverage` with the mask of row `y` times `map_alpha(alpha)`.
    fn read_coverage_row(&self, y: usize, map_alpha: impl Fn(u8) -> u8, coverage: &mut [u8]) {
        let AnalysisInput { gray, passes, .. } = self.input;
        match &passes.mask {
            Some(mask) => coverage.copy_from_slice(mask.get_bytes(y, 0..coverage.len())),
            None => coverage.fill(255),
        }
        if gray.channels.has_alpha() {
            vectorized!(for (coverage, &[_, alpha]) in
                coverage.iter_mut().zip(gray.row(y).as_chunks().0)
            {
                *coverage = div255(u16::from(*coverage) * u16::from(map_alpha(alpha)));
            });
        }
    }

    fn has_coverage(&self) -> bool {
        self.input.gray.channels.has_alpha() || self.input.passes.mask.is_some()
    }

    /// Returns the luma of row `y` composited on white, using `buffer` if the image has coverage.
    fn read_luma_row<'a>(&'a self, y: usize, buffer: &'a mut [u8]) -> &'a [u8] {
        let gray = self.input.gray;
        if !self.has_coverage() {
            return gray.row(y);
        }
        self.read_coverage_row(y, saturate_alpha, buffer);
        let lumas = gray.row(y).iter().step_by(gray.channels.count());
        for (value, &luma) in buffer.iter_mut().zip(lumas) {
            *value = composite_on_white(luma, *value);
        }
        buffer
    }

    /// Returns the mean and the mean square of the luma, from 0 to 1.
    pub fn read_luma_moments(&self) -> Result<[Grid; 2]> {
        let mut buffer = vec![0; self.input.gray.size.width];
        self.compute_means([255.0, 255.0 * 255.0], |y, [sums, squares]| {
            let row = self.read_luma_row(y, &mut buffer);
            vectorized!(for ((sum, square), &luma) in sums.iter_mut().zip(squares).zip(row) {
                *sum += f32::from(luma);
                *square += f32::from(luma) * f32::from(luma);
            });
        })
    }

    /// Returns the mean of alpha times the mask, or `None` if the image has neither.
    pub fn read_coverage(&self) -> Result<Option<Grid>> {
        let mut row = vec![0; self.input.gray.size.width];
        let accumulate_row = |y, [sums]: &mut [Vec<f32>; 1]| {
            self.read_coverage_row(y, |alpha| alpha, &mut row);
            for (sum, &coverage) in sums.iter_mut().zip(&row) {
                *sum += f32::from(coverage);
            }
        };
        Ok(self
            .has_coverage()
            .then(|| self.compute_means([255.0], accumulate_row))
            .transpose()?
            .map(|[coverage]| coverage))
    }

    /// Returns the mean unit normal as `[x, y, abs(z)]`, with y down. The sign of z differs between renderers. The
    /// background is zero.
    pub fn read_normals(&self) -> Result<Option<[Grid; 3]>> {
        let Some(pass) = &self.input.passes.normal else { return Ok(None) };
        let mut row = [(); 3].map(|()| vec![0.0; pass.size.width]);
        Ok(Some(self.compute_means([1.0; 3], |y, [right, down, depth]| {
            for (axis, components) in row.iter_mut().enumerate() {
                pass.read_signed_channel(y, 0, axis, components);
            }
            let normals = row[0].iter().zip(&row[1]).zip(&row[2]);
            let sums = right.iter_mut().zip(down).zip(depth);
            vectorized!(for (((right, down), depth), ((x, y), z)) in sums.zip(normals) {
                let square = x * x + y * y + z * z;
                let inverse_length =
                    if square >= MIN_NORMAL_LENGTH_SQUARED { 1.0 / square.sqrt() } else { 0.0 };
                (*right, *down, *depth) = (
                    *right + x * inverse_length,
                    *down - y * inverse_length,
                    *depth + z.abs() * inverse_length,
                );
            });
        })?))
    }

    /// Returns the red and blue differences, from four taps per sample. Pure red and pure green differ by 1.
    pub fn read_chroma(&self) -> Result<Option<[Grid; 2]>> {
        let Some(chroma) = &self.input.chroma else { return Ok(None) };
        let locate_taps = |sample: usize, count: usize| {
            // In quarter pixels. The minimum radius makes a one-pixel sample reach the next chroma block, which avoids
            // steps.
            let center = (4 * sample + 2) * self.pixels_per_sample;
            let radius = self.pixels_per_sample.max(3);
            [center.saturating_sub(radius), center + radius]
                .map(|position| (position / 8).min(count - 1))
        };
        let columns: Vec<_> =
            (0..self.output_size().width).map(|x| locate_taps(x, chroma.size.width)).collect();
        let mut sums = Grid::<[u16; 2]>::with_capacity(self.output_size())?;
        let mut column_sums = vec![[0; 2]; chroma.size.width];
        for y in self.rows.clone() {
            let [upper, lower] = locate_taps(y, chroma.size.height).map(|y| chroma.row(y as isize));
            if self.pixels_per_sample == 2 {
                sums.values.extend(
                    upper.iter().map(|&[red, blue]| [4 * u16::from(red), 4 * u16::from(blue)]),
                );
            } else {
                vectorized!(for (sum, (&upper, &lower)) in column_sums
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(upper.as_flattened().iter().zip(lower.as_flattened()))
                {
                    *sum = u16::from(upper) + u16::from(lower);
                });
                sums.values.extend(columns.iter().map(|&[left, right]| {
                    let [left, right] = [column_sums[left], column_sums[right]];
                    [left[0] + right[0], left[1] + right[1]]
                }));
            }
        }
        const SUM_TO_MEAN: f32 = 1.0 / (4.0 * 255.0);
        Ok(Some([
            sums.map(|[red, _]| f32::from(red) * SUM_TO_MEAN)?,
            sums.map(|[_, blue]| f32::from(blue) * SUM_TO_MEAN)?,
        ]))
    }
}

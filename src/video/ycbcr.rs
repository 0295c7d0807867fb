//! Converts between RGB and planar 8-bit YCbCr 4:2:0, in fixed point.
//!
//! ffmpeg's exact conversion takes longer than the hatching, and its fast one differs between processors.

use crate::error::Result;
use crate::geometry::Size;
use crate::runtime::{resize_buffer, vectorized};

const FRACTION_BITS: u32 = 14;
/// 0.5 in fixed point, which makes a right shift round to nearest.
const HALF: i32 = 1 << (FRACTION_BITS - 1);
const NEUTRAL_CHROMA: u8 = 128;

/// The weights Kr and Kb of red and blue in luma.
#[derive(Clone, Copy)]
pub(super) struct ColorMatrix {
    red: f64,
    blue: f64,
}

pub(super) const BT_601: ColorMatrix = ColorMatrix { red: 0.299, blue: 0.114 };
pub(super) const BT_709: ColorMatrix = ColorMatrix { red: 0.2126, blue: 0.0722 };

struct SampleRange {
    black_level: i32,
    /// The span of luma as a fraction of 255, as `chroma_scale` is of chroma.
    luma_scale: f64,
    chroma_scale: f64,
}

const FULL_RANGE: SampleRange = SampleRange { black_level: 0, luma_scale: 1.0, chroma_scale: 1.0 };
const LIMITED_RANGE: SampleRange =
    SampleRange { black_level: 16, luma_scale: 219.0 / 255.0, chroma_scale: 224.0 / 255.0 };

/// The mapping between a video's samples and RGB.
#[derive(Clone, Copy)]
pub(super) struct YcbcrEncoding {
    pub matrix: ColorMatrix,
    pub is_full_range: bool,
}

/// Returns the total length of the Y, Cb and Cr planes of a frame of `size`.
pub(super) fn compute_frame_bytes(size: Size) -> usize {
    size.pixel_count() + 2 * size.div_ceil(2).pixel_count()
}

fn to_fixed_point(factor: f64) -> i32 {
    (factor * f64::from(1 << FRACTION_BITS)).round() as i32
}

impl YcbcrEncoding {
    fn get_sample_range(self) -> SampleRange {
        if self.is_full_range { FULL_RANGE } else { LIMITED_RANGE }
    }

    /// Converts `planes` to interleaved `rgb`, with nearest-neighbor chroma upsampling.
    pub fn convert_to_rgb(self, planes: &[u8], size: Size, rgb: &mut [u8]) {
        let ColorMatrix { red, blue } = self.matrix;
        let SampleRange { black_level, luma_scale, chroma_scale } = self.get_sample_range();
        let [cr_gain, cb_gain] = [red, blue].map(|weight| 2.0 * (1.0 - weight) / chroma_scale);
        let green = 1.0 - red - blue;
        let [luma_gain, red_cr, green_cr, green_cb, blue_cb] =
            [1.0 / luma_scale, cr_gain, cr_gain * red / green, cb_gain * blue / green, cb_gain]
                .map(to_fixed_point);
        let (luma_plane, chroma_planes) = planes.split_at(size.pixel_count());
        let (cb_plane, cr_plane) = chroma_planes.split_at(chroma_planes.len() / 2);
        let chroma_width = size.width.div_ceil(2);
        let mut upsampled_rows = [(); 2].map(|()| vec![[0; 2]; chroma_width]);
        let rows = luma_plane.chunks(size.width).zip(rgb.as_chunks_mut().0.chunks_mut(size.width));
        vectorized!(for (y, (luma_row, pixels)) in rows.enumerate() {
            if y % 2 == 0 {
                for (row, plane) in upsampled_rows.iter_mut().zip([cb_plane, cr_plane]) {
                    for (pair, &sample) in row.iter_mut().zip(&plane[y / 2 * chroma_width..]) {
                        *pair = [sample; 2];
                    }
                }
            }
            let [cb_row, cr_row] = &upsampled_rows;
            let chroma_row = cb_row.as_flattened().iter().zip(cr_row.as_flattened());
            for ((pixel, &luma), (&cb, &cr)) in pixels.iter_mut().zip(luma_row).zip(chroma_row) {
                let cb = i32::from(cb) - i32::from(NEUTRAL_CHROMA);
                let cr = i32::from(cr) - i32::from(NEUTRAL_CHROMA);
                let luma = (i32::from(luma) - black_level) * luma_gain + HALF;
                let to_level = |chroma: i32| ((luma + chroma) >> FRACTION_BITS).clamp(0, 255) as u8;
                *pixel = [
                    to_level(red_cr * cr),
                    to_level(-green_cr * cr - green_cb * cb),
                    to_level(blue_cb * cb),
                ];
            }
        });
    }

    /// Converts gray (`N` = 1) or RGB (`N` = 3) `pixels` to `planes`, averaging chroma over 2x2 blocks.
    ///
    /// Players need even dimensions, so an odd width or height is padded with a copy of the last column or row.
    pub fn convert_to_planes<const N: usize>(
        self,
        pixels: &[u8],
        size: Size,
        planes: &mut Vec<u8>,
    ) -> Result<()> {
        let ColorMatrix { red, blue } = self.matrix;
        let SampleRange { black_level, luma_scale, chroma_scale } = self.get_sample_range();
        let weights = [red, 1.0 - red - blue, blue];
        let luma_factors = weights.map(|weight| to_fixed_point(weight * luma_scale));
        // Cb is the scaled difference between blue (channel 2) and luma, and Cr that between red (channel 0) and luma.
        let chroma_factors = [2, 0].map(|primary| {
            let gain = 0.5 * chroma_scale / (1.0 - weights[primary]);
            [0, 1, 2].map(|channel| {
                to_fixed_point(gain * (f64::from(channel == primary) - weights[channel]))
            })
        });
        let dot = |[r, g, b]: [i32; 3], pixel: [u8; N]| {
            r * i32::from(pixel[0]) + g * i32::from(pixel[1 % N]) + b * i32::from(pixel[2 % N])
        };
        let chroma_size = size.div_ceil(2);
        let padded_width = 2 * chroma_size.width;
        resize_buffer(planes, 6 * chroma_size.pixel_count())?;
        let (luma_plane, chroma_planes) = planes.split_at_mut(4 * chroma_size.pixel_count());
        let get_row = |y: usize| {
            &pixels.as_chunks::<N>().0[y.min(size.height - 1) * size.width..][..size.width]
        };
        vectorized!(for (y, luma_row) in luma_plane.chunks_mut(padded_width).enumerate() {
            for (luma, &pixel) in luma_row.iter_mut().zip(get_row(y)) {
                *luma = (black_level + ((dot(luma_factors, pixel) + HALF) >> FRACTION_BITS)) as u8;
            }
            luma_row[padded_width - 1] = luma_row[size.width - 1];
        });
        if N == 1 {
            chroma_planes.fill(NEUTRAL_CHROMA);
            return Ok(());
        }
        let mut column_sums = vec![0; padded_width];
        let chroma_rows = chroma_planes.chunks_mut(chroma_size.width);
        vectorized!(for (row_index, chroma_row) in chroma_rows.enumerate() {
            let factors = chroma_factors[row_index / chroma_size.height];
            let y = 2 * (row_index % chroma_size.height);
            for ((sum, &upper), &lower) in
                column_sums.iter_mut().zip(get_row(y)).zip(get_row(y + 1))
            {
                *sum = dot(factors, upper) + dot(factors, lower);
            }
            column_sums[padded_width - 1] = column_sums[size.width - 1];
            for (chroma, [left, right]) in chroma_row.iter_mut().zip(column_sums.as_chunks().0) {
                let mean = (left + right + 4 * HALF) >> (FRACTION_BITS + 2);
                *chroma = (i32::from(NEUTRAL_CHROMA) + mean) as u8;
            }
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK_SIZE: Size = Size { width: 2, height: 2 };
    /// Black, white, red, green and blue.
    const COLORS: [[u8; 3]; 5] = [[0; 3], [255; 3], [255, 0, 0], [0, 255, 0], [0, 0, 255]];

    fn encode_solid_block(encoding: YcbcrEncoding, color: [u8; 3]) -> Vec<u8> {
        let mut planes = Vec::new();
        encoding.convert_to_planes::<3>(&color.repeat(4), BLOCK_SIZE, &mut planes).unwrap();
        planes
    }

    fn assert_limited_range_samples(matrix: ColorMatrix, expected: [[u8; 3]; 5]) {
        let encoding = YcbcrEncoding { matrix, is_full_range: false };
        for (color, [y, cb, cr]) in COLORS.into_iter().zip(expected) {
            assert_eq!(encode_solid_block(encoding, color), [y, y, y, y, cb, cr], "{color:?}");
        }
    }

    #[test]
    fn bt_709_matches_the_standard_color_bars() {
        assert_limited_range_samples(
            BT_709,
            [[16, 128, 128], [235, 128, 128], [63, 102, 240], [173, 42, 26], [32, 240, 118]],
        );
    }

    #[test]
    fn bt_601_matches_the_standard_color_bars() {
        assert_limited_range_samples(
            BT_601,
            [[16, 128, 128], [235, 128, 128], [81, 90, 240], [145, 54, 34], [41, 240, 110]],
        );
    }

    #[test]
    fn round_trip_is_within_the_quantization_error() {
        /// Half a step of luma (0.58 levels) plus half a step of Cb (1.06 levels of blue), rounded.
        const MAX_ERROR_LEVELS: u8 = 2;
        for matrix in [BT_601, BT_709] {
            let encoding = YcbcrEncoding { matrix, is_full_range: false };
            for index in 0..216 {
                let color = [index / 36, index / 6 % 6, index % 6].map(|step| 51 * step);
                let mut rgb = [0; 12];
                encoding.convert_to_rgb(&encode_solid_block(encoding, color), BLOCK_SIZE, &mut rgb);
                for (actual, expected) in rgb.into_iter().zip(color.repeat(4)) {
                    assert!(actual.abs_diff(expected) <= MAX_ERROR_LEVELS, "{color:?}: {rgb:?}");
                }
            }
        }
    }
}

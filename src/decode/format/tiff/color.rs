//! Converts a TIFF's palette indices or YCbCr samples to RGB.

use tiff::tags::Tag;

use super::tags::{TiffDecoder, read_integers, read_rationals};
use crate::error::{Error, Result};
use crate::raster::SampleType;

pub(super) struct Palette {
    pub sample_type: SampleType,
    /// The RGB bytes for each index, after the index is scaled to 8 bits.
    colors: Vec<Vec<u8>>,
}

impl Palette {
    pub fn new(tiff: &mut TiffDecoder, bits: usize) -> Result<Self> {
        let color_map =
            read_integers(tiff, Tag::ColorMap).filter(|values| values.len() == 3 << bits);
        let color_map = color_map
            .ok_or_else(|| Error::damaged("the color map is missing or has the wrong length"))?;
        // Encoders store an 8-bit level in the high byte, in both bytes, or (a legacy bug) in the low byte.
        let eight_bit_scale = [256, 257, 1]
            .into_iter()
            .find(|&scale| color_map.iter().all(|value| value % scale == 0 && value / scale < 256));
        let encode_sample = |value: u32| {
            eight_bit_scale.map_or_else(
                || (value as u16).to_ne_bytes().into(),
                |scale| vec![(value / scale) as u8],
            )
        };
        let entry_count = 1 << bits;
        let encode_color = |level: usize| {
            (0..3)
                .flat_map(|channel| {
                    encode_sample(
                        color_map[channel * entry_count + level * (entry_count - 1) / 255],
                    )
                })
                .collect()
        };
        Ok(Self {
            sample_type: if eight_bit_scale.is_some() { SampleType::U8 } else { SampleType::U16 },
            colors: (0..256).map(encode_color).collect(),
        })
    }

    /// Fills `row` from pixels of `channel_count` bytes: an index and an optional alpha.
    pub fn expand_row(&self, indices: &[u8], channel_count: usize, row: &mut [u8]) {
        let sample_bytes = self.sample_type.byte_count();
        for (output, pixel) in row
            .chunks_exact_mut((channel_count + 2) * sample_bytes)
            .zip(indices.chunks_exact(channel_count))
        {
            let (color, alpha) = output.split_at_mut(3 * sample_bytes);
            color.copy_from_slice(&self.colors[usize::from(pixel[0])]);
            alpha.fill(pixel[channel_count - 1]);
        }
    }
}

/// The contribution of each level of Y, Cb and Cr to red, green and blue, in 16.16 fixed point.
pub(super) struct YCbCrConverter(Box<[[[i32; 3]; 256]; 3]>);

impl YCbCrConverter {
    pub fn new(tiff: &mut TiffDecoder) -> Self {
        const COEFFICIENTS: Tag = Tag::Unknown(529);
        const REFERENCE_BLACK_WHITE: Tag = Tag::Unknown(532);
        let [red, green, blue] = read_rationals(tiff, COEFFICIENTS)
            .and_then(|values| values.try_into().ok())
            .unwrap_or([0.299, 0.587, 0.114]);
        let reference_range =
            read_rationals(tiff, REFERENCE_BLACK_WHITE).and_then(|values| values.try_into().ok());
        let reference_range = reference_range.unwrap_or([0.0, 255.0, 128.0, 255.0, 128.0, 255.0]);
        let cr_to_red = 2.0 - 2.0 * red;
        let cb_to_blue = 2.0 - 2.0 * blue;
        let weights = [
            [1.0; 3],
            [0.0, -cb_to_blue * blue / green, cb_to_blue],
            [cr_to_red, -cr_to_red * red / green, 0.0],
        ];
        let compute_terms = |sample: usize, level: usize| {
            let black = reference_range[2 * sample];
            let white = reference_range[2 * sample + 1];
            let value =
                (level as f64 - black) / (white - black) * if sample == 0 { 255.0 } else { 127.0 };
            weights[sample].map(|weight| ((weight * value).clamp(-4096.0, 4096.0) * 65536.0) as i32)
        };
        Self(Box::new(std::array::from_fn(|sample| {
            std::array::from_fn(|level| compute_terms(sample, level))
        })))
    }

    /// Converts the first three of each `channel_count` samples in place.
    pub fn convert_row(&self, row: &mut [u8], channel_count: usize) {
        for pixel in row.chunks_exact_mut(channel_count) {
            let [y, cb, cr] = [0, 1, 2].map(|sample| self.0[sample][usize::from(pixel[sample])]);
            for channel in 0..3 {
                pixel[channel] =
                    ((y[channel] + cb[channel] + cr[channel] + 32768) >> 16).clamp(0, 255) as u8;
            }
        }
    }
}

/// Fills `row` with each pixel's luma and its block's chroma. `block_row` is the row index within the blocks.
pub(super) fn expand_chroma_blocks(
    blocks: &[u8],
    [block_width, block_height]: [usize; 2],
    block_row: usize,
    row: &mut [u8],
) {
    for (pixels, block) in row
        .as_chunks_mut()
        .0
        .chunks_mut(block_width)
        .zip(blocks.chunks_exact(block_width * block_height + 2))
    {
        for (pixel, &luma) in pixels.iter_mut().zip(&block[block_row * block_width..]) {
            *pixel =
                [luma, block[block_width * block_height], block[block_width * block_height + 1]];
        }
    }
}

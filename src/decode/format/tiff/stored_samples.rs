//! Decompresses a TIFF's samples without interpreting them as colors.
//!
//! The `tiff` crate rejects palettes and subsampled YCbCr, and corrupts rows from which it drops a spare sample. It
//! decodes any number of gray samples correctly, so the tags of every page are patched to say gray.

use std::io::Seek;

use tiff::tags::{ByteOrder, Tag};

use super::error::convert_error;
use super::fax;
use super::tags::{TiffDecoder, compression, open_ifd, photometric, read_integer};
use crate::decode::Input;
use crate::decode::patched_reader::BytePatch;
use crate::error::{Result, call_decoder};
use crate::runtime::allocate_zeroed;

pub(super) struct StoredSamples {
    pub samples: Vec<u8>,
    pub row_stride: usize,
    /// Zero unless the layout is planar.
    pub plane_stride: usize,
}

impl StoredSamples {
    /// Decodes IFD number `ifd_index`. With subsampled chroma, each row of the result is a row of blocks of
    /// `block_width` by `block_height` pixels. A block has its luma samples, then Cb and Cr.
    pub fn decode(
        input: &Input,
        ifd_index: usize,
        [block_width, block_height]: [u32; 2],
    ) -> Result<Self> {
        const LOWEST_BIT_FIRST: u32 = 2;
        let mut tiff = open_ifd(input, Vec::new(), ifd_index)?;
        let compression = read_integer(&mut tiff, Tag::Compression);
        let reverses_bits = read_integer(&mut tiff, Tag::FillOrder) == Some(LOWEST_BIT_FIRST)
            && compression != Some(compression::JPEG);
        if let Some(compression::MODIFIED_HUFFMAN | compression::GROUP_3) = compression {
            let samples = fax::decode(input, &mut tiff, reverses_bits)?;
            let (width, _) = call_decoder(|| tiff.dimensions(), convert_error)?;
            return Ok(Self { samples, row_stride: (width as usize).div_ceil(8), plane_stride: 0 });
        }
        let mut overrides = vec![(Tag::PhotometricInterpretation, photometric::BLACK_IS_ZERO)];
        if block_width * block_height > 1 {
            let width_tags = [Tag::ImageWidth, Tag::TileWidth]
                .map(|tag| (tag, block_width, block_width * block_height + 2));
            let height_tags = [Tag::ImageLength, Tag::TileLength, Tag::RowsPerStrip]
                .map(|tag| (tag, block_height, 1));
            for (tag, block_pixels, block_bytes) in width_tags.into_iter().chain(height_tags) {
                overrides.extend(read_integer(&mut tiff, tag).map(|pixels| {
                    (tag, pixels.div_ceil(block_pixels).saturating_mul(block_bytes))
                }));
            }
            overrides.extend([(Tag::SamplesPerPixel, 1), (Tag::BitsPerSample, 8)]);
        }
        let mut tiff =
            open_ifd(input, create_tag_patches(input, &mut tiff, &overrides)?, ifd_index)?;
        // The tags have been parsed, so bit reversal can start. Rewinding discards the bytes that are already
        // buffered.
        tiff.inner().get_mut().reverses_bits = reverses_bits;
        tiff.inner().rewind()?;

        let layout = call_decoder(|| tiff.image_buffer_layout(), convert_error)?;
        let mut samples = allocate_zeroed(layout.complete_len)?;
        call_decoder(|| tiff.read_image_bytes(&mut samples), convert_error)?;
        let [row_stride, plane_stride] =
            [layout.row_stride, layout.plane_stride].map(|stride| stride.map_or(0, usize::from));
        Ok(Self {
            samples,
            row_stride,
            plane_stride: if layout.planes > 1 { plane_stride } else { 0 },
        })
    }
}

/// Returns the patches that set the tags of the current IFD to the values in `overrides`.
fn create_tag_patches(
    input: &Input,
    tiff: &mut TiffDecoder,
    overrides: &[(Tag, u32)],
) -> Result<Vec<BytePatch>> {
    const SHORT: u64 = 3;
    const LONG: u64 = 4;
    let is_big_endian = tiff.byte_order() == ByteOrder::BigEndian;
    let encode_field = |value: u64, length: usize| match is_big_endian {
        true => value.to_be_bytes()[8 - length..].to_vec(),
        false => value.to_le_bytes()[..length].to_vec(),
    };
    // An IFD is an entry count and its entries. An entry is a tag, a type, a count and a value.
    let is_big_tiff = input.read_prefix(4)?.contains(&b'+');
    let (count_bytes, word_bytes) = if is_big_tiff { (8, 8) } else { (2, 4) };
    let ifd_offset = tiff.ifd_pointer().map_or(0, |pointer| pointer.0);
    let entry_bytes = 4 + 2 * word_bytes;
    call_decoder(|| tiff.goto_offset_u64(ifd_offset), Into::into)?;
    let entry_count = if is_big_tiff { tiff.read_long8()? } else { tiff.read_short()?.into() };
    let entries = input
        .read_range(ifd_offset + count_bytes, entry_count.saturating_mul(entry_bytes as u64))?;
    let located_entries =
        (ifd_offset + count_bytes + 2..).step_by(entry_bytes).zip(entries.chunks(entry_bytes));
    let create_patch = |(type_offset, entry): (u64, &[u8])| {
        let &(_, value) = overrides
            .iter()
            .find(|(tag, _)| entry.starts_with(&encode_field(tag.to_u16().into(), 2)))?;
        let (field_type, length) = if value <= u16::MAX.into() { (SHORT, 2) } else { (LONG, 4) };
        Some(BytePatch {
            offset: type_offset,
            bytes: [
                encode_field(field_type, 2),
                encode_field(1, word_bytes),
                encode_field(value.into(), length),
            ]
            .concat(),
        })
    };
    Ok(located_entries.filter_map(create_patch).collect())
}

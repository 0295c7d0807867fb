//! Decodes Group 3 and Modified Huffman strips, which the `tiff` crate does not support.

use hayro_ccitt::{DecodeSettings, EncodingMode};
use tiff::tags::Tag;

use super::error::{convert_error, create_unsupported_error};
use super::tags::{TiffDecoder, compression, read_integer, read_integers};
use crate::decode::Input;
use crate::error::{Error, Result, call_decoder};
use crate::runtime::allocate_zeroed;

/// Returns the image at 1 bit per pixel, with each row padded to a whole byte.
pub(super) fn decode(
    input: &Input,
    tiff: &mut TiffDecoder,
    reverses_bits: bool,
) -> Result<Vec<u8>> {
    const T4_OPTIONS: Tag = Tag::Unknown(292);
    let (width, height) = call_decoder(|| tiff.dimensions(), convert_error)?;
    let strips =
        read_integers(tiff, Tag::StripOffsets).zip(read_integers(tiff, Tag::StripByteCounts));
    let (offsets, lengths) = strips.ok_or_else(|| create_unsupported_error("tiled Group 3"))?;
    // Modified Huffman has the codes of Group 3, with byte-aligned rows and no end-of-line codes.
    let has_end_of_line_codes = read_integer(tiff, Tag::Compression) == Some(compression::GROUP_3);
    let is_two_dimensional = has_end_of_line_codes
        && read_integer(tiff, T4_OPTIONS).is_some_and(|options| options & 1 == 1);
    let row_stride = (width as usize).div_ceil(8);
    let mut samples = allocate_zeroed(row_stride * height as usize)?;
    let strip_buffers =
        samples.chunks_mut(row_stride * tiff.chunk_dimensions().1.min(height) as usize);
    for (strip_buffer, (offset, length)) in strip_buffers.zip(offsets.into_iter().zip(lengths)) {
        let mut encoded = input.read_range(offset.into(), length.into())?;
        if reverses_bits {
            for byte in &mut encoded {
                *byte = byte.reverse_bits();
            }
        }
        let settings = DecodeSettings {
            columns: width,
            rows: (strip_buffer.len() / row_stride) as u32,
            end_of_block: false,
            end_of_line: has_end_of_line_codes,
            rows_are_byte_aligned: !has_end_of_line_codes,
            encoding: if is_two_dimensional {
                EncodingMode::Group3_2D
            } else {
                EncodingMode::Group3_1D
            },
            strict: true,
            cancel: None,
        };
        let mut writer = StripWriter { rows: strip_buffer.chunks_mut(row_stride), width };
        call_decoder(|| hayro_ccitt::decode(&encoded, &mut writer, &settings), Error::damaged)?;
        if writer.rows.next().is_some() {
            return Err(Error::damaged("a strip has too few rows"));
        }
    }
    Ok(samples)
}

/// Writes the fax decoder's rows into a strip. A black pixel is a set bit.
struct StripWriter<'a> {
    rows: std::slice::ChunksMut<'a, u8>,
    width: u32,
}

impl hayro_ccitt::Decoder for StripWriter<'_> {
    fn push_row(&mut self, changes: &[u32]) {
        let Some(row) = self.rows.next() else { return };
        let black_columns = changes
            .chunks(2)
            .flat_map(|run| run[0]..run.get(1).map_or(self.width, |&end| end.min(self.width)));
        for x in black_columns {
            row[x as usize / 8] |= 0x80 >> (x % 8);
        }
    }
}

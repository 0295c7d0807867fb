//! Opens an image file directory (IFD) of a TIFF, and reads its tags.

use std::io::BufReader;

use tiff::decoder::Limits;
use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use super::error::convert_error;
use crate::decode::Input;
use crate::decode::patched_reader::{BytePatch, PatchedReader};
use crate::error::{Result, call_decoder};

pub(super) type TiffDecoder = tiff::decoder::Decoder<BufReader<PatchedReader>>;

/// Values of the `Compression` tag.
pub(super) mod compression {
    pub const MODIFIED_HUFFMAN: u32 = 2;
    pub const GROUP_3: u32 = 3;
    pub const GROUP_4: u32 = 4;
    pub const JPEG: u32 = 7;
}

/// Values of the `PhotometricInterpretation` tag.
pub(super) mod photometric {
    pub const WHITE_IS_ZERO: u32 = 0;
    pub const BLACK_IS_ZERO: u32 = 1;
    pub const RGB: u32 = 2;
    pub const PALETTE: u32 = 3;
    pub const MASK: u32 = 4;
    pub const SEPARATED: u32 = 5;
    pub const YCBCR: u32 = 6;
}

/// Returns a decoder that is positioned at IFD number `ifd_index`.
pub(super) fn open_ifd(
    input: &Input,
    patches: Vec<BytePatch>,
    ifd_index: usize,
) -> Result<TiffDecoder> {
    // No tag value or compressed strip is longer than the file. The decoder counts one `Value` for each byte of a
    // tag.
    let mut limits = Limits::unlimited();
    limits.intermediate_buffer_size = input.get_byte_count()? as usize;
    limits.ifd_value_size = limits.intermediate_buffer_size;
    limits.decoding_buffer_size =
        limits.intermediate_buffer_size.saturating_mul(size_of::<Value>());
    let open = || {
        let mut tiff = TiffDecoder::new(PatchedReader::open(input, patches))?.with_limits(limits);
        (0..ifd_index).try_for_each(|_| tiff.next_image()).map(|()| tiff)
    };
    call_decoder(open, convert_error)
}

pub(super) fn read_integers(tiff: &mut TiffDecoder, tag: Tag) -> Option<Vec<u32>> {
    tiff.find_tag_unsigned_vec(tag).ok()?
}

/// Returns the first value of `tag`.
pub(super) fn read_integer(tiff: &mut TiffDecoder, tag: Tag) -> Option<u32> {
    read_integers(tiff, tag)?.first().copied()
}

pub(super) fn read_rationals(tiff: &mut TiffDecoder, tag: Tag) -> Option<Vec<f64>> {
    let to_f64 = |value: &Value| match *value {
        Value::Rational(numerator, denominator) => {
            Some(f64::from(numerator) / f64::from(denominator))
        }
        _ => value.clone().into_u32().ok().map(f64::from),
    };
    match tiff.get_tag(tag).ok()? {
        Value::List(values) => values.iter().map(to_f64).collect(),
        value => Some(vec![to_f64(&value)?]),
    }
}

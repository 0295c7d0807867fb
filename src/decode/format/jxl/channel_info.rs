//! Reads the names and bit depths of the extra channels from a JPEG XL image header (ISO/IEC 18181-1).
//!
//! The `jxl` crate parses and validates these fields, but does not expose them.

pub(super) struct ChannelInfo {
    /// Empty if the channel is unnamed.
    pub name: String,
    pub bits_per_sample: u32,
}

/// The encoding of a `U32` field. A 2-bit selector picks an entry, and the value is `offset` plus the next `bit_count`
/// bits, for an entry `(offset, bit_count)`.
type U32Encoding = [(u32, u32); 4];

const DIMENSION: U32Encoding = [(1, 9), (1, 13), (1, 18), (1, 30)];
const PREVIEW_DIMENSION_DIV_8: U32Encoding = [(16, 0), (32, 0), (1, 5), (33, 9)];
const PREVIEW_DIMENSION: U32Encoding = [(1, 6), (65, 8), (321, 10), (1345, 12)];
const TICK_RATE_NUMERATOR: U32Encoding = [(100, 0), (1000, 0), (1, 10), (1, 30)];
const TICK_RATE_DENOMINATOR: U32Encoding = [(1, 0), (1001, 0), (1, 8), (1, 10)];
const LOOP_COUNT: U32Encoding = [(0, 0), (0, 3), (0, 16), (0, 32)];
const INTEGER_BITS: U32Encoding = [(8, 0), (10, 0), (12, 0), (1, 6)];
const FLOAT_BITS: U32Encoding = [(32, 0), (16, 0), (24, 0), (1, 6)];
const CHANNEL_COUNT: U32Encoding = [(0, 0), (1, 0), (2, 4), (1, 12)];
const CHANNEL_TYPE: U32Encoding = [(0, 0), (1, 0), (2, 4), (18, 6)];
const DIMENSION_SHIFT: U32Encoding = [(0, 0), (3, 0), (4, 0), (1, 3)];
const NAME_LENGTH: U32Encoding = [(0, 0), (0, 4), (16, 5), (48, 10)];
const CFA_CHANNEL: U32Encoding = [(1, 0), (0, 2), (3, 4), (19, 8)];

/// Returns the extra channels of `codestream` in order, or `None` if it ends inside the header.
pub(super) fn read_channel_info(codestream: &[u8]) -> Option<Vec<ChannelInfo>> {
    let mut reader = BitReader { bytes: codestream, bit_offset: 0 };
    let _signature = reader.read_bits(16)?;
    reader.skip_image_size()?;
    let is_default = reader.read_flag()?;
    if is_default {
        return Some(Vec::new());
    }
    let has_extra_fields = reader.read_flag()?;
    if has_extra_fields {
        reader.skip_extra_fields()?;
    }
    let _color_bits = reader.read_bit_depth()?;
    let _fits_16_bit_buffers = reader.read_flag()?;
    (0..reader.read_u32(CHANNEL_COUNT)?).map(|_| reader.read_channel()).collect()
}

/// Reads bits, least significant first.
struct BitReader<'a> {
    bytes: &'a [u8],
    bit_offset: usize,
}

impl BitReader<'_> {
    fn read_flag(&mut self) -> Option<bool> {
        let bit = self.bytes.get(self.bit_offset / 8)? >> (self.bit_offset % 8) & 1;
        self.bit_offset += 1;
        Some(bit == 1)
    }

    fn read_bits(&mut self, bit_count: u32) -> Option<u32> {
        (0..bit_count)
            .try_fold(0, |value, index| Some(value | u32::from(self.read_flag()?) << index))
    }

    fn read_u32(&mut self, encoding: U32Encoding) -> Option<u32> {
        let (offset, bit_count) = encoding[self.read_bits(2)? as usize];
        Some(offset + self.read_bits(bit_count)?)
    }

    fn skip_image_size(&mut self) -> Option<()> {
        self.skip_size(
            |reader, is_div_8| {
                if is_div_8 { reader.read_bits(5) } else { reader.read_u32(DIMENSION) }
            },
        )
    }

    /// Skips a height, an aspect ratio code and, if that code is 0, a width.
    fn skip_size(&mut self, read_dimension: impl Fn(&mut Self, bool) -> Option<u32>) -> Option<()> {
        let is_div_8 = self.read_flag()?;
        read_dimension(self, is_div_8)?;
        if self.read_bits(3)? == 0 {
            read_dimension(self, is_div_8)?;
        }
        Some(())
    }

    fn skip_extra_fields(&mut self) -> Option<()> {
        let _orientation = self.read_bits(3)?;
        let has_intrinsic_size = self.read_flag()?;
        if has_intrinsic_size {
            self.skip_image_size()?;
        }
        let has_preview = self.read_flag()?;
        if has_preview {
            self.skip_size(|reader, is_div_8| {
                reader.read_u32(if is_div_8 { PREVIEW_DIMENSION_DIV_8 } else { PREVIEW_DIMENSION })
            })?;
        }
        let has_animation = self.read_flag()?;
        if has_animation {
            for encoding in [TICK_RATE_NUMERATOR, TICK_RATE_DENOMINATOR, LOOP_COUNT] {
                self.read_u32(encoding)?;
            }
            let _has_timecodes = self.read_flag()?;
        }
        Some(())
    }

    fn read_bit_depth(&mut self) -> Option<u32> {
        let is_float = self.read_flag()?;
        if !is_float {
            return self.read_u32(INTEGER_BITS);
        }
        let bits_per_sample = self.read_u32(FLOAT_BITS)?;
        let _exponent_bits = self.read_bits(4)?;
        Some(bits_per_sample)
    }

    fn read_channel(&mut self) -> Option<ChannelInfo> {
        const ALPHA: u32 = 0;
        const SPOT_COLOR: u32 = 2;
        const COLOR_FILTER_ARRAY: u32 = 5;
        let is_default_alpha = self.read_flag()?;
        if is_default_alpha {
            return Some(ChannelInfo { name: String::new(), bits_per_sample: 8 });
        }
        let channel_type = self.read_u32(CHANNEL_TYPE)?;
        let bits_per_sample = self.read_bit_depth()?;
        self.read_u32(DIMENSION_SHIFT)?;
        let name: Vec<u8> = (0..self.read_u32(NAME_LENGTH)?)
            .map(|_| Some(self.read_bits(8)? as u8))
            .collect::<Option<_>>()?;
        match channel_type {
            // The premultiplication flag.
            ALPHA => self.bit_offset += 1,
            // Red, green, blue and solidity, as 16-bit floats.
            SPOT_COLOR => self.bit_offset += 4 * 16,
            COLOR_FILTER_ARRAY => _ = self.read_u32(CFA_CHANNEL)?,
            _ => {}
        }
        Some(ChannelInfo { name: String::from_utf8_lossy(&name).into_owned(), bits_per_sample })
    }
}

//! Extracts the codestream and the EXIF block from a JPEG XL file (ISO/IEC 18181-2).

use std::io::Read;

use crate::error::Result;
use crate::runtime::allocate_capacity;

const CODESTREAM_SIGNATURE: [u8; 2] = [0xff, 0x0a];
/// A signature box, a file type box, a level box that says 10, and the header of a codestream box of unbounded length.
const LEVEL_10_HEADER: &[u8] = b"\0\0\0\x0cJXL \r\n\x87\n\
                                 \0\0\0\x14ftypjxl \0\0\0\0jxl \
                                 \0\0\0\x09jxll\x0a\
                                 \0\0\0\0jxlc";
/// Limits decompression, so that a small file cannot exhaust memory. The density is near the start of the block.
const MAX_EXIF_BYTES: u64 = 1 << 20;

/// A codestream in a container that declares conformance level 10.
///
/// The decoder limits any other file to level 5, but encoders do not always declare the level that a file needs. For
/// example, cjxl writes animations of more than 120 frames per second with no level.
pub(super) struct Level10File(Vec<u8>);

impl Level10File {
    fn from_codestream_parts(parts: &[&[u8]]) -> Result<Self> {
        let codestream_bytes: usize = parts.iter().map(|part| part.len()).sum();
        let mut bytes = allocate_capacity(LEVEL_10_HEADER.len() + codestream_bytes)?;
        bytes.extend_from_slice(LEVEL_10_HEADER);
        for part in parts {
            bytes.extend_from_slice(part);
        }
        Ok(Self(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn codestream(&self) -> &[u8] {
        &self.0[LEVEL_10_HEADER.len()..]
    }
}

/// Returns the codestream of `file`, and its EXIF block starting at the TIFF header.
///
/// Bytes after the last valid box are ignored. A truncated codestream is left for the decoder to report.
pub(super) fn parse_file(file: &[u8]) -> Result<(Level10File, Option<Vec<u8>>)> {
    /// Set in the index of the last partial codestream box.
    const LAST_PART_FLAG: u32 = 1 << 31;
    if file.starts_with(&CODESTREAM_SIGNATURE) {
        return Ok((Level10File::from_codestream_parts(&[file])?, None));
    }
    let mut indexed_parts = Vec::new();
    let mut exif = None;
    let mut remaining = file;
    while let Some((box_type, payload)) = read_box(&mut remaining) {
        match (&box_type, payload.split_first_chunk()) {
            (b"jxlc", _) => indexed_parts.push((0, payload)),
            (b"jxlp", Some((&index, part))) => {
                indexed_parts.push((u32::from_be_bytes(index) & !LAST_PART_FLAG, part))
            }
            (b"Exif", _) if exif.is_none() => exif = read_exif(payload),
            (b"brob", Some((b"Exif", compressed))) if exif.is_none() => {
                exif = read_exif(brotli_decompressor::Decompressor::new(compressed, 4096))
            }
            _ => {}
        }
    }
    // Partial codestream boxes may be stored out of order. Those after a missing index are unusable.
    indexed_parts.sort_by_key(|&(index, _)| index);
    let parts: Vec<_> = (0..)
        .zip(indexed_parts)
        .map_while(|(expected_index, (index, part))| (index == expected_index).then_some(part))
        .collect();
    Ok((Level10File::from_codestream_parts(&parts)?, exif))
}

/// Removes the first box from `bytes`, and returns its type and as much of its payload as is present.
fn read_box<'a>(bytes: &mut &'a [u8]) -> Option<([u8; 4], &'a [u8])> {
    const UNBOUNDED: u32 = 0;
    const HAS_64_BIT_SIZE: u32 = 1;
    let size = u32::from_be_bytes(take_array(bytes)?);
    let box_type = take_array(bytes)?;
    let payload_bytes = match size {
        UNBOUNDED => u64::MAX,
        HAS_64_BIT_SIZE => u64::from_be_bytes(take_array(bytes)?).checked_sub(16)?,
        _ => u64::from(size).checked_sub(8)?,
    };
    Some((box_type, bytes.split_off(..payload_bytes.min(bytes.len() as u64) as usize)?))
}

fn take_array<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

/// Reads the payload of an `Exif` box, which starts with the offset of the TIFF header.
fn read_exif(payload: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    payload.take(MAX_EXIF_BYTES).read_to_end(&mut bytes).ok()?;
    let (&offset, block) = bytes.split_first_chunk()?;
    Some(block.get(u32::from_be_bytes(offset) as usize..)?.to_vec())
}

//! The stamp of a PNG: a private chunk before the image data.
//!
//! The chunk's data is a 128-bit fingerprint, big-endian, and nothing else: no version, date, path or device. The look
//! follows in a text chunk, which other programs can show and optimisers keep.

use std::io::{self, Read, Seek};

use bstr::ByteSlice;

use crate::decode::Input;
use crate::decode::png_chunks::{ChunkReader, SIGNATURE};

/// The letter cases mean ancillary, private and unsafe to copy, so an editor that changes the pixels drops the chunk.
pub(in crate::encode) const CHUNK_TYPE: [u8; 4] = *b"haTC";
/// The keyword of the tEXt chunk that holds the look, with its null separator.
pub(in crate::encode) const LOOK_KEYWORD: &[u8] = b"crosshatch\0";

/// Advances to the stamp chunk and returns its data. Fails if IDAT comes first.
fn read_stamp(chunks: &mut ChunkReader<impl Read + Seek>) -> io::Result<Vec<u8>> {
    loop {
        match chunks.next_chunk()? {
            Some(CHUNK_TYPE) => return chunks.read_data(),
            Some(chunk_type) if &chunk_type != b"IDAT" => drop(chunks.read_data()?),
            _ => return Err(io::ErrorKind::NotFound.into()),
        }
    }
}

pub(super) fn read_look(input: &Input) -> Option<Vec<u8>> {
    let mut chunks = ChunkReader::new(input.create_reader()).ok()?;
    loop {
        if &chunks.next_chunk().ok()?? == b"tEXt"
            && let Some(look) = chunks.read_data().ok()?.strip_prefix(LOOK_KEYWORD)
        {
            return Some(look.into());
        }
    }
}

pub(super) fn has_stamp(input: &Input) -> bool {
    ChunkReader::new(input.create_reader()).and_then(|mut chunks| read_stamp(&mut chunks)).is_ok()
}

/// Returns whether the file is an output that lost its stamp in a power cut.
///
/// Disk blocks that were never written are missing or read as zeros. So the file is either a prefix of a PNG header
/// followed only by zeros, or it starts with a zeroed block and ends with zeros or the end marker of a PNG or an SVG.
pub(super) fn is_truncated(input: &Input) -> bool {
    /// An upper bound on the bytes up to the end of the stamp, including a full palette.
    const MAX_HEADER_BYTES: u64 = 1200;
    const DISK_BLOCK_BYTES: usize = 512;
    let check = || {
        let prefix = input.read_prefix(MAX_HEADER_BYTES).ok()?;
        let written = &prefix[..prefix.rfind_not_byteset([0]).map_or(0, |last| last + 1)];
        if prefix.len() > DISK_BLOCK_BYTES && prefix[..DISK_BLOCK_BYTES] == [0; DISK_BLOCK_BYTES] {
            let suffix = input.read_range(input.get_byte_count().ok()? - 8, 8).ok()?;
            return Some(
                suffix == [0; 8] || suffix.starts_with(b"IEND") || suffix.ends_with(b"</svg>\n"),
            );
        }
        let starts_as_png = written.starts_with(&SIGNATURE) || SIGNATURE.starts_with(written);
        let is_zero_filled =
            input.create_reader().bytes().skip(prefix.len()).all(|byte| matches!(byte, Ok(0)));
        Some(starts_as_png && !written.contains_str("IDAT") && is_zero_filled)
    };
    check().unwrap_or(false)
}

/// Returns whether the file has `fingerprint`, and every chunk up to IEND has a valid CRC.
pub(super) fn is_current(input: &Input, fingerprint: u128) -> bool {
    let check = || {
        let mut chunks = ChunkReader::new(input.create_reader())?;
        let is_match = read_stamp(&mut chunks)? == fingerprint.to_be_bytes();
        while is_match && chunks.next_chunk()?.is_some() {
            chunks.read_data()?;
        }
        io::Result::Ok(is_match)
    };
    check().unwrap_or(false)
}

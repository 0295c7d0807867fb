//! The stamp of a video or a GIF: a trailer in an MP4 `free` box, a Matroska Void element or a GIF comment.
//!
//! Players skip all three. The trailer is `crosshatch look LOOK `, followed by the fixed-length footer
//! `crosshatch 1 FINGERPRINT CHECKSUM`. The checksum covers every byte before the footer, and so detects an edited or
//! corrupt file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use bstr::ByteSlice;

use crate::decode::{Input, hash_reader, is_truncated_container};
use crate::encode::Container;

/// Near the start of the file, as the video track's handler name or a GIF's comment. It identifies an output whose
/// trailer has been cut off.
pub(crate) const HEADER_MARKER: &str = "crosshatch";
/// An upper bound on the bytes up to the end of that marker.
const MAX_HEADER_BYTES: u64 = 4096;
const LOOK_PREFIX: &str = "crosshatch look ";
const FOOTER_PREFIX: &str = "crosshatch 1 ";
/// The prefix, 32 hexadecimal digits of fingerprint, a space, and 16 of checksum.
const FOOTER_BYTES: u8 = FOOTER_PREFIX.len() as u8 + 32 + 1 + 16;

const MP4_BOX_HEADER_BYTES: u32 = 8;
const EBML_VOID_ID: u8 = 0xec;
/// The marker bit of a 4-byte EBML length.
const EBML_LENGTH_MARKER: u32 = 1 << 28;
/// The extension introducer and the comment label.
const GIF_COMMENT_START: [u8; 2] = [0x21, 0xfe];
/// A GIF comment consists of sub-blocks of at most this length, each preceded by a length byte.
const GIF_BLOCK_BYTES: u8 = 255;
/// The comment's block terminator and the GIF's end marker. No other container has bytes after the footer.
const GIF_END: [u8; 2] = [0, 0x3b];

struct Footer {
    /// The position of `FOOTER_PREFIX` in the file.
    offset: u64,
    /// `None` if the field is not hexadecimal, as for `checksum`.
    fingerprint: Option<u128>,
    checksum: Option<u128>,
}

fn compute_checksum(reader: impl Read) -> io::Result<u64> {
    Ok(hash_reader(reader)?.digest())
}

/// Appends the trailer to the complete video or GIF in `file`.
pub(crate) fn append_trailer(
    mut file: &File,
    container: Container,
    fingerprint: u128,
    look: &str,
) -> io::Result<()> {
    let mut look = format!("{LOOK_PREFIX}{look} ").into_bytes();
    let payload_bytes = look.len() as u32 + u32::from(FOOTER_BYTES);
    let before_footer = match container {
        Container::Mp4 | Container::Mov => {
            [&(MP4_BOX_HEADER_BYTES + payload_bytes).to_be_bytes()[..], b"free", &look].concat()
        }
        Container::Mkv | Container::WebM => {
            let length = (EBML_LENGTH_MARKER | payload_bytes).to_be_bytes();
            let void = [&[EBML_VOID_ID][..], &length, &look].concat();
            extend_segment(file, void.len() as u64 + u64::from(FOOTER_BYTES))?;
            void
        }
        Container::Gif => {
            look.resize(look.len().next_multiple_of(GIF_BLOCK_BYTES.into()), b' ');
            let blocks: Vec<_> = look.chunks(GIF_BLOCK_BYTES.into()).collect();
            let blocks = blocks.join(&GIF_BLOCK_BYTES);
            [&GIF_COMMENT_START[..], &[GIF_BLOCK_BYTES], &blocks, &[FOOTER_BYTES]].concat()
        }
    };
    // A GIF's comment overwrites the end marker, which is written again after the footer.
    let is_gif = container == Container::Gif;
    let after_footer: &[u8] = if is_gif { &GIF_END } else { &[] };
    file.seek(SeekFrom::End(if is_gif { -1 } else { 0 }))?;
    file.write_all(&before_footer)?;
    file.rewind()?;
    let checksum = compute_checksum(file)?;
    let footer = format!("{FOOTER_PREFIX}{fingerprint:032x} {checksum:016x}");
    file.write_all(&[footer.as_bytes(), after_footer].concat())
}

/// Rewrites the length of a Matroska file's only Segment to end `extra_bytes` past the current end of the file.
/// Players report data outside the Segment as an error.
fn extend_segment(mut file: &File, extra_bytes: u64) -> io::Result<()> {
    /// The Segment ID, and the marker byte of an 8-byte length, which is the form that ffmpeg always writes.
    const SEGMENT_START: [u8; 5] = [0x18, 0x53, 0x80, 0x67, 0x01];
    const LENGTH_VALUE_BYTES: u64 = 7;
    let mut prefix = [0; 128];
    file.rewind()?;
    file.read_exact(&mut prefix)?;
    let segment_offset = prefix.find(SEGMENT_START).ok_or(io::ErrorKind::InvalidData)?;
    let length_offset =
        file.seek(SeekFrom::Start((segment_offset + SEGMENT_START.len()) as u64))?;
    let length = file.metadata()?.len() + extra_bytes - (length_offset + LENGTH_VALUE_BYTES);
    file.write_all(&length.to_be_bytes()[1..])
}

fn read_footer(input: &Input) -> Option<Footer> {
    let footer_bytes = usize::from(FOOTER_BYTES);
    let suffix_offset =
        input.get_byte_count().ok()?.saturating_sub((footer_bytes + GIF_END.len()) as u64);
    let suffix = input.read_range(suffix_offset, u64::MAX).ok()?;
    let start = suffix.find(FOOTER_PREFIX)?;
    let text = suffix.get(start + FOOTER_PREFIX.len()..start + footer_bytes)?.to_str().ok()?;
    let mut fields = text.split(' ').map(|field| u128::from_str_radix(field, 16).ok());
    Some(Footer {
        offset: suffix_offset + start as u64,
        fingerprint: fields.next().flatten(),
        checksum: fields.next().flatten(),
    })
}

/// Returns the look and its padding, if it starts within `max_bytes` before the footer.
pub(super) fn read_look(input: &Input, max_bytes: u64) -> Option<Vec<u8>> {
    let end = read_footer(input)?.offset;
    let mut bytes = input.read_range(end.saturating_sub(max_bytes), end.min(max_bytes)).ok()?;
    // Remove the length bytes of GIF sub-blocks. The value 255 never occurs in UTF-8.
    bytes.retain(|&byte| byte != GIF_BLOCK_BYTES);
    Some(bytes[bytes.rfind(LOOK_PREFIX)? + LOOK_PREFIX.len()..].into())
}

/// Returns whether `input` ends with a trailer. The checksum is not verified.
pub(super) fn has_trailer(input: &Input) -> bool {
    read_footer(input).is_some()
}

/// Returns whether `input` starts as an output does, and ends before its container says that it does.
pub(super) fn is_truncated(input: &Input) -> bool {
    let Ok(prefix) = input.read_prefix(MAX_HEADER_BYTES) else { return false };
    let lacks_gif_end = || {
        let end_offset = input.get_byte_count().map_or(0, |count| count - GIF_END.len() as u64);
        input.read_range(end_offset, u64::MAX).is_ok_and(|suffix| suffix != GIF_END)
    };
    prefix.contains_str(HEADER_MARKER)
        && !has_trailer(input)
        && if prefix.starts_with(b"GIF") { lacks_gif_end() } else { is_truncated_container(input) }
}

/// Returns `None` if there is no trailer, or its checksum does not match.
pub(super) fn read_verified_fingerprint(input: &Input) -> Option<u128> {
    let footer = read_footer(input)?;
    let fingerprint = footer.fingerprint?;
    let actual_checksum =
        compute_checksum(input.create_unbuffered_reader().take(footer.offset)).ok()?;
    (footer.checksum == Some(actual_checksum.into())).then_some(fingerprint)
}

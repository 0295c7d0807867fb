//! A minimal Matroska (RFC 9559) muxer, which pipes raw frames to ffmpeg with a timestamp for each.

use crate::geometry::Size;

/// Returns the EBML `id`, followed by `length` as an 8-byte variable-size integer.
fn encode_element_header(id: u32, length: usize) -> Vec<u8> {
    let id = &id.to_be_bytes()[id.leading_zeros() as usize / 8..];
    [id, &(1 << 56 | length as u64).to_be_bytes()].concat()
}

fn encode_element(id: u32, content: &[&[u8]]) -> Vec<u8> {
    let content = content.concat();
    [encode_element_header(id, content.len()), content].concat()
}

fn encode_uint(id: u32, value: u64) -> Vec<u8> {
    encode_element(id, &[&value.to_be_bytes()])
}

fn to_nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9).round() as u64
}

/// The layout of a frame's 8-bit samples.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RawFormat {
    Ycbcr420,
    Gray,
    Rgb,
    Rgba,
}

/// Returns the bytes before the first frame. `frame_seconds` is the nominal frame duration.
pub(super) fn encode_stream_header(size: Size, format: RawFormat, frame_seconds: f64) -> Vec<u8> {
    const EBML: u32 = 0x1a45_dfa3;
    const DOC_TYPE: u32 = 0x4282;
    const SEGMENT: u32 = 0x1853_8067;
    const UNKNOWN_LENGTH: usize = (1 << 56) - 1;
    const INFO: u32 = 0x1549_a966;
    const TIMESTAMP_SCALE: u32 = 0x2a_d7b1;
    const TRACKS: u32 = 0x1654_ae6b;
    const TRACK_ENTRY: u32 = 0xae;
    const TRACK_NUMBER: u32 = 0xd7;
    const TRACK_TYPE: u32 = 0x83;
    const CODEC_ID: u32 = 0x86;
    const DEFAULT_DURATION: u32 = 0x23_e383;
    const VIDEO: u32 = 0xe0;
    const PIXEL_WIDTH: u32 = 0xb0;
    const PIXEL_HEIGHT: u32 = 0xba;
    const UNCOMPRESSED_FOUR_CC: u32 = 0x2e_b524;
    let four_cc = match format {
        RawFormat::Ycbcr420 => b"I420",
        RawFormat::Gray => b"Y800",
        RawFormat::Rgb => b"RGB\x18",
        RawFormat::Rgba => b"RGBA",
    };
    let video = [
        encode_uint(PIXEL_WIDTH, size.width as u64),
        encode_uint(PIXEL_HEIGHT, size.height as u64),
        encode_element(UNCOMPRESSED_FOUR_CC, &[four_cc]),
    ];
    let track = [
        encode_uint(TRACK_NUMBER, 1),
        encode_uint(TRACK_TYPE, 1),
        encode_element(CODEC_ID, &[b"V_UNCOMPRESSED"]),
        encode_uint(DEFAULT_DURATION, to_nanoseconds(frame_seconds)),
        encode_element(VIDEO, &[&video.concat()]),
    ];
    [
        encode_element(EBML, &[&encode_element(DOC_TYPE, &[b"matroska"])]),
        encode_element_header(SEGMENT, UNKNOWN_LENGTH),
        encode_element(INFO, &[&encode_uint(TIMESTAMP_SCALE, 1)]),
        encode_element(TRACKS, &[&encode_element(TRACK_ENTRY, &[&track.concat()])]),
    ]
    .concat()
}

/// Returns the Cluster and SimpleBlock headers for a frame of `frame_bytes` with the timestamp `seconds`.
pub(super) fn encode_frame_header(seconds: f64, frame_bytes: usize) -> Vec<u8> {
    const CLUSTER: u32 = 0x1f43_b675;
    const TIMESTAMP: u32 = 0xe7;
    const SIMPLE_BLOCK: u32 = 0xa3;
    /// Track 1, a timestamp offset of 0 from the Cluster, and the keyframe flag.
    const BLOCK_HEADER: [u8; 4] = [0x81, 0, 0, 0x80];
    let timestamp = encode_uint(TIMESTAMP, to_nanoseconds(seconds));
    let content = [
        timestamp,
        encode_element_header(SIMPLE_BLOCK, BLOCK_HEADER.len() + frame_bytes),
        BLOCK_HEADER.into(),
    ]
    .concat();
    [encode_element_header(CLUSTER, content.len() + frame_bytes), content].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frame_header_has_the_timestamp_and_lengths_that_include_the_frame() {
        let expected: [&[u8]; 5] = [
            // A Cluster of 17 + 13 + 6 bytes.
            &[0x1f, 0x43, 0xb6, 0x75, 1, 0, 0, 0, 0, 0, 0, 36],
            // An 8-byte Timestamp, in nanoseconds.
            &[0xe7, 1, 0, 0, 0, 0, 0, 0, 8],
            &40_000_000_u64.to_be_bytes(),
            // A SimpleBlock of 4 + 6 bytes.
            &[0xa3, 1, 0, 0, 0, 0, 0, 0, 10],
            &[0x81, 0, 0, 0x80],
        ];
        assert_eq!(encode_frame_header(0.04, 6), expected.concat());
    }
}

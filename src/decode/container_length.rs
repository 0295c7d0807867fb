//! Compares the length of a video file with the one that its container declares.

use super::Input;

/// The EBML ID of a Matroska file's header.
const EBML_ID: [u8; 4] = [0x1a, 0x45, 0xdf, 0xa3];
/// Bounds the time for a fragmented MP4, which has two top-level boxes for each fragment.
const MAX_ELEMENT_COUNT: usize = 100_000;

/// Returns whether `input` is an MP4, MOV, Matroska or AVI file that ends within one of its top-level elements.
pub(crate) fn is_truncated_container(input: &Input) -> bool {
    let compare_lengths = || {
        let file_bytes = input.get_byte_count().ok()?;
        let (measure_element, element_count): (fn(&[u8]) -> _, _) =
            match input.read_prefix(8).ok()?.as_chunks().0 {
                // The header and the Segment.
                [EBML_ID, _] => (measure_ebml_element, 2),
                [[b'R', b'I', b'F', b'F'], _] => (measure_riff_chunk, MAX_ELEMENT_COUNT),
                [_, name] if [b"ftyp", b"moov", b"wide"].contains(&name) => {
                    (measure_box, MAX_ELEMENT_COUNT)
                }
                _ => return None,
            };
        let mut offset = 0u64;
        for _ in 0..element_count {
            offset = offset.saturating_add(measure_element(&input.read_range(offset, 16).ok()?)?);
            if offset >= file_bytes {
                break;
            }
        }
        Some(offset > file_bytes)
    };
    compare_lengths().unwrap_or(false)
}

/// Each of these returns the length of the element that starts with `header`, or `None` if that is unknown or it is
/// not an element, as in a trailer.
fn measure_box(header: &[u8]) -> Option<u64> {
    let [length, name, large_length @ ..] = header.as_chunks::<4>().0 else { return None };
    let length = match u32::from_be_bytes(*length) {
        1 => u64::from_be_bytes(large_length.as_flattened().try_into().ok()?),
        length => length.into(),
    };
    (length >= 8 && name.iter().all(u8::is_ascii_alphanumeric)).then_some(length)
}

fn measure_riff_chunk(header: &[u8]) -> Option<u64> {
    let length = u32::from_le_bytes(*header.strip_prefix(b"RIFF")?.first_chunk()?);
    (length < u32::MAX).then_some(8 + u64::from(length))
}

/// The element must have a 4-byte ID. The number of leading zeros in its length gives that field's own length.
fn measure_ebml_element(header: &[u8]) -> Option<u64> {
    let field = u64::from_be_bytes(*header.get(4..)?.first_chunk()?);
    let field_bytes = Some(field.leading_zeros() + 1).filter(|&bytes| bytes <= 8)?;
    let unknown_length = (1 << (7 * field_bytes)) - 1;
    let length = field >> (64 - 8 * field_bytes) & unknown_length;
    (length != unknown_length).then_some(4 + u64::from(field_bytes) + length)
}

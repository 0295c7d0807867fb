//! Scans a JPEG's markers for facts that the decoder does not report.

use std::collections::HashMap;

use bstr::ByteSlice;

const SOF_BASELINE: u8 = 0xc0;
const SOF_EXTENDED: u8 = 0xc1;
const SOF_PROGRESSIVE: u8 = 0xc2;
const SOI: u8 = 0xd8;
const EOI: u8 = 0xd9;
const SOS: u8 = 0xda;
const DNL: u8 = 0xdc;
const APP2: u8 = 0xe2;

#[derive(Default)]
pub(super) struct MarkerSummary {
    /// Whether any segment holds a part of an ICC profile.
    pub has_icc_segment: bool,
    pub is_progressive: bool,
    /// The offset of the first marker after the scan that completes every coefficient, or the end of the
    /// file's data if no marker follows. `None` if a scan is missing.
    pub image_data_end: Option<usize>,
}

/// Returns the offset of the next marker from `offset` on. It skips stuffed bytes, fill bytes and restart markers.
fn find_marker(file: &[u8], mut offset: usize) -> Option<usize> {
    loop {
        offset += file.get(offset..)?.find_byte(0xff)?;
        if !matches!(file.get(offset + 1)?, 0x00 | 0xd0..=0xd7 | 0xff) {
            return Some(offset);
        }
        offset += 1;
    }
}

/// Returns the next marker, its segment without the length field, and the offset after that. `None` at the end
/// of the image, or if the segment is truncated.
fn read_segment(file: &[u8], offset: usize) -> Option<(u8, &[u8], usize)> {
    let start = find_marker(file, offset)?;
    let &[_, marker, high, low] = file[start..].first_chunk()?;
    let end = start + 2 + usize::from(u16::from_be_bytes([high, low]));
    (marker != SOI && marker != EOI).then_some((marker, file.get(start + 4..end)?, end))
}

/// Returns the length of a file that ends inside a scan, without a partial marker or a long run of zeros. An
/// interrupted copy leaves such a run, and it would decode as valid blocks.
fn find_data_end(file: &[u8]) -> Option<usize> {
    /// A complete scan may end in a few zero bytes.
    const MAX_TRAILING_ZEROS: usize = 8;
    let end = file.len().min(file.rfind_not_byteset([0])? + 1 + MAX_TRAILING_ZEROS);
    Some(file[..end].rfind_not_byteset([0xff])? + 1)
}

/// Returns the coefficients, one bit for each, that a progressive scan codes down to their last bit.
fn get_completed_coefficient_mask(first: u8, last: u8, approximation: u8) -> u64 {
    let is_last_bit = approximation & 0x0f == 0;
    (first..=last.min(63)).filter(|_| is_last_bit).fold(0, |bits, index| bits | 1 << index)
}

pub(super) fn scan_markers(file: &[u8]) -> MarkerSummary {
    let mut summary = MarkerSummary::default();
    let mut offset = 2;
    // For each component identifier, one bit for each of its 64 coefficients that is incomplete.
    let mut incomplete = HashMap::<u8, u64>::new();
    while let Some((marker, segment, end)) = read_segment(file, offset) {
        offset = end;
        match (marker, segment) {
            (APP2, _) => summary.has_icc_segment |= segment.starts_with(b"ICC_PROFILE\0"),
            (
                SOF_BASELINE | SOF_EXTENDED | SOF_PROGRESSIVE,
                [_, _, _, _, _, _, components @ ..],
            ) => {
                summary.is_progressive = marker == SOF_PROGRESSIVE;
                incomplete = components.iter().step_by(3).map(|&id| (id, u64::MAX)).collect();
            }
            (SOS, &[count, ref components @ .., first, last, approximation]) => {
                let completed = match summary.is_progressive {
                    true => get_completed_coefficient_mask(first, last, approximation),
                    false => u64::MAX,
                };
                // A scan of every component counts for all of them, even if an encoder has mislabelled them.
                let has_every_component = usize::from(count) >= incomplete.len();
                for (id, bits) in &mut incomplete {
                    if has_every_component || components.iter().step_by(2).any(|other| other == id)
                    {
                        *bits &= !completed;
                    }
                }
                if incomplete.values().all(|&bits| bits == 0) {
                    // A DNL segment gives the height, so it belongs to the image data.
                    summary.image_data_end = match read_segment(file, offset) {
                        Some((DNL, _, end)) => Some(end),
                        _ => find_marker(file, offset).or_else(|| find_data_end(file)),
                    };
                    break;
                }
            }
            _ => {}
        }
    }
    summary
}

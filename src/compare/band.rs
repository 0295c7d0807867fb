//! Counts and locates the differing pixels in a band of rows that is in memory.

use bstr::ByteSlice;

use super::diff_image::DiffBand;
use super::rows::{RowComparator, compute_lightness};
use super::verdict::{Change, compute_percent};
use crate::geometry::{Area, Size};
use crate::raster::Header;

/// Compares the same rows of the expected and the actual image, which have the same size. Returns the pixels that
/// differ by more than `tolerance_levels`, and draws them in `diff`.
///
/// `top` is the index in the frame of the first row of `bands`.
pub(super) fn compare_band(
    headers: [&Header; 2],
    bands: [&[u8]; 2],
    top: usize,
    tolerance_levels: f64,
    row_comparator: &mut RowComparator,
    mut diff: Option<&mut DiffBand>,
) -> Option<Change> {
    let size = headers[0].size;
    let [expected_rows, actual_rows] =
        [0, 1].map(|side| bands[side].chunks_exact(headers[side].row_bytes()));
    if let Some(diff) = &mut diff {
        diff.reset(size, expected_rows.len());
    }
    let mut change = None;
    for (row_index, (expected_row, actual_row)) in expected_rows.zip(actual_rows).enumerate() {
        let max_difference =
            row_comparator.compare_rows(headers, [expected_row, actual_row], tolerance_levels);
        let differences = &row_comparator.differences[..];
        if let Some(largest) = max_difference {
            let (left, right) = differences
                .find_not_byteset([0])
                .zip(differences.rfind_not_byteset([0]))
                .unwrap_or_default();
            let pixels =
                differences[left..=right].iter().map(|&level| u32::from(level != 0)).sum::<u32>();
            let row_change = Change {
                pixels: pixels.into(),
                percent: compute_percent(pixels.into(), size),
                largest,
                bounds: Area { left, top: top + row_index, width: right + 1 - left, height: 1 },
                frame: None,
            };
            change = merge_changes(change, Some(row_change), size);
        }
        if let Some(diff) = &mut diff {
            diff.draw_row(row_index, max_difference.map(|_| differences), |lightness| {
                compute_lightness(headers[0], expected_row, lightness)
            });
        }
    }
    if let Some(diff) = diff {
        diff.pack_rows();
    }
    change
}

/// Returns the union of two changes in one frame. The rows of `lower` must be below those of `upper`.
pub(super) fn merge_changes(
    upper: Option<Change>,
    lower: Option<Change>,
    frame_size: Size,
) -> Option<Change> {
    let (Some(upper), Some(lower)) = (upper, lower) else { return upper.or(lower) };
    let left = upper.bounds.left.min(lower.bounds.left);
    let right = upper.bounds.columns().end.max(lower.bounds.columns().end);
    let top = upper.bounds.top;
    let pixels = upper.pixels + lower.pixels;
    Some(Change {
        pixels,
        percent: compute_percent(pixels, frame_size),
        largest: upper.largest.max(lower.largest),
        bounds: Area { left, top, width: right - left, height: lower.bounds.rows().end - top },
        frame: upper.frame,
    })
}

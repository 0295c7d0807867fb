//! Renders the diff of two images of different sizes. They are aligned at the top left, and what is outside either one
//! is red.

use super::diff_image::{RED_INDEX, build_diff_png_spec};
use super::frame::{compare_frame, read_band};
use crate::decode::ImageReader;
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::Header;
use crate::runtime::{resize_buffer, write_to_vec};

/// Returns the smallest size that contains both `images`.
pub(super) fn compute_union_size([expected, actual]: &[ImageReader; 2]) -> Size {
    let [first, second] = [expected.header.size, actual.header.size];
    Size::new(first.width.max(second.width), first.height.max(second.height))
}

/// Reads the first frame of both `images`, and returns their diff as a PNG.
pub(super) fn draw_size_diff(
    images: &mut [ImageReader; 2],
    tolerance_levels: f64,
) -> Result<Vec<u8>> {
    let size = compute_union_size(images);
    let [first, second] = images.each_ref().map(|image| image.header.size);
    let overlap = Size::new(first.width.min(second.width), first.height.min(second.height));
    let headers = images.each_ref().map(|image| Header { size, ..image.header.clone() });
    for image in images.iter_mut().filter(|image| image.header.animation.is_some()) {
        image.decode_next_frame()?;
    }
    let [mut read_expected, mut read_actual] =
        images.each_mut().map(|image| create_padded_reader(image, size.width));
    write_to_vec(|output| {
        build_diff_png_spec(size).write_still(output, |write_rows| {
            let mut row_index = 0;
            let mut mark_and_write = |packed_rows: &[u8]| {
                let mut packed_rows = packed_rows.to_vec();
                for row in packed_rows.chunks_mut(size.width.div_ceil(2)) {
                    let first_outside = if row_index < overlap.height { overlap.width } else { 0 };
                    for column in first_outside..size.width {
                        row[column / 2] |= RED_INDEX << (4 * (1 - column % 2));
                    }
                    row_index += 1;
                }
                write_rows(&packed_rows)
            };
            compare_frame(
                headers.each_ref(),
                [&mut read_expected, &mut read_actual],
                tolerance_levels,
                1,
                Some(&mut mark_and_write),
            )
            .map(drop)
        })
    })
}

/// Returns a function that reads rows of `image`, padded with zeros to `width` pixels and to any height.
fn create_padded_reader(
    image: &mut ImageReader,
    width: usize,
) -> impl FnMut(usize, &mut Vec<u8>) -> Result<()> + Send {
    let row_bytes = image.header.row_bytes();
    let padded_row_bytes = row_bytes / image.header.size.width * width;
    let mut rows_left = image.header.size.height;
    let mut rows = Vec::new();
    move |row_count, padded_rows| {
        padded_rows.clear();
        resize_buffer(padded_rows, row_count * padded_row_bytes)?;
        if rows_left > 0 {
            read_band(image, row_count.min(rows_left), &mut rows)?;
            rows_left -= row_count.min(rows_left);
            for (padded_row, row) in
                padded_rows.chunks_mut(padded_row_bytes).zip(rows.chunks(row_bytes))
            {
                padded_row[..row_bytes].copy_from_slice(row);
            }
        }
        Ok(())
    }
}

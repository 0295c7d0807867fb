//! Surrounds the rasterized rows of an image with the margins of its page.

use crate::backend::{Packing, Paint};
use crate::error::Result;
use crate::options::Layout;

/// Receives packed rows, from the top down.
pub(super) type RowWriter<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub(super) struct MarginWriter {
    layout: Layout,
    packing: Packing,
    /// One row of bare paper. It is empty if there are no margins.
    paper_row: Vec<u8>,
    row_buffer: Vec<u8>,
}

impl MarginWriter {
    pub fn new(layout: Layout, paint: Paint) -> Self {
        let paper_pixel = paint.pack_paper_pixel();
        let row_width =
            if layout.page_size == layout.metrics.size { 0 } else { layout.page_size.width };
        let paper_row =
            paper_pixel.repeat(paint.packing.compute_row_bytes(row_width) / paper_pixel.len());
        Self { layout, packing: paint.packing, row_buffer: paper_row.clone(), paper_row }
    }

    pub fn write_top_margin(&self, write: RowWriter) -> Result<()> {
        (0..self.layout.image_offset[1]).try_for_each(|_| write(&self.paper_row))
    }

    /// Writes `rows` of the image, with their left and right margins.
    pub fn write_image_rows(&mut self, rows: &[u8], write: RowWriter) -> Result<()> {
        if self.paper_row.is_empty() {
            return write(rows);
        }
        let (left, width) = (self.layout.image_offset[0], self.layout.metrics.size.width);
        for row in rows.chunks(self.packing.compute_row_bytes(width)) {
            match self.packing {
                Packing::Bit => copy_bits(row, width, left, &mut self.row_buffer),
                packing => self.row_buffer[packing.compute_row_bytes(left)..][..row.len()]
                    .copy_from_slice(row),
            }
            write(&self.row_buffer)?;
        }
        Ok(())
    }

    pub fn write_bottom_margin(&self, write: RowWriter) -> Result<()> {
        let image_bottom = self.layout.image_offset[1] + self.layout.metrics.size.height;
        (image_bottom..self.layout.page_size.height).try_for_each(|_| write(&self.paper_row))
    }
}

/// Fills `output` with paper, and copies `width` one-bit pixels of `source` to it at column `left`.
fn copy_bits(source: &[u8], width: usize, left: usize, output: &mut [u8]) {
    output.fill(255);
    for (index, &byte) in source.iter().enumerate() {
        let ink_bits = !byte & !(0xff_u16 >> (width - 8 * index).min(8)) as u8;
        let shifted = (u16::from(ink_bits) << (8 - left % 8)).to_be_bytes();
        for (output_byte, ink_bits) in output[left / 8 + index..].iter_mut().zip(shifted) {
            *output_byte &= !ink_bits;
        }
    }
}

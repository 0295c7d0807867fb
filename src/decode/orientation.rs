//! Buffers a frame that is stored rotated or mirrored, and yields its rows upright.

use image::metadata::Orientation::{self, *};

use crate::error::Result;
use crate::geometry::Size;
use crate::raster::{Header, with_const_count};
use crate::runtime::pipeline::run_pipeline;
use crate::runtime::{allocate_zeroed, resize_buffer};

/// The number of stored rows that are oriented at a time: enough to fill whole cache lines of the upright rows.
const BAND_ROWS: usize = 64;
/// One decoder cannot keep more threads busy.
const MAX_THREADS: usize = 3;

pub(super) fn is_transposing(orientation: Orientation) -> bool {
    matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
}

/// A frame stored as contiguous upright strips of its full height.
///
/// A band of stored rows becomes one strip. Written into a row-major upright frame, each band would touch every
/// memory page of that frame.
pub(super) struct OrientedFrame {
    size: Size,
    pixel_bytes: usize,
    /// In pixels. The last strip may be narrower.
    strip_width: usize,
    /// Whether the strips are ordered from right to left.
    flips_x: bool,
    /// Whether the rows of each strip are ordered from bottom to top.
    flips_y: bool,
    strips: Vec<u8>,
}

impl OrientedFrame {
    /// Reads all stored rows from `read_rows`. `header` describes the upright frame. With more than one thread, one
    /// band is oriented while the next is decoded.
    pub fn new(
        header: &Header,
        orientation: Orientation,
        thread_count: usize,
        mut read_rows: impl FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let size = header.size;
        let pixel_bytes = header.pixel_bytes();
        let flips_x = matches!(orientation, FlipHorizontal | Rotate180 | Rotate90 | Rotate270FlipH);
        let flips_y = matches!(orientation, FlipVertical | Rotate180 | Rotate270 | Rotate270FlipH);
        let transposes = is_transposing(orientation);
        let strip_width = if transposes { BAND_ROWS } else { size.width };
        let stored_width = if transposes { size.height } else { size.width };
        let mut strips = allocate_zeroed(header.frame_bytes())?;
        let mut unfilled_strips = strips.chunks_mut(BAND_ROWS * stored_width * pixel_bytes);
        let thread_count = thread_count.min(MAX_THREADS);
        let mut slots: Vec<_> = (1..2 * thread_count).map(|_| (Vec::new(), &mut [][..])).collect();
        run_pipeline(
            thread_count,
            &mut slots,
            |(band, strip)| {
                let Some(next_strip) = unfilled_strips.next() else { return Ok(false) };
                *strip = next_strip;
                resize_buffer(band, strip.len())?;
                read_rows(band).map(|()| true)
            },
            |(band, strip)| {
                // Every size that 1 to 5 samples of 1, 2, 4 or 8 bytes can have.
                with_const_count!(pixel_bytes, N => {
                    let orient = if transposes { transpose_band::<N> } else { copy_band::<N> };
                    orient(band.as_chunks().0, stored_width, flips_x, strip.as_chunks_mut().0)
                }, 1 2 3 4 5 6 8 10 12 16 20 24 32 40);
                Ok(())
            },
            |_| Ok(()),
        )?;
        Ok(Self { size, pixel_bytes, strip_width, flips_x, flips_y, strips })
    }

    pub fn into_upright(self) -> Result<Vec<u8>> {
        if self.strip_width >= self.size.width && !self.flips_y {
            return Ok(self.strips);
        }
        let mut frame = allocate_zeroed(self.strips.len())?;
        self.read_rows(0, &mut frame);
        Ok(frame)
    }

    /// Fills `rows` with upright rows, starting at row `top`.
    pub fn read_rows(&self, top: usize, rows: &mut [u8]) {
        let Size { width, height } = self.size;
        let row_bytes = width * self.pixel_bytes;
        let strip_row_bytes = self.strip_width * self.pixel_bytes;
        for (rows, top) in rows.chunks_mut(BAND_ROWS * row_bytes).zip((top..).step_by(BAND_ROWS)) {
            for (strip, offset) in
                self.strips.chunks(strip_row_bytes * height).zip((0..).step_by(strip_row_bytes))
            {
                let length = strip.len() / height;
                let left = if self.flips_x { row_bytes - offset - length } else { offset };
                for (row, y) in rows.chunks_exact_mut(row_bytes).zip(top..) {
                    let y = if self.flips_y { height - 1 - y } else { y };
                    row[left..][..length].copy_from_slice(&strip[y * length..][..length]);
                }
            }
        }
    }
}

fn copy_band<const N: usize>(
    band: &[[u8; N]],
    stored_width: usize,
    flips_x: bool,
    strip: &mut [[u8; N]],
) {
    strip.copy_from_slice(band);
    if flips_x {
        for row in strip.chunks_exact_mut(stored_width) {
            row.reverse();
        }
    }
}

/// Writes each column of `band` as a row of `strip`.
fn transpose_band<const N: usize>(
    band: &[[u8; N]],
    stored_width: usize,
    flips_x: bool,
    strip: &mut [[u8; N]],
) {
    /// Transposing through a tile that stays in cache takes 0.9 ns per pixel, against 1.5 ns without.
    const TILE_WIDTH: usize = 128;
    let height = band.len() / stored_width;
    let mut tile = vec![[[0; N]; TILE_WIDTH]; height];
    for (strip_rows, left) in strip.chunks_mut(TILE_WIDTH * height).zip((0..).step_by(TILE_WIDTH)) {
        let width = strip_rows.len() / height;
        for (y, row) in band.chunks_exact(stored_width).enumerate() {
            let y = if flips_x { height - 1 - y } else { y };
            tile[y][..width].copy_from_slice(&row[left..][..width]);
        }
        for (upright_row, x) in strip_rows.chunks_exact_mut(height).zip(0..TILE_WIDTH) {
            for (pixel, row) in upright_row.iter_mut().zip(&tile) {
                *pixel = row[x];
            }
        }
    }
}

//! Renders the diff image: the expected image in faded gray, and the differing pixels from pink to red by the size of
//! their difference. The tiles that contain them are pale or strong yellow, so that one pixel is visible in a large
//! image, and an edit among faint changes.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::encode::PngSpec;
use crate::geometry::Size;

/// The palette has this many levels each of gray, pale yellow and strong yellow, and then the shades of a difference.
const LEVEL_COUNT: u8 = 4;
const FIRST_SHADE_INDEX: u8 = 3 * LEVEL_COUNT;
/// The palette index of the largest differences.
pub(super) const RED_INDEX: u8 = 15;
/// The least difference of each shade, in 8-bit levels, and its color.
const SHADES: [(u8, [u8; 3]); 4] =
    [(1, [255, 200, 215]), (8, [255, 165, 180]), (32, [245, 105, 115]), (96, [220, 0, 0])];
/// A tile is strong yellow if a difference in it has the last shade.
const MIN_STRONG_DIFFERENCE: u8 = SHADES[3].0;

const TILES_PER_LONG_SIDE: usize = 100;
const MIN_TILE_SIDE_PIXELS: usize = 4;
const MAX_TILE_SIDE_PIXELS: usize = 64;

pub(super) fn build_diff_png_spec(size: Size) -> PngSpec {
    let compute_color = |index: usize| {
        let index = index as u8;
        let gray = 165 + 30 * (index % LEVEL_COUNT);
        let [red, green, blue] = match index / LEVEL_COUNT {
            0 => [gray; 3],
            1 => [gray, gray - 10, gray - 70],
            2 => [gray, gray - 45, 0],
            _ => SHADES[usize::from(index - FIRST_SHADE_INDEX)].1,
        };
        [red, green, blue, 255]
    };
    PngSpec::from_4_bit_palette(size, std::array::from_fn(compute_color))
}

/// Returns the side of a highlighted tile in pixels, for an image of `size`.
pub(super) fn compute_tile_side(size: Size) -> usize {
    (size.width.max(size.height) / TILES_PER_LONG_SIDE)
        .clamp(MIN_TILE_SIDE_PIXELS, MAX_TILE_SIDE_PIXELS)
}

/// One band of the diff image. Its first row is the first row of a tile.
#[derive(Default)]
pub(super) struct DiffBand {
    /// One palette index per pixel.
    indices: Vec<u8>,
    /// One row per row of tiles, with the largest difference in each pixel column.
    column_maxima: Vec<u8>,
    /// The row length of `indices` and `column_maxima`: the image width, rounded up to an even number.
    stride: usize,
    tile_side: usize,
    /// The rows at 4 bits per pixel, after `pack_rows`.
    pub packed_rows: Vec<u8>,
}

impl DiffBand {
    /// Prepares the buffers for `row_count` rows of an image of `size`.
    pub fn reset(&mut self, size: Size, row_count: usize) {
        self.stride = size.width.next_multiple_of(2);
        self.tile_side = compute_tile_side(size);
        self.indices.resize(self.stride * row_count, 0);
        self.column_maxima.clear();
        self.column_maxima.resize(self.stride * row_count.div_ceil(self.tile_side), 0);
    }

    /// Draws one row. `differences` are in 8-bit levels, and `write_lightness` writes the 8-bit background.
    pub fn draw_row(
        &mut self,
        row_index: usize,
        differences: Option<&[u8]>,
        write_lightness: impl FnOnce(&mut [u8]),
    ) {
        let indices = &mut self.indices[row_index * self.stride..][..self.stride];
        write_lightness(indices);
        for index in indices.iter_mut() {
            *index >>= 6;
        }
        let maxima = &mut self.column_maxima[row_index / self.tile_side * self.stride..];
        for ((index, maximum), &difference) in
            indices.iter_mut().zip(maxima).zip(differences.unwrap_or_default())
        {
            let shade_count: u8 =
                SHADES.iter().map(|&(least, _)| u8::from(difference >= least)).sum();
            *index = if difference == 0 { *index } else { FIRST_SHADE_INDEX - 1 + shade_count };
            *maximum = difference.max(*maximum);
        }
    }

    /// Highlights the tiles that contain a difference, and fills `packed_rows`.
    pub fn pack_rows(&mut self) {
        self.packed_rows.resize(self.indices.len() / 2, 0);
        // Replace each maximum with its tile's offset in the palette.
        let tile_rows = self.column_maxima.chunks_mut(self.stride);
        for tile in tile_rows.flat_map(|maxima| maxima.chunks_mut(self.tile_side)) {
            let maximum = tile.iter().copied().fold(0, u8::max);
            tile.fill(
                LEVEL_COUNT * (u8::from(maximum > 0) + u8::from(maximum >= MIN_STRONG_DIFFERENCE)),
            );
        }
        let rows =
            self.indices.chunks(self.stride).zip(self.packed_rows.chunks_mut(self.stride / 2));
        for (row_index, (indices, packed_row)) in rows.enumerate() {
            let highlights = &self.column_maxima[row_index / self.tile_side * self.stride..];
            dispatch!(Level::new(), simd => pack_row(simd, indices, highlights, packed_row));
        }
    }
}

#[simd]
fn pack_row<S: Simd>(_: S, indices: &[u8], highlights: &[u8], packed_row: &mut [u8]) {
    for ((byte, pair), highlights) in
        packed_row.iter_mut().zip(indices.as_chunks::<2>().0).zip(highlights.as_chunks::<2>().0)
    {
        // The index of a shade has the bits of both offsets set already.
        let apply_highlight = |offset: usize| pair[offset] | highlights[offset];
        *byte = apply_highlight(0) << 4 | apply_highlight(1);
    }
}

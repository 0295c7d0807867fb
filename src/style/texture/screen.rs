//! Maps textures in screen space: tiles that repeat from the bottom-left corner of the frame.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::plane::Plane;
use super::resample::Resampler;
use crate::geometry::{Area, Size};

/// The size limit of the row caches of all planes. A row that does not fit is resampled on every use.
const MAX_ROW_CACHE_BYTES: usize = 48 << 20;

pub(super) struct ScreenMapping {
    tile_size: Size,
    frame_size: Size,
    planes: Vec<TilePlane>,
}

/// A plane that is resampled to the tile's size, one row at a time.
struct TilePlane {
    resampler: Resampler,
    /// Index 0 is the bottom row of the tile.
    row_cache: Vec<OnceLock<Vec<u8>>>,
}

impl ScreenMapping {
    pub fn new(planes: Vec<Plane>, tile_size: Size, frame_size: Size) -> Self {
        let column_count = tile_size.width.min(frame_size.width);
        let bytes_per_row = (column_count + size_of::<OnceLock<Vec<u8>>>()) * planes.len();
        let cached_row_count =
            tile_size.height.min(frame_size.height).min(MAX_ROW_CACHE_BYTES / bytes_per_row);
        let to_tile_plane = |plane| TilePlane {
            resampler: Resampler::new(plane, tile_size, column_count),
            row_cache: vec![OnceLock::new(); cached_row_count],
        };
        Self { tile_size, frame_size, planes: planes.into_iter().map(to_tile_plane).collect() }
    }

    /// Returns the top-left part of `area` that is at most one tile in size. The rest of `area` repeats its texels.
    pub fn crop_to_tile(&self, area: Area) -> Area {
        Area {
            width: area.width.min(self.tile_size.width),
            height: area.height.min(self.tile_size.height),
            ..area
        }
    }

    /// Fills `output` with one plane's texels, from column `x` of row `y` of the frame.
    pub fn sample_screen(&self, plane_index: usize, x: usize, y: usize, output: &mut [u8]) {
        let plane = &self.planes[plane_index];
        let row_from_bottom = (self.frame_size.height - 1 - y) % self.tile_size.height;
        let resample_row =
            || plane.resampler.resample_row(self.tile_size.height - 1 - row_from_bottom);
        let row = match plane.row_cache.get(row_from_bottom) {
            Some(cached_row) => Cow::from(cached_row.get_or_init(resample_row)),
            None => Cow::Owned(resample_row()),
        };
        fill_repeating(&row, x % self.tile_size.width, output);
    }
}

/// Fills `output` with repetitions of `row`, starting at `row[offset]`.
fn fill_repeating(row: &[u8], offset: usize, output: &mut [u8]) {
    let mut filled_count = 0;
    for part in [&row[offset..], &row[..offset]] {
        let count = part.len().min(output.len() - filled_count);
        output[filled_count..][..count].copy_from_slice(&part[..count]);
        filled_count += count;
    }
    // Each copy doubles the filled part.
    while filled_count < output.len() {
        let count = filled_count.min(output.len() - filled_count);
        output.copy_within(..count, filled_count);
        filled_count += count;
    }
}

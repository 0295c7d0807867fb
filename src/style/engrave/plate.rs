//! The input of the kernel: four grids of 32-bit words, each with a border of one cell.
//!
//! | Grid | Cell | Bit fields, from the lowest |
//! |---|---|---|
//! | Tones | Sample | Paper (10), mean luma (8), edge sharpness (6), distance into an outline plus 128 (8) |
//! | Phases | Node | Primary (16) and crossing (16) phase, in 1/4096 turns |
//! | Primary gradients | Node | x (12) and y (12), in 1/1024 turns per node plus 2048; parity weight (8) |
//! | Crossing gradients | Node | x (12) and y (12), likewise; crossing weight (8) |

use glam::Vec2;

use super::phase::Wave;
use super::stroke_field::StrokeSets;
use crate::analysis::{FineFeatures, GridScale};
use crate::error::Result;
use crate::math::round_to_i32;
use crate::raster::Grid;
use crate::runtime::TryMapArray;
use crate::style::handover::HandoverMask;

/// The radius of the antialiasing tent filter. With a smaller one, fine strokes cause moiré with the pixel grid.
const FILTER_RADIUS_PIXELS: f32 = 0.9;

pub(super) struct PlateGrid {
    pub words: Grid<u32>,
    pub pixels_per_cell: usize,
}

pub(super) struct Plate {
    pub layer_count: u32,
    /// Converts 1/4096 spacings to 1/256 filter radii, with 8 fractional bits.
    pub filter_scale: i32,
    /// The width of the thinnest stroke or gap, in 1/4096 spacings. It is 0 unless the plate is bilevel.
    pub min_width: i32,
    /// In the order of the table above.
    pub grids: [PlateGrid; 4],
}

impl Plate {
    pub fn new(
        tones: Grid<u32>,
        sets: StrokeSets,
        scale: GridScale,
        layer_count: u32,
        bilevel: bool,
    ) -> Result<Self> {
        let StrokeSets { waves, parity_weight, crossing_weight } = sets;
        let crossing_weight =
            if layer_count > 1 { crossing_weight } else { Grid::zeroed(crossing_weight.size)? };
        let to_coarse_grid = |words| PlateGrid { words, pixels_per_cell: scale.pixels_per_node() };
        Ok(Self {
            layer_count,
            filter_scale: (16.0 * scale.spacing_pixels / FILTER_RADIUS_PIXELS) as i32,
            min_width: if bilevel { (4096.0 / scale.spacing_pixels).ceil() as i32 } else { 0 },
            grids: [
                PlateGrid { words: tones, pixels_per_cell: scale.pixels_per_sample },
                to_coarse_grid(pack_phases(&waves)?),
                to_coarse_grid(pack_gradients(&waves[0], &parity_weight)?),
                to_coarse_grid(pack_gradients(&waves[1], &crossing_weight)?),
            ],
        })
    }

    /// Takes the cells outside `mask` from `old`, a plate of the same frame.
    pub fn copy_outside_mask(&mut self, old: &Self, mask: &HandoverMask) {
        for (grid, old_grid) in self.grids.iter_mut().zip(&old.grids) {
            let width = grid.words.size.width;
            let rows = grid.words.values.chunks_mut(width).zip(old_grid.words.values.chunks(width));
            for (y, (row, old_row)) in rows.enumerate() {
                for (x, (word, &old_word)) in row.iter_mut().zip(old_row).enumerate() {
                    // The first row and the first column are the border.
                    let center =
                        (Vec2::new(x as f32, y as f32) - 0.5) * grid.pixels_per_cell as f32;
                    if mask.sample(center) <= 0.0 {
                        *word = old_word;
                    }
                }
            }
        }
    }

    /// Adapts the plate to an image that is `factor` times as wide and high.
    pub fn upscale(&mut self, factor: usize) {
        self.filter_scale *= factor as i32;
        for grid in &mut self.grids {
            grid.pixels_per_cell *= factor;
        }
    }
}

fn add_clamped_border(grid: Grid<u32>) -> Result<Grid<u32>> {
    grid.add_border(|index, _| grid.values[index])
}

pub(super) fn pack_tones(fine: FineFeatures) -> Result<Grid<u32>> {
    let mut words = fine.paper.zip(&fine.luma_and_sharpness, |paper, luma_and_sharpness| {
        u32::from(paper >> 6) | u32::from(luma_and_sharpness) << 10
    })?;
    words.update(&fine.outline, |word, distance| word | u32::from(distance as u8 ^ 128) << 24);
    drop(fine);
    add_clamped_border(words)
}

/// Packs tones without sharp edges or outlines. Those derive from the luma, so only the darkest ink has them.
pub(super) fn pack_paper_only(paper: Grid<u16>) -> Result<Grid<u32>> {
    add_clamped_border(paper.map(|paper| u32::from(paper >> 6))?)
}

fn pack_gradients(Wave { gradient: [x, y], .. }: &Wave, weight: &Grid) -> Result<Grid<u32>> {
    let quantize = |turns: f32| (round_to_i32(turns * 1024.0).clamp(-2048, 2047) + 2048) as u32;
    add_clamped_border(Grid::combine([x, y, weight], |[x, y, weight]| {
        quantize(x) | quantize(y) << 12 | (round_to_i32(weight * 255.0) as u32) << 24
    })?)
}

fn pack_phases(waves: &[Wave; 2]) -> Result<Grid<u32>> {
    // The border extrapolates the nearest node's wave.
    let [primary, crossing] =
        waves.each_ref().try_map_array(|Wave { phase, gradient: [x, y] }| {
            phase.add_border(|index, [dx, dy]| {
                phase.values[index] + x.values[index] * dx as f32 + y.values[index] * dy as f32
            })
        })?;
    let quantize = |turns: f32| round_to_i32(turns * 4096.0) as u32 & 0xffff;
    primary.zip(&crossing, |primary, crossing| quantize(primary) | quantize(crossing) << 16)
}

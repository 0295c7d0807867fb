//! Converts a plate to filled shapes: the CPU kernel renders it supersampled, and the contours of the ink are traced.
//!
//! A *cell* is a pixel of the supersampled image.

use std::ops::Range;

use glam::Vec2;

use super::cpu_kernel;
use super::plate::Plate;
use crate::backend::{BandPixels, MAX_SPAN_WIDTH, Span};
use crate::error::Result;
use crate::geometry::{Area, InkPaths, Paths, Size};
use crate::raster::{Grid, composite_on_white, trace_contours};
use crate::runtime::{Parallelism, try_copy};

/// At this resolution the thinnest stroke is one cell wide.
const MIN_CELLS_PER_SPACING: f32 = 12.0;
const SIMPLIFICATION_TOLERANCE_CELLS: f32 = 0.15;
/// The limits on the area of one group of paths. A group is one SVG attribute, and XML parsers limit those to 10 MB.
const MAX_GROUP_SQUARE_SPACINGS: f32 = 100_000.0;
const MAX_GROUP_CELL_COUNT: f32 = 64e6;
const STRIP_HEIGHT_CELLS: usize = 64;

fn compute_supersampling_factor(spacing_pixels: f32) -> usize {
    (MIN_CELLS_PER_SPACING / spacing_pixels).ceil() as usize
}

/// Returns the approximate peak memory of [`trace_plate`], in bytes.
pub(super) fn estimate_memory(size: Size, spacing_pixels: f32) -> usize {
    const BYTES_PER_GROUP_CELL: usize = 5;
    const BYTES_PER_SQUARE_SPACING: usize = 200;
    let cell_count = size.pixel_count() * compute_supersampling_factor(spacing_pixels).pow(2);
    let square_spacings = (size.pixel_count() as f32 / (spacing_pixels * spacing_pixels)) as usize;
    cell_count.min(MAX_GROUP_CELL_COUNT as usize) * BYTES_PER_GROUP_CELL
        + square_spacings * BYTES_PER_SQUARE_SPACING
}

/// `pixels` is the luma of the whole frame. No ink is traced where its mask is 0.
pub(super) fn trace_plate(
    mut plate: Plate,
    spacing_pixels: f32,
    pixels: BandPixels,
    parallelism: Parallelism,
) -> Result<InkPaths> {
    let factor = compute_supersampling_factor(spacing_pixels);
    plate.upscale(factor);
    let size = Size::new(pixels.frame_size.width * factor, pixels.frame_size.height * factor);
    let mut luma = Grid::<u8>::with_capacity(pixels.frame_size)?;
    luma.values.extend(pixels.samples.iter().step_by(pixels.channels.count()));
    let mask = pixels.passes.mask.as_ref().map(|mask| try_copy(&mask.samples)).transpose()?;
    let mask = mask.map(|values| Grid { size: pixels.frame_size, values });

    let spacing_cells = spacing_pixels * factor as f32;
    let group_cell_count =
        (MAX_GROUP_SQUARE_SPACINGS * spacing_cells * spacing_cells).min(MAX_GROUP_CELL_COUNT);
    let group_height = (group_cell_count as usize / size.width).max(STRIP_HEIGHT_CELLS);
    let trace_group = |top: usize| {
        // Groups overlap by a pixel, so that antialiasing leaves no seam between them.
        let bottom = size.height.min(top + group_height + factor);
        let strips: Vec<_> = (top..bottom)
            .step_by(STRIP_HEIGHT_CELLS)
            .map(|y| y..bottom.min(y + STRIP_HEIGHT_CELLS))
            .collect();
        let mut ink = Grid::with_capacity(Size::new(size.width, bottom - top))?;
        let render = |rows| render_strip(&plate, &luma, mask.as_ref(), factor, rows);
        parallelism.for_each_ordered(strips, render, |strip| {
            ink.append(&strip.values)?;
            Ok(())
        })?;
        let mut simplified = Paths::default();
        for contour in trace_contours(&ink)?.iter() {
            simplified.push_simplified(contour, SIMPLIFICATION_TOLERANCE_CELLS)?;
        }
        // A closed contour of up to three points has no area.
        let mut shapes = Paths::default();
        for contour in simplified.iter().filter(|contour| contour.len() > 3) {
            shapes.push(contour)?;
        }
        let origin = Vec2::new(0.5, top as f32 + 0.5);
        for point in &mut shapes.points {
            *point = (*point + origin) / factor as f32;
        }
        Ok(shapes)
    };
    (0..size.height)
        .step_by(group_height)
        .map(trace_group)
        .collect::<Result<_>>()
        .map(InkPaths::Shapes)
}

/// Renders `rows` of cells. A cell is positive if ink covers more than half of it.
fn render_strip(
    plate: &Plate,
    luma: &Grid<u8>,
    mask: Option<&Grid<u8>>,
    factor: usize,
    rows: Range<usize>,
) -> Result<Grid<i8>> {
    let area =
        Area { left: 0, top: rows.start, width: luma.size.width * factor, height: rows.len() };
    let mut kernel = cpu_kernel::create_kernel(plate, area)?;
    let mut ink = Grid::with_capacity(Size::new(area.width, area.height))?;
    let mut span_luma = [0; MAX_SPAN_WIDTH];
    let mut span_paper = [0; MAX_SPAN_WIDTH];
    for (y, x) in rows.flat_map(|y| area.columns().step_by(MAX_SPAN_WIDTH).map(move |x| (y, x))) {
        let upsample = |grid: &Grid<u8>, index: usize| {
            let position = (Vec2::new((x + index) as f32, y as f32) + 0.5) / factor as f32 - 0.5;
            (grid.sample_bilinear(position) + 0.5) as u8
        };
        let length = MAX_SPAN_WIDTH.min(area.width - x);
        for (index, value) in span_luma[..length].iter_mut().enumerate() {
            *value = upsample(luma, index);
        }
        let span = Span {
            x,
            y,
            planes: [&span_luma[..length]; 4],
            light: &[1.0; MAX_SPAN_WIDTH][..length],
        };
        kernel(&span, &mut [&mut span_paper[..length]]);
        let apply_mask = |index: usize| {
            mask.map_or(span_paper[index], |mask| {
                composite_on_white(span_paper[index], upsample(mask, index))
            })
        };
        ink.values.extend((0..length).map(|index| (127 - i16::from(apply_mask(index))) as i8));
    }
    Ok(ink)
}

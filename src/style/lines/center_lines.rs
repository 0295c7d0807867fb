//! Traces `lines` as paths: a segment for each run of ink pixels along the center of a diagonal.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_4};
use std::ops::Range;

use glam::Vec2;

use super::cpu_kernel::compute_luminance;
use super::diagonals::{Diagonals, FALLING_SET};
use crate::backend::BandPixels;
use crate::error::Result;
use crate::geometry::{InkPaths, Paths};

fn is_falling(set_index: usize) -> bool {
    set_index % 2 == FALLING_SET
}

/// `pixels` is the whole frame.
pub(super) fn trace_center_lines(diagonals: &Diagonals, pixels: BandPixels) -> Result<InkPaths> {
    let spacing = diagonals.spacing as usize;
    let width = diagonals.width as usize;
    let size = pixels.frame_size;
    let nib_width = width as f32 * FRAC_1_SQRT_2;
    // The center of a line of even width is half a pixel to the right of its sampled pixel.
    let center_pixel = (width - 1) / 2;
    let center_offset = 0.5 * ((width - 1) % 2) as f32;
    // The index of a diagonal is its column in the top row, plus `size.height` if it is falling.
    let compute_first_diagonal = |set_index: usize| {
        let phase = set_index / 2 * (spacing / 2) + center_pixel;
        (phase + if is_falling(set_index) { 0 } else { size.height - 1 }) % spacing
    };

    let mut paths = Paths::default();
    let mut push_segment = |set_index: usize, line_index: usize, rows: Range<usize>| {
        let (columns_per_row, index_offset) =
            if is_falling(set_index) { (1.0, size.height as f32) } else { (-1.0, 0.0) };
        let diagonal = compute_first_diagonal(set_index) + line_index * spacing;
        let top_column = diagonal as f32 - index_offset + center_offset;
        let half_height = 0.5 * rows.len() as f32;
        // Each end is shortened by the length that has the same area as its round cap.
        let half_extent = (half_height - 0.5 * FRAC_PI_4 * nib_width * FRAC_1_SQRT_2).max(0.0);
        let to_point = |y: f32| Vec2::new(top_column + 0.5 + columns_per_row * (y - 0.5), y);
        let offsets = [-half_extent, half_extent];
        paths.push(&offsets.map(|offset| to_point(rows.start as f32 + half_height + offset)))
    };

    // For each set and each of its lines, the rows of the latest run, which has not been pushed yet.
    let line_count = (size.width + size.height) / spacing + 1;
    let mut pending_runs: [Vec<Option<Range<usize>>>; 4] =
        std::array::from_fn(|_| vec![None; line_count]);
    // The runs that end in one span. They are pushed after its pixel loop, which must not fail.
    let mut finished_runs = Vec::new();
    let mut result = Ok(());
    pixels.for_each_span(|span| {
        if result.is_err() {
            return;
        }
        for (set_index, runs) in pending_runs.iter_mut().enumerate() {
            let span_diagonal =
                span.x + if is_falling(set_index) { size.height - span.y } else { span.y };
            let first_index =
                (compute_first_diagonal(set_index) + spacing - span_diagonal % spacing) % spacing;
            for index in (first_index..span.light.len()).step_by(spacing) {
                let rgb = [0, 1, 2].map(|channel| span.planes[channel][index]);
                if compute_luminance(rgb, diagonals.uses_luma != 0)
                    >= diagonals.thresholds[set_index]
                {
                    continue;
                }
                let line_index = (span_diagonal + index) / spacing;
                match &mut runs[line_index] {
                    Some(rows) if rows.end == span.y => rows.end += 1,
                    run => {
                        if let Some(rows) = run.replace(span.y..span.y + 1) {
                            finished_runs.push((set_index, line_index, rows));
                        }
                    }
                }
            }
        }
        result = finished_runs.drain(..).try_for_each(|(set_index, line_index, rows)| {
            push_segment(set_index, line_index, rows)
        });
    });
    result?;
    for (set_index, runs) in pending_runs.into_iter().enumerate() {
        for (line_index, run) in runs.into_iter().enumerate() {
            if let Some(rows) = run {
                push_segment(set_index, line_index, rows)?;
            }
        }
    }
    Ok(InkPaths::Lines(paths, nib_width))
}

//! The CPU equivalent of shaders/lines.wgsl.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::diagonals::{Diagonals, FALLING_SET, RISING_SET};
use crate::backend::{Band, CpuKernel, Span};
use crate::runtime::simd::get_simd_level;

pub(super) fn create_cpu_kernel<'a>(diagonals: &'a Diagonals, band: &Band) -> CpuKernel<'a> {
    let area = band.pixels.area;
    let left = area.left as i64;
    // The published shader counts rows from the bottom of the frame.
    let top_row = (band.pixels.frame_size.height - 1 - area.top) as i64;
    let bottom_row = top_row + 1 - area.height as i64;
    let diagonal_count = area.width + area.height - 1;
    let falling =
        build_threshold_table(diagonals, left + bottom_row + 1, diagonal_count, FALLING_SET);
    let rising = build_threshold_table(diagonals, left - top_row, diagonal_count, RISING_SET);
    Box::new(move |span, coverage| {
        let column = span.x - area.left;
        let row = span.y - area.top;
        let thresholds = [&falling[column + area.height - 1 - row..], &rising[column + row..]];
        let uses_luma = diagonals.uses_luma != 0;
        dispatch!(get_simd_level(), simd => compute_paper_coverage(simd, span, thresholds, uses_luma, coverage[0]));
    })
}

/// Returns the thresholds of at least `count` diagonals from `start`. They are periodic, so one period is repeated.
fn build_threshold_table(
    diagonals: &Diagonals,
    start: i64,
    count: usize,
    set_index: usize,
) -> Vec<u32> {
    let period: Vec<_> = (start..)
        .take(count.min(diagonals.spacing as usize))
        .map(|diagonal| compute_threshold(diagonals, diagonal, set_index))
        .collect();
    period.repeat(count.div_ceil(period.len()))
}

/// Returns the highest threshold on `diagonal` of the sets `set_index` and `set_index + 2`, or 0 between lines.
fn compute_threshold(diagonals: &Diagonals, diagonal: i64, set_index: usize) -> u32 {
    let spacing = i64::from(diagonals.spacing);
    let width = i64::from(diagonals.width);
    let is_on_line = |diagonal: i64| u32::from(diagonal.rem_euclid(spacing) < width);
    (diagonals.thresholds[set_index] * is_on_line(diagonal))
        .max(diagonals.thresholds[set_index + 2] * is_on_line(diagonal - spacing / 2))
}

/// Returns 10,000 times the Rec. 709 luma, or else the squared length of the RGB vector.
#[inline(always)]
pub(super) fn compute_luminance([r, g, b]: [u8; 3], uses_luma: bool) -> u32 {
    let [r, g, b] = [u32::from(r), u32::from(g), u32::from(b)];
    if uses_luma { 2126 * r + 7152 * g + 722 * b } else { r * r + g * g + b * b }
}

#[simd]
fn compute_paper_coverage<S: Simd>(
    _: S,
    span: &Span,
    thresholds: [&[u32]; 2],
    uses_luma: bool,
    coverage: &mut [u8],
) {
    let [falling, rising] = thresholds.map(|thresholds| &thresholds[..coverage.len()]);
    let [red, green, blue, _] = span.planes.map(|plane| &plane[..coverage.len()]);
    let apply_threshold = |index: usize, luminance: u32| {
        if luminance < falling[index].max(rising[index]) { 0 } else { 255 }
    };
    let get_rgb = |index: usize| [red[index], green[index], blue[index]];
    // `uses_luma` is a constant in each loop, so that both vectorize.
    if uses_luma {
        for (index, coverage) in coverage.iter_mut().enumerate() {
            *coverage = apply_threshold(index, compute_luminance(get_rgb(index), true));
        }
    } else {
        for (index, coverage) in coverage.iter_mut().enumerate() {
            *coverage = apply_threshold(index, compute_luminance(get_rgb(index), false));
        }
    }
}

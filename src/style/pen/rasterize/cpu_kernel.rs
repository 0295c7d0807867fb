//! The CPU kernel of `pen`. It has the functions of `shaders/pen.wgsl`, in the same order.
//!
//! The shader loops over the marks of each pixel, whereas this loops over the pixels of each mark.

use super::binning::{BIN_SIZE, BinnedMarks};
use super::coverage_table::{
    COVERAGE_TABLE, CoverageTable, DEPTH_COUNT, DIRECTION_COUNT, HalfPlanes, SampleMask,
};
use super::marks::Mark;
use crate::backend::{Band, CpuKernel};
use crate::error::Result;
use crate::geometry::Area;
use crate::runtime::{allocate_zeroed, vectorized};

/// An upper bound of a sample's distance from the pixel centre.
const MAX_SAMPLE_DISTANCE: i32 = 190;
/// The sample that represents the pixel centre in bilevel output.
const CENTER_SAMPLE: usize = 131;

#[inline(always)]
fn intersect_masks(a: SampleMask, b: SampleMask) -> SampleMask {
    [a[0] & b[0], a[1] & b[1], a[2] & b[2], a[3] & b[3]]
}

/// Returns the samples inside the half-plane whose edge is `depth` beyond the pixel centre.
#[inline(always)]
fn cover_half_plane(half_planes: &HalfPlanes, depth: i32) -> SampleMask {
    half_planes[(depth + DEPTH_COUNT as i32).clamp(0, 2 * DEPTH_COUNT as i32 - 1) as usize >> 1]
}

/// Returns the samples within `half_width` of a line, from which the pixel centre has the signed distance `offset`.
#[inline(always)]
fn cover_slab(half_planes: &HalfPlanes, half_width: i32, offset: i32) -> SampleMask {
    let before = cover_half_plane(half_planes, -half_width - offset);
    intersect_masks(
        cover_half_plane(half_planes, half_width - offset),
        [!before[0], !before[1], !before[2], !before[3]],
    )
}

/// `x` and `y` are the offset of the pixel centre from the mark's centre.
#[inline(always)]
fn cover_rectangle(
    [along_planes, across_planes]: [&HalfPlanes; 2],
    radius: i32,
    mark: Mark,
    x: i32,
    y: i32,
) -> SampleMask {
    let along = (x * mark.cos + y * mark.sin + 2048) >> 12;
    let across = (y * mark.cos - x * mark.sin + 2048) >> 12;
    intersect_masks(
        cover_slab(along_planes, mark.half_length, along),
        cover_slab(across_planes, radius, across),
    )
}

/// Approximates the disc by a regular polygon, which is an intersection of slabs.
#[inline(always)]
fn cover_disc(
    table: &CoverageTable,
    radius: i32,
    disc_stride: usize,
    x: i32,
    y: i32,
) -> SampleMask {
    let distance_squared = x * x + y * y;
    let outer_radius = radius + MAX_SAMPLE_DISTANCE;
    let inner_radius = (radius - MAX_SAMPLE_DISTANCE).max(0);
    if distance_squared >= outer_radius * outer_radius {
        return [0; 4];
    }
    let mut mask = [!0; 4];
    let mut direction_index = 0;
    while direction_index < DIRECTION_COUNT && distance_squared >= inner_radius * inner_radius {
        let [cos, sin] = table.directions[direction_index];
        let offset = (x * cos + y * sin + 2048) >> 12;
        mask =
            intersect_masks(mask, cover_slab(&table.half_planes[direction_index], radius, offset));
        direction_index += disc_stride;
    }
    mask
}

/// Adds the samples that `cover_mark` returns to `coverage`, for each pixel of `area` that `mark` can cover.
#[inline(always)]
fn accumulate_mark(
    mark: Mark,
    radius: i32,
    area: Area,
    coverage: &mut [SampleMask],
    cover_mark: impl Fn(i32, i32) -> SampleMask,
) {
    let spans = mark.compute_spans(radius, area);
    for y in spans.rows.clone() {
        let columns = spans.compute_columns(y..y + 1);
        let row = &mut coverage[(y - area.top) * area.width + columns.start - area.left..];
        let mut offset_x = columns.start as i32 * 256 + 128 - mark.x;
        let offset_y = y as i32 * 256 + 128 - mark.y;
        for mask in &mut row[..columns.len()] {
            let [a, b, c, d] = cover_mark(offset_x, offset_y);
            *mask = [mask[0] | a, mask[1] | b, mask[2] | c, mask[3] | d];
            offset_x += 256;
        }
    }
}

/// Writes the paper fraction, from 0 to 255, of each pixel of `area`, which must be inside one row of bins.
/// `coverage` is a buffer that is all zeros before and after the call.
fn hatch(marks: &BinnedMarks, area: Area, coverage: &mut [SampleMask], paper: &mut [u8]) {
    let table = &*COVERAGE_TABLE;
    let BinnedMarks { radius, disc_stride, bilevel, .. } = *marks;
    vectorized!({
        for &mark in marks.iter_bin_row(area.top / BIN_SIZE) {
            if mark.half_length > 0 {
                let half_planes = [0, DIRECTION_COUNT / 2]
                    .map(|rotation| &table.half_planes[mark.direction_index as usize + rotation]);
                accumulate_mark(
                    mark,
                    radius,
                    area,
                    coverage,
                    #[inline(always)]
                    move |x, y| cover_rectangle(half_planes, radius, mark, x, y),
                );
            } else {
                accumulate_mark(
                    mark,
                    radius,
                    area,
                    coverage,
                    #[inline(always)]
                    move |x, y| cover_disc(table, radius, disc_stride, x, y),
                );
            }
        }
        for (paper, mask) in paper.iter_mut().zip(coverage) {
            let mask = std::mem::take(mask);
            let center_ink = 256 * (mask[CENTER_SAMPLE / 64] >> (CENTER_SAMPLE % 64) & 1) as u32;
            let ink = if bilevel { center_ink } else { mask.map(u64::count_ones).iter().sum() };
            *paper = (255 - ((ink * 255 + 128) >> 8)) as u8;
        }
    });
}

/// Returns a kernel that rasterizes one row of bins at a time, and copies each run from that cache.
pub(super) fn create_kernel<'a>(marks: &'a BinnedMarks, band: &'a Band) -> Result<CpuKernel<'a>> {
    let band_area = band.pixels.area;
    let max_pixel_count = band_area.width * band_area.height.min(BIN_SIZE);
    let mut coverage = allocate_zeroed(max_pixel_count)?;
    let mut paper = allocate_zeroed(max_pixel_count)?;
    let mut cached_area = Area { height: 0, ..band_area };
    Ok(Box::new(move |run, fractions| {
        if !cached_area.rows().contains(&run.y) {
            let bottom = (run.y + 1).next_multiple_of(BIN_SIZE).min(band_area.rows().end);
            cached_area = Area { top: run.y, height: bottom - run.y, ..band_area };
            hatch(marks, cached_area, &mut coverage, &mut paper[..cached_area.pixel_count()]);
        }
        let start = (run.y - cached_area.top) * band_area.width + run.x - band_area.left;
        fractions[0].copy_from_slice(&paper[start..][..run.light.len()]);
    }))
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;
    use crate::geometry::{Paths, Size};
    use crate::runtime::Parallelism;

    /// Returns the fraction of pixel (`x`, `y`) within `radius` of any stroke, measured on a Fibonacci lattice.
    fn compute_reference_coverage(strokes: &Paths, radius: f32, x: usize, y: usize) -> f32 {
        const LATTICE_SIZE: usize = 1597;
        const LATTICE_STEP: usize = 987;
        let is_near_segment = |position: Vec2, start: Vec2, end: Vec2| {
            let along = (position - start).dot(end - start) / start.distance_squared(end).max(1e-9);
            position.distance(start.lerp(end, along.clamp(0.0, 1.0))) <= radius
        };
        let is_covered = |sample: &usize| {
            let position = Vec2::new(
                x as f32 + (*sample as f32 + 0.5) / LATTICE_SIZE as f32,
                y as f32
                    + ((sample * LATTICE_STEP % LATTICE_SIZE) as f32 + 0.5) / LATTICE_SIZE as f32,
            );
            strokes.iter().any(|stroke| {
                (0..stroke.len()).any(|index| {
                    is_near_segment(position, stroke[index.saturating_sub(1)], stroke[index])
                })
            })
        };
        (0..LATTICE_SIZE).filter(is_covered).count() as f32 / LATTICE_SIZE as f32
    }

    #[test]
    fn pixel_coverage_matches_the_union_of_the_strokes() {
        const WIDTH: usize = 24;
        const PIXEL_COUNT: usize = WIDTH * BIN_SIZE;
        let mut rng = fastrand::Rng::with_seed(1);
        let size = Size::new(WIDTH, BIN_SIZE);
        for nib_width in [0.5, 0.9, 1.5, 2.3, 4.0, 9.0].repeat(4) {
            let mut strokes = Paths::default();
            for point_count in [1, 2, 2, 4] {
                let points: Vec<_> = (0..point_count)
                    .map(|_| Vec2::new(rng.f32() * WIDTH as f32, rng.f32() * BIN_SIZE as f32))
                    .collect();
                strokes.push(&points).unwrap();
            }
            let marks =
                BinnedMarks::new(&strokes, nib_width, size, false, Parallelism::SERIAL).unwrap();
            let mut paper = [0; PIXEL_COUNT];
            hatch(&marks, Area::from_size(size), &mut [[0; 4]; PIXEL_COUNT], &mut paper);

            let compute_error = |index: usize| {
                let (x, y) = (index % WIDTH, index / WIDTH);
                let expected = compute_reference_coverage(&strokes, 0.5 * nib_width, x, y);
                (f32::from(255 - paper[index]) - 255.0 * expected).abs()
            };
            let errors: Vec<_> = (0..PIXEL_COUNT).map(compute_error).collect();
            let max_error = errors.iter().copied().fold(0.0, f32::max);
            let mean_error = errors.iter().sum::<f32>() / PIXEL_COUNT as f32;
            assert!(
                max_error <= 7.0 && mean_error < 0.6,
                "nib width {nib_width}: max error {max_error}, mean error {mean_error}"
            );
        }
    }
}

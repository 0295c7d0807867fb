//! Splits strokes into marks, the kernel's primitives: a rectangle for each segment, and a disc for each round cap and
//! sharp join.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use super::coverage_table::DIRECTION_COUNT;
use crate::error::Result;
use crate::geometry::Area;
use crate::math::round_to_i32;
use crate::math::trigonometry::compute_angle_turns;

/// Bounds the error from the quantized direction, and keeps the kernel's products inside `i32`.
const MAX_MARK_LENGTH_PIXELS: f32 = 96.0;
/// The maximum distance of a cap or a join from a true circle.
const ROUNDNESS_TOLERANCE_PIXELS: f32 = 0.025;
/// How far beyond its exact edge rounding can extend a mark.
const ROUNDING_MARGIN_PIXELS: f32 = 0.06;

/// A rectangle or a disc. The layout is that of `Mark` in the shader.
///
/// Positions and lengths, including each `radius` parameter, are in 1/256 pixel. `cos` and `sin` are in 1/4096.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Mark {
    /// The centre.
    pub x: i32,
    pub y: i32,
    /// The direction of the long axis, flipped if necessary to match `direction_index`.
    pub cos: i32,
    pub sin: i32,
    /// The nearest direction of the coverage table.
    pub direction_index: u32,
    /// 0 for a disc.
    pub half_length: i32,
}

/// The pixels of an area that a mark can cover. Horizontal lengths are in 1/4096 pixel.
pub(super) struct MarkSpans {
    pub rows: Range<usize>,
    columns: Range<usize>,
    /// The offset of the mark's axis from the first column, at the top of the first row.
    axis_offset: i64,
    /// The change of `axis_offset` per row.
    slope: i64,
    /// Half the mark's width, measured along a row.
    half_width: i64,
}

impl Mark {
    /// `center` and `half_length` are in pixels, and `direction` is a unit vector.
    fn new(center: Vec2, direction: Vec2, half_length: f32) -> Self {
        let to_fixed_point = |pixels: f32| (f64::from(pixels) * 256.0 + 0.5).floor() as i32;
        let unwrapped_index = round_to_i32(
            compute_angle_turns(direction.x, direction.y) * 2.0 * DIRECTION_COUNT as f32,
        );
        let direction_index = unwrapped_index.rem_euclid(DIRECTION_COUNT as i32);
        let is_flipped = (unwrapped_index - direction_index) % (2 * DIRECTION_COUNT as i32) != 0;
        let direction = if is_flipped { -direction } else { direction };
        Self {
            x: to_fixed_point(center.x),
            y: to_fixed_point(center.y),
            cos: round_to_i32(direction.x * 4096.0),
            sin: round_to_i32(direction.y * 4096.0),
            direction_index: direction_index as u32,
            half_length: round_to_i32(half_length * 256.0),
        }
    }

    /// Returns the pixel columns and rows of the bounding box. `radius` is half the nib width.
    #[inline(always)]
    pub fn compute_bounds(&self, radius: i32) -> [Range<usize>; 2] {
        let half_length = if self.half_length > 0 { self.half_length } else { radius };
        let (cos, sin) = (self.cos.abs(), self.sin.abs());
        [(self.x, half_length * cos + radius * sin), (self.y, half_length * sin + radius * cos)]
            .map(|(center, half_extent)| {
                let half_extent = (half_extent >> 12) + (ROUNDING_MARGIN_PIXELS * 256.0) as i32;
                let start = ((center - half_extent) >> 8).max(0);
                let end = (((center + half_extent) >> 8) + 1).max(0);
                start as usize..end as usize
            })
    }

    /// Returns the pixels of `area` that the mark can cover.
    #[inline(always)]
    pub fn compute_spans(&self, radius: i32, area: Area) -> MarkSpans {
        let [columns, rows] = self.compute_bounds(radius);
        let intersect = |range: Range<usize>, limits: Range<usize>| {
            range.start.clamp(limits.start, limits.end)..range.end.clamp(limits.start, limits.end)
        };
        let columns = intersect(columns, area.columns());
        let rows = intersect(rows, area.rows());
        let inverse_sin = 4096.0 / if self.sin == 0 { 0.1 } else { self.sin as f32 };
        let slope = (self.cos as f32 * inverse_sin) as i64;
        let [offset_x, offset_y] = [(self.x, &columns), (self.y, &rows)]
            .map(|(center, pixels)| i64::from(center) - 256 * pixels.start as i64);
        let padded_radius = radius as f32 + 256.0 * ROUNDING_MARGIN_PIXELS;
        let half_width = (16.0 * padded_radius * inverse_sin.abs()) as i64;
        let axis_offset = 16 * offset_x - ((offset_y * slope) >> 8);
        MarkSpans { rows, columns, axis_offset, slope, half_width }
    }
}

impl MarkSpans {
    /// Returns the columns that the mark can cover in `rows`, which must be inside `self.rows`.
    #[inline(always)]
    pub fn compute_columns(&self, rows: Range<usize>) -> Range<usize> {
        let [top_x, bottom_x] = [rows.start, rows.end]
            .map(|y| self.axis_offset + (y - self.rows.start) as i64 * self.slope);
        let left = top_x.min(bottom_x) - self.half_width;
        let right = top_x.max(bottom_x) + self.half_width + 4096;
        let [start, end] = [left, right]
            .map(|x| ((x >> 12).max(0) as usize).min(self.columns.end - self.columns.start));
        self.columns.start + start..self.columns.start + end
    }
}

/// Calls `emit` with each mark of a stroke, until it fails. `points` and `radius` are in pixels.
pub(super) fn for_each_mark(
    points: &[Vec2],
    radius: f32,
    mut emit: impl FnMut(Mark) -> Result<()>,
) -> Result<()> {
    let create_disc = |center| Mark::new(center, Vec2::Y, 0.0);
    let get_direction = |index: usize| (points[index + 1] - points[index]).normalize_or(Vec2::X);
    emit(create_disc(points[0]))?;
    let mut start_extension = 0.0;
    let mut next_direction = if points.len() > 1 { get_direction(0) } else { Vec2::X };
    for index in 0..points.len() - 1 {
        let direction = next_direction;
        let end = points[index + 1];
        next_direction =
            if index + 2 < points.len() { get_direction(index + 1) } else { -direction };
        // A slight bend gets a miter join: both rectangles extend to the outer corner. Any other gets a disc.
        let direction_change = direction.distance(next_direction);
        let is_mitered =
            0.5 * radius * direction_change * direction_change < ROUNDNESS_TOLERANCE_PIXELS;
        let end_extension = if is_mitered { 0.5 * radius * direction_change } else { 0.0 };
        let length = points[index].distance(end) + start_extension + end_extension;
        let mark_count = (length / MAX_MARK_LENGTH_PIXELS) as usize + 1;
        let half_length = 0.5 * length / mark_count as f32;
        for mark_index in 0..mark_count {
            let distance = (2 * mark_index + 1) as f32 * half_length - start_extension;
            let center = points[index] + direction * distance;
            // Adjacent marks overlap slightly, so that rounding leaves no gap between them.
            emit(Mark::new(center, direction, half_length + ROUNDNESS_TOLERANCE_PIXELS))?;
        }
        if !is_mitered {
            emit(create_disc(end))?;
        }
        start_extension = end_extension;
    }
    Ok(())
}

/// A disc is drawn as a regular polygon. Returns the step in direction index between its edges, for `nib_width` in
/// pixels.
pub(super) fn compute_disc_stride(nib_width: f32) -> usize {
    // The vertices of a polygon with n sides are r (π / n)² / 2 outside its incircle.
    let min_side_count = (std::f32::consts::PI
        * (0.25 * nib_width / ROUNDNESS_TOLERANCE_PIXELS).sqrt()) as usize
        + 1;
    (2 * DIRECTION_COUNT / min_side_count.next_power_of_two()).max(1)
}

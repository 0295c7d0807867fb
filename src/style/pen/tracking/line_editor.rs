//! [`LineEditor`]: moves one inherited streamline, and cuts out the parts of it that no longer fit.

use glam::Vec2;

use crate::analysis::MotionField;
use crate::error::Result;
use crate::geometry::polyline::{compute_normal, find_runs};
use crate::style::pen::layer::{BARRIER, Layer};
use crate::style::pen::proximity_grid::ProximityGrid;
use crate::style::pen::streamline::Streamline;
use crate::style::pen::tracing::OVERLAP_SAMPLES_PER_NIB;

/// A streamline is moved and tested in spans of this many points. The ends of the spans are its knots.
const SPAN_POINTS: usize = 4;
/// A point that rounding has put this far outside the image still counts as inside.
const BORDER_TOLERANCE_SAMPLES: f32 = 0.01;
/// A span is removed if the motion of its knots differs by more than this fraction of its length.
const MAX_SPAN_STRAIN: f32 = 0.5;
/// A span is removed if it differs more from the layer's direction.
const MAX_ANGLE_ERROR_RADIANS: f32 = 0.45;
/// A span is removed if the guide's offsets at its knots differ by more than this. They are then on different lines.
const MAX_OFFSET_STEP_SPACINGS: f32 = 0.45;
/// This much of a knot's offset from the guide is not corrected.
const OFFSET_DEADBAND_SAMPLES: f32 = 0.05;
/// The thresholds for keeping a streamline. Both are well below those for tracing a new one, as a hysteresis.
const MIN_KEPT_WIDTH_NIBS: f32 = 0.08;
const MIN_KEPT_CLEARANCE_SPACINGS: f32 = 0.45;
/// A streamline may cross a barrier of up to this many points, because the outline there hides the crossing.
const MAX_BARRIER_CROSSING_POINTS: usize = 3;

pub(super) fn has_mobile_knot(layer: &Layer, line: &Streamline) -> bool {
    iter_knots(line.points.len()).any(|index| layer.is_mobile(line.points[index]))
}

/// Returns the point index of each knot.
fn iter_knots(point_count: usize) -> impl Iterator<Item = usize> {
    let last = point_count - 1;
    (0..last.div_ceil(SPAN_POINTS) + 1).map(move |knot| (knot * SPAN_POINTS).min(last))
}

/// Returns the point indices of the two knots of each span.
fn iter_spans(point_count: usize) -> impl Iterator<Item = (usize, usize)> {
    let last = point_count - 1;
    (0..last.div_ceil(SPAN_POINTS))
        .map(move |span| (span * SPAN_POINTS, ((span + 1) * SPAN_POINTS).min(last)))
}

/// Adds to each point the linear interpolation of `displacements`, which has one element for each knot.
fn displace_points(points: &mut [Vec2], displacements: &[Vec2]) {
    for ((start, end), pair) in iter_spans(points.len()).zip(displacements.windows(2)) {
        let step = (pair[1] - pair[0]) / (end - start) as f32;
        for (offset, point) in (0u8..).zip(&mut points[start..end]) {
            *point += pair[0] + step * f32::from(offset);
        }
    }
    points[points.len() - 1] += displacements[displacements.len() - 1];
}

/// Edits one streamline at a time, and reuses its buffers.
#[derive(Default)]
pub(super) struct LineEditor {
    /// One element for each point.
    is_removed: Vec<bool>,
    /// One element for each knot.
    displacements: Vec<Vec2>,
}

impl LineEditor {
    fn reset(&mut self, point_count: usize) {
        self.is_removed.clear();
        self.is_removed.resize(point_count, false);
        self.displacements.clear();
    }

    /// Moves `points` with the image. Marks the points that become occluded, cross a motion discontinuity or leave the
    /// image, and no others.
    pub(super) fn apply_motion(
        &mut self,
        Layer { context, .. }: &Layer,
        points: &mut [Vec2],
        motion: &MotionField,
    ) {
        let point_count = points.len();
        self.reset(point_count);
        let Self { is_removed, displacements } = self;
        let samples_per_pixel = 1.0 / context.scale.pixels_per_sample as f32;
        for index in iter_knots(point_count) {
            let flow = motion
                .sample_forward(context.convert_to_pixels(points[index]))
                .map(|pixels| pixels * samples_per_pixel);
            let displacement = flow.or(displacements.last().copied()).unwrap_or_default();
            let span_start = index.saturating_sub(SPAN_POINTS - 1);
            if flow.is_none() {
                is_removed[span_start..point_count.min(index + SPAN_POINTS)].fill(true);
            } else if let Some(previous) = displacements.last()
                && previous.distance(displacement) > MAX_SPAN_STRAIN * SPAN_POINTS as f32
            {
                is_removed[span_start..index].fill(true);
            }
            displacements.push(displacement);
        }
        displace_points(points, displacements);
        for (is_removed, &point) in is_removed.iter_mut().zip(&*points) {
            *is_removed |= context.compute_border_distance(point) < -BORDER_TOLERANCE_SAMPLES;
        }
    }

    /// Moves `points` sideways onto the guide. Marks the spans that then lie between two of its lines or across the
    /// layer's direction, and no others.
    pub(super) fn snap_to_guide(&mut self, layer: &Layer, points: &mut [Vec2]) {
        self.reset(points.len());
        let Self { is_removed, displacements } = self;
        displacements.extend(iter_knots(points.len()).map(|index| {
            let normal = compute_normal(points, index);
            let offset = layer.compute_guide_offset(points[index], normal).unwrap_or(0.0);
            normal
                * ((offset - offset.clamp(-OFFSET_DEADBAND_SAMPLES, OFFSET_DEADBAND_SAMPLES))
                    * layer.sample_mobility(points[index]))
        }));
        displace_points(points, displacements);
        let last = points.len() - 1;
        for ((start, end), &[first, second]) in
            iter_spans(points.len()).zip(displacements.array_windows())
        {
            let midpoint = 0.5 * (points[start] + points[end]);
            let tangent = (points[end] - points[start]).normalize_or(Vec2::X);
            let angle_error = tangent.perp_dot(layer.sample_direction(midpoint, tangent));
            let max_step =
                MAX_OFFSET_STEP_SPACINGS * layer.cells.sample_nearest(midpoint).spacing();
            if (angle_error.abs() > MAX_ANGLE_ERROR_RADIANS || first.distance(second) > max_step)
                && layer.is_mobile(midpoint)
            {
                // A knot stays with the adjacent span, if there is one.
                is_removed[start + usize::from(start > 0)..end + usize::from(end == last)]
                    .fill(true);
            }
        }
    }

    /// Also marks the points where the layer has no ink or has a barrier, and the spans that are too close to a
    /// streamline in `proximity`.
    pub(super) fn mark_invalid_points(
        &mut self,
        layer: &Layer,
        points: &[Vec2],
        proximity: &ProximityGrid,
    ) {
        let is_removed = &mut self.is_removed;
        let is_blocked = |index: usize| {
            let cell = layer.cells.sample_nearest(points[index]);
            (cell.width() < MIN_KEPT_WIDTH_NIBS || cell.flags & BARRIER != 0)
                && layer.is_mobile(points[index])
        };
        for run in find_runs(points.len(), is_blocked) {
            if run.len() > MAX_BARRIER_CROSSING_POINTS {
                is_removed[run.start + 1..run.end - 1].fill(true);
            }
        }
        for (start, end) in iter_spans(points.len()) {
            let index = start.midpoint(end);
            let cell = layer.cells.sample_nearest(points[index]);
            let tip_distance = index.min(points.len() - 1 - index) as f32;
            let may_overlap = tip_distance < 1.0 + OVERLAP_SAMPLES_PER_NIB * (cell.width() - 1.0);
            let clearance = MIN_KEPT_CLEARANCE_SPACINGS * cell.spacing();
            if !is_removed[index]
                && !may_overlap
                && !proximity.is_clear(points[index], compute_normal(points, index), clearance)
                && layer.is_mobile(points[index])
            {
                is_removed[start..=end].fill(true);
            }
        }
    }

    /// Splits `line` at the marked points, and appends the parts that are long enough to keep.
    pub(super) fn push_remaining_parts(
        &self,
        layer: &Layer,
        line: Streamline,
        lines: &mut Vec<Streamline>,
    ) -> Result<()> {
        if !self.is_removed.contains(&true) {
            lines.extend(line.resample_if_uneven());
            return Ok(());
        }
        for range in find_runs(line.points.len(), |index| !self.is_removed[index]) {
            let spacing = layer.cells.sample_nearest(line.points[range.start]).spacing();
            if range.len() as f32 >= layer.compute_min_length(spacing) {
                lines.extend(line.copy_range(range)?.resample_if_uneven());
            }
        }
        Ok(())
    }
}

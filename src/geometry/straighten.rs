//! Replaces the nearly straight runs of a traced polyline with straight lines, and restores the corners between them.
//!
//! Points must be about one unit apart. Their number does not change.

use std::ops::Range;

use glam::Vec2;

use crate::math::trigonometry::halve_angle;

/// A shorter run is never straightened.
const MIN_RUN_POINTS: usize = 13;
/// The points at each end of a run that are not fitted, because a rounded corner displaces them.
const CORNER_MARGIN_POINTS: usize = 2;
/// The distance that a point may be from the fitted line.
const DEVIATION_LIMIT: Tolerance = Tolerance { base: 0.55, per_point: 0.008, max: 1.5 };
/// The mean offset of the middle half of a run from its outer quarters. It rejects an arc, such as a jaw.
const BULGE_LIMIT: Tolerance = Tolerance { base: 0.06, per_point: 0.005, max: 0.6 };
/// Two runs form a corner if at most this many points lie between their fitted parts.
const MAX_CORNER_GAP_POINTS: usize = 12;
/// The minimum sine of the angle between two runs that form a corner.
const MIN_CORNER_SINE: f32 = 0.8;
/// The maximum distance of a corner from the traced polyline.
const MAX_CORNER_DISTANCE: f32 = 3.0;
/// This many points between a run and the end of the polyline are a hook, where the trace began to round a corner.
const MAX_HOOK_POINTS: usize = 7;
/// A hook is replaced by an extension of the run, with this fraction of its length.
const HOOK_EXTENSION_FRACTION: f32 = 0.8;

/// A distance that grows with the length of a run.
struct Tolerance {
    base: f32,
    per_point: f32,
    max: f32,
}

impl Tolerance {
    fn evaluate(&self, point_count: usize) -> f32 {
        (self.base + self.per_point * point_count as f32).min(self.max)
    }
}

/// A range of points, and their least-squares line.
struct StraightRun {
    indices: Range<usize>,
    centroid: Vec2,
    /// A unit vector.
    direction: Vec2,
}

impl StraightRun {
    /// Returns `None` unless the points at `indices` are straight.
    fn fit(points: &[Vec2], indices: Range<usize>) -> Option<Self> {
        let points = &points[indices.clone()];
        let count = points.len();
        let centroid = points.iter().sum::<Vec2>() / count as f32;
        let offsets = points.iter().map(|point| point - centroid);
        let double_angle: Vec2 = offsets.clone().map(|offset| offset.rotate(offset)).sum();
        let direction = Vec2::from(halve_angle(double_angle.x, double_angle.y)).try_normalize()?;
        let deviations = offsets.map(|offset| direction.perp_dot(offset));
        // The deviations sum to 0, so the mean of the outer quarters is the negative of the middle half's.
        let bulge =
            4.0 * deviations.clone().skip(count / 4).take(count / 2).sum::<f32>() / count as f32;
        let max_deviation = deviations.map(f32::abs).fold(0.0, f32::max);
        (max_deviation < DEVIATION_LIMIT.evaluate(count)
            && bulge.abs() < BULGE_LIMIT.evaluate(count))
        .then_some(Self { indices, centroid, direction })
    }

    fn project(&self, point: Vec2) -> Vec2 {
        self.centroid + (point - self.centroid).project_onto_normalized(self.direction)
    }

    /// Replaces the points from `tip_index`, the first or last of the run, to the nearest end of the polyline with an
    /// extension of the line, if they are few enough to be a hook.
    fn unbend_hook(&self, points: &mut [Vec2], tip_index: usize) {
        let is_last = tip_index > self.indices.start;
        let hook = if is_last { tip_index + 1..points.len() } else { 0..tip_index };
        if hook.len() <= MAX_HOOK_POINTS {
            let tip = points[tip_index];
            let step = self.direction
                * HOOK_EXTENSION_FRACTION.copysign(self.direction.dot(tip - self.centroid));
            for index in hook {
                points[index] = tip + step * index.abs_diff(tip_index) as f32;
            }
        }
    }

    /// Returns the intersection with the line of `next`, and the index of the point that is nearest to it. Returns
    /// `None` if the runs do not form a corner.
    fn find_corner(&self, next: &Self, points: &[Vec2]) -> Option<(usize, Vec2)> {
        let gap = self.indices.end..next.indices.start;
        let sine = self.direction.perp_dot(next.direction);
        if gap.len() > MAX_CORNER_GAP_POINTS || sine.abs() < MIN_CORNER_SINE {
            return None;
        }
        let corner = self.centroid
            + self.direction * ((next.centroid - self.centroid).perp_dot(next.direction) / sine);
        let compute_distance = |index: &usize| points[*index].distance(corner);
        gap.min_by(|a, b| compute_distance(a).total_cmp(&compute_distance(b)))
            .filter(|index| compute_distance(index) < MAX_CORNER_DISTANCE)
            .map(|index| (index, corner))
    }
}

/// The result of [`straighten_polyline`].
pub(crate) struct Straightened {
    /// The indices of the corners, in ascending order.
    pub corner_indices: Vec<usize>,
    /// The fraction of the points that are in a straight run.
    pub straight_fraction: f32,
}

/// Moves the points of each straight run onto its line, and those of each rounded corner onto its two legs.
pub(crate) fn straighten_polyline(points: &mut [Vec2]) -> Straightened {
    let mut runs = Vec::new();
    find_straight_runs(points, 0..points.len(), &mut runs);
    let mut corner_indices = Vec::new();
    let mut straight_count = 0;
    // The first point of the next run, if a corner precedes it.
    let mut start_after_corner = None;
    for (run_index, run) in runs.iter().enumerate() {
        let corner = runs.get(run_index + 1).and_then(|next| run.find_corner(next, points));
        let start = start_after_corner.unwrap_or(run.indices.start - CORNER_MARGIN_POINTS);
        let end = corner.map_or(run.indices.end + CORNER_MARGIN_POINTS, |(index, _)| index);
        for point in &mut points[start..end] {
            *point = run.project(*point);
        }
        straight_count += end - start;
        start_after_corner = corner.map(|(index, position)| {
            points[index] = position;
            corner_indices.push(index);
            index + 1
        });
    }
    if let (Some(first), Some(last)) = (runs.first(), runs.last()) {
        first.unbend_hook(points, first.indices.start);
        last.unbend_hook(points, last.indices.end - 1);
    }
    Straightened {
        corner_indices,
        straight_fraction: (straight_count as f32 / points.len() as f32).min(1.0),
    }
}

/// Appends the straight runs within `indices` in order. A range that is not straight is split at the point that is
/// farthest from its chord, but not within 1/64 of either end, which bounds the recursion depth.
fn find_straight_runs(points: &[Vec2], indices: Range<usize>, runs: &mut Vec<StraightRun>) {
    let Range { start, end } = indices;
    if indices.len() < MIN_RUN_POINTS {
        return;
    }
    if let Some(run) =
        StraightRun::fit(points, start + CORNER_MARGIN_POINTS..end - CORNER_MARGIN_POINTS)
    {
        // Splitting may have divided one straight run.
        let merged = runs
            .last()
            .filter(|previous| run.indices.start - previous.indices.end <= MAX_CORNER_GAP_POINTS)
            .and_then(|previous| StraightRun::fit(points, previous.indices.start..run.indices.end));
        if merged.is_some() {
            runs.pop();
        }
        return runs.push(merged.unwrap_or(run));
    }
    let chord = points[end - 1] - points[start];
    let compute_distance = |index: &usize| {
        let offset = points[*index] - points[start];
        // The chord of a closed polyline has no direction.
        if chord.length_squared() < 16.0 { offset.length() } else { chord.perp_dot(offset).abs() }
    };
    let margin = 1 + indices.len() / 64;
    let split = (start + margin..end - margin)
        .max_by(|a, b| compute_distance(a).total_cmp(&compute_distance(b)))
        .unwrap_or(start + margin);
    find_straight_runs(points, start..split + 1, runs);
    find_straight_runs(points, split..end, runs);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::polyline::smooth_values;

    #[test]
    fn rounded_noisy_corner_is_restored_at_any_angle() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let rotation = Vec2::from_angle(rng.f32() * std::f32::consts::TAU);
            let mut points: Vec<_> = (-40..=40)
                .map(|step| Vec2::new(step.min(0) as f32, step.max(0) as f32))
                .map(|point| rotation.rotate(point + 0.5 * (Vec2::new(rng.f32(), rng.f32()) - 0.5)))
                .collect();
            smooth_values(&mut points, 5);
            let corner_indices = straighten_polyline(&mut points).corner_indices;
            assert_eq!(corner_indices.len(), 1);
            assert!(
                points[corner_indices[0]].length() < 0.3,
                "corner at {}",
                points[corner_indices[0]]
            );
        }
    }

    #[test]
    fn circle_gets_no_corner_and_stays_round() {
        for radius in [4.0, 8.0, 15.0, 30.0, 100.0, 400.0] {
            let point_count = (radius * std::f32::consts::TAU) as usize;
            let mut points: Vec<_> = (0..point_count)
                .map(|index| radius * Vec2::from_angle(index as f32 / radius))
                .collect();
            assert!(straighten_polyline(&mut points).corner_indices.is_empty(), "radius {radius}");
            assert!(
                points[MAX_HOOK_POINTS..point_count - MAX_HOOK_POINTS].iter().all(|point| (point
                    .length()
                    - radius)
                    .abs()
                    < 0.5),
                "radius {radius}"
            );
        }
    }
}

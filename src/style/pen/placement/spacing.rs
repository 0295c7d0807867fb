//! Relaxes the spacing of a layer: moves each streamline smoothly towards the middle between its two neighbours, and
//! extends its ends into free space.

use glam::Vec2;

use crate::geometry::polyline::{compute_normal, smooth_values};
use crate::style::pen::layer::{Layer, LayerKind};
use crate::style::pen::proximity_grid::ProximityGrid;
use crate::style::pen::streamline::Streamline;
use crate::style::pen::tracing::can_extend;

/// The interval at which a streamline's neighbour distances are measured.
const KNOT_STRIDE_POINTS: usize = 6;
/// The displacement in one iteration, as a fraction of the difference between the two neighbour distances.
const RELAXATION_RATE: f32 = 0.33;
/// The smoothing of the displacement along a streamline, which keeps ruled lines straighter than strands.
const STRAND_SMOOTHING_ITERATIONS: usize = 1;
const RULED_SMOOTHING_ITERATIONS: usize = 4;
/// The limit of an end's growth in one iteration, and the clearance that it needs.
const MAX_GROWTH_SAMPLES: usize = 2;
const GROWTH_CLEARANCE_SPACINGS: f32 = 0.62;

/// A piecewise linear function along a streamline, with a knot every `KNOT_STRIDE_POINTS`.
#[derive(Default)]
pub(super) struct KnotValues(Vec<Vec2>);

impl KnotValues {
    /// Sets each knot to the distances to its two neighbours, in spacings: x against the normal and y along it. A
    /// missing neighbour counts as 1.
    pub fn measure_neighbor_distances(
        &mut self,
        layer: &Layer,
        proximity: &ProximityGrid,
        points: &[Vec2],
    ) {
        let knots = (0..points.len() + KNOT_STRIDE_POINTS - 1).step_by(KNOT_STRIDE_POINTS);
        self.0.clear();
        self.0.extend(knots.map(|index| {
            let index = index.min(points.len() - 1);
            let position = points[index];
            let normal = compute_normal(points, index);
            let spacing = layer.cells.sample_nearest(position).spacing();
            let measure_side = |direction: Vec2| {
                let midway_spacing =
                    layer.cells.sample_nearest(position + direction * (0.5 * spacing)).spacing();
                proximity
                    .find_neighbor_distance(position, direction, spacing)
                    .map_or(1.0, |distance| (distance / midway_spacing).min(2.0))
            };
            Vec2::new(measure_side(-normal), measure_side(normal))
        }));
    }

    /// Unlike `smooth_values`, this also changes the first and the last knot.
    pub fn smooth(&mut self, iteration_count: usize) {
        let values = &mut self.0;
        let last = values.len() - 1;
        for _ in 0..iteration_count {
            smooth_values(values, 1);
            // The filter of `smooth_values`, with the missing neighbour mirrored.
            values[0] = 0.4 * values[0] + 0.6 * values[1];
            values[last] = 0.4 * values[last] + 0.6 * values[last - 1];
        }
    }

    pub fn interpolate(&self, point_index: usize) -> Vec2 {
        let previous = self.0[point_index / KNOT_STRIDE_POINTS];
        let next = self.0[point_index.div_ceil(KNOT_STRIDE_POINTS)];
        let fraction =
            (point_index % KNOT_STRIDE_POINTS) as f32 * (1.0 / KNOT_STRIDE_POINTS as f32);
        previous + (next - previous) * fraction
    }
}

/// Runs one iteration on `lines`.
pub(super) fn relax_spacing(layer: &Layer, proximity: &ProximityGrid, lines: &mut Vec<Streamline>) {
    let smoothing_iterations = if layer.kind == LayerKind::Strands {
        STRAND_SMOOTHING_ITERATIONS
    } else {
        RULED_SMOOTHING_ITERATIONS
    };
    let mut knots = KnotValues::default();
    for line in lines.iter_mut() {
        let points = &line.points;
        knots.measure_neighbor_distances(layer, proximity, points);
        let last = points.len() - 1;
        let tips = [last, 0];
        let tangents = tips.map(|tip| compute_tip_tangent(points, tip));
        let growth_counts = tips.map(|tip| compute_growth_count(layer, proximity, points, tip));

        // Replace each knot's neighbour distances with its displacement.
        for (index, knot) in (0..).step_by(KNOT_STRIDE_POINTS).zip(&mut knots.0) {
            let index = index.min(last);
            let spacing = layer.cells.sample_nearest(points[index]).spacing();
            let imbalance = knot.y - knot.x;
            *knot = compute_normal(points, index) * (RELAXATION_RATE * imbalance * spacing);
        }
        knots.smooth(smoothing_iterations);
        for (index, point) in line.points.iter_mut().enumerate() {
            *point = layer.context.clamp_to_image(*point + knots.interpolate(index));
        }

        if growth_counts != [0; 2] {
            for (count, tangent) in growth_counts.into_iter().zip(tangents) {
                let tip = line.points[line.points.len() - 1];
                line.points.extend((1..=count).map(|step| tip + tangent * step as f32));
                line.reverse();
            }
        }
    }
    lines.retain(|line| line.points.len() >= Streamline::MIN_POINT_COUNT);
}

/// Returns the outward unit tangent at `tip_index`, the first or last point.
fn compute_tip_tangent(points: &[Vec2], tip_index: usize) -> Vec2 {
    let inner_index = if tip_index == 0 { 1 } else { tip_index - 1 };
    (points[tip_index] - points[inner_index]).normalize_or_zero()
}

/// Returns the number of points to add at `tip_index`, the first or last point.
fn compute_growth_count(
    layer: &Layer,
    proximity: &ProximityGrid,
    points: &[Vec2],
    tip_index: usize,
) -> usize {
    let tip = points[tip_index];
    let tangent = compute_tip_tangent(points, tip_index);
    (1..=MAX_GROWTH_SAMPLES)
        .take_while(|&length| {
            can_extend(layer, proximity, tip, tangent, length, GROWTH_CLEARANCE_SPACINGS)
        })
        .count()
}

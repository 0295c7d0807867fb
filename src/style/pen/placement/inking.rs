//! Converts a layer's streamlines to strokes: wide in dark tones, and ending where the tone gets too light.

use glam::Vec2;

use super::spacing::KnotValues;
use super::tone::KEEP_CLEAR;
use crate::error::Result;
use crate::geometry::Paths;
use crate::geometry::polyline::{compute_normal, find_runs, smooth_values};
use crate::math::noise::{hash, hash_to_unit_float};
use crate::math::{lerp, smoothstep_range};
use crate::style::pen::layer::{BARRIER, HatchCell, Layer, LayerKind};
use crate::style::pen::proximity_grid::ProximityGrid;
use crate::style::pen::streamline::{InkState, Streamline};

const WIDTH_SMOOTHING_ITERATIONS: usize = 2;
const RULED_ACCENT_SMOOTHING_ITERATIONS: usize = 4;
const STRAND_ACCENT_SMOOTHING_ITERATIONS: usize = 12;
/// Above this width, a line is scaled by its measured neighbour distance, so that the gaps beside it are even.
pub(super) const WIDE_LINE_NIBS: f32 = 1.05;
/// The weight with which a wide line is scaled by the distance to its neighbors.
const NEIGHBOR_SCALING_WEIGHT: f32 = 0.9;
const NEIGHBOR_SCALING_WIDTH_RANGE: [f32; 2] = [WIDE_LINE_NIBS, 1.6];
/// An accent widens a line to no more than this.
const MAX_ACCENT_WIDTH_NIBS: f32 = 4.0;
/// The width limit at a tapered end, and its increase per nib of distance from there.
const TIP_WIDTH_NIBS: f32 = 1.2;
const TAPER_SLOPE: f32 = 0.25;
/// The magnitude of the negative accent that interrupts a line. Each line has a random threshold in this range.
const MIN_BREAK_ACCENT: f32 = 0.35;
const MAX_BREAK_ACCENT: f32 = 0.9;
const MAX_CROSSING_BREAK_ACCENT: f32 = 0.5;
/// An accent does not interrupt a line of this width, and its strokes need only `MIN_STROKE_POINTS`.
const CONTINUOUS_WIDTH_NIBS: f32 = 0.95;
const MIN_STROKE_POINTS: usize = 3;
/// A line is inked where its width exceeds a random threshold of its own, from these ranges. The primary layer's range
/// is narrow, so an even tone is either ruled or bare. The other layers fade in line by line.
const PRIMARY_MIN_WIDTH_RANGE_NIBS: [f32; 2] = [0.55, 0.65];
const SECONDARY_MIN_WIDTH_RANGE_NIBS: [f32; 2] = [0.25, 0.8];
/// An inherited point keeps its width and its accent while they are this close to their targets.
const WIDTH_DEADBAND_NIBS: f32 = 0.03;
const ACCENT_DEADBAND: f32 = 0.15;
/// The period with which a gap that is too thin for bilevel output is alternately opened and closed.
const GAP_DITHER_PERIOD_POINTS: usize = 12;

/// The attributes of each point of one streamline. The buffers are reused for the next.
#[derive(Default)]
struct PointAttributes {
    cells: Vec<HatchCell>,
    /// The width that the tone requires, in nibs.
    target_widths: Vec<f32>,
    /// The width to ink, after accents and tapering, in nibs.
    widths: Vec<f32>,
    /// From -1 to 1.
    accents: Vec<f32>,
    neighbor_distances: KnotValues,
    /// The positions to ink. A wide line is centered between its neighbors.
    centers: Vec<Vec2>,
}

/// Returns the strokes of `lines`. If the frame is tracked, it updates the `ink_states` of each line.
pub(super) fn ink_streamlines(
    layer: &Layer,
    proximity: &ProximityGrid,
    lines: &mut [Streamline],
) -> Result<Paths> {
    let is_crossing = layer.kind == LayerKind::Crossing;
    let max_break_accent = if is_crossing { MAX_CROSSING_BREAK_ACCENT } else { MAX_BREAK_ACCENT };
    let [lowest_min_width, highest_min_width] = if layer.kind == LayerKind::Primary {
        PRIMARY_MIN_WIDTH_RANGE_NIBS
    } else {
        SECONDARY_MIN_WIDTH_RANGE_NIBS
    };
    let mut strokes = Paths::default();
    let mut attributes = PointAttributes::default();
    for line in lines {
        let Streamline { points, noise_key, ink_states } = line;
        let noise_key =
            *noise_key.get_or_insert(hash(points[0].x.to_bits(), points[0].y.to_bits()));
        let [width_random, accent_random] =
            [0, 1].map(|stream| hash_to_unit_float(hash(layer.seed ^ stream, noise_key)));
        attributes.sample_targets(layer, points);
        if layer.context.motion.is_some() {
            attributes.apply_hysteresis(layer, points, ink_states);
            attributes.store_ink_states(ink_states);
        }
        attributes.compute_widths(layer, proximity, points, noise_key);

        let PointAttributes { cells, target_widths, widths, accents, centers, .. } = &attributes;
        let break_accent = -lerp(MIN_BREAK_ACCENT, max_break_accent, accent_random);
        let min_width = lerp(lowest_min_width, highest_min_width, width_random);
        let is_inked = |index: usize| {
            cells[index].flags & KEEP_CLEAR == 0
                && target_widths[index].max(widths[index]) > min_width
                && (accents[index] > break_accent || widths[index] > CONTINUOUS_WIDTH_NIBS)
        };
        for run in find_runs(points.len(), is_inked).filter(|run| run.len() >= MIN_STROKE_POINTS) {
            let middle = run.start.midpoint(run.end);
            if run.len() as f32 >= layer.compute_min_length(cells[middle].spacing())
                || widths[middle] > CONTINUOUS_WIDTH_NIBS
            {
                layer.context.ink_line(
                    &centers[run.clone()],
                    &widths[run],
                    noise_key,
                    &mut strokes,
                )?;
            }
        }
    }
    Ok(strokes)
}

impl PointAttributes {
    /// Sets `cells`, `target_widths` and `accents` from the layer.
    fn sample_targets(&mut self, layer: &Layer, points: &[Vec2]) {
        let Self { cells, target_widths, accents, .. } = self;
        refill(cells, points.iter().map(|&point| layer.cells.sample_nearest(point)));
        refill(target_widths, cells.iter().map(|cell| cell.width()));
        refill(accents, cells.iter().map(|cell| f32::from(cell.accent) * (1.0 / 127.0)));
        smooth_values(target_widths, WIDTH_SMOOTHING_ITERATIONS);
        let accent_iterations = if layer.kind == LayerKind::Strands {
            STRAND_ACCENT_SMOOTHING_ITERATIONS
        } else {
            RULED_ACCENT_SMOOTHING_ITERATIONS
        };
        smooth_values(accents, accent_iterations);
    }

    /// Keeps the previous frame's `target_widths` and `accents` within a deadband, so that line ends do not flicker. Where
    /// the layer is not mobile, it keeps them exactly.
    fn apply_hysteresis(
        &mut self,
        layer: &Layer,
        points: &[Vec2],
        ink_states: &[Option<InkState>],
    ) {
        let apply_deadband = |target: f32, previous: f32, deadband: f32| {
            previous.max(target - deadband).min(target + deadband)
        };
        let targets = self.target_widths.iter_mut().zip(&mut self.accents);
        for (((width, accent), &position), state) in targets.zip(points).zip(ink_states) {
            let Some(previous) = state else { continue };
            if layer.is_mobile(position) {
                *width =
                    apply_deadband(*width, previous.width, WIDTH_DEADBAND_NIBS * width.min(1.0));
                *accent = apply_deadband(*accent, previous.accent, ACCENT_DEADBAND);
            } else {
                *width = previous.width;
                *accent = previous.accent;
            }
        }
    }

    fn store_ink_states(&self, ink_states: &mut Vec<Option<InkState>>) {
        let states = (0..self.cells.len()).map(|index| InkState {
            width: self.target_widths[index],
            accent: self.accents[index],
        });
        refill(ink_states, states.map(Some));
    }

    /// Sets `widths` and `centers` from `target_widths`, the neighbour distances, the accents and the taper.
    fn compute_widths(
        &mut self,
        layer: &Layer,
        proximity: &ProximityGrid,
        points: &[Vec2],
        noise_key: u32,
    ) {
        let Self { cells, target_widths, widths, accents, neighbor_distances, centers } = self;
        refill(centers, points.iter().copied());
        let context = &layer.context;
        widths.clone_from(target_widths);
        let is_wide = target_widths.iter().any(|&width| width > WIDE_LINE_NIBS);
        if is_wide {
            neighbor_distances.measure_neighbor_distances(layer, proximity, points);
            for (index, width) in widths.iter_mut().enumerate() {
                let distances = neighbor_distances.interpolate(index);
                let weight = NEIGHBOR_SCALING_WEIGHT
                    * smoothstep_range(NEIGHBOR_SCALING_WIDTH_RANGE, *width);
                // The line fills its share of the strip between the midlines to its two neighbors.
                let strip_center = 0.25 * (distances.y - distances.x) * cells[index].spacing();
                centers[index] += compute_normal(points, index) * (weight * strip_center);
                *width *= lerp(1.0, 0.5 * distances.element_sum(), weight);
            }
        }
        let ends_at_barrier = [0, points.len() - 1].map(|index| cells[index].flags & BARRIER != 0);
        let get_taper_distance = context.create_taper_distance_fn(points, ends_at_barrier);
        let nibs_per_sample = 1.0 / context.nib_width;
        let widening_gain = f32::from(layer.kind != LayerKind::Crossing);
        for (index, width) in widths.iter_mut().enumerate() {
            let spacing_nibs = cells[index].spacing() * nibs_per_sample;
            let headroom = (spacing_nibs.min(MAX_ACCENT_WIDTH_NIBS) - *width).max(0.0);
            let accent_scale = if accents[index] < 0.0 {
                *width
            } else {
                widening_gain * headroom * width.min(1.0)
            };
            *width += accents[index] * accent_scale;
            if is_wide && context.min_gap_nibs > 0.0 {
                let gapless_width =
                    spacing_nibs * 0.5 * neighbor_distances.interpolate(index).element_sum();
                let dither_index = index + noise_key as usize % GAP_DITHER_PERIOD_POINTS;
                *width = dither_thin_gap(*width, gapless_width, context.min_gap_nibs, dither_index);
            }
            *width = width.min(TIP_WIDTH_NIBS + TAPER_SLOPE * get_taper_distance(index));
        }
    }
}

/// Returns `width` if it leaves a gap of at least `min_gap`. Otherwise it returns a width whose gap alternates along
/// the line between `min_gap` and 0, with the same mean. All widths are in nibs.
fn dither_thin_gap(width: f32, gapless_width: f32, min_gap: f32, dither_index: usize) -> f32 {
    let threshold =
        ((dither_index % GAP_DITHER_PERIOD_POINTS) as f32 + 0.5) / GAP_DITHER_PERIOD_POINTS as f32;
    match (gapless_width - width) / min_gap {
        1.0.. => width,
        open_fraction if open_fraction > threshold => gapless_width - min_gap,
        _ => width.max(gapless_width),
    }
}

/// Replaces the contents of `buffer`, and keeps its allocation.
fn refill<T>(buffer: &mut Vec<T>, values: impl Iterator<Item = T>) {
    buffer.clear();
    buffer.extend(values);
}

//! Scores the detected edges, and draws those that pass as outlines.
//!
//! The score is contrast times length, so a long faint edge such as a jaw is drawn, and a freckle is not.

use std::ops::Range;

use glam::Vec2;

use super::direction_field::DirectionField;
use super::tone::{KEEP_CLEAR, SOLID, Tones};
use crate::analysis::{CoarseFeatures, ContentMap, FineFeatures, luma_to_lightness, trace_ridges};
use crate::error::Result;
use crate::geometry::polyline::{compute_normal, find_runs, smooth_values};
use crate::geometry::straighten::straighten_polyline;
use crate::geometry::{Paths, Size};
use crate::math::{lerp, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::Handoff;
use crate::style::pen::context::StrokeContext;
use crate::style::pen::tracking::edge_scores::{EdgeScoreFilter, EdgeScores};
use crate::style::stroke_options::StrokeOptions;

/// The hysteresis thresholds of edge tracing, in the units of [`FineFeatures::outline`].
const LOW_RESPONSE_THRESHOLD: i8 = 20;
const HIGH_RESPONSE_THRESHOLD: i8 = 42;
const POINT_SMOOTHING_ITERATIONS: usize = 6;
/// An edge that is drawn is smoothed this much more between its corners.
const CURVE_SMOOTHING_ITERATIONS: usize = 10;
const WIDTH_SMOOTHING_ITERATIONS: usize = 12;
/// The fraction of the wobble that a straight edge gets.
const STRAIGHT_EDGE_WOBBLE_FACTOR: f32 = 0.2;
/// The distance from an edge at which its two sides are sampled.
const SIDE_DISTANCE_NIBS: f32 = 4.0;
/// The weight of a valley (darker than both sides) relative to a step. It is lower, since a stray hair or a wrinkle
/// is a valley.
const VALLEY_WEIGHT: f32 = 0.5;
/// The factor on the contrast of an edge that is not structure, on skin, in texture or in a blurred background.
const UNSTRUCTURED_CONTRAST_FACTOR: f32 = 0.68;
/// The contrast divisor where the lighter side is black. It rises to 1 at white, so edges in shadows score higher.
const SHADOW_CONTRAST_DIVISOR: f32 = 0.45;
/// Subtracted from the contrast before scoring. It is scaled by `1 - 0.5 * strand_weight`.
const CONTRAST_FLOOR: f32 = 0.028;
/// Subtracted from the length before scoring.
const LENGTH_FLOOR_NIBS: f32 = 3.0;
/// An edge with a smaller fraction outside solids would only connect them, as along a row of type.
const MIN_VISIBLE_FRACTION: f32 = 0.4;
/// The score that an edge needs at an `outline` of 0 and of 1. It is interpolated geometrically.
const MAX_SCORE_THRESHOLD: f32 = 5.6;
const MIN_SCORE_THRESHOLD: f32 = 0.3;
/// The width added across `BOLD_CONTRAST_RANGE`. This width times `1 - side_lightness` is also added across
/// `SHADOW_BOLD_CONTRAST_RANGE`.
const BOLD_WIDTH_NIBS: f32 = 1.2;
const BOLD_CONTRAST_RANGE: [f32; 2] = [0.08, 0.4];
const SHADOW_BOLD_CONTRAST_RANGE: [f32; 2] = [0.04, 0.15];
/// The added width rises from 0 to its full value across this range of the distance from an end.
const TAPER_NIBS_RANGE: [f32; 2] = [0.0, 16.0];
/// All outlines share one noise key, since they have no identity between frames.
const NOISE_KEY: u32 = 2;
/// An outline that exceeds this length and [`MIN_BARRIER_CONTRAST`] is a barrier to the hatching.
const MIN_BARRIER_LENGTH_NIBS: f32 = 25.0;
const MIN_BARRIER_CONTRAST: f32 = 0.1;

/// The outline strokes and their masks, which have the size of the fine grid.
pub(crate) struct Outlines {
    pub strokes: Paths,
    /// The fraction of each sample that the strokes cover, times `COVERAGE_SCALE`.
    pub coverage: Grid<u8>,
    /// 1 where streamlines must end, otherwise 0.
    pub barriers: Grid<u8>,
}

impl Outlines {
    pub const COVERAGE_SCALE: f32 = 64.0;

    pub fn empty(size: Size) -> Result<Self> {
        Ok(Self {
            strokes: Paths::default(),
            coverage: Grid::zeroed(size)?,
            barriers: Grid::zeroed(size)?,
        })
    }
}

/// Sums over the points of an edge that are outside solids.
#[derive(Default)]
struct EdgeSums {
    point_count: f32,
    /// The signed difference in lightness between the two sides.
    step: f32,
    /// How much darker the edge is than its darker side. The gaps between teeth do not count.
    valley: f32,
    /// The Euclidean distance between the two sides in chroma, alpha and surface normal.
    feature_distance: f32,
    /// The lightness of the lighter side.
    lighter_side_lightness: f32,
    /// The factor on the contrast, from `UNSTRUCTURED_CONTRAST_FACTOR` to 1.
    contrast_factor: f32,
}

/// Waits for the previous frame if this one is tracked, so it must not run on the thread pool.
pub(crate) fn draw_outlines(
    fine: &FineFeatures,
    coarse: &CoarseFeatures,
    content: &ContentMap,
    tones: &Tones,
    field: &DirectionField,
    context: StrokeContext,
    handoff: &Handoff<EdgeScores>,
) -> Result<Outlines> {
    let mut outlines = Outlines::empty(fine.outline.size)?;
    let score_threshold = MAX_SCORE_THRESHOLD
        * libm::powf(MIN_SCORE_THRESHOLD / MAX_SCORE_THRESHOLD, context.options.outline);
    let mut score_filter = EdgeScoreFilter::new(fine.outline.size, context, handoff)?;
    let mut points = Vec::new();
    let mut contrasts = Vec::new();
    let mut widths = Vec::new();
    let mut scores = Vec::new();
    let edges = trace_ridges(&fine.outline, [LOW_RESPONSE_THRESHOLD, HIGH_RESPONSE_THRESHOLD])?;
    for edge in edges.iter().filter(|edge| edge.len() > 5) {
        edge.clone_into(&mut points);
        smooth_values(&mut points, POINT_SMOOTHING_ITERATIONS);
        let sums = measure_edge(&points, fine, coarse, content, tones, context, &mut contrasts);
        if sums.point_count == 0.0 {
            continue;
        }
        let length_nibs = sums.point_count / context.nib_width;
        let side_lightness = sums.lighter_side_lightness / sums.point_count;
        let mean_contrast = sums.contrast_factor / sums.point_count
            * (sums.step.abs() + VALLEY_WEIGHT * sums.valley + sums.feature_distance)
            / (sums.point_count * lerp(SHADOW_CONTRAST_DIVISOR, 1.0, side_lightness));
        let strand_weight = field
            .strand_weights
            .sample_bilinear(context.convert_to_nodes(points[points.len() / 2]));
        let is_eligible = sums.point_count >= MIN_VISIBLE_FRACTION * points.len() as f32
            && length_nibs > LENGTH_FLOOR_NIBS;
        let score = (mean_contrast - CONTRAST_FLOOR * (1.0 - 0.5 * strand_weight))
            * (length_nibs - LENGTH_FLOOR_NIBS);
        scores.clear();
        scores.resize(points.len(), f32::from(is_eligible) * score / score_threshold);
        score_filter.filter_edge(&points, &mut scores);
        if scores.iter().all(|&score| score < 1.0) {
            continue;
        }

        let (pieces, straight_fraction) = fit_edge_shape(edge, &mut points);
        let wobble =
            context.options.wobble * lerp(1.0, STRAIGHT_EDGE_WOBBLE_FACTOR, straight_fraction);
        let context = context.with_options(StrokeOptions { wobble, ..context.options });
        smooth_values(&mut contrasts, WIDTH_SMOOTHING_ITERATIONS);
        let get_taper_distance = context.create_taper_distance_fn(&points, [false; 2]);
        widths.clear();
        widths.extend(contrasts.iter().enumerate().map(|(index, &contrast)| {
            let boldness = smoothstep_range(BOLD_CONTRAST_RANGE, contrast)
                + smoothstep_range(SHADOW_BOLD_CONTRAST_RANGE, contrast) * (1.0 - side_lightness);
            1.0 + BOLD_WIDTH_NIBS
                * boldness
                * smoothstep_range(TAPER_NIBS_RANGE, get_taper_distance(index))
        }));
        let is_inked = |index: usize| {
            scores[index] >= 1.0
                && !tones.is_solid(points[index])
                && tones.flags.sample_nearest(points[index]) & KEEP_CLEAR == 0
        };
        for run in find_runs(points.len(), is_inked).filter(|run| run.len() > 2) {
            let parts =
                pieces.iter().map(|piece| run.start.max(piece.start)..run.end.min(piece.end));
            for part in parts.filter(|part| part.len() > 1) {
                context.ink_line(
                    &points[part.clone()],
                    &widths[part],
                    NOISE_KEY,
                    &mut outlines.strokes,
                )?;
            }
        }

        let is_barrier =
            length_nibs > MIN_BARRIER_LENGTH_NIBS && mean_contrast > MIN_BARRIER_CONTRAST;
        for ((&point, &width), &score) in points.iter().zip(&widths).zip(&scores) {
            if score >= 1.0 {
                let index = outlines.coverage.find_nearest_index(point);
                let coverage = &mut outlines.coverage.values[index];
                *coverage = coverage
                    .saturating_add((Outlines::COVERAGE_SCALE * width * context.nib_width) as u8);
                if is_barrier {
                    outlines.barriers.set_around(point, 0.3, 1);
                }
            }
        }
    }
    score_filter.finish(handoff);
    Ok(outlines)
}

/// Replaces `points` with `edge`, made straight where it nearly is and smooth elsewhere. Returns the index ranges from
/// corner to corner, and the fraction of the points that are on straight runs.
fn fit_edge_shape(edge: &[Vec2], points: &mut Vec<Vec2>) -> (Vec<Range<usize>>, f32) {
    edge.clone_into(points);
    smooth_values(points, 1);
    let straightened = straighten_polyline(points);
    let corners = straightened.corner_indices.iter().copied();
    let starts = [0].into_iter().chain(corners.clone());
    let pieces: Vec<_> =
        starts.zip(corners.chain([edge.len() - 1])).map(|(start, last)| start..last + 1).collect();
    for piece in &pieces {
        smooth_values(&mut points[piece.clone()], CURVE_SMOOTHING_ITERATIONS);
    }
    (pieces, straightened.straight_fraction)
}

/// Returns the sums of an edge, and replaces `contrasts` with the contrast at each of `points`.
fn measure_edge(
    points: &[Vec2],
    fine: &FineFeatures,
    coarse: &CoarseFeatures,
    content: &ContentMap,
    tones: &Tones,
    context: StrokeContext,
    contrasts: &mut Vec<f32>,
) -> EdgeSums {
    let sample_lightness = |position: Vec2| {
        luma_to_lightness(
            f32::from(fine.luma_and_sharpness.sample_nearest(position) & 255) * (1.0 / 255.0),
        )
    };
    let silhouette_planes = coarse.list_silhouette_guides().into_iter().map(|(plane, _)| plane);
    let feature_planes: Vec<_> = coarse.chroma.iter().flatten().chain(silhouette_planes).collect();
    let mut sums = EdgeSums::default();
    contrasts.clear();
    for (index, &point) in points.iter().enumerate() {
        let side_offset = compute_normal(points, index) * (SIDE_DISTANCE_NIBS * context.nib_width);
        let [left, center, right] =
            [point - side_offset, point, point + side_offset].map(sample_lightness);
        let valley = (left.min(right) - center).max(0.0);
        let [left_node, right_node] = [-1.5, 1.5].map(|factor| {
            coarse
                .lightness
                .find_nearest_index(context.convert_to_nodes(point + factor * side_offset))
        });
        let feature_distance = feature_planes
            .iter()
            .map(|plane| plane.values[left_node] - plane.values[right_node])
            .map(|difference| difference * difference)
            .sum::<f32>()
            .sqrt();
        contrasts.push((left - right).abs().max(1.2 * valley).max(0.5 * feature_distance));
        if tones.flags.sample_nearest(point) & SOLID == 0 {
            sums.point_count += 1.0;
            sums.step += left - right;
            let node = content.skin.find_nearest_index(context.convert_to_nodes(point));
            let [skin, texture, defocus, structure, teeth] = [
                &content.skin,
                &content.texture,
                &content.defocus,
                &content.structure,
                &content.teeth,
            ]
            .map(|plane| plane.values[node]);
            sums.contrast_factor += lerp(
                1.0,
                UNSTRUCTURED_CONTRAST_FACTOR,
                skin.max(texture).max(defocus) * (1.0 - structure),
            );
            sums.valley += valley * (1.0 - teeth);
            sums.feature_distance += feature_distance;
            sums.lighter_side_lightness += left.max(right);
        }
    }
    sums
}

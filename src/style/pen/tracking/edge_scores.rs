//! Filters the scores of edges over time. Edges are detected again in each frame, so the outline of one whose score is
//! near the threshold would otherwise flicker.
//!
//! Scores are normalized: a point is outlined if its score is at least 1.

use glam::Vec2;

use crate::analysis::MotionField;
use crate::error::Result;
use crate::geometry::Size;
use crate::geometry::polyline::smooth_values;
use crate::raster::Grid;
use crate::runtime::Handoff;
use crate::style::pen::context::StrokeContext;

const MAX_STORED_SCORE: f32 = 2.5;
/// The fixed-point scale of a stored score.
const SCORE_SCALE: f32 = 64.0;

/// Per-frame smoothing factor of the score, applied to the part of a change that exceeds `SCORE_DEADBAND`.
const SMOOTHING_FACTOR: f32 = 0.3;
const SCORE_DEADBAND: f32 = 0.25;
/// The clamp of a measured score. It is high enough that the strongest edges are outlined in their first frame.
const MAX_MEASURED_SCORE: f32 = 5.0;
/// Where the image is static, a point gains an outline only at this measured score, and loses it only below the inverse
/// of its square. The score of a static edge changes when a subject uncovers the rest of it.
const STATIC_HYSTERESIS: f32 = 1.8;
/// Scores are smoothed along the edge, so that an outline grows and shrinks at its ends.
const SMOOTHING_ITERATIONS: usize = 4;
/// How far an edge may be from the position that the motion predicts.
const MOTION_TOLERANCE_SAMPLES: f32 = 0.7;

/// The position and the fixed-point score of each edge point of a frame.
#[derive(Default)]
pub(crate) struct EdgeScores(Vec<(Vec2, u8)>);

pub(crate) struct EdgeScoreFilter<'a> {
    context: StrokeContext<'a>,
    /// The previous frame's scores, advected onto this frame's fine grid.
    previous: Option<(Grid<u8>, &'a MotionField)>,
    current: EdgeScores,
}

impl EdgeScores {
    /// Returns a fine grid of `size` with each score at its position in the next frame. Occluded points are dropped.
    fn advect(self, size: Size, context: &StrokeContext, motion: &MotionField) -> Result<Grid<u8>> {
        let mut grid = Grid::<u8>::zeroed(size)?;
        for (position, score) in self.0 {
            let pixel_position = context.convert_to_pixels(position);
            let Some(displacement) = motion.sample_forward(pixel_position) else { continue };
            let position = position + displacement / context.scale.pixels_per_sample as f32;
            let radius = f32::from(motion.has_changed(pixel_position)) * MOTION_TOLERANCE_SAMPLES;
            for (x, y) in [
                (0.0, 0.0),
                (-radius, -radius),
                (radius, -radius),
                (-radius, radius),
                (radius, radius),
            ] {
                let index = grid.find_nearest_index(position + Vec2::new(x, y));
                grid.values[index] = grid.values[index].max(score);
            }
        }
        Ok(grid)
    }
}

impl<'a> EdgeScoreFilter<'a> {
    /// Waits for the previous frame if this one is tracked, so it must not run on the thread pool.
    pub fn new(
        size: Size,
        context: StrokeContext<'a>,
        handoff: &Handoff<EdgeScores>,
    ) -> Result<Self> {
        let previous = context
            .motion
            .and_then(|frame_motion| frame_motion.receive_previous(handoff))
            .map(|(scores, motion)| {
                scores.advect(size, &context, motion).map(|grid| (grid, motion))
            })
            .transpose()?;
        Ok(Self { context, previous, current: EdgeScores::default() })
    }

    /// Replaces `scores` with the filtered score of each of `points`. On entry, all are the edge's measured score.
    pub fn filter_edge(&mut self, points: &[Vec2], scores: &mut [f32]) {
        if let Some((previous_scores, motion)) = &self.previous {
            let measured = scores[0].clamp(0.0, MAX_MEASURED_SCORE);
            let get_previous_score =
                |position: Vec2| f32::from(previous_scores.sample_nearest(position)) / SCORE_SCALE;
            for (score, &position) in scores.iter_mut().zip(points) {
                let previous = get_previous_score(position);
                let was_visible =
                    motion.sample_visibility(self.context.convert_to_pixels(position)) > 0.5;
                let change = measured - previous;
                *score = if was_visible {
                    previous
                        + SMOOTHING_FACTOR
                            * (change - change.clamp(-SCORE_DEADBAND, SCORE_DEADBAND))
                } else {
                    measured
                };
            }
            smooth_values(scores, SMOOTHING_ITERATIONS);
            for (score, &position) in scores.iter_mut().zip(points) {
                if !motion.has_changed(self.context.convert_to_pixels(position)) {
                    *score = get_previous_score(position)
                        .max(measured / STATIC_HYSTERESIS)
                        .min(measured * STATIC_HYSTERESIS * STATIC_HYSTERESIS);
                }
            }
        }
        if self.context.motion.is_some() {
            let quantized = points.iter().zip(scores).map(|(&position, score)| {
                (position, (score.min(MAX_STORED_SCORE) * SCORE_SCALE) as u8)
            });
            self.current.0.extend(quantized.filter(|&(_, score)| score > 0));
        }
    }

    /// Sends the filtered scores to the next frame, if this one is tracked.
    pub fn finish(self, handoff: &Handoff<EdgeScores>) {
        if self.context.motion.is_some() {
            handoff.send(self.current);
        }
    }
}

//! Runs motion estimation for a tracked frame, and keeps what each generation of strokes remembers of the motion.

use std::sync::Arc;

use glam::Vec2;

use super::background::Background;
use super::field::MotionField;
use super::motion_pass;
use super::node_motion::NodeMotion;
use super::optical_flow::Pyramid;
use super::temporal_denoise::ReferenceFrame;
use crate::analysis::{AnalysisInput, GridScale, luma_to_lightness};
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::{Grid, ImageBuffer, Passes};
use crate::runtime::{Handoff, Parallelism, TryMapArray};

/// The approximate size of the finest pyramid level.
const TARGET_CELL_COUNT: f32 = 300_000.0;
const PATTERN_OFFSET_STRIDES: &[usize] = &[1, 2];
/// The fraction by which the pattern offsets relax towards their mean in each frame, which limits their distortion.
const PATTERN_OFFSET_RELAXATION: f32 = 0.01;

/// What the next frame's motion is estimated against.
pub(crate) struct MotionReference {
    frame_size: Size,
    pyramid: Arc<Pyramid>,
}

/// The motion between a frame and the previous one, which depends on no other.
pub(crate) struct MotionEstimate {
    /// `None` in the first frame of a shot.
    pub field: Option<MotionField>,
    /// Whether there is a motion pass that is zero everywhere, although the image moves.
    pub is_pass_empty: bool,
}

impl MotionEstimate {
    /// `continues_shot` is false if a cut has been detected already.
    pub fn new(
        handoff: Handoff<MotionReference>,
        continues_shot: bool,
        gray: &ImageBuffer,
        passes: &Passes,
    ) -> Result<Self> {
        let frame_size = gray.size;
        let pixels_per_cell =
            (((frame_size.pixel_count() as f32 / TARGET_CELL_COUNT).sqrt() + 0.5) as usize).max(1);
        let input = AnalysisInput {
            gray,
            chroma: None,
            passes,
            parallelism: Parallelism::SERIAL,
            strip_pixels: None,
        };
        let rows = 0..frame_size.height.div_ceil(pixels_per_cell);
        let pyramid = Arc::new(Pyramid::new(
            input.downsample_luma(pixels_per_cell, rows)?.map(luma_to_lightness)?,
        )?);
        handoff.send(MotionReference { frame_size, pyramid: Arc::clone(&pyramid) });
        let previous = if continues_shot { handoff.receive() } else { None };
        let Some(previous) = previous
            .filter(|previous| previous.frame_size == frame_size && !pyramid.levels.is_empty())
        else {
            return Ok(Self { field: None, is_pass_empty: false });
        };
        let pass_flow = passes
            .motion
            .as_deref()
            .map(|pass| motion_pass::read_flow(pass, frame_size, pixels_per_cell))
            .transpose()?;
        let is_pass_empty = pass_flow.as_ref().map_or(Ok(false), |flow| {
            motion_pass::misses_motion(flow, &pyramid, &previous.pyramid)
        })?;
        Ok(Self {
            field: MotionField::new(&pyramid, &previous.pyramid, pixels_per_cell, pass_flow)?,
            is_pass_empty,
        })
    }
}

/// What a generation inherits from the previous frame. The options are `None` after its first frame.
pub(crate) struct MotionHistory {
    reference: ReferenceFrame,
    pattern_offsets: Option<Grid<Vec2>>,
    background: Option<Background>,
}

/// The motion of a tracked frame, for one generation of strokes.
pub(crate) struct FrameMotion {
    /// `None` in the generation's first frame.
    motion: Option<MotionField>,
    /// The approximate offset from each node to its position in that frame.
    pattern_offsets: Option<Grid<Vec2>>,
}

impl FrameMotion {
    /// Restores the previous frame's pixels where nothing has moved, and sends the history to `handoff`. Without
    /// `previous`, the generation starts.
    pub fn new(
        previous: Option<(MotionField, MotionHistory)>,
        handoff: Handoff<MotionHistory>,
        gray: &mut ImageBuffer,
        chroma: &mut Option<Grid<[u8; 2]>>,
    ) -> Result<Self> {
        let mut this = Self { motion: None, pattern_offsets: None };
        let mut background = None;
        if let Some((mut motion, history)) = previous {
            motion.restore_static_pixels(&history.reference, gray, chroma.as_mut())?;
            background = Some(motion.detect_background(history.background)?);
            this.pattern_offsets = Some(advect_pattern_offsets(history.pattern_offsets, &motion)?);
            this.motion = Some(motion);
        }
        handoff.send(MotionHistory {
            reference: ReferenceFrame::copy_from(gray, chroma.as_ref())?,
            pattern_offsets: this.pattern_offsets.as_ref().map(Grid::try_clone).transpose()?,
            background,
        });
        Ok(this)
    }

    /// Waits for the previous frame's value, and returns it with the motion. `None` in the first frame of a shot.
    pub fn receive_previous<T>(&self, handoff: &Handoff<T>) -> Option<(T, &MotionField)> {
        let motion = self.motion.as_ref()?;
        Some((handoff.receive()?, motion))
    }

    /// Returns the motion on the coarse grid of `scale`, or `None` in the first frame of a shot.
    pub fn resample(&self, frame_size: Size, scale: GridScale) -> Result<Option<NodeMotion>> {
        self.motion.as_ref().map(|field| NodeMotion::new(field, frame_size, scale)).transpose()
    }

    /// Returns the offset in pixels to add to `position` so that a pattern, such as noise, moves with the image.
    pub fn sample_pattern_offset(&self, position: Vec2) -> Vec2 {
        match (&self.pattern_offsets, &self.motion) {
            (Some(offsets), Some(motion)) => {
                offsets.sample_vector(motion.to_node_position(position))
            }
            _ => Vec2::ZERO,
        }
    }
}

/// Advances the pattern offsets by one frame. They stay unchanged away from any motion.
fn advect_pattern_offsets(
    previous: Option<Grid<Vec2>>,
    motion: &MotionField,
) -> Result<Grid<Vec2>> {
    let MotionField { backward, pixels_per_node, .. } = motion;
    let previous = previous.map_or_else(|| Grid::zeroed(backward.size), Ok)?;
    let advected = Grid::from_fn(backward.size, |x, y| {
        let vector = backward.get(x, y);
        vector + previous.sample_vector(Vec2::new(x as f32, y as f32) + vector / pixels_per_node)
    })?;
    let mean = advected.values.iter().sum::<Vec2>() / advected.values.len() as f32;
    let smoothed = Grid::from_planes(
        &advected.to_planes()?.try_map_array(|plane| plane.blur_a_trous(PATTERN_OFFSET_STRIDES))?,
    )?;
    let moving_mask = backward.map(|vector| f32::from(vector != Vec2::ZERO))?.blur_a_trous(&[1])?;
    let change = smoothed.zip(&previous, |offset, previous| {
        offset.lerp(mean, PATTERN_OFFSET_RELAXATION) - previous
    })?;
    change
        .zip(&moving_mask, |change, weight| change * weight)?
        .zip(&previous, |change, previous| previous + change)
}

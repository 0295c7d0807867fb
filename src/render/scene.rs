//! The second stage of a frame: motion estimation, and the style's own work.

use super::Renderer;
use super::analysis_frame::{AnalysisFrame, collect_analysis_frame};
use super::preprocess::{AdjustedRows, PreprocessedFrame};
use super::shot::TrackingHandoffs;
use crate::analysis::{AnalysisInput, FrameMotion, MotionEstimate, MotionField, MotionHistory};
use crate::error::{Error, Result};
use crate::options::Layout;
use crate::raster::{Grid, ImageBuffer, Passes};
use crate::runtime::{Handoff, Parallelism};
use crate::style::{InkScenes, StrokeFrame, StyleRenderer};

/// A frame that is ready to be rasterized or traced. The next tracked frame has all that it needs from this one.
pub(crate) struct Scene<'a> {
    pub layout: Layout,
    pub(super) inks: InkScenes,
    pub(super) pixels: ScenePixels<'a>,
    /// Whether the motion pass is zero everywhere, although the image moves.
    pub is_motion_pass_empty: bool,
    pub parallelism: Parallelism,
}

/// The pixels that a style's kernel reads.
pub(super) enum ScenePixels<'a> {
    /// A pattern style has not read them yet.
    Streamed(Box<AdjustedRows<'a>>),
    /// A stroke style has applied the adjustments. `mask` has no pass but the mask.
    Adjusted { image: ImageBuffer, mask: Passes },
}

pub(crate) fn build_scene<'a>(
    renderer: &Renderer,
    frame: PreprocessedFrame<'a>,
) -> Result<Scene<'a>> {
    let PreprocessedFrame { layout, pixels, passes, number, shot, parallelism } = frame;
    let timer = &renderer.timers.plan;
    let stroke_style = match &renderer.style {
        StyleRenderer::Stroke(style) => style,
        StyleRenderer::Pattern(style) => {
            let inks =
                vec![timer.measure(|| style.build_scene(layout.metrics, passes.uv.is_some()))?];
            return Ok(Scene {
                layout,
                inks,
                pixels: ScenePixels::Streamed(Box::new(pixels)),
                is_motion_pass_empty: false,
                parallelism,
            });
        }
    };

    let AnalysisFrame { gray, chroma, colors } =
        collect_analysis_frame(renderer, pixels, parallelism)?;
    let mut young = Generation { gray, chroma, motion: None };
    let mut old = None;
    let mut is_motion_pass_empty = false;
    let build_ink_scenes = match shot.tracking {
        Some(tracking) => timer.measure(|| {
            let TrackingHandoffs {
                step,
                motion_reference,
                young_history,
                old_history,
                build_scene,
            } = tracking;
            let MotionEstimate { field, is_pass_empty } =
                MotionEstimate::new(motion_reference, shot.continues_shot, &young.gray, &passes)?;
            is_motion_pass_empty = is_pass_empty;
            // The old generation ends at a cut, and with its second window.
            if let (Some(field), Some(handoff)) = (&field, old_history)
                && step.progress < 1.0
                && let Some(history) = handoff.receive()
            {
                let mut generation = young.copy_pixels()?;
                generation.track(Some((field.try_clone()?, history)), handoff)?;
                old = Some((generation, step.progress));
            }
            young.track(
                field.and_then(|field| Some((field, young_history.receive()?))),
                young_history,
            )?;
            Ok::<_, Error>(build_scene)
        })?,
        None => stroke_style.start_sequence()(true),
    };
    let strip_pixels = renderer.settings.band_pixels;
    let input = AnalysisInput {
        gray: &young.gray,
        chroma: young.chroma,
        passes: &passes,
        parallelism,
        strip_pixels,
    };
    let frame = StrokeFrame {
        input: &input,
        metrics: layout.metrics,
        number,
        bilevel: renderer.look.bilevel,
        is_light_ink: renderer.look.has_light_ink(),
        separation: renderer.separation.as_ref(),
        motion: young.motion.as_ref(),
        handover_mask: None,
    };
    let inks = timer.measure(|| match old {
        Some((Generation { gray, chroma, motion }, progress)) => {
            let input = &AnalysisInput { gray: &gray, chroma, ..input };
            build_ink_scenes(
                &frame,
                Some((&StrokeFrame { input, motion: motion.as_ref(), ..frame }, progress)),
            )
        }
        None => build_ink_scenes(&frame, None),
    })?;
    let mask = Passes { mask: passes.mask, ..Passes::default() };
    let pixels = ScenePixels::Adjusted { image: colors.unwrap_or(young.gray), mask };
    Ok(Scene { layout, inks, pixels, is_motion_pass_empty, parallelism })
}

/// A frame as one generation of strokes sees it. Each denoises the pixels against its own history.
struct Generation {
    gray: ImageBuffer,
    chroma: Option<Grid<[u8; 2]>>,
    /// `None` if the frame is not tracked.
    motion: Option<FrameMotion>,
}

impl Generation {
    fn copy_pixels(&self) -> Result<Self> {
        let chroma = self.chroma.as_ref().map(Grid::try_clone).transpose()?;
        Ok(Self { gray: self.gray.try_clone()?, chroma, motion: None })
    }

    fn track(
        &mut self,
        previous: Option<(MotionField, MotionHistory)>,
        handoff: Handoff<MotionHistory>,
    ) -> Result<()> {
        self.motion = Some(FrameMotion::new(previous, handoff, &mut self.gray, &mut self.chroma)?);
        Ok(())
    }
}

//! The traits that a style implements.

use std::sync::Arc;

use super::handover::HandoverMask;
use crate::analysis::{AnalysisInput, FrameMotion, GridScale, NodeMotion, Separation};
use crate::backend::{BandPixels, CachedKernel, CoverageKind};
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::InkPaths;
use crate::options::{FrameMetrics, LookOptions};
use crate::raster::{ContentKind, ImageBuffer};
use crate::runtime::{Generations, Parallelism};

/// The constant properties of a style.
pub(crate) struct StyleDescriptor {
    /// The value of the option `style`.
    pub name: &'static str,
    /// One line for `--help`.
    pub summary: &'static str,
    /// Lists of the fields of [`LookOptions`] that this style accepts and some other styles do not.
    pub option_names: &'static [&'static [&'static str]],
    /// Part of every fingerprint. Increment it when the style's pixels change, so that `--resume` never mixes two.
    pub revision: u32,
    /// Selects the PNG compression settings. It does not change any pixel.
    pub content: ContentKind,
    /// Whether the kernel's formula applies the light. If not, the light scales the input colours.
    pub applies_light: bool,
    /// Whether it can draw several inks, and their plates.
    pub supports_plates: bool,
    /// Whether [`InkScene::trace_paths`] works.
    pub supports_paths: bool,
    /// The expected checksums of the self-test: plain, with passes, and bilevel if it `supports_plates`.
    /// `cargo test expected_checksums` prints them.
    pub self_test_checksums: &'static [u64],
}

impl StyleDescriptor {
    pub fn has_option(&self, name: &str) -> bool {
        self.option_names.iter().any(|names| names.contains(&name))
    }
}

/// The public settings of a style.
pub(crate) trait StyleSettings {
    fn descriptor(&self) -> &'static StyleDescriptor;

    /// Overwrites the default settings with those that `options` has.
    fn read_options(&mut self, options: &LookOptions) -> Result<()>;

    /// Sets the options that differ from the default settings.
    fn write_options(&self, options: &mut LookOptions);

    fn validate(&self) -> Result<()>;

    /// Fails if the style cannot draw a frame of this size and density. It is called before any pixel is decoded.
    fn validate_metrics(&self, _metrics: FrameMetrics, _bilevel: bool) -> Result<()> {
        Ok(())
    }

    /// Returns a number that is equal for two frames if equal inputs give them equal pixels.
    fn compute_boil_index(&self, _frame_number: Option<i64>) -> u32 {
        0
    }

    /// Returns the approximate peak memory of building a scene, in bytes, without the analysis input.
    fn estimate_scene_memory(
        &self,
        _metrics: FrameMetrics,
        _ink_count: usize,
        _thread_count: usize,
    ) -> usize {
        0
    }

    /// Returns the approximate additional memory of tracing the scene, in bytes.
    fn estimate_trace_memory(&self, metrics: FrameMetrics) -> usize {
        const BYTES_PER_PIXEL: usize = 8;
        BYTES_PER_PIXEL * metrics.size.pixel_count()
    }

    /// Changes the default settings so that the self-test covers more of the kernel.
    fn configure_self_test(&mut self) {}

    /// `textures` are the decoded files of the option `textures`, if the style has it.
    fn create_renderer(&self, textures: Vec<ImageBuffer>) -> Result<StyleRenderer>;
}

/// A style that is ready to build scenes.
pub(crate) enum StyleRenderer {
    Pattern(Box<dyn PatternStyle>),
    Stroke(Box<dyn AnyStrokeStyle>),
}

impl StyleRenderer {
    /// What the style's kernel computes for a pixel.
    pub fn get_coverage_kind(&self) -> CoverageKind {
        match self {
            Self::Pattern(style) => style.get_coverage_kind(),
            Self::Stroke(_) => CoverageKind::Gray,
        }
    }
}

/// What a style has computed for one ink of one frame, independent of the output format.
pub(crate) trait InkScene: Send {
    /// Returns the kernel that rasterizes the scene.
    fn into_kernel(self: Box<Self>, parallelism: Parallelism) -> Result<Arc<CachedKernel>>;

    /// Returns the scene as paths. `pixels` is the whole frame. A style with `supports_paths` implements it.
    fn trace_paths(
        self: Box<Self>,
        _pixels: BandPixels,
        _parallelism: Parallelism,
    ) -> Result<InkPaths> {
        Err(Error::new(ErrorKind::Internal, "the style does not implement `trace_paths`"))
    }
}

/// A scene for each ink, in printing order.
pub(crate) type InkScenes = Vec<Box<dyn InkScene>>;

/// A style whose scene does not depend on the pixels, which can therefore be streamed in bands. It has one ink.
pub(crate) trait PatternStyle: Send + Sync {
    fn get_coverage_kind(&self) -> CoverageKind;

    fn build_scene(&self, metrics: FrameMetrics, has_uv_pass: bool) -> Result<Box<dyn InkScene>>;
}

/// A style that analyses the whole frame to place its strokes. Its kernel reads only each pixel's luma.
pub(crate) trait StrokeStyle: Copy + Send + Sync + 'static {
    /// A `Handoff` for each value that a tracked frame inherits from the previous one.
    type Handoffs: Send;
    /// An empty cell for each set of strokes. The young generation fills it, and the old one then reads it.
    type Patterns: Default;
    type Scene: InkScene + 'static;

    /// Returns a function that creates the handoffs of each frame of a sequence, in order.
    fn start_handoff_chain() -> impl FnMut() -> Self::Handoffs + Send + 'static;

    /// Returns a scene for each ink, in printing order. `handoffs` are used only if `frame.motion` is set. There are
    /// `patterns` if the frame has two generations.
    fn build_scene(
        &self,
        frame: &StrokeFrame,
        handoffs: &Self::Handoffs,
        patterns: Option<&Self::Patterns>,
    ) -> Result<Vec<Self::Scene>>;

    /// Returns the prevailing direction of the strokes, in degrees anticlockwise from horizontal.
    fn get_angle(&self) -> f32;

    /// Combines one ink's scenes of the `young` and the `old` generation.
    fn combine_generations(
        young: Self::Scene,
        old: Self::Scene,
        mask: &HandoverMask,
    ) -> Result<Self::Scene>;
}

/// The input of [`StrokeStyle::build_scene`].
pub(crate) struct StrokeFrame<'a> {
    pub input: &'a AnalysisInput<'a>,
    pub metrics: FrameMetrics,
    pub number: Option<i64>,
    pub bilevel: bool,
    /// Whether the ink is lighter than the paper.
    pub is_light_ink: bool,
    /// `None` if there is one ink.
    pub separation: Option<&'a Separation>,
    /// `None` if the frame is not tracked.
    pub motion: Option<&'a FrameMotion>,
    /// Set for the old generation.
    pub handover_mask: Option<&'a HandoverMask>,
}

impl StrokeFrame<'_> {
    /// Returns the motion on the coarse grid of `scale`, or `None` if the frame inherits no strokes.
    pub fn resample_motion(&self, scale: GridScale) -> Result<Option<NodeMotion>> {
        let mut motion =
            self.motion.map_or(Ok(None), |motion| motion.resample(self.metrics.size, scale))?;
        if let (Some(motion), Some(mask)) = (&mut motion, self.handover_mask) {
            mask.assign_actions(motion, scale)?;
        }
        Ok(motion)
    }
}

/// The old generation's view of a frame, and the fraction of it that the young generation draws.
pub(crate) type Handover<'a> = (&'a StrokeFrame<'a>, f32);

/// Calls [`StrokeStyle::build_scene`] with one frame's handoffs, for each generation, and then drops them.
pub(crate) type SceneBuilder =
    Box<dyn FnOnce(&StrokeFrame, Option<Handover>) -> Result<InkScenes> + Send>;

/// Creates the [`SceneBuilder`] of each frame of a sequence, in order, given whether the frame starts a generation.
pub(crate) type SceneBuilderChain = Box<dyn FnMut(bool) -> SceneBuilder + Send>;

/// A [`StrokeStyle`] as a trait object, which hides the types of its handoffs and its scenes.
pub(crate) trait AnyStrokeStyle: Send + Sync {
    fn start_sequence(&self) -> SceneBuilderChain;
}

impl<S: StrokeStyle> AnyStrokeStyle for S {
    fn start_sequence(&self) -> SceneBuilderChain {
        let style = *self;
        let mut generations = Generations::default();
        Box::new(move |starts_generation| {
            let (young_chain, old_chain) =
                generations.advance(starts_generation, S::start_handoff_chain);
            let young_handoffs = young_chain();
            let old_handoffs = old_chain.map(|create_handoffs| create_handoffs());
            Box::new(move |frame, handover| {
                let patterns = handover.is_some().then(S::Patterns::default);
                let mut scenes = style.build_scene(frame, &young_handoffs, patterns.as_ref())?;
                if let Some(((old_frame, progress), old_handoffs)) = handover.zip(old_handoffs) {
                    let mask = HandoverMask::new(
                        frame.metrics.size,
                        frame.motion,
                        style.get_angle(),
                        progress,
                    )?;
                    let old_frame = &StrokeFrame { handover_mask: Some(&mask), ..*old_frame };
                    scenes = scenes
                        .into_iter()
                        .zip(style.build_scene(old_frame, &old_handoffs, patterns.as_ref())?)
                        .map(|(young, old)| S::combine_generations(young, old, &mask))
                        .collect::<Result<_>>()?;
                }
                Ok(scenes.into_iter().map(|scene| Box::new(scene) as _).collect())
            })
        })
    }
}

//! Builds the scene of `pen` by running the placement stages in order.

use std::sync::{Arc, OnceLock};

use super::context::StrokeContext;
use super::layer::MAX_LAYER_COUNT;
use super::nib;
use super::placement::direction_field::DirectionField;
use super::placement::hatch_tone::HatchToneInput;
use super::placement::hatching::draw_layers;
use super::placement::ink_separation::separate_inks;
use super::placement::layer_plan::{CROSSING_ANGLE_DEGREES, plan_layers};
use super::placement::outlines::{Outlines, draw_outlines};
use super::placement::solids::draw_solids;
use super::placement::tone::Tones;
use super::rasterize::BinnedMarks;
use super::tracking::advection::TrackedLayer;
use super::tracking::edge_scores::EdgeScores;
use super::tracking::layer_pattern::LayerPattern;
use super::tracking::splice::splice_strokes;
use super::tracking::strand_filter::StrandHistory;
use crate::analysis::{
    ContentMap, FeatureOptions, LocalTone, ToneMappingOptions, extract_features, map_tone,
};
use crate::backend::{BandPixels, CachedKernel};
use crate::error::Result;
use crate::geometry::{InkPaths, Paths, Size};
use crate::options::{Length, MAX_INK_COUNT};
use crate::runtime::{Handoff, HandoffChain, Parallelism};
use crate::style::handover::HandoverMask;
use crate::style::interface::{InkScene, StrokeFrame, StrokeStyle};
use crate::style::stroke_options::StrokeOptions;

/// A pen has no grays to model a feature with, so local contrast is raised more than in `engrave`.
const DETAIL_GAIN: f32 = 1.2;
/// Texture is shown by the direction of the strokes, so little of it is left in the tone.
const TEXTURE_RETENTION: f32 = 0.25;
const MEDIUM_TEXTURE_GAIN: f32 = 0.1;

#[derive(Clone, Copy)]
pub(super) struct PenRenderer {
    pub nib: Option<Length>,
    pub options: StrokeOptions,
}

/// What a tracked frame inherits from the previous one.
pub(super) struct PenHandoffs {
    strands: Handoff<StrandHistory>,
    edge_scores: Handoff<EdgeScores>,
    /// Indexed by ink, and then by layer.
    layers: [[Handoff<TrackedLayer>; MAX_LAYER_COUNT]; MAX_INK_COUNT],
}

impl StrokeStyle for PenRenderer {
    type Handoffs = PenHandoffs;
    type Patterns = [[OnceLock<LayerPattern>; MAX_LAYER_COUNT]; MAX_INK_COUNT];
    type Scene = PenScene;

    fn start_handoff_chain() -> impl FnMut() -> PenHandoffs + Send + 'static {
        let mut strands = HandoffChain::default();
        let mut edge_scores = HandoffChain::default();
        let mut layers: [[HandoffChain<_>; MAX_LAYER_COUNT]; MAX_INK_COUNT] = Default::default();
        move || PenHandoffs {
            strands: strands.add_frame(),
            edge_scores: edge_scores.add_frame(),
            layers: layers.each_mut().map(|ink| ink.each_mut().map(HandoffChain::add_frame)),
        }
    }

    fn build_scene(
        &self,
        frame: &StrokeFrame,
        handoffs: &PenHandoffs,
        patterns: Option<&Self::Patterns>,
    ) -> Result<Vec<PenScene>> {
        let nib_width = nib::resolve_width(self.nib, frame.metrics, frame.bilevel)?;
        let context = StrokeContext::new(self.options, frame, nib_width);
        let node_motion = frame.resample_motion(context.scale)?;
        let context = context.with_node_motion(node_motion.as_ref());
        let (shared, inks) = analyze_frame(frame, context, handoffs)?;
        let ink_count = inks.len();
        let mut scenes = Vec::new();
        for (ink_index, ink) in inks.into_iter().enumerate() {
            let handoffs = &handoffs.layers[ink_index];
            let patterns = patterns.map_or(&[][..], |patterns| &patterns[ink_index]);
            let mut strokes =
                draw_ink(ink, ink_index, ink_count, &shared, context, handoffs, patterns)?;
            for point in &mut strokes.points {
                *point = context.convert_to_pixels(*point);
            }
            let size = frame.metrics.size;
            scenes.push(PenScene { strokes, nib_width, size, bilevel: frame.bilevel });
        }
        Ok(scenes)
    }

    fn get_angle(&self) -> f32 {
        self.options.angle
    }

    fn combine_generations(
        young: PenScene,
        old: PenScene,
        mask: &HandoverMask,
    ) -> Result<PenScene> {
        Ok(PenScene { strokes: splice_strokes(&young.strokes, &old.strokes, mask)?, ..young })
    }
}

/// The inputs of hatching that all inks share.
struct SharedAnalysis {
    local_tone: LocalTone,
    content: ContentMap,
    field: DirectionField,
    outlines: Outlines,
}

/// The inputs of hatching that belong to one ink.
struct InkAnalysis {
    tones: Tones,
    solid_strokes: Paths,
    /// Whether this is one of several inks, and draws the highlights.
    draws_highlights: bool,
}

/// Runs the stages before hatching, and returns the inks in printing order. The feature grids are freed on return,
/// before any layer is allocated, which bounds the peak memory.
fn analyze_frame(
    frame: &StrokeFrame,
    context: StrokeContext,
    handoffs: &PenHandoffs,
) -> Result<(SharedAnalysis, Vec<InkAnalysis>)> {
    let StrokeOptions { detail, outline, flow, .. } = context.options;
    let is_light_ink = frame.is_light_ink;
    // Any non-zero `outline` detects every edge, and `draw_outlines` selects among them.
    let feature_options = FeatureOptions {
        detail,
        outline: outline.ceil(),
        flow,
        traces_outlines: true,
        is_light_ink,
    };
    let (mut fine, coarse) = extract_features(frame.input, context.scale, feature_options)?;
    let local_tone = LocalTone::new(&coarse)?;
    let content = ContentMap::new(&coarse, &local_tone, context.scale, context.parallelism)?;
    let tone_options = ToneMappingOptions {
        detail: DETAIL_GAIN * detail,
        texture_retention: TEXTURE_RETENTION,
        fine_texture_gain: 0.0,
        medium_texture_gain: MEDIUM_TEXTURE_GAIN,
        feature_gain: 1.0,
        is_light_ink,
    };
    // Only the `on_caller` closure of `join` may wait for handoffs.
    let (tone_result, field) = context.parallelism.join(
        || map_tone(&mut fine, &coarse, &local_tone, &content, context.scale, tone_options),
        || DirectionField::new(&coarse, &local_tone, &content, context, &handoffs.strands),
    );
    let field = tone_result.and(field)?;
    let tones = Tones::new(frame.input, &fine, &content, context)?;
    let separated_tones = frame
        .separation
        .map(|separation| separate_inks(&tones, separation, frame.input, context))
        .transpose()?;

    let ink_tones = separated_tones.as_deref().unwrap_or(std::slice::from_ref(&tones));
    let (solid_strokes, outlines) = context.parallelism.join(
        || ink_tones.iter().map(|tones| draw_solids(tones, context)).collect::<Result<Vec<_>>>(),
        || draw_outlines(&fine, &coarse, &content, &tones, &field, context, &handoffs.edge_scores),
    );
    let solid_strokes = solid_strokes?;
    let outlines = outlines?;
    drop((fine, coarse));

    let inks = separated_tones
        .unwrap_or_else(|| vec![tones])
        .into_iter()
        .zip(solid_strokes)
        .enumerate()
        .map(|(ink_index, (tones, solid_strokes))| {
            let draws_highlights =
                frame.separation.is_some_and(|separation| separation.lightens[ink_index]);
            InkAnalysis { tones, solid_strokes, draws_highlights }
        })
        .collect();
    Ok((SharedAnalysis { local_tone, content, field, outlines }, inks))
}

/// Returns all the strokes of one ink, in samples: its solids, its outlines and then its hatching.
fn draw_ink(
    InkAnalysis { tones, solid_strokes: mut strokes, draws_highlights }: InkAnalysis,
    ink_index: usize,
    ink_count: usize,
    shared: &SharedAnalysis,
    context: StrokeContext,
    handoffs: &[Handoff<TrackedLayer>],
    patterns: &[OnceLock<LayerPattern>],
) -> Result<Paths> {
    let (options, rotation_degrees) =
        context.options.derive_ink_options(ink_index, ink_count, CROSSING_ANGLE_DEGREES);
    // The ink of the highlights does not overprint the others, so it needs no angle of its own.
    let rotation_degrees = if draws_highlights { 0.0 } else { rotation_degrees };
    let context = context.with_options(options);
    let size = tones.paper.size;
    // Only the last ink, which is the darkest, has strands and outlines.
    let (field, outlines) = if ink_index + 1 == ink_count {
        (&shared.field, &shared.outlines)
    } else {
        (
            &shared.field.derive_for_color_ink(rotation_degrees, &shared.content.skin)?,
            &Outlines::empty(size)?,
        )
    };
    strokes.extend(&outlines.strokes)?;
    let input = HatchToneInput {
        tones: &tones,
        outlines,
        focus: &shared.local_tone.focus,
        content: &shared.content,
        strand_weights: &field.strand_weights,
    };
    let layers = plan_layers(&input, field, context)?;
    // The layers replace `tones`. Freeing it before the streamlines are allocated bounds the peak memory.
    drop(tones);
    draw_layers(layers, handoffs, patterns, context.parallelism, &mut strokes)?;
    Ok(strokes)
}

/// The strokes of one ink. Lengths are in pixels.
pub(super) struct PenScene {
    strokes: Paths,
    nib_width: f32,
    size: Size,
    bilevel: bool,
}

impl InkScene for PenScene {
    fn into_kernel(self: Box<Self>, parallelism: Parallelism) -> Result<Arc<CachedKernel>> {
        let kernel =
            BinnedMarks::new(&self.strokes, self.nib_width, self.size, self.bilevel, parallelism)?;
        Ok(Arc::new(CachedKernel::new(kernel)))
    }

    fn trace_paths(self: Box<Self>, _: BandPixels, _: Parallelism) -> Result<InkPaths> {
        Ok(InkPaths::Lines(self.strokes, self.nib_width))
    }
}

//! Builds the scene of `engrave`: runs its stages in order.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use super::advect::SetState;
use super::phase::Wave;
use super::plate::{self, Plate};
use super::stroke_field::{self, StrokeField};
use super::trace;
use crate::analysis::{
    CoarseFeatures, ContentMap, FeatureOptions, FineFeatures, GridScale, LocalTone,
    ToneMappingOptions, extract_features, map_tone,
};
use crate::backend::{BandPixels, CachedKernel};
use crate::error::Result;
use crate::geometry::InkPaths;
use crate::options::{FrameMetrics, Length, MAX_INK_COUNT};
use crate::runtime::{Handoff, HandoffChain, Parallelism};
use crate::style::handover::HandoverMask;
use crate::style::interface::{InkScene, StrokeFrame, StrokeStyle};
use crate::style::stroke_options::StrokeOptions;

pub(super) const SPACING_PIXEL_RANGE: RangeInclusive<f64> = 3.0..=1000.0;
/// By default, this many strokes cross a square image of any size, down to `MIN_DEFAULT_SPACING_PIXELS`.
const DEFAULT_STROKE_COUNT: f64 = 240.0;
const MIN_DEFAULT_SPACING_PIXELS: f64 = 4.0;
/// A stroke's width can follow nearly all of the fine texture, and small features need less help than in `pen`.
const TEXTURE_RETENTION: f32 = 0.95;
const FINE_TEXTURE_GAIN: f32 = 0.9;
const MEDIUM_TEXTURE_GAIN: f32 = 1.1;
const FEATURE_GAIN: f32 = 0.6;
/// The grid of the tone stage is reduced by a whole factor, as long as a square image keeps this many nodes across.
const MIN_TONE_NODES_PER_SIDE: usize = 190;

pub(super) fn compute_scale(spacing: Option<Length>, metrics: FrameMetrics) -> GridScale {
    let side = (metrics.size.pixel_count() as f64).sqrt();
    let default_pixels = (side / DEFAULT_STROKE_COUNT).max(MIN_DEFAULT_SPACING_PIXELS);
    let pixels = spacing.map_or(default_pixels, |spacing| spacing.to_pixels(metrics));
    let (min, max) = SPACING_PIXEL_RANGE.into_inner();
    GridScale::new(pixels.clamp(min, max) as f32, metrics.size)
}

#[derive(Clone, Copy)]
pub(super) struct EngraveRenderer {
    pub spacing: Option<Length>,
    pub options: StrokeOptions,
}

impl StrokeStyle for EngraveRenderer {
    /// The two sets of strokes of each ink.
    type Handoffs = [[Handoff<SetState>; 2]; MAX_INK_COUNT];
    type Patterns = [[OnceLock<Wave>; 2]; MAX_INK_COUNT];
    type Scene = EngraveScene;

    fn start_handoff_chain() -> impl FnMut() -> Self::Handoffs + Send + 'static {
        let mut chains: [[HandoffChain<_>; 2]; MAX_INK_COUNT] = Default::default();
        move || chains.each_mut().map(|ink| ink.each_mut().map(HandoffChain::add_frame))
    }

    fn build_scene(
        &self,
        frame: &StrokeFrame,
        handoffs: &Self::Handoffs,
        patterns: Option<&Self::Patterns>,
    ) -> Result<Vec<EngraveScene>> {
        let input = frame.input;
        let scale = compute_scale(self.spacing, frame.metrics);
        let feature_options = FeatureOptions {
            detail: self.options.detail,
            outline: self.options.outline,
            flow: self.options.flow,
            traces_outlines: false,
            is_light_ink: frame.is_light_ink,
        };
        let (mut fine, coarse) = extract_features(input, scale, feature_options)?;
        let local_tone = LocalTone::new(&coarse)?;
        let tone_options = ToneMappingOptions {
            detail: self.options.detail,
            texture_retention: TEXTURE_RETENTION,
            fine_texture_gain: FINE_TEXTURE_GAIN,
            medium_texture_gain: MEDIUM_TEXTURE_GAIN,
            feature_gain: FEATURE_GAIN,
            is_light_ink: frame.is_light_ink,
        };
        let (tone_result, field) = input.parallelism.join(
            || {
                map_tone_at_subject_scale(
                    &mut fine,
                    &coarse,
                    &local_tone,
                    scale,
                    tone_options,
                    input.parallelism,
                )
            },
            || StrokeField::new(self.options, scale, &coarse, &local_tone),
        );
        let field = tone_result.and(field)?;
        drop((coarse, local_tone));
        let mut ink_papers = Vec::new();
        if let Some(separation) = frame.separation {
            ink_papers = separation.separate_inks(input, scale.pixels_per_sample, &fine.paper)?;
            fine.paper = ink_papers.pop().expect("a separation has at least one ink");
        }
        // The last ink is the darkest. Only it has outlines and sharp edges.
        let tones: Vec<_> = ink_papers
            .into_iter()
            .map(plate::pack_paper_only)
            .chain([plate::pack_tones(fine)])
            .collect::<Result<_>>()?;
        let ink_count = tones.len();
        let node_motion = frame.resample_motion(scale)?;
        let mut scenes = Vec::new();
        for (ink, tones) in tones.into_iter().enumerate() {
            let (options, rotation) = self.options.derive_ink_options(
                ink,
                ink_count,
                stroke_field::CROSSING_ANGLE_DEGREES,
            );
            let sets = field.build_sets(
                StrokeOptions { angle: options.angle + rotation, ..options },
                &handoffs[ink],
                patterns.map_or(&[], |patterns| &patterns[ink]),
                frame,
                node_motion.as_ref(),
            )?;
            let plate = Plate::new(tones, sets, scale, options.layers, frame.bilevel)?;
            scenes.push(EngraveScene { plate, spacing_pixels: scale.spacing_pixels });
        }
        Ok(scenes)
    }

    fn get_angle(&self) -> f32 {
        self.options.angle
    }

    fn combine_generations(
        mut young: EngraveScene,
        old: EngraveScene,
        mask: &HandoverMask,
    ) -> Result<EngraveScene> {
        young.plate.copy_outside_mask(&old.plate, mask);
        Ok(young)
    }
}

/// Runs the tone stage. A face does not shrink with the spacing, so under a fine one the stage gets larger nodes.
fn map_tone_at_subject_scale(
    fine: &mut FineFeatures,
    coarse: &CoarseFeatures,
    local_tone: &LocalTone,
    scale: GridScale,
    options: ToneMappingOptions,
    parallelism: Parallelism,
) -> Result<()> {
    if options.detail == 0.0 && !options.is_light_ink {
        return Ok(());
    }
    let mut run_stage = |coarse: &CoarseFeatures, local_tone: &LocalTone, scale| {
        let content = ContentMap::new(coarse, local_tone, scale, parallelism)?;
        map_tone(fine, coarse, local_tone, &content, scale, options)
    };
    match coarse.lightness.size.pixel_count().isqrt() / MIN_TONE_NODES_PER_SIDE {
        0 | 1 => run_stage(coarse, local_tone, scale),
        factor => {
            let reduced = coarse.downsample(factor)?;
            run_stage(&reduced, &LocalTone::new(&reduced)?, scale.enlarge_nodes(factor))
        }
    }
}

pub(super) struct EngraveScene {
    plate: Plate,
    spacing_pixels: f32,
}

impl InkScene for EngraveScene {
    fn into_kernel(self: Box<Self>, _: Parallelism) -> Result<Arc<CachedKernel>> {
        Ok(Arc::new(CachedKernel::new(self.plate)))
    }

    fn trace_paths(
        self: Box<Self>,
        pixels: BandPixels,
        parallelism: Parallelism,
    ) -> Result<InkPaths> {
        trace::trace_plate(self.plate, self.spacing_pixels, pixels, parallelism)
    }
}

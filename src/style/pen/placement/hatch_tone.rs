//! Computes the tone that is left for the hatching, once the solids and the outlines are inked.
//!
//! The spacing follows a smoothed tone, so that pores and freckles do not fragment the streamlines. The residual
//! becomes accents, which widen or interrupt a line. Strides and blur sigmas are in samples.

use super::outlines::Outlines;
use super::tone::{KEEP_CLEAR, SOLID, Tones};
use crate::analysis::ContentMap;
use crate::error::Result;
use crate::math::{lerp, round_to_i32, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;
use crate::style::pen::context::{Strip, StrokeContext};
use crate::style::pen::layer::BARRIER;

/// Two edge-preserving filters remove fine texture, and then mottle. A threshold is the step in paper that is kept.
const TEXTURE_STRIDES: &[usize] = &[1, 2, 1, 2];
const TEXTURE_EDGE_THRESHOLD: f32 = 0.28;
const MOTTLE_STRIDES: &[usize] = &[4, 6, 2];
const MOTTLE_EDGE_THRESHOLD: f32 = 0.14;
/// The fraction of the mottle that is removed in focus, blended over `LIGHT_PAPER_RANGE`. Out of focus it is 1.
const SHADOW_MOTTLE_REMOVAL: f32 = 0.3;
const LIGHT_MOTTLE_REMOVAL: f32 = 1.0;
const LIGHT_PAPER_RANGE: [f32; 2] = [0.55, 0.95];
/// The residual in paper that gives no accent, blended over `SKIN_PAPER_RANGE`. In strands it is 0.
const SHADOW_ACCENT_DEADBAND: f32 = 0.05;
const SKIN_ACCENT_DEADBAND: f32 = 0.2;
const SKIN_PAPER_RANGE: [f32; 2] = [0.35, 0.75];
const STRAND_ACCENT_GAIN: f32 = 1.5;
/// A thin dark feature that is already inked is inpainted with its background, over this range of the latter's paper.
const INPAINT_PAPER_RANGE: [f32; 2] = [0.4, 0.75];
/// The fraction of an outline's ink that is subtracted from the hatching around it, and the blur of that ink.
const OUTLINE_COMPENSATION: f32 = 0.5;
const OUTLINE_BLUR_SIGMA: f32 = 2.0;
/// A light background is left blank in this margin around a solid, which keeps lettering legible.
const SOLID_MARGIN_STRIDES: &[usize] = &[1, 2];
const SOLID_MARGIN_PAPER_RANGE: [f32; 2] = [0.78, MIN_BLANK_BACKGROUND_PAPER];
const MIN_BLANK_BACKGROUND_PAPER: f32 = 0.88;
/// No line is inked on a sample with more paper, so a small highlight stays clear however dense the lines around it are.
const MAX_INKED_PAPER: f32 = 0.97;

/// The whole-frame inputs of [`HatchTone::new`]. Each `Grid` has the size of the coarse grid.
pub(crate) struct HatchToneInput<'a> {
    pub tones: &'a Tones,
    pub outlines: &'a Outlines,
    pub focus: &'a Grid,
    pub content: &'a ContentMap,
    pub strand_weights: &'a Grid,
}

/// The `output_rows` of one strip of the fine grid.
pub(super) struct HatchTone {
    /// The paper fraction that the hatching must leave.
    pub paper: Grid,
    /// In 1/127. If positive, the fraction of the paper to ink in addition. If negative, the fraction of ink to omit.
    pub accents: Grid<i8>,
    /// [`BARRIER`] and [`KEEP_CLEAR`].
    pub flags: Grid<u8>,
    pub strand_weights: Grid,
}

impl HatchTone {
    pub fn new(strip: &Strip, input: &HatchToneInput, context: StrokeContext) -> Result<Self> {
        let paper = strip.copy_rows(&input.tones.paper)?;
        let flags = strip.copy_rows(&input.tones.flags)?;
        let [focus, strand_weights] = [input.focus, input.strand_weights]
            .try_map_array(|plane| strip.upsample_nodes(plane, paper.size.width))?;
        let solid = flags.map(|flags| f32::from(flags & SOLID))?;
        let outline_coverage = strip
            .copy_rows(&input.outlines.coverage)?
            .map(|coverage| f32::from(coverage) * (1.0 / Outlines::COVERAGE_SCALE))?;

        let inked = solid.zip(&outline_coverage, f32::max)?.blur_gaussian(1.0)?;
        let background = paper.try_clone()?.close(&[1, 1])?;
        let inpainted =
            Grid::combine([&paper, &background, &inked], |[paper, background, inked]| {
                lerp(
                    paper,
                    background,
                    (3.5 * inked).min(1.0) * smoothstep_range(INPAINT_PAPER_RANGE, background),
                )
            })?;
        let mut smoothed = smooth_paper(&inpainted, &focus, context.compute_detail_strength())?;
        let accents = compute_accents(&inpainted, &smoothed, &focus, &strand_weights)?;
        smoothed.update(&outline_coverage.blur_gaussian(OUTLINE_BLUR_SIGMA)?, |paper, coverage| {
            (paper / (1.0 - OUTLINE_COMPENSATION * coverage.min(0.7))).min(1.0)
        });
        smoothed.update(&solid.try_clone()?.dilate(SOLID_MARGIN_STRIDES)?, |paper, in_margin| {
            lerp(paper, 1.0, in_margin * smoothstep_range(SOLID_MARGIN_PAPER_RANGE, paper))
        });

        let flags = flags
            .zip(&paper, |flags, paper| flags | (KEEP_CLEAR * u8::from(paper > MAX_INKED_PAPER)))?;
        // Streamlines cross a small solid, and end inside a large one. On a light background they are not inked inside
        // a solid, because they would roughen its edge.
        let is_solid_on_light = solid.zip(&paper.dilate(&[1, 1])?, |solid, background| {
            u8::from(solid * background > MIN_BLANK_BACKGROUND_PAPER)
        })?;
        let flags = flags
            .zip(&is_solid_on_light, |flags, is_on_light| flags | (is_on_light * KEEP_CLEAR))?;
        let barriers = strip
            .copy_rows(&input.outlines.barriers)?
            .zip(&solid.erode(&[1, 2])?, |barrier, interior| barrier | u8::from(interior > 0.0))?;
        let flags =
            flags.zip(&barriers, |flags, barrier| (flags & KEEP_CLEAR) | (barrier * BARRIER))?;
        let rows = &strip.output_rows;
        Ok(Self {
            paper: smoothed.into_rows(rows.clone()),
            accents: accents.into_rows(rows.clone()),
            flags: flags.into_rows(rows.clone()),
            strand_weights: strand_weights.into_rows(rows.clone()),
        })
    }
}

/// Returns `paper` without fine texture, and with less mottle as `strength` goes from 0 to 1.
fn smooth_paper(paper: &Grid, focus: &Grid, strength: f32) -> Result<Grid> {
    let untextured =
        paper.try_clone()?.smooth_preserving_edges(TEXTURE_EDGE_THRESHOLD, &[], TEXTURE_STRIDES)?;
    let unmottled = untextured.try_clone()?.smooth_preserving_edges(
        MOTTLE_EDGE_THRESHOLD,
        &[],
        MOTTLE_STRIDES,
    )?;
    Grid::combine([&untextured, &unmottled, focus], move |[untextured, unmottled, focus]| {
        let removal_in_focus = lerp(
            SHADOW_MOTTLE_REMOVAL,
            LIGHT_MOTTLE_REMOVAL,
            smoothstep_range(LIGHT_PAPER_RANGE, unmottled),
        );
        lerp(untextured, unmottled, strength * lerp(1.0, removal_in_focus, focus))
    })
}

/// Returns [`HatchTone::accents`], from the difference between `smoothed` and `paper`.
fn compute_accents(
    paper: &Grid,
    smoothed: &Grid,
    focus: &Grid,
    strand_weights: &Grid,
) -> Result<Grid<i8>> {
    Grid::combine(
        [paper, smoothed, focus, strand_weights],
        #[inline(always)]
        |[paper, smoothed, focus, strand_weight]| {
            let deadband = lerp(
                SHADOW_ACCENT_DEADBAND,
                SKIN_ACCENT_DEADBAND,
                smoothstep_range(SKIN_PAPER_RANGE, smoothed),
            ) * (1.0 - strand_weight);
            let residual = smoothed - paper;
            let extra_ink = (residual - residual.max(-deadband).min(deadband))
                * lerp(focus, STRAND_ACCENT_GAIN, strand_weight);
            let headroom = if extra_ink > 0.0 { smoothed } else { 1.0 - smoothed };
            round_to_i32((extra_ink / (headroom + 0.03)).clamp(-1.0, 1.0) * 127.0) as i8
        },
    )
}

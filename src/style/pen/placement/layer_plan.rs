//! Distributes the hatch tone among the layers, as a target spacing and width at each sample.
//!
//! The strand layer takes its weight's fraction of the ink. Each ruled layer then gets denser up to its maximum
//! coverage, at which the next one starts. The layers cross, so the paper fractions that they leave multiply.
//!
//! A small patch of crossing lines looks like a bruise. So only a wide shadow is crossed, and the primary layer draws
//! a small one, or one on skin, with wider lines.

use super::direction_field::DirectionField;
use super::hatch_tone::{HatchTone, HatchToneInput};
use crate::error::Result;
use crate::math::noise::hash;
use crate::math::{lerp, round_to_i32};
use crate::raster::Grid;
use crate::runtime::TryMapArray;
use crate::style::pen::context::StrokeContext;
use crate::style::pen::layer::{HatchCell, Layer, LayerKind, MAX_LAYER_COUNT};

#[derive(Clone, Copy)]
struct LayerSpec {
    kind: LayerKind,
    /// Anticlockwise from the primary layer.
    rotation_degrees: f32,
    /// The fraction of the paper that the layer may cover. The last layer in use has no limit.
    max_coverage: f32,
    /// A darker tone widens the lines instead.
    min_spacing_nibs: f32,
    /// A lighter tone ends the lines instead.
    max_spacing_nibs: f32,
}

/// The rotation of the first crossing layer.
pub(crate) const CROSSING_ANGLE_DEGREES: f32 = -48.0;

const LAYER_SPECS: [LayerSpec; MAX_LAYER_COUNT] = [
    LayerSpec {
        kind: LayerKind::Strands,
        rotation_degrees: 0.0,
        max_coverage: 1.0,
        min_spacing_nibs: 3.0,
        max_spacing_nibs: 8.0,
    },
    LayerSpec {
        kind: LayerKind::Primary,
        rotation_degrees: 0.0,
        max_coverage: 0.36,
        min_spacing_nibs: 2.9,
        max_spacing_nibs: 11.0,
    },
    LayerSpec {
        kind: LayerKind::Crossing,
        rotation_degrees: CROSSING_ANGLE_DEGREES,
        max_coverage: 0.34,
        min_spacing_nibs: 2.8,
        max_spacing_nibs: 6.0,
    },
    LayerSpec {
        kind: LayerKind::Crossing,
        rotation_degrees: 38.0,
        max_coverage: 0.42,
        min_spacing_nibs: 2.8,
        max_spacing_nibs: 6.0,
    },
    LayerSpec {
        kind: LayerKind::Crossing,
        rotation_degrees: 84.0,
        max_coverage: 1.0,
        min_spacing_nibs: 2.8,
        max_spacing_nibs: 5.0,
    },
];

/// Sparse crossing lines look like scratches, so a crossing layer starts abruptly. Its coverage goes from
/// `ONSET_START_COVERAGE` to `ONSET_END_COVERAGE` while the coverage that the tone requires of it goes from
/// `ONSET_START_EXCESS` to `ONSET_END_EXCESS`. The previous layer gets lighter to compensate.
const ONSET_START_COVERAGE: f32 = 0.03;
const ONSET_END_COVERAGE: f32 = 0.17;
const ONSET_START_EXCESS: f32 = 0.004;
const ONSET_END_EXCESS: f32 = 0.07;
/// A shadow that these strides span is too small for crossing lines.
const SMALL_SHADOW_STRIDES_NODES: &[usize] = &[1, 2, 2];
/// Crossing lines start as if the paper fraction were greater by these multiples: on skin, and in a blurred background.
const SKIN_CROSSING_DELAY: f32 = 2.5;
const DEFOCUS_CROSSING_DELAY: f32 = 1.75;
/// Replaces `SKIN_CROSSING_DELAY` with light ink, which covers most of a fair face.
const LIGHT_INK_SKIN_CROSSING_DELAY: f32 = 15.0;
/// The short strokes of texture leave irregular gaps. They take at most this coverage, and the ruled layers the rest.
const MAX_TEXTURE_COVERAGE: f32 = 0.62;
/// Compensates for the difference between the target spacing and the mean spacing that seeding achieves.
const SPACING_CORRECTION: f32 = 0.98;
/// The resolution limit of `ProximityGrid`.
const MIN_SPACING_SAMPLES: f32 = 2.0;

/// Returns the strand layer, followed by `context.options.layers` ruled layers.
pub(crate) fn plan_layers<'a>(
    input: &HatchToneInput,
    field: &DirectionField,
    context: StrokeContext<'a>,
) -> Result<Vec<Layer<'a>>> {
    let create_layer = |(index, spec): (u32, LayerSpec)| {
        Ok(Layer {
            index: index as usize,
            kind: spec.kind,
            cells: Grid::with_capacity(input.tones.paper.size)?,
            directions: if spec.kind == LayerKind::Strands {
                field.strands.try_clone()?
            } else {
                field.rotate_primary(spec.rotation_degrees)?
            },
            mobility: None,
            guide: None,
            seed: hash(context.options.hash_seed(), index),
            context,
        })
    };
    let mut layers: Vec<_> =
        (0..=context.options.layers).zip(LAYER_SPECS).map(create_layer).collect::<Result<_>>()?;
    let shadow_paper = compute_shadow_paper(input, context)?;
    context.for_each_strip(
        |strip| {
            let planes = [&shadow_paper, &input.content.texture].try_map_array(|plane| {
                Ok(strip
                    .upsample_nodes(plane, input.tones.paper.size.width)?
                    .into_rows(strip.output_rows.clone()))
            })?;
            distribute_tone(HatchTone::new(strip, input, context)?, planes, context)
        },
        |strip_cells| {
            for (layer, cells) in layers.iter_mut().zip(strip_cells) {
                layer.cells.append(&cells.values)?;
            }
            Ok(())
        },
    )?;
    Ok(layers)
}

/// Returns the paper fraction of each node that decides how much ink the crossing layers take.
fn compute_shadow_paper(input: &HatchToneInput, context: StrokeContext) -> Result<Grid> {
    let paper = &input.tones.paper;
    let skin_delay =
        if context.is_light_ink { LIGHT_INK_SKIN_CROSSING_DELAY } else { SKIN_CROSSING_DELAY };
    let closed = paper
        .downsample(0..paper.size.height, context.scale.samples_per_node)?
        .blur_a_trous(&[1])?
        .close(SMALL_SHADOW_STRIDES_NODES)?;
    Grid::combine(
        [&closed, &input.content.skin, &input.content.defocus],
        |[paper, skin, defocus]| {
            (paper * (1.0 + (skin_delay * skin).max(DEFOCUS_CROSSING_DELAY * defocus))).min(1.0)
        },
    )
}

/// Returns the cells of each layer, for one strip. All grids have the size of its `output_rows`.
fn distribute_tone(
    HatchTone { mut paper, accents, flags, strand_weights }: HatchTone,
    [shadow_paper, texture]: [Grid; 2],
    context: StrokeContext,
) -> Result<Vec<Grid<HatchCell>>> {
    // A `HatchCell` is assembled as a little-endian `u32`. Its two high bytes are the same in all layers.
    let high_bytes = accents
        .zip(&flags, |accent, flags| u32::from(accent as u8) << 16 | u32::from(flags) << 24)?;
    let compute_cells = |(index, spec): (u32, LayerSpec)| {
        let max_coverage = if index == context.options.layers { 1.0 } else { spec.max_coverage };
        let coverage = match spec.kind {
            LayerKind::Strands => {
                Grid::combine([&paper, &strand_weights, &texture], |[paper, weight, texture]| {
                    weight * (1.0 - paper).min(lerp(1.0, MAX_TEXTURE_COVERAGE, texture))
                })?
            }
            LayerKind::Primary => paper.zip(&shadow_paper, move |paper, shadow_paper| {
                compute_ruled_coverage(paper, paper.max(shadow_paper), max_coverage)
            })?,
            LayerKind::Crossing => {
                paper.map(move |paper| compute_ruled_coverage(paper, paper, max_coverage))?
            }
        };
        // From here on, `paper` is what the remaining layers must leave.
        paper.update(&coverage, |paper, coverage| {
            ((paper + 1e-4) / (1.0 - coverage + 1e-4)).min(1.0)
        });
        let low_bytes = coverage.map(
            #[inline(always)]
            move |coverage| encode_spacing_and_width(spec, coverage, context.nib_width),
        )?;
        low_bytes.zip(&high_bytes, |low, high| bytemuck::cast((low | high).to_le()))
    };
    (0..=context.options.layers).zip(LAYER_SPECS).map(compute_cells).collect::<Result<_>>()
}

/// Returns the coverage of a ruled layer, given the `paper` that it and the later layers must leave together.
/// Their share of the ink follows `shadow_paper`, which is at least `paper`.
#[inline(always)]
fn compute_ruled_coverage(paper: f32, shadow_paper: f32, max_coverage: f32) -> f32 {
    let excess =
        if max_coverage < 1.0 { (1.0 - shadow_paper / (1.0 - max_coverage)).max(0.0) } else { 0.0 };
    let onset =
        lerp(ONSET_START_COVERAGE, ONSET_END_COVERAGE, (excess / ONSET_END_EXCESS).min(1.0));
    let later_coverage = if excess > ONSET_START_EXCESS { excess.max(onset) } else { 0.0 };
    // On black both fractions are 0, and the offsets make the coverage `max_coverage`.
    let offset = if max_coverage < 1.0 { 1e-4 } else { 0.0 };
    (1.0 - (paper + offset * (1.0 - max_coverage)) / (1.0 - later_coverage + offset)).max(0.0)
}

/// Returns the two low bytes of a [`HatchCell`].
#[inline(always)]
fn encode_spacing_and_width(spec: LayerSpec, coverage: f32, nib_width: f32) -> u32 {
    let min_spacing_nibs = spec.min_spacing_nibs.max(MIN_SPACING_SAMPLES / nib_width);
    let spacing_nibs = (1.0 / coverage.max(1e-3)).min(spec.max_spacing_nibs).max(min_spacing_nibs);
    let spacing = SPACING_CORRECTION * spacing_nibs * nib_width * HatchCell::SPACING_SCALE;
    let width = coverage * spacing_nibs * HatchCell::WIDTH_SCALE;
    round_to_i32(spacing.min(255.0)) as u32 | (round_to_i32(width.min(255.0)) as u32) << 8
}

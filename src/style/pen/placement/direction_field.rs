//! Computes the direction of the hatching, on the coarse grid. A turn is 360 degrees.

use glam::Vec2;

use crate::analysis::{
    CoarseFeatures, ContentMap, LocalTone, OrientationField, ReliefOptions, StrandField,
};
use crate::error::Result;
use crate::math::trigonometry::{cos_turns, halve_angle, sin_turns};
use crate::math::{lerp, noise, soft_clip};
use crate::raster::Grid;
use crate::runtime::{Handoff, TryMapArray};
use crate::style::pen::context::StrokeContext;
use crate::style::pen::tracking::strand_filter::{StrandHistory, filter_strands};

/// Each region has its own angle, which depends on its lightness and on its coolness (blueness minus redness). Warm
/// colors have no coolness, so the lips and the cheeks of a face share one angle.
const TURNS_PER_LIGHTNESS: f32 = 0.2;
/// A gray region of this lightness is not rotated.
const REFERENCE_LIGHTNESS: f32 = 0.75;
const TURNS_PER_COOLNESS: f32 = 0.5;
const MAX_COOLNESS_TURNS: f32 = 0.2;
/// The guided blur that spreads an angle over its region, and the differences that bound a region.
const REGION_BLUR_STRIDES_NODES: &[usize] = &[1, 2, 4, 8, 16, 8, 4, 2, 1];
const REGION_LIGHTNESS_THRESHOLD: f32 = 0.16;
const REGION_TINT_THRESHOLD: f32 = 0.05;
/// Low-frequency noise in the angle keeps flat regions from looking mechanical.
const ANGLE_NOISE_AMPLITUDE_TURNS: f32 = 0.022;
const ANGLE_NOISE_WAVELENGTH_SPACINGS: f32 = 28.0;
/// The displacement of the lines for a lightness difference of 1, at a `flow` of 0.5.
const RELIEF_HEIGHT_SPACINGS: f32 = 55.0;
const RELIEF: ReliefOptions =
    ReliefOptions { max_lightness_difference: 0.25, defocused_gain: 0.3, blur_sigma_spacings: 3.5 };
/// The factor of the relief away from skin, which keeps the lines on a wall straighter.
const NON_SKIN_RELIEF_FACTOR: f32 = 0.55;
/// The fraction of the relief that is removed at a strong edge, where it would only bend the lines around the edge.
const EDGE_RELIEF_REDUCTION: f32 = 0.6;
/// The blur of the skin weight, so that no line has a kink at its boundary.
const SKIN_BLUR_STRIDES_NODES: &[usize] = &[2, 4];
/// On skin, lines turn towards an edge that is nearly parallel to them, such as a brow or a lip. With `d` the angle
/// between the two, the slope of the turn is `sin(2d) * (ALIGNMENT_GAIN + PARALLEL_ALIGNMENT_GAIN * cos(2d))`. It is 0
/// for a perpendicular edge, so the field has no seams.
const ALIGNMENT_GAIN: f32 = 0.56;
const PARALLEL_ALIGNMENT_GAIN: f32 = 0.48;
const EDGE_SIGMA_SPACINGS: f32 = 2.0;
/// An edge of this gradient energy has half the effect. It is in squared lightness per spacing.
const HALF_EFFECT_EDGE_ENERGY: f32 = 0.001;

/// Directions are unit tangents of arbitrary sign.
pub(crate) struct DirectionField {
    /// The direction of the primary layer.
    primary: Grid<Vec2>,
    /// The direction of hair, folds and other oriented texture.
    pub strands: Grid<Vec2>,
    /// The fraction of each node's ink that the strand layer draws.
    pub strand_weights: Grid,
}

/// Returns the tangents, from the cosine and the sine of twice the normal's angle.
fn convert_to_tangents([cos, sin]: &[Grid; 2]) -> Result<Grid<Vec2>> {
    cos.zip(sin, |cos, sin| Vec2::from(halve_angle(cos, sin)).perp())
}

impl DirectionField {
    /// Waits for the previous frame if this one is tracked, so it must not run on the thread pool.
    pub fn new(
        coarse: &CoarseFeatures,
        local_tone: &LocalTone,
        content: &ContentMap,
        context: StrokeContext,
        handoff: &Handoff<StrandHistory>,
    ) -> Result<Self> {
        let flow = context.options.flow;
        let (sin, cos) = libm::sincosf(context.options.angle.to_radians());
        if flow == 0.0 {
            return Self::from_primary(local_tone.focus.map(|_| Vec2::new(cos, -sin))?);
        }
        if let Some(normals) = &coarse.normals {
            let surface = OrientationField::from_normals(coarse, normals, [sin, cos], flow)?;
            let tangents = convert_to_tangents(&surface.double_angle)?;
            return Self::from_primary(
                tangents.map(|tangent| tangent.rotate(Vec2::new(sin, cos)))?,
            );
        }
        let StrandField { double_angle: [mut cos, mut sin], weight: mut strand_weights } =
            StrandField::new(
                coarse,
                &local_tone.focus,
                content,
                context.scale,
                context.compute_stroke_scale(),
                flow,
            )?;
        if context.motion.is_some() {
            filter_strands(
                [&mut cos, &mut sin, &mut strand_weights],
                context.node_motion,
                handoff,
            )?;
        }
        Ok(Self {
            primary: compute_ruled_directions(coarse, local_tone, &content.skin, context)?,
            strands: convert_to_tangents(&[cos, sin])?,
            strand_weights,
        })
    }

    /// Returns a field without strands.
    fn from_primary(primary: Grid<Vec2>) -> Result<Self> {
        Ok(Self {
            strands: primary.try_clone()?,
            strand_weights: Grid::zeroed(primary.size)?,
            primary,
        })
    }

    /// Returns the field of an ink other than the darkest. It has no strands, since parallel strands of two inks would
    /// cause moire. On `skin` it is not rotated, because sparse lines that cross would cover a face with a net.
    pub fn derive_for_color_ink(&self, rotation_degrees: f32, skin: &Grid) -> Result<Self> {
        let mut directions = self.rotate_primary(rotation_degrees)?;
        let unrotated = self.primary.values.iter().zip(&skin.values);
        for (direction, (&primary, &skin)) in directions.values.iter_mut().zip(unrotated) {
            if skin > 0.5 {
                *direction = primary;
            }
        }
        Self::from_primary(directions)
    }

    /// Returns the primary layer's directions, rotated anticlockwise by `degrees`.
    pub fn rotate_primary(&self, degrees: f32) -> Result<Grid<Vec2>> {
        let (sin, cos) = libm::sincosf(degrees.to_radians());
        self.primary.map(move |direction| Vec2::new(cos, -sin).rotate(direction))
    }
}

/// Returns directions that have each region's own angle, and bend over its shading as if lightness were height.
fn compute_ruled_directions(
    coarse: &CoarseFeatures,
    local_tone: &LocalTone,
    skin: &Grid,
    context: StrokeContext,
) -> Result<Grid<Vec2>> {
    let scale = context.scale;
    let strength = (2.0 * context.options.flow).sqrt();
    let mut region_turns = local_tone
        .large_scale
        .map(|lightness| TURNS_PER_LIGHTNESS * (lightness - REFERENCE_LIGHTNESS))?;
    let mut guides = coarse.list_silhouette_guides();
    guides.push((&local_tone.medium_scale, REGION_LIGHTNESS_THRESHOLD));
    if let Some([red, blue]) = &coarse.chroma {
        region_turns = Grid::combine([&region_turns, red, blue], |[turns, red, blue]| {
            turns - soft_clip(TURNS_PER_COOLNESS * (blue - red).max(0.0), MAX_COOLNESS_TURNS)
        })?;
        guides.extend([red, blue].map(|tint| (tint, REGION_TINT_THRESHOLD)));
    }
    let region_turns = region_turns.blur_guided(&guides, REGION_BLUR_STRIDES_NODES)?;
    let seed = context.options.hash_seed();
    let noise_frequency = 1.0 / scale.to_nodes(ANGLE_NOISE_WAVELENGTH_SPACINGS);
    let noise_turns = Grid::from_fn(region_turns.size, move |x, y| {
        let position = Vec2::new(x as f32, y as f32) * noise_frequency;
        ANGLE_NOISE_AMPLITUDE_TURNS * (noise::sample_value_noise(seed, position) - 0.5)
    })?;

    let height = strength * scale.to_nodes(RELIEF_HEIGHT_SPACINGS);
    let relief = local_tone.compute_relief(&local_tone.medium_scale, height, RELIEF, scale)?;
    let [gradient_x, gradient_y] = relief.map_gradient(|x, y| [x, y])?;
    let base_turns = context.options.angle / 360.0;
    let [cos, sin, energy] = coarse
        .structure_tensor
        .each_ref()
        .try_map_array(|plane| plane.blur_gaussian(scale.to_nodes(EDGE_SIGMA_SPACINGS)))?;
    let skin = skin.try_clone()?.blur_a_trous(SKIN_BLUR_STRIDES_NODES)?;
    Grid::combine(
        [&region_turns, &noise_turns, &gradient_x, &gradient_y, &cos, &sin, &energy, &skin],
        move |[region_turns, noise_turns, gradient_x, gradient_y, cos, sin, energy, skin]| {
            let turns = base_turns + strength.min(1.0) * (region_turns + noise_turns);
            let normal = Vec2::new(sin_turns(turns), cos_turns(turns));
            // Both are double angles.
            let ruled = normal.rotate(normal);
            let edge = Vec2::new(cos, sin) / (energy + HALF_EFFECT_EDGE_ENERGY);
            let alignment = strength
                * skin
                * ruled.perp_dot(edge)
                * (ALIGNMENT_GAIN + PARALLEL_ALIGNMENT_GAIN * ruled.dot(edge));
            let relief_factor = lerp(NON_SKIN_RELIEF_FACTOR, 1.0, skin)
                * (1.0 - EDGE_RELIEF_REDUCTION * edge.length());
            let bend =
                normal.perp() * alignment + Vec2::new(gradient_x, gradient_y) * relief_factor;
            (normal + bend).normalize_or(Vec2::Y).perp()
        },
    )
}

//! Detects strands, such as hair, and the local grain of texture, such as fur, for strokes that follow them closely.
//!
//! Strides are in nodes.

use super::structure_tensor::{
    GUIDE_SIGMA_SPACINGS, LOCAL_SIGMA_SPACINGS, PALE_LIGHTNESS_RANGE, compute_votes,
    copy_without_border, normalize_vectors,
};
use super::{CoarseFeatures, ContentMap, GridScale};
use crate::error::Result;
use crate::math::trigonometry::hypot;
use crate::math::{lerp, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// The gradient under which structure counts as noise, in lightness per spacing.
const GRADIENT_FLOOR: f32 = 0.012;
/// The steps that the averaging does not cross.
const LIGHTNESS_EDGE_THRESHOLD: f32 = 0.18;
const CHROMA_EDGE_THRESHOLD: f32 = 0.06;
const LOCAL_STRIDES: &[usize] = &[1, 2, 2];
const OBJECT_COHERENCE_STRIDES: &[usize] = &[1, 2, 4, 8, 4, 8];
const WIDE_COHERENCE_STRIDES: &[usize] = &[2, 4, 8, 8];
const WIDE_ORIENTATION_STRIDES: &[usize] = &[1, 2, 4];
/// The cap on a node's coherence in the wider averages, because an isolated edge is perfectly coherent.
const MAX_AVERAGED_COHERENCE: f32 = 0.45;
/// The coherence that strands need at a `flow` of 0.5, and its increase in pale and in defocused areas.
const MIN_COHERENCE: f32 = 0.14;
const PALE_COHERENCE_PENALTY: f32 = 0.12;
const DEFOCUSED_COHERENCE_PENALTY: f32 = 0.2;
/// A node becomes coherent across this range of its coherence minus the minimum.
const COHERENCE_EXCESS_RANGE: [f32; 2] = [0.0, 0.06];
/// The weight rises as the fraction of coherent nodes within these strides crosses this range.
const TRANSITION_STRIDES: &[usize] = &[1, 2, 4, 2];
const TRANSITION_FRACTION_RANGE: [f32; 2] = [0.3, 0.7];

/// The multiple of the squared mean gradient that is subtracted from the tensor. Smooth shading has parallel gradients
/// too, but unlike those of strands they do not alternate in sign.
const SHADING_REJECTION: f32 = 0.34;
/// A coherent area that these strides span is one edge, such as an eyelid, and has no strands.
const MASK_OPENING_STRIDES: &[usize] = &[1, 1];
/// The grain of texture is averaged over this short distance, and added to the wider averages with this weight.
const GRAIN_SIGMA_SPACINGS: f32 = 0.8;
const GRAIN_WEIGHT: f32 = 0.8;

/// The orientation of the strands at each node.
pub(crate) struct StrandField {
    /// The double angle of their normal.
    pub double_angle: [Grid; 2],
    /// From 0 where there are no strands and no texture, to 1.
    pub weight: Grid,
}

impl StrandField {
    /// The required coherence falls to 0 as `flow` rises to 1. The grain of texture is smoothed at `stroke_scale`, since
    /// a stroke cannot follow a tighter curve.
    pub fn new(
        coarse: &CoarseFeatures,
        focus: &Grid,
        content: &ContentMap,
        scale: GridScale,
        stroke_scale: GridScale,
        flow: f32,
    ) -> Result<Self> {
        let mut tensor = copy_without_border(&coarse.structure_tensor)?;
        let gain = SHADING_REJECTION * scale.to_nodes(1.0) * scale.to_nodes(1.0);
        let shading = coarse
            .lightness
            .try_clone()?
            .blur_a_trous(&[1])?
            .map_gradient(|x, y| [x * x - y * y, 2.0 * x * y])?;
        for (plane, shading) in tensor.iter_mut().zip(shading) {
            plane.update(&shading, move |component, shading| component - gain * shading);
        }
        let lightness = coarse.lightness.blur_gaussian(scale.to_nodes(GUIDE_SIGMA_SPACINGS))?;
        let mut guides = coarse.list_silhouette_guides();
        guides.push((&lightness, LIGHTNESS_EDGE_THRESHOLD));
        guides.extend(coarse.chroma.iter().flatten().map(|plane| (plane, CHROMA_EDGE_THRESHOLD)));
        let votes = compute_votes(&tensor, GRADIENT_FLOOR, scale)?;
        drop(tensor);
        let grain = votes.each_ref().try_map_array(|plane| {
            plane.blur_gaussian(stroke_scale.to_nodes(GRAIN_SIGMA_SPACINGS))
        })?;
        let votes = votes.try_map_array(|plane| {
            plane
                .blur_guided(&guides, LOCAL_STRIDES)?
                .blur_gaussian(scale.to_nodes(LOCAL_SIGMA_SPACINGS))
        })?;

        let local = votes[0].zip(&votes[1], hypot)?;
        let object = local
            .map(|coherence| coherence.min(MAX_AVERAGED_COHERENCE))?
            .blur_guided(&guides, OBJECT_COHERENCE_STRIDES)?;
        let wide = object.try_clone()?.blur_a_trous(WIDE_COHERENCE_STRIDES)?;
        let threshold_scale = 2.0 - 2.0 * flow;
        let planes = [&local, &object, &wide, &lightness, focus];
        let mask = Grid::combine(planes, move |[local, object, wide, lightness, focus]| {
            let threshold = MIN_COHERENCE
                + PALE_COHERENCE_PENALTY * smoothstep_range(PALE_LIGHTNESS_RANGE, lightness)
                + DEFOCUSED_COHERENCE_PENALTY * (1.0 - focus);
            let coherence = object.min(wide + 0.03).min(1.6 * local);
            smoothstep_range(COHERENCE_EXCESS_RANGE, coherence - threshold_scale * threshold)
        })?;
        let mut weight = mask
            .zip(&content.lips, |mask, lip| mask * (1.0 - lip))?
            .open(MASK_OPENING_STRIDES)?
            .blur_guided(&guides, TRANSITION_STRIDES)?
            .map(|fraction| smoothstep_range(TRANSITION_FRACTION_RANGE, fraction))?;
        let smoothed = [0, 1].try_map_array(|axis| {
            let wide = votes[axis].try_clone()?.blur_a_trous(WIDE_ORIENTATION_STRIDES)?;
            Grid::combine(
                [&votes[axis], &wide, &grain[axis], &weight],
                |[local, wide, grain, strand_weight]| {
                    local + wide + GRAIN_WEIGHT * (1.0 - strand_weight) * grain
                },
            )
        })?;
        weight.update(&content.texture, |strand_weight, texture| lerp(strand_weight, 1.0, texture));
        Ok(Self { double_angle: normalize_vectors(smoothed)?, weight })
    }
}

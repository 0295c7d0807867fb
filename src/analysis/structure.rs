//! Separates structure, which is drawn and sharpened, from texture, which is averaged into tone.
//!
//! Contrast is structure if its gradients are parallel, as along an edge or a strand of hair, or if it is salient: far
//! above the roughness of its background, as an eye or a letter is. Strides are in regions, unless a name says
//! otherwise.

use super::{CoarseFeatures, GridScale, LocalTone, regions};
use crate::error::Result;
use crate::math::trigonometry::hypot;
use crate::math::{lerp, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// The window over which gradients must be parallel.
const COHERENCE_SIGMA_SPACINGS: f32 = 1.4;
/// Added to the gradient energy, so that faint shading is not coherent. It is in squared lightness per spacing.
const ENERGY_FLOOR: f32 = 0.0002;
/// A node becomes structure across this range of coherence.
const COHERENCE_RANGE: [f32; 2] = [0.5, 0.8];
/// Texture is often coherent by chance, so this multiple of the roughness is subtracted, up to the maximum.
const COHERENCE_PENALTY_PER_ROUGHNESS: f32 = 5.0;
const MAX_COHERENCE_PENALTY: f32 = 0.1;

/// A node is salient from a contrast in lightness of `MIN_SALIENT_CONTRAST` plus a multiple of the roughness. A
/// contrast of `ALWAYS_SALIENT_CONTRAST` is salient on any background.
const MIN_SALIENT_CONTRAST: f32 = 0.1;
const ALWAYS_SALIENT_CONTRAST: f32 = 0.7;
const SALIENT_CONTRAST_PER_ROUGHNESS: SkinParameter =
    SkinParameter { on_skin: 24.0, elsewhere: 17.5 };
/// Added to the roughness of a dark background. Light specks on skin are reflections from pores, not lettering.
const DARK_BACKGROUND_ROUGHNESS: SkinParameter = SkinParameter { on_skin: 0.01, elsewhere: 0.002 };
/// The roughness from which an area is drawn as texture. On skin it is above the roughness of pores.
const TEXTURE_ROUGHNESS: SkinParameter = SkinParameter { on_skin: 0.015, elsewhere: 0.006 };
/// Across this range of lightness the roughness becomes sensor noise, and needs the same threshold as on skin.
const NOISY_SHADOW_LIGHTNESS_RANGE: [f32; 2] = [0.25, 0.15];
/// Texture fades in across this range of the mean structure within `TEXTURE_WINDOW_STRIDES`.
const TEXTURE_STRUCTURE_RANGE: [f32; 2] = [0.7, 0.4];
const TEXTURE_WINDOW_STRIDES: &[usize] = &[1, 2];
/// A threshold takes effect across this range of the ratio of a value to it.
const THRESHOLD_RATIO_RANGE: [f32; 2] = [0.8, 1.2];

/// The limit of one node's contribution to the roughness, in lightness.
const MAX_ENVELOPE_DEVIATION: f32 = 0.04;
/// A rough area that these strides span, such as an eye, does not count as a rough background.
const ROUGHNESS_OPENING_STRIDES: &[usize] = &[1, 2, 2];
/// Fills the interior of a salient feature, such as an iris.
const FEATURE_CLOSING_STRIDES_NODES: &[usize] = &[1, 2];
/// The value of [`StructureMap::features`] on structure that is not salient.
const COHERENT_FEATURE_WEIGHT: f32 = 0.7;

/// An area consists of strands across this range of the coherence of its nodes within `STRAND_WINDOW_STRIDES`, and
/// across the second range of its roughness, which excludes smooth shading.
const STRAND_COHERENCE_RANGE: [f32; 2] = [0.38, 0.58];
const STRAND_ROUGHNESS_RANGE: [f32; 2] = [0.003, 0.006];
const STRAND_WINDOW_STRIDES: &[usize] = &[1, 2];
/// An area of strands that these strides span is an eyelid or a lip.
const STRAND_OPENING_STRIDES: &[usize] = &[1, 2];

/// A parameter that is interpolated by the skin weight.
#[derive(Clone, Copy)]
pub(super) struct SkinParameter {
    pub on_skin: f32,
    pub elsewhere: f32,
}

impl SkinParameter {
    #[inline(always)]
    pub fn evaluate(self, skin: f32) -> f32 {
        lerp(self.elsewhere, self.on_skin, skin)
    }
}

/// The planes of [`ContentMap`](super::ContentMap) that have these names, before it masks them.
pub(super) struct StructureMap {
    pub structure: Grid,
    pub features: Grid,
    pub texture: Grid,
    pub strands: Grid,
}

impl StructureMap {
    /// `skin` is on the coarse grid.
    pub fn new(
        coarse: &CoarseFeatures,
        local_tone: &LocalTone,
        skin: &Grid,
        scale: GridScale,
    ) -> Result<Self> {
        let [dark_roughness, roughness] =
            coarse.lightness_bounds.each_ref().try_map_array(measure_roughness)?;
        let [min, max] = &coarse.lightness_bounds;
        let salience = Grid::combine(
            [
                &min.try_clone()?.erode(&[1])?,
                &max.try_clone()?.dilate(&[1])?,
                &dark_roughness,
                &roughness,
                skin,
            ],
            #[inline(always)]
            |[min, max, dark_roughness, roughness, skin]| {
                // The background of a mark is whichever of the two envelopes is smoother.
                let roughness =
                    roughness.min(dark_roughness + DARK_BACKGROUND_ROUGHNESS.evaluate(skin));
                let threshold = MIN_SALIENT_CONTRAST
                    + SALIENT_CONTRAST_PER_ROUGHNESS.evaluate(skin) * roughness;
                smoothstep_range(
                    THRESHOLD_RATIO_RANGE,
                    (max - min) / threshold.min(ALWAYS_SALIENT_CONTRAST),
                )
            },
        )?;
        drop(dark_roughness);

        let [cos, sin, energy] = coarse
            .structure_tensor
            .each_ref()
            .try_map_array(|plane| plane.blur_gaussian(scale.to_nodes(COHERENCE_SIGMA_SPACINGS)))?;
        let structure = Grid::combine(
            [&cos, &sin, &energy, &roughness, &salience],
            #[inline(always)]
            |[cos, sin, energy, roughness, salience]| {
                let penalty =
                    (COHERENCE_PENALTY_PER_ROUGHNESS * roughness).min(MAX_COHERENCE_PENALTY);
                let coherence = hypot(cos, sin) / (energy + ENERGY_FLOOR);
                smoothstep_range(COHERENCE_RANGE, coherence - penalty).max(salience)
            },
        )?
        .close(&[1])?
        .blur_a_trous(&[1])?;
        let strands = detect_strands([&cos, &sin, &energy], &roughness)?;
        drop((cos, sin, energy));

        let mut features =
            salience.dilate(&[1])?.close(FEATURE_CLOSING_STRIDES_NODES)?.blur_a_trous(&[1])?;
        features.update(&structure, |salience, structure| {
            salience.max(COHERENT_FEATURE_WEIGHT * structure)
        });
        let texture = Grid::combine(
            [
                &roughness,
                skin,
                &local_tone.large_scale,
                &regions::blur(&structure, TEXTURE_WINDOW_STRIDES)?,
            ],
            #[inline(always)]
            |[roughness, skin, lightness, mean_structure]| {
                let noisiness = skin.max(smoothstep_range(NOISY_SHADOW_LIGHTNESS_RANGE, lightness));
                smoothstep_range(
                    THRESHOLD_RATIO_RANGE,
                    roughness / TEXTURE_ROUGHNESS.evaluate(noisiness),
                ) * smoothstep_range(TEXTURE_STRUCTURE_RANGE, mean_structure)
            },
        )?;
        Ok(Self { structure, features, texture, strands })
    }
}

/// Returns [`StructureMap::strands`], from the blurred structure tensor.
fn detect_strands(tensor: [&Grid; 3], roughness: &Grid) -> Result<Grid> {
    let [cos, sin, energy] = tensor.try_map_array(regions::downsample)?;
    let [cos, sin] = [cos, sin].try_map_array(|plane| {
        plane
            .zip(&energy, |component, energy| component / (energy + ENERGY_FLOOR))?
            .blur_a_trous(STRAND_WINDOW_STRIDES)
    })?;
    let strands =
        Grid::combine([&cos, &sin, &regions::downsample(roughness)?], |[cos, sin, roughness]| {
            smoothstep_range(STRAND_COHERENCE_RANGE, hypot(cos, sin))
                * smoothstep_range(STRAND_ROUGHNESS_RANGE, roughness)
        })?;
    regions::upsample(&strands.open(STRAND_OPENING_STRIDES)?.blur_a_trous(&[1, 2])?, roughness.size)
}

/// Returns the typical deviation of `envelope` from its local mean, in lightness. Averaging the square roots makes it
/// robust against the few large deviations at an edge.
fn measure_roughness(envelope: &Grid) -> Result<Grid> {
    let mut roots = envelope.try_clone()?.blur_a_trous(&[1])?;
    roots.update(envelope, |mean, value| (value - mean).abs().min(MAX_ENVELOPE_DEVIATION).sqrt());
    let typical_roots = regions::downsample(&roots)?
        .blur_a_trous(&[1])?
        .open(ROUGHNESS_OPENING_STRIDES)?
        .blur_a_trous(&[1, 2])?;
    regions::upsample(&typical_roots.map(|root| root * root)?, envelope.size)
}

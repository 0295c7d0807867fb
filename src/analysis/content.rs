//! [`ContentMap`]: what each node shows, which decides how its tone is mapped and which strokes draw it.

use super::defocus::detect_defocus;
use super::skin::{
    detect_eyes_and_teeth, detect_light_irises, detect_lips, detect_skin, detect_teeth,
};
use super::structure::StructureMap;
use super::{CoarseFeatures, GridScale, LocalTone};
use crate::error::Result;
use crate::raster::Grid;
use crate::runtime::Parallelism;

/// Weights from 0 to 1, on the coarse grid.
pub(crate) struct ContentMap {
    /// Edges, strands and isolated marks.
    pub structure: Grid,
    /// Like `structure`, with more weight on salient marks and their interiors.
    pub features: Grid,
    /// Wide areas of irregular detail, such as fur, curls and foliage.
    pub texture: Grid,
    /// Wide areas of parallel detail, such as long hair.
    pub strands: Grid,
    /// Anything that may be skin.
    pub skin: Grid,
    pub lips: Grid,
    pub light_irises: Grid,
    /// Excludes `light_irises`.
    pub eyes_and_teeth: Grid,
    pub teeth: Grid,
    /// A blurred background.
    pub defocus: Grid,
}

impl ContentMap {
    pub fn new(
        coarse: &CoarseFeatures,
        local_tone: &LocalTone,
        scale: GridScale,
        parallelism: Parallelism,
    ) -> Result<Self> {
        let skin = detect_skin(coarse, &local_tone.focus)?;
        let ((defocus, lips), structure_map) = parallelism.join(
            || (detect_defocus(coarse, local_tone, &skin, scale), detect_lips(coarse, &skin)),
            || StructureMap::new(coarse, local_tone, &skin, scale),
        );
        let defocus = defocus?;
        let StructureMap { mut structure, mut features, texture, strands } = structure_map?;
        for weights in [&mut structure, &mut features] {
            weights.update(&defocus, |weight, defocus| weight * (1.0 - defocus));
        }
        let lips = lips?;
        let mut eyes_and_teeth = detect_eyes_and_teeth(coarse, &skin, &lips, &features)?;
        // The fibers of a light iris are averaged into one tone.
        let light_irises = detect_light_irises(coarse, &eyes_and_teeth)?;
        for weights in [&mut structure, &mut features, &mut eyes_and_teeth] {
            weights.update(&light_irises, |weight, iris| weight * (1.0 - iris));
        }
        let teeth = detect_teeth(&eyes_and_teeth, &lips)?;
        Ok(Self {
            structure,
            features,
            texture,
            strands,
            skin,
            lips,
            light_irises,
            eyes_and_teeth,
            teeth,
            defocus,
        })
    }
}

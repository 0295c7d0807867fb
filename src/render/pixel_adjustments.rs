//! Derives from a look what is done to each pixel before the style sees it: flattening, levels, gamma and light.

use crate::backend::PixelAdjustments;
use crate::look::Look;
use crate::math::sanitize_float;
use crate::raster::{Pass, Passes};

/// An integer normal pass may have a black background, which decodes to a vector with a squared length of 3.
const MAX_NORMAL_LENGTH_SQUARED: f32 = 2.0;
/// One row in this many is sampled to find the sign of a normal pass's z axis.
const NORMAL_SAMPLING_STEP: usize = 4;

/// Returns the adjustments of a frame with the black and white points `levels`, and the passes that they use.
pub(super) fn derive_adjustments(
    look: &Look,
    is_stroke_style: bool,
    has_alpha: bool,
    [black, white]: [u8; 2],
    passes: &Passes,
) -> (PixelAdjustments, Passes) {
    let map_level = |level: usize| {
        let stretched = (level as f64 - f64::from(black)) / f64::from(white - black);
        (libm::pow(stretched.clamp(0.0, 1.0), 1.0 / look.gamma) * 255.0).round() as u8
    };
    let level_table: [u8; 256] = std::array::from_fn(map_level);
    let mut passes = passes.clone();
    let [x, y, mut z] = look.lighting.light;
    if is_stroke_style {
        passes.normal.take_if(|_| !look.lighting.is_requested());
        // Stroke styles take camera-space normals, whichever way their z axis points.
        if passes.normal.as_deref().is_some_and(has_negative_z) {
            z = -z;
        }
    }
    let light_length = (x * x + y * y + z * z).sqrt();
    let base_light = sanitize_float(2.0 * look.lighting.intensity);
    let is_lit = base_light != 1.0 || passes.normal.is_some() || passes.shadow.is_some();
    let invert = look.inks_the_light();
    let paper_level = if invert { 0 } else { 255 };
    let adjustments = PixelAdjustments {
        background: (look.flattens() && !look.masks_alpha() && has_alpha).then_some(paper_level),
        level_table: (!level_table.into_iter().eq(0..=u8::MAX)).then_some(level_table),
        base_light,
        light_direction: [x, y, z].map(|component| sanitize_float(component / light_length)),
        // The light must be applied before the inversion.
        multiplies_by_light: is_lit && (invert || !look.style.descriptor().applies_light),
        invert,
    };
    (adjustments, passes)
}

/// Returns whether the mean z component of `normals` is negative.
fn has_negative_z(normals: &Pass) -> bool {
    let mut planes = [(); 3].map(|()| vec![0.0; normals.size.width]);
    let sum_row = |row: usize| {
        for (axis, plane) in planes.iter_mut().enumerate() {
            normals.read_signed_channel(row, 0, axis, plane);
        }
        (0..normals.size.width)
            .map(|column| planes.each_ref().map(|plane| plane[column]))
            .filter(|[x, y, z]| x * x + y * y + z * z < MAX_NORMAL_LENGTH_SQUARED)
            .map(|[.., z]| f64::from(z))
            .sum::<f64>()
    };
    (0..normals.size.height).step_by(NORMAL_SAMPLING_STEP).map(sum_row).sum::<f64>() < 0.0
}

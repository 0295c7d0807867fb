//! Converts 16-bit RGB with a matrix-shaper profile, as in a phone's HDR video or 10-bit HEIC.
//!
//! The tables come from moxcms. Its own loop uses fused multiply-add on Arm, which changes some pixels by one level.

use moxcms::{CmsError, ColorProfile, TransformExecutor};

const LEVEL_COUNT: usize = 1 << 16;

pub(super) struct MatrixShaper {
    linearization_tables: [Box<[f32; LEVEL_COUNT]>; 3],
    matrix: [[f32; 3]; 3],
    encoding_table: Box<[u16; LEVEL_COUNT]>,
}

impl MatrixShaper {
    /// Returns whether `profile` has curves and a matrix, and no LUT that overrides them.
    pub fn supports(profile: &ColorProfile) -> bool {
        let tables = [
            &profile.lut_a_to_b_perceptual,
            &profile.lut_a_to_b_colorimetric,
            &profile.lut_a_to_b_saturation,
        ];
        profile.is_matrix_shaper()
            && profile.pcs == moxcms::DataColorSpace::Xyz
            && tables.iter().all(|table| table.is_none())
    }

    pub fn new(profile: &ColorProfile, srgb: &ColorProfile) -> Result<Self, CmsError> {
        Ok(Self {
            linearization_tables: [
                profile.build_r_linearize_table::<u16, LEVEL_COUNT, 16>(false)?,
                profile.build_g_linearize_table::<u16, LEVEL_COUNT, 16>(false)?,
                profile.build_b_linearize_table::<u16, LEVEL_COUNT, 16>(false)?,
            ],
            matrix: profile.transform_matrix(srgb).to_f32().v,
            encoding_table: srgb.build_16bit_gamma_table(&srgb.red_trc, false)?,
        })
    }
}

impl TransformExecutor<u16> for MatrixShaper {
    fn transform(&self, stored: &[u16], converted: &mut [u16]) -> Result<(), CmsError> {
        for (stored, output) in stored.as_chunks::<3>().0.iter().zip(converted.as_chunks_mut().0) {
            let [r, g, b] = [0, 1, 2]
                .map(|channel| self.linearization_tables[channel][usize::from(stored[channel])]);
            *output = self.matrix.map(|row| {
                let light = (r * row[0] + g * row[1] + b * row[2]).clamp(0.0, 1.0);
                self.encoding_table[usize::from((0.5 + light * 65535.0) as u16)]
            });
        }
        Ok(())
    }
}

//! Creates the transform from an ICC profile to sRGB.
//!
//! moxcms is built with only one of its SIMD paths, which uses exact integer arithmetic. The others round
//! differently on different CPUs.

use std::sync::{Arc, Mutex};

use moxcms::{
    CmsError, ColorProfile, Layout, RenderingIntent, ToneReprCurve, TransformExecutor,
    TransformOptions,
};

use super::shaper::MatrixShaper;
use super::srgb::decode_srgb;
use crate::error::{Error, Result, call_decoder};
use crate::runtime::lock;

#[derive(Clone)]
pub(super) enum Transform {
    U8(Arc<dyn TransformExecutor<u8> + Send + Sync>),
    U16(Arc<dyn TransformExecutor<u16> + Send + Sync>),
}

/// Returns the transform from `profile` to sRGB. The most recent one is cached by `hash`, because the frames of a
/// sequence share their profile.
pub(super) fn get_srgb_transform(
    profile: &ColorProfile,
    hash: u64,
    color_count: usize,
    is_16_bit: bool,
) -> Result<Transform> {
    type CacheKey = (u64, usize, bool);
    static CACHE: Mutex<Option<(CacheKey, Transform)>> = Mutex::new(None);
    let key = (hash, color_count, is_16_bit);
    if let Some((_, transform)) = lock(&CACHE).as_ref().filter(|(cached_key, _)| *cached_key == key)
    {
        return Ok(transform.clone());
    }
    let (source_layout, srgb, target_layout) = match color_count {
        1 => (Layout::Gray, ColorProfile::new_srgb(), Layout::Gray),
        3 => (Layout::Rgb, ColorProfile::new_srgb(), Layout::Rgb),
        _ => (
            Layout::Rgba,
            create_srgb_with_black_point(call_decoder(
                || compute_black_luminance(profile),
                convert_cms_error,
            )?),
            Layout::Rgb,
        ),
    };
    let options = create_colorimetric_options(profile);
    let create_transform = || match is_16_bit {
        true if color_count == 3 && MatrixShaper::supports(profile) => {
            MatrixShaper::new(profile, &srgb).map(|shaper| Transform::U16(Arc::new(shaper)))
        }
        true => profile
            .create_transform_16bit(source_layout, &srgb, target_layout, options)
            .map(Transform::U16),
        false => profile
            .create_transform_8bit(source_layout, &srgb, target_layout, options)
            .map(Transform::U8),
    };
    let transform = call_decoder(create_transform, convert_cms_error)?;
    *lock(&CACHE) = Some((key, transform.clone()));
    Ok(transform)
}

fn create_options(rendering_intent: RenderingIntent) -> TransformOptions {
    TransformOptions { rendering_intent, allow_use_cicp_transfer: false, ..Default::default() }
}

/// Selects the relative colorimetric intent, or the perceptual one for a LUT profile without the optional
/// colorimetric table.
fn create_colorimetric_options(profile: &ColorProfile) -> TransformOptions {
    let supports_colorimetric =
        profile.lut_a_to_b_colorimetric.is_some() || profile.lut_a_to_b_perceptual.is_none();
    create_options(if supports_colorimetric {
        RenderingIntent::RelativeColorimetric
    } else {
        RenderingIntent::Perceptual
    })
}

/// Returns the luminance of the inks that the profile uses for black, or of full ink coverage if it has no B2A
/// table.
fn compute_black_luminance(cmyk_profile: &ColorProfile) -> Result<f64, CmsError> {
    /// Middle gray.
    const MAX_BLACK_LUMINANCE: f64 = 0.18;
    let srgb = ColorProfile::new_srgb();
    let mut inks = [u16::MAX; 4];
    let mut rgb = [0; 3];
    if cmyk_profile.lut_b_to_a_perceptual.is_some() {
        let perceptual = create_options(RenderingIntent::Perceptual);
        srgb.create_transform_16bit(Layout::Rgb, cmyk_profile, Layout::Rgba, perceptual)?
            .transform(&[0; 3], &mut inks)?;
    }
    cmyk_profile
        .create_transform_16bit(
            Layout::Rgba,
            &srgb,
            Layout::Rgb,
            create_colorimetric_options(cmyk_profile),
        )?
        .transform(&inks, &mut rgb)?;
    let [r, g, b] = rgb.map(|sample| decode_srgb(f64::from(sample) / 65535.0));
    Ok((0.2126 * r + 0.7152 * g + 0.0722 * b).min(MAX_BLACK_LUMINANCE))
}

/// Returns sRGB with the luminance `black` as its black point. Converting to it performs black-point compensation.
fn create_srgb_with_black_point(black: f64) -> ColorProfile {
    let mut profile = ColorProfile::new_srgb();
    if black > 0.0 {
        // ICC parametric curve type 4: `(a x + b) ^ g + e` for `x >= d`, and otherwise `c x + f`.
        let range = 1.0 - black;
        let gain = libm::pow(1.0 - black, 1.0 / 2.4) / 1.055;
        let parameters = [2.4, gain, gain * 0.055, range / 12.92, 0.04045, black, black];
        let curve =
            Some(ToneReprCurve::Parametric(parameters.map(|parameter| parameter as f32).into()));
        profile.red_trc = curve.clone();
        profile.green_trc = curve.clone();
        profile.blue_trc = curve;
        profile.cicp = None;
    }
    profile
}

pub(super) fn convert_cms_error(_: CmsError) -> Error {
    Error::format("its colour profile is of an unsupported type; set `ignore_profile` to skip it")
        .with_parameters(["ignore_profile"])
}

/// moxcms's SIMD paths round differently from its scalar code, so these checksums change if Cargo enables one, for
/// example because another dependency uses the same version of moxcms with its default features.
#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;

    const SIMD_HINT: &str =
        "moxcms rounds differently; run `cargo tree -e features -i moxcms@0.9.3`";

    /// Returns a checksum of pseudorandom pixels after conversion from `profile` to sRGB.
    fn hash_converted_pixels(profile: &ColorProfile, color_count: usize, is_16_bit: bool) -> u64 {
        const PIXEL_COUNT: usize = 1 << 14;
        let samples =
            (0..PIXEL_COUNT * color_count).map(|index| xxh3_64(&(index as u64).to_le_bytes()));
        let cache_key = xxh3_64(&profile.encode().unwrap());
        match get_srgb_transform(profile, cache_key, color_count, is_16_bit).unwrap() {
            Transform::U8(transform) => {
                let input: Vec<_> = samples.map(|sample| sample as u8).collect();
                let mut output = vec![0; 3 * PIXEL_COUNT];
                transform.transform(&input, &mut output).unwrap();
                xxh3_64(&output)
            }
            Transform::U16(transform) => {
                let input: Vec<_> = samples.map(|sample| sample as u16).collect();
                let mut output = vec![0; 3 * PIXEL_COUNT];
                transform.transform(&input, &mut output).unwrap();
                xxh3_64(bytemuck::cast_slice(&output))
            }
        }
    }

    #[test]
    fn matrix_profile_is_converted_without_cpu_dependent_simd() {
        let profile = ColorProfile::new_display_p3();
        let checksums =
            [false, true].map(|is_16_bit| hash_converted_pixels(&profile, 3, is_16_bit));
        assert_eq!(checksums, [0x16862999cfded24f, 0xd5551d453ad7c504], "{SIMD_HINT}");
    }

    /// On Arm, the scalar LUT code of moxcms uses fused multiply-add, and so has other checksums.
    #[cfg(target_arch = "x86_64")]
    #[test]
    fn lut_profile_is_converted_without_cpu_dependent_simd() {
        use moxcms::{
            DataColorSpace, LutDataType, LutStore, LutType, LutWarehouse, Matrix3d, ProfileClass,
        };

        let compute_lab = |ink_bits: u16| {
            [
                0xff00 - ink_bits * 0x0f00,
                0x7000 + ink_bits % 3 * 0x1000,
                0x6000 + ink_bits % 5 * 0x1000,
            ]
        };
        let mut profile = ColorProfile::default();
        profile.color_space = DataColorSpace::Cmyk;
        profile.pcs = DataColorSpace::Lab;
        profile.profile_class = ProfileClass::OutputDevice;
        profile.lut_a_to_b_perceptual = Some(LutWarehouse::Lut(LutDataType {
            num_input_channels: 4,
            num_output_channels: 3,
            num_clut_grid_points: 2,
            matrix: Matrix3d::IDENTITY,
            num_input_table_entries: 2,
            num_output_table_entries: 2,
            input_table: LutStore::Store16([0, 0xffff].repeat(4)),
            clut_table: LutStore::Store16((0..16).flat_map(compute_lab).collect()),
            output_table: LutStore::Store16([0, 0xffff].repeat(3)),
            lut_type: LutType::Lut16,
        }));
        let checksums =
            [false, true].map(|is_16_bit| hash_converted_pixels(&profile, 4, is_16_bit));
        assert_eq!(checksums, [0xf2a4654e5bf83c0b, 0x62c6a3cc98c290e8], "{SIMD_HINT}");
    }
}

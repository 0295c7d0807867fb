//! The color space of an image's stored samples.

use std::sync::Arc;

use moxcms::{
    Chromaticity, CicpColorPrimaries, CicpProfile, ColorPrimaries, ColorProfile, DataColorSpace,
    Matrix3d, MatrixCoefficients, ToneReprCurve, TransferCharacteristics,
};

use super::hdr::HdrTransfer;
use super::primaries::{self, Chromaticities};
use super::srgb::encode_srgb;
use crate::raster::Channels;

/// Half an 8-bit level: the largest difference between two sRGB-encoded curves that count as equal.
const CURVE_TOLERANCE: f64 = 0.5 / 255.0;
/// The number of points at which a curve is sampled for comparison.
const CURVE_SAMPLE_COUNT: usize = 33;
/// The largest difference between the entries of two matrices that count as equal.
const MATRIX_TOLERANCE: f64 = 0.002;
/// The largest difference in CIE x or y from sRGB's chromaticities that is ignored.
const CHROMATICITY_TOLERANCE: f64 = 0.012;
/// Primaries with a smaller determinant are degenerate.
const MIN_COLORANT_DETERMINANT: f64 = 0.01;

#[derive(Clone)]
pub(crate) enum Profile {
    /// sRGB, or untagged. Untagged CMYK is treated as ideal subtractive inks.
    Srgb,
    /// Linear light with sRGB's primaries.
    Linear,
    /// Linear light with other primaries, and the matrix that converts it to sRGB's primaries.
    WideLinear(Matrix3d),
    /// Linear light raised to this power.
    Gamma(f64),
    /// PQ or HLG, and the matrix that converts its linear light to sRGB's primaries.
    Hdr { transfer: HdrTransfer, is_full_range: bool, to_srgb: Matrix3d },
    /// Any other color space. `hash` identifies the bytes that `profile` was created from.
    Icc { profile: Arc<ColorProfile>, hash: u64 },
}

impl Profile {
    /// Returns `None` if `icc` is invalid, or its color space does not match `channels`.
    pub fn from_icc(icc: &[u8], channels: Channels) -> Option<Self> {
        let profile = ColorProfile::new_from_slice(icc).ok()?;
        let color_count = match profile.color_space {
            DataColorSpace::Gray => 1,
            DataColorSpace::Rgb => 3,
            DataColorSpace::Cmyk => 4,
            _ => return None,
        };
        // An ICC curve cannot express HDR reference white, so use the profile's cicp tag for PQ and HLG.
        use TransferCharacteristics::{Hlg, Smpte2084};
        let hdr_cicp =
            profile.cicp.filter(|cicp| matches!(cicp.transfer_characteristics, Smpte2084 | Hlg));
        let hdr_profile = hdr_cicp.and_then(|cicp| {
            let full_range = true;
            Self::from_cicp(
                cicp.color_primaries as u8,
                cicp.transfer_characteristics as u8,
                full_range,
                channels,
            )
        });
        (color_count == channels.color_count())
            .then(|| hdr_profile.unwrap_or_else(|| Self::new(profile, icc)))
    }

    /// Returns whether `icc` is a valid profile whose tone curves are sRGB's.
    pub fn has_srgb_curves(icc: &[u8]) -> bool {
        let mut gray_srgb = ColorProfile::new_srgb();
        gray_srgb.color_space = DataColorSpace::Gray;
        ColorProfile::new_from_slice(icc)
            .is_ok_and(|profile| is_same_matrix_shaper(&profile, &gray_srgb))
    }

    #[cfg(feature = "exr")]
    pub fn from_linear_chromaticities(chromaticities: Chromaticities) -> Self {
        primaries::compute_srgb_matrix(chromaticities).map_or(Self::Linear, Self::from_matrix)
    }

    fn from_matrix(to_srgb: Matrix3d) -> Self {
        if is_same_matrix(&to_srgb, &Matrix3d::IDENTITY) {
            Self::Linear
        } else {
            Self::WideLinear(to_srgb)
        }
    }

    /// Returns the equivalent profile for float samples. A linear ICC profile becomes a matrix, so that values above
    /// 1 are converted before they are clipped.
    pub fn into_float_profile(self) -> Self {
        let Self::Icc { profile, .. } = &self else { return self };
        let is_linear = |(index, point): (usize, &f64)| {
            (point
                - encode_srgb(
                    (index % CURVE_SAMPLE_COUNT) as f64 / (CURVE_SAMPLE_COUNT - 1) as f64,
                ))
            .abs()
                < CURVE_TOLERANCE
        };
        match sample_curves(profile).is_some_and(|points| points.iter().enumerate().all(is_linear))
        {
            true if profile.color_space == DataColorSpace::Gray => Self::Linear,
            true => Self::from_matrix(profile.transform_matrix(&ColorProfile::new_srgb())),
            false => self,
        }
    }

    /// Converts the ITU-T H.273 code points of the primaries and the transfer function.
    pub fn from_cicp(
        primaries: u8,
        transfer: u8,
        full_range: bool,
        channels: Channels,
    ) -> Option<Self> {
        use TransferCharacteristics::*;
        let transfer = match TransferCharacteristics::try_from(transfer).ok()? {
            Reserved | Unspecified => return None,
            // Viewers display the SDR video curves as sRGB.
            Bt709 | Bt601 | Bt202010bit | Bt202012bit => Srgb,
            Smpte2084 => return Self::from_hdr(HdrTransfer::Pq, primaries, full_range, channels),
            Hlg => return Self::from_hdr(HdrTransfer::Hlg, primaries, full_range, channels),
            other => other,
        };
        let (black, range) = if full_range { (0.0, 1.0) } else { (16.0 / 255.0, 219.0 / 255.0) };
        let linearize_entry = |step: u16| {
            let signal = ((f64::from(step) / 4095.0 - black) / range).clamp(0.0, 1.0);
            (transfer.linearize(signal) / transfer.linearize(1.0) * 65535.0).round() as u16
        };
        let curve = Some(ToneReprCurve::Lut((0..4096).map(linearize_entry).collect()));
        let mut profile;
        if channels.color_count() == 1 {
            profile = ColorProfile::new_gray_with_gamma(1.0);
            profile.gray_trc = curve;
        } else {
            let color_primaries = CicpColorPrimaries::try_from(primaries).ok()?;
            ColorPrimaries::try_from(color_primaries).ok()?;
            profile = ColorProfile::new_from_cicp(CicpProfile {
                color_primaries,
                transfer_characteristics: Srgb,
                matrix_coefficients: MatrixCoefficients::Identity,
                full_range: true,
            });
            set_rgb_curves(&mut profile, curve);
        }
        profile.cicp = None;
        Some(Self::new(profile, &[primaries, transfer as u8, full_range.into()]))
    }

    /// `primaries` is a code point of ITU-T H.273. It is ignored for gray.
    fn from_hdr(
        transfer: HdrTransfer,
        primaries: u8,
        is_full_range: bool,
        channels: Channels,
    ) -> Option<Self> {
        const SRGB_TRANSFER: u8 = 13;
        let to_srgb = match Self::from_cicp(primaries, SRGB_TRANSFER, true, channels)? {
            Self::Icc { profile, .. } if channels.color_count() == 3 => {
                profile.transform_matrix(&ColorProfile::new_srgb())
            }
            _ => Matrix3d::IDENTITY,
        };
        Some(Self::Hdr { transfer, is_full_range, to_srgb })
    }

    /// Converts a PNG's gAMA. Encoders write values near 1/2.2 to mean sRGB or video.
    pub fn from_gamma(gamma: f64) -> Self {
        let is_srgb_like = gamma <= 0.0 || (1.9..=2.4).contains(&(1.0 / gamma));
        if is_srgb_like { Self::Srgb } else { Self::Gamma(gamma) }
    }

    /// Returns this profile's curve combined with `chromaticities`. `None` if they are degenerate, or within
    /// `CHROMATICITY_TOLERANCE` of sRGB's, as those of standard video are.
    pub fn with_primaries(&self, chromaticities: Chromaticities) -> Option<Self> {
        let mut pairs = chromaticities.as_flattened().iter().zip(primaries::REC_709.as_flattened());
        let has_srgb_primaries =
            pairs.all(|(actual, srgb)| (actual - srgb).abs() < CHROMATICITY_TOLERANCE);
        let [white, red, green, blue] =
            chromaticities.map(|[x, y]| Chromaticity::new(x as f32, y as f32));
        let mut profile = ColorProfile::new_srgb();
        profile.cicp = None;
        profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
        let gamma = if let Self::Gamma(gamma) = self { *gamma } else { 0.0 };
        if gamma > 0.0 {
            let curve = Some(ToneReprCurve::Parametric(vec![(1.0 / gamma) as f32]));
            set_rgb_curves(&mut profile, curve);
        }
        let is_valid = profile.colorant_matrix().determinant().is_some_and(|determinant| {
            determinant.is_normal() && determinant > MIN_COLORANT_DETERMINANT
        });
        (is_valid && !has_srgb_primaries).then(|| {
            Self::new(
                profile,
                bytemuck::cast_slice(&[chromaticities.as_flattened(), &[gamma]].concat()),
            )
        })
    }

    fn new(profile: ColorProfile, source: &[u8]) -> Self {
        if is_same_matrix_shaper(&profile, &ColorProfile::new_srgb()) {
            return Self::Srgb;
        }
        Self::Icc { profile: Arc::new(profile), hash: xxhash_rust::xxh3::xxh3_64(source) }
    }

    /// Returns whether equal samples give the same colors under both profiles.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Srgb, Self::Srgb) | (Self::Linear, Self::Linear) => true,
            (Self::WideLinear(a), Self::WideLinear(b)) => is_same_matrix(a, b),
            (
                Self::Hdr { transfer, is_full_range, to_srgb },
                Self::Hdr {
                    transfer: b_transfer,
                    is_full_range: b_is_full_range,
                    to_srgb: b_to_srgb,
                },
            ) => {
                (transfer, is_full_range) == (b_transfer, b_is_full_range)
                    && is_same_matrix(to_srgb, b_to_srgb)
            }
            (Self::Gamma(a), Self::Gamma(b)) => (a / b - 1.0).abs() < 1e-3,
            (Self::Icc { profile, hash }, Self::Icc { profile: b, hash: b_hash }) => {
                hash == b_hash || is_same_matrix_shaper(profile, b)
            }
            _ => false,
        }
    }
}

fn set_rgb_curves(profile: &mut ColorProfile, curve: Option<ToneReprCurve>) {
    profile.red_trc = curve.clone();
    profile.green_trc = curve.clone();
    profile.blue_trc = curve;
}

/// Returns whether both profiles are matrix-shaper profiles with equal curves and matrices, within the tolerances.
/// Every vendor rounds sRGB differently, so the bytes cannot be compared.
fn is_same_matrix_shaper(a: &ColorProfile, b: &ColorProfile) -> bool {
    let (Some(a_curves), Some(b_curves)) = (sample_curves(a), sample_curves(b)) else {
        return false;
    };
    let has_same_curves =
        a_curves.iter().zip(&b_curves).all(|(a, b)| (a - b).abs() < CURVE_TOLERANCE);
    let is_gray = [a, b].iter().any(|profile| profile.color_space == DataColorSpace::Gray);
    has_same_curves && (is_gray || is_same_matrix(&a.colorant_matrix(), &b.colorant_matrix()))
}

fn is_same_matrix(a: &Matrix3d, b: &Matrix3d) -> bool {
    a.v.as_flattened().iter().zip(b.v.as_flattened()).all(|(a, b)| (a - b).abs() < MATRIX_TOLERANCE)
}

/// Samples the curve of each channel, sRGB-encoded. Returns `None` for a LUT-based profile.
fn sample_curves(profile: &ColorProfile) -> Option<Vec<f64>> {
    if profile.lut_a_to_b_perceptual.is_some() || profile.lut_a_to_b_colorimetric.is_some() {
        return None;
    }
    let mut points = Vec::new();
    for curve in [&profile.red_trc, &profile.green_trc, &profile.blue_trc] {
        let curve = curve.as_ref().or(profile.gray_trc.as_ref())?.make_linear_evaluator().ok()?;
        let light = (0..CURVE_SAMPLE_COUNT)
            .map(|step| curve.evaluate_value(step as f32 / (CURVE_SAMPLE_COUNT - 1) as f32));
        points.extend(light.map(|light| encode_srgb(light.into())));
    }
    Some(points)
}

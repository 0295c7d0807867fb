//! Determines the color space of an EXR part.

use exr::meta::attribute::{AttributeValue, Text};
use exr::meta::header::Header;

use crate::raster::color::primaries::{self, Chromaticities};
use crate::raster::{Channels, Profile};

/// Returns the color space from `colorInteropID`, or else from `chromaticities`. The default is linear sRGB.
pub(super) fn read_color_space(part: &Header, channels: Channels) -> (Profile, Chromaticities) {
    let find_attribute = |name: &str| {
        let name = Text::from(name);
        part.own_attributes.other.get(&name).or(part.shared_attributes.other.get(&name))
    };
    let from_interop_id = match find_attribute("colorInteropID") {
        Some(AttributeValue::Text(id)) => parse_interop_id(&id.to_string(), channels),
        _ => None,
    };
    from_interop_id.unwrap_or_else(|| {
        let declared = part.shared_attributes.chromaticities.map(|points| {
            [points.white, points.red, points.green, points.blue]
                .map(|point| [point.x(), point.y()].map(f64::from))
        });
        let is_aces =
            matches!(find_attribute("acesImageContainerFlag"), Some(AttributeValue::I32(1)));
        create_linear_color_space(
            declared.unwrap_or(if is_aces { primaries::ACES_AP0 } else { primaries::REC_709 }),
            channels,
        )
    })
}

fn create_linear_color_space(
    chromaticities: Chromaticities,
    channels: Channels,
) -> (Profile, Chromaticities) {
    (
        if channels.color_count() == 3 {
            Profile::from_linear_chromaticities(chromaticities)
        } else {
            Profile::Linear
        },
        chromaticities,
    )
}

/// Parses a Color Interop Forum id, such as `lin_ap1_scene`: a transfer curve, a gamut and an image state.
fn parse_interop_id(id: &str, channels: Channels) -> Option<(Profile, Chromaticities)> {
    const CICP_PQ: u8 = 16;
    const CICP_HLG: u8 = 18;
    let mut components = id.rsplit(':').next()?.split('_');
    let curve = components.next()?;
    let gamut = components.next()?;
    // `cicp_primaries` is the gamut's code point in ITU-T H.273, if it has one.
    let (chromaticities, cicp_primaries) = match gamut {
        "rec709" => (primaries::REC_709, Some(1)),
        "rec2020" => (primaries::REC_2020, Some(9)),
        "p3d65" => (primaries::P3_D65, Some(12)),
        "adobergb" => (primaries::ADOBE_RGB, None),
        "ap0" => (primaries::ACES_AP0, None),
        "ap1" => (primaries::ACES_AP1, None),
        "ciexyzd65" | "xyzd65" => (primaries::XYZ, None),
        _ => return None,
    };
    let curve = match curve {
        "lin" => return Some(create_linear_color_space(chromaticities, channels)),
        "pq" => {
            return Some((
                Profile::from_cicp(cicp_primaries?, CICP_PQ, true, channels)?,
                chromaticities,
            ));
        }
        "hlg" => {
            return Some((
                Profile::from_cicp(cicp_primaries?, CICP_HLG, true, channels)?,
                chromaticities,
            ));
        }
        "srgb" | "srgbe" => Profile::Srgb,
        gamma_name => {
            Profile::from_gamma(10.0 / gamma_name.strip_prefix('g')?.parse::<f64>().ok()?)
        }
    };
    let profile = curve.with_primaries(chromaticities).filter(|_| channels.color_count() == 3);
    Some((profile.unwrap_or(curve), chromaticities))
}

/// Converts the first three of each `channel_count` floats from RY, Y and BY to RGB, in place.
pub(super) fn convert_chroma_to_rgb(
    samples: &mut [[u8; 4]],
    channel_count: usize,
    chromaticities: Chromaticities,
) {
    let [red_weight, green_weight, blue_weight] =
        primaries::compute_xyz_matrix(chromaticities).v[1].map(|weight| weight as f32);
    for pixel in samples.chunks_exact_mut(channel_count) {
        let [red_chroma, luminance, blue_chroma] =
            [0, 1, 2].map(|channel| f32::from_ne_bytes(pixel[channel]));
        let red = (red_chroma + 1.0) * luminance;
        let blue = (blue_chroma + 1.0) * luminance;
        let green = (luminance - red * red_weight - blue * blue_weight) / green_weight;
        pixel[..3].copy_from_slice(&[red, green, blue].map(f32::to_ne_bytes));
    }
}

//! Converts stored samples to 8-bit sRGB.

mod converter;
mod hdr;
mod icc;
#[cfg_attr(not(feature = "exr"), allow(dead_code, reason = "only EXR names other primaries"))]
pub(crate) mod primaries;
mod profile;
mod shaper;
mod srgb;

pub(crate) use converter::ColorConverter;
pub(crate) use profile::Profile;
pub(crate) use srgb::encode_srgb;

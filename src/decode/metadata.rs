//! Reads the orientation and the print density from EXIF.

use exif::{In, Tag, Value};
use image::metadata::Orientation;

use crate::raster::Density;

pub(super) struct ExifMetadata {
    pub orientation: Orientation,
    pub density: Option<Density>,
}

/// Takes each field from the first of `blocks` that has it. As in viewers, a corrupt field is skipped.
pub(super) fn parse_exif<const N: usize>(blocks: [Option<&[u8]>; N]) -> ExifMetadata {
    let blocks = blocks.map(|block| {
        let tiff = block?.strip_prefix(b"Exif\0\0").or(block)?.to_vec();
        let result = exif::Reader::new().continue_on_error(true).read_raw(tiff);
        result.or_else(|error| error.distill_partial_result(drop)).ok()
    });
    let find_value = |tag| {
        blocks.iter().flatten().find_map(|exif| Some(&exif.get_field(tag, In::PRIMARY)?.value))
    };
    let find_integer = |tag| find_value(tag)?.get_uint(0);
    let find_rational = |tag| match find_value(tag)? {
        Value::Rational(rationals) => Some(rationals.first()?.to_f64()),
        _ => None,
    };
    ExifMetadata {
        orientation: parse_orientation(find_integer(Tag::Orientation)),
        density: Density::from_tags(
            find_rational(Tag::XResolution),
            find_rational(Tag::YResolution),
            find_integer(Tag::ResolutionUnit),
        ),
    }
}

/// Converts the value of a TIFF or EXIF orientation tag. A missing or invalid value means upright.
pub(super) fn parse_orientation(value: Option<u32>) -> Orientation {
    value
        .and_then(|value| Orientation::from_exif(value.try_into().ok()?))
        .unwrap_or(Orientation::NoTransforms)
}

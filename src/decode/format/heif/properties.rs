//! Reads the properties of a HEIF item: type, size, color coding, alpha, crop and orientation.

use heifer::color::ColorParams;
use heifer::heifer_isobmff::boxes::{ColorInfo, Property};
use heifer::heifer_isobmff::{FourCC, HeifFile, ItemId};
use image::metadata::Orientation;

use super::error::{convert_error, create_unsupported_error};
use crate::decode::DecodeLimits;
use crate::error::{Error, Result, call_decoder};
use crate::geometry::{Area, Size};

/// The contents of an `nclx` color property. The code points are those of ITU-T H.273.
pub(super) struct Nclx {
    pub primaries: u16,
    pub transfer: u16,
    pub ycbcr_params: ColorParams,
}

pub(super) fn get_item_type(file: &HeifFile, id: ItemId) -> [u8; 4] {
    file.item(id).map_or([0; 4], |item| item.item_type.0)
}

pub(super) fn list_properties<'a>(
    file: &'a HeifFile,
    id: ItemId,
) -> impl Iterator<Item = &'a Property> {
    file.item_properties(id).into_iter().flatten()
}

/// Returns the payload of a property that the container parser does not interpret.
pub(super) fn find_raw_property<'a>(
    file: &'a HeifFile,
    id: ItemId,
    name: &[u8; 4],
) -> Option<&'a [u8]> {
    list_properties(file, id).find_map(|property| match property {
        Property::Unknown(FourCC(property_type), bytes) if property_type == name => {
            Some(&bytes[..])
        }
        _ => None,
    })
}

/// Returns the `nclx` property of the first of `ids` that has one.
pub(super) fn find_nclx(file: &HeifFile, ids: [ItemId; 2]) -> Option<Nclx> {
    ids.into_iter().flat_map(|id| list_properties(file, id)).find_map(|property| match *property {
        Property::Color(ColorInfo::Nclx { primaries, transfer, matrix, full_range }) => {
            Some(Nclx { primaries, transfer, ycbcr_params: ColorParams { matrix, full_range } })
        }
        _ => None,
    })
}

pub(super) fn find_alpha_item(file: &HeifFile, id: ItemId) -> Option<ItemId> {
    const ALPHA_URNS: [&str; 2] =
        ["urn:mpeg:hevc:2015:auxid:1", "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"];
    let is_alpha = |property: &Property| matches!(property, Property::AuxiliaryType(name) if ALPHA_URNS.contains(&&**name));
    file.referencing_items(id, b"auxl")
        .into_iter()
        .find(|&other| list_properties(file, other).any(is_alpha))
}

pub(super) fn read_item_size(file: &HeifFile, id: ItemId, limits: DecodeLimits) -> Result<Size> {
    let size = call_decoder(|| file.image_size(id), convert_error)?;
    let (width, height) = size.ok_or_else(|| Error::damaged("an image item has no size"))?;
    Size::from_u32(width, height).validate(limits.max_pixels)
}

/// Returns the visible area of a stored image of `size`, and its orientation.
pub(super) fn read_crop_and_orientation(
    file: &HeifFile,
    id: ItemId,
    size: Size,
) -> Result<(Area, Orientation)> {
    use Orientation::*;
    let mut crop = Area { left: 0, top: 0, width: size.width, height: size.height };
    // The accumulated transform: a clockwise rotation by `quarter_turns`, then a horizontal flip if `is_flipped`.
    let mut quarter_turns = 0;
    let mut is_flipped = false;
    for property in list_properties(file, id) {
        match *property {
            Property::CleanAperture { .. } if quarter_turns != 0 || is_flipped => {
                return Err(create_unsupported_error("a crop after a rotation or mirroring"));
            }
            Property::CleanAperture { width, height, horiz_offset, vert_offset } => {
                let columns = compute_crop_span(size.width, width, horiz_offset);
                let rows = compute_crop_span(size.height, height, vert_offset);
                let ((left, width), (top, height)) = columns
                    .zip(rows)
                    .ok_or_else(|| Error::damaged("the clean aperture is empty"))?;
                crop = Area { left, top, width, height };
            }
            Property::Rotation(counterclockwise_turns) => {
                quarter_turns = (quarter_turns
                    + usize::from(counterclockwise_turns) * if is_flipped { 1 } else { 3 })
                    % 4
            }
            Property::Mirror(is_vertical) => {
                quarter_turns = (quarter_turns + 2 * usize::from(is_vertical)) % 4;
                is_flipped = !is_flipped;
            }
            _ => {}
        }
    }
    let orientations = match is_flipped {
        false => [NoTransforms, Rotate90, Rotate180, Rotate270],
        true => [FlipHorizontal, Rotate90FlipH, FlipVertical, Rotate270FlipH],
    };
    Ok((crop, orientations[quarter_turns]))
}

/// Returns the start and the length of a clean aperture on one axis. `length` and the `offset` of its center are
/// fractions: a numerator and a denominator.
fn compute_crop_span(
    full_length: usize,
    length: (u32, u32),
    offset: (i32, u32),
) -> Option<(usize, usize)> {
    let to_f64 = |numerator: f64, denominator: u32| numerator / f64::from(denominator);
    let length = to_f64(length.0.into(), length.1).round();
    let start =
        ((full_length as f64 - length) / 2.0 + to_f64(offset.0.into(), offset.1)).round() as usize;
    let length = (length as usize).min(full_length.checked_sub(start)?);
    (length > 0).then_some((start, length))
}

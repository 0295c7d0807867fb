//! Converts the errors of the HEIF container parser.

use std::fmt::Display;

use heifer::heifer_isobmff as isobmff;

use crate::error::Error;

pub(super) fn convert_error(error: isobmff::Error) -> Error {
    match error {
        isobmff::Error::Unimplemented(feature) => create_unsupported_error(feature),
        other => Error::damaged(other),
    }
}

pub(super) fn create_unsupported_error(feature: impl Display) -> Error {
    Error::unsupported("HEIC or AVIF", feature, "convert it to PNG first (heif-convert)")
}

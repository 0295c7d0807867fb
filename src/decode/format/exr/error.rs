//! Converts the errors of the `exr` crate.

use std::fmt::Display;

use crate::error::Error;

pub(super) fn convert_error(error: exr::error::Error) -> Error {
    match error {
        exr::error::Error::NotSupported(feature) => create_unsupported_error(feature),
        exr::error::Error::Io(error) => error.into(),
        other => Error::damaged(other),
    }
}

pub(super) fn create_unsupported_error(feature: impl Display) -> Error {
    Error::unsupported("EXR", feature, "save it as RGB with ZIP compression")
}

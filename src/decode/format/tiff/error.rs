//! Converts the errors of the `tiff` crate.

use tiff::TiffError;

use crate::error::Error;

const REMEDY: &str = "save it as a plain RGB TIFF, or as a PNG";

pub(super) fn create_unsupported_error(variant: impl std::fmt::Display) -> Error {
    Error::format(format!("a {variant} TIFF is not supported; {REMEDY}"))
}

pub(super) fn convert_error(error: TiffError) -> Error {
    use tiff::TiffUnsupportedError::*;
    let reject = |feature: &str| Error::unsupported("TIFF", feature, REMEDY);
    match error {
        TiffError::UnsupportedError(feature) => match feature {
            UnsupportedCompressionMethod(method) => match method.to_u16() {
                6 => reject("old-style JPEG compression"),
                34925 => reject("LZMA compression"),
                50000 => reject("Zstandard compression"),
                code => reject(&format!("compression {code}")),
            },
            InconsistentBitsPerSample(_) | UnsupportedSampleFormat(_) => {
                reject("mixed sample types")
            }
            UnknownInterpretation => reject("unknown photometric interpretation"),
            other => reject(&other.to_string()),
        },
        TiffError::IoError(error) if error.kind() != std::io::ErrorKind::InvalidInput => {
            error.into()
        }
        other => Error::damaged(other),
    }
}

//! One module per file format. Each adapts a decoder library to [`OpenedImage`].

#[cfg(feature = "exr")]
mod exr;
mod gif;
#[cfg(any(feature = "heic", feature = "avif"))]
mod heif;
mod image_crate;
mod jpeg;
#[cfg(feature = "jxl")]
mod jxl;
mod png;
#[cfg(feature = "tiff")]
mod tiff;
mod webp;

pub(crate) use png::chunks as png_chunks;

use super::sniff::InputFormat;
use super::{DecodeLimits, Input, OpenedImage};
use crate::error::{Error, Result};

pub(super) fn open(
    format: InputFormat,
    input: &Input,
    limits: DecodeLimits,
) -> Result<OpenedImage> {
    match format {
        InputFormat::Video => Err(Error::format(
            "this is a video, which is read only as the sole input, and from a file",
        )),
        #[cfg(feature = "exr")]
        InputFormat::Exr => exr::open(input, limits),
        #[cfg(not(feature = "exr"))]
        InputFormat::Exr => {
            Err(Error::missing_feature(crate::error::ErrorKind::Format, "EXR", "exr"))
        }
        _ if input.layer().is_some() => {
            Err(Error::usage("a :LAYER suffix requires an EXR, and this file is not one"))
        }
        InputFormat::Png => png::open(input, limits.parallelism.thread_count()),
        InputFormat::Jpeg => jpeg::open(input),
        InputFormat::Gif => gif::open(input, limits),
        InputFormat::WebP => webp::open(input),
        #[cfg(feature = "tiff")]
        InputFormat::Tiff => tiff::open(input, limits),
        #[cfg(not(feature = "tiff"))]
        InputFormat::Tiff => {
            Err(Error::missing_feature(crate::error::ErrorKind::Format, "TIFF", "tiff"))
        }
        #[cfg(feature = "jxl")]
        InputFormat::Jxl => jxl::open(input, limits),
        #[cfg(not(feature = "jxl"))]
        InputFormat::Jxl => {
            Err(Error::missing_feature(crate::error::ErrorKind::Format, "JPEG XL", "jxl"))
        }
        #[cfg(any(feature = "heic", feature = "avif"))]
        InputFormat::Heif => heif::open(input, limits),
        #[cfg(not(any(feature = "heic", feature = "avif")))]
        InputFormat::Heif => Err(Error::missing_feature(
            crate::error::ErrorKind::Format,
            "HEIC or AVIF",
            "heic or avif",
        )),
        InputFormat::Radiance => image_crate::open_radiance(input),
        InputFormat::Tga => image_crate::open_tga(input),
        InputFormat::ImageCrate(format) => image_crate::open(input, format),
    }
}

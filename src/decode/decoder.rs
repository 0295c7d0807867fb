//! The interface between the format modules and [`ImageReader`](super::ImageReader).

use image::metadata::Orientation;

use super::extra_channels::ExtraChannels;
use crate::error::{Error, Result};
use crate::raster::{Delay, Header, RowSource};
use crate::runtime::Parallelism;

/// The resources that decoding one file may use.
#[derive(Clone, Copy)]
pub(crate) struct DecodeLimits {
    pub max_pixels: u64,
    pub parallelism: Parallelism,
}

/// Decodes the next frame, and returns its samples and its duration.
pub(super) type DecodeFrame = dyn FnMut() -> Result<(Vec<u8>, Delay)> + Send;

/// A format's pixel source. No frame is allocated before the first call.
pub(super) enum Decoder {
    Rows(RowSource<'static>),
    Frames(Box<DecodeFrame>),
}

/// A file whose header has been parsed by its format's module.
pub(super) struct OpenedImage {
    /// Has the stored size, before `orientation` is applied.
    pub header: Header,
    pub orientation: Orientation,
    pub decoder: Decoder,
    pub extra_channels: ExtraChannels,
    /// Set if the file does not identify its main image. Such a file can be compared, but not hatched.
    pub ambiguity_error: Option<Error>,
}

impl OpenedImage {
    /// Creates an image that is stored upright and has no extra channels.
    pub fn new(header: Header, decoder: Decoder) -> Self {
        Self {
            header,
            orientation: Orientation::NoTransforms,
            decoder,
            extra_channels: Box::new(std::iter::empty()),
            ambiguity_error: None,
        }
    }
}

//! Opens an image of any supported format, and yields its stored samples, upright.
//!
//! [`ColorConverter`](crate::raster::ColorConverter) then converts them to the 8-bit sRGB that styles read. Passes and
//! comparisons use the stored samples at full precision.

mod canvas;
mod container_length;
mod decoder;
mod extra_channels;
mod format;
mod frame_pattern;
mod frame_source;
mod input;
mod metadata;
mod orientation;
mod patched_reader;
mod reader;
mod sniff;

pub(crate) use container_length::is_truncated_container;
pub(crate) use decoder::DecodeLimits;
pub(crate) use extra_channels::{ChannelKind, ExtraChannel};
pub(crate) use format::png_chunks;
pub(crate) use frame_pattern::{FramePattern, split_frame_number};
pub(crate) use frame_source::{
    AnimationSource, FrameSource, TrimmedSource, build_empty_range_error,
};
pub(crate) use input::{Input, hash_reader, is_stdio_path, split_layer};
pub(crate) use reader::ImageReader;
pub(crate) use sniff::{
    has_image_extension, has_unsupported_extension, has_video_extension, is_video,
};

use decoder::{Decoder, OpenedImage};

//! Images and grids in memory, their metadata, and the operations on them.

mod channels;
pub(crate) mod color;
mod content;
mod contour;
mod density;
mod diffusion;
mod filter;
mod grid;
mod header;
mod image_buffer;
mod interpolate;
mod pass;
mod pixel_buffer;
mod resize;
mod rows;
mod sample_type;
mod timing;

pub(crate) use channels::{
    Channels, composite_on_white, compute_luma, div255, round_to_u8, to_rgba, with_const_count,
};
pub(crate) use color::{ColorConverter, Profile, encode_srgb};
pub(crate) use content::ContentKind;
pub(crate) use contour::trace_contours;
pub(crate) use density::Density;
pub(crate) use grid::Grid;
pub(crate) use header::Header;
pub(crate) use image_buffer::ImageBuffer;
pub(crate) use interpolate::bilinear;
pub(crate) use pass::{MIN_NORMAL_LENGTH_SQUARED, Pass, Passes};
pub use pixel_buffer::{PixelBuffer, PixelFormat, PixelView};
pub(crate) use resize::resize_image;
pub(crate) use rows::{RowSource, create_row_source};
pub(crate) use sample_type::SampleType;
pub use timing::FrameRate;
pub(crate) use timing::{Animation, Delay, TimeRange};

//! Encodes PNG, APNG, GIF and SVG, and the stamps that identify them.

mod container;
mod format;
mod frame_sink;
mod gif;
mod png;
pub(crate) mod stamp;
mod svg;
mod svg_path;

pub(crate) use container::AnimationSpec;
pub use container::{Codec, Container};
pub use format::FileFormat;
pub(crate) use frame_sink::{FrameSink, RetimingSink};
pub(crate) use gif::GifSink;
pub use png::Compression;
pub(crate) use png::{PngSpec, write_pngs};
pub(crate) use svg::SvgSpec;

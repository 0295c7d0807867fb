//! Turns images and animation frames into cross-hatched PNGs and SVGs, with the same bytes on every GPU and on
//! the CPU, and compares images with their goldens.
//!
//! A [`Look`] describes the output, and a [`Hatcher`] applies it:
//!
//! ```
//! use crosshatch::{Hatcher, Look, Pen, Settings, Style};
//!
//! let look = Look { style: Style::Pen(Pen::default()), ink: "navy".parse()?, ..Look::default() };
//! let hatcher = Hatcher::new(look, Settings::default())?;
//! let png = hatcher.hatch(std::fs::read("testdata/still-life.png")?)?;
//! assert!(png.starts_with(b"\x89PNG"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Hatcher::render`], [`Hatcher::trace`] and [`Hatcher::start_sequence`] take pixels in memory, and
//! [`Hatcher::stream`] takes raw video. A [`Job`] renders files, directories, frame sequences and videos on every core.
//! With the feature `compare`, `compare_buffers`, `compare` and `Job::check` test images against goldens.
//!
//! The library never prints. `docs/library.md` lists the Cargo features, which are all on by default.

#![deny(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(
    not(all(feature = "compare", feature = "video", feature = "exr")),
    allow(
        dead_code,
        unused_imports,
        reason = "the lower layers serve every feature; the default build finds dead code"
    )
)]

mod analysis;
mod backend;
mod batch;
#[cfg(feature = "compare")]
mod compare;
mod decode;
mod encode;
mod error;
mod geometry;
mod hatcher;
mod look;
mod look_file;
mod math;
mod options;
mod output;
mod raster;
mod render;
mod runtime;
mod style;
#[cfg(feature = "video")]
mod video;

pub use backend::{AdapterReport, DeviceChoice, DeviceReport, Traffic};
pub use batch::{Frames, Job, Outcome, Selection, Shard, Task, Writing};
#[cfg(feature = "compare")]
pub use compare::{Case, Change, Comparing, MaxDiff, Tolerance, Verdict, compare, compare_buffers};
pub use encode::{Codec, Compression, Container, FileFormat};
pub use error::{Error, ErrorKind, Result, printable};
pub use geometry::{Area, Size};
pub use hatcher::{
    Audio, Drawing, Frame, FrameSequence, Hatcher, InkLayer, LayerGeometry, PassSamples, Polyline,
    Settings, Stream,
};
pub use look::{Lighting, Look};
pub use look_file::LookFile;
pub use options::{
    AlphaMode, Ink, Inks, Length, Levels, LookOptions, Luminance, NumberList, Options, Page, Paper,
    Repeat,
};
pub use output::abandon_outputs;
pub use raster::{FrameRate, PixelBuffer, PixelFormat, PixelView};
pub use render::{PassKind, Plot, Timings, devices};
// `Style`, and the settings of each style.
pub use style::*;

#[cfg(all(doctest, feature = "compare"))]
#[doc = include_str!("../docs/library.md")]
mod library_page {}

//! The frame pipeline: pixels in, pixels or paths out. It opens no file and uses no codec.
//!
//! [`preprocess_frame`] converts and resizes a frame, and [`build_scene`] runs the style on it. The scene then goes to
//! [`rasterize_scene`] or [`trace_paths`], or is dropped if the frame only advances the tracking.

mod analysis_frame;
mod bands;
mod clip;
mod layout;
mod margins;
mod memory_estimate;
mod pass_input;
mod pixel_adjustments;
mod plot;
mod plot_order;
mod preprocess;
mod rasterize;
mod renderer;
mod resize_pass;
mod scene;
mod self_test;
mod shot;
mod timing;
mod trace;
mod track_window;

pub(crate) use layout::Geometry;
pub(crate) use memory_estimate::{estimate_frame_memory, estimate_trace_memory};
pub use pass_input::PassKind;
pub(crate) use pass_input::convert_pass;
pub use plot::Plot;
pub(crate) use preprocess::{SourceFrame, preprocess_frame};
pub(crate) use rasterize::{rasterize_scene, rasterize_to_buffers};
pub(crate) use renderer::{RasterTarget, RenderSettings, Renderer};
pub(crate) use scene::{Scene, build_scene};
pub use self_test::devices;
pub(crate) use shot::{FrameHandoffChain, FrameHandoffs, ShotContext};
pub(crate) use timing::StageTimers;
pub use timing::Timings;
pub(crate) use trace::trace_paths;
pub(crate) use track_window::{TrackWindow, compute_position};

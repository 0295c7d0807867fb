//! Integration tests of the binary and the public API, in one crate so that they are linked once.

mod animations;
mod check_mode;
mod color_management;
mod compare;
mod compare_review;
mod compositing;
mod corrupt_inputs;
mod devices;
#[cfg(unix)]
mod docs;
mod engrave;
mod exr_input;
mod fixtures;
mod formats;
mod goldens;
mod input_lists;
mod jpeg_input;
mod library;
mod lines;
mod looks;
mod outputs;
mod overwriting;
mod pen;
mod pixel_density;
mod printing;
mod pruning;
mod render_passes;
mod resume;
mod separations;
mod sequences;
mod streaming;
mod strokes;
mod structure;
mod subjects;
mod support;
mod svg_output;
mod tiff_input;
mod tone;
mod tracking;
mod tracking_history;
mod tracking_quality;
mod usage;
#[cfg(unix)]
mod video;
mod video_delivery;
mod video_input;

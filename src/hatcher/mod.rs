//! Connects decoders, the renderer and encoders. [`Hatcher`] is the public front of this module.

mod animation;
mod context;
mod drawing;
mod file_frame;
mod fingerprint;
mod front;
mod memory_frame;
mod outputs;
mod pass_files;
mod sequence;
mod settings;
mod single_input;
mod stream;
mod video_sink;

pub(crate) use animation::{build_animation_spec, render_to_sinks, request_all_frames};
pub(crate) use context::Context;
pub use drawing::{Drawing, InkLayer, LayerGeometry, Polyline};
pub(crate) use file_frame::{FrameContent, LoadedFrame};
pub(crate) use fingerprint::{
    FingerprintChain, FingerprintHandoffs, compute_output_fingerprint, hash_parts,
    list_frame_numbers,
};
pub use front::Hatcher;
pub use memory_frame::{Frame, FrameSequence, PassSamples};
pub(crate) use outputs::{OutputSpec, create_apng_sink, encode_animation, encode_scene};
pub(crate) use sequence::{Dependency, FrameRequest, Sequence, SequenceSource, run_sequence};
pub use settings::{Audio, Settings};
pub(crate) use single_input::SingleInput;
pub use stream::Stream;
pub(crate) use video_sink::{FrameSpan, create_video_sink};

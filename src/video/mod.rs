//! Decodes and encodes video with the installed ffmpeg. Raw frames go through pipes, in a container that has their
//! timestamps: `nut` from the decoder, and `matroska` to the encoder.

mod audio;
mod codec_args;
mod damage;
mod decode;
mod encode;
mod ffmpeg;
mod filters;
mod log;
mod matroska;
mod media_file;
mod nut;
mod probe;
mod timecode;
mod ycbcr;

pub(crate) use audio::Soundtrack;
pub(crate) use decode::DecodeOptions;
pub(crate) use encode::{VideoSink, VideoTiming};
pub(crate) use probe::Video;

/// Above this size, which is a little over 4K, ffmpeg is kept from holding many frames: it gets no frame threads, no
/// lookahead and no full queues.
const MAX_BUFFERED_FRAME_PIXELS: usize = 4096 * 2304;

//! Creates the sink of a video output, with the part of the sound that belongs to its frames.

use std::path::Path;

use super::{Context, SingleInput};
use crate::encode::{AnimationSpec, Codec, FrameSink};
use crate::error::Result;

#[cfg(not(feature = "video"))]
use crate::error::{Error, ErrorKind};
#[cfg(feature = "video")]
use {
    super::Audio,
    crate::raster::TimeRange,
    crate::video::{Soundtrack, VideoSink, VideoTiming},
};

/// The times of an output's frames within their input.
#[derive(Clone, Copy)]
pub(crate) struct FrameSpan {
    pub start_seconds: f64,
    /// The end of the last frame, if it is known in advance.
    pub end_seconds: Option<f64>,
    /// Whether frames before or after it are left out.
    pub is_trimmed: bool,
    /// Whether frames within it are left out.
    pub has_gaps: bool,
}

/// Returns a sink that has ffmpeg fill `path`. `input` is the only input, if there is just one.
#[cfg(feature = "video")]
pub(crate) fn create_video_sink<'a>(
    context: &Context,
    spec: &'a AnimationSpec,
    codec: Codec,
    input: Option<&'a SingleInput>,
    span: FrameSpan,
    path: &'a Path,
) -> Result<Box<dyn FrameSink + 'a>> {
    let source = input.and_then(|input| input.video.as_ref());
    let FrameSpan { start_seconds, is_trimmed, .. } = span;
    let range = context.settings.time_range();
    let end_seconds = span.end_seconds.unwrap_or_else(|| match source {
        // The last frame is shown whole.
        Some(video) if video.has_constant_rate() && range.end_seconds.is_finite() => {
            let frames =
                TimeRange { start_seconds: 0.0, end_seconds: range.end_seconds - start_seconds };
            let rate = video.nominal_rate();
            start_seconds
                + frames.to_frame_indices(rate).len() as f64 * rate.frame_delay().to_seconds()
        }
        _ => range.end_seconds,
    });
    let source_sound =
        source.map(|video| Soundtrack::from_video(video, context.settings.allow_damage));
    let trimmed_range = TimeRange { start_seconds, end_seconds };
    let (soundtrack, sound_range, video_offset_seconds) = match &context.settings.audio {
        Audio::None => (None, trimmed_range, 0.0),
        Audio::File(path) if is_trimmed => (Some(Soundtrack::open(path)?), trimmed_range, 0.0),
        Audio::File(path) => {
            let range = TimeRange { start_seconds: 0.0, end_seconds: end_seconds - start_seconds };
            (Some(Soundtrack::open(path)?), range, 0.0)
        }
        Audio::Source if is_trimmed => (source_sound, trimmed_range, 0.0),
        // The sound of a whole video may start before its first frame, and end after its last.
        Audio::Source => (source_sound, TimeRange::ALL, start_seconds),
    };
    for warning in soundtrack.iter().flat_map(Soundtrack::list_warnings) {
        context.add_warning(warning);
    }
    let mut soundtrack = soundtrack.filter(Soundtrack::has_streams);
    if soundtrack.take_if(|_| span.has_gaps).is_some() {
        context.add_warning(
            "the sound is left out, since the selected frames are not consecutive".into(),
        );
    }
    if soundtrack.take_if(|sound| is_trimmed && sound.ends_before(start_seconds)).is_some() {
        context.add_warning(format!(
            "there is no sound, since the sound file starts with the input and ends before {start_seconds:.1} s"
        ));
    }
    let timing = VideoTiming {
        source,
        start_seconds,
        video_offset_seconds: if soundtrack.is_some() { video_offset_seconds } else { 0.0 },
        sound: soundtrack.map(|soundtrack| (soundtrack, sound_range)),
    };
    Ok(Box::new(VideoSink::new(spec, codec, timing, path)?))
}

#[cfg(not(feature = "video"))]
pub(crate) fn create_video_sink<'a>(
    _: &Context,
    _: &'a AnimationSpec,
    _: Codec,
    _: Option<&'a SingleInput>,
    _: FrameSpan,
    _: &'a Path,
) -> Result<Box<dyn FrameSink + 'a>> {
    Err(Error::missing_feature(ErrorKind::Usage, "writing a video", "video"))
}

//! Sources of whole frames that can only be decoded in order: animations, videos and raw streams.

use super::ImageReader;
use crate::error::{Error, Result};
use crate::raster::{Delay, Header, TimeRange};

pub(crate) trait FrameSource {
    /// Describes every frame.
    fn header(&self) -> &Header;

    /// Replaces `samples` with the next frame, and returns its delay. Returns `None` after the last frame.
    fn read_frame(&mut self, samples: &mut Vec<u8>) -> Result<Option<Delay>>;

    /// The time from the start of the file to the first frame.
    fn start_seconds(&self) -> f64 {
        0.0
    }

    /// Stops decoding before the last frame. It fails if a frame that was read has turned out to be damaged.
    fn stop(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The frames of an image file.
pub(crate) struct AnimationSource {
    reader: ImageReader,
    remaining_frames: u32,
}

impl AnimationSource {
    pub fn new(reader: ImageReader) -> Self {
        Self { remaining_frames: reader.header.frame_count(), reader }
    }
}

impl FrameSource for AnimationSource {
    fn header(&self) -> &Header {
        &self.reader.header
    }

    fn read_frame(&mut self, samples: &mut Vec<u8>) -> Result<Option<Delay>> {
        let Some(remaining_frames) = self.remaining_frames.checked_sub(1) else { return Ok(None) };
        self.remaining_frames = remaining_frames;
        let delay = self.reader.decode_next_frame()?;
        *samples = self.reader.read_frame()?;
        Ok(Some(delay))
    }
}

/// The frames of another source that are in a time range.
pub(crate) struct TrimmedSource<'a> {
    source: Box<dyn FrameSource + 'a>,
    header: &'a Header,
    range: TimeRange,
    /// Gives the time for which a frame is shown.
    adjust_delay: fn(Delay) -> Delay,
    /// The time of the next frame of `source`.
    next_seconds: f64,
    start_seconds: f64,
    /// It is read in advance, for its time.
    first_frame: Option<(Vec<u8>, Delay)>,
}

impl<'a> TrimmedSource<'a> {
    /// `header` replaces that of `source`, whose frame count differs. It fails if `range` has no frame.
    pub fn new(
        source: Box<dyn FrameSource + 'a>,
        header: &'a Header,
        range: TimeRange,
        adjust_delay: fn(Delay) -> Delay,
    ) -> Result<Self> {
        let next_seconds = source.start_seconds();
        let mut trimmed = Self {
            source,
            header,
            range,
            adjust_delay,
            next_seconds,
            start_seconds: 0.0,
            first_frame: None,
        };
        let mut samples = Vec::new();
        let Some((start_seconds, delay)) = trimmed.read_frame_in_range(&mut samples)? else {
            return Err(build_empty_range_error());
        };
        Ok(Self { start_seconds, first_frame: Some((samples, delay)), ..trimmed })
    }

    /// Returns the time and the delay of the frame.
    fn read_frame_in_range(&mut self, samples: &mut Vec<u8>) -> Result<Option<(f64, Delay)>> {
        while !self.range.ends_before(self.next_seconds) {
            let Some(stored_delay) = self.source.read_frame(samples)? else { return Ok(None) };
            let delay = if self.range == TimeRange::ALL {
                stored_delay
            } else {
                (self.adjust_delay)(stored_delay)
            };
            let frame = self.range.clip_frame(self.next_seconds, delay);
            self.next_seconds += delay.to_seconds();
            if frame.is_some() {
                return Ok(frame);
            }
        }
        self.source.stop().map(|()| None)
    }
}

pub(crate) fn build_empty_range_error() -> Error {
    Error::usage("`start` and `duration` select no frame of this input")
        .with_parameters(["start", "duration"])
}

impl FrameSource for TrimmedSource<'_> {
    fn header(&self) -> &Header {
        self.header
    }

    fn start_seconds(&self) -> f64 {
        self.start_seconds
    }

    fn read_frame(&mut self, samples: &mut Vec<u8>) -> Result<Option<Delay>> {
        if let Some((first_samples, delay)) = self.first_frame.take() {
            *samples = first_samples;
            return Ok(Some(delay));
        }
        Ok(self.read_frame_in_range(samples)?.map(|(_, delay)| delay))
    }
}

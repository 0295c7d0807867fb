//! Destinations of whole frames: APNG, GIF, video and raw streams.

use crate::error::Result;
use crate::raster::{Delay, FrameRate};

pub(crate) trait FrameSink: Send {
    /// Appends a frame of packed `pixels`, which is shown for `delay`.
    fn write_frame(&mut self, pixels: &[u8], delay: Delay) -> Result<()>;

    /// Completes the output, after the last frame.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Gives the frames of an animated image the timing that a browser would, optionally resampled to a constant rate.
pub(crate) struct RetimingSink<'a> {
    sink: Box<dyn FrameSink + 'a>,
    rate: Option<FrameRate>,
    /// The output frames that the input has covered so far, minus those written. It is from -1 to 0 between frames.
    pending_frames: f64,
}

impl<'a> RetimingSink<'a> {
    pub fn new(sink: Box<dyn FrameSink + 'a>, rate: Option<FrameRate>) -> Self {
        Self { sink, rate, pending_frames: 0.0 }
    }
}

impl FrameSink for RetimingSink<'_> {
    fn write_frame(&mut self, pixels: &[u8], delay: Delay) -> Result<()> {
        /// Keeps a rounding error from adding a frame.
        const TOLERANCE_FRAMES: f64 = 1e-6;
        let delay = delay.clamp_like_browsers();
        let Some(output_delay) = self.rate.map(FrameRate::frame_delay) else {
            return self.sink.write_frame(pixels, delay);
        };
        self.pending_frames += delay.to_seconds() / output_delay.to_seconds();
        let copy_count = (self.pending_frames - TOLERANCE_FRAMES).ceil().max(0.0);
        self.pending_frames -= copy_count;
        for _ in 0..copy_count as u64 {
            self.sink.write_frame(pixels, output_delay)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.sink.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records the first byte and the delay in seconds of each frame.
    struct RecordingSink<'a>(&'a mut Vec<(u8, f64)>);

    impl FrameSink for RecordingSink<'_> {
        fn write_frame(&mut self, pixels: &[u8], delay: Delay) -> Result<()> {
            self.0.push((pixels[0], delay.to_seconds()));
            Ok(())
        }

        fn finish(self: Box<Self>) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn resampling_10_fps_to_25_alternates_three_and_two_copies() {
        let mut frames = Vec::new();
        let rate = "25".parse().unwrap();
        let mut sink =
            Box::new(RetimingSink::new(Box::new(RecordingSink(&mut frames)), Some(rate)));
        for index in 0..4 {
            sink.write_frame(&[index], Delay { ticks: 1, ticks_per_second: 10 }).unwrap();
        }
        sink.finish().unwrap();
        assert_eq!(frames, [0, 0, 0, 1, 1, 2, 2, 2, 3, 3].map(|index| (index, 0.04)));
    }
}

//! Encodes an animated GIF. One ink uses an exact global palette. RGB frames are quantized to local palettes.

use std::io::Write;

use gif::{DisposalMethod, Encoder, EncodingError, Extension, Frame, Repeat};

use super::stamp::trailer::HEADER_MARKER;
use super::{AnimationSpec, FrameSink};
use crate::backend::{CoverageKind, Packing};
use crate::error::{Error, ErrorKind, Result};
use crate::raster::Delay;

/// Browsers show a frame with a shorter delay for a tenth of a second.
const MIN_DELAY_CENTISECONDS: f64 = 2.0;
/// One pixel in this many, from 1 to 30, is sampled to choose a frame's palette.
const PALETTE_SAMPLING_STEP: i32 = 20;

pub(crate) struct GifSink<W: Write> {
    encoder: Encoder<W>,
    width: u16,
    height: u16,
    packing: Packing,
    /// The difference in coverage between consecutive entries of the global palette.
    palette_step: u8,
    elapsed_centiseconds: f64,
    written_centiseconds: f64,
}

impl<W: Write> GifSink<W> {
    pub fn new(spec: &AnimationSpec, output: W) -> Result<Self> {
        let (Ok(width), Ok(height)) = (spec.size.width.try_into(), spec.size.height.try_into())
        else {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("{} pixels exceeds the GIF limit of {} per side", spec.size, u16::MAX),
            ));
        };
        // A smaller palette has shorter LZW codes.
        let palette_step = if spec.paint.coverage_kind == CoverageKind::Bilevel { 255 } else { 1 };
        let colors = (0..=255)
            .step_by(palette_step.into())
            .map(|coverage| spec.paint.blend_pixel([coverage], [255; 4]));
        let palette: Vec<_> = colors.flat_map(|[red, green, blue, _]| [red, green, blue]).collect();
        let mut encoder = Encoder::new(output, width, height, &palette)?;
        // A GIF counts the repeats after the first play.
        encoder.set_repeat(match spec.loop_count {
            0 => Repeat::Infinite,
            loop_count => Repeat::Finite((loop_count - 1).try_into().unwrap_or(u16::MAX)),
        })?;
        encoder.write_raw_extension(Extension::Comment.into(), &[HEADER_MARKER.as_bytes()])?;
        let packing = spec.paint.packing;
        Ok(Self {
            encoder,
            width,
            height,
            packing,
            palette_step,
            elapsed_centiseconds: 0.0,
            written_centiseconds: 0.0,
        })
    }

    /// A GIF has one bit of alpha, so a pixel is opaque from half its coverage.
    fn build_transparent_frame(&self, pixels: &[u8]) -> Frame<'static> {
        let mut pixels = pixels.to_vec();
        for pixel @ &mut [red, green, blue, alpha] in pixels.as_chunks_mut().0 {
            *pixel = if alpha < 128 { [0; 4] } else { [red, green, blue, 255] };
        }
        let frame =
            Frame::from_rgba_speed(self.width, self.height, &mut pixels, PALETTE_SAMPLING_STEP);
        Frame { dispose: DisposalMethod::Background, ..frame }
    }
}

impl<W: Write + Send> FrameSink for GifSink<W> {
    fn write_frame(&mut self, pixels: &[u8], delay: Delay) -> Result<()> {
        self.elapsed_centiseconds += 100.0 * delay.to_seconds();
        let centiseconds = (self.elapsed_centiseconds - self.written_centiseconds + 0.5).floor();
        // Drop a frame that is too short to store. Its duration is added to the next frame.
        if centiseconds < 0.5 * MIN_DELAY_CENTISECONDS && self.written_centiseconds > 0.0 {
            return Ok(());
        }
        let mut frame = match self.packing {
            Packing::Rgb => {
                Frame::from_rgb_speed(self.width, self.height, pixels, PALETTE_SAMPLING_STEP)
            }
            Packing::Rgba => self.build_transparent_frame(pixels),
            _ => {
                let indices: Vec<_> =
                    pixels.iter().map(|coverage| coverage / self.palette_step).collect();
                Frame::from_indexed_pixels(self.width, self.height, indices, None)
            }
        };
        frame.delay = centiseconds.max(MIN_DELAY_CENTISECONDS) as u16;
        self.written_centiseconds += f64::from(frame.delay);
        Ok(self.encoder.write_frame(&frame)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.encoder.into_inner()?;
        Ok(())
    }
}

impl From<EncodingError> for Error {
    fn from(error: EncodingError) -> Self {
        match error {
            EncodingError::Io(error) => error.into(),
            other => Self::new(ErrorKind::Internal, other),
        }
    }
}

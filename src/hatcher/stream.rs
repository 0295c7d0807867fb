//! Renders raw video frames from one pipe to another.

use std::io::{self, Read, Write};

use super::{Context, Sequence, SequenceSource, render_to_sinks, request_all_frames};
use crate::decode::FrameSource;
use crate::encode::FrameSink;
use crate::error::{Error, Result, validate_quantity, validate_range};
use crate::geometry::Size;
use crate::raster::{Delay, Header, PixelFormat, SampleType};
use crate::render::Geometry;
use crate::runtime::resize_buffer;

/// The formats of the input and the output of [`Hatcher::stream`](crate::Hatcher::stream).
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// The size of every input frame.
    pub size: Size,
    /// The pixel format of the input.
    pub input: PixelFormat,
    /// The pixel format of the output. It must be `Rgba` if the paper is transparent, or if the input has alpha that
    /// the look does not flatten.
    pub output: PixelFormat,
    /// The number of the first frame.
    pub start_frame: i64,
}

impl Stream {
    fn build_header(&self) -> Header {
        Header::new(self.size, self.input.channels(), SampleType::U8)
    }

    pub(super) fn compute_output_size(&self, context: &Context) -> Result<Size> {
        validate_quantity(
            "size",
            self.size.width.min(self.size.height),
            1..=i32::MAX as usize,
            " pixels a side",
        )?;
        self.size.validate(context.settings.max_pixels)?;
        Ok(context.renderer.compute_layout(&self.build_header(), Geometry::Raster)?.page_size)
    }

    pub(super) fn render(
        &self,
        context: &Context,
        input: impl Read,
        output: impl Write + Send,
        mut progress: impl FnMut(i64) + Send,
    ) -> Result<()> {
        let first_number = self.start_frame;
        let output_size = self.compute_output_size(context)?;
        validate_range("start_frame", first_number, i32::MIN.into()..=i32::MAX.into())?;
        let header = self.build_header();
        let target = context.renderer.build_raw_target(header.channels, self.output)?;
        context.renderer.set_expected_work(&header, 1, context.settings.threads);

        let source = Box::new(RawSource { header, input, next_number: first_number });
        let sequence = Sequence {
            source: SequenceSource::Stream { source, input_hash: 0, first_number },
            is_tracked: context.renderer.tracks_streams(),
            parallelism: context.parallelism(),
        };
        let mut next_number = first_number;
        let mut on_frame = || {
            progress(next_number);
            next_number += 1;
        };
        let outputs = vec![(target, Box::new(RawSink(output)) as _)];
        render_to_sinks(
            context,
            sequence,
            request_all_frames(first_number, None, context.settings.hold),
            &|_, _| true,
            output_size,
            outputs,
            &mut on_frame,
        )
    }
}

struct RawSource<R> {
    header: Header,
    input: R,
    next_number: i64,
}

impl<R: Read> FrameSource for RawSource<R> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn read_frame(&mut self, samples: &mut Vec<u8>) -> Result<Option<Delay>> {
        let (frame_bytes, number) = (self.header.frame_bytes(), self.next_number);
        self.next_number += 1;
        resize_buffer(samples, frame_bytes)?;
        match read_until_full(&mut self.input, samples)? {
            0 => Ok(None),
            byte_count if byte_count < frame_bytes => Err(Error::format(format!(
                "frame {number} ends after {byte_count} of {frame_bytes} bytes; check `size` and `input_format`"
            ))
            .with_parameters(["size", "input_format"])),
            _ => Ok(Some(Delay::default())),
        }
    }
}

/// Reads until `buffer` is full or `input` ends. Unlike `read_exact`, it returns the number of bytes read.
fn read_until_full(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut length = 0;
    while length < buffer.len() {
        match input.read(&mut buffer[length..]) {
            Ok(0) => break,
            Ok(count) => length += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(length)
}

struct RawSink<W>(W);

impl<W: Write + Send> FrameSink for RawSink<W> {
    fn write_frame(&mut self, pixels: &[u8], _: Delay) -> Result<()> {
        self.0.write_all(pixels)?;
        Ok(self.0.flush()?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

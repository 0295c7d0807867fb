//! Reads the rows or frames of an image in any format, upright.

use std::path::{Path, PathBuf};

use image::metadata::Orientation;

use super::extra_channels::ExtraChannels;
use super::orientation::{OrientedFrame, is_transposing};
use super::{DecodeLimits, Decoder, ExtraChannel, Input, OpenedImage, format, sniff};
use crate::error::{Error, ErrorKind, Result, WithPath, catch_panic};
use crate::raster::{ColorConverter, Delay, Header, ImageBuffer, RowSource, create_row_source};
use crate::runtime::allocate_zeroed;

enum DecodedFrame {
    Upright(Vec<u8>),
    Oriented(OrientedFrame),
}

/// An open image whose header has been read and validated.
pub(crate) struct ImageReader {
    /// Describes the upright image.
    pub header: Header,
    name: PathBuf,
    orientation: Orientation,
    decoder: Decoder,
    extra_channels: ExtraChannels,
    ambiguity_error: Option<Error>,
    /// The current frame, unless rows are streamed from the decoder.
    frame: Option<DecodedFrame>,
    next_row: usize,
    thread_count: usize,
}

impl ImageReader {
    pub fn open(input: &Input, limits: DecodeLimits) -> Result<Self> {
        let mut image = Self::open_for_comparison(input, limits)?;
        image.ambiguity_error.take().map_or(Ok(image), Err).with_path(input.name())
    }

    /// Like [`Self::open`], but also accepts a file that does not identify its main layer.
    pub fn open_for_comparison(input: &Input, limits: DecodeLimits) -> Result<Self> {
        let open = || {
            let OpenedImage { mut header, orientation, decoder, extra_channels, ambiguity_error } =
                format::open(sniff::detect_format(input)?, input, limits)?;
            header.size.validate(limits.max_pixels)?;
            if is_transposing(orientation) {
                header.transpose();
            }
            let name = input.name().to_owned();
            Ok(Self {
                header,
                name,
                orientation,
                decoder,
                extra_channels,
                ambiguity_error,
                frame: None,
                next_row: 0,
                thread_count: limits.parallelism.thread_count(),
            })
        };
        catch_panic(ErrorKind::Internal, open).with_path(input.name())
    }

    /// Like [`Self::open`], but rejects an animation. For textures and passes.
    pub fn open_still(input: &Input, limits: DecodeLimits) -> Result<Self> {
        let image = Self::open(input, limits)?;
        if image.header.animation.is_some() {
            return Err(
                Error::format("expected a still image, got an animation").with_path(input.name())
            );
        }
        Ok(image)
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Returns a warning if the file has an ICC profile that cannot be applied, unless `ignore_profile` is set.
    pub fn build_profile_warning(&self, ignore_profile: bool) -> Option<String> {
        let message = "its colour profile is unreadable or does not match its channels, so it is \
                       ignored (`ignore_profile` hides this message)";
        (self.header.has_unusable_icc && !ignore_profile).then(|| {
            let warning = Error::format(message).with_parameters(["ignore_profile"]);
            warning.with_path(&self.name).to_command_line_string()
        })
    }

    /// Returns whether rows come directly from the decoder, without a whole frame in memory.
    pub fn is_streaming(&self) -> bool {
        matches!(self.decoder, Decoder::Rows(_)) && self.orientation == Orientation::NoTransforms
    }

    /// Estimates the peak memory in bytes of reading the image by rows.
    pub fn estimate_memory(&self) -> usize {
        let is_oriented = self.orientation != Orientation::NoTransforms;
        let frame_count =
            usize::from(matches!(self.decoder, Decoder::Frames(_))) + usize::from(is_oriented);
        self.header
            .frame_bytes()
            .saturating_mul(frame_count)
            .saturating_add(self.header.decoder_bytes)
    }

    /// Frees the main image and its decoder, and returns the file's extra channels.
    pub fn into_extra_channels(self) -> impl Iterator<Item = Result<ExtraChannel>> {
        let Self { name, mut extra_channels, .. } = self;
        std::iter::from_fn(move || {
            catch_panic(ErrorKind::Internal, || extra_channels.next().transpose())
                .with_path(&name)
                .transpose()
        })
    }

    /// Decodes the next frame, and returns its duration.
    pub fn decode_next_frame(&mut self) -> Result<Delay> {
        (self.frame, self.next_row) = (None, 0);
        let header = &self.header;
        let orientation = self.orientation;
        let orient = |read: &mut dyn FnMut(&mut [u8]) -> Result<()>| {
            OrientedFrame::new(header, orientation, self.thread_count, read)
                .map(DecodedFrame::Oriented)
        };
        let decode = || match (&mut self.decoder, orientation) {
            (Decoder::Frames(read), Orientation::NoTransforms) => {
                read().map(|(frame, delay)| (DecodedFrame::Upright(frame), delay))
            }
            (Decoder::Frames(read), _) => {
                let (stored, delay) = read()?;
                Ok((orient(&mut create_row_source(stored))?, delay))
            }
            (Decoder::Rows(read), Orientation::NoTransforms) => {
                let mut frame = allocate_zeroed(header.frame_bytes())?;
                read(&mut frame).map(|()| (DecodedFrame::Upright(frame), Delay::default()))
            }
            (Decoder::Rows(read), _) => Ok((orient(read)?, Delay::default())),
        };
        let (frame, delay) = catch_panic(ErrorKind::Internal, decode).with_path(&self.name)?;
        self.frame = Some(frame);
        Ok(delay)
    }

    /// Fills `rows` with the next rows of the current frame.
    pub fn read_rows(&mut self, rows: &mut [u8]) -> Result<()> {
        if self.frame.is_none() && !self.is_streaming() {
            self.decode_next_frame()?;
        }
        match (&self.frame, &mut self.decoder) {
            (Some(DecodedFrame::Upright(frame)), _) => rows
                .copy_from_slice(&frame[self.next_row * self.header.row_bytes()..][..rows.len()]),
            (Some(DecodedFrame::Oriented(frame)), _) => frame.read_rows(self.next_row, rows),
            (None, Decoder::Rows(read)) => {
                catch_panic(ErrorKind::Internal, || read(rows)).with_path(&self.name)?
            }
            (None, Decoder::Frames(_)) => unreachable!("a frame has just been decoded"),
        }
        self.next_row += rows.len() / self.header.row_bytes();
        Ok(())
    }

    /// Returns the rows of a still image.
    pub fn into_rows(mut self) -> RowSource<'static> {
        Box::new(move |rows| self.read_rows(rows))
    }

    /// Returns the stored samples of the current frame.
    pub fn read_frame(&mut self) -> Result<Vec<u8>> {
        if self.frame.is_none() {
            self.decode_next_frame()?;
        }
        self.take_frame()
    }

    fn take_frame(&mut self) -> Result<Vec<u8>> {
        match self.frame.take() {
            Some(DecodedFrame::Oriented(frame)) => frame.into_upright().with_path(&self.name),
            Some(DecodedFrame::Upright(frame)) => Ok(frame),
            None => Ok(Vec::new()),
        }
    }

    /// Returns the current frame, converted to 8-bit sRGB.
    pub fn read_srgb_image(&mut self, ignore_profile: bool) -> Result<ImageBuffer> {
        let converter =
            ColorConverter::new(&self.header, ignore_profile, 0.0).with_path(&self.name)?;
        let mut samples = self.read_frame()?;
        converter.convert_rows(&mut samples, &mut Vec::new()).with_path(&self.name)?;
        Ok(ImageBuffer { size: self.header.size, channels: converter.channels(), samples })
    }
}

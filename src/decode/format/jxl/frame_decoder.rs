//! Drives the `jxl` crate's event-based decoder, one visible frame at a time.

use std::sync::Arc;

use bytemuck::Pod;
use jxl::api::{
    Event, JxlBasicInfo, JxlColorProfile, JxlDecoder, JxlDecoderOptions, JxlOutputBuffer,
    JxlParallelRunner, JxlParallelRunnerFun, JxlPixelFormat, JxlTransferFunction, ProfileLevel,
};
use jxl::error::Error as JxlError;

use super::container::Level10File;
use crate::decode::DecodeLimits;
use crate::error::{Error, ErrorKind, Result, call_decoder};
use crate::geometry::Size;
use crate::raster::{Channels, Header, Profile};
use crate::runtime::{Parallelism, allocate_zeroed};

/// A preview or a layer may be larger than the image, so a low `max_pixels` does not limit frames below this.
const MIN_FRAME_PIXEL_LIMIT: usize = 1 << 24;
/// The decoder counts a narrower frame as this wide.
const MIN_COUNTED_WIDTH: usize = 16;

/// A file whose image header has been validated.
pub(super) struct JxlFile {
    pub bytes: Level10File,
    pub info: JxlBasicInfo,
    /// The upright size.
    pub size: Size,
    pub is_gray: bool,
    pub has_cmyk_profile: bool,
    limits: DecodeLimits,
}

impl JxlFile {
    pub fn new(bytes: Level10File, limits: DecodeLimits) -> Result<Self> {
        let mut decoder = JxlDecoder::new(create_options());
        call_decoder(|| decoder.process(&mut bytes.as_bytes(), None, None), convert_error)?;
        let info = decoder.basic_info().ok_or_else(create_truncation_error)?.clone();
        let (width, height) = info.size;
        Ok(Self {
            size: Size::new(width, height).validate(limits.max_pixels)?,
            is_gray: decoder
                .current_pixel_format()
                .is_some_and(|format| format.color_type.is_grayscale()),
            has_cmyk_profile: decoder.output_color_profile().is_some_and(JxlColorProfile::is_cmyk),
            bytes,
            info,
            limits,
        })
    }

    /// Returns the limit on the samples of any one frame, whose size is independent of the image size.
    fn compute_sample_limit(&self) -> usize {
        let Size { width, height } = self.size;
        let counted_pixels =
            width.max(MIN_COUNTED_WIDTH).saturating_mul(height.max(MIN_COUNTED_WIDTH));
        let max_pixels = usize::try_from(self.limits.max_pixels).unwrap_or(usize::MAX);
        let frame_pixels = max_pixels.max(counted_pixels).max(MIN_FRAME_PIXEL_LIMIT);
        // The limit is exclusive.
        frame_pixels.saturating_mul(3 + self.info.extra_channels.len()).saturating_add(1)
    }
}

fn create_options() -> JxlDecoderOptions {
    let mut options = JxlDecoderOptions::default();
    options.max_profile_level = ProfileLevel::Main10;
    options
}

pub(super) struct FrameDecoder {
    file: Arc<JxlFile>,
    /// The number of bytes of `file` that `decoder` has consumed.
    offset: usize,
    decoder: JxlDecoder,
}

impl FrameDecoder {
    pub fn new(file: &Arc<JxlFile>, format: JxlPixelFormat) -> Result<Self> {
        let mut frames = Self::with_options(file, create_options())?;
        call_decoder(|| frames.decoder.set_pixel_format(format), convert_error)?;
        Ok(frames)
    }

    /// Returns the duration in ticks of each visible frame, without decoding its pixels.
    pub fn scan_durations(file: &Arc<JxlFile>) -> Result<Vec<u32>> {
        let mut options = create_options();
        options.scan_frames_only = true;
        let mut scanner = Self::with_options(file, options)?;
        while scanner.read_event(None)? != Event::Complete {}
        Ok(scanner.decoder.scanned_frames().iter().map(|frame| frame.duration_ticks).collect())
    }

    /// Creates a decoder that has read the image header.
    fn with_options(file: &Arc<JxlFile>, mut options: JxlDecoderOptions) -> Result<Self> {
        options.sample_limit = Some(file.compute_sample_limit());
        let mut frames =
            Self { file: Arc::clone(file), offset: 0, decoder: JxlDecoder::new(options) };
        frames.read_event(None)?;
        Ok(frames)
    }

    /// Sets the color profile of `header` to that of the decoded samples.
    pub fn set_header_profile(&self, header: &mut Header) -> Result<()> {
        let Some(profile) = self.decoder.output_color_profile() else { return Ok(()) };
        if let Some(hdr_profile) = build_gray_hdr_profile(profile) {
            header.profile = hdr_profile;
        } else {
            let icc = call_decoder(|| Ok(profile.try_as_icc()), convert_error)?;
            header.set_icc(Some(&icc.unwrap_or_default()));
        }
        Ok(())
    }

    /// Decodes the next frame into one buffer for each output of the pixel format. `channel_counts` has the samples
    /// per pixel of each output, and `T` must be the format's sample type.
    pub fn decode_frame<T: Pod>(&mut self, channel_counts: &[usize]) -> Result<Vec<Vec<T>>> {
        let size = self.file.size;
        let mut outputs = channel_counts
            .iter()
            .map(|&channel_count| allocate_zeroed(size.pixel_count().saturating_mul(channel_count)))
            .collect::<Result<Vec<Vec<T>>>>()?;
        let mut buffers: Vec<_> = outputs
            .iter_mut()
            .map(|output| {
                let bytes: &mut [u8] = bytemuck::cast_slice_mut(output);
                let row_bytes = bytes.len() / size.height;
                JxlOutputBuffer::new(bytes, size.height, row_bytes)
            })
            .collect();
        if self.read_event(None)? != Event::FrameHeader {
            return Err(Error::damaged("a frame is missing"));
        }
        self.read_event(Some(&mut buffers))?;
        Ok(outputs)
    }

    fn read_event(&mut self, buffers: Option<&mut [JxlOutputBuffer]>) -> Result<Event> {
        let bytes = self.file.bytes.as_bytes();
        let mut remaining = &bytes[self.offset..];
        let mut runner = PoolRunner(self.file.limits.parallelism);
        let event = call_decoder(
            || self.decoder.process(&mut remaining, buffers, Some(&mut runner)),
            convert_error,
        )?;
        self.offset = bytes.len() - remaining.len();
        match event {
            Event::NeedMoreInput { .. } => Err(create_truncation_error()),
            event => Ok(event),
        }
    }
}

/// Returns the profile for gray PQ or HLG. The decoder's ICC profile identifies these curves only for RGB.
fn build_gray_hdr_profile(profile: &JxlColorProfile) -> Option<Profile> {
    const CICP_BT_709: u8 = 1;
    const CICP_PQ: u8 = 16;
    const CICP_HLG: u8 = 18;
    let transfer = match (profile.channels(), profile.transfer_function()?) {
        (1, JxlTransferFunction::PQ) => CICP_PQ,
        (1, JxlTransferFunction::HLG) => CICP_HLG,
        _ => return None,
    };
    Profile::from_cicp(CICP_BT_709, transfer, true, Channels::Gray)
}

/// Runs the decoder's per-group tasks on the thread pool.
struct PoolRunner(Parallelism);

impl JxlParallelRunner for PoolRunner {
    fn run(&mut self, task_count: usize, task: &JxlParallelRunnerFun) -> Result<(), JxlError> {
        let results = self.0.map(0..task_count, |index| Ok(task(index)));
        results.map_err(std::io::Error::other)?.into_iter().collect()
    }

    fn num_threads(&self) -> usize {
        self.0.thread_count()
    }
}

pub(super) fn create_truncation_error() -> Error {
    Error::damaged("unexpected end of image data")
}

fn convert_error(error: JxlError) -> Error {
    match error {
        JxlError::OutOfMemory(_) | JxlError::ImageOutOfMemory(..) => Error::out_of_memory(),
        JxlError::ImageSizeTooLarge(width, height) => {
            let message = format!("a frame of {width}x{height} pixels exceeds `max_pixels`");
            Error::new(ErrorKind::Limit, message).with_parameters(["max_pixels"])
        }
        JxlError::LevelLimitExceeded { .. } | JxlError::PatchesUnsupportedMixedUpsampling(..) => {
            Error::unsupported("JPEG XL", error, "convert it to PNG first (djxl)")
        }
        JxlError::IOError(error) => error.into(),
        other => Error::damaged(other),
    }
}

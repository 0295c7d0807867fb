//! Renders frames from memory to memory, one at a time.

use std::sync::Arc;

use super::{Context, Drawing};
use crate::encode::FileFormat;
use crate::error::{Error, Result};
use crate::geometry::Size;
use crate::raster::{
    Channels, Header, Pass, PixelBuffer, PixelFormat, PixelView, SampleType, create_row_source,
};
use crate::render::{
    FrameHandoffChain, FrameHandoffs, Geometry, PassKind, Scene, SourceFrame, compute_position,
    convert_pass, rasterize_scene, trace_paths,
};
use crate::runtime::{allocate_capacity, allocate_zeroed, try_copy, try_extend};

/// An input in memory: pixels, and optionally render passes and a frame number.
///
/// ```
/// use crosshatch::{Frame, Hatcher, Look, PassKind, PixelBuffer, PixelFormat, Settings, Size};
///
/// let black = PixelBuffer::new(Size::new(20, 20), PixelFormat::Gray, [0; 400])?;
/// let mask: Vec<u8> = (0..400).map(|index| if index < 200 { 255 } else { 0 }).collect();
/// let frame = Frame::new(black.as_view()).with_pass(PassKind::Mask, &mask[..]);
///
/// let output = Hatcher::new(Look::default(), Settings::default())?.render(frame, PixelFormat::Gray)?;
/// let (top, bottom) = output.samples().split_at(200);
/// assert!(top.contains(&0) && !bottom.contains(&0));
/// # Ok::<(), crosshatch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    pixels: PixelView<'a>,
    passes: Vec<(PassKind, PassSamples<'a>)>,
    number: Option<i64>,
}

/// The samples of a render pass: rows from the top down, with 1 to 4 interleaved channels, at the size of its frame.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum PassSamples<'a> {
    /// 0 to 255 maps to 0 to 1, or in normals to -1 to 1.
    U8(&'a [u8]),
    /// Used without scaling.
    F32(&'a [f32]),
}

impl<'a> From<&'a [u8]> for PassSamples<'a> {
    fn from(samples: &'a [u8]) -> Self {
        Self::U8(samples)
    }
}

impl<'a> From<&'a [f32]> for PassSamples<'a> {
    fn from(samples: &'a [f32]) -> Self {
        Self::F32(samples)
    }
}

impl<'a> From<PixelView<'a>> for Frame<'a> {
    fn from(pixels: PixelView<'a>) -> Self {
        Self::new(pixels)
    }
}

impl<'a> Frame<'a> {
    /// Creates a frame with no passes and no number.
    pub fn new(pixels: PixelView<'a>) -> Self {
        Self { pixels, passes: Vec::new(), number: None }
    }

    /// Adds a render pass. It overrides the look's pass file for `kind`.
    pub fn with_pass(mut self, kind: PassKind, samples: impl Into<PassSamples<'a>>) -> Self {
        self.passes.push((kind, samples.into()));
        self
    }

    /// Sets the frame number, which selects the period of a boil and the files of the look's numbered passes.
    pub fn with_number(self, number: i64) -> Self {
        Self { number: Some(number), ..self }
    }

    pub(super) fn render(
        self,
        context: &Context,
        handoffs: Option<FrameHandoffs>,
        format: PixelFormat,
    ) -> Result<PixelBuffer> {
        let header = self.pixels.build_header();
        let target = context.renderer.build_raw_target(header.channels, format)?;
        let scene = self.prepare_scene(context, &header, handoffs, Geometry::Raster)?;
        let size = scene.layout.page_size;
        let mut samples = allocate_capacity(size.pixel_count() * format.channels().count())?;
        rasterize_scene(&context.renderer, scene, &[target], &mut |_, rows| {
            try_extend(&mut samples, rows)
        })?;
        PixelBuffer::new(size, format, samples)
    }

    pub(super) fn trace(
        self,
        context: &Context,
        handoffs: Option<FrameHandoffs>,
    ) -> Result<Drawing> {
        context.validate_format(FileFormat::Svg)?;
        let header = self.pixels.build_header();
        let scene = self.prepare_scene(context, &header, handoffs, Geometry::Vector)?;
        let renderer = &context.renderer;
        Drawing::new(scene.layout, &renderer.look.list_ink_blends(), &trace_paths(renderer, scene)?)
    }

    fn prepare_scene<'s>(
        &'s self,
        context: &Context,
        header: &'s Header,
        handoffs: Option<FrameHandoffs>,
        geometry: Geometry,
    ) -> Result<Scene<'s>> {
        header.size.validate(context.settings.max_pixels)?;
        context.renderer.set_expected_work(header, 1, context.settings.threads);
        let stored_samples = self.pixels.samples();
        let shot = handoffs
            .map(|handoffs| handoffs.detect_shot(&context.renderer, header, stored_samples))
            .transpose()?;
        let frame = SourceFrame {
            header,
            rows: create_row_source(stored_samples),
            number: self.number,
            shot: shot.unwrap_or_default(),
            parallelism: context.parallelism(),
        };
        context.prepare_scene_with(frame, geometry, |passes| {
            for &(kind, samples) in &self.passes {
                *kind.get_field_mut(passes) = Some(Arc::new(samples.to_pass(kind, header.size)?));
            }
            Ok(())
        })
    }
}

impl PassSamples<'_> {
    fn to_pass(self, kind: PassKind, size: Size) -> Result<Pass> {
        let (sample_type, sample_count, bytes) = match self {
            Self::U8(samples) => (SampleType::U8, samples.len(), samples),
            Self::F32(samples) => (SampleType::F32, samples.len(), bytemuck::cast_slice(samples)),
        };
        let channels = [Channels::Gray, Channels::GrayAlpha, Channels::Rgb, Channels::Rgba]
            .into_iter()
            .find(|channels| channels.count() * size.pixel_count() == sample_count)
            .ok_or_else(|| {
                Error::usage(format!("the {kind:?} pass has {sample_count} samples, expected 1 to 4 for each pixel of {size}"))
            })?;
        if channels == Channels::GrayAlpha && matches!(kind, PassKind::Uv | PassKind::Motion) {
            // A pass with two channels is read as gray and alpha, so this pads it to RGB with a zero third channel.
            let pixel_bytes = 2 * sample_type.byte_count();
            let mut padded = allocate_zeroed(bytes.len() / 2 * 3)?;
            for (output, pixel) in
                padded.chunks_mut(pixel_bytes / 2 * 3).zip(bytes.chunks(pixel_bytes))
            {
                output[..pixel_bytes].copy_from_slice(pixel);
            }
            return convert_pass(kind, &Header::new(size, Channels::Rgb, sample_type), padded);
        }
        convert_pass(kind, &Header::new(size, channels, sample_type), try_copy(bytes)?)
    }
}

/// Renders consecutive frames, one at a time, with the tracking and the levels of a video.
///
/// ```
/// use crosshatch::{Hatcher, Look, PixelBuffer, PixelFormat, Settings, Size};
///
/// let hatcher = Hatcher::new(Look::from_name("sketch")?, Settings::default())?;
/// let mut sequence = hatcher.start_sequence();
/// for shift in 0..3 {
///     let gradient: Vec<u8> = (0..64 * 48).map(|index| (3 * (index % 64 + shift)) as u8).collect();
///     let input = PixelBuffer::new(Size::new(64, 48), PixelFormat::Gray, gradient)?;
///     let output = sequence.render(input.as_view(), PixelFormat::Rgb24)?;
///     assert_eq!(output.size(), input.size());
/// }
/// # Ok::<(), crosshatch::Error>(())
/// ```
pub struct FrameSequence<'a> {
    context: &'a Context,
    handoff_chain: FrameHandoffChain,
    next_number: i64,
    /// That of the latest frame.
    position: Option<i64>,
}

impl<'a> FrameSequence<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self {
            context,
            handoff_chain: FrameHandoffChain::default(),
            next_number: 1,
            position: None,
        }
    }

    /// Like [`Hatcher::render`](crate::Hatcher::render), for the next frame. After a failure, a new shot starts.
    pub fn render<'f>(
        &mut self,
        frame: impl Into<Frame<'f>>,
        format: PixelFormat,
    ) -> Result<PixelBuffer> {
        let (frame, handoffs) = self.add_frame(frame.into());
        frame.render(self.context, Some(handoffs), format)
    }

    /// Like [`Hatcher::trace`](crate::Hatcher::trace), for the next frame.
    pub fn trace<'f>(&mut self, frame: impl Into<Frame<'f>>) -> Result<Drawing> {
        let (frame, handoffs) = self.add_frame(frame.into());
        frame.trace(self.context, Some(handoffs))
    }

    /// A frame with no number follows the previous one, and the first is 1.
    fn add_frame<'f>(&mut self, frame: Frame<'f>) -> (Frame<'f>, FrameHandoffs) {
        let number = frame.number.unwrap_or(self.next_number);
        self.next_number = number.wrapping_add(1);
        self.position = Some(compute_position(self.position, Some(number)));
        let renderer = &self.context.renderer;
        let position = self.position.filter(|_| renderer.tracks_streams());
        (frame.with_number(number), self.handoff_chain.add_frame(renderer, position))
    }
}

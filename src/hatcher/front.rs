//! [`Hatcher`], the library's entry point.

use std::io::{Read, Write};
use std::path::Path;

use super::{
    Context, Drawing, Frame, FrameSequence, OutputSpec, Settings, Stream,
    compute_output_fingerprint, encode_animation, encode_scene, list_frame_numbers,
};
use crate::backend::Traffic;
use crate::decode::{AnimationSource, Input};
use crate::error::{Error, Result, WithPath};
use crate::geometry::Size;
use crate::look::Look;
use crate::look_file::LookFile;
use crate::output::PendingOutput;
use crate::raster::{PixelBuffer, PixelFormat};
use crate::render::{ShotContext, SourceFrame, Timings};

/// Renders images with one look. Create one for a whole run: it keeps the device and the textures, and any number of
/// threads can share it.
pub struct Hatcher {
    pub(crate) context: Context,
}

impl Hatcher {
    /// Validates `look` and `settings`, reads the look's textures and passes, and opens the device.
    pub fn new(look: Look, settings: Settings) -> Result<Self> {
        Ok(Self { context: Context::new(look, settings)? })
    }

    /// Renders pixels in memory, and returns them in `format`.
    ///
    /// `format` must be `Rgba` if the paper is transparent, or if the input has alpha that the look does not flatten.
    ///
    /// ```
    /// use crosshatch::{Hatcher, Look, PixelFormat, PixelView, Settings};
    ///
    /// let photo = image::RgbImage::from_fn(96, 64, |x, _| image::Rgb([x as u8; 3]));
    /// let hatcher = Hatcher::new(Look::default(), Settings::default())?;
    /// let output = hatcher.render(PixelView::from(&photo), PixelFormat::Gray)?;
    /// let hatched = image::DynamicImage::from(output).into_luma8();
    /// assert_eq!(hatched.dimensions(), (96, 64));
    /// # Ok::<(), crosshatch::Error>(())
    /// ```
    pub fn render<'a>(
        &self,
        frame: impl Into<Frame<'a>>,
        format: PixelFormat,
    ) -> Result<PixelBuffer> {
        frame.into().render(&self.context, None, format)
    }

    /// Returns the strokes of pixels in memory, as data. It fails for a look that an SVG cannot hold.
    ///
    /// ```
    /// use crosshatch::{Hatcher, LayerGeometry, Look, PixelBuffer, PixelFormat, Settings, Size};
    ///
    /// let gray = PixelBuffer::new(Size::new(64, 64), PixelFormat::Gray, [100; 64 * 64])?;
    /// let hatcher = Hatcher::new(Look::from_toml("style = 'pen'")?, Settings::default())?;
    /// let drawing = hatcher.trace(gray.as_view())?;
    /// let LayerGeometry::Strokes { polylines, .. } = &drawing.layers[0].geometry else { panic!() };
    /// assert!(polylines.len() > 3);
    /// # Ok::<(), crosshatch::Error>(())
    /// ```
    pub fn trace<'a>(&self, frame: impl Into<Frame<'a>>) -> Result<Drawing> {
        frame.into().trace(&self.context, None)
    }

    /// Starts a sequence of frames in memory, which are tracked unless the look turns that off.
    pub fn start_sequence(&self) -> FrameSequence<'_> {
        FrameSequence::new(&self.context)
    }

    /// Converts the bytes of an image file to those of a PNG, of an APNG if it is animated, or of an SVG if
    /// [`Settings::format`] says so.
    pub fn hatch(&self, image: Vec<u8>) -> Result<Vec<u8>> {
        let input = Input::from_memory(Path::new("the image"), image);
        let context = &self.context;
        let format = context.settings.format.unwrap_or_default();
        let reader = context.open_image(&input, context.settings.threads, 1)?;
        context.validate_format(format)?;
        let header = &reader.header.clone();
        let input_fingerprint = context
            .compute_fingerprint(input.compute_hash()?, &list_frame_numbers(header, None))?;
        let fingerprint = compute_output_fingerprint(input_fingerprint, format, None);

        let mut output = PendingOutput::in_memory(input.name());
        let outputs = vec![OutputSpec { plate: None, fingerprint, writer: &mut output }];
        let parallelism = context.parallelism();
        let result = if header.animation.is_some() {
            encode_animation(
                context,
                Box::new(AnimationSource::new(reader)),
                parallelism,
                format,
                outputs,
            )
        } else {
            let frame = SourceFrame {
                header,
                rows: reader.into_rows(),
                number: None,
                shot: ShotContext::default(),
                parallelism,
            };
            context.prepare_scene(frame, format.to_geometry()).and_then(|scene| {
                encode_scene(context, scene, header.channels, format, outputs).map(drop)
            })
        };
        output.check_writes().and(result).with_path(input.name())?;
        output.into_bytes()
    }

    /// The size of the frames that [`Hatcher::stream`] writes.
    pub fn stream_size(&self, stream: &Stream) -> Result<Size> {
        stream.compute_output_size(&self.context)
    }

    /// Renders raw frames until `input` ends. Each is written and flushed as soon as it and those before it are
    /// ready, and then `progress` is called with its number.
    pub fn stream(
        &self,
        stream: &Stream,
        input: impl Read,
        output: impl Write + Send,
        progress: impl FnMut(i64) + Send,
    ) -> Result<()> {
        stream.render(&self.context, input, output, progress)
    }

    /// Writes the look to the TOML file `file`, with paths relative to its directory. Without `force`, it replaces
    /// only a saved look that has not been edited.
    pub fn save_look(&self, file: &Path, force: bool) -> Result<()> {
        LookFile::plan(&self.context.renderer.look, self.context.settings.dpi, file, force)?.write()
    }

    /// The name of the device that is running the kernels.
    pub fn device_name(&self) -> String {
        self.context.renderer.backend.format_device_name()
    }

    /// The error for which [`DeviceChoice::Auto`](crate::DeviceChoice::Auto) has fallen back from a GPU to the CPU.
    pub fn gpu_failure(&self) -> Option<&Error> {
        self.context.renderer.backend.get_gpu_error()
    }

    /// Returns a line for each input or texture so far that was read despite a non-fatal error, such as an unreadable
    /// colour profile.
    pub fn list_warnings(&self) -> Vec<String> {
        self.context.list_warnings()
    }

    /// The bytes that have been transferred to and from a GPU so far.
    pub fn traffic(&self) -> Traffic {
        self.context.renderer.backend.get_traffic()
    }

    /// The time spent in each stage so far.
    pub fn timings(&self) -> Timings {
        self.context.renderer.timers.to_timings()
    }
}

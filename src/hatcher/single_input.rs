//! The only input of a run, opened in advance because it may be an animation or a video.

use std::path::Path;

use super::Context;
use crate::decode::{AnimationSource, FrameSource, Input, TrimmedSource, is_video};
use crate::error::{Result, WithPath};
use crate::raster::{Delay, Header};

#[cfg(not(feature = "video"))]
use crate::error::{Error, ErrorKind};
#[cfg(feature = "video")]
use {
    crate::error::printable,
    crate::video::{DecodeOptions, Video},
    std::sync::Arc,
};

pub(crate) struct SingleInput {
    /// It stays open, since a pipe cannot be opened twice.
    pub input: Input,
    /// The frame count is exact for an image that is not trimmed, and after `scan_frames`.
    pub header: Header,
    /// The time of each frame in the range, and then the end of the last. It is empty until `scan_frames`.
    pub frame_times: Vec<f64>,
    #[cfg(feature = "video")]
    pub video: Option<Video>,
}

impl SingleInput {
    /// Returns whether `path` is a regular file that needs ffmpeg.
    pub fn is_video_file(path: &Path) -> bool {
        path.is_file() && Input::open(path).is_ok_and(|input| is_video(&input))
    }

    pub fn open_image(context: &Context, path: &Path) -> Result<Self> {
        let input = Input::open(path)?;
        Ok(Self {
            header: context.open_image(&input, 1, 1)?.header,
            input,
            frame_times: Vec::new(),
            #[cfg(feature = "video")]
            video: None,
        })
    }

    /// With `needs_square_pixels`, the frames are scaled to a pixel aspect ratio of 1.
    #[cfg(feature = "video")]
    pub fn open_video(context: &Context, path: &Path, needs_square_pixels: bool) -> Result<Self> {
        let input = Input::open(path)?;
        let settings = &context.settings;
        let video = Video::open(path, settings.fps, needs_square_pixels, settings.max_pixels)?;
        let mut header = video.header.clone();
        if let Some(animation) = &mut header.animation {
            let indices = settings.time_range().to_frame_indices(video.nominal_rate());
            animation.frame_count =
                indices.end.min(animation.frame_count as usize).saturating_sub(indices.start)
                    as u32;
        }
        Ok(Self { input, header, frame_times: Vec::new(), video: Some(video) })
    }

    #[cfg(not(feature = "video"))]
    pub fn open_video(_: &Context, path: &Path, _: bool) -> Result<Self> {
        Err(Error::missing_feature(ErrorKind::Format, "reading a video", "video").with_path(path))
    }

    pub fn is_video(&self) -> bool {
        cfg_select! {
            feature = "video" => self.video.is_some(),
            _ => false,
        }
    }

    /// Returns whether this is a video whose frames all have the same delay.
    pub fn has_constant_rate(&self) -> bool {
        cfg_select! {
            feature = "video" => self.video.as_ref().is_some_and(Video::has_constant_rate),
            _ => false,
        }
    }

    /// Returns the time of the first frame according to the container, if this is a video.
    pub fn find_declared_start(&self) -> Option<f64> {
        cfg_select! {
            feature = "video" => self.video.as_ref().map(Video::find_declared_start),
            _ => None,
        }
    }

    /// Sets `frame_times` and the exact frame count. It decodes every frame, since a container's count is unreliable.
    pub fn scan_frames(&mut self, context: &Context) -> Result<()> {
        let mut source = self.open_source(context, false)?;
        let mut seconds = source.start_seconds();
        let mut frame_times = vec![seconds];
        let mut samples = Vec::new();
        while let Some(delay) = source.read_frame(&mut samples).with_path(self.input.name())? {
            seconds += self.select_delay_adjustment()(delay).to_seconds();
            frame_times.push(seconds);
        }
        drop(source);
        if let Some(animation) = &mut self.header.animation {
            animation.frame_count = frame_times.len() as u32 - 1;
        }
        self.frame_times = frame_times;
        Ok(())
    }

    /// Starts decoding from the first frame of the settings' time range.
    pub fn create_source<'a>(&'a self, context: &'a Context) -> Result<Box<dyn FrameSource + 'a>> {
        context.renderer.set_expected_work(&self.header, 1, context.settings.threads);
        self.open_source(context, true)
    }

    fn open_source<'a>(
        &'a self,
        context: &'a Context,
        needs_pixels: bool,
    ) -> Result<Box<dyn FrameSource + 'a>> {
        let range = context.settings.time_range();
        let source = self.open_untrimmed_source(context, needs_pixels)?;
        let trimmed =
            TrimmedSource::new(source, &self.header, range, self.select_delay_adjustment());
        Ok(Box::new(trimmed.with_path(self.input.name())?))
    }

    /// Returns the function from a stored delay to the time for which the frame is shown.
    fn select_delay_adjustment(&self) -> fn(Delay) -> Delay {
        if self.is_video() { |delay| delay } else { Delay::clamp_like_browsers }
    }

    #[cfg_attr(
        not(feature = "video"),
        expect(unused_variables, reason = "an image is always decoded")
    )]
    fn open_untrimmed_source<'a>(
        &'a self,
        context: &'a Context,
        needs_pixels: bool,
    ) -> Result<Box<dyn FrameSource + 'a>> {
        #[cfg(feature = "video")]
        if let Some(video) = &self.video {
            // Only the first pass reports damage, since its position varies a little from one pass to the next.
            let is_first_pass = self.frame_times.is_empty();
            let report_damage = move |description| {
                if is_first_pass {
                    context.add_warning(format!(
                        "{}: {description}",
                        printable(self.input.name().display())
                    ));
                }
            };
            return Ok(Box::new(video.create_source(DecodeOptions {
                range: context.settings.time_range(),
                outputs_pixels: needs_pixels,
                pads_with_black: context.renderer.look.inks_the_light(),
                report_damage: context.settings.allow_damage.then(|| Arc::new(report_damage) as _),
            })?));
        }
        Ok(Box::new(AnimationSource::new(context.open_image(
            &self.input,
            context.settings.threads,
            1,
        )?)))
    }
}

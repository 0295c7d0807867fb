//! Opens the input of a plan, and lists the frames that it stands for.

use super::destination::Destination;
use super::{InputFile, Selection};
use crate::decode::build_empty_range_error;
use crate::encode::Container;
use crate::error::{Error, Result, reject_if};
use crate::hatcher::{Context, SingleInput};
use crate::raster::TimeRange;

/// Bounds the memory of the plan of a repeated still image.
const MAX_REPEATED_FRAME_COUNT: usize = 1_000_000;

/// Where the frames of a plan come from.
pub(crate) enum Source {
    /// Each frame is a file.
    Files,
    /// One file, which is already open, is the only frame. It may be an animation or a video.
    WholeInput(SingleInput),
    /// Each frame of an animation or a video is a frame of the plan.
    SplitInput(SingleInput),
    /// One still image, which is already open, is every frame of the plan.
    RepeatedStill(SingleInput),
}

impl Source {
    /// Opens `single_file`, the only input, if the plan depends on whether it has several frames.
    pub(super) fn open(
        context: &Context,
        single_file: Option<&InputFile>,
        destination: &Destination,
        selection: &Selection,
    ) -> Result<Self> {
        let settings = &context.settings;
        let container = destination.container();
        let is_video = single_file.is_some_and(|file| SingleInput::is_video_file(&file.path));
        let is_trimmed = settings.time_range() != TimeRange::ALL;
        reject_if(
            settings.fps.is_some() && !(destination.is_animated() || is_video || is_trimmed),
            &["fps"],
            "`fps` needs a video as the input, or a video or a GIF as the output",
        )?;
        let splits_frames = match destination {
            Destination::Numbered(_) => true,
            Destination::Directory(_) => is_video,
            _ => selection.frames.is_some() && destination.is_animated(),
        };
        let needs_header =
            splits_frames || container.is_some() || selection.frames.is_some() || is_trimmed;
        let mut input = match single_file {
            // Browsers show a GIF's pixels as squares.
            Some(file) if is_video => {
                SingleInput::open_video(context, &file.path, container == Some(Container::Gif))?
            }
            Some(file) if needs_header => SingleInput::open_image(context, &file.path)?,
            _ => return Ok(Self::Files),
        };
        if input.header.animation.is_none() {
            let is_repeated = settings.duration.is_some();
            return Ok(if is_repeated {
                Self::RepeatedStill(input)
            } else {
                Self::WholeInput(input)
            });
        }
        if selection.frames.is_some() && !splits_frames {
            let message = "to take some of its frames, write to a pattern such as out.%04d.png";
            return Err(Error::usage(message).with_path(input.input.name()));
        }
        reject_if(
            settings.fps.is_some() && !is_video && container.is_none(),
            &["fps"],
            "`fps` needs a video as the input, or a video or a GIF as the output",
        )?;
        // The exact frame count names each frame's output, hashes each frame's passes, or starts an APNG.
        let needs_count = container.is_none() || context.pass_files.count() > 0;
        let needs_times =
            container.is_some() && (splits_frames || settings.audio.to_path().is_some());
        if needs_times || needs_count && (is_video || is_trimmed) {
            input.scan_frames(context)?;
        }
        Ok(if splits_frames { Self::SplitInput(input) } else { Self::WholeInput(input) })
    }

    pub fn single_input(&self) -> Option<&SingleInput> {
        match self {
            Self::Files => None,
            Self::WholeInput(input) | Self::SplitInput(input) | Self::RepeatedStill(input) => {
                Some(input)
            }
        }
    }

    /// Returns the only input, if it is an animation or a video.
    pub fn animated_input(&self) -> Option<&SingleInput> {
        self.single_input().filter(|input| input.header.animation.is_some())
    }

    /// Returns whether one file gives all the frames of the plan, which are numbered from 1.
    pub(super) fn numbers_frames(&self) -> bool {
        matches!(self, Self::SplitInput(_) | Self::RepeatedStill(_))
    }

    /// Returns an entry for each frame in the settings' time range. `files` are the discovered inputs.
    pub(super) fn list_frames(
        &self,
        context: &Context,
        mut files: Vec<InputFile>,
        destination: &Destination,
    ) -> Result<Vec<InputFile>> {
        let settings = &context.settings;
        let range = settings.time_range();
        let indices = range.to_frame_indices(settings.fps.unwrap_or_default());
        let frame_count = match self {
            Self::SplitInput(input) => input.header.frame_count() as usize,
            Self::RepeatedStill(_) if indices.len() > MAX_REPEATED_FRAME_COUNT => {
                let message = format!(
                    "`duration` repeats a still image for at most {MAX_REPEATED_FRAME_COUNT} frames"
                );
                return Err(Error::usage(message).with_parameters(["duration"]));
            }
            Self::RepeatedStill(_) => indices.len().max(1),
            _ if range == TimeRange::ALL || self.animated_input().is_some() => return Ok(files),
            Self::Files | Self::WholeInput(_) => {
                let is_in_sequence = |file: &InputFile| {
                    file.number.is_some() && file.sequence_key == files[0].sequence_key
                };
                reject_if(
                    !destination.is_animated() && !files.iter().all(is_in_sequence),
                    &["start", "duration"],
                    "`start` and `duration` need a video, an animation or one numbered sequence",
                )?;
                files.truncate(indices.end);
                files.drain(..indices.start.min(files.len()));
                return if files.is_empty() { Err(build_empty_range_error()) } else { Ok(files) };
            }
        };
        Ok((1..=frame_count as i64).map(|number| files[0].to_numbered_frame(number)).collect())
    }
}

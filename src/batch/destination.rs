//! Interprets the OUTPUT argument, and names the output of each input.

use std::path::{Path, PathBuf};

use super::{InputFile, Selection};
use crate::decode::{FramePattern, has_image_extension, has_video_extension, is_stdio_path};
use crate::encode::{Codec, Container, FileFormat};
use crate::error::{Error, Result};
use crate::hatcher::{Context, SingleInput};
use crate::options::Paper;
use crate::output::OutputTarget;

pub(crate) enum Destination {
    /// A file, a device or stdout.
    Single(PathBuf),
    Directory(PathBuf),
    Numbered(FramePattern),
    /// One video or GIF of all the frames.
    Animation(PathBuf, Container),
    /// One APNG of several files, or of some of the frames of one.
    Apng(PathBuf),
    /// A directory with a video for each input. It has the requested codec, and whether the videos have alpha.
    VideoDirectory(PathBuf, Option<Codec>, bool),
}

impl Destination {
    /// `is_batch` is true if the input is a directory, a pattern or several files.
    pub(super) fn parse(output: &Path, is_batch: bool) -> Result<Self> {
        let pattern = FramePattern::parse(output);
        let has_no_pattern = matches!(pattern, Ok(None));
        match Container::of(output) {
            Some(container) if has_no_pattern => Ok(Self::Animation(output.into(), container)),
            Some(_) => {
                Err(Error::usage("a video is one file, and takes no frame number")
                    .with_path(output))
            }
            // A pattern with no extension is an error, not a directory.
            None if OutputTarget::is_directory(output, is_batch && has_no_pattern)? => {
                Ok(Self::Directory(output.components().as_path().into()))
            }
            None => Ok(pattern?.map_or_else(|| Self::Single(output.into()), Self::Numbered)),
        }
    }

    /// Returns the destination of `files`, which a batch's arguments have expanded to or which are the frames of one
    /// input. Numbered frames can share a PNG, and videos get a video each.
    pub(super) fn adapt_to_inputs(
        self,
        context: &Context,
        files: &[InputFile],
        is_batch: bool,
        selection: &Selection,
    ) -> Result<Self> {
        let is_video_batch = is_batch && files.iter().all(is_video);
        match self {
            Self::Directory(directory) if is_video_batch => {
                let has_alpha = context.renderer.look.paper == Paper::Transparent;
                Ok(Self::VideoDirectory(directory, context.settings.codec, has_alpha))
            }
            _ if is_video_batch => Err(Error::usage(
                "each video of a directory or a list gets its own output; end with a directory (out/)",
            )),
            Self::Single(path) if joins_frames(context, files, &path, selection) => {
                Ok(Self::Apng(path))
            }
            other => Ok(other),
        }
    }

    /// Returns the directory that `output` would fill, before the inputs are known.
    pub(super) fn predict_directory(output: &Path) -> &Path {
        let is_pattern = !output.is_dir() && matches!(FramePattern::parse(output), Ok(Some(_)));
        output.parent().filter(|_| is_pattern).unwrap_or(output)
    }

    /// Returns the format of the extension of `output`, or else `requested`. It fails if they conflict.
    pub(super) fn select_format(
        &self,
        output: &Path,
        requested: Option<FileFormat>,
    ) -> Result<FileFormat> {
        let from_extension = FileFormat::from_path(output)
            .filter(|_| !matches!(self, Self::Directory(_) | Self::VideoDirectory(..)));
        if let Some((from_extension, requested)) = from_extension.zip(requested)
            && from_extension != requested
        {
            let [actual, requested] = [from_extension, requested].map(FileFormat::extension);
            let message = format!("output extension .{actual} conflicts with `format` {requested}");
            return Err(Error::usage(message).with_parameters(["format"]).with_path(output));
        }
        Ok(from_extension.or(requested).unwrap_or_default())
    }

    pub fn container(&self) -> Option<Container> {
        if let Self::Animation(_, container) = self { Some(*container) } else { None }
    }

    /// Whether all the frames go into one video, GIF or APNG.
    pub fn is_animation(&self) -> bool {
        matches!(self, Self::Animation(..) | Self::Apng(_))
    }

    /// Whether every output is a video, a GIF or an APNG.
    pub fn is_animated(&self) -> bool {
        self.is_animation() || matches!(self, Self::VideoDirectory(..))
    }

    /// The directory that contains all the outputs.
    pub fn directory(&self) -> &Path {
        match self {
            Self::Single(path) | Self::Animation(path, _) | Self::Apng(path) => {
                path.parent().unwrap_or(path)
            }
            Self::Directory(directory) | Self::VideoDirectory(directory, ..) => directory,
            Self::Numbered(pattern) => pattern.directory(),
        }
    }

    pub(super) fn build_output_path(
        &self,
        input: &InputFile,
        format: FileFormat,
    ) -> Result<PathBuf> {
        let reject = |message| Err(Error::usage(message).with_path(&input.path));
        match self {
            Self::Single(path) | Self::Animation(path, _) | Self::Apng(path) => Ok(path.clone()),
            // A video keeps its container if that can hold the output.
            &Self::VideoDirectory(ref directory, codec, has_alpha) => {
                let fallbacks = [Container::Mp4, Container::Mov, Container::WebM];
                let mut containers = Container::of(&input.path).into_iter().chain(fallbacks);
                let container =
                    containers.find(|container| container.select_codec(codec, has_alpha).is_ok());
                Ok(directory.join(
                    input
                        .relative_path
                        .with_extension(container.unwrap_or(Container::Mp4).extension()),
                ))
            }
            Self::Directory(_) if is_stdio_path(&input.path) => {
                reject("stdin has no name to give its output; name a .png")
            }
            Self::Directory(directory) if has_image_extension(&input.relative_path) => {
                Ok(directory.join(input.relative_path.with_extension(format.extension())))
            }
            // The `0001` of `shot.0001` is not an extension to replace.
            Self::Directory(directory) => {
                Ok(directory.join(input.relative_path.with_added_extension(format.extension())))
            }
            Self::Numbered(pattern) => match input.number {
                Some(number) => Ok(pattern.format_path(number)),
                None => reject(
                    "its name has no frame number for the output pattern; write to a directory instead",
                ),
            },
        }
    }
}

fn is_video(file: &InputFile) -> bool {
    has_video_extension(&file.path) || SingleInput::is_video_file(&file.path)
}

/// Returns whether `output` is an APNG of frames that the plan lists one by one.
fn joins_frames(
    context: &Context,
    files: &[InputFile],
    output: &Path,
    selection: &Selection,
) -> bool {
    let is_apng =
        output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("apng"));
    if FileFormat::from_path(output) != Some(FileFormat::Png) {
        return false;
    }
    let [file] = files else {
        // The last of a list of files may be an input whose output was forgotten.
        let is_in_sequence = |file: &InputFile| {
            file.is_discovered
                && file.number.is_some()
                && file.sequence_key == files[0].sequence_key
        };
        return is_apng || files.iter().all(is_in_sequence);
    };
    // Only a regular file can be opened twice.
    let has_frames = || {
        is_video(file)
            || file.path.is_file()
                && SingleInput::open_image(context, &file.path)
                    .is_ok_and(|input| input.header.animation.is_some())
    };
    selection.frames.is_some() && has_frames()
        || context.settings.duration.is_some() && !has_frames()
}

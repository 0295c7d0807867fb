//! The command line's grammar and its help. The options of a look are declared by [`LookOptions`].

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use crosshatch::{
    Compression, DeviceChoice, FileFormat, Frames, LookOptions, PixelFormat, Shard, Size, Style,
};

#[cfg(feature = "compare")]
use crate::compare_args::{CompareArgs, ReviewArgs};
use crate::shared_args::{FileArgs, RunArgs};
use crate::video_args::VideoArgs;

const EXAMPLES: &str = "\
Draws photos, videos and animation frames in cross-hatching.

  crosshatch photo.jpg out.png --style pen       a pen-and-ink drawing
  crosshatch in.mp4 out.mp4 --style pen          strokes that move with a video
  crosshatch photo.jpg plot.svg --look plotter   an A4 page for a pen plotter
  crosshatch shot.%04d.exr out/ --resume         a frame sequence
  crosshatch --check frames/ goldens/            exit 1 if any pixel changed";

const USAGE: &str = "crosshatch [OPTIONS] INPUT... OUTPUT
       crosshatch looks | stream | compare | devices | completions | man ...";

const EXIT_STATUS: &str = "\
Exit status: 0 if done or equal, 1 if images differ, 2 if anything went wrong.";

#[derive(Parser)]
#[command(
    name = "crosshatch",
    version,
    about = "Draws photos, videos and animation frames in cross-hatching",
    long_about = EXAMPLES,
    override_usage = USAGE,
    after_long_help = EXIT_STATUS,
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true,
    args_override_self = true,
    allow_negative_numbers = true,
    max_term_width = 100
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub hatch: HatchArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the built-in looks, or print the options of one look
    Looks {
        /// A built-in look, a .toml file or an earlier output
        #[arg(value_name = "NAME|FILE")]
        look: Option<PathBuf>,
    },
    /// Hatch raw video frames, from stdin to stdout
    ///
    /// Use it to run ffmpeg yourself. For a video file, crosshatch in.mp4 out.mp4 is enough.
    #[command(allow_negative_numbers = true)]
    Stream(Box<StreamArgs>),
    /// Compare two images, or the images in two directory trees
    ///
    /// Upright pixels are compared, and not bytes. It is exact unless a tolerance is given.
    #[cfg(feature = "compare")]
    #[command(after_long_help = EXIT_STATUS, allow_negative_numbers = true)]
    Compare(Box<CompareArgs>),
    /// Test the CPU and each GPU adapter, and say what --device auto picks
    Devices {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Args)]
pub struct HatchArgs {
    /// The inputs, and then the output
    ///
    /// An input is an image, a video, a directory, a quoted glob, a pattern (shot.%04d.exr, shot.####.png),
    /// FILE.exr:LAYER, or - for stdin. The output is a .png, an .svg, a video (.mp4, .mov, .mkv, .webm, .gif, .apng),
    /// a directory/, a pattern, or - for stdout. Video needs ffmpeg.
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Write the look to a file; the inputs and the output may then be left out
    #[arg(long, value_name = "FILE.toml", help_heading = "Looks")]
    pub save_look: Option<PathBuf>,
    #[command(flatten)]
    pub look: LookArgs,

    #[command(flatten, next_help_heading = "Files")]
    pub files: FileArgs,
    /// The PNG compression level
    #[arg(long, value_enum, default_value_t, value_name = "HOW")]
    pub compression: Compression,
    /// The output format, if the output's name has no extension [default: png]
    #[arg(long, value_enum)]
    pub format: Option<FileFormat>,
    /// Also write a black-on-white plate for each ink into this directory
    #[arg(long, value_name = "DIR", help_heading = "Print")]
    pub separations: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Video")]
    pub video: VideoArgs,

    /// Only these frames, such as 1-100x2,150; a missing one is an error
    #[arg(long, value_name = "RANGES", allow_hyphen_values = true, help_heading = "Frames")]
    pub frames: Option<Frames>,
    /// Only the Kth of N shards of the frames, counted from 1. When tracking, a shard is whole shots or windows
    #[arg(long, value_name = "K/N", help_heading = "Frames")]
    pub shard: Option<Shard>,
    /// Skip outputs that are complete and were made from the same input and options; replace truncated ones
    #[arg(long, help_heading = "Frames")]
    pub resume: bool,
    /// Write and delete nothing; print each input and its output, or what --update and --prune would change
    #[arg(long, help_heading = "Frames")]
    pub dry_run: bool,
    /// Start no frame after one has failed
    #[arg(long, help_heading = "Frames")]
    pub fail_fast: bool,
    /// Enter the subdirectories of an input directory, mirror them, and let --prune delete in them
    #[arg(long, help_heading = "Frames")]
    pub recursive: bool,

    /// Compare what would be written with the existing outputs, and change none of them
    #[cfg(feature = "compare")]
    #[arg(long, conflicts_with = "resume", help_heading = "Comparing")]
    pub check: bool,
    #[cfg(feature = "compare")]
    #[command(flatten, next_help_heading = "Comparing")]
    pub review: ReviewArgs,

    #[command(flatten, next_help_heading = "Running")]
    pub run: RunArgs,
    #[command(flatten)]
    pub device: DeviceArg,
    /// Print a line of JSON for each frame
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct StreamArgs {
    /// The size of the input frames
    #[arg(long, value_name = "WxH")]
    pub size: Size,
    /// The input's pixel format
    #[arg(long, value_enum, default_value = "rgb24", value_name = "FORMAT")]
    pub input_format: PixelFormat,
    /// The output's pixel format; one without alpha implies --alpha flatten
    #[arg(long, value_enum, default_value = "rgb24", value_name = "FORMAT")]
    pub output_format: PixelFormat,
    /// The first frame's number, which --boil counts by
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub start_frame: i64,
    #[command(flatten)]
    pub look: LookArgs,
    #[command(flatten, next_help_heading = "Running")]
    pub run: RunArgs,
    #[command(flatten)]
    pub device: DeviceArg,
}

#[derive(Args, Clone)]
pub struct LookArgs {
    /// Start from a built-in look, a .toml file or an earlier output; other options override it
    #[arg(long, value_name = "NAME|FILE", help_heading = "Looks")]
    pub look: Option<PathBuf>,
    #[command(flatten)]
    pub options: LookOptions,
    /// Draw each frame independently, with no tracking
    #[arg(long, overrides_with = "track", help_heading = "Styles engrave and pen")]
    pub no_track: bool,
}

#[derive(Args)]
pub struct DeviceArg {
    /// auto, gpu, cpu, or part of an adapter's name; all give the same bytes
    #[arg(long, env = "CROSSHATCH_DEVICE", default_value = "auto")]
    pub device: DeviceChoice,
}

/// Returns the grammar of [`Cli`], with the registered styles as the values of `--style`.
pub fn build_command() -> clap::Command {
    let add_styles = |command: clap::Command| {
        let values = Style::list_defaults()
            .into_iter()
            .map(|style| PossibleValue::new(style.name()).help(style.summary()));
        command.mut_args(move |arg| match arg.get_id() == "style" {
            true => arg.value_parser(PossibleValuesParser::new(values.clone())),
            false => arg,
        })
    };
    add_styles(Cli::command()).mut_subcommand("stream", add_styles)
}

/// Returns the text of `-h`, which fits on one screen. clap would list every option.
pub fn format_short_help() -> String {
    let default_style = Style::default().name();
    let other_styles: Vec<_> = Style::list_defaults()
        .iter()
        .rev()
        .map(Style::name)
        .filter(|&name| name != default_style)
        .collect();
    let other_styles = other_styles.join(", ");
    format!(
        "{EXAMPLES}

Usage: {USAGE}

  --look NAME|FILE                one of crosshatch looks, or an earlier output
  --style NAME                    {default_style} (default), {other_styles}
  --ink COLOR, --paper COLOR      CSS colours; give --ink again for a second ink
  --page A4, --line-width 0.3mm   the sizes of the print and of the pen
  --levels auto, --gamma G        stretch the tones; lighten them (above 1)
  --spacing PX|N%                 lines needs --spacing 0.5% on a large image
  --force                         replace files that crosshatch did not write

crosshatch --help lists every option, and crosshatch COMMAND --help a command's.
"
    )
}

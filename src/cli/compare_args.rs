//! The arguments of `compare` and `--check`.

use std::path::PathBuf;

use clap::Args;
use crosshatch::MaxDiff;

use crate::shared_args::{FileArgs, RunArgs};

#[derive(Args)]
pub struct CompareArgs {
    /// The golden image, or a directory of them
    pub expected: PathBuf,
    /// The image or directory under test
    pub actual: PathBuf,
    #[command(flatten)]
    pub review: ReviewArgs,
    /// Let --prune delete in subdirectories too; they are always compared
    #[arg(long)]
    pub recursive: bool,
    /// Write and delete nothing; print what --update and --prune would change
    #[arg(long)]
    pub dry_run: bool,
    /// Start no pair after one has failed
    #[arg(long)]
    pub fail_fast: bool,
    /// Use samples as stored, and ignore each file's colour profile
    #[arg(long)]
    pub ignore_profile: bool,
    #[command(flatten)]
    pub files: FileArgs,
    #[command(flatten, next_help_heading = "Running")]
    pub run: RunArgs,
    /// Print a line of JSON for each pair
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Clone, Default, PartialEq)]
pub struct ReviewArgs {
    /// The maximum difference of a channel, in 8-bit levels [default: 0]
    #[arg(long, value_name = "LEVELS")]
    pub tolerance: Option<f64>,
    /// How many pixels may differ by more [default: 0]
    #[arg(long, value_name = "PIXELS|N%", allow_hyphen_values = true)]
    pub max_diff: Option<MaxDiff>,
    /// Draw the differences into this .png or directory
    #[arg(long, value_name = "PATH")]
    pub diff: Option<PathBuf>,
    /// Write a self-contained HTML report
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Replace the expected images with the changed and new ones
    #[arg(long)]
    pub update: bool,
    /// With --update, delete the goldens that have no input, if this job could have written them
    #[arg(long)]
    pub prune: bool,
}

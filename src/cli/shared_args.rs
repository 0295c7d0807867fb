//! The arguments that rendering and comparing share.

use clap::Args;
use crosshatch::Settings;

#[derive(Args)]
pub struct FileArgs {
    /// Replace files that crosshatch did not write
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct RunArgs {
    /// The maximum number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<usize>,
    /// Reject any image with more pixels than this
    #[arg(long, value_name = "N", default_value_t = Settings::MAX_PIXELS)]
    pub max_pixels: u64,
    /// Print only errors and differences
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Also print the device, its traffic, the time of each stage and a plot's length, or each pair that passes
    #[arg(short, long)]
    pub verbose: bool,
}

impl RunArgs {
    pub fn to_settings(&self) -> Settings {
        let defaults = Settings::default();
        Settings {
            threads: self.jobs.unwrap_or(defaults.threads),
            max_pixels: self.max_pixels,
            ..defaults
        }
    }
}

//! Golden-image comparison of two images, or of two directory trees of images.
//!
//! `run` lists the pairs, and `comparator` compares each and applies the result. Raster images go through `images`,
//! `frame`, `band` and `rows`, from the largest unit to the smallest. `buffers` passes pixels in memory to `band`.

mod band;
mod buffers;
mod case;
mod comparator;
mod diff_image;
mod extra_channels;
mod frame;
mod images;
mod job_check;
mod job_orphans;
mod options;
mod pairs;
mod previews;
mod prune;
mod report;
mod rows;
mod run;
mod shots;
mod size_diff;
mod svg;
mod threads;
mod update;
mod verdict;

pub use buffers::compare_buffers;
pub use case::Case;
pub use options::Comparing;
pub use run::compare;
pub use verdict::{Change, MaxDiff, Tolerance, Verdict};

//! The tolerance of a comparison, and the verdict that it gives.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result, validate_quantity, validate_range};
use crate::geometry::{Area, Size};

/// The relative margin on `MaxDiff::Percent`, so that the limit is inclusive for a value such as 0.29, which a float
/// cannot represent exactly.
const PERCENT_RELATIVE_EPSILON: f64 = 1e-12;

/// The difference up to which two images still pass. The default requires equal pixels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// The maximum difference of any channel, in 8-bit levels from 0 to 255. A fractional part matters only for
    /// samples of more than 8 bits.
    pub levels: f64,
    /// The maximum number of pixels per frame that may differ by more than `levels`.
    pub max_diff: MaxDiff,
}

impl Tolerance {
    pub(super) fn validate(self) -> Result<()> {
        validate_range("tolerance", self.levels, 0.0..=255.0)?;
        let MaxDiff::Percent(percent) = self.max_diff else { return Ok(()) };
        validate_quantity("max_diff", percent, 0.0..=100.0, "%")
    }

    pub(super) fn is_exact(self) -> bool {
        self.levels == 0.0 && matches!(self.max_diff, MaxDiff::Pixels(0) | MaxDiff::Percent(0.0))
    }

    /// Returns whether `max_diff` allows `pixel_count` differing pixels in one frame.
    pub(super) fn allows_pixel_count(self, pixel_count: u64, frame_size: Size) -> bool {
        match self.max_diff {
            MaxDiff::Pixels(max_count) => pixel_count <= max_count,
            MaxDiff::Percent(max_percent) => {
                compute_percent(pixel_count, frame_size)
                    <= max_percent * (1.0 + PERCENT_RELATIVE_EPSILON)
            }
        }
    }

    /// Returns the verdict on the pixels of one frame: `Equal`, `Tolerated` or `Changed`.
    pub(super) fn classify_change(self, change: Option<Change>, frame_size: Size) -> Verdict {
        match change {
            None => Verdict::Equal,
            Some(change) if self.allows_pixel_count(change.pixels, frame_size) => {
                Verdict::Tolerated(change)
            }
            Some(change) => Verdict::Changed(change),
        }
    }
}

pub(super) fn compute_percent(pixel_count: u64, frame_size: Size) -> f64 {
    pixel_count as f64 * 100.0 / frame_size.pixel_count() as f64
}

/// A limit on the number of differing pixels in a frame. Parses from `20` or `0.1%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxDiff {
    /// An absolute count.
    Pixels(u64),
    /// A percentage of the frame's pixels, from 0 to 100.
    Percent(f64),
}

impl Default for MaxDiff {
    fn default() -> Self {
        Self::Pixels(0)
    }
}

impl FromStr for MaxDiff {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let max_diff = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Self::Percent),
            None => text.parse().ok().map(Self::Pixels),
        };
        max_diff.ok_or_else(|| Error::usage("expected a count or a percentage, such as 20 or 0.1%"))
    }
}

/// The pixels of one frame that differ by more than [`Tolerance::levels`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The number of differing pixels.
    pub pixels: u64,
    /// `pixels` as a percentage of the frame's pixels.
    pub percent: f64,
    /// The largest difference of any channel, in 8-bit levels.
    pub largest: f64,
    /// The bounding box of the differing pixels.
    pub bounds: Area,
    /// The frame number, starting at 1, or `None` for a still image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<u32>,
}

/// The result of comparing an actual image with the expected image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names of the variants' fields describe them")]
pub enum Verdict {
    /// No pixel differs by more than [`Tolerance::levels`].
    Equal,
    /// Pixels differ, but no more than [`Tolerance::max_diff`] allows. Holds the frame with the most such pixels.
    Tolerated(Change),
    /// More pixels differ than [`Tolerance::max_diff`] allows. Holds the first such frame.
    Changed(Change),
    /// The images have different sizes.
    OtherSize { expected_size: Size, actual_size: Size },
    /// The colour profiles map the same samples to different colours.
    OtherProfile,
    /// The main images pass, but another layer or channel differs. [`Case::channel`](crate::Case::channel) names it.
    OtherLayers,
    /// The images have different frame counts.
    OtherLength { expected_frames: u32, actual_frames: u32 },
    /// The animations have different play counts. Zero means an infinite loop.
    OtherLooping { expected_plays: u32, actual_plays: u32 },
    /// The duration of `frame`, which starts at 1, differs.
    OtherTiming { frame: u32, expected_ms: f64, actual_ms: f64 },
    /// The text of two SVGs differs, first in `line`, which starts at 1.
    OtherDrawing { line: usize },
    /// The expected image exists, and the actual image does not.
    Missing,
    /// The actual image exists, and the expected image does not.
    Unexpected,
    /// A subdirectory of the input contains images, and was skipped because the check is not recursive.
    NotEntered,
}

impl Verdict {
    /// Returns whether the verdict is `Equal` or `Tolerated`.
    pub fn passes(&self) -> bool {
        matches!(self, Self::Equal | Self::Tolerated(_))
    }
}

/// Rounds to three significant digits, so that a small nonzero value is never printed as zero.
fn round_for_display(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pixels, bounds: Area { left, top, width, height }, .. } = self;
        if let Some(frame) = self.frame {
            write!(f, "frame {frame}: ")?;
        }
        let percent = round_for_display(self.percent);
        let largest = round_for_display(self.largest);
        let largest = if largest < 1e-6 { format!("{largest:e}") } else { largest.to_string() };
        let phrase = if *pixels == 1 { "pixel differs" } else { "pixels differ" };
        write!(
            f,
            "{pixels} {phrase} ({percent}%), by up to {largest} of 255, within {width}x{height} at {left},{top}"
        )
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Equal => write!(f, "equal"),
            Self::Tolerated(change) => write!(f, "within the tolerance: {change}"),
            Self::Changed(change) => write!(f, "{change}"),
            Self::OtherSize { expected_size, actual_size } => {
                write!(f, "the size is {actual_size}, expected {expected_size}")
            }
            Self::OtherProfile => {
                write!(f, "the colour profiles differ (--ignore-profile compares only the samples)")
            }
            Self::OtherLayers => {
                write!(f, "layers other than the main one differ")
            }
            Self::OtherLength { expected_frames, actual_frames } => {
                write!(f, "the frame count is {actual_frames}, expected {expected_frames}")
            }
            Self::OtherLooping { expected_plays, actual_plays } => {
                write!(
                    f,
                    "the play count is {actual_plays}, expected {expected_plays} (0 means infinite)"
                )
            }
            Self::OtherTiming { frame, expected_ms, actual_ms } => {
                write!(f, "frame {frame} lasts {actual_ms} ms, expected {expected_ms} ms")
            }
            Self::OtherDrawing { line } => write!(f, "the drawings differ, first in line {line}"),
            Self::NotEntered => {
                write!(f, "not checked: this directory has images (--recursive checks them too)")
            }
            Self::Missing => write!(
                f,
                "missing: this golden has no input (--update --prune deletes it, if this job could have written it)"
            ),
            Self::Unexpected => {
                write!(f, "unexpected: this golden does not exist (--update adds it)")
            }
        }
    }
}

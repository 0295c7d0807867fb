//! Frame durations, frame rates, time ranges and loop counts.

use std::fmt::{self, Display};
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result};

/// The duration of a frame: `ticks / ticks_per_second` seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Delay {
    pub ticks: u64,
    pub ticks_per_second: u64,
}

impl Delay {
    /// Returns the numerator and the denominator for an APNG's fcTL chunk.
    pub fn to_apng_fraction(self) -> [u16; 2] {
        // Use the largest denominator for which both numbers fit in 16 bits.
        let Self { ticks, ticks_per_second } = self;
        let limit = u64::from(u16::MAX);
        let denominator =
            ticks_per_second.min(limit).min(limit * ticks_per_second / ticks.max(1)).max(1);
        [
            (ticks as f64 * denominator as f64 / ticks_per_second as f64).round() as u16,
            denominator as u16,
        ]
    }

    pub fn to_seconds(self) -> f64 {
        self.ticks as f64 / self.ticks_per_second.max(1) as f64
    }

    pub fn to_milliseconds(self) -> f64 {
        self.ticks as f64 * 1000.0 / self.ticks_per_second.max(1) as f64
    }

    /// Replaces a delay of 10 ms or less with 100 ms, as browsers do.
    pub fn clamp_like_browsers(self) -> Self {
        if self.to_milliseconds() > 10.0 { self } else { Self { ticks: 10, ticks_per_second: 100 } }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Animation {
    pub frame_count: u32,
    /// The number of times that the animation plays. Zero means forever.
    pub loop_count: u32,
}

impl Animation {
    /// Returns `None` for a single frame, which is a still image in any container.
    pub fn new(frame_count: u32, loop_count: u32) -> Option<Self> {
        (frame_count > 1).then_some(Self { frame_count, loop_count })
    }
}

/// A part of a clip, from its start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimeRange {
    pub start_seconds: f64,
    /// It is infinite for a range that has no end.
    pub end_seconds: f64,
}

impl TimeRange {
    pub const ALL: Self = Self { start_seconds: 0.0, end_seconds: f64::INFINITY };
    /// Matroska rounds timestamps to a millisecond.
    const TOLERANCE_SECONDS: f64 = 0.0006;
    /// A frame that overlaps an end of the range by more than this is cut there. It is longer than a frame of any
    /// ordinary constant rate, so such a rate stays constant.
    const MAX_OVERLAP_SECONDS: f64 = 0.1;

    /// Returns whether a frame at `seconds` is after the range.
    pub fn ends_before(self, seconds: f64) -> bool {
        seconds >= self.end_seconds - Self::TOLERANCE_SECONDS
    }

    /// Returns the time at which a frame is shown within the range and for how long, or `None` if it is left out. The
    /// frame is at `seconds`, and lasts `delay`.
    pub fn clip_frame(self, seconds: f64, delay: Delay) -> Option<(f64, Delay)> {
        let frame_end = seconds + delay.to_seconds();
        let starts_before = seconds < self.start_seconds - Self::TOLERANCE_SECONDS;
        if self.ends_before(seconds)
            || starts_before && frame_end - self.start_seconds < Self::MAX_OVERLAP_SECONDS
        {
            return None;
        }
        let ends_after = frame_end - self.end_seconds > Self::MAX_OVERLAP_SECONDS;
        if !starts_before && !ends_after {
            return Some((seconds, delay));
        }
        let start = seconds.max(self.start_seconds);
        let end = if ends_after { self.end_seconds } else { frame_end };
        let ticks_per_second = 1000u64.next_multiple_of(delay.ticks_per_second.max(1));
        let ticks = ((end - start) * ticks_per_second as f64).round().max(1.0) as u64;
        Some((start, Delay { ticks, ticks_per_second }))
    }

    /// Returns the indices of the frames that start in the range, at a constant `rate`.
    pub fn to_frame_indices(self, rate: FrameRate) -> Range<usize> {
        let to_index = |seconds: f64| {
            ((seconds - Self::TOLERANCE_SECONDS) / rate.frame_delay().to_seconds()).ceil() as usize
        };
        to_index(self.start_seconds)..to_index(self.end_seconds)
    }
}

/// A frame rate as a fraction. Parses from `25`, `29.97` or `30000/1001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct FrameRate {
    pub(crate) frames: u32,
    seconds: u32,
}

impl FrameRate {
    pub(crate) fn frame_delay(self) -> Delay {
        Delay { ticks: self.seconds.into(), ticks_per_second: self.frames.into() }
    }
}

impl Default for FrameRate {
    fn default() -> Self {
        Self { frames: 24, seconds: 1 }
    }
}

impl Display for FrameRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.frames, self.seconds)
    }
}

impl FromStr for FrameRate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FRAME_SECONDS_RANGE: RangeInclusive<f64> = 0.001..=100.0;
        let decimal_to_fraction = |rate: f64| match rate * 1.001 {
            _ if rate.fract() == 0.0 => (rate as u32, 1),
            // 23.976, 29.97 and 59.94 are abbreviations of the NTSC rates.
            nominal_rate if rate > 20.0 && (nominal_rate - nominal_rate.round()).abs() < 0.005 => {
                (1000 * nominal_rate.round().min(1e6) as u32, 1001)
            }
            _ => ((rate * 1000.0).round() as u32, 1000),
        };
        let fraction = match text.split_once('/') {
            Some((frames, seconds)) => frames.parse().ok().zip(seconds.parse().ok()),
            None => text.parse().ok().map(decimal_to_fraction),
        };
        let rate = fraction.map(|(frames, seconds)| Self { frames, seconds });
        rate.filter(|rate| {
            rate.frames > 0 && FRAME_SECONDS_RANGE.contains(&rate.frame_delay().to_seconds())
        })
        .ok_or_else(|| {
            Error::usage(
                "expected from 0.01 to 1000 frames a second, such as 25, 29.97 or 30000/1001",
            )
        })
    }
}

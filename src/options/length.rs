//! Lengths in pixels, percent or print units.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result, validate_quantity};
use crate::geometry::Size;
use crate::math::round_length;

const PERCENT_RANGE: RangeInclusive<f64> = 0.001..=100.0;
const MM_RANGE: RangeInclusive<f64> = 0.001..=100_000.0;

/// A length. Parses from `12`, `0.5%`, or a number and `mm`, `cm`, `in` or `pt`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Length {
    /// A length in pixels.
    Pixels(f64),
    /// A percentage of the image's width.
    Percent(f64),
    /// A length in print, in millimetres.
    Millimetres(f64),
}

/// The image size and the print density that convert a `Length` to pixels.
#[derive(Clone, Copy)]
pub(crate) struct FrameMetrics {
    pub size: Size,
    pub pixels_per_mm: f64,
}

impl Length {
    pub(crate) fn to_pixels(self, metrics: FrameMetrics) -> f64 {
        match self {
            Self::Pixels(pixels) => pixels,
            Self::Percent(percent) => percent * metrics.size.width as f64 / 100.0,
            Self::Millimetres(length) => length * metrics.pixels_per_mm,
        }
    }

    /// Returns the length rounded half up, and at least one pixel.
    pub(crate) fn to_whole_pixels(self, metrics: FrameMetrics) -> usize {
        round_length(self.to_pixels(metrics))
    }

    /// Fails if the length is out of range. `pixel_range` applies to a length in pixels.
    pub(crate) fn validate(
        self,
        parameter: &'static str,
        pixel_range: RangeInclusive<f64>,
    ) -> Result<()> {
        match self {
            Self::Pixels(pixels) => validate_quantity(parameter, pixels, pixel_range, " pixels")
                .map_err(|error| error.with_suffix("; other units need a suffix, such as mm")),
            Self::Percent(percent) => validate_quantity(parameter, percent, PERCENT_RANGE, "%"),
            Self::Millimetres(length) => validate_quantity(parameter, length, MM_RANGE, " mm"),
        }
    }

    /// Fails if a length in print units is outside `pixel_range` at the density of `metrics`.
    pub(crate) fn validate_print_size(
        self,
        parameter: &'static str,
        pixel_range: RangeInclusive<f64>,
        metrics: FrameMetrics,
    ) -> Result<()> {
        let pixels = self.to_pixels(metrics);
        if matches!(self, Self::Millimetres(_)) && !pixel_range.contains(&pixels) {
            let (min, max) = pixel_range.into_inner();
            let message = format!(
                "`{parameter}` {self} comes to {pixels:.2} pixels, and must be from {min} to {max}; change it or `dpi`"
            );
            return Err(Error::usage(message).with_parameters([parameter, "dpi"]));
        }
        Ok(())
    }
}

/// Parses a number with the suffix `mm`, `cm`, `in` or `pt`, and returns it in millimeters.
pub(super) fn parse_millimeters(text: &str) -> Option<f64> {
    const MM_PER_UNIT: [(&str, f64); 4] =
        [("mm", 1.0), ("cm", 10.0), ("in", 25.4), ("pt", 25.4 / 72.0)];
    let text = text.trim().to_lowercase();
    MM_PER_UNIT.iter().find_map(|(unit, factor)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * factor)
    })
}

impl Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pixels(pixels) => write!(f, "{pixels}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Millimetres(length) => write!(f, "{length}mm"),
        }
    }
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = match text.strip_suffix('%') {
            Some(percent) => percent.parse().map(Self::Percent),
            None => text.strip_suffix("px").unwrap_or(text).parse().map(Self::Pixels),
        };
        length.ok().or_else(|| parse_millimeters(text).map(Self::Millimetres)).ok_or_else(|| {
            Error::usage(
                "expected pixels, a percentage, or mm, cm, in or pt, such as 12, 0.5% or 0.3mm",
            )
        })
    }
}

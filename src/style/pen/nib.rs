//! Chooses and validates the nib's width, in pixels.

use std::ops::RangeInclusive;

use crate::error::{Error, ErrorKind, Result};
use crate::geometry::Size;
use crate::options::{FrameMetrics, Length};

pub(super) const WIDTH_RANGE_PIXELS: RangeInclusive<f64> = 0.5..=200.0;
/// A thinner stroke would have gaps in bilevel output.
const MIN_BILEVEL_WIDTH_PIXELS: f64 = 1.0;
/// The default width is the geometric mean of the image's sides, divided by this.
const DEFAULT_NIBS_PER_MEAN_SIDE: f64 = 1150.0;
/// A thinner stroke would look gray.
const MIN_DEFAULT_WIDTH_PIXELS: f64 = 0.9;
/// Bounds the time and the memory.
const MAX_NIBS_PER_MEAN_SIDE: f64 = 6000.0;
/// Keeps `f32` positions precise enough.
const MAX_NIBS_PER_SIDE: f64 = 40_000.0;

/// Returns the width that is in proportion to an image of `size`, without a lower limit.
pub(super) fn compute_proportional_width(size: Size) -> f64 {
    (size.pixel_count() as f64).sqrt() / DEFAULT_NIBS_PER_MEAN_SIDE
}

/// Returns `requested` in pixels, or the default for this frame size. Fails if the width is out of range.
pub(super) fn resolve_width(
    requested: Option<Length>,
    metrics: FrameMetrics,
    bilevel: bool,
) -> Result<f32> {
    let size = metrics.size;
    let mean_side = (size.pixel_count() as f64).sqrt();
    let longest_side = size.width.max(size.height) as f64;
    let min_width = (mean_side / MAX_NIBS_PER_MEAN_SIDE)
        .max(longest_side / MAX_NIBS_PER_SIDE)
        .max(if bilevel { MIN_BILEVEL_WIDTH_PIXELS } else { *WIDTH_RANGE_PIXELS.start() });
    let max_width = *WIDTH_RANGE_PIXELS.end();
    let default_width =
        compute_proportional_width(size).max(MIN_DEFAULT_WIDTH_PIXELS).max(min_width);
    let width = requested.map_or(default_width, |length| length.to_pixels(metrics));

    let (unit, pixels_per_unit) = match requested {
        Some(Length::Millimetres(_)) => ("mm", metrics.pixels_per_mm),
        _ => ("px", 1.0),
    };
    let create_error = |problem: &str, limit: &str| {
        let message = format!(
            "a nib of {width:.2} pixels is {problem}; give a `line_width` of {limit}, or change the size or `dpi`"
        );
        Error::new(ErrorKind::Limit, message).with_parameters(["line_width", "dpi"])
    };
    if width < min_width {
        let limit =
            format!("{}{unit} or more", (min_width / pixels_per_unit * 100.0).ceil() / 100.0);
        Err(if min_width == MIN_BILEVEL_WIDTH_PIXELS {
            create_error("too fine for `bilevel`", &limit).with_parameters(["bilevel"])
        } else {
            create_error(&format!("too fine for {size}"), &limit)
        })
    } else if width > max_width {
        let limit = format!("{}{unit} or less", (max_width / pixels_per_unit).floor());
        Err(create_error("too broad", &limit))
    } else {
        Ok(width as f32)
    }
}

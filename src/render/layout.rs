//! Computes the size and the print density of a frame's output.

use crate::error::{Result, reject_if};
use crate::geometry::Size;
use crate::look::Look;
use crate::math::round_length;
use crate::options::{CSS_DPI, FrameMetrics, Layout, MM_PER_INCH, Page};
use crate::raster::{Density, Header};

/// The density that cameras write by default. At that, a phone's photo would be over a metre wide.
const PLACEHOLDER_DPI: f64 = 72.0;

/// The kind of output that a layout is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Geometry {
    /// Pixels, which keep the input's pixel aspect ratio.
    Raster,
    /// Paths. A round nib needs square pixels.
    Vector,
}

pub(super) fn compute_layout(look: &Look, dpi: Option<f64>, header: &Header) -> Result<Layout> {
    if let Some(page) = look.page {
        return page.compute_layout(header.size, header.density, dpi.unwrap_or(Page::DEFAULT_DPI));
    }
    let input_pixels_per_mm = header
        .density
        .filter(|density| density.is_per_meter)
        .map(|density| f64::from(density.pixels[0]) / 1000.0);
    let has_real_density = input_pixels_per_mm
        .is_some_and(|density| (density * MM_PER_INCH).round() != PLACEHOLDER_DPI);
    reject_if(
        dpi.is_none() && !has_real_density && look.has_physical_length(),
        &["dpi", "page"],
        "the input states no print density, or just a camera's 72 dpi, so a length in mm, cm, in or pt needs `dpi` or `page`",
    )?;
    let pixels_per_mm =
        dpi.map(|dpi| dpi / MM_PER_INCH).or(input_pixels_per_mm).unwrap_or(CSS_DPI / MM_PER_INCH);
    let input = FrameMetrics { size: header.size, pixels_per_mm };
    let width = look.resize.map_or(input.size.width, |resize| resize.to_whole_pixels(input));
    let height = round_length(input.size.height as f64 * width as f64 / input.size.width as f64);
    let density = dpi.map_or(header.density, |dpi| Density::from_dpi(dpi, header.density));
    Ok(Layout::from_metrics(
        FrameMetrics { size: Size::new(width, height), pixels_per_mm },
        density,
    ))
}

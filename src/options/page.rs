//! Page sizes, and fitting an image to a page.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::Serialize;

use super::layout::{Layout, MM_PER_INCH, compute_relative_pixel_height};
use super::length::{FrameMetrics, Length, parse_millimeters};
use crate::error::{Error, Result, validate_quantity, validate_range};
use crate::geometry::Size;
use crate::math::round_length;
use crate::raster::Density;

/// A sheet of paper. Parses from a name such as `A4` or `letter`, or a size such as `300x400mm`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Page {
    /// The width and the height, in millimetres.
    pub size: [f64; 2],
    /// Whether the width and the height are swapped for a landscape image. It is set for a named size.
    pub turns: bool,
    /// The blank margin on each side. A percentage is of the page's width.
    pub margin: Length,
}

/// The largest side in millimeters, and the largest margin in its own unit.
const MAX_LENGTH: f64 = 100_000.0;
/// Keeps a rounding error from adding a pixel to a margin that is a whole number of pixels.
const MARGIN_TOLERANCE_PIXELS: f64 = 1e-6;

const NAMED_SIZES_MM: [(&str, [f64; 2]); 10] = [
    ("A0", [841.0, 1189.0]),
    ("A1", [594.0, 841.0]),
    ("A2", [420.0, 594.0]),
    ("A3", [297.0, 420.0]),
    ("A4", [210.0, 297.0]),
    ("A5", [148.0, 210.0]),
    ("A6", [105.0, 148.0]),
    ("letter", [215.9, 279.4]),
    ("legal", [215.9, 355.6]),
    ("tabloid", [279.4, 431.8]),
];

impl FromStr for Page {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = NAMED_SIZES_MM.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let parse_dimensions = || {
            let text = text.to_lowercase();
            let (width, height) = text.split_once(['x', '×'])?;
            let unit = height.trim_start_matches(|character: char| !character.is_alphabetic());
            let width =
                parse_millimeters(width).or_else(|| parse_millimeters(&format!("{width}{unit}")));
            Some([width?, parse_millimeters(height)?])
        };
        let size = named.map(|(_, size)| *size).or_else(parse_dimensions).ok_or_else(|| {
            Error::usage(
                "expected A0 to A6, letter, legal or tabloid, which rotate to match the image, or a size such as 300x400mm",
            )
        })?;
        Ok(Self { size, turns: named.is_some(), margin: Self::DEFAULT_MARGIN })
    }
}

/// Formats the size. The margin is a separate option.
impl Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMED_SIZES_MM.iter().find(|(_, size)| self.turns && *size == self.size) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{}x{}mm", self.size[0], self.size[1]),
        }
    }
}

impl Page {
    pub(crate) const DEFAULT_MARGIN: Length = Length::Millimetres(15.0);
    /// The density of a page if `dpi` is not set.
    pub(crate) const DEFAULT_DPI: f64 = 300.0;

    pub(crate) fn validate(&self) -> Result<()> {
        for side in self.size {
            validate_quantity("page", side, 1.0..=MAX_LENGTH, " mm")?;
        }
        let (Length::Pixels(margin) | Length::Percent(margin) | Length::Millimetres(margin)) =
            self.margin;
        validate_range("margin", margin, 0.0..=MAX_LENGTH)
    }

    /// Scales an image to fit inside the margins, and centers it. The result has square pixels.
    pub(crate) fn compute_layout(
        &self,
        image_size: Size,
        density: Option<Density>,
        dpi: f64,
    ) -> Result<Layout> {
        let image_extent = [
            image_size.width as f64,
            image_size.height as f64 * compute_relative_pixel_height(density),
        ];
        let mut page_mm = self.size;
        if self.turns && image_extent[0] > image_extent[1] {
            page_mm.reverse();
        }
        let pixels_per_mm = dpi / MM_PER_INCH;
        let page_pixels = page_mm.map(|side| round_length(side * pixels_per_mm));
        let page = Size::new(page_pixels[0], page_pixels[1]);
        // The pixels span the page exactly, so that a PNG and an SVG of it are in register.
        let pixel_mm = [0, 1].map(|axis| page_mm[axis] / page_pixels[axis] as f64);
        let margin = self.margin.to_pixels(FrameMetrics { size: page, pixels_per_mm });
        let is_print_unit = matches!(self.margin, Length::Millimetres(_));
        let margins = pixel_mm.map(|side| {
            // Rounding the page to whole pixels makes a pixel differ slightly from `1 / pixels_per_mm`.
            let pixel_scale = if is_print_unit { pixels_per_mm * side } else { 1.0 };
            (margin / pixel_scale - MARGIN_TOLERANCE_PIXELS).ceil()
        });
        let available = [0, 1].map(|axis| page_pixels[axis] as f64 - 2.0 * margins[axis]);
        if available[0] < 1.0 || available[1] < 1.0 {
            let message = format!(
                "`margin` {} leaves no room on page {self}; use a smaller margin",
                self.margin
            );
            return Err(Error::usage(message).with_parameters(["margin"]));
        }
        let scale = (available[0] / image_extent[0]).min(available[1] / image_extent[1]);
        let [width, height] = image_extent.map(|side| round_length(side * scale));
        Ok(Layout {
            metrics: FrameMetrics { size: Size::new(width, height), pixels_per_mm },
            page_size: page,
            image_offset: [(page.width - width) / 2, (page.height - height) / 2],
            density: Density::from_dpi(dpi, None),
            pixel_mm,
            page_mm,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_a4_layout(image_size: Size) -> Layout {
        "A4".parse::<Page>().unwrap().compute_layout(image_size, None, 300.0).unwrap()
    }

    #[test]
    fn square_image_is_centered_within_the_margins_of_a4_at_300_dpi() {
        let layout = compute_a4_layout(Size::new(100, 100));
        assert_eq!(layout.page_size, Size::new(2480, 3508));
        assert_eq!(layout.page_mm, [210.0, 297.0]);
        // The 15 mm margin is 177.1 pixels, which rounds up to 178.
        assert_eq!(layout.metrics.size, Size::new(2124, 2124));
        assert_eq!(layout.image_offset, [178, 692]);
    }

    #[test]
    fn named_page_rotates_for_a_landscape_image() {
        let layout = compute_a4_layout(Size::new(200, 100));
        assert_eq!(layout.page_size, Size::new(3508, 2480));
        assert_eq!(layout.metrics.size, Size::new(3152, 1576));
        assert_eq!(layout.image_offset, [178, 452]);
    }
}

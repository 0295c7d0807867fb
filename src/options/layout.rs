//! The size of a frame's output in pixels and in print, and the position of the image within it.

use super::length::FrameMetrics;
use crate::geometry::Size;
use crate::math::round_length;
use crate::raster::Density;

pub(crate) const MM_PER_INCH: f64 = 25.4;
/// SVG user units per inch, and the pixels per inch of an image without a density.
pub(crate) const CSS_DPI: f64 = 96.0;

/// Returns a pixel's height divided by its width.
pub(super) fn compute_relative_pixel_height(density: Option<Density>) -> f64 {
    density.map_or(1.0, |Density { pixels: [x_density, y_density], .. }| {
        f64::from(x_density) / f64::from(y_density)
    })
}

/// The geometry of a frame's output.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// The size and the density at which the image is hatched.
    pub metrics: FrameMetrics,
    /// The size of the output, including any margins.
    pub page_size: Size,
    /// The top left corner of the image on the page, in pixels.
    pub image_offset: [usize; 2],
    pub density: Option<Density>,
    /// The width and the height of a pixel.
    pub pixel_mm: [f64; 2],
    /// The width and the height of the output.
    pub page_mm: [f64; 2],
}

impl Layout {
    /// Returns a layout of the same print size, whose height is rescaled to make the pixels square. The layout of a
    /// `Page` has square pixels already.
    pub fn with_square_pixels(self) -> Self {
        let size = self.metrics.size;
        let size = Size::new(
            size.width,
            round_length(size.height as f64 * compute_relative_pixel_height(self.density)),
        );
        if size == self.metrics.size {
            self
        } else {
            Self::from_metrics(FrameMetrics { size, ..self.metrics }, None)
        }
    }

    /// Returns a layout without margins, in which the image fills the output.
    pub fn from_metrics(metrics: FrameMetrics, density: Option<Density>) -> Self {
        let FrameMetrics { size, pixels_per_mm } = metrics;
        let pixel_mm =
            [1.0 / pixels_per_mm, compute_relative_pixel_height(density) / pixels_per_mm];
        let page_mm = [size.width as f64 * pixel_mm[0], size.height as f64 * pixel_mm[1]];
        Self { metrics, page_size: size, image_offset: [0; 2], density, pixel_mm, page_mm }
    }
}

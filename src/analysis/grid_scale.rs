//! The resolutions of the fine and the coarse grid.

use crate::geometry::Size;

const TARGET_SAMPLES_PER_SPACING: f32 = 2.8;
/// A larger image has at least two pixels per sample, which bounds the memory.
const MAX_FULL_RESOLUTION_PIXELS: usize = 1_200_000;

/// Converts between spacings, pixels, samples and nodes. All ratios are per axis.
#[derive(Clone, Copy)]
pub(crate) struct GridScale {
    pub spacing_pixels: f32,
    pub pixels_per_sample: usize,
    pub samples_per_node: usize,
}

impl GridScale {
    pub fn new(spacing_pixels: f32, image_size: Size) -> Self {
        let min_pixels_per_sample =
            if image_size.pixel_count() > MAX_FULL_RESOLUTION_PIXELS { 2 } else { 1 };
        let pixels_per_sample = ((spacing_pixels / TARGET_SAMPLES_PER_SPACING).round() as usize)
            .max(min_pixels_per_sample);
        let samples_per_node =
            ((spacing_pixels / pixels_per_sample as f32).round() as usize).max(2);
        Self { spacing_pixels, pixels_per_sample, samples_per_node }
    }

    /// Returns the scale of the same fine grid under a spacing and nodes that are `factor` times as large.
    pub fn enlarge_nodes(self, factor: usize) -> Self {
        Self {
            spacing_pixels: self.spacing_pixels * factor as f32,
            samples_per_node: self.samples_per_node * factor,
            ..self
        }
    }

    pub fn pixels_per_node(self) -> usize {
        self.samples_per_node * self.pixels_per_sample
    }

    pub fn to_samples(self, spacings: f32) -> f32 {
        spacings * self.spacing_pixels / self.pixels_per_sample as f32
    }

    pub fn to_nodes(self, spacings: f32) -> f32 {
        spacings * self.spacing_pixels / self.pixels_per_node() as f32
    }
}

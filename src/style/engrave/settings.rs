//! The settings of `engrave`.

use super::renderer::{EngraveRenderer, SPACING_PIXEL_RANGE, compute_scale};
use super::trace;
use crate::error::Result;
use crate::options::{FrameMetrics, LookOptions};
use crate::raster::{ContentKind, ImageBuffer};
use crate::style::interface::{StyleDescriptor, StyleRenderer, StyleSettings};
use crate::style::stroke_options::{STROKE_OPTION_NAMES, StrokeOptions, declare_stroke_settings};

const DESCRIPTOR: StyleDescriptor = StyleDescriptor {
    name: "engrave",
    summary: "Antialiased strokes that swell with darkness and follow the form",
    option_names: &[&["spacing"], STROKE_OPTION_NAMES],
    revision: 4,
    content: ContentKind::Strokes,
    applies_light: false,
    supports_plates: true,
    supports_paths: true,
    self_test_checksums: &[0xb2ce9c52e8697962, 0x68622284928dca59, 0x58df6dba56342504],
};

const DEFAULT_OPTIONS: StrokeOptions = StrokeOptions::with_layers(2);

declare_stroke_settings! {
    /// The settings of [`Style::Engrave`](crate::Style::Engrave).
    pub struct Engrave {
        /// The distance between strokes. The default depends on the image size.
        spacing,
    }
}

impl Default for Engrave {
    fn default() -> Self {
        Self::from_stroke_options(None, DEFAULT_OPTIONS)
    }
}

impl StyleSettings for Engrave {
    fn descriptor(&self) -> &'static StyleDescriptor {
        &DESCRIPTOR
    }

    fn read_options(&mut self, options: &LookOptions) -> Result<()> {
        *self = Self::from_stroke_options(options.spacing, DEFAULT_OPTIONS.read_options(options));
        Ok(())
    }

    fn write_options(&self, options: &mut LookOptions) {
        options.spacing = self.spacing;
        self.to_stroke_options().write_options(DEFAULT_OPTIONS, options);
    }

    fn compute_boil_index(&self, frame_number: Option<i64>) -> u32 {
        self.to_stroke_options().compute_boil_index(frame_number)
    }

    fn create_renderer(&self, _: Vec<ImageBuffer>) -> Result<StyleRenderer> {
        let renderer = EngraveRenderer { spacing: self.spacing, options: self.to_stroke_options() };
        Ok(StyleRenderer::Stroke(Box::new(renderer)))
    }

    fn validate(&self) -> Result<()> {
        self.spacing.map_or(Ok(()), |spacing| spacing.validate("spacing", SPACING_PIXEL_RANGE))?;
        self.to_stroke_options().validate()
    }

    fn validate_metrics(&self, metrics: FrameMetrics, _: bool) -> Result<()> {
        self.spacing.map_or(Ok(()), |spacing| {
            spacing.validate_print_size("spacing", SPACING_PIXEL_RANGE, metrics)
        })
    }

    fn estimate_scene_memory(
        &self,
        metrics: FrameMetrics,
        ink_count: usize,
        thread_count: usize,
    ) -> usize {
        const BYTES_PER_INK_SAMPLE: usize = 6;
        const BYTES_PER_NODE: usize = 140;
        const BYTES_PER_INK_NODE: usize = 16;
        const BYTES_PER_STRIP_COLUMN: usize = 8000;
        let scale = compute_scale(self.spacing, metrics);
        let fine_size = metrics.size.div_ceil(scale.pixels_per_sample);
        let node_count = fine_size.div_ceil(scale.samples_per_node).pixel_count();
        BYTES_PER_INK_SAMPLE * fine_size.pixel_count() * ink_count
            + (BYTES_PER_NODE + BYTES_PER_INK_NODE * ink_count) * node_count
            + BYTES_PER_STRIP_COLUMN * fine_size.width * thread_count
    }

    fn estimate_trace_memory(&self, metrics: FrameMetrics) -> usize {
        trace::estimate_memory(metrics.size, compute_scale(self.spacing, metrics).spacing_pixels)
    }

    fn configure_self_test(&mut self) {
        self.layers = 4;
        self.flow = 1.0;
    }
}

//! The settings of `pen`.

use super::renderer::PenRenderer;
use super::{context, nib};
use crate::error::Result;
use crate::options::{FrameMetrics, LookOptions};
use crate::raster::{ContentKind, ImageBuffer};
use crate::style::interface::{StyleDescriptor, StyleRenderer, StyleSettings};
use crate::style::stroke_options::{STROKE_OPTION_NAMES, StrokeOptions, declare_stroke_settings};

const DESCRIPTOR: StyleDescriptor = StyleDescriptor {
    name: "pen",
    summary: "Pen and ink: outlines and layers of hatching, all of one nib",
    option_names: &[&["line_width"], STROKE_OPTION_NAMES],
    revision: 3,
    content: ContentKind::Strokes,
    applies_light: false,
    supports_plates: true,
    supports_paths: true,
    self_test_checksums: &[0x6591f154a254e5b6, 0x0cb1222b86a1e205, 0x2ba1f059e0d6698f],
};

const DEFAULT_OPTIONS: StrokeOptions = StrokeOptions::with_layers(4);

declare_stroke_settings! {
    /// The settings of [`Style::Pen`](crate::Style::Pen).
    pub struct Pen {
        /// The width of every stroke. The default depends on the image size.
        nib,
    }
}

impl Default for Pen {
    fn default() -> Self {
        Self::from_stroke_options(None, DEFAULT_OPTIONS)
    }
}

impl StyleSettings for Pen {
    fn descriptor(&self) -> &'static StyleDescriptor {
        &DESCRIPTOR
    }

    fn read_options(&mut self, options: &LookOptions) -> Result<()> {
        *self =
            Self::from_stroke_options(options.line_width, DEFAULT_OPTIONS.read_options(options));
        Ok(())
    }

    fn write_options(&self, options: &mut LookOptions) {
        options.line_width = self.nib;
        self.to_stroke_options().write_options(DEFAULT_OPTIONS, options);
    }

    fn compute_boil_index(&self, frame_number: Option<i64>) -> u32 {
        self.to_stroke_options().compute_boil_index(frame_number)
    }

    fn create_renderer(&self, _: Vec<ImageBuffer>) -> Result<StyleRenderer> {
        let renderer = PenRenderer { nib: self.nib, options: self.to_stroke_options() };
        Ok(StyleRenderer::Stroke(Box::new(renderer)))
    }

    fn validate(&self) -> Result<()> {
        self.nib.map_or(Ok(()), |nib| nib.validate("line_width", nib::WIDTH_RANGE_PIXELS))?;
        self.to_stroke_options().validate()
    }

    fn validate_metrics(&self, metrics: FrameMetrics, bilevel: bool) -> Result<()> {
        nib::resolve_width(self.nib, metrics, bilevel).map(drop)
    }

    fn estimate_scene_memory(
        &self,
        metrics: FrameMetrics,
        ink_count: usize,
        thread_count: usize,
    ) -> usize {
        const SHARED_BYTES_PER_SAMPLE: usize = 29;
        const BYTES_PER_INK_SAMPLE: usize = 24;
        const BYTES_PER_LAYER_SAMPLE: usize = 14;
        let sample_count = nib::resolve_width(self.nib, metrics, false).map_or(0, |nib_width| {
            metrics.size.div_ceil(context::compute_sample_size(nib_width)).pixel_count()
        });
        let concurrent_layers = thread_count.min(self.layers as usize + 1);
        sample_count
            * (SHARED_BYTES_PER_SAMPLE
                + BYTES_PER_INK_SAMPLE * ink_count
                + BYTES_PER_LAYER_SAMPLE * concurrent_layers)
    }
}

//! The settings of `lines`.

use std::ops::RangeInclusive;

use super::diagonals::Diagonals;
use crate::backend::CoverageKind;
use crate::error::{Result, validate_range};
use crate::math::round_length;
use crate::options::{FrameMetrics, Length, LookOptions, Luminance, NumberList, omit_default};
use crate::raster::{ContentKind, ImageBuffer};
use crate::style::interface::{
    InkScene, PatternStyle, StyleDescriptor, StyleRenderer, StyleSettings,
};

const DESCRIPTOR: StyleDescriptor = StyleDescriptor {
    name: "lines",
    summary: "Four sets of one-bit diagonals",
    option_names: &[&["spacing", "line_width", "thresholds", "luminance"]],
    revision: 1,
    content: ContentKind::Bilevel,
    applies_light: false,
    supports_plates: false,
    supports_paths: true,
    self_test_checksums: &[0x7d54559b4c6bb9fb, 0x7efc3994f4cd5da2],
};

/// The settings of [`Style::Lines`](crate::Style::Lines). The default is the published shader.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Lines {
    /// The distance along a row between two lines of a set.
    pub spacing: Length,
    /// A line's width along a row. The default is a tenth of the spacing.
    pub width: Option<Length>,
    /// The luminance below which each set of lines is drawn.
    pub thresholds: [f64; 4],
    /// How a colour's luminance is measured.
    pub luminance: Luminance,
}

impl Default for Lines {
    fn default() -> Self {
        Self {
            spacing: Length::Pixels(10.0),
            width: None,
            thresholds: [1.0, 0.75, 0.5, 0.3],
            luminance: Luminance::Length,
        }
    }
}

const SPACING_RANGE_PIXELS: RangeInclusive<f64> = 1.0..=100_000.0;
const WIDTH_RANGE_PIXELS: RangeInclusive<f64> = 0.5..=100_000.0;
const THRESHOLD_RANGE: RangeInclusive<f64> = 0.0..=2.0;
/// The default line width is the spacing divided by this.
const DEFAULT_WIDTHS_PER_SPACING: f64 = 10.0;

impl Lines {
    fn build_diagonals(&self, metrics: FrameMetrics) -> Diagonals {
        let spacing = self.spacing.to_whole_pixels(metrics);
        let default_width = round_length(spacing as f64 / DEFAULT_WIDTHS_PER_SPACING);
        let width = self.width.map_or(default_width, |width| width.to_whole_pixels(metrics));
        Diagonals {
            spacing: spacing as u32,
            width: width as u32,
            uses_luma: u32::from(self.luminance == Luminance::Rec709),
            thresholds: self.thresholds.map(|threshold| self.quantize_threshold(threshold)),
        }
    }

    /// Returns the smallest result of `compute_luminance` that is not below `threshold`.
    fn quantize_threshold(&self, threshold: f64) -> u32 {
        let scaled = match self.luminance {
            Luminance::Length => (255.0 * threshold) * (255.0 * threshold),
            Luminance::Rec709 => 255.0 * threshold * 10_000.0,
        };
        // A decimal such as 0.2 scales to an integer. The epsilon stops its binary rounding error from adding 1.
        (scaled - 1e-6).ceil() as u32
    }
}

impl StyleSettings for Lines {
    fn descriptor(&self) -> &'static StyleDescriptor {
        &DESCRIPTOR
    }

    fn read_options(&mut self, options: &LookOptions) -> Result<()> {
        self.spacing = options.spacing.unwrap_or(self.spacing);
        self.width = options.line_width;
        self.thresholds = options.thresholds.map_or(self.thresholds, |list| list.0);
        self.luminance = options.luminance.unwrap_or(self.luminance);
        Ok(())
    }

    fn write_options(&self, options: &mut LookOptions) {
        let default = Self::default();
        options.spacing = omit_default(self.spacing, default.spacing);
        options.line_width = self.width;
        options.thresholds = omit_default(self.thresholds, default.thresholds).map(NumberList);
        options.luminance = omit_default(self.luminance, default.luminance);
    }

    fn validate(&self) -> Result<()> {
        self.spacing.validate("spacing", SPACING_RANGE_PIXELS)?;
        self.width.map_or(Ok(()), |width| width.validate("line_width", WIDTH_RANGE_PIXELS))?;
        self.thresholds
            .iter()
            .try_for_each(|&threshold| validate_range("thresholds", threshold, THRESHOLD_RANGE))
    }

    fn validate_metrics(&self, metrics: FrameMetrics, _: bool) -> Result<()> {
        self.spacing.validate_print_size("spacing", SPACING_RANGE_PIXELS, metrics)?;
        self.width.map_or(Ok(()), |width| {
            width.validate_print_size("line_width", WIDTH_RANGE_PIXELS, metrics)
        })
    }

    fn create_renderer(&self, _: Vec<ImageBuffer>) -> Result<StyleRenderer> {
        Ok(StyleRenderer::Pattern(Box::new(*self)))
    }
}

impl PatternStyle for Lines {
    fn get_coverage_kind(&self) -> CoverageKind {
        CoverageKind::Bilevel
    }

    fn build_scene(&self, metrics: FrameMetrics, _: bool) -> Result<Box<dyn InkScene>> {
        Ok(Box::new(self.build_diagonals(metrics)))
    }
}

//! Formats polylines as the `d` attribute of an SVG `path` element.

use glam::{DVec2, I64Vec2, Vec2};

use crate::options::{CSS_DPI, Layout, MM_PER_INCH};

const MAX_DECIMAL_COUNT: u32 = 9;
/// Keeps a rounding error from moving an image edge that lies on the grid inward by a step.
const BOUNDS_TOLERANCE_STEPS: f64 = 1e-6;

/// Writes relative coordinates. Points are first quantized to a decimal grid, so errors do not accumulate.
pub(super) struct PathFormatter {
    /// The grid step is `10^-decimal_count` SVG user units.
    decimal_count: u32,
    steps_per_pixel: DVec2,
    /// The top left corner of the image on the page, in pixels.
    image_offset: DVec2,
    /// The inclusive bounds of the image, in grid steps.
    min: I64Vec2,
    max: I64Vec2,
    text: String,
}

impl PathFormatter {
    /// Selects the coarsest grid whose step is at most `max_grid_step` SVG user units.
    pub fn new(layout: Layout, max_grid_step: f64) -> Self {
        let decimal_count = (0..MAX_DECIMAL_COUNT)
            .find(|&count| max_grid_step * 10u32.pow(count) as f64 >= 1.0)
            .unwrap_or(MAX_DECIMAL_COUNT);
        let steps_per_pixel = DVec2::from(layout.pixel_mm)
            * (CSS_DPI / MM_PER_INCH * 10u32.pow(decimal_count) as f64);
        let image_offset = DVec2::from(layout.image_offset.map(|offset| offset as f64));
        let size = layout.metrics.size;
        let bottom_right = image_offset + DVec2::new(size.width as f64, size.height as f64);
        let min = (image_offset * steps_per_pixel - BOUNDS_TOLERANCE_STEPS).ceil().as_i64vec2();
        let max = (bottom_right * steps_per_pixel + BOUNDS_TOLERANCE_STEPS).floor().as_i64vec2();
        Self { decimal_count, steps_per_pixel, image_offset, min, max, text: String::new() }
    }

    /// Returns one subpath for each of `paths`, whose points are in image pixels. If `is_closed`, the last point
    /// of each path must repeat the first.
    pub fn format_paths(&mut self, paths: &[&[Vec2]], is_closed: bool) -> &str {
        self.text.clear();
        let mut position = I64Vec2::ZERO;
        for path in paths {
            let start = self.quantize_point(path[0]);
            self.text.push('m');
            self.push_delta(start - position);
            position = start;
            let mut is_dot = true;
            for &point in &path[1..path.len() - usize::from(is_closed)] {
                let next = self.quantize_point(point);
                if next != position {
                    self.push_delta(next - position);
                    position = next;
                    is_dot = false;
                }
            }
            if is_closed {
                self.text.push('z');
                position = start;
            } else if is_dot {
                // Some plotter drivers drop a zero-length stroke, so extend it by one step.
                let delta = I64Vec2::X * if position.x < self.max.x { 1 } else { -1 };
                self.push_delta(delta);
                position += delta;
            }
        }
        &self.text
    }

    /// Returns the nearest grid point within the image.
    fn quantize_point(&self, point: Vec2) -> I64Vec2 {
        let steps = (point.as_dvec2() + self.image_offset) * self.steps_per_pixel;
        (steps + 0.5).as_i64vec2().max(self.min).min(self.max)
    }

    /// Appends `delta`, which is in grid steps, without redundant zeros or separators.
    fn push_delta(&mut self, delta: I64Vec2) {
        let steps_per_unit = 10u64.pow(self.decimal_count);
        for steps in delta.to_array() {
            if steps < 0 {
                self.text.push('-');
            } else if !self.text.ends_with('m') {
                self.text.push(' ');
            }
            let magnitude = steps.unsigned_abs();
            let mut digits = core::fmt::NumBuffer::new();
            if magnitude >= steps_per_unit || magnitude == 0 {
                self.text.push_str((magnitude / steps_per_unit).format_into(&mut digits));
            }
            let fraction = magnitude % steps_per_unit;
            if fraction > 0 {
                // Adding `steps_per_unit` and dropping its digit keeps the leading zeros of the fraction.
                let padded = (steps_per_unit + fraction).format_into(&mut digits);
                self.text.push('.');
                self.text.push_str(padded[1..].trim_end_matches('0'));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;
    use crate::options::FrameMetrics;

    /// Formats paths of a 100x100 image at one user unit per pixel, on a grid of 0.01 units.
    fn format_points(paths: &[&[[f32; 2]]], is_closed: bool) -> String {
        let metrics =
            FrameMetrics { size: Size::new(100, 100), pixels_per_mm: CSS_DPI / MM_PER_INCH };
        let paths: Vec<Vec<_>> =
            paths.iter().map(|path| path.iter().copied().map(Vec2::from).collect()).collect();
        let paths: Vec<_> = paths.iter().map(Vec::as_slice).collect();
        PathFormatter::new(Layout::from_metrics(metrics, None), 0.02)
            .format_paths(&paths, is_closed)
            .to_owned()
    }

    #[test]
    fn coordinates_are_relative_and_omit_redundant_characters() {
        let text = format_points(
            &[&[[1.0, 2.0], [3.5, 2.0], [3.5, 1.95]], &[[3.0, 2.0], [150.0, 2.004]]],
            false,
        );
        assert_eq!(text, "m1 2 2.5 0 0-.05m-.5 .05 97 0");
    }

    #[test]
    fn move_after_closepath_is_relative_to_the_start_of_the_closed_subpath() {
        let triangle = [[1.0, 1.0], [5.0, 1.0], [5.0, 4.0], [1.0, 1.0]];
        assert_eq!(format_points(&[&triangle, &triangle], true), "m1 1 4 0 0 3zm0 0 4 0 0 3z");
    }

    #[test]
    fn dot_is_extended_by_one_step_within_the_image() {
        assert_eq!(format_points(&[&[[10.0, 10.0]]], false), "m10 10 .01 0");
        assert_eq!(format_points(&[&[[100.0, 10.0]]], false), "m100 10-.01 0");
    }
}

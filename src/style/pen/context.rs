//! [`StrokeContext`]: a frame's options and coordinate systems, and the conversion of a polyline to strokes.

use std::ops::Range;

use bytemuck::Pod;
use glam::Vec2;

use super::nib::compute_proportional_width;
use crate::analysis::{FrameMotion, GridScale, NodeMotion, compute_detail_strength};
use crate::error::Result;
use crate::geometry::polyline::{compute_normal, find_runs};
use crate::geometry::{Paths, Size};
use crate::math::noise::{self, hash};
use crate::raster::Grid;
use crate::runtime::Parallelism;
use crate::style::StrokeFrame;
use crate::style::stroke_options::StrokeOptions;

/// The nominal stroke spacing, which is the analysis' unit of length.
const ANALYSIS_SPACING_NIBS: f32 = 4.6;
/// A nib is broad above this multiple of the proportional width. An eye does not grow with the nib, so the analysis'
/// spacing stops growing there, until the nib is `MAX_NIB_EXCESS` times as broad.
const BROAD_NIB_RATIO: f32 = 1.4;
const MAX_NIB_EXCESS: f32 = 1.7;
/// With a smaller spacing, edges and corners would be located less precisely.
const MIN_ANALYSIS_SPACING_SAMPLES: f32 = 3.45;
/// Under this, a node would have too few pixels to measure texture on.
const MIN_BROAD_NIB_PIXELS: f32 = 1.0;
/// The maximum error of polyline simplification.
const SIMPLIFY_TOLERANCE_NIBS: f32 = 0.08;
/// The distance between the parallel passes that fill a wide line.
const PASS_SPACING_NIBS: f32 = 0.9;
const MIN_MULTI_PASS_WIDTH_NIBS: f32 = 1.05;

/// One component of the wobble.
#[derive(Clone, Copy)]
struct NoiseOctave {
    wavelength_nibs: f32,
    /// Peak to peak, at a `wobble` of 1.
    amplitude_nibs: f32,
}
/// Displaces adjacent lines together.
const SHARED_WOBBLE: NoiseOctave = NoiseOctave { wavelength_nibs: 24.0, amplitude_nibs: 4.0 };
/// Displaces each line independently, along its normal. It is divided by the squared width of a wide line, which
/// would otherwise open gaps in a shadow.
const PER_LINE_WOBBLE: NoiseOctave = NoiseOctave { wavelength_nibs: 9.0, amplitude_nibs: 1.5 };

/// The strip geometry is independent of the thread count, so that the output is too.
const STRIP_HEIGHT_SAMPLES: usize = 160;
const STRIP_MARGIN_SAMPLES: usize = 20;

/// Returns the side of a sample for `nib_width`, both in pixels. It is 1 or even, because solids are traced on half
/// samples.
pub(super) fn compute_sample_size(nib_width: f32) -> usize {
    (2 * (0.625 * nib_width + 0.25) as usize).max(1)
}

#[derive(Clone, Copy)]
pub(super) struct StrokeContext<'a> {
    pub options: StrokeOptions,
    pub scale: GridScale,
    /// In samples.
    pub nib_width: f32,
    /// From 0 for a nib that can draw single eyelashes, to 1 for a broad one.
    pub nib_broadness: f32,
    /// The narrowest gap of paper that the output can show: one pixel if it is bilevel, otherwise 0.
    pub min_gap_nibs: f32,
    /// Whether the ink is lighter than the paper.
    pub is_light_ink: bool,
    /// The image's bottom-right corner. The top-left one is (-0.5, -0.5).
    max_position: Vec2,
    /// The height of the fine grid.
    row_count: usize,
    wobble_seed: u32,
    pub parallelism: Parallelism,
    /// `None` if the frame is not tracked.
    pub motion: Option<&'a FrameMotion>,
    /// Also `None` in the first frame of a shot.
    pub node_motion: Option<&'a NodeMotion>,
}

/// A range of rows of the fine grid, with margins for filters to read.
pub(super) struct Strip {
    /// Includes the margins.
    pub input_rows: Range<usize>,
    /// Excludes the margins, and is relative to `input_rows.start`.
    pub output_rows: Range<usize>,
    samples_per_node: usize,
}

impl Strip {
    /// Returns the `input_rows` of a plane of the fine grid.
    pub fn copy_rows<T: Pod>(&self, grid: &Grid<T>) -> Result<Grid<T>> {
        grid.copy_rows(self.input_rows.clone())
    }

    /// Returns this strip's part of a plane of the coarse grid, upsampled to the fine grid, which is `width` wide.
    pub fn upsample_nodes(&self, plane: &Grid, width: usize) -> Result<Grid> {
        let factor = self.samples_per_node;
        let nodes = plane
            .copy_rows(self.input_rows.start / factor..self.input_rows.end.div_ceil(factor))?;
        nodes.upsample(factor, Size::new(width, self.input_rows.len()))
    }
}

impl<'a> StrokeContext<'a> {
    pub fn new(options: StrokeOptions, frame: &StrokeFrame<'a>, nib_width_pixels: f32) -> Self {
        let sample = compute_sample_size(nib_width_pixels);
        let proportional_width = compute_proportional_width(frame.metrics.size) as f32;
        let broad_width = (BROAD_NIB_RATIO * proportional_width).max(MIN_BROAD_NIB_PIXELS);
        let nib_excess = (nib_width_pixels / broad_width).clamp(1.0, MAX_NIB_EXCESS);
        let stroke_spacing = ANALYSIS_SPACING_NIBS * nib_width_pixels;
        let min_spacing = stroke_spacing.min(MIN_ANALYSIS_SPACING_SAMPLES * sample as f32);
        let spacing = (stroke_spacing / nib_excess).max(min_spacing);
        let node = ((spacing / sample as f32).round() as usize).max(2);
        let size = Vec2::new(frame.metrics.size.width as f32, frame.metrics.size.height as f32);
        Self {
            options,
            scale: GridScale {
                spacing_pixels: spacing,
                pixels_per_sample: sample,
                samples_per_node: node,
            },
            nib_width: nib_width_pixels / sample as f32,
            nib_broadness: (nib_excess - 1.0) / (MAX_NIB_EXCESS - 1.0),
            min_gap_nibs: f32::from(frame.bilevel) / nib_width_pixels,
            is_light_ink: frame.is_light_ink,
            max_position: size / sample as f32 - 0.5,
            row_count: frame.metrics.size.height.div_ceil(sample),
            wobble_seed: hash(options.hash_seed(), options.compute_boil_index(frame.number)),
            parallelism: frame.input.parallelism,
            motion: frame.motion,
            node_motion: None,
        }
    }

    pub fn with_node_motion(self, node_motion: Option<&'a NodeMotion>) -> Self {
        Self { node_motion, ..self }
    }

    pub fn with_options(self, options: StrokeOptions) -> Self {
        Self { options, ..self }
    }

    /// Returns `scale` with the spacing of the strokes, which under a broad nib is greater than that of the analysis.
    pub fn compute_stroke_scale(&self) -> GridScale {
        let nib_width_pixels = self.nib_width * self.scale.pixels_per_sample as f32;
        GridScale { spacing_pixels: ANALYSIS_SPACING_NIBS * nib_width_pixels, ..self.scale }
    }

    /// Returns the strength of feature detection and of mottle removal, from 0 to 1.
    pub fn compute_detail_strength(&self) -> f32 {
        compute_detail_strength(self.options.detail)
    }

    #[inline(always)]
    pub fn clamp_to_image(&self, position: Vec2) -> Vec2 {
        position.max(Vec2::splat(-0.5)).min(self.max_position)
    }

    /// Returns the distance to the nearest side of the image, which is negative outside it.
    #[inline(always)]
    pub fn compute_border_distance(&self, position: Vec2) -> f32 {
        (position + 0.5).min(self.max_position - position).min_element()
    }

    /// Converts a position in samples to one on the coarse grid.
    #[inline(always)]
    pub fn convert_to_nodes(&self, position: Vec2) -> Vec2 {
        (position + 0.5) * (1.0 / self.scale.samples_per_node as f32) - 0.5
    }

    /// Converts a position in samples to one in pixels, clamped to the image.
    #[inline(always)]
    pub fn convert_to_pixels(&self, position: Vec2) -> Vec2 {
        (self.clamp_to_image(position) + 0.5) * self.scale.pixels_per_sample as f32
    }

    /// Returns the centre of node (`x`, `y`), in samples.
    #[inline(always)]
    pub fn compute_node_center(&self, x: i32, y: i32) -> Vec2 {
        (Vec2::new(x as f32, y as f32) + 0.5) * self.scale.samples_per_node as f32 - 0.5
    }

    /// Returns a function from an index of `points` to its distance in nibs from the nearest tapered end. The first or
    /// last end is not tapered if its element of `is_blunt` is set, or if it is at the image's border.
    #[inline(always)]
    pub fn create_taper_distance_fn(
        &self,
        points: &[Vec2],
        is_blunt: [bool; 2],
    ) -> impl Fn(usize) -> f32 + use<> {
        const BORDER_MARGIN_SAMPLES: f32 = 1.5;
        /// Longer than any taper.
        const BLUNT_END_PADDING_POINTS: usize = 999;
        let last = points.len() - 1;
        let nibs_per_sample = 1.0 / self.nib_width;
        let [start_padding, end_padding] = [0, 1].map(|end| {
            let is_padded = is_blunt[end]
                || self.compute_border_distance(points[end * last]) < BORDER_MARGIN_SAMPLES;
            if is_padded { BLUNT_END_PADDING_POINTS } else { 0 }
        });
        move |index| {
            (start_padding + index).min(last - index + end_padding) as f32 * nibs_per_sample
        }
    }

    /// Runs `work` on the strips of the fine grid in parallel, and passes the results to `consume` from top to bottom.
    pub fn for_each_strip<T: Send>(
        &self,
        work: impl Fn(&Strip) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let samples_per_node = self.scale.samples_per_node;
        let height = STRIP_HEIGHT_SAMPLES.next_multiple_of(samples_per_node);
        let margin = STRIP_MARGIN_SAMPLES.next_multiple_of(samples_per_node);
        let strips = (0..self.row_count).step_by(height).map(|top| {
            let bottom = self.row_count.min(top + height);
            let input_rows = top.saturating_sub(margin)..self.row_count.min(bottom + margin);
            let output_rows = top - input_rows.start..bottom - input_rows.start;
            Strip { input_rows, output_rows, samples_per_node }
        });
        self.parallelism.for_each_ordered(strips, |strip| work(&strip), consume)
    }

    /// Appends `points` to `strokes` as one simplified stroke, without wobble.
    pub fn push_stroke(&self, points: &[Vec2], strokes: &mut Paths) -> Result<()> {
        strokes.push_simplified(points, SIMPLIFY_TOLERANCE_NIBS * self.nib_width)
    }

    /// Appends the strokes of a line that has a width in nibs at each point. Widths above 1 take several parallel
    /// passes. `noise_key` selects the line's own wobble.
    pub fn ink_line(
        &self,
        points: &[Vec2],
        widths: &[f32],
        noise_key: u32,
        strokes: &mut Paths,
    ) -> Result<()> {
        let wobbled =
            (self.options.wobble > 0.0).then(|| self.apply_wobble(points, widths, noise_key));
        let points = wobbled.as_deref().unwrap_or(points);
        let max_width = widths.iter().copied().fold(1.0, f32::max);
        let pass_count = if max_width < MIN_MULTI_PASS_WIDTH_NIBS {
            1
        } else {
            2 + ((max_width - 1.0) / PASS_SPACING_NIBS) as usize
        };
        let mut pass_points = Vec::with_capacity(points.len() / 2 + 2);
        for pass in 0..pass_count {
            let offset = pass as f32 * PASS_SPACING_NIBS;
            let needs_pass = |index: usize| {
                pass == 0 || widths[index] + PASS_SPACING_NIBS > offset + MIN_MULTI_PASS_WIDTH_NIBS
            };
            let offset_point = |index: usize| {
                if pass_count == 1 || widths[index] <= 1.0 {
                    return points[index];
                }
                let extra_width = widths[index] - 1.0;
                let distance = (offset.min(extra_width) - 0.5 * extra_width) * self.nib_width;
                points[index] + compute_normal(points, index) * distance
            };
            for run in find_runs(points.len(), needs_pass).filter(|run| pass == 0 || run.len() > 2)
            {
                // The line is smooth, so every second point is enough.
                pass_points.clear();
                pass_points.extend((run.start..run.end - 1).step_by(2).map(offset_point));
                pass_points.push(offset_point(run.end - 1));
                self.push_stroke(&pass_points, strokes)?;
            }
        }
        Ok(())
    }

    fn apply_wobble(&self, points: &[Vec2], widths: &[f32], noise_key: u32) -> Vec<Vec2> {
        let sample_noise = |octave: NoiseOctave, key: u32, position: Vec2| {
            let wavelength = octave.wavelength_nibs * self.nib_width;
            let noise =
                noise::sample_value_noise(hash(self.wobble_seed, key), position / wavelength);
            self.options.wobble * octave.amplitude_nibs * self.nib_width * (noise - 0.5)
        };
        let displace_point = |(index, &point): (usize, &Vec2)| {
            // In a tracked frame the noise moves with the image.
            let noise_offset = self.motion.map_or(Vec2::ZERO, |motion| {
                motion.sample_pattern_offset(self.convert_to_pixels(point))
            });
            let position = point + noise_offset / self.scale.pixels_per_sample as f32;
            let shared_offset = Vec2::new(
                sample_noise(SHARED_WOBBLE, 0, position),
                sample_noise(SHARED_WOBBLE, 1, position),
            );
            let normal_offset = sample_noise(PER_LINE_WOBBLE, noise_key, position)
                / (widths[index] * widths[index]).max(1.0);
            point + shared_offset + compute_normal(points, index) * normal_offset
        };
        points.iter().enumerate().map(displace_point).collect()
    }
}

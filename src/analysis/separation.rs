//! Color separation: the coverage that each ink needs for the overprint to match the image.
//!
//! Colors are from 0 to 1. An ink with coverage `c` transmits `1 - c * (1 - ink)`, and inks multiply. An ink that is
//! lighter than the paper does the same on the negative. A 3D lookup table holds the least-squares coverages.

use std::ops::Range;

use glam::Vec3;

use super::{AnalysisInput, quantize_paper};
use crate::error::Result;
use crate::math::smoothstep_range;
use crate::options::{InkBlend, MAX_INK_COUNT};
use crate::raster::Grid;

/// The number of intervals along each axis of the lookup table.
const TABLE_STEPS: usize = 12;
/// The number of entries along each axis.
const TABLE_SIDE: usize = TABLE_STEPS + 1;
/// The rounds of coordinate descent over all inks.
const SOLVER_ITERATION_COUNT: usize = 24;
/// The weights of the components of a color error.
const LUMA_ERROR_WEIGHT: f32 = 4.0;
const HUE_ERROR_WEIGHT: f32 = 2.5;
const SATURATION_ERROR_WEIGHT: f32 = 0.7;
/// Rec. 709.
const LUMA_WEIGHTS: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);
/// Added to a color before it is scaled to a luma, so that noise in black is not amplified into color.
const BLACK_OFFSET: f32 = 0.04;
/// A color that clips before it reaches its target luma makes up this fraction of the deficit by mixing with white.
const DESATURATION_FRACTION: f32 = 0.5;
/// A color whose luma is within about this distance of white, such as yellow, is desaturated less.
const DESATURATION_LUMA_MARGIN: f32 = 0.15;
/// A color stops being darkened across this range of chroma, so that red lettering does not turn black.
const SATURATED_CHROMA_RANGE: [f32; 2] = [0.25, 0.55];
const STRIP_HEIGHT_SAMPLES: usize = 64;

type Coverages = [f32; MAX_INK_COUNT];

pub(crate) struct Separation {
    pub ink_count: usize,
    /// Whether each ink is lighter than the paper, and so draws the highlights.
    pub lightens: Vec<bool>,
    table: Vec<Coverages>,
}

impl Separation {
    /// The last of `inks` draws the shadows. Set `is_negative` if it is a light ink and the image has been inverted.
    pub fn new(mut inks: Vec<InkBlend>, mut paper: [u8; 3], is_negative: bool) -> Self {
        if is_negative {
            for ink in &mut inks {
                *ink = ink.invert();
            }
            paper = paper.map(|level| !level);
        }
        let paper = normalize_color(paper);
        let select_inks = |lightens| {
            std::array::from_fn(|index| inks.get(index).is_some_and(|ink| ink.lightens == lightens))
        };
        let [darkest, lightest] = [false, true]
            .map(|lightens| compute_overprint(&inks, paper, select_inks(lightens).map(f32::from)));
        // The paper's position on the tone scale from `darkest` to `lightest`.
        let paper_tone = ((paper - darkest).dot(LUMA_WEIGHTS) + 1e-6)
            / ((lightest - darkest).dot(LUMA_WEIGHTS) + 1e-6);
        let solve_entry = |index: usize| {
            let steps = [index / TABLE_SIDE / TABLE_SIDE, index / TABLE_SIDE, index];
            let color =
                Vec3::from(steps.map(|step| (step % TABLE_SIDE) as f32)) / TABLE_STEPS as f32;
            // White maps to the paper with every light ink, and black to the paper with every dark one. The color cast
            // of each is corrected in proportion to the distance from it.
            let ends = [(darkest, 1.0 - color.max_element()), (lightest, color.min_element())];
            let [black, white] = ends.map(|(end, proximity)| {
                let gray = Vec3::splat(end.dot(LUMA_WEIGHTS));
                gray + (end - gray) * proximity
            });
            // With both light and dark inks, the paper is the midtone and keeps its color.
            let middle = if lightest == paper { white } else { paper };
            let dark = (color / paper_tone).min(Vec3::ONE);
            let light =
                ((color - paper_tone) / (1.0 - paper_tone).max(1e-3)).clamp(Vec3::ZERO, Vec3::ONE);
            let target = black + (middle - black) * dark + (white - middle) * light;
            solve_coverages(target, &inks, paper, 1.0 - dark.max_element(), light.max_element())
        };
        Self {
            ink_count: inks.len(),
            lightens: inks.iter().map(|ink| ink.lightens).collect(),
            table: (0..TABLE_SIDE.pow(3)).map(solve_entry).collect(),
        }
    }

    /// Interpolates the table tetrahedrally, so that a gray uses only entries on the gray axis.
    fn interpolate_coverages(&self, color: Vec3) -> Coverages {
        let position = color.clamp(Vec3::ZERO, Vec3::splat(0.99999)) * TABLE_STEPS as f32;
        let strides = [TABLE_SIDE * TABLE_SIDE, TABLE_SIDE, 1];
        let steps = position.to_array().map(|coordinate| coordinate as usize);
        // Each axis's fraction and stride, sorted by descending fraction.
        let [mut a, mut b, mut c] =
            [0, 1, 2].map(|axis| (position[axis] - steps[axis] as f32, strides[axis]));
        let sort_pair = |a: (f32, usize), b: (f32, usize)| if a.0 < b.0 { (b, a) } else { (a, b) };
        (a, b) = sort_pair(a, b);
        (b, c) = sort_pair(b, c);
        (a, b) = sort_pair(a, b);
        let first = steps[0] * strides[0] + steps[1] * strides[1] + steps[2];
        let corners =
            [0, a.1, a.1 + b.1, a.1 + b.1 + c.1].map(|offset| &self.table[first + offset]);
        let weights = [1.0 - a.0, a.0 - b.0, b.0 - c.0, c.0];
        std::array::from_fn(|ink| (0..4).map(|index| weights[index] * corners[index][ink]).sum())
    }

    /// Returns the paper fraction of each ink, from 0 to 65535, such that the overprint has the hues of `input` and the
    /// tone of `paper_fractions`.
    pub fn separate_inks(
        &self,
        input: &AnalysisInput,
        pixels_per_sample: usize,
        paper_fractions: &Grid<u16>,
    ) -> Result<Vec<Grid<u16>>> {
        let mut planes: Vec<_> = (0..self.ink_count)
            .map(|_| Grid::with_capacity(paper_fractions.size))
            .collect::<Result<_>>()?;
        let height = paper_fractions.size.height;
        let strips: Vec<_> = (0..height)
            .step_by(STRIP_HEIGHT_SAMPLES)
            .map(|top| top..height.min(top + STRIP_HEIGHT_SAMPLES))
            .collect();
        let separate_strip = |rows: &Range<usize>| {
            input.downsample_rgb(pixels_per_sample, rows.clone())?.zip(
                &paper_fractions.copy_rows(rows.clone())?,
                |color, paper_fraction| {
                    let coverages = self.interpolate_coverages(scale_to_luma(
                        color,
                        f32::from(paper_fraction) / 65535.0,
                    ));
                    coverages.map(|coverage| quantize_paper(1.0 - coverage))
                },
            )
        };
        input.parallelism.for_each_ordered(&strips, separate_strip, |strip| {
            for (ink, plane) in planes.iter_mut().enumerate() {
                plane.values.extend(strip.values.iter().map(|coverages| coverages[ink]));
            }
            Ok(())
        })?;
        Ok(planes)
    }
}

fn normalize_color(levels: [u8; 3]) -> Vec3 {
    Vec3::from(levels.map(f32::from)) * (1.0 / 255.0)
}

fn compute_overprint(inks: &[InkBlend], paper: Vec3, coverages: Coverages) -> Vec3 {
    inks.iter().zip(coverages).fold(paper, |backdrop, (ink, coverage)| match ink.lightens {
        false => backdrop * (1.0 - coverage * (1.0 - normalize_color(ink.color))),
        true => backdrop + (1.0 - backdrop) * coverage * normalize_color(ink.color),
    })
}

/// Scales `color` to `luma`, preserving hue and saturation. A color that would clip is desaturated instead.
fn scale_to_luma(color: Vec3, luma: f32) -> Vec3 {
    let color = color.max(Vec3::ZERO) + BLACK_OFFSET;
    let chroma_weight =
        smoothstep_range(SATURATED_CHROMA_RANGE, color.max_element() - color.min_element());
    let luma = luma.max(chroma_weight * (color.dot(LUMA_WEIGHTS) - BLACK_OFFSET));
    let color = color * (luma / color.dot(LUMA_WEIGHTS)).min(1.0 / color.max_element());
    let deficit = (luma - color.dot(LUMA_WEIGHTS))
        / (1.0 - color.dot(LUMA_WEIGHTS) + DESATURATION_LUMA_MARGIN);
    color + (1.0 - color) * (DESATURATION_FRACTION * deficit)
}

/// Returns the coverages whose overprint is closest to `target`, by coordinate descent. The overprint is linear in each
/// coverage, so each step is exact. The descent starts with only the last ink, at `initial_coverage`, which minimizes
/// the use of the others. A light ink is limited to `max_light_coverage`.
fn solve_coverages(
    target: Vec3,
    inks: &[InkBlend],
    paper: Vec3,
    initial_coverage: f32,
    max_light_coverage: f32,
) -> Coverages {
    let saturation =
        (target - target.element_sum() / 3.0).normalize_or(Vec3::new(0.707, -0.707, 0.0));
    let axes = [LUMA_WEIGHTS, saturation.cross(Vec3::splat(0.577)), saturation];
    let weights = Vec3::new(LUMA_ERROR_WEIGHT, HUE_ERROR_WEIGHT, SATURATION_ERROR_WEIGHT);
    let project_error = |error: Vec3| Vec3::from(axes.map(|axis| axis.dot(error))) * weights;
    let mut coverages = [0.0; MAX_INK_COUNT];
    coverages[inks.len() - 1] = initial_coverage;
    for ink in (0..SOLVER_ITERATION_COUNT).flat_map(|_| 0..inks.len()) {
        let [color_without_ink, color_with_ink] = [0.0, 1.0].map(|coverage| {
            compute_overprint(
                inks,
                paper,
                std::array::from_fn(|index| if index == ink { coverage } else { coverages[index] }),
            )
        });
        let effect = project_error(color_without_ink - color_with_ink);
        let error = project_error(color_without_ink - target);
        // The regularization term keeps the coverage of an ink that has no visible effect.
        let optimal_coverage =
            (effect.dot(error) + 1e-3 * coverages[ink]) / (effect.length_squared() + 1e-3);
        coverages[ink] =
            optimal_coverage.clamp(0.0, if inks[ink].lightens { max_light_coverage } else { 1.0 });
    }
    coverages
}

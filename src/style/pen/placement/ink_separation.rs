//! Splits a frame's [`Tones`] among several inks.

use super::tone::{KEEP_CLEAR, SOLID, Tones};
use crate::analysis::{AnalysisInput, Separation, quantize_paper};
use crate::error::Result;
use crate::raster::Grid;
use crate::style::pen::context::StrokeContext;

/// A solid is filled with each ink whose coverage there exceeds this fraction of the largest coverage of any ink.
const MIN_COLOR_INK_RATIO: f32 = 0.6;
const MIN_DARKEST_INK_RATIO: f32 = 0.5;
/// A coloured feature stays solid only if some ink covers this fraction of it. A freckle would otherwise be pure red.
const MIN_COLOR_SOLID_COVERAGE: f32 = 0.5;
/// Coverages are blurred, so that a small solid has one colour.
const SOLID_COLOR_SIGMA_SAMPLES: f32 = 2.5;

/// Returns the tones of each ink, in printing order.
pub(crate) fn separate_inks(
    tones: &Tones,
    separation: &Separation,
    input: &AnalysisInput,
    context: StrokeContext,
) -> Result<Vec<Tones>> {
    let paper = tones.paper.map(quantize_paper)?;
    let ink_papers: Vec<_> = separation
        .separate_inks(input, context.scale.pixels_per_sample, &paper)?
        .into_iter()
        .map(|plane| plane.map(|paper| f32::from(paper) / 65535.0))
        .collect::<Result<_>>()?;
    let compute_solid_coverage = |paper: &Grid| {
        paper
            .zip(&tones.flags, |paper, flags| (1.0 - paper) * f32::from(flags & SOLID))?
            .blur_gaussian(SOLID_COLOR_SIGMA_SAMPLES)
    };
    let coverages: Vec<_> = ink_papers.iter().map(compute_solid_coverage).collect::<Result<_>>()?;
    let mut max_coverage = coverages[0].try_clone()?;
    for coverage in &coverages[1..] {
        max_coverage.update(coverage, f32::max);
    }
    let darkest_index = separation.ink_count - 1;
    let is_dark = coverages[darkest_index].zip(&max_coverage, |coverage, max_coverage| {
        u8::from(coverage > MIN_DARKEST_INK_RATIO * max_coverage)
    })?;
    let solid_fraction = tones
        .flags
        .map(|flags| f32::from(flags & SOLID))?
        .blur_gaussian(SOLID_COLOR_SIGMA_SAMPLES)?;
    let is_saturated = max_coverage.zip(&solid_fraction, |max_coverage, solid_fraction| {
        u8::from(max_coverage > MIN_COLOR_SOLID_COVERAGE * solid_fraction)
    })?;
    let stays_solid = is_dark.zip(&is_saturated, |is_dark, is_saturated| is_dark | is_saturated)?;

    let build_ink_tones = |(ink_index, (paper, coverage)): (usize, (Grid, &Grid))| {
        let is_light_ink = separation.lightens[ink_index];
        let min_ratio =
            if ink_index == darkest_index { MIN_DARKEST_INK_RATIO } else { MIN_COLOR_INK_RATIO };
        let is_dominant = coverage.zip(&max_coverage, |coverage, max_coverage| {
            u8::from(!is_light_ink && coverage > min_ratio * max_coverage)
        })?;
        let is_filled =
            is_dominant.zip(&stays_solid, |is_dominant, stays_solid| is_dominant & stays_solid)?;
        // An ink hatches through a dark solid, and keeps clear of a solid of another colour. A light ink does not keep
        // clear of a catchlight.
        let flags = Grid::combine(
            [&tones.flags, &is_filled, &is_dark, &stays_solid],
            |[flags, is_filled, is_dark, stays_solid]| match (flags & SOLID, is_filled, is_dark) {
                (SOLID, 0, 0) if stays_solid == 1 => KEEP_CLEAR,
                _ if is_light_ink => 0,
                (SOLID, 0, _) => flags & KEEP_CLEAR,
                _ => flags,
            },
        )?;
        let solid_depth = mask_solid_depth(tones, &is_filled)?;
        Ok(Tones { paper, solid_depth, supersampling: tones.supersampling, flags })
    };
    ink_papers.into_iter().zip(&coverages).enumerate().map(build_ink_tones).collect::<Result<_>>()
}

/// Returns `tones.solid_depth`, made negative in the samples where `is_filled` is 0.
fn mask_solid_depth(tones: &Tones, is_filled: &Grid<u8>) -> Result<Grid<i8>> {
    let mut solid_depth = tones.solid_depth.try_clone()?;
    for (y, row) in solid_depth.values.chunks_exact_mut(tones.solid_depth.size.width).enumerate() {
        let mask_row = is_filled.row((y / tones.supersampling) as isize);
        for (cells, &is_filled) in row.chunks_mut(tones.supersampling).zip(mask_row) {
            if is_filled == 0 {
                cells.fill(i8::MIN / 2);
            }
        }
    }
    Ok(solid_depth)
}

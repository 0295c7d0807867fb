//! Extracts the fine and the coarse features from the pixels.
//!
//! Horizontal strips are processed in parallel. Each has a margin as wide as the support of its filters, so the result
//! does not depend on the strip height.

use std::ops::Range;

use super::features::{DENOISE_SIGMA_SPACINGS, SURROUND_SIGMA_SPACINGS, WIDE_SIGMA_SPACINGS};
use super::input::Downsampler;
use super::skin::NEUTRAL_CHROMA;
use super::structure_tensor::compute_structure_tensor;
use super::{
    AnalysisInput, CoarseFeatures, FeatureOptions, FineFeatures, GridScale, outline, tone,
};
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::Grid;
use crate::runtime::TryMapArray;

const DEFAULT_STRIP_HEIGHT_NODES: usize = 40;

pub(crate) fn extract_features(
    input: &AnalysisInput,
    scale: GridScale,
    options: FeatureOptions,
) -> Result<(FineFeatures, CoarseFeatures)> {
    let fine_size = input.gray.size.div_ceil(scale.pixels_per_sample);
    let coarse_size = fine_size.div_ceil(scale.samples_per_node);
    let strip_height = scale.samples_per_node
        * input.compute_strip_height_nodes(scale).unwrap_or(DEFAULT_STRIP_HEIGHT_NODES);
    let strips = (0..fine_size.height)
        .step_by(strip_height)
        .map(|top| top..fine_size.height.min(top + strip_height));
    let mut fine = FineFeatures {
        paper: Grid::with_capacity(fine_size)?,
        luma_and_sharpness: Grid::with_capacity(fine_size)?,
        outline: Grid::with_capacity(fine_size)?,
    };
    let mut coarse: Option<CoarseFeatures> = None;
    let extract = |rows| extract_strip(input, scale, options, fine_size, rows);
    input.parallelism.for_each_ordered(strips, extract, |(fine_strip, mut coarse_strip)| {
        fine.paper.append(&fine_strip.paper.values)?;
        fine.luma_and_sharpness.append(&fine_strip.luma_and_sharpness.values)?;
        fine.outline.append(&fine_strip.outline.values)?;
        if let Some(coarse) = &mut coarse {
            for (plane, strip) in coarse.planes_mut().zip(coarse_strip.planes_mut()) {
                plane.append(&strip.values)?;
            }
        } else {
            // The first strip determines which optional planes exist.
            for plane in coarse_strip.planes_mut() {
                let strip = std::mem::replace(plane, Grid::with_capacity(coarse_size)?);
                plane.append(&strip.values)?;
            }
            coarse = Some(coarse_strip);
        }
        Ok(())
    })?;
    Ok((fine, coarse.expect("a non-empty image has at least one strip")))
}

/// `rows` are rows of the fine grid.
fn extract_strip(
    input: &AnalysisInput,
    scale: GridScale,
    options: FeatureOptions,
    fine_size: Size,
    rows: Range<usize>,
) -> Result<(FineFeatures, CoarseFeatures)> {
    let denoise_sigma = scale.to_samples(DENOISE_SIGMA_SPACINGS);
    let surround_sigma = scale.to_samples(SURROUND_SIGMA_SPACINGS);
    // The outline's crease term is a gradient (radius 1) blurred by `denoise_sigma`, in parallel with the luma's blur.
    let margin = Grid::compute_blur_radius(denoise_sigma)
        + 1
        + Grid::compute_blur_radius(surround_sigma)
        + outline::compute_support_radius(scale);
    let padded_rows = rows.start.saturating_sub(margin)..fine_size.height.min(rows.end + margin);
    let inner_rows = rows.start - padded_rows.start..rows.end - padded_rows.start;
    let downsampler =
        Downsampler { input, pixels_per_sample: scale.pixels_per_sample, rows: padded_rows };
    let to_coarse = |plane: &Grid| plane.downsample(inner_rows.clone(), scale.samples_per_node);

    let [luma, luma_squared] = downsampler
        .read_luma_moments()?
        .try_map_array(|plane| plane.blur_gaussian(denoise_sigma))?;
    let lightness = if options.is_light_ink {
        luma.map(|luma| tone::luma_to_lightness(1.0 - luma))?
    } else {
        luma.map(tone::luma_to_lightness)?
    };
    let surround = lightness.blur_gaussian(surround_sigma)?;
    let wide = surround.blur_gaussian(scale.to_samples(WIDE_SIGMA_SPACINGS))?;
    // The rest of the tone needs no margin.
    let [luma, luma_squared] =
        [luma, luma_squared].map(|plane| plane.into_rows(inner_rows.clone()));
    let detects_edges = options.detail.max(options.outline) > 0.0;
    let luma_and_sharpness = tone::pack_luma_and_sharpness([&luma, &luma_squared], detects_edges)?;
    let paper = tone::compute_paper([&luma, &luma_squared], options)?;
    // Planes are dropped early so that their memory is reused: page faults cost as much as the filtering.
    drop((luma, luma_squared));
    let coarse_paper = paper.downsample(0..paper.size.height, scale.samples_per_node)?;
    let paper = paper.map(tone::quantize_paper)?;

    let coverage = downsampler.read_coverage()?;
    let normals = downsampler.read_normals()?;
    let chroma = downsampler.read_chroma()?;
    let to_positive_coarse = |plane: &Grid| {
        let plane = to_coarse(plane)?;
        if options.is_light_ink {
            plane.map(|value| 2.0 * NEUTRAL_CHROMA - value)
        } else {
            Ok(plane)
        }
    };
    let coarse = CoarseFeatures {
        chroma: chroma
            .as_ref()
            .map(|chroma| chroma.each_ref().try_map_array(to_positive_coarse))
            .transpose()?,
        lightness: to_coarse(&lightness)?,
        lightness_bounds: lightness
            .downsample_bounds(inner_rows.clone(), scale.samples_per_node)?,
        paper: coarse_paper,
        fine_detail: to_coarse(&tone::compute_fine_detail([&lightness, &surround, &wide])?)?,
        structure_tensor: compute_structure_tensor(surround, wide, scale, options.flow)?
            .try_map_array(|plane| to_coarse(&plane))?,
        coverage: coverage.as_ref().map(to_coarse).transpose()?,
        normals: normals
            .as_ref()
            .map(|normals| normals.each_ref().try_map_array(to_coarse))
            .transpose()?,
    };
    let outline = if options.outline > 0.0 {
        let geometry = coverage.into_iter().chain(normals.into_iter().flatten());
        // An outline is on the side of an edge that has more ink.
        let lightness = if options.is_light_ink {
            lightness.map(|lightness| 1.0 - lightness)?
        } else {
            lightness
        };
        outline::detect_outlines(lightness, geometry, chroma, scale, options)?.into_rows(inner_rows)
    } else {
        paper.map(|_| i8::MIN)?
    };
    Ok((FineFeatures { paper, luma_and_sharpness, outline }, coarse))
}

//! Detects a blurred background: an area with shapes but no fine detail. A flat area has no shapes, so it is not
//! blurred and keeps its tone up to every edge. Strides are in regions.

use super::{CoarseFeatures, GridScale, LocalTone, regions};
use crate::error::Result;
use crate::math::smoothstep_range;
use crate::raster::Grid;

/// A region becomes sharp across this range of [`CoarseFeatures::fine_detail`].
const SHARP_DETAIL_RANGE: [f32; 2] = [0.03, 0.12];
/// With fewer spacings than this across the image, the finest scale is coarser and a blur leaves more detail in it.
/// `SHARP_DETAIL_RANGE` is then multiplied by the ratio, up to the maximum.
const REFERENCE_SPACINGS_PER_SIDE: f32 = 240.0;
const MAX_DETAIL_RANGE_FACTOR: f32 = 3.5;
/// Fills the smooth areas within a subject.
const SUBJECT_CLOSING_STRIDES: &[usize] = &[1, 2, 3];
/// The guided blur that aligns the subject's boundary with its silhouette, and the steps that it does not cross.
const SILHOUETTE_STRIDES: &[usize] = &[1, 2, 4, 6, 3, 1];
const LIGHTNESS_EDGE_THRESHOLD: f32 = 0.12;
const CHROMA_EDGE_THRESHOLD: f32 = 0.04;
/// A region becomes background across this range of the blurred subject mask.
const BACKGROUND_SUBJECT_RANGE: [f32; 2] = [0.7, 0.15];

/// A node becomes part of a shape across this range of its difference in lightness from the medium scale.
const SHAPE_CONTRAST_RANGE: [f32; 2] = [0.003, 0.012];
/// Shapes are not counted this close to the subject, whose own edges would otherwise cause a halo.
const SUBJECT_MARGIN_STRIDES: &[usize] = &[1, 2, 1];
/// A background becomes blurred across this range of the fraction of shapes within `SHAPE_WINDOW_STRIDES`.
const SHAPE_FRACTION_RANGE: [f32; 2] = [0.15, 0.5];
const SHAPE_WINDOW_STRIDES: &[usize] = &[1, 2, 4, 8, 4];
/// Added to the fraction of that window that is background, so that a small gap in the subject is not blurred.
const BACKGROUND_FRACTION_FLOOR: f32 = 0.02;

/// Returns the weight of each node as blurred background, from 0 to 1. Smooth skin looks blurred, so `skin` excludes
/// it.
pub(super) fn detect_defocus(
    coarse: &CoarseFeatures,
    local_tone: &LocalTone,
    skin: &Grid,
    scale: GridScale,
) -> Result<Grid> {
    let spacings_per_side = (skin.size.pixel_count() as f32).sqrt() / scale.to_nodes(1.0);
    let detail_scale =
        1.0 / (REFERENCE_SPACINGS_PER_SIDE / spacings_per_side).clamp(1.0, MAX_DETAIL_RANGE_FACTOR);
    let subject = regions::downsample(&coarse.fine_detail)?
        .blur_a_trous(&[1])?
        .zip(&regions::downsample(skin)?, move |detail, skin| {
            smoothstep_range(SHARP_DETAIL_RANGE, detail * detail_scale).max(skin)
        })?
        .close(SUBJECT_CLOSING_STRIDES)?
        .erode(&[1])?;

    let weights = subject
        .try_clone()?
        .dilate(SUBJECT_MARGIN_STRIDES)?
        .map(|subject| (1.0 - subject) * (1.0 - subject))?;
    let shapes = coarse.lightness.zip(&local_tone.medium_scale, |lightness, medium| {
        smoothstep_range(SHAPE_CONTRAST_RANGE, (lightness - medium).abs())
    })?;
    let shape_sums = regions::downsample(&shapes)?
        .zip(&weights, |shape, weight| shape * weight)?
        .blur_a_trous(SHAPE_WINDOW_STRIDES)?;
    let weight_sums = weights.blur_a_trous(SHAPE_WINDOW_STRIDES)?;

    let mut coarse_guides = coarse.list_silhouette_guides();
    coarse_guides.push((&local_tone.medium_scale, LIGHTNESS_EDGE_THRESHOLD));
    coarse_guides
        .extend(coarse.chroma.iter().flatten().map(|plane| (plane, CHROMA_EDGE_THRESHOLD)));
    let guide_planes: Vec<_> =
        coarse_guides.iter().map(|(plane, _)| regions::downsample(plane)).collect::<Result<_>>()?;
    let guides: Vec<_> = guide_planes
        .iter()
        .zip(coarse_guides)
        .map(|(plane, (_, threshold))| (plane, threshold))
        .collect();
    let subject = subject.blur_guided(&guides, SILHOUETTE_STRIDES)?;

    let planes = [&subject, &shape_sums, &weight_sums];
    let defocus = Grid::combine(planes, |[subject, shape_sum, weight_sum]| {
        smoothstep_range(BACKGROUND_SUBJECT_RANGE, subject)
            * smoothstep_range(
                SHAPE_FRACTION_RANGE,
                shape_sum / (weight_sum + BACKGROUND_FRACTION_FLOOR),
            )
    })?;
    regions::upsample(&defocus, skin.size)?.zip(skin, |defocus, skin| defocus * (1.0 - skin))
}

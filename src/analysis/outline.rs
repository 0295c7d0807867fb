//! Detects outlines with a flow-based difference of Gaussians: the response is smoothed along the edge tangent.
//!
//! The threshold rises with an edge's contrast, so that a strong edge does not get an overly wide line.

use super::features::{DENOISE_SIGMA_SPACINGS, SURROUND_SIGMA_SPACINGS};
use super::{FeatureOptions, GridScale};
use crate::error::Result;
use crate::math::trigonometry::halve_angle;
use crate::math::{lerp, round_length, round_to_i32};
use crate::raster::Grid;
use crate::runtime::{TryMapArray, allocate_capacity, vectorized};

const ORIENTATION_SIGMA_SPACINGS: f32 = 0.3;
const TANGENT_RADIUS_SPACINGS: f32 = 0.85;
/// Several short passes remove specks and preserve tight curves, which one long pass would not.
const TANGENT_PASS_COUNT: usize = 3;
/// The weights of the tangent filter's taps on each side. With the center tap they sum to 1.
const SIDE_TAP_WEIGHTS: [f32; 3] = [0.17, 0.14, 0.1];
const CENTER_TAP_WEIGHT: f32 = 0.18;
/// A sample under this fraction of the threshold cannot be on a line, so the tangent filter skips it.
const MIN_CANDIDATE_RESPONSE: f32 = 0.55;
const ANTIALIAS_SIGMA_SAMPLES: f32 = 0.45;

/// The lightness subtracted for a gradient of 1 per spacing in the coverage or a normal component.
const CREASE_GAIN: f32 = 0.35;
/// The weight of a chroma gradient, relative to those.
const CHROMA_CREASE_WEIGHT: f32 = 1.5;
/// The lowest threshold at an `outline` of 1, in lightness.
const MIN_THRESHOLD: f32 = 0.0042;
/// Under this spacing the lowest threshold rises, because a sample averages fewer pixels and is noisier.
const LOW_NOISE_SPACING_PIXELS: f32 = 4.5;
/// The threshold as a fraction of an edge's contrast, at an `outline` of 0 and of 1.
const MAX_CONTRAST_FRACTION: f32 = 0.115;
const MIN_CONTRAST_FRACTION: f32 = 0.05;
/// The threshold as a fraction of the mean absolute response in the neighborhood.
const CLUTTER_FRACTION: f32 = 0.8;
/// The largest stride of the blur over that neighborhood.
const CLUTTER_STRIDE_SPACINGS: f32 = 1.15;
/// The signed distance per threshold of response: for every line, and in addition for the faintest.
const BASE_DISTANCE_SPACINGS: f32 = 0.16;
const FAINT_DISTANCE_SPACINGS: f32 = 0.5;

/// Returns the support of [`detect_outlines`] in samples, excluding the denoise and surround blurs.
pub(super) fn compute_support_radius(scale: GridScale) -> usize {
    compute_clutter_strides(scale)
        .iter()
        .sum::<usize>()
        .max(Grid::compute_blur_radius(scale.to_samples(ORIENTATION_SIGMA_SPACINGS)) + 1)
        + TANGENT_PASS_COUNT * scale.to_samples(TANGENT_RADIUS_SPACINGS).ceil() as usize
        + Grid::compute_blur_radius(ANTIALIAS_SIGMA_SAMPLES)
}

fn compute_clutter_strides(scale: GridScale) -> [usize; 3] {
    let stride = round_length(scale.to_samples(CLUTTER_STRIDE_SPACINGS).into());
    [1, stride.div_ceil(2), stride]
}

/// Darkens `lightness` by the gradient magnitude of the other planes, so that silhouettes, creases and edges between
/// colors of equal lightness are detected too.
fn darken_creases(
    mut lightness: Grid,
    geometry: impl Iterator<Item = Grid>,
    chroma: Option<[Grid; 2]>,
    scale: GridScale,
) -> Result<Grid> {
    let weighted_planes = geometry
        .map(|plane| (plane, 1.0))
        .chain(chroma.into_iter().flatten().map(|plane| (plane, CHROMA_CREASE_WEIGHT)));
    let mut total_energy: Option<Grid> = None;
    for (plane, weight) in weighted_planes {
        let [energy] = plane.map_gradient(move |x, y| [weight * weight * (x * x + y * y)])?;
        match &mut total_energy {
            None => total_energy = Some(energy),
            Some(total) => total.update(&energy, |total, energy| total + energy),
        }
    }
    if let Some(energy) = total_energy {
        let magnitude =
            energy.map(f32::sqrt)?.blur_gaussian(scale.to_samples(DENOISE_SIGMA_SPACINGS))?;
        let gain = scale.to_samples(CREASE_GAIN);
        lightness.update(&magnitude, |lightness, magnitude| lightness - gain * magnitude);
    }
    Ok(lightness)
}

/// Computes [`FineFeatures::outline`](super::FineFeatures::outline). `geometry` is the coverage and the normals.
pub(super) fn detect_outlines(
    lightness: Grid,
    geometry: impl Iterator<Item = Grid>,
    chroma: Option<[Grid; 2]>,
    scale: GridScale,
    options: FeatureOptions,
) -> Result<Grid<i8>> {
    let mut response = darken_creases(lightness, geometry, chroma, scale)?;
    let surround = response.blur_gaussian(scale.to_samples(SURROUND_SIGMA_SPACINGS))?;
    response.update(&surround, |center, surround| surround - center);
    let double_angle = surround.map_gradient(|x, y| [x * x - y * y, 2.0 * x * y])?;
    drop(surround);
    let [cos, sin] = double_angle
        .try_map_array(|plane| plane.blur_gaussian(scale.to_samples(ORIENTATION_SIGMA_SPACINGS)))?;

    let min_threshold = MIN_THRESHOLD * (LOW_NOISE_SPACING_PIXELS / scale.spacing_pixels).max(1.0)
        / options.outline;
    let fraction =
        scale.to_samples(lerp(MAX_CONTRAST_FRACTION, MIN_CONTRAST_FRACTION, options.outline));
    // In clutter, such as grass, a line must exceed the response of its neighborhood.
    let clutter = response
        .map(|response| CLUTTER_FRACTION * response.abs())?
        .blur_a_trous(&compute_clutter_strides(scale))?;
    let inverse_threshold = Grid::combine([&cos, &sin, &clutter], |[cos, sin, clutter]| {
        let contrast_squared = fraction * fraction * (cos * cos + sin * sin).sqrt();
        1.0 / (min_threshold * min_threshold + contrast_squared.max(clutter * clutter)).sqrt()
    })?;
    drop(clutter);

    let candidates = response.zip(&inverse_threshold, |response, inverse| {
        u8::from(response * inverse > MIN_CANDIDATE_RESPONSE)
    })?;
    let tap_distance = scale.to_samples(TANGENT_RADIUS_SPACINGS) / SIDE_TAP_WEIGHTS.len() as f32;
    let filters = build_tangent_filters(&candidates, [&cos, &sin], tap_distance)?;
    drop((cos, sin));
    for _ in 0..TANGENT_PASS_COUNT {
        let means: Vec<f32> =
            filters.iter().map(|filter| filter.compute_mean(&response.values)).collect();
        for (filter, mean) in filters.iter().zip(means) {
            response.values[filter.center] = mean;
        }
    }
    response.update(&inverse_threshold, |response, inverse| response * inverse);
    if options.traces_outlines {
        return response
            .blur_gaussian(ANTIALIAS_SIGMA_SAMPLES)?
            .map(|response| round_to_i32((response * 48.0).clamp(0.0, 127.0)) as i8);
    }
    // A faint line crosses the threshold with a low slope. Without a higher gain it would render gray.
    let units_per_spacing = scale.to_samples(128.0);
    response.blur_gaussian(ANTIALIAS_SIGMA_SAMPLES)?.zip(&inverse_threshold, |response, inverse| {
        let faintness = (min_threshold * inverse) * (min_threshold * inverse);
        let distance =
            (response - 1.0) * (BASE_DISTANCE_SPACINGS + FAINT_DISTANCE_SPACINGS * faintness);
        round_to_i32((distance * units_per_spacing).clamp(-128.0, 127.0)) as i8
    })
}

/// The taps of a one-dimensional filter along the edge tangent, as indices into a grid.
struct TangentFilter {
    center: usize,
    /// Each pair of taps is at `center ± offset`.
    offsets: [u32; SIDE_TAP_WEIGHTS.len()],
}

/// Returns a filter for each non-zero sample of `candidates`, with taps `tap_distance` samples apart. Near the grid's
/// border the taps are clamped symmetrically.
fn build_tangent_filters(
    candidates: &Grid<u8>,
    [cos, sin]: [&Grid; 2],
    tap_distance: f32,
) -> Result<Vec<TangentFilter>> {
    let (width, height) = (candidates.size.width as i32, candidates.size.height as i32);
    let candidate_count =
        vectorized!(candidates.values.iter().filter(|&&value| value != 0).count());
    let mut filters = allocate_capacity(candidate_count)?;
    let mut columns = vec![0; candidates.size.width];
    let [mut first, mut second, mut third] = [(); 3].map(|()| vec![0; candidates.size.width]);
    vectorized!(for y in 0..height {
        let directions = cos.row(y as isize).iter().zip(sin.row(y as isize));
        let offsets = first.iter_mut().zip(&mut second).zip(&mut third);
        for ((x, (&cos, &sin)), ((first, second), third)) in (0..width).zip(directions).zip(offsets)
        {
            // Half the double angle is the edge normal, and the tangent is perpendicular to it.
            let [normal_x, normal_y] = halve_angle(cos, sin);
            let clamp_step = |step: f32, limit: i32| round_to_i32(step).min(limit).max(-limit);
            let offset = |distance: f32| {
                let dy = clamp_step(normal_x * distance, y.min(height - 1 - y));
                (dy * width + clamp_step(-normal_y * distance, x.min(width - 1 - x))).unsigned_abs()
            };
            (*first, *second, *third) =
                (offset(tap_distance), offset(2.0 * tap_distance), offset(3.0 * tap_distance));
        }
        // Writing every column and advancing conditionally avoids an unpredictable branch.
        let mut count = 0;
        for (x, &is_candidate) in candidates.row(y as isize).iter().enumerate() {
            columns[count] = x;
            count += usize::from(is_candidate);
        }
        filters.extend(columns[..count].iter().map(|&x| TangentFilter {
            center: y as usize * width as usize + x,
            offsets: [first[x], second[x], third[x]],
        }));
    });
    Ok(filters)
}

impl TangentFilter {
    #[inline(always)]
    fn compute_mean(&self, values: &[f32]) -> f32 {
        let mut mean = CENTER_TAP_WEIGHT * values[self.center];
        for (&offset, weight) in self.offsets.iter().zip(&SIDE_TAP_WEIGHTS) {
            let [ahead, behind] = [self.center + offset as usize, self.center - offset as usize];
            // A tap on the light side of a slanted edge is negative, and must not cancel the line.
            mean += weight * (values[ahead].max(0.0) + values[behind].max(0.0));
        }
        mean
    }
}

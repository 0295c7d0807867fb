//! The CPU equivalent of shaders/texture.wgsl. Q12 is a fixed-point format with 12 fractional bits.

use super::footprint::{BLOCK_WIDTH, SurfaceSampler};
use super::mapping::Mapping;
use crate::backend::{Band, CpuKernel, Span};
use crate::error::Result;
use crate::math::round_to_i32;
use crate::runtime::{allocate_zeroed, vectorized};

/// Converts `length(rgb)`, in levels with 4 fractional bits, to a brightness in Q12 at a light factor of 1. The gain
/// itself has 13 fractional bits.
const BRIGHTNESS_GAIN: f32 = 1.732_050_8 * 0.33 / 255.0 / 16.0 * 4096.0 * 8192.0;

/// Fills each plane with its texels for the band's columns of the given row of the frame.
type RowSampler<'a> = Box<dyn FnMut(usize, &mut [Vec<u8>]) + 'a>;

pub(super) fn create_cpu_kernel<'a>(mapping: &'a Mapping, band: &'a Band) -> Result<CpuKernel<'a>> {
    let area = band.pixels.area;
    let plane_count = 3 * band.paint.count_coverage_planes();
    let padded_width = area.width.next_multiple_of(BLOCK_WIDTH);
    let mut texels: Vec<Vec<u8>> =
        (0..plane_count).map(|_| allocate_zeroed(padded_width)).collect::<Result<_>>()?;
    let mut sample_row: RowSampler = match mapping {
        Mapping::Screen(screen) => Box::new(move |y, texels| {
            for (plane_index, texels) in texels.iter_mut().enumerate() {
                screen.sample_screen(plane_index, area.left, y, &mut texels[..area.width]);
            }
        }),
        Mapping::Surface(surface) => {
            let uv_pass = band.pixels.passes.uv.as_ref().expect("a surface mapping has a UV pass");
            let mut sampler = SurfaceSampler::new(surface, uv_pass, band.pixels);
            Box::new(move |y, texels| sampler.sample_surface(y, texels))
        }
    };
    Ok(Box::new(move |span, coverage_planes| {
        if span.x == area.left {
            sample_row(span.y, &mut texels);
        }
        for (coverage, texels) in coverage_planes.iter_mut().zip(texels.as_chunks().0) {
            vectorized!(compute_paper_coverage(
                span,
                texels.each_ref().map(|plane| &plane[span.x - area.left..]),
                coverage
            ));
        }
    }))
}

/// Returns `floor(sqrt(value))` for `value < 2^24`, where the rounded float root is at most one too large.
#[inline(always)]
fn compute_integer_sqrt(value: u32) -> u32 {
    let estimate = round_to_i32((value as i32 as f32).sqrt()) as u32;
    estimate - u32::from(estimate * estimate > value)
}

/// Returns `lerp(lerp(heavy, medium, brightness), light, brightness)`. `brightness` is in Q12.
#[inline(always)]
fn cross_fade(light: u8, medium: u8, heavy: u8, brightness: u32) -> u8 {
    let dark = u32::from(heavy) * (4096 - brightness) + u32::from(medium) * brightness;
    ((dark * (4096 - brightness) + (u32::from(light) << 12) * brightness + (1 << 23)) >> 24) as u8
}

/// `texels` are the light, medium and heavy planes of one channel.
#[inline(always)]
fn compute_paper_coverage(span: &Span, texels: [&[u8]; 3], coverage: &mut [u8]) {
    let width = coverage.len();
    let [light, medium, heavy] = [&texels[0][..width], &texels[1][..width], &texels[2][..width]];
    let [red, green, blue] =
        [&span.planes[0][..width], &span.planes[1][..width], &span.planes[2][..width]];
    let light_factors = &span.light[..width];
    for index in 0..width {
        let [r, g, b] = [red[index], green[index], blue[index]].map(u32::from);
        // `length(rgb)`, with 4 fractional bits.
        let rgb_length = 2 * compute_integer_sqrt((r * r + g * g + b * b) * 64) + 1;
        let gain = round_to_i32(light_factors[index] * BRIGHTNESS_GAIN) as u32;
        let brightness = ((rgb_length * gain + 4096) >> 13).min(4096);
        coverage[index] = cross_fade(light[index], medium[index], heavy[index], brightness);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn integer_sqrt_is_exact_for_every_color() {
        for value in (0..=3 * 255 * 255u32).map(|length_squared| length_squared * 64) {
            assert_eq!(super::compute_integer_sqrt(value), value.isqrt());
        }
    }
}

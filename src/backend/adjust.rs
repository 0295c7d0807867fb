//! Adjusts the pixels that a kernel reads. The CPU equivalent of shaders/adjust.wgsl.

use super::{MAX_SPAN_WIDTH, Span};
use crate::geometry::{Area, Size};
use crate::math::round_to_i32;
use crate::raster::{
    Channels, MIN_NORMAL_LENGTH_SQUARED, Passes, composite_on_white, with_const_count,
};
use crate::runtime::vectorized;

const MAX_LIGHT_FACTOR: f32 = 100.0;

/// The adjustments of each pixel, in the order that they are applied. The default changes nothing.
#[derive(Clone)]
pub(crate) struct PixelAdjustments {
    /// The gray level, 0 or 255, on which transparent pixels are composited. `None` keeps the alpha.
    pub background: Option<u8>,
    /// A lookup table from input level to output level.
    pub level_table: Option<[u8; 256]>,
    /// The light factor before the normal and shadow passes scale it. It has been through `sanitize_float`.
    pub base_light: f32,
    /// The direction towards the light. Each component has been through `sanitize_float`.
    pub light_direction: [f32; 3],
    /// Whether the colors are multiplied by the light factor. If not, the kernel applies it.
    pub multiplies_by_light: bool,
    pub invert: bool,
}

impl Default for PixelAdjustments {
    fn default() -> Self {
        Self {
            background: None,
            level_table: None,
            base_light: 1.0,
            light_direction: [0.0, 0.0, 1.0],
            multiplies_by_light: false,
            invert: false,
        }
    }
}

/// Whole rows of a frame, or a part of one row.
#[derive(Clone, Copy)]
pub(crate) struct BandPixels<'a> {
    pub frame_size: Size,
    pub area: Area,
    pub channels: Channels,
    /// The interleaved samples of `area`.
    pub samples: &'a [u8],
    /// The passes of the whole frame.
    pub passes: &'a Passes,
    pub adjustments: &'a PixelAdjustments,
}

impl BandPixels<'_> {
    /// Adjusts the pixels, and passes each span to `visit`, in row-major order.
    pub fn for_each_span(&self, mut visit: impl FnMut(&Span)) {
        let Self { area, passes, adjustments, .. } = *self;
        let channel_count = self.channels.count();
        let color_count = self.channels.color_count();
        let mut planes = [[255; MAX_SPAN_WIDTH]; 4];
        let mut light = [adjustments.base_light; MAX_SPAN_WIDTH];
        for (y, row) in area.rows().zip(self.samples.chunks_exact(area.width * channel_count)) {
            let span_starts = area.columns().step_by(MAX_SPAN_WIDTH);
            for (x, samples) in span_starts.zip(row.chunks(MAX_SPAN_WIDTH * channel_count)) {
                let width = samples.len() / channel_count;
                with_const_count!(channel_count, N => vectorized!(deinterleave::<N>(samples, &mut planes)));
                if passes.normal.is_some() || passes.shadow.is_some() {
                    adjustments.compute_light(passes, x, y, &mut light[..width]);
                }
                let [colors @ .., alpha] = &mut planes;
                for plane in &mut colors[..color_count] {
                    adjustments.adjust_colors(&mut plane[..width], alpha, &light);
                }
                let alpha =
                    if adjustments.background.is_some() { &[255; MAX_SPAN_WIDTH] } else { &*alpha };
                let [red, green, blue] = [0, 1, 2].map(|channel| &colors[channel % color_count]);
                let light =
                    if adjustments.multiplies_by_light { &[1.0; MAX_SPAN_WIDTH] } else { &light };
                let planes = [red, green, blue, alpha].map(|plane| &plane[..width]);
                visit(&Span { x, y, planes, light: &light[..width] });
            }
        }
    }
}

/// Copies each of the `N` channels of `samples` to its own plane. Alpha always goes to the last plane.
#[inline(always)]
fn deinterleave<const N: usize>(samples: &[u8], planes: &mut [[u8; MAX_SPAN_WIDTH]; 4]) {
    for (index, pixel) in (0..MAX_SPAN_WIDTH).zip(samples.as_chunks::<N>().0) {
        for channel in 0..N {
            planes[if (N, channel) == (2, 1) { 3 } else { channel }][index] = pixel[channel];
        }
    }
}

/// Multiplies `light` by the Lambertian term `dot(normal, light_direction)`, except on the background.
#[inline(always)]
fn apply_normals(
    light: &mut [f32],
    normals: &[[f32; MAX_SPAN_WIDTH]; 3],
    light_direction: [f32; 3],
) {
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    for (index, light) in (0..MAX_SPAN_WIDTH).zip(light) {
        let normal = [normals[0][index], normals[1][index], normals[2][index]];
        let is_surface = dot(normal, normal) >= MIN_NORMAL_LENGTH_SQUARED;
        *light *= if is_surface { dot(normal, light_direction) } else { 1.0 };
    }
}

/// `background` is 0 or 255. Compositing on black is compositing the negative on white.
#[inline(always)]
fn composite_on_background(plane: &mut [u8], alpha: &[u8], background: u8) {
    for (level, &alpha) in plane.iter_mut().zip(alpha) {
        *level = composite_on_white(*level ^ !background, alpha) ^ !background;
    }
}

fn apply_level_table(plane: &mut [u8], level_table: &[u8; 256]) {
    for level in plane {
        *level = level_table[usize::from(*level)];
    }
}

#[inline(always)]
fn apply_light(plane: &mut [u8], light: &[f32]) {
    for (level, &light) in plane.iter_mut().zip(light) {
        *level = round_to_i32((f32::from(*level) * light).min(255.0)) as u8;
    }
}

impl PixelAdjustments {
    /// Fills `light` with `base_light * dot(normal, light_direction) * shadow`, clamped to `0..=MAX_LIGHT_FACTOR`,
    /// from column `x` of row `y`.
    fn compute_light(&self, passes: &Passes, x: usize, y: usize, light: &mut [f32]) {
        let width = light.len();
        let mut pass_planes = [[0.0; MAX_SPAN_WIDTH]; 3];
        light.fill(self.base_light);
        if let Some(pass) = &passes.normal {
            for (axis, plane) in pass_planes.iter_mut().enumerate() {
                pass.read_signed_channel(y, x, axis, &mut plane[..width]);
            }
            vectorized!(apply_normals(light, &pass_planes, self.light_direction));
        }
        if let Some(pass) = &passes.shadow {
            pass.read_channel(y, x, 0, &mut pass_planes[0][..width]);
            vectorized!(for (light, shadow) in light.iter_mut().zip(&pass_planes[0]) {
                *light *= shadow;
            });
        }
        vectorized!(for light in light.iter_mut() {
            *light = light.clamp(0.0, MAX_LIGHT_FACTOR);
        });
    }

    /// Applies every step to one color plane.
    fn adjust_colors(&self, plane: &mut [u8], alpha: &[u8], light: &[f32]) {
        if let Some(background) = self.background {
            vectorized!(composite_on_background(plane, alpha, background));
        }
        if let Some(level_table) = &self.level_table {
            apply_level_table(plane, level_table);
        }
        if self.multiplies_by_light {
            vectorized!(apply_light(plane, light));
        }
        if self.invert {
            for level in plane {
                *level = !*level;
            }
        }
    }
}

//! Anisotropic filtering over each pixel's UV footprint. The CPU equivalent of `sample_surface` in
//! shaders/texture.wgsl.
//!
//! Several trilinear taps along the footprint's major axis are averaged, so that minified strokes fade to their mean
//! instead of aliasing. Q12 and Q22 are fixed-point formats with 12 and 22 fractional bits.

use std::array::from_fn;

use super::surface::{MAX_MIP_LEVELS, MipChain, SurfaceMapping};
use crate::backend::BandPixels;
use crate::math::{ROUNDING_BIAS, round_to_i32};
use crate::raster::Pass;
use crate::runtime::vectorized;

const MAX_TAP_COUNT: f32 = 6.0;
const MAX_FOOTPRINT_TEXELS: f32 = 1e6;
const Q22_SCALE: f32 = (1 << 22) as f32;

/// The pixels that are filtered together. Each step is a loop over a block, so that it vectorizes.
pub(super) const BLOCK_WIDTH: usize = 32;
type Block<T> = [T; BLOCK_WIDTH];
type Vector = [f32; 2];
/// The u and v components of `uv`, of `uv_dx` and of `uv_dy`, in tiles.
type Footprints = [Block<f32>; 6];

#[inline(always)]
fn compute_length_squared([u, v]: Vector) -> f32 {
    u * u + v * v
}

/// Returns the indices before and after `index`. One that is outside `0..count` is mirrored.
fn get_neighbor_indices(index: usize, count: usize) -> [usize; 2] {
    let last = count - 1;
    [
        if index == 0 { last.min(1) } else { index - 1 },
        if index == last { index.max(1) - 1 } else { index + 1 },
    ]
}

/// Returns the shorter of the two one-sided differences, because the other may cross a UV seam.
#[inline(always)]
fn estimate_derivative(previous: Vector, current: Vector, next: Vector) -> Vector {
    let backward = [previous[0] - current[0], previous[1] - current[1]];
    let forward = [next[0] - current[0], next[1] - current[1]];
    let is_backward = compute_length_squared(backward) <= compute_length_squared(forward);
    [
        if is_backward { backward[0] } else { forward[0] },
        if is_backward { backward[1] } else { forward[1] },
    ]
}

/// Converts a coordinate in tiles to Q22, modulo one tile. Only the low 22 bits are significant.
#[inline(always)]
fn wrap_coordinate(coordinate: f32) -> u32 {
    let nearest_integer = (coordinate + ROUNDING_BIAS) - ROUNDING_BIAS;
    round_to_i32((coordinate - nearest_integer) * Q22_SCALE) as u32
}

/// Converts `position` from tiles in Q22 to texels in Q12, measured from the center of the first texel.
#[inline(always)]
fn to_texel_position(position: u32, texel_count: u32) -> u32 {
    let from_edge = (position >> 10 & 4095)
        .wrapping_mul(texel_count)
        .wrapping_add((position & 1023).wrapping_mul(texel_count) >> 10);
    let from_center = from_edge.wrapping_sub(2048);
    // A negative value has wrapped to a large one, so `min` adds one tile to it.
    from_center.min(from_center.wrapping_add(texel_count << 12))
}

/// Returns the texel at each of `indices`, and the one after it.
#[inline(always)]
fn gather_texel_pairs(texels: &[u32], indices: &Block<u32>) -> Block<[u32; 2]> {
    let mut pairs = [[0; 2]; BLOCK_WIDTH];
    let max_index = texels.len().checked_sub(2).expect("a mip level has at least 4 texels");
    for (pair, &index) in pairs.iter_mut().zip(indices) {
        // No index exceeds `max_index`, but the `min` eliminates the bounds check.
        pair.copy_from_slice(&texels[(index as usize).min(max_index)..][..2]);
    }
    pairs
}

/// Interpolates between the `upper` and `lower` texel pairs, and adds the result times `weight` to `sums`. The sums,
/// fractions and weights are in Q12.
#[inline(always)]
fn sample_bilinear(
    sums: &mut [Block<u32>; 3],
    [upper, lower]: [Block<[u32; 2]>; 2],
    [fraction_x, fraction_y, weight]: [&Block<u32>; 3],
) {
    let lerp = |from: u32, to: u32, fraction: u32| {
        (from << 12).wrapping_add(to.wrapping_sub(from).wrapping_mul(fraction))
    };
    for index in 0..BLOCK_WIDTH {
        for (byte, sums) in sums.iter_mut().enumerate() {
            let lerp_row = |[left, right]: [u32; 2]| {
                lerp(left >> (8 * byte) & 255, right >> (8 * byte) & 255, fraction_x[index])
            };
            let value =
                lerp(lerp_row(upper[index]), lerp_row(lower[index]), fraction_y[index]) >> 12;
            sums[index] += (value * weight[index]) >> 12;
        }
    }
}

/// The taps of each pixel of a block. They are evenly spaced around `center`.
#[derive(Default)]
struct Taps {
    count: Block<u32>,
    /// In tiles, in Q22.
    center: [Block<u32>; 2],
    /// Half the distance between two taps. In tiles, in Q22.
    half_stride: [Block<u32>; 2],
    level: Block<u32>,
    /// The weight of `level + 1`, in Q12.
    level_fraction: Block<u32>,
}

impl Taps {
    #[inline(always)]
    fn new(chain: &MipChain, footprints: &Footprints) -> Self {
        let mut taps = Self::default();
        let [width, height] = [chain.width as f32, chain.height as f32];
        for index in 0..BLOCK_WIDTH {
            let get_vector =
                |first: usize| [footprints[first][index], footprints[first + 1][index]];
            let [uv, uv_dx, uv_dy] = [get_vector(0), get_vector(2), get_vector(4)];
            let to_texels = |[u, v]: Vector| [u * width, v * height];
            let dx_squared = compute_length_squared(to_texels(uv_dx));
            let dy_squared = compute_length_squared(to_texels(uv_dy));
            let is_dx_major = dx_squared > dy_squared;
            let (major_squared, minor_squared) =
                if is_dx_major { (dx_squared, dy_squared) } else { (dy_squared, dx_squared) };
            let major_length = major_squared.sqrt().clamp(1.0, MAX_FOOTPRINT_TEXELS);
            let minor_length = minor_squared.sqrt().clamp(1.0, MAX_FOOTPRINT_TEXELS);
            let tap_count = (major_length / minor_length).min(MAX_TAP_COUNT).ceil();
            // The taps converge as the footprint shrinks to one texel, so that the filter is continuous there.
            let stride_scale = (major_length - 1.0).min(1.0) / (2.0 * tap_count);
            for axis in 0..2 {
                let major_axis = if is_dx_major { uv_dx[axis] } else { uv_dy[axis] };
                taps.center[axis][index] = wrap_coordinate(uv[axis]);
                taps.half_stride[axis][index] = wrap_coordinate(major_axis * stride_scale);
            }
            // The bits of a float are a piecewise linear log2: this is the level of detail, with 23 fractional bits.
            let level_of_detail =
                (major_length / tap_count).max(minor_length).to_bits().wrapping_sub(1f32.to_bits());
            taps.count[index] = round_to_i32(tap_count) as u32;
            taps.level[index] = level_of_detail >> 23;
            taps.level_fraction[index] = level_of_detail >> 11 & 4095;
        }
        taps
    }
}

/// Returns the mean of each pixel's taps, for each of the three planes of `chain`.
#[inline(always)]
fn sample_anisotropic(chain: &MipChain, texels: &[u32], taps: &Taps) -> [Block<u8>; 3] {
    let find_max = |values: &Block<u32>| values.iter().fold(0, |max, &value| value.max(max));
    let mut sums = [[0; BLOCK_WIDTH]; 3];
    // The second level is skipped if its weight is 0 in the whole block.
    for level_step in 0..1 + find_max(&taps.level_fraction).min(1) {
        let mut levels = [0; BLOCK_WIDTH];
        for index in 0..BLOCK_WIDTH {
            levels[index] = (taps.level[index] + level_step).min(chain.level_count - 1);
        }
        let mut level_offsets = [0; BLOCK_WIDTH];
        for index in 0..BLOCK_WIDTH {
            // The remainder eliminates the bounds check.
            level_offsets[index] = chain.level_offsets[levels[index] as usize % MAX_MIP_LEVELS];
        }
        for tap in 0..find_max(&taps.count) {
            let [mut upper, mut lower, mut fraction_x, mut fraction_y, mut weight] =
                [[0; BLOCK_WIDTH]; 5];
            for index in 0..BLOCK_WIDTH {
                let scale_to_level = |length: u32| ((length - 1) >> (levels[index] % 32)) + 1;
                let width = scale_to_level(chain.width);
                let height = scale_to_level(chain.height);
                let half_stride_count = (2 * tap + 1).wrapping_sub(taps.count[index]);
                let compute_position = |axis: usize| {
                    taps.center[axis][index]
                        .wrapping_add(taps.half_stride[axis][index].wrapping_mul(half_stride_count))
                };
                let x = to_texel_position(compute_position(0), width);
                // v increases towards the top of the texture.
                let y = to_texel_position(compute_position(1).wrapping_neg(), height);
                upper[index] = level_offsets[index] + (y >> 12) * (width + 1) + (x >> 12);
                lower[index] = upper[index] + width + 1;
                fraction_x[index] = x & 4095;
                fraction_y[index] = y & 4095;
                let level_fraction = taps.level_fraction[index];
                let level_weight =
                    if level_step == 0 { 4096 - level_fraction } else { level_fraction };
                weight[index] = if tap < taps.count[index] { level_weight } else { 0 };
            }
            sample_bilinear(
                &mut sums,
                [gather_texel_pairs(texels, &upper), gather_texel_pairs(texels, &lower)],
                [&fraction_x, &fraction_y, &weight],
            );
        }
    }
    let mut means = [[0; BLOCK_WIDTH]; 3];
    for byte in 0..3 {
        for index in 0..BLOCK_WIDTH {
            let tap_weight = round_to_i32(4096.0 / taps.count[index] as i32 as f32) as u32;
            means[byte][index] = ((sums[byte][index] * tap_weight + (1 << 23)) >> 24) as u8;
        }
    }
    means
}

/// The band's columns of one row of the UV pass.
struct UvRow {
    y: Option<usize>,
    /// The u and v planes, in tiles. They include one neighbor on each side, and are padded by a block.
    planes: [Vec<f32>; 2],
}

pub(super) struct SurfaceSampler<'a> {
    surface: &'a SurfaceMapping,
    uv_pass: &'a Pass,
    pixels: BandPixels<'a>,
    /// A ring buffer, indexed by `y % 3`.
    uv_rows: [UvRow; 3],
}

impl<'a> SurfaceSampler<'a> {
    pub fn new(surface: &'a SurfaceMapping, uv_pass: &'a Pass, pixels: BandPixels<'a>) -> Self {
        let padded_width = pixels.area.width + 2 + BLOCK_WIDTH;
        let uv_rows = from_fn(|_| UvRow { y: None, planes: from_fn(|_| vec![0.0; padded_width]) });
        Self { surface, uv_pass, pixels, uv_rows }
    }

    /// Reads row `y` into `uv_rows`, unless it is already there.
    fn read_uvs(&mut self, y: usize) {
        let row = &mut self.uv_rows[y % 3];
        if row.y.replace(y) == Some(y) {
            return;
        }
        let BandPixels { area, frame_size, .. } = self.pixels;
        let [left_neighbor, _] = get_neighbor_indices(area.left, frame_size.width);
        let [_, right_neighbor] = get_neighbor_indices(area.columns().end - 1, frame_size.width);
        for (axis, plane) in row.planes.iter_mut().enumerate() {
            self.uv_pass.read_channel(y, left_neighbor, axis, &mut plane[..1]);
            self.uv_pass.read_channel(y, area.left, axis, &mut plane[1..][..area.width]);
            self.uv_pass.read_channel(y, right_neighbor, axis, &mut plane[1 + area.width..][..1]);
            let tiles_per_uv = self.surface.tiles_per_uv[axis];
            for coordinate in plane {
                *coordinate *= tiles_per_uv;
            }
        }
    }

    /// Fills each plane of `texels` for the band's columns of row `y`. The planes are padded to whole blocks.
    pub fn sample_surface(&mut self, y: usize, texels: &mut [Vec<u8>]) {
        let BandPixels { area, frame_size, .. } = self.pixels;
        let [y_above, y_below] = get_neighbor_indices(y, frame_size.height);
        for row in [y_above, y, y_below] {
            self.read_uvs(row);
        }
        let [u_per_pixel, v_per_pixel] = self.surface.tiles_per_pixel;
        vectorized!(for start in (0..area.width).step_by(BLOCK_WIDTH) {
            let get_block = |y: usize, offset: usize| -> [&Block<f32>; 2] {
                let planes = self.uv_rows[y % 3].planes.each_ref();
                planes.map(|plane| &plane[start + offset..].as_chunks().0[0])
            };
            let [left, center, right] = [get_block(y, 0), get_block(y, 1), get_block(y, 2)];
            let [above, below] = [get_block(y_above, 1), get_block(y_below, 1)];
            let mut footprints: Footprints = [[0.0; BLOCK_WIDTH]; 6];
            for index in 0..BLOCK_WIDTH {
                let get_uv = |[u, v]: [&Block<f32>; 2]| [u[index], v[index]];
                let uv = get_uv(center);
                let uv_dx = estimate_derivative(get_uv(left), uv, get_uv(right));
                let uv_dy = estimate_derivative(get_uv(above), uv, get_uv(below));
                let on_surface = [uv[0], uv[1], uv_dx[0], uv_dx[1], uv_dy[0], uv_dy[1]];
                let screen_u = ((area.left + start + index) as i32 as f32 + 0.5) * u_per_pixel;
                let screen_v = ((frame_size.height - y) as f32 - 0.5) * v_per_pixel;
                let on_screen = [screen_u, screen_v, u_per_pixel, 0.0, 0.0, v_per_pixel];
                // A zero UV with a zero derivative is the background, which uses screen coordinates.
                let has_zero_derivative =
                    (compute_length_squared(uv_dx) == 0.0) | (compute_length_squared(uv_dy) == 0.0);
                let is_background = (uv[0] == 0.0) & (uv[1] == 0.0) & has_zero_derivative;
                for component in 0..6 {
                    footprints[component][index] =
                        if is_background { on_screen[component] } else { on_surface[component] };
                }
            }
            for chain in &self.surface.mip_chains {
                let taps = Taps::new(chain, &footprints);
                let means = sample_anisotropic(chain, &self.surface.texels, &taps);
                for (&plane_index, means) in chain.plane_indices.iter().zip(&means) {
                    texels[plane_index as usize][start..][..BLOCK_WIDTH].copy_from_slice(means);
                }
            }
        });
    }
}

//! Deterministic hashing and value noise: the same values on every machine and in every release.

use glam::Vec2;

use crate::math::{lerp, round_to_i32, smoothstep};

/// Hashes `key` with `seed`, using MurmurHash3's finalizer.
#[inline(always)]
pub(crate) fn hash(seed: u32, key: u32) -> u32 {
    let mut bits = seed ^ key.wrapping_mul(0x9e37_79b9);
    bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}

/// Maps the top 24 bits of `hash` to `[0, 1)`.
#[inline(always)]
pub(crate) fn hash_to_unit_float(hash: u32) -> f32 {
    (hash >> 8) as i32 as f32 / (1 << 24) as f32
}

/// Returns value noise in `[0, 1]` with one lattice cell per unit, repeating every `period` units. `x` and `y` must be
/// in `[0, period)`.
#[inline(always)]
pub(crate) fn sample_periodic_noise(seed: u32, [x, y]: [f32; 2], period: u32) -> f32 {
    let (column, row) = (x as u32, y as u32);
    let wrap =
        |coordinate: u32| if coordinate >= period { coordinate - period } else { coordinate };
    let corner = |dx, dy| [wrap(column + dx), wrap(row + dy)];
    interpolate_lattice(seed, corner, Vec2::new(x - column as f32, y - row as f32))
}

/// Returns non-periodic value noise in `[0, 1]` with one lattice cell per unit. `position` may be negative.
#[inline(always)]
pub(crate) fn sample_value_noise(seed: u32, position: Vec2) -> f32 {
    let [column, row] =
        position.floor().to_array().map(|coordinate| round_to_i32(coordinate) as u32);
    interpolate_lattice(
        seed,
        |dx, dy| [column.wrapping_add(dx), row.wrapping_add(dy)],
        position - position.floor(),
    )
}

/// `corner` maps an offset of 0 or 1 on each axis to a lattice point.
#[inline(always)]
fn interpolate_lattice(seed: u32, corner: impl Fn(u32, u32) -> [u32; 2], fraction: Vec2) -> f32 {
    let value = |dx, dy| {
        let [column, row] = corner(dx, dy);
        hash_to_unit_float(hash(seed, column ^ row.rotate_left(16)))
    };
    let (weight_x, weight_y) = (smoothstep(0.0, 1.0, fraction.x), smoothstep(0.0, 1.0, fraction.y));
    lerp(
        lerp(value(0, 0), value(1, 0), weight_x),
        lerp(value(0, 1), value(1, 1), weight_x),
        weight_y,
    )
}

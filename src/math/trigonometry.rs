//! Polynomial approximations that vectorize and give the same bits on every processor. A turn is 2π radians.

use crate::math::round_to_i32;

/// Approximates `sin(2π * turns)` with a refined parabola. The absolute error is at most 0.0011.
#[inline(always)]
pub(crate) fn sin_turns(turns: f32) -> f32 {
    let t = turns - round_to_i32(turns) as f32;
    let parabola = t * (8.0 - 16.0 * t.abs());
    parabola * (0.775 + 0.225 * parabola.abs())
}

#[inline(always)]
pub(crate) fn cos_turns(turns: f32) -> f32 {
    sin_turns(turns + 0.25)
}

/// Approximates `atan2(y, x)` in turns, in `[-0.5, 0.5]`. The absolute error is under 0.0017 turns.
#[inline(always)]
pub(crate) fn compute_angle_turns(x: f32, y: f32) -> f32 {
    let (abs_x, abs_y) = (x.abs(), y.abs());
    let ratio = (abs_y - abs_x) / (abs_y + abs_x + 1e-30);
    let first_quadrant_angle = 0.125 + ratio * (0.156_24 - 0.031_24 * ratio * ratio);
    (if x < 0.0 { 0.5 - first_quadrant_angle } else { first_quadrant_angle }).copysign(y)
}

/// Returns the unit vector at half the angle of `(cos, sin)`, which need not be normalized.
#[inline(always)]
pub(crate) fn halve_angle(cos: f32, sin: f32) -> [f32; 2] {
    let half_cos = 0.5 * cos / hypot(cos, sin).max(1e-12);
    [(0.5 + half_cos).max(0.0).sqrt(), (0.5 - half_cos).max(0.0).sqrt().copysign(sin)]
}

#[inline(always)]
pub(crate) fn hypot(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f32::consts::TAU;

    /// Returns angles from -3 to 3 turns.
    fn list_turns() -> impl Iterator<Item = f32> {
        (-3000..=3000).map(|step| step as f32 / 1000.0)
    }

    #[test]
    fn sine_and_cosine_match_libm() {
        for turns in list_turns() {
            let (expected_sin, expected_cos) = libm::sincosf(TAU * turns);
            assert!((sin_turns(turns) - expected_sin).abs() <= 0.0011, "sine of {turns} turns");
            assert!((cos_turns(turns) - expected_cos).abs() <= 0.0011, "cosine of {turns} turns");
        }
    }

    #[test]
    fn vector_angle_matches_libm_at_any_length() {
        for turns in list_turns() {
            let (sin, cos) = libm::sincosf(TAU * turns);
            for length in [1e-6, 1.0, 1e6] {
                let (x, y) = (length * cos, length * sin);
                let error = compute_angle_turns(x, y) - libm::atan2f(y, x) / TAU;
                assert!(error.abs() < 0.0017, "error of {error} turns at ({x}, {y})");
            }
        }
    }

    #[test]
    fn half_angle_matches_libm() {
        for turns in list_turns().filter(|turns| turns.abs() < 0.5) {
            let (sin, cos) = libm::sincosf(TAU * turns);
            let (expected_y, expected_x) = libm::sincosf(0.5 * TAU * turns);
            let [x, y] = halve_angle(3.0 * cos, 3.0 * sin);
            assert!(hypot(x - expected_x, y - expected_y) < 1e-4, "half of {turns} turns");
        }
    }
}

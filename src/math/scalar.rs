//! Rounding, interpolation and clamping of scalars.

/// Rounds a length half up, to at least one pixel.
pub(crate) fn round_length(pixels: f64) -> usize {
    ((pixels + 0.5) as usize).max(1)
}

/// 1.5 × 2²³. The `f32` values near this bias are 1 apart, so adding it rounds to an integer.
pub(crate) const ROUNDING_BIAS: f32 = 12_582_912.0;

/// Rounds a value of magnitude under 2²², ties to even.
///
/// Adding [`ROUNDING_BIAS`] leaves the integer in the low bits. Unlike `as`, which must saturate, it vectorises.
#[inline(always)]
pub(crate) fn round_to_i32(value: f32) -> i32 {
    (value + ROUNDING_BIAS).to_bits().wrapping_sub(ROUNDING_BIAS.to_bits()) as i32
}

#[inline(always)]
pub(crate) fn lerp(from: f32, to: f32, fraction: f32) -> f32 {
    from * (1.0 - fraction) + to * fraction
}

/// Hermite interpolation from 0 at `low` to 1 at `high`.
#[inline(always)]
pub(crate) fn smoothstep(low: f32, high: f32, value: f32) -> f32 {
    let t = ((value - low) * (1.0 / (high - low))).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// [`smoothstep`] from 0 at `from` to 1 at `to`. `from` may be greater than `to`.
#[inline(always)]
pub(crate) fn smoothstep_range([from, to]: [f32; 2], value: f32) -> f32 {
    smoothstep(from, to, value)
}

/// Returns 0 if `value` is NaN or its magnitude is outside `[2⁻²⁴, 2²⁰]`, so that a kernel's arithmetic can neither
/// underflow nor overflow.
#[inline(always)]
pub(crate) fn sanitize_float(value: f32) -> f32 {
    if (value.abs() >= 1.0 / 16_777_216.0) & (value.abs() <= 1_048_576.0) { value } else { 0.0 }
}

/// Returns `value * limit / (limit + abs(value))`, which is always inside `(-limit, limit)`.
#[inline(always)]
pub(crate) fn soft_clip(value: f32, limit: f32) -> f32 {
    value * limit / (limit + value.abs())
}

/// Returns the value that `fraction` of `values` are below, or 0 if there are none. `fraction` must be under 1.
pub(crate) fn select_quantile(mut values: Vec<f32>, fraction: f32) -> f32 {
    let index = (fraction * values.len() as f32) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(index, f32::total_cmp).1 }
}

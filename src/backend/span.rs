//! The input of a CPU kernel: a part of one row of adjusted pixels.

/// In pixels. It is small enough for the planes of a span to stay in the L1 cache.
pub(crate) const MAX_SPAN_WIDTH: usize = 2048;

/// Consecutive adjusted pixels, from column `x` of row `y` of the frame. All slices have the same length.
pub(crate) struct Span<'a> {
    pub x: usize,
    pub y: usize,
    /// Red, green, blue and alpha.
    pub planes: [&'a [u8]; 4],
    /// The light factor that the kernel is to apply. It is 1.0 if `planes` have already been multiplied by it.
    pub light: &'a [f32],
}

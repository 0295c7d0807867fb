//! The parameters of the `lines` kernel.

/// The index of the first set whose lines descend from left to right.
pub(super) const FALLING_SET: usize = 0;
/// The index of the first set whose lines ascend from left to right.
pub(super) const RISING_SET: usize = 1;

/// Four sets of parallel lines. Set `index + 2` is set `index`, shifted by half of `spacing`.
///
/// It has the layout of `Diagonals` in shaders/lines.wgsl.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub(super) struct Diagonals {
    /// The period of a set, in pixels along a row.
    pub spacing: u32,
    /// The width of a line, in pixels along a row.
    pub width: u32,
    /// The argument of `compute_luminance`, as 0 or 1.
    pub uses_luma: u32,
    /// Each set is drawn where the result of `compute_luminance` is below its threshold.
    pub thresholds: [u32; 4],
}

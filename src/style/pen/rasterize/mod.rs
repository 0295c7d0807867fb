//! Rasterizes the strokes of one ink, with identical integer arithmetic on the CPU and in `shaders/pen.wgsl`.
//!
//! `marks` splits each stroke into rectangles and discs, `binning` sorts those by position, and `kernel` packs them for
//! the GPU. Both kernels look up a mark's coverage of a pixel in `coverage_table`.
//!
//! Here a sample is one of a pixel's 256 coverage samples, not a cell of the fine grid. Integer lengths are in 1/256
//! pixel, and cosines and sines in 1/4096, unless a comment says otherwise.

mod binning;
mod coverage_table;
mod cpu_kernel;
mod kernel;
mod marks;

pub(super) use binning::BinnedMarks;

//! The input of a backend: a band of pixels, a style's kernel, and the paint.

use super::{BandPixels, Paint, Span};
use crate::error::Result;
use crate::geometry::Area;

/// A style's shader and CPU kernel, with the data that they read for one frame.
///
/// The value of a pixel must not depend on the band that contains it.
#[cfg_attr(
    not(feature = "gpu"),
    expect(dead_code, reason = "only the GPU uses the first four methods")
)]
pub(crate) trait Kernel: Send + Sync {
    /// The text of the style's file in `shaders/`.
    fn shader_source(&self) -> &'static str;

    /// Returns the approximate size of the GPU data for the whole frame.
    fn estimate_packed_bytes(&self) -> Result<usize>;

    /// Returns whether the GPU data for a band is smaller than the frame's, and at most a few bytes per pixel.
    fn supports_partial_upload(&self) -> bool;

    /// Appends the buffer that the shader declares at binding 1. It must be valid for the pixels of `area`.
    fn pack_gpu_data(&self, area: Area, words: &mut Vec<u32>) -> Result<()>;

    /// Returns the CPU equivalent of the shader, for the spans of `band`.
    fn create_cpu_kernel<'a>(&'a self, band: &'a Band) -> Result<CpuKernel<'a>>;
}

/// Computes the paper coverage of each pixel of a span: one plane for gray, or three for color.
pub(crate) type CpuKernel<'a> = Box<dyn FnMut(&Span, &mut [&mut [u8]]) + 'a>;

/// A kernel, with its data on the GPU after the first use there. Dropping it frees that buffer.
pub(crate) struct CachedKernel {
    pub kernel: Box<dyn Kernel>,
    #[cfg(feature = "gpu")]
    pub(super) gpu_buffer: super::gpu::ResidentBuffer,
}

impl CachedKernel {
    pub fn new(kernel: impl Kernel + 'static) -> Self {
        Self {
            kernel: Box::new(kernel),
            #[cfg(feature = "gpu")]
            gpu_buffer: Default::default(),
        }
    }
}

/// One unit of work for a backend.
pub(crate) struct Band<'a> {
    pub pixels: BandPixels<'a>,
    pub kernel: &'a CachedKernel,
    pub paint: Paint,
}

impl Band<'_> {
    pub fn compute_output_bytes(&self) -> usize {
        self.paint.packing.compute_row_bytes(self.pixels.area.width) * self.pixels.area.height
    }
}

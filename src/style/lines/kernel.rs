//! Implements the kernel and the scene of `lines`.

use std::sync::Arc;

use super::center_lines::trace_center_lines;
use super::cpu_kernel::create_cpu_kernel;
use super::diagonals::Diagonals;
use crate::backend::{Band, BandPixels, CachedKernel, CpuKernel, Kernel};
use crate::error::Result;
use crate::geometry::{Area, InkPaths};
use crate::runtime::Parallelism;
use crate::style::interface::InkScene;

impl Kernel for Diagonals {
    fn shader_source(&self) -> &'static str {
        include_str!("../../../shaders/lines.wgsl")
    }

    fn estimate_packed_bytes(&self) -> Result<usize> {
        Ok(size_of::<Self>())
    }

    fn supports_partial_upload(&self) -> bool {
        false
    }

    fn pack_gpu_data(&self, _: Area, words: &mut Vec<u32>) -> Result<()> {
        words.extend(bytemuck::cast::<_, [u32; 7]>(*self));
        Ok(())
    }

    fn create_cpu_kernel<'a>(&'a self, band: &'a Band) -> Result<CpuKernel<'a>> {
        Ok(create_cpu_kernel(self, band))
    }
}

impl InkScene for Diagonals {
    fn into_kernel(self: Box<Self>, _: Parallelism) -> Result<Arc<CachedKernel>> {
        Ok(Arc::new(CachedKernel::new(*self)))
    }

    fn trace_paths(self: Box<Self>, pixels: BandPixels, _: Parallelism) -> Result<InkPaths> {
        trace_center_lines(&self, pixels)
    }
}

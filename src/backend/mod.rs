//! Runs a style's kernel over the bands of a frame, on a GPU or on the CPU. It depends on no style.
//!
//! A kernel computes the paper coverage of each pixel, from 0 (all ink) to 255 (all paper).

mod accelerator;
mod adjust;
mod band;
mod cpu;
mod device;
mod dispatcher;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod overprint;
mod paint;
mod selection;
mod self_test;
mod span;

pub(crate) use adjust::{BandPixels, PixelAdjustments};
pub(crate) use band::{Band, CachedKernel, CpuKernel, Kernel};
pub use device::{AdapterReport, DeviceChoice, DeviceReport, Traffic};
pub(crate) use dispatcher::{Backend, test_devices};
#[cfg(all(test, feature = "gpu"))]
pub(crate) use gpu::kernel_has_dynamic_vector_store;
pub(crate) use overprint::{overprint_plates, paint_coverage};
pub(crate) use paint::{CoverageKind, Packing, Paint};
pub(crate) use self_test::{SelfTest, TestCase, TestCaseVisitor};
pub(crate) use span::{MAX_SPAN_WIDTH, Span};

#[cfg(test)]
mod tests;

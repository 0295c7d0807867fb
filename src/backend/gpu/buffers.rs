//! The GPU buffers that are reused from one band to the next.

use std::sync::OnceLock;

use wgpu::{Buffer, BufferDescriptor, BufferUsages, Device};

use crate::error::Result;

/// A kernel's data for the whole frame. The first band that needs it uploads it.
pub(in crate::backend) type ResidentBuffer = OnceLock<Result<Buffer>>;

/// The buffers of one band in flight.
#[derive(Default)]
pub(super) struct BandBuffers {
    pub input: GrowableBuffer,
    /// The band's region of the kernel data, if the whole is too large for a [`ResidentBuffer`].
    pub partial_kernel_data: GrowableBuffer,
    pub output: GrowableBuffer,
    pub readback: GrowableBuffer,
}

/// A buffer that grows to the largest size requested so far.
#[derive(Default)]
pub(super) struct GrowableBuffer(Option<Buffer>);

impl GrowableBuffer {
    /// Returns a buffer of at least `byte_count` bytes, with undefined contents. `usage` must be the same in each call.
    pub fn reserve(&mut self, device: &Device, usage: BufferUsages, byte_count: usize) -> Buffer {
        let size = byte_count as u64;
        self.0.take_if(|buffer| buffer.size() < size);
        let descriptor = BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.0.get_or_insert_with(|| device.create_buffer(&descriptor)).clone()
    }
}

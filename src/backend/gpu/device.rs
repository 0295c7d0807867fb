//! Rasterizes a band on a GPU: uploads it, dispatches its shader, and reads the packed output back.
//!
//! Each calling thread waits only for its own submission, so the upload, compute and readback of different bands
//! overlap.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;

use wgpu::{Buffer, BufferUsages};

use super::adapters::format_adapter_name;
use super::buffers::{BandBuffers, GrowableBuffer};
use super::layout::{BandLayout, Section, WORD_BYTES};
use super::shader::PipelineCache;
use crate::backend::accelerator::Accelerator;
use crate::backend::{Band, Traffic, cpu};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::geometry::Area;
use crate::runtime::lock;

/// The invocations in a workgroup. It equals `WORKGROUP_SIZE` in shaders/paint.wgsl.
const WORKGROUP_SIZE: usize = 64;
/// The width of a dispatch. Every device allows 65,535 workgroups in each dimension.
const MAX_WORKGROUPS_PER_ROW: usize = 1024;
/// A band takes milliseconds, so only a hung driver reaches this.
const GPU_TIMEOUT: Duration = Duration::from_secs(120);
/// From this size on, each band uploads only its region of the kernel data, if the kernel supports that.
const PARTIAL_UPLOAD_THRESHOLD_BYTES: usize = 48 << 20;

pub(super) struct Gpu {
    name: String,
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    pipelines: PipelineCache,
    idle_buffers: Mutex<Vec<BandBuffers>>,
    /// The first error that the driver reported. Error scopes are per thread, and do not catch a lost device.
    driver_error: Arc<OnceLock<String>>,
    next_dispatch_id: AtomicU32,
    traffic: Mutex<Traffic>,
}

impl Accelerator for Gpu {
    fn name(&self) -> &str {
        &self.name
    }

    fn rasterize(&self, band: &Band, output: &mut [u8]) -> Result<()> {
        let mut buffers = lock(&self.idle_buffers).pop().unwrap_or_default();
        let result = catch_panic(ErrorKind::Device, || self.run_shader(band, &mut buffers, output));
        // A driver error is the root cause of any other.
        self.driver_error
            .get()
            .map_or(result, |message| Err(to_device_error(message)))
            .map_err(|cause| build_adapter_error(&self.name, cause))?;
        lock(&self.idle_buffers).push(buffers);
        Ok(())
    }

    fn get_traffic(&self) -> Traffic {
        *lock(&self.traffic)
    }
}

impl Gpu {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let name = format_adapter_name(adapter);
        let request_device = || {
            let wgpu::Limits { max_buffer_size, max_storage_buffer_binding_size, .. } =
                adapter.limits();
            let required_limits = wgpu::Limits {
                max_buffer_size,
                max_storage_buffer_binding_size,
                ..wgpu::Limits::downlevel_defaults()
            };
            let memory_hints = wgpu::MemoryHints::MemoryUsage;
            let descriptor =
                wgpu::DeviceDescriptor { required_limits, memory_hints, ..Default::default() };
            pollster::block_on(adapter.request_device(&descriptor)).map_err(to_device_error)
        };
        let (device, queue) = catch_panic(ErrorKind::Device, request_device)
            .map_err(|cause| build_adapter_error(&name, cause))?;
        let driver_error = Arc::new(OnceLock::new());
        device.on_uncaptured_error({
            let driver_error = Arc::clone(&driver_error);
            Arc::new(move |error| drop(driver_error.set(error.to_string())))
        });
        device.set_device_lost_callback({
            let driver_error = Arc::clone(&driver_error);
            move |_, cause| drop(driver_error.set(format!("device lost: {cause}")))
        });
        Ok(Self {
            name,
            device,
            queue,
            pipelines: PipelineCache::default(),
            idle_buffers: Mutex::default(),
            driver_error,
            // A new buffer is zeroed, so the id 0 would not prove that the shader ran.
            next_dispatch_id: AtomicU32::new(1),
            traffic: Mutex::default(),
        })
    }

    pub fn reset_traffic(&self) {
        *lock(&self.traffic) = Traffic::default();
    }

    /// Falls back to the CPU if the kernel data does not fit in a buffer.
    fn run_shader(&self, band: &Band, buffers: &mut BandBuffers, output: &mut [u8]) -> Result<()> {
        let Some(kernel_data) = self.upload_kernel_data(band, &mut buffers.partial_kernel_data)?
        else {
            return cpu::rasterize(band, output);
        };
        let BandLayout { header, sections, byte_count, invocation_count } =
            BandLayout::new(band, self.next_dispatch_id.fetch_add(1, Relaxed));
        let sections = std::iter::once(vec![bytemuck::bytes_of(&header)]).chain(sections);
        let input = self.upload_sections(&mut buffers.input, byte_count, sections)?;

        let stride_bytes = WORD_BYTES * header.stride_words as usize;
        let output_bytes = stride_bytes * header.height as usize + size_of_val(&header.dispatch_id);
        let output_usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let gpu_output = buffers.output.reserve(&self.device, output_usage, output_bytes);
        let readback_usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let readback = buffers.readback.reserve(&self.device, readback_usage, output_bytes);

        let mut encoder = self.encode_dispatch(
            &self.pipelines.get_or_compile(&self.device, band),
            [&input, &kernel_data, &gpu_output],
            invocation_count.div_ceil(WORKGROUP_SIZE),
        );
        encoder.copy_buffer_to_buffer(&gpu_output, 0, &readback, 0, output_bytes as u64);
        self.submit_and_map(encoder, &readback, output_bytes)?;

        let view = readback.get_mapped_range(..output_bytes as u64).map_err(to_device_error)?;
        if !view.ends_with(&header.dispatch_id.to_le_bytes()) {
            return Err(to_device_error("the shader did not run"));
        }
        let row_bytes = band.paint.packing.compute_row_bytes(band.pixels.area.width);
        for (row, padded_row) in output.chunks_exact_mut(row_bytes).zip(view.chunks(stride_bytes)) {
            row.copy_from_slice(&padded_row[..row_bytes]);
        }
        drop(view);
        readback.unmap();
        let mut traffic = lock(&self.traffic);
        traffic.received += output_bytes as u64;
        traffic.dispatch_count += 1;
        Ok(())
    }

    /// Returns a buffer with the kernel data for `band`, or `None` if that exceeds the device's buffer size limit.
    fn upload_kernel_data(
        &self,
        band: &Band,
        partial_buffer: &mut GrowableBuffer,
    ) -> Result<Option<Buffer>> {
        let kernel = &band.kernel.kernel;
        let limits = self.device.limits();
        let max_bytes = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size) as usize;
        let upload_area = |buffer: &mut _, area| {
            let mut words = Vec::new();
            kernel.pack_gpu_data(area, &mut words)?;
            let bytes = bytemuck::cast_slice(&words);
            self.upload_sections(buffer, bytes.len(), [vec![bytes]])
        };
        let frame_bytes = kernel.estimate_packed_bytes()?;
        if frame_bytes >= PARTIAL_UPLOAD_THRESHOLD_BYTES && kernel.supports_partial_upload() {
            lock(&self.traffic).partial_upload_count += 1;
            return upload_area(partial_buffer, band.pixels.area).map(Some);
        }
        if frame_bytes > max_bytes {
            return Ok(None);
        }
        let frame_area = Area::from_size(band.pixels.frame_size);
        let upload_frame = || upload_area(&mut GrowableBuffer::default(), frame_area);
        band.kernel.gpu_buffer.get_or_init(upload_frame).clone().map(Some)
    }

    /// Writes `sections`, each aligned to a word, to the first `byte_count` bytes of `buffer`.
    fn upload_sections<'a>(
        &self,
        buffer: &mut GrowableBuffer,
        byte_count: usize,
        sections: impl IntoIterator<Item = Section<'a>>,
    ) -> Result<Buffer> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let buffer = buffer.reserve(&self.device, usage, byte_count);
        let mut staging = wgpu::BufferSize::new(byte_count as u64)
            .and_then(|size| self.queue.write_buffer_with(&buffer, 0, size))
            .ok_or_else(|| {
                to_device_error(format!("cannot allocate a staging buffer of {byte_count} bytes"))
            })?;
        let mut offset = 0usize;
        for section in sections {
            offset = offset.next_multiple_of(WORD_BYTES);
            for chunk in section {
                staging.slice(offset..offset + chunk.len()).copy_from_slice(chunk);
                offset += chunk.len();
            }
        }
        lock(&self.traffic).sent += byte_count as u64;
        Ok(buffer)
    }

    /// `buffers` are bindings 0, 1 and 2.
    fn encode_dispatch(
        &self,
        pipeline: &wgpu::ComputePipeline,
        buffers: [&Buffer; 3],
        workgroup_count: usize,
    ) -> wgpu::CommandEncoder {
        let entries = [0, 1, 2].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: buffers[binding as usize].as_entire_binding(),
        });
        let bind_group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut compute_pass = encoder.begin_compute_pass(&Default::default());
        compute_pass.set_pipeline(pipeline);
        compute_pass.set_bind_group(0, &bind_group, &[]);
        compute_pass.dispatch_workgroups(
            workgroup_count.min(MAX_WORKGROUPS_PER_ROW) as u32,
            workgroup_count.div_ceil(MAX_WORKGROUPS_PER_ROW) as u32,
            1,
        );
        drop(compute_pass);
        encoder
    }

    /// Submits `encoder`, and waits until the first `byte_count` bytes of `readback` are mapped.
    fn submit_and_map(
        &self,
        encoder: wgpu::CommandEncoder,
        readback: &Buffer,
        byte_count: usize,
    ) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        let send_result = move |result| drop(sender.send(result));
        encoder.map_buffer_on_submit(
            readback,
            wgpu::MapMode::Read,
            ..byte_count as u64,
            send_result,
        );
        let submission = self
            .queue
            .submit([encoder.finish()])
            .ok_or_else(|| to_device_error("GPU queue submission failed"))?;
        let poll_type =
            wgpu::PollType::Wait { submission_index: Some(submission), timeout: Some(GPU_TIMEOUT) };
        self.device.poll(poll_type).map_err(to_device_error)?;
        receiver.recv_timeout(GPU_TIMEOUT).map_err(to_device_error)?.map_err(to_device_error)
    }
}

/// Joins the lines of `cause`, because a driver's message can have several.
fn to_device_error(cause: impl ToString) -> Error {
    let message = cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    Error::new(ErrorKind::Device, message)
}

fn build_adapter_error(adapter_name: &str, cause: Error) -> Error {
    Error::new(
        ErrorKind::Device,
        format!("{adapter_name} failed ({cause}); --device cpu gives the same pixels"),
    )
}

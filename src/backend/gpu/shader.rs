//! Assembles a style's shader, and caches its compute pipelines.

use std::sync::Mutex;

use wgpu::{ComputePipeline, Device};

use crate::backend::Band;
use crate::runtime::lock;

/// Returns a complete WGSL module: the shared files, with `kernel_source`, the text of a style's file.
pub(super) fn assemble_shader(kernel_source: &str) -> String {
    [
        include_str!("../../../shaders/float.wgsl"),
        include_str!("../../../shaders/band.wgsl"),
        include_str!("../../../shaders/adjust.wgsl"),
        kernel_source,
        include_str!("../../../shaders/paint.wgsl"),
    ]
    .concat()
}

#[derive(Clone, Copy, PartialEq)]
struct PipelineKey {
    kernel_source: &'static str,
    has_passes: bool,
}

#[derive(Default)]
pub(super) struct PipelineCache(Mutex<Vec<(PipelineKey, ComputePipeline)>>);

impl PipelineCache {
    /// Returns the pipeline for `band`. The lock is held during compilation, so each is compiled only once.
    pub fn get_or_compile(&self, device: &Device, band: &Band) -> ComputePipeline {
        let key = PipelineKey {
            kernel_source: band.kernel.kernel.shader_source(),
            has_passes: band.pixels.passes.list_kernel_passes().iter().any(Option::is_some),
        };
        let mut pipelines = lock(&self.0);
        if let Some((_, pipeline)) = pipelines.iter().find(|(cached_key, _)| *cached_key == key) {
            return pipeline.clone();
        }
        let pipeline = compile_pipeline(device, key);
        pipelines.push((key, pipeline.clone()));
        pipeline
    }
}

fn compile_pipeline(device: &Device, key: PipelineKey) -> ComputePipeline {
    let source = wgpu::ShaderSource::Wgsl(assemble_shader(key.kernel_source).into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let constants = &[("HAS_PASSES", f64::from(key.has_passes))];
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: Some("main"),
        compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
        cache: None,
    })
}

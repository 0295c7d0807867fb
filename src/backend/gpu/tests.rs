//! Tests the shared shader code, and the handling of GPU errors.

use std::io::Write;
use std::mem::offset_of;

use wgpu::naga::{self, Expression, Statement, TypeInner};

use super::adapters::find_adapter;
use super::device::Gpu;
use super::layout::BandHeader;
use super::shader::assemble_shader;
use crate::backend::accelerator::{Accelerator, compare_with_cpu};
use crate::backend::dispatcher::BackendKind;
use crate::backend::tests::{
    IdentityKernel, LONG_JOB_BAND_COUNT, SAMPLES, build_identity_self_test,
    rasterize_identity_band, run_auto_job, visit_identity_band,
};
use crate::backend::{
    Backend, Band, BandPixels, CachedKernel, CpuKernel, DeviceChoice, Kernel, Traffic, cpu,
};
use crate::error::{ErrorKind, Result};
use crate::geometry::{Area, Size};

/// Returns `None` if there is no adapter, which is a failure in CI.
fn open_test_gpu() -> Option<Gpu> {
    let Ok(adapter) = find_adapter("") else {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "CI needs a wgpu adapter");
        writeln!(std::io::stderr(), "SKIPPED a GPU test: there is no wgpu adapter").unwrap();
        return None;
    };
    Some(Gpu::open(&adapter).unwrap())
}

#[test]
fn requested_gpu_is_rejected_if_it_fails_the_self_test() {
    if open_test_gpu().is_none() {
        return;
    }
    // The name of every adapter contains a bracket.
    for choice in [DeviceChoice::Gpu, DeviceChoice::Named("[".into())] {
        let backend = Backend::open(&choice, build_identity_self_test(SAMPLES)).unwrap();
        assert_eq!(backend.get_traffic(), Traffic::default());
        let error = Backend::open(&choice, build_identity_self_test([0; 4])).err().unwrap();
        assert!(error.to_string().contains("gives wrong pixels for identity"), "{error}");
    }
}

#[test]
fn device_loss_is_an_error_on_a_requested_gpu() {
    let Some(gpu) = open_test_gpu() else { return };
    let device = gpu.device.clone();
    let backend = Backend(BackendKind::Gpu(Box::new(gpu)));
    rasterize_identity_band(&backend).unwrap();
    device.destroy();
    assert_eq!(rasterize_identity_band(&backend).unwrap_err().kind(), ErrorKind::Device);
}

/// Destroys its device after it has downloaded more than `MAX_RECEIVED_BYTES`.
struct FailingGpu(Gpu);

impl FailingGpu {
    const MAX_RECEIVED_BYTES: u64 = 40;
}

impl Accelerator for FailingGpu {
    fn name(&self) -> &str {
        "FailingGpu"
    }

    fn rasterize(&self, band: &Band, output: &mut [u8]) -> Result<()> {
        if self.get_traffic().received > Self::MAX_RECEIVED_BYTES {
            self.0.device.destroy();
        }
        self.0.rasterize(band, output)
    }

    fn get_traffic(&self) -> Traffic {
        self.0.get_traffic()
    }
}

#[test]
fn auto_falls_back_to_the_cpu_after_device_loss() {
    let Some(gpu) = open_test_gpu() else { return };
    let backend = run_auto_job(LONG_JOB_BAND_COUNT, FailingGpu(gpu));
    assert!(backend.get_gpu_error().is_some() && backend.format_device_name().starts_with("CPU"));
    assert!(backend.get_traffic().received > FailingGpu::MAX_RECEIVED_BYTES);
}

/// Outputs in row `y` the bytes of the results of six float operations on `operands[y]`.
struct FloatKernel {
    operands: Vec<[f32; 2]>,
}

impl Kernel for FloatKernel {
    fn shader_source(&self) -> &'static str {
        "@group(0) @binding(1) var<storage, read> operands: array<vec2<u32>>;
        fn compute_paper_coverage(x: u32, y: u32, pixel: AdjustedPixel) -> vec3<u32> {
            let a = operands[y].x;
            let b = operands[y].y;
            var results = array(float_add(a, b), float_mul(a, b), float_div(a, b), float_sqrt(float_abs(a)),
                float_from_unorm16(y % 65536u), float_from_u32(a));
            return vec3((results[x / 4u] >> (x % 4u * 8u)) & 255u);
        }"
    }

    fn estimate_packed_bytes(&self) -> Result<usize> {
        Ok(size_of_val(&self.operands[..]))
    }

    fn supports_partial_upload(&self) -> bool {
        false
    }

    fn pack_gpu_data(&self, _: Area, words: &mut Vec<u32>) -> Result<()> {
        crate::runtime::try_extend(words, bytemuck::cast_slice(&self.operands))
    }

    fn create_cpu_kernel<'a>(&'a self, _: &'a Band) -> Result<CpuKernel<'a>> {
        Ok(Box::new(|span, coverage| {
            let [a, b] = self.operands[span.y];
            let results =
                [a + b, a * b, a / b, a.abs().sqrt(), span.y as f32 / 65535.0, a.to_bits() as f32];
            coverage[0].copy_from_slice(results.map(f32::to_le_bytes).as_flattened());
        }))
    }
}

#[test]
fn shader_float_emulation_matches_cpu_floats() {
    let Some(gpu) = open_test_gpu() else { return };
    let mut rng = fastrand::Rng::with_seed(1);
    // Short mantissas and similar exponents make rounding ties and cancellation frequent.
    let mut generate_operand = || {
        let mantissa = rng.u32(..1 << 23) & u32::MAX << rng.u32(..24);
        let exponent = if rng.bool() { rng.u32(126..129) } else { rng.u32(103..147) };
        f32::from_bits(rng.u32(..2) << 31 | exponent << 23 | mantissa)
    };
    let frame_size = Size::new(6 * size_of::<f32>(), 65536);
    let operands =
        (0..frame_size.height).map(|_| [generate_operand(), generate_operand()]).collect();
    let kernel = &CachedKernel::new(FloatKernel { operands });
    let samples = &vec![0; frame_size.pixel_count()];
    visit_identity_band(&mut |template| {
        let area = Area::from_size(frame_size);
        let pixels = BandPixels { frame_size, area, samples, ..template.pixels };
        let band = &Band { pixels, kernel, paint: template.paint };
        let mut expected = vec![0; band.compute_output_bytes()];
        cpu::rasterize(band, &mut expected)?;
        compare_with_cpu(&gpu, band, &expected)
    })
    .unwrap();
}

#[test]
fn band_header_matches_the_shader_layout() {
    let source = assemble_shader(IdentityKernel.shader_source());
    let module = naga::front::wgsl::parse_str(&source).unwrap();
    let band_type = module
        .types
        .iter()
        .find(|(_, declared_type)| declared_type.name.as_deref() == Some("Band"))
        .unwrap()
        .1;
    let TypeInner::Struct { members, .. } = &band_type.inner else {
        panic!("Band is not a struct")
    };
    macro_rules! list_offsets {
        ($($field:ident)*) => {
            [$((stringify!($field), offset_of!(BandHeader, $field))),*, ("data", size_of::<BandHeader>())]
        };
    }
    let shader_offsets: Vec<_> = members
        .iter()
        .map(|member| (member.name.as_deref().unwrap(), member.offset as usize))
        .collect();
    let rust_offsets = list_offsets!(left top width height frame_width frame_height channel_count flags packing
        stride_words ink paper dispatch_id base_light light_direction pass_regions level_table);
    assert_eq!(shader_offsets, rust_offsets);
}

/// Returns the destination of every store in `block`, including its nested blocks.
fn list_store_pointers(block: &naga::Block) -> Vec<naga::Handle<Expression>> {
    let list_in_statement = |statement: &Statement| match statement {
        Statement::Store { pointer, .. } => vec![*pointer],
        Statement::Block(block) => list_store_pointers(block),
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => {
            [list_store_pointers(first), list_store_pointers(second)].concat()
        }
        Statement::Switch { cases, .. } => {
            cases.iter().flat_map(|case| list_store_pointers(&case.body)).collect()
        }
        _ => Vec::new(),
    };
    block.iter().flat_map(list_in_statement).collect()
}

/// Returns whether the WGSL module `source` stores to a vector component by a run-time index.
fn has_dynamic_vector_store(source: &str) -> bool {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), Default::default());
    let info = validator.validate(&module).unwrap();
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entry_points = module
        .entry_points
        .iter()
        .enumerate()
        .map(|(index, entry_point)| (&entry_point.function, info.get_entry_point(index)));
    functions.chain(entry_points).any(|(function, info)| {
        list_store_pointers(&function.body).into_iter().any(|pointer| {
            let Expression::Access { base, .. } = function.expressions[pointer] else {
                return false;
            };
            let pointee = info[base].ty.inner_with(&module.types).pointer_base_type().unwrap();
            matches!(pointee.inner_with(&module.types), TypeInner::Vector { .. })
        })
    })
}

/// Checks the complete shader of `kernel`. The caller supplies the styles, on which this module must not depend.
pub(crate) fn kernel_has_dynamic_vector_store(kernel: &dyn Kernel) -> bool {
    has_dynamic_vector_store(&assemble_shader(kernel.shader_source()))
}

#[test]
fn dynamic_vector_store_is_detected() {
    let source = "fn store(index: u32) { var lanes = vec2(0u); lanes[index] = 1u; }";
    assert!(has_dynamic_vector_store(source));
}

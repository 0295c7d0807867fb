//! Tests the self-test and `--device auto` with a mock GPU. The GPU tests share these fixtures.

use std::assert_matches;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::accelerator::Accelerator;
use super::dispatcher::BackendKind;
use super::selection::DeviceSelector;
use super::self_test::{test_cpu, test_gpu};
use super::*;
use crate::error::Result;
use crate::geometry::{Area, Size};
use crate::options::{Ink, Paper};
use crate::raster::{Channels, Passes};

pub(super) const SAMPLES: [u8; 4] = [1, 20, 130, 255];
/// At 1 ms for each band, a job of this size is long enough for `auto` to open a GPU.
pub(super) const LONG_JOB_BAND_COUNT: u64 = 1_000_000;

/// Outputs the red channel of each pixel. Its CPU kernel takes 1 ms for each band.
pub(super) struct IdentityKernel;

impl Kernel for IdentityKernel {
    fn shader_source(&self) -> &'static str {
        "@group(0) @binding(1) var<storage, read> zero: u32;
        fn compute_paper_coverage(x: u32, y: u32, pixel: AdjustedPixel) -> vec3<u32> { return pixel.rgb.rrr + zero; }"
    }

    fn estimate_packed_bytes(&self) -> Result<usize> {
        Ok(size_of::<u32>())
    }

    fn supports_partial_upload(&self) -> bool {
        false
    }

    fn pack_gpu_data(&self, _: Area, words: &mut Vec<u32>) -> Result<()> {
        words.push(0);
        Ok(())
    }

    fn create_cpu_kernel<'a>(&'a self, _: &'a Band) -> Result<CpuKernel<'a>> {
        std::thread::sleep(Duration::from_millis(1));
        Ok(Box::new(|span, coverage| coverage[0].copy_from_slice(span.planes[0])))
    }
}

/// Calls `visit` with a band whose input and correct output are both `SAMPLES`.
pub(super) fn visit_identity_band(visit: &mut dyn FnMut(&Band) -> Result<()>) -> Result<()> {
    let frame_size = Size::new(SAMPLES.len(), 1);
    let pixels = BandPixels {
        frame_size,
        area: Area::from_size(frame_size),
        channels: Channels::Gray,
        samples: &SAMPLES,
        passes: &Passes::default(),
        adjustments: &PixelAdjustments::default(),
    };
    let paint = Paint {
        packing: Packing::Coverage,
        coverage_kind: CoverageKind::Gray,
        ink: Ink::Source,
        paper: Paper::Transparent,
        is_input_inverted: false,
    };
    visit(&Band { pixels, kernel: &CachedKernel::new(IdentityKernel), paint })
}

/// Returns a self-test of one band, whose CPU output is `SAMPLES`.
pub(super) fn build_identity_self_test(expected_output: [u8; 4]) -> SelfTest {
    let expected_checksum = xxhash_rust::xxh3::xxh3_64(&expected_output);
    Arc::new(move |visit| {
        visit_identity_band(&mut |band| {
            let bands = std::slice::from_ref(band);
            visit(&TestCase { name: "identity", bands, expected_checksum })
        })
    })
}

/// Rasterizes one band. If that succeeds, asserts that the output is correct.
pub(super) fn rasterize_identity_band(backend: &Backend) -> Result<()> {
    let mut output = [0; 4];
    visit_identity_band(&mut |band| backend.rasterize(band, &mut output))?;
    assert_eq!(output, SAMPLES);
    Ok(())
}

/// Rasterizes 30 bands with `auto`, waits until it has opened `gpu` if it is going to, and rasterizes 150 more.
pub(super) fn run_auto_job(expected_band_count: u64, gpu: impl Accelerator + 'static) -> Backend {
    let opener = Box::new(move || Ok(Some(Box::new(gpu) as Box<dyn Accelerator>)));
    let selector = DeviceSelector::new(opener, build_identity_self_test(SAMPLES));
    let backend = Backend(BackendKind::Auto(Box::new(selector)));
    backend.set_expected_work(SAMPLES.len() as u64 * expected_band_count, 1);
    for _ in 0..30 {
        rasterize_identity_band(&backend).unwrap();
    }
    let BackendKind::Auto(selector) = &backend.0 else { unreachable!() };
    selector.join_opener_thread();
    for _ in 0..150 {
        rasterize_identity_band(&backend).unwrap();
    }
    backend
}

struct MockGpu {
    band_count: Arc<AtomicUsize>,
    /// Maps the index of a band to the time that it takes.
    get_delay_ms: fn(usize) -> u64,
    /// If false, the lowest bit of the first output byte is flipped.
    is_correct: bool,
}

impl Accelerator for MockGpu {
    fn name(&self) -> &str {
        "MockGpu"
    }

    fn rasterize(&self, band: &Band, output: &mut [u8]) -> Result<()> {
        let band_index = self.band_count.fetch_add(1, SeqCst);
        std::thread::sleep(Duration::from_millis((self.get_delay_ms)(band_index)));
        output.copy_from_slice(band.pixels.samples);
        output[0] ^= u8::from(!self.is_correct);
        Ok(())
    }

    fn get_traffic(&self) -> Traffic {
        Traffic::default()
    }
}

/// The state after a job on `auto`.
#[derive(Debug)]
struct JobSummary {
    uses_gpu: bool,
    has_error: bool,
    gpu_band_count: usize,
}

fn run_mock_job(
    expected_band_count: u64,
    get_delay_ms: fn(usize) -> u64,
    is_correct: bool,
) -> JobSummary {
    let band_count = Arc::new(AtomicUsize::new(0));
    let gpu = MockGpu { band_count: Arc::clone(&band_count), get_delay_ms, is_correct };
    let backend = run_auto_job(expected_band_count, gpu);
    JobSummary {
        uses_gpu: backend.format_device_name() == "MockGpu",
        has_error: backend.get_gpu_error().is_some(),
        gpu_band_count: band_count.load(SeqCst),
    }
}

#[test]
fn auto_keeps_a_faster_gpu() {
    assert_matches!(
        run_mock_job(LONG_JOB_BAND_COUNT, |_| 0, true),
        JobSummary { uses_gpu: true, has_error: false, gpu_band_count: 150.. }
    );
}

#[test]
fn auto_disables_a_slower_gpu_after_one_window() {
    assert_matches!(
        run_mock_job(LONG_JOB_BAND_COUNT, |_| 20, true),
        JobSummary { uses_gpu: false, has_error: false, gpu_band_count: 20..30 }
    );
}

#[test]
fn auto_disables_a_gpu_that_becomes_slower() {
    assert_matches!(
        run_mock_job(LONG_JOB_BAND_COUNT, |band_index| if band_index < 60 { 0 } else { 20 }, true),
        JobSummary { uses_gpu: false, has_error: false, gpu_band_count: 60..110 }
    );
}

#[test]
fn auto_rejects_a_gpu_that_fails_the_self_test() {
    assert_matches!(
        run_mock_job(LONG_JOB_BAND_COUNT, |_| 0, false),
        JobSummary { uses_gpu: false, has_error: true, gpu_band_count: 1 }
    );
}

#[test]
fn auto_opens_no_gpu_for_a_short_job() {
    assert_matches!(
        run_mock_job(31, |_| 0, true),
        JobSummary { uses_gpu: false, has_error: false, gpu_band_count: 0 }
    );
}

#[test]
fn self_test_names_the_backend_with_the_wrong_output() {
    let flipped_samples = [SAMPLES[0] ^ 1, SAMPLES[1], SAMPLES[2], SAMPLES[3]];
    for (expected_output, is_correct, expected_names) in [
        (SAMPLES, true, [None, None]),
        (SAMPLES, false, [None, Some("MockGpu")]),
        (flipped_samples, false, [Some("CPU"), None]),
        (flipped_samples, true, [Some("CPU"), Some("CPU")]),
    ] {
        let self_test = build_identity_self_test(expected_output);
        let gpu = MockGpu { band_count: Arc::default(), get_delay_ms: |_| 0, is_correct };
        let messages = [test_cpu(&self_test), test_gpu(&gpu, &self_test)]
            .map(|result| result.err().map(|error| error.to_string()));
        let names = messages.each_ref().map(|message| message.as_deref()?.split(' ').next());
        assert_eq!(names, expected_names, "{messages:?}");
    }
}

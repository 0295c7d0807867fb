//! `--device auto`: starts on the CPU, and uses a GPU while that is measured to be faster.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread::JoinHandle;
use std::time::Instant;

use super::accelerator::{Accelerator, compare_with_cpu};
use super::self_test::{SelfTest, test_gpu};
use super::{Band, cpu};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::runtime::lock;

/// A GPU is opened only if it could save this much time. docs/performance.md describes the measurement.
const MIN_GPU_SAVING_SECONDS: f64 = 2.0;
/// A lower bound for any GPU: the time to upload a pixel and to read it back.
const MIN_GPU_SECONDS_PER_PIXEL: f64 = 0.8e-9;
/// The GPU's time divided by the CPU's must stay below this. It is under 1 because the GPU's larger bands slow the
/// other stages.
const MAX_GPU_TIME_RATIO: f64 = 0.8;
/// The number of bands whose median time is compared. One band runs on the CPU before each window on the GPU.
const WINDOW_BAND_COUNT: usize = 24;

/// Opens the candidate GPU. It returns `None` if there is none.
pub(super) type GpuOpener = Box<dyn FnOnce() -> Result<Option<Box<dyn Accelerator>>> + Send>;

pub(super) struct DeviceSelector {
    self_test: SelfTest,
    gpu_state: Arc<GpuState>,
    benchmark: Mutex<BackendBenchmark>,
}

/// The state that is shared with the thread that opens the GPU.
#[derive(Default)]
struct GpuState {
    /// Set when the GPU has passed the self-test.
    gpu: OnceLock<Box<dyn Accelerator>>,
    /// Set when the GPU is permanently disabled: to its error, or to `None` if it is absent or too slow.
    disabled: OnceLock<Option<Error>>,
}

impl GpuState {
    /// Only the first call has an effect.
    fn disable(&self, error: Option<Error>) {
        let _ = self.disabled.set(error);
    }
}

#[derive(Default)]
struct BackendBenchmark {
    /// `None` once `opener_thread` has been spawned.
    opener: Option<GpuOpener>,
    opener_thread: Option<JoinHandle<()>>,
    /// The pixels in the whole job, or 0 if that is unknown.
    expected_pixel_count: u64,
    thread_count: usize,
    /// The pixels that the CPU has rasterized.
    cpu_pixel_count: f64,
    /// One value for each of the CPU's latest `WINDOW_BAND_COUNT` bands.
    cpu_seconds_per_pixel: Vec<f64>,
    /// One value for each band of the GPU's current window.
    gpu_seconds_per_pixel: Vec<f64>,
    /// The bands scheduled since the GPU became active.
    scheduled_band_count: usize,
}

impl DeviceSelector {
    pub fn new(opener: GpuOpener, self_test: SelfTest) -> Self {
        let benchmark = BackendBenchmark { opener: Some(opener), ..BackendBenchmark::default() };
        Self { self_test, gpu_state: Arc::default(), benchmark: benchmark.into() }
    }

    pub fn set_expected_work(&self, pixel_count: u64, thread_count: usize) {
        let mut benchmark = lock(&self.benchmark);
        benchmark.expected_pixel_count = pixel_count;
        benchmark.thread_count = thread_count;
    }

    /// Returns the GPU even if it has been disabled.
    pub fn get_opened_gpu(&self) -> Option<&dyn Accelerator> {
        self.gpu_state.gpu.get().map(Box::as_ref)
    }

    pub fn get_active_gpu(&self) -> Option<&dyn Accelerator> {
        self.get_opened_gpu().filter(|_| self.gpu_state.disabled.get().is_none())
    }

    pub fn get_gpu_error(&self) -> Option<&Error> {
        self.gpu_state.disabled.get()?.as_ref()
    }

    /// If the GPU fails, it is disabled and `band` is rasterized on the CPU.
    pub fn rasterize(&self, band: &Band, output: &mut [u8]) -> Result<()> {
        let gpu = self.get_active_gpu();
        let pixel_count = band.pixels.area.pixel_count() as f64;
        if let Some(gpu) = gpu.filter(|_| lock(&self.benchmark).try_schedule_on_gpu()) {
            let start_time = Instant::now();
            match gpu.rasterize(band, output) {
                Ok(()) => {
                    self.record_gpu_time(pixel_count, start_time.elapsed().as_secs_f64());
                    return Ok(());
                }
                Err(error) => self.gpu_state.disable(Some(error)),
            }
        }
        let start_time = Instant::now();
        cpu::rasterize(band, output)?;
        self.record_cpu_time(pixel_count, start_time.elapsed().as_secs_f64());
        // The CPU's band in each window also verifies the GPU on the job's own input.
        if let Some(gpu) = gpu.and(self.get_active_gpu())
            && let Err(error) = compare_with_cpu(gpu, band, output)
        {
            self.gpu_state.disable(Some(error));
        }
        Ok(())
    }

    pub fn join_opener_thread(&self) {
        let opener_thread = lock(&self.benchmark).opener_thread.take();
        if let Some(thread) = opener_thread {
            let _ = thread.join();
        }
    }

    /// At the end of a window, disables the GPU if it was too slow.
    fn record_gpu_time(&self, pixel_count: f64, seconds: f64) {
        let mut benchmark = lock(&self.benchmark);
        benchmark.gpu_seconds_per_pixel.push(seconds / pixel_count);
        if benchmark.gpu_seconds_per_pixel.len() < WINDOW_BAND_COUNT {
            return;
        }
        let gpu_median = compute_median(&std::mem::take(&mut benchmark.gpu_seconds_per_pixel));
        if gpu_median >= MAX_GPU_TIME_RATIO * compute_median(&benchmark.cpu_seconds_per_pixel) {
            self.gpu_state.disable(None);
        }
    }

    /// Starts to open the GPU on another thread, once that could save `MIN_GPU_SAVING_SECONDS`.
    fn record_cpu_time(&self, pixel_count: f64, seconds: f64) {
        let mut benchmark = lock(&self.benchmark);
        benchmark.cpu_pixel_count += pixel_count;
        if benchmark.cpu_seconds_per_pixel.len() == WINDOW_BAND_COUNT {
            benchmark.cpu_seconds_per_pixel.remove(0);
        }
        benchmark.cpu_seconds_per_pixel.push(seconds / pixel_count);
        let should_open = benchmark.opener.is_some()
            && benchmark.cpu_seconds_per_pixel.len() == WINDOW_BAND_COUNT
            && benchmark.estimate_max_saving_seconds() >= MIN_GPU_SAVING_SECONDS;
        let Some(opener) = benchmark.opener.take_if(|_| should_open) else { return };
        let gpu_state = Arc::clone(&self.gpu_state);
        let self_test = Arc::clone(&self.self_test);
        let open_gpu = move || {
            let result = catch_panic(ErrorKind::Device, || {
                opener()?.map(|gpu| test_gpu(&*gpu, &self_test).map(|()| gpu)).transpose()
            });
            match result {
                Ok(Some(gpu)) => drop(gpu_state.gpu.set(gpu)),
                Ok(None) => gpu_state.disable(None),
                Err(error) => gpu_state.disable(Some(error)),
            }
        };
        benchmark.opener_thread = std::thread::Builder::new().spawn(open_gpu).ok();
    }
}

impl Drop for DeviceSelector {
    /// A driver that is still initializing when the process exits can crash the process.
    fn drop(&mut self) {
        self.join_opener_thread();
    }
}

impl BackendBenchmark {
    /// Returns an upper bound of the time that a GPU could save in the rest of the job. A job of unknown size is
    /// assumed to be half complete.
    fn estimate_max_saving_seconds(&self) -> f64 {
        let remaining_pixel_count = match self.expected_pixel_count {
            0 => self.cpu_pixel_count,
            expected => (expected as f64 - self.cpu_pixel_count).max(0.0),
        };
        let saving_per_pixel =
            compute_median(&self.cpu_seconds_per_pixel) - MIN_GPU_SECONDS_PER_PIXEL;
        remaining_pixel_count * saving_per_pixel / self.thread_count.max(1) as f64
    }

    /// Counts a band. Returns `false` if it is the one before a window, which runs on the CPU.
    fn try_schedule_on_gpu(&mut self) -> bool {
        self.scheduled_band_count += 1;
        self.scheduled_band_count % (WINDOW_BAND_COUNT + 1) != 1
    }
}

/// Unlike the mean, the median ignores the few bands during which a thread was preempted.
fn compute_median(values: &[f64]) -> f64 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

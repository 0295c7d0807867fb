//! Opens the requested device, and dispatches each band to it.

use super::accelerator::Accelerator;
use super::selection::DeviceSelector;
use super::self_test::{SelfTest, test_cpu};
use super::{Band, DeviceChoice, DeviceReport, Traffic, cpu, gpu};
use crate::error::{Error, Result};
use crate::runtime::simd;

/// Small enough for a band to stay in the CPU's cache.
const CPU_BAND_PIXELS: usize = 1 << 16;
/// Large enough to amortize the latency of a dispatch and its readback.
const GPU_BAND_PIXELS: usize = 1 << 20;

/// An open device. Any number of threads can share it.
pub(crate) struct Backend(pub(super) BackendKind);

pub(super) enum BackendKind {
    Cpu,
    Gpu(Box<dyn Accelerator>),
    Auto(Box<DeviceSelector>),
}

impl Backend {
    /// A GPU is used only after it has passed `self_test`.
    pub fn open(choice: &DeviceChoice, self_test: SelfTest) -> Result<Self> {
        simd::validate_selection()?;
        Ok(Self(match choice {
            DeviceChoice::Auto if cfg!(feature = "gpu") => {
                let selector = DeviceSelector::new(Box::new(gpu::open_hardware_adapter), self_test);
                BackendKind::Auto(Box::new(selector))
            }
            DeviceChoice::Auto | DeviceChoice::Cpu => BackendKind::Cpu,
            DeviceChoice::Gpu => BackendKind::Gpu(gpu::open_tested_adapter("", &self_test)?),
            DeviceChoice::Named(name) => {
                BackendKind::Gpu(gpu::open_tested_adapter(name, &self_test)?)
            }
        }))
    }

    /// Sets the approximate size of the whole job, from which `auto` decides whether to open a GPU.
    pub fn set_expected_work(&self, pixel_count: u64, thread_count: usize) {
        if let BackendKind::Auto(selector) = &self.0 {
            selector.set_expected_work(pixel_count, thread_count);
        }
    }

    /// Returns the preferred number of pixels in a band for the active device.
    pub fn get_band_pixel_count(&self) -> usize {
        if self.get_active_gpu().is_some() { GPU_BAND_PIXELS } else { CPU_BAND_PIXELS }
    }

    /// Fills `output` with the packed rows of `band`.
    pub fn rasterize(&self, band: &Band, output: &mut [u8]) -> Result<()> {
        match &self.0 {
            BackendKind::Cpu => cpu::rasterize(band, output),
            BackendKind::Gpu(gpu) => gpu.rasterize(band, output),
            BackendKind::Auto(selector) => selector.rasterize(band, output),
        }
    }

    fn get_active_gpu(&self) -> Option<&dyn Accelerator> {
        match &self.0 {
            BackendKind::Cpu => None,
            BackendKind::Gpu(gpu) => Some(gpu.as_ref()),
            BackendKind::Auto(selector) => selector.get_active_gpu(),
        }
    }

    /// Returns the name of the active device.
    pub fn format_device_name(&self) -> String {
        self.get_active_gpu().map_or_else(cpu::format_name, |gpu| gpu.name().into())
    }

    /// Includes the traffic of a GPU that `auto` has since disabled.
    pub fn get_traffic(&self) -> Traffic {
        match &self.0 {
            BackendKind::Cpu => Traffic::default(),
            BackendKind::Gpu(gpu) => gpu.get_traffic(),
            BackendKind::Auto(selector) => {
                selector.get_opened_gpu().map(Accelerator::get_traffic).unwrap_or_default()
            }
        }
    }

    /// Returns the error that made `auto` fall back to the CPU, if any.
    pub fn get_gpu_error(&self) -> Option<&Error> {
        if let BackendKind::Auto(selector) = &self.0 { selector.get_gpu_error() } else { None }
    }
}

/// Runs `self_test` on the CPU and on every GPU adapter.
pub(crate) fn test_devices(self_test: &SelfTest) -> DeviceReport {
    let cpu_result = simd::validate_selection().and_then(|()| test_cpu(self_test));
    let (adapters, hardware_adapter_name) = gpu::test_adapters(self_test);
    DeviceReport {
        cpu: cpu::format_name(),
        cpu_fault: cpu_result.err().map(|error| error.to_string()),
        instruction_sets: simd::list_level_names(),
        adapters,
        auto: hardware_adapter_name,
    }
}

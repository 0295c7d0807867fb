//! The public types that select a device and report on it.

use std::convert::Infallible;
use std::str::FromStr;

/// The device that runs the kernels. Every choice gives the same bytes. It parses from the values of `--device`.
///
/// Without the Cargo feature `gpu`, `Auto` is the CPU, and `Gpu` and `Named` are errors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// The CPU. A long job switches to a hardware GPU while that is measured to be faster.
    #[default]
    Auto,
    /// The best GPU adapter, which may be a software one.
    Gpu,
    /// The CPU, without loading any driver.
    Cpu,
    /// The best adapter whose name contains this string, ignoring case.
    Named(String),
}

impl FromStr for DeviceChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match &*text.to_lowercase() {
            "auto" | "" => Self::Auto,
            "gpu" => Self::Gpu,
            "cpu" => Self::Cpu,
            _ => Self::Named(text.into()),
        })
    }
}

/// The bytes transferred to and from a GPU, and the number of dispatches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The uploaded bytes: pixels, passes and kernel data.
    pub sent: u64,
    /// The downloaded bytes: output pixels.
    pub received: u64,
    /// Compute dispatches: one for each band, or for each part of a row that is longer than a band.
    pub dispatch_count: u64,
    /// Dispatches that uploaded their own region of kernel data too large to keep on the GPU.
    pub partial_upload_count: u64,
}

/// The available devices, and the result of the self-test on each.
#[derive(Debug, serde::Serialize)]
pub struct DeviceReport {
    /// The name of the CPU backend, with the instruction set that it uses.
    pub cpu: String,
    /// The error message, if the CPU backend failed the self-test.
    pub cpu_fault: Option<String>,
    /// The instruction sets that `CROSSHATCH_SIMD` can select on this processor, widest first.
    pub instruction_sets: Vec<String>,
    /// The GPU adapters, best first. It is empty without the Cargo feature `gpu`.
    pub adapters: Vec<AdapterReport>,
    /// The adapter that [`DeviceChoice::Auto`] tries in a long job, if any.
    pub auto: Option<String>,
}

/// A GPU adapter, and the result of its self-test.
#[derive(Debug, serde::Serialize)]
pub struct AdapterReport {
    /// The adapter's name, graphics API and device type.
    pub name: String,
    /// The error message, if the adapter failed the self-test.
    pub fault: Option<String>,
}

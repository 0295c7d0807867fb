//! The interface of a GPU, which the tests also implement with mocks.

use super::{Band, Traffic};
use crate::error::{Error, ErrorKind, Result};

pub(super) trait Accelerator: Send + Sync {
    fn name(&self) -> &str;

    /// Fills `output` with the packed rows of `band`. It never returns `Ok` with stale or unwritten pixels.
    fn rasterize(&self, band: &Band, output: &mut [u8]) -> Result<()>;

    fn get_traffic(&self) -> Traffic;
}

/// Fails unless the output of `gpu` for `band` equals `cpu_output`.
pub(super) fn compare_with_cpu(
    gpu: &dyn Accelerator,
    band: &Band,
    cpu_output: &[u8],
) -> Result<()> {
    let mut gpu_output = vec![0; cpu_output.len()];
    gpu.rasterize(band, &mut gpu_output)?;
    if gpu_output == cpu_output {
        return Ok(());
    }
    let message = format!(
        "the output of {} differs from the CPU's; run crosshatch devices to test both",
        gpu.name()
    );
    Err(Error::new(ErrorKind::Device, message))
}

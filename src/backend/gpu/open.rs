//! The entry points of the GPU backend: opens adapters, and runs the self-test on them.

use wgpu::Adapter;

use super::adapters::{find_adapter, format_adapter_name, is_hardware, list_adapters};
use super::device::Gpu;
use crate::backend::accelerator::Accelerator;
use crate::backend::self_test::test_gpu;
use crate::backend::{AdapterReport, SelfTest};
use crate::error::Result;

/// Opens the best hardware adapter, without the self-test. Returns `None` if there is none.
pub(in crate::backend) fn open_hardware_adapter() -> Result<Option<Box<dyn Accelerator>>> {
    let Some(adapter) = list_adapters().into_iter().find(is_hardware) else { return Ok(None) };
    Ok(Some(Box::new(Gpu::open(&adapter)?)))
}

/// Opens the best adapter whose name contains `name`. Fails unless it passes `self_test`.
pub(in crate::backend) fn open_tested_adapter(
    name: &str,
    self_test: &SelfTest,
) -> Result<Box<dyn Accelerator>> {
    Ok(Box::new(open_and_test(&find_adapter(name)?, self_test)?))
}

/// Returns the result of `self_test` on each adapter, best first, and the name of the best hardware adapter.
pub(in crate::backend) fn test_adapters(
    self_test: &SelfTest,
) -> (Vec<AdapterReport>, Option<String>) {
    let adapters = list_adapters();
    let test_adapter = |adapter| AdapterReport {
        name: format_adapter_name(adapter),
        fault: open_and_test(adapter, self_test).err().map(|error| error.to_string()),
    };
    let hardware_adapter = adapters.iter().find(|adapter| is_hardware(adapter));
    (adapters.iter().map(test_adapter).collect(), hardware_adapter.map(format_adapter_name))
}

/// The self-test is not counted in the GPU's traffic.
fn open_and_test(adapter: &Adapter, self_test: &SelfTest) -> Result<Gpu> {
    let gpu = Gpu::open(adapter)?;
    test_gpu(&gpu, self_test)?;
    gpu.reset_traffic();
    Ok(gpu)
}

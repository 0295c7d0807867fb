//! The GPU backend, which needs the Cargo feature `gpu`. No other module uses wgpu.

mod adapters;
mod buffers;
mod device;
mod layout;
mod open;
mod shader;

pub(super) use buffers::ResidentBuffer;
pub(super) use open::{open_hardware_adapter, open_tested_adapter, test_adapters};
#[cfg(test)]
pub(crate) use tests::kernel_has_dynamic_vector_store;

#[cfg(test)]
mod tests;

//! Enumerates and ranks wgpu's adapters.

use wgpu::{Adapter, DeviceType};

use crate::error::{Error, ErrorKind, Result, catch_panic};

/// Returns the rank of the adapter's device type, where 0 is the best, and the name of that type.
fn classify_adapter(adapter: &Adapter) -> (u8, &'static str) {
    match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => (0, "discrete"),
        DeviceType::IntegratedGpu => (1, "integrated"),
        DeviceType::VirtualGpu => (2, "virtual"),
        DeviceType::Other => (3, "unknown kind"),
        DeviceType::Cpu => (4, "software"),
    }
}

pub(super) fn is_hardware(adapter: &Adapter) -> bool {
    !matches!(adapter.get_info().device_type, DeviceType::Cpu | DeviceType::Other)
}

/// Returns `NAME [GRAPHICS_API, DEVICE_TYPE]`.
pub(super) fn format_adapter_name(adapter: &Adapter) -> String {
    let info = adapter.get_info();
    let (_, type_name) = classify_adapter(adapter);
    format!("{} [{}, {type_name}]", info.name, info.backend)
}

/// Returns every adapter, best first. The environment variable `WGPU_BACKEND` restricts the graphics APIs.
pub(super) fn list_adapters() -> Vec<Adapter> {
    let enumerate_adapters = || {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        Ok(pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all())))
    };
    let mut adapters = catch_panic(ErrorKind::Device, enumerate_adapters).unwrap_or_default();
    adapters.sort_by_key(classify_adapter);
    adapters
}

/// Returns the best adapter whose formatted name contains `name`, ignoring case.
pub(super) fn find_adapter(name: &str) -> Result<Adapter> {
    let lowercase_name = name.to_lowercase();
    let matches_name =
        |adapter: &Adapter| format_adapter_name(adapter).to_lowercase().contains(&lowercase_name);
    list_adapters().into_iter().find(matches_name).ok_or_else(|| {
        let message = if name.is_empty() {
            "no GPU adapter was found; install a driver (on Debian, mesa-vulkan-drivers and libvulkan1), \
             or use --device cpu"
                .into()
        } else {
            format!(
                "no adapter is called '{name}'; --device takes auto, gpu, cpu, or part of a name from \
                 crosshatch devices"
            )
        };
        Error::new(ErrorKind::Device, message)
    })
}

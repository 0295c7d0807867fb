//! Replaces the module `gpu` in a build without the Cargo feature `gpu`. There are no adapters.

use super::accelerator::Accelerator;
use super::{AdapterReport, SelfTest};
use crate::error::{Error, ErrorKind, Result};

pub(super) fn open_hardware_adapter() -> Result<Option<Box<dyn Accelerator>>> {
    Ok(None)
}

pub(super) fn open_tested_adapter(name: &str, _: &SelfTest) -> Result<Box<dyn Accelerator>> {
    let subject = format!("`device` {}", if name.is_empty() { "gpu" } else { name });
    Err(Error::missing_feature(ErrorKind::Device, &subject, "gpu").with_parameters(["device"]))
}

pub(super) fn test_adapters(_: &SelfTest) -> (Vec<AdapterReport>, Option<String>) {
    (Vec::new(), None)
}

#[cfg(test)]
mod tests {
    use crate::backend::dispatcher::BackendKind;
    use crate::backend::tests::{SAMPLES, build_identity_self_test};
    use crate::backend::{Backend, DeviceChoice, test_devices};
    use crate::error::ErrorKind;

    #[test]
    fn auto_is_the_cpu() {
        let backend =
            Backend::open(&DeviceChoice::Auto, build_identity_self_test(SAMPLES)).unwrap();
        assert!(matches!(backend.0, BackendKind::Cpu));
    }

    #[test]
    fn requesting_a_gpu_reports_the_missing_feature() {
        for name in ["gpu", "llvmpipe"] {
            let Ok(choice) = name.parse();
            let error = Backend::open(&choice, build_identity_self_test(SAMPLES)).err().unwrap();
            assert_eq!(error.kind(), ErrorKind::Device);
            assert_eq!(
                error.to_command_line_string(),
                format!("--device {name} requires the Cargo feature gpu, which this build lacks")
            );
        }
    }

    #[test]
    fn device_report_lists_no_adapter() {
        let report = test_devices(&build_identity_self_test(SAMPLES));
        assert!(report.adapters.is_empty() && report.auto.is_none() && report.cpu_fault.is_none());
    }
}

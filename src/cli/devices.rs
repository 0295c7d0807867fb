//! `crosshatch devices`.

use std::io::{self, Write};

use crosshatch::Result;

use crate::exit_status::ExitStatus;

pub fn run(json: bool) -> Result<ExitStatus> {
    let (report, mut out) = (crosshatch::devices(), io::stdout());
    if json {
        writeln!(out, "{}", serde_json::json!(report))?;
    } else {
        writeln!(out, "cpu   {}: {}", report.cpu, format_result(report.cpu_fault.as_deref()))?;
        for adapter in &report.adapters {
            writeln!(out, "gpu   {}: {}", adapter.name, format_result(adapter.fault.as_deref()))?;
        }
        if !cfg!(feature = "gpu") {
            writeln!(out, "gpu   none, since this build lacks the Cargo feature gpu")?;
        } else if report.adapters.is_empty() {
            writeln!(
                out,
                "gpu   none found (on Debian, install mesa-vulkan-drivers and libvulkan1)"
            )?;
        }
        match &report.auto {
            Some(name) => {
                writeln!(out, "auto  the CPU, and in a long job {name} while it is faster")?
            }
            None => writeln!(out, "auto  the CPU, since there is no hardware GPU")?,
        }
    }
    let has_fault =
        report.cpu_fault.is_some() || report.adapters.iter().any(|adapter| adapter.fault.is_some());
    Ok(if has_fault { ExitStatus::Failure } else { ExitStatus::Success })
}

fn format_result(fault: Option<&str>) -> String {
    fault.map_or("self-test passed".into(), |fault| format!("self-test FAILED: {fault}"))
}

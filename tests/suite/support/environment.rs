//! Detection of the optional test dependencies: a GPU adapter and external programs.

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use super::directory::TestDirectory;

/// Reports that `dependency` is missing, bypassing the harness's output capture. Panics in CI.
fn report_skipped_tests(dependency: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "CI needs {dependency}");
    writeln!(std::io::stderr().lock(), "SKIPPED the tests that need {dependency}").unwrap();
}

/// Returns the values of `--device` that work on this machine.
pub fn list_devices() -> &'static [&'static str] {
    static DEVICES: LazyLock<&[&str]> = LazyLock::new(|| {
        if TestDirectory::new().run_successfully("devices").stdout_text().contains("none found") {
            report_skipped_tests("a wgpu adapter");
            return &["cpu"];
        }
        &["cpu", "gpu"]
    });
    &DEVICES
}

/// Returns whether `program` is on `PATH`, and reports the skipped tests if it is not.
pub fn is_installed(program: &str) -> bool {
    let is_found = Command::new(program).arg("--version").output().is_ok();
    if !is_found {
        report_skipped_tests(program);
    }
    is_found
}

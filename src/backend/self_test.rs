//! Checks a backend's output against expected checksums, so that no backend is the reference for another.

use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use super::accelerator::Accelerator;
use super::{Band, cpu};
use crate::error::{Error, ErrorKind, Result};

/// Bands with a known output.
pub(crate) struct TestCase<'a> {
    pub name: &'a str,
    pub bands: &'a [Band<'a>],
    /// The 64-bit XXH3 of the outputs of `bands`, concatenated.
    pub expected_checksum: u64,
}

pub(crate) type TestCaseVisitor<'a> = &'a mut dyn FnMut(&TestCase) -> Result<()>;

/// Builds each test case in turn, and passes it to the visitor. The first error ends the iteration.
pub(crate) type SelfTest = Arc<dyn Fn(TestCaseVisitor) -> Result<()> + Send + Sync>;

impl TestCase<'_> {
    fn compute_checksum(&self, rasterize: impl Fn(&Band, &mut [u8]) -> Result<()>) -> Result<u64> {
        let mut hasher = Xxh3Default::new();
        for band in self.bands {
            let mut output = vec![0; band.compute_output_bytes()];
            rasterize(band, &mut output)?;
            hasher.update(&output);
        }
        Ok(hasher.digest())
    }

    pub fn compute_cpu_checksum(&self) -> Result<u64> {
        self.compute_checksum(cpu::rasterize)
    }

    fn build_error(&self, backend_name: &str, checksum: u64, remedy: &str) -> Error {
        let Self { name, expected_checksum, .. } = self;
        Error::new(
            ErrorKind::Device,
            format!(
                "{backend_name} gives wrong pixels for {name} (checksum {checksum:016x}, expected \
                 {expected_checksum:016x}); {remedy}"
            ),
        )
    }

    fn build_cpu_error(&self, checksum: u64) -> Error {
        let remedy = "this build is faulty; rebuild crosshatch with another version of Rust";
        self.build_error(&cpu::format_name(), checksum, remedy)
    }
}

pub(super) fn test_cpu(self_test: &SelfTest) -> Result<()> {
    self_test(&mut |case| match case.compute_cpu_checksum()? {
        checksum if checksum == case.expected_checksum => Ok(()),
        checksum => Err(case.build_cpu_error(checksum)),
    })
}

pub(super) fn test_gpu(gpu: &dyn Accelerator, self_test: &SelfTest) -> Result<()> {
    self_test(
        &mut |case| match case.compute_checksum(|band, output| gpu.rasterize(band, output))? {
            checksum if checksum == case.expected_checksum => Ok(()),
            // If both backends give the same wrong output, the error is in the kernel data, which the CPU computes.
            checksum if checksum == case.compute_cpu_checksum()? => {
                Err(case.build_cpu_error(checksum))
            }
            checksum => Err(case.build_error(
                gpu.name(),
                checksum,
                "update its driver, or use --device cpu",
            )),
        },
    )
}

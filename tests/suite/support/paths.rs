//! The paths of the binary under test and of the test data.

use std::path::{Path, PathBuf};

pub const BINARY_PATH: &str = env!("CARGO_BIN_EXE_crosshatch");

/// Returns the absolute path of `testdata/{name}`.
pub fn get_testdata_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
}

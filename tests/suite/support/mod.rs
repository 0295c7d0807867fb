//! Helpers that the integration tests and the benchmarks share.

mod directory;
mod environment;
mod image;
mod paths;
mod run_output;

pub use self::directory::{PASSTHROUGH_OPTIONS, TestDirectory};
pub use self::environment::{is_installed, list_devices};
pub use self::image::{TestImage, encode_png, hatch_with_library, read_png_info};
pub use self::paths::{BINARY_PATH, get_testdata_path};
pub use self::run_output::RunOutput;

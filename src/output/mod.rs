//! Writes files atomically, and decides which existing files may be replaced.

mod overwrite;
mod paths;
mod pending;
mod target;
mod temp_file;

pub(crate) use overwrite::{OutputKind, OverwritePolicy};
pub(crate) use paths::{OutputPathSet, PathResolver};
pub(crate) use pending::PendingOutput;
pub(crate) use target::OutputTarget;
pub use temp_file::abandon_outputs;

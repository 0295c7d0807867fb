//! Reads looks from files and earlier outputs, and saves them.

mod read;
mod save;

pub use save::LookFile;

//! `lines`: four sets of diagonals, each drawn where the image is darker than its threshold.

mod center_lines;
mod cpu_kernel;
mod diagonals;
mod kernel;
mod settings;

pub use settings::Lines;

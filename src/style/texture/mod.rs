//! `texture`: a cross-fade from a heavy hatch texture through a medium one to a light one.

mod cpu_kernel;
mod footprint;
mod kernel;
mod mapping;
mod pencil;
mod plane;
mod renderer;
mod resample;
mod screen;
mod settings;
mod surface;

pub use settings::Texture;

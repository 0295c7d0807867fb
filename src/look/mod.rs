//! The look: everything but the input that determines an output's pixels.

mod definition;
mod lighting;
mod merge;
mod presets;
mod toml_text;

pub use definition::Look;
pub use lighting::Lighting;
pub(crate) use presets::find_built_in;
pub(crate) use toml_text::parse_toml;

//! The options of a look, and the types of their values.

mod codec;
pub(crate) mod ink;
mod layout;
mod length;
mod look_options;
mod page;
mod record;
mod values;

pub use ink::{Ink, Inks, Paper};
pub(crate) use ink::{InkBlend, MAX_INK_COUNT};
pub(crate) use layout::{CSS_DPI, Layout, MM_PER_INCH};
pub(crate) use length::FrameMetrics;
pub use length::Length;
pub use look_options::LookOptions;
pub(crate) use look_options::omit_default;
pub use page::Page;
pub use record::Options;
pub use values::{AlphaMode, Levels, Luminance, NumberList, Repeat};

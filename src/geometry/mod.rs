//! Sizes, rectangles and polylines.

mod area;
mod ink_paths;
pub(crate) mod polyline;
mod size;
pub(crate) mod straighten;

pub use area::Area;
pub(crate) use ink_paths::InkPaths;
pub(crate) use polyline::Paths;
pub use size::Size;

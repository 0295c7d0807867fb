//! The two ways to map the textures onto a frame.

use super::screen::ScreenMapping;
use super::surface::SurfaceMapping;

pub(super) enum Mapping {
    /// By pixel coordinates.
    Screen(ScreenMapping),
    /// By the coordinates of a UV pass.
    Surface(Box<SurfaceMapping>),
}

//! The vector geometry of one ink.

use super::Paths;

/// The paths that one ink draws, in pixels.
pub(crate) enum InkPaths {
    /// Centerlines, and the width of the round nib that strokes them.
    Lines(Paths, f32),
    /// Groups of closed outlines. Each group is filled by the even-odd rule.
    Shapes(Vec<Paths>),
}

impl InkPaths {
    pub fn as_path_groups(&self) -> &[Paths] {
        match self {
            Self::Lines(paths, _) => std::slice::from_ref(paths),
            Self::Shapes(groups) => groups,
        }
    }
}

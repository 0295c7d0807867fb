//! A rectangle of pixels.

use super::Size;

/// A rectangle of a frame, counted from the top-left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Area {
    /// The first column.
    pub left: usize,
    /// The first row.
    pub top: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Area {
    pub(crate) fn from_size(size: Size) -> Self {
        Self { left: 0, top: 0, width: size.width, height: size.height }
    }

    pub(crate) fn pixel_count(self) -> usize {
        self.width * self.height
    }

    pub(crate) fn rows(self) -> std::ops::Range<usize> {
        self.top..self.top + self.height
    }

    pub(crate) fn columns(self) -> std::ops::Range<usize> {
        self.left..self.left + self.width
    }
}

//! The size of an image or a grid.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::error::{Error, ErrorKind, Result};

/// An image's width and height, in pixels. Parses from `1920x1080`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Size {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Size {
    /// The longest side that a PNG can have.
    const MAX_SIDE: usize = i32::MAX as usize;

    /// A size of `width` by `height` pixels.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub(crate) fn from_u32(width: impl Into<u32>, height: impl Into<u32>) -> Self {
        Self::new(width.into() as usize, height.into() as usize)
    }

    pub(crate) fn pixel_count(self) -> usize {
        self.width.saturating_mul(self.height)
    }

    /// Returns the size of the grid of `side` by `side` squares that covers this size.
    pub(crate) fn div_ceil(self, side: usize) -> Self {
        Self::new(self.width.div_ceil(side), self.height.div_ceil(side))
    }

    /// Fails if the size is empty, has a side over `MAX_SIDE`, or has more than `max_pixels` pixels.
    pub(crate) fn validate(self, max_pixels: u64) -> Result<Self> {
        if self.pixel_count() == 0 {
            Err(Error::format(format!("an image of {self} pixels is empty")))
        } else if self.width.max(self.height) > Self::MAX_SIDE {
            let message = format!(
                "{self} pixels is more than a PNG can hold: the maximum side is {}",
                Self::MAX_SIDE
            );
            Err(Error::new(ErrorKind::Limit, message))
        } else if self.pixel_count() as u64 > max_pixels {
            let message = format!(
                "{self} pixels is over the limit of {max_pixels}; raise `max_pixels` to allow it"
            );
            Err(Error::new(ErrorKind::Limit, message).with_parameters(["max_pixels"]))
        } else {
            Ok(self)
        }
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split_once(['x', 'X'])
            .and_then(|(width, height)| Some(Self::new(width.parse().ok()?, height.parse().ok()?)))
            .ok_or_else(|| Error::usage("expected a width and a height, such as 1920x1080"))
    }
}

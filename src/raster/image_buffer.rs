//! A whole 8-bit image in memory.

use super::Channels;
use crate::error::Result;
use crate::geometry::Size;
use crate::runtime::try_copy;

/// A whole frame in memory: upright, 8-bit sRGB, straight alpha.
#[derive(Clone, Debug)]
pub(crate) struct ImageBuffer {
    pub size: Size,
    pub channels: Channels,
    pub samples: Vec<u8>,
}

impl ImageBuffer {
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { samples: try_copy(&self.samples)?, ..*self })
    }

    pub fn row(&self, y: usize) -> &[u8] {
        let stride = self.size.width * self.channels.count();
        &self.samples[y * stride..][..stride]
    }
}

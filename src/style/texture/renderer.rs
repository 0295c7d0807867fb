//! Builds and caches the kernel of `texture` for each frame size.

use std::sync::{Arc, Mutex};

use super::kernel::TextureKernel;
use super::plane::{Plane, split_into_planes};
use crate::backend::{CachedKernel, CoverageKind};
use crate::error::Result;
use crate::geometry::Size;
use crate::options::{FrameMetrics, Repeat};
use crate::raster::ImageBuffer;
use crate::runtime::{Parallelism, lock};
use crate::style::interface::{InkScene, PatternStyle};

/// Enough for the frame sizes of one shot or one camera.
const MAX_CACHED_KERNELS: usize = 4;

/// The frame size, and whether there is a UV pass.
type KernelKey = (Size, bool);

pub(super) struct TextureRenderer {
    /// The light, medium and heavy plane of each channel in turn. It is empty for the built-in textures.
    planes: Vec<Plane>,
    repeat: Repeat,
    /// The most recently used comes first.
    kernel_cache: Mutex<Vec<(KernelKey, Arc<CachedKernel>)>>,
}

impl TextureRenderer {
    pub fn new(textures: Vec<ImageBuffer>, repeat: Repeat) -> Result<Self> {
        let textures = textures
            .into_iter()
            .map(|texture| split_into_planes(&texture))
            .collect::<Result<Vec<_>>>()?;
        let channel_count = textures.iter().map(Vec::len).max().unwrap_or(0);
        let planes = (0..channel_count)
            .flat_map(|channel| {
                textures.iter().map(move |planes| planes[channel % planes.len()].clone())
            })
            .collect();
        Ok(Self { planes, repeat, kernel_cache: Mutex::default() })
    }
}

impl PatternStyle for TextureRenderer {
    fn get_coverage_kind(&self) -> CoverageKind {
        if self.planes.len() > 3 { CoverageKind::Color } else { CoverageKind::Gray }
    }

    fn build_scene(&self, metrics: FrameMetrics, has_uv_pass: bool) -> Result<Box<dyn InkScene>> {
        let key = (metrics.size, has_uv_pass);
        let mut cache = lock(&self.kernel_cache);
        let kernel = match cache.iter().position(|(cached_key, _)| *cached_key == key) {
            Some(index) => cache.remove(index).1,
            None => Arc::new(CachedKernel::new(TextureKernel::new(
                self.planes.clone(),
                self.repeat,
                metrics.size,
                has_uv_pass,
            ))),
        };
        cache.insert(0, (key, Arc::clone(&kernel)));
        cache.truncate(MAX_CACHED_KERNELS);
        Ok(Box::new(TextureScene(kernel)))
    }
}

struct TextureScene(Arc<CachedKernel>);

impl InkScene for TextureScene {
    fn into_kernel(self: Box<Self>, _: Parallelism) -> Result<Arc<CachedKernel>> {
        Ok(self.0)
    }
}

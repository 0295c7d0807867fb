//! The kernel of `texture`, and the layout of its GPU data.

use std::sync::{Mutex, OnceLock};

use bytemuck::{Pod, Zeroable};

use super::cpu_kernel::create_cpu_kernel;
use super::mapping::Mapping;
use super::plane::{Plane, create_pencil_planes};
use super::screen::ScreenMapping;
use super::surface::{MipChain, SurfaceMapping};
use crate::backend::{Band, CpuKernel, Kernel};
use crate::error::Result;
use crate::geometry::{Area, Size};
use crate::math::round_length;
use crate::options::Repeat;
use crate::runtime::{allocate_zeroed, lock, try_extend};

pub(super) struct TextureKernel {
    frame_size: Size,
    has_uv_pass: bool,
    repeat: Repeat,
    /// The planes of the option `textures`. It is empty for the built-in textures.
    custom_planes: Vec<Plane>,
    /// The first band that needs it builds it, so that decoding continues in parallel.
    mapping: OnceLock<Mapping>,
    /// Ensures that only one thread builds `mapping`.
    build_lock: Mutex<()>,
}

/// Has the layout of `Textures` in shaders/texture.wgsl, without its last field, `data`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct TexturesHeader {
    channel_count: u32,
    tile_left: u32,
    tile_top: u32,
    tile_width: u32,
    tile_height: u32,
    tiles_per_uv: [f32; 2],
    tiles_per_pixel: [f32; 2],
    mip_chain_count: u32,
    mip_chains: [MipChain; 4],
}

impl TextureKernel {
    pub fn new(
        custom_planes: Vec<Plane>,
        repeat: Repeat,
        frame_size: Size,
        has_uv_pass: bool,
    ) -> Self {
        Self {
            frame_size,
            has_uv_pass,
            repeat,
            custom_planes,
            mapping: OnceLock::new(),
            build_lock: Mutex::default(),
        }
    }

    /// Returns 3 for gray textures, and 9 for color.
    fn count_planes(&self) -> usize {
        self.custom_planes.len().max(3)
    }

    /// Returns the size of a tile in pixels. Without `repeat.down`, it has the aspect ratio of the light texture.
    fn compute_tile_size(&self) -> Size {
        let Repeat { across, down } = self.repeat;
        let width = round_length(self.frame_size.width as f64 / across);
        let light_size = self.custom_planes.first().map_or(Size::new(1, 1), |light| light.size);
        let height_per_width = light_size.height as f64 / light_size.width as f64;
        let height = down
            .map_or(width as f64 * height_per_width, |down| self.frame_size.height as f64 / down);
        Size::new(width, round_length(height))
    }

    /// An error is not stored, because the kernel is cached and a later frame may have more memory.
    fn get_or_build_mapping(&self) -> Result<&Mapping> {
        let _guard = lock(&self.build_lock);
        if let Some(mapping) = self.mapping.get() {
            return Ok(mapping);
        }
        let tile_size = self.compute_tile_size();
        let planes = if self.custom_planes.is_empty() {
            create_pencil_planes(tile_size.width.max(tile_size.height)).into()
        } else {
            self.custom_planes.clone()
        };
        let mapping = if self.has_uv_pass {
            Mapping::Surface(Box::new(SurfaceMapping::new(&planes, self.repeat, tile_size)?))
        } else {
            Mapping::Screen(ScreenMapping::new(planes, tile_size, self.frame_size))
        };
        Ok(self.mapping.get_or_init(|| mapping))
    }
}

impl Kernel for TextureKernel {
    fn shader_source(&self) -> &'static str {
        include_str!("../../../shaders/texture.wgsl")
    }

    fn estimate_packed_bytes(&self) -> Result<usize> {
        let data_bytes = match self.get_or_build_mapping()? {
            Mapping::Screen(screen) => {
                let tile = screen.crop_to_tile(Area::from_size(self.frame_size));
                self.count_planes() * tile.pixel_count()
            }
            Mapping::Surface(surface) => size_of_val(&surface.texels[..]),
        };
        Ok(size_of::<TexturesHeader>() + data_bytes)
    }

    fn supports_partial_upload(&self) -> bool {
        !self.has_uv_pass
    }

    fn pack_gpu_data(&self, area: Area, words: &mut Vec<u32>) -> Result<()> {
        let plane_count = self.count_planes();
        let mut header =
            TexturesHeader { channel_count: plane_count as u32 / 3, ..TexturesHeader::zeroed() };
        let mut tile_words: Vec<u32>;
        let data = match self.get_or_build_mapping()? {
            Mapping::Screen(screen) => {
                let tile = screen.crop_to_tile(area);
                header.tile_left = tile.left as u32;
                header.tile_top = tile.top as u32;
                header.tile_width = tile.width as u32;
                header.tile_height = tile.height as u32;
                tile_words = allocate_zeroed((plane_count * tile.pixel_count()).div_ceil(4))?;
                let row_indices = (0..plane_count)
                    .flat_map(|plane_index| tile.rows().map(move |y| (plane_index, y)));
                let rows = bytemuck::cast_slice_mut(&mut tile_words).chunks_mut(tile.width);
                for ((plane_index, y), row) in row_indices.zip(rows) {
                    screen.sample_screen(plane_index, tile.left, y, row);
                }
                &tile_words
            }
            Mapping::Surface(surface) => {
                header.tiles_per_uv = surface.tiles_per_uv;
                header.tiles_per_pixel = surface.tiles_per_pixel;
                header.mip_chain_count = surface.mip_chains.len() as u32;
                header.mip_chains[..surface.mip_chains.len()].copy_from_slice(&surface.mip_chains);
                &surface.texels
            }
        };
        try_extend(words, bytemuck::cast_slice(&[header]))?;
        try_extend(words, data)
    }

    fn create_cpu_kernel<'a>(&'a self, band: &'a Band) -> Result<CpuKernel<'a>> {
        create_cpu_kernel(self.get_or_build_mapping()?, band)
    }
}

//! Maps textures in object space: builds the mipmaps that are sampled at the coordinates of a UV pass.

use bytemuck::{Pod, Zeroable};

use super::plane::Plane;
use super::resample::resize_plane;
use crate::error::Result;
use crate::geometry::Size;
use crate::options::Repeat;
use crate::runtime::try_extend;

pub(super) const MAX_MIP_LEVELS: usize = 32;

pub(super) struct SurfaceMapping {
    /// The number of tiles in one unit of u and of v.
    pub tiles_per_uv: [f32; 2],
    /// The scale of the screen coordinates that the background uses instead of UVs.
    pub tiles_per_pixel: [f32; 2],
    pub mip_chains: Vec<MipChain>,
    /// Every level of every mip chain.
    pub texels: Vec<u32>,
}

/// Up to three planes of one size, at every mip level. A texel is a word, with a byte for each plane. Each level has
/// an extra column and row that repeat its first, so that bilinear filtering never wraps.
///
/// It has the layout of `MipChain` in shaders/texture.wgsl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct MipChain {
    pub width: u32,
    pub height: u32,
    pub level_count: u32,
    /// The plane in each byte of a texel.
    pub plane_indices: [u32; 3],
    /// The first texel of each level, in [`SurfaceMapping::texels`].
    pub level_offsets: [u32; MAX_MIP_LEVELS],
}

impl SurfaceMapping {
    pub fn new(planes: &[Plane], repeat: Repeat, screen_tile_size: Size) -> Result<Self> {
        let mut surface = Self {
            tiles_per_uv: [repeat.across as f32, repeat.down.unwrap_or(repeat.across) as f32],
            tiles_per_pixel: [screen_tile_size.width, screen_tile_size.height]
                .map(|length| 1.0 / length as f32),
            mip_chains: Vec::new(),
            texels: Vec::new(),
        };
        // Planes of the same size share a mip chain, so that a tap's address is computed once for all of them.
        let mut indices: Vec<usize> = (0..planes.len()).collect();
        indices.sort_by_key(|&index| (planes[index].size.width, planes[index].size.height));
        let size_groups = indices.chunk_by(|&a, &b| planes[a].size == planes[b].size);
        for plane_indices in size_groups.flat_map(|group| group.chunks(3)) {
            surface.add_mip_chain(planes, plane_indices)?;
        }
        Ok(surface)
    }

    /// Appends every level, from full size to one texel, of the one to three planes at `plane_indices`.
    fn add_mip_chain(&mut self, planes: &[Plane], plane_indices: &[usize]) -> Result<()> {
        // With fewer than three planes, the remaining bytes of a texel repeat them.
        let byte_sources = [0, 1, 2].map(|byte| byte % plane_indices.len());
        let Size { width, height } = planes[plane_indices[0]].size;
        let mut chain = MipChain {
            width: width as u32,
            height: height as u32,
            plane_indices: byte_sources.map(|source| plane_indices[source] as u32),
            ..MipChain::zeroed()
        };
        let mut level: Vec<_> = plane_indices.iter().map(|&index| planes[index].clone()).collect();
        loop {
            chain.level_offsets[chain.level_count as usize] = self.texels.len() as u32;
            chain.level_count += 1;
            for y in (0..level[0].size.height).chain([0]) {
                let [first, second, third] = byte_sources.map(|source| level[source].get_row(y));
                let pack_texel = |x: usize| u32::from_le_bytes([first[x], second[x], third[x], 0]);
                let row: Vec<_> = (0..first.len()).map(pack_texel).collect();
                try_extend(&mut self.texels, &row)?;
                try_extend(&mut self.texels, &[pack_texel(0)])?;
            }
            let size = level[0].size.div_ceil(2);
            if size == level[0].size {
                break;
            }
            level = level.iter().map(|plane| resize_plane(plane, size)).collect::<Result<_>>()?;
        }
        self.mip_chains.push(chain);
        Ok(())
    }
}

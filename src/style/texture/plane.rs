//! One channel of a texture, from a file or built in.

use std::sync::Arc;

use super::pencil::PencilTextures;
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::{ImageBuffer, composite_on_white, to_rgba, with_const_count};
use crate::runtime::try_collect;

#[derive(Clone)]
pub(super) struct Plane {
    pub size: Size,
    pub texels: Texels,
}

#[derive(Clone)]
pub(super) enum Texels {
    Stored(Arc<Vec<u8>>),
    /// A built-in texture. `tone_index` is 0 for light, 1 for medium and 2 for heavy.
    Procedural {
        textures: Arc<PencilTextures>,
        tone_index: usize,
    },
}

impl Plane {
    /// Row 0 is the top.
    pub fn get_row(&self, y: usize) -> &[u8] {
        let (rows, row_index) = match &self.texels {
            Texels::Stored(texels) => (&texels[..], y),
            Texels::Procedural { textures, tone_index } => (textures.get_rows(y), *tone_index),
        };
        &rows[row_index * self.size.width..][..self.size.width]
    }
}

/// Composites `image` on white. Returns one plane if every pixel is gray, and otherwise three.
pub(super) fn split_into_planes(image: &ImageBuffer) -> Result<Vec<Plane>> {
    let extract_channel = |channel: usize| {
        let to_texel = |pixel: [u8; 4]| composite_on_white(pixel[channel], pixel[3]);
        with_const_count!(image.channels.count(), N => {
            try_collect(image.samples.as_chunks::<N>().0.iter().map(to_rgba).map(to_texel))
        })
    };
    let mut channels =
        (0..image.channels.color_count()).map(extract_channel).collect::<Result<Vec<_>>>()?;
    if channels.iter().all(|channel| *channel == channels[0]) {
        channels.truncate(1);
    }
    let to_plane = |texels| Plane { size: image.size, texels: Texels::Stored(Arc::new(texels)) };
    Ok(channels.into_iter().map(to_plane).collect())
}

/// Returns the light, medium and heavy built-in textures, for a tile whose longer side is `side_length` pixels.
pub(super) fn create_pencil_planes(side_length: usize) -> [Plane; 3] {
    let textures = Arc::new(PencilTextures::new(side_length));
    [0, 1, 2].map(|tone_index| Plane {
        size: Size::new(textures.side_length, textures.side_length),
        texels: Texels::Procedural { textures: Arc::clone(&textures), tone_index },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render_pencil_textures(side_length: usize) -> [Vec<u8>; 3] {
        create_pencil_planes(side_length)
            .map(|plane| (0..plane.size.height).flat_map(|y| plane.get_row(y).to_vec()).collect())
    }

    fn compute_mean(texels: &[u8]) -> usize {
        texels.iter().map(|&texel| usize::from(texel)).sum::<usize>() / texels.len()
    }

    #[test]
    fn darker_pencil_textures_contain_the_lighter_ones() {
        for side_length in [1, 100, 333] {
            let [light, medium, heavy] = render_pencil_textures(side_length);
            for index in 0..light.len() {
                assert!(light[index] >= medium[index] && medium[index] >= heavy[index]);
            }
            assert!(compute_mean(&light) > 240);
            assert!((110..190).contains(&compute_mean(&medium)));
            assert!(compute_mean(&heavy) < 70);
        }
    }

    /// The last row or column must differ from the first by no more than some adjacent pair inside the tile does.
    #[test]
    fn pencil_textures_tile_seamlessly() {
        let side_length = 400;
        for texels in render_pencil_textures(side_length) {
            for [texel_stride, line_stride] in [[1, side_length], [side_length, 1]] {
                let get_texel = |line: usize, index: usize| {
                    texels[line % side_length * line_stride + index * texel_stride]
                };
                let diff_with_next_line = |line| {
                    (0..side_length)
                        .map(|index| {
                            u32::from(get_texel(line, index).abs_diff(get_texel(line + 1, index)))
                        })
                        .sum::<u32>()
                };
                let max_interior_diff =
                    (0..side_length - 1).map(diff_with_next_line).max().unwrap();
                assert!(diff_with_next_line(side_length - 1) <= max_interior_diff);
            }
        }
    }
}

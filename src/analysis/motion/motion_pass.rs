//! Reads the motion from a render pass, and checks that the pass has any.

use glam::Vec2;

use super::optical_flow::{self, Pyramid};
use super::patch::PATCH_STRIDE;
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::{Grid, Pass};

/// A shorter vector in a motion pass is a rounding error.
const MIN_PASS_MOTION_PIXELS: f32 = 0.004;
/// The image moves if optical flow finds more than this speed on this fraction of it.
const MIN_EVIDENT_MOTION_CELLS: f32 = 0.5;
const MIN_MOVING_FRACTION: f32 = 0.02;

/// Samples Blender's Vector pass, whose y axis points up, at the center of each node. The pass may have another size
/// than `frame_size`. The result is in cells.
pub(super) fn read_flow(
    pass: &Pass,
    frame_size: Size,
    pixels_per_cell: usize,
) -> Result<Grid<Vec2>> {
    let pixels_per_node = pixels_per_cell * PATCH_STRIDE;
    let to_vector = |size: Size| Vec2::new(size.width as f32, size.height as f32);
    let frame_extent = to_vector(frame_size);
    let scale = frame_extent / to_vector(pass.size);
    Grid::from_fn(frame_size.div_ceil(pixels_per_node), |x, y| {
        let position = (Vec2::new(x as f32, y as f32) + 0.5) * pixels_per_node as f32 / scale;
        let [x, y] = position
            .min(to_vector(pass.size) - 1.0)
            .to_array()
            .map(|coordinate| coordinate as usize);
        let [mut right, mut up] = [[0.0]; 2];
        pass.read_channel(y, x, 0, &mut right);
        pass.read_channel(y, x, 1, &mut up);
        let backward = (Vec2::new(right[0], -up[0]) * scale).clamp(-frame_extent, frame_extent);
        if backward.length() < MIN_PASS_MOTION_PIXELS {
            Vec2::ZERO
        } else {
            backward / pixels_per_cell as f32
        }
    })
}

/// Returns whether `pass_flow` is zero everywhere, although the image has moved between the two pyramids.
pub(super) fn misses_motion(
    pass_flow: &Grid<Vec2>,
    current: &Pyramid,
    previous: &Pyramid,
) -> Result<bool> {
    if pass_flow.values.iter().any(|&vector| vector != Vec2::ZERO) {
        return Ok(false);
    }
    let vectors = optical_flow::estimate_flow(current, previous)?.backward.values;
    let moving_count =
        vectors.iter().filter(|vector| vector.length() > MIN_EVIDENT_MOTION_CELLS).count();
    Ok(moving_count as f32 > MIN_MOVING_FRACTION * vectors.len() as f32)
}

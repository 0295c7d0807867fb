//! [`NodeMotion`]: the motion field, resampled to the coarse grid of a style.

use glam::Vec2;

use super::field::MotionField;
use super::node_action::NodeAction;
use crate::analysis::GridScale;
use crate::error::Result;
use crate::geometry::Size;
use crate::raster::Grid;
use crate::runtime::TryMapArray;

pub(crate) struct NodeMotion {
    /// In nodes of the style's grid.
    pub backward: Grid<Vec2>,
    /// The visibility in the previous frame, from 0 (disoccluded, or outside the frame) to 1.
    pub visibility: Grid,
    /// From 0 where the pixels are the previous frame's, to 1 where they have moved or been replaced.
    pub update_weights: Grid,
    /// The local standard deviation of the lightness.
    pub contrast: Grid,
    pub actions: Grid<NodeAction>,
}

impl NodeMotion {
    pub(super) fn new(field: &MotionField, frame_size: Size, scale: GridScale) -> Result<Self> {
        let size = frame_size.div_ceil(scale.pixels_per_node());
        let pixels_per_node = scale.pixels_per_node() as f32;
        let nodes = Grid::from_fn(size, |x, y| Vec2::new(x as f32, y as f32))?;
        let last_node = nodes.values[size.pixel_count() - 1];
        let backward = nodes
            .map(|node| field.sample_backward((node + 0.5) * pixels_per_node) / pixels_per_node)?;
        let indices = nodes.map(|node| {
            field
                .backward
                .find_nearest_index(field.to_node_position((node + 0.5) * pixels_per_node))
                as u32
        })?;
        let [mut visibility, update_weights, contrast] =
            [&field.visibility, &field.update_weights, &field.contrast]
                .try_map_array(|plane| indices.map(|index| plane.values[index as usize]))?;
        let previous_positions = nodes.zip(&backward, |node, backward| node + backward)?;
        visibility.update(&previous_positions, |visibility, previous| {
            visibility * f32::from(previous.min(last_node - previous).min_element() > -0.5)
        });
        let actions = indices.map(|index| field.actions.values[index as usize])?;
        Ok(Self { backward, visibility, update_weights, contrast, actions })
    }

    /// Copies `current` to `stored` where the background is stored, and the reverse where it is restored.
    pub fn exchange_background<T: Copy>(&self, current: &mut [T], stored: &mut [T]) {
        for ((current, stored), &action) in current.iter_mut().zip(stored).zip(&self.actions.values)
        {
            match action {
                NodeAction::STORE => *stored = *current,
                NodeAction::RESTORE => *current = *stored,
                _ => {}
            }
        }
    }

    /// Copies the `young` generation's values to `current` where they are adopted.
    pub fn adopt_values<T: Copy>(&self, current: &mut [T], young: &[T]) {
        for ((current, &young), &action) in current.iter_mut().zip(young).zip(&self.actions.values)
        {
            if action == NodeAction::ADOPT {
                *current = young;
            }
        }
    }

    /// Returns 1 for each node that takes `action`, otherwise 0.
    pub fn create_action_mask(&self, action: NodeAction) -> Result<Grid> {
        self.actions.map(|other| f32::from(other == action))
    }

    /// Returns where node (`x`, `y`) was in the previous frame.
    #[inline(always)]
    pub fn get_previous_position(&self, x: i32, y: i32) -> Vec2 {
        Vec2::new(x as f32, y as f32) + self.backward.get(x, y)
    }
}

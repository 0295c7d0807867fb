//! Recognizes a static background when a subject has passed over it, so that its strokes can be restored.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use super::node_action::NodeAction;
use crate::error::Result;
use crate::raster::Grid;

/// A node is static under this speed, in nodes per frame.
const MAX_STATIC_SPEED: f32 = 0.03;
/// The camera has moved, and the background is forgotten, if this fraction of the nodes is not static.
const CAMERA_MOTION_FRACTION: f32 = 0.75;
/// A node shows the background while its lightness is this close to the stored one.
const MAX_LIGHTNESS_DIFFERENCE: f32 = 0.025;
/// After less motion than this, in nodes, a subject has only shifted.
const MIN_PASSING_TRAVEL: f32 = 2.0;
/// A vacated region ends at this contrast, which is that of a silhouette.
const MAX_VACATED_CONTRAST: f32 = 0.02;
/// After this many static frames, a node that was restored or any other is stored again.
const RESTORING_FRAME_COUNT: u16 = 10;
const LEARNING_FRAME_COUNT: u16 = 12;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct NodeState {
    /// That of the stored background, or NaN if there is none.
    lightness: f32,
    /// The distance that has moved past since it was stored, in nodes.
    travel: f32,
    /// The consecutive static frames that have not been stored, and those of them that were restored.
    static_frames: u16,
    restored_frames: u16,
}

impl NodeState {
    fn new(lightness: f32) -> Self {
        Self { lightness, ..Self::zeroed() }
    }
}

pub(super) struct Background(Grid<NodeState>);

impl Background {
    /// Takes every static node as background.
    pub fn new(backward: &Grid<Vec2>, lightness: &Grid) -> Result<Self> {
        Ok(Self(lightness.zip(backward, |lightness, backward| {
            NodeState::new(if backward.length() > MAX_STATIC_SPEED { f32::NAN } else { lightness })
        })?))
    }

    /// Returns the action of each node in the next frame. `backward` is in nodes.
    pub fn advance(
        &mut self,
        backward: &Grid<Vec2>,
        lightness: &Grid,
        contrast: &Grid,
    ) -> Result<Grid<NodeAction>> {
        let speeds = backward.map(Vec2::length)?;
        let size = speeds.size;
        let mut actions = Grid::zeroed(size)?;
        let moving_count = speeds.values.iter().filter(|&&speed| speed > MAX_STATIC_SPEED).count();
        if moving_count as f32 > CAMERA_MOTION_FRACTION * size.pixel_count() as f32 {
            self.0.values.fill(NodeState::new(f32::NAN));
            return Ok(actions);
        }
        // The action that each node takes if it is connected to stored ones. Part of a subject is not.
        let mut candidates = actions.try_clone()?;
        let mut stack = Vec::new();
        for (index, state) in self.0.values.iter_mut().enumerate() {
            let (speed, lightness) = (speeds.values[index], lightness.values[index]);
            if speed > MAX_STATIC_SPEED {
                *state =
                    NodeState { travel: state.travel + speed, ..NodeState::new(state.lightness) };
                continue;
            }
            state.static_frames += 1;
            let is_matching = (lightness - state.lightness).abs() < MAX_LIGHTNESS_DIFFERENCE;
            let was_passed = state.travel >= MIN_PASSING_TRAVEL;
            if is_matching && !was_passed
                || state.restored_frames >= RESTORING_FRAME_COUNT
                || state.static_frames > LEARNING_FRAME_COUNT
            {
                *state = NodeState::new(lightness);
                actions.values[index] = NodeAction::STORE;
                stack.push(index);
            } else if is_matching {
                candidates.values[index] = NodeAction::RESTORE;
            } else if was_passed && contrast.values[index] < MAX_VACATED_CONTRAST {
                candidates.values[index] = NodeAction::HEAL;
            }
        }
        while let Some(index) = stack.pop() {
            let column = index % size.width;
            let neighbors = [
                index - usize::from(column > 0),
                index + usize::from(column + 1 < size.width),
                index.wrapping_sub(size.width),
                index + size.width,
            ];
            for neighbor in neighbors {
                let action =
                    candidates.values.get_mut(neighbor).map_or(NodeAction::NONE, |candidate| {
                        std::mem::replace(candidate, NodeAction::NONE)
                    });
                if action != NodeAction::NONE {
                    actions.values[neighbor] = action;
                    self.0.values[neighbor].restored_frames +=
                        u16::from(action == NodeAction::RESTORE);
                    stack.push(neighbor);
                }
            }
        }
        Ok(actions)
    }
}

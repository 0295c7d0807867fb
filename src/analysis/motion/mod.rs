//! Motion estimation: where each part of a frame was in the previous frame, and which parts have not changed.
//!
//! The motion has its own grid. A *cell* is a value of a pyramid level, and a *node* is the center of a patch. Nodes
//! are `PATCH_STRIDE` cells apart. A *backward* vector points from a position to where it was in the previous frame.
//!
//! `frame_motion` runs the stages in order: `optical_flow` (with `patch`, `camera` and `confidence`), then `field`,
//! `temporal_denoise` and `background`. A style reads the result on its own grid, as `node_motion`.

mod background;
mod camera;
mod confidence;
mod field;
mod frame_motion;
mod motion_pass;
mod node_action;
mod node_motion;
mod optical_flow;
mod patch;
mod temporal_denoise;

pub(crate) use field::MotionField;
pub(crate) use frame_motion::{FrameMotion, MotionEstimate, MotionHistory, MotionReference};
pub(crate) use node_action::NodeAction;
pub(crate) use node_motion::NodeMotion;

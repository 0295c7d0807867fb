//! [`NodeAction`]: where the strokes at a node come from, if not from the previous frame.

use bytemuck::{Pod, Zeroable};

/// What a style does with the strokes at a node.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct NodeAction(u8);

impl NodeAction {
    pub const NONE: Self = Self(0);
    /// They are the background's.
    pub const STORE: Self = Self(1);
    /// The background has reappeared.
    pub const RESTORE: Self = Self(2);
    /// A subject has left plain background that was never stored.
    pub const HEAL: Self = Self(3);
    /// The young generation draws the node, so the old one takes its strokes.
    pub const ADOPT: Self = Self(4);
}

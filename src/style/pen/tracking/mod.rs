//! The state that a tracked frame inherits from the previous one, and its advection by the estimated motion.
//!
//! Each layer inherits its streamlines, which `advection` moves with the image and then onto a `phase_guide`. Outlines
//! are detected again in each frame, and inherit only their `edge_scores`. `strand_filter` steadies the strands.
//! `splice` combines two generations.

pub(super) mod advection;
pub(super) mod edge_scores;
pub(super) mod layer_pattern;
mod line_editor;
pub(super) mod phase_guide;
pub(super) mod splice;
pub(super) mod strand_filter;

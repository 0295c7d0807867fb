//! Places the strokes of a frame: solids, outlines and layers of hatching. The parent module lists the stages.

pub(super) mod direction_field;
pub(super) mod hatch_tone;
pub(super) mod hatching;
pub(super) mod ink_separation;
mod inking;
pub(super) mod layer_plan;
mod narrow_features;
pub(super) mod outlines;
mod seeding;
pub(super) mod solids;
mod spacing;
pub(super) mod tone;

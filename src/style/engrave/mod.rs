//! The style `engrave`: strokes that widen with darkness, cross in the shadows and follow the form.
//!
//! # Terms
//!
//! | Term | Meaning |
//! |---|---|
//! | Spacing | The distance between two adjacent strokes |
//! | Fine grid | The grid of the tone, with about three *samples* per spacing. See [`crate::analysis`] |
//! | Coarse grid | The grid of the stroke geometry, with about one *node* per spacing |
//! | Set | A family of parallel strokes. There are two: the *primary* set and the *crossing* set |
//! | Wave | A set as a plane wave at each node: a phase and its gradient. One turn of phase is one spacing |
//! | Ruled | Straight at the angle of the options, except for the bend over the relief |
//! | Parity | Whether a stroke is odd or even. In highlights every second stroke is dropped |
//! | Interline | A thin stroke midway between two others, in the darkest tones |
//! | Plate | The packed grids of one ink, which are the input of the kernel |
//!
//! # Stages
//!
//! `renderer` runs them in this order:
//!
//! 1. [`crate::analysis`] extracts the tone, the outlines and the orientation.
//! 2. `stroke_field` chooses the direction at each node: ruled, or along the image's orientation.
//! 3. `phase` solves for evenly spaced strokes along those directions, with `phase_averaging` as its inner loop.
//! 4. `advect` moves the previous frame's strokes along the motion, if the frame is tracked.
//! 5. `plate` packs the tone and the waves.
//! 6. `kernel` rasterizes the plate with `shaders/engrave.wgsl` or `cpu_kernel`, or `trace` converts it to paths.

mod advect;
mod cpu_kernel;
mod kernel;
mod phase;
mod plate;
mod renderer;
mod settings;
mod stroke_field;
mod trace;

pub use settings::Engrave;

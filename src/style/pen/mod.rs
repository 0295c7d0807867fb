//! `pen`: pen and ink. The drawing is a list of strokes, which all have the width of one nib.
//!
//! # Terms and units
//!
//! | Term | Meaning |
//! |---|---|
//! | nib | The width of every stroke, and a unit of length |
//! | sample | A cell of the fine grid, about 1.25 nibs wide. Positions and lengths are in samples, unless a name or a comment says otherwise. Sample centres have integer coordinates, and y points down |
//! | node | A cell of the coarse grid, about 4.6 nibs wide, which stores smooth data such as directions |
//! | paper | As a value, the fraction of an area that stays uninked, from 0 to 1 |
//! | solid | A region that is filled with ink, such as a pupil or a letter |
//! | layer | One set of roughly parallel hatch lines. The strand layer follows hair, fur and other texture, and the ruled layers (one primary, up to three crossing) hatch the rest |
//! | streamline | The centre line of one hatch line: a polyline along its layer's direction, with points about a sample apart |
//! | spacing | The distance between adjacent streamlines of a layer |
//! | width | The ink that a streamline carries, in nibs. Well below 1 it is not inked, and above 1 it takes several passes |
//! | accent | Fine tonal detail, which changes the width of a streamline and not its position |
//! | stroke | A polyline that the nib draws, with round caps. A streamline becomes any number of strokes |
//!
//! # Stages
//!
//! `renderer` runs them in this order:
//!
//! 1. `placement::tone` finds the solids, the samples to keep clear, and the paper of all the others.
//!    `placement::ink_separation` splits the result among several inks.
//! 2. `placement::solids`, `placement::direction_field` and `placement::outlines`.
//! 3. `placement::hatch_tone` computes the tone that is left, and `placement::layer_plan` distributes it among layers.
//! 4. `placement::hatching` draws each layer: `tracking` advects the previous frame's streamlines, if there are any,
//!    `seeding` adds new ones, `joining` connects them, `spacing` relaxes their spacing if none are inherited, and `inking` converts them to
//!    strokes.
//! 5. `rasterize` converts the strokes to pixels, unless the output is paths.

mod context;
mod joining;
mod layer;
mod nib;
mod placement;
mod proximity_grid;
mod rasterize;
mod renderer;
mod settings;
mod streamline;
mod tracing;
mod tracking;

pub use settings::Pen;

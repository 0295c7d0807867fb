//! Style-independent image analysis: tone, orientation, outlines and motion.
//!
//! # Terms
//!
//! | Term | Meaning |
//! |---|---|
//! | Spacing | The distance between two adjacent strokes. The unit of length, unless a name gives another |
//! | Fine grid | The image downsampled to about three cells per spacing. One of its cells is a *sample* |
//! | Coarse grid | The fine grid downsampled to about one cell per spacing. One of its cells is a *node* |
//! | Region grid | The coarse grid at half its resolution, for wide filters. One of its cells is a *region* |
//! | Paper | The fraction of an area that is left without ink: 0 is solid ink |
//! | Lightness | Luma on a roughly perceptual scale, from 0 to 1 |
//! | Double angle | An orientation `θ` stored as `(cos 2θ, sin 2θ)`, so that opposite directions are equal |
//! | Strides | The tap distances, in cells, of the successive passes of an à trous filter |
//!
//! [`GridScale`] converts between the units. Vectors are in image axes, with y down.
//!
//! # Stages
//!
//! 1. `scene_cut` detects cuts in a sequence and measures the levels of each shot.
//! 2. `motion` estimates the motion of a tracked frame, and removes its temporal noise.
//! 3. `feature_extraction` reads the pixels (`input`) into the two grids (`features`), using `tone`, `outline` and
//!    `structure_tensor`.
//! 4. `local_tone` decomposes the lightness by scale.
//! 5. `content` classifies each node, using `skin`, `structure` and `defocus`.
//! 6. `tone_mapping` smooths texture and strengthens structure, using `feature_contrast`.
//! 7. `separation` divides the tone among several inks.
//! 8. `orientation` and `strands` estimate the stroke direction, and `ridge_tracing` turns outlines into polylines.
//!
//! Stages 3 to 8 are local, so their results do not change in a region where the image does not.

mod content;
mod defocus;
mod feature_contrast;
mod feature_extraction;
mod features;
mod grid_scale;
mod input;
mod local_tone;
mod motion;
mod orientation;
mod outline;
mod regions;
mod ridge_tracing;
mod scene_cut;
mod separation;
mod skin;
mod strands;
mod structure;
mod structure_tensor;
mod tone;
mod tone_mapping;

pub(crate) use content::ContentMap;
pub(crate) use feature_extraction::extract_features;
pub(crate) use features::{CoarseFeatures, FeatureOptions, FineFeatures};
pub(crate) use grid_scale::GridScale;
pub(crate) use input::{AnalysisInput, compute_chroma};
pub(crate) use local_tone::{LocalTone, ReliefOptions};
pub(crate) use motion::{
    FrameMotion, MotionEstimate, MotionField, MotionHistory, MotionReference, NodeAction,
    NodeMotion,
};
pub(crate) use orientation::OrientationField;
pub(crate) use ridge_tracing::trace_ridges;
pub(crate) use scene_cut::{FrameStatistics, SceneCutDetector};
pub(crate) use separation::Separation;
pub(crate) use strands::StrandField;
pub(crate) use tone::{dequantize_paper, luma_to_lightness, quantize_paper};
pub(crate) use tone_mapping::{ToneMappingOptions, compute_detail_strength, map_tone};

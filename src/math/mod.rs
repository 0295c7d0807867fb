//! Scalar functions that give the same bits on every processor.

pub(crate) mod noise;
mod scalar;
pub(crate) mod trigonometry;

pub(crate) use scalar::{
    ROUNDING_BIAS, lerp, round_length, round_to_i32, sanitize_float, select_quantile, smoothstep,
    smoothstep_range, soft_clip,
};

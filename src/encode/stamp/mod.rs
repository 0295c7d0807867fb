//! Stamps: metadata that identifies a file as an output of crosshatch, and records its fingerprint and its look.

mod detect;
pub(super) mod png;
pub(crate) mod svg;
pub(crate) mod trailer;

pub(crate) use detect::{
    has_stamp, is_current, is_diff, is_edited, is_stamped, is_truncated, read_look,
};

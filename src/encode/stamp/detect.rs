//! Finds and verifies the stamp of a file in any output format.

use std::path::Path;

use super::{png, svg, trailer};
use crate::decode::Input;

/// An upper bound on the length of a stamp, including its look.
const MAX_STAMP_BYTES: u64 = 1 << 14;

/// Returns `false` unless `path` is a readable regular file. A pipe is not opened, since that would drain it.
fn test_file(path: &Path, predicate: impl Fn(&Input) -> bool) -> bool {
    path.is_file() && Input::open(path).is_ok_and(|input| predicate(&input))
}

/// Returns the fingerprint of an SVG, a video or a GIF whose checksum is valid.
fn read_verified_fingerprint(input: &Input) -> Option<u128> {
    svg::read_verified_fingerprint(input).or_else(|| trailer::read_verified_fingerprint(input))
}

/// Returns whether crosshatch wrote the file at `path`.
pub(crate) fn is_stamped(path: &Path) -> bool {
    test_file(path, has_stamp)
}

/// Returns whether crosshatch wrote `input`.
pub(crate) fn has_stamp(input: &Input) -> bool {
    png::has_stamp(input) || read_verified_fingerprint(input).is_some()
}

/// Returns the recorded look, possibly followed by other bytes. The checksum is not verified, so this works on an
/// edited file too.
pub(crate) fn read_look(input: &Input) -> Option<Vec<u8>> {
    png::read_look(input)
        .or_else(|| svg::read_look(input, MAX_STAMP_BYTES))
        .or_else(|| trailer::read_look(input, MAX_STAMP_BYTES))
}

/// Returns whether the file is a truncated or zero-filled output, as after a power cut.
pub(crate) fn is_truncated(path: &Path) -> bool {
    test_file(path, |input| {
        png::is_truncated(input) || svg::is_truncated(input) || trailer::is_truncated(input)
    })
}

/// Returns whether the file is a stamped SVG, video or GIF that was modified after crosshatch wrote it.
pub(crate) fn is_edited(path: &Path) -> bool {
    test_file(path, |input| {
        (svg::has_stamp_prefix(input) || trailer::has_trailer(input))
            && !svg::is_truncated(input)
            && !has_stamp(input)
    })
}

/// Returns whether the file is intact and has `fingerprint`.
pub(crate) fn is_current(path: &Path, fingerprint: u128) -> bool {
    test_file(path, |input| {
        png::is_current(input, fingerprint) || read_verified_fingerprint(input) == Some(fingerprint)
    })
}

/// Returns whether the file is a complete diff. Unlike a hatched image, a diff has the fingerprint 0.
pub(crate) fn is_diff(path: &Path) -> bool {
    is_current(path, 0)
}

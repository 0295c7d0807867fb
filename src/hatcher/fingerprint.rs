//! Fingerprints: hashes of everything that determines an output's bytes, by which `--resume` skips it.

use xxhash_rust::xxh3::Xxh3Default;

use crate::encode::FileFormat;
use crate::error::{Error, ErrorKind, Result};
use crate::raster::{ColorConverter, Header, to_rgba, with_const_count};
use crate::render::ShotContext;
use crate::runtime::{Handoff, HandoffChain};

pub(crate) fn hash_parts(parts: impl IntoIterator<Item = u128>) -> u128 {
    let mut hasher = Xxh3Default::new();
    for part in parts {
        hasher.update(&part.to_le_bytes());
    }
    hasher.digest128()
}

/// Returns the fingerprint of one output of a frame. `plate` is the index of its ink, or `None` for the composite.
pub(crate) fn compute_output_fingerprint(
    frame_fingerprint: u128,
    format: FileFormat,
    plate: Option<usize>,
) -> u128 {
    hash_parts([frame_fingerprint, format as u128, plate.map_or(0, |index| index as u128 + 1)])
}

/// Returns the frame numbers in a file: `file_number` for a still, and 1 upwards for an animation.
pub(crate) fn list_frame_numbers(header: &Header, file_number: Option<i64>) -> Vec<Option<i64>> {
    match header.animation {
        Some(animation) => (1..=animation.frame_count.into()).map(Some).collect(),
        None => vec![file_number],
    }
}

/// Returns whether the same files and look always fail with `error`. A fingerprint then accounts for the failure.
pub(super) fn is_reproducible(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Format | ErrorKind::Usage)
}

/// Returns a hash of a frame's size, its density and its pixels as 8-bit sRGB with alpha. It does not depend on the
/// format or the channels of its file.
pub(super) fn hash_pixels(
    header: &Header,
    converter: &ColorConverter,
    stored_samples: &[u8],
) -> Result<u128> {
    let mut hasher = Xxh3Default::new();
    hasher.update(format!("{} {:?}", header.size, header.density).as_bytes());
    let (mut row, mut temp_buffer, mut pixels) = (Vec::new(), Vec::new(), Vec::new());
    for stored_row in stored_samples.chunks(header.row_bytes()) {
        stored_row.clone_into(&mut row);
        converter.convert_rows(&mut row, &mut temp_buffer)?;
        pixels.clear();
        with_const_count!(converter.channels().count(), N => {
            pixels.extend(row.as_chunks::<N>().0.iter().map(to_rgba));
        });
        hasher.update(pixels.as_flattened());
    }
    Ok(hasher.digest128())
}

/// For each generation of strokes, a hash of the frames that it has been tracked through.
#[derive(Clone, Copy)]
struct GenerationHashes {
    young: u128,
    old: Option<u128>,
}

/// Creates the [`FingerprintHandoffs`] of each frame, in order.
#[derive(Default)]
pub(crate) struct FingerprintChain {
    fingerprint: HandoffChain<GenerationHashes>,
    status: HandoffChain<Result<()>>,
}

impl FingerprintChain {
    pub fn add_frame(&mut self) -> FingerprintHandoffs {
        FingerprintHandoffs {
            fingerprint: self.fingerprint.add_frame(),
            status: self.status.add_frame(),
            is_chained: false,
        }
    }
}

/// Makes a tracked frame's fingerprint depend on those of the earlier frames that its strokes come from.
pub(crate) struct FingerprintHandoffs {
    fingerprint: Handoff<GenerationHashes>,
    /// Whether every frame that the fingerprint covers has passed on its tracking state.
    status: Handoff<Result<()>>,
    is_chained: bool,
}

impl FingerprintHandoffs {
    /// Returns `own_fingerprint` combined with what the frame inherits from `shot`.
    ///
    /// The next frame gets the result at once, so that it can be skipped or started. If this frame is rendered,
    /// [`confirm`](Self::confirm) must follow.
    pub fn extend(&mut self, own_fingerprint: u128, shot: &ShotContext) -> u128 {
        let own_fingerprint =
            hash_parts([own_fingerprint, shot.levels.map_or(0, u16::from_le_bytes).into()]);
        let Some(step) = shot.get_window_step() else { return own_fingerprint };
        let previous = shot.continues_shot.then(|| self.fingerprint.receive()).flatten();
        self.is_chained = previous.is_some();
        let (young, old) = match previous {
            Some(previous) if step.starts_generation => (None, Some(previous.young)),
            Some(previous) => (Some(previous.young), previous.old),
            None => (None, None),
        };
        let young = hash_parts([own_fingerprint].into_iter().chain(young));
        let old = old.filter(|_| step.progress < 1.0).map(|old| hash_parts([own_fingerprint, old]));
        self.fingerprint.send(GenerationHashes { young, old });
        old.map_or(young, |old| hash_parts([young, old, step.progress.to_bits().into()]))
    }

    /// Returns `scene`, the result of building this frame's scene, unless an earlier frame of the shot has failed
    /// irreproducibly, as for lack of memory. Tracking has then restarted, so the pixels do not match the fingerprint.
    pub fn confirm<T>(self, scene: Result<T>) -> Result<T> {
        let previous_status = match self.is_chained {
            true => self.status.receive().unwrap_or_else(|| {
                Err(Error::new(ErrorKind::Internal, "the previous frame has failed"))
            }),
            false => Ok(()),
        };
        let own_status = match &scene {
            Err(error) if !is_reproducible(error) => Err(error.clone()),
            _ => Ok(()),
        };
        self.status.send(previous_status.clone().and(own_status));
        previous_status.map_err(|cause| {
            let message = format!(
                "cannot be tracked, because an earlier frame of its shot has failed: {cause}"
            );
            Error::new(cause.kind(), message).with_parameters(cause.parameters().iter().copied())
        })?;
        scene
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Confirms a shot of three frames whose first fails with `error`. Returns whether each succeeded.
    fn confirm_shot(error: Error) -> [bool; 3] {
        let mut chain = FingerprintChain::default();
        [(false, Err(error)), (true, Ok(())), (true, Ok(()))].map(|(is_chained, scene)| {
            FingerprintHandoffs { is_chained, ..chain.add_frame() }.confirm(scene).is_ok()
        })
    }

    #[test]
    fn irreproducible_failure_fails_the_rest_of_the_shot() {
        assert_eq!(confirm_shot(Error::out_of_memory()), [false; 3]);
    }

    #[test]
    fn corrupt_file_fails_only_its_own_frame() {
        assert_eq!(confirm_shot(Error::damaged("bad checksum")), [false, true, true]);
    }
}

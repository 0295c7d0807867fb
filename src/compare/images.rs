//! Compares two raster image files: their headers, then each frame, then their extra channels.

use super::diff_image::build_diff_png_spec;
use super::extra_channels::find_differing_channel;
use super::frame::{DiffWriter, compare_frame, read_band, split_into_bands};
use super::options::Comparing;
use super::size_diff::{compute_union_size, draw_size_diff};
use super::threads::ThreadAllocation;
use super::verdict::{Change, Verdict};
use crate::decode::{ImageReader, Input};
use crate::error::Result;
use crate::raster::Header;
use crate::runtime::{MemoryBudget, write_to_vec};

/// The result of comparing the contents of two files.
pub(super) struct Difference {
    pub verdict: Verdict,
    /// The name of the extra channel that differs, if `verdict` is `OtherLayers`.
    pub channel: Option<String>,
    pub diff_png: Option<Vec<u8>>,
    pub warnings: Vec<String>,
}

impl From<Verdict> for Difference {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, channel: None, diff_png: None, warnings: Vec::new() }
    }
}

/// Compares `inputs`, which is `[expected, actual]`. If `should_draw_diff` is set and the verdict is `Changed` or `OtherSize`, the
/// result has a diff image.
///
/// Both files are always decoded to the end, since a decoding error takes precedence over a difference.
pub(super) fn compare_images(
    inputs: [&Input; 2],
    comparing: &Comparing,
    budget: &MemoryBudget,
    thread_count: usize,
    should_draw_diff: bool,
) -> Result<Difference> {
    let has_same_bytes = inputs[0].get_byte_count()? == inputs[1].get_byte_count()?
        && inputs[0].compute_hash()? == inputs[1].compute_hash()?;
    if has_same_bytes {
        validate_image(inputs[0], comparing, budget, thread_count)?;
        return Ok(Verdict::Equal.into());
    }
    let open_both = |thread_count: usize| {
        let allocation = ThreadAllocation::new(thread_count, should_draw_diff);
        let limits = comparing.settings.limits(allocation.decoder_thread_count);
        let open_image = |input| ImageReader::open_for_comparison(input, limits);
        Ok([open_image(inputs[0])?, open_image(inputs[1])?])
    };
    let (mut images, reservation) =
        budget.admit(thread_count, open_both, |[expected, actual]| {
            estimate_peak_bytes(expected).saturating_add(estimate_peak_bytes(actual))
        })?;
    let warnings = images
        .iter()
        .filter_map(|image| image.build_profile_warning(comparing.ignore_profile))
        .collect();
    let allocation = ThreadAllocation::new(reservation.thread_count, should_draw_diff);
    let (verdict, diff_png) = compare_all_frames(
        &mut images,
        comparing,
        allocation.pipeline_thread_count,
        should_draw_diff,
    )?;

    let channel = find_differing_channel(images, comparing.tolerance)?.filter(|_| verdict.passes());
    let verdict = if channel.is_some() { Verdict::OtherLayers } else { verdict };
    Ok(Difference { verdict, channel, diff_png, warnings })
}

/// Decodes all of `input` and discards the pixels, so that a corrupt file is an error.
pub(super) fn validate_image(
    input: &Input,
    comparing: &Comparing,
    budget: &MemoryBudget,
    thread_count: usize,
) -> Result<()> {
    let open_image = |thread_count| {
        ImageReader::open_for_comparison(input, comparing.settings.limits(thread_count))
    };
    let (mut image, _reservation) = budget.admit(thread_count, open_image, estimate_peak_bytes)?;
    decode_remaining_frames(&mut image, 0)?;
    image.into_extra_channels().try_for_each(|channel| channel.map(drop))
}

/// Returns the verdict that follows from the headers, or `Equal` if the pixels must decide.
pub(super) fn compare_headers(expected: &Header, actual: &Header, ignore_profile: bool) -> Verdict {
    let [expected_plays, actual_plays] = [expected, actual]
        .map(|header| header.animation.map_or(0, |animation| animation.loop_count));
    let [is_expected_cmyk, is_actual_cmyk] =
        [expected, actual].map(|header| header.channels.color_count() == 4);
    if expected.size != actual.size {
        Verdict::OtherSize { expected_size: expected.size, actual_size: actual.size }
    } else if expected.frame_count() != actual.frame_count() {
        Verdict::OtherLength {
            expected_frames: expected.frame_count(),
            actual_frames: actual.frame_count(),
        }
    } else if expected_plays != actual_plays {
        Verdict::OtherLooping { expected_plays, actual_plays }
    } else if is_expected_cmyk != is_actual_cmyk
        || !(ignore_profile || expected.profile.is_equivalent_to(&actual.profile))
    {
        Verdict::OtherProfile
    } else {
        Verdict::Equal
    }
}

/// Compares the headers, and the frames up to the first that fails. Returns the verdict and that frame's diff PNG.
fn compare_all_frames(
    images: &mut [ImageReader; 2],
    comparing: &Comparing,
    thread_count: usize,
    should_draw_diff: bool,
) -> Result<(Verdict, Option<Vec<u8>>)> {
    let headers = [&images[0].header.clone(), &images[1].header.clone()];
    let size = headers[0].size;
    let is_animated = headers[0].animation.is_some();
    let tolerance = comparing.tolerance;
    let mut verdict = compare_headers(headers[0], headers[1], comparing.ignore_profile);
    let mut diff_png = None;
    let mut frame_number = 0;
    if should_draw_diff
        && matches!(verdict, Verdict::OtherSize { .. })
        && compute_union_size(images).validate(comparing.settings.max_pixels).is_ok()
    {
        diff_png = Some(draw_size_diff(images, tolerance.levels)?);
        frame_number = 1;
    }
    let [expected, actual] = images;
    while verdict.passes() && frame_number < headers[0].frame_count() {
        frame_number += 1;
        let [expected_ms, actual_ms] = if is_animated {
            [expected.decode_next_frame()?, actual.decode_next_frame()?]
                .map(|delay| delay.to_milliseconds())
        } else {
            [0.0; 2]
        };
        let mut change = None;
        let mut compare_pixels = |write_diff: Option<DiffWriter>| {
            change = compare_frame(
                headers,
                [
                    &mut |row_count, rows| read_band(expected, row_count, rows),
                    &mut |row_count, rows| read_band(actual, row_count, rows),
                ],
                tolerance.levels,
                thread_count,
                write_diff,
            )?;
            Ok(())
        };
        let frame_diff_png = if should_draw_diff {
            Some(write_to_vec(|output| {
                build_diff_png_spec(size)
                    .write_still(output, |write_rows| compare_pixels(Some(write_rows)))
            })?)
        } else {
            compare_pixels(None)?;
            None
        };
        let frame = is_animated.then_some(frame_number);
        let change = change.map(|change| Change { frame, ..change });
        verdict = match (tolerance.classify_change(change, size), verdict) {
            (changed @ Verdict::Changed(_), _) => {
                diff_png = frame_diff_png;
                changed
            }
            _ if expected_ms != actual_ms => {
                Verdict::OtherTiming { frame: frame_number, expected_ms, actual_ms }
            }
            (Verdict::Equal, _) => verdict,
            (Verdict::Tolerated(change), Verdict::Tolerated(worst))
                if change.pixels <= worst.pixels =>
            {
                verdict
            }
            (tolerated, _) => tolerated,
        };
    }
    decode_remaining_frames(expected, frame_number)?;
    decode_remaining_frames(actual, frame_number)?;
    Ok((verdict, diff_png))
}

/// Returns the peak memory of decoding the frames of `image` and then its extra channels.
fn estimate_peak_bytes(image: &ImageReader) -> usize {
    image.estimate_memory().max(image.header.extra_channel_bytes)
}

/// Decodes and discards the frames after the first `decoded_frame_count`.
fn decode_remaining_frames(image: &mut ImageReader, decoded_frame_count: u32) -> Result<()> {
    if decoded_frame_count == 0 && image.is_streaming() {
        let mut rows = Vec::new();
        return split_into_bands(image.header.size)
            .try_for_each(|band| read_band(image, band.len(), &mut rows));
    }
    (decoded_frame_count..image.header.frame_count())
        .try_for_each(|_| image.decode_next_frame().map(drop))
}

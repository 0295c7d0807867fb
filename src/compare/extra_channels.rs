//! Compares the channels that two files have besides their main images, such as depth or object ids.

use super::rows::compute_sample_difference;
use super::verdict::Tolerance;
use crate::decode::{ChannelKind, ExtraChannel, ImageReader};
use crate::error::Result;

/// Returns the name of the first channel that only one file has, or that differs by more than `tolerance`.
pub(super) fn find_differing_channel(
    images: [ImageReader; 2],
    tolerance: Tolerance,
) -> Result<Option<String>> {
    let [mut expected, mut actual] = images.map(ImageReader::into_extra_channels);
    let mut channel_name = None;
    loop {
        channel_name = match (expected.next().transpose()?, actual.next().transpose()?) {
            (None, None) => return Ok(channel_name),
            // The remaining channels are still decoded, since a decoding error takes precedence over a difference.
            _ if channel_name.is_some() => continue,
            (Some(a), Some(b)) if a.name != b.name => Some(a.name.min(b.name)),
            (Some(a), Some(b)) => (!is_within_tolerance(&a, &b, tolerance)).then_some(a.name),
            (Some(unpaired), None) | (None, Some(unpaired)) => Some(unpaired.name),
        };
    }
}

/// `tolerance.levels` does not apply to ids, since a nearby id is a different object.
fn is_within_tolerance(a: &ExtraChannel, b: &ExtraChannel, tolerance: Tolerance) -> bool {
    let has_ids = [a, b].iter().any(|channel| channel.kind == ChannelKind::Id);
    if a.size != b.size || (has_ids && a.sample_type != b.sample_type) {
        return false;
    }
    let is_linear = [a, b].iter().all(|channel| channel.kind == ChannelKind::Linear);
    let [rows_a, rows_b] = [a, b].map(|channel| {
        channel.samples.chunks((channel.size.width * channel.sample_type.byte_count()).max(1))
    });
    let mut differing_count = 0;
    let mut samples_a = Vec::new();
    let mut samples_b = Vec::new();
    for (row_a, row_b) in
        rows_a.zip(rows_b).filter(|(row_a, row_b)| a.sample_type != b.sample_type || row_a != row_b)
    {
        differing_count += if has_ids {
            row_a
                .chunks(a.sample_type.byte_count())
                .zip(row_b.chunks(b.sample_type.byte_count()))
                .filter(|(a, b)| a != b)
                .count()
        } else {
            a.sample_type.convert_to_f64(row_a, &mut samples_a);
            b.sample_type.convert_to_f64(row_b, &mut samples_b);
            samples_a
                .iter()
                .zip(&samples_b)
                .filter(|&(&a, &b)| compute_sample_difference(a, b, is_linear) > tolerance.levels)
                .count()
        };
    }
    differing_count == 0 || tolerance.allows_pixel_count(differing_count as u64, a.size)
}

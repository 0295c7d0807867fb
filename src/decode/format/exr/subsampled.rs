//! Decodes subsampled channels, such as chroma, with a second decoder. The `exr` crate does not support them.

use exr::meta::MetaData;
use exr::meta::attribute::SampleType;
use exr::meta::header::Header;
use exr::prelude::Vec2;

use super::error::create_unsupported_error;
use crate::decode::Input;
use crate::error::{Error, Result, call_decoder};

/// Decodes the channels `sources` of `part`, upsampled. For each row, calls `write_run` with the index in `sources`,
/// the position in the data window, and the bits of the `f32` samples.
pub(super) fn read_channels(
    input: &Input,
    metadata: &MetaData,
    part: &Header,
    sources: &[Option<usize>],
    mut write_run: impl FnMut(usize, Vec2<usize>, &[u32]),
) -> Result<()> {
    let has_integers =
        part.channels.list.iter().any(|channel| channel.sample_type == SampleType::U32);
    if has_integers || metadata.headers.len() > 1 {
        return Err(create_unsupported_error(
            "subsampled channels together with integer channels or multiple parts",
        ));
    }
    let convert_error = |error| match error {
        oxideav_openexr::Error::Unsupported(feature) => create_unsupported_error(feature),
        other => Error::damaged(other),
    };
    let bytes = input.to_vec()?;
    let Vec2(width, height) = part.layer_size;
    let planes = call_decoder(|| oxideav_openexr::parse_exr(&bytes), convert_error)?.planes;
    for (source_index, index) in sources
        .iter()
        .enumerate()
        .filter_map(|(source_index, source)| Some((source_index, (*source)?)))
    {
        let channel = &part.channels.list[index];
        let plane = planes.iter().find(|plane| plane.name.as_bytes() == channel.name.bytes());
        let plane = &plane.ok_or_else(|| Error::damaged("a channel is missing"))?.samples;
        let [width_u32, height_u32, x_sampling, y_sampling] =
            [width, height, channel.sampling.0, channel.sampling.1].map(|value| value as u32);
        let upsample = || {
            oxideav_openexr::upsample_bilinear(plane, width_u32, height_u32, x_sampling, y_sampling)
        };
        for (y, row) in call_decoder(upsample, convert_error)?.chunks_exact(width).enumerate() {
            write_run(source_index, Vec2(0, y), bytemuck::cast_slice(row));
        }
    }
    Ok(())
}

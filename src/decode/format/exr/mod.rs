//! OpenEXR. The main image is one layer, as floats, in the display window. All other channels are extra channels.

mod color;
mod error;
mod extra_channels;
mod layers;
mod pixels;
#[cfg(feature = "exr-subsampled")]
mod subsampled;

use std::sync::Arc;

use exr::meta::MetaData;

use crate::decode::extra_channels::decode_in_groups;
use crate::decode::{DecodeLimits, Decoder, Input, OpenedImage};
use crate::error::{Error, Result, call_decoder};
use crate::raster::{Channels, Delay, Density, Header, SampleType};
use crate::runtime::allocate_zeroed;
use error::convert_error;
use layers::Layers;
use pixels::{ExrFile, get_window_size};

pub(super) fn open(input: &Input, limits: DecodeLimits) -> Result<OpenedImage> {
    let pedantic = false;
    let metadata = call_decoder(
        || MetaData::read_from_buffered(input.create_reader(), pedantic),
        convert_error,
    )?;
    if metadata.headers.iter().any(|part| part.deep) {
        return Err(Error::format("a deep EXR is not supported; flatten it first"));
    }
    let layers = Layers::from_metadata(&metadata)?;
    let (layer, ambiguity_error) = layers.select(input.layer())?;
    let layout = layer.get_pixel_layout();
    let part_index = layer.part_index;
    let part = &metadata.headers[part_index];
    let window = part.shared_attributes.display_window;
    get_window_size(part.data_window()).validate(limits.max_pixels)?;

    let channel_count = layout.sources.len();
    let channels = Channels::new(layout.color_count, channel_count > layout.color_count);
    let mut header = Header::new(get_window_size(window), channels, SampleType::F32);
    let (profile, chromaticities) = color::read_color_space(part, channels);
    header.profile = profile;
    header.premultiplied = true;
    header.density = Density::from_aspect_ratio([1.0, part.shared_attributes.pixel_aspect.into()]);
    if input.layer().is_none() {
        header.ambiguous_layer_names = layers.list_pass_candidates();
    }
    header.decoder_bytes = pixels::estimate_memory(part, limits.parallelism.thread_count());

    let is_layer_requested = input.layer().is_some();
    let groups =
        extra_channels::list_groups(&metadata, &layers, layer, &layout, is_layer_requested);
    header.extra_channel_bytes =
        extra_channels::estimate_memory(&metadata, &groups).saturating_add(header.decoder_bytes);

    let file = Arc::new(ExrFile {
        input: input.clone(),
        metadata,
        thread_count: limits.parallelism.thread_count(),
    });
    let extra_channels = decode_in_groups(groups, {
        let file = Arc::clone(&file);
        move |group| extra_channels::read_group(&file, group, limits)
    });
    let frame_bytes = header.frame_bytes();
    let decoder = Decoder::Frames(Box::new(move || {
        let mut frame = allocate_zeroed::<u8>(frame_bytes)?;
        let samples: &mut [[u8; 4]] = frame.as_chunks_mut().0;
        let keep_integers = false;
        file.read_channels(
            part_index,
            window,
            &layout.sources,
            keep_integers,
            |channel, start, values| {
                let pixels = samples[start * channel_count..].chunks_exact_mut(channel_count);
                for (pixel, value) in pixels.zip(values) {
                    pixel[channel] = value.to_ne_bytes();
                }
            },
        )?;
        if layout.is_luminance_chroma {
            color::convert_chroma_to_rgb(samples, channel_count, chromaticities);
        }
        Ok((frame, Delay::default()))
    }));
    let ambiguity_error = ambiguity_error.or(layout.ambiguity_error);
    Ok(OpenedImage { extra_channels, ambiguity_error, ..OpenedImage::new(header, decoder) })
}

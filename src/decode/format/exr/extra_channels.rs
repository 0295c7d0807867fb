//! Lists and decodes the channels of an EXR that its main image does not fully represent.

use exr::meta::MetaData;
use exr::meta::attribute::{IntegerBounds, SampleType as ExrSampleType};
use exr::meta::header::Header;

use super::layers::{Channel, Layer, Layers, PixelLayout};
use super::pixels::{ExrFile, get_window_size};
use crate::decode::{ChannelKind, DecodeLimits, ExtraChannel};
use crate::error::Result;
use crate::raster::SampleType;
use crate::runtime::allocate_zeroed;

/// The maximum size of the channels that are decoded together, unless a single channel is larger.
const MAX_GROUP_BYTES: usize = 128 << 20;
/// Every channel is decoded to `f32` or `u32`.
const SAMPLE_BYTES: usize = 4;

/// An extra channel that has not been decoded yet.
#[derive(Clone)]
pub(super) struct ChannelDescriptor {
    name: String,
    kind: ChannelKind,
    part_index: usize,
    channel_index: usize,
}

/// Returns the extra channels, sorted by name, in non-empty groups that each belong to one part.
///
/// If `is_layer_requested`, only the channels of `main_layer` count, and their names omit the layer.
pub(super) fn list_groups(
    metadata: &MetaData,
    layers: &Layers,
    main_layer: &Layer,
    layout: &PixelLayout,
    is_layer_requested: bool,
) -> Vec<Vec<ChannelDescriptor>> {
    // The main image does not preserve ids, chroma, or pixels outside the display window.
    let main_part = &metadata.headers[main_layer.part_index];
    let is_main_image_exact = !layout.is_luminance_chroma
        && get_union_window(main_part) == main_part.shared_attributes.display_window;
    let is_compared = |layer: &&Layer| !is_layer_requested || std::ptr::eq(*layer, main_layer);
    let mut descriptors = Vec::new();
    for layer in layers.all.iter().filter(is_compared) {
        for channel in &layer.channels {
            let kind = classify_channel(&metadata.headers[layer.part_index], layer, channel);
            let is_in_main_image = layer.part_index == main_layer.part_index
                && layout.sources.contains(&Some(channel.index));
            if is_in_main_image && is_main_image_exact && kind != ChannelKind::Id {
                continue;
            }
            let name = match is_layer_requested {
                true => channel.base_name.clone(),
                false => layer.format_channel_name(channel),
            };
            descriptors.push(ChannelDescriptor {
                name,
                kind,
                part_index: layer.part_index,
                channel_index: channel.index,
            });
        }
    }
    descriptors.sort_by(|a, b| a.name.cmp(&b.name));
    descriptors
        .chunk_by(|a, b| a.part_index == b.part_index)
        .flat_map(|run| {
            run.chunks((MAX_GROUP_BYTES / get_plane_bytes(metadata, &run[0]).max(1)).max(1))
        })
        .map(<[_]>::to_vec)
        .collect()
}

/// Returns the decoded size in bytes of the largest of `groups`.
pub(super) fn estimate_memory(metadata: &MetaData, groups: &[Vec<ChannelDescriptor>]) -> usize {
    let sizes =
        groups.iter().map(|group| get_plane_bytes(metadata, &group[0]).saturating_mul(group.len()));
    sizes.max().unwrap_or(0)
}

fn get_plane_bytes(metadata: &MetaData, channel: &ChannelDescriptor) -> usize {
    let window = get_union_window(&metadata.headers[channel.part_index]);
    get_window_size(window).pixel_count().saturating_mul(SAMPLE_BYTES)
}

fn is_integer_channel(part: &Header, channel_index: usize) -> bool {
    part.channels.list[channel_index].sample_type == ExrSampleType::U32
}

fn classify_channel(part: &Header, layer: &Layer, channel: &Channel) -> ChannelKind {
    // Cryptomatte stores hashes in red and blue, and their coverage in green and alpha.
    let is_hash =
        layer.name.to_lowercase().contains("crypto") && ["R", "B"].contains(&&*channel.role);
    if is_hash || is_integer_channel(part, channel.index) {
        ChannelKind::Id
    } else if channel.role == "A" {
        ChannelKind::Normalized
    } else {
        ChannelKind::Linear
    }
}

/// Decodes one of the groups from [`list_groups`].
pub(super) fn read_group(
    file: &ExrFile,
    group: Vec<ChannelDescriptor>,
    limits: DecodeLimits,
) -> Result<Vec<ExtraChannel>> {
    let part_index = group[0].part_index;
    let part = &file.metadata.headers[part_index];
    let window = get_union_window(part);
    let size = get_window_size(window).validate(limits.max_pixels)?;
    let sources: Vec<_> = group.iter().map(|channel| Some(channel.channel_index)).collect();
    let allocate_channel = |channel: ChannelDescriptor| {
        let is_integer = is_integer_channel(part, channel.channel_index);
        Ok(ExtraChannel {
            name: channel.name,
            kind: channel.kind,
            size,
            sample_type: if is_integer { SampleType::U32 } else { SampleType::F32 },
            samples: allocate_zeroed(size.pixel_count() * SAMPLE_BYTES)?,
        })
    };
    let mut channels = group.into_iter().map(allocate_channel).collect::<Result<Vec<_>>>()?;
    file.read_channels(part_index, window, &sources, true, |index, start, values| {
        channels[index].samples[start * SAMPLE_BYTES..][..size_of_val(values)]
            .copy_from_slice(bytemuck::cast_slice(values));
    })?;
    Ok(channels)
}

/// Returns the bounding box of the display window and the data window.
fn get_union_window(part: &Header) -> IntegerBounds {
    let windows = [part.shared_attributes.display_window, part.data_window()];
    let get_union = |spans: [(i32, usize); 2]| {
        let [(a_start, _), (b_start, _)] = spans;
        let min_start = a_start.min(b_start);
        let [a_end, b_end] =
            spans.map(|(start, length)| start.abs_diff(min_start) as usize + length);
        (min_start, a_end.max(b_end))
    };
    let (left, width) = get_union(windows.map(|window| (window.position.x(), window.size.width())));
    let (top, height) =
        get_union(windows.map(|window| (window.position.y(), window.size.height())));
    IntegerBounds::new((left, top), (width, height))
}

//! HEIC and AVIF: the HEIF container with HEVC or AV1. Depth maps, gain maps and other images are extra channels.

mod codec;
mod error;
mod item;
mod pixels;
mod properties;

use std::sync::Arc;

use heifer::heifer_isobmff::{BoxIter, HeifFile, ItemId, is_image_item};

use crate::decode::extra_channels::decode_in_groups;
use crate::decode::orientation::{OrientedFrame, is_transposing};
use crate::decode::{ChannelKind, DecodeLimits, Decoder, ExtraChannel, Input, OpenedImage};
use crate::error::{Result, call_decoder};
use crate::geometry::Size;
use crate::raster::{Delay, SampleType, create_row_source};
use crate::runtime::try_copy;
use error::convert_error;
use item::Item;

pub(super) fn open(input: &Input, limits: DecodeLimits) -> Result<OpenedImage> {
    let bytes = Arc::new(input.to_vec()?);
    let file = parse_container(&bytes)?;
    let item = Item::new(&file, file.primary_id, limits)?;
    let mut header = item.header.clone();
    header.decoder_bytes += bytes.len();

    // A thumbnail only duplicates its image, and a tile is decoded with its grid.
    let is_extra = |&id: &ItemId| {
        let is_thumbnail_or_tile = !file.referenced_items(id, b"thmb").is_empty()
            || file
                .referencing_items(id, b"dimg")
                .iter()
                .any(|&parent| properties::get_item_type(&file, parent) == *b"grid");
        id != file.primary_id && !is_thumbnail_or_tile && !item.is_alpha_item(id)
    };
    let image_ids =
        file.items.iter().filter(|item| is_image_item(item.item_type)).map(|item| item.id);
    let extra_items: Vec<_> = image_ids.filter(is_extra).zip(1..).collect();
    header.extra_channel_bytes =
        if extra_items.is_empty() { 0 } else { header.decoder_bytes + 2 * header.frame_bytes() };
    let shared_bytes = Arc::clone(&bytes);
    let extra_channels = decode_in_groups(extra_items, move |(id, number)| {
        read_extra_item(&parse_container(&shared_bytes)?, id, format!("image {number}"), limits)
            .map(|channel| vec![channel])
    });

    let orientation = item.orientation;
    drop(file);
    let decoder = Decoder::Frames(Box::new(move || {
        Ok((item.decode(&parse_container(&bytes)?, limits)?, Delay::default()))
    }));
    Ok(OpenedImage { orientation, extra_channels, ..OpenedImage::new(header, decoder) })
}

/// Returns all samples of image item `id` as one channel, or its raw bytes if the item cannot be decoded.
fn read_extra_item(
    file: &HeifFile,
    id: ItemId,
    name: String,
    limits: DecodeLimits,
) -> Result<ExtraChannel> {
    let Ok(item) = Item::new(file, id, limits) else {
        let samples = try_copy(&call_decoder(|| file.item_data(id), convert_error)?)?;
        return Ok(ExtraChannel {
            name,
            kind: ChannelKind::Id,
            size: Size::new(samples.len(), 1),
            sample_type: SampleType::U8,
            samples,
        });
    };
    let mut header = item.header.clone();
    if is_transposing(item.orientation) {
        header.transpose();
    }
    let samples = OrientedFrame::new(
        &header,
        item.orientation,
        1,
        create_row_source(item.decode(file, limits)?),
    )?
    .into_upright()?;
    let size = Size::new(header.size.width * header.channels.count(), header.size.height);
    Ok(ExtraChannel {
        name,
        kind: ChannelKind::Normalized,
        size,
        sample_type: header.sample_type,
        samples,
    })
}

fn parse_container(bytes: &[u8]) -> Result<HeifFile<'_>> {
    // The parser rejects bytes after the last complete box, so drop them. If an image needs those bytes, decoding it
    // still reports the truncation.
    let boxes = BoxIter::new(bytes).map_while(Result::ok);
    let ends = boxes.map(|iso_box| {
        iso_box.offset + iso_box.header.header_size as usize + iso_box.content.len()
    });
    call_decoder(|| HeifFile::parse(&bytes[..ends.last().unwrap_or(0)]), convert_error)
}

//! Decodes one image item of a HEIF file, either a coded image or a grid, together with its alpha.

use std::ops::{ControlFlow, Range};

use heifer::color::ColorParams;
use heifer::heifer_isobmff::boxes::{ColorInfo, Property};
use heifer::heifer_isobmff::{HeifFile, ItemId};
use image::metadata::Orientation;

use super::codec;
use super::error::{convert_error, create_unsupported_error};
use super::pixels::convert_planes_to_pixels;
use super::properties::{
    find_alpha_item, find_nclx, find_raw_property, get_item_type, list_properties,
    read_crop_and_orientation, read_item_size,
};
use crate::decode::{DecodeLimits, metadata};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::{Area, Size};
use crate::raster::{Channels, Density, Header, Profile, SampleType};
use crate::runtime::allocate_zeroed;
use crate::runtime::pipeline::process_in_order;

/// The approximate memory for a tile that is being decoded, as planes and then as RGBA.
const WORKING_BYTES_PER_PIXEL: usize = 20;

pub(super) struct Item {
    /// Describes the cropped image, before `orientation` is applied.
    pub header: Header,
    pub orientation: Orientation,
    crop: Area,
    color: TileGrid,
    alpha: Option<TileGrid>,
}

/// Coded images of equal size in row-major order. An item that is not a grid has one tile.
struct TileGrid {
    owner: ItemId,
    ids: Vec<ItemId>,
    columns: usize,
    tile_size: Size,
}

/// One tile to decode, and its destination in the uncropped image.
struct TileJob<'a> {
    tiles: &'a TileGrid,
    id: ItemId,
    area: Area,
    channels: Range<usize>,
}

impl TileGrid {
    fn list_jobs(&self, channels: Range<usize>) -> impl Iterator<Item = TileJob<'_>> {
        let Size { width, height } = self.tile_size;
        self.ids.iter().enumerate().map(move |(index, &id)| {
            let left = index % self.columns * width;
            let top = index / self.columns * height;
            TileJob {
                tiles: self,
                id,
                area: Area { left, top, width, height },
                channels: channels.clone(),
            }
        })
    }

    /// Returns the tiles of item `owner`, and the size of the image that they cover.
    fn read(file: &HeifFile, owner: ItemId, limits: DecodeLimits) -> Result<(Self, Size)> {
        if get_item_type(file, owner) != *b"grid" {
            let size = read_item_size(file, owner, limits)?;
            return Ok((Self { owner, ids: vec![owner], columns: 1, tile_size: size }, size));
        }
        let grid = call_decoder(|| file.grid(owner), convert_error)?;
        let ids = file.referenced_items(owner, b"dimg");
        let size =
            Size::from_u32(grid.output_width, grid.output_height).validate(limits.max_pixels)?;
        let columns = usize::from(grid.columns);
        let rows = usize::from(grid.rows);
        let tile_size = read_item_size(file, ids.first().copied().unwrap_or_default(), limits)?;
        if ids.len() != columns * rows
            || tile_size.width * columns < size.width
            || tile_size.height * rows < size.height
        {
            return Err(Error::damaged("the grid tiles do not cover the image"));
        }
        Ok((Self { owner, ids: ids.into(), columns, tile_size }, size))
    }
}

impl Item {
    pub fn new(file: &HeifFile, id: ItemId, limits: DecodeLimits) -> Result<Self> {
        let (color, size) = TileGrid::read(file, id, limits)?;
        let alpha = match find_alpha_item(file, id)
            .map(|alpha| TileGrid::read(file, alpha, limits))
            .transpose()?
        {
            Some((_, alpha_size)) if alpha_size != size => {
                return Err(create_unsupported_error("alpha and colour of different sizes"));
            }
            Some((tiles, _)) => Some(tiles),
            // Some encoders attach an alpha item to each tile.
            None => color
                .ids
                .iter()
                .map(|&tile_id| find_alpha_item(file, tile_id))
                .collect::<Option<Vec<_>>>()
                .map(|ids| TileGrid { owner: ids[0], ids, ..color }),
        };
        let (crop, orientation) = read_crop_and_orientation(file, id, size)?;
        let config = codec::read_config(file, color.ids[0])?;
        let channels = Channels::new(if config.is_gray { 1 } else { 3 }, alpha.is_some());
        let sample_type = if config.is_high_bit_depth { SampleType::U16 } else { SampleType::U8 };
        let mut header = Header::new(Size::new(crop.width, crop.height), channels, sample_type);

        const UNSPECIFIED_PRIMARIES: u8 = 2;
        const BT_709_PRIMARIES: u8 = 1;
        let nclx = find_nclx(file, [id, color.ids[0]]);
        let cicp = nclx.map(|nclx| [nclx.primaries as u8, nclx.transfer as u8]);
        if let Some([primaries, transfer]) = cicp.or(config.cicp) {
            let primaries =
                if primaries == UNSPECIFIED_PRIMARIES { BT_709_PRIMARIES } else { primaries };
            header.profile =
                Profile::from_cicp(primaries, transfer, true, channels).unwrap_or(Profile::Srgb);
        }
        header.set_icc(
            list_properties(file, id).chain(list_properties(file, color.ids[0])).find_map(
                |property| match property {
                    Property::Color(ColorInfo::Icc(icc)) => Some(&icc[..]),
                    _ => None,
                },
            ),
        );
        header.premultiplied = !file.referenced_items(id, b"prem").is_empty();
        let aspect_ratio =
            find_raw_property(file, id, b"pasp").and_then(|spacings| {
                match *spacings.as_chunks().0 {
                    [pixel_width, pixel_height] => Density::from_aspect_ratio(
                        [pixel_height, pixel_width].map(|count| u32::from_be_bytes(count).into()),
                    ),
                    _ => None,
                }
            });
        // The EXIF orientation is ignored, because it only duplicates the container's.
        header.density =
            aspect_ratio
                .or(metadata::parse_exif([file.exif(id).ok().flatten().as_deref()]).density);
        header.decoder_bytes = color.tile_size.pixel_count()
            * WORKING_BYTES_PER_PIXEL
            * color.ids.len().min(2 * limits.parallelism.thread_count());
        Ok(Self { header, orientation, crop, color, alpha })
    }

    pub fn is_alpha_item(&self, id: ItemId) -> bool {
        self.alpha.as_ref().is_some_and(|alpha| alpha.owner == id || alpha.ids.contains(&id))
    }

    pub fn decode(&self, file: &HeifFile, limits: DecodeLimits) -> Result<Vec<u8>> {
        let color_count = self.header.channels.color_count();
        let mut jobs: Vec<_> = self.color.list_jobs(0..color_count).collect();
        if let Some(alpha) = &self.alpha {
            jobs.extend(alpha.list_jobs(color_count..color_count + 1));
        }
        let mut frame = allocate_zeroed::<u8>(self.header.frame_bytes())?;
        let mut result = Ok(());
        let decode_tile = |job: &&TileJob, threads| {
            let planes = codec::decode(file, job.id, job.tiles.tile_size, threads)?;
            let ycbcr_params = find_nclx(file, [job.id, job.tiles.owner])
                .map_or_else(|| ColorParams::from_frame(&planes), |nclx| nclx.ycbcr_params);
            let width = planes.widths[0] as usize;
            Ok((
                convert_planes_to_pixels(
                    planes,
                    ycbcr_params,
                    job.channels.len(),
                    self.header.sample_type,
                )?,
                width,
            ))
        };
        process_in_order(
            jobs.iter(),
            limits.parallelism.thread_count(),
            decode_tile,
            |job, decoded| {
                result = result.clone().and(decoded).map(|(pixels, width)| {
                    self.copy_tile(&mut frame, &pixels, width, job.area, job.channels.clone());
                });
                if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        )?;
        result.map(|()| frame)
    }

    /// Copies the visible part of a tile, whose rows have `width` pixels, into `channels` of the cropped `frame`.
    fn copy_tile(
        &self,
        frame: &mut [u8],
        pixels: &[u8],
        width: usize,
        tile_area: Area,
        channels: Range<usize>,
    ) {
        let intersect = |a: Range<usize>, b: Range<usize>| a.start.max(b.start)..a.end.min(b.end);
        let columns = intersect(tile_area.columns(), self.crop.columns());
        let crop = self.crop;
        let sample_bytes = self.header.sample_type.byte_count();
        let target_pixel_bytes = self.header.pixel_bytes();
        let source_pixel_bytes = channels.len() * sample_bytes;
        for y in intersect(tile_area.rows(), crop.rows()).filter(|_| !columns.is_empty()) {
            let source = &pixels[((y - tile_area.top) * width + columns.start - tile_area.left)
                * source_pixel_bytes..][..columns.len() * source_pixel_bytes];
            let target = &mut frame
                [((y - crop.top) * crop.width + columns.start - crop.left) * target_pixel_bytes..]
                [..columns.len() * target_pixel_bytes];
            if source_pixel_bytes == target_pixel_bytes {
                target.copy_from_slice(source);
            } else {
                for (pixel, source_pixel) in target
                    .chunks_exact_mut(target_pixel_bytes)
                    .zip(source.chunks_exact(source_pixel_bytes))
                {
                    pixel[channels.start * sample_bytes..][..source_pixel_bytes]
                        .copy_from_slice(source_pixel);
                }
            }
        }
    }
}

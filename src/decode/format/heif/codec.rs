//! Decodes one coded image of a HEIF file, HEVC or AV1, into planes.

use heifer::heifer_hevc_dec::recon::Frame;
use heifer::heifer_isobmff::{HeifFile, ItemId};

use super::error::{convert_error, create_unsupported_error};
use super::properties::get_item_type;
use crate::error::{Error, ErrorKind, Result, call_decoder};
use crate::geometry::Size;

/// The fields that are used from a coded image's configuration.
pub(super) struct CodecConfig {
    pub is_gray: bool,
    /// Whether samples have more than 8 bits.
    pub is_high_bit_depth: bool,
    /// The ITU-T H.273 code points of the primaries and the transfer function.
    pub cicp: Option<[u8; 2]>,
}

pub(super) fn read_config(file: &HeifFile, id: ItemId) -> Result<CodecConfig> {
    match &get_item_type(file, id) {
        #[cfg(feature = "heic")]
        b"hvc1" => hevc::read_config(file, id),
        #[cfg(feature = "avif")]
        b"av01" => av1::read_config(file, id),
        other => Err(create_unsupported_codec_error(other)),
    }
}

/// Decodes item `id` into planes of at least `size`.
#[cfg_attr(not(feature = "avif"), expect(unused_variables))]
pub(super) fn decode(
    file: &HeifFile,
    id: ItemId,
    size: Size,
    thread_count: usize,
) -> Result<Frame> {
    /// A codec may pad the image to a multiple of this many pixels.
    const MAX_BLOCK_SIZE: usize = 128;
    let max_pixels = (size.width + MAX_BLOCK_SIZE) * (size.height + MAX_BLOCK_SIZE);
    let planes = match &get_item_type(file, id) {
        #[cfg(feature = "heic")]
        b"hvc1" => hevc::decode(file, id, max_pixels),
        #[cfg(feature = "avif")]
        b"av01" => av1::decode(file, id, max_pixels, thread_count),
        other => Err(create_unsupported_codec_error(other)),
    }?;
    let covers_size =
        planes.widths[0] as usize >= size.width && planes.heights[0] as usize >= size.height;
    covers_size
        .then_some(planes)
        .ok_or_else(|| create_unsupported_error("coded size is smaller than the declared size"))
}

fn create_unsupported_codec_error(item_type: &[u8; 4]) -> Error {
    match item_type {
        b"hvc1" => Error::missing_feature(ErrorKind::Format, "HEIC", "heic"),
        b"av01" => Error::missing_feature(ErrorKind::Format, "AVIF", "avif"),
        other => create_unsupported_error(format_args!("item type {}", other.escape_ascii())),
    }
}

#[cfg(feature = "heic")]
mod hevc {
    use heifer::heifer_hevc_dec::Error as HevcError;
    use heifer::heifer_hevc_dec::decoder::{DecodeOptions, decode_picture};
    use heifer::heifer_hevc_dec::nal::NalUnit;
    use heifer::heifer_hevc_dec::params::ParameterSets;

    use super::*;

    pub fn read_config(file: &HeifFile, id: ItemId) -> Result<CodecConfig> {
        let config = call_decoder(|| file.hevc_config(id), convert_error)?;
        let config =
            config.ok_or_else(|| Error::damaged("an image item has no codec configuration"))?;
        let mut parameter_sets = ParameterSets::default();
        call_decoder(
            || {
                config
                    .nal_units
                    .iter()
                    .try_for_each(|unit| parameter_sets.add(&NalUnit::parse(unit)?).map(drop))
            },
            convert_hevc_error,
        )?;
        let vui = parameter_sets.sps.iter().flatten().find_map(|sps| sps.vui.as_ref());
        Ok(CodecConfig {
            is_gray: config.chroma_format == 0,
            is_high_bit_depth: config.bit_depth_luma.max(config.bit_depth_chroma) > 8,
            cicp: vui.map(|vui| [vui.colour_primaries, vui.transfer_characteristics]),
        })
    }

    pub fn decode(file: &HeifFile, id: ItemId, max_pixels: usize) -> Result<Frame> {
        let stream = call_decoder(|| file.hevc_bitstream(id), convert_error)?;
        let options = DecodeOptions { max_pixels: max_pixels as u64, ..Default::default() };
        call_decoder(|| decode_picture(&stream, options), convert_hevc_error)
    }

    fn convert_hevc_error(error: HevcError) -> Error {
        match error {
            HevcError::Unimplemented(feature) => create_unsupported_error(feature),
            other => Error::damaged(other),
        }
    }
}

#[cfg(feature = "avif")]
mod av1 {
    use rusty_av1d::{Decoder, PixelLayout, PlanarImageComponent as Plane, Settings, pixel};

    use super::*;
    use crate::decode::format::heif::properties::find_raw_property;
    use crate::runtime::allocate_capacity;

    pub fn read_config(file: &HeifFile, id: ItemId) -> Result<CodecConfig> {
        const HIGH_BITDEPTH_FLAG: u8 = 1 << 6;
        const MONOCHROME_FLAG: u8 = 1 << 4;
        let flags = find_raw_property(file, id, b"av1C").and_then(|config| config.get(2));
        let flags =
            flags.ok_or_else(|| Error::damaged("an image item has no codec configuration"))?;
        Ok(CodecConfig {
            is_gray: flags & MONOCHROME_FLAG != 0,
            is_high_bit_depth: flags & HIGH_BITDEPTH_FLAG != 0,
            cicp: None,
        })
    }

    pub fn decode(
        file: &HeifFile,
        id: ItemId,
        max_pixels: usize,
        thread_count: usize,
    ) -> Result<Frame> {
        /// The decoder rejects a higher thread count.
        const MAX_THREADS: usize = 256;
        let stream = call_decoder(|| file.item_data(id), convert_error)?;
        if stream.is_empty() {
            return Err(Error::damaged("an image item has no data"));
        }
        let mut settings = Settings::new();
        settings.set_n_threads(thread_count.min(MAX_THREADS) as u32);
        settings.set_max_frame_delay(1);
        // The lower layers of a progressive file are previews.
        settings.set_all_layers(false);
        settings.set_frame_size_limit(max_pixels.try_into().unwrap_or(u32::MAX));
        let decode = || {
            let mut decoder = Decoder::with_settings(&settings)?;
            decoder.send_data(stream.into(), None, None, None).or_else(|error| match error {
                rusty_av1d::Rav1dError::TryAgain => Ok(()),
                other => Err(other),
            })?;
            decoder.get_picture()
        };
        let picture = call_decoder(decode, |error| match error {
            rusty_av1d::Rav1dError::OutOfMemory => Error::out_of_memory(),
            _ => Error::damaged("invalid AV1 data"),
        })?;

        let width = picture.width();
        let height = picture.height();
        let bits = picture.bit_depth();
        let (chroma_format, (chroma_width, chroma_height)) = match picture.pixel_layout() {
            PixelLayout::I400 => (0, (0, 0)),
            PixelLayout::I420 => (1, (width.div_ceil(2), height.div_ceil(2))),
            PixelLayout::I422 => (2, (width.div_ceil(2), height)),
            PixelLayout::I444 => (3, (width, height)),
        };
        let copy_plane = |plane: Plane, (width, height): (u32, u32)| {
            let mut samples = allocate_capacity(Size::from_u32(width, height).pixel_count())?;
            for y in 0..height as usize {
                let row = &picture.plane(plane)[y * picture.stride(plane) as usize..];
                if bits > 8 {
                    samples.extend(
                        row.as_chunks().0[..width as usize]
                            .iter()
                            .map(|&pair| u16::from_ne_bytes(pair)),
                    );
                } else {
                    samples.extend(row[..width as usize].iter().map(|&sample| u16::from(sample)));
                }
            }
            Ok::<_, Error>(samples)
        };
        Ok(Frame {
            widths: [width, chroma_width, chroma_width],
            heights: [height, chroma_height, chroma_height],
            planes: [
                copy_plane(Plane::Y, (width, height))?,
                copy_plane(Plane::U, (chroma_width, chroma_height))?,
                copy_plane(Plane::V, (chroma_width, chroma_height))?,
            ],
            bit_depth: [picture.bits_per_component().map_or(8, |bits| bits.0); 2],
            chroma_format,
            full_range: picture.color_range() == pixel::YUVRange::Full,
            matrix_coeffs: picture.matrix_coefficients() as u8,
        })
    }
}

//! JPEG XL, still or animated. The decoder applies the orientation itself.

mod channel_info;
mod container;
mod frame_decoder;

use std::sync::Arc;

use jxl::api::{
    Endianness, ExtraChannel as ChannelType, JxlBitDepth, JxlColorType, JxlDataFormat,
    JxlPixelFormat,
};

use crate::decode::extra_channels::{ExtraChannels, decode_in_groups};
use crate::decode::{
    ChannelKind, DecodeLimits, Decoder, ExtraChannel, Input, OpenedImage, metadata,
};
use crate::error::Result;
use crate::raster::{Animation, Channels, Delay, Header, SampleType, round_to_u8};
use crate::runtime::{try_collect, try_copy};
use channel_info::read_channel_info;
use frame_decoder::{FrameDecoder, JxlFile, create_truncation_error};

/// An upper bound of the decoder's memory for each sample of a frame, including its output buffer.
const WORKING_BYTES_PER_SAMPLE: usize = 9;

pub(super) fn open(input: &Input, limits: DecodeLimits) -> Result<OpenedImage> {
    let (bytes, exif) = container::parse_file(&input.to_vec()?)?;
    let file = Arc::new(JxlFile::new(bytes, limits)?);
    let layout = PixelLayout::new(&file);
    let mut frame_decoder = FrameDecoder::new(&file, layout.to_pixel_format(&file))?;
    let delays = read_delays(&file)?;

    let mut header = Header::new(file.size, layout.channels, layout.sample_type);
    frame_decoder.set_header_profile(&mut header)?;
    header.premultiplied =
        layout.alpha_index.is_some_and(|index| file.info.extra_channels[index].alpha_associated);
    header.density = metadata::parse_exif([exif.as_deref()]).density;
    let loop_count = file.info.animation.as_ref().map_or(0, |animation| animation.num_loops);
    header.animation = Animation::new(delays.len() as u32, loop_count);
    header.decoder_bytes = estimate_memory(&file, header.frame_count());

    let extra_channel_names = list_extra_channel_names(&file, &layout)?;
    let has_extra_channels = extra_channel_names.iter().any(Option::is_some);
    if has_extra_channels {
        // A second decoder reads the extra channels, and its output takes at most as much as its working memory.
        header.extra_channel_bytes = header.decoder_bytes.saturating_mul(2);
    }
    let extra_frame_count = if has_extra_channels { header.frame_count() } else { 0 };
    let extra_channels = decode_extra_channels(file, extra_channel_names, extra_frame_count);

    let mut delays = delays.into_iter();
    let decoder = Decoder::Frames(Box::new(move || {
        Ok((layout.decode_frame(&mut frame_decoder)?, delays.next().unwrap_or_default()))
    }));
    Ok(OpenedImage { extra_channels, ..OpenedImage::new(header, decoder) })
}

/// Returns the duration of each frame of an animation, and nothing for a still image.
fn read_delays(file: &Arc<JxlFile>) -> Result<Vec<Delay>> {
    let Some(animation) = &file.info.animation else { return Ok(Vec::new()) };
    let to_delay = |ticks| Delay {
        ticks: u64::from(ticks) * u64::from(animation.tps_denominator),
        ticks_per_second: animation.tps_numerator.max(1).into(),
    };
    Ok(FrameDecoder::scan_durations(file)?.into_iter().map(to_delay).collect())
}

/// Returns the decoder's peak memory, in bytes. It includes a copy of the current frame's compressed data, and for an
/// animation a reference frame.
fn estimate_memory(file: &JxlFile, frame_count: u32) -> usize {
    let bytes_per_pixel = (3 + file.info.extra_channels.len()) * WORKING_BYTES_PER_SAMPLE;
    let frame_bytes = file.size.pixel_count().saturating_mul(bytes_per_pixel);
    frame_bytes
        .saturating_mul(frame_count.min(2) as usize)
        .saturating_add(2 * file.bytes.as_bytes().len())
}

/// The mapping from a file's channels to the pixels of the main image.
struct PixelLayout {
    channels: Channels,
    sample_type: SampleType,
    /// JPEG XL stores alpha and CMYK's black as extra channels.
    alpha_index: Option<usize>,
    black_index: Option<usize>,
}

impl PixelLayout {
    fn new(file: &JxlFile) -> Self {
        let find_channel = |channel_type| {
            file.info.extra_channels.iter().position(|channel| channel.ec_type == channel_type)
        };
        let alpha_index = find_channel(ChannelType::Alpha);
        let black_index =
            find_channel(ChannelType::Black).filter(|_| file.has_cmyk_profile && !file.is_gray);
        let color_count = if file.is_gray { 1 } else { 3 + usize::from(black_index.is_some()) };
        let sample_type = match file.info.bit_depth {
            JxlBitDepth::Int { bits_per_sample: ..=8 } => SampleType::U8,
            JxlBitDepth::Int { bits_per_sample: ..=16 } => SampleType::U16,
            _ if black_index.is_some() => SampleType::U16,
            _ => SampleType::F32,
        };
        Self {
            channels: Channels::new(color_count, alpha_index.is_some()),
            sample_type,
            alpha_index,
            black_index,
        }
    }

    fn to_pixel_format(&self, file: &JxlFile) -> JxlPixelFormat {
        // 8-bit output would be dithered, so an 8-bit image is decoded to 16 bits and then rounded.
        let data_format = match self.sample_type {
            SampleType::F32 => JxlDataFormat::f32(),
            _ => JxlDataFormat::U16 { endianness: Endianness::native(), bit_depth: 16 },
        };
        let color_type = match self.channels {
            Channels::Gray => JxlColorType::Grayscale,
            Channels::GrayAlpha => JxlColorType::GrayscaleAlpha,
            Channels::Rgb => JxlColorType::Rgb,
            Channels::Rgba => JxlColorType::Rgba,
            Channels::Cmyk | Channels::CmykAlpha => JxlColorType::Cmyk,
        };
        // The decoder cannot interleave alpha with CMYK, so that alpha is a second output.
        let planar_index = self.alpha_index.filter(|_| self.channels == Channels::CmykAlpha);
        let extra_channel_format = (0..file.info.extra_channels.len())
            .map(|index| (Some(index) == planar_index).then_some(data_format))
            .collect();
        JxlPixelFormat { color_type, color_data_format: Some(data_format), extra_channel_format }
    }

    /// Decodes the next frame. `frame_decoder` must have the format from [`Self::to_pixel_format`].
    fn decode_frame(&self, frame_decoder: &mut FrameDecoder) -> Result<Vec<u8>> {
        let channel_count = self.channels.count();
        if self.sample_type == SampleType::F32 {
            return try_copy(bytemuck::cast_slice(
                &frame_decoder.decode_frame::<f32>(&[channel_count])?[0],
            ));
        }
        let mut samples = match self.channels {
            Channels::CmykAlpha => {
                let outputs = frame_decoder.decode_frame(&[4, 1])?;
                interleave_cmyk_and_alpha(&outputs[0], &outputs[1])?
            }
            _ => frame_decoder.decode_frame(&[channel_count])?.swap_remove(0),
        };
        if self.black_index.is_some() {
            // JPEG XL stores the maximum value for no ink.
            for ink in samples.chunks_exact_mut(channel_count).flat_map(|pixel| &mut pixel[..4]) {
                *ink = !*ink;
            }
        }
        match self.sample_type {
            SampleType::U8 => try_collect(samples.iter().map(|&sample| round_to_u8(sample))),
            _ => try_copy(bytemuck::cast_slice(&samples)),
        }
    }
}

fn interleave_cmyk_and_alpha(cmyk: &[u16], alpha: &[u16]) -> Result<Vec<u16>> {
    let pixels = cmyk.as_chunks().0.iter().zip(alpha).map(|(&[c, m, y, k], &a)| [c, m, y, k, a]);
    Ok(try_collect(pixels)?.into_flattened())
}

/// Returns the name of each of the file's extra channels, or `None` for one that the main image fully represents.
fn list_extra_channel_names(file: &JxlFile, layout: &PixelLayout) -> Result<Vec<Option<String>>> {
    let channels =
        read_channel_info(file.bytes.codestream()).ok_or_else(create_truncation_error)?;
    let color_bytes_per_sample = file.info.bit_depth.bits_per_sample().div_ceil(8);
    let names = channels.into_iter().enumerate().map(|(index, channel)| {
        let is_in_main_image = [layout.alpha_index, layout.black_index].contains(&Some(index));
        // The main image truncates a channel that has more bytes per sample than the color channels.
        if is_in_main_image && channel.bits_per_sample.div_ceil(8) <= color_bytes_per_sample {
            None
        } else if channel.name.is_empty() {
            Some(format!("extra {}", index + 1))
        } else {
            Some(channel.name)
        }
    });
    Ok(names.collect())
}

/// Lazily decodes the channels that have one of `names`, for each of the first `frame_count` frames.
fn decode_extra_channels(
    file: Arc<JxlFile>,
    names: Vec<Option<String>>,
    frame_count: u32,
) -> ExtraChannels {
    let format = JxlPixelFormat {
        color_type: if file.is_gray { JxlColorType::Grayscale } else { JxlColorType::Rgb },
        color_data_format: None,
        extra_channel_format: names
            .iter()
            .map(|name| name.as_ref().map(|_| JxlDataFormat::f32()))
            .collect(),
    };
    let names: Vec<_> = names.into_iter().flatten().collect();
    let mut frame_decoder = None;
    decode_in_groups(0..frame_count, move |_| {
        let frame_decoder = match &mut frame_decoder {
            Some(frame_decoder) => frame_decoder,
            empty => empty.insert(FrameDecoder::new(&file, format.clone())?),
        };
        let planes = frame_decoder.decode_frame::<f32>(&vec![1; names.len()])?;
        let create_channel = |(name, plane): (&String, Vec<f32>)| {
            Ok(ExtraChannel {
                name: name.clone(),
                kind: ChannelKind::Normalized,
                size: file.size,
                sample_type: SampleType::F32,
                samples: try_copy(bytemuck::cast_slice(&plane))?,
            })
        };
        names.iter().zip(planes).map(create_channel).collect()
    })
}

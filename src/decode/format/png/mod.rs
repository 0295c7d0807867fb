//! PNG and APNG. A non-interlaced still image is streamed by rows.

pub(crate) mod chunks;
mod inflate;

use std::io::{self, BufRead, Seek};

use png::{BitDepth, BlendOp, DisposeOp, Info, Transformations, Unit};

use crate::decode::canvas::{Canvas, Disposal, Subframe};
use crate::decode::{Decoder, Input, OpenedImage, metadata};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::{Area, Size};
use crate::raster::{Animation, Channels, Delay, Density, Header, Profile, SampleType};
use crate::runtime::allocate_zeroed;
use chunks::ChunkReader;
use inflate::InflatedPng;

trait BufReadSeek: BufRead + Seek + Send {}
impl<T: BufRead + Seek + Send> BufReadSeek for T {}

type Reader = png::Reader<Box<dyn BufReadSeek>>;

/// Limits decompressed metadata, so that a small file cannot exhaust memory.
const MAX_METADATA_BYTES: usize = 64 << 20;
/// An upper bound of the decoder's row buffers, per pixel of the image width.
const ROW_BUFFER_BYTES_PER_PIXEL: usize = 16;

pub(super) fn open(input: &Input, thread_count: usize) -> Result<OpenedImage> {
    // Ignore a failed scan: the decoder reports the corruption more precisely when it reaches it.
    let mut summary = ChunkSummary::default();
    let _ = summary.scan(input);
    if summary.is_apple_cgbi {
        return Err(Error::format(
            "a PNG that Xcode has optimised for iOS is not supported; use the original",
        ));
    }

    let row_bytes = summary.width.saturating_mul(ROW_BUFFER_BYTES_PER_PIXEL);
    let limits = png::Limits { bytes: MAX_METADATA_BYTES + row_bytes };
    let file: Box<dyn BufReadSeek> = if summary.is_animated {
        Box::new(input.create_reader())
    } else {
        Box::new(InflatedPng::new(input, thread_count)?)
    };
    let mut decoder = png::Decoder::new_with_limits(file, limits);
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    if !summary.is_animated {
        decoder.ignore_checksums(true);
    }
    let reader = call_decoder(|| decoder.read_info(), convert_error)?;

    let info = reader.info();
    let (color_type, bit_depth) = reader.output_color_type();
    let channel_count = color_type.samples();
    let channels =
        Channels::new(if channel_count < 3 { 1 } else { 3 }, channel_count.is_multiple_of(2));
    let sample_type = if bit_depth == BitDepth::Sixteen { SampleType::U16 } else { SampleType::U8 };
    let mut header = Header::new(Size::from_u32(info.width, info.height), channels, sample_type);
    header.animation = info
        .animation_control
        .and_then(|control| Animation::new(control.num_frames, control.num_plays));
    if header.animation.is_some_and(|animation| animation.frame_count > summary.frame_count) {
        return Err(Error::damaged("it has fewer frames than its header says"));
    }
    // If a default image that is not part of the animation comes first, even a single frame needs a canvas.
    let has_default_image =
        summary.frame_count > 0 && info.animation_control.is_some() && info.frame_control.is_none();
    let needs_canvas = header.animation.is_some() || has_default_image;
    if needs_canvas {
        header.channels =
            Channels::new(channels.color_count(), channels.has_alpha() || summary.has_disposal);
    }
    set_profile(&mut header, info, summary.has_icc_chunk);
    let exif = metadata::parse_exif([summary.exif.as_deref()]);
    header.density = read_density(info).or(exif.density);
    header.decoder_bytes = if needs_canvas { Canvas::estimate_memory(&header) } else { 0 };

    let decoder = match needs_canvas {
        true => create_animation_decoder(reader, &header),
        false if info.interlaced => create_interlaced_decoder(reader, header.clone()),
        false => create_row_decoder(reader, header.clone()),
    };
    Ok(OpenedImage { orientation: exif.orientation, ..OpenedImage::new(header, decoder) })
}

fn read_density(info: &Info) -> Option<Density> {
    let dimensions = info.pixel_dims?;
    let pixels = [dimensions.xppu, dimensions.yppu].map(f64::from);
    match dimensions.unit {
        Unit::Meter => Density::new(pixels, 1.0),
        Unit::Unspecified => Density::from_aspect_ratio(pixels),
    }
}

/// Facts that are needed before the first row, but may be stored after it.
#[derive(Default)]
struct ChunkSummary {
    width: usize,
    is_animated: bool,
    frame_count: u32,
    /// ImageMagick writes this chunk after the image data.
    exif: Option<Vec<u8>>,
    /// Whether any frame has a disposal, which can make the canvas transparent.
    has_disposal: bool,
    /// Apple's CgBI variant has a different channel order and deflate stream.
    is_apple_cgbi: bool,
    /// The decoder drops a damaged iCCP chunk without an error.
    has_icc_chunk: bool,
}

impl ChunkSummary {
    fn scan(&mut self, input: &Input) -> io::Result<()> {
        const DISPOSE_OP_OFFSET: usize = 24;
        let mut chunks = ChunkReader::new(input.create_reader())?;
        while let Some(chunk_type) = chunks.next_chunk()? {
            match &chunk_type {
                b"IHDR" => {
                    let width = chunks.read_data()?.first_chunk().copied().unwrap_or_default();
                    self.width = u32::from_be_bytes(width) as usize;
                }
                b"acTL" => self.is_animated = true,
                b"iCCP" => self.has_icc_chunk = true,
                b"CgBI" => self.is_apple_cgbi = true,
                b"eXIf" if self.exif.is_none() => self.exif = chunks.read_data().ok(),
                b"fcTL" => {
                    self.frame_count = self.frame_count.saturating_add(1);
                    self.has_disposal |= chunks.read_data()?.get(DISPOSE_OP_OFFSET) != Some(&0);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Applies the first usable of cICP, iCCP, sRGB, and gAMA with cHRM, which is the order that the standard gives.
fn set_profile(header: &mut Header, info: &Info, has_icc_chunk: bool) {
    let channels = header.channels;
    let cicp = info.coding_independent_code_points.and_then(|points| {
        let full_range = points.is_video_full_range_image;
        Profile::from_cicp(points.color_primaries, points.transfer_function, full_range, channels)
    });
    let to_f64 = |value: png::ScaledFloat| f64::from(value.into_scaled()) / 1e5;
    let from_gama_and_chrm = || {
        let curve =
            info.gama_chunk.map_or(Profile::Srgb, |gamma| Profile::from_gamma(to_f64(gamma)));
        let chromaticities = info
            .chrm_chunk
            .filter(|_| channels.color_count() == 3)
            .map(|chunk| [chunk.white, chunk.red, chunk.green, chunk.blue]);
        chromaticities
            .and_then(|chromaticities| {
                curve.with_primaries(chromaticities.map(|(x, y)| [to_f64(x), to_f64(y)]))
            })
            .unwrap_or(curve)
    };
    if let Some(profile) = cicp {
        header.profile = profile;
    } else {
        header.profile = if info.srgb.is_some() { Profile::Srgb } else { from_gama_and_chrm() };
        header.set_icc(info.icc_profile.as_deref().or(has_icc_chunk.then_some(&[])));
    }
}

fn create_row_decoder(mut reader: Reader, header: Header) -> Decoder {
    let mut remaining_rows = header.size.height;
    Decoder::Rows(Box::new(move |rows| {
        for row in rows.chunks_exact_mut(header.row_bytes()) {
            call_decoder(|| reader.read_row(row), convert_error)?;
            convert_to_native_endian(row, header.sample_type);
            remaining_rows -= 1;
        }
        if remaining_rows == 0 {
            // Reading past the last row verifies the CRC of the last chunk.
            call_decoder(|| reader.read_row(&mut []), convert_error)?;
        }
        Ok(())
    }))
}

fn create_interlaced_decoder(mut reader: Reader, header: Header) -> Decoder {
    Decoder::Frames(Box::new(move || {
        let mut frame = allocate_zeroed(header.frame_bytes())?;
        call_decoder(|| reader.next_frame(&mut frame), convert_error)?;
        convert_to_native_endian(&mut frame, header.sample_type);
        Ok((frame, Delay::default()))
    }))
}

fn create_animation_decoder(mut reader: Reader, header: &Header) -> Decoder {
    let mut canvas = Canvas::new(header);
    let size = header.size;
    let sample_type = header.sample_type;
    let channel_count = reader.output_color_type().0.samples();
    let mut subframe_pixels = Vec::new();
    Decoder::Frames(Box::new(move || {
        if subframe_pixels.is_empty() {
            subframe_pixels =
                allocate_zeroed(size.pixel_count() * channel_count * sample_type.byte_count())?;
        }
        // Skip the default image, which has no frame control and is only for viewers without APNG support.
        let frame = loop {
            let output = call_decoder(|| reader.next_frame(&mut subframe_pixels), convert_error)?;
            convert_to_native_endian(&mut subframe_pixels[..output.buffer_size()], sample_type);
            if let Some(frame) = reader.info().frame_control {
                break frame;
            }
        };
        let [left, top, width, height] =
            [frame.x_offset, frame.y_offset, frame.width, frame.height].map(|value| value as usize);
        let disposal = match frame.dispose_op {
            DisposeOp::None => Disposal::Keep,
            DisposeOp::Background => Disposal::Clear,
            DisposeOp::Previous => Disposal::Restore,
        };
        let area = Area { left, top, width, height };
        let subframe = Subframe {
            area,
            pixels: &subframe_pixels,
            channel_count,
            palette: None,
            is_alpha_blended: frame.blend_op == BlendOp::Over,
            disposal,
        };
        let ticks_per_second = if frame.delay_den == 0 { 100 } else { frame.delay_den };
        Ok((
            canvas.composite(&subframe)?,
            Delay { ticks: frame.delay_num.into(), ticks_per_second: ticks_per_second.into() },
        ))
    }))
}

fn convert_error(error: png::DecodingError) -> Error {
    match error {
        png::DecodingError::LimitsExceeded => {
            Error::format("the PNG metadata exceeds the limit of 64 MB; strip it")
        }
        png::DecodingError::IoError(error) => error.into(),
        other => Error::damaged(other),
    }
}

fn convert_to_native_endian(bytes: &mut [u8], sample_type: SampleType) {
    if sample_type == SampleType::U16 {
        for pair in bytes.as_chunks_mut().0 {
            *pair = u16::from_be_bytes(*pair).to_ne_bytes();
        }
    }
}

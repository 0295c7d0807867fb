//! JPEG. A baseline image is streamed by rows, and a progressive one is decoded whole.

mod markers;

use xxhash_rust::xxh3::xxh3_64;
use zune_jpeg::errors::{DecodeErrors, UnsupportedSchemes};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

use crate::decode::{Decoder, Input, OpenedImage, metadata};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::Size;
use crate::raster::{Channels, Delay, Density, Header, SampleType};
use crate::runtime::allocate_zeroed;

type Jpeg = JpegDecoder<ZCursor<Vec<u8>>>;

const EOI_MARKER: [u8; 2] = [0xff, 0xd9];

pub(super) fn open(input: &Input) -> Result<OpenedImage> {
    let mut bytes = input.to_vec()?;
    let jfif_density = read_jfif_density(&bytes);
    let file_bytes = bytes.len();
    // The decoder uses the last EXIF segment, but viewers use the first.
    let first_exif = exif::get_exif_attr_from_jpeg(&mut &bytes[..]).ok();
    // Viewers accept a file without an EOI marker, or with a vendor's trailer in its place. A file that lacks a
    // scan gets no marker here, and so fails in the decoder.
    let summary = markers::scan_markers(&bytes);
    let mut padded_bytes = None;
    if let Some(end) = summary.image_data_end {
        if summary.is_progressive && !bytes[end..].starts_with(&EOI_MARKER) {
            padded_bytes = Some(pad_last_scan(&bytes[..end]));
        }
        bytes.truncate(end);
        bytes.extend(EOI_MARKER);
    }
    let mut jpeg = decode_headers(bytes)?;
    let info = jpeg.info().ok_or_else(|| Error::damaged("no frame header"))?;
    // Despite its name, `pixel_density` holds the sample precision in bits.
    if info.pixel_density != 8 {
        let bits = info.pixel_density;
        return Err(Error::format(format!(
            "a {bits}-bit JPEG is not supported; save it as a 16-bit PNG or TIFF"
        )));
    }
    let (channels, color_space) = match info.components {
        1 => (Channels::Gray, ColorSpace::Luma),
        4 => (Channels::Cmyk, ColorSpace::CMYK),
        _ => (Channels::Rgb, ColorSpace::RGB),
    };
    // Without strict mode the decoder fills missing data with gray.
    jpeg.set_options(jpeg.options().set_strict_mode(true).jpeg_set_out_colorspace(color_space));

    let mut header = Header::new(Size::from_u32(info.width, info.height), channels, SampleType::U8);
    let buffers_coefficients = jpeg.buffers_all_coefficients() == Some(true);
    header.decoder_bytes =
        file_bytes + if buffers_coefficients { 2 * header.frame_bytes() } else { 0 };
    header.set_icc(jpeg.icc_profile().or(summary.has_icc_segment.then(Vec::new)).as_deref());
    let exif = metadata::parse_exif([first_exif.as_deref(), info.exif_data.as_deref()]);
    header.density = jfif_density.or(exif.density);

    // In row mode the decoder would copy all its coefficients before each scan of a progressive file.
    let decoder = if info.sof.is_progressive() {
        create_progressive_decoder(jpeg, padded_bytes, &header)
    } else {
        create_row_decoder(jpeg, &header)
    };
    Ok(OpenedImage { orientation: exif.orientation, ..OpenedImage::new(header, decoder) })
}

/// `padded_bytes` is the result of [`pad_last_scan`], for a file that has no EOI marker.
fn create_progressive_decoder(
    jpeg: Jpeg,
    mut padded_bytes: Option<Vec<u8>>,
    header: &Header,
) -> Decoder {
    let frame_bytes = header.frame_bytes();
    let channels = header.channels;
    let mut jpeg = Some(jpeg);
    Decoder::Frames(Box::new(move || {
        let mut jpeg = jpeg.take().ok_or_else(create_truncation_error)?;
        let mut frame = allocate_zeroed(frame_bytes)?;
        let padded_hash = padded_bytes.take().map(|bytes| {
            let mut padded = decode_headers(bytes)?;
            padded.set_options(*jpeg.options());
            call_decoder(|| padded.decode_into(&mut frame), |_| create_truncation_error())
                .map(|()| xxh3_64(&frame))
        });
        call_decoder(|| jpeg.decode_into(&mut frame), convert_error)?;
        if padded_hash.transpose()?.is_some_and(|hash| hash != xxh3_64(&frame)) {
            return Err(create_truncation_error());
        }
        invert_if_cmyk(&mut frame, channels);
        Ok((frame, Delay::default()))
    }))
}

fn create_row_decoder(mut jpeg: Jpeg, header: &Header) -> Decoder {
    let stride = header.row_bytes();
    let channels = header.channels;
    Decoder::Rows(Box::new(move |rows| {
        let mut session = jpeg.scanline_output();
        let mut filled_bytes = 0;
        while filled_bytes < rows.len() {
            let read_rows = || session.read_scanlines(&mut rows[filled_bytes..], stride);
            match call_decoder(read_rows, convert_error)? {
                ScanlineReadStatus::RowsProcessed { rows: row_count @ 1.. } => {
                    filled_bytes += row_count * stride
                }
                _ => return Err(create_truncation_error()),
            }
        }
        invert_if_cmyk(rows, channels);
        Ok(())
    }))
}

/// Every CMYK JPEG follows Adobe's convention that 255 is no ink.
fn invert_if_cmyk(samples: &mut [u8], channels: Channels) {
    if channels == Channels::Cmyk {
        for sample in samples {
            *sample = !*sample;
        }
    }
}

/// Returns `image_data`, followed by arbitrary bytes, a restart marker, more such bytes and an EOI marker.
///
/// The decoder completes a truncated progressive scan with zeros, and reports nothing. Only a complete scan gives
/// the same pixels with this padding as without it.
fn pad_last_scan(image_data: &[u8]) -> Vec<u8> {
    const RESTART_MARKER: [u8; 2] = [0xff, 0xd0];
    // Every byte but 0xff, which would start a marker. The first bits are ones, unlike the decoder's own padding.
    let padding: Vec<u8> = (0..0xff).rev().collect();
    [image_data, &padding, &RESTART_MARKER, &padding, &EOI_MARKER].concat()
}

fn create_truncation_error() -> Error {
    Error::damaged("unexpected end of image data")
}

/// Reads the headers without strict mode, because padding between segments is common and harmless.
fn decode_headers(bytes: Vec<u8>) -> Result<Jpeg> {
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut jpeg =
        JpegDecoder::new_with_options(ZCursor::new(bytes), options.set_strict_mode(false));
    call_decoder(|| jpeg.decode_headers(), convert_error).map(|()| jpeg)
}

/// Reads the density from the JFIF segment, which has a fixed offset and which the decoder skips.
fn read_jfif_density(file: &[u8]) -> Option<Density> {
    let &[b'J', b'F', b'I', b'F', 0, _, _, unit, x0, x1, y0, y1] = file.get(6..18)? else {
        return None;
    };
    let pixels = [[x0, x1], [y0, y1]].map(|pair| u16::from_be_bytes(pair).into());
    match unit {
        1 => Density::new(pixels, Density::METERS_PER_INCH),
        2 => Density::new(pixels, Density::METERS_PER_CENTIMETER),
        _ => Density::from_aspect_ratio(pixels),
    }
}

fn convert_error(error: DecodeErrors) -> Error {
    use UnsupportedSchemes::*;
    let reject = |variant| {
        Error::format(format!("{variant} is not supported; convert it to PNG first (ImageMagick)"))
    };
    match error {
        DecodeErrors::Unsupported(
            ExtendedSequentialDctArithmetic | ProgressiveDctArithmetic | LosslessArithmetic,
        ) => Error::format(
            "an arithmetic-coded JPEG is not supported; jpegtran converts it without loss",
        ),
        DecodeErrors::Unsupported(LosslessHuffman) => reject("a lossless JPEG"),
        DecodeErrors::Unsupported(_) => reject("this kind of JPEG"),
        DecodeErrors::Format(message) if message.contains("power of two") => {
            reject("a JPEG with its chroma sampled by three")
        }
        DecodeErrors::IoErrors(_) | DecodeErrors::ExhaustedData => {
            Error::damaged("unexpected end of file")
        }
        other => Error::damaged(other),
    }
}

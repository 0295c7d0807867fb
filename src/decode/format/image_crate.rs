//! BMP, TGA, QOI, PNM and Radiance HDR, through the `image` crate.

use image::codecs::hdr::HdrDecoder;
use image::{ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult};

use crate::decode::extra_channels::decode_in_groups;
use crate::decode::input::Reader;
use crate::decode::{ChannelKind, Decoder, ExtraChannel, Input, OpenedImage};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::Size;
use crate::raster::{Channels, Delay, Density, Header, SampleType};
use crate::runtime::{allocate_zeroed, try_collect};

pub(super) fn open(input: &Input, format: ImageFormat) -> Result<OpenedImage> {
    let density = if format == ImageFormat::Bmp { read_bmp_density(input)? } else { None };
    let (header, decode) = read_header(input, move |file| create_decoder(file, format))?;
    Ok(OpenedImage::new(Header { density, ..header }, into_frame_decoder(decode)))
}

pub(super) fn open_radiance(input: &Input) -> Result<OpenedImage> {
    // The strict decoder accepts `#?RADIANCE` and rejects other signatures, such as `#?RGBE`.
    let (mut header, decode) = read_header(input, HdrDecoder::new_nonstrict)?;
    let metadata =
        call_decoder(|| HdrDecoder::new_nonstrict(input.create_reader()), convert_error)?
            .metadata();
    // `ratio` is a pixel's height divided by its width.
    header.density = metadata
        .pixel_aspect_ratio
        .and_then(|ratio| Density::from_aspect_ratio([ratio.into(), 1.0]));
    Ok(OpenedImage::new(header, into_frame_decoder(decode)))
}

/// The decoder treats the fourth byte of a pixel as alpha. If the file declares no alpha, that byte becomes an extra
/// channel instead.
pub(super) fn open_tga(input: &Input) -> Result<OpenedImage> {
    const STRAIGHT_ALPHA: u8 = 3;
    const PREMULTIPLIED_ALPHA: u8 = 4;
    const HEADER_BYTES: u64 = 18;
    const ALPHA_BITS_MASK: u8 = 0x0f;
    let (mut header, decode) = read_header(input, |file| create_decoder(file, ImageFormat::Tga))?;
    let extension = read_tga_extension(input)?.unwrap_or_default();
    header.premultiplied = extension.alpha_type == PREMULTIPLIED_ALPHA;
    header.density = extension.density;
    let [_, color_map_type, .., descriptor] = input.read_prefix(HEADER_BYTES)?[..] else {
        return Err(Error::damaged("the TGA header is incomplete"));
    };
    let declares_alpha = descriptor & ALPHA_BITS_MASK > 0
        || color_map_type == 1
        || matches!(extension.alpha_type, STRAIGHT_ALPHA | PREMULTIPLIED_ALPHA);
    if header.channels != Channels::Rgba || declares_alpha {
        return Ok(OpenedImage::new(header, into_frame_decoder(decode)));
    }
    header.decoder_bytes = header.frame_bytes();
    header.extra_channel_bytes = 2 * header.frame_bytes();
    header.channels = Channels::Rgb;
    let size = header.size;
    let decode_rgba = decode.clone();
    let decode_rgb = move || {
        let pixels = try_collect(decode()?.as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b]))?;
        Ok(pixels.into_flattened())
    };
    let extra_channels = decode_in_groups([()], move |()| {
        let samples =
            try_collect(decode_rgba()?.as_chunks().0.iter().map(|&[_, _, _, spare]| spare))?;
        Ok(vec![ExtraChannel {
            name: "spare 1".into(),
            kind: ChannelKind::Normalized,
            size,
            sample_type: SampleType::U8,
            samples,
        }])
    });
    Ok(OpenedImage { extra_channels, ..OpenedImage::new(header, into_frame_decoder(decode_rgb)) })
}

/// The fields that are used from the optional extension area of a TGA.
#[derive(Default)]
struct TgaExtension {
    /// The "attributes type" field. 0 means no alpha.
    alpha_type: u8,
    density: Option<Density>,
}

fn read_tga_extension(input: &Input) -> Result<Option<TgaExtension>> {
    const FOOTER_BYTES: u64 = 26;
    const ASPECT_RATIO_OFFSET: u64 = 474;
    /// From the pixel aspect ratio through the alpha type, which is the last byte of the area.
    const FIELD_BYTES: usize = 21;
    let footer =
        input.read_range(input.get_byte_count()?.saturating_sub(FOOTER_BYTES), FOOTER_BYTES)?;
    let offset = footer.first_chunk().map(|&bytes| u32::from_le_bytes(bytes));
    let Some(offset @ 1..) = offset.filter(|_| footer.ends_with(b"TRUEVISION-XFILE.\0")) else {
        return Ok(None);
    };
    let fields = input.read_range(u64::from(offset) + ASPECT_RATIO_OFFSET, FIELD_BYTES as u64)?;
    let Ok([w0, w1, h0, h1, .., alpha_type]) = <[u8; FIELD_BYTES]>::try_from(fields) else {
        return Ok(None);
    };
    let ratio = [[h0, h1], [w0, w1]].map(|bytes| u16::from_le_bytes(bytes).into());
    Ok(Some(TgaExtension { alpha_type, density: Density::from_aspect_ratio(ratio) }))
}

/// Returns the header, and a function that decodes the image. The decoder is not `Send`, so that function creates
/// its own.
fn read_header<D: ImageDecoder, CreateDecoder: Fn(Reader) -> ImageResult<D> + Clone + Send>(
    input: &Input,
    create_decoder: CreateDecoder,
) -> Result<(Header, impl Fn() -> Result<Vec<u8>> + Clone + Send + use<D, CreateDecoder>)> {
    let mut image = call_decoder(|| create_decoder(input.create_reader()), convert_error)?;
    let (width, height) = image.dimensions();
    let color_type = image.color_type();
    let channels =
        Channels::new(if color_type.has_color() { 3 } else { 1 }, color_type.has_alpha());
    let sample_type = match color_type.bytes_per_pixel() / color_type.channel_count() {
        1 => SampleType::U8,
        2 => SampleType::U16,
        _ => SampleType::F32,
    };
    let mut header = Header::new(Size::from_u32(width, height), channels, sample_type);
    header.set_icc(image.icc_profile().unwrap_or(Some(Vec::new())).as_deref());

    let frame_bytes = header.frame_bytes();
    let input = input.clone();
    Ok((header, move || {
        let mut frame = allocate_zeroed(frame_bytes)?;
        call_decoder(
            || create_decoder(input.create_reader())?.read_image(&mut frame),
            convert_error,
        )
        .map(|()| frame)
    }))
}

fn into_frame_decoder(decode: impl Fn() -> Result<Vec<u8>> + Send + 'static) -> Decoder {
    Decoder::Frames(Box::new(move || Ok((decode()?, Delay::default()))))
}

fn create_decoder(file: Reader, format: ImageFormat) -> ImageResult<impl ImageDecoder> {
    let mut reader = ImageReader::with_format(file, format);
    reader.no_limits();
    reader.into_decoder()
}

/// Reads the pixels per meter of a `BITMAPINFOHEADER` or any later header version.
fn read_bmp_density(input: &Input) -> Result<Option<Density>> {
    const HEADER_SIZE_OFFSET: usize = 14;
    const X_DENSITY_OFFSET: usize = 38;
    const Y_DENSITY_OFFSET: usize = 42;
    const MIN_HEADER_BYTES: u32 = 40;
    let prefix = input.read_prefix(Y_DENSITY_OFFSET as u64 + 4)?;
    let read_u32 = |offset: usize| Some(u32::from_le_bytes(*prefix.get(offset..)?.first_chunk()?));
    Ok(match [HEADER_SIZE_OFFSET, X_DENSITY_OFFSET, Y_DENSITY_OFFSET].map(read_u32) {
        [Some(MIN_HEADER_BYTES..), Some(x), Some(y)] => Density::new([x.into(), y.into()], 1.0),
        _ => None,
    })
}

fn convert_error(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(variant) => {
            let feature = match variant.kind() {
                image::error::UnsupportedErrorKind::GenericFeature(feature) => feature,
                _ => "pixel layout".into(),
            };
            Error::unsupported("image", feature, "convert it to PNG first (ImageMagick)")
        }
        ImageError::IoError(error) => error.into(),
        ImageError::Decoding(cause) => Error::damaged(
            std::error::Error::source(&cause).map(ToString::to_string).unwrap_or_default(),
        ),
        other => Error::damaged(other),
    }
}

//! Builds small input files in each format with third-party encoders.

use std::io::Cursor;

use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, WritableImage};
use image::{ExtendedColorType, ImageFormat};
use moxcms::ColorProfile;

use crate::support::{TestImage, get_testdata_path};

pub fn encode_with_image_crate(image: &TestImage, format: ImageFormat) -> Vec<u8> {
    let color_types = [
        ExtendedColorType::L8,
        ExtendedColorType::La8,
        ExtendedColorType::Rgb8,
        ExtendedColorType::Rgba8,
    ];
    let mut file = Cursor::new(Vec::new());
    let [width, height] = [image.width as u32, image.height as u32];
    image::write_buffer_with_format(
        &mut file,
        &image.samples,
        width,
        height,
        color_types[image.channels - 1],
        format,
    )
    .unwrap();
    file.into_inner()
}

/// Encodes `image` as a PNG with `profile` in an iCCP chunk.
pub fn encode_png_with_profile(image: &TestImage, profile: &ColorProfile) -> Vec<u8> {
    let compressed = sirocco::compress(
        sirocco::Format::Zlib,
        sirocco::deflate::Level::DEFAULT,
        &profile.encode().unwrap(),
    );
    image.to_png_with_chunks(&[(b"iCCP", &[b"p\0\0", &compressed[..]].concat())])
}

pub fn encode_jpeg(
    image: &TestImage,
    color_type: jpeg_encoder::ColorType,
    configure: impl FnOnce(&mut jpeg_encoder::Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 100);
    configure(&mut encoder);
    encoder.encode(&image.samples, image.width as u16, image.height as u16, color_type).unwrap();
    file
}

pub fn encode_webp(
    image: &TestImage,
    configure: impl FnOnce(&mut image_webp::WebPEncoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = image_webp::WebPEncoder::new(&mut file);
    configure(&mut encoder);
    encoder
        .encode(
            &image.to_rgba().samples,
            image.width as u32,
            image.height as u32,
            image_webp::ColorType::Rgba8,
        )
        .unwrap();
    file
}

/// A TIFF tag number and its values, which are written with the type SHORT.
pub type TiffField<'a> = (u16, &'a [u16]);

/// Encodes a TIFF with one IFD per element of `pages`, given as (tags, strips or tiles).
pub fn encode_tiff(pages: &[(&[TiffField], &[&[u8]])]) -> Vec<u8> {
    use tiff::tags::Tag;
    let mut file = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut file).unwrap();
    for (tags, chunks) in pages {
        let mut page = encoder.image_directory().unwrap();
        let offsets: Vec<u32> =
            chunks.iter().map(|chunk| page.write_data(*chunk).unwrap() as u32).collect();
        let lengths: Vec<u32> = chunks.iter().map(|chunk| chunk.len() as u32).collect();
        let is_tiled = tags.iter().any(|&(tag, _)| tag == Tag::TileWidth.to_u16());
        page.write_tag(if is_tiled { Tag::TileOffsets } else { Tag::StripOffsets }, &offsets[..])
            .unwrap();
        page.write_tag(
            if is_tiled { Tag::TileByteCounts } else { Tag::StripByteCounts },
            &lengths[..],
        )
        .unwrap();
        for &(tag, values) in *tags {
            page.write_tag(Tag::from_u16_exhaustive(tag), values).unwrap();
        }
        page.finish().unwrap();
    }
    file.into_inner()
}

/// TIFF tag numbers.
pub mod tag {
    pub const NEW_SUBFILE_TYPE: u16 = 254;
    pub const WIDTH: u16 = 256;
    pub const HEIGHT: u16 = 257;
    pub const BITS_PER_SAMPLE: u16 = 258;
    pub const COMPRESSION: u16 = 259;
    pub const PHOTOMETRIC: u16 = 262;
    pub const FILL_ORDER: u16 = 266;
    pub const ORIENTATION: u16 = 274;
    pub const SAMPLES_PER_PIXEL: u16 = 277;
    pub const PLANAR_CONFIGURATION: u16 = 284;
    pub const PREDICTOR: u16 = 317;
    pub const COLOR_MAP: u16 = 320;
    pub const TILE_WIDTH: u16 = 322;
    pub const TILE_HEIGHT: u16 = 323;
    pub const EXTRA_SAMPLES: u16 = 338;
    pub const SAMPLE_FORMAT: u16 = 339;
    pub const YCBCR_SUBSAMPLING: u16 = 530;
}

/// Encodes a single-strip TIFF. `extra_tags` may override the default tags, which describe 8-bit
/// RGB.
pub fn encode_rgb_tiff(image: &TestImage, extra_tags: &[TiffField]) -> Vec<u8> {
    let (width, height) = ([image.width as u16], [image.height as u16]);
    let tags: [TiffField; 5] = [
        (tag::WIDTH, &width),
        (tag::HEIGHT, &height),
        (tag::BITS_PER_SAMPLE, &[8; 3]),
        (tag::PHOTOMETRIC, &[2]),
        (tag::SAMPLES_PER_PIXEL, &[3]),
    ];
    encode_tiff(&[(&[&tags, extra_tags].concat(), &[&image.samples])])
}

/// Encodes an OpenEXR file with `channels`, given as (name, 32-bit float samples).
pub fn encode_exr(size: [usize; 2], channels: &[(&str, Vec<f32>)]) -> Vec<u8> {
    let channels = channels
        .iter()
        .map(|(name, samples)| AnyChannel::new(*name, FlatSamples::F32(samples.clone())));
    let mut file = Cursor::new(Vec::new());
    let image =
        exr::image::Image::from_channels((size[0], size[1]), AnyChannels::sort(channels.collect()));
    image.write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

pub fn srgb_to_linear(level: u8) -> f32 {
    let encoded = f32::from(level) / 255.0;
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

/// Returns one RGBA channel of `image` as premultiplied linear light.
pub fn extract_linear_channel(image: &TestImage, channel: usize) -> Vec<f32> {
    let to_linear = |pixel: &[u8; 4]| {
        f32::from(pixel[3]) / 255.0
            * if channel == 3 { 1.0 } else { srgb_to_linear(pixel[channel]) }
    };
    image.to_rgba().samples.as_chunks().0.iter().map(to_linear).collect()
}

/// Encodes an EXIF block with an orientation tag and a GPS IFD pointer.
pub fn encode_exif(orientation: u8) -> Vec<u8> {
    let encode_entry = |tag: u16, field_type: u8, value: u8| {
        [&tag.to_le_bytes()[..], &[field_type, 0, 1, 0, 0, 0, value, 0, 0, 0]].concat()
    };
    [
        &b"II*\0\x08\0\0\0\x02\0"[..],
        &encode_entry(0x112, 3, orientation),
        &encode_entry(0x8825, 4, 38),
        &[0; 10],
    ]
    .concat()
}

/// Encodes a GIF whose global palette is black, red, blue and white.
pub fn encode_gif(size: [u16; 2], repeat: Option<gif::Repeat>, frames: &[gif::Frame]) -> Vec<u8> {
    let mut encoder = gif::Encoder::new(
        Vec::new(),
        size[0],
        size[1],
        &[0, 0, 0, 200, 30, 30, 30, 30, 200, 255, 255, 255],
    )
    .unwrap();
    if let Some(repeat) = repeat {
        encoder.set_repeat(repeat).unwrap();
    }
    for frame in frames {
        encoder.write_frame(frame).unwrap();
    }
    encoder.into_inner().unwrap()
}

/// Encodes an APNG of full-canvas RGB `frames`, each with its delay in units of 1/30 s.
pub fn encode_apng(frames: &[(&TestImage, u16)], play_count: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut file, frames[0].0.width as u32, frames[0].0.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_animated(frames.len() as u32, play_count).unwrap();
    let mut writer = encoder.write_header().unwrap();
    for (image, delay) in frames {
        writer.set_frame_delay(*delay, 30).unwrap();
        writer.write_image_data(&image.samples).unwrap();
    }
    writer.finish().unwrap();
    file
}

/// Returns (file name, contents) for every input format and each of its decoder paths.
pub fn encode_every_format() -> Vec<(&'static str, Vec<u8>)> {
    let image = TestImage::from_testdata("small/colours.png");
    let read_testdata = |name| std::fs::read(get_testdata_path(name)).unwrap();
    let size = [image.width, image.height];
    let frame = gif::Frame {
        width: 40,
        height: 30,
        buffer: TestImage::generate_noise(1, 40, 30, 1)
            .map(|[level, ..]| [level % 4])
            .samples
            .into(),
        ..Default::default()
    };
    let floats: Vec<f32> = image.samples.iter().map(|&level| srgb_to_linear(level)).collect();
    let mut hdr = Vec::new();
    let pixels: Vec<_> = floats.as_chunks().0.iter().map(|&rgb| image::Rgb(rgb)).collect();
    image::codecs::hdr::HdrEncoder::new(&mut hdr).encode(&pixels, size[0], size[1]).unwrap();
    vec![
        ("a.png", image.to_png()),
        ("animated.png", encode_apng(&[(&image, 1), (&image, 2)], 0)),
        ("a.jpg", read_testdata("formats/still-life.jpg")),
        (
            "progressive.jpg",
            encode_jpeg(&image, jpeg_encoder::ColorType::Rgb, |encoder| {
                encoder.set_progressive(true)
            }),
        ),
        ("a.webp", read_testdata("formats/still-life.webp")),
        ("lossless.webp", encode_webp(&image, |_| {})),
        ("a.jxl", read_testdata("formats/disc.jxl")),
        ("a.heic", read_testdata("formats/still-life.heic")),
        ("a.avif", read_testdata("formats/still-life.avif")),
        ("fax.tif", read_testdata("formats/lines-group-3.tif")),
        ("a.gif", encode_gif([40, 30], None, &[frame.clone(), frame])),
        ("a.tif", encode_rgb_tiff(&image, &[])),
        (
            "a.exr",
            encode_exr(
                size,
                &[
                    ("R", extract_linear_channel(&image, 0)),
                    ("G", extract_linear_channel(&image, 1)),
                    ("B", extract_linear_channel(&image, 2)),
                ],
            ),
        ),
        ("a.hdr", hdr),
        ("a.bmp", encode_with_image_crate(&image, ImageFormat::Bmp)),
        ("a.tga", encode_with_image_crate(&image, ImageFormat::Tga)),
        ("a.qoi", encode_with_image_crate(&image, ImageFormat::Qoi)),
        ("a.pam", encode_with_image_crate(&image, ImageFormat::Pnm)),
    ]
}

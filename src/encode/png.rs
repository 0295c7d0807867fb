//! Encodes stamped PNGs and APNGs. The bytes depend on the pixels, and not on the band size.

use std::io::Write;

use png::chunk::ChunkType;
use png::{BitDepth, ColorType, DeflateCompression, EncodingError, Filter, PixelDimensions, Unit};

use super::{FrameSink, stamp};
use crate::backend::{Packing, Paint};
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::Size;
use crate::raster::{Animation, ContentKind, Delay, Density};

/// The PNG compression effort. It does not affect the pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Compression {
    /// About as fast as decoding the input
    #[default]
    Fast,
    /// Smaller and many times slower, for delivery
    Best,
}

/// The header, the metadata and the encoder settings of a PNG.
pub(crate) struct PngSpec {
    pub size: Size,
    color_type: ColorType,
    depth: BitDepth,
    /// RGBA. Empty unless the color type is indexed.
    palette: Vec<[u8; 4]>,
    pub content: ContentKind,
    pub density: Option<Density>,
    pub compression: Compression,
    pub fingerprint: u128,
    pub look: Option<String>,
}

impl PngSpec {
    fn new(size: Size, color_type: ColorType, depth: BitDepth, palette: Vec<[u8; 4]>) -> Self {
        Self {
            size,
            color_type,
            depth,
            palette,
            content: ContentKind::ContinuousTone,
            density: None,
            compression: Compression::Fast,
            fingerprint: 0,
            look: None,
        }
    }

    /// Describes the rows that a kernel writes with `paint`.
    pub fn from_paint(size: Size, paint: &Paint, is_animated: bool) -> Self {
        let palette_entry = |coverage| paint.blend_pixel([coverage], [255; 4]);
        // ffmpeg reads a 1-bit APNG only if it has a palette.
        let is_grayscale =
            paint.is_black_on_white() && !(is_animated && paint.packing == Packing::Bit);
        let (color_type, palette) = match paint.packing {
            Packing::Bit | Packing::Coverage if is_grayscale => (ColorType::Grayscale, Vec::new()),
            Packing::Bit => (ColorType::Indexed, vec![palette_entry(0), palette_entry(255)]),
            Packing::Coverage => (ColorType::Indexed, (0..=255).map(palette_entry).collect()),
            Packing::Gray => (ColorType::Grayscale, Vec::new()),
            Packing::GrayAlpha => (ColorType::GrayscaleAlpha, Vec::new()),
            Packing::Rgb => (ColorType::Rgb, Vec::new()),
            Packing::Rgba => (ColorType::Rgba, Vec::new()),
        };
        let is_one_bit = paint.packing == Packing::Bit;
        Self::new(
            size,
            color_type,
            if is_one_bit { BitDepth::One } else { BitDepth::Eight },
            palette,
        )
    }

    /// Describes rows of 4-bit indices into `palette`.
    pub fn from_4_bit_palette(size: Size, palette: [[u8; 4]; 16]) -> Self {
        Self::new(size, ColorType::Indexed, BitDepth::Four, palette.into())
    }

    /// Describes 8-bit sRGB pixels. `channel_count` is from 1 (gray) to 4 (RGBA).
    pub fn from_channel_count(size: Size, channel_count: usize) -> Self {
        let color_types =
            [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
        Self::new(size, color_types[channel_count - 1], BitDepth::Eight, Vec::new())
    }

    /// Writes a still image. `produce` passes the rows, from top to bottom, to its argument.
    pub fn write_still(
        &self,
        output: &mut (dyn Write + Send),
        produce: impl FnOnce(&mut (dyn FnMut(&[u8]) -> Result<()> + Send)) -> Result<()>,
    ) -> Result<()> {
        write_pngs([(self, output)], |write| produce(&mut |rows| write(0, rows)))
    }

    /// Starts an APNG. The sink takes whole frames, since the png crate's stream writer corrupts animations.
    pub fn create_animation_sink<'a>(
        &self,
        output: impl Write + Send + 'a,
        animation: Animation,
    ) -> Result<Box<dyn FrameSink + 'a>> {
        Ok(Box::new(self.write_header(output, Some(animation))?))
    }

    fn write_header<W: Write>(
        &self,
        output: W,
        animation: Option<Animation>,
    ) -> Result<png::Writer<W>> {
        let mut encoder =
            png::Encoder::new(output, self.size.width as u32, self.size.height as u32);
        encoder.set_color(self.color_type);
        encoder.set_depth(self.depth);
        if !self.palette.is_empty() {
            let colors: Vec<_> = self.palette.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect();
            encoder.set_palette(colors);
        }
        if self.palette.iter().any(|&[.., alpha]| alpha < 255) {
            let alphas: Vec<_> = self.palette.iter().map(|&[.., alpha]| alpha).collect();
            encoder.set_trns(alphas);
        }
        let to_dimensions = |Density { pixels: [xppu, yppu], is_per_meter }| PixelDimensions {
            xppu,
            yppu,
            unit: if is_per_meter { Unit::Meter } else { Unit::Unspecified },
        };
        encoder.set_pixel_dims(self.density.map(to_dimensions));
        if let Some(Animation { frame_count, loop_count }) = animation {
            encoder.set_animated(frame_count, loop_count)?;
        }
        let (deflate, filter) = match (self.compression, self.content) {
            (Compression::Fast, ContentKind::Bilevel) if self.depth == BitDepth::One => {
                (DeflateCompression::Level(2), Filter::NoFilter)
            }
            (Compression::Fast, ContentKind::Bilevel) => {
                (DeflateCompression::Level(1), Filter::NoFilter)
            }
            (Compression::Fast, _) => (DeflateCompression::FdeflateUltraFast, Filter::Paeth),
            // Level 9 takes up to three times as long, for a file that is 1% smaller.
            (Compression::Best, ContentKind::ContinuousTone) => {
                (DeflateCompression::Level(7), Filter::Adaptive)
            }
            (Compression::Best, _) => (DeflateCompression::Level(7), Filter::NoFilter),
        };
        encoder.set_deflate_compression(deflate);
        encoder.set_filter(filter);
        let mut writer = encoder.write_header()?;
        writer.write_chunk(ChunkType(stamp::png::CHUNK_TYPE), &self.fingerprint.to_be_bytes())?;
        if let Some(look) = &self.look {
            writer.write_chunk(
                png::chunk::tEXt,
                &[stamp::png::LOOK_KEYWORD, look.as_bytes()].concat(),
            )?;
        }
        Ok(writer)
    }
}

/// Writes several still PNGs at once. `produce` passes the index of an output, and its next rows, to its argument.
pub(crate) fn write_pngs<'a, W: Write + Send>(
    outputs: impl IntoIterator<Item = (&'a PngSpec, W)>,
    produce: impl FnOnce(&mut (dyn FnMut(usize, &[u8]) -> Result<()> + Send)) -> Result<()>,
) -> Result<()> {
    const CHUNK_BYTES: usize = 1 << 16;
    let mut writers = outputs
        .into_iter()
        .map(|(spec, output)| spec.write_header(output, None))
        .collect::<Result<Vec<_>>>()?;
    let mut row_writers = writers
        .iter_mut()
        .map(|writer| writer.stream_writer_with_size(CHUNK_BYTES))
        .collect::<Result<Vec<_>, _>>()?;
    produce(&mut |index, rows| Ok(row_writers[index].write_all(rows)?))?;
    row_writers.into_iter().try_for_each(png::StreamWriter::finish)?;
    Ok(writers.into_iter().try_for_each(png::Writer::finish)?)
}

impl<W: Write + Send> FrameSink for png::Writer<W> {
    fn write_frame(&mut self, pixels: &[u8], delay: Delay) -> Result<()> {
        let [numerator, denominator] = delay.to_apng_fraction();
        self.set_frame_delay(numerator, denominator)?;
        Ok(self.write_image_data(pixels)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(png::Writer::finish(*self)?)
    }
}

impl From<EncodingError> for Error {
    fn from(error: EncodingError) -> Self {
        match error {
            EncodingError::IoError(error) => error.into(),
            other => Self::new(ErrorKind::Internal, other),
        }
    }
}

//! One image of a TIFF: the layout of its samples, and its rows in a supported sample type.

use tiff::decoder::ChunkType;
use tiff::tags::Tag;

use super::color::{Palette, YCbCrConverter, expand_chroma_blocks};
use super::error::{convert_error, create_unsupported_error};
use super::stored_samples::StoredSamples;
use super::tags::{TiffDecoder, compression, open_ifd, photometric, read_integer, read_integers};
use crate::decode::{DecodeLimits, Input};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::Size;
use crate::raster::{Channels, RowSource, SampleType};

enum ColorModel {
    Gray { white_is_zero: bool },
    Rgb,
    Cmyk,
    Palette(Palette),
    YCbCr(YCbCrConverter),
}

pub(super) struct Page {
    input: Input,
    ifd_index: usize,
    pub size: Size,
    model: ColorModel,
    /// The samples in a stored pixel, of which the first `color_count` give its color.
    sample_count: usize,
    color_count: usize,
    alpha_index: Option<usize>,
    pub premultiplied: bool,
    bits_per_sample: usize,
    pub sample_type: SampleType,
    /// The width and height of a block of pixels that share their chroma.
    chroma_block: [u32; 2],
}

fn read_sample_type(tiff: &mut TiffDecoder, bits_per_sample: usize) -> Result<SampleType> {
    const UNSIGNED: u32 = 1;
    const FLOAT: u32 = 3;
    match (read_integer(tiff, Tag::SampleFormat).unwrap_or(UNSIGNED), bits_per_sample) {
        (UNSIGNED, 1 | 2 | 4 | 8) => Ok(SampleType::U8),
        (UNSIGNED, 16) => Ok(SampleType::U16),
        (UNSIGNED, 32) => Ok(SampleType::U32),
        (FLOAT, 16 | 32) => Ok(SampleType::F32),
        (FLOAT, 64) => Ok(SampleType::F64),
        (UNSIGNED | FLOAT, _) => {
            Err(create_unsupported_error(format_args!("{bits_per_sample}-bit")))
        }
        _ => Err(create_unsupported_error("signed-integer")),
    }
}

impl ColorModel {
    fn read(tiff: &mut TiffDecoder, bits_per_sample: usize) -> Result<Self> {
        use photometric::*;
        const INK_SET: Tag = Tag::Unknown(332);
        const NOT_CMYK: u32 = 2;
        match read_integer(tiff, Tag::PhotometricInterpretation) {
            Some(WHITE_IS_ZERO) => Ok(Self::Gray { white_is_zero: true }),
            Some(BLACK_IS_ZERO | MASK) => Ok(Self::Gray { white_is_zero: false }),
            Some(RGB) => Ok(Self::Rgb),
            Some(PALETTE) if bits_per_sample <= 8 => {
                Ok(Self::Palette(Palette::new(tiff, bits_per_sample)?))
            }
            Some(PALETTE) => {
                Err(create_unsupported_error(format_args!("{bits_per_sample}-bit palette")))
            }
            Some(SEPARATED) if read_integer(tiff, INK_SET) == Some(NOT_CMYK) => {
                Err(create_unsupported_error("multi-ink"))
            }
            Some(SEPARATED) => Ok(Self::Cmyk),
            Some(YCBCR) if bits_per_sample == 8 => Ok(Self::YCbCr(YCbCrConverter::new(tiff))),
            Some(YCBCR) => {
                Err(create_unsupported_error(format_args!("{bits_per_sample}-bit YCbCr")))
            }
            _ => Err(create_unsupported_error("Lab")),
        }
    }

    /// The number of stored samples that give a pixel's color.
    fn color_count(&self) -> usize {
        match self {
            Self::Gray { .. } | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr(_) => 3,
            Self::Cmyk => 4,
        }
    }
}

impl Page {
    pub fn new(input: &Input, ifd_index: usize, limits: DecodeLimits) -> Result<Self> {
        const PLANAR: u32 = 2;
        const PREMULTIPLIED_ALPHA: u32 = 1;
        const STRAIGHT_ALPHA: u32 = 2;
        /// A tile may be larger than the image, so a low `max_pixels` does not limit tiles below this.
        const MIN_TILE_PIXEL_LIMIT: u64 = 1 << 20;
        let tiff = &mut open_ifd(input, Vec::new(), ifd_index)?;
        let (width, height) = call_decoder(|| tiff.dimensions(), convert_error)?;
        let sample_count = read_integer(tiff, Tag::SamplesPerPixel).unwrap_or(1) as usize;
        let is_planar =
            read_integer(tiff, Tag::PlanarConfiguration) == Some(PLANAR) && sample_count > 1;
        if tiff.get_chunk_type() == ChunkType::Tile {
            let (width, height) = tiff.chunk_dimensions();
            Size::from_u32(width, height).validate(limits.max_pixels.max(MIN_TILE_PIXEL_LIMIT))?;
            if is_planar {
                return Err(create_unsupported_error("planar tiled"));
            }
        }
        let bits_per_sample = read_integer(tiff, Tag::BitsPerSample).unwrap_or(1) as usize;
        let sample_type = read_sample_type(tiff, bits_per_sample)?;
        let model = ColorModel::read(tiff, bits_per_sample)?;
        let color_count = model.color_count();
        let compression = read_integer(tiff, Tag::Compression);
        let chroma_block = match (&model, read_integers(tiff, Tag::ChromaSubsampling).as_deref()) {
            // The JPEG decoder upsamples chroma itself.
            (ColorModel::YCbCr(_), _) if compression == Some(compression::JPEG) && !is_planar => {
                [1, 1]
            }
            (ColorModel::YCbCr(_), Some(&[width @ 1..=4, height @ 1..=4])) => [width, height],
            (ColorModel::YCbCr(_), _) => [2, 2],
            _ => [1, 1],
        };
        if chroma_block != [1, 1]
            && (is_planar || sample_count != 3 || read_integer(tiff, Tag::Predictor) > Some(1))
        {
            return Err(create_unsupported_error(
                "planar, predicted or four-sample subsampled YCbCr",
            ));
        }
        // Old encoders omit the `ExtraSamples` tag when the only extra sample is alpha.
        let extra_types = read_integers(tiff, Tag::ExtraSamples).unwrap_or_else(|| {
            if sample_count == color_count + 1 { vec![STRAIGHT_ALPHA] } else { Vec::new() }
        });
        let is_fax =
            matches!(compression, Some(compression::MODIFIED_HUFFMAN..=compression::GROUP_4));
        if sample_count < color_count + extra_types.len()
            || (is_fax && bits_per_sample * sample_count > 1)
        {
            return Err(Error::damaged(
                "the samples per pixel conflict with the colour model or the compression",
            ));
        }
        let alpha_position = extra_types
            .iter()
            .position(|&extra_type| matches!(extra_type, PREMULTIPLIED_ALPHA | STRAIGHT_ALPHA));
        Ok(Self {
            input: input.clone(),
            ifd_index,
            size: Size::from_u32(width, height).validate(limits.max_pixels)?,
            model,
            sample_count,
            color_count,
            alpha_index: alpha_position.map(|position| sample_count - extra_types.len() + position),
            premultiplied: alpha_position
                .is_some_and(|position| extra_types[position] == PREMULTIPLIED_ALPHA),
            bits_per_sample,
            sample_type,
            chroma_block,
        })
    }

    pub fn channels(&self) -> Channels {
        Channels::new(
            if let ColorModel::Palette(_) = self.model { 3 } else { self.color_count },
            self.alpha_index.is_some(),
        )
    }

    pub fn output_sample_type(&self) -> SampleType {
        if let ColorModel::Palette(palette) = &self.model {
            palette.sample_type
        } else {
            self.sample_type
        }
    }

    pub fn list_spare_samples(&self) -> impl Iterator<Item = usize> {
        (self.color_count..self.sample_count).filter(|&sample| Some(sample) != self.alpha_index)
    }

    pub fn estimate_memory(&self) -> usize {
        self.size.pixel_count().saturating_mul(self.sample_count * self.bits_per_sample) / 8
    }

    pub fn into_rows(self) -> RowSource<'static> {
        let selected_samples: Vec<_> = (0..self.color_count).chain(self.alpha_index).collect();
        let mut indices = Vec::new();
        let pixel_bytes = self.channels().count() * self.output_sample_type().byte_count();
        self.into_row_source(pixel_bytes, move |page, stored, y, row| match &page.model {
            ColorModel::Palette(palette) => {
                indices.resize(page.size.width * selected_samples.len(), 0);
                page.extract_samples(stored, y, &selected_samples, &mut indices);
                palette.expand_row(&indices, selected_samples.len(), row);
            }
            ColorModel::YCbCr(converter) => {
                match page.chroma_block.map(|side| side as usize) {
                    [1, 1] => page.extract_samples(stored, y, &selected_samples, row),
                    block @ [_, block_height] => expand_chroma_blocks(
                        &stored.samples[y / block_height * stored.row_stride..],
                        block,
                        y % block_height,
                        row,
                    ),
                }
                converter.convert_row(row, selected_samples.len());
            }
            _ => page.extract_samples(stored, y, &selected_samples, row),
        })
    }

    pub fn into_sample_rows(self, sample: usize) -> RowSource<'static> {
        let bytes = self.sample_type.byte_count();
        self.into_row_source(bytes, move |page, stored, y, row| {
            page.extract_samples(stored, y, &[sample], row)
        })
    }

    /// Returns a row source that decodes the whole image on its first call, and converts rows on demand with
    /// `fill_row`.
    fn into_row_source(
        self,
        pixel_bytes: usize,
        mut fill_row: impl FnMut(&Self, &StoredSamples, usize, &mut [u8]) + Send + 'static,
    ) -> RowSource<'static> {
        let mut decoded = None;
        let mut row_indices = 0..;
        Box::new(move |rows| {
            let stored = match &mut decoded {
                Some(stored) => stored,
                empty => empty.insert(StoredSamples::decode(
                    &self.input,
                    self.ifd_index,
                    self.chroma_block,
                )?),
            };
            for (row, y) in
                rows.chunks_exact_mut(self.size.width * pixel_bytes).zip(&mut row_indices)
            {
                fill_row(&self, stored, y, row);
            }
            Ok(())
        })
    }

    /// Fills `row` with the `selected_samples` of each pixel in row `y`, converted to `sample_type`.
    fn extract_samples(
        &self,
        stored: &StoredSamples,
        y: usize,
        selected_samples: &[usize],
        row: &mut [u8],
    ) {
        let get_line = |plane: usize| {
            &stored.samples[plane * stored.plane_stride + y * stored.row_stride..]
                [..stored.row_stride]
        };
        let bits_per_sample = self.bits_per_sample;
        let is_planar = stored.plane_stride > 0;
        let white_is_zero = matches!(self.model, ColorModel::Gray { white_is_zero: true });
        if bits_per_sample == 8 * self.sample_type.byte_count()
            && !is_planar
            && !white_is_zero
            && selected_samples.iter().copied().eq(0..self.sample_count)
        {
            return row.copy_from_slice(&get_line(0)[..row.len()]);
        }
        for (output_index, &sample) in selected_samples.iter().enumerate() {
            let (line, source_index, source_stride) = if is_planar {
                (get_line(sample), 0, 1)
            } else {
                (get_line(0), sample, self.sample_count)
            };
            let inverts = white_is_zero && sample == 0;
            let output_stride = selected_samples.len();
            let channel = StridedChannel {
                line,
                source_index,
                source_stride,
                row,
                output_index,
                output_stride,
            };
            let encode_float =
                |sample: f32| (if inverts { 1.0 - sample } else { sample }).to_ne_bytes();
            let xor_mask = if inverts { 255 } else { 0 };
            match (self.sample_type, bits_per_sample) {
                (SampleType::U8, ..8) => {
                    let max_value = (1u8 << bits_per_sample) - 1;
                    let bit_offsets =
                        (source_index * bits_per_sample..).step_by(source_stride * bits_per_sample);
                    for (output, bit_offset) in
                        row[output_index..].iter_mut().step_by(output_stride).zip(bit_offsets)
                    {
                        *output = ((line[bit_offset / 8]
                            >> (8 - bits_per_sample - bit_offset % 8)
                            & max_value)
                            * (255 / max_value))
                            ^ xor_mask;
                    }
                }
                (SampleType::U8, _) => {
                    channel.convert_each(|raw: [u8; 1]| raw.map(|byte| byte ^ xor_mask))
                }
                (SampleType::U16, _) => {
                    channel.convert_each(|raw: [u8; 2]| raw.map(|byte| byte ^ xor_mask))
                }
                (SampleType::U32, _) => {
                    channel.convert_each(|raw: [u8; 4]| raw.map(|byte| byte ^ xor_mask))
                }
                (SampleType::F32, 16) => {
                    channel.convert_each(|raw| encode_float(half::f16::from_ne_bytes(raw).to_f32()))
                }
                (SampleType::F32, _) => {
                    channel.convert_each(|raw| encode_float(f32::from_ne_bytes(raw)))
                }
                (SampleType::F64, _) => channel.convert_each(|raw| {
                    if inverts { (1.0 - f64::from_ne_bytes(raw)).to_ne_bytes() } else { raw }
                }),
            }
        }
    }
}

/// One channel of a stored `line`, and its destination in an output `row`. Indices and strides count samples.
struct StridedChannel<'a> {
    line: &'a [u8],
    source_index: usize,
    source_stride: usize,
    row: &'a mut [u8],
    output_index: usize,
    output_stride: usize,
}

impl StridedChannel<'_> {
    fn convert_each<const SOURCE_BYTES: usize, const OUTPUT_BYTES: usize>(
        self,
        convert: impl Fn([u8; SOURCE_BYTES]) -> [u8; OUTPUT_BYTES],
    ) {
        let source =
            self.line.as_chunks().0[self.source_index..].iter().step_by(self.source_stride);
        let row =
            self.row.as_chunks_mut().0[self.output_index..].iter_mut().step_by(self.output_stride);
        for (output, &raw) in row.zip(source) {
            *output = convert(raw);
        }
    }
}

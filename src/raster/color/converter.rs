//! Converts stored samples to 8-bit sRGB with straight alpha, as a color-managed viewer displays them.

use std::sync::{Arc, LazyLock};

use moxcms::Matrix3d;

use super::hdr::{HdrTransfer, roll_off_highlights};
use super::icc::{self, Transform, convert_cms_error};
use super::profile::Profile;
use super::srgb::{decode_srgb, encode_srgb};
use crate::error::Result;
use crate::raster::{Channels, Header, SampleType, div255, round_to_u8};
use crate::runtime::resize_buffer;

/// The number of pixels that are converted at a time, so that the intermediate buffers stay in cache.
const CHUNK_PIXELS: usize = 2048;

/// The conversion from color samples to sRGB.
enum Conversion {
    /// The samples are already sRGB.
    None,
    /// The sRGB level for each 16-bit sample.
    LookupTable(Arc<[u8]>),
    /// CMYK without a profile, treated as ideal subtractive inks.
    NaiveCmyk,
    Icc(Transform),
}

pub(crate) struct ColorConverter {
    stored_channels: Channels,
    sample_type: SampleType,
    premultiplied: bool,
    /// The transfer function of an HDR input, and whether it has the full range.
    hdr_signal: Option<(HdrTransfer, bool)>,
    /// Converts linear light to the sRGB primaries, before clipping.
    primaries_matrix: Option<[[f32; 3]; 3]>,
    conversion: Conversion,
    /// The exposure that is applied to floats, before clipping.
    gain: Gain,
    /// The exposure as a map of output levels, for inputs where `gain` cannot apply it.
    exposure_table: Option<[u8; 256]>,
}

#[derive(Clone, Copy)]
enum Gain {
    None,
    Linear(f32),
    /// A factor in linear light, for floats that are sRGB-encoded.
    Encoded(f64),
}

impl ColorConverter {
    /// `exposure` is in stops.
    pub fn new(header: &Header, ignore_profile: bool, exposure: f64) -> Result<Self> {
        static LINEAR_TABLE: LazyLock<Arc<[u8]>> = LazyLock::new(|| build_gamma_table(1.0));
        let premultiplied = header.premultiplied && header.channels.has_alpha();
        let profile = if ignore_profile { &Profile::Srgb } else { &header.profile };
        let mut conversion = match profile {
            Profile::Icc { profile, hash } => {
                let is_16_bit = header.sample_type != SampleType::U8 || premultiplied;
                Conversion::Icc(icc::get_srgb_transform(
                    profile,
                    *hash,
                    header.channels.color_count(),
                    is_16_bit,
                )?)
            }
            _ if header.channels.color_count() == 4 => Conversion::NaiveCmyk,
            Profile::Srgb => Conversion::None,
            Profile::Linear | Profile::WideLinear(_) | Profile::Hdr { .. } => {
                Conversion::LookupTable(LINEAR_TABLE.clone())
            }
            Profile::Gamma(gamma) => Conversion::LookupTable(build_gamma_table(*gamma)),
        };
        let primaries_matrix = match (profile, header.channels.color_count()) {
            (
                Profile::WideLinear(Matrix3d { v }) | Profile::Hdr { to_srgb: Matrix3d { v }, .. },
                3,
            ) => Some(v.map(|row| row.map(|entry| entry as f32))),
            _ => None,
        };
        let factor = libm::exp2(exposure);
        let mut gain = Gain::None;
        let mut exposure_table = None;
        let apply_exposure = |encoded: f64| {
            (encode_srgb((decode_srgb(encoded) * factor).min(1.0)) * 255.0).round() as u8
        };
        match (profile, &conversion) {
            _ if exposure == 0.0 => {}
            (Profile::Linear | Profile::WideLinear(_) | Profile::Hdr { .. }, _) => {
                gain = Gain::Linear(factor as f32)
            }
            (Profile::Gamma(gamma), _) => gain = Gain::Linear(libm::pow(factor, *gamma) as f32),
            (_, Conversion::None) if header.sample_type.is_float() => gain = Gain::Encoded(factor),
            (_, Conversion::None) if header.sample_type != SampleType::U8 => {
                conversion =
                    Conversion::LookupTable(build_level_table(|light| encode_srgb(light / factor)));
            }
            _ => {
                exposure_table =
                    Some(std::array::from_fn(|level| apply_exposure(level as f64 / 255.0)))
            }
        }
        Ok(Self {
            gain,
            exposure_table,
            stored_channels: header.channels,
            sample_type: header.sample_type,
            premultiplied,
            hdr_signal: match *profile {
                Profile::Hdr { transfer, is_full_range, .. } => Some((transfer, is_full_range)),
                _ => None,
            },
            primaries_matrix,
            conversion,
        })
    }

    /// The channels of a converted pixel.
    pub fn channels(&self) -> Channels {
        Channels::new(self.stored_channels.color_count().min(3), self.stored_channels.has_alpha())
    }

    /// Replaces the stored `pixels` with converted ones. `temp_buffer` is reused between calls.
    pub fn convert_rows(&self, pixels: &mut Vec<u8>, temp_buffer: &mut Vec<u8>) -> Result<()> {
        self.convert_to_srgb(pixels, temp_buffer)?;
        if let Some(exposure_table) = &self.exposure_table {
            let channels = self.channels();
            for pixel in pixels.chunks_exact_mut(channels.count()) {
                for level in &mut pixel[..channels.color_count()] {
                    *level = exposure_table[usize::from(*level)];
                }
            }
        }
        Ok(())
    }

    fn convert_to_srgb(&self, pixels: &mut Vec<u8>, temp_buffer: &mut Vec<u8>) -> Result<()> {
        if self.sample_type == SampleType::U8
            && !self.premultiplied
            && matches!(self.conversion, Conversion::None)
        {
            return Ok(());
        }
        let stored_pixel_bytes = self.stored_channels.count() * self.sample_type.byte_count();
        let output_pixel_bytes = self.channels().count();
        resize_buffer(temp_buffer, pixels.len() / stored_pixel_bytes * output_pixel_bytes)?;
        let mut floats = Vec::new();
        let mut samples_u16 = Vec::new();
        for (stored, output) in pixels
            .chunks(CHUNK_PIXELS * stored_pixel_bytes)
            .zip(temp_buffer.chunks_mut(CHUNK_PIXELS * output_pixel_bytes))
        {
            if let Conversion::Icc(Transform::U8(transform)) = &self.conversion {
                let convert =
                    |colors: &[u8], output: &mut [u8]| transform.transform(colors, output);
                self.convert_with_alpha(stored, output, |alpha| alpha, convert)
                    .map_err(convert_cms_error)?;
            } else {
                self.convert_to_u16(stored, &mut floats, &mut samples_u16);
                self.convert_u16_to_srgb(&samples_u16, output).map_err(convert_cms_error)?;
            }
        }
        std::mem::swap(pixels, temp_buffer);
        Ok(())
    }

    /// Replaces `samples_u16` with `stored` as 16-bit samples with straight alpha. `floats` is a temporary buffer.
    fn convert_to_u16(&self, stored: &[u8], floats: &mut Vec<f32>, samples_u16: &mut Vec<u16>) {
        samples_u16.clear();
        if self.sample_type == SampleType::U16
            && !self.premultiplied
            && matches!((self.gain, self.hdr_signal), (Gain::None, None))
        {
            return samples_u16
                .extend(stored.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)));
        }
        self.sample_type.convert_to_f32(stored, floats);
        if self.premultiplied {
            for pixel in floats.chunks_exact_mut(self.stored_channels.count()) {
                if let [colors @ .., alpha] = pixel
                    && *alpha > 0.0
                    && *alpha < 1.0
                {
                    for sample in colors {
                        *sample /= *alpha;
                    }
                }
            }
        }
        let [channel_count, color_count] =
            [self.stored_channels.count(), self.stored_channels.color_count()];
        if let Some((transfer, is_full_range)) = self.hdr_signal {
            transfer.linearize(is_full_range, floats.chunks_exact_mut(channel_count), color_count);
        }
        if let Some(matrix) = self.primaries_matrix {
            for pixel in floats.chunks_exact_mut(self.stored_channels.count()) {
                // Renderers can emit infinity, which the matrix would turn into NaN in the other channels.
                let [r, g, b] = [0, 1, 2].map(|channel| pixel[channel].clamp(-1e9, 1e9));
                pixel[..3].copy_from_slice(&matrix.map(|row| row[0] * r + row[1] * g + row[2] * b));
            }
        }
        let colors =
            floats.chunks_exact_mut(channel_count).flat_map(|pixel| &mut pixel[..color_count]);
        match self.gain {
            Gain::None => {}
            Gain::Linear(factor) => {
                for light in colors {
                    *light *= factor;
                }
            }
            Gain::Encoded(factor) => {
                for sample in colors {
                    *sample = encode_srgb(decode_srgb((*sample).into()) * factor) as f32;
                }
            }
        }
        if self.hdr_signal.is_some() {
            for pixel in floats.chunks_exact_mut(channel_count) {
                roll_off_highlights(&mut pixel[..color_count]);
            }
        }
        // The cast saturates, and maps NaN to zero.
        samples_u16.extend(floats.iter().map(|value| (value * 65535.0 + 0.5) as u16));
    }

    fn convert_u16_to_srgb(
        &self,
        samples_u16: &[u16],
        output: &mut [u8],
    ) -> Result<(), moxcms::CmsError> {
        let round_all_to_u8 = |samples_u16: &[u16], output: &mut [u8]| {
            for (output, &sample) in output.iter_mut().zip(samples_u16) {
                *output = round_to_u8(sample);
            }
        };
        if let Conversion::None = self.conversion {
            round_all_to_u8(samples_u16, output);
            return Ok(());
        }
        self.convert_with_alpha(samples_u16, output, round_to_u8, |colors, output| {
            match &self.conversion {
                Conversion::LookupTable(table) => {
                    for (output, &sample) in output.iter_mut().zip(colors) {
                        *output = table[usize::from(sample)];
                    }
                }
                Conversion::Icc(Transform::U16(transform)) => {
                    let mut converted = vec![0; output.len()];
                    transform.transform(colors, &mut converted)?;
                    round_all_to_u8(&converted, output);
                }
                _ => {
                    for (rgb, inks) in
                        output.as_chunks_mut().0.iter_mut().zip(colors.as_chunks::<4>().0)
                    {
                        let [c, m, y, k] = inks.map(|ink| u16::from(255 - round_to_u8(ink)));
                        *rgb = [c, m, y].map(|transmittance| div255(transmittance * k));
                    }
                }
            }
            Ok(())
        })
    }

    /// Applies `convert` to the color samples, and `convert_alpha` to alpha if there is any.
    fn convert_with_alpha<T: Copy + Default, E>(
        &self,
        stored: &[T],
        output: &mut [u8],
        convert_alpha: impl Fn(T) -> u8,
        convert: impl Fn(&[T], &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.stored_channels {
            Channels::GrayAlpha => {
                convert_with_const_layout::<T, E, 1, 1>(stored, output, convert_alpha, convert)
            }
            Channels::Rgba => {
                convert_with_const_layout::<T, E, 3, 3>(stored, output, convert_alpha, convert)
            }
            Channels::CmykAlpha => {
                convert_with_const_layout::<T, E, 4, 3>(stored, output, convert_alpha, convert)
            }
            _ => convert(stored, output),
        }
    }
}

/// [`ColorConverter::convert_with_alpha`] for pixels of `STORED_COLORS` colour samples that become `OUTPUT_COLORS`.
fn convert_with_const_layout<
    T: Copy + Default,
    E,
    const STORED_COLORS: usize,
    const OUTPUT_COLORS: usize,
>(
    stored: &[T],
    output: &mut [u8],
    convert_alpha: impl Fn(T) -> u8,
    convert: impl Fn(&[T], &mut [u8]) -> Result<(), E>,
) -> Result<(), E> {
    let pixels = stored.chunks_exact(STORED_COLORS + 1);
    let colors: Vec<[T; STORED_COLORS]> =
        pixels.clone().map(|pixel| std::array::from_fn(|channel| pixel[channel])).collect();
    let mut converted = vec![[0; OUTPUT_COLORS]; colors.len()];
    convert(colors.as_flattened(), converted.as_flattened_mut())?;
    for ((output, color), pixel) in
        output.chunks_exact_mut(OUTPUT_COLORS + 1).zip(converted).zip(pixels)
    {
        output[..OUTPUT_COLORS].copy_from_slice(&color);
        output[OUTPUT_COLORS] = convert_alpha(pixel[STORED_COLORS]);
    }
    Ok(())
}

/// Returns the sRGB level of each 16-bit sample, where a sample is linear light raised to `gamma`.
fn build_gamma_table(gamma: f64) -> Arc<[u8]> {
    build_level_table(|light| libm::pow(light, gamma))
}

/// Returns the sRGB level of each 16-bit sample. `encode` maps linear light to a sample in 0..=1.
fn build_level_table(encode: impl Fn(f64) -> f64) -> Arc<[u8]> {
    // Computing the upper bound of each level takes 255 evaluations instead of 65,536.
    let mut table = Vec::with_capacity(1 << 16);
    for level in 0..255 {
        let upper_bound = (f64::from(level) + 0.5) / 255.0;
        let end = ((encode(decode_srgb(upper_bound)) * 65535.0).ceil() as usize).min(1 << 16);
        table.resize(end.max(table.len()), level);
    }
    table.resize(1 << 16, 255);
    table.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gamma_table_matches_formula() {
        for gamma in [0.25, 1.0, 2.5] {
            for (sample, &level) in build_gamma_table(gamma).iter().enumerate() {
                let light = libm::pow(sample as f64 / 65535.0, 1.0 / gamma);
                assert_eq!(f64::from(level), (encode_srgb(light) * 255.0).round());
            }
        }
    }
}

//! Composites the subframes of a GIF or an APNG into whole frames.
//!
//! The `image` crate's APNG compositor restores the wrong pixels when disposal "previous" follows "background", and
//! truncates when it blends, so that opaque pixels get alpha 254.

use crate::error::Result;
use crate::geometry::{Area, Size};
use crate::raster::{Header, SampleType, with_const_count};
use crate::runtime::{allocate_zeroed, try_copy};

/// What happens to a subframe's area after its frame is displayed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Disposal {
    Keep,
    Clear,
    Restore,
}

/// A rectangle of pixels that updates the canvas.
pub(super) struct Subframe<'a> {
    pub area: Area,
    pub pixels: &'a [u8],
    pub channel_count: usize,
    /// Set if `pixels` are palette indices.
    pub palette: Option<&'a [[u8; 4]; 256]>,
    /// Whether the pixels are alpha-blended over the canvas. Otherwise they replace it.
    pub is_alpha_blended: bool,
    pub disposal: Disposal,
}

pub(super) struct Canvas {
    size: Size,
    channel_count: usize,
    /// `U8` or `U16`. Subframes have the same type.
    sample_type: SampleType,
    pixels: Vec<u8>,
    remaining_frames: u32,
}

impl Canvas {
    pub fn new(header: &Header) -> Self {
        Self {
            size: header.size,
            channel_count: header.channels.count(),
            sample_type: header.sample_type,
            pixels: Vec::new(),
            remaining_frames: header.frame_count(),
        }
    }

    /// Estimates the peak memory in bytes of a canvas and its subframes, excluding the returned frame.
    pub fn estimate_memory(header: &Header) -> usize {
        header.frame_bytes().saturating_mul(if header.animation.is_some() { 3 } else { 1 })
    }

    /// Draws `subframe`, returns the resulting frame, and applies the disposal.
    pub fn composite(&mut self, subframe: &Subframe) -> Result<Vec<u8>> {
        let channel_count = self.channel_count;
        let sample_type = self.sample_type;
        if self.pixels.is_empty() {
            self.pixels = allocate_zeroed(
                self.size.pixel_count() * channel_count * sample_type.byte_count(),
            )?;
        }
        self.remaining_frames = self.remaining_frames.saturating_sub(1);
        let restores_canvas = subframe.disposal == Disposal::Restore && self.remaining_frames > 0;
        let previous_pixels = restores_canvas.then(|| try_copy(&self.pixels)).transpose()?;
        let stride = subframe.area.width.max(1) * subframe.channel_count * sample_type.byte_count();
        for (destination, source) in
            self.get_rows_mut(subframe.area).zip(subframe.pixels.chunks(stride))
        {
            match (subframe.palette, sample_type) {
                (Some(palette), _) => {
                    let colors =
                        source.iter().map(|&index| palette[usize::from(index)].map(u64::from));
                    composite_pixels::<1>(
                        destination,
                        channel_count,
                        colors,
                        subframe.is_alpha_blended,
                    );
                }
                _ if channel_count == subframe.channel_count
                    && (channel_count % 2 == 1 || !subframe.is_alpha_blended) =>
                {
                    destination.copy_from_slice(&source[..destination.len()])
                }
                (_, SampleType::U8) => {
                    composite_row::<1>(destination, channel_count, source, subframe)
                }
                _ => composite_row::<2>(destination, channel_count, source, subframe),
            }
        }
        if self.remaining_frames == 0 {
            return Ok(std::mem::take(&mut self.pixels));
        }
        let frame = try_copy(&self.pixels)?;
        if let Some(previous_pixels) = previous_pixels {
            self.pixels = previous_pixels;
        } else if subframe.disposal == Disposal::Clear {
            for row in self.get_rows_mut(subframe.area) {
                row.fill(0);
            }
        }
        Ok(frame)
    }

    /// Returns the rows of `area`, clipped to the canvas.
    fn get_rows_mut(&mut self, area: Area) -> impl Iterator<Item = &mut [u8]> {
        let width = self.size.width;
        let pixel_bytes = self.channel_count * self.sample_type.byte_count();
        let rows =
            self.pixels.chunks_exact_mut(width * pixel_bytes).skip(area.top).take(area.height);
        rows.map(move |row| {
            &mut row
                [area.left.min(width) * pixel_bytes..area.columns().end.min(width) * pixel_bytes]
        })
    }
}

/// RGBA in integers that are wide enough for blending.
type WideRgba = [u64; 4];

const fn get_max_sample<const BYTES: usize>() -> u64 {
    (1 << (8 * BYTES)) - 1
}

#[inline(always)]
fn load_pixel<const BYTES: usize, const N: usize>(pixel: &[[u8; BYTES]; N]) -> WideRgba {
    let get_sample = |index: usize| match pixel[index][..] {
        [first, second] => u16::from_ne_bytes([first, second]).into(),
        _ => pixel[index][0].into(),
    };
    let get_color = |channel: usize| get_sample(if N < 3 { 0 } else { channel });
    [
        get_color(0),
        get_color(1),
        get_color(2),
        if N.is_multiple_of(2) { get_sample(N - 1) } else { get_max_sample::<BYTES>() },
    ]
}

fn composite_row<const BYTES: usize>(
    destination: &mut [u8],
    channel_count: usize,
    source: &[u8],
    subframe: &Subframe,
) {
    with_const_count!(subframe.channel_count, N => {
        let colors = source.as_chunks::<BYTES>().0.as_chunks::<N>().0.iter().map(load_pixel);
        composite_pixels::<BYTES>(destination, channel_count, colors, subframe.is_alpha_blended)
    });
}

fn composite_pixels<const BYTES: usize>(
    destination: &mut [u8],
    channel_count: usize,
    source: impl Iterator<Item = WideRgba>,
    is_alpha_blended: bool,
) {
    let encode_sample = |sample: u64| {
        std::array::from_fn(|index| {
            if BYTES == 1 { sample as u8 } else { (sample as u16).to_ne_bytes()[index] }
        })
    };
    with_const_count!(channel_count, N => {
        for (destination, source) in destination.as_chunks_mut::<BYTES>().0.as_chunks_mut::<N>().0.iter_mut().zip(source) {
            let result = if is_alpha_blended { blend_over(load_pixel(destination), source, get_max_sample::<BYTES>()) } else { source };
            *destination = std::array::from_fn(|channel| encode_sample(if N == 2 && channel == 1 { result[3] } else { result[channel] }));
        }
    });
}

#[inline(always)]
fn blend_over(destination: WideRgba, source: WideRgba, max_sample: u64) -> WideRgba {
    match source[3] {
        0 => destination,
        alpha if alpha == max_sample => source,
        alpha => {
            let source_weight = alpha * max_sample;
            let destination_weight = (max_sample - alpha) * destination[3];
            let total = source_weight + destination_weight;
            let blend_channel = |channel: usize| {
                (source[channel] * source_weight
                    + destination[channel] * destination_weight
                    + total / 2)
                    / total
            };
            [
                blend_channel(0),
                blend_channel(1),
                blend_channel(2),
                (total + max_sample / 2) / max_sample,
            ]
        }
    }
}

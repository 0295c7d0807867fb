//! Resizes an 8-bit image with a Catmull-Rom filter. Colors are premultiplied, so transparent pixels do not bleed.
//!
//! The filter weights are polynomials and the sums are integers, so the result is the same on every CPU.

use bytemuck::Pod;
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x3, U16x2, U16x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

use crate::error::{Error, ErrorKind, Result};
use crate::geometry::Size;
use crate::raster::{Channels, ImageBuffer};
use crate::runtime::{allocate_zeroed, try_collect};

pub(crate) fn resize_image(image: ImageBuffer, size: Size) -> Result<ImageBuffer> {
    let ImageBuffer { size: source_size, channels, samples } = image;
    let samples = match channels {
        Channels::Gray => convolve::<U8, _>(&samples, source_size, size)?,
        Channels::GrayAlpha => resize_with_alpha::<U16x2, 2>(samples, source_size, size)?,
        Channels::Rgba => resize_with_alpha::<U16x4, 4>(samples, source_size, size)?,
        _ => convolve::<U8x3, _>(&samples, source_size, size)?,
    };
    Ok(ImageBuffer { size, channels, samples })
}

/// Premultiplies to 15 bits, which leaves headroom for the filter's overshoot. The resizer's own division by alpha
/// is approximate, and differs between its SIMD paths.
fn resize_with_alpha<P: PixelTrait, const N: usize>(
    samples: Vec<u8>,
    source_size: Size,
    target_size: Size,
) -> Result<Vec<u8>> {
    let mut premultiplied: Vec<u16> = allocate_zeroed(samples.len())?;
    for (premultiplied, pixel) in
        premultiplied.as_chunks_mut::<N>().0.iter_mut().zip(samples.as_chunks::<N>().0)
    {
        let alpha = u16::from(pixel[N - 1]);
        *premultiplied = std::array::from_fn(|channel| {
            (alpha * if channel == N - 1 { 255 } else { u16::from(pixel[channel]) }).div_ceil(2)
        });
    }
    drop(samples);
    let unpremultiply = |pixel: &[u16; N]| -> [u8; N] {
        let alpha = u32::from(pixel[N - 1]);
        let get_divisor = |channel| if channel == N - 1 { 255 * 255 / 2 } else { alpha.max(1) };
        std::array::from_fn(|channel| {
            ((u32::from(pixel[channel]) * 255 + get_divisor(channel) / 2) / get_divisor(channel))
                .min(255) as u8
        })
    };
    let resized = convolve::<P, _>(&premultiplied, source_size, target_size)?;
    Ok(try_collect(resized.as_chunks().0.iter().map(unpremultiply))?.into_flattened())
}

/// Resizes pixels of type `P`. The untyped `Resizer::resize` would add 3 MB of code for pixel types that are never used.
fn convolve<P: PixelTrait, T: Pod>(
    samples: &[T],
    source_size: Size,
    target_size: Size,
) -> Result<Vec<T>> {
    let create_error = |cause: &dyn std::error::Error| {
        Error::new(
            ErrorKind::Limit,
            format!("cannot resize from {source_size} to {target_size}: {cause}"),
        )
    };
    let mut resized = allocate_zeroed(target_size.pixel_count() * P::count_of_components())?;
    let source = TypedImageRef::<P>::from_buffer(
        source_size.width as u32,
        source_size.height as u32,
        bytemuck::cast_slice(samples),
    )
    .map_err(|cause| create_error(&cause))?;
    let mut target = TypedImage::<P>::from_buffer(
        target_size.width as u32,
        target_size.height as u32,
        bytemuck::cast_slice_mut(&mut resized),
    )
    .map_err(|cause| create_error(&cause))?;
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom))
        .use_alpha(false);
    Resizer::new()
        .resize_typed(&source, &mut target, &options)
        .map_err(|cause| create_error(&cause))?;
    Ok(resized)
}

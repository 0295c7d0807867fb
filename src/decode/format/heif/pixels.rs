//! Converts decoded YCbCr planes to interleaved pixels.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U16;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use heifer::color::{ColorParams, frame_to_rgba_as};
use heifer::heifer_hevc_dec::recon::Frame;

use super::error::{convert_error, create_unsupported_error};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::Size;
use crate::raster::SampleType;
use crate::runtime::{allocate_zeroed, try_collect};

/// Returns RGB pixels if `channel_count` is 3, and only the luma if it is 1.
pub(super) fn convert_planes_to_pixels(
    planes: Frame,
    ycbcr_params: ColorParams,
    channel_count: usize,
    sample_type: SampleType,
) -> Result<Vec<u8>> {
    /// The ITU-T H.273 matrix coefficients that are a linear transform or the identity.
    const SUPPORTED_MATRICES: [u16; 8] = [0, 1, 2, 4, 5, 6, 7, 9];
    fn convert_to_rgb<S: heifer::Sample + bytemuck::Pod>(
        planes: Frame,
        ycbcr_params: ColorParams,
    ) -> Result<Vec<S>> {
        let planes = upsample_chroma(planes)?;
        let rgba =
            call_decoder(|| Ok(frame_to_rgba_as::<S>(&planes, ycbcr_params)), convert_error)?.data;
        Ok(try_collect(rgba.as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b]))?.into_flattened())
    }
    let expand_range = |samples: &[u16], black: u32, white: u32| {
        let scale_sample = |&sample: &u16, max_sample: u32| {
            ((u32::from(sample).clamp(black, white) - black) * max_sample + (white - black) / 2)
                / (white - black)
        };
        match sample_type {
            SampleType::U8 => {
                try_collect(samples.iter().map(|sample| scale_sample(sample, 255) as u8))
            }
            _ => try_collect(
                samples.iter().map(|sample| (scale_sample(sample, 65535) as u16).to_ne_bytes()),
            )
            .map(Vec::into_flattened),
        }
    };
    let [luma_bits, chroma_bits] = planes.bit_depth;
    match (channel_count, sample_type) {
        (1, _) if ycbcr_params.full_range => {
            expand_range(&planes.planes[0], 0, (1 << luma_bits) - 1)
        }
        (1, _) => expand_range(&planes.planes[0], 16 << (luma_bits - 8), 235 << (luma_bits - 8)),
        _ if !SUPPORTED_MATRICES.contains(&ycbcr_params.matrix) => {
            Err(create_unsupported_error(format!("colour matrix {}", ycbcr_params.matrix)))
        }
        (_, SampleType::U8) => convert_to_rgb(planes, ycbcr_params),
        _ => expand_range(
            &convert_to_rgb(planes, ycbcr_params)?,
            0,
            (1 << luma_bits.max(chroma_bits)) - 1,
        ),
    }
}

/// Upsamples chroma with centered siting, as libheif and browsers do. `frame_to_rgba_as` would site each chroma
/// sample on the first of its pixels.
fn upsample_chroma(mut planes: Frame) -> Result<Frame> {
    let [width, chroma_width, _] = planes.widths;
    let [height, chroma_height, _] = planes.heights;
    if chroma_width == 0 || (chroma_width, chroma_height) == (width, height) {
        return Ok(planes);
    }
    let get_crop_length = |luma_length: u32, chroma_length: u32| {
        f64::from(luma_length) / if chroma_length < luma_length { 2.0 } else { 1.0 }
    };
    let options =
        ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear)).crop(
            0.0,
            0.0,
            get_crop_length(width, chroma_width),
            get_crop_length(height, chroma_height),
        );
    let mut resizer = Resizer::new();
    for plane in &mut planes.planes[1..] {
        let mut upsampled: Vec<u16> = allocate_zeroed(Size::from_u32(width, height).pixel_count())?;
        let source = TypedImageRef::<U16>::from_buffer(
            chroma_width,
            chroma_height,
            bytemuck::cast_slice(plane),
        );
        let target =
            TypedImage::<U16>::from_buffer(width, height, bytemuck::cast_slice_mut(&mut upsampled));
        let source = source.map_err(Error::damaged)?;
        let mut target = target.map_err(Error::damaged)?;
        resizer.resize_typed(&source, &mut target, &options).map_err(Error::damaged)?;
        *plane = upsampled;
    }
    Ok(Frame { widths: [width; 3], heights: [height; 3], ..planes })
}

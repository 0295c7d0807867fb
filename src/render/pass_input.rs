//! Converts the stored samples of a render pass to the form that kernels and the analysis read.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::raster::{Header, Pass, Passes, SampleType};
use crate::runtime::{allocate_zeroed, try_extend};

const MAX_PASS_CHANNELS: usize = 4;

/// The meaning of a render pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PassKind {
    /// Surface normals. Integer samples map their range to -1 to 1, and floats are used as stored.
    Normal,
    /// 1 in the light and 0 in shadow, in the first channel.
    Shadow,
    /// Texture coordinates, in the first two channels.
    Uv,
    /// White on the subject.
    Mask,
    /// The offset of each pixel to its position in the previous frame, as floats: rightwards and upwards, in
    /// the first two channels, like Blender's Vector pass.
    Motion,
}

impl PassKind {
    pub(crate) const ALL: [Self; 5] =
        [Self::Normal, Self::Shadow, Self::Uv, Self::Mask, Self::Motion];

    /// Returns the field of `passes` for this kind.
    pub(crate) fn get_field_mut(self, passes: &mut Passes) -> &mut Option<Arc<Pass>> {
        match self {
            Self::Normal => &mut passes.normal,
            Self::Shadow => &mut passes.shadow,
            Self::Uv => &mut passes.uv,
            Self::Mask => &mut passes.mask,
            Self::Motion => &mut passes.motion,
        }
    }
}

/// `samples` is a whole frame, as `header` describes it.
pub(crate) fn convert_pass(kind: PassKind, header: &Header, samples: Vec<u8>) -> Result<Pass> {
    let sample_type = header.sample_type;
    let channel_count = header.channels.count();
    if kind == PassKind::Motion && !(sample_type.is_float() && header.channels.color_count() == 3) {
        Err(Error::format(
            "a motion map holds horizontal and vertical pixel offsets as floats, as in shot.%04d.exr:Vector",
        ))
    } else if kind == PassKind::Mask {
        convert_mask(header, &samples)
    } else if matches!(sample_type, SampleType::U32 | SampleType::F64)
        || channel_count > MAX_PASS_CHANNELS
    {
        convert_to_f32(header, &samples, kind == PassKind::Normal && !sample_type.is_float())
    } else {
        Ok(Pass {
            size: header.size,
            channel_count,
            sample_bytes: sample_type.byte_count(),
            samples,
        })
    }
}

/// Returns the first channel times the alpha, as one byte for each pixel.
fn convert_mask(header: &Header, stored_samples: &[u8]) -> Result<Pass> {
    let channel_count = header.channels.count();
    let mut samples = allocate_zeroed(header.size.pixel_count())?;
    let mut values = Vec::new();
    for (stored_row, mask_row) in
        stored_samples.chunks(header.row_bytes()).zip(samples.chunks_mut(header.size.width))
    {
        header.sample_type.convert_to_f32(stored_row, &mut values);
        for (mask, pixel) in mask_row.iter_mut().zip(values.chunks(channel_count)) {
            let alpha = if header.channels.has_alpha() { pixel[channel_count - 1] } else { 1.0 };
            // Values above 1 are clamped, so every object of an index pass is white.
            let coverage =
                if header.premultiplied { pixel[0].min(alpha) } else { pixel[0].min(1.0) * alpha };
            *mask = (coverage * 255.0 + 0.5) as u8;
        }
    }
    Ok(Pass { size: header.size, channel_count: 1, sample_bytes: 1, samples })
}

/// Converts samples that kernels cannot read. With `is_signed`, 0 to 1 is mapped to -1 to 1.
fn convert_to_f32(header: &Header, stored_samples: &[u8], is_signed: bool) -> Result<Pass> {
    let channel_count = header.channels.count().min(MAX_PASS_CHANNELS);
    let mut samples = Vec::new();
    let mut values = Vec::new();
    for stored_row in stored_samples.chunks(header.row_bytes()) {
        header.sample_type.convert_to_f32(stored_row, &mut values);
        let row: Vec<_> = values
            .chunks(header.channels.count())
            .flat_map(|pixel| &pixel[..channel_count])
            .map(|&value| if is_signed { 2.0 * value - 1.0 } else { value })
            .collect();
        try_extend(&mut samples, bytemuck::cast_slice(&row))?;
    }
    Ok(Pass { size: header.size, channel_count, sample_bytes: size_of::<f32>(), samples })
}

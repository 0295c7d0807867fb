//! The numeric type of stored samples.

/// The type of one stored sample, in the machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "tiff"), allow(dead_code, reason = "only TIFF uses every type"))]
pub(crate) enum SampleType {
    U8,
    U16,
    U32,
    F32,
    F64,
}

impl SampleType {
    pub fn byte_count(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Replaces `values` with the samples in `bytes`, at up to 16 bits of integer precision. Integers are normalized
    /// to 0..=1, and floats keep their value.
    pub fn convert_to_f32(self, bytes: &[u8], values: &mut Vec<f32>) {
        match self {
            Self::U8 => convert_samples(values, bytes, |[sample]| f32::from(sample) / 255.0),
            Self::U16 => {
                convert_samples(values, bytes, |raw| f32::from(u16::from_ne_bytes(raw)) / 65535.0)
            }
            Self::U32 => convert_samples(values, bytes, |raw| {
                (u32::from_ne_bytes(raw) >> 16) as f32 / 65535.0
            }),
            Self::F32 => convert_samples(values, bytes, f32::from_ne_bytes),
            Self::F64 => convert_samples(values, bytes, |raw| f64::from_ne_bytes(raw) as f32),
        }
    }

    /// Replaces `values` with the samples in `bytes` at full precision, scaled so that 1.0 becomes `FULL_SCALE`. On
    /// that scale every 8-bit, 16-bit and 32-bit sample is an integer.
    pub fn convert_to_f64(self, bytes: &[u8], values: &mut Vec<f64>) {
        match self {
            Self::U8 => convert_samples(values, bytes, |[sample]| {
                f64::from(sample) * (Self::FULL_SCALE / 255.0)
            }),
            Self::U16 => {
                convert_samples(values, bytes, |raw| f64::from(u16::from_ne_bytes(raw)) * 65537.0)
            }
            Self::U32 => convert_samples(values, bytes, |raw| f64::from(u32::from_ne_bytes(raw))),
            Self::F32 => convert_samples(values, bytes, |raw| {
                f64::from(f32::from_ne_bytes(raw)) * Self::FULL_SCALE
            }),
            Self::F64 => {
                convert_samples(values, bytes, |raw| f64::from_ne_bytes(raw) * Self::FULL_SCALE)
            }
        }
    }

    /// The largest 32-bit sample.
    pub const FULL_SCALE: f64 = u32::MAX as f64;
}

#[inline(always)]
fn convert_samples<const N: usize, T>(
    values: &mut Vec<T>,
    bytes: &[u8],
    convert: impl Fn([u8; N]) -> T,
) {
    values.clear();
    values.extend(bytes.as_chunks().0.iter().map(|&raw| convert(raw)));
}

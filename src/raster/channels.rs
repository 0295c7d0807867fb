//! The channels of a pixel, and arithmetic on 8-bit samples.

/// The samples of one pixel, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channels {
    Gray,
    GrayAlpha,
    Rgb,
    Rgba,
    /// Ink amounts, where zero is white. The two CMYK variants occur only before color conversion.
    Cmyk,
    CmykAlpha,
}

impl Channels {
    /// Returns gray if `color_count` is 1, CMYK if it is 4, and otherwise RGB.
    pub fn new(color_count: usize, has_alpha: bool) -> Self {
        match (color_count, has_alpha) {
            (1, false) => Self::Gray,
            (1, true) => Self::GrayAlpha,
            (4, false) => Self::Cmyk,
            (4, true) => Self::CmykAlpha,
            (_, false) => Self::Rgb,
            (_, true) => Self::Rgba,
        }
    }

    pub fn color_count(self) -> usize {
        match self {
            Self::Gray | Self::GrayAlpha => 1,
            Self::Rgb | Self::Rgba => 3,
            Self::Cmyk | Self::CmykAlpha => 4,
        }
    }

    pub fn has_alpha(self) -> bool {
        matches!(self, Self::GrayAlpha | Self::Rgba | Self::CmykAlpha)
    }

    pub fn count(self) -> usize {
        self.color_count() + usize::from(self.has_alpha())
    }
}

/// Runs `$body` with `$count` as the constant `$n`, so that loops over pixels have a constant stride. `$count` must
/// be one of the `$allowed` literals, which default to 1, 2, 3 and 4.
macro_rules! with_const_count {
    ($count:expr, $n:ident => $body:expr) => {
        with_const_count!($count, $n => $body, 1 2 3 4)
    };
    ($count:expr, $n:ident => $body:expr, $($allowed:literal)*) => {
        match $count {
            $($allowed => { const $n: usize = $allowed; $body })*
            other => unreachable!("unexpected count {other}"),
        }
    };
}
pub(crate) use with_const_count;

/// Expands an 8-bit gray or RGB pixel of `N` samples to RGBA.
#[inline(always)]
pub(crate) fn to_rgba<const N: usize>(pixel: &[u8; N]) -> [u8; 4] {
    let get_color = |channel: usize| pixel[if N < 3 { 0 } else { channel }];
    [get_color(0), get_color(1), get_color(2), if N.is_multiple_of(2) { pixel[N - 1] } else { 255 }]
}

/// Rounds `value / 255`, for values up to 255².
#[inline(always)]
pub(crate) fn div255(value: u16) -> u8 {
    let value = value + 128;
    ((value + (value >> 8)) >> 8) as u8
}

/// Rounds a 16-bit sample to 8 bits.
#[inline(always)]
pub(crate) fn round_to_u8(sample: u16) -> u8 {
    ((u32::from(sample) * 255 + 32895) >> 16) as u8
}

/// Composites a `sample` with straight `alpha` over white.
#[inline(always)]
pub(crate) fn composite_on_white(sample: u8, alpha: u8) -> u8 {
    255 - div255(u16::from(255 - sample) * u16::from(alpha))
}

/// Returns the Rec. 709 luma, with weights in 8-bit fixed point.
#[inline(always)]
pub(crate) fn compute_luma([r, g, b]: [u8; 3]) -> u8 {
    ((54 * u16::from(r) + 183 * u16::from(g) + 19 * u16::from(b) + 128) >> 8) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn u16_rounds_to_nearest_u8() {
        for sample in 0..=u16::MAX {
            assert_eq!(f64::from(round_to_u8(sample)), (f64::from(sample) / 257.0).round());
        }
    }

    #[test]
    fn div255_rounds_every_product() {
        for value in 0..=255 * 255 {
            assert_eq!(u32::from(div255(value)), (2 * u32::from(value) + 255) / 510);
        }
    }
}

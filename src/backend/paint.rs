//! Converts paper coverage to packed output pixels. The CPU equivalent of shaders/paint.wgsl.

use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use fearless_simd_macros::simd;

use super::{MAX_SPAN_WIDTH, Span};
use crate::options::{Ink, Paper};
use crate::raster::{Channels, composite_on_white, compute_luma, div255, with_const_count};
use crate::runtime::simd::get_simd_level;

/// The form of the paper coverage that a kernel computes for a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CoverageKind {
    /// One value, either 0 or 255.
    Bilevel,
    /// One value from 0 to 255.
    Gray,
    /// One value for each of red, green and blue.
    Color,
    /// The final color of several inks on the paper. Only `overprint_plates` produces it, never a shader.
    Overprint,
}

/// The format of an output pixel. The discriminants equal the `PACKING_*` constants of shaders/paint.wgsl.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    /// One bit, which is set for paper.
    Bit = 0,
    /// The paper coverage, as an index into a palette.
    Coverage = 1,
    Gray = 2,
    GrayAlpha = 3,
    Rgb = 4,
    Rgba = 5,
}

impl Packing {
    pub fn compute_row_bytes(self, width: usize) -> usize {
        match self {
            Self::Bit => width.div_ceil(8),
            Self::Coverage | Self::Gray => width,
            Self::GrayAlpha => width * 2,
            Self::Rgb => width * 3,
            Self::Rgba => width * 4,
        }
    }
}

/// The parameters that convert paper coverage to output pixels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Paint {
    pub packing: Packing,
    pub coverage_kind: CoverageKind,
    pub ink: Ink,
    pub paper: Paper,
    /// Whether the adjustments inverted the pixels. [`Ink::Source`] then inverts them again, to get the source color.
    pub is_input_inverted: bool,
}

impl Paint {
    /// Selects the smallest packing that can hold every possible output for an input with `source_channels`.
    pub fn with_smallest_packing(self, source_channels: Channels) -> Self {
        let is_gray = |[red, green, blue]: [u8; 3]| red == green && green == blue;
        let is_gray_ink = self.get_ink_color().map_or(source_channels.color_count() == 1, is_gray);
        let is_gray_output =
            self.count_coverage_planes() == 1 && is_gray_ink && is_gray(self.get_paper_color());
        let has_alpha = source_channels.has_alpha() || self.paper == Paper::Transparent;
        let fits_palette = !source_channels.has_alpha() && self.ink != Ink::Source;
        let packing = match (self.coverage_kind, is_gray_output, has_alpha) {
            (CoverageKind::Bilevel, ..) if fits_palette => Packing::Bit,
            (CoverageKind::Gray, ..) if fits_palette => Packing::Coverage,
            (_, true, false) => Packing::Gray,
            (_, true, true) => Packing::GrayAlpha,
            (_, false, false) => Packing::Rgb,
            (_, false, true) => Packing::Rgba,
        };
        Self { packing, ..self }
    }

    /// Returns `None` for [`Ink::Source`].
    pub fn get_ink_color(&self) -> Option<[u8; 3]> {
        if let Ink::Colour(color) = self.ink { Some(color) } else { None }
    }

    pub fn get_paper_color(&self) -> [u8; 3] {
        self.paper.to_rgb()
    }

    /// Returns the bytes of one pixel without ink, or of eight for [`Packing::Bit`].
    pub fn pack_paper_pixel(&self) -> Vec<u8> {
        let rgba @ [red, green, blue, alpha] = self.blend_pixel([255], [255; 4]);
        match self.packing {
            Packing::Bit | Packing::Coverage => vec![255],
            Packing::Gray | Packing::GrayAlpha => [compute_luma([red, green, blue]), alpha]
                [..self.packing.compute_row_bytes(1)]
                .into(),
            Packing::Rgb | Packing::Rgba => rgba[..self.packing.compute_row_bytes(1)].into(),
        }
    }

    /// If so, the output's gray level equals the paper coverage.
    pub fn is_black_on_white(&self) -> bool {
        self.count_coverage_planes() == 1
            && self.ink == Ink::Colour([0; 3])
            && self.paper == Paper::Colour([255; 3])
    }

    /// Returns the number of coverage values per pixel: 1 or 3.
    pub fn count_coverage_planes(&self) -> usize {
        if matches!(self.coverage_kind, CoverageKind::Color | CoverageKind::Overprint) {
            3
        } else {
            1
        }
    }

    /// Raises `coverage` to 255 as `mask` falls to 0. For bilevel coverage, `mask` is thresholded at 128.
    pub(super) fn apply_mask(&self, coverage: &mut [u8], mask: &[u8]) {
        let pixels = coverage.iter_mut().zip(mask);
        if self.coverage_kind == CoverageKind::Bilevel {
            for (coverage, &mask) in pixels {
                *coverage |= (mask >> 7).wrapping_sub(1);
            }
        } else {
            for (coverage, &mask) in pixels {
                *coverage = composite_on_white(*coverage, mask);
            }
        }
    }

    /// Interpolates from the ink to the paper by `coverage`. `pixel`, the adjusted input, and the result are RGBA.
    #[inline(always)]
    pub fn blend_pixel<const PLANES: usize>(
        &self,
        coverage: [u8; PLANES],
        pixel: [u8; 4],
    ) -> [u8; 4] {
        let invert_mask = if self.is_input_inverted { 255 } else { 0 };
        let source_color = [pixel[0] ^ invert_mask, pixel[1] ^ invert_mask, pixel[2] ^ invert_mask];
        let ink = self.get_ink_color().unwrap_or(source_color);
        let paper = self.get_paper_color();
        let mut paper_weights = coverage.map(u16::from);
        let mut alpha = pixel[3];
        if self.paper == Paper::Transparent {
            // The coverage that is common to all channels becomes transparency.
            let transparency = paper_weights.into_iter().fold(255, u16::min);
            alpha = div255(u16::from(alpha) * (255 - transparency));
            paper_weights = paper_weights
                .map(|weight| (weight - transparency) * 255 / (255 - transparency).max(1));
        }
        let blend_channel = |channel: usize| {
            let weight = if alpha == 0 { 255 } else { paper_weights[channel % PLANES] };
            // An overprinted color already includes the paper's.
            let is_overprinted =
                PLANES == 3 && self.coverage_kind == CoverageKind::Overprint && alpha > 0;
            let paper = if is_overprinted { 255 } else { paper[channel] };
            div255(u16::from(ink[channel]) * (255 - weight) + u16::from(paper) * weight)
        };
        [blend_channel(0), blend_channel(1), blend_channel(2), alpha]
    }

    /// Fills `output` with the pixels of `span`, in the format of `self.packing`.
    pub(super) fn pack_output(
        &self,
        span: &Span,
        coverage: &mut [[u8; MAX_SPAN_WIDTH]; 3],
        output: &mut [u8],
    ) {
        let width = span.light.len();
        match self.packing {
            Packing::Bit => {
                coverage[0][width..width.next_multiple_of(8)].fill(0);
                dispatch!(get_simd_level(), simd => pack_bits(simd, &coverage[0], output));
            }
            Packing::Coverage => output.copy_from_slice(&coverage[0][..width]),
            Packing::Gray if self.is_black_on_white() => {
                output.copy_from_slice(&coverage[0][..width])
            }
            packing => {
                with_const_count!(packing.compute_row_bytes(1), N => match self.count_coverage_planes() {
                    1 => dispatch!(get_simd_level(), simd => pack_samples::<_, 1, N>(simd, self, span, coverage, output)),
                    _ => dispatch!(get_simd_level(), simd => pack_samples::<_, 3, N>(simd, self, span, coverage, output)),
                })
            }
        }
    }
}

#[simd]
fn pack_bits<S: Simd>(simd: S, coverage: &[u8; MAX_SPAN_WIDTH], output: &mut [u8]) {
    let mut packed = [[0; 8]; MAX_SPAN_WIDTH / 64];
    for (packed, coverage) in
        packed.iter_mut().zip(coverage.as_chunks::<64>().0).take(output.len().div_ceil(8))
    {
        // Rust 1.100.1 miscompiles a bit reversal that it can trace to a vector comparison: the 8 bytes come
        // out in reverse order on AVX2 and AVX-512. `black_box` hides the origin of the mask. Reversing each
        // byte instead is correct at opt-level 1 and wrong at 3, so test any change on a release build.
        let mask = black_box(u8x64::from_slice(simd, coverage).simd_eq(255).to_bitmask());
        // PNG stores the first pixel in the most significant bit of the first byte.
        *packed = mask.reverse_bits().to_be_bytes();
    }
    output.copy_from_slice(&packed.as_flattened()[..output.len()]);
}

/// Blends `PLANES` coverage planes into pixels of `N` bytes: gray, gray and alpha, RGB or RGBA.
#[simd]
fn pack_samples<S: Simd, const PLANES: usize, const N: usize>(
    _: S,
    paint: &Paint,
    span: &Span,
    coverage: &[[u8; MAX_SPAN_WIDTH]; 3],
    output: &mut [u8],
) {
    let output = output.as_chunks_mut::<N>().0;
    // The compiler can prove that a local copy does not alias `output`.
    let paint = *paint;
    let [red, green, blue, alpha] = span.planes.map(|plane| &plane[..output.len()]);
    for (index, output_pixel) in (0..MAX_SPAN_WIDTH).zip(output) {
        let coverage = std::array::from_fn(|channel| coverage[channel][index]);
        let rgba = paint
            .blend_pixel::<PLANES>(coverage, [red[index], green[index], blue[index], alpha[index]]);
        let gray_alpha = [compute_luma([rgba[0], rgba[1], rgba[2]]), rgba[3]];
        *output_pixel =
            std::array::from_fn(|channel| if N < 3 { gray_alpha[channel] } else { rgba[channel] });
    }
}

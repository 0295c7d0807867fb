//! Paints paper coverage that has already been rasterized: one plate, or several overprinted.

use super::{BandPixels, MAX_SPAN_WIDTH, Packing, Paint};
use crate::options::InkBlend;
use crate::raster::div255;
use crate::runtime::vectorized;

/// Blends `plates` onto the paper in order: with multiply, or with screen for an ink that `lightens`. Each plate is
/// the paper coverage of `pixels`, and its ink.
pub(crate) fn overprint_plates(
    pixels: BandPixels,
    plates: &[(&[u8], InkBlend)],
    paint: Paint,
    output: &mut [u8],
) {
    let area = pixels.area;
    let mut color_planes = [[0; MAX_SPAN_WIDTH]; 3];
    pixels.for_each_span(|span| {
        let width = span.light.len();
        let start = (span.y - area.top) * area.width + span.x - area.left;
        for (channel, plane) in color_planes.iter_mut().enumerate() {
            plane[..width].fill(paint.get_paper_color()[channel]);
            for &(coverage, ink) in plates {
                // Screen is multiply on the negative.
                let invert_mask = if ink.lightens { 255 } else { 0 };
                let absorption = u16::from(!ink.color[channel] ^ invert_mask);
                vectorized!(for (level, &coverage) in
                    plane.iter_mut().zip(&coverage[start..][..width])
                {
                    let transmittance = !div255(u16::from(!coverage) * absorption);
                    *level = div255(u16::from(*level ^ invert_mask) * u16::from(transmittance))
                        ^ invert_mask;
                });
            }
        }
        let to_bytes = |pixel_count| paint.packing.compute_row_bytes(pixel_count);
        paint.pack_output(
            span,
            &mut color_planes,
            &mut output[to_bytes(start)..][..to_bytes(width)],
        );
    });
}

/// Blends and packs `coverage`, the paper coverage of `pixels`. The output equals that of rasterizing with `paint`.
pub(crate) fn paint_coverage(pixels: BandPixels, coverage: &[u8], paint: Paint, output: &mut [u8]) {
    if paint.packing == Packing::Coverage {
        return output.copy_from_slice(coverage);
    }
    let area = pixels.area;
    let mut coverage_planes = [[0; MAX_SPAN_WIDTH]; 3];
    pixels.for_each_span(|span| {
        let row = span.y - area.top;
        let column = span.x - area.left;
        let width = span.light.len();
        coverage_planes[0][..width]
            .copy_from_slice(&coverage[row * area.width + column..][..width]);
        let to_bytes = |pixel_count| paint.packing.compute_row_bytes(pixel_count);
        let offset = row * to_bytes(area.width) + to_bytes(column);
        paint.pack_output(span, &mut coverage_planes, &mut output[offset..][..to_bytes(width)]);
    });
}

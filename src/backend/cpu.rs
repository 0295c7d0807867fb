//! Rasterizes a band on the CPU.
//!
//! A CPU kernel is a plain loop over planes, which the compiler vectorizes once for each instruction set.

use super::{Band, MAX_SPAN_WIDTH};
use crate::error::Result;
use crate::runtime::simd::{format_level, get_simd_level};

pub(super) fn format_name() -> String {
    format!("CPU ({})", format_level(get_simd_level()))
}

/// Fills `output` with the packed rows of `band`.
pub(super) fn rasterize(band: &Band, output: &mut [u8]) -> Result<()> {
    let area = band.pixels.area;
    let paint = band.paint;
    let mut cpu_kernel = band.kernel.kernel.create_cpu_kernel(band)?;
    let mut coverage_planes = [[0; MAX_SPAN_WIDTH]; 3];
    band.pixels.for_each_span(|span| {
        let width = span.light.len();
        let mut planes = coverage_planes.each_mut().map(|plane| &mut plane[..width]);
        let planes = &mut planes[..paint.count_coverage_planes()];
        cpu_kernel(span, planes);
        if let Some(mask) = &band.pixels.passes.mask {
            let mask = mask.get_bytes(span.y, span.x..span.x + width);
            for coverage in planes {
                paint.apply_mask(coverage, mask);
            }
        }
        let to_bytes = |pixel_count| paint.packing.compute_row_bytes(pixel_count);
        let offset = (span.y - area.top) * to_bytes(area.width) + to_bytes(span.x - area.left);
        paint.pack_output(span, &mut coverage_planes, &mut output[offset..][..to_bytes(width)]);
    });
    Ok(())
}

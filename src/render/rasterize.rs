//! The last stage of a frame with raster outputs: runs the kernels in bands, for all the outputs at once.

use std::sync::Arc;

use super::bands::{BandSlot, RowStream};
use super::margins::MarginWriter;
use super::preprocess::AdjustedRows;
use super::scene::{Scene, ScenePixels};
use super::{RasterTarget, Renderer};
use crate::backend::{
    Band, BandPixels, CachedKernel, Packing, Paint, PixelAdjustments, overprint_plates,
    paint_coverage,
};
use crate::error::Result;
use crate::geometry::{Area, Size};
use crate::raster::{Channels, ImageBuffer, Passes};
use crate::runtime::{resize_buffer, try_extend};

/// Receives the index of a target, and its next rows.
pub(crate) type TargetWriter<'a> = &'a mut (dyn FnMut(usize, &[u8]) -> Result<()> + Send);

/// Passes the packed rows of each of `targets` to `write`, from the top down.
pub(crate) fn rasterize_scene(
    renderer: &Renderer,
    scene: Scene,
    targets: &[RasterTarget],
    write: TargetWriter,
) -> Result<()> {
    let Scene { layout, inks, pixels, parallelism, .. } = scene;
    let kernels = renderer.timers.plan.measure(|| {
        inks.into_iter().map(|ink| ink.into_kernel(parallelism)).collect::<Result<_>>()
    })?;
    let (AdjustedRows { rows, adjustments, passes }, plate_passes) = match pixels {
        ScenePixels::Streamed(rows) => (*rows, None),
        ScenePixels::Adjusted { image, mask } => {
            prepare_adjusted_image(renderer, image, mask, targets)?
        }
    };
    let rasterizer = BandRasterizer {
        renderer,
        kernels,
        targets,
        frame_size: rows.size,
        channels: rows.channels,
        adjustments,
        passes,
        plate_passes,
        band_pixels: renderer
            .settings
            .band_pixels
            .unwrap_or_else(|| renderer.backend.get_band_pixel_count()),
    };

    let mut margins: Vec<_> =
        targets.iter().map(|target| MarginWriter::new(layout, target.paint)).collect();
    for (index, margin) in margins.iter().enumerate() {
        margin.write_top_margin(&mut |rows| write(index, rows))?;
    }
    let mut write_band = |slot: &mut BandSlot| {
        for (index, (margin, rows)) in margins.iter_mut().zip(&slot.outputs).enumerate() {
            renderer
                .timers
                .write
                .measure(|| margin.write_image_rows(rows, &mut |rows| write(index, rows)))?;
        }
        Ok(())
    };
    let rasterize_band =
        |slot: &mut BandSlot| renderer.timers.hatch.measure(|| rasterizer.rasterize_band(slot));
    renderer.bands.process(
        rows,
        rasterizer.band_pixels,
        parallelism,
        &rasterize_band,
        &mut write_band,
    )?;
    for (index, margin) in margins.iter().enumerate() {
        margin.write_bottom_margin(&mut |rows| write(index, rows))?;
    }
    Ok(())
}

/// Replaces `buffers` with the whole frame of each of `targets`. It reuses their allocations.
pub(crate) fn rasterize_to_buffers(
    renderer: &Renderer,
    scene: Scene,
    targets: &[RasterTarget],
    buffers: &mut Vec<Vec<u8>>,
) -> Result<()> {
    buffers.resize_with(targets.len(), Vec::new);
    for buffer in buffers.iter_mut() {
        buffer.clear();
    }
    rasterize_scene(renderer, scene, targets, &mut |index, rows| {
        try_extend(&mut buffers[index], rows)
    })
}

/// Returns the kernel input of a stroke style, and the passes of its plates if those differ from the composite's.
fn prepare_adjusted_image<'a>(
    renderer: &Renderer,
    image: ImageBuffer,
    mask: Passes,
    targets: &[RasterTarget],
) -> Result<(AdjustedRows<'a>, Option<Passes>)> {
    let build_passes = |includes_alpha| -> Result<_> {
        Ok(Passes { mask: mask.build_coverage_mask(&image, includes_alpha)?, ..Passes::default() })
    };
    let masks_alpha = renderer.look.masks_alpha();
    let passes = build_passes(masks_alpha)?;
    // A plate has no alpha channel, so the alpha that the composite keeps becomes part of the plate's mask.
    let has_plates = targets.iter().any(|target| target.plate.is_some());
    let plate_passes = (has_plates && image.channels.has_alpha() && !masks_alpha)
        .then(|| build_passes(true))
        .transpose()?;
    let adjustments =
        PixelAdjustments { background: masks_alpha.then_some(255), ..PixelAdjustments::default() };
    Ok((AdjustedRows { rows: RowStream::from_image(image), adjustments, passes }, plate_passes))
}

/// What is constant over the bands of a frame.
struct BandRasterizer<'a> {
    renderer: &'a Renderer,
    /// One for each ink.
    kernels: Vec<Arc<CachedKernel>>,
    targets: &'a [RasterTarget],
    frame_size: Size,
    channels: Channels,
    adjustments: PixelAdjustments,
    passes: Passes,
    plate_passes: Option<Passes>,
    band_pixels: usize,
}

impl BandRasterizer<'_> {
    /// Fills `slot.outputs` with the band's rows for each target.
    fn rasterize_band(&self, slot: &mut BandSlot) -> Result<()> {
        let band_area @ Area { width, height, .. } = slot.area(self.frame_size.width);
        slot.outputs.resize_with(slot.outputs.len().max(self.targets.len()), Vec::new);
        for (target, output) in self.targets.iter().zip(&mut slot.outputs) {
            resize_buffer(output, target.paint.packing.compute_row_bytes(width) * height)?;
        }
        // A row that is longer than a band is split, at whole bytes, so that no device limit caps the width.
        let part_width =
            if height == 1 { self.band_pixels.next_multiple_of(8).min(width) } else { width };
        let parts = slot.pixels.chunks(part_width * height * self.channels.count());
        for (samples, left) in parts.zip((0..).step_by(part_width)) {
            let area = Area { left, width: part_width.min(width - left), ..band_area };
            let pixels = BandPixels {
                frame_size: self.frame_size,
                area,
                channels: self.channels,
                samples,
                passes: &self.passes,
                adjustments: &self.adjustments,
            };
            let outputs = self.targets.iter().zip(&mut slot.outputs).map(|(target, output)| {
                let packing = target.paint.packing;
                (
                    target,
                    &mut output[packing.compute_row_bytes(left)..]
                        [..packing.compute_row_bytes(area.width) * height],
                )
            });
            self.rasterize_area(pixels, outputs, &mut slot.temporary)?;
        }
        Ok(())
    }

    /// Runs each ink's kernel once, into `coverage` if more than one output or ink shares it.
    fn rasterize_area<'o>(
        &self,
        pixels: BandPixels,
        outputs: impl Iterator<Item = (&'o RasterTarget, &'o mut [u8])>,
        coverage: &mut Vec<u8>,
    ) -> Result<()> {
        let backend = &self.renderer.backend;
        let pixel_count = pixels.area.pixel_count();
        let shares_coverage = self.targets.iter().any(|target| target.plate.is_none())
            && (self.kernels.len() > 1 || self.targets.len() > 1);
        if shares_coverage {
            let paint = Paint { packing: Packing::Coverage, ..self.renderer.build_plate_paint() };
            resize_buffer(coverage, pixel_count * self.kernels.len())?;
            for (kernel, ink_coverage) in self.kernels.iter().zip(coverage.chunks_mut(pixel_count))
            {
                backend.rasterize(&Band { pixels, kernel, paint }, ink_coverage)?;
            }
        }
        for (&RasterTarget { plate, paint }, output) in outputs {
            let ink_index = plate.unwrap_or(0);
            let own_passes = plate.and(self.plate_passes.as_ref());
            if plate.is_none() && self.kernels.len() > 1 {
                let inks: Vec<_> = coverage
                    .chunks(pixel_count)
                    .zip(self.renderer.look.list_ink_blends())
                    .collect();
                overprint_plates(pixels, &inks, paint, output);
            } else if shares_coverage && own_passes.is_none() {
                paint_coverage(
                    pixels,
                    &coverage[ink_index * pixel_count..][..pixel_count],
                    paint,
                    output,
                );
            } else {
                let pixels = BandPixels { passes: own_passes.unwrap_or(pixels.passes), ..pixels };
                backend
                    .rasterize(&Band { pixels, kernel: &self.kernels[ink_index], paint }, output)?;
            }
        }
        Ok(())
    }
}

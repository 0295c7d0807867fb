//! Collects a whole frame as luma and subsampled chroma, the form that the analysis reads.

use super::Renderer;
use super::bands::{BandSlot, RowStream};
use super::preprocess::AdjustedRows;
use crate::analysis::compute_chroma;
use crate::backend::{BandPixels, MAX_SPAN_WIDTH};
use crate::error::Result;
use crate::options::Ink;
use crate::raster::{Channels, Grid, ImageBuffer, compute_luma};
use crate::runtime::{Parallelism, allocate_capacity, try_extend, vectorized};

const NEUTRAL_CHROMA: [u8; 2] = [128; 2];

/// A frame with its adjustments applied.
pub(super) struct AnalysisFrame {
    /// Luma, and alpha if the frame has any transparency left.
    pub gray: ImageBuffer,
    /// One value for each 2x2 pixels. `None` if every pixel is gray.
    pub chroma: Option<Grid<[u8; 2]>>,
    /// `None` unless the ink takes the input's colours.
    pub colors: Option<ImageBuffer>,
}

pub(super) fn collect_analysis_frame(
    renderer: &Renderer,
    AdjustedRows { rows, adjustments, passes }: AdjustedRows,
    parallelism: Parallelism,
) -> Result<AnalysisFrame> {
    let RowStream { size, channels, .. } = rows;
    let has_alpha = channels.has_alpha() && adjustments.background.is_none();
    let has_color = channels.color_count() == 3;
    let keeps_colors = has_color && renderer.look.ink == Ink::Source;
    let allocate_image = |color_count| {
        let channels = Channels::new(color_count, has_alpha);
        allocate_capacity(size.pixel_count() * channels.count()).map(|samples| ImageBuffer {
            size,
            channels,
            samples,
        })
    };
    let mut frame = AnalysisFrame {
        gray: allocate_image(1)?,
        chroma: has_color.then(|| Grid::with_capacity(size.div_ceil(2))).transpose()?,
        colors: keeps_colors.then(|| allocate_image(3)).transpose()?,
    };

    let split_band = |slot: &mut BandSlot| {
        let area = slot.area(size.width);
        let [gray, chroma, colors] = get_planes(&mut slot.outputs);
        gray.clear();
        chroma.clear();
        colors.clear();
        let mut lumas = [0; MAX_SPAN_WIDTH];
        let pixels = BandPixels {
            frame_size: size,
            area,
            channels,
            samples: &slot.pixels,
            passes: &passes,
            adjustments: &adjustments,
        };
        pixels.for_each_span(|span| {
            let [red, green, blue, alpha] = span.planes;
            vectorized!(for (((output, &r), &g), &b) in
                lumas.iter_mut().zip(red).zip(green).zip(blue)
            {
                *output = compute_luma([r, g, b]);
            });
            interleave(&[&lumas[..red.len()], alpha][..1 + usize::from(has_alpha)], gray);
            if keeps_colors {
                interleave(&span.planes[..3 + usize::from(has_alpha)], colors);
            }
            if has_color && span.y.is_multiple_of(2) {
                let start = chroma.len();
                chroma.resize(start + red.len().next_multiple_of(2), 0);
                compute_chroma(span.planes, chroma[start..].as_chunks_mut().0);
            }
        });
        Ok(())
    };
    let mut append_band = |slot: &mut BandSlot| {
        let [gray, chroma, colors] = get_planes(&mut slot.outputs);
        if let Some(grid) = &mut frame.chroma {
            try_extend(&mut grid.values, chroma.as_chunks().0)?;
        }
        if let Some(image) = &mut frame.colors {
            try_extend(&mut image.samples, colors)?;
        }
        try_extend(&mut frame.gray.samples, gray)
    };
    let split_band = |slot: &mut BandSlot| renderer.timers.prepare.measure(|| split_band(slot));
    renderer.bands.process(
        rows,
        renderer.bands.cpu_band_pixels,
        parallelism,
        &split_band,
        &mut append_band,
    )?;
    // The same pixels are analysed in the same way, whatever channels their file has.
    frame.chroma.take_if(|chroma| chroma.values.iter().all(|&pair| pair == NEUTRAL_CHROMA));
    let gray = &mut frame.gray;
    if has_alpha && gray.samples.as_chunks().0.iter().all(|&[_, alpha]| alpha == u8::MAX) {
        let mut is_luma = [true, false].into_iter().cycle();
        gray.samples.retain(|_| is_luma.next() == Some(true));
        gray.channels = Channels::Gray;
    }
    Ok(frame)
}

/// Returns a band's buffers for the three fields of [`AnalysisFrame`].
fn get_planes(outputs: &mut Vec<Vec<u8>>) -> &mut [Vec<u8>; 3] {
    outputs.resize_with(outputs.len().max(3), Vec::new);
    outputs.first_chunk_mut().expect("there are now at least 3 buffers")
}

/// Appends the pixels whose channels are `planes` to `samples`.
fn interleave(planes: &[&[u8]], samples: &mut Vec<u8>) {
    if let [plane] = planes {
        return samples.extend_from_slice(plane);
    }
    let start = samples.len();
    samples.resize(start + planes.len() * planes[0].len(), 0);
    for (channel, plane) in planes.iter().enumerate() {
        for (output, &sample) in
            samples[start + channel..].iter_mut().step_by(planes.len()).zip(*plane)
        {
            *output = sample;
        }
    }
}

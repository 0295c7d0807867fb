//! Estimates the peak memory of rendering a frame, from its header.

use super::{Geometry, Renderer};
use crate::options::{Ink, Layout};
use crate::raster::Header;
use crate::style::StyleRenderer;

/// The bytes of an enlarged pass for each pixel: three floats.
const PASS_BYTES_PER_PIXEL: usize = 12;
/// An image with alpha is resized at 16 bits, while its 8-bit samples are still held.
const ALPHA_RESIZE_FACTOR: usize = 3;
/// Luma, and alpha or subsampled chroma.
const ANALYSIS_BYTES_PER_PIXEL: usize = 2;

/// Returns the approximate bytes that a frame takes between its decoder and its encoder, without its bands.
pub(crate) fn estimate_frame_memory(
    renderer: &Renderer,
    header: &Header,
    pass_count: usize,
    thread_count: usize,
) -> usize {
    // A frame with no valid layout is rejected before it allocates anything.
    let Ok(Layout { metrics, .. }) = renderer.compute_layout(header, Geometry::Raster) else {
        return 0;
    };
    let channel_count = header.channels.count();
    let mut parts = Vec::new();
    if metrics.size != header.size {
        let alpha_factor = if header.channels.has_alpha() { ALPHA_RESIZE_FACTOR } else { 1 };
        let bytes_per_pixel = 2 * channel_count * alpha_factor + PASS_BYTES_PER_PIXEL * pass_count;
        parts.push(header.size.pixel_count().max(metrics.size.pixel_count()) * bytes_per_pixel);
    }
    if renderer.measures_levels() {
        parts.push(header.frame_bytes());
    }
    if let StyleRenderer::Stroke(_) = renderer.style {
        let color_bytes = if renderer.look.ink == Ink::Source { channel_count } else { 0 };
        let generation_count = if renderer.get_track_window().is_some() { 2 } else { 1 };
        parts.push(
            metrics.size.pixel_count()
                * (generation_count * ANALYSIS_BYTES_PER_PIXEL + color_bytes),
        );
        parts.push(
            renderer
                .look
                .style
                .settings()
                .estimate_scene_memory(metrics, renderer.ink_count(), thread_count)
                .saturating_mul(generation_count),
        );
    }
    parts.into_iter().fold(0, usize::saturating_add)
}

/// Returns the approximate additional bytes of tracing a frame's paths.
pub(crate) fn estimate_trace_memory(renderer: &Renderer, header: &Header) -> usize {
    renderer
        .compute_layout(header, Geometry::Raster)
        .map_or(0, |layout| renderer.look.style.settings().estimate_trace_memory(layout.metrics))
}

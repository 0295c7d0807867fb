//! The first stage of a frame: levels, colour conversion and resizing.

use std::sync::Arc;

use super::bands::RowStream;
use super::pass_input::PassKind;
use super::pixel_adjustments::derive_adjustments;
use super::resize_pass::resize_pass;
use super::{Renderer, ShotContext};
use crate::analysis::{FrameStatistics, SceneCutDetector};
use crate::backend::PixelAdjustments;
use crate::error::Result;
use crate::geometry::Size;
use crate::options::{Layout, Levels};
use crate::raster::{Header, Passes, RowSource, create_row_source, resize_image};
use crate::runtime::{Parallelism, allocate_zeroed};
use crate::style::StyleRenderer;

/// A frame as its decoder gives it.
pub(crate) struct SourceFrame<'a> {
    pub header: &'a Header,
    pub rows: RowSource<'a>,
    pub number: Option<i64>,
    pub shot: ShotContext,
    pub parallelism: Parallelism,
}

/// A frame at its output size. Unless it was resized or measured, its rows have not been decoded yet.
pub(crate) struct PreprocessedFrame<'a> {
    pub(super) layout: Layout,
    pub(super) pixels: AdjustedRows<'a>,
    pub(super) passes: Passes,
    pub(super) number: Option<i64>,
    pub(super) shot: ShotContext,
    pub(super) parallelism: Parallelism,
}

/// Rows, with the adjustments that a backend is to apply to them.
pub(super) struct AdjustedRows<'a> {
    pub rows: RowStream<'a>,
    pub adjustments: PixelAdjustments,
    /// The passes that `adjustments` and the kernel read.
    pub passes: Passes,
}

/// `passes` must have the size of the input.
pub(crate) fn preprocess_frame<'a>(
    renderer: &Renderer,
    frame: SourceFrame<'a>,
    mut passes: Passes,
    layout: Layout,
) -> Result<PreprocessedFrame<'a>> {
    let SourceFrame { header, mut rows, number, shot, parallelism } = frame;
    let timers = &renderer.timers;
    let converter = timers.prepare.measure(|| renderer.create_color_converter(header))?;
    let levels = match (renderer.look.levels, shot.levels) {
        (Levels::Fixed(levels), _) | (Levels::Auto, Some(levels)) => levels,
        (Levels::Auto, None) => {
            let mut stored_samples = allocate_zeroed(header.frame_bytes())?;
            timers.read.measure(|| rows(&mut stored_samples))?;
            let statistics = FrameStatistics::measure(header, &converter, &stored_samples)?;
            rows = create_row_source(stored_samples);
            SceneCutDetector::default().add_frame(statistics).0
        }
    };

    let mut rows = RowStream::from_stored(header, rows, converter);
    let size = layout.metrics.size;
    if size != header.size {
        timers.plan.measure(|| resize_passes(&mut passes, size, parallelism))?;
        let image = renderer.bands.collect(rows, parallelism)?;
        rows = RowStream::from_image(timers.prepare.measure(|| resize_image(image, size))?);
    }

    let is_stroke_style = matches!(renderer.style, StyleRenderer::Stroke(_));
    let (adjustments, kernel_passes) = derive_adjustments(
        &renderer.look,
        is_stroke_style,
        rows.channels.has_alpha(),
        levels,
        &passes,
    );
    let pixels = AdjustedRows { rows, adjustments, passes: kernel_passes };
    Ok(PreprocessedFrame { layout, pixels, passes, number, shot, parallelism })
}

/// The motion pass keeps its size, since motion estimation samples it only sparsely.
fn resize_passes(passes: &mut Passes, size: Size, parallelism: Parallelism) -> Result<()> {
    for kind in PassKind::ALL.into_iter().filter(|&kind| kind != PassKind::Motion) {
        if let Some(pass) = kind.get_field_mut(passes) {
            *pass = Arc::new(resize_pass(pass, kind, size, parallelism)?);
        }
    }
    Ok(())
}

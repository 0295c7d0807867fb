//! The last stage of a frame with vector outputs: traces the paths, and clips, joins and orders them for a plotter.

use super::preprocess::AdjustedRows;
use super::scene::{Scene, ScenePixels};
use super::{Renderer, clip, plot_order};
use crate::backend::{BandPixels, PixelAdjustments};
use crate::error::Result;
use crate::geometry::{Area, InkPaths};
use crate::raster::Pass;
use crate::runtime::Parallelism;

/// Strokes whose ends are within this distance are joined. Their round caps touch, so the joint is invisible.
const MAX_JOIN_DISTANCE_NIBS: f32 = 1.0;

/// Returns the paths of each ink, in printing order.
pub(crate) fn trace_paths(renderer: &Renderer, scene: Scene) -> Result<Vec<InkPaths>> {
    let parallelism = scene.parallelism;
    let (image, adjustments, mut passes) = match scene.pixels {
        ScenePixels::Streamed(rows) => {
            let AdjustedRows { rows, adjustments, passes } = *rows;
            (renderer.bands.collect(rows, parallelism)?, adjustments, passes)
        }
        ScenePixels::Adjusted { image, mask } => (image, PixelAdjustments::default(), mask),
    };
    // Paths have no alpha, so any that is not flattened becomes part of the mask.
    passes.mask = passes.build_coverage_mask(&image, adjustments.background.is_none())?;
    let pixels = BandPixels {
        frame_size: image.size,
        area: Area::from_size(image.size),
        channels: image.channels,
        samples: &image.samples,
        passes: &passes,
        adjustments: &adjustments,
    };
    let mut inks = Vec::new();
    for ink in scene.inks {
        let paths = renderer.timers.plan.measure(|| ink.trace_paths(pixels, parallelism))?;
        inks.push(
            renderer
                .timers
                .hatch
                .measure(|| optimize_for_plotting(paths, passes.mask.as_deref(), parallelism))?,
        );
    }
    Ok(inks)
}

/// Filled shapes have been clipped to `mask` already.
fn optimize_for_plotting(
    ink: InkPaths,
    mask: Option<&Pass>,
    parallelism: Parallelism,
) -> Result<InkPaths> {
    match ink {
        InkPaths::Lines(mut paths, nib_width) => {
            if let Some(mask) = mask {
                paths = clip::clip_to_mask(&paths, mask)?;
            }
            let join_distance = Some(MAX_JOIN_DISTANCE_NIBS * nib_width);
            Ok(InkPaths::Lines(
                plot_order::order_by_nearest_neighbor(&paths, join_distance, parallelism)?,
                nib_width,
            ))
        }
        InkPaths::Shapes(shapes) => {
            let ordered = shapes
                .iter()
                .map(|paths| plot_order::order_by_nearest_neighbor(paths, None, parallelism));
            Ok(InkPaths::Shapes(ordered.collect::<Result<_>>()?))
        }
    }
}

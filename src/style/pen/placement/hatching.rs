//! Draws the layers of one ink in parallel. For each, it runs advection, seeding, joining, spacing relaxation and
//! inking.

use std::sync::OnceLock;

use super::inking::{WIDE_LINE_NIBS, ink_streamlines};
use super::seeding::seed_streamlines;
use super::spacing::relax_spacing;
use crate::analysis::MotionField;
use crate::error::Result;
use crate::geometry::Paths;
use crate::runtime::{Handoff, Parallelism};
use crate::style::pen::joining::join_streamlines;
use crate::style::pen::layer::{Layer, LayerKind};
use crate::style::pen::proximity_grid::ProximityGrid;
use crate::style::pen::streamline::Streamline;
use crate::style::pen::tracking::advection::TrackedLayer;
use crate::style::pen::tracking::layer_pattern::LayerPattern;

/// The number of relaxation steps for the strand layer and the primary layer.
const RELAXATION_ITERATIONS: usize = 3;
const CROSSING_RELAXATION_ITERATIONS: usize = 1;
/// The number of inherited or joined streamlines in one parallel task. The others are batched by tile.
const BATCH_SIZE: usize = 256;

/// Appends the strokes of `layers` to `strokes`. It waits for the previous frame if this one is tracked, so it must not
/// run on the thread pool. `patterns` is empty unless the frame has two generations.
pub(crate) fn draw_layers(
    layers: Vec<Layer>,
    handoffs: &[Handoff<TrackedLayer>],
    patterns: &[OnceLock<LayerPattern>],
    parallelism: Parallelism,
    strokes: &mut Paths,
) -> Result<()> {
    let shared_parallelism = parallelism.divide(layers.len());
    // The wait is in this iterator, which runs on the calling thread: a task on the pool must not wait for a handoff.
    let layers = layers.into_iter().map(|layer| {
        let previous =
            layer.context.motion.and_then(|motion| motion.receive_previous(&handoffs[layer.index]));
        (layer, previous)
    });
    let run_task = |(mut layer, previous): (Layer, _)| {
        let handoff = &handoffs[layer.index];
        // The primary layer has most of the ink, and would finish long after the others.
        let layer_parallelism =
            if layer.kind == LayerKind::Primary { parallelism } else { shared_parallelism };
        let pattern = patterns.get(layer.index);
        draw_layer(&mut layer, previous, handoff, pattern, layer_parallelism)
    };
    parallelism.for_each_ordered(layers, run_task, |batches| {
        for batch in &batches {
            strokes.extend(batch)?;
        }
        Ok(())
    })
}

/// Returns the strokes of each batch of streamlines. If the frame is tracked, it sends the layer's state to `handoff`.
fn draw_layer(
    layer: &mut Layer,
    previous: Option<(TrackedLayer, &MotionField)>,
    handoff: &Handoff<TrackedLayer>,
    young_pattern: Option<&OnceLock<LayerPattern>>,
    parallelism: Parallelism,
) -> Result<Vec<Paths>> {
    let mut proximity = ProximityGrid::new(layer.cells.size)?;
    let mut inherited = previous
        .zip(layer.context.node_motion)
        .map(|((state, motion), node_motion)| {
            state.advect(
                layer,
                motion,
                node_motion,
                young_pattern.and_then(OnceLock::get),
                &mut proximity,
            )
        })
        .transpose()?;
    let layer = &*layer;
    let mut batches = inherited
        .as_mut()
        .map_or_else(Vec::new, |state| split_into_batches(std::mem::take(&mut state.lines)));
    batches.extend(seed_streamlines(layer, &mut proximity, parallelism)?);

    // The other layers keep their short strokes.
    if inherited.is_none() && layer.kind == LayerKind::Primary {
        let mut lines: Vec<_> = batches.into_iter().flatten().collect();
        join_streamlines(layer, &mut lines)?;
        batches = split_into_batches(lines);
        rebuild_proximity(&mut proximity, &batches);
    }
    let iteration_count = match layer.kind {
        // The guide has spaced the streamlines.
        _ if inherited.is_some() => 0,
        LayerKind::Crossing => CROSSING_RELAXATION_ITERATIONS,
        _ => RELAXATION_ITERATIONS,
    };
    for iteration in 1..=iteration_count {
        parallelism.map(&mut batches, |lines| {
            relax_spacing(layer, &proximity, lines);
            Ok(())
        })?;
        if iteration < iteration_count {
            rebuild_proximity(&mut proximity, &batches);
        }
    }
    // Only the inking of wide lines still reads `proximity`.
    if layer.cells.values.iter().any(|cell| cell.width() > WIDE_LINE_NIBS) {
        rebuild_proximity(&mut proximity, &batches);
    }
    let strokes =
        parallelism.map(&mut batches, |lines| ink_streamlines(layer, &proximity, lines))?;
    if layer.context.motion.is_some() {
        let mut state = inherited.map_or_else(|| TrackedLayer::new(layer), Ok)?;
        state.lines = batches.into_iter().flatten().collect();
        if let Some(cell) = young_pattern.filter(|cell| cell.get().is_none()) {
            let _ = cell.set(state.measure_pattern(layer)?);
        }
        handoff.send(state);
    }
    Ok(strokes)
}

fn split_into_batches(lines: Vec<Streamline>) -> Vec<Vec<Streamline>> {
    let batch_count = lines.len().div_ceil(BATCH_SIZE);
    let mut lines = lines.into_iter();
    (0..batch_count).map(|_| lines.by_ref().take(BATCH_SIZE).collect()).collect()
}

/// Replaces the contents of `proximity` with the streamlines of `batches`.
fn rebuild_proximity(proximity: &mut ProximityGrid, batches: &[Vec<Streamline>]) {
    proximity.clear();
    for line in batches.iter().flatten() {
        proximity.insert(&line.points);
    }
}

//! Advects a layer's streamlines from one frame to the next.
//!
//! Each streamline moves with the image, and then sideways onto the nearest line of the layer's guide. They are
//! reinserted from the longest to the shortest, each without the parts that no longer fit. Then they grow at their
//! ends, and are joined. So no error outlasts the frame in which it arose.

use glam::Vec2;

use super::layer_pattern::LayerPattern;
use super::line_editor::{LineEditor, has_mobile_knot};
use super::phase_guide::PhaseGuide;
use crate::analysis::{MotionField, NodeMotion};
use crate::error::Result;
use crate::raster::{Grid, bilinear};
use crate::style::pen::joining::join_streamlines;
use crate::style::pen::layer::{Layer, LayerKind};
use crate::style::pen::proximity_grid::ProximityGrid;
use crate::style::pen::streamline::Streamline;
use crate::style::pen::tracing::{
    MIN_DRIFT_FREE_LENGTH_SAMPLES, TraceLimits, can_extend, extend_streamline,
};
use crate::style::wave::{MobilityState, StrokeTarget};

/// The clearance that a streamline needs to grow.
const GROWTH_CLEARANCE_SPACINGS: f32 = 0.6;
/// The weight of the previous frame in the guide's target gradient, and the relative limit of the resulting change.
const GRADIENT_HISTORY_WEIGHT: f32 = 0.7;
const MAX_GRADIENT_LAG: f32 = 0.1;

/// The state of a layer that the next frame inherits.
pub(crate) struct TrackedLayer {
    pub lines: Vec<Streamline>,
    mobility: MobilityState,
    /// The target gradient of the guide.
    gradients: Grid<Vec2>,
    /// What each node had when it last showed a static background.
    background: LayerPattern,
}

/// Returns the target of each node.
fn sample_targets(Layer { directions, cells, context, .. }: &Layer) -> Result<Grid<StrokeTarget>> {
    let node_cells = Grid::from_fn(directions.size, |x, y| {
        cells.sample_nearest(context.compute_node_center(x, y))
    })?;
    let samples_per_node = context.scale.samples_per_node as f32;
    let frequencies =
        node_cells.map(|cell| samples_per_node / cell.spacing())?.blur_a_trous(&[1])?;
    directions.zip(&frequencies, |direction, frequency| direction.perp() * frequency)?.zip(
        &node_cells,
        |gradient, cell| StrokeTarget {
            gradient,
            coverage: cell.width() * context.nib_width / cell.spacing(),
        },
    )
}

/// Returns the gradients of `targets`, drawn towards the `previous` frame's, so that noise does not move the guide.
fn filter_gradients(
    targets: &Grid<StrokeTarget>,
    previous: &Grid<Vec2>,
    motion: &NodeMotion,
) -> Result<Grid<Vec2>> {
    Grid::from_fn(
        targets.size,
        #[inline(always)]
        |x, y| {
            let target = targets.get(x, y).gradient;
            let (corners, fraction) = previous.get_corners(motion.get_previous_position(x, y));
            let previous = bilinear(
                corners.map(|corner| corner * 1f32.copysign(corner.dot(target))),
                fraction,
            );
            let lag = (previous - target) * (GRADIENT_HISTORY_WEIGHT * motion.visibility.get(x, y));
            target + lag.clamp_length_max(MAX_GRADIENT_LAG * target.length())
        },
    )
}

impl TrackedLayer {
    /// Returns the state for the first frame of a shot, without streamlines.
    pub fn new(layer: &Layer) -> Result<Self> {
        let targets = sample_targets(layer)?;
        let gradients = targets.map(|target| target.gradient)?;
        let background = LayerPattern::measure(&layer.context, &[], gradients.try_clone()?)?;
        Ok(Self {
            lines: Vec::new(),
            mobility: MobilityState::new(&targets)?,
            gradients,
            background,
        })
    }

    pub fn measure_pattern(&self, layer: &Layer) -> Result<LayerPattern> {
        LayerPattern::measure(&layer.context, &self.lines, self.gradients.try_clone()?)
    }

    /// Returns the state in the frame of `layer`. Sets the layer's mobility and guide, and inserts the streamlines into
    /// `proximity`.
    pub fn advect(
        mut self,
        layer: &mut Layer,
        motion: &MotionField,
        node_motion: &NodeMotion,
        young_pattern: Option<&LayerPattern>,
        proximity: &mut ProximityGrid,
    ) -> Result<Self> {
        let targets = sample_targets(layer)?;
        let mut mobility = self.mobility.advance(&targets, node_motion)?;
        layer.mobility = Some(mobility.try_clone()?);
        let gradients = filter_gradients(&targets, &self.gradients, node_motion)?;
        let mut editor = LineEditor::default();
        let mut moved = Vec::with_capacity(self.lines.len());
        for mut line in self.lines {
            if has_mobile_knot(layer, &line) {
                editor.apply_motion(layer, &mut line.points, motion);
                editor.push_remaining_parts(layer, line, &mut moved)?;
            } else {
                moved.push(line);
            }
        }
        let mut pattern = LayerPattern::measure(&layer.context, &moved, gradients)?;
        pattern.exchange_background(&mut self.background, node_motion);
        if let Some(young) = young_pattern {
            mobility.update(&pattern.adopt(young, node_motion)?, f32::max);
        }
        if !moved.is_empty() {
            layer.guide = Some(PhaseGuide::fit(
                layer.kind == LayerKind::Strands,
                &pattern,
                &mobility,
                node_motion,
            )?);
        }

        layer.mobility = Some(mobility);
        moved.sort_by_key(|line| std::cmp::Reverse(line.points.len()));
        let mut lines = Vec::with_capacity(moved.len());
        for mut line in moved {
            let first_part_index = lines.len();
            if has_mobile_knot(layer, &line) {
                editor.snap_to_guide(layer, &mut line.points);
                editor.mark_invalid_points(layer, &line.points, proximity);
                editor.push_remaining_parts(layer, line, &mut lines)?;
            } else {
                lines.push(line);
            }
            for part in &lines[first_part_index..] {
                proximity.insert(&part.points);
            }
        }
        for line in &mut lines {
            grow_ends(layer, proximity, line);
        }
        join_streamlines(layer, &mut lines)?;
        Ok(Self { lines, gradients: pattern.gradients, ..self })
    }
}

/// Extends both ends of `line` as far as they have clearance, and inserts the new points into `proximity`.
fn grow_ends(layer: &Layer, proximity: &mut ProximityGrid, line: &mut Streamline) {
    let limits = |tip: Vec2| TraceLimits {
        clearance: GROWTH_CLEARANCE_SPACINGS,
        drift_free_length: MIN_DRIFT_FREE_LENGTH_SAMPLES,
        seed_spacing: layer.cells.sample_nearest(tip).spacing(),
    };
    for _ in 0..2 {
        let (tip, tangent) = line.get_tip(true);
        let old_point_count = line.points.len();
        if old_point_count < Streamline::MAX_POINT_COUNT
            && layer.is_mobile(tip)
            && can_extend(layer, proximity, tip, tangent, 1, GROWTH_CLEARANCE_SPACINGS)
        {
            // The line's own entries in `proximity` reach slightly beyond its tip, and would block the first step.
            line.points.push(tip + tangent);
            let is_fixed = |position| !layer.is_mobile(position);
            extend_streamline(layer, proximity, tangent, limits(tip), is_fixed, &mut line.points);
            proximity.insert(&line.points[old_point_count..]);
        }
        line.reverse();
    }
}

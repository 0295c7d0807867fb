//! [`Layer`]: the target spacing, width and direction of one layer of hatching, at every position.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use super::context::StrokeContext;
use super::tracking::phase_guide::PhaseGuide;
use crate::raster::{Grid, bilinear};

/// The strand layer and four ruled layers.
pub(super) const MAX_LAYER_COUNT: usize = 5;
/// The flag of a sample at which streamlines end. Its bit differs from those of the flags in `placement::tone`.
pub(super) const BARRIER: u8 = 4;
/// No new streamline is traced where the target width is lower.
pub(super) const MIN_TRACED_WIDTH_NIBS: f32 = 0.15;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LayerKind {
    /// Follows hair, folds and other oriented texture.
    Strands,
    /// The first ruled layer.
    Primary,
    /// A ruled layer at an angle to the primary one.
    Crossing,
}

/// A layer's targets at one sample.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub(super) struct HatchCell {
    spacing: u8,
    width: u8,
    /// In 1/127. See `HatchTone::accents`.
    pub accent: i8,
    /// [`BARRIER`] and `KEEP_CLEAR`.
    pub flags: u8,
}

impl HatchCell {
    /// The fixed-point scales of the fields `spacing` and `width`.
    pub const SPACING_SCALE: f32 = 12.0;
    pub const WIDTH_SCALE: f32 = 64.0;

    /// The distance between adjacent streamlines, in samples.
    #[inline(always)]
    pub fn spacing(self) -> f32 {
        f32::from(self.spacing) * (1.0 / Self::SPACING_SCALE)
    }

    /// The line width in nibs. Well below 1, the line is not inked.
    #[inline(always)]
    pub fn width(self) -> f32 {
        f32::from(self.width) * (1.0 / Self::WIDTH_SCALE)
    }

    /// Returns whether a streamline may start at this sample, or grow into it.
    #[inline]
    pub fn is_traceable(self) -> bool {
        self.width() >= MIN_TRACED_WIDTH_NIBS && self.flags & BARRIER == 0
    }
}

pub(super) struct Layer<'a> {
    /// Among the layers of its ink.
    pub index: usize,
    pub kind: LayerKind,
    /// On the fine grid.
    pub cells: Grid<HatchCell>,
    /// Unit vectors of arbitrary sign, on the coarse grid.
    pub directions: Grid<Vec2>,
    /// On the coarse grid: how freely streamlines may be rearranged, from 0 to 1. `None` if none are inherited.
    pub mobility: Option<Grid>,
    /// The lines that streamlines follow. `None` if there are no inherited ones to fit it to.
    pub guide: Option<PhaseGuide>,
    pub seed: u32,
    pub context: StrokeContext<'a>,
}

impl Layer<'_> {
    /// Returns the interpolated direction at `position`, with the sign that is nearer to `tangent`.
    #[inline(always)]
    pub fn sample_direction(&self, position: Vec2, tangent: Vec2) -> Vec2 {
        let (corners, fraction) =
            self.directions.get_corners(self.context.convert_to_nodes(position));
        let aligned = corners.map(|direction| direction * 1f32.copysign(direction.dot(tangent)));
        bilinear(aligned, fraction).normalize_or(tangent)
    }

    #[inline(always)]
    pub fn sample_mobility(&self, position: Vec2) -> f32 {
        self.mobility.as_ref().map_or(1.0, |mobility| {
            mobility.sample_nearest(self.context.convert_to_nodes(position))
        })
    }

    /// Returns whether streamlines may be added, removed, moved or inked differently at `position`.
    #[inline(always)]
    pub fn is_mobile(&self, position: Vec2) -> bool {
        self.sample_mobility(position) > 0.0
    }

    /// Returns the displacement along `normal` from `position` to the nearest line of the guide, if there is one.
    #[inline(always)]
    pub fn compute_guide_offset(&self, position: Vec2, normal: Vec2) -> Option<f32> {
        self.guide.as_ref()?.compute_offset(&self.context, position, normal)
    }

    /// Returns the length in samples below which a streamline with this `spacing` is discarded.
    pub fn compute_min_length(&self, spacing: f32) -> f32 {
        const MIN_LENGTH_NIBS: f32 = 4.0;
        const MIN_LENGTH_SPACINGS: f32 = 1.8;
        (MIN_LENGTH_NIBS * self.context.nib_width).max(MIN_LENGTH_SPACINGS * spacing)
    }
}

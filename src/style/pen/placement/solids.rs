//! Draws the solids, such as pupils and lettering: a stroke just inside each contour, and a scanline fill.
//!
//! Lengths are in cells of [`Tones::solid_depth`], unless a name or a comment gives another unit.

use glam::Vec2;

use super::tone::Tones;
use crate::error::Result;
use crate::geometry::Paths;
use crate::geometry::polyline::{compute_normal, find_runs, smooth_values};
use crate::raster::{Grid, trace_contours};
use crate::style::pen::context::StrokeContext;

/// A contour is omitted as a speckle if its perimeter is below this, and its depth integral is below
/// [`MAX_SPECKLE_DEPTH_INTEGRAL`].
const MAX_SPECKLE_PERIMETER_NIBS: f32 = 30.0;
/// The integral, over a contour's length in nibs, of `solid_depth` at [`SPECKLE_PROBE_INSET_CELLS`] inside it.
const MAX_SPECKLE_DEPTH_INTEGRAL: f32 = 130.0;
const SPECKLE_PROBE_INSET_CELLS: f32 = 0.6;
/// The inset of the contour of a solid that is thinner than half a nib, in nib radii.
const THIN_SOLID_INSET_RADII: f32 = 0.3;
const SCANLINE_SPACING_NIBS: f32 = 0.9;
const FIRST_SCANLINE_OFFSET_SPACINGS: f32 = 0.6;
/// A scanline is drawn where the rows this far above and below it are both solid.
const SCANLINE_PROBE_OFFSET_NIBS: f32 = 0.4;
/// The contour's stroke already covers a shorter scanline.
const MIN_SCANLINE_LENGTH_NIBS: f32 = 1.8;
/// Keeps the round caps of a scanline inside the contour.
const SCANLINE_INSET_NIBS: f32 = 0.6;

/// Returns the strokes, in samples.
pub(crate) fn draw_solids(tones: &Tones, context: StrokeContext) -> Result<Paths> {
    let depth = &tones.solid_depth;
    let nib_width = context.nib_width * tones.supersampling as f32;
    let samples_per_cell = 1.0 / tones.supersampling as f32;
    let convert_to_samples = |position: Vec2| (position + 0.5) * samples_per_cell - 0.5;
    let mut strokes = Paths::default();
    let mut points = Vec::new();
    for contour in
        trace_contours(depth)?.iter().filter(|contour| !is_speckle(depth, contour, nib_width))
    {
        points.clear();
        points.extend(
            (0..contour.len())
                .map(|index| convert_to_samples(inset_point(depth, contour, index, nib_width))),
        );
        smooth_values(&mut points, 1);
        context.push_stroke(&points, &mut strokes)?;
    }
    for scanline in 0..(depth.size.height as f32 / (SCANLINE_SPACING_NIBS * nib_width)) as usize {
        let y =
            (scanline as f32 + FIRST_SCANLINE_OFFSET_SPACINGS) * SCANLINE_SPACING_NIBS * nib_width
                - 0.5;
        let [upper_row, lower_row] = [-SCANLINE_PROBE_OFFSET_NIBS, SCANLINE_PROBE_OFFSET_NIBS]
            .map(|offset_nibs| depth.row((y + offset_nibs * nib_width).round() as isize));
        for run in find_runs(upper_row.len(), |x| upper_row[x].min(lower_row[x]) > 0) {
            if run.len() as f32 > MIN_SCANLINE_LENGTH_NIBS * nib_width {
                let inset = SCANLINE_INSET_NIBS * nib_width;
                let ends = [run.start as f32 + inset, run.end as f32 - inset];
                strokes.push(&ends.map(|x| convert_to_samples(Vec2::new(x - 0.5, y))))?;
            }
        }
    }
    Ok(strokes)
}

fn is_speckle(depth: &Grid<i8>, contour: &[Vec2], nib_width: f32) -> bool {
    let sample_inner_depth = |index: usize| {
        let inset = compute_normal(contour, index) * SPECKLE_PROBE_INSET_CELLS;
        depth.sample_bilinear(contour[index] + inset).max(0.0)
    };
    (contour.len() as f32) < MAX_SPECKLE_PERIMETER_NIBS * nib_width
        && (0..contour.len()).map(sample_inner_depth).sum::<f32>()
            < MAX_SPECKLE_DEPTH_INTEGRAL * nib_width
}

/// Returns `contour[index]` moved inwards by half a nib, or to the middle of a solid that is thinner than the nib.
fn inset_point(depth: &Grid<i8>, contour: &[Vec2], index: usize, nib_width: f32) -> Vec2 {
    let inward = compute_normal(contour, index) * (0.5 * nib_width);
    let [center_depth, far_depth] =
        [1.0, 2.0].map(|radii| depth.sample_bilinear(contour[index] + radii * inward));
    let inset_radii = match (center_depth > 0.0, far_depth >= 0.0) {
        (_, true) => 1.0,
        (true, false) => 0.5 + 0.5 * center_depth / (center_depth - far_depth),
        (false, false) => THIN_SOLID_INSET_RADII,
    };
    contour[index] + inward * inset_radii
}

//! Traces the ridges of a grid as polylines, from the highest peak down. Lengths are in cells.

use glam::Vec2;

use crate::error::Result;
use crate::geometry::Paths;
use crate::math::trigonometry::halve_angle;
use crate::raster::Grid;

/// The number of steps that a trace continues straight below the low threshold, to bridge a gap in a ridge.
const MAX_GAP_CELLS: usize = 4;
/// The turn towards the crest, per cell of lateral offset.
const STEERING_RADIANS_PER_CELL: f32 = 0.5;
/// A path is closed if one of this many points at its end is within `MAX_CLOSING_GAP_CELLS` of its start. The points
/// after that one overlap the start.
const MAX_OVERLAP_POINTS: usize = 8;
const MAX_CLOSING_GAP_CELLS: f32 = 1.5;

/// Returns the ridges by hysteresis: those that reach `high` somewhere, as far as they stay at or above `low`. Points
/// are about a cell apart.
pub(crate) fn trace_ridges(grid: &Grid<i8>, [low, high]: [i8; 2]) -> Result<Paths> {
    let mut visited = Grid::<u8>::zeroed(grid.size)?;
    let mut paths = Paths::default();
    let mut path = Vec::new();
    for peak in find_peaks(grid, high) {
        if visited.sample_nearest(peak) != 0 {
            continue;
        }
        let tangent = estimate_tangent(grid, peak);
        let start = peak + tangent.perp() * find_crest_offset(grid, peak, tangent.perp());
        path.clear();
        path.push(start);
        extend_path(grid, &mut visited, low.into(), tangent, &mut path);
        path.reverse();
        extend_path(grid, &mut visited, low.into(), -tangent, &mut path);
        for &point in &path {
            visited.set_around(point, 0.5, 1);
        }
        rotate_closed_path(&mut path);
        paths.push(&path)?;
    }
    Ok(paths)
}

/// If `path` is closed, makes it start and end at the point that is farthest from its centroid. That is a corner if it
/// has any, so none of its sides is divided.
fn rotate_closed_path(path: &mut Vec<Vec2>) {
    let mut end_indices =
        path.len().saturating_sub(MAX_OVERLAP_POINTS).max(MAX_OVERLAP_POINTS)..path.len();
    if let Some(last) =
        end_indices.find(|&index| path[index].distance(path[0]) < MAX_CLOSING_GAP_CELLS)
    {
        path.truncate(last + 1);
        let centroid = path.iter().sum::<Vec2>() / path.len() as f32;
        let compute_distance = |index: &usize| path[*index].distance_squared(centroid);
        let start =
            (0..path.len()).max_by(|a, b| compute_distance(a).total_cmp(&compute_distance(b)));
        path.rotate_left(start.unwrap_or(0));
        path.push(path[0]);
    }
}

/// Returns the local maxima of at least `min_height`, highest first.
fn find_peaks(grid: &Grid<i8>, min_height: i8) -> Vec<Vec2> {
    let mut peaks = Vec::new();
    for y in 0..grid.size.height as isize {
        let rows = [-1, 0, 1].map(|step| grid.row(y + step));
        for (x, &center) in rows[1].iter().enumerate().filter(|&(_, &center)| center >= min_height)
        {
            let columns = x.saturating_sub(1)..grid.size.width.min(x + 2);
            if rows.iter().all(|row| row[columns.clone()].iter().all(|&other| other <= center)) {
                peaks.push((center, Vec2::new(x as f32, y as f32)));
            }
        }
    }
    peaks.sort_by_key(|&(height, _)| !height);
    peaks.into_iter().map(|(_, position)| position).collect()
}

/// Returns the direction of least curvature, from a finite-difference Hessian.
fn estimate_tangent(grid: &Grid<i8>, position: Vec2) -> Vec2 {
    let sum_opposite = |x: f32, y: f32| {
        grid.sample_bilinear(position + Vec2::new(x, y))
            + grid.sample_bilinear(position - Vec2::new(x, y))
    };
    Vec2::from(halve_angle(
        sum_opposite(2.0, 0.0) - sum_opposite(0.0, 2.0),
        sum_opposite(1.4, 1.4) - sum_opposite(1.4, -1.4),
    ))
    .normalize()
}

/// Returns the offset of the crest from `position` along `normal`, by parabolic interpolation.
fn find_crest_offset(grid: &Grid<i8>, position: Vec2, normal: Vec2) -> f32 {
    let [previous, center, next] = [position - normal, position, position + normal]
        .map(|position| grid.sample_bilinear(position));
    (0.5 * (next - previous) / (2.0 * center - next - previous).max(4.0)).clamp(-0.6, 0.6)
}

/// Extends `path` from its last point until the ridge ends, or reaches a `visited` cell.
fn extend_path(
    grid: &Grid<i8>,
    visited: &mut Grid<u8>,
    low: f32,
    mut tangent: Vec2,
    path: &mut Vec<Vec2>,
) {
    let max_position = Vec2::new(grid.size.width as f32, grid.size.height as f32) - 0.5;
    let initial_length = path.len();
    // Points after this length are in a gap, and are removed unless the ridge resumes.
    let mut confirmed_length = path.len();
    while path.len() - confirmed_length <= MAX_GAP_CELLS {
        let mut position = path[path.len() - 1] + tangent;
        let clamped = position.clamp(Vec2::splat(-0.5), max_position);
        if clamped != position {
            path.push(clamped);
            confirmed_length += usize::from(confirmed_length + 1 == path.len());
            break;
        }
        let offset = find_crest_offset(grid, position, tangent.perp());
        let centered = position + tangent.perp() * offset;
        let is_on_ridge = grid.sample_bilinear(centered) >= low;
        if is_on_ridge {
            position = centered;
            tangent = (tangent + tangent.perp() * (offset * STEERING_RADIANS_PER_CELL)).normalize();
        }
        path.push(position);
        confirmed_length = if is_on_ridge { path.len() } else { confirmed_length };
        if visited.sample_nearest(position) != 0 {
            break;
        }
        // The path marks its own cells after a delay of three points, so that a closed ridge terminates.
        if path.len() > initial_length + 3 && path.len() - 4 < confirmed_length {
            visited.set_around(path[path.len() - 4], 0.5, 1);
        }
    }
    path.truncate(confirmed_length);
}

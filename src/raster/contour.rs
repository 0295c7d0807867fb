//! Traces the zero contours of a grid by marching squares.

use glam::Vec2;

use super::Grid;
use crate::error::Result;
use crate::geometry::Paths;
use crate::geometry::polyline::find_runs;

/// Right, down, left and up.
const DIRECTION_OFFSETS: [[isize; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
const LEFT: usize = 2;

/// Returns the contours around the positive cells. Each is clockwise on the screen, and its last point equals its
/// first. Cells outside the grid are not positive: a contour along the border runs half a cell outside it.
pub(crate) fn trace_contours(grid: &Grid<i8>) -> Result<Paths> {
    let (width, height) = (grid.size.width as isize, grid.size.height as isize);
    let value = |[x, y]: [isize; 2]| {
        ((0..width).contains(&x) && (0..height).contains(&y))
            .then(|| f32::from(grid.values[(y * width + x) as usize]))
    };
    let is_inside = |cell| value(cell).is_some_and(|value| value > 0.0);
    let step = |[x, y]: [isize; 2], direction: usize| {
        [x + DIRECTION_OFFSETS[direction % 4][0], y + DIRECTION_OFFSETS[direction % 4][1]]
    };
    // 1 where a contour has crossed a cell's left side.
    let mut visited = Grid::<u8>::zeroed(grid.size)?;
    let mut paths = Paths::default();
    let mut path = Vec::new();
    for y in 0..height {
        let row = grid.row(y);
        for run in find_runs(row.len(), |x| row[x] > 0) {
            if visited.row(y)[run.start] != 0 {
                continue;
            }
            // The state is a positive cell, and the direction of a neighbor that is not positive.
            let start = ([run.start as isize, y], LEFT);
            let (mut cell, mut outward) = start;
            path.clear();
            loop {
                let inner = value(cell).unwrap_or_default();
                let fraction =
                    value(step(cell, outward)).map_or(0.5, |outer| inner / (inner - outer));
                let coordinate = |axis: usize| {
                    cell[axis] as f32 + fraction * DIRECTION_OFFSETS[outward][axis] as f32
                };
                path.push(Vec2::new(coordinate(0), coordinate(1)));
                if path.len() > 1 && (cell, outward) == start {
                    break;
                }
                visited.values[(cell[1] * width + cell[0]) as usize] |= u8::from(outward == LEFT);
                let next = step(cell, outward + 1);
                (cell, outward) = match (is_inside(next), is_inside(step(next, outward))) {
                    (_, true) => (step(next, outward), (outward + 3) % 4),
                    (true, false) => (next, outward),
                    (false, false) => (cell, (outward + 1) % 4),
                };
            }
            paths.push(&path)?;
        }
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn disk_has_one_closed_clockwise_contour_at_its_radius() {
        const CENTER: Vec2 = Vec2::new(15.3, 16.6);
        const RADIUS: f32 = 10.4;
        let signed_distance = Grid::from_fn(Size::new(32, 32), |x, y| {
            (32.0 * (RADIUS - CENTER.distance(Vec2::new(x as f32, y as f32)))).round() as i8
        })
        .unwrap();
        let contours = trace_contours(&signed_distance).unwrap();
        assert_eq!(contours.len(), 1);
        let contour = contours.get(0);
        assert_eq!(contour.first(), contour.last());
        for point in contour {
            assert!((point.distance(CENTER) - RADIUS).abs() < 0.05, "{point} is off the circle");
        }
        // With y down, the shoelace formula is positive for a clockwise contour.
        let area: f32 = contour.array_windows().map(|[a, b]| 0.5 * a.perp_dot(*b)).sum();
        let expected_area = std::f32::consts::PI * RADIUS * RADIUS;
        assert!((area / expected_area - 1.0).abs() < 0.01, "area {area}");
    }
}

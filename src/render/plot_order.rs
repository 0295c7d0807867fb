//! Orders paths to reduce pen-up travel, with a greedy nearest-neighbor tour of their endpoints.

use glam::Vec2;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::error::Result;
use crate::geometry::Paths;
use crate::runtime::Parallelism;

/// A large drawing is split into at most this many horizontal bands, which are ordered in parallel.
const MAX_BAND_COUNT: usize = 4;
const MIN_PATHS_PER_BAND: usize = 8000;
/// No path is joined to a stroke of this many points, since a plotter driver plans a whole stroke at once.
const MAX_JOINED_POINTS: usize = 1000;

/// Reorders and reverses `paths`. Consecutive paths whose endpoints are within `join_distance` pixels are joined.
pub(super) fn order_by_nearest_neighbor(
    paths: &Paths,
    join_distance: Option<f32>,
    parallelism: Parallelism,
) -> Result<Paths> {
    let mut sorted: Vec<_> = paths
        .iter()
        .map(|path| SortablePath { y_sum: path[0].y + path[path.len() - 1].y, points: path })
        .collect();
    sorted.sort_by(|a, b| a.y_sum.total_cmp(&b.y_sum));
    let band_count = (sorted.len() / MIN_PATHS_PER_BAND).clamp(1, MAX_BAND_COUNT);
    let bands: Vec<_> = sorted.chunks(sorted.len().div_ceil(band_count).max(1)).collect();
    let mut ordered = Paths::with_capacity_of(paths)?;
    parallelism.for_each_ordered(
        bands,
        |band| order_band(band, join_distance),
        |band| ordered.extend(&band),
    )?;
    Ok(ordered)
}

struct SortablePath<'a> {
    /// The sum of the y coordinates of the two endpoints.
    y_sum: f32,
    points: &'a [Vec2],
}

/// The tour starts at the first point of `paths[0]`.
fn order_band(paths: &[SortablePath], join_distance: Option<f32>) -> Result<Paths> {
    // Path `i` has the endpoint indices `2 * i` for its first point and `2 * i + 1` for its last.
    let get_endpoint = |index: usize| {
        let points = paths[index / 2].points;
        GeomWithData::new(points[index % 2 * (points.len() - 1)].to_array(), index as u32)
    };
    let mut endpoints = RTree::bulk_load((0..2 * paths.len()).map(get_endpoint).collect());
    let mut ordered = Paths::default();
    let mut stroke = Vec::new();
    let mut pen_position = paths[0].points[0];
    while let Some(nearest) = endpoints.pop_nearest_neighbor(pen_position.to_array()) {
        let index = nearest.data as usize;
        endpoints.remove(&get_endpoint(index ^ 1));
        let should_join = stroke.len() < MAX_JOINED_POINTS
            && join_distance
                .is_some_and(|max| pen_position.distance(Vec2::from(*nearest.geom())) <= max);
        if !should_join && !stroke.is_empty() {
            ordered.push(&stroke)?;
            stroke.clear();
        }
        let start = stroke.len();
        stroke.extend_from_slice(paths[index / 2].points);
        if index % 2 == 1 {
            stroke[start..].reverse();
        }
        pen_position = stroke[stroke.len() - 1];
    }
    ordered.push(&stroke)?;
    Ok(ordered)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Orders shuffled and partly reversed unit segments on the x axis, and returns the x coordinates of each stroke.
    fn order_collinear_segments(join_distance: Option<f32>) -> Vec<Vec<f32>> {
        let mut paths = Paths::default();
        for segment in [[0.0, 1.0], [7.0, 6.0], [3.0, 2.0], [10.0, 11.0], [4.0, 5.0]] {
            paths.push(&segment.map(|x| Vec2::new(x, 0.0))).unwrap();
        }
        let ordered =
            order_by_nearest_neighbor(&paths, join_distance, Parallelism::SERIAL).unwrap();
        ordered.iter().map(|path| path.iter().map(|point| point.x).collect()).collect()
    }

    #[test]
    fn shuffled_collinear_segments_are_ordered_along_the_line() {
        assert_eq!(
            order_collinear_segments(None),
            [[0.0, 1.0], [2.0, 3.0], [4.0, 5.0], [6.0, 7.0], [10.0, 11.0]]
        );
    }

    #[test]
    fn segments_within_the_join_distance_become_one_stroke() {
        let expected = [vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], vec![10.0, 11.0]];
        assert_eq!(order_collinear_segments(Some(1.0)), expected);
    }
}

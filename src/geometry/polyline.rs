//! Storage, simplification and smoothing of polylines. Only correctly rounded operations (`+`, `-`, `*`, `/`, `sqrt`)
//! are used, so every machine gives the same points.

use glam::Vec2;

use crate::error::Result;
use crate::runtime::{allocate_capacity, try_extend, try_reserve};

/// Non-empty polylines, concatenated in one buffer.
#[derive(Default)]
pub(crate) struct Paths {
    pub points: Vec<Vec2>,
    /// The exclusive end of each polyline in `points`.
    ends: Vec<usize>,
}

impl Paths {
    /// Returns an empty collection with capacity for the contents of `other`.
    pub fn with_capacity_of(other: &Self) -> Result<Self> {
        Ok(Self {
            points: allocate_capacity(other.points.len())?,
            ends: allocate_capacity(other.len())?,
        })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> &[Vec2] {
        &self.points
            [index.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[index]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Vec2]> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn push(&mut self, path: &[Vec2]) -> Result<()> {
        try_extend(&mut self.points, path)?;
        try_extend(&mut self.ends, &[self.points.len()])
    }

    pub fn extend(&mut self, other: &Self) -> Result<()> {
        for path in other.iter() {
            self.push(path)?;
        }
        Ok(())
    }

    /// Appends the subset of the points of `path` that stays within `tolerance` of it, by Douglas-Peucker.
    pub fn push_simplified(&mut self, path: &[Vec2], tolerance: f32) -> Result<()> {
        /// A path is simplified in chunks of this many segments, which bounds the recursion depth and the time.
        const CHUNK_SEGMENT_COUNT: usize = 256;
        try_reserve(&mut self.points, path.len())?;
        self.points.push(path[0]);
        for start in (0..path.len()).step_by(CHUNK_SEGMENT_COUNT) {
            let end = path.len().min(start + CHUNK_SEGMENT_COUNT + 1);
            simplify_douglas_peucker(&path[start..end], tolerance, &mut self.points);
        }
        try_extend(&mut self.ends, &[self.points.len()])
    }
}

/// Appends the retained points of `path` to `output`, except the first point. The caller reserves the capacity.
fn simplify_douglas_peucker(path: &[Vec2], tolerance: f32, output: &mut Vec<Vec2>) {
    let [first, inner @ .., last] = path else { return };
    let chord = *last - *first;
    let inverse_length_squared = 1.0 / chord.length_squared().max(1e-12);
    let mut farthest_index = 0;
    let mut max_distance_squared = tolerance * tolerance;
    for (index, point) in inner.iter().enumerate() {
        let offset = point - first;
        let deviation =
            offset - chord * (offset.dot(chord) * inverse_length_squared).clamp(0.0, 1.0);
        if deviation.length_squared() > max_distance_squared {
            farthest_index = index + 1;
            max_distance_squared = deviation.length_squared();
        }
    }
    if farthest_index == 0 {
        return output.push(*last);
    }
    simplify_douglas_peucker(&path[..=farthest_index], tolerance, output);
    simplify_douglas_peucker(&path[farthest_index..], tolerance, output);
}

/// Returns the unit normal of `path` at `index`: the tangent rotated a quarter turn clockwise on the screen.
pub(crate) fn compute_normal(path: &[Vec2], index: usize) -> Vec2 {
    (path[(index + 1).min(path.len() - 1)] - path[index.saturating_sub(1)])
        .normalize_or(Vec2::X)
        .perp()
}

/// Applies the low-pass filter [0.3, 0.4, 0.3] `iteration_count` times. The first and last values are unchanged.
pub(crate) fn smooth_values<T>(values: &mut [T], iteration_count: usize)
where
    T: Copy + std::ops::Add<Output = T> + std::ops::Mul<f32, Output = T>,
{
    for _ in 0..iteration_count {
        let Some(mut previous) = values.first().copied() else { return };
        for index in 1..values.len() - 1 {
            let current = values[index];
            values[index] = (previous + values[index + 1]) * 0.3 + current * 0.4;
            previous = current;
        }
    }
}

/// Returns the maximal ranges of indices in `0..count` for which `predicate` is true.
pub(crate) fn find_runs(
    count: usize,
    predicate: impl Fn(usize) -> bool,
) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut cursor = 0;
    std::iter::from_fn(move || {
        let start = (cursor..count).find(|&index| predicate(index))?;
        cursor = (start..count).find(|&index| !predicate(index)).unwrap_or(count);
        Some(start..cursor)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simplify_path(path: &[Vec2], tolerance: f32) -> Vec<Vec2> {
        let mut paths = Paths::default();
        paths.push_simplified(path, tolerance).unwrap();
        paths.get(0).to_vec()
    }

    #[test]
    fn douglas_peucker_keeps_only_points_beyond_tolerance() {
        // An L whose corner is 2.83 from the diagonal. Its legs have deviations of 0.1 and 0.3.
        let path = [[0.0, 0.0], [2.0, 0.1], [4.0, 0.0], [4.3, 2.0], [4.0, 4.0]].map(Vec2::from);
        assert_eq!(simplify_path(&path, 0.09), path);
        assert_eq!(simplify_path(&path, 0.29), [path[0], path[2], path[3], path[4]]);
        assert_eq!(simplify_path(&path, 0.31), [path[0], path[2], path[4]]);
        assert_eq!(simplify_path(&path, 2.9), [path[0], path[4]]);
    }

    #[test]
    fn douglas_peucker_keeps_corners_of_closed_path() {
        let path = [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0], [0.0, 0.0]]
            .map(Vec2::from);
        assert_eq!(simplify_path(&path, 0.1), [path[0], path[2], path[3], path[4], path[5]]);
    }
}

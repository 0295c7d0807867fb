//! [`Streamline`]: the centre line of one hatch line, with the state that it keeps between tracked frames.

use std::ops::Range;

use glam::Vec2;

use crate::error::Result;
use crate::math::lerp;
use crate::runtime::try_copy;

/// An appended point must be further than this beyond the tip, along its tangent.
const MIN_JOIN_ADVANCE_SAMPLES: f32 = 0.5;

pub(super) struct Streamline {
    /// The vertices of the polyline, about one sample apart.
    pub points: Vec<Vec2>,
    /// Seeds the random values of this streamline. It is assigned when the streamline is first inked.
    pub noise_key: Option<u32>,
    /// How each point was last inked, or `None` for a point added since. It is empty until a tracked frame inks the line.
    pub ink_states: Vec<Option<InkState>>,
}

#[derive(Clone, Copy)]
pub(super) struct InkState {
    /// The target width, in nibs.
    pub width: f32,
    /// The width modulation, from -1 (a break in the line) to 1 (the widest).
    pub accent: f32,
}

impl Streamline {
    pub const MIN_POINT_COUNT: usize = 3;
    /// A streamline stops growing and joining at this length.
    pub const MAX_POINT_COUNT: usize = 2000;

    pub fn new(points: &[Vec2]) -> Result<Self> {
        let points = try_copy(points)?;
        Ok(Self { points, noise_key: None, ink_states: Vec::new() })
    }

    /// Returns a streamline with the points in `range`, and their state.
    pub fn copy_range(&self, range: Range<usize>) -> Result<Self> {
        let ink_states = self.ink_states.get(range.clone()).unwrap_or_default().into();
        Ok(Self { noise_key: self.noise_key, ink_states, ..Self::new(&self.points[range])? })
    }

    /// Returns the first or the last point, and the outward unit tangent there.
    pub fn get_tip(&self, is_last: bool) -> (Vec2, Vec2) {
        let [tip, inner] =
            [0, 2].map(|offset| self.points[self.get_index_from_tip(is_last, offset)]);
        (tip, (tip - inner).normalize_or(Vec2::X))
    }

    /// Returns the index that is `offset` points inwards from the first or the last point.
    pub fn get_index_from_tip(&self, is_last: bool, offset: usize) -> usize {
        if is_last { self.points.len() - 1 - offset } else { offset }
    }

    /// Reverses the point order. Points that were pushed without an ink state get `None`.
    pub fn reverse(&mut self) {
        if !self.ink_states.is_empty() {
            self.ink_states.resize(self.points.len(), None);
            self.ink_states.reverse();
        }
        self.points.reverse();
    }

    /// Moves the points of `other`, which starts near the last point, to the end. Points that overlap this
    /// streamline are dropped, and a gap is interpolated.
    pub fn append(&mut self, other: &mut Self) {
        let (tip, tangent) = self.get_tip(true);
        let other_points = std::mem::take(&mut other.points);
        let Some(start) = other_points
            .iter()
            .position(|&point| (point - tip).dot(tangent) > MIN_JOIN_ADVANCE_SAMPLES)
        else {
            return;
        };
        let step_count = (tip.distance(other_points[start]) + 0.5) as usize;
        self.points.extend(
            (1..step_count)
                .map(|step| tip.lerp(other_points[start], step as f32 / step_count as f32)),
        );
        if !other.ink_states.is_empty() {
            self.ink_states.resize(self.points.len(), None);
            self.ink_states.extend(&other.ink_states[start..]);
        }
        self.points.extend(&other_points[start..]);
    }

    /// Resamples the points if they are no longer about one sample apart. Returns `None` if too few remain.
    pub fn resample_if_uneven(mut self) -> Option<Self> {
        /// In square samples. The first and the last segment are exempt.
        const SQUARED_SEGMENT_LENGTH_RANGE: Range<f32> = 0.3..1.8;
        let is_uneven = |segment: &[Vec2]| {
            !SQUARED_SEGMENT_LENGTH_RANGE.contains(&segment[0].distance_squared(segment[1]))
        };
        if self.points.get(1..self.points.len() - 1)?.windows(2).any(is_uneven) {
            self.resample();
        }
        (self.points.len() >= Self::MIN_POINT_COUNT).then_some(self)
    }

    fn resample(&mut self) {
        let segment_lengths = self.points.windows(2).map(|segment| segment[0].distance(segment[1]));
        let total_length: f32 = segment_lengths.clone().sum();
        let step = total_length / total_length.round().max(1.0);
        let mut points = Vec::new();
        let mut ink_states = Vec::new();
        // The distance of the next output point from the start of the current segment.
        let mut offset = 0.0;
        for (index, length) in segment_lengths.enumerate() {
            while offset < length && (points.len() as f32 + 0.5) * step < total_length {
                let fraction = offset / length;
                points.push(self.points[index].lerp(self.points[index + 1], fraction));
                let states = self.ink_states[index].zip(self.ink_states[index + 1]);
                ink_states.push(states.map(|(start, end)| InkState {
                    width: lerp(start.width, end.width, fraction),
                    accent: lerp(start.accent, end.accent, fraction),
                }));
                offset += step;
            }
            offset -= length;
        }
        points.extend(self.points.last());
        ink_states.extend(self.ink_states.last());
        self.points = points;
        self.ink_states = ink_states;
    }
}

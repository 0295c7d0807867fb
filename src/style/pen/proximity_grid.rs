//! A spatial index of one layer's streamlines, for measuring the distance from a point to its neighbours.

use glam::Vec2;

use crate::error::Result;
use crate::geometry::Size;
use crate::math::round_to_i32;
use crate::raster::Grid;

/// The fixed-point scale of a stored offset.
const SUBDIVISIONS_PER_SAMPLE: f32 = 16.0;
/// The probes keep this distance from both ends of the interval that they test.
const CLEARANCE_PROBE_INSET_SAMPLES: f32 = 0.3;
/// A stored point that is nearer than this to the query belongs to the query's own streamline.
const SELF_DISTANCE_SAMPLES: f32 = 0.45;
const MAX_NEIGHBOR_DISTANCE_SPACINGS: f32 = 2.1;
/// A neighbour that is found one spacing away, and is nearer than this, is accepted without a search.
const MAX_EXPECTED_DISTANCE_SPACINGS: f32 = 1.2;
/// The distances between probes. A streamline occupies a band two cells wide, so these cannot step over one.
const NEIGHBOR_PROBE_STEP_SAMPLES: f32 = 1.3;
const CLEARANCE_PROBE_STEP_SAMPLES: f32 = 1.4;

pub(super) struct ProximityGrid {
    /// A cell within one sample of a streamline stores the nearest point, and any other is 0. From the highest bit
    /// down: 6 bits of closeness, so that `max` selects the nearest, then 5 bits each of the x and y offsets.
    cells: Grid<u16>,
    /// The position of the first cell, in samples.
    origin: [isize; 2],
}

impl ProximityGrid {
    /// Returns an empty grid for a fine grid of `size`, with a margin of two cells.
    pub fn new(size: Size) -> Result<Self> {
        Ok(Self {
            cells: Grid::zeroed(Size::new(size.width + 4, size.height + 4))?,
            origin: [-2; 2],
        })
    }

    pub fn clear(&mut self) {
        self.cells.values.fill(0);
    }

    /// Returns a copy of the square of `side` samples whose top-left sample is `origin`.
    pub fn copy_window(&self, origin: [isize; 2], side: usize) -> Result<Self> {
        let offset = [0, 1].map(|axis| origin[axis] - self.origin[axis]);
        Ok(Self { cells: self.cells.copy_window(offset, Size::new(side, side), 0)?, origin })
    }

    pub fn paste_window(&mut self, window: &Self) {
        self.cells.paste(&window.cells, [0, 1].map(|axis| window.origin[axis] - self.origin[axis]));
    }

    #[inline(always)]
    fn to_local(&self, position: Vec2) -> Vec2 {
        position - Vec2::new(self.origin[0] as f32, self.origin[1] as f32)
    }

    /// Adds a streamline, whose `points` must be about one sample apart.
    pub fn insert(&mut self, points: &[Vec2]) {
        let Size { width, height } = self.cells.size;
        for point in points {
            let [x, y] =
                (self.to_local(*point) * SUBDIVISIONS_PER_SAMPLE).to_array().map(round_to_i32);
            let (column, row) = ((x >> 4) as usize, (y >> 4) as usize);
            if column >= width - 1 || row >= height - 1 {
                continue;
            }
            let encode_entry = |column_offset: i32, row_offset: i32| {
                let (x, y) = ((x & 15) - 16 * column_offset, (y & 15) - 16 * row_offset);
                ((63 - (x * x + y * y) / 16) << 10 | (x + 16) << 5 | (y + 16)) as u16
            };
            let cells = &mut self.cells.values[row * width + column..][..width + 2];
            cells[0] = cells[0].max(encode_entry(0, 0));
            cells[1] = cells[1].max(encode_entry(1, 0));
            cells[width] = cells[width].max(encode_entry(0, 1));
            cells[width + 1] = cells[width + 1].max(encode_entry(1, 1));
        }
    }

    /// Returns the signed distance along `direction` from `position` to the point that the cell at `probe` stores.
    /// Both positions are local.
    #[inline(always)]
    fn probe_distance(&self, position: Vec2, probe: Vec2, direction: Vec2) -> Option<f32> {
        let (column, row) = (round_to_i32(probe.x), round_to_i32(probe.y));
        let width = self.cells.size.width;
        let index = (row as usize).wrapping_mul(width).wrapping_add(column as usize);
        let entry = *self.cells.values.get(index)?;
        (entry != 0 && (column as usize) < width).then(|| {
            let fixed_offset = Vec2::new((entry >> 5 & 31).into(), (entry & 31).into());
            let offset = fixed_offset * (1.0 / SUBDIVISIONS_PER_SAMPLE) - 1.0;
            (Vec2::new(column as f32, row as f32) + offset - position).dot(direction)
        })
    }

    /// Returns the distance from `position` to the next streamline in `direction`, which is a normal of the layer.
    /// Probes at `spacing` first, and then outwards up to `MAX_NEIGHBOR_DISTANCE_SPACINGS`.
    #[inline(always)]
    pub fn find_neighbor_distance(
        &self,
        position: Vec2,
        direction: Vec2,
        spacing: f32,
    ) -> Option<f32> {
        let position = self.to_local(position);
        let max_distance = MAX_NEIGHBOR_DISTANCE_SPACINGS * spacing;
        let expected = self.probe_distance(position, position + direction * spacing, direction);
        if expected.is_some_and(|distance| distance < MAX_EXPECTED_DISTANCE_SPACINGS * spacing) {
            return expected;
        }
        let mut offset = NEIGHBOR_PROBE_STEP_SAMPLES;
        while offset < max_distance + 0.5 {
            if let Some(distance) =
                self.probe_distance(position, position + direction * offset, direction)
                && distance > SELF_DISTANCE_SAMPLES
            {
                return Some(distance);
            }
            offset += NEIGHBOR_PROBE_STEP_SAMPLES;
        }
        None
    }

    /// Returns whether no streamline is within `clearance` samples of `position`, along `normal` in either direction.
    #[inline(always)]
    pub fn is_clear(&self, position: Vec2, normal: Vec2, clearance: f32) -> bool {
        let position = self.to_local(position);
        let is_occupied = |offset: f32| {
            self.probe_distance(position, position + normal * offset, normal)
                .is_some_and(|distance| distance.abs() < clearance)
        };
        let mut offset = clearance - CLEARANCE_PROBE_INSET_SAMPLES;
        while offset > CLEARANCE_PROBE_INSET_SAMPLES {
            if is_occupied(offset) || is_occupied(-offset) {
                return false;
            }
            offset -= CLEARANCE_PROBE_STEP_SAMPLES;
        }
        !is_occupied(0.0)
    }
}

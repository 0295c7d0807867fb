//! Fills a layer with evenly spaced streamlines, by the method of Jobard and Lefer. A streamline is traced until it
//! comes too close to another, and adds seeds for the next ones on both sides.
//!
//! The work is split into tiles. A streamline leaves its tile by less than half a tile, so tiles that are not adjacent
//! run in parallel. Four phases of those cover the image, with the same result at any thread count.

use std::collections::VecDeque;

use glam::Vec2;

use crate::error::Result;
use crate::geometry::polyline::compute_normal;
use crate::math::lerp;
use crate::math::noise::{self, hash, hash_to_unit_float};
use crate::runtime::Parallelism;
use crate::style::pen::layer::Layer;
use crate::style::pen::proximity_grid::ProximityGrid;
use crate::style::pen::streamline::Streamline;
use crate::style::pen::tracing::{
    MAX_DRIFT_FREE_LENGTH_SAMPLES, MIN_DRIFT_FREE_LENGTH_SAMPLES, TraceLimits, extend_streamline,
};

/// In samples. An index within a tile must fit in the low 14 bits of the sort key in `list_fallback_seeds`.
const TILE_SIZE: usize = 128;
/// Bounds the memory, since each tile in progress has a copy of a window of the proximity grid.
const MAX_PENDING_TILES_PER_THREAD: usize = 8;
/// How far a streamline may leave its tile. The limit varies with noise, and each streamline adds a random jitter, so
/// that no seam is visible.
const MIN_OVERHANG_SAMPLES: f32 = 2.0;
const MAX_OVERHANG_SAMPLES: f32 = 38.0;
const OVERHANG_WAVELENGTH_SAMPLES: f32 = 36.0;
const MAX_OVERHANG_JITTER_SAMPLES: f32 = 14.0;
/// The clearance that a seed needs.
const SEED_CLEARANCE_SPACINGS: f32 = 0.68;
/// The range of the random [`TraceLimits::clearance`] of a new streamline.
const MIN_LINE_CLEARANCE_SPACINGS: f32 = 0.54;
const MAX_LINE_CLEARANCE_SPACINGS: f32 = 0.66;
/// A seed is centred between two neighbours that are less than this apart.
const MAX_CENTERED_GAP_SPACINGS: f32 = 2.5;
/// The interval between the seeds beside a streamline.
const SEED_STRIDE_POINTS: usize = 8;

/// Returns the new streamlines of each tile, and inserts them into `proximity`.
pub(super) fn seed_streamlines(
    layer: &Layer,
    proximity: &mut ProximityGrid,
    parallelism: Parallelism,
) -> Result<Vec<Vec<Streamline>>> {
    let tiles = layer.cells.size.div_ceil(TILE_SIZE);
    let mut batches = Vec::new();
    // For each tile, the seeds that streamlines of adjacent tiles have put in it.
    let mut incoming_seeds = vec![Vec::new(); tiles.pixel_count()];
    for phase in 0..4 {
        let phase_tiles: Vec<_> = (0..tiles.pixel_count())
            .map(|index| [index % tiles.width, index / tiles.width])
            .filter(|[x, y]| x % 2 + 2 * (y % 2) == phase)
            .collect();
        for chunk in phase_tiles.chunks(MAX_PENDING_TILES_PER_THREAD * parallelism.thread_count()) {
            let filled_tiles = parallelism.map(chunk, |&[x, y]| {
                let seeds = &incoming_seeds[y * tiles.width + x];
                Tile::fill(layer, [x, y], proximity, seeds)
            })?;
            for tile in filled_tiles.into_iter().flatten() {
                proximity.paste_window(&tile.proximity);
                for seed in tile.outgoing_seeds {
                    let [x, y] =
                        (seed + 0.5).to_array().map(|coordinate| coordinate as usize / TILE_SIZE);
                    let index = y.min(tiles.height - 1) * tiles.width + x.min(tiles.width - 1);
                    incoming_seeds[index].push(seed);
                }
                batches.push(tile.lines);
            }
        }
    }
    Ok(batches)
}

/// Returns a lattice of the traceable positions in the tile at (`left`, `top`), for use when the seed queue is empty.
/// They are sorted by spacing, so the darkest come first, and then randomly.
fn list_fallback_seeds(layer: &Layer, [left, top]: [usize; 2]) -> Vec<Vec2> {
    let size = layer.cells.size;
    // From the highest bit down: 4 bits of spacing, 14 random bits, and 14 bits of index within the tile.
    let mut sort_keys = Vec::new();
    for y in (top..size.height.min(top + TILE_SIZE)).step_by(2) {
        for x in (left + y * 3 / 2 % 7..size.width.min(left + TILE_SIZE)).step_by(7) {
            let index = y * size.width + x;
            let cell = layer.cells.values[index];
            if cell.is_traceable() && layer.is_mobile(Vec2::new(x as f32, y as f32)) {
                let priority = (cell.spacing().min(15.0) as u32) << 28
                    | hash(layer.seed, index as u32) >> 18 << 14;
                sort_keys.push(priority | ((y - top) * TILE_SIZE + x - left) as u32);
            }
        }
    }
    sort_keys.sort_unstable();
    sort_keys
        .into_iter()
        .map(|key| key as usize % (TILE_SIZE * TILE_SIZE))
        .map(|index| Vec2::new((left + index % TILE_SIZE) as f32, (top + index / TILE_SIZE) as f32))
        .collect()
}

struct Tile<'a> {
    layer: &'a Layer<'a>,
    center: Vec2,
    /// A window of the layer's grid, with a margin of half a tile.
    proximity: ProximityGrid,
    /// The state of the counter-based random number generator.
    random_counter: u32,
    lines: Vec<Streamline>,
    /// Seeds that lie in other tiles.
    outgoing_seeds: Vec<Vec2>,
}

impl<'a> Tile<'a> {
    /// Traces the streamlines of the tile at `tile_position`, in tiles. Returns `None` if it has no fallback seed.
    fn fill(
        layer: &'a Layer,
        tile_position: [usize; 2],
        layer_proximity: &ProximityGrid,
        incoming_seeds: &[Vec2],
    ) -> Result<Option<Self>> {
        let origin = tile_position.map(|coordinate| coordinate * TILE_SIZE);
        let mut fallback_seeds = list_fallback_seeds(layer, origin).into_iter().peekable();
        if fallback_seeds.peek().is_none() {
            return Ok(None);
        }
        let window_origin = origin.map(|coordinate| coordinate as isize - TILE_SIZE as isize / 2);
        let mut tile = Self {
            layer,
            center: Vec2::from(origin.map(|coordinate| (coordinate + TILE_SIZE / 2) as f32)) - 0.5,
            proximity: layer_proximity.copy_window(window_origin, 2 * TILE_SIZE)?,
            random_counter: hash(origin[0] as u32, origin[1] as u32),
            lines: Vec::new(),
            outgoing_seeds: Vec::new(),
        };
        let mut seeds: VecDeque<_> = incoming_seeds.iter().copied().collect();
        let mut points = Vec::new();
        while let Some(candidate) = seeds.pop_front().or_else(|| fallback_seeds.next()) {
            let Some(seed) = tile.adjust_seed(candidate) else { continue };
            if !tile.trace_streamline(seed, &mut points) {
                continue;
            }
            tile.proximity.insert(&points);
            tile.lines.push(Streamline::new(&points)?);
            for side in [-1.0, 1.0] {
                let compute_side_seed = |index: usize| {
                    let spacing = layer.cells.sample_nearest(points[index]).spacing();
                    points[index] + compute_normal(&points, index) * (side * spacing)
                };
                // The next streamline starts directly beside this one, so that they form parallel groups.
                seeds.push_front(compute_side_seed(points.len() / 2));
                seeds.extend((1..points.len()).step_by(SEED_STRIDE_POINTS).map(compute_side_seed));
            }
        }
        Ok(Some(tile))
    }

    fn generate_random(&mut self, min: f32, max: f32) -> f32 {
        self.random_counter = self.random_counter.wrapping_add(1);
        lerp(min, max, hash_to_unit_float(hash(self.layer.seed, self.random_counter)))
    }

    /// Returns the Chebyshev distance of `position` outside the tile, which is negative inside it.
    fn compute_overhang(&self, position: Vec2) -> f32 {
        (position - self.center).abs().max_element() - 0.5 * TILE_SIZE as f32
    }

    fn exceeds_overhang_limit(&self, position: Vec2, jitter: f32) -> bool {
        let sample_noise = || {
            noise::sample_value_noise(
                self.layer.seed,
                (position + 1.0) / OVERHANG_WAVELENGTH_SAMPLES,
            )
        };
        let overhang = self.compute_overhang(position) - jitter;
        overhang > MIN_OVERHANG_SAMPLES
            && overhang > lerp(MIN_OVERHANG_SAMPLES, MAX_OVERHANG_SAMPLES, sample_noise())
    }

    /// Returns `seed` moved onto the guide, or else to one spacing from its nearest neighbour or to the middle between
    /// two. Returns `None` if no streamline may start there. A seed outside the tile is added to `outgoing_seeds`.
    fn adjust_seed(&mut self, seed: Vec2) -> Option<Vec2> {
        let context = &self.layer.context;
        let cell = self.layer.cells.sample_nearest(seed);
        if !cell.is_traceable()
            || context.compute_border_distance(seed) < 0.0
            || !self.layer.is_mobile(seed)
        {
            return None;
        }
        if self.compute_overhang(seed) > 0.0 {
            self.outgoing_seeds.push(seed);
            return None;
        }
        let normal = self.layer.directions.sample_nearest(context.convert_to_nodes(seed)).perp();
        let spacing = cell.spacing();
        if let Some(offset) = self.layer.compute_guide_offset(seed, normal) {
            let seed = context.clamp_to_image(seed + normal * offset);
            return self
                .proximity
                .is_clear(seed, normal, SEED_CLEARANCE_SPACINGS * spacing)
                .then_some(seed);
        }
        if !self.proximity.is_clear(seed, normal, SEED_CLEARANCE_SPACINGS * spacing) {
            return None;
        }
        let neighbor_distances = [-normal, normal]
            .map(|direction| self.proximity.find_neighbor_distance(seed, direction, spacing));
        let shift = match neighbor_distances {
            [Some(left), Some(right)] if left + right < MAX_CENTERED_GAP_SPACINGS * spacing => {
                0.5 * (right - left)
            }
            [Some(left), right] if right.is_none_or(|right| left < right) => spacing - left,
            [_, Some(right)] => right - spacing,
            _ => 0.0,
        };
        Some(context.clamp_to_image(seed + normal * shift))
    }

    /// Replaces `points` with the streamline through `seed`, and returns whether it is long enough to keep.
    fn trace_streamline(&mut self, seed: Vec2, points: &mut Vec<Vec2>) -> bool {
        let layer @ Layer { context, cells, directions, .. } = self.layer;
        let tangent =
            layer.sample_direction(seed, directions.sample_nearest(context.convert_to_nodes(seed)));
        let clearance =
            self.generate_random(MIN_LINE_CLEARANCE_SPACINGS, MAX_LINE_CLEARANCE_SPACINGS);
        let overhang_jitter = self.generate_random(0.0, MAX_OVERHANG_JITTER_SAMPLES);
        let drift_free_length =
            self.generate_random(MIN_DRIFT_FREE_LENGTH_SAMPLES, MAX_DRIFT_FREE_LENGTH_SAMPLES);
        let seed_spacing = cells.sample_nearest(seed).spacing();
        let limits = TraceLimits { clearance, drift_free_length, seed_spacing };
        let is_out_of_bounds = |position| self.exceeds_overhang_limit(position, overhang_jitter);
        points.clear();
        points.push(seed);
        let mut overlap_length =
            extend_streamline(layer, &self.proximity, tangent, limits, is_out_of_bounds, points);
        points.reverse();
        overlap_length +=
            extend_streamline(layer, &self.proximity, -tangent, limits, is_out_of_bounds, points);
        points.len() as f32 - overlap_length >= layer.compute_min_length(seed_spacing)
    }
}

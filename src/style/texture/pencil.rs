//! Generates the built-in textures: pencil strokes on paper with a grain.
//!
//! They are generated at the tile's size, so resampling does not blur them. Strokes wrap at the edges, so the
//! textures tile seamlessly. Each texture adds strokes to the previous one, as in a tonal art map.

use std::sync::OnceLock;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::math::noise::{self, hash, hash_to_unit_float};
use crate::math::{lerp, round_to_i32, smoothstep};
use crate::runtime::simd::get_simd_level;

const MIN_SIDE_PIXELS: usize = 24;
const MAX_SIDE_PIXELS: usize = 2048;
/// The pitch is the perpendicular distance between two adjacent lines of strokes.
const MIN_PITCH_PIXELS: f32 = 4.5;
const MAX_LINES_PER_TILE: f32 = 64.0;
/// The period of the paper's grain, in both directions.
const GRAIN_PERIOD_PIXELS: usize = 128;
const GRAIN_SEED: u32 = 7;
/// A cell of the grain's noise is the pitch divided by this, and at least one pixel.
const GRAIN_CELLS_PER_PITCH: f32 = 10.0;
/// The largest fraction of the light that one stroke absorbs.
const MAX_STROKE_OPACITY: f32 = 0.93;
/// The pixels of a stroke that are drawn together, in a loop that vectorizes.
const LANE_COUNT: usize = 16;

/// How much graphite the paper accepts, from 0 to 1. The last `LANE_COUNT` values repeat the first.
type GrainRow = [f32; GRAIN_PERIOD_PIXELS + LANE_COUNT];

/// Approximately parallel strokes over the whole tile.
struct HatchLayer {
    /// The lightest texture that has this layer: 0 for light, 1 for medium and 2 for heavy.
    tone_index: usize,
    /// Columns per row.
    slope: f32,
    /// The offset of the lines as a fraction of the pitch, to interleave them with those of another layer.
    phase: f32,
    /// The probability that a stroke is drawn.
    density: f32,
    /// The stroke width, as a fraction of the pitch.
    width: f32,
    pressure: f32,
}

#[rustfmt::skip]
const HATCH_LAYERS: [HatchLayer; 6] = [
    HatchLayer { tone_index: 0, slope: -0.8, phase: 0.5, density: 0.4, width: 0.2, pressure: 0.3 },
    HatchLayer { tone_index: 1, slope: -0.8, phase: 0.0, density: 1.0, width: 0.42, pressure: 1.15 },
    HatchLayer { tone_index: 1, slope: 1.5, phase: 0.0, density: 1.0, width: 0.3, pressure: 0.75 },
    HatchLayer { tone_index: 2, slope: 1.5, phase: 0.5, density: 1.0, width: 0.5, pressure: 1.1 },
    HatchLayer { tone_index: 2, slope: -0.15, phase: 0.0, density: 1.0, width: 0.45, pressure: 1.0 },
    HatchLayer { tone_index: 2, slope: -3.0, phase: 0.0, density: 1.0, width: 0.45, pressure: 0.9 },
];

/// The cumulative factors of the paper's brightness in the light, medium and heavy texture. Without them, white gaps
/// in a dark area would make the tiling visible.
const PAPER_BRIGHTNESS_FACTORS: [f32; 3] = [1.0, 0.94, 0.55];

/// A slightly curved stroke, whose pressure rises quickly and falls slowly. Lengths are in pixels.
struct Stroke {
    top: f32,
    height: f32,
    /// The column at `top`, without the curvature.
    start_x: f32,
    /// Columns per row.
    slope: f32,
    /// The horizontal displacement of the middle from the chord.
    sagitta: f32,
    /// Perpendicular to the stroke.
    width: f32,
    /// Converts a perpendicular distance to a horizontal one.
    horizontal_scale: f32,
    pressure: f32,
    /// Added to the row index of the grain, so that overlapping strokes have different grain.
    grain_offset: usize,
}

/// The light, medium and heavy texture. The first thread that needs a row renders it.
pub(super) struct PencilTextures {
    pub side_length: usize,
    /// The strokes that each texture adds to the previous one.
    strokes: [Vec<Stroke>; 3],
    grain: Vec<GrainRow>,
    row_cache: Vec<OnceLock<Vec<u8>>>,
}

impl PencilTextures {
    /// `side_length` is clamped to `MIN_SIDE_PIXELS..=MAX_SIDE_PIXELS`.
    pub fn new(side_length: usize) -> Self {
        let side_length = side_length.clamp(MIN_SIDE_PIXELS, MAX_SIDE_PIXELS);
        let pitch = (side_length as f32 / MAX_LINES_PER_TILE).max(MIN_PITCH_PIXELS);
        let mut strokes = <[Vec<Stroke>; 3]>::default();
        for (layer, seed) in HATCH_LAYERS.iter().zip(0..) {
            layer.generate_strokes(seed, side_length as f32, pitch, &mut strokes[layer.tone_index]);
        }
        let row_cache = vec![OnceLock::new(); side_length];
        Self { side_length, strokes, grain: generate_grain(pitch), row_cache }
    }

    /// Returns row `y` of the light, the medium and the heavy texture, concatenated.
    pub fn get_rows(&self, y: usize) -> &[u8] {
        self.row_cache[y]
            .get_or_init(|| dispatch!(get_simd_level(), simd => render_rows(simd, self, y)))
    }
}

/// Returns one period of value noise.
fn generate_grain(pitch: f32) -> Vec<GrainRow> {
    let period = GRAIN_PERIOD_PIXELS as f32;
    let cell_count = (period / (pitch / GRAIN_CELLS_PER_PITCH).max(1.0)).round();
    let to_cells = |pixel: usize| (pixel % GRAIN_PERIOD_PIXELS) as f32 * cell_count / period;
    let sample_noise = |x, y| {
        noise::sample_periodic_noise(GRAIN_SEED, [to_cells(x), to_cells(y)], cell_count as u32)
    };
    (0..GRAIN_PERIOD_PIXELS).map(|y| std::array::from_fn(|x| sample_noise(x, y))).collect()
}

impl HatchLayer {
    /// Appends to `strokes`. The textures depend on the order of the calls of `sample_uniform`.
    fn generate_strokes(&self, seed: u32, side_length: f32, pitch: f32, strokes: &mut Vec<Stroke>) {
        let mut sample_count = 0;
        let mut sample_uniform = |min, max| {
            sample_count += 1;
            lerp(min, max, hash_to_unit_float(hash(seed, sample_count)))
        };
        let horizontal_scale = (1.0 + self.slope * self.slope).sqrt();
        // A tile is a whole number of lines wide, and a line shifts by a whole number of lines over the tile's
        // height. Each line therefore continues as another at the edge.
        let line_count = (side_length / pitch / horizontal_scale).round();
        let line_slope = (self.slope * line_count).round() / line_count;
        for line_index in 0..line_count as usize {
            let length_in_pitches = sample_uniform(11.0, 19.0);
            let stroke_count =
                (side_length * horizontal_scale / pitch / length_in_pitches).round().max(2.0);
            let first_center_y = sample_uniform(0.0, side_length);
            for stroke_index in 0..stroke_count as usize {
                let stroke_position = stroke_index as f32 + sample_uniform(-0.1, 0.1);
                let center_y = first_center_y + stroke_position * side_length / stroke_count;
                let line_position = line_index as f32 + self.phase + sample_uniform(-0.12, 0.12);
                let center_x = line_position * side_length / line_count + line_slope * center_y;
                let height = side_length / stroke_count * sample_uniform(1.05, 1.3);
                let slope =
                    line_slope + sample_uniform(-0.02, 0.02) * horizontal_scale * horizontal_scale;
                let stroke = Stroke {
                    top: (center_y - 0.5 * height).rem_euclid(side_length),
                    height,
                    start_x: center_x - 0.5 * height * slope,
                    slope,
                    sagitta: sample_uniform(-0.1, 0.35) * pitch * horizontal_scale,
                    width: self.width * pitch * sample_uniform(0.8, 1.2),
                    horizontal_scale,
                    pressure: self.pressure * sample_uniform(0.7, 1.15),
                    grain_offset: sample_uniform(0.0, GRAIN_PERIOD_PIXELS as f32) as usize,
                };
                if sample_uniform(0.0, 1.0) < self.density {
                    strokes.push(stroke);
                }
            }
        }
    }
}

#[simd]
fn render_rows<S: Simd>(_: S, textures: &PencilTextures, y: usize) -> Vec<u8> {
    let side_length = textures.side_length;
    // Strokes continue past the right edge, into a second tile that is then multiplied into the first.
    let mut transmittance = vec![1f32; 2 * side_length + LANE_COUNT];
    let mut rows = vec![0; 3 * side_length];
    let mut paper_level = 255.0;
    for ((strokes, row), brightness_factor) in textures
        .strokes
        .iter()
        .zip(rows.chunks_exact_mut(side_length))
        .zip(PAPER_BRIGHTNESS_FACTORS)
    {
        for stroke in strokes {
            let wrap_offset = if (y as f32) < stroke.top { side_length as f32 } else { 0.0 };
            let y_from_top = y as f32 - stroke.top + wrap_offset;
            if y_from_top < stroke.height {
                let grain = &textures.grain[(y + stroke.grain_offset) % GRAIN_PERIOD_PIXELS];
                stroke.draw_row(y_from_top, grain, side_length, &mut transmittance);
            }
        }
        paper_level *= brightness_factor;
        for ((texel, direct), wrapped) in
            row.iter_mut().zip(&transmittance).zip(&transmittance[side_length..])
        {
            *texel = round_to_i32(direct * wrapped * paper_level) as u8;
        }
    }
    rows
}

impl Stroke {
    /// Multiplies `transmittance` by the stroke's, in the row that is `y_from_top` below `self.top`.
    #[inline(always)]
    fn draw_row(
        &self,
        y_from_top: f32,
        grain: &GrainRow,
        side_length: usize,
        transmittance: &mut [f32],
    ) {
        let t = y_from_top / self.height;
        // Tapers both ends: where it is 0, the width is scaled by 0.45 and the pressure by 0.35.
        let envelope = smoothstep(-0.04, 0.1, t) * smoothstep(1.08, 0.6, t);
        let half_width =
            (0.5 * self.width * (0.45 + 0.55 * envelope) + 0.5) * self.horizontal_scale;
        // The parabola has a mean of about zero, so the stroke stays centered on its line.
        let curve_offset = self.sagitta * (4.0 * t * (1.0 - t) - 0.67);
        let left = self.start_x + self.slope * y_from_top + curve_offset - half_width;
        // Wraps `left` into the first tile.
        let left =
            left - (round_to_i32(left / side_length as f32 - 0.5) * side_length as i32) as f32;
        let pressure = self.pressure * (0.35 + 0.65 * envelope);
        let edge_sharpness = 1.0 / (self.horizontal_scale * (0.22 * self.width).max(1.0));
        for start in (left as usize..(left + 2.0 * half_width) as usize + 1).step_by(LANE_COUNT) {
            let transmittance = &mut transmittance[start..][..LANE_COUNT];
            let grain = &grain[start % GRAIN_PERIOD_PIXELS..][..LANE_COUNT];
            let offset = start as f32 - left - half_width;
            let mut factors = [0.0; LANE_COUNT];
            for (lane, factor) in factors.iter_mut().enumerate() {
                let distance = (offset + lane as f32).abs();
                let ink_coverage = ((half_width - distance) * edge_sharpness).clamp(0.0, 1.0);
                // The paper grain modulates the opacity, by a factor from 0.3 to 1.15.
                let opacity = ink_coverage * pressure * (0.3 + 0.85 * grain[lane]);
                *factor = 1.0 - opacity.clamp(0.0, MAX_STROKE_OPACITY);
            }
            for (transmittance, factor) in transmittance.iter_mut().zip(factors) {
                *transmittance *= factor;
            }
        }
    }
}

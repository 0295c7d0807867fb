//! The CPU version of `shaders/engrave.wgsl`, with identical results. The shader documents the functions that both
//! have.

use super::plate::{Plate, PlateGrid};
use crate::backend::{CpuKernel, MAX_SPAN_WIDTH, Span};
use crate::error::Result;
use crate::geometry::Area;
use crate::raster::compute_luma;
use crate::runtime::{TryMapArray, allocate_zeroed, vectorized};

const FULL_SHARPNESS: i32 = 31 * 16;
const CROSSING_START_INK: i32 = 1700;
const MAX_CROSSING_WIDTH: i32 = 1150;
const MIN_RULED_WIDTH: i32 = 370;
const PRIMARY_INTERLINE_START: i32 = 2050;
const CROSSING_INTERLINE_START: i32 = 700;

#[derive(Clone, Copy)]
struct Corners {
    words: [u32; 4],
    fraction_x: i32,
    fraction_y: i32,
}

/// Returns the last cell before `pixel` in a grid with a border, and the fraction towards the next cell in 1/4096.
pub(super) fn locate_pixel(pixel: usize, pixels_per_cell: usize) -> (usize, i32) {
    let side = pixels_per_cell;
    let half_pixels = 2 * (pixel % side) + 1 + side;
    (pixel / side + half_pixels / (2 * side), (half_pixels % (2 * side) * 2048 / side) as i32)
}

/// The corners of each pixel in one row of a band, as contiguous arrays, so that the pixel loop needs no gathers.
struct CornerCache<'a> {
    grid: &'a PlateGrid,
    left_columns: Vec<u32>,
    fractions_x: Vec<i32>,
    /// `None` until the first call of `seek_row`.
    upper_row: Option<usize>,
    fraction_y: i32,
    words: [Vec<u32>; 4],
}

impl<'a> CornerCache<'a> {
    fn new(grid: &'a PlateGrid, area: Area) -> Result<Self> {
        let side = grid.pixels_per_cell;
        // The fractions repeat every `side` pixels, and the columns advance by one.
        let (left_columns, fractions_x): (Vec<u32>, Vec<i32>) = area
            .columns()
            .take(side)
            .map(|x| locate_pixel(x, side))
            .map(|(column, fraction)| (column as u32, fraction))
            .unzip();
        let period_count = area.width.div_ceil(side);
        let mut left_columns = left_columns.repeat(period_count);
        for (period, columns) in (0..).zip(left_columns.chunks_mut(side)) {
            for column in columns {
                *column += period;
            }
        }
        Ok(Self {
            grid,
            left_columns,
            fractions_x: fractions_x.repeat(period_count),
            upper_row: None,
            fraction_y: 0,
            words: [area.width; 4].try_map_array(allocate_zeroed)?,
        })
    }

    /// Loads the corners of pixel row `y`, which must not be above the previous one.
    fn seek_row(&mut self, y: usize) {
        let (upper_row, fraction_y) = locate_pixel(y, self.grid.pixels_per_cell);
        self.fraction_y = fraction_y;
        let first_new_row =
            self.upper_row.replace(upper_row).map_or(upper_row, |previous| previous + 2);
        for row in first_new_row..upper_row + 2 {
            self.words.rotate_left(2);
            let [.., left, right] = &mut self.words;
            let cells = self.grid.words.row(row as isize);
            for ((left, right), &column) in left.iter_mut().zip(right).zip(&self.left_columns) {
                let pair = &cells[column as usize..column as usize + 2];
                (*left, *right) = (pair[0], pair[1]);
            }
        }
    }

    /// Returns a function from an index in `0..count` to the corners of the band's column `start + index`.
    #[inline(always)]
    fn load_corners(&self, start: usize, count: usize) -> impl Fn(usize) -> Corners {
        let [a, b, c, d] = &self.words;
        let a = &a[start..][..count];
        let b = &b[start..][..count];
        let c = &c[start..][..count];
        let d = &d[start..][..count];
        let fractions_x = &self.fractions_x[start..][..count];
        let fraction_y = self.fraction_y;
        #[inline(always)]
        move |index| Corners {
            words: [a[index], b[index], c[index], d[index]],
            fraction_x: fractions_x[index],
            fraction_y,
        }
    }
}

/// The equivalent of an operation on a `vec4` in the shader.
#[inline(always)]
fn map_corners(operation: impl Fn(usize) -> i32) -> [i32; 4] {
    [operation(0), operation(1), operation(2), operation(3)]
}

#[inline(always)]
fn extract_field(corners: Corners, shift: u32, bit_count: u32) -> [i32; 4] {
    map_corners(|corner| (corners.words[corner] >> shift & ((1 << bit_count) - 1)) as i32)
}

#[inline(always)]
fn interpolate_corners(corners: Corners, values: [i32; 4]) -> i32 {
    let interpolate_row =
        |left: i32, right: i32| ((left << 12) + (right - left) * corners.fraction_x) >> 8;
    let upper = interpolate_row(values[0], values[1]);
    let lower = interpolate_row(values[2], values[3]);
    upper + (((lower - upper) * corners.fraction_y) >> 12)
}

#[inline(always)]
fn sample_field(corners: Corners, shift: u32, bit_count: u32) -> i32 {
    interpolate_corners(corners, extract_field(corners, shift, bit_count))
}

#[inline(always)]
fn extrapolate_phases(node_phases: [i32; 4], gradients: Corners) -> [i32; 4] {
    map_corners(
        #[inline(always)]
        |corner| {
            let offset_x = (extract_field(gradients, 0, 12)[corner] - 2048)
                * (gradients.fraction_x - [0, 4096, 0, 4096][corner]);
            let offset_y = (extract_field(gradients, 12, 12)[corner] - 2048)
                * (gradients.fraction_y - [0, 0, 4096, 4096][corner]);
            node_phases[corner] + ((offset_x + offset_y) >> 10)
        },
    )
}

#[inline(always)]
fn compute_stroke_distance(corners: Corners, phases: [i32; 4]) -> i32 {
    interpolate_corners(
        corners,
        map_corners(|corner| (((phases[corner] + 2048) & 4095) - 2048).abs()),
    ) >> 4
}

#[inline(always)]
fn integrate_tent(filter_scale: i32, offset: i32) -> i32 {
    let t = ((offset.abs() * filter_scale) >> 8).min(256);
    if offset < 0 { t * (t - 512) } else { t * (512 - t) }
}

#[inline(always)]
fn compute_stroke_ink(filter_scale: i32, width: i32, stroke_distance: i32) -> i32 {
    let radius = width >> 1;
    let nearest_stroke = integrate_tent(filter_scale, radius - stroke_distance)
        + integrate_tent(filter_scale, radius + stroke_distance);
    (nearest_stroke + integrate_tent(filter_scale, radius + stroke_distance - 4096) + 65536) >> 5
}

#[inline(always)]
fn compute_set_paper(
    filter_scale: i32,
    width: i32,
    interline_width: i32,
    stroke_distance: i32,
) -> i32 {
    let stroke_ink = compute_stroke_ink(filter_scale, width - interline_width, stroke_distance);
    let interline_ink = compute_stroke_ink(filter_scale, interline_width, 2048 - stroke_distance);
    (4096 - stroke_ink - interline_ink).max(0)
}

#[inline(always)]
fn apply_min_width(min_width: i32, width: i32, dash_position: i32) -> i32 {
    let dashed = |width: i32| if width << 11 > dash_position * min_width { min_width } else { 0 };
    if width < min_width {
        dashed(width)
    } else if 4096 - width < min_width {
        4096 - dashed(4096 - width)
    } else {
        width
    }
}

#[inline(always)]
fn compute_bilevel_paper(
    min_width: i32,
    width: i32,
    stroke_distance: i32,
    dash_position: i32,
) -> i32 {
    let printed_width = apply_min_width(min_width, width, dash_position);
    if 2 * stroke_distance < printed_width || printed_width == 4096 { 0 } else { 4096 }
}

#[inline(always)]
fn approximate_inverse_paper(ink: i32) -> i32 {
    65536 + (ink << 4) + ((((ink * ink) >> 8) * (4096 + ((ink * 11) >> 3))) >> 12)
}

#[inline(always)]
fn hatch(
    plate: &Plate,
    Variant { layer_count, min_width }: Variant,
    [tones, phases, primary, crossing]: [Corners; 4],
    luma: u8,
) -> u8 {
    let luma_offset = (i32::from(luma) << 4) - sample_field(tones, 10, 8);
    let sharpness = sample_field(tones, 18, 6);
    let paper_offset = (luma_offset * sharpness.min(FULL_SHARPNESS) * 5) >> 11;
    let paper = (((sample_field(tones, 0, 10) * 1026) >> 12) + paper_offset).clamp(0, 4096);

    let crossing_ramp =
        (((4096 - paper - CROSSING_START_INK) * 3) >> 2).clamp(0, MAX_CROSSING_WIDTH);
    let crossing_width = (crossing_ramp * sample_field(crossing, 24, 8)) >> 12;
    let mut primary_width = 4096 - ((paper * approximate_inverse_paper(crossing_width)) >> 16);

    let primary_phases = extrapolate_phases(extract_field(phases, 0, 16), primary);
    let max_transfer = primary_width.min(MIN_RULED_WIDTH - primary_width).max(0);
    let transfer = (max_transfer * sample_field(primary, 24, 8)) >> 12;
    primary_width += if (primary_phases[0] + 2048) & 4096 != 0 { -transfer } else { transfer };

    let crossing_phases = extrapolate_phases(extract_field(phases, 16, 16), crossing);
    let primary_distance = compute_stroke_distance(primary, primary_phases);
    let crossing_distance = compute_stroke_distance(crossing, crossing_phases);
    let hatched = if min_width > 0 {
        let primary_dash =
            compute_stroke_distance(primary, map_corners(|corner| crossing_phases[corner] + 1024));
        let crossing_dash =
            compute_stroke_distance(primary, map_corners(|corner| primary_phases[corner] + 1024));
        let primary_paper =
            compute_bilevel_paper(min_width, primary_width, primary_distance, primary_dash);
        let crossing_paper =
            compute_bilevel_paper(min_width, crossing_width, crossing_distance, crossing_dash);
        primary_paper.min(crossing_paper)
    } else {
        let primary_interline =
            if layer_count > 2 { (primary_width - PRIMARY_INTERLINE_START).max(0) >> 1 } else { 0 };
        let crossing_interline = if layer_count > 3 {
            (crossing_width - CROSSING_INTERLINE_START).max(0) >> 1
        } else {
            0
        };
        let scale = plate.filter_scale;
        let primary_paper =
            compute_set_paper(scale, primary_width, primary_interline, primary_distance);
        let crossing_paper =
            compute_set_paper(scale, crossing_width, crossing_interline, crossing_distance);
        (primary_paper * crossing_paper) >> 12
    };
    let blended = hatched + (((paper - hatched) * (sharpness - FULL_SHARPNESS).max(0)) >> 9);

    let outline_distance = sample_field(tones, 24, 8) - 2048 - 2 * paper_offset.max(0);
    let outline_paper =
        (128 - ((outline_distance * plate.grids[0].pixels_per_cell as i32) >> 3)).clamp(0, 255);
    let level = (blended * outline_paper + 2048) >> 12;
    (if min_width > 0 { (level >> 7) * 255 } else { level }) as u8
}

/// The fields of [`Plate`] that select the branches of [`hatch`]. They are passed as constants where possible.
#[derive(Clone, Copy)]
struct Variant {
    layer_count: u32,
    min_width: i32,
}

pub(super) fn create_kernel(plate: &Plate, area: Area) -> Result<CpuKernel<'_>> {
    let mut caches = plate.grids.each_ref().try_map_array(|grid| CornerCache::new(grid, area))?;
    Ok(Box::new(move |span, outputs| {
        for cache in &mut caches {
            cache.seek_row(span.y);
        }
        let start = span.x - area.left;
        let output = &mut *outputs[0];
        vectorized!(match (plate.layer_count, plate.min_width) {
            (..=2, 0) => {
                let variant = Variant { layer_count: 2, min_width: 0 };
                hatch_span(plate, variant, &caches, start, span, output)
            }
            (layer_count, 0) => {
                let variant = Variant { layer_count, min_width: 0 };
                hatch_span(plate, variant, &caches, start, span, output)
            }
            (_, min_width) => {
                let variant = Variant { layer_count: 2, min_width: min_width.max(1) };
                hatch_span(plate, variant, &caches, start, span, output)
            }
        });
    }))
}

/// Inlined, so that the compiler removes the branches that `variant` does not take.
#[inline(always)]
fn hatch_span(
    plate: &Plate,
    variant: Variant,
    caches: &[CornerCache; 4],
    start: usize,
    span: &Span,
    output: &mut [u8],
) {
    let count = output.len();
    let tones = caches[0].load_corners(start, count);
    let phases = caches[1].load_corners(start, count);
    let primary = caches[2].load_corners(start, count);
    let crossing = caches[3].load_corners(start, count);
    let red = &span.planes[0][..count];
    let green = &span.planes[1][..count];
    let blue = &span.planes[2][..count];
    // The compiler can prove that a stack array aliases no input, so the loop vectorizes.
    let mut levels = [0; MAX_SPAN_WIDTH];
    for (index, level) in levels[..count].iter_mut().enumerate() {
        // Both gradient grids have the same fractions, so they are loaded once.
        let corners = [
            tones(index),
            phases(index),
            primary(index),
            Corners { words: crossing(index).words, ..primary(index) },
        ];
        *level =
            hatch(plate, variant, corners, compute_luma([red[index], green[index], blue[index]]));
    }
    output.copy_from_slice(&levels[..count]);
}

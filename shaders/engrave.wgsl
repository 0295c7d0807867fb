// The `engrave` kernel. src/style/engrave/cpu_kernel.rs has the same functions in the same order, and
// src/style/engrave/plate.rs documents the bit fields of the grids.
//
// Fractions are in units of 1/4096, lengths in 1/4096 spacings, and phases in 1/4096 turns.

// The uploaded part of a grid.
struct PlateGrid {
    // The index of its first cell in `Plate.words`.
    start: u32,
    left: u32,
    top: u32,
    width: u32,
    pixels_per_cell: u32,
}

struct Plate {
    layer_count: u32,
    // Converts a length to 1/256 radii of the antialiasing filter, with 8 fractional bits.
    filter_scale: i32,
    // The width of the thinnest stroke or gap. It is 0 unless the plate is bilevel.
    min_width: i32,
    // The tones, the phases, the primary gradients and the crossing gradients.
    grids: array<PlateGrid, 4>,
    words: array<u32>,
}

@group(0) @binding(1) var<storage, read> plate: Plate;

// The edge sharpness of a fully sharp edge, after `interpolate_corners`. Higher values are edges between black and
// white.
const FULL_SHARPNESS = 31 * 16;
// The ink fraction from which the crossing set is drawn.
const CROSSING_START_INK = 1700;
const MAX_CROSSING_WIDTH = 1150;
// Under this width, every second ruled stroke transfers its ink to the next.
const MIN_RULED_WIDTH = 370;
// The stroke widths from which each set has interlines.
const PRIMARY_INTERLINE_START = 2050;
const CROSSING_INTERLINE_START = 700;

// The four cells around a pixel in row-major order, and the pixel's position between them.
struct Corners {
    words: vec4<u32>,
    fraction_x: i32,
    fraction_y: i32,
}

// A grid has a border of one cell, so every pixel lies between four cells.
fn load_corners(grid_index: u32, x: u32, y: u32) -> Corners {
    let grid = plate.grids[grid_index];
    let side = grid.pixels_per_cell;
    let half_pixels = 2u * (vec2(x, y) % side) + 1u + side;
    let cell = vec2(x, y) / side + half_pixels / (2u * side);
    let fraction = vec2<i32>(half_pixels % (2u * side) * 2048u / side);
    let upper = grid.start + (cell.y - grid.top) * grid.width + cell.x - grid.left;
    let lower = upper + grid.width;
    let words = vec4(
        plate.words[upper],
        plate.words[upper + 1u],
        plate.words[lower],
        plate.words[lower + 1u],
    );
    return Corners(words, fraction.x, fraction.y);
}

fn extract_field(corners: Corners, shift: u32, bit_count: u32) -> vec4<i32> {
    return vec4<i32>((corners.words >> vec4(shift)) & vec4((1u << bit_count) - 1u));
}

// Interpolates bilinearly. The result has 4 more fractional bits than `values`.
fn interpolate_corners(corners: Corners, values: vec4<i32>) -> i32 {
    let rows = ((values.xz << vec2(12u)) + (values.yw - values.xz) * corners.fraction_x) >> vec2(8u);
    return rows.x + (((rows.y - rows.x) * corners.fraction_y) >> 12u);
}

fn sample_field(corners: Corners, shift: u32, bit_count: u32) -> i32 {
    return interpolate_corners(corners, extract_field(corners, shift, bit_count));
}

// Returns the phase of each corner's plane wave at the pixel.
fn extrapolate_phases(node_phases: vec4<i32>, gradients: Corners) -> vec4<i32> {
    let offset_x = (extract_field(gradients, 0u, 12u) - 2048) * (gradients.fraction_x - vec4(0, 4096, 0, 4096));
    let offset_y = (extract_field(gradients, 12u, 12u) - 2048) * (gradients.fraction_y - vec4(0, 0, 4096, 4096));
    return node_phases + ((offset_x + offset_y) >> vec4(10u));
}

// Returns the distance to the nearest stroke's centerline. Where the corners disagree, a stroke tapers or forks.
fn compute_stroke_distance(corners: Corners, phases: vec4<i32>) -> i32 {
    return interpolate_corners(corners, abs(((phases + 2048) & vec4(4095)) - 2048)) >> 4u;
}

// Returns the integral of the tent filter from the pixel's center to `offset`, from -65536 to 65536.
fn integrate_tent(offset: i32) -> i32 {
    let t = min((abs(offset) * plate.filter_scale) >> 8u, 256);
    return select(t * (512 - t), t * (t - 512), offset < 0);
}

// Returns the pixel's ink fraction from the nearest two strokes of `width`.
fn compute_stroke_ink(width: i32, stroke_distance: i32) -> i32 {
    let radius = width >> 1u;
    let nearest_stroke = integrate_tent(radius - stroke_distance) + integrate_tent(radius + stroke_distance);
    return (nearest_stroke + integrate_tent(radius + stroke_distance - 4096) + 65536) >> 5u;
}

// Returns the paper fraction that a set leaves. `interline_width` is the part of `width` that is drawn as interlines.
fn compute_set_paper(width: i32, interline_width: i32, stroke_distance: i32) -> i32 {
    let stroke_ink = compute_stroke_ink(width - interline_width, stroke_distance);
    let interline_ink = compute_stroke_ink(interline_width, 2048 - stroke_distance);
    return max(4096 - stroke_ink - interline_ink, 0);
}

// Breaks a stroke or gap that is thinner than `min_width` into dashes of that width, with the same mean ink.
// `dash_position` is a triangle wave from 0 to 2048 along the stroke.
fn apply_min_width(width: i32, dash_position: i32) -> i32 {
    let min_width = plate.min_width;
    let widths = vec2(width, 4096 - width);
    let dashed = select(vec2(0), vec2(min_width), (widths << vec2(11u)) > vec2(dash_position * min_width));
    return select(select(width, 4096 - dashed.y, widths.y < min_width), dashed.x, width < min_width);
}

// Returns 0 or 4096, by sampling the pixel's center.
fn compute_bilevel_paper(width: i32, stroke_distance: i32, dash_position: i32) -> i32 {
    let printed_width = apply_min_width(width, dash_position);
    return select(4096, 0, 2 * stroke_distance < printed_width || printed_width == 4096);
}

// Approximates `1 / (1 - ink)` with 16 fractional bits, for an `ink` of up to one third.
fn approximate_inverse_paper(ink: i32) -> i32 {
    return 65536 + (ink << 4u) + ((((ink * ink) >> 8u) * (4096 + ((ink * 11) >> 3u))) >> 12u);
}

fn compute_paper_coverage(x: u32, y: u32, pixel: AdjustedPixel) -> vec3<u32> {
    let tones = load_corners(0u, x, y);
    let phases = load_corners(1u, x, y);
    let primary = load_corners(2u, x, y);
    let crossing = load_corners(3u, x, y);

    // At a sharp edge, the pixel's luma relative to the mean determines which side of the edge it is on.
    let luma_offset = i32(compute_luma(pixel.rgb) << 4u) - sample_field(tones, 10u, 8u);
    let sharpness = sample_field(tones, 18u, 6u);
    let paper_offset = (luma_offset * min(sharpness, FULL_SHARPNESS) * 5) >> 11u;
    let paper = clamp(((sample_field(tones, 0u, 10u) * 1026) >> 12u) + paper_offset, 0, 4096);

    // The crossing set's width follows a ramp, and the primary set supplies the remaining ink.
    let crossing_ramp = clamp(((4096 - paper - CROSSING_START_INK) * 3) >> 2u, 0, MAX_CROSSING_WIDTH);
    let crossing_width = (crossing_ramp * sample_field(crossing, 24u, 8u)) >> 12u;
    var primary_width = 4096 - ((paper * approximate_inverse_paper(crossing_width)) >> 16u);

    // Under `MIN_RULED_WIDTH`, the odd strokes transfer ink to the even ones, in proportion to the parity weight.
    let primary_phases = extrapolate_phases(extract_field(phases, 0u, 16u), primary);
    let max_transfer = max(min(primary_width, MIN_RULED_WIDTH - primary_width), 0);
    let transfer = (max_transfer * sample_field(primary, 24u, 8u)) >> 12u;
    primary_width += select(transfer, -transfer, ((primary_phases.x + 2048) & 4096) != 0);

    let crossing_phases = extrapolate_phases(extract_field(phases, 16u, 16u), crossing);
    let primary_distance = compute_stroke_distance(primary, primary_phases);
    let crossing_distance = compute_stroke_distance(crossing, crossing_phases);
    var hatched: i32;
    if plate.min_width > 0 {
        // Each set's dashes follow the phase of the other set, offset by a quarter turn.
        let primary_dash = compute_stroke_distance(primary, crossing_phases + 1024);
        let crossing_dash = compute_stroke_distance(primary, primary_phases + 1024);
        let primary_paper = compute_bilevel_paper(primary_width, primary_distance, primary_dash);
        let crossing_paper = compute_bilevel_paper(crossing_width, crossing_distance, crossing_dash);
        hatched = min(primary_paper, crossing_paper);
    } else {
        // Layers 3 and 4 are the interlines of the two sets.
        let primary_interline =
            select(0, max(primary_width - PRIMARY_INTERLINE_START, 0) >> 1u, plate.layer_count > 2u);
        let crossing_interline =
            select(0, max(crossing_width - CROSSING_INTERLINE_START, 0) >> 1u, plate.layer_count > 3u);
        let primary_paper = compute_set_paper(primary_width, primary_interline, primary_distance);
        let crossing_paper = compute_set_paper(crossing_width, crossing_interline, crossing_distance);
        hatched = (primary_paper * crossing_paper) >> 12u;
    }
    // At an edge between black and white, gray is the edge's antialiasing. It stays unhatched, or the edge is jagged.
    let blended = hatched + (((paper - hatched) * max(sharpness - FULL_SHARPNESS, 0)) >> 9u);

    // An outline is antialiased over one pixel, and recedes from the light side of a sharp edge.
    let outline_distance = sample_field(tones, 24u, 8u) - 2048 - 2 * max(paper_offset, 0);
    let outline_paper = clamp(128 - ((outline_distance * i32(plate.grids[0].pixels_per_cell)) >> 3u), 0, 255);
    let level = u32(blended * outline_paper + 2048) >> 12u;
    return vec3(select(level, (level >> 7u) * 255u, plate.min_width > 0));
}

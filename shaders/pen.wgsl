// The GPU kernel of `pen`. src/style/pen/rasterize/cpu_kernel.rs has the same functions in the same order, and
// kernel.rs beside it packs `BinnedMarks`.
//
// A pixel has 256 samples, one bit each. A mark is a rectangle or a disc, and covers the samples that are
// inside all its half-planes. The pixel's ink is the union of the marks, so overlaps count once.
//
// Lengths are in 1/256 pixel, and cosines and sines in 1/4096.

struct Mark {
    // The centre.
    x: i32,
    y: i32,
    // The direction of the long axis, flipped if necessary to match `direction_index`.
    cos: i32,
    sin: i32,
    // The nearest direction of the coverage table.
    direction_index: u32,
    // 0 for a disc.
    half_length: i32,
}

struct BinnedMarks {
    // Half the nib's width.
    radius: i32,
    // The step in direction index between the edges of a disc's polygon.
    disc_stride: u32,
    // If non-zero, only `CENTER_SAMPLE` decides a pixel.
    bilevel: u32,
    // The range of bins that was uploaded.
    first_bin_column: u32,
    first_bin_row: u32,
    bin_column_count: u32,
    // The index in `words` of the first mark.
    marks_offset: u32,
    // The coverage table.
    directions: array<array<i32, 2>, TABLE_ROW_COUNT>,
    half_planes: array<array<u32, 8>, TABLE_ROW_COUNT * DEPTH_COUNT>,
    // The offset of each bin's list, then the lists of mark indices, then the marks.
    words: array<u32>,
}

@group(0) @binding(1) var<storage, read> binned_marks: BinnedMarks;

// The side of a square bin, in pixels.
const BIN_SIZE = 8u;
// The number of directions in 180 degrees.
const DIRECTION_COUNT = 64u;
// The number of depths for each direction. They are 1/128 pixel apart, and centred on the pixel.
const DEPTH_COUNT = 192u;
// The table spans 270 degrees, so that it also has the normal of every direction.
const TABLE_ROW_COUNT = DIRECTION_COUNT * 3u / 2u;
// An upper bound of a sample's distance from the pixel centre.
const MAX_SAMPLE_DISTANCE = 190;
// The sample that represents the pixel centre in bilevel output.
const CENTER_SAMPLE = 131u;

// One bit for each sample of a pixel.
struct SampleMask {
    low: vec4<u32>,
    high: vec4<u32>,
}

fn intersect_masks(a: SampleMask, b: SampleMask) -> SampleMask {
    return SampleMask(a.low & b.low, a.high & b.high);
}

// Returns the samples inside the half-plane whose edge is `depth` beyond the pixel centre.
fn cover_half_plane(direction_index: u32, depth: i32) -> SampleMask {
    let depth_index = u32(clamp(depth + i32(DEPTH_COUNT), 0, 2 * i32(DEPTH_COUNT) - 1)) >> 1u;
    let mask = binned_marks.half_planes[direction_index * DEPTH_COUNT + depth_index];
    return SampleMask(vec4(mask[0], mask[1], mask[2], mask[3]), vec4(mask[4], mask[5], mask[6], mask[7]));
}

// Returns the samples within `half_width` of a line, from which the pixel centre has the signed distance `offset`.
fn cover_slab(direction_index: u32, half_width: i32, offset: i32) -> SampleMask {
    let before = cover_half_plane(direction_index, -half_width - offset);
    return intersect_masks(
        cover_half_plane(direction_index, half_width - offset),
        SampleMask(~before.low, ~before.high),
    );
}

// `x` and `y` are the offset of the pixel centre from the mark's centre.
fn cover_rectangle(mark: Mark, x: i32, y: i32) -> SampleMask {
    let along = (x * mark.cos + y * mark.sin + 2048) >> 12u;
    let across = (y * mark.cos - x * mark.sin + 2048) >> 12u;
    return intersect_masks(
        cover_slab(mark.direction_index, mark.half_length, along),
        cover_slab(mark.direction_index + DIRECTION_COUNT / 2u, binned_marks.radius, across),
    );
}

// Approximates the disc by a regular polygon, which is an intersection of slabs.
fn cover_disc(x: i32, y: i32) -> SampleMask {
    let distance_squared = x * x + y * y;
    let outer_radius = binned_marks.radius + MAX_SAMPLE_DISTANCE;
    let inner_radius = max(binned_marks.radius - MAX_SAMPLE_DISTANCE, 0);
    if distance_squared >= outer_radius * outer_radius {
        return SampleMask();
    }
    var mask = SampleMask(vec4(~0u), vec4(~0u));
    if distance_squared >= inner_radius * inner_radius {
        for (var direction_index = 0u; direction_index < DIRECTION_COUNT; direction_index += binned_marks.disc_stride) {
            let direction = binned_marks.directions[direction_index];
            let offset = (x * direction[0] + y * direction[1] + 2048) >> 12u;
            mask = intersect_masks(mask, cover_slab(direction_index, binned_marks.radius, offset));
        }
    }
    return mask;
}

fn load_mark(mark_index: u32) -> Mark {
    let offset = binned_marks.marks_offset + 6u * mark_index;
    let words = &binned_marks.words;
    let signed = vec4<i32>(vec4(words[offset], words[offset + 1u], words[offset + 2u], words[offset + 3u]));
    return Mark(signed.x, signed.y, signed.z, signed.w, words[offset + 4u], i32(words[offset + 5u]));
}

// Returns the paper fraction, from 0 to 255, of pixel (`x`, `y`).
fn compute_paper_coverage(x: u32, y: u32, pixel: AdjustedPixel) -> vec3<u32> {
    let bin_row = y / BIN_SIZE - binned_marks.first_bin_row;
    let bin = bin_row * binned_marks.bin_column_count + x / BIN_SIZE - binned_marks.first_bin_column;
    var coverage = SampleMask();
    for (var entry = binned_marks.words[bin]; entry < binned_marks.words[bin + 1u]; entry++) {
        let mark = load_mark(binned_marks.words[entry]);
        let offset = vec2<i32>(vec2(x, y) * 256u + 128u) - vec2(mark.x, mark.y);
        var mask: SampleMask;
        if mark.half_length > 0 {
            mask = cover_rectangle(mark, offset.x, offset.y);
        } else {
            mask = cover_disc(offset.x, offset.y);
        }
        coverage = SampleMask(coverage.low | mask.low, coverage.high | mask.high);
    }
    if binned_marks.bilevel != 0u {
        return vec3(255u * ((~coverage.high.x >> (CENTER_SAMPLE % 32u)) & 1u));
    }
    let ink = dot(countOneBits(coverage.low) + countOneBits(coverage.high), vec4(1u));
    return vec3(255u - ((ink * 255u + 128u) >> 8u));
}

// Converts paper coverage to packed output pixels. Its CPU equivalent is src/backend/paint.rs.

const PACKING_BIT = 0u;
const PACKING_COVERAGE = 1u;
const PACKING_GRAY = 2u;
const PACKING_GRAY_ALPHA = 3u;
const PACKING_RGB = 4u;
const PACKING_RGBA = 5u;

const WORKGROUP_SIZE = 64u;

// Raises `coverage` to 255 as `mask` falls to 0. For bilevel coverage, `mask` is thresholded at 128.
fn apply_mask(coverage: vec3<u32>, mask: u32) -> vec3<u32> {
    let opacity = select(mask, (mask >> 7u) * 255u, has_flag(FLAG_BILEVEL));
    return 255u - ((255u - coverage) * opacity + 127u) / 255u;
}

// Interpolates from the ink to the paper by `coverage`. Returns RGBA.
fn blend_pixel(coverage: vec3<u32>, pixel: AdjustedPixel) -> vec4<u32> {
    let source_color = select(pixel.rgb, 255u - pixel.rgb, has_flag(FLAG_INVERT_SOURCE_INK));
    let ink = select(unpack_rgb(band.ink), source_color, has_flag(FLAG_SOURCE_INK));
    let paper = unpack_rgb(band.paper);
    var paper_weights = coverage;
    var alpha = pixel.alpha;
    if has_flag(FLAG_TRANSPARENT_PAPER) {
        // The coverage that is common to all channels becomes transparency.
        let transparency = min(paper_weights.r, min(paper_weights.g, paper_weights.b));
        alpha = (alpha * (255u - transparency) + 127u) / 255u;
        paper_weights = (paper_weights - transparency) * 255u / max(255u - transparency, 1u);
    }
    paper_weights = select(paper_weights, vec3(255u), alpha == 0u);
    return vec4((ink * (255u - paper_weights) + paper * paper_weights + 127u) / 255u, alpha);
}

// Runs the kernel for one pixel. Returns the output in the low bits, in the format of `band.packing`.
fn pack_output(x: u32, y: u32) -> u32 {
    let pixel = adjust_colors(x, y);
    var coverage = compute_paper_coverage(x, y, pixel);
    if has_pass(PASS_MASK) {
        coverage = apply_mask(coverage, read_raw_pass_sample(PASS_MASK, x, y, 0u));
    }
    if band.packing <= PACKING_COVERAGE {
        return select(coverage.r, coverage.r & 1u, band.packing == PACKING_BIT);
    }
    let rgba = blend_pixel(coverage, pixel);
    if band.packing <= PACKING_GRAY_ALPHA {
        return compute_luma(rgba.rgb) | select(0u, rgba.a << 8u, band.packing == PACKING_GRAY_ALPHA);
    }
    return dot(rgba, vec4(1u, 1u << 8u, 1u << 16u, select(0u, 1u << 24u, band.packing == PACKING_RGBA)));
}

// Each invocation writes whole words: 32 one-bit pixels, or 4 pixels of any other packing.
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) workgroup_count: vec3<u32>) {
    let words_per_invocation = select(band.packing - 1u, 1u, band.packing <= PACKING_GRAY);
    let invocations_per_row = band.stride_words / words_per_invocation;
    let invocation_index = id.y * workgroup_count.x * WORKGROUP_SIZE + id.x;
    let row = invocation_index / invocations_per_row;
    if row >= band.height {
        return;
    }
    if invocation_index + 1u == invocations_per_row * band.height {
        output[band.stride_words * band.height] = band.dispatch_id;
    }

    let bits_per_pixel = select(words_per_invocation * 8u, 1u, band.packing == PACKING_BIT);
    let first_column = invocation_index % invocations_per_row * (words_per_invocation * 32u / bits_per_pixel);
    var word_index = invocation_index * words_per_invocation;
    var word = 0u;
    for (var bit_offset = 0u; bit_offset < words_per_invocation * 32u; bit_offset += bits_per_pixel) {
        let column = first_column + bit_offset / bits_per_pixel;
        var bits = 0u;
        if column < band.width {
            bits = pack_output(band.left + column, band.top + row);
        }
        // PNG stores the first pixel in the most significant bit of the first byte.
        word |= bits << select(bit_offset % 32u, bit_offset ^ 7u, band.packing == PACKING_BIT);
        if bit_offset % 32u + bits_per_pixel >= 32u {
            output[word_index] = word;
            word_index++;
            // The rest of an RGB pixel starts the next word. There are two shifts because one must be under 32.
            word = (bits >> 1u) >> (31u - bit_offset % 32u);
        }
    }
}

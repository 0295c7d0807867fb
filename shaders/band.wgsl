// The input of every kernel: a band of a frame's pixels, and the passes around it. src/backend/gpu/layout.rs
// writes it.
//
// A shader is the concatenation of float.wgsl, this file, adjust.wgsl, a style's file and paint.wgsl. The
// style's file declares its data at binding 1, and the function `compute_paper_coverage`. Coordinates are in
// pixels from the top-left corner of the frame.

// The region of a pass that the kernel can read: the band, with a border of one pixel.
struct PassRegion {
    // Of the first sample, in `Band.data`.
    byte_offset: u32,
    left: u32,
    top: u32,
    width: u32,
    // 0 if the pass is absent.
    channel_count: u32,
    // 1 or 2 for an integer, and 4 for a float.
    sample_bytes: u32,
}

// Indices into `Band.pass_regions`.
const PASS_NORMAL = 0u;
const PASS_SHADOW = 1u;
const PASS_UV = 2u;
const PASS_MASK = 3u;

struct Band {
    left: u32,
    top: u32,
    width: u32,
    height: u32,
    frame_width: u32,
    frame_height: u32,
    // 1 to 4: gray, gray and alpha, RGB or RGBA, with one byte for each channel.
    channel_count: u32,
    flags: u32,
    // One of the `PACKING_*` constants.
    packing: u32,
    // The length of a padded output row.
    stride_words: u32,
    // RGB colors, with red in the lowest byte.
    ink: u32,
    paper: u32,
    // Written after the last output row, so that the host can verify that the shader ran.
    dispatch_id: u32,
    base_light: Float,
    light_direction: array<Float, 3>,
    pass_regions: array<PassRegion, 4>,
    // A lookup table of 256 bytes.
    level_table: array<u32, 64>,
    // The bytes of the pixels, and then of each pass region.
    data: array<u32>,
}

const FLAG_HAS_BACKGROUND = 1u;
const FLAG_MULTIPLY_BY_LIGHT = 2u;
const FLAG_INVERT = 4u;
const FLAG_BLACK_BACKGROUND = 8u;
const FLAG_SOURCE_INK = 16u;
const FLAG_INVERT_SOURCE_INK = 32u;
const FLAG_TRANSPARENT_PAPER = 64u;
const FLAG_BILEVEL = 128u;

// If false, the compiler eliminates the code that reads passes.
override HAS_PASSES: bool;

@group(0) @binding(0) var<storage, read> band: Band;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

fn has_flag(flag: u32) -> bool {
    return (band.flags & flag) != 0u;
}

// Reads a little-endian integer from `band.data`. Its bytes must lie within one word.
fn read_band_bytes(byte_offset: u32, byte_count: u32) -> u32 {
    return (band.data[byte_offset / 4u] >> (byte_offset % 4u * 8u)) & (0xffffffffu >> (32u - 8u * byte_count));
}

// Returns the input pixel as RGBA.
fn read_input_pixel(x: u32, y: u32) -> vec4<u32> {
    let offset = ((y - band.top) * band.width + x - band.left) * band.channel_count;
    var pixel = vec4(vec3(read_band_bytes(offset, 1u)), 255u);
    if band.channel_count >= 3u {
        pixel.g = read_band_bytes(offset + 1u, 1u);
        pixel.b = read_band_bytes(offset + 2u, 1u);
    }
    if band.channel_count % 2u == 0u {
        pixel.a = read_band_bytes(offset + band.channel_count - 1u, 1u);
    }
    return pixel;
}

fn has_pass(pass_index: u32) -> bool {
    return HAS_PASSES && band.pass_regions[pass_index].channel_count != 0u;
}

// Returns the stored bits of a sample. A gray pass has the same value in every channel.
fn read_raw_pass_sample(pass_index: u32, x: u32, y: u32, channel: u32) -> u32 {
    let region = band.pass_regions[pass_index];
    let pixel_index = (y - region.top) * region.width + x - region.left;
    let sample_index = pixel_index * region.channel_count + select(channel, 0u, region.channel_count < 3u);
    return read_band_bytes(region.byte_offset + sample_index * region.sample_bytes, region.sample_bytes);
}

// Integers are normalized to 0..=1, like `Pass::read_channel` in src/raster/pass.rs.
fn read_pass_channel(pass_index: u32, x: u32, y: u32, channel: u32) -> Float {
    let bits = read_raw_pass_sample(pass_index, x, y, channel);
    let sample_bytes = band.pass_regions[pass_index].sample_bytes;
    if sample_bytes == 4u {
        return sanitize_float(bits);
    }
    return float_from_unorm16(select(bits, bits * 257u, sample_bytes == 1u));
}

// Returns the three lowest bytes of `word`, lowest first.
fn unpack_rgb(word: u32) -> vec3<u32> {
    return vec3(word, word >> 8u, word >> 16u) & vec3(255u);
}

// Returns the Rec. 709 luma, from 0 to 255.
fn compute_luma(rgb: vec3<u32>) -> u32 {
    return (dot(rgb, vec3(54u, 183u, 19u)) + 128u) >> 8u;
}

// The `texture` kernel. Its CPU equivalent is src/style/texture/cpu_kernel.rs, with footprint.rs for UVs.
//
// Q12 and Q22 are fixed-point formats with 12 and 22 fractional bits.

// Up to three planes of one size, at every mip level. A texel is a word, with a byte for each plane.
// Each level has an extra column and row that repeat its first, so that bilinear filtering never wraps.
struct MipChain {
    width: u32,
    height: u32,
    level_count: u32,
    // The plane in each byte of a texel.
    plane_indices: array<u32, 3>,
    // The first texel of each level, in `Textures.data`.
    level_offsets: array<u32, 32>,
}

// The planes are the light, medium and heavy texture of each channel in turn.
struct Textures {
    channel_count: u32,
    // Screen mapping: `data` has the bytes of each plane for this area of the frame, which repeats.
    tile_left: u32,
    tile_top: u32,
    tile_width: u32,
    tile_height: u32,
    // Surface mapping: `data` has the texels of each mip chain.
    tiles_per_uv: array<Float, 2>,
    tiles_per_pixel: array<Float, 2>,
    mip_chain_count: u32,
    mip_chains: array<MipChain, 4>,
    data: array<u32>,
}

@group(0) @binding(1) var<storage, read> textures: Textures;

const MAX_TAP_COUNT: Float = 0x40c00000u; // 6
const MAX_FOOTPRINT_TEXELS: Float = 0x49742400u; // 1e6
const Q22_SCALE: Float = 0x4a800000u; // 2^22
const BRIGHTNESS_GAIN: Float = 0x4592e5c1u; // 4700.7

alias Vector = vec2<Float>;

// The current pixel's value in each plane.
var<private> texels: array<u32, 9>;

fn sample_screen(x: u32, y: u32) {
    let row = (y - textures.tile_top) % textures.tile_height;
    let column = (x - textures.tile_left) % textures.tile_width;
    for (var plane = 0u; plane < 3u * textures.channel_count; plane++) {
        let byte_offset = (plane * textures.tile_height + row) * textures.tile_width + column;
        texels[plane] = (textures.data[byte_offset / 4u] >> (byte_offset % 4u * 8u)) & 255u;
    }
}

fn multiply_components(a: Vector, b: Vector) -> Vector {
    return Vector(float_mul(a.x, b.x), float_mul(a.y, b.y));
}

fn compute_length_squared(a: Vector) -> Float {
    return float_add(float_mul(a.x, a.x), float_mul(a.y, a.y));
}

// Returns the indices before and after `index`. One that is outside `0..count` is mirrored.
fn get_neighbor_indices(index: u32, count: u32) -> vec2<u32> {
    let last = count - 1u;
    return vec2(
        select(index - 1u, min(1u, last), index == 0u),
        select(index + 1u, max(index, 1u) - 1u, index == last),
    );
}

// Returns the shorter of the two one-sided differences, because the other may cross a UV seam.
fn estimate_derivative(previous: Vector, current: Vector, next: Vector) -> Vector {
    let backward = Vector(float_sub(previous.x, current.x), float_sub(previous.y, current.y));
    let forward = Vector(float_sub(next.x, current.x), float_sub(next.y, current.y));
    return select(forward, backward, compute_length_squared(backward) <= compute_length_squared(forward));
}

// Converts a coordinate in tiles to Q22, modulo one tile. Only the low 22 bits are significant.
fn wrap_coordinate(coordinate: Float) -> u32 {
    let nearest_integer = float_sub(float_add(coordinate, ROUNDING_BIAS), ROUNDING_BIAS);
    return u32(round_to_i32(float_mul(float_sub(coordinate, nearest_integer), Q22_SCALE)));
}

// Converts `position` from tiles in Q22 to texels in Q12, measured from the center of the first texel.
fn to_texel_position(position: u32, texel_count: u32) -> u32 {
    let from_edge = ((position >> 10u) & 4095u) * texel_count + (((position & 1023u) * texel_count) >> 10u);
    let from_center = from_edge - 2048u;
    // A negative value has wrapped to a large one, so `min` adds one tile to it.
    return min(from_center, from_center + (texel_count << 12u));
}

// `position` is in tiles, in Q22. The result is in Q12.
fn sample_bilinear(chain: u32, requested_level: u32, position: vec2<u32>) -> vec3<u32> {
    let level = min(requested_level, textures.mip_chains[chain].level_count - 1u);
    let width = ((textures.mip_chains[chain].width - 1u) >> level) + 1u;
    let height = ((textures.mip_chains[chain].height - 1u) >> level) + 1u;
    // v increases towards the top of the texture.
    let texel = vec2(to_texel_position(position.x, width), to_texel_position(0u - position.y, height));
    let upper = textures.mip_chains[chain].level_offsets[level] + (texel.y >> 12u) * (width + 1u) + (texel.x >> 12u);
    let lower = upper + width + 1u;
    let fraction = texel & vec2(4095u);
    let complement = 4096u - fraction;
    let upper_row = unpack_rgb(textures.data[upper]) * complement.x + unpack_rgb(textures.data[upper + 1u]) * fraction.x;
    let lower_row = unpack_rgb(textures.data[lower]) * complement.x + unpack_rgb(textures.data[lower + 1u]) * fraction.x;
    return (upper_row * complement.y + lower_row * fraction.y) >> vec3(12u);
}

// Returns the mean of a mip chain over the footprint that the derivatives `uv_dx` and `uv_dy` span around `uv`.
fn sample_anisotropic(chain: u32, uv: Vector, uv_dx: Vector, uv_dy: Vector) -> vec3<u32> {
    let size = Vector(
        float_from_u32(textures.mip_chains[chain].width),
        float_from_u32(textures.mip_chains[chain].height),
    );
    let dx_squared = compute_length_squared(multiply_components(uv_dx, size));
    let dy_squared = compute_length_squared(multiply_components(uv_dy, size));
    let major_axis = select(uv_dy, uv_dx, dx_squared > dy_squared);
    let major_length = clamp(float_sqrt(max(dx_squared, dy_squared)), FLOAT_ONE, MAX_FOOTPRINT_TEXELS);
    let minor_length = clamp(float_sqrt(min(dx_squared, dy_squared)), FLOAT_ONE, MAX_FOOTPRINT_TEXELS);
    let anisotropy = min(float_div(major_length, minor_length), MAX_TAP_COUNT);
    // `ceil(anisotropy)`.
    let tap_count = u32(round_to_i32(anisotropy)) + u32(float_from_u32(u32(round_to_i32(anisotropy))) < anisotropy);
    // The taps converge as the footprint shrinks to one texel, so that the filter is continuous there.
    let stride_scale = float_div(min(float_sub(major_length, FLOAT_ONE), FLOAT_ONE), float_from_u32(2u * tap_count));
    let half_stride = vec2(
        wrap_coordinate(float_mul(major_axis.x, stride_scale)),
        wrap_coordinate(float_mul(major_axis.y, stride_scale)),
    );
    // The bits of a float are a piecewise linear log2: this is the level of detail, with 23 fractional bits.
    let level_of_detail = max(float_div(major_length, float_from_u32(tap_count)), minor_length) - FLOAT_ONE;
    let level_fraction = (level_of_detail >> 11u) & 4095u;

    var sum = vec3(0u);
    for (var tap = 0u; tap < tap_count; tap++) {
        let center = vec2(wrap_coordinate(uv.x), wrap_coordinate(uv.y));
        let position = center + half_stride * (2u * tap + 1u - tap_count);
        for (var level_step = 0u; level_step < 2u; level_step++) {
            let weight = select(4096u - level_fraction, level_fraction, level_step == 1u);
            sum += (sample_bilinear(chain, (level_of_detail >> 23u) + level_step, position) * weight) >> vec3(12u);
        }
    }
    return (sum * ((4096u + tap_count / 2u) / tap_count) + (1u << 23u)) >> vec3(24u);
}

// Returns the coordinates in tiles.
fn read_uvs(x: u32, y: u32) -> Vector {
    let uv = Vector(read_pass_channel(PASS_UV, x, y, 0u), read_pass_channel(PASS_UV, x, y, 1u));
    return multiply_components(uv, Vector(textures.tiles_per_uv[0], textures.tiles_per_uv[1]));
}

fn sample_surface(x: u32, y: u32) {
    let columns = get_neighbor_indices(x, band.frame_width);
    let rows = get_neighbor_indices(y, band.frame_height);
    var uv = read_uvs(x, y);
    var uv_dx = estimate_derivative(read_uvs(columns.x, y), uv, read_uvs(columns.y, y));
    var uv_dy = estimate_derivative(read_uvs(x, rows.x), uv, read_uvs(x, rows.y));
    if float_abs(uv.x | uv.y) == 0u && min(compute_length_squared(uv_dx), compute_length_squared(uv_dy)) == 0u {
        // A zero UV with a zero derivative is the background, which uses screen coordinates.
        uv_dx = Vector(textures.tiles_per_pixel[0], 0u);
        uv_dy = Vector(0u, textures.tiles_per_pixel[1]);
        let pixel_center = Vector(
            float_add(float_from_u32(x), FLOAT_HALF),
            float_sub(float_from_u32(band.frame_height - y), FLOAT_HALF),
        );
        uv = multiply_components(pixel_center, uv_dx | uv_dy);
    }
    for (var chain = 0u; chain < textures.mip_chain_count; chain++) {
        let means = sample_anisotropic(chain, uv, uv_dx, uv_dy);
        texels[textures.mip_chains[chain].plane_indices[0]] = means.x;
        texels[textures.mip_chains[chain].plane_indices[1]] = means.y;
        texels[textures.mip_chains[chain].plane_indices[2]] = means.z;
    }
}

// Returns `floor(sqrt(value))` for `value < 2^24`. The native float estimate can be off by one either way.
fn compute_integer_sqrt(value: u32) -> u32 {
    var estimate = u32(sqrt(f32(max(value, 1u))));
    estimate -= u32(estimate * estimate > value);
    return estimate + u32((estimate + 1u) * (estimate + 1u) <= value);
}

// Returns `lerp(lerp(heavy, medium, brightness), light, brightness)`. `brightness` is in Q12.
fn cross_fade(channel: u32, brightness: u32) -> u32 {
    let light_plane = 3u * min(channel, textures.channel_count - 1u);
    let dark = texels[light_plane + 2u] * (4096u - brightness) + texels[light_plane + 1u] * brightness;
    return (dark * (4096u - brightness) + (texels[light_plane] << 12u) * brightness + (1u << 23u)) >> 24u;
}

fn compute_paper_coverage(x: u32, y: u32, pixel: AdjustedPixel) -> vec3<u32> {
    if has_pass(PASS_UV) {
        sample_surface(x, y);
    } else {
        sample_screen(x, y);
    }
    // `length(rgb)`, with 4 fractional bits.
    let rgb_length = 2u * compute_integer_sqrt(dot(pixel.rgb, pixel.rgb) * 64u) + 1u;
    let gain = u32(round_to_i32(float_mul(pixel.light, BRIGHTNESS_GAIN)));
    let brightness = min((rgb_length * gain + 4096u) >> 13u, 4096u);
    return vec3(cross_fade(0u, brightness), cross_fade(1u, brightness), cross_fade(2u, brightness));
}

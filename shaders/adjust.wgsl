// Adjusts the pixel that a kernel reads. Its CPU equivalent is src/backend/adjust.rs.

const MAX_LIGHT_FACTOR: Float = 0x42c80000u; // 100
const MIN_NORMAL_LENGTH_SQUARED: Float = 0x3e800000u; // 0.25
const FLOAT_255: Float = 0x437f0000u;

struct AdjustedPixel {
    rgb: vec3<u32>,
    alpha: u32,
    // The light factor that the kernel is to apply. It is 1 if `rgb` has already been multiplied by it.
    light: Float,
}

// Multiplies `light` by the Lambertian term `dot(normal, light_direction)`, except on the background.
fn apply_normals(light: Float, x: u32, y: u32) -> Float {
    var length_squared: Float = 0u;
    var lambert: Float = 0u;
    for (var axis = 0u; axis < 3u; axis++) {
        var component = read_pass_channel(PASS_NORMAL, x, y, axis);
        if band.pass_regions[PASS_NORMAL].sample_bytes < 4u {
            component = float_sub(float_mul(FLOAT_TWO, component), FLOAT_ONE);
        }
        length_squared = float_add(length_squared, float_mul(component, component));
        lambert = float_add(lambert, float_mul(component, band.light_direction[axis]));
    }
    return float_mul(light, select(FLOAT_ONE, lambert, length_squared >= MIN_NORMAL_LENGTH_SQUARED));
}

// Compositing on white is compositing the negative on black.
fn composite_on_background(rgb: vec3<u32>, alpha: u32) -> vec3<u32> {
    let background = vec3(select(255u, 0u, has_flag(FLAG_BLACK_BACKGROUND)));
    return (((rgb ^ background) * alpha + 127u) / 255u) ^ background;
}

fn apply_level_table(level: u32) -> u32 {
    return (band.level_table[level / 4u] >> (level % 4u * 8u)) & 255u;
}

fn apply_light(level: u32, light: Float) -> u32 {
    return u32(round_to_i32(min(float_mul(float_from_u32(level), light), FLOAT_255)));
}

// Returns `base_light * dot(normal, light_direction) * shadow`, clamped to `0..=MAX_LIGHT_FACTOR`.
fn compute_light(x: u32, y: u32) -> Float {
    var light = band.base_light;
    if has_pass(PASS_NORMAL) {
        light = apply_normals(light, x, y);
    }
    if has_pass(PASS_SHADOW) {
        light = float_mul(light, read_pass_channel(PASS_SHADOW, x, y, 0u));
    }
    return select(min(light, MAX_LIGHT_FACTOR), 0u, light >= FLOAT_SIGN_BIT);
}

fn adjust_colors(x: u32, y: u32) -> AdjustedPixel {
    let rgba = read_input_pixel(x, y);
    var rgb = rgba.rgb;
    var alpha = rgba.a;
    var light = compute_light(x, y);
    if has_flag(FLAG_HAS_BACKGROUND) {
        rgb = composite_on_background(rgb, alpha);
        alpha = 255u;
    }
    rgb = vec3(apply_level_table(rgb.r), apply_level_table(rgb.g), apply_level_table(rgb.b));
    if has_flag(FLAG_MULTIPLY_BY_LIGHT) {
        rgb = vec3(apply_light(rgb.r, light), apply_light(rgb.g, light), apply_light(rgb.b, light));
        light = FLOAT_ONE;
    }
    if has_flag(FLAG_INVERT) {
        rgb = 255u - rgb;
    }
    return AdjustedPixel(rgb, alpha, light);
}

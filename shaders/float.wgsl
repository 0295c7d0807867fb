// Software IEEE 754 single precision, rounded to nearest even, in integer arithmetic.
//
// WGSL allows a GPU to round, fuse and reorder native float operations. These functions give the same bits
// as a CPU, so a CPU kernel can use `f32`. Every input has been through `sanitize_float`, so no result is
// subnormal, infinite or NaN.

// The bits of an `f32`. Non-negative values compare in the same order as their bits.
alias Float = u32;

const FLOAT_SIGN_BIT = 0x80000000u;
const FLOAT_HALF: Float = 0x3f000000u;
const FLOAT_ONE: Float = 0x3f800000u;
const FLOAT_TWO: Float = 0x40000000u;
// 1.5 * 2^23. Adding it to a value leaves the nearest integer in the low bits.
const ROUNDING_BIAS: Float = 0x4b400000u;

// The 24-bit significand, with its implicit bit: `abs(a) == significand * 2^exponent`.
fn float_significand(a: Float) -> u32 {
    return select((a & 0x7fffffu) | 0x800000u, 0u, float_abs(a) == 0u);
}

fn float_exponent(a: Float) -> i32 {
    return i32((a >> 23u) & 255u) - 150;
}

fn float_abs(a: Float) -> Float {
    return a & ~FLOAT_SIGN_BIT;
}

// Returns 0 for NaN and for a magnitude outside 2^-24..=2^20, like `sanitize_float` in src/math/scalar.rs.
fn sanitize_float(a: Float) -> Float {
    return select(0u, a, float_abs(a) >= 0x33800000u && float_abs(a) <= 0x49800000u);
}

// Returns the float nearest to `significand * 2^exponent`, with the top bit of `sign_source` as its sign.
// The lowest bit of `significand` is the sticky bit: the caller sets it if it has discarded any set bit.
fn float_from_parts(sign_source: u32, significand: u32, exponent: i32) -> Float {
    let leading_zeros = countLeadingZeros(significand | 1u);
    let normalized = significand << leading_zeros;
    let rounded = (normalized >> 8u) + u32((normalized & 255u) + ((normalized >> 8u) & 1u) > 128u);
    let bits = (u32(exponent - i32(leading_zeros) + 157) << 23u) + rounded;
    return select((sign_source & FLOAT_SIGN_BIT) | bits, 0u, significand == 0u);
}

fn float_from_u32(value: u32) -> Float {
    return float_from_parts(0u, value, 0);
}

// Returns `value / 65535`, whose binary expansion repeats the 16 bits of `value`.
fn float_from_unorm16(value: u32) -> Float {
    let leading_zeros = countLeadingZeros(value | 1u) - 16u;
    let significand = ((value << leading_zeros) * 65537u) | u32(value != 0u);
    return float_from_parts(0u, significand, -32 - i32(leading_zeros));
}

// Requires `abs(a) < 2^22`.
fn round_to_i32(a: Float) -> i32 {
    return i32(float_add(a, ROUNDING_BIAS) - ROUNDING_BIAS);
}

fn float_add(a: Float, b: Float) -> Float {
    let larger = select(b, a, float_abs(a) >= float_abs(b));
    let smaller = a ^ b ^ larger;
    let shift = u32(min(float_exponent(larger) - float_exponent(smaller), 31));
    // With 7 guard bits.
    let extended = float_significand(smaller) << 7u;
    let aligned = (extended >> shift) | u32((extended >> shift) << shift != extended);
    let sum = (float_significand(larger) << 7u) + select(aligned, 0u - aligned, (a ^ b) >= FLOAT_SIGN_BIT);
    return float_from_parts(larger, sum, float_exponent(larger) - 7);
}

fn float_sub(a: Float, b: Float) -> Float {
    return float_add(a, b ^ FLOAT_SIGN_BIT);
}

// Multiplies the significands in 12-bit halves, and keeps the top 32 of the 48 bits.
fn float_mul(a: Float, b: Float) -> Float {
    let high = vec2(float_significand(a), float_significand(b)) >> vec2(12u);
    let low = vec2(float_significand(a), float_significand(b)) & vec2(4095u);
    let low_product = low.x * low.y;
    let middle_product = high.x * low.y + low.x * high.y + (low_product >> 12u);
    let sticky_bit = u32(((middle_product & 15u) | (low_product & 4095u)) != 0u);
    let product = (((high.x * high.y) << 8u) + (middle_product >> 4u)) | sticky_bit;
    return float_from_parts(a ^ b, product, float_exponent(a) + float_exponent(b) + 16);
}

// Long division, with 7 bits in each iteration.
fn float_div(a: Float, b: Float) -> Float {
    var remainder = float_significand(a);
    var quotient = 0u;
    for (var iteration = 0u; iteration < 4u; iteration++) {
        quotient = (quotient << 7u) + (remainder << 7u) / float_significand(b);
        remainder = (remainder << 7u) % float_significand(b);
    }
    let exponent = float_exponent(a) - float_exponent(b) - 28;
    return float_from_parts(a ^ b, quotient | u32(remainder != 0u), exponent);
}

// The digit-by-digit algorithm, with one bit of the root in each iteration.
fn float_sqrt(a: Float) -> Float {
    let exponent_parity = u32(float_exponent(a)) & 1u;
    var radicand = float_significand(a) << (6u + exponent_parity);
    var remainder = 0u;
    var root = 0u;
    for (var iteration = 0u; iteration < 28u; iteration++) {
        remainder = (remainder << 2u) | (radicand >> 30u);
        radicand <<= 2u;
        let is_bit_set = remainder > 4u * root;
        remainder -= select(0u, 4u * root + 1u, is_bit_set);
        root = 2u * root + u32(is_bit_set);
    }
    return float_from_parts(0u, root | u32(remainder != 0u), (float_exponent(a) >> 1u) - 15);
}

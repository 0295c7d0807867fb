// The `lines` kernel. Its CPU equivalent is src/style/lines/cpu_kernel.rs.

// src/style/lines/diagonals.rs describes the fields.
struct Diagonals {
    spacing: u32,
    width: u32,
    uses_luma: u32,
    thresholds: array<u32, 4>,
}

@group(0) @binding(1) var<storage, read> diagonals: Diagonals;

const FALLING_SET = 0u;
const RISING_SET = 1u;

// Returns the highest threshold on `diagonal` of the sets `set_index` and `set_index + 2`, or 0 between lines.
fn compute_threshold(diagonal: u32, set_index: u32) -> u32 {
    let phase = diagonal % diagonals.spacing;
    let shifted_phase = (phase + diagonals.spacing - diagonals.spacing / 2u) % diagonals.spacing;
    return max(
        select(0u, diagonals.thresholds[set_index], phase < diagonals.width),
        select(0u, diagonals.thresholds[set_index + 2u], shifted_phase < diagonals.width),
    );
}

// Returns 10,000 times the Rec. 709 luma, or else the squared length of `rgb`.
fn compute_luminance(rgb: vec3<u32>, uses_luma: bool) -> u32 {
    return dot(rgb, select(rgb, vec3(2126u, 7152u, 722u), uses_luma));
}

fn compute_paper_coverage(x: u32, y: u32, pixel: AdjustedPixel) -> vec3<u32> {
    // The published shader counts rows from the bottom, and samples at pixel centers: 0.5 + 0.5 is the `+ 1u`.
    let y_from_bottom = band.frame_height - 1u - y;
    let falling = compute_threshold(x + y_from_bottom + 1u, FALLING_SET);
    let rising = compute_threshold(x + diagonals.spacing - y_from_bottom % diagonals.spacing, RISING_SET);
    let luminance = compute_luminance(pixel.rgb, diagonals.uses_luma != 0u);
    return vec3(select(255u, 0u, luminance < max(falling, rising)));
}

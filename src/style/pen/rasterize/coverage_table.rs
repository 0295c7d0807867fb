//! The lookup table of which of a pixel's 256 samples a half-plane covers, by direction and depth.

use std::f32::consts::PI;
use std::sync::LazyLock;

use crate::math::round_to_i32;

/// The number of directions in 180 degrees.
pub(super) const DIRECTION_COUNT: usize = 64;
/// The number of depths for each direction. They are 1/128 pixel apart, and centred on the pixel.
pub(super) const DEPTH_COUNT: usize = 192;
/// The table spans 270 degrees, so that it also has the normal of every direction.
const TABLE_ROW_COUNT: usize = DIRECTION_COUNT * 3 / 2;

/// One bit for each sample of a pixel.
pub(super) type SampleMask = [u64; 4];

/// The samples that a half-plane of one direction covers, at each depth.
pub(super) type HalfPlanes = [SampleMask; DEPTH_COUNT];

pub(super) struct CoverageTable {
    /// The cosine and the sine of each direction, in 1/4096.
    pub directions: [[i32; 2]; TABLE_ROW_COUNT],
    pub half_planes: Box<[HalfPlanes; TABLE_ROW_COUNT]>,
}

pub(super) static COVERAGE_TABLE: LazyLock<CoverageTable> = LazyLock::new(|| {
    let directions = std::array::from_fn(|direction_index| {
        let (sin, cos) = libm::sincosf(PI * direction_index as f32 / DIRECTION_COUNT as f32);
        [cos, sin].map(|component| round_to_i32(component * 4096.0))
    });
    let half_planes: Vec<_> = directions.into_iter().map(build_half_planes).collect();
    let half_planes = half_planes.try_into().expect("the table has one row for each direction");
    CoverageTable { directions, half_planes }
});

/// Returns a sample's offset from the pixel centre, in 1/512 pixel. The samples are a Hammersley set, whose projection
/// onto any direction is evenly distributed.
fn compute_sample_offset(sample: u8) -> [i32; 2] {
    [sample, sample.reverse_bits() ^ 0x55].map(|coordinate| 2 * i32::from(coordinate) - 255)
}

/// Returns the exact area of a pixel, in 1/256, inside a half-plane whose edge is `depth` pixels beyond the centre.
fn compute_covered_area([cos, sin]: [i32; 2], depth: f32) -> usize {
    let major = cos.abs().max(sin.abs()) as f32 / 4096.0;
    let minor = cos.abs().min(sin.abs()).max(1) as f32 / 4096.0;
    let distance = depth.abs().min(0.5 * (major + minor));
    let past_corner = (distance - 0.5 * (major - minor)).max(0.0);
    let area_beyond_half = (distance - past_corner * past_corner / (2.0 * minor)) / major;
    round_to_i32(256.0 * (0.5 + area_beyond_half.copysign(depth))) as usize
}

/// Each depth gets as many samples as its exact area, so a single edge has no sampling error.
fn build_half_planes(direction @ [cos, sin]: [i32; 2]) -> HalfPlanes {
    // A key is the sample's projection onto `direction`, with the sample's index in the low byte.
    let mut sort_keys: [i32; 256] = std::array::from_fn(|sample| {
        let [x, y] = compute_sample_offset(sample as u8);
        (x * cos + y * sin) << 8 | sample as i32
    });
    sort_keys.sort_unstable();
    let mut mask = [0; 4];
    let mut covered_count = 0;
    std::array::from_fn(|depth_index| {
        let depth = (depth_index as f32 + 0.25 - (DEPTH_COUNT / 2) as f32) / 128.0;
        let area = compute_covered_area(direction, depth);
        for sample in sort_keys[covered_count..area].iter().map(|&key| key as u8) {
            mask[usize::from(sample / 64)] |= 1 << (sample % 64);
        }
        covered_count = area;
        mask
    })
}

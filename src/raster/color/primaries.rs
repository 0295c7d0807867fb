//! Color spaces that are defined by the chromaticities of their white point and primaries.

use moxcms::{ColorProfile, Matrix3d, Xyz, Xyzd, adaption_matrix_d};

/// The CIE x and y of white, red, green and blue.
pub(crate) type Chromaticities = [[f64; 2]; 4];

const D65: [f64; 2] = [0.3127, 0.329];
const ACES_WHITE: [f64; 2] = [0.32168, 0.33767];

pub(crate) const REC_709: Chromaticities = [D65, [0.64, 0.33], [0.3, 0.6], [0.15, 0.06]];
pub(crate) const REC_2020: Chromaticities = [D65, [0.708, 0.292], [0.17, 0.797], [0.131, 0.046]];
pub(crate) const P3_D65: Chromaticities = [D65, [0.68, 0.32], [0.265, 0.69], [0.15, 0.06]];
pub(crate) const ADOBE_RGB: Chromaticities = [D65, [0.64, 0.33], [0.21, 0.71], [0.15, 0.06]];
pub(crate) const ACES_AP0: Chromaticities =
    [ACES_WHITE, [0.7347, 0.2653], [0.0, 1.0], [0.0001, -0.077]];
pub(crate) const ACES_AP1: Chromaticities =
    [ACES_WHITE, [0.713, 0.293], [0.165, 0.83], [0.128, 0.044]];
/// The chromaticities with which an EXR declares that its channels are CIE X, Y and Z.
pub(crate) const XYZ: Chromaticities = [[1.0 / 3.0; 2], [1.0, 0.0], [0.0, 1.0], [0.0, 0.0]];

fn get_white_xyz([[x, y], ..]: Chromaticities) -> Xyzd {
    Xyzd { x: x / y, y: 1.0, z: (1.0 - x - y) / y }
}

/// Returns the matrix from linear RGB to CIE XYZ. Its middle row gives luminance.
pub(crate) fn compute_xyz_matrix(chromaticities: Chromaticities) -> Matrix3d {
    let [_, primaries @ ..] = chromaticities;
    let columns = Matrix3d { v: primaries.map(|[x, y]| [x, y, 1.0 - x - y]) }.transpose();
    ColorProfile::rgb_to_xyz_d(columns, get_white_xyz(chromaticities))
}

/// Returns the matrix to linear sRGB, with Bradford chromatic adaptation. `None` if the primaries are degenerate.
pub(crate) fn compute_srgb_matrix(chromaticities: Chromaticities) -> Option<Matrix3d> {
    let to_f32 = |Xyzd { x, y, z }| Xyz::new(x as f32, y as f32, z as f32);
    // The white point of `XYZ` only scales the channels. It is not the scene's illuminant.
    let is_xyz = chromaticities[1..] == XYZ[1..];
    let scene_white = get_white_xyz(if is_xyz { REC_709 } else { chromaticities });
    let adapted = adaption_matrix_d(to_f32(scene_white), to_f32(get_white_xyz(REC_709)))
        .mat_mul(compute_xyz_matrix(chromaticities));
    let matrix = compute_xyz_matrix(REC_709).inverse().mat_mul(adapted);
    let [_, [rx, ry], [gx, gy], [bx, by]] = chromaticities;
    let area = (gx - rx) * (by - ry) - (gy - ry) * (bx - rx);
    (area.abs() > 1e-3 && matrix.v.as_flattened().iter().all(|entry| entry.is_finite()))
        .then_some(matrix)
}

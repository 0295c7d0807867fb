//! Estimates the stroke orientation and its weight, from the structure tensor or from a normal pass.
//!
//! Strides are in nodes. The *ruled* direction is that of straight strokes, which follow nothing.

use super::structure_tensor::{
    FlowParameter, GUIDE_SIGMA_SPACINGS, LOCAL_SIGMA_SPACINGS, PALE_LIGHTNESS_RANGE, compute_votes,
    copy_without_border, normalize_vectors,
};
use super::{CoarseFeatures, GridScale};
use crate::error::Result;
use crate::math::trigonometry::{compute_angle_turns, cos_turns, hypot, sin_turns};
use crate::math::{lerp, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;

/// The gradient under which structure counts as noise, in lightness per spacing.
const GRADIENT_FLOOR: FlowParameter = FlowParameter { at_half: 0.023, at_full: 0.002 };
/// Above this `flow`, the orientation is smoothed with `HIGH_FLOW_SMOOTHING_PASSES`.
const HIGH_FLOW_THRESHOLD: f32 = 0.5;
/// The coherence from which strokes follow the orientation.
const MIN_COHERENCE_AT_ZERO_FLOW: f32 = 0.72;
const MIN_COHERENCE_AT_HALF_FLOW: f32 = 0.225;
const MIN_COHERENCE_AT_FULL_FLOW: f32 = -0.11;
/// The increase of that minimum in pale areas.
const PALE_COHERENCE_PENALTY: FlowParameter = FlowParameter { at_half: 0.14, at_full: 0.0 };
/// A node becomes coherent across this range of its coherence minus the minimum.
const COHERENCE_EXCESS_RANGE: [f32; 2] = [0.0, 0.11];
/// The step in lightness that the averaging does not cross.
const LIGHTNESS_EDGE_THRESHOLD: f32 = 0.2;
const LOCAL_STRIDES: &[usize] = &[1, 2, 2, 4];
const WIDE_COHERENCE_STRIDES: &[usize] = &[1, 2, 4, 8, 4];
const WIDE_ORIENTATION_STRIDES: &[usize] = &[2, 4, 8];
/// The weight of the widely averaged orientation, relative to the local one.
const WIDE_ORIENTATION_WEIGHT: FlowParameter = FlowParameter { at_half: 0.5, at_full: 4.0 };
/// Strokes turn from ruled to oriented as the fraction of coherent nodes within these strides crosses this range.
const TRANSITION_STRIDES: &[usize] = &[1, 2, 4, 6, 3];
const TRANSITION_FRACTION_RANGE: [f32; 2] = [0.25, 0.9];
/// The strides of each pass that rounds corners in the field, for a `flow` up to 0.5 and above it.
const LOW_FLOW_SMOOTHING_PASSES: &[&[usize]] = &[&[1, 2], &[1, 2]];
const HIGH_FLOW_SMOOTHING_PASSES: &[&[usize]] = &[&[1, 2, 4], &[1, 2, 4], &[1, 3, 4], &[1, 2, 3]];
/// An oriented area starts to count as strands across this range of mean texture.
const STRAND_TEXTURE_RANGE: [f32; 2] = [0.05, 0.25];
const STRAND_TEXTURE_STRIDES: &[usize] = &[1, 2, 4];

/// The tilt of the cutting planes towards the viewer at a `flow` of 1.
const MAX_TILT_RADIANS: f32 = 0.9;
const SURFACE_STRIDES: &[usize] = &[1, 1, 2];
/// A node changes from background to surface across this range of the squared length of its mean normal.
const SURFACE_LENGTH_SQUARED_RANGE: [f32; 2] = [0.15, 0.35];

/// The stroke orientation at each node.
pub(crate) struct OrientationField {
    /// The double angle of the rotation from the ruled direction.
    pub double_angle: [Grid; 2],
    /// From 0 where there is no orientation to follow, to 1.
    pub weight: Grid,
    /// From 0 to 1: the degree to which the image consists of strands, such as hair.
    pub strand_weight: Grid,
}

impl OrientationField {
    /// Follows oriented texture, such as hair or planks. The required coherence falls as `flow` rises. `ruled_normal`
    /// is the unit vector perpendicular to the ruled strokes.
    pub fn from_structure_tensor(
        coarse: &CoarseFeatures,
        scale: GridScale,
        ruled_normal: [f32; 2],
        flow: f32,
    ) -> Result<Self> {
        let tensor = copy_without_border(&coarse.structure_tensor)?;
        let lightness = coarse.lightness.blur_gaussian(scale.to_nodes(GUIDE_SIGMA_SPACINGS))?;
        let mut guides = coarse.list_silhouette_guides();
        guides.push((&lightness, LIGHTNESS_EDGE_THRESHOLD));
        let blur_locally = |plane: Grid| {
            plane
                .blur_guided(&guides, LOCAL_STRIDES)?
                .blur_gaussian(scale.to_nodes(LOCAL_SIGMA_SPACINGS))
        };
        let weight = compute_coherence_mask(&tensor, &lightness, blur_locally, scale, flow)?
            .blur_guided(&guides, TRANSITION_STRIDES)?
            .map(|fraction| smoothstep_range(TRANSITION_FRACTION_RANGE, fraction))?;

        // Unlike the votes, this is weighted by gradient magnitude, because noise can rotate a weak gradient.
        let [cos, sin, energy] = &tensor;
        let floor = GRADIENT_FLOOR.evaluate(flow);
        let wide_weight = WIDE_ORIENTATION_WEIGHT.evaluate(flow);
        let average = |plane: &Grid| {
            let mut mean =
                blur_locally(plane.zip(energy, |component, energy| {
                    component / (energy + floor * floor).sqrt()
                })?)?;
            mean.update(
                &mean.try_clone()?.blur_a_trous(WIDE_ORIENTATION_STRIDES)?,
                |local, wide| local + wide_weight * wide,
            );
            Ok(mean)
        };
        let mut double_angle =
            compute_rotation_from_ruled([cos, sin].try_map_array(average)?, &weight, ruled_normal)?;
        // Smoothing removes the seams where two orientations meet, or where a left rotation meets a right one.
        let passes = if flow > HIGH_FLOW_THRESHOLD {
            HIGH_FLOW_SMOOTHING_PASSES
        } else {
            LOW_FLOW_SMOOTHING_PASSES
        };
        for strides in passes {
            double_angle = normalize_vectors(
                double_angle.try_map_array(|plane| plane.blur_guided(&guides, strides))?,
            )?;
        }
        let mut strand_weight =
            coarse.fine_detail.try_clone()?.blur_a_trous(STRAND_TEXTURE_STRIDES)?;
        strand_weight.update(&weight, |texture, weight| {
            weight * smoothstep_range(STRAND_TEXTURE_RANGE, texture)
        });
        Ok(Self { double_angle, weight, strand_weight })
    }

    /// Follows the intersections of a surface with parallel planes. At a `flow` of 0 the planes' normal is
    /// `ruled_normal`, in the screen plane. It tilts towards the viewer as `flow` rises.
    pub fn from_normals(
        coarse: &CoarseFeatures,
        [x, y, z]: &[Grid; 3],
        ruled_normal: [f32; 2],
        flow: f32,
    ) -> Result<Self> {
        let (sin_tilt, cos_tilt) = libm::sincosf(flow.sqrt() * MAX_TILT_RADIANS);
        let project = |normal: &Grid, ruled: f32| {
            normal.zip(z, |normal, z| ruled * cos_tilt * z + sin_tilt * normal)
        };
        let gradient_x = project(x, ruled_normal[0])?;
        let gradient_y = project(y, ruled_normal[1])?;
        let double_angle = [
            gradient_x.zip(&gradient_y, |x, y| x * x - y * y)?,
            gradient_x.zip(&gradient_y, |x, y| 2.0 * x * y)?,
        ]
        .try_map_array(|plane| {
            plane.blur_guided(&coarse.list_silhouette_guides(), SURFACE_STRIDES)
        })?;
        let weight = Grid::combine([x, y, z], |[x, y, z]| {
            smoothstep_range(SURFACE_LENGTH_SQUARED_RANGE, x * x + y * y + z * z)
        })?;
        Ok(Self {
            double_angle: compute_rotation_from_ruled(double_angle, &weight, ruled_normal)?,
            weight,
            strand_weight: Grid::zeroed(z.size)?,
        })
    }
}

/// Returns the double angle of the rotation from `ruled_normal` to the double angle `[cos, sin]`, scaled by `weight`.
fn compute_rotation_from_ruled(
    [cos, sin]: [Grid; 2],
    weight: &Grid,
    ruled_normal: [f32; 2],
) -> Result<[Grid; 2]> {
    let [x, y] = ruled_normal;
    let [ruled_cos, ruled_sin] = [x * x - y * y, 2.0 * x * y];
    let turns = Grid::combine([&cos, &sin, weight], |[cos, sin, weight]| {
        weight
            * compute_angle_turns(
                cos * ruled_cos + sin * ruled_sin,
                sin * ruled_cos - cos * ruled_sin,
            )
    })?;
    Ok([turns.map(cos_turns)?, turns.map(sin_turns)?])
}

/// Returns 1 where the coherence is high enough for `flow`, fading to 0. `blur_locally` averages within an object.
fn compute_coherence_mask(
    tensor: &[Grid; 3],
    lightness: &Grid,
    blur_locally: impl Fn(Grid) -> Result<Grid>,
    scale: GridScale,
    flow: f32,
) -> Result<Grid> {
    let pale_penalty = PALE_COHERENCE_PENALTY.evaluate(flow);
    let at_half =
        lerp(MIN_COHERENCE_AT_ZERO_FLOW, MIN_COHERENCE_AT_HALF_FLOW, (2.0 * flow).min(1.0));
    let min_coherence =
        FlowParameter { at_half, at_full: MIN_COHERENCE_AT_FULL_FLOW }.evaluate(flow);
    let [cos, sin] =
        compute_votes(tensor, GRADIENT_FLOOR.evaluate(flow), scale)?.try_map_array(blur_locally)?;
    let local = cos.zip(&sin, hypot)?;
    drop((cos, sin));
    // An isolated edge is perfectly coherent locally, but too thin to count in the wide average.
    let wide = local.try_clone()?.blur_a_trous(WIDE_COHERENCE_STRIDES)?;
    Grid::combine([&local, &wide, lightness], |[local, wide, lightness]| {
        let coherence = wide.min(2.0 * local);
        smoothstep_range(
            COHERENCE_EXCESS_RANGE,
            coherence
                - min_coherence
                - pale_penalty * smoothstep_range(PALE_LIGHTNESS_RANGE, lightness),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::{AnalysisInput, FeatureOptions, extract_features};
    use crate::geometry::Size;
    use crate::raster::{Channels, ImageBuffer, Passes};
    use crate::runtime::Parallelism;

    const RULED_NORMAL_DEGREES: f32 = 20.0;

    /// Estimates the orientation of sinusoidal stripes with a period of 12 pixels. `amplitude` is in 8-bit levels.
    fn analyze_stripes(normal_degrees: f32, amplitude: f32) -> OrientationField {
        let size = Size::new(96, 96);
        let (sin, cos) = libm::sincosf(normal_degrees.to_radians());
        let stripes = Grid::from_fn(size, |x, y| {
            (110.0 + amplitude * sin_turns((x as f32 * cos + y as f32 * sin) / 12.0)) as u8
        })
        .unwrap();
        let input = AnalysisInput {
            gray: &ImageBuffer { size, channels: Channels::Gray, samples: stripes.values },
            chroma: None,
            passes: &Passes::default(),
            parallelism: Parallelism::SERIAL,
            strip_pixels: None,
        };
        let scale = GridScale::new(4.0, size);
        let options = FeatureOptions {
            detail: 0.5,
            outline: 0.0,
            flow: 0.5,
            traces_outlines: false,
            is_light_ink: false,
        };
        let (_, coarse) = extract_features(&input, scale, options).unwrap();
        let (sin, cos) = libm::sincosf(RULED_NORMAL_DEGREES.to_radians());
        OrientationField::from_structure_tensor(&coarse, scale, [cos, sin], options.flow).unwrap()
    }

    #[test]
    fn stripe_angle_is_recovered_relative_to_ruled_direction() {
        for normal_degrees in [-50.0, 0.0, 35.0, 90.0] {
            let field = analyze_stripes(normal_degrees, 60.0);
            let center = field.weight.size.width as i32 / 2;
            assert!(field.weight.get(center, center) > 0.99);
            let [cos, sin] = field.double_angle.map(|plane| plane.get(center, center));
            let actual = 0.5 * libm::atan2f(sin, cos).to_degrees();
            let expected = normal_degrees - RULED_NORMAL_DEGREES;
            assert!((actual - expected).abs() < 1.5, "got {actual} degrees, expected {expected}");
        }
    }

    #[test]
    fn flat_image_has_zero_weight() {
        assert!(analyze_stripes(0.0, 0.0).weight.values.iter().all(|&weight| weight == 0.0));
    }
}

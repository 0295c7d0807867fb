//! Renders a still life by sphere tracing signed distance fields: a jug, a pear, an apple, a ball and a block.

use std::f32::consts::{PI, TAU};

use crate::vector::{Vector, vec3};

const CAMERA_POSITION: Vector = vec3(0.0, 3.1, 9.5);
/// The camera's axes, pitched 12 degrees down.
const CAMERA_UP: Vector = vec3(0.0, 0.9781, -0.2079);
const CAMERA_BACK: Vector = vec3(0.0, 0.2079, 0.9781);
const SUN_DIRECTION: Vector = vec3(-0.64, 0.6, 0.48);

const MAX_MARCH_STEPS: usize = 400;
/// A ray has hit a surface once its distance is below this.
const HIT_DISTANCE: f32 = 1e-4;
/// The step of the central differences that give a normal.
const GRADIENT_STEP: f32 = 2e-3;

#[derive(Clone, Copy)]
enum UvMapping {
    Floor,
    Wall,
    Block,
    Cylindrical,
    Spherical,
}

#[derive(Clone, Copy)]
struct SceneObject {
    position: Vector,
    albedo: Vector,
    gloss: f32,
    uv_mapping: UvMapping,
    /// The signed distance to the surface from a point relative to `position`.
    compute_distance: fn(Vector) -> f32,
}

const OBJECTS: [SceneObject; 7] = [
    SceneObject {
        position: vec3(0.0, 0.0, 0.0),
        albedo: vec3(0.82, 0.76, 0.66),
        gloss: 0.0,
        uv_mapping: UvMapping::Floor,
        compute_distance: |point| point.0[1],
    },
    SceneObject {
        position: vec3(0.0, 0.0, -2.8),
        albedo: vec3(0.62, 0.64, 0.64),
        gloss: 0.0,
        uv_mapping: UvMapping::Wall,
        compute_distance: |point| point.0[2],
    },
    SceneObject {
        position: vec3(-0.35, 0.0, -0.6),
        albedo: vec3(0.72, 0.5, 0.33),
        gloss: 0.5,
        uv_mapping: UvMapping::Cylindrical,
        compute_distance: compute_jug_distance,
    },
    SceneObject {
        position: vec3(1.5, 0.0, 0.9),
        albedo: vec3(0.66, 0.64, 0.2),
        gloss: 0.25,
        uv_mapping: UvMapping::Spherical,
        compute_distance: compute_pear_distance,
    },
    SceneObject {
        position: vec3(0.15, 0.0, 1.85),
        albedo: vec3(0.7, 0.2, 0.12),
        gloss: 0.6,
        uv_mapping: UvMapping::Spherical,
        compute_distance: compute_apple_distance,
    },
    SceneObject {
        position: vec3(-1.95, 0.0, 0.75),
        albedo: vec3(0.5, 0.58, 0.68),
        gloss: 0.0,
        uv_mapping: UvMapping::Block,
        compute_distance: compute_block_distance,
    },
    SceneObject {
        position: vec3(-1.95, 1.42, 0.75),
        albedo: vec3(0.86, 0.84, 0.8),
        gloss: 0.35,
        uv_mapping: UvMapping::Spherical,
        compute_distance: |point| point.length() - 0.46,
    },
];

/// The polynomial smooth minimum of two distances, which joins the surfaces with a fillet.
fn smooth_min(a: f32, b: f32, fillet: f32) -> f32 {
    a.min(b) - (fillet - (a - b).abs()).max(0.0).powi(2) / (4.0 * fillet)
}

fn compute_jug_distance(Vector([x, y, z]): Vector) -> f32 {
    let radius = x.hypot(z);
    let belly = radius.hypot((y - 1.05) * 0.92) - 0.98;
    let neck = (radius - 0.3 - 0.5 * (y - 2.3).max(0.0).powi(2) * 1.6).max((y - 2.0).abs() - 0.85);
    let foot = (radius - 0.55).max((y - 0.05).abs() - 0.05);
    let body = smooth_min(smooth_min(belly, neck, 0.55), foot, 0.15)
        .max(-(radius - 0.24 - 0.75 * (y - 2.3).max(0.0).powi(2)).max(1.9 - y));
    let lip = (radius - 0.52).hypot(y - 2.85) - 0.055;
    let handle = (((x - 0.72).hypot((y - 2.02) * 0.85) - 0.5).hypot(z * 0.8) - 0.075).max(0.36 - x);
    0.8 * smooth_min(smooth_min(body, lip, 0.05), handle, 0.12)
}

/// The stalk starts at `base_y`, and follows the parabola `x = curvature * height²`.
fn compute_stalk_distance(Vector([x, y, z]): Vector, base_y: f32, curvature: f32) -> f32 {
    let height = (y - base_y).clamp(0.0, 0.32);
    0.8 * (vec3(x - curvature * height * height, y - base_y - height, z).length() - 0.024)
}

fn compute_pear_distance(point: Vector) -> f32 {
    let fruit = smooth_min(
        (point - vec3(0.0, 0.54, 0.0)).length() - 0.56,
        (point - vec3(0.07, 1.22, 0.0)).length() - 0.22,
        0.5,
    );
    smooth_min(fruit, compute_stalk_distance(point - vec3(0.08, 0.0, 0.0), 1.42, 1.6), 0.04)
}

fn compute_apple_distance(point: Vector) -> f32 {
    let Vector([x, y, z]) = point;
    let fruit = (x.hypot(z) - 0.17).hypot((y - 0.42) * 0.86) - 0.365;
    smooth_min(fruit, compute_stalk_distance(point, 0.74, -1.3), 0.06)
}

fn compute_block_distance(Vector([x, y, z]): Vector) -> f32 {
    let (sin, cos) = 0.6f32.sin_cos();
    let face_distances =
        [x * cos + z * sin, y - 0.48, z * cos - x * sin].map(|component| component.abs() - 0.46);
    Vector(face_distances.map(|component| component.max(0.0))).length()
        + face_distances.into_iter().fold(f32::MIN, f32::max).min(0.0)
        - 0.02
}

/// Returns the distance to the nearest object, and its index in `OBJECTS`.
fn find_nearest_object(point: Vector) -> (f32, usize) {
    let distances = OBJECTS
        .iter()
        .enumerate()
        .map(|(index, object)| ((object.compute_distance)(point - object.position), index));
    distances.fold(
        (f32::MAX, 0),
        |nearest, candidate| if candidate.0 < nearest.0 { candidate } else { nearest },
    )
}

pub struct Hit {
    point: Vector,
    normal: Vector,
    gloss: f32,
    pub albedo: Vector,
    pub uv: [f32; 2],
}

/// Returns the surface visible at an offset from the image center, in image heights.
pub fn trace_ray(right: f32, up: f32) -> Hit {
    let ray = (vec3(right, 0.0, 0.0) + CAMERA_UP * up - CAMERA_BACK * 2.3).normalize();
    let mut point = CAMERA_POSITION;
    for _ in 0..MAX_MARCH_STEPS {
        let (distance, _) = find_nearest_object(point);
        point = point + ray * distance;
        if distance < HIT_DISTANCE {
            break;
        }
    }
    let (_, index) = find_nearest_object(point);
    let SceneObject { position, albedo, gloss, uv_mapping, compute_distance } = OBJECTS[index];
    let steps = [
        vec3(GRADIENT_STEP, 0.0, 0.0),
        vec3(0.0, GRADIENT_STEP, 0.0),
        vec3(0.0, 0.0, GRADIENT_STEP),
    ];
    let normal = Vector(steps.map(|step| {
        compute_distance(point - position + step) - compute_distance(point - position - step)
    }))
    .normalize();
    let Vector([x, y, z]) = point - position;
    let uv = match uv_mapping {
        UvMapping::Floor => [x / 6.0, -z / 6.0],
        UvMapping::Wall => [x / 6.0, y / 6.0],
        UvMapping::Block if normal.0[1] > 0.7 => [x / 5.0, -z / 5.0],
        UvMapping::Block => [x / 4.0, y / 5.0],
        UvMapping::Cylindrical => [x.atan2(z) / TAU + 0.5, y / 5.0],
        UvMapping::Spherical => [
            x.atan2(z) / TAU * 0.6 + 0.5,
            (y / 5.0) + normal.0[1].clamp(-1.0, 1.0).asin() / PI * 0.1,
        ],
    };
    Hit { point, normal, gloss, albedo, uv }
}

impl Hit {
    pub fn compute_view_normal(&self) -> [f32; 3] {
        [self.normal.0[0], self.normal.dot(CAMERA_UP), self.normal.dot(CAMERA_BACK)]
    }

    /// Returns the visible fraction of the sun, from 0 to 1. A ray that passes close to an object is in its penumbra.
    pub fn compute_sun_visibility(&self) -> f32 {
        let start = self.point + self.normal * 0.01;
        let mut ray_length = 0.02;
        let mut visibility = 1f32;
        while ray_length < 8.0 && visibility > -1.0 {
            let distance = find_nearest_object(start + SUN_DIRECTION * ray_length).0;
            visibility = visibility.min(distance / (0.09 * ray_length));
            ray_length += distance.abs().clamp(0.004, 0.15) * 0.5;
        }
        let visibility = 0.5 + 0.5 * visibility.clamp(-1.0, 1.0);
        visibility * visibility * (3.0 - 2.0 * visibility)
    }

    /// Returns the linear color.
    pub fn compute_color(&self) -> Vector {
        let compute_clearance = |radius: f32| {
            (find_nearest_object(self.point + self.normal * radius).0 / radius).clamp(0.0, 1.0)
        };
        let ambient_visibility =
            [0.04, 0.1, 0.2, 0.4, 0.7].map(compute_clearance).iter().sum::<f32>() / 5.0;
        // Sunlight falls off toward the image's edges, as if it came through a window.
        let falloff = 1.0 / (1.0 + ((self.point - vec3(-0.6, 0.6, 0.6)).length() / 4.6).powi(4));
        let sun = self.normal.dot(SUN_DIRECTION).max(0.0) * self.compute_sun_visibility() * falloff;
        let bounce = 0.09 * self.normal.dot(vec3(0.75, -0.55, 0.35)).max(0.0);
        let fill = (0.1 + 0.03 * self.normal.0[1]) * ambient_visibility * ambient_visibility
            + bounce * ambient_visibility;
        let specular = self
            .normal
            .dot(((CAMERA_POSITION - self.point).normalize() + SUN_DIRECTION).normalize())
            .max(0.0)
            .powi(70);
        self.albedo * (1.05 * sun + 0.8 * fill) + Vector([self.gloss * specular * sun * 1.5; 3])
    }
}

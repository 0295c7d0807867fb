//! Generates the input images in `testdata/`: `cargo run --release --example testdata`.

mod scene;
mod vector;

use std::error::Error;
use std::f32::consts::TAU;
use std::fs::{self, File};
use std::path::Path;

use png::{BitDepth, ColorType};
use vector::Vector;

type WriteResult = Result<(), Box<dyn Error>>;

fn main() -> WriteResult {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
    write_still_life(&root.join("still-life.png"), &root.join("passes"), [1200, 800])?;
    write_still_life(&root.join("small/still-life.png"), &root.join("small"), [201, 134])?;

    // Hue varies with x and lightness with y. The disc has the same colors, with alpha falling to zero at its edge.
    let compute_hue_gradient = |x: f32, y: f32| {
        [0.0, 1.0, 2.0].map(|channel| y * (0.7 + 0.5 * (TAU * (x + channel / 3.0)).cos()))
    };
    write_png(&root.join("small/colours.png"), [131, 67], BitDepth::Eight, compute_hue_gradient)?;
    write_png(&root.join("small/disc.png"), [97, 75], BitDepth::Eight, |x, y| {
        let [r, g, b] = compute_hue_gradient(x, y);
        [r, g, b, (0.48 - (x - 0.5).hypot(y - 0.5)) * 8.0]
    })?;

    // A slightly sheared UV map with a vertical seam at the center. It never minifies a texture.
    write_png(&root.join("small/twist.png"), [201, 134], BitDepth::Sixteen, |x, y| {
        let seam = if x < 0.5 { 0.0 } else { 0.31 };
        [0.1 + 0.5 * x + 0.05 * (TAU * y).sin() + seam, 0.9 - 0.6 * y - 0.2 * x * x, 0.0]
    })?;

    let compute_stripes =
        |phase: f32, width: f32| ((1.0 - width - (TAU * phase).cos()) * 3.0).clamp(0.0, 1.0);
    let compute_crosshatch = |x: f32, y: f32, width| {
        compute_stripes(2.0 * (x + y), width) * compute_stripes(3.0 * x - 2.0 * y, width - 0.5)
    };
    for (name, width) in [("light", 0.15), ("medium", 0.75), ("heavy", 1.35)] {
        write_png(
            &root.join(format!("textures/{name}.png")),
            [24, 24],
            BitDepth::Eight,
            |x, y| [compute_crosshatch(x, y, width)],
        )?;
    }
    write_png(&root.join("textures/blue.png"), [20, 12], BitDepth::Eight, |x, y| {
        [0.1, 0.25, 0.7].map(|ink| ink + (1.0 - ink) * compute_crosshatch(x, y, 0.9))
    })
}

fn write_still_life(image_path: &Path, pass_directory: &Path, size: [u32; 2]) -> WriteResult {
    let [width, height] = size.map(|side| side as f32);
    let trace_pixel = |x: f32, y: f32| scene::trace_ray((x - 0.5) * width / height, 0.5 - y);
    let supersample = |x: f32, y: f32, get_color: fn(&scene::Hit) -> Vector| {
        let offsets = [[-0.375, -0.125], [0.125, -0.375], [0.375, 0.125], [-0.125, 0.375]];
        let samples =
            offsets.map(|[dx, dy]| get_color(&trace_pixel(x + dx / width, y + dy / height)) * 0.25);
        (samples[0] + samples[1] + samples[2] + samples[3]).0.map(|light| light.powf(1.0 / 2.2))
    };
    write_png(image_path, size, BitDepth::Eight, |x, y| {
        supersample(x, y, scene::Hit::compute_color)
    })?;
    write_png(&pass_directory.join("albedo.png"), size, BitDepth::Eight, |x, y| {
        supersample(x, y, |hit| hit.albedo)
    })?;
    write_png(&pass_directory.join("shadow.png"), size, BitDepth::Eight, |x, y| {
        [trace_pixel(x, y).compute_sun_visibility()]
    })?;
    write_png(&pass_directory.join("normal.png"), size, BitDepth::Eight, |x, y| {
        trace_pixel(x, y).compute_view_normal().map(|component| 0.5 + 0.5 * component)
    })?;
    write_png(&pass_directory.join("uv.png"), size, BitDepth::Sixteen, |x, y| {
        let [u, v] = trace_pixel(x, y).uv.map(|component| component.rem_euclid(1.0));
        [u, v, 0.0]
    })
}

/// Writes a PNG of `compute_pixel(x, y)` at each pixel center. The coordinates and the samples are from 0 to 1.
fn write_png<const N: usize>(
    path: &Path,
    [width, height]: [u32; 2],
    depth: BitDepth,
    compute_pixel: impl Fn(f32, f32) -> [f32; N],
) -> WriteResult {
    let mut bytes = Vec::new();
    for pixel_index in 0..width * height {
        let compute_center = |index: u32, count: u32| (index as f32 + 0.5) / count as f32;
        for sample in compute_pixel(
            compute_center(pixel_index % width, width),
            compute_center(pixel_index / width, height),
        ) {
            match depth {
                BitDepth::Sixteen => {
                    bytes.extend(((sample * 65535.0).round() as u16).to_be_bytes())
                }
                _ => bytes.push((sample * 255.0).round() as u8),
            }
        }
    }
    fs::create_dir_all(path.parent().ok_or("the output path has no parent directory")?)?;
    let mut encoder = png::Encoder::new(File::create(path)?, width, height);
    encoder.set_color(
        [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba][N - 1],
    );
    encoder.set_depth(depth);
    encoder.set_compression(png::Compression::High);
    Ok(encoder.write_header()?.write_image_data(&bytes)?)
}

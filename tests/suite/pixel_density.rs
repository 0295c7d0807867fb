//! Pixel density and pixel aspect ratio metadata.

use jpeg_encoder::{ColorType, PixelDensity, PixelDensityUnit};

use crate::fixtures::encode_jpeg;
use crate::support::{TestDirectory, TestImage, read_png_info};

fn encode_png_with_density(pixels_per_unit: [u32; 2], is_per_meter: bool) -> Vec<u8> {
    let chunk =
        [pixels_per_unit.map(u32::to_be_bytes).as_flattened(), &[is_per_meter.into()]].concat();
    TestImage::generate_noise(1, 60, 40, 3).to_png_with_chunks(&[(b"pHYs", &chunk)])
}

fn encode_jpeg_with_density(density: (u16, u16), unit: PixelDensityUnit) -> Vec<u8> {
    encode_jpeg(&TestImage::generate_noise(1, 60, 40, 3), ColorType::Rgb, |encoder| {
        encoder.set_density(PixelDensity { density, unit });
    })
}

/// Converts `file` to an SVG, and returns its width and height in millimeters.
fn measure_svg(file: &[u8], options: &str) -> [f64; 2] {
    let svg = TestDirectory::new()
        .run_with_stdin(&format!("- - --format svg {options}"), file)
        .assert_exit_status(0)
        .stdout_text();
    [" width=\"", " height=\""].map(|attribute| {
        svg.split_once(attribute).unwrap().1.split_once("mm").unwrap().0.parse().unwrap()
    })
}

#[test]
fn implausible_density_is_ignored() {
    for file in [
        encode_jpeg_with_density((72, 1), PixelDensityUnit::PixelAspectRatio),
        encode_jpeg_with_density((1, 300), PixelDensityUnit::Inches),
        encode_jpeg_with_density((1, 1), PixelDensityUnit::Inches),
        encode_jpeg_with_density((1, 1), PixelDensityUnit::Centimeters),
        encode_png_with_density([96, 1], false),
        encode_png_with_density([2835, 39], true),
    ] {
        // 60x40 pixels at the default of 96 dpi.
        assert_eq!(measure_svg(&file, ""), [15.875, 10.5833]);
        assert!(
            read_png_info(
                &TestDirectory::new().run_with_stdin("- -", &file).assert_exit_status(0).stdout
            )
            .pixel_dims
            .is_none()
        );
    }
}

#[test]
fn dpi_preserves_pixel_aspect_ratio() {
    for file in [
        encode_jpeg_with_density((200, 100), PixelDensityUnit::Inches),
        encode_jpeg_with_density((2, 1), PixelDensityUnit::PixelAspectRatio),
        encode_png_with_density([8000, 4000], true),
    ] {
        assert_eq!(measure_svg(&file, "--dpi 254"), [6.0, 8.0]);
        let png = TestDirectory::new()
            .run_with_stdin("- - --dpi 254", &file)
            .assert_exit_status(0)
            .stdout;
        let density = read_png_info(&png).pixel_dims.unwrap();
        assert_eq!([density.xppu, density.yppu], [10_000, 5000]);
    }
}

#[test]
fn dpi_treats_a_rounding_difference_as_square() {
    let png = TestDirectory::new()
        .run_with_stdin("- - --dpi 254", &encode_png_with_density([2835, 2834], true))
        .assert_exit_status(0)
        .stdout;
    let density = read_png_info(&png).pixel_dims.unwrap();
    assert_eq!([density.xppu, density.yppu], [10_000; 2]);
}

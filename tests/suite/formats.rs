//! Each input format and layout decodes to the image that was encoded.

use image::ImageFormat;
use jpeg_encoder::ColorType as Jpeg;
use png::{BitDepth, ColorType};

use crate::fixtures::{
    encode_every_format, encode_exif, encode_exr, encode_gif, encode_jpeg, encode_rgb_tiff,
    encode_webp, encode_with_image_crate, extract_linear_channel, srgb_to_linear, tag,
};
use crate::support::{
    PASSTHROUGH_OPTIONS, TestDirectory, TestImage, encode_png, get_testdata_path, read_png_info,
};

#[test]
fn format_is_detected_by_content_except_tga() {
    let directory = TestDirectory::new();
    let colors = TestImage::from_testdata("small/colours.png");
    for (name, bytes) in encode_every_format() {
        let (expected, tolerance) = match name {
            "a.gif" | "fax.tif" => continue,
            "a.jpg" | "a.webp" | "a.heic" | "a.avif" => {
                (TestImage::from_testdata("small/still-life.png"), 70)
            }
            "a.jxl" => (TestImage::from_testdata("small/disc.png"), 0),
            "progressive.jpg" => (colors.clone(), 4),
            "a.hdr" => (colors.clone(), 14),
            _ => (colors.clone(), 0),
        };
        let decoded = directory.decode_with_binary(
            if name == "a.tga" { "A.TGA" } else { "misnamed.png" },
            &bytes,
            "",
        );
        assert!(decoded.compute_max_difference(&expected) <= tolerance, "{name}");
        assert!(
            tolerance == 0 || (decoded.compute_mean() - expected.compute_mean()).abs() < 1.5,
            "{name}"
        );
    }
}

#[test]
fn alpha_is_preserved_in_every_format_that_supports_it() {
    let directory = TestDirectory::new();
    let disc = TestImage::from_testdata("small/disc.png");
    let simple_files = [ImageFormat::Bmp, ImageFormat::Tga, ImageFormat::Qoi]
        .map(|format| encode_with_image_crate(&disc, format));
    let channels: Vec<_> = ["R", "G", "B", "A"]
        .into_iter()
        .zip(0..)
        .map(|(name, channel)| (name, extract_linear_channel(&disc, channel)))
        .collect();
    let straight_alpha_tiff = encode_rgb_tiff(
        &disc,
        &[
            (tag::SAMPLES_PER_PIXEL, &[4]),
            (tag::BITS_PER_SAMPLE, &[8; 4]),
            (tag::EXTRA_SAMPLES, &[2]),
        ],
    );
    for file in simple_files.into_iter().chain([
        encode_webp(&disc, |_| {}),
        encode_exr([disc.width, disc.height], &channels),
        straight_alpha_tiff,
    ]) {
        assert_eq!(
            directory.decode_with_binary("a.tga", &file, "").compute_max_difference(&disc),
            0
        );
    }
}

#[test]
fn png_palettes_bit_depths_and_trns_are_decoded() {
    let directory = TestDirectory::new();
    let decode_row = |color_type, bit_depth, chunks: &[(&[u8; 4], &[u8])], row: &[u8]| {
        directory
            .decode_with_binary(
                "a.png",
                &encode_png([2, 1], color_type, bit_depth, chunks, row),
                "",
            )
            .samples
    };
    assert_eq!(decode_row(ColorType::Grayscale, BitDepth::Two, &[], &[0b0110_0000]), [85, 170]);
    assert_eq!(
        decode_row(ColorType::Grayscale, BitDepth::Eight, &[(b"tRNS", &[0, 9])], &[9, 10]),
        [255, 0, 10, 255]
    );
    let palette: [(&[u8; 4], &[u8]); 2] = [(b"PLTE", &[1, 2, 3, 4, 5, 6]), (b"tRNS", &[128])];
    assert_eq!(
        decode_row(ColorType::Indexed, BitDepth::One, &palette, &[0b1000_0000]),
        [4, 5, 6, 255, 1, 2, 3, 128]
    );
    // 16-bit samples are rounded to 8 bits, not truncated to the high byte.
    assert_eq!(
        decode_row(ColorType::Grayscale, BitDepth::Sixteen, &[], &[0x00, 0x81, 0xfe, 0x00]),
        [1, 253]
    );
}

#[test]
fn cmyk_and_ycck_jpegs_convert_to_rgb() {
    let directory = TestDirectory::new();
    let inks = TestImage::from_fn(16, 16, |_, _| [200, 100, 0, 51]);
    for color_type in [Jpeg::Cmyk, Jpeg::CmykAsYcck] {
        assert!(
            directory
                .decode_with_binary("a.jpg", &encode_jpeg(&inks, color_type, |_| {}), "")
                .compute_max_difference(&inks.map(|_| [44, 124, 204]))
                <= 2
        );
    }
}

#[test]
fn every_exif_orientation_is_applied_in_every_format() {
    let directory = TestDirectory::new();
    let upright = TestImage::from_testdata("small/colours.png");
    let right = upright.width - 1;
    let bottom = upright.height - 1;
    for orientation in 1..=8u8 {
        // EXIF defines an orientation by the sides of the scene that row 0 and column 0 lie on.
        let (width, height) = if orientation < 5 {
            (upright.width, upright.height)
        } else {
            (upright.height, upright.width)
        };
        let stored = TestImage::from_fn(width, height, |column, row| {
            let (x, y) = if orientation < 5 { (column, row) } else { (row, column) };
            let x = if [2, 3, 6, 7].contains(&orientation) { right - x } else { x };
            let [r, g, b, _] = upright
                .get_pixel(x, if [3, 4, 7, 8].contains(&orientation) { bottom - y } else { y });
            [r, g, b]
        });
        let exif = encode_exif(orientation);
        let untagged = stored.to_png();
        let exif_before_idat = stored.to_png_with_chunks(&[(b"eXIf", &exif)]);
        let exif_after_idat = [
            &untagged[..untagged.len() - 12],
            &exif_before_idat[33..45 + exif.len()],
            &untagged[untagged.len() - 12..],
        ]
        .concat();
        let jpeg =
            encode_jpeg(&stored, Jpeg::Rgb, |encoder| encoder.add_exif_metadata(&exif).unwrap());
        let webp = encode_webp(&stored, |encoder| encoder.set_exif_metadata(exif.clone()));
        // Some editors append a second EXIF segment that has no orientation tag.
        let two_exif_segments = encode_jpeg(&stored, Jpeg::Rgb, |encoder| {
            encoder.add_exif_metadata(&exif).unwrap();
            encoder.add_exif_metadata(b"II*\0\x08\0\0\0\0\0\0\0\0\0").unwrap();
        });
        for file in [
            two_exif_segments,
            exif_before_idat,
            exif_after_idat,
            jpeg,
            webp,
            encode_rgb_tiff(&stored, &[(tag::ORIENTATION, &[orientation.into()])]),
        ] {
            assert!(
                directory.decode_with_binary("a", &file, "").compute_max_difference(&upright) <= 4,
                "orientation {orientation}"
            );
        }
    }
}

#[test]
fn density_is_the_only_metadata_preserved() {
    let directory = TestDirectory::new();
    let image = TestImage::generate_noise(1, 8, 4, 3);
    let read_output_density = |arguments, file: &[u8]| {
        read_png_info(&directory.run_with_stdin(arguments, file).assert_exit_status(0).stdout)
            .pixel_dims
            .map(|dims| [dims.xppu, dims.yppu])
    };
    let rotated = encode_jpeg(&image, Jpeg::Rgb, |encoder| {
        encoder.set_density(jpeg_encoder::PixelDensity {
            density: (300, 150),
            unit: jpeg_encoder::PixelDensityUnit::Inches,
        });
        encoder.add_exif_metadata(&encode_exif(6)).unwrap();
        encoder.add_icc_profile(&moxcms::ColorProfile::new_display_p3().encode().unwrap()).unwrap();
    });
    assert_eq!(read_output_density("- -", &rotated), Some([5906, 11811]));
    assert_eq!(read_output_density("- - --dpi 72", &rotated), Some([2835, 5669]));
    assert_eq!(
        read_output_density(
            "- -",
            &image.to_png_with_chunks(&[(b"pHYs", &[0, 0, 1, 0, 0, 0, 2, 0, 1])])
        ),
        Some([256, 512])
    );
    assert_eq!(read_output_density("- -", &image.to_png()), None);

    let output = directory.run_with_stdin("- -", &rotated).stdout;
    let mut chunk_types = String::new();
    let mut offset = 8;
    while offset < output.len() {
        chunk_types += &String::from_utf8_lossy(&output[offset + 4..offset + 8]);
        offset += 12 + u32::from_be_bytes(output[offset..offset + 4].try_into().unwrap()) as usize;
    }
    assert_eq!(chunk_types.replace("IDAT", ""), "IHDRpHYshaTCtEXtIEND");
}

#[test]
fn unsupported_format_error_names_format_and_remedy() {
    let directory = TestDirectory::new();
    let encode_ftyp_box = |brand: &str| {
        [b"\0\0\0\x18ftyp", brand.as_bytes(), b"\0\0\0\0iso2", brand.as_bytes()].concat()
    };
    let baseline = std::fs::read(get_testdata_path("formats/still-life.jpg")).unwrap();
    let sof_offset = baseline.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    let replace_sof = |marker, precision| {
        [
            &baseline[..=sof_offset],
            &[marker],
            &baseline[sof_offset + 2..sof_offset + 4],
            &[precision],
            &baseline[sof_offset + 5..],
        ]
        .concat()
    };
    for (name, bytes, message) in [
        ("a.png", encode_ftyp_box("avis"), "an animated AVIF"),
        ("a.pnm", b"PF\n1 1\n-1.0\n".to_vec(), "(PFM)"),
        ("a.png", b"<?xml version='1.0'?>\n<svg xmlns='x'/>".to_vec(), "an SVG"),
        ("a.png", b"%PDF-1.7\n".to_vec(), "a PDF"),
        ("a.png", b"8BPS\0\x01\0\0\0\0".to_vec(), "(PSD)"),
        ("a.NEF", encode_rgb_tiff(&TestImage::generate_noise(1, 2, 2, 3), &[]), "camera raw"),
        ("a.png", b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "git lfs pull"),
        ("a.jpg", replace_sof(0xc1, 12), "a 12-bit JPEG"),
        ("a.jpg", replace_sof(0xc9, 8), "arithmetic-coded JPEG"),
        ("a.jpg", b"\xff\xd8\xff\xf7".to_vec(), "a JPEG-LS"),
        (
            "a.jpg",
            [&baseline[..sof_offset + 11], &[0x31], &baseline[sof_offset + 12..]].concat(),
            "sampled by three",
        ),
        ("a.png", Vec::new(), "empty"),
        ("a.png", b"hello".to_vec(), "not a PNG, JPEG"),
    ] {
        directory.write_file(name, bytes);
        directory
            .run(&format!("{name} out.png"))
            .assert_stderr_contains(name)
            .assert_one_line_error(message);
    }
    for video in [encode_ftyp_box("isom"), b"RIFF\0\0\0\0AVI LIST".to_vec()] {
        directory
            .run_with_stdin("- out.png", &video)
            .assert_one_line_error("a video, which is read only as the sole input");
    }
    assert!(!directory.resolve_path("out.png").exists());
}

#[test]
fn pixel_aspect_ratio_is_preserved_without_density() {
    let directory = TestDirectory::new();
    let image = TestImage::generate_noise(1, 8, 4, 3);
    let wide_jpeg = encode_jpeg(&image, Jpeg::Rgb, |encoder| {
        let unit = jpeg_encoder::PixelDensityUnit::PixelAspectRatio;
        encoder.set_density(jpeg_encoder::PixelDensity { density: (1, 2), unit });
    });
    let frame = gif::Frame { width: 1, height: 1, buffer: vec![0].into(), ..Default::default() };
    let mut wide_gif = encode_gif([1, 1], None, &[frame]);
    // In a GIF, the pixel aspect ratio is (byte 12 + 15) / 64.
    wide_gif[12] = 113;
    for file in
        [image.to_png_with_chunks(&[(b"pHYs", &[0, 0, 0, 1, 0, 0, 0, 2, 0])]), wide_jpeg, wide_gif]
    {
        for (arguments, unit) in
            [("- -", png::Unit::Unspecified), ("- - --dpi 72", png::Unit::Meter)]
        {
            let dims = read_png_info(
                &directory.run_with_stdin(arguments, &file).assert_exit_status(0).stdout,
            )
            .pixel_dims
            .unwrap();
            assert!((2 * dims.xppu).abs_diff(dims.yppu) <= 1 && dims.unit == unit, "{dims:?}");
        }
    }
}

#[test]
fn tga_has_alpha_only_if_header_declares_alpha_bits() {
    let directory = TestDirectory::new();
    let encode_tga = |alpha_bits: u8| {
        [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 32, alpha_bits, 3, 2, 1, 9]
    };
    assert_eq!(directory.decode_with_binary("a.tga", &encode_tga(0), "").samples, [1, 2, 3]);
    assert_eq!(directory.decode_with_binary("a.tga", &encode_tga(8), "").samples, [1, 2, 3, 9]);
}

#[test]
fn radiance_file_with_rgbe_signature_is_decoded() {
    let directory = TestDirectory::new();
    let radiance = b"#?RGBE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\x80\x80\0\x80";
    assert_eq!(directory.decode_with_binary("a", radiance, "").samples, [188, 188, 0]);
}

#[test]
fn heic_and_avif_decode_alpha_10_bits_grids_rotation_and_profiles() {
    let directory = TestDirectory::new();
    let read_testdata = |name| std::fs::read(get_testdata_path(name)).unwrap();
    let disc = TestImage::from_testdata("small/disc.png");
    let colors = TestImage::from_testdata("small/colours.png");
    // A 90-degree counterclockwise rotation followed by a vertical flip.
    let transposed = TestImage::from_fn(disc.height, disc.width, |x, y| disc.get_pixel(y, x));
    let p3 = directory.decode_with_binary(
        "a",
        &colors.to_png_with_chunks(&[(b"cICP", &[12, 13, 0, 1])]),
        "",
    );
    let still_life = TestImage::from_testdata("small/still-life.png");
    for (name, expected) in [
        ("formats/disc-10-bit.heic", disc.clone()),
        ("formats/disc-turned.avif", transposed),
        ("formats/colours-p3.avif", p3),
        (
            "formats/still-life-grid.avif",
            TestImage::from_fn(128, 128, |x, y| still_life.get_pixel(x, y)),
        ),
    ] {
        // Flatten onto white, because lossy alpha can expose a color that is transparent in the
        // original.
        let [decoded, expected] = [read_testdata(name), expected.to_png()]
            .map(|file| directory.decode_with_binary("a", &file, "--alpha flatten"));
        assert!(
            decoded.compute_max_difference(&expected) <= 12,
            "{name}: {}",
            decoded.compute_max_difference(&expected)
        );
    }
}

fn decode_testdata(name: &str) -> TestImage {
    TestDirectory::new().decode_with_binary(
        "a",
        &std::fs::read(get_testdata_path(name)).unwrap(),
        "",
    )
}

/// The 24x8 gradient that testdata/write_formats.py encodes.
fn get_gradient_pixel(x: usize, y: usize) -> [u8; 3] {
    [10 * x as u8, 30 * y as u8, 99]
}

#[test]
fn jxl_preview_frame_is_skipped() {
    let expected = TestImage::from_fn(22 * 24, 8, |x, y| get_gradient_pixel(x % 24, y));
    assert_eq!(decode_testdata("formats/preview.jxl").compute_max_difference(&expected), 0);
}

#[test]
fn jxl_orientation_is_applied() {
    let expected = TestImage::from_fn(8, 24, |x, y| get_gradient_pixel(y, 7 - x));
    assert_eq!(
        decode_testdata("formats/rotated-channels.jxl").compute_max_difference(&expected),
        0
    );
}

#[test]
fn jxl_cmyk_with_alpha_is_converted_by_its_profile() {
    // In the profile, cyan removes 1/4 of the CIE lightness and black removes 3/4.
    let expected = TestImage::from_fn(24, 8, |x, y| {
        let lightness = 100.0 - (10.0 * x as f32 * 25.0 + 30.0 * y as f32 * 75.0) / 255.0;
        let luminance = ((lightness + 16.0) / 116.0).powi(3);
        let gray = (0..255).find(|&level| srgb_to_linear(level) >= luminance).unwrap_or(255);
        [gray, gray, gray, 255 - x as u8]
    });
    assert!(decode_testdata("formats/cmyk-alpha.jxl").compute_max_difference(&expected) <= 2);
}

#[test]
fn jxl_named_channels_and_16_bit_alpha_are_compared() {
    for (variant, channel_name) in [("depth", "depth"), ("alpha", "extra 3")] {
        let comparison = TestDirectory::new().run(&format!(
            "compare $T/formats/rotated-channels.jxl $T/formats/rotated-channels-other-{variant}.jxl"
        ));
        comparison.assert_exit_status(1).assert_stdout_contains(&format!("channel {channel_name}"));
    }
}

#[test]
fn jxl_animation_above_the_level_5_frame_rate_is_decoded() {
    let arguments = format!("$T/formats/250-fps.jxl - {PASSTHROUGH_OPTIONS}");
    let frames =
        TestImage::decode_frames(&TestDirectory::new().run_successfully(&arguments).stdout);
    assert_eq!(
        frames.iter().map(|(frame, _)| frame.get_pixel(0, 0)[0]).collect::<Vec<_>>(),
        [0, 100, 200]
    );
}

#[test]
fn jxl_density_is_read_from_compressed_exif() {
    let output = TestDirectory::new().run_successfully("$T/formats/300-dpi.jxl -").stdout;
    assert_eq!(read_png_info(&output).pixel_dims.map(|dims| dims.xppu), Some(11811));
}

#[test]
fn jxl_gray_pq_matches_rgb_pq() {
    let expected = decode_testdata("formats/greys-pq.jxl");
    assert!(
        decode_testdata("formats/greys-pq-one-channel.jxl").compute_max_difference(&expected) <= 1
    );
}

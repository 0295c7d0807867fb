//! ICC profiles, cICP and gamma: input is converted to sRGB as in a color-managed viewer.

use moxcms::{
    ColorProfile, DataColorSpace, LutDataType, LutStore, LutType, LutWarehouse, Matrix3d,
    ProfileClass,
};

use crate::fixtures::{encode_jpeg, encode_png_with_profile, encode_webp, srgb_to_linear};
use crate::support::{TestDirectory, TestImage, encode_png, get_testdata_path};

fn linear_to_srgb(linear: f32) -> u8 {
    let linear = linear.clamp(0.0, 1.0);
    (255.0
        * if linear < 0.003_130_8 {
            12.92 * linear
        } else {
            1.055 * linear.powf(1.0 / 2.4) - 0.055
        })
    .round() as u8
}

fn hash_samples(image: &TestImage) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&image.samples)
}

#[test]
fn display_p3_converts_to_srgb_by_published_matrix() {
    let directory = TestDirectory::new();
    let source = TestImage::from_testdata("small/disc.png");
    let p3 = ColorProfile::new_display_p3();
    let expected = source.map(|[r, g, b, alpha]| {
        let [r, g, b] = [r, g, b].map(srgb_to_linear);
        let [r, g, b] = [
            1.2249 * r - 0.2249 * g,
            1.0421 * g - 0.0421 * r,
            1.0983 * b - 0.0196 * r - 0.0786 * g,
        ]
        .map(linear_to_srgb);
        [r, g, b, alpha]
    });
    assert!(expected.compute_max_difference(&source) > 30);
    let webp = encode_webp(&source, |encoder| encoder.set_icc_profile(p3.encode().unwrap()));
    let chromaticities =
        [31_270u32, 32_900, 68_000, 32_000, 26_500, 69_000, 15_000, 6_000].map(u32::to_be_bytes);
    for file in [
        encode_png_with_profile(&source, &p3),
        source.to_png_with_chunks(&[(b"cHRM", chromaticities.as_flattened())]),
        source.to_png_with_chunks(&[(b"cICP", &[12, 13, 0, 1])]),
        webp,
    ] {
        assert!(
            directory.decode_with_binary("a", &file, "").compute_max_difference(&expected) <= 2
        );
        assert_eq!(
            directory
                .decode_with_binary("a", &file, "--ignore-profile")
                .compute_max_difference(&source),
            0
        );
    }
    // The hashes are pinned, so that an update of moxcms cannot change a pixel unnoticed.
    assert_eq!(
        hash_samples(&directory.decode_with_binary(
            "a",
            &encode_png_with_profile(&source, &p3),
            ""
        )),
        0xdca425e35e155da2
    );
}

#[test]
fn conversion_of_16_bit_p3_and_hlg_matches_pinned_hashes() {
    let directory = TestDirectory::new();
    let noise = TestImage::generate_noise(1, 1200, 500, 3).samples;
    let hash_16_bit_conversion = |cicp: &[u8]| {
        let color_type = png::ColorType::Rgb;
        let bit_depth = png::BitDepth::Sixteen;
        let file = encode_png([600, 500], color_type, bit_depth, &[(b"cICP", cicp)], &noise);
        hash_samples(&directory.decode_with_binary("a", &file, ""))
    };
    assert_eq!(
        [hash_16_bit_conversion(&[12, 13, 0, 1]), hash_16_bit_conversion(&[9, 18, 0, 1])],
        [0x9656150128488abf, 0x1f4d601637ad5800],
        "hashes of the 16-bit P3 and HLG conversions"
    );
}

#[test]
fn srgb_input_is_unchanged_however_it_is_tagged() {
    let directory = TestDirectory::new();
    let source = TestImage::generate_noise(1, 64, 64, 3);
    let encode_with_gamma =
        |value: u32| source.to_png_with_chunks(&[(b"gAMA", &value.to_be_bytes())]);
    let srgb_overriding_gamma =
        source.to_png_with_chunks(&[(b"sRGB", &[0]), (b"gAMA", &100_000u32.to_be_bytes())]);
    let bt709 = source.to_png_with_chunks(&[(b"cICP", &[1, 1, 0, 1])]);
    let corrupt_profile = source.to_png_with_chunks(&[(b"iCCP", b"p\0\0junk")]);
    for file in [
        encode_png_with_profile(&source, &ColorProfile::new_srgb()),
        encode_with_gamma(45_455),
        encode_with_gamma(41_700),
        encode_with_gamma(52_600),
        srgb_overriding_gamma,
        bt709,
        corrupt_profile,
    ] {
        assert_eq!(directory.decode_with_binary("a", &file, ""), source);
    }
}

#[test]
fn non_srgb_gamma_or_gray_profile_is_applied() {
    let directory = TestDirectory::new();
    let ramp = TestImage::from_fn(256, 1, |x, _| [x as u8]);
    let apply_gamma = |exponent: f32| {
        ramp.map(|[gray, ..]| [linear_to_srgb((f32::from(gray) / 255.0).powf(exponent))])
    };
    assert_eq!(
        directory.decode_with_binary(
            "a",
            &ramp.to_png_with_chunks(&[(b"gAMA", &100_000u32.to_be_bytes())]),
            ""
        ),
        apply_gamma(1.0)
    );
    assert_eq!(
        directory.decode_with_binary(
            "a",
            &ramp.to_png_with_chunks(&[(b"gAMA", &55_556u32.to_be_bytes())]),
            ""
        ),
        apply_gamma(1.0 / 0.55556)
    );
    assert!(
        directory
            .decode_with_binary(
                "a",
                &encode_png_with_profile(&ramp, &ColorProfile::new_gray_with_gamma(1.5)),
                ""
            )
            .compute_max_difference(&apply_gamma(1.5))
            <= 1
    );
}

#[test]
fn hdr_reference_white_maps_to_the_level_of_bare_paper() {
    let source = TestImage::from_fn(3, 1, |x, _| [[0, 97, 148][x]; 3]);
    // In PQ, 97 of 255 is 26 nits, which is 13% of reference white.
    let decoded = TestDirectory::new().decode_with_binary(
        "a",
        &source.to_png_with_chunks(&[(b"cICP", &[9, 16, 0, 1])]),
        "",
    );
    let expected = TestImage::from_fn(3, 1, |x, _| [[0, linear_to_srgb(0.129), 247][x]]);
    assert!(decoded.compute_max_difference(&expected) <= 2, "{decoded:?}");
}

#[test]
fn hdr_highlights_keep_their_hue_and_are_recovered_by_exposure() {
    // In HLG, with sRGB's primaries: two grays above reference white, and an orange whose red and green both are.
    let pixels = [[204; 3], [242; 3], [235, 199, 102]];
    let png =
        TestImage::from_fn(3, 1, |x, _| pixels[x]).to_png_with_chunks(&[(b"cICP", &[1, 18, 0, 1])]);
    let directory = TestDirectory::new();
    let [normal, darker] =
        ["", "--exposure -2"].map(|options| directory.decode_with_binary("a", &png, options));
    // With the system gamma of 1.2, the light is 1.36 and 3.53 times reference white, and the orange has 2.95,
    // 1.21 and 0.146. The curve maps 2.95 to 0.991.
    for (index, light) in [(0, 1.36), (1, 3.53)] {
        assert!(
            darker.get_pixel(index, 0)[0].abs_diff(linear_to_srgb(light / 4.0)) <= 1,
            "{darker:?}"
        );
    }
    let expected = [0.991, 0.991 * 1.21 / 2.95, 0.991 * 0.146 / 2.95].map(linear_to_srgb);
    for (actual, expected) in normal.get_pixel(2, 0).into_iter().zip(expected) {
        assert!(actual.abs_diff(expected) <= 1, "{normal:?}");
    }
}

#[test]
fn jpeg_xl_hdr_matches_png_with_same_transfer_function() {
    // Both files are lossless, and hold the same three gray levels, in PQ and in HLG.
    for (name, transfer) in [("formats/greys-pq.jxl", 16), ("formats/greys-hlg.jxl", 18)] {
        let source = TestImage::from_fn(3, 1, |x, _| {
            [[0, 97, if transfer == 16 { 148 } else { 191 }][x]; 3]
        });
        let png = TestDirectory::new().decode_with_binary(
            "a",
            &source.to_png_with_chunks(&[(b"cICP", &[9, transfer, 0, 1])]),
            "",
        );
        let jxl = TestDirectory::new().decode_with_binary(
            "a",
            &std::fs::read(get_testdata_path(name)).unwrap(),
            "",
        );
        assert!(
            jxl.compute_max_difference(&png) <= 1 && jxl.get_pixel(2, 0)[0].abs_diff(247) <= 1,
            "{jxl:?} {png:?}"
        );
    }
}

#[test]
fn cmyk_profile_is_applied_with_black_point_compensation() {
    // In this profile only cyan and black darken the paper. Each removes 3/8 of the lightness.
    let compute_clut_entry = |ink_bits: u16| {
        [0xff00 - (ink_bits >> 3) * 0x5fa0 - (ink_bits & 1) * 0x5fa0, 0x8000, 0x8000]
    };
    let mut profile = ColorProfile::default();
    (profile.color_space, profile.pcs, profile.profile_class) =
        (DataColorSpace::Cmyk, DataColorSpace::Lab, ProfileClass::OutputDevice);
    profile.lut_a_to_b_perceptual = Some(LutWarehouse::Lut(LutDataType {
        num_input_channels: 4,
        num_output_channels: 3,
        num_clut_grid_points: 2,
        matrix: Matrix3d::IDENTITY,
        num_input_table_entries: 2,
        num_output_table_entries: 2,
        input_table: LutStore::Store16([0, 0xffff].repeat(4)),
        clut_table: LutStore::Store16((0..16).flat_map(compute_clut_entry).collect()),
        output_table: LutStore::Store16([0, 0xffff].repeat(3)),
        lut_type: LutType::Lut16,
    }));
    let inks = TestImage::from_fn(64, 64, |x, y| [(x / 8 * 36) as u8, 200, 0, (y / 8 * 30) as u8]);
    let file = encode_jpeg(&inks, jpeg_encoder::ColorType::Cmyk, |encoder| {
        encoder.add_icc_profile(&profile.encode().unwrap()).unwrap()
    });
    let expected = inks.map(|[cyan, _, _, black]| {
        let lightness = 100.0 - (f32::from(cyan) + f32::from(black)) * 37.5 / 255.0;
        let [luminance, black_point] =
            [lightness, 25.0].map(|lightness| ((lightness + 16.0) / 116.0).powi(3));
        [linear_to_srgb((luminance - black_point) / (1.0 - black_point))]
    });
    let decoded = TestDirectory::new().decode_with_binary("a.jpg", &file, "");
    assert!(decoded.compute_max_difference(&expected) <= 2);
    assert_eq!(hash_samples(&decoded), 0x6e046b15587b4da9);
}

/// Encodes `image` as a JPEG with `payload` in an ICC segment that is numbered 1 of
/// `segment_count`.
fn encode_jpeg_with_icc(image: &TestImage, segment_count: u8, payload: &[u8]) -> Vec<u8> {
    let segment = [b"ICC_PROFILE\0", &[1, segment_count][..], payload].concat();
    encode_jpeg(image, jpeg_encoder::ColorType::Rgb, |encoder| {
        encoder.add_app_segment(2, segment).unwrap()
    })
}

#[test]
fn unreadable_profile_is_ignored_with_warning() {
    let directory = TestDirectory::new();
    let image = TestImage::generate_noise(1, 16, 16, 3);
    let p3 = ColorProfile::new_display_p3().encode().unwrap();
    let untagged_jpeg = encode_jpeg(&image, jpeg_encoder::ColorType::Rgb, |_| {});
    for (file, untagged) in [
        (encode_jpeg_with_icc(&image, 1, &p3[..100]), &untagged_jpeg),
        (encode_jpeg_with_icc(&image, 2, &p3), &untagged_jpeg),
        (image.to_png_with_chunks(&[(b"iCCP", b"p\0\0not a zlib stream")]), &image.to_png()),
        (encode_png_with_profile(&image, &ColorProfile::new_gray_with_gamma(1.0)), &image.to_png()),
        (encode_webp(&image, |encoder| encoder.set_icc_profile(vec![7; 200])), &image.to_png()),
    ] {
        let expected = directory.decode_with_binary("clean", untagged, "");
        assert_eq!(
            directory.decode_with_binary("invalid", &file, "").compute_max_difference(&expected),
            0
        );
        for command in [
            "invalid out.png --style pen --ink cmyk --separations plates -q",
            "clean out.png --style texture --textures invalid invalid clean",
            "compare clean invalid",
        ] {
            let stderr = directory.run_successfully(command).stderr_text();
            assert!(
                stderr.starts_with("crosshatch: invalid: its colour profile is unreadable"),
                "{stderr}"
            );
            assert_eq!(stderr.lines().count(), 1, "{stderr}");
            assert_eq!(
                directory.run_successfully(&format!("{command} --ignore-profile")).stderr_text(),
                ""
            );
        }
    }
}

#[test]
fn srgb_profile_on_gray_image_prints_no_warning() {
    let file = encode_png_with_profile(
        &TestImage::generate_noise(1, 16, 16, 1),
        &ColorProfile::new_srgb(),
    );
    assert_eq!(
        TestDirectory::new().run_with_stdin("- -", &file).assert_exit_status(0).stderr_text(),
        ""
    );
}

//! Render passes: normal, shadow, UV and mask maps.

use png::{BitDepth, ColorType};

use crate::fixtures::{encode_apng, encode_exr};
use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage, encode_png};

#[test]
fn lighting_scales_color_by_formula_except_on_background() {
    let directory = TestDirectory::new();
    directory.write_file("gray.png", TestImage::from_fn(4, 1, |_, _| [200]).to_png());
    // Facing the viewer, facing right, facing left, and background.
    directory.write_file(
        "normal.png",
        TestImage::from_fn(4, 1, |x, _| {
            [[128, 128, 255], [255, 128, 128], [0, 128, 128], [128; 3]][x]
        })
        .to_png(),
    );
    // A pass holds non-color data, so its gAMA chunk is ignored.
    directory.write_file(
        "shadow.png",
        TestImage::from_fn(4, 1, |_, _| [51, 0, 0])
            .to_png_with_chunks(&[(b"gAMA", &100_000u32.to_be_bytes())]),
    );
    let render_lit = |options| {
        directory
            .run_successfully(&format!("gray.png - {PASSTHROUGH_OPTIONS} {options}"))
            .decode_stdout()
            .samples
    };
    assert_eq!(render_lit("--normal-map normal.png --light 3,0,4"), [160, 121, 0, 200]);
    assert_eq!(render_lit("--shadow-map shadow.png --light-intensity 1"), [80; 4]);
    assert_eq!(render_lit("--light-intensity 0.25"), [100; 4]);
}

#[test]
fn pass_formats_8_bit_16_bit_and_exr_layer_are_equivalent() {
    let directory = TestDirectory::new();
    let normals = TestImage::from_testdata("small/normal.png");
    let shadow = TestImage::from_testdata("small/shadow.png");
    let size = [normals.width, normals.height];
    let samples_16_bit: Vec<_> = normals.samples.iter().flat_map(|&sample| [sample; 2]).collect();
    directory.write_file(
        "wide.png",
        encode_png(size, ColorType::Rgb, BitDepth::Sixteen, &[], &samples_16_bit),
    );
    let normalize_channel = |image: &TestImage, channel: usize| {
        image
            .samples
            .chunks(image.channels)
            .map(|pixel| f32::from(pixel[channel]) / 255.0)
            .collect::<Vec<_>>()
    };
    let extract_signed_channel = |channel| {
        normalize_channel(&normals, channel)
            .iter()
            .map(|value| 2.0 * value - 1.0)
            .collect::<Vec<_>>()
    };
    let layers = [
        ("View.Normal.X", extract_signed_channel(0)),
        ("View.Normal.Y", extract_signed_channel(1)),
        ("View.Normal.Z", extract_signed_channel(2)),
        ("View.Shadow.V", normalize_channel(&shadow, 0)),
    ];
    directory.write_file("shot.0007.exr", encode_exr(size, &layers));
    directory.write_file("shot.0007.png", TestImage::from_testdata("small/albedo.png").to_png());
    for style in ["lines", "texture", "engrave", "pen"] {
        let hatch_with_passes = |normal, shadow| {
            directory
                .run_successfully(&format!(
                    "shot.0007.png - --style {style} --normal-map {normal} --shadow-map {shadow}"
                ))
                .decode_stdout()
        };
        let expected = hatch_with_passes("$T/small/normal.png", "$T/small/shadow.png");
        assert_eq!(hatch_with_passes("wide.png", "shot.0007.exr:Shadow"), expected);
        assert_eq!(
            hatch_with_passes("shot.####.exr:Normal", "shot.%04d.exr:View.Shadow"),
            expected
        );
    }
}

#[test]
fn passes_are_matched_by_frame_number_and_fail_per_frame() {
    let directory =
        TestDirectory::with_noise_images(["in/3.png", "in/4.png", "in/5.png", "pass/03.png"]);
    directory.write_file("pass/04.png", TestImage::generate_noise(1, 5, 5, 3).to_png());
    directory
        .run("in out --shadow-map pass/##.png")
        .assert_exit_status(2)
        .assert_stderr_contains("04.png: this pass is 5x5, but the input is 33x21")
        .assert_stderr_contains("05.png: ");
    assert_eq!(
        directory.read_all_files("out"),
        [(
            "3.png".into(),
            directory.run_successfully("in/3.png - --shadow-map pass/03.png").stdout
        )]
    );
}

#[test]
fn ambiguous_pass_argument_is_rejected() {
    let directory = TestDirectory::with_noise_images(["pass/03.png", "still.png"]);
    directory.write_file(
        "all.exr",
        encode_exr(
            [33, 21],
            &["V.Combined.Y", "V.Shadow.V"].map(|name| (name, vec![0.0; 33 * 21])),
        ),
    );
    directory.run("still.png - --shadow-map all.exr").assert_one_line_error("say which pass");
    directory.run("still.png - --shadow-map pass/##.png").assert_one_line_error("no frame number");
}

/// Hatches a white `width` x 8 image with a texture of vertical stripes that has a period of 2
/// texels. `compute_uv(x, y)` gives the texture coordinates.
fn hatch_with_uv_map(width: usize, compute_uv: impl Fn(usize, usize) -> [f32; 2]) -> TestImage {
    let directory = TestDirectory::new();
    let generate_plane = |channel: usize| {
        (0..width * 8)
            .map(|index| compute_uv(index % width, index / width)[channel])
            .collect::<Vec<_>>()
    };
    directory.write_file(
        "uv.exr",
        encode_exr([width, 8], &[("UV.U", generate_plane(0)), ("UV.V", generate_plane(1))]),
    );
    directory.write_file("white.png", TestImage::from_fn(width, 8, |_, _| [255]).to_png());
    directory.write_file(
        "t.png",
        TestImage::from_fn(16, 16, |x, _| [if x % 2 == 0 { 0 } else { 254 }]).to_png(),
    );
    directory
        .run_successfully(
            "white.png - --style texture --textures t.png t.png t.png --uv-map uv.exr --repeat 1",
        )
        .decode_stdout()
}

#[test]
fn texture_filtering_is_anisotropic() {
    let minified_in_u = hatch_with_uv_map(64, |x, y| [x as f32 * 0.37, y as f32 / 16.0]);
    assert!(
        minified_in_u.samples.iter().all(|sample| sample.abs_diff(127) <= 2),
        "{minified_in_u:?}"
    );
    let minified_in_v = hatch_with_uv_map(16, |x, y| [(x as f32 + 0.5) / 16.0, y as f32 * 0.3]);
    assert_eq!(minified_in_v, TestImage::from_fn(16, 8, |x, _| [if x % 2 == 0 { 0 } else { 254 }]));
}

#[test]
fn uv_seam_is_not_blurred() {
    let seam = hatch_with_uv_map(16, |x, _| {
        [(x as f32 + 0.5) / 16.0 + if x < 8 { 0.0 } else { -3.5 }, 0.0]
    });
    assert_eq!(seam, TestImage::from_fn(16, 8, |x, _| [if x % 2 == 0 { 0 } else { 254 }]));
}

#[test]
fn non_finite_or_huge_uvs_are_treated_as_zero() {
    let get_invalid_uv = |x: usize| [f32::NAN, f32::INFINITY, -1e30, 1e9][x % 4];
    let actual = hatch_with_uv_map(16, |x, _| {
        if x < 8 { [(x as f32 + 0.5) / 16.0, 0.0] } else { [get_invalid_uv(x); 2] }
    });
    let expected =
        hatch_with_uv_map(16, |x, _| [if x < 8 { (x as f32 + 0.5) / 16.0 } else { 0.0 }, 0.0]);
    assert_eq!(actual, expected);
}

#[test]
fn negative_frame_number_selects_matching_pass() {
    let directory = TestDirectory::new();
    for (number, light) in [("-001", 0), ("0001", 255)] {
        directory.write_file(
            format!("in/s.{number}.png"),
            TestImage::from_fn(1, 1, |_, _| [200]).to_png(),
        );
        directory.write_file(
            format!("pass/s.{number}.png"),
            TestImage::from_fn(1, 1, |_, _| [light]).to_png(),
        );
    }
    directory
        .run_successfully(&format!("in out --shadow-map pass/s.%04d.png {PASSTHROUGH_OPTIONS}"));
    assert_eq!(
        ["out/s.-001.png", "out/s.0001.png"].map(|name| directory.read_image(name).samples),
        [[0], [200]]
    );
}

#[test]
fn no_pass_of_an_animation_is_overwritten() {
    let directory = TestDirectory::with_noise_images(["p1.png", "p2.png"]);
    let frame = TestImage::generate_noise(1, 33, 21, 3);
    directory.write_file("loop.png", encode_apng(&[(&frame, 1), (&frame, 1)], 0));
    let before = directory.read_all_files("");
    for output in ["p2.png", "p%d.png"] {
        directory
            .run(&format!("loop.png {output} --shadow-map p%d.png --force"))
            .assert_one_line_error("this run reads");
    }
    assert!(directory.read_all_files("") == before);
}

#[test]
fn pixels_without_uvs_use_screen_space_mapping() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    directory.write_file("none.png", TestImage::from_fn(33, 21, |_, _| [0; 3]).to_png());
    let hatch_with_options = |options| {
        directory
            .run_successfully(&format!("a.png - --style texture --repeat 1 {options}"))
            .decode_stdout()
    };
    assert!(
        hatch_with_options("--uv-map none.png").compute_max_difference(&hatch_with_options(""))
            <= 1
    );
}

#[test]
fn pass_is_interpolated_except_across_silhouette() {
    let directory = TestDirectory::new();
    directory.write_file("white.png", TestImage::from_fn(4, 1, |_, _| [255]).to_png());
    // Three pixels of a surface that turns away from the viewer, then one background pixel.
    let z = vec![0.9, 0.7, 0.6, 0.0];
    directory.write_file(
        "n.exr",
        encode_exr([4, 1], &[("N.X", vec![0.0; 4]), ("N.Y", vec![0.0; 4]), ("N.Z", z)]),
    );
    let lit = directory
        .run_successfully(&format!(
            "white.png - {PASSTHROUGH_OPTIONS} --normal-map n.exr --resize 200%"
        ))
        .decode_stdout();
    let expected = TestImage::from_fn(8, 2, |x, _| [[230, 217, 191, 172, 159, 153, 255, 255][x]]);
    assert!(lit.compute_max_difference(&expected) <= 1, "{lit:?}");
}

#[test]
fn premultiplied_mask_matches_straight_alpha_mask() {
    let directory = TestDirectory::new();
    let [width, height] = [64, 32];
    let compute_alpha = |x: usize| (4 * x) as u8;
    directory.write_file("in.png", TestImage::from_fn(width, height, |_, _| [0]).to_png());
    directory.write_file(
        "straight.png",
        TestImage::from_fn(width, height, |x, _| [255, compute_alpha(x)]).to_png(),
    );
    let hatch_masked = |mask| {
        directory
            .run_successfully(&format!("in.png - --style texture --mask {mask}"))
            .decode_stdout()
    };
    // An index pass has values above 1.
    for value in [1.0, 3.0] {
        let alpha: Vec<_> = (0..width * height)
            .map(|index| f32::from(compute_alpha(index % width)) / 255.0)
            .collect();
        let premultiplied = alpha.iter().map(|alpha| alpha * value).collect();
        directory.write_file(
            "mask.exr",
            encode_exr([width, height], &[("Y", premultiplied), ("A", alpha)]),
        );
        assert_eq!(hatch_masked("mask.exr"), hatch_masked("straight.png"));
    }
}

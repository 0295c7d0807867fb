//! The library's in-memory API gives what the command gives for the same pixels in files.

use crosshatch::{
    Frame, Hatcher, LayerGeometry, Look, LookOptions, PassKind, Pen, PixelBuffer, PixelFormat,
    PixelView, Settings, Size, Stream, Style,
};

use crate::support::{TestDirectory, TestImage, get_testdata_path, hatch_with_library};

fn create_hatcher(toml: &str) -> Hatcher {
    Hatcher::new(Look::from_toml(toml).unwrap(), Settings::default()).unwrap()
}

fn view_image(image: &TestImage) -> PixelView<'_> {
    let format = match image.channels {
        1 => PixelFormat::Gray,
        3 => PixelFormat::Rgb24,
        _ => PixelFormat::Rgba,
    };
    PixelBuffer::new(Size::new(image.width, image.height), format, &image.samples[..]).unwrap()
}

fn convert_rgba_buffer(buffer: PixelBuffer) -> TestImage {
    let Size { width, height } = buffer.size();
    TestImage { width, height, channels: 4, samples: buffer.into_samples() }
}

#[test]
fn render_matches_the_command_in_every_style() {
    let directory = TestDirectory::new();
    for (seed, style) in (0..).zip(Style::list_defaults()) {
        let toml =
            format!("style = '{}'\nink = 'navy'\nresize = '150%'\nlevels = 'auto'", style.name());
        directory.write_file("look.toml", &toml);
        for channel_count in [1, 3, 4] {
            let input = TestImage::generate_noise(seed, 61, 47, channel_count);
            let expected =
                directory.run_with_stdin("- - --look look.toml", &input.to_png()).decode_stdout();
            let actual =
                create_hatcher(&toml).render(view_image(&input), PixelFormat::Rgba).unwrap();
            assert_eq!(convert_rgba_buffer(actual), expected.to_rgba(), "{toml}");
        }
    }
}

#[test]
fn passes_from_memory_match_passes_from_files() {
    let [albedo, normal, shadow, uv] = ["albedo", "normal", "shadow", "uv"]
        .map(|name| TestImage::from_testdata(&format!("small/{name}.png")));
    let directory = TestDirectory::new();
    let mask = TestImage::from_fn(albedo.width, albedo.height, |x, _| [(3 * x) as u8]);
    for (name, image) in [
        ("albedo", &albedo),
        ("normal", &normal),
        ("shadow", &shadow),
        ("uv", &uv),
        ("mask", &mask),
    ] {
        directory.write_file(format!("{name}.png"), image.to_png());
    }
    let arguments = "albedo.png - --style texture --normal-map normal.png --shadow-map shadow.png --uv-map uv.png --mask mask.png";
    let expected = directory.run_successfully(arguments).decode_stdout();

    let two_channel_uv = uv.map(|[u, v, ..]| [u, v]);
    let float_shadow: Vec<_> =
        shadow.samples.iter().map(|&sample| f32::from(sample) / 255.0).collect();
    let frame = Frame::new(view_image(&albedo))
        .with_pass(PassKind::Normal, &normal.samples[..])
        .with_pass(PassKind::Shadow, &float_shadow[..])
        .with_pass(PassKind::Uv, &two_channel_uv.samples[..])
        .with_pass(PassKind::Mask, &mask.samples[..]);
    let hatcher = create_hatcher("style = 'texture'");
    // The kernel of a frame without a UV pass must not be reused for one with it.
    hatcher.render(view_image(&albedo), PixelFormat::Rgba).unwrap();
    assert_eq!(
        convert_rgba_buffer(hatcher.render(frame, PixelFormat::Rgba).unwrap()),
        expected.to_rgba()
    );
}

#[test]
fn pass_with_the_wrong_length_is_rejected() {
    let input = TestImage::generate_noise(1, 4, 4, 3);
    let frame = Frame::new(view_image(&input)).with_pass(PassKind::Mask, &[0u8; 17][..]);
    let error = create_hatcher("gamma = 1").render(frame, PixelFormat::Rgb24).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the Mask pass has 17 samples, expected 1 to 4 for each pixel of 4x4"
    );
}

#[test]
fn output_without_alpha_is_rejected_for_an_input_that_keeps_its_alpha() {
    let input = TestImage::generate_noise(1, 4, 4, 4);
    assert!(create_hatcher("gamma = 1").render(view_image(&input), PixelFormat::Rgb24).is_err());
    assert!(
        create_hatcher("alpha = 'flatten'").render(view_image(&input), PixelFormat::Rgb24).is_ok()
    );
}

#[test]
fn frame_sequence_matches_a_tracked_animation() {
    let animation = std::fs::read(get_testdata_path("formats/zoom.apng")).unwrap();
    for style in ["pen", "engrave"] {
        let hatcher = create_hatcher(&format!("style = '{style}'\nlevels = 'auto'\nboil = 2"));
        let expected_frames = TestImage::decode_frames(&hatcher.hatch(animation.clone()).unwrap());
        let mut sequence = hatcher.start_sequence();
        for ((input, _), (expected, _)) in
            TestImage::decode_frames(&animation).iter().zip(expected_frames)
        {
            let actual = sequence.render(view_image(input), PixelFormat::Rgba).unwrap();
            assert_eq!(convert_rgba_buffer(actual), expected.to_rgba(), "{style}");
        }
    }
}

#[test]
fn traced_strokes_have_the_count_and_the_length_of_the_svg_and_stay_inside_the_margins() {
    let toml = "style = 'pen'\npage = '100x100mm'\nmargin = '20mm'\nline-width = '0.8mm'";
    let input = TestImage::from_testdata("small/still-life.png");
    let directory = TestDirectory::new();
    directory.write_file("look.toml", toml);
    directory.write_file("in.png", input.to_png());
    let report = directory
        .run_successfully("in.png out.svg --look look.toml --json")
        .parse_json_lines()
        .remove(0);

    let drawing = create_hatcher(toml).trace(view_image(&input)).unwrap();
    let LayerGeometry::Strokes { polylines, .. } = &drawing.layers[0].geometry else {
        panic!("{drawing:?}")
    };
    let mm_per_pixel = drawing.size_mm[0] as f32 / drawing.size.width as f32;
    let segments = polylines.iter().flat_map(|polyline| polyline.array_windows());
    let length_mm =
        mm_per_pixel * segments.map(|[a, b]| (a[0] - b[0]).hypot(a[1] - b[1])).sum::<f32>();
    assert_eq!(report["strokes"], polylines.len());
    assert!((f64::from(length_mm) - 1000.0 * report["metres_drawn"].as_f64().unwrap()).abs() < 2.0);
    assert!(
        polylines
            .iter()
            .flatten()
            .flatten()
            .all(|coordinate| (20.0..=80.0).contains(&(coordinate * mm_per_pixel)))
    );
}

#[test]
fn stream_accepts_a_look_with_a_page() {
    let hatcher = create_hatcher("page = '10x5mm'\nmargin = 2");
    let stream = Stream {
        size: Size::new(4, 2),
        input: PixelFormat::Rgba,
        output: PixelFormat::Gray,
        start_frame: 1,
    };
    let mut output = Vec::new();
    hatcher.stream(&stream, &[200; 32][..], &mut output, |_| {}).unwrap();
    assert_eq!(output.len(), 118 * 59);
}

#[test]
fn boil_has_the_default_wobble_of_the_command() {
    let input = TestImage::from_testdata("small/still-life.png");
    let expected = TestDirectory::new()
        .run_with_stdin("- - --style pen --boil 2", &input.to_png())
        .decode_stdout();
    let style = Style::Pen(Pen { boil: Some(2), ..Pen::default() });
    assert_eq!(hatch_with_library(Look { style, ..Look::default() }, &input), expected);
}

#[test]
fn look_options_round_trip_through_serde() {
    let options = LookOptions::from_toml(
        "ink = ['navy', 'gold']\nlight = [1, 0, 1]\nmask = 'a/b.png'\ntrack = false",
    )
    .unwrap();
    let json = serde_json::to_string(&options).unwrap();
    assert_eq!(json, r#"{"ink":["navy","gold"],"light":"1,0,1","mask":"a/b.png","track":false}"#);
    assert_eq!(serde_json::from_str::<LookOptions>(&json).unwrap(), options);
}

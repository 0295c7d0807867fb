//! OpenEXR input: layer selection, color spaces, and comparison of all channels.

use std::io::Cursor;

use exr::meta::attribute::{AttributeValue, Chromaticities, Text};
use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, Layer, Vec2, WritableImage};

use crate::fixtures::{encode_exr, srgb_to_linear};
use crate::support::{PASSTHROUGH_OPTIONS, RunOutput, TestDirectory, get_testdata_path};

type Part = Layer<AnyChannels<FlatSamples>>;

/// Creates a 1x1 part with `channels`, given as (name, samples).
fn create_part(name: &str, channels: &[(&str, FlatSamples)]) -> Part {
    let to_text = |name: &str| Text::from_slice_unchecked(name.as_bytes());
    let channels =
        channels.iter().map(|(name, samples)| AnyChannel::new(to_text(name), samples.clone()));
    let attributes = exr::prelude::LayerAttributes::named(to_text(name));
    Layer::new((1, 1), attributes, Default::default(), AnyChannels::sort(channels.collect()))
}

fn create_color_part(name: &str, channel_names: [&str; 3], linear_rgb: [f32; 3]) -> Part {
    create_part(
        name,
        &[0, 1, 2]
            .map(|channel| (channel_names[channel], FlatSamples::F32(vec![linear_rgb[channel]]))),
    )
}

fn encode_parts(parts: &[Part], chromaticities: Option<Chromaticities>) -> Vec<u8> {
    let mut attributes = exr::prelude::ImageAttributes::with_size((1, 1));
    attributes.chromaticities = chromaticities;
    let mut file = Cursor::new(Vec::new());
    Image::from_layers(attributes, parts.to_vec()).write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

const RGB_NAMES: [&str; 3] = ["R", "G", "B"];
const AP0_CHROMATICITIES: Chromaticities = Chromaticities {
    red: Vec2(0.7347, 0.2653),
    green: Vec2(0.0, 1.0),
    blue: Vec2(0.0001, -0.077),
    white: Vec2(0.32168, 0.33767),
};

fn run_compare(expected: &[u8], actual: &[u8]) -> RunOutput {
    let directory = TestDirectory::new();
    directory.write_file("a.exr", expected);
    // Append a byte, because `compare` decodes two byte-identical files only once.
    directory.write_file("b.exr", [actual, &[0]].concat());
    directory.run("compare a.exr b.exr")
}

#[test]
fn default_layer_is_plain_rgb_then_combined_and_otherwise_must_be_named() {
    let directory = TestDirectory::new();
    let encode_layers = |layers: &[(&str, u8)]| {
        let channels: Vec<_> = layers
            .iter()
            .flat_map(|&(layer, level)| {
                ["R", "G", "B"].map(|channel| (format!("{layer}{channel}"), level))
            })
            .collect();
        encode_exr(
            [1, 1],
            &channels
                .iter()
                .map(|(name, level)| (&**name, vec![srgb_to_linear(*level)]))
                .collect::<Vec<_>>(),
        )
    };
    let combined = ("View.Combined.", 20);
    let diffuse = ("View.Diffuse.", 30);
    let other = ("Back.Combined.", 40);
    assert_eq!(
        directory.decode_with_binary("a.exr", &encode_layers(&[combined, ("", 10)]), "").samples,
        [10; 3]
    );
    assert_eq!(
        directory.decode_with_binary("a.exr", &encode_layers(&[combined, diffuse]), "").samples,
        [20; 3]
    );
    directory.write_file("a.exr", encode_layers(&[combined, diffuse, other]));
    directory.run("a.exr -").assert_one_line_error("[Back.Combined, View.Combined, View.Diffuse]");
    for (layer, level) in [("Diffuse", 30), ("Back.Combined", 40)] {
        assert_eq!(
            directory
                .run_successfully(&format!("a.exr:{layer} - {}", PASSTHROUGH_OPTIONS))
                .decode_stdout()
                .samples,
            [level; 3]
        );
    }
    directory.run("a.exr:Mist -").assert_one_line_error("no single layer is Mist");
}

#[test]
fn data_window_is_cropped_and_padded_to_display_window() {
    use exr::prelude::*;
    let pixels =
        SpecificChannels::rgb(|Vec2(x, y): Vec2<usize>| (f32::from(x == 1 && y == 0), 1f32, 0f32));
    let mut image = Image::from_channels((2, 2), pixels);
    let mut file = std::io::Cursor::new(Vec::new());
    image.layer_data.attributes.layer_position = Vec2(4, 6);
    image.attributes.display_window = IntegerBounds::new((5, 5), (2, 2));
    image.write().to_buffered(&mut file).unwrap();
    assert_eq!(
        TestDirectory::new().decode_with_binary("a.exr", file.get_ref(), "").samples,
        [0, 0, 0, 0, 0, 0, 255, 255, 0, 0, 0, 0]
    );
}

#[test]
fn first_part_is_default_and_others_are_selected_by_name() {
    let directory = TestDirectory::new();
    let [dark, light] = [10, 200].map(|level| [srgb_to_linear(level); 3]);
    let long_names =
        create_color_part("x", ["Arrière.red", "Arrière.green", "Arrière.blue"], light);
    let parts = encode_parts(
        &[
            create_color_part("C", RGB_NAMES, dark),
            create_color_part("albedo", RGB_NAMES, light),
            long_names,
        ],
        None,
    );
    assert_eq!(directory.decode_with_binary("a.exr", &parts, "").samples, [10; 3]);
    let selected = directory.run_successfully(&format!("a.exr:Arrière - {}", PASSTHROUGH_OPTIONS));
    assert_eq!(selected.decode_stdout().samples, [200; 3]);
}

#[test]
fn main_view_of_stereo_file_is_default() {
    let directory = TestDirectory::new();
    let [dark, light] = [10, 200].map(|level| [srgb_to_linear(level); 3]);
    let names = ["R", "G", "B", "right.R", "right.G", "right.B"];
    let get_samples = |index: usize| FlatSamples::F32(vec![[dark, light][index / 3][0]]);
    let mut stereo = create_part(
        "rgba",
        &(0..6).map(|index| (names[index], get_samples(index))).collect::<Vec<_>>(),
    );
    stereo.attributes.multi_view_names = Some(vec!["left".into(), "right".into()]);
    assert_eq!(
        directory.decode_with_binary("a.exr", &encode_parts(&[stereo], None), "").samples,
        [10; 3]
    );
}

#[test]
fn aces_converts_to_srgb_by_published_matrices() {
    let linear_rgb = [200, 100, 50].map(srgb_to_linear);
    let apply_matrix = |rows: [[f32; 3]; 3]| {
        rows.map(|row| (0..3).map(|channel| row[channel] * linear_rgb[channel]).sum())
    };
    let ap0 = apply_matrix([
        [0.4397, 0.3830, 0.1773],
        [0.0898, 0.8134, 0.0968],
        [0.0175, 0.1115, 0.8710],
    ]);
    let ap1 = apply_matrix([
        [0.6131, 0.3395, 0.0474],
        [0.0702, 0.9164, 0.0135],
        [0.0206, 0.1096, 0.8698],
    ]);
    let mut tagged_ap1 = create_color_part("rgb", RGB_NAMES, ap1);
    tagged_ap1
        .attributes
        .other
        .insert("colorInteropID".into(), AttributeValue::Text("lin_ap1_scene".into()));
    for file in [
        encode_parts(&[create_color_part("rgb", RGB_NAMES, ap0)], Some(AP0_CHROMATICITIES)),
        encode_parts(&[tagged_ap1], None),
    ] {
        assert_eq!(
            TestDirectory::new().decode_with_binary("a.exr", &file, "").samples,
            [200, 100, 50]
        );
    }
    let parts = [create_color_part("rgb", RGB_NAMES, ap0)];
    run_compare(&encode_parts(&parts, None), &encode_parts(&parts, Some(AP0_CHROMATICITIES)))
        .assert_exit_status(1)
        .assert_stdout_contains("profiles differ");
}

#[test]
fn every_channel_of_every_part_is_compared() {
    let encode_both_layouts = |name: &str, samples: FlatSamples| {
        let gray = FlatSamples::F32(vec![0.5]);
        let mut channels = Vec::from(RGB_NAMES.map(|name| (name, gray.clone())));
        channels
            .extend(["V.Vector.X", "V.Vector.Y", "V.Vector.Z"].map(|name| (name, gray.clone())));
        let separate_parts =
            [create_part("rgb", &channels), create_part("more", &[(name, samples.clone())])];
        channels.push((name, samples));
        [encode_parts(&[create_part("rgb", &channels)], None), encode_parts(&separate_parts, None)]
    };
    let to_float_samples = |value| FlatSamples::F32(vec![value]);
    let to_id_samples = |value| FlatSamples::U32(vec![value]);
    for (name, expected, actual) in [
        ("Z", to_float_samples(10.0), to_float_samples(10.00001)),
        ("mask", to_float_samples(0.0), to_float_samples(1.0)),
        ("V.Vector.W", to_float_samples(0.0), to_float_samples(-1.0)),
        ("Crypto00.r", to_float_samples(1e-30), to_float_samples(2e-30)),
        ("object.id", to_id_samples(1 << 30), to_id_samples((1 << 30) + 1)),
    ] {
        for (expected, actual) in
            encode_both_layouts(name, expected).iter().zip(&encode_both_layouts(name, actual))
        {
            run_compare(expected, expected).assert_exit_status(0);
            run_compare(expected, actual).assert_exit_status(1).assert_stdout_contains(name);
        }
    }
}

#[test]
fn color_of_zero_alpha_pixel_is_compared() {
    let encode_emissive_pixel = |red| {
        encode_exr(
            [1, 1],
            &[("R", vec![red]), ("G", vec![0.0]), ("B", vec![0.0]), ("A", vec![0.0])],
        )
    };
    run_compare(&encode_emissive_pixel(0.1), &encode_emissive_pixel(0.9))
        .assert_exit_status(1)
        .assert_stdout_contains("1 pixel differs");
}

#[test]
fn blender_pass_names_are_aliases_in_both_directions() {
    let directory = TestDirectory::new();
    let read_layer = |layers: &[(&str, u8)], requested: &str| {
        let names: Vec<_> = layers.iter().map(|(layer, _)| format!("{layer}.X")).collect();
        let channels: Vec<_> = std::iter::zip(&names, layers)
            .map(|(name, &(_, level))| (name.as_str(), vec![srgb_to_linear(level)]))
            .collect();
        directory.write_file("a.exr", encode_exr([1, 1], &channels));
        let mut command = directory.build_command(PASSTHROUGH_OPTIONS);
        RunOutput::from_command(command.args([&format!("a.exr:{requested}"), "-"]))
            .assert_exit_status(0)
            .decode_stdout()
            .get_pixel(0, 0)[0]
    };
    let blender_5_layers = [("View.Diffuse Color", 10), ("View.Object Index", 20)];
    assert_eq!(read_layer(&blender_5_layers, "DiffCol"), 10);
    assert_eq!(read_layer(&blender_5_layers, "View.IndexOB"), 20);
    assert_eq!(read_layer(&[("View.DiffCol", 10), ("View.IndexOB", 20)], "Object Index"), 20);
    // A layer that has the requested name takes precedence over its alias.
    assert_eq!(read_layer(&[("View.Emission", 10), ("View.Emit", 20)], "Emit"), 20);
}

#[test]
fn subsampled_chroma_is_upsampled_and_converted_to_rgb() {
    // Written by the OpenEXR library, in testdata/write_formats.py. Y is (x + 1) / 64.
    let file = std::fs::read(get_testdata_path("formats/subsampled.exr")).unwrap();
    let decoded = TestDirectory::new().decode_with_binary("a.exr", &file, "");
    assert_eq!([decoded.width, decoded.height], [24, 8]);
    // Red and blue as multiples of Y. The rows in between interpolate the two chromas.
    for (y, red, blue) in [(0, 2.0, 0.5), (1, 2.0, 0.5), (6, 0.5, 2.0), (7, 0.5, 2.0)] {
        let green = (1.0 - 0.2126 * red - 0.0722 * blue) / 0.7152;
        for x in 0..decoded.width {
            let luminance = (x + 1) as f32 / 64.0;
            for (level, factor) in decoded.get_pixel(x, y).into_iter().zip([red, green, blue]) {
                let expected = luminance * factor;
                let tolerance = srgb_to_linear(level - 1)..srgb_to_linear(level + 1);
                assert!(tolerance.contains(&expected), "({x}, {y}): level {level} for {expected}");
            }
        }
    }
}

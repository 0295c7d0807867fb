//! Animated input: GIF, APNG, WebP and JPEG XL.

use gif::{DisposalMethod, Frame, Repeat};
use png::{BlendOp, DisposeOp};

use crate::fixtures::{encode_apng, encode_gif, encode_webp};
use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage, is_installed, read_png_info};

fn generate_three_frames() -> [TestImage; 3] {
    [1, 2, 3].map(|seed| TestImage::generate_noise(seed, 20, 10, 3))
}

fn read_play_count(png: &[u8]) -> u32 {
    read_png_info(png).animation_control.unwrap().num_plays
}

#[test]
fn animation_is_written_as_apng_or_numbered_frames() {
    let directory = TestDirectory::new();
    let [a, b, c] = generate_three_frames();
    directory.write_file("in.png", encode_apng(&[(&a, 1), (&b, 7), (&c, 2)], 4));
    let stills = [a, b, c].map(|frame| {
        directory.run_with_stdin("- - --style engrave", &frame.to_png()).decode_stdout()
    });
    let apng = directory.run_successfully("in.png - --style engrave").stdout;
    assert_eq!(
        TestImage::decode_frames(&apng),
        stills.clone().into_iter().zip([1.0 / 30.0, 7.0 / 30.0, 2.0 / 30.0]).collect::<Vec<_>>()
    );
    assert_eq!(read_play_count(&apng), 4);
    directory.run_successfully("in.png directory/ --style engrave");
    assert!(directory.read_file("directory/in.png") == apng);

    directory
        .run_with_stdin("- out/##.png --style engrave --shard 2/2", &directory.read_file("in.png"))
        .assert_exit_status(0);
    assert_eq!(directory.list_files("out"), ["03.png"]);
    directory
        .run_successfully("in.png out/##.png --style engrave --resume")
        .assert_stderr_contains("2 frames written")
        .assert_stderr_contains("1 up to date");
    assert_eq!([1, 2, 3].map(|number| directory.read_image(&format!("out/0{number}.png"))), stills);
    directory.run_successfully("--check in.png out/##.png --style engrave");
    directory.run_successfully("in.png some.png --frames 2 --style engrave");
    assert_eq!(directory.read_image("some.png"), stills[1]);
    directory
        .run("in.png out/##.png --frames 3-4")
        .assert_exit_status(2)
        .assert_stderr_contains("asks for frame 4");
}

#[test]
fn truncated_later_frame_is_an_error() {
    let directory = TestDirectory::new();
    let [a, b, c] = generate_three_frames();
    let file = encode_apng(&[(&a, 1), (&b, 1), (&c, 1)], 0);
    directory.write_file("in.png", &file[..file.len() - 100]);
    directory.run("in.png out.png").assert_one_line_error("cut short");
    directory.run("in.png out/%d.png").assert_exit_status(2).assert_stderr_contains("1 failed");
    assert_eq!(directory.list_files(""), ["in.png", "out/1.png", "out/2.png"]);
}

#[test]
fn gif_frames_are_composited_by_disposal_method() {
    let create_subframe = |left, palette_index, dispose| Frame {
        left,
        width: 1,
        height: 1,
        delay: 7,
        dispose,
        buffer: vec![palette_index].into(),
        ..Default::default()
    };
    let first_frame = Frame {
        width: 3,
        buffer: vec![3; 3].into(),
        ..create_subframe(0, 0, DisposalMethod::Keep)
    };
    let frames = [
        first_frame,
        create_subframe(0, 1, DisposalMethod::Background),
        create_subframe(1, 2, DisposalMethod::Previous),
        create_subframe(2, 0, DisposalMethod::Keep),
    ];
    let convert_to_apng = |repeat, frames| {
        TestDirectory::new()
            .run_with_stdin(
                &format!("- - {PASSTHROUGH_OPTIONS}"),
                &encode_gif([3, 1], repeat, frames),
            )
            .assert_exit_status(0)
            .stdout
    };
    let white = [255; 4];
    let red = [200, 30, 30, 255];
    let blue = [30, 30, 200, 255];
    let black = [0, 0, 0, 255];
    let transparent = [255, 255, 255, 0];
    let expected = [
        [white, white, white],
        [red, white, white],
        [transparent, blue, white],
        [transparent, white, black],
    ];
    let actual = TestImage::decode_frames(&convert_to_apng(None, &frames));
    assert_eq!(actual, expected.map(|row| (TestImage::from_fn(3, 1, |x, _| row[x]), 0.07)));
    // A GIF stores the number of repeats, and an APNG the total number of plays.
    assert_eq!(
        [None, Some(Repeat::Finite(2)), Some(Repeat::Infinite)]
            .map(|repeat| read_play_count(&convert_to_apng(repeat, &frames))),
        [1, 3, 0]
    );
    assert_eq!(read_png_info(&convert_to_apng(None, &frames[..2])).color_type, png::ColorType::Rgb);
}

#[test]
fn apng_frames_follow_blend_and_dispose_ops() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(4, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    for (pixel, dispose) in [
        ([100, 100, 100, 255], DisposeOp::None),
        ([200, 0, 100, 51], DisposeOp::Background),
        ([1, 2, 3, 255], DisposeOp::Previous),
        ([9, 9, 9, 100], DisposeOp::None),
    ] {
        writer
            .set_blend_op(BlendOp::Over)
            .and(writer.set_dispose_op(dispose))
            .and(writer.write_image_data(&pixel))
            .unwrap();
    }
    writer.finish().unwrap();
    let frames = TestImage::decode_frames(
        &TestDirectory::new()
            .run_with_stdin(&format!("- - {PASSTHROUGH_OPTIONS}"), &file)
            .assert_exit_status(0)
            .stdout,
    );
    assert_eq!(
        frames.iter().map(|(frame, _)| frame.get_pixel(0, 0)).collect::<Vec<_>>()[1..],
        [[120, 80, 100, 255], [1, 2, 3, 255], [9, 9, 9, 100]]
    );
}

#[test]
fn animated_webp_round_trips_through_ffmpeg() {
    if !is_installed("ffmpeg") {
        return;
    }
    let directory = TestDirectory::new();
    let frames = generate_three_frames();
    directory.write_file(
        "in.rgb",
        frames.iter().flat_map(|frame| frame.samples.clone()).collect::<Vec<_>>(),
    );
    let script = "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 20x10 -r 20 -i in.rgb -lossless 1 -loop 2 in.webp
        crosshatch in.webp out.png --alpha flatten; ffmpeg -v error -i out.png -fps_mode passthrough -f rawvideo -pix_fmt rgba -";
    let expected = frames.iter().flat_map(|frame| {
        directory.run_with_stdin("- -", &frame.to_png()).decode_stdout().to_rgba().samples
    });
    assert!(
        directory.run_script(script).assert_exit_status(0).stdout == expected.collect::<Vec<_>>()
    );
    assert_eq!(
        (
            read_play_count(&directory.read_file("out.png")),
            TestImage::decode_frames(&directory.read_file("out.png"))[1].1
        ),
        (2, 0.05)
    );
}

#[test]
fn apng_default_image_is_skipped_and_frame_count_is_validated() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_animated(1, 0).and(encoder.set_sep_def_img(true)).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer
        .write_image_data(&[10])
        .and(writer.write_image_data(&[20]))
        .and(writer.finish())
        .unwrap();
    assert_eq!(TestDirectory::new().decode_with_binary("a.png", &file, "").samples, [20]);

    // Overwrite `num_frames` in the acTL chunk, and recompute the chunk's CRC.
    file[41..45].copy_from_slice(&i32::MAX.to_be_bytes());
    let checksum = crc32fast::hash(&file[37..49]);
    file[49..53].copy_from_slice(&checksum.to_be_bytes());
    TestDirectory::new()
        .run_with_stdin("- out/%d.png", &file)
        .assert_one_line_error("fewer frames than its header says");
}

#[test]
fn apng_with_16_bit_samples_keeps_its_precision() {
    let encode_animation = |last_sample: u16| {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 1, 1);
        encoder.set_depth(png::BitDepth::Sixteen);
        encoder.set_animated(2, 0).unwrap();
        let mut writer = encoder.write_header().unwrap();
        for sample in [0x2000, last_sample] {
            writer.write_image_data(&sample.to_be_bytes()).unwrap();
        }
        writer.finish().unwrap();
        file
    };
    let directory = TestDirectory::new();
    directory.write_file("a.png", encode_animation(0xfe00));
    directory.write_file("b.png", encode_animation(0xfe01));
    let frames = TestImage::decode_frames(
        &directory.run_successfully(&format!("a.png - {PASSTHROUGH_OPTIONS}")).stdout,
    );
    assert_eq!(frames.iter().map(|(frame, _)| frame.samples[0]).collect::<Vec<_>>(), [32, 253]);
    directory.run("compare a.png b.png").assert_exit_status(1).assert_stdout_contains("frame 2");
}

#[test]
fn full_webp_frame_is_composited_over_disposed_subframe() {
    let encode_chunk = |fourcc: &[u8], data: &[u8]| {
        [fourcc, &(data.len() as u32).to_le_bytes(), data, &[0][..data.len() % 2]].concat()
    };
    let encode_frame = |row: &[[u8; 4]], flags: u8| {
        let still = encode_webp(&TestImage::from_fn(row.len(), 1, |x, _| row[x]), |_| {});
        let frame_header = [0, 0, 0, 0, 0, 0, row.len() as u8 - 1, 0, 0, 0, 0, 0, 50, 0, 0, flags];
        encode_chunk(b"ANMF", &[&frame_header, &still[12..]].concat())
    };
    let red = [200, 0, 0, 255];
    let transparent = [255, 255, 255, 0];
    let chunks = [
        b"WEBP".to_vec(),
        encode_chunk(b"VP8X", &[0x12, 0, 0, 0, 1, 0, 0, 0, 0, 0]),
        encode_chunk(b"ANIM", &[0; 6]),
        encode_frame(&[red, red], 2),
        encode_frame(&[red], 1),
        encode_frame(&[transparent, transparent], 0),
    ];
    let run = TestDirectory::new().run_with_stdin(
        &format!("- - {PASSTHROUGH_OPTIONS}"),
        &encode_chunk(b"RIFF", &chunks.concat()),
    );
    let last_frame = TestImage::decode_frames(&run.assert_exit_status(0).stdout).remove(2).0;
    assert!(
        last_frame.compute_max_difference(&TestImage::from_fn(2, 1, |x, _| [transparent, red][x]))
            <= 1,
        "{last_frame:?}"
    );
}

#[test]
fn jpeg_xl_with_subframes_matches_its_source_gif() {
    TestDirectory::new().run_successfully("compare $T/formats/patches.gif $T/formats/patches.jxl");
}

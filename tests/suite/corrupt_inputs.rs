//! Truncated, corrupt, nonconforming and oversized input files.

use crosshatch::{ErrorKind, Hatcher, Look, Settings};

use crate::fixtures::{encode_every_format, encode_gif};
use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage, get_testdata_path};

#[test]
fn truncated_file_is_rejected_unless_its_pixels_are_complete() {
    let directory = TestDirectory::new();
    let mut rng = fastrand::Rng::with_seed(3);
    for (name, bytes) in encode_every_format() {
        directory.write_file(name, &bytes);
        let expected = TestImage::decode_frames(
            &directory.run_successfully(&format!("{name} - --style texture")).stdout,
        );
        let mut lengths =
            vec![1, 12, 40, bytes.len() / 2, bytes.len() - 30, bytes.len() - 3, bytes.len() - 1];
        lengths.extend((0..8).map(|_| rng.usize(..bytes.len())));
        for length in lengths {
            directory.write_file(name, &bytes[..length]);
            let run = directory.run(&format!("{name} - --style texture"));
            if run.status.success() {
                assert!(
                    TestImage::decode_frames(&run.stdout) == expected,
                    "{name} truncated to {length} of {} bytes",
                    bytes.len()
                );
            } else {
                assert!(run.stdout.is_empty());
                run.assert_one_line_error(name);
            }
        }
    }
}

#[test]
fn corrupt_file_gives_valid_output_or_readable_error() {
    let directory = TestDirectory::new();
    let mut rng = fastrand::Rng::with_seed(4);
    for (name, bytes) in encode_every_format() {
        for iteration in 0..60 {
            let mut corrupted = bytes.clone();
            // Headers are at the start or the end of a file, so two thirds of the iterations
            // corrupt those ranges.
            let byte_range =
                [0..100, bytes.len() - 100..bytes.len(), 0..bytes.len()][iteration % 3].clone();
            for _ in 0..=iteration % 4 {
                corrupted[rng.usize(byte_range.clone())] ^= rng.u8(1..);
            }
            directory
                .write_file(format!("in/{iteration}-{}-{name}", name.replace('.', "")), corrupted);
        }
    }
    let run = directory.run("in out --json --max-pixels 2000000").assert_exit_status(2);
    assert!(
        run.stderr_text().lines().all(|line| {
            // A panic is reported as "internal error". The other fragments indicate Rust's `Debug`
            // output.
            line.starts_with("crosshatch: ")
                && !["internal error", "{", "::", "Some("]
                    .iter()
                    .any(|fragment| line.contains(fragment))
        }),
        "{}",
        run.stderr_text()
    );
    assert_eq!(run.parse_json_lines().len(), directory.list_files("in").len());
    for record in run.parse_json_lines() {
        let output = record["output"].as_str().unwrap();
        assert_eq!(directory.resolve_path(output).exists(), record["status"] == "written");
        if record["status"] == "written" {
            // The output decodes completely, and has only black and white, as the `lines` style
            // should.
            let levels = directory.read_image(output).map(|[level, ..]| [level]).samples;
            assert!(levels.iter().all(|level| [0, 255].contains(level)), "{output}");
        }
    }
}

#[test]
fn corruption_of_any_png_byte_is_detected() {
    let png = TestImage::generate_noise(1, 6, 5, 3).to_png();
    let hatcher = Hatcher::new(Look::default(), Settings::default()).unwrap();
    for offset in 8..png.len() - 12 {
        let mut corrupted = png.clone();
        corrupted[offset] ^= 0x10;
        assert_eq!(
            hatcher.hatch(corrupted).map_err(|error| error.kind()).err(),
            Some(ErrorKind::Format),
            "byte {offset}"
        );
    }
}

#[test]
fn png_decoding_matches_png_crate() {
    let mut rng = fastrand::Rng::with_seed(7);
    let (mut invalid_count, mut valid_count) = (0, 0);
    let directory = TestDirectory::new();
    let mut expected = Vec::new();
    for seed in 0..150 {
        // Every tenth image can be large enough to be inflated on a separate thread.
        let max_side = if seed % 10 == 0 { 600 } else { 60 };
        let (width, height) = (rng.usize(1..max_side), rng.usize(1..max_side));
        let mut image = TestImage::generate_noise(seed, width, height, [1, 3][seed as usize % 2]);
        let mask = rng.u8(..);
        for sample in &mut image.samples {
            *sample &= mask;
        }
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
        encoder.set_color([png::ColorType::Grayscale, png::ColorType::Rgb][seed as usize % 2]);
        let compression_levels =
            [png::Compression::NoCompression, png::Compression::Fast, png::Compression::High];
        encoder.set_compression(compression_levels[rng.usize(..3)]);
        encoder.write_header().unwrap().write_image_data(&image.samples).unwrap();
        if seed % 3 > 0 {
            // Recompute the IDAT chunk's CRC, so that the corruption reaches the inflater.
            let end = file.len() - 16;
            file[rng.usize(41..end - 4)] ^= 1 << rng.u8(..8);
            let checksum = crc32fast::hash(&file[37..end]);
            file[end..end + 4].copy_from_slice(&checksum.to_be_bytes());
        }
        let mut reader = png::Decoder::new(std::io::Cursor::new(&file)).read_info().unwrap();
        expected.push(reader.next_frame(&mut image.samples).is_ok().then_some(image));
        directory.write_file(format!("in/{seed}.png"), &file);
    }
    directory.run(&format!("in out {PASSTHROUGH_OPTIONS}")).assert_exit_status(2);
    for (seed, expected) in expected.into_iter().enumerate() {
        let output = format!("out/{seed}.png");
        if expected.is_some() {
            valid_count += 1;
        } else {
            invalid_count += 1;
        }
        assert_eq!(
            directory.resolve_path(&output).exists().then(|| directory.read_image(&output)),
            expected,
            "{seed}"
        );
    }
    assert!(
        invalid_count > 10 && valid_count > 60,
        "{invalid_count} invalid and {valid_count} valid files"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn allocation_failure_is_reported_as_file_error() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    directory.write_file("huge.ppm", "P6 20000 20000 255\n");
    for arguments in [
        "huge.ppm out.png",
        "a.png out.png --resize 20000",
        "a.png out.png --resize 15000 --style engrave --spacing 3",
        "a.png out.png --resize 15000 --style pen --line-width 4",
        "a.png out.svg --resize 15000 --style pen --line-width 4",
    ] {
        directory
            .run_script(&format!("ulimit -v 600000; crosshatch {arguments} -j 1"))
            .assert_one_line_error("not enough memory");
    }
    assert_eq!(directory.list_files(""), ["a.png", "huge.ppm"]);
}

/// Runs itself in a child process whose address space is limited.
#[test]
#[cfg(target_os = "linux")]
fn library_returns_limit_error_when_analysis_runs_out_of_memory() {
    use crosshatch::{DeviceChoice, PixelBuffer, PixelFormat, Size};

    const CHILD_VARIABLE: &str = "CROSSHATCH_TEST_MEMORY_LIMITED";
    const ADDRESS_SPACE_KIB: usize = 1_000_000;
    const SIDE: usize = 4000;
    /// Enough for the 16 MB of decoded pixels, but not also for the feature grids, which have 40 MB or more.
    const FREE_KIB: usize = 40_000;

    if std::env::var_os(CHILD_VARIABLE).is_none() {
        // A malloc arena reserves address space that `FREE_KIB` would not count.
        let script = format!(
            "ulimit -v {ADDRESS_SPACE_KIB}; {CHILD_VARIABLE}=1 MALLOC_ARENA_MAX=1 '{}' --exact {}",
            std::env::current_exe().unwrap().display(),
            "corrupt_inputs::library_returns_limit_error_when_analysis_runs_out_of_memory"
        );
        TestDirectory::new()
            .run_script(&script)
            .assert_stdout_contains(" 1 passed")
            .assert_exit_status(0);
        return;
    }

    let samples = vec![100; SIDE * SIDE];
    let png = TestImage::from_fn(SIDE, SIDE, |_, _| [100]).to_png();
    let pixels = PixelBuffer::new(Size::new(SIDE, SIDE), PixelFormat::Gray, samples).unwrap();
    let reserve_address_space = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = status.split_whitespace().skip_while(|&word| word != "VmSize:");
        let used_kib: usize = words.nth(1).unwrap().parse().unwrap();
        let length = 1024 * (ADDRESS_SPACE_KIB - used_kib - FREE_KIB);
        std::hint::black_box(Vec::<u8>::with_capacity(length))
    };
    for (style, option) in [("pen", "line-width = 1.1"), ("engrave", "spacing = 3")] {
        let look = Look::from_toml(&format!("style = '{style}'\n{option}")).unwrap();
        let settings = Settings { device: DeviceChoice::Cpu, threads: 1, ..Settings::default() };
        let hatcher = Hatcher::new(look, settings).unwrap();
        let _reservation = reserve_address_space();
        let render_error = hatcher.render(pixels.as_view(), PixelFormat::Gray).err();
        let hatch_error = hatcher.hatch(png.clone()).err();
        for (method, error) in [("render", render_error), ("hatch", hatch_error)] {
            let error = error.unwrap_or_else(|| panic!("{method} succeeded with style {style}"));
            assert_eq!(error.kind(), ErrorKind::Limit, "{method} with style {style}: {error}");
            assert!(error.to_string().contains("not enough memory"), "{error}");
        }
    }
}

#[test]
fn benign_format_violations_do_not_change_pixels() {
    let directory = TestDirectory::new();
    let jpeg = std::fs::read(get_testdata_path("formats/still-life.jpg")).unwrap();
    let png = TestImage::generate_noise(1, 9, 9, 3).to_png();
    let insert_bytes = |file: &[u8], offset: usize, bytes: &[u8]| {
        [&file[..offset], bytes, &file[offset..]].concat()
    };
    let mut cases = vec![
        (jpeg.clone(), insert_bytes(&jpeg, 20, &[0; 9])),
        (jpeg.clone(), insert_bytes(&jpeg, jpeg.len() - 2, &[0; 40])),
        (jpeg.clone(), jpeg[..jpeg.len() - 2].to_vec()),
        (png.clone(), insert_bytes(&png, 33, b"\0\0\0\x03tEXta\0bBAD!")),
        (png.clone(), png[..png.len() - 12].to_vec()),
    ];
    let files_allowing_trailer =
        encode_every_format().into_iter().filter(|(name, _)| *name != "a.tga");
    cases.extend(
        files_allowing_trailer
            .map(|(_, file)| (file.clone(), insert_bytes(&file, file.len(), b"trailing bytes"))),
    );
    for (valid, nonconforming) in cases {
        assert_eq!(
            directory.decode_with_binary("a", &nonconforming, ""),
            directory.decode_with_binary("a", &valid, "")
        );
    }
}

#[test]
fn truncated_jpeg_with_eoi_marker_is_rejected() {
    let jpeg = std::fs::read(get_testdata_path("formats/still-life.jpg")).unwrap();
    TestDirectory::new()
        .run_with_stdin("- -", &[&jpeg[..jpeg.len() / 2], &[0xff, 0xd9]].concat())
        .assert_one_line_error("cut short");
}

#[test]
fn pixel_limit_is_checked_from_header_of_every_input() {
    let directory = TestDirectory::with_noise_images(["small.png"]);
    let mut png = TestImage::generate_noise(1, 1, 1, 3).to_png();
    png[16..24].copy_from_slice(&[60_000u32.to_be_bytes(); 2].concat());
    let checksum = crc32fast::hash(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.to_be_bytes());
    let gif = encode_gif(
        [60_000; 2],
        None,
        &[gif::Frame { width: 1, height: 1, buffer: vec![0].into(), ..Default::default() }],
    );
    for file in [
        png,
        gif,
        b"P6 60000 60000 255\n".to_vec(),
        b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 60000 +X 60000\n".to_vec(),
    ] {
        directory.write_file("huge", file);
        for arguments in [
            "huge -",
            "small.png - --shadow-map huge",
            "small.png - --style texture --textures huge huge huge",
            "compare huge huge",
        ] {
            directory.run(arguments).assert_one_line_error("60000x60000 pixels is over the limit");
        }
    }
    directory.run("small.png - --resize 1000000").assert_one_line_error("over the limit");
    directory.run("small.png - --max-pixels 692").assert_one_line_error("over the limit of 692");
    directory.run_successfully("small.png - --max-pixels 693");
}

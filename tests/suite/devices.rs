//! Output is byte-identical for every device, instruction set, band size and thread count.

use crosshatch::{
    Engrave, Hatcher, Length, Lighting, Lines, Look, Pen, Repeat, Settings, Style, Texture,
};

use crate::fixtures::encode_exr;
use crate::support::{
    RunOutput, TestDirectory, TestImage, encode_png, get_testdata_path, list_devices,
};

fn generate_random_look(
    rng: &mut fastrand::Rng,
    iteration: usize,
    directory: &TestDirectory,
) -> Look {
    let mut choose_pass = || {
        let name = rng.choice(["pass.png", "pass-16-bit.png", "pass.exr"]).unwrap();
        (rng.u8(..3) == 0).then(|| directory.resolve_path(name))
    };
    let normal_map = choose_pass();
    let shadow_map = choose_pass();
    let uv_map = choose_pass();
    let mask = choose_pass();
    let medium_texture = if rng.bool() { "medium" } else { "blue" };
    let style = match iteration % 4 {
        0 => Style::Lines(Lines {
            spacing: Length::Pixels(rng.u8(1..30).into()),
            ..Default::default()
        }),
        1 => Style::Texture(Texture {
            textures: rng.bool().then(|| {
                ["light", medium_texture, "heavy"]
                    .map(|name| get_testdata_path(&format!("textures/{name}.png")))
            }),
            repeat: Repeat { across: 0.3 + 9.0 * rng.f64(), down: rng.bool().then_some(2.0) },
            uv_map,
        }),
        2 => Style::Pen(Pen {
            nib: Some(Length::Pixels(
                if iteration.is_multiple_of(3) { 1.0 } else { 0.5 } + 9.0 * rng.f64().powi(3),
            )),
            layers: rng.u32(1..=4),
            angle: 360.0 * rng.f32(),
            flow: rng.f32(),
            wobble: rng.f32(),
            detail: rng.f32(),
            outline: rng.f32(),
            ..Default::default()
        }),
        _ => Style::Engrave(Engrave {
            spacing: Some(Length::Pixels(3.0 + 14.0 * rng.f64())),
            layers: rng.u32(1..=4),
            angle: 360.0 * rng.f32(),
            flow: (1.3 * rng.f32()).min(1.0),
            wobble: rng.f32(),
            detail: rng.f32(),
            outline: rng.f32(),
            ..Default::default()
        }),
    };
    let paper = rng.choice(["white", "white", "tan", "gray", "transparent"]).unwrap();
    let supports_plates = iteration % 4 > 1;
    let ink = match rng.u8(..if supports_plates { 5 } else { 4 }) {
        0 | 1 => "black",
        2 => "#09285a",
        3 => "source",
        _ => "cmyk",
    };
    Look {
        style,
        bilevel: supports_plates && ink != "source" && iteration.is_multiple_of(3),
        ink: ink.parse().unwrap(),
        paper: paper.parse().unwrap(),
        invert: rng.bool(),
        flatten: paper != "transparent" && rng.bool(),
        gamma: rng.choice([1.0, 1.7]).unwrap(),
        resize: (rng.u8(..4) == 0).then(|| Length::Percent(30.0 + 130.0 * rng.f64())),
        lighting: Lighting {
            normal_map,
            shadow_map,
            intensity: rng.choice([0.5, 0.8]).unwrap(),
            ..Default::default()
        },
        mask,
        exposure: rng.choice([0.0, 0.7]).unwrap(),
        levels: rng.choice(["0,255", "30,200", "auto"]).unwrap().parse().unwrap(),
        ..Default::default()
    }
}

#[test]
fn output_is_identical_for_any_device_band_size_and_thread_count() {
    let directory = TestDirectory::new();
    let mut rng = fastrand::Rng::with_seed(2);
    for iteration in 0..96 {
        let (width, height) = (rng.usize(1..150), rng.usize(1..70));
        let input =
            TestImage::generate_noise(iteration as u64, width, height, rng.usize(1..=4)).to_png();
        directory.write_file(
            "pass.png",
            TestImage::from_fn(width, height, |x, y| [(x * 2) as u8, (y * y / 9) as u8, 220])
                .to_png(),
        );
        let compute_wave = |channel: usize, index: usize| {
            ((index % width + channel * index / width) as f32 * 0.05).sin()
        };
        let generate_plane = |channel| {
            (0..width * height).map(|index| compute_wave(channel, index)).collect::<Vec<_>>()
        };
        let mut plane_with_outlier = generate_plane(2);
        plane_with_outlier[0] = rng.choice([f32::NAN, f32::INFINITY, 1e-40, -1e6]).unwrap();
        directory.write_file(
            "pass.exr",
            encode_exr(
                [width, height],
                &[("R", plane_with_outlier), ("G", generate_plane(0)), ("B", generate_plane(1))],
            ),
        );
        let bytes_16_bit = (0..3 * width * height).flat_map(|index| {
            ((compute_wave(index % 3, index / 3) * 9e3 + 9e3) as u16).to_be_bytes()
        });
        directory.write_file(
            "pass-16-bit.png",
            encode_png(
                [width, height],
                png::ColorType::Rgb,
                png::BitDepth::Sixteen,
                &[],
                &bytes_16_bit.collect::<Vec<_>>(),
            ),
        );
        let look = generate_random_look(&mut rng, iteration, &directory);
        let hatch_with_settings =
            |settings| Hatcher::new(look.clone(), settings).unwrap().hatch(input.clone()).unwrap();
        let expected = hatch_with_settings(Settings { threads: 1, ..Default::default() });
        for device in list_devices() {
            let max_band_pixels = rng.choice([100, 3000]).unwrap();
            let threads = rng.usize(1..6);
            let band_pixels = Some(rng.usize(20..max_band_pixels));
            let settings = Settings {
                device: device.parse().unwrap(),
                threads,
                band_pixels,
                ..Default::default()
            };
            assert!(
                hatch_with_settings(settings.clone()) == expected,
                "{width}x{height} {look:?} {settings:?}"
            );
        }
    }
}

/// Runs `command` on the CPU and the GPU, asserts that the outputs are identical, and returns the
/// GPU run's `-v` report. Returns `None` if there is no adapter.
fn compare_backends(directory: &TestDirectory, command: &str) -> Option<String> {
    let expected = directory.run_successfully(&format!("{command} --device cpu")).stdout;
    let run = list_devices()
        .contains(&"gpu")
        .then(|| directory.run_successfully(&format!("{command} --device gpu -v")))?;
    assert!(run.stdout == expected, "the backends differ for {command}");
    Some(run.stderr_text())
}

#[test]
fn oversized_texture_tile_is_uploaded_per_band() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let textures = "$T/textures/light.png $T/textures/blue.png $T/textures/heavy.png";
    // 3000x1909 pixels are 6 bands of up to 2^20 pixels.
    for (repeat, expected) in
        [(1, "6 dispatches, 6 partial uploads"), (4, "6 dispatches, 0 partial uploads")]
    {
        let command = format!(
            "a.png - --resize 3000 --style texture --repeat {repeat} --textures {textures}"
        );
        let Some(report) = compare_backends(&directory, &command) else { return };
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn gpu_upload_bytes_per_pixel_are_bounded() {
    let directory = TestDirectory::new();
    let pixel_count = 1920.0 * 1080.0;
    let frame = TestImage::from_fn(1920, 1080, |x, y| [x as u8, y as u8, 99]).to_png();
    for number in 1..=3 {
        directory.write_file(format!("in/{number}.png"), &frame);
    }
    let cases =
        [("lines", 3.0), ("texture", 3.3), ("lines --shadow-map in/%d.png", 6.6), ("engrave", 3.0)];
    for (style, max_bytes_per_pixel) in
        cases.into_iter().filter(|_| list_devices().contains(&"gpu"))
    {
        let report = directory
            .run_successfully(&format!("in out -v --device gpu --style {style}"))
            .stderr_text();
        let bytes_sent = report.split(" bytes sent").next().unwrap().rsplit(' ').next().unwrap();
        let bytes_per_pixel = bytes_sent.parse::<f64>().unwrap() / 3.0 / pixel_count;
        assert!(
            max_bytes_per_pixel / 1.5 < bytes_per_pixel
                && bytes_per_pixel < max_bytes_per_pixel + 0.01,
            "{style}: uploaded {bytes_per_pixel} bytes per pixel, expected at most {max_bytes_per_pixel} and over 2/3 of that"
        );
    }
}

#[test]
fn row_longer_than_a_band_is_split_into_dispatches() {
    let directory = TestDirectory::new();
    directory.write_file("wide.png", TestImage::generate_noise(1, 1_200_003, 1, 4).to_png());
    for style in ["lines", "texture"] {
        let Some(report) = compare_backends(&directory, &format!("wide.png - --style {style}"))
        else {
            return;
        };
        assert!(report.contains(", 2 dispatches,"), "{report}");
    }
}

#[test]
fn every_instruction_set_can_be_selected_and_passes_the_self_test() {
    let directory = TestDirectory::new();
    let run_devices = |instruction_set: &str| {
        // An unknown backend leaves no adapter to test.
        let mut command = directory.build_command("devices --json");
        RunOutput::from_command(
            command.env("CROSSHATCH_SIMD", instruction_set).env("WGPU_BACKEND", "none"),
        )
    };
    let report = &run_devices("").assert_exit_status(0).parse_json_lines()[0];
    let instruction_sets = report["instruction_sets"].as_array().unwrap();
    assert!(instruction_sets.len() > usize::from(cfg!(target_arch = "x86_64")));
    for name in instruction_sets.iter().map(|name| name.as_str().unwrap()) {
        let report = &run_devices(&name.to_lowercase()).assert_exit_status(0).parse_json_lines()[0];
        assert_eq!(report["cpu"], format!("CPU ({name})"));
        assert!(report["cpu_fault"].is_null());
    }
}

#[test]
fn unknown_instruction_set_is_rejected() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let run_with_mmx = |arguments| {
        RunOutput::from_command(
            directory
                .build_command(arguments)
                .env("CROSSHATCH_SIMD", "mmx")
                .env("WGPU_BACKEND", "none"),
        )
    };
    run_with_mmx("a.png b.png")
        .assert_one_line_error("CROSSHATCH_SIMD=mmx is not an instruction set");
    run_with_mmx("devices").assert_exit_status(2).assert_stdout_contains("CROSSHATCH_SIMD=mmx");
}

#[test]
fn device_is_reported_only_with_verbose() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    for device in list_devices() {
        let mut command = directory.build_command("a.png b.png");
        assert_eq!(
            RunOutput::from_command(
                command.env("CROSSHATCH_DEVICE", device).env_remove("XDG_RUNTIME_DIR")
            )
            .assert_exit_status(0)
            .stderr_text(),
            ""
        );
        let report = RunOutput::from_command(command.arg("-v"))
            .assert_exit_status(0)
            .assert_stderr_contains(", hatch ")
            .stderr_text();
        assert_eq!(report.contains("device: CPU"), *device == "cpu", "{report}");
    }
}

#[test]
fn devices_command_reports_passed_self_tests() {
    let directory = TestDirectory::new();
    if list_devices().contains(&"gpu") {
        directory
            .run_successfully("devices")
            // The name of the CPU ends with a parenthesis, and that of an adapter with a bracket.
            .assert_stdout_contains("): self-test passed")
            .assert_stdout_contains("]: self-test passed");
    }
}

#[test]
fn unknown_adapter_is_rejected() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    directory
        .run("a.png c.png --device abacus")
        .assert_one_line_error("no adapter is called 'abacus'");
}

#[test]
#[cfg(target_os = "linux")]
fn missing_driver_fails_only_with_device_gpu() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let run_without_driver = |arguments| {
        RunOutput::from_command(
            directory
                .build_command(arguments)
                .env("VK_ICD_FILENAMES", "none.json")
                .env("VK_DRIVER_FILES", "none.json"),
        )
    };
    run_without_driver("a.png b.png --device gpu").assert_one_line_error("install a driver");
    assert_eq!(directory.list_files(""), ["a.png"]);
    run_without_driver("a.png b.png").assert_exit_status(0);
    run_without_driver("devices")
        .assert_exit_status(0)
        .assert_stdout_contains("none found")
        .assert_stdout_contains("auto  the CPU");
}

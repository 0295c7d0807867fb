//! `crosshatch stream`: raw frames on stdin and stdout.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::{RunOutput, TestDirectory, TestImage, list_devices};

#[test]
fn stream_matches_batch_for_every_pixel_format_and_device() {
    let formats = [("gray", 1), ("rgb24", 3), ("rgba", 4)];
    let looks = [
        "--ink #444",
        "--style texture --gamma 2 --resize 30",
        "--style engrave --boil 2",
        "--style pen --boil 2",
    ];
    for (input_index, (input_format, channels)) in formats.into_iter().enumerate() {
        let directory = TestDirectory::new();
        let frames = [5, 6, 7, 8]
            .map(|number| (number, TestImage::generate_noise(number, 37, 23, channels)));
        for (number, frame) in &frames {
            directory.write_file(format!("in/{number}.png"), frame.to_png());
        }
        let raw_frames: Vec<_> =
            frames.iter().flat_map(|(_, frame)| frame.samples.clone()).collect();
        for (look_index, look) in looks.into_iter().enumerate() {
            // Every look is tested with every input format and every output format.
            let (output_format, channels) = formats[(input_index + look_index) % formats.len()];
            // A stream is tracked by default, and numbered files only on request.
            let track_option = if look.contains("--boil") { "--track" } else { "" };
            directory.run_successfully(&format!(
                "in out {look} {track_option} --alpha {}",
                if output_format == "rgba" { "keep" } else { "flatten" }
            ));
            let pixels = frames.iter().flat_map(|(number, _)| {
                directory.read_image(&format!("out/{number}.png")).to_rgba().samples
            });
            let expected: Vec<_> = pixels
                .enumerate()
                .filter(|(index, _)| index % 4 < channels)
                .map(|(_, sample)| sample)
                .collect();
            for device in list_devices() {
                let arguments = format!(
                    "stream --size 37x23 --input-format {input_format} --output-format {output_format} --start-frame 5 {look} --device {device}"
                );
                assert!(
                    directory
                        .run_with_stdin(&arguments, &raw_frames)
                        .assert_exit_status(0)
                        .assert_stderr_contains("4 frames")
                        .stdout
                        == expected,
                    "{arguments}"
                );
            }
        }
    }
}

#[test]
fn frames_are_flushed_immediately_and_closed_pipe_exits_silently() {
    for threads in [1, 4] {
        let directory = TestDirectory::new();
        let mut process = directory
            .build_command(&format!("stream --size 4x2 --output-format gray -j {threads}"))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = process.stdin.take().unwrap();
        let mut stdout = process.stdout.take().unwrap();
        for _ in 0..5 {
            let mut frame = [0; 8];
            stdin.write_all(&[255; 24]).and_then(|()| stdout.read_exact(&mut frame)).unwrap();
            assert_eq!(frame, [255; 8]);
        }
        drop(stdout);
        while stdin.write_all(&[0; 24]).is_ok() {}
        assert_eq!(
            RunOutput::from(process.wait_with_output().unwrap())
                .assert_exit_status(0)
                .stderr_text(),
            ""
        );
    }
}

#[test]
fn partial_last_frame_is_an_error_after_complete_frames_are_written() {
    let run = TestDirectory::new().run_with_stdin("stream --size 4x2", &[0; 60]);
    assert_eq!(
        run.stdout,
        TestDirectory::new().run_with_stdin("stream --size 4x2", &[0; 24]).stdout.repeat(2)
    );
    assert!(run.stdout.contains(&0) && run.stdout.contains(&255));
    run.assert_one_line_error("frame 3 ends after 12 of 24 bytes");
}

#[test]
fn invalid_stream_options_are_rejected() {
    for (options, message) in [
        ("", "--size"),
        ("--size 4", "1920x1080"),
        ("--size 0x4", "--size"),
        ("--size 99999x99999", "over the limit"),
        ("--size 4x4 --paper transparent", "needs alpha"),
        ("--size 4x4 --alpha keep", "--output-format rgba"),
        ("--size 4x4 --shadow-map a.png", "no render passes"),
        ("--size 4x4", "stdin ended before the first frame"),
    ] {
        TestDirectory::new().run(&format!("stream {options}")).assert_one_line_error(message);
    }
}

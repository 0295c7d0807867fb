//! `--resume`: only outdated or incomplete outputs are rendered again.

use crate::support::{TestDirectory, TestImage, list_devices};

/// Runs `arguments` with `--resume`, and returns the numbers of the frames that were not skipped.
fn run_resume(directory: &TestDirectory, arguments: &str) -> Vec<i64> {
    let records =
        directory.run_successfully(&format!("{arguments} --resume --json")).parse_json_lines();
    records
        .iter()
        .filter(|record| record["status"] != "skipped")
        .map(|record| record["frame"].as_i64().unwrap())
        .collect()
}

fn create_sequence() -> TestDirectory {
    TestDirectory::with_noise_images(
        (1..=4)
            .flat_map(|number| [format!("in/{number}.png"), format!("pass/{number}.png")])
            .chain(["t.png".into()]),
    )
}

#[test]
fn changed_input_pass_texture_or_option_invalidates_affected_frames() {
    let directory = create_sequence();
    let replacement = TestImage::generate_noise(9, 33, 21, 3).to_png();
    let arguments = "in out --style texture --textures t.png t.png t.png --shadow-map pass/%d.png";
    assert_eq!(run_resume(&directory, arguments), [1, 2, 3, 4]);
    assert_eq!(run_resume(&directory, arguments), [0; 0]);
    for (changed, affected) in
        [("in/2.png", &[2][..]), ("pass/3.png", &[3]), ("t.png", &[1, 2, 3, 4])]
    {
        directory.write_file(changed, &replacement);
        assert_eq!(run_resume(&directory, &format!("{arguments} --dry-run")), affected);
        assert_eq!(run_resume(&directory, arguments), affected);
    }
    let mut arguments = arguments.to_owned();
    for option in [
        "--repeat 3",
        "--gamma 1.1",
        "--ink red",
        "--invert",
        "--exposure 1",
        "--levels 3,250",
        "--mask t.png",
        "--paper tan",
        "--resize 20",
        "--dpi 9",
        "--light-intensity 1",
        "--uv-map t.png",
        "--ignore-profile",
    ] {
        arguments = format!("{arguments} {option}");
        assert_eq!(run_resume(&directory, &arguments).len(), 4, "{option}");
    }
}

#[test]
fn device_paths_and_modification_times_do_not_invalidate_outputs() {
    let directory = create_sequence();
    directory.run_successfully("in out --shadow-map t.png");
    for number in 1..=4 {
        directory.write_file(
            format!("moved/{number}.png"),
            directory.read_file(format!("in/{number}.png")),
        );
    }
    directory.write_file("moved.png", directory.read_file("t.png"));
    for device in list_devices() {
        assert_eq!(
            run_resume(
                &directory,
                &format!("moved out --shadow-map moved.png --device {device} -j 3 --spacing 10")
            ),
            [0; 0]
        );
    }
}

#[test]
fn incomplete_or_corrupt_output_is_rendered_again() {
    let directory = create_sequence();
    directory.run_successfully("in out");
    let before = directory.read_all_files("out");
    let mut corrupted = directory.read_file("out/3.png");
    directory.write_file("out/1.png", &before[0].1[..before[0].1.len() - 12]);
    directory.write_file("out/2.png", "");
    corrupted[80] ^= 1;
    directory.write_file("out/3.png", corrupted);
    assert_eq!(run_resume(&directory, "in out"), [1, 2, 3]);
    assert!(directory.read_all_files("out") == before);
}

#[test]
fn output_left_by_power_failure_is_repaired_but_foreign_file_is_not() {
    let directory = create_sequence();
    directory.run_successfully("in out");
    let before = directory.read_all_files("out");
    let complete = directory.read_file("out/1.png");
    directory.write_file("out/1.png", &complete[..20]);
    directory.write_file("out/2.png", [0; 4096]);
    directory.write_file("out/3.png", [&complete[..33], &[0; 2000]].concat());
    directory.run("in out").assert_one_line_error("--resume or --force");
    assert_eq!(run_resume(&directory, "in out"), [1, 2, 3]);
    assert!(directory.read_all_files("out") == before);
    directory.write_file("out/4.png", &directory.read_file("in/4.png")[..200]);
    directory.run("in out --resume").assert_one_line_error("did not write");
}

#[test]
fn frame_number_invalidates_output_with_boil() {
    let directory = TestDirectory::with_noise_images(["a.1.png"]);
    let prepare_frame = |number| {
        directory.write_file(format!("a.{number}.png"), directory.read_file("a.1.png"));
        format!("a.{number}.png out.png --style engrave --boil 2")
    };
    assert_eq!(
        [1, 2, 3, 4].map(|number| run_resume(&directory, &prepare_frame(number)).len()),
        [1, 0, 1, 0]
    );
}

#[test]
fn repeatedly_killed_and_resumed_run_matches_uninterrupted_run() {
    let directory =
        TestDirectory::with_noise_images((1..=60).map(|number| format!("in/{number}.png")));
    let mut rng = fastrand::Rng::with_seed(5);
    let options = "--style texture --resize 500 --resume";
    directory.run_successfully(&format!("in calm {options}"));
    let expected = directory.read_all_files("calm");
    let mut interrupted_count = 0;
    while directory.list_files("out").len() < 45 {
        let target_file_count = directory.list_files("out").len() + rng.usize(1..6);
        let mut process = directory.build_command(&format!("in out {options}")).spawn().unwrap();
        while directory.list_files("out").len() < target_file_count
            && process.try_wait().unwrap().is_none()
        {}
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..3000)));
        process.kill().unwrap();
        interrupted_count += usize::from(!process.wait().unwrap().success());
        assert!(
            directory
                .read_all_files("out")
                .iter()
                .all(|file @ (name, _)| name.starts_with('.') || expected.contains(file))
        );
    }
    directory.run_successfully(&format!("in out {options}"));
    assert!(interrupted_count > 0 && directory.read_all_files("out") == expected);
}

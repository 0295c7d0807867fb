//! Image sequences: input discovery, output naming and per-frame error handling.

use crate::support::{RunOutput, TestDirectory, TestImage};

fn create_sequence(numbers: impl IntoIterator<Item = i32>) -> TestDirectory {
    TestDirectory::with_noise_images(
        numbers.into_iter().map(|number| format!("in/shot.{number:04}.png")),
    )
}

#[test]
fn every_sequence_syntax_matches_single_frame_runs() {
    let directory = create_sequence(998..1002);
    for name in directory.list_files("in") {
        directory.run_successfully(&format!("in/{name} single/{name}"));
    }
    let explicit_list = "in/shot.0998.png in/shot.0999.png in/shot.1000.png in/shot.1001.png";
    for (index, input) in [
        "in",
        "in/",
        "in/shot.%04d.png",
        "in/shot.####.png",
        "in/*.png",
        "i?/../in/s*",
        explicit_list,
    ]
    .iter()
    .enumerate()
    {
        let output = ["out", "out/", "out/shot.%04d.png", "out/shot.####.png"][index % 4];
        if input.starts_with("i?") {
            directory.run(&format!("{input} {output}")).assert_one_line_error("glob");
            continue;
        }
        directory
            .run_successfully(&format!("{input} {index}/{output}"))
            .assert_stderr_contains("4 frames written");
        assert!(
            directory.read_all_files(&format!("{index}/out")) == directory.read_all_files("single"),
            "{input} {output}"
        );
    }
}

#[test]
fn frames_sort_naturally_and_gaps_and_skipped_files_are_reported() {
    let directory = TestDirectory::with_noise_images([
        "in/f10.png",
        "in/f2.png",
        "in/f1.png",
        "in/f7.png",
        "in/.f3.png",
        "in/sub/f4.png",
    ]);
    directory.write_file("in/notes.txt", "");
    let run = directory
        .run_successfully("in out --dry-run")
        .assert_stderr_contains("has no frame 3-6, 8-9")
        .assert_stderr_contains("4 frames to write, 3 passed over");
    assert_eq!(
        run.stdout_text().replace('\\', "/"),
        [1, 2, 7, 10].map(|number| format!("in/f{number}.png -> out/f{number}.png\n")).concat()
    );
    assert!(!directory.resolve_path("out").exists());
    assert_eq!(directory.run_successfully("in out -q").stderr_text(), "");
}

#[test]
fn recursive_run_mirrors_tree_and_skips_its_output_directory() {
    let directory = TestDirectory::with_noise_images([
        "in/a.jpg",
        "in/x.200.png",
        "in/x.300.png",
        "in/deep/er/b.png",
        "in/.git/c.png",
    ]);
    for _ in 0..2 {
        directory.run_successfully("in in/deep/out --recursive");
        assert_eq!(
            directory.list_files("in/deep/out"),
            ["a.png", "deep/er/b.png", "x.200.png", "x.300.png"]
        );
    }
}

#[test]
fn outputs_in_input_directory_are_not_read_as_inputs() {
    let directory = TestDirectory::with_noise_images(["a.jpg", "b.jpg"]);
    for arguments in [". .", ". .", "* ./"] {
        directory.run_successfully(arguments).assert_stderr_contains("2 frames written");
    }
}

#[test]
fn invalid_plan_is_rejected_before_any_output() {
    let directory = TestDirectory::with_noise_images([
        "in/a.jpg",
        "in/a.png",
        "shot/1.png",
        "shot/2.png",
        "two/01.png",
        "two/1.png",
        "out/2.png",
    ]);
    directory.write_file("none/readme.txt", "");
    let before = directory.list_files("");
    for (arguments, message) in [
        ("in out", "would be written here"),
        ("two out/f%d.png", "would be written here"),
        ("shot out", "2.png: crosshatch did not write this file"),
        ("none out", "no images in this directory"),
        ("shot/%03d.png out", "no file matches this pattern"),
        ("shot/*.exr out", "no image matches"),
        ("shot/1.png shot/9.png out", "9.png: "),
        ("shot out/%d.jpg", "the output is PNG"),
    ] {
        directory.run(arguments).assert_one_line_error(message);
    }
    assert_eq!(directory.list_files(""), before);
}

#[test]
fn failed_frame_is_reported_and_others_continue_unless_fail_fast() {
    let directory = create_sequence(1..=6);
    directory.write_file("in/shot.0002.png", "");
    directory.write_file("in/shot.0004.png", &directory.read_file("in/shot.0004.png")[..500]);
    directory.write_file("in/shot.0005.png", TestImage::generate_noise(1, 5, 9, 2).to_png());
    directory.write_file("in/shot.0007.heic", "no decoder");
    let run = directory
        .run("in out --json")
        .assert_exit_status(2)
        .assert_stderr_contains("0002.png: the file is empty")
        .assert_stderr_contains("4 frames written")
        .assert_stderr_contains("3 failed");
    assert!(!run.stderr_text().contains(['\r', '\x1b']));
    let statuses = run
        .parse_json_lines()
        .into_iter()
        .map(|record| format!("{}{}", record["frame"], &record["status"].as_str().unwrap()[..1]));
    assert_eq!(statuses.collect::<Vec<_>>(), ["1w", "2e", "3w", "4e", "5w", "6w", "7e"]);
    assert_eq!(
        directory.list_files("out"),
        [1, 3, 5, 6].map(|number| format!("shot.000{number}.png"))
    );

    directory
        .run("in stopped --fail-fast -j 1")
        .assert_exit_status(2)
        .assert_stderr_contains("5 not started");
    assert_eq!(directory.list_files("stopped"), ["shot.0001.png"]);
}

#[test]
fn frames_option_selects_by_number_and_reports_missing_frames() {
    let directory = create_sequence(-2..=9);
    directory.run_successfully("in/shot.%04d.png a/%d.png --frames -2--1,3-8x2");
    assert_eq!(directory.list_files("a"), ["-1.png", "-2.png", "3.png", "5.png", "7.png"]);
    directory
        .run("in/shot.%04d.png b/%d.png --frames 9-12")
        .assert_exit_status(2)
        .assert_stderr_contains("asks for frame 10-12");
    assert_eq!(directory.list_files("b"), ["9.png"]);
}

#[test]
fn concurrent_shards_partition_the_job() {
    let directory = TestDirectory::with_noise_images(
        (1..=20)
            .map(|number| format!("in/{number}.png"))
            .chain(["a", "b", "c", "d"].map(|name| format!("in/{name}.png"))),
    );
    directory.run_successfully("in whole");
    let shards = [1, 2, 3].map(|shard_number| {
        directory.build_command(&format!("in out --json --shard {shard_number}/3")).spawn().unwrap()
    });
    let shard_records = shards.map(|shard| {
        RunOutput::from(shard.wait_with_output().unwrap()).assert_exit_status(0).parse_json_lines()
    });
    assert_eq!(shard_records.iter().flatten().count(), 24);
    for (index, records) in (0..).zip(shard_records) {
        assert!(
            records
                .iter()
                .filter_map(|record| record["frame"].as_i64())
                .all(|number| number % 3 == index)
        );
    }
    assert!(directory.read_all_files("out") == directory.read_all_files("whole"));
    directory.run_successfully("in/1.png empty/ --shard 1/50");
    assert!(directory.list_files("empty").is_empty());
}

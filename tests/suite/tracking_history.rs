//! What a tracked frame depends on: `--track-window`, and what `--shard` and `--resume` make of it.

use crate::support::{TestDirectory, TestImage};
use crate::tracking::{
    PAN_PIXELS_PER_FRAME, STYLES, compare_with_previous_frame, create_pan_frame, create_sequence,
    crop_scene,
};

fn create_inverted_frame(index: usize) -> TestImage {
    create_pan_frame(index).map(|[red, green, blue, _]| [255 - red, 255 - green, 255 - blue])
}

/// Runs `arguments`, and returns the numbers of the frames that have `status`.
fn list_frames(directory: &TestDirectory, arguments: &str, status: &str) -> Vec<u64> {
    let records = directory.run_successfully(&format!("{arguments} --json")).parse_json_lines();
    records
        .iter()
        .filter(|record| record["status"] == status)
        .map(|record| record["frame"].as_u64().unwrap())
        .collect()
}

#[test]
fn changed_frame_affects_only_its_own_window_and_the_next() {
    for style in STYLES {
        let directory = create_sequence((0..14).map(create_pan_frame));
        let options = format!("{style} --track-window 4");
        directory.run_successfully(&format!("in out/ {options}"));
        directory.write_file("in/2.png", crop_scene([44, 52], 99).to_png());
        // The last frame of a window has no strokes from the window before it.
        assert_eq!(
            list_frames(&directory, &format!("in out/ {options} --resume"), "written"),
            [2, 3, 4, 5, 6, 7]
        );
        directory.run_successfully(&format!("--check in out/ {options}"));
    }
}

#[test]
fn generations_hand_over_gradually() {
    let directory = create_sequence((0..26).map(create_pan_frame));
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track-window 12"));
        let changes: Vec<_> = (3..=26)
            .map(|number| {
                compare_with_previous_frame(&directory, "out", number, PAN_PIXELS_PER_FRAME)
            })
            .collect();
        assert!(changes.iter().all(|&change| change < 0.15), "{style}: {changes:?}");
        // By its last frame, a window shows only the strokes that were drawn on its first.
        directory.run_successfully(&format!("{}late/ {style} --track", list_names(13..=24)));
        assert!(
            directory.read_image("out/24.png") == directory.read_image("late/24.png"),
            "{style}"
        );
    }
}

fn list_names(numbers: std::ops::RangeInclusive<usize>) -> String {
    numbers.map(|number| format!("in/{number}.png ")).collect()
}

#[test]
fn shards_are_runs_of_windows_with_the_bytes_of_a_whole_run() {
    let directory =
        create_sequence((0..7).map(create_pan_frame).chain((7..16).map(create_inverted_frame)));
    for options in ["--style pen --ink navy --ink gold", "--style engrave --levels auto --hold 2"] {
        let options = format!("{options} --track-window 4 --force");
        directory.run_successfully(&format!("in whole/ {options}"));
        let shards = [1, 2].map(|index| {
            list_frames(&directory, &format!("in parts/ {options} --shard {index}/2"), "written")
        });
        assert_eq!(shards, [(1..=8).collect::<Vec<_>>(), (9..=16).collect()], "{options}");
        assert!(
            directory.read_all_files("parts") == directory.read_all_files("whole"),
            "{options}"
        );
    }
}

#[test]
fn random_selections_match_a_whole_run() {
    let mut rng = fastrand::Rng::with_seed(27);
    let directory =
        create_sequence((0..9).map(create_pan_frame).chain((9..14).map(create_inverted_frame)));
    for seed in 0..6 {
        let levels = ["", "--levels auto"][seed % 2];
        let options = format!(
            "--style engrave --resize 120 --track-window {} --hold {} {levels}",
            rng.usize(2..6),
            rng.usize(1..3)
        );
        directory.run_successfully(&format!("in whole{seed}/ {options}"));
        let (first, second, shard_count) = (rng.usize(1..=14), rng.usize(1..=14), rng.usize(2..6));
        for selection in [
            format!("--frames {first},{second}"),
            format!("--shard {}/{shard_count} --resume", rng.usize(1..=shard_count)),
            "--resume".into(),
        ] {
            directory.run_successfully(&format!("in parts{seed}/ {options} {selection}"));
            directory.run_successfully(&format!(
                "--check in parts{seed}/ {options} {}",
                selection.replace("--resume", "")
            ));
        }
        assert!(
            directory.read_all_files(&format!("parts{seed}"))
                == directory.read_all_files(&format!("whole{seed}")),
            "{options}"
        );
    }
}

#[test]
fn shards_without_a_window_are_whole_shots() {
    let directory =
        create_sequence((0..3).map(create_pan_frame).chain((0..5).map(create_inverted_frame)));
    let shards = [1, 2].map(|index| {
        list_frames(
            &directory,
            &format!("in out/ --style engrave --track --shard {index}/2"),
            "written",
        )
    });
    assert_eq!(shards, [vec![1, 2, 3], vec![4, 5, 6, 7, 8]]);
    directory.run_successfully("--check in out/ --style engrave --track");
}

#[test]
fn job_that_cannot_be_divided_is_reported() {
    let directory = create_sequence((0..8).map(create_pan_frame));
    let run_shard = |options| {
        directory.run_successfully(&format!("in out/ --style engrave --shard 2/4 {options}"))
    };
    run_shard("--track")
        .assert_stderr_contains("the shot at frame 1, which has 8 of the 8 frames; --track-window");
    run_shard("--track-window 4").assert_stderr_contains("use a smaller --track-window");
    assert!(!run_shard("--track-window 2").stderr_text().contains("cannot divide"));
}

#[test]
fn unnumbered_files_are_reported_as_untracked() {
    let directory = TestDirectory::with_noise_images(["a.png", "b.png"]);
    directory
        .run_successfully("a.png b.png out/ --style pen --track")
        .assert_stderr_contains("2 files have no frame number");
}

#[test]
fn invalid_window_is_rejected() {
    let directory = create_sequence([create_pan_frame(0)]);
    for (options, message) in [
        ("--style pen --track-window 1", "--track-window"),
        ("--style pen --track-window 8 --no-track", "no --no-track"),
        ("--track-window 8", "--style engrave or pen"),
    ] {
        directory.run(&format!("in out/ {options}")).assert_one_line_error(message);
    }
}

#[test]
fn frame_saved_with_other_channels_changes_no_later_output() {
    let create_gray_frame = |index| create_pan_frame(index).map(|[_, green, ..]| [green; 3]);
    for style in STYLES {
        let directory = create_sequence((0..5).map(create_gray_frame));
        directory.run_successfully(&format!("in out/ {style} --track"));
        directory.write_file("in/2.png", create_gray_frame(1).to_rgba().to_png());
        directory.write_file("in/3.png", create_gray_frame(2).map(|[gray, ..]| [gray]).to_png());
        directory.write_file(
            "in/4.png",
            create_gray_frame(3).to_png_with_chunks(&[(b"tEXt", b"Comment\0saved again")]),
        );
        directory.run_successfully(&format!("--check in out/ {style} --track"));
        assert_eq!(
            list_frames(&directory, &format!("in out/ {style} --track --resume"), "skipped"),
            [1, 4, 5]
        );
    }
}

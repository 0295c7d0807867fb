//! `crosshatch --check`: comparison of fresh renders with goldens, and `--update`.

use crate::fixtures::encode_apng;
use crate::support::{TestDirectory, TestImage, list_devices};

#[test]
fn check_compares_pixels_without_modifying_goldens() {
    let directory = TestDirectory::with_noise_images(["in/1.png", "in/2.png"]);
    directory.run_successfully("in goldens --style engrave");
    // A golden that a PNG optimizer has re-encoded still has the same pixels.
    directory.write_file("goldens/1.png", directory.read_image("goldens/1.png").to_rgba().to_png());
    let before = directory.read_all_files("goldens");
    for device in list_devices() {
        directory
            .run_successfully(&format!("--check in goldens --style engrave --device {device}"))
            .assert_stderr_contains("2 passed");
    }
    directory
        .run("--check in goldens --style engrave --gamma 1.02 --diff diffs --junit r.xml")
        .assert_exit_status(1)
        .assert_stdout_contains("2.png: ");
    directory.run_successfully(
        "--check in goldens --style engrave --gamma 1.02 --tolerance 64 --max-diff 20%",
    );
    directory.run("--check in/1.png goldens/2.png --style engrave").assert_exit_status(1);
    assert!(directory.read_all_files("goldens") == before);
    assert_eq!(directory.list_files("diffs"), ["1.png", "2.png"]);
}

#[test]
fn check_renders_even_when_the_fingerprint_matches() {
    let directory = TestDirectory::with_noise_images(["a.png", "b.png"]);
    let [matching, different] =
        ["a.png -", "b.png -"].map(|arguments| directory.run_successfully(arguments).stdout);
    let idat_offset = matching.windows(4).position(|chunk_type| chunk_type == b"IDAT").unwrap() - 4;
    directory
        .write_file("golden.png", [&matching[..idat_offset], &different[idat_offset..]].concat());
    directory
        .run("--check a.png golden.png")
        .assert_exit_status(1)
        .assert_stdout_contains("pixels differ");
}

#[test]
fn orphaned_golden_fails_only_when_whole_directory_is_checked() {
    let directory = TestDirectory::with_noise_images(["in/1.png", "in/2.png", "in/3.png"]);
    directory.run("--check in goldens").assert_exit_status(1).assert_stdout_contains("unexpected");
    assert!(!directory.resolve_path("goldens").exists());
    directory.run_successfully("--check in goldens --update").assert_stderr_contains("3 updated");
    directory.run_successfully("in plain");
    assert!(directory.read_all_files("goldens") == directory.read_all_files("plain"));

    std::fs::remove_file(directory.resolve_path("in/3.png")).unwrap();
    directory
        .run("--check in goldens")
        .assert_exit_status(1)
        .assert_stdout_contains("3.png: missing");
    directory
        .run("--check in goldens --update --spacing 7")
        .assert_exit_status(1)
        .assert_stderr_contains("2 updated");
    assert_eq!(directory.list_files("goldens").len(), 3);
    for subset in ["in/1.png goldens/", "in goldens --frames 2", "in goldens --shard 1/2"] {
        directory.run_successfully(&format!("--check {subset} --spacing 7"));
    }
    directory.write_file("in/2.png", "");
    directory
        .run("--check in goldens --spacing 7")
        .assert_exit_status(2)
        .assert_stderr_contains("2.png: the file is empty");
}

#[test]
fn frame_removed_from_input_is_reported_missing() {
    let directory = TestDirectory::with_noise_images([
        "in/a.1.png",
        "in/a.2.png",
        "goldens/other.9.png",
        "tree/sub/a.png",
        "tree/b.png",
    ]);
    let [a, b] = [1, 2].map(|seed| TestImage::generate_noise(seed, 4, 4, 3));
    directory.write_file("loop.png", encode_apng(&[(&a, 1), (&b, 1), (&a, 1)], 0));
    let jobs = ["in/a.%d.png goldens/", "in goldens/b%d.png", "loop.png goldens/c%d.png"];
    for job in jobs {
        directory.run_successfully(job);
        directory.run_successfully(&format!("--check {job}"));
    }
    std::fs::remove_file(directory.resolve_path("in/a.2.png")).unwrap();
    directory.write_file("loop.png", encode_apng(&[(&a, 1), (&b, 1)], 0));
    for (job, golden) in jobs.into_iter().zip(["a.2.png", "b2.png", "c3.png"]) {
        directory
            .run(&format!("--check {job}"))
            .assert_exit_status(1)
            .assert_stdout_contains(&format!("{golden}: missing"))
            .assert_stderr_contains("1 failed");
    }
    directory.run_successfully("tree mirror --recursive");
    directory
        .run("--check tree mirror")
        .assert_exit_status(1)
        .assert_stdout_contains("sub: not checked");
    std::fs::remove_file(directory.resolve_path("tree/sub/a.png")).unwrap();
    directory
        .run("--check tree mirror")
        .assert_exit_status(1)
        .assert_stdout_contains("a.png: missing");

    assert_eq!(
        directory
            .run("--check in goldens --frames 1-2 --json --junit r.xml")
            .assert_exit_status(2)
            .parse_json_lines()[1]["status"],
        "error"
    );
    assert!(String::from_utf8(directory.read_file("r.xml")).unwrap().contains("errors=\"1\""));
}

#[test]
fn prune_deletes_only_orphaned_goldens_written_by_crosshatch() {
    let directory = TestDirectory::with_noise_images([
        "in/1.png",
        "in/2.png",
        "in/3.png",
        "in/sub/a.png",
        "goldens/photo.png",
    ]);
    directory.run_successfully("in goldens --recursive");
    for name in ["look", "mask"] {
        directory.run_successfully(&format!("in/1.png goldens/{name}.png"));
    }
    directory.run("in goldens --prune").assert_one_line_error("need --check");
    directory.run("--check in goldens --prune").assert_one_line_error("needs --update");
    std::fs::remove_file(directory.resolve_path("in/2.png")).unwrap();
    directory.write_file("in/3.png", "");
    let before = directory.list_files("goldens");
    let options = "--look goldens/look.png --mask goldens/mask.png";
    directory
        .run("--check in goldens --update")
        .assert_stdout_contains("2.png: missing")
        .assert_stdout_contains("--update --prune deletes");
    directory
        .run("--check in goldens --update --prune --frames 1")
        .assert_stderr_contains("1 passed");
    directory
        .run("compare goldens nowhere --update --prune")
        .assert_one_line_error("would delete every golden");
    assert_eq!(directory.list_files("goldens"), before);

    let run = directory
        .run(&format!("--check in goldens {options} --update --prune --force"))
        .assert_exit_status(2);
    run.assert_stdout_contains("2.png: deleted")
        .assert_stderr_contains("1 deleted")
        .assert_stdout_contains("photo.png: missing");
    let remaining = ["1.png", "3.png", "look.png", "mask.png", "photo.png", "sub/a.png"];
    assert_eq!(directory.list_files("goldens"), remaining);

    directory.run_successfully("in/1.png renders/");
    directory
        .run("compare goldens renders --update --prune --recursive")
        .assert_exit_status(1)
        .assert_stderr_contains("4 deleted");
    assert_eq!(directory.list_files("goldens"), ["1.png", "photo.png"]);
}

#[test]
fn update_with_swapped_arguments_keeps_source_images() {
    let directory = TestDirectory::with_noise_images(["in/1.png"]);
    directory.run_successfully("in goldens");
    let before = directory.read_all_files("");
    directory
        .run("--check goldens in --update")
        .assert_one_line_error("are the arguments swapped?");
    directory
        .run("--check in/1.png new.png --update --html ./goldens/../new.png")
        .assert_one_line_error("already in use");
    assert!(directory.read_all_files("") == before);
}

#[test]
fn update_replaces_foreign_or_read_only_goldens_only_with_force() {
    let directory = TestDirectory::with_noise_images(["a/1.png", "b/1.png", "c/1.png"]);
    directory.run_successfully("a hatched");
    directory.run_successfully("b locked");
    let mut permissions = directory.resolve_path("locked/1.png").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(directory.resolve_path("locked/1.png"), permissions).unwrap();
    let before = directory.read_all_files("");
    let cases = [
        ("--check a/1.png b/1.png", "did not write this file"),
        ("--check a b", "did not write this file"),
        ("compare c/1.png hatched/1.png", "did not write this file"),
        ("compare c hatched", "did not write this file"),
        ("--check a locked", "read-only"),
        ("compare locked hatched", "read-only"),
    ];
    for (arguments, message) in cases {
        directory
            .run(&format!("{arguments} --update"))
            .assert_exit_status(2)
            .assert_stderr_contains(message);
    }
    assert!(directory.read_all_files("") == before);
    for (arguments, _) in cases {
        directory.run_successfully(&format!("{arguments} --update --force"));
    }
    assert!(
        ["b", "c", "locked"]
            .iter()
            .all(|name| directory.read_all_files(name) == directory.read_all_files("hatched"))
    );
}

#[test]
fn unchecked_image_subdirectory_is_reported() {
    let directory =
        TestDirectory::with_noise_images(["in/1.png", "in/sub/deeper/2.png", "in/.hidden/3.png"]);
    directory.write_file("in/notes/read-me.txt", "");
    directory.run_successfully("in in/goldens");
    let run = directory
        .run("--check in in/goldens")
        .assert_exit_status(1)
        .assert_stderr_contains("1 passed, 1 failed");
    assert!(run.stdout_text().contains("sub: not checked"), "{}", run.stdout_text());
    directory.run_successfully("--check in in/goldens --recursive --update");
}

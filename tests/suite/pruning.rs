//! `--update --prune` deletes only goldens that the job could have written.

use std::fs;

use crate::support::TestDirectory;

/// Creates a directory with `inputs` under `in/`, and their goldens, rendered with `options`, under
/// `goldens/`.
fn create_goldens(inputs: &[&str], options: &str) -> TestDirectory {
    let directory =
        TestDirectory::with_noise_images(inputs.iter().map(|name| format!("in/{name}")));
    directory.run_successfully(&format!("in goldens --recursive {options}"));
    directory
}

fn remove_files(directory: &TestDirectory, names: &[&str]) {
    for name in names {
        fs::remove_file(directory.resolve_path(name)).unwrap();
    }
}

/// Returns the `--check` and `compare` commands that prune `goldens/`. First renders `in/` to
/// `renders/`, which the `compare` command reads.
fn list_prune_commands(directory: &TestDirectory) -> [&'static str; 2] {
    directory.run_successfully("in renders --recursive");
    ["--check in goldens --update --prune", "compare goldens renders --update --prune"]
}

#[test]
fn prune_is_rejected_when_no_golden_pairs_with_an_input() {
    for unrelated_output in ["goldens/portrait.png", "goldens/prints/portrait.png"] {
        let directory = TestDirectory::with_noise_images(["in/a.png", "in/b.png", "goldens/b.png"]);
        directory.run_successfully(&format!("in/a.png {unrelated_output}"));
        let commands = list_prune_commands(&directory);
        let before = directory.read_all_files("");
        for command in commands {
            directory
                .run(&format!("{command} --recursive --force"))
                .assert_one_line_error("would delete every golden");
        }
        assert!(directory.read_all_files("") == before);
    }
}

#[test]
fn paired_plates_do_not_allow_pruning_a_mistyped_directory() {
    let options = "--style engrave --separations plates";
    let directory = create_goldens(&["a.png"], options);
    directory.run_successfully("in/a.png prints/portrait.png --style engrave");
    directory
        .run(&format!("--check in prints {options} --update --prune"))
        .assert_one_line_error("would delete every golden");
}

#[test]
fn prune_creates_goldens_in_a_new_directory() {
    let directory = TestDirectory::with_noise_images(["in/a.png"]);
    directory
        .run_successfully("--check in goldens --update --prune")
        .assert_stdout_contains("a.png: added");
}

#[test]
fn prune_descends_only_with_recursive() {
    for index in 0..2 {
        let directory = create_goldens(&["a.png", "removed/deep/b.png"], "");
        fs::remove_dir_all(directory.resolve_path("in/removed")).unwrap();
        let command = list_prune_commands(&directory)[index];
        directory
            .run(command)
            .assert_exit_status(1)
            .assert_stdout_contains("--recursive is not given");
        assert_eq!(directory.list_files("goldens"), ["a.png", "removed/deep/b.png"]);
        directory
            .run_successfully(&format!("{command} --recursive"))
            .assert_stdout_contains("b.png: deleted");
        assert_eq!(directory.list_files("goldens"), ["a.png"]);
    }
}

#[test]
fn prune_keeps_outputs_with_another_look_or_extension() {
    let directory = create_goldens(&["a.png"], "");
    directory.run_successfully("in/a.png goldens/print.png --look sketch");
    directory.run_successfully("in/a.png goldens/loop.gif");
    directory.run_successfully("in/a.png goldens/upper.PNG");
    directory.run("compare goldens/a.png in/a.png --diff goldens/diff.png").assert_exit_status(1);
    let before = directory.read_all_files("goldens");
    for command in list_prune_commands(&directory) {
        directory
            .run(&format!("{command} --force"))
            .assert_exit_status(1)
            .assert_stdout_contains(
                "print.png: missing: this golden has no input, but is not deleted",
            )
            .assert_stdout_contains("another look")
            .assert_stdout_contains("another file extension");
        assert!(directory.read_all_files("goldens") == before);
    }
}

#[test]
fn prune_keeps_outputs_of_another_look_even_if_one_matches_an_input_name() {
    for index in 0..2 {
        let directory = create_goldens(&["a.png", "b.png"], "--look sketch");
        remove_files(&directory, &["in/b.png"]);
        let command = list_prune_commands(&directory)[index];
        directory.run(command).assert_exit_status(1).assert_stdout_contains("another look");
        assert_eq!(directory.list_files("goldens"), ["a.png", "b.png"]);
    }
}

#[test]
fn forced_prune_deletes_goldens_of_the_look_that_the_same_update_replaces() {
    let directory = create_goldens(&["a.png", "b.png"], "--style pen --separations plates");
    remove_files(&directory, &["in/b.png"]);
    directory.run_successfully(
        "--check in goldens --style pen --ink navy --separations plates --update --prune --force",
    );
    assert_eq!(directory.list_files("goldens"), ["a.png"]);
    assert_eq!(directory.list_files("plates"), ["1-navy.a.png"]);
}

#[test]
fn prune_deletes_nothing_when_every_input_fails() {
    let directory = create_goldens(&["a.png", "b.png"], "");
    remove_files(&directory, &["in/b.png"]);
    directory.write_file("in/a.png", "");
    let before = directory.read_all_files("");
    for options in ["--update --prune", "--update"] {
        directory
            .run(&format!("--check in goldens {options} --save-look my.toml"))
            .assert_exit_status(2);
        assert!(directory.read_all_files("") == before);
    }
}

#[test]
fn prune_keeps_files_that_only_resemble_plates() {
    let options = "--style engrave --separations .";
    let directory = create_goldens(&["a.png", "b.png"], options);
    let unrelated_outputs =
        ["2-final.png", "2-final.a.png", "1-black.poster.png", "prints/1-black.b.png"];
    for unrelated_output in unrelated_outputs {
        directory.run_successfully(&format!("in/a.png {unrelated_output} --style engrave"));
    }
    remove_files(&directory, &["in/b.png"]);
    directory
        .run(&format!("--check in goldens {options} --update --prune --recursive"))
        .assert_exit_status(1);
    assert!(unrelated_outputs.iter().all(|name| directory.resolve_path(name).exists()));
    assert!(
        !directory.resolve_path("1-black.b.png").exists()
            && !directory.resolve_path("goldens/b.png").exists()
    );
}

#[test]
fn prune_keeps_the_goldens_of_an_empty_input_directory() {
    let directory = create_goldens(&["a.png", "mount/b.png", "mount/deep/c.png"], "");
    fs::remove_dir_all(directory.resolve_path("in/mount")).unwrap();
    let commands = list_prune_commands(&directory);
    for mount_point in ["in/mount", "renders/mount"] {
        fs::create_dir(directory.resolve_path(mount_point)).unwrap();
    }
    for command in commands {
        directory
            .run(&format!("{command} --recursive"))
            .assert_exit_status(1)
            .assert_stdout_contains("not mounted");
        assert_eq!(directory.list_files("goldens").len(), 3);
    }
}

#[test]
fn dry_run_lists_the_changes_and_makes_none() {
    for index in 0..2 {
        let directory = create_goldens(&["changed.png", "removed.png", "same.png"], "");
        directory.write_file("in/changed.png", directory.read_file("in/same.png"));
        fs::rename(directory.resolve_path("in/removed.png"), directory.resolve_path("in/new.png"))
            .unwrap();
        let command = list_prune_commands(&directory)[index];
        directory.run("compare in/new.png in/same.png --diff diffs/same.png").assert_exit_status(1);
        let before = directory.read_all_files("");
        directory
            .run_successfully(&format!(
                "{command} --dry-run --diff diffs --html report.html --junit report.xml"
            ))
            .assert_stdout_contains("changed.png: would be updated")
            .assert_stdout_contains("new.png: would be added")
            .assert_stdout_contains("removed.png: would be deleted")
            .assert_stderr_contains("1 passed, 2 to update, 1 to delete");
        let record = &directory
            .run_successfully(&format!("{command} --dry-run --json"))
            .parse_json_lines()[0];
        assert_eq!(
            [&record["planned"], &record["updated"], &record["passed"]],
            [true, false, false]
        );
        assert!(directory.read_all_files("") == before);
        directory
            .run_successfully(command)
            .assert_stderr_contains("1 passed, 2 updated, 1 deleted");
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn prune_follows_no_directory_link() {
        let directory = create_goldens(&["a.png"], "");
        directory.run_successfully("in/a.png elsewhere/deep/print.png");
        symlink("../elsewhere", directory.resolve_path("goldens/link")).unwrap();
        for command in list_prune_commands(&directory) {
            directory
                .run(&format!("{command} --recursive --force"))
                .assert_exit_status(1)
                .assert_stdout_contains("symbolic link");
            assert_eq!(directory.list_files("elsewhere"), ["deep/print.png"]);
        }
    }

    #[test]
    fn prune_keeps_the_target_of_a_linked_golden() {
        let directory = create_goldens(&["a.png"], "");
        fs::rename(
            directory.resolve_path("goldens/a.png"),
            directory.resolve_path("goldens/held.png"),
        )
        .unwrap();
        symlink("held.png", directory.resolve_path("goldens/a.png")).unwrap();
        for command in list_prune_commands(&directory) {
            directory.run(command).assert_exit_status(1).assert_stdout_contains("links to it");
            assert!(directory.resolve_path("goldens/a.png").exists());
        }
    }

    #[test]
    fn prune_keeps_the_goldens_of_a_dangling_input_link() {
        let directory = create_goldens(&["a.png", "mount/b.png"], "");
        fs::remove_dir_all(directory.resolve_path("in/mount")).unwrap();
        symlink("../unmounted", directory.resolve_path("in/mount")).unwrap();
        directory
            .run("--check in goldens --update --prune --recursive")
            .assert_exit_status(1)
            .assert_stdout_contains("not mounted");
        assert_eq!(directory.list_files("goldens"), ["a.png", "mount/b.png"]);
    }
}

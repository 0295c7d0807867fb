//! The overwrite policy, and the absence of side effects after a rejected run.

use std::ops::ControlFlow;

use crosshatch::{Comparing, Hatcher, Job, Look, LookFile, Selection, Settings, Writing};

use crate::support::{TestDirectory, TestImage};

const USER_TEXT: &[u8] = b"a file that the user saved during the run";

/// Returns every file and directory under `directory`.
fn list_entries(directory: &TestDirectory) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(directory.resolve_path("")).sort_by_file_name();
    entries.into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

fn plan_job<'a>(hatcher: &'a Hatcher, directory: &TestDirectory, output: &str) -> Job<'a> {
    Job::plan(
        hatcher,
        &[directory.resolve_path("in")],
        &directory.resolve_path(output),
        &Selection::default(),
    )
    .unwrap()
}

fn create_serial_hatcher() -> Hatcher {
    Hatcher::new(
        Look { flatten: true, ..Look::default() },
        Settings { threads: 1, ..Settings::default() },
    )
    .unwrap()
}

#[test]
fn compare_update_replaces_a_foreign_golden_only_with_force() {
    let directory = TestDirectory::with_noise_images(["goldens/a.png", "renders/a.png"]);
    let before = directory.read_all_files("");
    directory
        .run("compare goldens/a.png renders/a.png --update")
        .assert_one_line_error("did not write this file");
    directory
        .run("compare goldens renders --update")
        .assert_exit_status(2)
        .assert_stderr_contains("--force");
    assert!(directory.read_all_files("") == before);
    directory.run_successfully("compare goldens renders --update --force");
    assert_eq!(directory.read_file("goldens/a.png"), directory.read_file("renders/a.png"));
}

#[test]
fn report_does_not_replace_a_file_that_mentions_its_title() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    directory.write_file("notes.html", "<p>Notes on the crosshatch comparison</p>");
    directory
        .run("compare a.png a.png --html notes.html")
        .assert_one_line_error("did not write this file");
}

#[test]
fn diff_does_not_replace_a_hatched_image() {
    let directory = TestDirectory::with_noise_images(["a.png", "b.png"]);
    directory.run_successfully("a.png print.png");
    directory.run("compare a.png b.png --diff print.png").assert_one_line_error("not a diff");
}

#[test]
fn look_or_report_path_through_a_file_is_rejected_before_any_output() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    for options in ["--save-look a.png/my.toml", "--check --update --html a.png/report.html"] {
        directory.run(&format!("a.png out.png {options}")).assert_exit_status(2);
        assert_eq!(directory.list_files(""), ["a.png"]);
    }
}

#[test]
fn image_created_during_batch_is_not_overwritten() {
    let directory = TestDirectory::with_noise_images(["in/1.png", "in/2.png"]);
    let hatcher = create_serial_hatcher();
    let mut failures = Vec::new();
    plan_job(&hatcher, &directory, "out/")
        .run(Writing::default(), |task, outcome| {
            if task.frame == Some(1) {
                directory.write_file("out/2.png", USER_TEXT);
            }
            failures.push(outcome.is_err());
            ControlFlow::Continue(())
        })
        .unwrap();
    assert_eq!(failures, [false, true]);
    assert_eq!(directory.list_files("out"), ["1.png", "2.png"]);
    assert_eq!(directory.read_file("out/2.png"), USER_TEXT);
}

#[test]
fn file_created_during_gif_encoding_is_not_overwritten() {
    let directory = TestDirectory::with_noise_images(["in/1.png", "in/2.png"]);
    let hatcher = create_serial_hatcher();
    let mut job = plan_job(&hatcher, &directory, "out.gif");
    job.on_frame(|| directory.write_file("out.gif", USER_TEXT));
    job.run(Writing::default(), |_, outcome| {
        assert!(outcome.unwrap_err().to_string().contains("did not write this file"));
        ControlFlow::Continue(())
    })
    .unwrap();
    assert_eq!(directory.read_file("out.gif"), USER_TEXT);
}

#[test]
fn file_created_during_check_is_not_overwritten_by_report() {
    let directory = TestDirectory::with_noise_images(["in/1.png"]);
    let hatcher = create_serial_hatcher();
    let comparing =
        Comparing { html: Some(directory.resolve_path("report.html")), ..Comparing::default() };
    let result = plan_job(&hatcher, &directory, "goldens/").check(&comparing, |_| {
        directory.write_file("report.html", USER_TEXT);
        ControlFlow::Continue(())
    });
    assert!(result.is_err());
    assert_eq!(directory.read_file("report.html"), USER_TEXT);
}

#[test]
fn file_created_before_look_is_saved_is_not_overwritten() {
    let directory = TestDirectory::new();
    let look_file =
        LookFile::plan(&Look::default(), None, &directory.resolve_path("my.toml"), false).unwrap();
    directory.write_file("my.toml", USER_TEXT);
    assert!(look_file.write().is_err());
    assert_eq!(directory.read_file("my.toml"), USER_TEXT);
}

#[test]
fn resume_keeps_edited_svg_with_any_ending() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    directory.run_successfully("a.png a.svg");
    let original = String::from_utf8(directory.read_file("a.svg")).unwrap();
    let prefixed = original.replace("<svg xmlns=", "<s:svg xmlns:s=").replace("</svg>", "</s:svg>");
    for (edited, is_well_formed) in [
        (original.replace("</svg>", "</svg\n>"), true),
        (original.replace("</svg>\n", "</svg >"), true),
        (prefixed, true),
        (original.replace("</svg>\n", "<text>signed</text>\n"), false),
        (original.replace("</g>\n</svg>\n", "<circle r=\"9\"/>"), false),
        (original.replace("</g>", "\0</g>"), true),
        (original.replace("#000000", "#ff0000") + "\0", true),
    ] {
        directory.write_file("a.svg", &edited);
        directory.run("a.png a.svg --resume").assert_one_line_error("edited since");
        directory.run("--check a.png a.svg").assert_exit_status(if is_well_formed { 1 } else { 2 });
        assert!(directory.read_file("a.svg") == edited.as_bytes());
    }
}

#[test]
fn resume_repairs_an_svg_truncated_at_any_offset() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let mut rng = fastrand::Rng::with_seed(23);
    let command = "a.png a.svg --style pen --ink cmyk --resize 200 --resume";
    directory.run_successfully(command);
    let original = directory.read_file("a.svg");
    let random_lengths: Vec<_> =
        (0..12).map(|iteration| rng.usize(18..[600, original.len() - 16][iteration % 2])).collect();
    for length in random_lengths.into_iter().chain(original.len() - 13..original.len() - 1) {
        let mut truncated = original[..length].to_vec();
        if rng.bool() {
            truncated.resize(original.len(), 0);
        }
        directory.write_file("a.svg", truncated);
        directory.run_successfully(command);
        assert!(directory.read_file("a.svg") == original, "length {length}");
    }
    directory.write_file("a.svg", [&original[..512], &[0; 512], &original[1024..]].concat());
    directory.run_successfully(command);
    assert!(directory.read_file("a.svg") == original);
}

#[test]
fn rejected_run_saves_no_look_and_creates_no_directory() {
    let directory = TestDirectory::with_noise_images(["a.png", "photo.png"]);
    let png = TestImage::generate_noise(1, 600, 600, 3).to_png();
    for name in ["bad/1.png", "bad/2.png", "bad/3.png"] {
        directory.write_file(name, &png[..png.len() * 9 / 10]);
    }
    directory.run_successfully("--look comic --save-look my.toml");
    let entries = list_entries(&directory);
    let contents = directory.read_all_files("");
    for command in [
        "a.png photo.png",
        "missing.png new/out.png",
        "bad/1.png new/deep/out.png",
        "bad/1.png new/deep/out.gif",
        "bad new/deep/ --style pen --separations new/plates -j 3",
        "bad new/ --frames 9",
        "--check a.png new/a.png --html photo.png",
        "--check a.png new/a.png --prune",
        "--check a.png photo.png --update",
    ] {
        for look_file in ["my.toml", "looks/new.toml"] {
            directory.run(&format!("{command} --save-look {look_file}")).assert_exit_status(2);
            assert_eq!(list_entries(&directory), entries, "{command}");
            assert!(directory.read_all_files("") == contents, "{command}");
        }
    }
}

#[test]
fn look_is_saved_when_only_some_frames_fail() {
    let directory = TestDirectory::with_noise_images(["in/1.png"]);
    directory.write_file("in/2.png", "");
    directory.run("in out --gamma 2 --save-look my.toml").assert_exit_status(2);
    assert_eq!(
        directory.run_successfully("looks my.toml").stdout_text(),
        "--style lines --gamma 2\n"
    );
}

#[test]
fn save_look_names_the_options_that_it_replaces() {
    let directory = TestDirectory::new();
    directory.write_file("my.toml", "style = 'lines'\nlevels = [20, 235]\nink = 'red'");
    let save_look = |options| {
        directory
            .run_successfully(&format!("--levels 20,235 {options} --save-look my.toml"))
            .stderr_text()
    };
    assert_eq!(
        save_look("--ink navy --force"),
        "crosshatch: my.toml: --ink red replaced by --ink navy\n"
    );
    assert_eq!(save_look("--ink navy"), "");
    assert_eq!(
        save_look("--dry-run"),
        "crosshatch: my.toml: --ink navy removed (not saved: --dry-run)\n"
    );
    assert_eq!(save_look("--ink navy --gamma 2"), "crosshatch: my.toml: --gamma 2 added\n");
}

#[test]
fn look_saved_with_a_gif_has_only_the_given_options() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    directory.run_successfully("a.png a.gif --style engrave --save-look my.toml");
    assert_eq!(directory.run_successfully("looks my.toml").stdout_text(), "--style engrave\n");
}

#[cfg(unix)]
mod unix {
    use super::*;

    #[test]
    fn outputs_that_resolve_to_one_file_are_rejected() {
        for (links, command, message) in [
            ("ln -s b.png out/a.png", "in out", "are one file"),
            (
                "ln -s ../x.png out/a.png; ln -s ../y out/b.png; ln -s x.png y",
                "in out",
                "are one file",
            ),
            ("ln -s b.png out/a.png", "--check in out --update", "are one file"),
            ("ln -s b.png out/a.png", "compare out in --update", "are one file"),
            ("ln -s new out/sub", "in out --recursive", "would be written here"),
            (
                "ln -s ../a.png out/1-black.a.png",
                "in/a.png a.png --style pen --separations out",
                "are one file",
            ),
            ("ln -s a.png my.toml", "in/a.png a.png --save-look my.toml", "is the same file"),
            ("ln -s in/a.png my.toml", "in/a.png a.png --save-look my.toml", "this run reads"),
            ("ln -s r.xml r.html", "compare in in --html r.html --junit r.xml", "already in use"),
            ("true", "--check in out --junit my.toml --save-look my.toml", "already in use"),
        ] {
            let directory = TestDirectory::with_noise_images([
                "in/a.png",
                "in/b.png",
                "in/new/c.png",
                "in/sub/c.png",
            ]);
            directory.run_script(&format!("mkdir out; {links}")).assert_exit_status(0);
            let before = list_entries(&directory);
            directory.run(&format!("{command} --force")).assert_one_line_error(message);
            assert_eq!(list_entries(&directory), before, "{command}");
        }
    }

    #[test]
    fn check_accepts_goldens_that_link_to_one_file() {
        let directory = TestDirectory::with_noise_images(["in/1.png"]);
        directory
            .run_script("crosshatch in goldens; cp in/1.png in/2.png; ln -s 1.png goldens/2.png")
            .assert_exit_status(0);
        directory.run_successfully("--check in goldens").assert_stderr_contains("2 passed");
    }

    #[test]
    fn interrupted_run_removes_the_directories_that_it_created() {
        let directory = TestDirectory::with_noise_images(["a.png"]);
        let before = list_entries(&directory);
        let script = "crosshatch a.png new/deep/out.png --style engrave --resize 9000 --compression best -j 1 &
            until compgen -G 'new/deep/.crosshatch-*'; do kill -0 $!; done; kill -TERM $!; wait $!";
        directory.run_script(script).assert_exit_status(128 + 15);
        assert_eq!(list_entries(&directory), before);
    }
}

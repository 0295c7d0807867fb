//! Output file names, overwrite protection and atomic writes.

use std::fs;

use crate::support::{RunOutput, TestDirectory, TestImage, is_installed};

#[test]
fn foreign_output_is_replaced_only_with_force() {
    let directory = TestDirectory::with_noise_images(["a.png", "b.png"]);
    let photo = directory.read_file("b.png");
    directory.run("a.png b.png").assert_one_line_error("are the arguments swapped?");
    assert_eq!(directory.read_file("b.png"), photo);
    directory.write_file("empty.png", "");
    for arguments in
        ["a.png empty.png", "b.png empty.png", "a.png b.png --force", "a.png new/deep/C.PNG"]
    {
        assert_eq!(directory.run_successfully(arguments).stderr_text(), "");
    }
    assert_eq!(directory.read_file("b.png"), directory.read_file("new/deep/C.PNG"));
    // An image editor drops the private stamp chunk, after which the file counts as foreign.
    directory.write_file("empty.png", directory.read_image("empty.png").to_png());
    directory.run("a.png empty.png").assert_one_line_error("did not write this file");
}

#[test]
fn input_is_never_overwritten_through_any_path() {
    let directory =
        TestDirectory::with_noise_images(["a.png", "t.png", "pass.1.png", "shot.1.png"]);
    fs::hard_link(directory.resolve_path("a.png"), directory.resolve_path("linked.png")).unwrap();
    let before = directory.read_all_files("");
    for arguments in [
        "a.png ./a.png",
        "a.png linked.png",
        "a.png new/../a.png",
        "a.png .",
        "a.png t.png --style texture --textures t.png t.png t.png",
        "a.png t.png --normal-map t.png",
        "shot.1.png pass.%d.png --shadow-map pass.%d.png",
        "--check --update a.png a.png",
    ] {
        directory
            .run(&format!("{arguments} --force"))
            .assert_one_line_error("this run reads that file");
    }
    assert!(directory.read_all_files("") == before);
}

#[test]
fn invalid_output_paths_are_rejected() {
    let directory = TestDirectory::with_noise_images(["a.png", "b.png"]);
    for (arguments, message) in [
        ("a.png out.jpg", "out.jpg: the output is PNG"),
        ("a.png out", "such as out.png, or a directory such as out/"),
        ("a.png b.png out.png", "2 inputs cannot share one output"),
        ("a.png b.png/out.png", "b.png/out.png: "),
        ("a.png b.png/", "this is a file"),
        ("a.png out.%04d.png", "no frame number"),
        ("missing.png out.png", "missing.png: "),
        ("a.png - --json", "cannot both go to stdout"),
    ] {
        directory.run(arguments).assert_one_line_error(message);
    }
    assert_eq!(directory.list_files(""), ["a.png", "b.png"]);
}

#[test]
fn failed_run_keeps_previous_output() {
    let directory = TestDirectory::new();
    let png = TestImage::generate_noise(1, 600, 600, 3).to_png();
    directory.write_file("a.png", &png);
    directory.run_successfully("a.png out.png");
    directory.write_file("a.png", &png[..png.len() * 9 / 10]);
    let before = directory.read_all_files("");
    directory.run("a.png out.png").assert_one_line_error("a.png: damaged or cut short");
    assert!(directory.read_all_files("") == before);
}

#[test]
fn special_characters_in_file_names_are_literal() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let long_name = format!("{}.png", "n".repeat(251));
    for name in [
        "two words.PNG",
        "100% #1.png",
        "線画.png",
        "shot.%04d.png",
        "shot.####.png",
        "[a].png",
        "a.exr;b.png",
        &long_name,
    ] {
        directory.write_file(format!("in/{name}"), directory.read_file("a.png"));
        RunOutput::from_command(directory.build_command("").args([&format!("in/{name}"), "out/"]))
            .assert_exit_status(0);
        assert!(directory.resolve_path("out").join(name).with_extension("png").exists(), "{name}");
    }
}

#[test]
fn control_characters_in_file_name_are_escaped_in_error() {
    let directory = TestDirectory::new();
    RunOutput::from_command(directory.build_command("").args(["no\n\x1b[2Jsuch.png", "out.png"]))
        .assert_one_line_error(r"no\n\u{1b}[2Jsuch.png");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn non_utf8_file_names_are_supported() {
        use std::os::unix::ffi::OsStrExt;
        let directory = TestDirectory::with_noise_images(["a.png"]);
        let to_os_str = |bytes| std::ffi::OsStr::from_bytes(bytes);
        directory.write_file(to_os_str(b"in/caf\xe9.07.png"), directory.read_file("a.png"));
        for input in [to_os_str(b"in"), to_os_str(b"in/*.png"), to_os_str(b"in/caf\xe9.##.png")] {
            RunOutput::from_command(
                directory.build_command("--json").args([input, to_os_str(b"out/\xff%d.png")]),
            )
            .assert_exit_status(0);
            fs::remove_file(directory.resolve_path(to_os_str(b"out/\xff7.png"))).unwrap();
        }
    }

    #[test]
    fn devices_fifos_and_symlinks_are_written_through() {
        let directory = TestDirectory::with_noise_images(["a.png"]);
        let expected = directory.run_successfully("a.png -").stdout;
        let script = "mkfifo pipe.png; cat pipe.png >from-fifo & crosshatch a.png pipe.png; wait
            mkdir real; ln -s real/target.png link.png; crosshatch a.png link.png; crosshatch a.png link.png
            crosshatch a.png /dev/null; crosshatch a.png /dev/stdout >redirected; crosshatch <(cat a.png) /dev/stdout | cat >piped";
        directory.run_script(script).assert_exit_status(0);
        directory
            .run_successfully(". listed --dry-run")
            .assert_stderr_contains("2 frames to write");
        assert!(
            ["from-fifo", "real/target.png", "redirected", "piped"]
                .iter()
                .all(|name| directory.read_file(name) == expected)
        );
        assert!(
            directory.resolve_path("pipe.png").metadata().unwrap().file_type().is_fifo()
                && directory.resolve_path("link.png").is_symlink()
        );
    }

    #[test]
    fn output_permissions_follow_umask_or_replaced_file() {
        let directory = TestDirectory::with_noise_images(["a.png"]);
        let read_mode =
            || directory.resolve_path("b.png").metadata().unwrap().permissions().mode() & 0o777;
        directory.run_script("umask 027; crosshatch a.png b.png").assert_exit_status(0);
        assert_eq!(read_mode(), 0o640);
        directory.run_script("chmod 600 b.png; crosshatch a.png b.png").assert_exit_status(0);
        assert_eq!(read_mode(), 0o600);
        directory
            .run_script("chmod 400 b.png; crosshatch a.png b.png")
            .assert_one_line_error("read-only");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn terminal_receives_progress_bar_but_never_png_data() {
        let directory =
            TestDirectory::with_noise_images((0..40).map(|number| format!("in/{number}.png")));
        if is_installed("script") {
            let run = directory
                .run_script("script -qec 'crosshatch in/1.png -' /dev/null")
                .assert_exit_status(2)
                .assert_stdout_contains("this is a terminal");
            assert!(!run.stdout_text().contains("IHDR"));
            directory
                .run_script("TERM=xterm script -qec 'crosshatch in out' /dev/null")
                .assert_exit_status(0)
                .assert_stdout_contains("/40 ")
                .assert_stdout_contains(" left");
        }
    }

    #[test]
    fn write_error_keeps_previous_output_and_leaves_no_temp_file() {
        let directory = TestDirectory::with_noise_images(["a.png"]);
        directory.run_successfully("a.png out.png");
        let before = directory.read_all_files("");
        for width in [200, 1000] {
            directory
                .run_script(&format!(
                    "ulimit -f 8; crosshatch a.png out.png --style texture --resize {width}"
                ))
                .assert_one_line_error("out.png: File too large");
            assert!(directory.read_all_files("") == before);
        }
    }

    #[test]
    fn closed_pipe_exits_silently() {
        let directory = TestDirectory::with_noise_images(["a.png"]);
        assert_eq!(
            directory
                .run_script(
                    "crosshatch a.png - --style texture --resize 2000 | head -c 1 >/dev/null"
                )
                .assert_exit_status(0)
                .stderr_text(),
            ""
        );
    }

    #[test]
    fn sigint_stays_ignored_if_parent_ignores_it() {
        let directory = TestDirectory::with_noise_images(["a.png"]);
        let arguments = "a.png out.png --style engrave --resize 4000 --compression best -j 1";
        let script = format!(
            "trap '' INT; crosshatch {arguments} &
             until compgen -G '.crosshatch-*' || [ -e out.png ]; do :; done; kill -INT $!; wait $!"
        );
        directory.run_script(&script).assert_exit_status(0);
        assert_eq!(directory.list_files(""), ["a.png", "out.png"]);
        directory
            .run_successfully(&format!("{arguments} --resume --json"))
            .assert_stdout_contains("skipped");
    }

    #[test]
    fn signal_keeps_previous_output_and_only_sigkill_leaves_temp_file() {
        let directory = TestDirectory::with_noise_images(["a.png"]);
        directory.run_successfully("a.png out.png");
        let before = directory.read_all_files("");
        for signal in [2, 15, 9] {
            let mut command = directory.build_command(
                "a.png out.png --style engrave --resize 9000 --compression best -j 1",
            );
            // The test process may be a background job that ignores SIGINT, so restore the default
            // handler.
            // SAFETY: `signal` is async-signal-safe, so it may be called between fork and exec.
            unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
            let mut process = command.spawn().unwrap();
            while directory.list_files("").len() == before.len() {
                assert!(process.try_wait().unwrap().is_none());
            }
            // A concurrent run with the same output must not delete the temporary file of the live
            // process.
            directory.run_successfully("a.png out.png");
            assert_eq!(directory.list_files("").len(), before.len() + 1);
            directory.run_script(&format!("kill -{signal} {}", process.id())).assert_exit_status(0);
            assert_eq!(process.wait().unwrap().signal(), Some(signal));
            if signal == 9 {
                assert!(
                    directory.list_files("")[0].starts_with('.')
                        && directory.list_files("")[0].ends_with(".tmp")
                );
                directory.run_successfully("a.png out.png --resume");
            }
            assert!(directory.read_all_files("") == before, "signal {signal}");
        }
    }
}

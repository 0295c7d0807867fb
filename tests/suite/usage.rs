//! Option validation, help text, shell completions and the man page.

use crate::support::TestDirectory;

#[test]
fn invalid_option_is_rejected_with_one_line_that_names_it() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let invalid_values = ["-1", "NaN", "inf", "1e30", "x"];
    let numeric_options = [
        (
            "lines",
            "--gamma --resize --spacing --line-width --dpi --max-pixels --jobs --shard --light-intensity",
        ),
        ("texture", "--repeat"),
        ("pen", "--line-width --layers --flow --outline --wobble --boil"),
        ("engrave", "--spacing --layers --flow --outline --wobble --boil"),
    ];
    for (style, options) in numeric_options {
        for option in options.split(' ') {
            let zero = (!["--light-intensity", "--flow", "--outline", "--wobble"]
                .contains(&option))
            .then_some("0");
            for value in invalid_values.into_iter().chain(zero) {
                directory
                    .run(&format!("a.png b.png --style {style} {option} {value}"))
                    .assert_one_line_error(option);
            }
        }
    }
    for (options, message) in [
        ("--stile lines", "'--style'"),
        ("--style oil", "lines, texture, engrave"),
        ("--repeat 2", "--repeat belongs to --style texture"),
        ("--style texture --spacing 4", "--spacing belongs to --style lines or engrave"),
        ("--flow 1", "--flow belongs to --style engrave"),
        ("--style engrave --angle NaN", "--angle"),
        ("--thresholds 1,2,3", "4 numbers"),
        ("--thresholds -1,1,1,1", "--thresholds must be from 0 to 2"),
        ("--ink blurple", "CSS colour"),
        ("--ink #0008", "opaque"),
        ("--paper transparent --alpha flatten", "--paper transparent needs alpha"),
        ("--light 0,0,1", "--normal-map"),
        ("--normal-map a.png --light 0,0,0", "--light needs a direction"),
        ("--tolerance 1", "need --check"),
        ("--check --resume", "--resume"),
        ("--check --max-diff -1%", "--max-diff"),
    ] {
        directory.run(&format!("a.png b.png {options}")).assert_one_line_error(message);
    }
    directory.run("a.png").assert_one_line_error("an input and an output");
    directory.run("-q compare a.png a.png").assert_one_line_error("options go after the command");
    directory.run("-q stream --size 2x2").assert_one_line_error("options go after the command");
    assert_eq!(directory.list_files(""), ["a.png"]);
}

#[test]
fn negative_values_work_with_or_without_an_equals_sign() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let hatch_with_options = |options| {
        directory
            .run_successfully(&format!("a.png - --style engrave --normal-map a.png {options}"))
            .stdout
    };
    assert!(
        hatch_with_options("--angle -30 --light -1,-1,2")
            == hatch_with_options("--angle=-30 --light=-1,-1,2")
    );
}

#[test]
fn short_help_fits_80x24_and_lists_only_existing_options() {
    let directory = TestDirectory::new();
    let short_help = directory.run_successfully("-h").stdout_text();
    let long_help = directory.run_successfully("--help").stdout_text();
    assert!(
        short_help.lines().count() <= 24 && short_help.lines().all(|line| line.len() <= 80),
        "{short_help}"
    );
    let mut examples =
        short_help.lines().skip(2).zip(["out.png --style pen", "out.mp4", "plot.svg"]);
    assert!(
        examples.all(|(line, expected)| line.contains(expected))
            && short_help.contains("--spacing 0.5%")
    );
    for option in short_help.split([' ', '\n']).filter(|word| word.starts_with("--")) {
        assert!(long_help.contains(&format!(" {option}")), "{option}");
    }
    assert_eq!(directory.run("").assert_exit_status(2).stderr_text(), short_help);
}

#[test]
fn completions_cover_every_command() {
    let directory = TestDirectory::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        directory
            .run_successfully(&format!("completions {shell}"))
            .assert_stdout_contains("line-width")
            .assert_stdout_contains("output-format");
    }
}

#[test]
fn man_page_covers_every_command() {
    let directory = TestDirectory::new();
    directory
        .run_successfully("man")
        .assert_stdout_contains(".TH crosshatch 1")
        .assert_stdout_contains(r"line\-width")
        .assert_stdout_contains(r"output\-format")
        .assert_stdout_contains("CROSSHATCH COMPARE");
}

#[test]
fn range_error_has_the_rejected_value() {
    TestDirectory::with_noise_images(["a.png"])
        .run("a.png b.png --style pen --flow 1.5")
        .assert_one_line_error("--flow must be from 0 to 1, got 1.5");
}

#[test]
fn no_track_is_rejected_where_track_is() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    for flag in ["--track", "--no-track"] {
        directory
            .run(&format!("a.png b.png {flag}"))
            .assert_one_line_error(&format!("{flag} belongs to --style engrave or pen"));
    }
}

#[test]
fn last_of_track_and_no_track_applies() {
    let directory = TestDirectory::new();
    for (flags, expected) in
        [("--track --no-track", "track = false"), ("--no-track --track", "track = true")]
    {
        directory.run_successfully(&format!("--style pen {flags} --save-look my.toml"));
        assert!(
            String::from_utf8(directory.read_file("my.toml")).unwrap().contains(expected),
            "{flags}"
        );
    }
}

#[test]
fn boil_with_no_wobble_is_saved_whole_and_draws_no_wobble() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let output = directory
        .run_successfully("a.png - --style pen --boil 2 --wobble 0 --save-look my.toml")
        .decode_stdout();
    assert_eq!(output, directory.run_successfully("a.png - --style pen").decode_stdout());
    directory.run_successfully("looks my.toml").assert_stdout_contains("--boil 2 --wobble 0\n");
}

#[test]
fn looks_rejects_a_file_with_an_unknown_style() {
    let directory = TestDirectory::new();
    directory.write_file("my.toml", "style = 'Pen'");
    directory
        .run("looks my.toml")
        .assert_one_line_error("my.toml: invalid value 'Pen' for --style");
}

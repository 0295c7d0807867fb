//! `--look`, `--save-look`, and the look metadata in outputs.

use crate::fixtures::encode_exr;
use crate::support::{TestDirectory, TestImage, get_testdata_path, is_installed};

/// Creates a directory whose `in.png` is the small still life.
fn create_directory_with_input() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("in.png", TestImage::from_testdata("small/still-life.png").to_png());
    directory
}

#[track_caller]
fn hatch_input(directory: &TestDirectory, options: &str) -> Vec<u8> {
    directory.run_successfully(&format!("in.png - {options}")).stdout
}

#[test]
fn built_in_looks_are_distinct_and_match_their_printed_options() {
    let directory = create_directory_with_input();
    let mut previous_images = Vec::new();
    let listing = directory.run_successfully("looks").stdout_text();
    for name in listing.lines().map_while(|line| line.split_whitespace().next()) {
        let png = hatch_input(&directory, &format!("--look {name} --dpi 72"));
        let explicit_run = directory
            .run_script(&format!("eval crosshatch in.png - --dpi 72 $(crosshatch looks {name})"));
        assert!(explicit_run.assert_exit_status(0).stdout == png, "{name}");
        assert!(!previous_images.contains(&TestImage::from_png(&png)), "{name}");
        previous_images.push(TestImage::from_png(&png));
    }
    assert_eq!(previous_images.len(), get_testdata_path("../looks").read_dir().unwrap().count());
}

#[test]
fn unknown_look_is_rejected_with_list_of_built_in_looks() {
    let directory = create_directory_with_input();
    directory
        .run("in.png - --look banknotes")
        .assert_one_line_error("no such look or file; try portrait,");
}

/// (style, `|`-separated options). With `STROKE_OPTIONS` and `COMMON_OPTIONS`, these cover every
/// option that a look can hold.
const STYLE_OPTIONS: [(&str, &str); 5] = [
    (
        "lines",
        "--spacing=2%|--line-width=2|--thresholds=1.1,0.7,0.5,0.1|--luminance=rec709|--ink=source",
    ),
    (
        "texture",
        "--repeat=2.5x3|--ink=#00aeef|--page=70x50.5mm|--uv-map=p.png|--textures p.png p.png p.png",
    ),
    (
        "engrave",
        "--spacing=1.7pt --dpi=201.5|--ink=red --ink=#123456|--bilevel|--motion-map=v.exr --track-window=12|--seed=7",
    ),
    (
        "pen",
        "--line-width=1.3|--ink=cmyk|--page=A6 --margin=3%|--no-track|--seed=18446744073709551615",
    ),
    (
        "pen",
        "--resize=0.05in --dpi=3000|--paper=transparent|--track|--boil=2 --wobble=0|--normal-map=p.png",
    ),
];
const STROKE_OPTIONS: &str =
    "--angle=-12.3|--layers=3|--flow=0.1|--detail=0.7|--outline=0.9|--wobble=0.3|--boil=3";
const COMMON_OPTIONS: &str = "--invert|--exposure=-0.3|--levels=9,200|--levels=auto|--gamma=1.1|--ignore-profile|\
                   --mask=p.png|--shadow-map=p.png|--light-intensity=0.5|--normal-map=p.png --light=-1,0.2,1";

#[test]
fn saved_and_recorded_looks_reproduce_output_bytes() {
    let directory = create_directory_with_input();
    let mut rng = fastrand::Rng::with_seed(17);
    let TestImage { width, height, .. } = directory.read_image("in.png");
    directory.write_file("p.png", TestImage::generate_noise(1, width, height, 3).to_png());
    let zero_motion = ["X", "Y", "Z"].map(|name| (name, vec![0.0; width * height]));
    directory.write_file("v.exr", encode_exr([width, height], &zero_motion));
    for iteration in 0..30 {
        let (style, style_options) = STYLE_OPTIONS[iteration % STYLE_OPTIONS.len()];
        let stroke_options =
            STROKE_OPTIONS.split('|').filter(|_| iteration % STYLE_OPTIONS.len() > 1);
        let candidates =
            COMMON_OPTIONS.split('|').chain(stroke_options).chain(style_options.split('|'));
        let mut selected: Vec<_> =
            candidates.filter(|_| iteration < STYLE_OPTIONS.len() || rng.bool()).collect();
        selected
            .extend((iteration % 5 < 2 && rng.bool()).then_some("--paper=ivory --alpha=flatten"));
        let options = format!("--style {style} --dpi 50 {}", selected.join(" "));
        directory
            .run_successfully(&format!("in.png first.png {options} --save-look looks/my.toml"));
        let expected = directory.read_file("first.png");
        assert!(hatch_input(&directory, "--look looks/my.toml") == expected, "{options}");
        let files =
            selected.iter().filter(|option| option.contains("p.png") || option.contains("v.exr"));
        let file_options: String = files.map(|option| format!(" {option}")).collect();
        assert!(
            hatch_input(&directory, &format!("--look first.png {file_options}")) == expected,
            "{options}"
        );
        assert!(!expected.windows(5).any(|window| window == b"p.png" || window == b"v.exr"));
    }
}

#[test]
fn round_trip_test_covers_every_look_option() {
    let help = TestDirectory::new().run_successfully("stream --help").stdout_text();
    let tested_options = format!("{STYLE_OPTIONS:?}{STROKE_OPTIONS}{COMMON_OPTIONS}");
    let look_help = &help[help.find("Any style:").unwrap()..help.find("Running:").unwrap()];
    for option in look_help.lines().filter_map(|line| line.strip_prefix("      --")) {
        let name = option.split([' ', '[']).next().unwrap();
        assert!(
            ["style", "alpha"].contains(&name) || tested_options.contains(&format!("--{name}")),
            "add --{name} to STYLE_OPTIONS, STROKE_OPTIONS or COMMON_OPTIONS"
        );
    }
}

#[test]
fn command_line_options_override_look_file() {
    let directory = create_directory_with_input();
    let look = "style = 'engrave'\nink = ['red', 'navy']\nspacing = 6\nflow = 0\ninvert = true\n\
                page = 'A6'\nmargin = 0\ndpi = 40\nalpha = 'flatten'\ntrack = true";
    directory.write_file("a.toml", look);
    let inherited = "--flow 0 --dpi 40 --alpha flatten";
    let inks = "--ink red --ink navy";
    let page = "--page A6 --margin 0";
    for (overrides, equivalent) in [
        ("--ink teal", format!("--style engrave --spacing 6 --invert --track {inherited} {page}")),
        ("--style pen --invert=false --no-track", format!("{inks} {inherited} {page}")),
        (
            "--resize 50% --spacing 4",
            format!("--style engrave --invert --track {inks} {inherited}"),
        ),
        (
            "--style lines --ink red --paper transparent",
            format!("--spacing 6 --invert --dpi 40 {page}"),
        ),
    ] {
        let expected = hatch_input(&directory, &format!("{equivalent} {overrides}"));
        assert!(
            hatch_input(&directory, &format!("--look a.toml {overrides}")) == expected,
            "{overrides}"
        );
        assert!(
            hatch_input(&directory, &format!("{overrides} --look a.toml")) == expected,
            "{overrides}"
        );
    }
}

#[test]
fn look_applies_to_stream() {
    let directory = TestDirectory::new();
    let frame = TestImage::generate_noise(1, 40, 30, 3);
    let streamed = directory
        .run_with_stdin("stream --size 40x30 --look banknote", &frame.samples)
        .assert_exit_status(0);
    let still = directory.run_with_stdin("- - --look banknote", &frame.to_png()).decode_stdout();
    assert!(streamed.stdout == still.map(|[r, g, b, _]| [r, g, b]).samples);
}

#[test]
fn light_ink_look_stays_positive_on_transparent_paper() {
    let directory = create_directory_with_input();
    directory.write_file("a.toml", "style = 'engrave'\nink = 'white'\npaper = 'black'");
    let [opaque, overlay] = ["", "--paper transparent"].map(|paper| {
        TestImage::from_png(&hatch_input(&directory, &format!("--look a.toml {paper}")))
    });
    assert_eq!(overlay.map(|[.., alpha]| [alpha]), opaque.map(|[level, ..]| [level]));
    let negative = hatch_input(&directory, "--look a.toml --paper transparent --invert=false");
    assert!(negative == hatch_input(&directory, "--style engrave --ink white --paper transparent"));
}

#[test]
fn common_usage_mistakes_get_hints() {
    let directory = create_directory_with_input();
    directory.run_successfully("--save-look my.toml");
    directory.write_file("72.png", directory.run_successfully("in.png - --dpi 72").stdout);
    for (arguments, message) in [
        ("in.png a.png --look pen", "use --style pen"),
        ("in.png a.png --style sketch", "use --look sketch"),
        ("in.png a.png --look my", "try my.toml"),
        ("look sketch", "try crosshatch looks"),
        ("in.png 72.png --invert false", "write --invert=false"),
        ("72.png a.svg --look sketch --line-width 0.3mm", "needs --dpi or --page"),
    ] {
        directory.run(arguments).assert_one_line_error(message);
    }
    assert_eq!(directory.list_files(""), ["72.png", "in.png", "my.toml"]);
}

#[test]
fn unitless_lengths_on_page_get_unit_hint() {
    let directory = create_directory_with_input();
    let plot_arguments = "in.png a.svg --look plotter --dpi 30";
    directory
        .run_successfully(&format!("{plot_arguments} --line-width 0.5 --margin 9"))
        .assert_stderr_contains("write 0.5mm")
        .assert_stderr_contains("write 9mm");
    assert_eq!(
        directory
            .run_successfully(&format!("{plot_arguments} --line-width 2 --margin 0"))
            .stderr_text(),
        ""
    );
}

#[test]
fn paths_are_relative_to_look_file() {
    let directory = create_directory_with_input();
    directory.write_file("show/masks/-a #1.png", directory.read_file("in.png"));
    directory
        .run_script("crosshatch --mask 'show/masks/-a #1.png' --save-look show/looks/a.toml")
        .assert_exit_status(0);
    let text = String::from_utf8(directory.read_file("show/looks/a.toml")).unwrap();
    assert!(text.ends_with("\nstyle = \"lines\"\nmask = \"../masks/-a #1.png\"\n"), "{text}");
    std::fs::rename(directory.resolve_path("show"), directory.resolve_path("moved")).unwrap();
    assert!(
        hatch_input(&directory, "--look moved/looks/a.toml")
            == hatch_input(&directory, "--mask in.png")
    );
}

#[test]
fn look_file_accepts_crlf_bom_utf16_and_latin1() {
    let directory = create_directory_with_input();
    let text =
        "# café\r\nink = \"navy\"  \r\n\r\nlevels = [20, 235]\r\nspacing = \"7\"\r\ninvert = false";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = text.chars().map(|character| character as u8).collect();
    let expected = hatch_input(&directory, "--ink navy --levels 20,235 --spacing 7");
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16, latin1] {
        directory.write_file("a.toml", bytes);
        assert!(hatch_input(&directory, "--look a.toml") == expected);
    }
}

#[test]
fn invalid_look_file_is_rejected_before_any_output() {
    let directory = create_directory_with_input();
    for (text, message) in [
        ("line_width = 2", "unknown key 'line_width'; did you mean 'line-width'?"),
        ("Stile = 'pen'", "did you mean 'style'?"),
        ("[zzz]\nink = 'red'", "unknown key 'zzz'; the keys are"),
        ("force = true", "force cannot be set by a look"),
        ("output = 'in.png'", "output cannot be set by a look"),
        ("separations = 'plates'", "separations cannot be set by a look"),
        ("look = 'a.toml'", "cannot load another"),
        ("ink = 'red --force'", "invalid value 'red --force'"),
        (
            "style = 'texture'\ntextures = ['a', 'b', 'c', '--force']",
            "needs 3 files (light, medium and heavy), got 4",
        ),
        ("gamma = true", "invalid value 'true' for --gamma"),
        ("style = 'pencil'", "invalid value 'pencil' for --style"),
        ("gamma = nan", "--gamma must be from"),
        ("style = 'pen'\nflow = 2", "--flow must be from 0 to 1"),
        ("style = 'pen'\nrepeat = 2", "--repeat belongs to --style texture"),
        ("\nink = navy", "line 2 is not TOML"),
        ("# Nothing yet.", "has no options"),
        (&" ".repeat(70_000), "too big"),
    ] {
        directory.write_file("a.toml", text);
        directory
            .run("in.png out.png --look a.toml")
            .assert_stderr_contains("crosshatch: a.toml: ")
            .assert_one_line_error(message);
    }
    directory
        .run("in.png out.png --look in.png")
        .assert_one_line_error("in.png: this records no look");
    assert_eq!(directory.list_files(""), ["a.toml", "in.png"]);
}

#[test]
fn save_look_replaces_only_unedited_saved_look() {
    let directory = create_directory_with_input();
    directory.run_successfully("--save-look a.toml --ink red");
    directory.run_successfully("--look a.toml --gamma 2 --save-look a.toml");
    assert_eq!(
        directory.run_successfully("looks a.toml").stdout_text(),
        "--style lines --gamma 2 --ink red\n"
    );
    let edited = String::from_utf8(directory.read_file("a.toml")).unwrap().replace("red", "tan");
    directory.write_file("a.toml", &edited);
    directory.run("in.png out.png --save-look a.toml").assert_one_line_error("edited by hand");
    directory
        .run("--save-look in.png --force")
        .assert_one_line_error("name a file such as my.toml");
    directory.run("--save-look b.toml --gamma 0").assert_one_line_error("--gamma");
    directory.run_successfully("in.png out.png --save-look b.toml --dry-run");
    assert!(
        directory.read_file("a.toml") == edited.as_bytes()
            && directory.list_files("") == ["a.toml", "in.png"]
    );
    directory.run_successfully("--save-look a.toml --force");
    assert_eq!(directory.run_successfully("looks a.toml").stdout_text(), "--style lines\n");
}

#[test]
fn recorded_look_reports_omitted_file_options() {
    let directory = create_directory_with_input();
    directory.run_successfully("in.png lit.png --normal-map in.png --light 1,0,1 --ink red");
    let run = directory
        .run_successfully("in.png - --look lit.png")
        .assert_stderr_contains("it was made with --normal-map");
    assert!(run.stdout == hatch_input(&directory, "--ink red"));
    directory.run_successfully("in.png own.png --style texture --textures in.png in.png in.png");
    directory.run("in.png - --look own.png").assert_one_line_error("give --textures again");
}

#[test]
fn every_output_format_records_its_look() {
    let directory = create_directory_with_input();
    // The recorded text is long enough to span two sub-blocks of a GIF comment extension.
    let options = "--style pen --angle 12.345678 --detail 0.12345678 --exposure 0.123456789012345 \
        --flow 0.12345678 --gamma 1.23456789012345 --ink navy --ink red --layers 3 --levels 10,240 \
        --outline 0.12345678 --paper ivory --resize 64 --seed 123456789012345678 --wobble 0.12345678";
    let video_formats =
        ["mp4", "mov", "mkv", "webm"].into_iter().filter(|_| is_installed("ffmpeg"));
    for format in ["png", "svg", "gif"].into_iter().chain(video_formats) {
        directory.run_successfully(&format!("in.png a.{format} {options} --alpha flatten"));
        let recorded = directory.run_successfully(&format!("looks a.{format}")).stdout_text();
        let expected = options.replace("pen ", "pen --alpha flatten ");
        assert_eq!(recorded.trim(), expected.replace("navy --ink red", "red --ink navy"));
        directory
            .run_successfully(&format!("in.png a.{format} --look a.{format} --resume --json"))
            .assert_stdout_contains("skipped");
        if !["png", "svg"].contains(&format) && is_installed("ffmpeg") {
            let ffmpeg_run =
                directory.run_script(&format!("ffmpeg -v warning -i a.{format} -f framecrc -"));
            assert_eq!(
                ffmpeg_run.assert_exit_status(0).assert_stdout_contains("\n0, ").stderr_text(),
                "",
                "{format}"
            );
        }
    }
}

#[test]
fn failed_check_reports_differing_options() {
    let directory = create_directory_with_input();
    for golden in ["a.png", "a.svg"] {
        directory.run_successfully(&format!("in.png {golden} --spacing 7 --ink #123456"));
        let run_failing_check = |options| {
            directory.run(&format!("--check in.png {golden} {options}")).assert_exit_status(1)
        };
        run_failing_check("--spacing 8 --ink #123456")
            .assert_stdout_contains("; the golden has --spacing 7, and this has --spacing 8\n");
        run_failing_check("--spacing 7")
            .assert_stdout_contains("; the golden has --ink '#123456', and this does not\n");
        run_failing_check("--spacing 7 --ink #123456 --invert")
            .assert_stdout_contains("; this has --invert, and the golden does not\n");
        let options = serde_json::json!({ "expected": { "spacing": 7 }, "actual": {} });
        assert_eq!(
            run_failing_check("--ink #123456 --json").parse_json_lines()[0]["options"],
            options
        );
    }
    directory.write_file("in.png", directory.read_image("in.png").map(|[r, ..]| [r / 2]).to_png());
    let stdout = directory
        .run("--check in.png a.png --spacing 7 --ink #123456")
        .assert_exit_status(1)
        .stdout_text();
    assert!(stdout.contains("pixels differ") && !stdout.contains("--"), "{stdout}");
}

#[test]
fn output_of_release_0_1_0_is_recognized_as_own() {
    let directory = TestDirectory::new();
    let released_png = std::fs::read(get_testdata_path("released/0.1.0.png")).unwrap();
    for name in ["goldens/disc.png", "goldens/gone.png", "old.png"] {
        directory.write_file(name, &released_png);
    }
    directory.write_file("in/disc.png", TestImage::from_testdata("small/disc.png").to_png());
    directory
        .run_successfully("--check in goldens --update --prune")
        .assert_stdout_contains("gone.png: deleted");
    assert!(directory.read_all_files("goldens") == [("disc.png".into(), released_png.clone())]);
    directory.run("in/disc.png new.png --look old.png").assert_one_line_error("records no look");
    directory.run_successfully("in/disc.png old.png --ink red");
    assert!(directory.read_file("old.png") != released_png);
}

#[test]
fn backslash_in_double_quoted_path_gets_hint() {
    let directory = create_directory_with_input();
    for line in [
        r#"mask = "C:\Users\artist\mask.png""#,
        r#"mask = "masks\face.png""#,
        r#"mask = "masks\""#,
        r#"textures = ["a.png", "b.png", "tiles\new.png"]"#,
    ] {
        directory.write_file("a.toml", line);
        directory
            .run("in.png out.png --look a.toml")
            .assert_one_line_error("forward slashes or in single quotes");
    }
}

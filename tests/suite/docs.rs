//! Runs the commands in the README and the docs.

use std::fs;
use std::path::Path;

use crate::fixtures::encode_every_format;
use crate::support::{BINARY_PATH, TestDirectory, get_testdata_path, is_installed};

const CREATE_VIDEO_SCRIPT: &str =
    "ffmpeg -v error -f lavfi -i testsrc=s=160x90:r=30:d=1 -f lavfi -i sine=d=1 in.mp4";

fn read_page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// Creates a directory with the input files that the documented commands use.
fn create_example_directory() -> TestDirectory {
    let directory = TestDirectory::with_noise_images(
        (1..=8).map(|number| format!("frames/shot.{number:04}.png")),
    );
    std::os::unix::fs::symlink(get_testdata_path(""), directory.resolve_path("testdata")).unwrap();
    let (_, gif) = encode_every_format().into_iter().find(|(name, _)| *name == "a.gif").unwrap();
    directory.write_file("loop.gif", gif);
    directory
        .write_file("photo.jpg", fs::read(get_testdata_path("formats/still-life.jpg")).unwrap());
    directory
}

/// Runs the `sh` code blocks of the page `name` in order. `cargo run` is replaced by the binary
/// under test, and other cargo commands are skipped.
fn run_page_commands(directory: &TestDirectory, name: &str) {
    let text = read_page(name).replace("cargo run --release --", "crosshatch");
    let blocks: Vec<_> =
        text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty(), "{name} has no commands");
    for block in blocks {
        let lines =
            block.lines().filter(|line| !line.starts_with("cargo ")).collect::<Vec<_>>().join("\n");
        directory.run_script(&format!("export SLURM_CPUS_PER_TASK=1 SLURM_ARRAY_TASK_ID=2 SLURM_ARRAY_TASK_COUNT=4\n{lines}")).assert_exit_status(0);
    }
}

#[test]
fn readme_styles_printing_and_looks_examples_run() {
    if !is_installed("ffmpeg") {
        return;
    }
    let directory = create_example_directory();
    directory.run_script(CREATE_VIDEO_SCRIPT).assert_exit_status(0);
    run_page_commands(&directory, "README.md");
    run_page_commands(&directory, "docs/styles.md");
    run_page_commands(&directory, "docs/printing.md");
    assert_eq!(directory.list_files("inks"), ["1-ff48b0.card.png", "2-navy.card.png"]);
    directory.run_successfully("compare $T/../docs/pictures/cover.png drawing.png");
    run_page_commands(&directory, "docs/looks.md");
    directory.run_successfully("compare first.png again.png");
    let unlit_arguments = "testdata/passes/albedo.png - --style engrave";
    assert!(
        directory.run_successfully(unlit_arguments).decode_stdout().compute_mean()
            > directory.read_image("lit.png").compute_mean() + 10.0
    );
}

#[test]
fn animation_examples_run_with_ffmpeg_and_parallel() {
    if !is_installed("ffmpeg") || !is_installed("parallel") {
        return;
    }
    let directory = create_example_directory();
    directory.run_script(CREATE_VIDEO_SCRIPT).assert_exit_status(0);
    run_page_commands(&directory, "docs/animation.md");
    assert!(
        directory.list_files("farm").len() == 8
            && directory.read_all_files("farm") == directory.read_all_files("hatched")
    );
    assert_eq!(directory.list_files("loop"), ["001.png", "002.png"]);

    assert_eq!(
        [directory.list_files("clip").len(), directory.list_files("tracked").len()],
        [30, 8]
    );
    let hash_audio = |file| {
        directory
            .run_script(&format!("ffmpeg -v error -i {file} -map 0:a -f md5 -"))
            .assert_exit_status(0)
            .stdout_text()
    };
    assert_eq!(hash_audio("out.mp4"), hash_audio("in.mp4"));
}

#[test]
fn documented_ci_job_detects_changed_pixel() {
    let directory = create_example_directory();
    let text = read_page("docs/goldens.md");
    run_page_commands(&directory, "docs/goldens.md");
    let ci_arguments =
        text.lines().find_map(|line| line.strip_prefix("    - crosshatch ")).unwrap();
    directory.run_successfully(ci_arguments);
    let mut golden = directory.read_image("goldens/shot.0003.png");
    golden.samples[40] ^= 1;
    directory.write_file("goldens/shot.0003.png", golden.to_png());
    directory
        .run(ci_arguments)
        .assert_exit_status(1)
        .assert_stdout_contains("shot.0003.png: 1 pixel differs");
    assert_eq!(directory.list_files("diffs"), ["shot.0003.png"]);
}

#[test]
fn documentation_images_match_their_script() {
    let directory = create_example_directory();
    let image_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/pictures");
    directory.write_file("docs/pictures.sh", read_page("docs/pictures.sh"));
    directory
        .run_script(&format!(
            "bash docs/pictures.sh '{BINARY_PATH}'; crosshatch compare '{}' docs/pictures",
            image_directory.display()
        ))
        .assert_exit_status(0);
    let pages = ["README.md", "docs/looks.md", "docs/styles.md", "docs/printing.md"]
        .map(read_page)
        .concat();
    let referenced = pages
        .split("pictures/")
        .skip(1)
        .filter_map(|rest| rest.split_once(".png"))
        .map(|(name, _)| format!("{name}.png"));
    assert_eq!(
        referenced.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>(),
        directory.list_files("docs/pictures")
    );
}

#[test]
fn python_example_receives_each_frame_before_it_sends_the_next() {
    if !is_installed("python3") {
        return;
    }
    let page = read_page("docs/library.md");
    let directory = TestDirectory::new();
    directory.write_file(
        "example.py",
        page.split("```python\n").nth(1).unwrap().split("```").next().unwrap(),
    );
    directory
        .run_script("timeout 120 python3 example.py")
        .assert_exit_status(0)
        .assert_stdout_contains("frame 5: mean level 1");
}

#[test]
fn architecture_page_names_functions_that_exist() {
    let page = read_page("docs/architecture.md");
    let table = page.split("## One frame").nth(1).unwrap().split("\n\n").nth(2).unwrap();
    assert!(table.lines().count() > 2, "{table}");
    for row in table.lines().skip(2) {
        let [function, file] = [1, 3].map(|index| row.split('`').nth(index).unwrap());
        let declaration = format!("fn {}", function.rsplit("::").next().unwrap());
        assert!(read_page(&format!("src/{file}")).contains(&declaration), "{row}");
    }
}

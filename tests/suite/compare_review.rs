//! What a reviewer of a failed comparison sees: the shades of a diff, and the marks and the command in a report.

use crate::support::{TestDirectory, TestImage};
use crate::tracking::{create_pan_frame, create_sequence, crop_scene};

const RED: [u8; 4] = [220, 0, 0, 255];

#[test]
fn diff_is_darker_where_the_difference_is_larger() {
    let directory = TestDirectory::new();
    directory.write_file("a.png", TestImage::from_fn(32, 4, |_, _| [255]).to_png());
    let get_level =
        |x: usize, y| [255 - [2, 20, 60, 200][x / 8] * u8::from(x.is_multiple_of(8) && y == 0)];
    directory.write_file("b.png", TestImage::from_fn(32, 4, get_level).to_png());
    directory.run("compare a.png b.png --diff d.png").assert_exit_status(1);
    let diff = directory.read_image("d.png");
    let greens = [0, 8, 16, 24].map(|x| diff.get_pixel(x, 0)[1]);
    assert!(greens.is_sorted_by(|a, b| a > b) && diff.get_pixel(24, 0) == RED, "{greens:?}");
    // The tile of a large difference is a stronger yellow than that of a small one, and an equal tile is white.
    let blues = [5, 1, 25].map(|x| diff.get_pixel(x, 2)[2]);
    assert!(blues.is_sorted_by(|a, b| a > b), "{blues:?}");
}

#[test]
fn diff_of_different_sizes_marks_what_either_image_lacks() {
    let directory = TestDirectory::new();
    directory.write_file("a.png", TestImage::from_fn(21, 9, |_, _| [0]).to_png());
    directory.write_file(
        "b.png",
        TestImage::from_fn(13, 14, |x, y| [255 * u8::from((x, y) == (2, 3)); 3]).to_png(),
    );
    directory
        .run("compare a.png b.png --diff d.png")
        .assert_exit_status(1)
        .assert_stdout_contains("the size is 13x14");
    let reds = directory.read_image("d.png").map(|pixel| [u8::from(pixel == RED)]);
    assert_eq!(
        reds,
        TestImage::from_fn(21, 14, |x, y| [u8::from(x >= 13 || y >= 9 || (x, y) == (2, 3))])
    );
}

#[test]
fn report_marks_first_failing_frame_of_each_shot() {
    let invert =
        |image: TestImage| image.map(|[red, green, blue, _]| [255 - red, 255 - green, 255 - blue]);
    let directory = create_sequence(
        (0..3).map(create_pan_frame).chain((0..2).map(create_pan_frame).map(invert)),
    );
    directory.run_successfully("in out/ --style pen --track");
    directory.write_file("in/2.png", crop_scene([44, 52], 9).to_png());
    directory.write_file("in/4.png", invert(crop_scene([41, 50], 9)).to_png());
    directory.run("--check in out/ --style pen --track --html report.html").assert_exit_status(1);
    let report = String::from_utf8(directory.read_file("report.html")).unwrap();
    let marks: Vec<_> = report
        .split("<section")
        .skip(1)
        .map(|section| section.contains(">first of its shot<"))
        .collect();
    assert_eq!(marks, [true, false, true, false]);
    assert!(report.contains("tracked from 2.png") && report.contains("tracked from 4.png"));
}

#[test]
fn report_marks_failure_that_an_earlier_window_cannot_have_caused() {
    let directory = create_sequence((0..8).map(create_pan_frame));
    directory.run_successfully("in out/ --style pen --track-window 2");
    directory.write_file("in/1.png", crop_scene([41, 50], 9).to_png());
    directory.write_file("in/7.png", crop_scene([59, 56], 9).to_png());
    directory
        .run("--check in out/ --style pen --track-window 2 --junit report.xml")
        .assert_exit_status(1);
    let report = String::from_utf8(directory.read_file("report.xml")).unwrap();
    assert!(
        report.contains("first failing frame of its window")
            && report.contains("tracked from 7.png")
    );
}

#[test]
#[cfg(unix)]
fn report_shows_command_that_accepts_the_change() {
    let directory = TestDirectory::with_noise_images(["x.png"]);
    directory
        .run_script("crosshatch x.png 'a b/' && crosshatch x.png '<new>/' --invert")
        .assert_exit_status(0);
    let run_comparison =
        || directory.run_script("crosshatch compare --html report.html -- 'a b' '<new>'");
    let read_report = || String::from_utf8(directory.read_file("report.html")).unwrap();
    run_comparison().assert_exit_status(1);
    let report = read_report();
    let escaped =
        report.split_once("<code id=\"accept\">").unwrap().1.split_once("</code>").unwrap().0;
    assert!(!escaped.contains('<'), "{escaped}");
    directory
        .run_script(&escaped.replace("&#x27;", "'").replace("&lt;", "<").replace("&gt;", ">"))
        .assert_exit_status(0);
    run_comparison().assert_exit_status(0);
    assert!(!read_report().contains("To accept"));
}

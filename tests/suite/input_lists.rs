//! Which files of a directory or a list become inputs, and in which order.

use crate::fixtures::encode_rgb_tiff;
use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage};

/// Returns the names in the order in which their frames appear in a GIF made from `arguments`.
fn read_frame_order<'a>(names: &[&'a str], arguments: &str) -> Vec<&'a str> {
    const LEVEL_STEP: usize = 30;
    let directory = TestDirectory::new();
    for (index, name) in names.iter().enumerate() {
        directory.write_file(
            name,
            TestImage::from_fn(4, 4, |_, _| [(index * LEVEL_STEP) as u8]).to_png(),
        );
    }
    directory.run_successfully(&format!("{arguments} out.gif {PASSTHROUGH_OPTIONS}"));
    let frames = TestImage::decode_frames(
        &directory.run_successfully(&format!("out.gif - {PASSTHROUGH_OPTIONS}")).stdout,
    );
    let find_name = |frame: &TestImage| {
        names[(usize::from(frame.get_pixel(0, 0)[0]) + LEVEL_STEP / 2) / LEVEL_STEP]
    };
    frames.iter().map(|(frame, _)| find_name(frame)).collect()
}

#[test]
fn explicit_list_keeps_its_order() {
    for names in [
        &["IMG_9998.png", "IMG_9999.png", "IMG_0001.png", "IMG_0002.png"][..],
        &["3.png", "1.png", "2.png"],
        &["2.png", "1.png"],
        &["100.png", "20.png", "3.png"],
    ] {
        assert_eq!(read_frame_order(names, &names.join(" ")), names);
    }
}

#[test]
fn globs_keep_the_order_of_their_arguments() {
    let names = ["IMG_9998.png", "IMG_9999.png", "IMG_0001.png", "IMG_0002.png"];
    assert_eq!(read_frame_order(&names, "IMG_9*.png IMG_0*.png"), names);
}

#[test]
fn alphabetical_expansion_is_sorted_by_number() {
    let names = ["f1.png", "f2.png", "f10.png"];
    for arguments in ["f1.png f10.png f2.png", "f10.png f1.png f2.png", "f*.png", "."] {
        assert_eq!(read_frame_order(&names, arguments), names, "{arguments}");
    }
    assert_eq!(read_frame_order(&names[1..], "f10.png f2.png"), names[1..]);
    let names = ["s.-002.png", "s.-001.png", "s.0000.png"];
    assert_eq!(read_frame_order(&names, "."), names);
}

#[test]
fn tracking_follows_the_order_of_an_explicit_list() {
    let directory = TestDirectory::new();
    let scene = TestImage::from_testdata("small/still-life.png");
    for (index, wrapped_number) in [9999, 1, 2].into_iter().enumerate() {
        let frame = TestImage::from_fn(96, 64, |x, y| scene.get_pixel(x + 3 * index, y)).to_png();
        directory.write_file(format!("{wrapped_number:04}.png"), &frame);
        directory.write_file(format!("in/{index}.png"), &frame);
    }
    directory.run_successfully("in expected --style engrave --track");
    let stderr = directory
        .run_successfully("9999.png 0001.png 0002.png actual --style engrave --track")
        .stderr_text();
    assert!(!stderr.contains("has no frame"), "{stderr}");
    assert_eq!(directory.read_image("actual/0001.png"), directory.read_image("expected/1.png"));
}

#[test]
fn unsupported_file_is_skipped_if_supported_file_has_same_stem() {
    let names =
        ["card/1.JPG", "card/1.NEF", "card/2.cr3", "card/2.heic", "card/a3.png", "card/A3.psd"];
    let directory = TestDirectory::with_noise_images(names);
    for (index, arguments) in ["card", "card/*", &names.join(" ")].into_iter().enumerate() {
        directory
            .run_successfully(&format!("{arguments} out{index}/"))
            .assert_stderr_contains("3 frames written")
            .assert_stderr_contains("3 passed over");
        directory.run_successfully(&format!("--check {arguments} out{index}/"));
        directory
            .run_successfully(&format!("{arguments} out.gif"))
            .assert_stderr_contains("3 frames written");
    }
}

#[test]
fn raw_file_without_a_jpeg_is_an_error() {
    let directory = TestDirectory::with_noise_images(["card/1.JPG", "card/other/2.JPG"]);
    directory
        .write_file("card/2.NEF", encode_rgb_tiff(&TestImage::generate_noise(1, 4, 4, 3), &[]));
    directory
        .run("card out --recursive")
        .assert_exit_status(2)
        .assert_stderr_contains("2.NEF: this is a camera raw");
    assert_eq!(directory.list_files("out"), ["1.png", "other/2.png"]);
}

//! Page layout, physical lengths and bilevel output.

use crate::strokes::{create_flat_image, hatch_flat_color};
use crate::support::{TestDirectory, TestImage, read_png_info};

fn generate_wide_gradient() -> TestImage {
    TestImage::from_fn(300, 100, |x, y| [(x / 3 + y / 2) as u8])
}

#[test]
fn image_is_centered_on_page_with_blank_margins() {
    let directory = TestDirectory::new();
    directory.write_file("wide.png", generate_wide_gradient().to_png());
    for look in [
        "",
        "--ink red --paper ivory",
        "--style texture",
        "--style engrave --ink cmyk --paper tan",
        "--style pen --bilevel",
        "--style pen --paper transparent",
    ] {
        let file = directory
            .run_successfully(&format!("wide.png - --page A6 --dpi 101.6 --margin 10.75mm {look}"))
            .stdout;
        assert_eq!(read_png_info(&file).pixel_dims.unwrap().xppu, 4000);
        let page = TestImage::from_png(&file);
        let image =
            directory.run_successfully(&format!("wide.png - --resize 506 {look}")).decode_stdout();
        assert_eq!([page.width, page.height, image.height], [592, 420, 169]);
        let paper = hatch_flat_color(&directory, [255; 3], &look.replace("--style texture", ""))
            .get_pixel(0, 0);
        let expected = TestImage::from_fn(592, 420, |x, y| {
            match ((43..549).contains(&x), (125..294).contains(&y)) {
                (true, true) => image.get_pixel(x - 43, y - 125),
                _ => paper,
            }
        });
        assert!(page.to_rgba() == expected, "{look}");
    }
}

#[test]
fn page_size_sets_output_dimensions() {
    let directory = TestDirectory::new();
    directory.write_file("wide.png", generate_wide_gradient().to_png());
    for (page, size) in [
        ("a4", [3508, 2480]),
        ("letter", [3300, 2550]),
        ("4x6in", [1200, 1800]),
        ("100x80mm", [1181, 945]),
    ] {
        let file = directory.run_successfully(&format!("wide.png - --page {page}")).stdout;
        assert_eq!([read_png_info(&file).width, read_png_info(&file).height], size);
    }
}

/// Creates a directory with `plain.png`, which has no density, and `dense.png`, which has 10 pixels
/// per millimeter.
fn create_density_inputs() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("plain.png", create_flat_image(90, 80).to_png());
    let phys_chunk = [&10_000u32.to_be_bytes()[..], &10_000u32.to_be_bytes(), &[1]].concat();
    directory.write_file(
        "dense.png",
        create_flat_image(90, 80).to_png_with_chunks(&[(b"pHYs", &phys_chunk)]),
    );
    directory
}

#[test]
fn physical_lengths_convert_to_pixels_by_density() {
    let directory = create_density_inputs();
    let run_and_decode = |arguments: &str| directory.run_successfully(arguments).decode_stdout();
    for (physical_arguments, pixel_options) in [
        ("dense.png - --spacing 1.2mm --line-width 0.03cm", "--spacing 12 --line-width 3"),
        ("dense.png - --style engrave --spacing 6pt --dpi 72", "--style engrave --spacing 6"),
        (
            "plain.png - --style pen --line-width 0.02in --dpi 100 --resize 2in",
            "--style pen --line-width 2 --resize 200",
        ),
    ] {
        assert_eq!(
            run_and_decode(physical_arguments),
            run_and_decode(&format!("plain.png - {pixel_options}")),
            "{physical_arguments}"
        );
    }
}

#[test]
fn invalid_print_options_are_rejected() {
    let directory = create_density_inputs();
    for (options, message) in [
        ("--spacing 1mm", "needs --dpi or --page"),
        ("--style engrave --page A6 --spacing 0.1mm", "comes to 1.18 pixels"),
        ("--page A6 --margin 6cm", "no room"),
        ("--page A6 --resize 50%", "no --resize"),
        ("--page A0 --dpi 9000", "over the limit"),
        ("--page A9", "A0 to A6"),
        ("--page 0x5mm", "--page must be from 1 to 100000 mm, got 0 mm"),
        ("--margin 1mm", "needs a --page"),
        ("--page A6 --margin -1mm", "--margin must be"),
        ("--ink red --ink blue", "several inks need"),
        ("--style texture --ink cmyk", "several inks need"),
        (
            "--style pen --ink cmyk --ink red --ink tan --ink gold",
            "too many inks: got 7, maximum is 6",
        ),
        ("--style pen --ink red --ink #f00", "red is given twice"),
        ("--style pen --ink red --ink source", "cannot go with"),
        ("--bilevel", "belongs to"),
        ("--style pen --bilevel --line-width 0.8", "too fine for --bilevel"),
        ("--separations plates", "needs --style engrave or pen"),
    ] {
        directory
            .run(&format!("plain.png a.png {options}"))
            .assert_exit_status(2)
            .assert_stderr_contains(message);
    }
    assert_eq!(directory.list_files(""), ["dense.png", "plain.png"]);
}

#[test]
fn bilevel_preserves_tone_and_line_connectivity() {
    let directory = TestDirectory::new();
    for style in ["engrave --spacing 4", "engrave --spacing 7", "pen --line-width 1"] {
        for gray in [8, 30, 70, 110, 150, 190, 215] {
            directory.write_file("a.png", create_flat_image(160, gray).to_png());
            let file =
                directory.run_successfully(&format!("a.png - --style {style} --bilevel")).stdout;
            let bilevel = TestImage::from_png(&file);
            let grayscale =
                directory.run_successfully(&format!("a.png - --style {style}")).decode_stdout();
            assert_eq!(read_png_info(&file).bit_depth, png::BitDepth::One);
            assert!(
                (bilevel.compute_mean() - grayscale.compute_mean()).abs() < 5.0,
                "{style} {gray}"
            );
            // A line narrower than one pixel would break up into isolated pixels.
            let is_ink = |index: usize| bilevel.samples[index] == 0;
            let ink_indices: Vec<_> = (161..159 * 160 - 1).filter(|&index| is_ink(index)).collect();
            let is_isolated = |index: &&usize| {
                [1, 159, 160, 161]
                    .iter()
                    .all(|offset| !is_ink(**index + offset) && !is_ink(**index - offset))
            };
            let isolated_count = ink_indices.iter().filter(is_isolated).count();
            assert!(
                isolated_count * 20 <= ink_indices.len(),
                "{style} {gray}: {isolated_count} of {}",
                ink_indices.len()
            );
        }
    }
}

//! The cost of an EXIF rotation and a Display P3 profile, which phones write, print_relative_row to a plain JPEG.

use crate::inputs::{Inputs, encode_jpeg_variant};
use crate::styles::STYLES;
use crate::support::TestImage;
use crate::timing::{measure_commands, print_relative_row, print_row};

const VARIANTS: [&str; 4] = ["plain.jpg", "rotated.jpg", "p3.jpg", "rotated-p3.jpg"];

pub fn benchmark_phone_jpegs(inputs: &Inputs) {
    let directory = &inputs.directory;
    let tile = inputs.generate_image("large");
    let huge_image = TestImage::from_fn(4 * tile.width, 4 * tile.height, |x, y| {
        let [r, g, b, _] = tile.get_pixel(x % tile.width, y % tile.height);
        [r, g, b]
    });
    for variant in VARIANTS {
        directory.write_file(format!("huge-{variant}"), encode_jpeg_variant(&huge_image, variant));
    }
    drop(huge_image);
    print_row("ms, and times the plain JPEG", VARIANTS.map(String::from));
    for style in STYLES {
        let large_files = VARIANTS.map(|variant| inputs.create_file("large", variant));
        for (megapixels, files) in
            [(12, large_files), (192, VARIANTS.map(|variant| format!("huge-{variant}")))]
        {
            let commands = files.map(|file| format!("{file} out/a.png --style {style}"));
            print_relative_row(
                &format!("{style}, {megapixels} megapixels"),
                &measure_commands(directory, &commands),
            );
        }
    }
}

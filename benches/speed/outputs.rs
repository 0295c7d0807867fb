//! The cost of each built-in look and each output type, on a small and a large image.

use crate::inputs::Inputs;
use crate::timing::{measure_commands, print_relative_row, print_row};

const SIZES: [&str; 2] = ["small", "large"];

pub fn benchmark_looks(inputs: &Inputs) {
    let directory = &inputs.directory;
    let files = SIZES.map(|size| inputs.create_file(size, "plain.jpg"));
    print_row("ms", SIZES.map(String::from));
    for (name, _) in crosshatch::Options::built_in() {
        let commands = files.each_ref().map(|file| format!("{file} out/a.png --look {name}"));
        print_row(name, measure_commands(directory, &commands).iter().map(|ms| format!("{ms:.1}")));
    }
    let file = &files[0];
    let look_flags = "--ink navy --spacing 7";
    directory.run_successfully(&format!("{file} earlier.png {look_flags} --save-look my.toml"));
    print_row("", ["typed", "from a file", "from an output", "--save-look"].map(String::from));
    let look_options =
        [look_flags, "--look my.toml", "--look earlier.png", "--ink navy --save-look out/a.toml"];
    let commands = look_options.map(|options| format!("{file} out/a.png {options}"));
    print_relative_row("a look for lines, small", &measure_commands(directory, &commands));
}

pub fn benchmark_outputs(inputs: &Inputs) {
    let output_types = [
        ("PNG", "out/a.png"),
        ("SVG", "out/a.svg"),
        ("GIF", "out/a.gif"),
        ("A4", "out/a.png --page A4"),
        ("--bilevel", "out/a.png --bilevel"),
        ("two inks", "out/a.png --ink tomato --ink navy"),
        ("and plates", "out/a.png --ink tomato --ink navy --separations out/plates"),
    ];
    print_row("ms, and times the PNG", output_types.map(|(name, _)| name.into()));
    // `lines` supports only the first four output types.
    for (style, type_count) in
        [("lines", 4), ("engrave", output_types.len()), ("pen", output_types.len())]
    {
        for size in SIZES {
            let file = inputs.create_file(size, "plain.jpg");
            let commands =
                output_types.map(|(_, output)| format!("{file} {output} --style {style}"));
            print_relative_row(
                &format!("{style}, {size}"),
                &measure_commands(&inputs.directory, &commands[..type_count]),
            );
        }
    }
}

//! The benchmarks: `cargo bench [-- [SECTION...] [PHOTO]]`.
//!
//! `SECTIONS` lists the section names. Inputs are generated from PHOTO, or by default from the still life with noise
//! added. The benchmarks only print times; no threshold makes them fail.

#[path = "../../tests/suite/fixtures.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod fixtures;
mod inputs;
mod interfaces;
mod limits;
mod outputs;
mod peers;
mod phone_jpegs;
mod styles;
#[path = "../../tests/suite/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;
mod timing;
mod video;

use inputs::Inputs;

type RunSection = fn(&Inputs);

const SECTIONS: [(&str, RunSection); 10] = [
    ("kernels", styles::benchmark_kernels),
    ("formats", styles::benchmark_formats),
    ("phones", phone_jpegs::benchmark_phone_jpegs),
    ("interfaces", interfaces::benchmark_interfaces),
    ("options", styles::benchmark_options),
    ("looks", outputs::benchmark_looks),
    ("outputs", outputs::benchmark_outputs),
    ("moving", video::benchmark_video),
    ("limits", limits::benchmark_limits),
    ("peers", peers::benchmark_peers),
];

fn main() {
    let (photo_paths, requested_sections): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .partition(|argument| argument.contains('.'));
    let photo = photo_paths.first().map(|path| {
        std::fs::read(path).unwrap_or_else(|error| panic!("cannot read the photo {path}: {error}"))
    });
    let inputs = Inputs::new(photo);
    println!("{}", inputs.directory.run_successfully("devices").stdout_text());
    for (name, run_section) in SECTIONS {
        if requested_sections.is_empty() || requested_sections.iter().any(|section| section == name)
        {
            println!("## {name}");
            run_section(&inputs);
            println!();
        }
    }
}

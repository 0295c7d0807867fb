//! SVG output: rendering, suitability for pen plotters, and the overwrite policy.

use crate::fixtures::encode_apng;
use crate::strokes::compute_gaussian_mean;
use crate::support::{TestDirectory, TestImage, is_installed};

fn read_text(directory: &TestDirectory, name: &str) -> String {
    String::from_utf8(directory.read_file(name)).unwrap()
}

fn find_attribute_values<'a>(svg: &'a str, name: &str) -> Vec<&'a str> {
    let prefix = format!(" {name}=\"");
    svg.split(&prefix).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

/// Returns the open subpaths of `svg` as polylines, in millimeters.
pub fn parse_strokes(svg: &str) -> Vec<Vec<[f64; 2]>> {
    let mut strokes = Vec::new();
    for path_data in find_attribute_values(svg, "d") {
        let mut position = [0.0; 2];
        for subpath in path_data.split('m').skip(1) {
            let subpath = subpath.replace('-', " -");
            let numbers: Vec<_> =
                subpath.split_whitespace().map(|number| number.parse::<f64>().unwrap()).collect();
            let advance = |delta: &[f64]| {
                position = [0, 1].map(|axis| position[axis] + delta[axis] * 25.4 / 96.0);
                position
            };
            strokes.push(numbers.chunks(2).map(advance).collect());
        }
    }
    strokes
}

fn compute_distance(from: [f64; 2], to: [f64; 2]) -> f64 {
    (to[0] - from[0]).hypot(to[1] - from[1])
}

#[test]
fn svg_rendered_by_librsvg_matches_png() {
    if !is_installed("rsvg-convert") {
        return;
    }
    let directory = TestDirectory::new();
    for (input, options, max_mean_error) in [
        ("still-life.png", "--style pen --page A6 --dpi 150 --line-width 0.3mm", 4.0),
        ("still-life.png", "--style pen --resize 400 --ink cmyk --wobble 1", 4.0),
        ("small/disc.png", "--style pen --resize 300 --line-width 2 --alpha flatten", 4.0),
        ("small/still-life.png", "--style pen --resize 400 --mask $T/small/shadow.png", 4.0),
        ("still-life.png", "--style engrave --page A6 --dpi 150", 6.0),
        (
            "small/still-life.png",
            "--style engrave --spacing 6 --resize 400 --mask $T/small/shadow.png --ink red --ink navy",
            6.0,
        ),
        ("still-life.png", "--resize 403", 6.0),
        (
            "small/still-life.png",
            "--resize 400 --spacing 9 --line-width 2 --mask $T/small/shadow.png",
            6.0,
        ),
    ] {
        directory.run_successfully(&format!("$T/{input} a.svg {options}"));
        let png = directory.run_successfully(&format!("$T/{input} - {options}")).decode_stdout();
        let (width, height) = (png.width, png.height);
        directory
            .run_script(&format!("rsvg-convert -b white -w {width} -h {height} a.svg -o a.png"))
            .assert_exit_status(0);
        let rasterized = directory.read_image("a.png");
        let probes = (0..3000)
            .map(|index| (4 + index * 37 % (width - 8), 4 + index * 101 % (height - 8), index % 3));
        let errors = probes.map(|(x, y, channel)| {
            compute_gaussian_mean(x, y, 1.0, |x, y| {
                f64::from(png.get_pixel(x, y)[channel])
                    - f64::from(rasterized.get_pixel(x, y)[channel])
            })
            .abs()
        });
        let mean_error = errors.sum::<f64>() / 3000.0;
        assert!(mean_error <= max_mean_error, "{options}: {mean_error}");
    }
}

#[test]
fn svg_has_page_size_ink_layers_and_empty_margins() {
    let directory = TestDirectory::new();
    directory.run_successfully("$T/still-life.png a.svg --style pen --page A5 --margin 2cm --line-width 0.5mm --ink navy --ink #ffd000 --paper ivory");
    let svg = read_text(&directory, "a.svg");
    assert_eq!(
        [find_attribute_values(&svg, "width"), find_attribute_values(&svg, "height")],
        [["210mm"], ["148mm"]]
    );
    assert_eq!(find_attribute_values(&svg, "viewBox"), ["0 0 793.7008 559.3701"]);
    assert_eq!(find_attribute_values(&svg, "inkscape:label"), ["1 ffd000", "2 navy"]);
    assert_eq!(find_attribute_values(&svg, "stroke"), ["#ffd000", "#000080"]);
    let mut stroke_widths = find_attribute_values(&svg, "stroke-width")
        .into_iter()
        .map(|width| width.parse::<f64>().unwrap());
    assert!(stroke_widths.all(|width| (width - 1.89).abs() < 0.002));
    assert!(!svg.contains("<rect") && find_attribute_values(&svg, "fill") == ["none"; 2]);
    let points = parse_strokes(&svg).concat();
    let compute_range = |axis: usize| {
        points
            .iter()
            .fold([f64::MAX, 0.0], |[min, max], point| [point[axis].min(min), point[axis].max(max)])
    };
    let [left, right] = compute_range(0);
    let [top, bottom] = compute_range(1);
    assert!((20.0..20.2).contains(&top) && (127.8..=128.0).contains(&bottom), "{top} {bottom}");
    assert!(left > 20.0 && (left + right - 210.0).abs() < 0.3, "{left} {right}");
}

#[test]
fn pen_up_travel_is_short_and_reported_statistics_match_file() {
    let directory = TestDirectory::new();
    let run = directory.run_successfully(
        "$T/still-life.png a.svg --style pen --page A4 --line-width 0.3mm --json -v",
    );
    let record = &run.parse_json_lines()[0];
    let strokes = parse_strokes(&read_text(&directory, "a.svg"));
    let drawn_length: f64 = strokes
        .iter()
        .flat_map(|stroke| stroke.windows(2))
        .map(|segment| compute_distance(segment[0], segment[1]))
        .sum();
    let travel_distances: Vec<_> = strokes
        .windows(2)
        .map(|pair| compute_distance(pair[0][pair[0].len() - 1], pair[1][0]))
        .collect();
    let travel_length: f64 = travel_distances.iter().sum();
    assert_eq!(record["strokes"], strokes.len());
    for (key, length) in [("metres_drawn", drawn_length), ("metres_travelled", travel_length)] {
        assert!((record[key].as_f64().unwrap() * 1000.0 / length - 1.0).abs() < 0.01, "{key}");
    }
    assert!(travel_length < 0.25 * drawn_length, "{travel_length} {drawn_length}");
    // Strokes with touching endpoints are merged, so very short pen-up moves are rare.
    assert!(
        travel_distances.iter().filter(|&&distance| distance < 0.25).count() * 100 < strokes.len()
    );
    run.assert_stderr_contains(&format!("a.svg: {} strokes, ", strokes.len()))
        .assert_stderr_contains(" m travelled");
}

#[test]
fn strokes_are_clipped_to_alpha_and_mask() {
    let directory = TestDirectory::new();
    directory.write_file(
        "a.png",
        TestImage::from_fn(96, 96, |x, _| [60, if x < 48 { 255 } else { 90 }]).to_png(),
    );
    directory.write_file(
        "mask.png",
        TestImage::from_fn(96, 96, |_, y| [if y < 48 { 255 } else { 0 }]).to_png(),
    );
    for style in ["pen", "lines"] {
        directory.run_successfully(&format!("a.png a.svg --style {style} --mask mask.png"));
        let points = parse_strokes(&read_text(&directory, "a.svg")).concat();
        let max_coordinate =
            points.iter().fold(0.0, |max: f64, point| max.max(point[0]).max(point[1]));
        assert!((12.4..12.75).contains(&max_coordinate), "{style}: {max_coordinate}");
    }
}

#[test]
fn svg_outputs_support_resume_check_and_overwrite_protection() {
    let directory = TestDirectory::with_noise_images(["in/a.1.png", "in/a.2.png"]);
    let arguments = "in out --format svg --style pen";
    directory.run_successfully(arguments);
    let first_outputs = directory.read_all_files("out");
    assert_eq!(directory.list_files("out"), ["a.1.svg", "a.2.svg"]);
    directory.run_successfully(&format!("{arguments} -j 1"));
    assert!(directory.read_all_files("out") == first_outputs);

    // A checkout on Windows converts line endings to CRLF, and a power failure truncates a file.
    directory.write_file("out/a.1.svg", read_text(&directory, "out/a.1.svg").replace('\n', "\r\n"));
    directory.run_successfully(&format!("--check {arguments}"));
    directory.write_file("out/a.2.svg", &first_outputs[1].1[..500]);
    directory
        .run(&format!("--check {arguments}"))
        .assert_exit_status(2)
        .assert_stderr_contains("cut short");
    directory.run(arguments).assert_one_line_error("power cut");
    directory
        .run_successfully(&format!("{arguments} --resume"))
        .assert_stderr_contains("1 frame written")
        .assert_stderr_contains("1 up to date");
    assert_eq!(directory.read_file("out/a.2.svg"), first_outputs[1].1);

    directory
        .run(&format!("--check {arguments} --seed 1 --html r.html --junit r.xml"))
        .assert_exit_status(1)
        .assert_stdout_contains("the drawings differ");
    directory
        .run(&format!("--check {arguments} --tolerance 3"))
        .assert_exit_status(2)
        .assert_stderr_contains("compared exactly");
    directory.run_successfully(&format!("--check {arguments} --seed 1 --update"));
    directory.run_successfully(&format!("--check {arguments} --seed 1"));
    directory.write_file("out/a.3.svg", &first_outputs[0].1);
    directory
        .run(&format!("--check {arguments} --seed 1"))
        .assert_exit_status(1)
        .assert_stdout_contains("missing");
    directory.run("compare out/a.1.svg out/a.3.svg").assert_exit_status(1);

    let edited = read_text(&directory, "out/a.2.svg").replace("</svg>", "<circle r=\"9\"/></svg>");
    directory.write_file("out/a.2.svg", &edited);
    directory.write_file("theirs.svg", "<svg></svg>");
    directory.run(&format!("{arguments} --resume")).assert_one_line_error("edited since");
    directory
        .run(&format!("--check {arguments} --update"))
        .assert_exit_status(2)
        .assert_stderr_contains("edited since");
    directory.run("in/a.1.png theirs.svg").assert_one_line_error("did not write this file");
    assert_eq!(read_text(&directory, "out/a.2.svg"), edited);
}

#[test]
fn options_unsupported_by_svg_are_rejected() {
    let directory = TestDirectory::with_noise_images(["a.png"]);
    let frame = TestImage::generate_noise(1, 30, 20, 3);
    directory.write_file("loop.png", encode_apng(&[(&frame, 1), (&frame, 1)], 0));
    for (arguments, message) in [
        ("a.png a.svg --style texture", "texture has no strokes"),
        ("a.png a.svg --ink source", "inks of one colour"),
        ("a.png a.svg --style pen --bilevel", "--bilevel is for pixels"),
        ("a.png a.svg --format png", ".svg conflicts with --format png"),
        ("loop.png a.svg", "one frame"),
    ] {
        directory.run(arguments).assert_one_line_error(message);
    }
    directory.run_successfully("loop.png out/%d.svg");
    assert_eq!(directory.list_files(""), ["a.png", "loop.png", "out/1.svg", "out/2.svg"]);
    assert!(directory.run_successfully("a.png - --format svg").stdout_text().ends_with("</svg>\n"));
}

#[test]
fn non_square_pixels_keep_aspect_ratio_and_ink_coverage() {
    let directory = TestDirectory::new();
    let phys_chunk = [&4000u32.to_be_bytes()[..], &2000u32.to_be_bytes(), &[1]].concat();
    directory.write_file(
        "a.png",
        TestImage::from_fn(200, 100, |_, _| [0]).to_png_with_chunks(&[(b"pHYs", &phys_chunk)]),
    );
    let run = directory.run_successfully("a.png a.svg --style pen --line-width 0.5mm --json");
    let svg = read_text(&directory, "a.svg");
    assert!(["width", "height"].iter().all(|name| find_attribute_values(&svg, name) == ["50mm"]));
    // Stroke length times nib width exceeds the area of the black image.
    assert!(
        run.parse_json_lines()[0]["metres_drawn"].as_f64().unwrap() * 1000.0 * 0.5 > 50.0 * 50.0
    );
}

#[test]
fn svg_over_10_megabytes_opens_in_librsvg() {
    let directory = TestDirectory::new();
    directory.write_file("a.png", TestImage::generate_noise(1, 1700, 1500, 1).to_png());
    directory.run_successfully("a.png a.svg --style engrave --spacing 3");
    assert!(directory.read_file("a.svg").len() > 11_000_000);
    if is_installed("rsvg-convert") {
        directory.run_script("rsvg-convert -w 20 a.svg -o small.png").assert_exit_status(0);
        // The bottom rows have ink, so the file was parsed to its end.
        let thumbnail = directory.read_image("small.png");
        let alpha = thumbnail.get_pixel(10, thumbnail.height - 2)[3];
        assert!((30..200).contains(&alpha), "{alpha}");
    }
}

//! Generates the benchmarks' input files on first use.

use png::{BitDepth, ColorType};

use crate::fixtures::{self, extract_linear_channel};
use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage, get_testdata_path};

pub const FORMATS: [&str; 11] = [
    "rgb.png",
    "rgba.png",
    "gray.png",
    "palette.png",
    "16-bit.png",
    "plain.jpg",
    "progressive.jpg",
    "lossless.webp",
    "plain.tif",
    "float.exr",
    "plain.gif",
];
/// The formats that need an external encoder, each with its command.
pub const EXTERNAL_FORMATS: [(&str, &str); 3] = [
    ("plain.heic", "heif-enc -q 50 IN -o OUT"),
    ("plain.avif", "heif-enc -A -q 50 -p speed=9 IN -o OUT"),
    ("plain.jxl", "cjxl --quiet --effort 3 IN OUT"),
];
pub const CLIP_FRAME_COUNT: usize = 24;
const CLIP_PAN_PIXELS_PER_FRAME: usize = 10;

pub struct Inputs {
    pub directory: TestDirectory,
    /// Set if the source is the still life, which without noise decodes much faster than a photo.
    should_add_noise: bool,
}

/// Encodes a PNG as most programs do, with adaptive filters and zlib's default level. The palette is RGB 3-3-2.
fn encode_typical_png(
    [width, height]: [usize; 2],
    color_type: ColorType,
    depth: BitDepth,
    rows: &[u8],
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(color_type);
    encoder.set_depth(depth);
    if color_type == ColorType::Indexed {
        let palette: Vec<_> =
            (0..=255u8).flat_map(|index| [index & 0xe0, index << 3 & 0xe0, index << 6]).collect();
        encoder.set_palette(palette);
    }
    encoder.write_header().and_then(|mut writer| writer.write_image_data(rows)).unwrap();
    file
}

fn encode_8_bit_png(image: &TestImage, color_type: ColorType) -> Vec<u8> {
    encode_typical_png([image.width, image.height], color_type, BitDepth::Eight, &image.samples)
}

pub fn encode_rgb_png(image: &TestImage) -> Vec<u8> {
    encode_8_bit_png(image, ColorType::Rgb)
}

/// Encodes a JPEG with each feature that `variant` contains: `progressive`, `p3` or `rotated`.
pub fn encode_jpeg_variant(image: &TestImage, variant: &str) -> Vec<u8> {
    fixtures::encode_jpeg(image, jpeg_encoder::ColorType::Rgb, |encoder| {
        encoder.set_quality(92);
        encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::F_2_2);
        encoder.set_progressive(variant.contains("progressive"));
        if variant.contains("p3") {
            let profile = moxcms::ColorProfile::new_display_p3().encode().unwrap();
            encoder.add_icc_profile(&profile).unwrap();
        }
        if variant.contains("rotated") {
            encoder.add_exif_metadata(&fixtures::encode_exif(6)).unwrap();
        }
    })
}

impl Inputs {
    pub fn new(photo: Option<Vec<u8>>) -> Self {
        let inputs = Self { directory: TestDirectory::new(), should_add_noise: photo.is_none() };
        inputs.directory.write_file(
            "source",
            photo.unwrap_or_else(|| std::fs::read(get_testdata_path("still-life.png")).unwrap()),
        );
        inputs
    }

    /// Scales the image at `path` to the width of `size_name`, and crops its center. The rows repeat if the scaled
    /// image is too short.
    fn resize_and_crop(&self, path: &str, size_name: &str, should_add_noise: bool) -> TestImage {
        let (width, height) = match size_name {
            "small" => (768, 512),
            "1080p" => (1920, 1080),
            _ => (4000, 3000),
        };
        let scaled = self
            .directory
            .run_successfully(&format!("{path} - {PASSTHROUGH_OPTIONS} --resize {width}"))
            .decode_stdout();
        let top = scaled.height.saturating_sub(height) / 2;
        let mut rng = fastrand::Rng::with_seed(1);
        TestImage::from_fn(width, height, |x, y| {
            let [r, g, b, _] = scaled.get_pixel(x, (top + y) % scaled.height);
            let noise = if should_add_noise { rng.i8(-2..=2) } else { 0 };
            [r, g, b].map(|sample| sample.saturating_add_signed(noise))
        })
    }

    /// Returns the source as an RGB image. `size_name` is `small`, `1080p` or `large`.
    pub fn generate_image(&self, size_name: &str) -> TestImage {
        self.resize_and_crop("source", size_name, self.should_add_noise)
    }

    /// Writes the file `name` unless it exists, and returns `name`.
    fn write_once(&self, name: &str, generate_bytes: impl FnOnce() -> Vec<u8>) -> String {
        if !self.directory.resolve_path(name).exists() {
            self.directory.write_file(name, generate_bytes());
        }
        name.into()
    }

    /// Encodes the source in `format`, which is one of `FORMATS` or a JPEG variant, and returns the file name.
    pub fn create_file(&self, size_name: &str, format: &str) -> String {
        self.write_once(&format!("{size_name}-{format}"), || {
            let image = self.generate_image(size_name);
            let size = [image.width, image.height];
            match format {
                "rgb.png" => encode_rgb_png(&image),
                "rgba.png" => encode_8_bit_png(
                    &image.map(|[r, g, b, _]| [r, g, b, g.saturating_mul(3)]),
                    ColorType::Rgba,
                ),
                "gray.png" => encode_8_bit_png(&image.map(|[_, g, ..]| [g]), ColorType::Grayscale),
                "palette.png" => encode_8_bit_png(
                    &image.map(|[r, g, b, _]| [r & 0xe0 | g >> 5 << 2 | b >> 6]),
                    ColorType::Indexed,
                ),
                "16-bit.png" => encode_typical_png(
                    size,
                    ColorType::Rgb,
                    BitDepth::Sixteen,
                    &image.map(|[r, g, b, _]| [r, g, g, b, b, r]).samples,
                ),
                "float.exr" => fixtures::encode_exr(
                    size,
                    &[
                        ("R", extract_linear_channel(&image, 0)),
                        ("G", extract_linear_channel(&image, 1)),
                        ("B", extract_linear_channel(&image, 2)),
                    ],
                ),
                "lossless.webp" => fixtures::encode_webp(&image, |_| {}),
                "plain.tif" => fixtures::encode_rgb_tiff(&image, &[]),
                "plain.gif" => {
                    let input = self.create_file(size_name, "rgb.png");
                    let output = "passthrough.gif";
                    self.directory
                        .run_successfully(&format!("{input} {output} {PASSTHROUGH_OPTIONS}"));
                    self.directory.read_file(output)
                }
                _ => encode_jpeg_variant(&image, format),
            }
        })
    }

    /// Encodes the source with `command`, and returns the file name, or `None` if the encoder is not installed.
    pub fn create_external_file(
        &self,
        size_name: &str,
        format: &str,
        command: &str,
    ) -> Option<String> {
        let name = format!("{size_name}-{format}");
        let script =
            command.replace("IN", &self.create_file(size_name, "rgb.png")).replace("OUT", &name);
        self.directory.run_script(&script).status.success().then_some(name)
    }

    /// Writes a 1080p panning shot as `clip/`, `clip.apng` and `clip.rgb`.
    pub fn create_clip(&self) {
        self.write_once("clip.rgb", || {
            let still = self.generate_image("1080p");
            let generate_frame = |frame_index: usize| {
                let mut samples = still.samples.clone();
                samples.rotate_left(frame_index * CLIP_PAN_PIXELS_PER_FRAME * still.channels);
                TestImage { samples, ..still }
            };
            let frames: Vec<_> = (0..CLIP_FRAME_COUNT).map(generate_frame).collect();
            for (frame, number) in frames.iter().zip(1..) {
                self.directory.write_file(format!("clip/{number:04}.png"), encode_rgb_png(frame));
            }
            let frames_with_delays: Vec<_> = frames.iter().map(|frame| (frame, 1)).collect();
            self.directory.write_file("clip.apng", fixtures::encode_apng(&frames_with_delays, 0));
            frames.into_iter().flat_map(|frame| frame.samples).collect()
        });
    }

    /// Returns the file names of a large image, and of a copy in which 500x300 pixels are darkened.
    pub fn create_changed_pair(&self) -> [String; 2] {
        let changed = self.write_once("changed.png", || {
            let mut image = self.generate_image("large");
            let rows = image.samples.chunks_mut(3 * image.width).skip(1000).take(300);
            for sample in rows.flat_map(|row| &mut row[3000..4500]) {
                *sample /= 2;
            }
            encode_rgb_png(&image)
        });
        [self.create_file("large", "rgb.png"), changed]
    }

    /// Writes the render passes of a 1080p frame, and three gray 256x256 textures.
    pub fn create_passes_and_textures(&self) {
        for pass in ["normal", "shadow", "uv"] {
            self.write_once(&format!("{pass}.png"), || {
                encode_rgb_png(&self.resize_and_crop(
                    &format!("$T/passes/{pass}.png"),
                    "1080p",
                    false,
                ))
            });
        }
        for (name, gray) in [("light", 235), ("medium", 128), ("heavy", 0)] {
            let flat_png = TestImage::from_fn(256, 256, |_, _| [gray]).to_png();
            self.write_once(&format!("{name}.png"), || {
                self.directory.run_with_stdin("- - --style texture --repeat 1", &flat_png).stdout
            });
        }
    }
}

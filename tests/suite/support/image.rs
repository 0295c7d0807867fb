//! In-memory test images, encoded and decoded independently of crosshatch's own codecs.

use std::fs;
use std::io::Cursor;

use crosshatch::{Hatcher, Look, Settings};
use png::{BitDepth, ColorType};

use super::paths::get_testdata_path;

/// An 8-bit image with 1 to 4 interleaved channels: gray, gray and alpha, RGB or RGBA.
#[derive(Clone, PartialEq)]
pub struct TestImage {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub samples: Vec<u8>,
}

impl std::fmt::Debug for TestImage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let first_samples = &self.samples[..self.samples.len().min(24)];
        write!(f, "{}x{}x{} {:?}...", self.width, self.height, self.channels, first_samples)
    }
}

impl TestImage {
    /// Creates an image of `N` channels by calling `compute_pixel(x, y)` in row-major order.
    pub fn from_fn<const N: usize>(
        width: usize,
        height: usize,
        mut compute_pixel: impl FnMut(usize, usize) -> [u8; N],
    ) -> Self {
        let pixels: Vec<_> =
            (0..width * height).map(|index| compute_pixel(index % width, index / width)).collect();
        Self { width, height, channels: N, samples: pixels.into_flattened() }
    }

    /// Creates an image of uniformly distributed random samples.
    pub fn generate_noise(seed: u64, width: usize, height: usize, channels: usize) -> Self {
        let mut samples = vec![0; width * height * channels];
        fastrand::Rng::with_seed(seed).fill(&mut samples);
        Self { width, height, channels, samples }
    }

    /// Reads the PNG at `testdata/{name}`.
    pub fn from_testdata(name: &str) -> Self {
        Self::from_png(&fs::read(get_testdata_path(name)).unwrap())
    }

    /// Decodes a PNG, or the first frame of an APNG.
    pub fn from_png(png: &[u8]) -> Self {
        Self::decode_frames(png).remove(0).0
    }

    /// Returns each frame of `png` with its delay in seconds. Frames are not composited, so each must
    /// cover the whole canvas.
    pub fn decode_frames(png: &[u8]) -> Vec<(Self, f64)> {
        let mut decoder = png::Decoder::new(Cursor::new(png));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        decoder.ignore_checksums(false);
        let mut reader = decoder.read_info().unwrap();
        let frame_count =
            reader.info().animation_control.map_or(1, |animation| animation.num_frames);
        let decode_next_frame = |_| {
            let mut samples = vec![0; reader.output_buffer_size().unwrap()];
            let frame = reader.next_frame(&mut samples).unwrap();
            let delay = reader
                .info()
                .frame_control
                .map_or(0.0, |control| f64::from(control.delay_num) / f64::from(control.delay_den));
            let (width, height) = (frame.width as usize, frame.height as usize);
            (Self { width, height, channels: frame.color_type.samples(), samples }, delay)
        };
        (0..frame_count).map(decode_next_frame).collect()
    }

    pub fn to_png(&self) -> Vec<u8> {
        self.to_png_with_chunks(&[])
    }

    /// Encodes a PNG with `chunks`, given as (type, data), before its IDAT chunk.
    pub fn to_png_with_chunks(&self, chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
        let color_type =
            [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba]
                [self.channels - 1];
        encode_png([self.width, self.height], color_type, BitDepth::Eight, chunks, &self.samples)
    }

    /// Returns the pixel at (`x`, `y`) as RGBA.
    pub fn get_pixel(&self, x: usize, y: usize) -> [u8; 4] {
        match self.samples[(y * self.width + x) * self.channels..][..self.channels] {
            [gray] => [gray, gray, gray, 255],
            [gray, alpha] => [gray, gray, gray, alpha],
            [r, g, b] => [r, g, b, 255],
            ref rgba => rgba.try_into().unwrap(),
        }
    }

    /// Returns an image of `N` channels, made by applying `transform` to each RGBA pixel.
    pub fn map<const N: usize>(&self, mut transform: impl FnMut([u8; 4]) -> [u8; N]) -> Self {
        Self::from_fn(self.width, self.height, |x, y| transform(self.get_pixel(x, y)))
    }

    pub fn to_rgba(&self) -> Self {
        self.map(|pixel| pixel)
    }

    /// Returns the maximum absolute difference in any RGBA channel. The color of a fully transparent
    /// pixel counts as white.
    pub fn compute_max_difference(&self, other: &Self) -> u8 {
        assert_eq!((self.width, self.height), (other.width, other.height));
        let [first, second] = [self, other]
            .map(|image| image.map(|pixel| if pixel[3] == 0 { [255, 255, 255, 0] } else { pixel }));
        first.samples.iter().zip(&second.samples).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
    }

    /// Returns the mean absolute difference of the RGB channels.
    pub fn compute_mean_difference(&self, other: &Self) -> f64 {
        let [first, second] = [self, other].map(|image| image.map(|[r, g, b, _]| [r, g, b]));
        let differences = first.samples.iter().zip(&second.samples).map(|(a, b)| a.abs_diff(*b));
        Self { samples: differences.collect(), ..first.clone() }.compute_mean()
    }

    /// Returns the mean of all samples, including alpha.
    pub fn compute_mean(&self) -> f64 {
        self.samples.iter().map(|&sample| f64::from(sample)).sum::<f64>()
            / self.samples.len() as f64
    }
}

/// Encodes the packed `rows` as a PNG with `chunks`, given as (type, data), before its IDAT chunk.
pub fn encode_png(
    [width, height]: [usize; 2],
    color_type: ColorType,
    bit_depth: BitDepth,
    chunks: &[(&[u8; 4], &[u8])],
    rows: &[u8],
) -> Vec<u8> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width as u32, height as u32);
    encoder.set_color(color_type);
    encoder.set_depth(bit_depth);
    encoder.set_compression(png::Compression::Fast);
    for (_, palette) in chunks.iter().filter(|(chunk_type, _)| *chunk_type == b"PLTE") {
        encoder.set_palette(*palette);
    }
    let mut writer = encoder.write_header().unwrap();
    for (chunk_type, data) in chunks.iter().filter(|(chunk_type, _)| *chunk_type != b"PLTE") {
        writer.write_chunk(png::chunk::ChunkType(**chunk_type), data).unwrap();
    }
    writer.write_image_data(rows).unwrap();
    writer.finish().unwrap();
    png
}

pub fn read_png_info(png: &[u8]) -> png::Info<'static> {
    png::Decoder::new(Cursor::new(png)).read_info().unwrap().info().clone()
}

/// Hatches `image` through the library API with the default settings.
pub fn hatch_with_library(look: Look, image: &TestImage) -> TestImage {
    let hatcher = Hatcher::new(look, Settings::default()).unwrap();
    TestImage::from_png(&hatcher.hatch(image.to_png()).unwrap())
}

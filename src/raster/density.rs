//! Print density and pixel aspect ratio.

/// Horizontal and vertical pixel density, as in a PNG's pHYs chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Density {
    pub pixels: [u32; 2],
    /// Whether `pixels` is per meter. Otherwise it gives only the pixel aspect ratio.
    pub is_per_meter: bool,
}

impl Density {
    pub const METERS_PER_INCH: f64 = 0.0254;
    pub const METERS_PER_CENTIMETER: f64 = 0.01;

    /// The maximum ratio of a pixel's longer side to its shorter one. Fax, anamorphic film and dot-matrix formats
    /// reach 6. A larger ratio, such as JFIF's 72:1, is an encoder's mistake, which viewers ignore.
    const MAX_PIXEL_ASPECT_RATIO: f64 = 8.0;
    /// Encoders write 1 pixel per inch or per centimetre where they know no density.
    const MAX_PLACEHOLDER_PIXELS_PER_METER: u32 = 100;

    /// Converts `pixels` per `unit_meters`. Returns `None` for zero, a placeholder or an implausible ratio.
    pub fn new(pixels: [f64; 2], unit_meters: f64) -> Option<Self> {
        Self::from_counts(pixels.map(|count| count / unit_meters), true).filter(|density| {
            density.pixels.iter().any(|&count| count > Self::MAX_PLACEHOLDER_PIXELS_PER_METER)
        })
    }

    fn from_counts(counts: [f64; 2], is_per_meter: bool) -> Option<Self> {
        let [horizontal, vertical] = counts;
        let counts = counts.map(f64::round);
        let is_valid = counts.iter().all(|count| (1.0..=f64::from(i32::MAX)).contains(count))
            && horizontal.max(vertical) <= horizontal.min(vertical) * Self::MAX_PIXEL_ASPECT_RATIO;
        is_valid.then(|| Self { pixels: counts.map(|count| count as u32), is_per_meter })
    }

    /// Converts `pixels` per unspecified unit. Returns `None` for square pixels.
    pub fn from_aspect_ratio(pixels: [f64; 2]) -> Option<Self> {
        /// Scales the common ratios, such as 4/3, 10/11 and 1.09, to integers.
        const COMMON_DENOMINATOR: f64 = 3.0 * 11.0 * 10_000.0;
        let is_integral = pixels.iter().all(|count| count.fract() == 0.0);
        let unit = if is_integral { 1.0 } else { pixels[0] / COMMON_DENOMINATOR };
        let ratio = Self::from_counts(pixels.map(|count| count / unit), false)?;
        (ratio.pixels[0] != ratio.pixels[1]).then_some(ratio)
    }

    /// Converts the resolution tags that TIFF and EXIF share.
    pub fn from_tags(
        x_resolution: Option<f64>,
        y_resolution: Option<f64>,
        unit: Option<u32>,
    ) -> Option<Self> {
        const UNIT_INCH: u32 = 2;
        const UNIT_CENTIMETER: u32 = 3;
        let pixels = [x_resolution?, y_resolution.or(x_resolution)?];
        match unit {
            None | Some(UNIT_INCH) => Self::new(pixels, Self::METERS_PER_INCH),
            Some(UNIT_CENTIMETER) => Self::new(pixels, Self::METERS_PER_CENTIMETER),
            Some(_) => Self::from_aspect_ratio(pixels),
        }
    }

    /// Returns `dpi` pixels per inch horizontally, with the pixel aspect ratio of `input`.
    pub fn from_dpi(dpi: f64, input: Option<Self>) -> Option<Self> {
        // Counts per metre that differ by 1 are two roundings of one density.
        let is_square =
            |input: &Self| input.is_per_meter && input.pixels[0].abs_diff(input.pixels[1]) <= 1;
        let [horizontal, vertical] =
            input.filter(|input| !is_square(input)).map_or([1, 1], |input| input.pixels);
        let counts = [dpi, dpi * f64::from(vertical) / f64::from(horizontal)];
        Self::from_counts(counts.map(|count| count / Self::METERS_PER_INCH), true)
    }
}

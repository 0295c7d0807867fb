//! The public type for pixels in memory.

use image::{DynamicImage, GrayImage, RgbImage, RgbaImage};

use super::{Channels, Header, SampleType};
use crate::error::{Error, Result};
use crate::geometry::Size;

/// A layout of 8-bit sRGB pixels, under ffmpeg's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum PixelFormat {
    /// One byte a pixel
    Gray,
    /// Red, green and blue
    Rgb24,
    /// Red, green, blue and straight alpha
    Rgba,
}

impl PixelFormat {
    pub(crate) fn channels(self) -> Channels {
        match self {
            Self::Gray => Channels::Gray,
            Self::Rgb24 => Channels::Rgb,
            Self::Rgba => Channels::Rgba,
        }
    }
}

/// An image in memory: rows from the top down, with no padding. It owns its samples, unless it is a [`PixelView`].
///
/// It converts to and from the types of the `image` crate:
///
/// ```
/// use crosshatch::{PixelBuffer, PixelFormat, PixelView, Size};
///
/// let image = image::RgbImage::from_pixel(4, 3, image::Rgb([200, 100, 0]));
/// let view = PixelView::from(&image);
/// assert_eq!((view.size(), view.format()), (Size::new(4, 3), PixelFormat::Rgb24));
///
/// let buffer = PixelBuffer::new(Size::new(4, 3), PixelFormat::Rgb24, view.samples().to_vec())?;
/// assert_eq!(image::DynamicImage::from(buffer).into_rgb8(), image);
/// # Ok::<(), crosshatch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelBuffer<Samples = Vec<u8>> {
    size: Size,
    format: PixelFormat,
    samples: Samples,
}

/// A [`PixelBuffer`] that borrows its samples.
pub type PixelView<'a> = PixelBuffer<&'a [u8]>;

impl<Samples: AsRef<[u8]>> PixelBuffer<Samples> {
    /// Fails if `size` is empty, or the length of `samples` does not match `size` and `format`.
    pub fn new(size: Size, format: PixelFormat, samples: Samples) -> Result<Self> {
        let expected_length =
            size.validate(u64::MAX)?.pixel_count().saturating_mul(format.channels().count());
        let length = samples.as_ref().len();
        if length != expected_length {
            let message = format!(
                "`samples` has {length} bytes, expected {expected_length} for {size} {format:?}"
            );
            return Err(Error::usage(message));
        }
        Ok(Self { size, format, samples })
    }

    /// The width and the height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The layout of each pixel.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// The bytes of all the rows.
    pub fn samples(&self) -> &[u8] {
        self.samples.as_ref()
    }

    /// Returns the storage of the samples.
    pub fn into_samples(self) -> Samples {
        self.samples
    }

    /// Borrows the buffer.
    pub fn as_view(&self) -> PixelView<'_> {
        PixelBuffer { size: self.size, format: self.format, samples: self.samples() }
    }

    pub(crate) fn build_header(&self) -> Header {
        Header::new(self.size, self.format.channels(), SampleType::U8)
    }
}

macro_rules! impl_view_from_image {
    ($($image:ty => $format:ident),*) => {$(
        impl<'a> From<&'a $image> for PixelView<'a> {
            fn from(image: &'a $image) -> Self {
                let size = Size::from_u32(image.width(), image.height());
                let format = PixelFormat::$format;
                // The `image` crate allows storage that is longer than the pixels.
                Self { size, format, samples: &image.as_raw()[..size.pixel_count() * format.channels().count()] }
            }
        }
    )*};
}
impl_view_from_image!(GrayImage => Gray, RgbImage => Rgb24, RgbaImage => Rgba);

/// Deeper samples are reduced to 8 bits, and gray with alpha becomes RGBA.
impl From<DynamicImage> for PixelBuffer {
    #[inline]
    fn from(image: DynamicImage) -> Self {
        let size = Size::from_u32(image.width(), image.height());
        let (format, mut samples) = if image.has_alpha() {
            (PixelFormat::Rgba, image.into_rgba8().into_raw())
        } else if image.color().has_color() {
            (PixelFormat::Rgb24, image.into_rgb8().into_raw())
        } else {
            (PixelFormat::Gray, image.into_luma8().into_raw())
        };
        samples.truncate(size.pixel_count() * format.channels().count());
        Self { size, format, samples }
    }
}

impl From<PixelBuffer> for DynamicImage {
    fn from(PixelBuffer { size, format, samples }: PixelBuffer) -> Self {
        let (width, height) = (size.width as u32, size.height as u32);
        let image = match format {
            PixelFormat::Gray => GrayImage::from_raw(width, height, samples).map(Self::from),
            PixelFormat::Rgb24 => RgbImage::from_raw(width, height, samples).map(Self::from),
            PixelFormat::Rgba => RgbaImage::from_raw(width, height, samples).map(Self::from),
        };
        image.expect("the length of `samples` was validated on construction")
    }
}

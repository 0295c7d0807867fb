//! The properties of an image that are known before its pixels are decoded.

use super::{Animation, Channels, Density, Profile, SampleType};
use crate::geometry::Size;

#[derive(Clone)]
pub(crate) struct Header {
    pub size: Size,
    pub channels: Channels,
    pub sample_type: SampleType,
    /// Whether the color samples are premultiplied by alpha.
    pub premultiplied: bool,
    pub profile: Profile,
    /// Whether the file has an ICC profile that `profile` does not reflect.
    pub has_unusable_icc: bool,
    pub density: Option<Density>,
    pub animation: Option<Animation>,
    /// The layer names of an EXR, if it is ambiguous which layer to use as a render pass. Otherwise empty.
    pub ambiguous_layer_names: Vec<String>,
    /// The estimated peak memory of the decoder, excluding the decoded frame.
    pub decoder_bytes: usize,
    /// The estimated peak memory of reading the extra channels.
    pub extra_channel_bytes: usize,
}

impl Header {
    /// Describes a still image with straight alpha. Integer samples are sRGB, and float samples are linear.
    pub fn new(size: Size, channels: Channels, sample_type: SampleType) -> Self {
        let profile = if sample_type.is_float() { Profile::Linear } else { Profile::Srgb };
        Self {
            size,
            channels,
            sample_type,
            premultiplied: false,
            profile,
            has_unusable_icc: false,
            density: None,
            animation: None,
            ambiguous_layer_names: Vec::new(),
            decoder_bytes: 0,
            extra_channel_bytes: 0,
        }
    }

    /// Sets `profile` from an embedded ICC profile. As in viewers, an unusable one is skipped. An empty slice means
    /// a profile that could not be extracted from the file.
    pub fn set_icc(&mut self, icc: Option<&[u8]>) {
        let Some(icc) = icc else { return };
        match Profile::from_icc(icc, self.channels) {
            Some(profile) if self.sample_type.is_float() => {
                self.profile = profile.into_float_profile()
            }
            Some(profile) => self.profile = profile,
            // Converters often leave an sRGB profile on a gray image. Ignoring that one changes nothing.
            None => {
                self.has_unusable_icc =
                    self.channels.color_count() == 4 || !Profile::has_srgb_curves(icc)
            }
        }
    }

    pub fn transpose(&mut self) {
        self.size = Size::new(self.size.height, self.size.width);
        if let Some(density) = &mut self.density {
            density.pixels.reverse();
        }
    }

    pub fn frame_count(&self) -> u32 {
        self.animation.map_or(1, |animation| animation.frame_count)
    }

    pub fn pixel_bytes(&self) -> usize {
        self.channels.count() * self.sample_type.byte_count()
    }

    pub fn row_bytes(&self) -> usize {
        self.size.width * self.pixel_bytes()
    }

    pub fn frame_bytes(&self) -> usize {
        self.size.pixel_count().saturating_mul(self.pixel_bytes())
    }
}

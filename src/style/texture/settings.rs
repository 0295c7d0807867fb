//! The settings of `texture`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::renderer::TextureRenderer;
use crate::error::{Error, Result, validate_range};
use crate::options::{LookOptions, Repeat, omit_default};
use crate::raster::{ContentKind, ImageBuffer};
use crate::style::interface::{StyleDescriptor, StyleRenderer, StyleSettings};

const DESCRIPTOR: StyleDescriptor = StyleDescriptor {
    name: "texture",
    summary: "A cross-fade of light, medium and heavy pencil textures",
    option_names: &[&["textures", "repeat", "uv_map"]],
    revision: 2,
    content: ContentKind::ContinuousTone,
    applies_light: true,
    supports_plates: false,
    supports_paths: false,
    self_test_checksums: &[0xf42781e2de704295, 0xa87117ad9c07ddaf],
};

const REPEAT_COUNT_RANGE: RangeInclusive<f64> = 0.01..=10_000.0;

/// The settings of [`Style::Texture`](crate::Style::Texture).
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Texture {
    /// The light, medium and heavy texture, each tileable. The default is the built-in pencil textures.
    #[serde(skip)]
    pub textures: Option<[PathBuf; 3]>,
    /// The number of tiles across the frame, or in one unit of the UV pass.
    pub repeat: Repeat,
    /// A pass of texture coordinates, with u in red and v in green, that maps the textures onto surfaces.
    #[serde(skip)]
    pub uv_map: Option<PathBuf>,
}

impl StyleSettings for Texture {
    fn descriptor(&self) -> &'static StyleDescriptor {
        &DESCRIPTOR
    }

    fn read_options(&mut self, options: &LookOptions) -> Result<()> {
        self.textures = options.textures.clone().map(TryInto::try_into).transpose().map_err(
            |paths: Vec<_>| {
                let message = format!(
                    "`textures` needs 3 files (light, medium and heavy), got {}",
                    paths.len()
                );
                Error::usage(message).with_parameters(["textures"])
            },
        )?;
        self.repeat = options.repeat.unwrap_or(self.repeat);
        self.uv_map = options.uv_map.clone();
        Ok(())
    }

    fn write_options(&self, options: &mut LookOptions) {
        options.textures = self.textures.clone().map(Vec::from);
        options.repeat = omit_default(self.repeat, Repeat::default());
        options.uv_map = self.uv_map.clone();
    }

    fn validate(&self) -> Result<()> {
        let mut counts = [self.repeat.across].into_iter().chain(self.repeat.down);
        counts.try_for_each(|count| validate_range("repeat", count, REPEAT_COUNT_RANGE))
    }

    fn create_renderer(&self, textures: Vec<ImageBuffer>) -> Result<StyleRenderer> {
        Ok(StyleRenderer::Pattern(Box::new(TextureRenderer::new(textures, self.repeat)?)))
    }
}

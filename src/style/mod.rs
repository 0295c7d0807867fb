//! The registry of styles. Each style is a directory with its settings, its scene and its CPU kernel.

mod engrave;
mod handover;
mod interface;
mod lines;
mod pen;
mod stroke_options;
mod texture;
mod wave;

pub use engrave::Engrave;
pub(crate) use interface::{
    InkScenes, SceneBuilder, SceneBuilderChain, StrokeFrame, StyleDescriptor, StyleRenderer,
};
pub use lines::Lines;
pub use pen::Pen;
pub use texture::Texture;

use crate::error::{Error, Result};
use crate::options::LookOptions;
use interface::StyleSettings;

/// A hatching algorithm, with its settings.
#[derive(Clone, Debug, serde::Serialize)]
pub enum Style {
    /// Four sets of diagonals, each drawn below a luminance threshold.
    Lines(Lines),
    /// A cross-fade of three hatch textures.
    Texture(Texture),
    /// Antialiased strokes that widen with darkness and follow the form.
    Engrave(Engrave),
    /// Pen and ink: outlines and layers of hatching, all of one nib.
    Pen(Pen),
}

impl Default for Style {
    fn default() -> Self {
        Self::Lines(Lines::default())
    }
}

impl Style {
    /// Returns every style with its default settings.
    pub fn list_defaults() -> Vec<Self> {
        vec![
            Self::Lines(Lines::default()),
            Self::Texture(Texture::default()),
            Self::Engrave(Engrave::default()),
            Self::Pen(Pen::default()),
        ]
    }

    pub(crate) fn settings(&self) -> &dyn StyleSettings {
        match self {
            Self::Lines(settings) => settings,
            Self::Texture(settings) => settings,
            Self::Engrave(settings) => settings,
            Self::Pen(settings) => settings,
        }
    }

    pub(crate) fn settings_mut(&mut self) -> &mut dyn StyleSettings {
        match self {
            Self::Lines(settings) => settings,
            Self::Texture(settings) => settings,
            Self::Engrave(settings) => settings,
            Self::Pen(settings) => settings,
        }
    }

    /// The value of the option `style` that selects this style.
    pub fn name(&self) -> &'static str {
        self.descriptor().name
    }

    /// One line that describes this style.
    pub fn summary(&self) -> &'static str {
        self.descriptor().summary
    }

    pub(crate) fn descriptor(&self) -> &'static StyleDescriptor {
        self.settings().descriptor()
    }

    /// Returns the style `name` with its default settings.
    pub(crate) fn from_name(name: &str) -> Result<Self> {
        Self::list_defaults().into_iter().find(|style| style.name() == name).ok_or_else(|| {
            let message = format!(
                "invalid value '{name}' for `style`: expected {}",
                Self::format_names(|_| true)
            );
            Error::usage(message).with_parameters(["style"])
        })
    }

    /// Fails if `options` has an option of another style.
    pub(crate) fn from_options(options: &LookOptions) -> Result<Self> {
        let mut style = options.style.as_deref().map_or(Ok(Self::default()), Self::from_name)?;
        for &name in LookOptions::NAMES.iter().filter(|name| options.contains(name)) {
            let suffix =
                if name == "track" && options.track == Some(false) { " = false" } else { "" };
            style.validate_option_with_suffix(name, suffix)?;
        }
        style.settings_mut().read_options(options)?;
        Ok(style)
    }

    pub(crate) fn to_options(&self) -> LookOptions {
        let mut options = LookOptions { style: Some(self.name().into()), ..LookOptions::default() };
        self.settings().write_options(&mut options);
        options
    }

    /// Returns whether the option `name` is this style's, or is not specific to any style.
    pub(crate) fn accepts_option(&self, name: &str) -> bool {
        let has_option = |style: &Self| style.descriptor().has_option(name);
        has_option(self) || !Self::list_defaults().iter().any(has_option)
    }

    /// Fails unless this style accepts the option `name`.
    pub(crate) fn validate_option(&self, name: &'static str) -> Result<()> {
        self.validate_option_with_suffix(name, "")
    }

    fn validate_option_with_suffix(&self, name: &'static str, suffix: &str) -> Result<()> {
        if self.accepts_option(name) {
            return Ok(());
        }
        let owners = Self::format_names(|descriptor| descriptor.has_option(name));
        let message = format!(
            "`{name}`{suffix} belongs to `style` {owners}, and the style is {}",
            self.name()
        );
        Err(Error::usage(message).with_parameters([name, "style"]))
    }

    /// Returns the names of the styles that match `filter`, as in `lines, engrave or pen`.
    pub(crate) fn format_names(filter: impl Fn(&StyleDescriptor) -> bool) -> String {
        let styles = Self::list_defaults();
        let names: Vec<_> =
            styles.iter().filter(|style| filter(style.descriptor())).map(Self::name).collect();
        match names.split_last() {
            Some((last, others @ [_, ..])) => format!("{} or {last}", others.join(", ")),
            _ => names.concat(),
        }
    }
}

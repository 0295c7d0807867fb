//! The file formats of still outputs.

use std::path::Path;

use crate::render::Geometry;

/// The format of an output file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum FileFormat {
    /// Pixels
    #[default]
    Png,
    /// Paths, for plotters, lasers and print
    Svg,
}

impl FileFormat {
    /// Returns the format for the extension of `path`, ignoring case.
    pub(crate) fn from_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        if extension.eq_ignore_ascii_case("apng") {
            return Some(Self::Png);
        }
        [Self::Png, Self::Svg]
            .into_iter()
            .find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }

    pub(crate) fn to_geometry(self) -> Geometry {
        match self {
            Self::Png => Geometry::Raster,
            Self::Svg => Geometry::Vector,
        }
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Svg => "svg",
        }
    }
}

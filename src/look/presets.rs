//! Creates looks from the built-in presets and from TOML text.

use std::ffi::OsStr;

use super::{Look, parse_toml};
use crate::error::{Error, Result, reject_if};
use crate::options::{LookOptions, Options};

macro_rules! include_looks {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../looks/", $name, ".toml")))),*]
    };
}

/// Each name and its TOML, whose first line is a comment that describes the look.
const BUILT_IN_LOOKS: [(&str, &str); 11] = include_looks!(
    "portrait" "architecture" "sketch" "comic" "chalk" "plotter"
    "banknote" "woodcut" "scratchboard" "blueprint" "riso"
);

/// Returns the TOML of the built-in look `name`, which is case-insensitive.
pub(crate) fn find_built_in(name: &OsStr) -> Option<&'static str> {
    BUILT_IN_LOOKS
        .into_iter()
        .find(|(known, _)| name.eq_ignore_ascii_case(known))
        .map(|(_, text)| text)
}

impl Options {
    /// The name of each built-in look, and a line that describes it.
    pub fn built_in() -> impl Iterator<Item = (&'static str, &'static str)> {
        BUILT_IN_LOOKS.into_iter().map(|(name, text)| {
            (name, text.lines().next().unwrap_or_default().trim_start_matches("# "))
        })
    }
}

impl LookOptions {
    /// Returns the options of the built-in look `name`.
    pub fn from_name(name: &str) -> Result<Self> {
        let text = find_built_in(name.as_ref()).ok_or_else(|| {
            let names = BUILT_IN_LOOKS.map(|(name, _)| name).join(", ");
            Error::usage(format!("unknown look '{name}'; expected one of {names}"))
        })?;
        Self::from_toml(text)
    }

    /// Parses the text of a look file. Its relative paths start from the current directory.
    pub fn from_toml(text: &str) -> Result<Self> {
        parse_toml(text)?.try_into()
    }
}

impl Look {
    /// Returns the built-in look `name`.
    ///
    /// ```
    /// let look = crosshatch::Look::from_name("plotter")?;
    /// assert_eq!(look.page, Some("A4".parse()?));
    /// # Ok::<(), crosshatch::Error>(())
    /// ```
    pub fn from_name(name: &str) -> Result<Self> {
        LookOptions::from_name(name)?.resolve()
    }

    /// Parses the text of a look file. Its relative paths start from the current directory.
    ///
    /// It fails if the text sets `dpi`, which is not part of a `Look`. Use [`LookOptions::from_toml`] for that.
    ///
    /// ```
    /// let look = crosshatch::Look::from_toml("style = 'engrave'\ngamma = 1.2")?;
    /// assert_eq!(look.gamma, 1.2);
    /// # Ok::<(), crosshatch::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self> {
        let options = LookOptions::from_toml(text)?.merge(LookOptions::default())?;
        let message =
            "`dpi` belongs to Settings, not to Look; parse this text with LookOptions::from_toml";
        reject_if(options.dpi.is_some(), &["dpi"], message)?;
        options.resolve()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_look_round_trips_through_its_record() {
        for (name, _) in Options::built_in() {
            let record = Look::from_name(name).unwrap().to_record(None);
            let parsed = LookOptions::try_from(record.clone()).unwrap().resolve().unwrap();
            assert_eq!(parsed.to_record(None), record, "{name}");
        }
    }

    #[test]
    fn from_toml_rejects_dpi_instead_of_dropping_it() {
        assert_eq!(Look::from_toml("dpi = 600").unwrap_err().parameters(), ["dpi"]);
    }
}

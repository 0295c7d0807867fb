//! Reads the options of a look from a name, a TOML file or an earlier output.

use std::path::Path;

use crate::decode::{Input, has_image_extension};
use crate::encode::{Container, stamp};
use crate::error::{Error, Result, WithPath, printable};
use crate::look::{find_built_in, parse_toml};
use crate::options::Options;

const MAX_FILE_BYTES: u64 = 1 << 16;

impl Options {
    /// Reads a built-in look, a TOML file, or the record in an output. The keys and the values are not validated.
    pub fn read(name: &Path) -> Result<Self> {
        if let Some(text) = find_built_in(name.as_os_str()) {
            return parse_toml(text);
        }
        if name.extension().is_none() && name.iter().count() == 1 && !name.exists() {
            let toml_path = name.with_extension("toml");
            let suggestion = if toml_path.exists() {
                printable(toml_path.display())
            } else {
                Self::built_in().map(|(name, _)| name).collect::<Vec<_>>().join(", ")
            };
            return Err(Error::usage(format!("there is no such look or file; try {suggestion}")))
                .with_path(name);
        }
        Self::from_file(&Input::open(name)?).with_path(name)
    }

    /// Returns the look that the output `input` records.
    pub(crate) fn recorded_in(input: &Input) -> Option<Self> {
        Self::from_record(&stamp::read_look(input)?)
    }

    fn from_file(input: &Input) -> Result<Self> {
        if let Some(recorded) = Self::recorded_in(input) {
            Ok(recorded)
        } else if stamp::has_stamp(input) {
            Err(Error::format(
                "this output records no look: it is a diff, or from crosshatch 0.1.0",
            ))
        } else if has_image_extension(input.name()) || Container::of(input.name()).is_some() {
            Err(Error::format(
                "this records no look; crosshatch did not write it, or it has been saved again",
            ))
        } else if input.get_byte_count()? > MAX_FILE_BYTES {
            Err(Error::format("this is too big for a look file, which may have 64 kB"))
        } else {
            parse_toml(&encoding_rs::UTF_8.decode(&input.to_vec()?).0)
        }
    }
}

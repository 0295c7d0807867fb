//! Converts the value of one option to and from JSON, the form that look files and output records share.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::Value;

use super::{AlphaMode, Ink, Length, Levels, Luminance, NumberList, Page, Paper, Repeat};
use crate::error::{Error, Result};

/// Returns the stored form of a path.
pub(super) type PathFormatter<'a> = &'a dyn Fn(&Path) -> Value;

pub(super) trait OptionValue: Sized {
    /// Parses the elements of an array, or a single value. Relative paths start from `directory`.
    fn from_elements(elements: &[String], directory: &Path) -> Result<Self>;

    fn to_json(&self, format_path: PathFormatter) -> Value;
}

/// A value with one text form. In a file, an array stands for its elements joined with commas.
trait TextValue: Display + FromStr<Err: Display> {}

impl TextValue for bool {}
impl TextValue for u32 {}
impl TextValue for u64 {}
impl TextValue for f32 {}
impl TextValue for f64 {}
impl TextValue for String {}
impl TextValue for AlphaMode {}
impl TextValue for Length {}
impl TextValue for Levels {}
impl TextValue for Luminance {}
impl TextValue for Page {}
impl TextValue for Paper {}
impl TextValue for Repeat {}
impl<T: Display + FromStr, const N: usize> TextValue for NumberList<T, N> {}

impl<T: TextValue> OptionValue for T {
    fn from_elements(elements: &[String], _: &Path) -> Result<Self> {
        elements.join(",").parse().map_err(Error::usage)
    }

    fn to_json(&self, _: PathFormatter) -> Value {
        let text = self.to_string();
        // A seed above `i64::MAX` stays a string, since TOML has no such integer.
        let is_toml_scalar = |value: &Value| value.is_boolean() || value.is_i64() || value.is_f64();
        text.parse().ok().filter(is_toml_scalar).unwrap_or(text.into())
    }
}

impl OptionValue for Vec<Ink> {
    fn from_elements(elements: &[String], _: &Path) -> Result<Self> {
        elements.iter().map(|text| text.parse()).collect()
    }

    fn to_json(&self, _: PathFormatter) -> Value {
        match self[..] {
            [ink] => ink.to_string().into(),
            _ => self.iter().map(Ink::to_string).collect(),
        }
    }
}

impl OptionValue for PathBuf {
    fn from_elements(elements: &[String], directory: &Path) -> Result<Self> {
        match elements {
            [path] if !path.is_empty() => Ok(directory.join(path)),
            _ => Err(Error::usage("expected one path")),
        }
    }

    fn to_json(&self, format_path: PathFormatter) -> Value {
        format_path(self)
    }
}

impl OptionValue for Vec<PathBuf> {
    fn from_elements(elements: &[String], directory: &Path) -> Result<Self> {
        Ok(elements.iter().map(|path| directory.join(path)).collect())
    }

    fn to_json(&self, format_path: PathFormatter) -> Value {
        self.iter().map(|path| format_path(path)).collect()
    }
}

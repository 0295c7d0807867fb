//! The small value types of options, with their text forms.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result};

/// The input levels that map to black and white. Parses from `20,235` or `auto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Levels {
    /// The black point and the white point, from 0 to 255.
    Fixed([u8; 2]),
    /// Measured on the first frame of each shot.
    Auto,
}

impl Default for Levels {
    fn default() -> Self {
        Self::Fixed([0, 255])
    }
}

impl Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(points) => NumberList(*points).fmt(f),
            Self::Auto => f.write_str("auto"),
        }
    }
}

impl FromStr for Levels {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        text.parse()
            .map(|NumberList(points)| Self::Fixed(points))
            .map_err(|_| Error::usage("expected auto, or two levels from 0 to 255, such as 20,235"))
    }
}

/// Exactly `N` numbers. Parses from a comma-separated list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NumberList<T, const N: usize>(pub [T; N]);

impl<T: Display, const N: usize> Display for NumberList<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.each_ref().map(T::to_string).join(","))
    }
}

impl<T: FromStr, const N: usize> FromStr for NumberList<T, N> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Option<Vec<T>> =
            text.split(',').map(|number| number.trim().parse().ok()).collect();
        numbers
            .and_then(|numbers| numbers.try_into().ok())
            .map(Self)
            .ok_or_else(|| Error::usage(format!("expected {N} numbers with commas between them")))
    }
}

/// How the style `lines` measures the luminance of a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Luminance {
    /// The length of the RGB vector: white is 1.73
    Length,
    /// Rec. 709 luma: white is 1
    Rec709,
}

/// What happens to the transparency of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum AlphaMode {
    /// Keep the input's alpha
    Keep,
    /// Leave bare paper where the input is transparent, and write an opaque image
    Flatten,
}

/// Implements `Display` and `FromStr` for an enum of two keywords.
macro_rules! impl_keywords {
    ($type:ty: $first:ident = $first_text:literal, $second:ident = $second_text:literal) => {
        impl Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    Self::$first => $first_text,
                    Self::$second => $second_text,
                })
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $first_text => Ok(Self::$first),
                    $second_text => Ok(Self::$second),
                    _ => Err(Error::usage(concat!("expected ", $first_text, " or ", $second_text))),
                }
            }
        }
    };
}
impl_keywords!(Luminance: Length = "length", Rec709 = "rec709");
impl_keywords!(AlphaMode: Keep = "keep", Flatten = "flatten");

/// How often textures repeat. Parses from `4` or `4x3`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Repeat {
    /// The number of tiles in the width of the image.
    pub across: f64,
    /// The number of tiles in its height. `None` keeps the aspect ratio of the light texture.
    pub down: Option<f64>,
}

impl Default for Repeat {
    fn default() -> Self {
        Self { across: 4.0, down: None }
    }
}

impl Display for Repeat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.across)?;
        self.down.map_or(Ok(()), |down| write!(f, "x{down}"))
    }
}

impl FromStr for Repeat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse_count = |text: &str| {
            text.parse().map_err(|_| Error::usage("expected N or NxM, such as 4 or 4x3"))
        };
        Ok(match text.split_once(['x', 'X']) {
            Some((across, down)) => {
                Self { across: parse_count(across)?, down: Some(parse_count(down)?) }
            }
            None => Self { across: parse_count(text)?, down: None },
        })
    }
}

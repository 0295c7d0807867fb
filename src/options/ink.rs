//! Ink and paper colours: parsing, formatting, print order and blend mode.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result};

/// The colour of the strokes. Parses from a CSS colour, `source` or `cmyk`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Ink {
    /// An sRGB colour.
    Colour([u8; 3]),
    /// The input's colour at each pixel.
    Source,
    /// Overprinting inks that the image is separated into. [`Ink::together`] constructs this variant.
    Several(Inks),
}

/// A set of two to six distinct ink colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Inks {
    /// The first `count` are used, sorted from lightest to darkest.
    colours: [[u8; 3]; MAX_INK_COUNT],
    count: usize,
}

pub(crate) const MAX_INK_COUNT: usize = 6;

/// The process inks, as they print on coated paper.
const CMYK: [(&str, [u8; 3]); 4] = [
    ("cyan", [0, 174, 239]),
    ("magenta", [236, 0, 140]),
    ("yellow", [255, 242, 0]),
    ("black", [0, 0, 0]),
];

/// The assumed average color of `Ink::Source`.
const MID_GRAY: [u8; 3] = [128; 3];

/// The sum of the weights in `compute_luma`.
const LUMA_SCALE: u32 = 10_000;

/// Returns the BT.709 luma, from 0 to `255 * LUMA_SCALE`.
fn compute_luma([r, g, b]: [u8; 3]) -> u32 {
    2126 * u32::from(r) + 7152 * u32::from(g) + 722 * u32::from(b)
}

impl Ink {
    /// Combines `inks`, whose order does not matter. A single ink is returned unchanged.
    ///
    /// Fails if a colour is repeated, if there are none or more than six, or if [`Ink::Source`] is one of several.
    pub fn together(inks: &[Self]) -> Result<Self> {
        if let [ink] = inks {
            return Ok(*ink);
        } else if inks.contains(&Self::Source) {
            return Err(
                Error::usage("`ink` source cannot go with another ink").with_parameters(["ink"])
            );
        }
        let mut colors: Vec<_> = inks.iter().flat_map(|ink| ink.list_colors()).collect();
        colors.sort_by_key(|&color| (!compute_luma(color), color));
        if let Some(pair) = colors.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::usage(format!(
                "the ink {} is given twice",
                format_color_name(pair[0])
            )));
        } else if colors.is_empty() {
            return Err(Error::usage("`ink` needs at least one colour").with_parameters(["ink"]));
        } else if colors.len() > MAX_INK_COUNT {
            return Err(Error::usage(format!(
                "too many inks: got {}, maximum is {MAX_INK_COUNT}",
                colors.len()
            )));
        }
        let colours = std::array::from_fn(|index| colors.get(index).copied().unwrap_or_default());
        Ok(Self::Several(Inks { colours, count: colors.len() }))
    }

    /// The inverse of [`Ink::together`]. `cmyk` stays one value.
    pub(crate) fn split(self) -> Vec<Self> {
        match self {
            Self::Several(_) if !self.is_cmyk() => {
                self.list_colors().into_iter().map(Self::Colour).collect()
            }
            _ => vec![self],
        }
    }

    fn is_cmyk(self) -> bool {
        "cmyk".parse().ok() == Some(self)
    }

    pub(crate) fn list_colors(self) -> Vec<[u8; 3]> {
        match self {
            Self::Colour(color) => vec![color],
            Self::Source => vec![MID_GRAY],
            Self::Several(Inks { colours, count }) => colours[..count].into(),
        }
    }

    /// Returns whether the mean luma of the inks exceeds that of `paper`.
    pub(crate) fn is_light_on(self, paper: Paper) -> bool {
        let colors = self.list_colors();
        let sum: u32 = colors.iter().copied().map(compute_luma).sum();
        sum > compute_luma(paper.to_rgb()) * colors.len() as u32
    }

    /// Returns the colors in print order: lightest first, or darkest first if the inks are lighter than `paper`.
    pub(crate) fn list_colors_in_print_order(self, paper: Paper) -> Vec<[u8; 3]> {
        let mut colors = self.list_colors();
        if self.is_light_on(paper) {
            colors.reverse();
        }
        colors
    }
}

/// An ink's color and its blend mode.
#[derive(Clone, Copy)]
pub(crate) struct InkBlend {
    pub color: [u8; 3],
    /// Selects the screen blend mode, for an ink that is lighter than the paper. Otherwise the mode is multiply.
    pub lightens: bool,
}

impl InkBlend {
    /// Unless `are_inks_light`, an ink that is only slightly lighter than `paper` and darker in some channel, such
    /// as yellow on buff, is treated as transparent and multiplies like the other inks.
    pub fn new(color: [u8; 3], paper: Paper, are_inks_light: bool) -> Self {
        const MAX_TRANSPARENT_LUMA_EXCESS: u32 = 75 * LUMA_SCALE;
        let paper = paper.to_rgb();
        let is_lighter_in_every_channel = (0..3).all(|channel| color[channel] >= paper[channel]);
        let margin = if are_inks_light || is_lighter_in_every_channel {
            0
        } else {
            MAX_TRANSPARENT_LUMA_EXCESS
        };
        Self { color, lightens: compute_luma(color) > compute_luma(paper) + margin }
    }

    /// Returns the equivalent blend on the negative image.
    pub fn invert(self) -> Self {
        Self { color: self.color.map(|level| !level), lightens: !self.lightens }
    }
}

/// Returns the process ink name or the CSS name of `color`, or else its six hexadecimal digits.
pub(crate) fn format_color_name(color @ [r, g, b]: [u8; 3]) -> String {
    /// CSS also calls these aqua and fuchsia.
    const SYNONYMS: [(&str, [u8; 3]); 2] = [("cyan", [0, 255, 255]), ("magenta", [255, 0, 255])];
    let process_name =
        CMYK.iter().chain(&SYNONYMS).find(|(_, ink)| *ink == color).map(|(name, _)| *name);
    let color_name =
        process_name.or_else(|| csscolorparser::Color::from_rgba8(r, g, b, 255).name());
    color_name.map_or_else(|| format!("{r:02x}{g:02x}{b:02x}"), Into::into)
}

/// Returns whether `text` is what [`name`] returns for some color.
pub(crate) fn is_color_name(text: &str) -> bool {
    csscolorparser::parse(text).is_ok_and(|color| {
        let [red, green, blue, _] = color.to_rgba8();
        format_color_name([red, green, blue]) == text
    })
}

pub(crate) fn format_hex([r, g, b]: [u8; 3]) -> String {
    format!("#{r:02x}{g:02x}{b:02x}")
}

/// Returns the CSS name of `color` if that parses back to the same value, otherwise `#rrggbb`.
fn format_css(color: [u8; 3]) -> String {
    let name = Some(format_color_name(color))
        .filter(|name| name.bytes().any(|byte| !byte.is_ascii_hexdigit()));
    let is_exact = |name: &String| parse_opaque_color(name, "").ok() == Some(color);
    name.filter(is_exact).unwrap_or_else(|| format_hex(color))
}

impl Display for Ink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source => f.write_str("source"),
            _ if self.is_cmyk() => f.write_str("cmyk"),
            _ => {
                let names: Vec<_> = self.list_colors().into_iter().map(format_css).collect();
                f.write_str(&names.join(" and "))
            }
        }
    }
}

impl FromStr for Ink {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.to_lowercase() {
            "source" => Ok(Self::Source),
            "cmyk" => Self::together(&CMYK.map(|(_, color)| Self::Colour(color))),
            _ => parse_opaque_color(text, "source or cmyk").map(Self::Colour),
        }
    }
}

/// The colour between the strokes. Parses from a CSS colour or `transparent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Paper {
    /// An sRGB colour.
    Colour([u8; 3]),
    /// No paper: the strokes alone, as an overlay.
    Transparent,
}

impl Paper {
    /// Returns white for transparent paper.
    pub(crate) fn to_rgb(self) -> [u8; 3] {
        if let Self::Colour(color) = self { color } else { [255; 3] }
    }
}

impl Display for Paper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Colour(color) => f.write_str(&format_css(color)),
            Self::Transparent => f.write_str("transparent"),
        }
    }
}

impl FromStr for Paper {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match csscolorparser::parse(text).map(|color| color.to_rgba8()) {
            Ok([.., 0]) => Ok(Self::Transparent),
            _ => parse_opaque_color(text, "transparent").map(Self::Colour),
        }
    }
}

/// The error lists `alternatives`, which are the keywords that the caller also accepts.
fn parse_opaque_color(text: &str, alternatives: &str) -> Result<[u8; 3]> {
    match csscolorparser::parse(text).map(|color| color.to_rgba8()) {
        Ok([r, g, b, 255]) => Ok([r, g, b]),
        _ => Err(Error::usage(format!(
            "expected an opaque CSS colour, such as navy or '#203040', or {alternatives}"
        ))),
    }
}

//! Declares each option of a look, once, for the command line, look files and the records in outputs.

use std::any::Any;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::codec::{OptionValue, PathFormatter};
use super::{AlphaMode, Ink, Length, Levels, Luminance, NumberList, Options, Page, Paper, Repeat};
use crate::error::{Error, Result};

/// Declares [`LookOptions`], and the operations that apply to each of its fields alike. A field's doc comment is its
/// `--help` text, and its name in kebab case is its flag and its key in a file.
macro_rules! declare_options {
    ($($(#[doc = $help:literal])* #[arg $flag:tt] $name:ident: Option<$type:ty>,)*) => {
        /// The options of a look as a user gives them, on the command line or in a file. `None` is not given.
        ///
        /// [`merge`](Self::merge) combines two of them, and [`resolve`](Self::resolve) validates one and fills in the
        /// defaults.
        ///
        /// ```
        /// use crosshatch::{LookOptions, Style};
        ///
        /// let mut overrides = LookOptions::default();
        /// overrides.flow = Some(0.9);
        /// let look = LookOptions::from_name("sketch")?.merge(overrides)?.resolve()?;
        /// assert!(matches!(look.style, Style::Pen(pen) if pen.flow == 0.9));
        /// # Ok::<(), crosshatch::Error>(())
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(into = "Options", try_from = "Options")]
        #[cfg_attr(feature = "cli", derive(clap::Args))]
        #[cfg_attr(feature = "cli", command(next_help_heading = "Any style", about = None, long_about = None))]
        #[non_exhaustive]
        #[allow(rustdoc::broken_intra_doc_links, reason = "the help text has `[default: ...]`")]
        pub struct LookOptions {
            $(
                $(#[doc = $help])*
                #[cfg_attr(feature = "cli", arg $flag)]
                pub $name: Option<$type>,
            )*
        }

        impl LookOptions {
            /// The names of the fields.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Returns whether the field `name` is set.
            pub fn contains(&self, name: &str) -> bool {
                match name {
                    $(stringify!($name) => self.$name.is_some(),)*
                    _ => false,
                }
            }

            /// Returns the value of each field of type [`Length`] that is set.
            pub(crate) fn list_lengths(&self) -> impl Iterator<Item = Length> {
                let fields: [&dyn Any; _] = [$(&self.$name),*];
                fields.into_iter().filter_map(|field| *field.downcast_ref::<Option<Length>>()?)
            }

            /// Takes each field from `self` if it is set, and otherwise from `base` if `inherits` its name.
            pub(crate) fn inherit(self, base: Self, inherits: impl Fn(&str) -> bool) -> Self {
                Self { $($name: self.$name.or(base.$name.filter(|_| inherits(stringify!($name)))),)* }
            }

            /// Returns the stored form, in which `format_path` gives the value of each path.
            pub(crate) fn to_stored(&self, format_path: PathFormatter) -> Options {
                let values = [$(self.$name.as_ref().map(|value| value.to_json(format_path))),*];
                let keys = Self::NAMES.iter().map(|name| format_key(name));
                Options(keys.zip(values).filter_map(|(key, value)| Some((key, value?))).collect())
            }

            fn parse_field(&mut self, name: &str, elements: &[String], directory: &Path) -> Result<()> {
                match name {
                    $(stringify!($name) => self.$name = Some(OptionValue::from_elements(elements, directory)?),)*
                    _ => unreachable!("{name} is not in `NAMES`"),
                }
                Ok(())
            }
        }
    };
}

declare_options! {
    /// How to hatch [default: lines]
    #[arg(long)]
    style: Option<String>,
    /// A CSS colour, or the input's own; for engrave and pen, cmyk or up to six of --ink [default: black]
    #[arg(long, value_name = "COLOR|source|cmyk")]
    ink: Option<Vec<Ink>>,
    /// A CSS colour, or transparent for an overlay [default: white]
    #[arg(long, value_name = "COLOR|transparent")]
    paper: Option<Paper>,
    /// Give a negative: dark ink on the light parts, or light ink on the dark ones
    #[arg(long, value_name = "false", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    invert: Option<bool>,
    /// What to do with transparency [default: keep]
    #[arg(long, value_enum, value_name = "HOW")]
    alpha: Option<AlphaMode>,
    /// Raise or lower the input's exposure, before clipping [default: 0]
    #[arg(long, value_name = "STOPS", allow_hyphen_values = true)]
    exposure: Option<f64>,
    /// The input's black and white points, from 0 to 255; auto measures them once for each shot
    #[arg(long, value_name = "BLACK,WHITE|auto", allow_hyphen_values = true)]
    levels: Option<Levels>,
    /// A pass that is white on the subject; elsewhere the paper is left bare
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// Lighten (above 1) or darken (below 1) the input [default: 1]
    #[arg(long, value_name = "G")]
    gamma: Option<f64>,
    /// Resize the input, to a width or by a percentage
    #[arg(long, value_name = "WIDTH|N%", allow_hyphen_values = true)]
    resize: Option<Length>,
    /// Take samples as stored, whatever colour profile a file has
    #[arg(long, value_name = "false", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    ignore_profile: Option<bool>,

    /// The distance between strokes, in pixels, N% of the width, mm, cm, in or pt; for engrave too
    /// [default: 10; for engrave it follows the image's size]
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true, help_heading = "Style lines")]
    spacing: Option<Length>,
    /// The width of a line, and for pen of the nib [default: a tenth of the spacing; for pen it follows
    /// the image's size]
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true, help_heading = "Style lines")]
    line_width: Option<Length>,
    /// The luminance under which each set of lines appears [default: 1,0.75,0.5,0.3]
    #[arg(long, value_name = "A,B,C,D", allow_hyphen_values = true, help_heading = "Style lines")]
    thresholds: Option<NumberList<f64, 4>>,
    /// How luminance is measured [default: length]
    #[arg(long, value_enum, value_name = "HOW", help_heading = "Style lines")]
    luminance: Option<Luminance>,

    /// Three textures that tile [default: built-in pencil work]
    #[arg(long, num_args = 3, action = clap::ArgAction::Set, value_names = ["LIGHT", "MEDIUM", "HEAVY"], help_heading = "Style texture")]
    textures: Option<Vec<PathBuf>>,
    /// Tiles across the image, or across and down [default: 4]
    #[arg(long, value_name = "N|NxM", help_heading = "Style texture")]
    repeat: Option<Repeat>,
    /// A UV pass, which makes the textures stick to the surface
    #[arg(long, value_name = "FILE", help_heading = "Style texture")]
    uv_map: Option<PathBuf>,

    /// The first strokes' direction, anticlockwise from horizontal [default: 35]
    #[arg(long, value_name = "DEG", help_heading = "Styles engrave and pen")]
    angle: Option<f32>,
    /// How many sets of strokes there are in the shadows, from 1 to 4 [default: 2, or 4 for pen]
    #[arg(long, value_name = "N", help_heading = "Styles engrave and pen")]
    layers: Option<u32>,
    /// How closely strokes follow the form; 0 is ruler-straight [default: 0.5]
    #[arg(long, value_name = "0..1", help_heading = "Styles engrave and pen")]
    flow: Option<f32>,
    /// How much shadows are lifted, edges sharpened and texture smoothed; 0 is one global tone curve [default: 0.5]
    #[arg(long, value_name = "0..1", help_heading = "Styles engrave and pen")]
    detail: Option<f32>,
    /// How strongly edges are drawn [default: 0.5]
    #[arg(long, value_name = "0..1", help_heading = "Styles engrave and pen")]
    outline: Option<f32>,
    /// How far strokes are displaced by noise, as by hand [default: 0, or 0.5 with --boil]
    #[arg(long, value_name = "0..1", help_heading = "Styles engrave and pen")]
    wobble: Option<f32>,
    /// The random seed of the stroke positions and the wobble [default: 0]
    #[arg(long, value_name = "N", help_heading = "Styles engrave and pen")]
    seed: Option<u64>,
    /// Redraw the wobble every N frames
    #[arg(long, value_name = "N", help_heading = "Styles engrave and pen")]
    boil: Option<u32>,
    /// Move the strokes with the image's motion in numbered files, as they do in video, animations and streams
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = "Styles engrave and pen")]
    track: Option<bool>,
    /// Track, and redraw all strokes gradually every N frames, so that a frame depends on at most 2N earlier ones
    #[arg(long, value_name = "N", help_heading = "Styles engrave and pen")]
    track_window: Option<u32>,
    /// Track by Blender's Vector pass, such as shot.%04d.exr:Vector, instead of estimating the motion
    #[arg(long, value_name = "FILE", help_heading = "Styles engrave and pen")]
    motion_map: Option<PathBuf>,

    /// Fit the image on a page: A0 to A6, letter, legal, tabloid, or a size such as 300x400mm
    #[arg(long, value_name = "SIZE", help_heading = "Print")]
    page: Option<Page>,
    /// The bare paper on each side of the page [default: 15mm]
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true, help_heading = "Print")]
    margin: Option<Length>,
    /// The print density, which lengths in mm are at [default: 300 with --page, or else the input's]
    #[arg(long, value_name = "N", help_heading = "Print")]
    dpi: Option<f64>,
    /// For engrave and pen, one bit a pixel, with no line or gap under a pixel wide
    #[arg(long, value_name = "false", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true, help_heading = "Print")]
    bilevel: Option<bool>,

    /// A pass of surface normals: a file, FILE.exr:LAYER, or a pattern
    #[arg(long, value_name = "FILE", help_heading = "Lighting from render passes")]
    normal_map: Option<PathBuf>,
    /// The direction towards the light, in the normal map's axes; in engrave and pen it turns the lighting on,
    /// and z is towards the viewer [default: 0,0,1]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, help_heading = "Lighting from render passes")]
    light: Option<NumberList<f32, 3>>,
    /// At the default, a surface that faces the light keeps its colour [default: 0.5]
    #[arg(long, value_name = "I", help_heading = "Lighting from render passes")]
    light_intensity: Option<f32>,
    /// A pass whose red channel is 1 in the light and 0 in shadow
    #[arg(long, value_name = "FILE", help_heading = "Lighting from render passes")]
    shadow_map: Option<PathBuf>,
}

impl LookOptions {
    /// The fields that a user might repeat after each `--ink`, expecting a value for each ink. One value applies to
    /// every ink, so the command rejects different ones.
    #[doc(hidden)]
    pub const PER_INK_NAMES: &[&str] = &[
        "line_width",
        "spacing",
        "angle",
        "layers",
        "flow",
        "detail",
        "outline",
        "wobble",
        "seed",
        "gamma",
        "mask",
    ];

    /// Parses stored options. Their relative paths start from `directory`.
    ///
    /// It fails on an unknown key, an invalid value, or an option that [lacks its file](Options::lacks_file).
    pub fn from_stored(stored_options: &Options, directory: &Path) -> Result<Self> {
        let mut options = Self::default();
        for key in stored_options.names() {
            let elements = stored_options.format_elements(key);
            if key == "no-track" && elements == ["true"] {
                options.track = Some(false);
                continue;
            }
            let name = *Self::NAMES
                .iter()
                .find(|name| format_key(name) == key)
                .ok_or_else(|| Error::usage(format!("unknown key '{key}'")))?;
            let result = if stored_options.lacks_file(key) {
                Err(Error::usage("an output records no paths"))
            } else if elements.is_empty() {
                Err(Error::usage("the array is empty"))
            } else {
                options.parse_field(name, &elements, directory)
            };
            result.map_err(|cause| {
                let message =
                    format!("invalid value '{}' for `{name}`: {cause}", elements.join(","));
                Error::usage(message).with_parameters([name])
            })?;
        }
        Ok(options)
    }

    /// Returns whether any render pass is set.
    pub fn has_passes(&self) -> bool {
        [&self.normal_map, &self.shadow_map, &self.uv_map, &self.mask, &self.motion_map]
            .into_iter()
            .any(Option::is_some)
    }
}

/// A path that is not Unicode is converted lossily.
impl From<LookOptions> for Options {
    fn from(options: LookOptions) -> Self {
        options.to_stored(&|path| path.to_string_lossy().into())
    }
}

impl TryFrom<Options> for LookOptions {
    type Error = Error;

    fn try_from(stored_options: Options) -> Result<Self> {
        Self::from_stored(&stored_options, Path::new(""))
    }
}

fn format_key(field_name: &str) -> String {
    field_name.replace('_', "-")
}

/// Returns `None` if `value` is `default`, since stored looks omit their defaults.
pub(crate) fn omit_default<T: PartialEq>(value: T, default: T) -> Option<T> {
    (value != default).then_some(value)
}

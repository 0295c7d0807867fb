//! The settings that `engrave` and `pen` share.

use crate::error::{Result, validate_range};
use crate::math::noise::hash;
use crate::options::{LookOptions, Options, omit_default};

/// The options that every stroke style accepts.
pub(super) const STROKE_OPTION_NAMES: &[&str] = &[
    "angle",
    "layers",
    "flow",
    "detail",
    "outline",
    "wobble",
    "seed",
    "boil",
    "bilevel",
    "track",
    "track_window",
    "motion_map",
];

/// Declares a struct with the fields of `StrokeOptions`. The public settings of a style are one flat struct, so they
/// cannot contain a `StrokeOptions`.
///
/// The body is empty, or names one `Option<Length>` field, followed by any `name: Type = default` fields. A body that
/// is not empty also generates the conversions to and from `StrokeOptions`.
macro_rules! declare_stroke_settings {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident {
        $(#[$doc:meta] $length:ident, $(#[$field_doc:meta] $field:ident: $type:ty = $default:expr,)*)?
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, serde::Serialize)]
        $visibility struct $name {
            $(#[$doc] pub $length: Option<$crate::options::Length>, $(#[$field_doc] pub $field: $type,)*)?
            /// The direction of the first layer on flat gray, in degrees anticlockwise from horizontal.
            pub angle: f32,
            /// The number of stroke layers in the shadows, from 1 to 4.
            pub layers: u32,
            /// How closely strokes follow the form, from 0 (straight) to 1.
            pub flow: f32,
            /// How much shadows are lifted, structure is strengthened and texture is smoothed, from 0 (one global tone curve) to 1.
            pub detail: f32,
            /// How strongly edges are drawn, from 0 to 1.
            pub outline: f32,
            /// How far strokes are displaced by noise, from 0 to 1. With `boil`, the default of 0 becomes 0.5, and
            /// -0.0 selects no wobble.
            pub wobble: f32,
            /// The random seed of the stroke positions and the wobble.
            pub seed: u64,
            /// The number of frames after which the wobble changes. The first period starts at frame 1.
            pub boil: Option<u32>,
        }

        $(impl $name {
            fn from_stroke_options($length: Option<$crate::options::Length>, options: StrokeOptions) -> Self {
                let StrokeOptions { angle, layers, flow, detail, outline, wobble, seed, boil } = options;
                Self { $length, $($field: $default,)* angle, layers, flow, detail, outline, wobble, seed, boil }
            }

            pub(super) fn to_stroke_options(self) -> StrokeOptions {
                let Self { angle, layers, flow, detail, outline, wobble, seed, boil, .. } = self;
                StrokeOptions { angle, layers, flow, detail, outline, wobble, seed, boil }.apply_boil_default()
            }
        })?
    };
}
pub(super) use declare_stroke_settings;

declare_stroke_settings! { pub(super) struct StrokeOptions {} }

impl StrokeOptions {
    /// Returns the defaults of a style with `layers` layers.
    pub const fn with_layers(layers: u32) -> Self {
        Self {
            angle: 35.0,
            layers,
            flow: 0.5,
            detail: 0.5,
            outline: 0.5,
            wobble: 0.0,
            seed: 0,
            boil: None,
        }
    }

    /// Returns the options with their effective `wobble`. With `boil`, 0.0 becomes `BOIL_WOBBLE`. -0.0 always becomes
    /// 0.0, so a second call could enable a disabled wobble.
    pub fn apply_boil_default(self) -> Self {
        let needs_wobble =
            self.boil.is_some() && self.wobble == 0.0 && self.wobble.is_sign_positive();
        Self { wobble: if needs_wobble { Options::BOIL_WOBBLE } else { self.wobble + 0.0 }, ..self }
    }

    /// Returns `self` with each field replaced by its value in `options`, if that is set. With `boil`, an unset
    /// `wobble` becomes `BOIL_WOBBLE`, and 0 becomes -0.0.
    pub fn read_options(self, options: &LookOptions) -> Self {
        Self {
            angle: options.angle.unwrap_or(self.angle),
            layers: options.layers.unwrap_or(self.layers),
            flow: options.flow.unwrap_or(self.flow),
            detail: options.detail.unwrap_or(self.detail),
            outline: options.outline.unwrap_or(self.outline),
            wobble: match options.wobble {
                Some(0.0) if options.boil.is_some() => -0.0,
                None if options.boil.is_some() => Options::BOIL_WOBBLE,
                wobble => wobble.unwrap_or(self.wobble),
            },
            seed: options.seed.unwrap_or(self.seed),
            boil: options.boil,
        }
    }

    /// Sets the options in which `self` differs from `default`.
    pub fn write_options(self, default: Self, options: &mut LookOptions) {
        let default = Self { boil: self.boil, ..default }.apply_boil_default();
        options.angle = omit_default(self.angle, default.angle);
        options.layers = omit_default(self.layers, default.layers);
        options.flow = omit_default(self.flow, default.flow);
        options.detail = omit_default(self.detail, default.detail);
        options.outline = omit_default(self.outline, default.outline);
        options.wobble = omit_default(self.wobble, default.wobble);
        options.seed = omit_default(self.seed, default.seed);
        options.boil = self.boil;
    }

    pub fn validate(&self) -> Result<()> {
        validate_range("angle", self.angle, -360.0..=360.0)?;
        validate_range("layers", self.layers, 1..=4)?;
        validate_range("flow", self.flow, 0.0..=1.0)?;
        validate_range("detail", self.detail, 0.0..=1.0)?;
        validate_range("outline", self.outline, 0.0..=1.0)?;
        validate_range("wobble", self.wobble, 0.0..=1.0)?;
        validate_range("boil", self.boil.unwrap_or(1), 1..=1_000_000)
    }

    /// Returns the options of ink `ink_index` of `ink_count`, and its rotation in degrees.
    ///
    /// Only the last ink, which is the darkest, has outlines and a second layer, at `crossing_degrees`. The others are
    /// spread evenly over the remaining angles, which avoids moire.
    pub fn derive_ink_options(
        self,
        ink_index: usize,
        ink_count: usize,
        crossing_degrees: f32,
    ) -> (Self, f32) {
        if ink_index + 1 == ink_count {
            let layers = if ink_count > 1 { self.layers.min(2) } else { self.layers };
            return (Self { layers, ..self }, 0.0);
        }
        let remaining_degrees = 180f32.copysign(crossing_degrees) - crossing_degrees;
        let rotation =
            crossing_degrees + remaining_degrees * (ink_index + 1) as f32 / ink_count as f32;
        let seed = self.seed ^ (ink_index as u64 + 1) << 56;
        (Self { layers: 1, outline: 0.0, seed, ..self }, rotation)
    }

    /// Returns a 32-bit hash of `seed`.
    pub fn hash_seed(&self) -> u32 {
        hash(hash(0, self.seed as u32), (self.seed >> 32) as u32)
    }

    /// Returns the index of the boil period that contains `frame_number`, or 0 if `boil` or `frame_number` is `None`
    /// or `wobble` is 0.
    pub fn compute_boil_index(&self, frame_number: Option<i64>) -> u32 {
        self.boil
            .filter(|_| self.wobble > 0.0)
            .zip(frame_number)
            .map_or(0, |(period, number)| number.wrapping_sub(1).div_euclid(period.into()) as u32)
    }
}

//! Lighting from render passes.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::{Result, reject_if, validate_range};
use crate::options::{LookOptions, NumberList, omit_default};

/// How render passes light the input. A path may be `FILE.exr:LAYER`, or a frame pattern.
#[derive(Clone, Debug, Serialize)]
pub struct Lighting {
    /// Surface normals. Integer samples map their range to -1 to 1, and floats are used as stored.
    #[serde(skip)]
    pub normal_map: Option<PathBuf>,
    /// A pass whose red channel is 1 in the light and 0 in shadow.
    #[serde(skip)]
    pub shadow_map: Option<PathBuf>,
    /// The direction towards the light, in the normal map's axes.
    pub light: [f32; 3],
    /// At 0.5, a surface that faces the light keeps its colour.
    pub intensity: f32,
    /// In `engrave` and `pen`, a normal map affects only stroke directions and outlines, unless this is set, or
    /// `light` or `intensity` is not the default.
    pub relight: bool,
}

impl Default for Lighting {
    fn default() -> Self {
        Self {
            normal_map: None,
            shadow_map: None,
            light: [0.0, 0.0, 1.0],
            intensity: 0.5,
            relight: false,
        }
    }
}

impl Lighting {
    pub(super) fn from_options(options: &LookOptions) -> Self {
        let default = Self::default();
        Self {
            normal_map: options.normal_map.clone(),
            shadow_map: options.shadow_map.clone(),
            light: options.light.map_or(default.light, |list| list.0),
            intensity: options.light_intensity.unwrap_or(default.intensity),
            relight: options.light.is_some() || options.light_intensity.is_some(),
        }
    }

    pub(super) fn write_options(&self, options: &mut LookOptions) {
        options.normal_map = self.normal_map.clone();
        options.shadow_map = self.shadow_map.clone();
        options.light = omit_default(self.light, Self::default().light).map(NumberList);
        // Either option sets `relight`, even at its default value.
        let has_intensity =
            self.intensity != Self::default().intensity || self.relight && options.light.is_none();
        options.light_intensity = has_intensity.then_some(self.intensity);
    }

    pub(super) fn validate(&self) -> Result<()> {
        validate_range("light_intensity", self.intensity, 0.0..=10.0)?;
        let length_squared: f32 = self.light.iter().map(|component| component * component).sum();
        let message =
            format!("`light` needs a direction, such as 0,0,1, got {}", NumberList(self.light));
        reject_if(!length_squared.is_normal(), &["light"], &message)
    }

    /// Returns whether a stroke style lights its input with the normal map.
    pub(crate) fn is_requested(&self) -> bool {
        let default = Self::default();
        self.relight || (self.light, self.intensity) != (default.light, default.intensity)
    }
}

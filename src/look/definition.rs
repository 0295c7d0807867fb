//! [`Look`], its validation, and its conversion from and to options.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::Lighting;
use crate::error::{Error, Result, reject_if, validate_quantity, validate_range};
use crate::options::{
    AlphaMode, Ink, InkBlend, Length, Levels, LookOptions, Options, Page, Paper, omit_default,
};
use crate::style::Style;

/// Everything but the input that determines an output's pixels. The default is the style `lines`, black on white.
#[derive(Clone, Debug, Serialize)]
pub struct Look {
    /// The hatching algorithm, with its settings.
    pub style: Style,
    /// The colour of the strokes.
    pub ink: Ink,
    /// The colour between the strokes.
    pub paper: Paper,
    /// Gives a negative. Without it, ink that is darker than the paper goes where the input is dark, and ink that is
    /// lighter goes where it is light.
    pub invert: bool,
    /// Leaves bare paper where the input is transparent and gives an opaque output, instead of keeping the alpha.
    pub flatten: bool,
    /// Stops by which the input's linear light is raised, before clipping.
    pub exposure: f64,
    /// The input's black and white points.
    pub levels: Levels,
    /// After `levels`, the input is raised to the power `1 / gamma`, so a value above 1 lightens it.
    pub gamma: f64,
    /// The width to resize the input to. A percentage is of the upright input's width.
    pub resize: Option<Length>,
    /// A page to fit the image on, instead of `resize`. The output is the whole page.
    pub page: Option<Page>,
    /// Makes every pixel of a plate pure ink or pure paper, with no line or gap under a pixel wide.
    pub bilevel: bool,
    /// Light from render passes.
    pub lighting: Lighting,
    /// A pass that is white on the subject. Elsewhere the paper is left bare.
    #[serde(skip)]
    pub mask: Option<PathBuf>,
    /// Whether the strokes of `engrave` and `pen` follow the image's motion. By default they do in video, animations
    /// and streams, and in numbered files only if `track_window` or `motion_map` is set.
    #[serde(skip)]
    pub track: Option<bool>,
    /// The number of frames, from 2 up, in which all tracked strokes are redrawn. A frame then depends on at most twice
    /// as many earlier ones. By default it depends on all those of its shot.
    #[serde(skip)]
    pub track_window: Option<u32>,
    /// Blender's Vector pass, instead of estimated motion.
    #[serde(skip)]
    pub motion_map: Option<PathBuf>,
    /// Uses samples as stored, and ignores a file's colour profile.
    pub ignore_profile: bool,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            style: Style::default(),
            ink: Ink::Colour([0; 3]),
            paper: Paper::Colour([255; 3]),
            invert: false,
            flatten: false,
            exposure: 0.0,
            levels: Levels::default(),
            gamma: 1.0,
            resize: None,
            page: None,
            bilevel: false,
            lighting: Lighting::default(),
            mask: None,
            track: None,
            track_window: None,
            motion_map: None,
            ignore_profile: false,
        }
    }
}

impl LookOptions {
    /// Validates the options, and fills in the defaults. `dpi` is not part of the result: it goes into
    /// [`Settings`](crate::Settings).
    pub fn resolve(&self) -> Result<Look> {
        let style = Style::from_options(self)?;
        reject_if(
            self.margin.is_some() && self.page.is_none(),
            &["margin", "page"],
            "`margin` needs a `page`",
        )?;
        reject_if(
            self.light.is_some() && self.normal_map.is_none(),
            &["light", "normal_map"],
            "`light` needs a `normal_map`",
        )?;
        reject_if(
            self.alpha == Some(AlphaMode::Keep)
                && (self.page.is_some() || self.bilevel == Some(true)),
            &["page", "bilevel", "alpha"],
            "`page` and `bilevel` leave bare paper where the input is transparent, so they take no `alpha` keep",
        )?;
        let default = Look::default();
        let look = Look {
            style,
            ink: self.ink.as_deref().map_or(Ok(default.ink), Ink::together)?,
            paper: self.paper.unwrap_or(default.paper),
            invert: self.invert.unwrap_or(default.invert),
            flatten: self.alpha == Some(AlphaMode::Flatten),
            exposure: self.exposure.unwrap_or(default.exposure),
            levels: self.levels.unwrap_or(default.levels),
            gamma: self.gamma.unwrap_or(default.gamma),
            resize: self.resize,
            page: self.page.map(|page| Page { margin: self.margin.unwrap_or(page.margin), ..page }),
            bilevel: self.bilevel.unwrap_or(default.bilevel),
            lighting: Lighting::from_options(self),
            mask: self.mask.clone(),
            track: self.track,
            track_window: self.track_window,
            motion_map: self.motion_map.clone(),
            ignore_profile: self.ignore_profile.unwrap_or(default.ignore_profile),
        };
        look.validate().map(|()| look)
    }
}

impl Look {
    /// Returns the options that resolve to this look. Those at their defaults are not set, except `style`.
    pub fn to_options(&self) -> LookOptions {
        let default = Self::default();
        let mut options = LookOptions {
            ink: omit_default(self.ink, default.ink).map(Ink::split),
            paper: omit_default(self.paper, default.paper),
            invert: omit_default(self.invert, default.invert),
            alpha: self.flatten.then_some(AlphaMode::Flatten),
            exposure: omit_default(self.exposure, default.exposure),
            levels: omit_default(self.levels, default.levels),
            gamma: omit_default(self.gamma, default.gamma),
            resize: self.resize,
            page: self.page,
            margin: self.page.and_then(|page| omit_default(page.margin, Page::DEFAULT_MARGIN)),
            bilevel: omit_default(self.bilevel, default.bilevel),
            mask: self.mask.clone(),
            track: self.track,
            track_window: self.track_window,
            motion_map: self.motion_map.clone(),
            ignore_profile: omit_default(self.ignore_profile, default.ignore_profile),
            ..self.style.to_options()
        };
        self.lighting.write_options(&mut options);
        options
    }

    /// Returns what an output records of this look at `dpi`. Each path is null.
    pub(crate) fn to_record(&self, dpi: Option<f64>) -> Options {
        LookOptions { dpi, ..self.to_options() }.to_stored(&|_| Value::Null)
    }

    /// Returns whether the ink goes where the input is light.
    pub fn inks_the_light(&self) -> bool {
        self.invert != self.ink.is_light_on(self.paper)
    }

    /// Returns the inks in printing order.
    pub(crate) fn list_ink_blends(&self) -> Vec<InkBlend> {
        let is_light_ink = self.ink.is_light_on(self.paper);
        let colors = self.ink.list_colors_in_print_order(self.paper).into_iter();
        colors.map(|color| InkBlend::new(color, self.paper, is_light_ink)).collect()
    }

    /// Returns whether the ink draws the light parts of the subject: on a darker paper, or as an inverted overlay.
    pub(crate) fn has_light_ink(&self) -> bool {
        const MID_GRAY: Paper = Paper::Colour([128; 3]);
        let is_inverted_overlay = self.invert && self.paper == Paper::Transparent;
        self.ink.is_light_on(if is_inverted_overlay { MID_GRAY } else { self.paper })
    }

    /// Returns whether the output has bare paper where the input is transparent. A print has no alpha.
    pub(crate) fn flattens(&self) -> bool {
        self.flatten || self.page.is_some() || self.bilevel
    }

    /// Returns whether flattening applies the alpha as a mask. With inks both lighter and darker than the paper, no
    /// background gray would leave the paper bare.
    pub(crate) fn masks_alpha(&self) -> bool {
        self.flattens()
            && self.list_ink_blends().array_windows().any(|[a, b]| a.lightens != b.lightens)
    }

    /// Returns whether a length other than the page's is in print units.
    pub(crate) fn has_physical_length(&self) -> bool {
        let style_options = self.style.to_options();
        style_options
            .list_lengths()
            .chain(self.resize)
            .any(|length| matches!(length, Length::Millimetres(_)))
    }

    /// Fails if an output format without alpha cannot hold this look. `input_has_alpha` is true if it may.
    pub(crate) fn validate_opaque_output(&self, input_has_alpha: bool) -> Result<()> {
        reject_if(
            self.paper == Paper::Transparent,
            &["paper", "alpha"],
            "`paper` transparent needs alpha in the output; write PNG, a video with alpha or an rgba stream, without `alpha` flatten",
        )?;
        let message =
            "the output format has no alpha, so it needs a look that flattens; set `flatten`";
        reject_if(input_has_alpha && !self.flattens(), &[], message)
    }

    /// Returns whether an output can have pixels that are not opaque.
    pub(crate) fn keeps_transparency(&self) -> bool {
        self.paper == Paper::Transparent || !self.flattens()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        validate_range("exposure", self.exposure, -20.0..=20.0)?;
        if matches!(self.levels, Levels::Fixed([black, white]) if black >= white) {
            let message = format!(
                "`levels` needs its black below its white, got {} (`invert` gives a negative)",
                self.levels
            );
            return Err(Error::usage(message).with_parameters(["levels", "invert"]));
        }
        validate_range("gamma", self.gamma, 0.01..=100.0)?;
        self.lighting.validate()?;
        match self.resize {
            Some(Length::Percent(percent)) => {
                validate_quantity("resize", percent, 0.01..=10_000.0, "%")?
            }
            Some(width) => width.validate("resize", 1.0..=1e9)?,
            None => {}
        }
        self.page.iter().try_for_each(Page::validate)?;
        self.validate_combinations()?;
        self.style.settings().validate()
    }

    fn validate_combinations(&self) -> Result<()> {
        reject_if(
            self.page.is_some() && self.resize.is_some(),
            &["page", "resize"],
            "`page` sets the size, so it takes no `resize`",
        )?;
        reject_if(
            self.bilevel && self.ink == Ink::Source,
            &["bilevel", "ink"],
            "`bilevel` needs an ink of one colour, and not `ink` source",
        )?;
        let stroke_options = [
            ("bilevel", self.bilevel),
            ("track", self.track == Some(true)),
            ("track_window", self.track_window.is_some()),
            ("motion_map", self.motion_map.is_some()),
        ];
        for (name, _) in stroke_options.into_iter().filter(|&(_, is_set)| is_set) {
            self.style.validate_option(name)?;
        }
        if matches!(self.ink, Ink::Several(_)) && !self.style.descriptor().supports_plates {
            let names = Style::format_names(|descriptor| descriptor.supports_plates);
            return Err(Error::usage(format!("several inks need `style` {names}"))
                .with_parameters(["style"]));
        }
        reject_if(
            self.track == Some(false) && self.motion_map.is_some(),
            &["motion_map", "track"],
            "`motion_map` is for tracking, so it takes no `track` = false",
        )?;
        reject_if(
            self.track == Some(false) && self.track_window.is_some(),
            &["track_window", "track"],
            "`track_window` is for tracking, so it takes no `track` = false",
        )?;
        self.track_window.map_or(Ok(()), |frame_count| {
            validate_range("track_window", frame_count, 2..=1_000_000)
        })?;
        if self.flatten { self.validate_opaque_output(true) } else { Ok(()) }
    }
}

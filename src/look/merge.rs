//! Overrides the options of a stored look.

use super::Look;
use crate::error::Result;
use crate::options::{Ink, LookOptions, Paper};
use crate::style::Style;

impl LookOptions {
    /// Returns these options with `overrides` applied. An option that would conflict with an override is dropped:
    /// see [`overrides`](Self::overrides).
    pub fn merge(mut self, overrides: Self) -> Result<Self> {
        // Without its dark paper, a light ink would count as a dark one, and draw a negative.
        if overrides.paper == Some(Paper::Transparent) && overrides.ink.is_none() {
            let default = Look::default();
            let ink = self.ink.as_deref().map_or(Ok(default.ink), Ink::together)?;
            let is_light_ink = ink.is_light_on(self.paper.unwrap_or(default.paper));
            self.invert = Some(self.invert.unwrap_or(default.invert) != is_light_ink);
        }
        Ok(overrides.clone().inherit(self.clone(), |name| !overrides.overrides(&self, name)))
    }

    /// Returns whether these options replace or remove the field `name` of `base`, when they are merged over it.
    pub fn overrides(&self, base: &Self, name: &str) -> bool {
        let style = self.style.as_deref().or(base.style.as_deref());
        let style = style.map_or(Ok(Style::default()), Style::from_name);
        let is_for_other_style = style.is_ok_and(|style| !style.accepts_option(name));
        let conflicts = match name {
            "page" | "margin" => self.resize.is_some(),
            "resize" => self.page.is_some(),
            "alpha" => self.paper == Some(Paper::Transparent),
            // A stored look can have `track = false` with any style.
            "track" => {
                self.motion_map.is_some()
                    || self.track_window.is_some()
                    || is_for_other_style && base.track == Some(false)
            }
            "motion_map" | "track_window" => self.track == Some(false),
            _ => false,
        };
        let changes_style = self.style.is_some() && self.style != base.style;
        self.contains(name) || conflicts || changes_style && is_for_other_style
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Options;

    fn merge_toml(base: &str, overrides: &str) -> String {
        let [base, overrides] = [base, overrides].map(|text| LookOptions::from_toml(text).unwrap());
        Options::from(base.merge(overrides).unwrap()).to_string()
    }

    #[test]
    fn override_replaces_its_own_and_conflicting_options() {
        let base = "page = 'A4'\nmargin = '5mm'\ngamma = 2\nexposure = 1";
        assert_eq!(
            merge_toml(base, "resize = 100\ngamma = 3"),
            "--exposure 1 --gamma 3 --resize 100"
        );
    }

    #[test]
    fn new_style_drops_the_options_that_it_does_not_accept() {
        let base = "style = 'pen'\nflow = 1\nline-width = 2";
        assert_eq!(merge_toml(base, "style = 'lines'"), "--style lines --line-width 2");
    }

    #[test]
    fn transparent_paper_keeps_the_polarity_of_light_ink() {
        let merged = merge_toml("ink = 'white'\npaper = 'black'", "paper = 'transparent'");
        assert_eq!(merged, "--ink white --invert --paper transparent");
    }

    #[test]
    fn stored_no_track_is_dropped_only_for_a_style_without_tracking() {
        assert_eq!(merge_toml("track = false", "gamma = 2"), "--gamma 2");
        assert_eq!(merge_toml("track = false", "style = 'pen'"), "--style pen --no-track");
    }
}

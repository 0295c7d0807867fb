//! The options that select and time frames, and those of a video output.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use crosshatch::{Audio, Codec, FrameRate, Settings};

#[derive(Args)]
pub struct VideoArgs {
    /// Frames a second, such as 25 or 29.97, for a video or a GIF [default: the input's timing, or 24]
    #[arg(long, value_name = "RATE")]
    fps: Option<FrameRate>,
    /// Start at this time of a video or a sequence, such as 12.5 or 1:02:30
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Option<Duration>,
    /// Stop after this time; a still image is repeated for this long
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    duration: Option<Duration>,
    /// Show each drawing for N frames; 2 animates on twos
    #[arg(long, default_value_t = 1, value_name = "N")]
    hold: u32,
    /// The codec of a video [default: h264; vp9 for .webm; prores for a .mov with alpha]
    #[arg(long, value_enum)]
    codec: Option<Codec>,
    /// The quality of a video; lower is better and larger [default: 18 for h264, 20 for hevc, 24 for vp9]
    #[arg(long, value_name = "N")]
    crf: Option<u8>,
    /// Take the sound from this file, or write none [default: the input's]
    #[arg(long, value_name = "FILE|none", value_parser = OsStringValueParser::new().map(parse_audio))]
    audio: Option<Audio>,
    /// Keep the frames of a damaged video that decode, and say where the damage is
    #[arg(long)]
    allow_damage: bool,
}

impl VideoArgs {
    pub fn apply_to(&self, settings: Settings) -> Settings {
        Settings {
            fps: self.fps,
            start: self.start.unwrap_or_default(),
            duration: self.duration,
            hold: self.hold,
            codec: self.codec,
            crf: self.crf,
            audio: self.audio.clone().unwrap_or_default(),
            allow_damage: self.allow_damage,
            ..settings
        }
    }
}

fn parse_audio(argument: OsString) -> Audio {
    if argument == "none" { Audio::None } else { Audio::File(argument.into()) }
}

/// Parses `[[HOURS:]MINUTES:]SECONDS`, or a number with the unit `ms`, `s`, `m` or `h`.
fn parse_time(text: &str) -> Result<Duration, &'static str> {
    /// Over a year.
    const MAX_SECONDS: f64 = 4e7;
    let parse_number =
        |text: &str| text.parse::<f64>().ok().filter(|number| number.is_sign_positive());
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let parse_clock = || {
        let fields: Vec<_> = text.split(':').map(parse_number).collect::<Option<_>>()?;
        (fields.len() <= 3 && fields[1..].iter().all(|&field| field < 60.0))
            .then(|| fields.iter().fold(0.0, |sum, field| 60.0 * sum + field))
    };
    units
        .iter()
        .find_map(|(unit, seconds)| Some(parse_number(text.strip_suffix(unit)?)? * seconds))
        .or_else(parse_clock)
        .filter(|&seconds| seconds < MAX_SECONDS)
        .map(Duration::from_secs_f64)
        .ok_or("expected a time from 0, such as 12.5, 500ms, 1:30 or 1:02:30.5")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_parse_as_seconds_clocks_or_with_units() {
        for (text, seconds) in
            [("0", 0.0), ("12.5", 12.5), ("500ms", 0.5), ("2m", 120.0), ("1:02:30.5", 3750.5)]
        {
            assert_eq!(parse_time(text), Ok(Duration::from_secs_f64(seconds)), "{text}");
        }
        for invalid in ["", "-1", "nan", "inf", "1:75", "00:00:01:12", "1,5", "s"] {
            assert!(parse_time(invalid).is_err(), "{invalid}");
        }
    }
}

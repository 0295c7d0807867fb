//! Explains common mistakes on a command line that clap would report badly, or would not notice.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind::{InvalidValue, UnknownArgument};
use crosshatch::{Error, Length, LookOptions, Options, Result};

use crate::exit_status::{convert_clap_error, usage_error};

/// Returns the mistake in `arguments` that has caused `error`, or else `error` itself.
pub fn explain_clap_error(error: clap::Error, arguments: &[OsString]) -> Error {
    let hint = match error.kind() {
        UnknownArgument if arguments[1].as_encoded_bytes().starts_with(b"-") => {
            arguments[2..].iter().find_map(|argument| detect_misplaced_command(argument.as_ref()))
        }
        InvalidValue => Options::built_in()
            .find(|(name, _)| arguments.windows(2).any(|pair| pair == ["--style", name]))
            .map(|(name, _)| {
                usage_error(format!("{name} is a look, and not a style; use --look {name}"))
            }),
        _ => None,
    };
    hint.unwrap_or_else(|| convert_clap_error(error))
}

/// Returns an error if `path` is a subcommand that was parsed as a file, since it follows an option or is misspelt.
pub fn detect_misplaced_command(path: &Path) -> Option<Error> {
    let message = match path.to_str().filter(|_| !path.exists())? {
        "look" => "there is no file named look; try crosshatch looks, or --look NAME".into(),
        command @ ("looks" | "stream" | "compare" | "devices") => {
            format!("options go after the command: crosshatch {command} ...")
        }
        _ => return None,
    };
    Some(usage_error(message))
}

/// Rejects `--invert false`, in which `false` would be a path and the switch would be on.
pub fn reject_detached_switch_value(arguments: &[OsString]) -> Result<()> {
    for switch in ["--invert", "--bilevel", "--ignore-profile"] {
        let follows_switch =
            |value: &&str| arguments.windows(2).any(|pair| pair == [switch, value]);
        if let Some(value) = ["true", "false"].into_iter().find(follows_switch) {
            return Err(usage_error(format!("write {switch}={value}, or ./{value} for a file")));
        }
    }
    Ok(())
}

/// Returns a hint for each length on a page that is in pixels, and was more likely meant in millimetres.
pub fn list_unit_hints(options: &LookOptions) -> Vec<String> {
    let lengths = [("line-width", options.line_width, 1.0), ("margin", options.margin, f64::MAX)];
    let build_hint = |(flag, length, min_plausible_pixels)| match length? {
        Length::Pixels(pixels)
            if options.page.is_some() && pixels > 0.0 && pixels < min_plausible_pixels =>
        {
            Some(format!("--{flag} {pixels} is in pixels; for millimetres, write {pixels}mm"))
        }
        _ => None,
    };
    lengths.into_iter().filter_map(build_hint).collect()
}

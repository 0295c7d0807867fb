//! Loads `--look`, and merges the options of the command line over it.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, Command};
use crosshatch::{Error, Ink, LookOptions, Options, Result, Style, printable};

use crate::args::{LookArgs, build_command};
use crate::console::print_error;
use crate::exit_status::{convert_clap_error, usage_error};

/// The minimum Jaro-Winkler similarity of a suggested key, where 1 is equal.
const MIN_SUGGESTION_SIMILARITY: f64 = 0.7;

/// Calls `run` with the merged options. An error about an option that came from `--look` names that look.
/// `arguments` is the command line that `args` was parsed from.
pub fn run_with_options<T>(
    args: LookArgs,
    arguments: &[OsString],
    run: impl FnOnce(LookOptions) -> Result<T>,
) -> Result<T> {
    let mut overrides = args.options;
    if args.no_track {
        overrides.track = Some(false);
    }
    let validate_and_run = |options: LookOptions| {
        reject_per_ink_values(&options, arguments).and_then(|()| run(options))
    };
    let Some(name) = args.look else { return validate_and_run(overrides) };

    let (stored_options, mut base) = read_look(&name)?;
    for key in stored_options.names().filter(|key| stored_options.lacks_file(key)) {
        if overrides.overrides(&base, &key.replace('-', "_")) {
            continue;
        }
        let message = format!("it was made with --{key}, and an output records no paths");
        // A pass belongs to one image, but the textures are the look itself.
        if key == "textures" {
            return Err(add_look_name(
                &name,
                usage_error(format!("{message}; give --textures again")),
            ));
        }
        print_error(&add_look_name(
            &name,
            usage_error(format!("{message}; give it again to repeat it")),
        ));
        base.light.take_if(|_| key == "normal-map");
    }
    let is_inherited =
        |parameter: &&str| base.contains(parameter) && !overrides.overrides(&base, parameter);
    base.clone().merge(overrides.clone()).and_then(validate_and_run).map_err(|error| {
        if error.parameters().iter().any(is_inherited) {
            add_look_name(&name, error)
        } else {
            error
        }
    })
}

/// Returns the look `name` as it is stored, and parsed without the options that lack their files.
pub fn read_look(name: &Path) -> Result<(Options, LookOptions)> {
    let is_named = |style: &Style| name.as_os_str().eq_ignore_ascii_case(style.name());
    if let Some(style) = Style::list_defaults()
        .iter()
        .find(|style| is_named(style) && !name.exists())
        .map(Style::name)
    {
        return Err(usage_error(format!(
            "{style} is a style, and not a look; use --style {style}"
        )));
    }
    let stored_options = Options::read(name)?;
    let mut complete_options = stored_options.clone();
    for key in stored_options.names() {
        validate_key(key).map_err(|error| add_look_name(name, error))?;
        if stored_options.lacks_file(key) {
            complete_options.remove(key);
        }
    }
    // A path that starts with a dot is never taken for stdin.
    let directory = Path::new(".").join(name.parent().unwrap_or(Path::new("")));
    let options = LookOptions::from_stored(&complete_options, &directory)
        .map_err(|error| add_look_name(name, error))?;
    // The other values are validated once the overrides are known.
    let mut style_only = LookOptions::default();
    style_only.style = options.style.clone();
    style_only.resolve().map_err(|error| add_look_name(name, error))?;
    Ok((stored_options, options))
}

fn add_look_name(name: &Path, error: Error) -> Error {
    Error::new(
        error.kind(),
        format!("{}: {}", printable(name.display()), error.to_command_line_string()),
    )
}

/// Fails with a suggestion unless a look may have `key`.
fn validate_key(key: &str) -> Result<()> {
    let valid_keys =
        LookOptions::NAMES.iter().chain(&["no_track"]).map(|name| name.replace('_', "-"));
    if valid_keys.clone().any(|valid_key| valid_key == key) {
        return Ok(());
    }
    let is_flag = build_command().get_arguments().any(|arg| arg.get_long() == Some(key));
    let normalized = key.trim_start_matches('-').to_lowercase();
    let closest = valid_keys
        .map(|valid_key| (strsim::jaro_winkler(&normalized, &valid_key), valid_key))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(similarity, _)| *similarity > MIN_SUGGESTION_SIMILARITY);
    Err(usage_error(match closest {
        _ if key == "look" => {
            "a look cannot load another; copy that with --look NAME --save-look FILE".into()
        }
        _ if is_flag || ["input", "output", "out"].contains(&key) => {
            format!("{key} cannot be set by a look; give it on the command line")
        }
        Some((_, suggestion)) => format!("unknown key '{key}'; did you mean '{suggestion}'?"),
        None => format!(
            "unknown key '{key}'; the keys are options of crosshatch --help, such as style and ink"
        ),
    }))
}

/// With several inks, rejects different values for one of `LookOptions::PER_INK_NAMES`, of which only the last would apply.
fn reject_per_ink_values(options: &LookOptions, arguments: &[OsString]) -> Result<()> {
    if !matches!(options.ink.as_deref(), Some([_, _, ..] | [Ink::Several(_)])) {
        return Ok(());
    }
    // The first parse has kept only the last value of each option.
    let keep_all_values = |command: Command| {
        command.mut_args(|arg: Arg| {
            match LookOptions::PER_INK_NAMES.contains(&arg.get_id().as_str()) {
                true => arg.action(ArgAction::Append),
                false => arg,
            }
        })
    };
    let command = keep_all_values(build_command()).mut_subcommand("stream", keep_all_values);
    let matches = command.try_get_matches_from(arguments).map_err(convert_clap_error)?;
    let matches = matches.subcommand_matches("stream").unwrap_or(&matches);
    for name in LookOptions::PER_INK_NAMES {
        let mut values = matches.get_raw(name).into_iter().flatten();
        if let Some(first) = values.next()
            && let Some(other) = values.find(|value| *value != first)
        {
            return Err(usage_error(format!(
                "--{} is given as both {} and {}, but one value applies to every ink; give it once",
                name.replace('_', "-"),
                first.display(),
                other.display()
            )));
        }
    }
    Ok(())
}

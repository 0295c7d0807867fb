//! `crosshatch looks` and `--save-look`.

use std::path::Path;

use crosshatch::{LookFile, Options, Result, printable};

use crate::console::{Console, print_page};
use crate::exit_status::ExitStatus;
use crate::look_loading::read_look;

const USAGE_HINT: &str = "
Use one with --look NAME. crosshatch looks NAME prints its options, and
crosshatch --look NAME --save-look my.toml makes a copy to edit.
";

/// Lists the built-in looks, or prints the options of `look`.
pub fn run(look: Option<&Path>) -> Result<ExitStatus> {
    if let Some(look) = look {
        let (stored, _) = read_look(look)?;
        return print_page(format!("{stored}\n"));
    }
    let list: String = Options::built_in()
        .map(|(name, description)| format!("{name:14}{description}\n"))
        .collect();
    print_page(list + USAGE_HINT)
}

/// Writes `look_file` unless this is a dry run, and notes the options in which it differs from the existing file.
pub fn save_look(look_file: &LookFile, dry_run: bool, console: &Console) -> Result<()> {
    if !dry_run {
        look_file.write()?;
    }
    let Some(options) = look_file.replaced_options() else { return Ok(()) };
    let change = match options.each_ref().map(Options::to_string) {
        [old, new] if old.is_empty() => format!("{new} added"),
        [old, new] if new.is_empty() => format!("{old} removed"),
        [old, new] => format!("{old} replaced by {new}"),
    };
    let suffix = if dry_run { " (not saved: --dry-run)" } else { "" };
    console
        .print_note(&format_args!("{}: {change}{suffix}", printable(look_file.path().display())));
    Ok(())
}

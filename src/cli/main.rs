//! The `crosshatch` command: parses the arguments, calls the library, prints, and sets the exit status.

mod args;
#[cfg(feature = "compare")]
mod compare;
#[cfg(feature = "compare")]
mod compare_args;
mod console;
mod devices;
mod exit_status;
mod hatch;
mod look_loading;
mod looks;
mod shared_args;
mod stream;
mod system;
mod task_report;
mod usage_hints;
mod video_args;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::FromArgMatches;
use crosshatch::{Error, ErrorKind, Result};

use args::{Cli, Command, build_command, format_short_help};
use console::{print_error, print_page};
use exit_status::{ExitStatus, convert_clap_error};
use look_loading::run_with_options;

fn main() -> ExitCode {
    system::initialize_process();
    let build_panic_error = |_| Err(Error::new(ErrorKind::Internal, system::format_last_panic()));
    let status = match std::panic::catch_unwind(run_command).unwrap_or_else(build_panic_error) {
        Ok(status) => status,
        Err(error) if error.kind() == ErrorKind::ClosedPipe => ExitStatus::Success,
        Err(error) => {
            print_error(&error.to_command_line_string());
            ExitStatus::Failure
        }
    };
    ExitCode::from(status as u8)
}

fn run_command() -> Result<ExitStatus> {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.len() < 2 {
        eprint!("{}", format_short_help());
        return Ok(ExitStatus::Failure);
    }
    let matches = match build_command().try_get_matches_from(&arguments) {
        Ok(matches) => matches,
        Err(help) if !help.use_stderr() && arguments[1] == "-h" => {
            return print_page(format_short_help());
        }
        Err(help) if !help.use_stderr() => {
            return Ok(help.print().map(|()| ExitStatus::Success)?);
        }
        Err(error) => return Err(usage_hints::explain_clap_error(error, &arguments)),
    };
    usage_hints::reject_detached_switch_value(&arguments)?;
    let cli = Cli::from_arg_matches(&matches).map_err(convert_clap_error)?;
    match cli.command {
        None => run_with_options(cli.hatch.look.clone(), &arguments, |options| {
            hatch::run(cli.hatch, options)
        }),
        Some(Command::Stream(args)) => {
            run_with_options(args.look.clone(), &arguments, |options| stream::run(*args, options))
        }
        Some(Command::Looks { look }) => looks::run(look.as_deref()),
        #[cfg(feature = "compare")]
        Some(Command::Compare(args)) => compare::run(*args),
        Some(Command::Devices { json }) => devices::run(json),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut build_command(), "crosshatch", &mut script);
            print_page(script)
        }
        Some(Command::Man) => print_page(render_manual()?),
    }
}

/// Returns one manual page, with a section for each subcommand that has options.
fn render_manual() -> io::Result<Vec<u8>> {
    let mut command = build_command();
    command.build();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    for name in ["looks", "stream", "compare"] {
        let Some(subcommand) = command.find_subcommand(name) else { continue };
        let manual = clap_mangen::Man::new(subcommand.clone());
        let mut sections = Vec::new();
        manual.render_synopsis_section(&mut sections)?;
        manual.render_description_section(&mut sections)?;
        manual.render_options_section(&mut sections)?;
        let subsections = String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ");
        write!(page, ".SH \"CROSSHATCH {}\"\n{subsections}", name.to_uppercase())?;
    }
    Ok(page)
}

//! The exit status of the process, and the usage errors that lead to it.

use std::fmt::Display;

use crosshatch::{Error, ErrorKind};

/// A run ends with the highest status of its parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    Success = 0,
    #[cfg(feature = "compare")]
    Different = 1,
    Failure = 2,
}

pub fn usage_error(message: impl Display) -> Error {
    Error::new(ErrorKind::Usage, message)
}

/// Returns clap's message on one line, without its usage summary.
pub fn convert_clap_error(error: clap::Error) -> Error {
    let text = error.to_string();
    let lines: Vec<_> = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"))
        .filter(|line| !line.is_empty() && !line.starts_with("tip: to pass"))
        .collect();
    usage_error(lines.join(" ").replace(" tip: ", "; ").trim_start_matches("error: "))
}

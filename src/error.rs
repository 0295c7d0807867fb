//! The crate's error type: a kind, the file and the parameters concerned, and a one-line message.

use std::fmt::{self, Display};
use std::io;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be opened, read or written.
    Io,
    /// A file is corrupt, or its format is unsupported.
    Format,
    /// An image exceeds the pixel limit, or does not fit in memory.
    Limit,
    /// The options or paths are invalid, conflicting or unsafe.
    Usage,
    /// The requested GPU does not exist, or it failed.
    Device,
    /// The reader of the output has closed the pipe.
    ClosedPipe,
    /// A bug in crosshatch.
    Internal,
}

/// A failure. It displays as one line: the file, the cause and the remedy.
///
/// A message names a parameter by its field, such as `` `line_width` ``.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

/// The fields of an [`Error`]. They are boxed to keep every `Result` small.
#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    path: Option<PathBuf>,
    message: String,
    parameters: Vec<&'static str>,
}

impl Error {
    /// Creates an error that names no file.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            path: None,
            message: message.to_string(),
            parameters: Vec::new(),
        }))
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The fields of [`LookOptions`](crate::LookOptions), [`Settings`](crate::Settings) and the other parameter
    /// structs that the message names.
    pub fn parameters(&self) -> &[&'static str] {
        &self.0.parameters
    }

    /// Returns the message with each parameter written as a flag of the `crosshatch` command, such as
    /// `--line-width`.
    pub fn to_command_line_string(&self) -> String {
        let mut error = self.clone();
        if self.0.parameters.contains(&"track") {
            error.0.message = error.0.message.replace("`track` = false", "--no-track");
        }
        for &parameter in &self.0.parameters {
            let flag = if parameter == "threads" { "jobs" } else { parameter }.replace('_', "-");
            error.0.message =
                error.0.message.replace(&format!("`{parameter}`"), &format!("--{flag}"));
        }
        error.to_string()
    }

    /// Sets the file that the error concerns, unless it already has one.
    pub fn with_path(mut self, path: &Path) -> Self {
        self.0.path.get_or_insert_with(|| path.to_owned());
        self
    }

    /// Declares the parameters that the message names in backticks.
    pub(crate) fn with_parameters(mut self, names: impl IntoIterator<Item = &'static str>) -> Self {
        self.0.parameters.extend(names);
        debug_assert!(
            self.0.parameters.iter().all(|name| self.0.message.contains(&format!("`{name}`"))),
            "{self:?} declares a parameter that its message does not name"
        );
        self
    }

    /// Appends `suffix` to the message.
    pub(crate) fn with_suffix(mut self, suffix: impl Display) -> Self {
        self.0.message += &suffix.to_string();
        self
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn format(message: impl Display) -> Self {
        Self::new(ErrorKind::Format, message)
    }

    /// Reports a corrupt input. `cause` is a decoder's message, which is omitted if it is a debug dump.
    pub(crate) fn damaged(cause: impl Display) -> Self {
        match filter_debug_dump(&cause.to_string()) {
            Some(cause) => Self::format(format_args!("damaged or cut short ({cause})")),
            None => Self::format("damaged or cut short"),
        }
    }

    /// Reports a valid file of an unsupported `variant` of `format`.
    pub(crate) fn unsupported(format: &str, variant: impl Display, remedy: &str) -> Self {
        let variant = filter_debug_dump(&variant.to_string()).map(|name| format!(" ({name})"));
        let variant = variant.unwrap_or_default();
        Self::format(format_args!("this kind of {format} is not read{variant}; {remedy}"))
    }

    /// Reports that `subject` requires a Cargo feature that this build lacks.
    #[allow(dead_code, reason = "it is used only in builds that lack a feature")]
    pub(crate) fn missing_feature(kind: ErrorKind, subject: &str, feature: &str) -> Self {
        Self::new(
            kind,
            format_args!("{subject} requires the Cargo feature {feature}, which this build lacks"),
        )
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn out_of_memory() -> Self {
        Self::new(ErrorKind::Limit, "not enough memory for an image of this size")
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.0.path {
            write!(f, "{}: ", printable(path.display()))?;
        }
        f.write_str(&printable(&self.0.message))
    }
}

impl std::error::Error for Error {}

/// Returns a library's message, or `None` if it is a dump of Rust values, such as `Kind { at: 3 }` or `BadTag(7)`.
fn filter_debug_dump(message: &str) -> Option<&str> {
    let words = message.trim().trim_matches('"');
    let camel_case = words.as_bytes().windows(3).any(|letters| {
        matches!(letters, [b'a'..=b'z', b'A'..=b'Z', b'a'..=b'z'] | [_, b'a'..=b'z', b'('])
    });
    let dump = camel_case || words.contains(['{', '[', '"', '_']) || words.contains("::");
    (!dump && !words.is_empty()).then_some(words)
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // A codec library wraps the errors of this crate's readers and writers in `io::Error`.
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::ClosedPipe, error),
            io::ErrorKind::UnexpectedEof => Self::damaged("it ends early"),
            io::ErrorKind::InvalidData => Self::damaged(error),
            io::ErrorKind::OutOfMemory => Self::out_of_memory(),
            _ => Self::new(ErrorKind::Io, error),
        })
    }
}

/// Adds [`Error::with_path`] to results.
pub(crate) trait WithPath<T> {
    fn with_path(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> WithPath<T> for Result<T, E> {
    fn with_path(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().with_path(path))
    }
}

/// Fails if `value` of `parameter` is NaN or outside `range`.
pub(crate) fn validate_range<T: PartialOrd + Display>(
    parameter: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    validate_quantity(parameter, value, range, "")
}

/// Like [`validate_range`]. The message has `unit` after the range and after the value.
pub(crate) fn validate_quantity<T: PartialOrd + Display>(
    parameter: &'static str,
    value: T,
    range: RangeInclusive<T>,
    unit: &str,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (min, max) = range.into_inner();
    let message = format!("`{parameter}` must be from {min} to {max}{unit}, got {value}{unit}");
    Err(Error::usage(message).with_parameters([parameter]))
}

/// Fails with a usage error that names `parameters` if `is_invalid`.
pub(crate) fn reject_if(
    is_invalid: bool,
    parameters: &[&'static str],
    message: &str,
) -> Result<()> {
    if is_invalid {
        return Err(Error::usage(message).with_parameters(parameters.iter().copied()));
    }
    Ok(())
}

/// Escapes control characters and the two others that XML forbids, so that a file name cannot break a line
/// or a report, or inject terminal control sequences.
pub fn printable(text: impl Display) -> String {
    let mut line = String::new();
    for c in text.to_string().chars() {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
    }
    line
}

/// Runs `step`, and converts a panic to an error of `kind`: `Format` for a decoder, `Device` for a GPU driver, and
/// `Internal` for this crate.
pub(crate) fn catch_panic<T>(kind: ErrorKind, step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(match kind {
            ErrorKind::Format => {
                Error::format("the decoder gave up; the file has a flaw, or is of a rare kind")
            }
            ErrorKind::Internal => Error::new(kind, format_args!("internal error: {cause}")),
            _ => Error::new(kind, cause),
        })
    })
}

/// Calls a decoder library. Its error goes through `convert_error`, and its panic becomes a `Format` error.
pub(crate) fn call_decoder<T, E>(
    call: impl FnOnce() -> Result<T, E>,
    convert_error: impl FnOnce(E) -> Error,
) -> Result<T> {
    catch_panic(ErrorKind::Format, || Ok(call()))?.map_err(convert_error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn range_error_names_the_field_or_the_flag_and_the_rejected_value() {
        let error = validate_range("light_intensity", 11.5, 0.0..=10.0).unwrap_err();
        assert_eq!(error.parameters(), ["light_intensity"]);
        assert_eq!(error.to_string(), "`light_intensity` must be from 0 to 10, got 11.5");
        assert_eq!(
            error.to_command_line_string(),
            "--light-intensity must be from 0 to 10, got 11.5"
        );
    }

    #[test]
    fn command_line_string_leaves_the_path_unchanged() {
        let error =
            validate_range("threads", 0, 1..=2).with_path(Path::new("`threads`")).unwrap_err();
        assert_eq!(error.to_command_line_string(), "`threads`: --jobs must be from 1 to 2, got 0");
    }

    #[test]
    fn panic_in_a_decoder_is_a_format_error() {
        let panic = || -> Result<()> { panic!("a bug") };
        assert_eq!(call_decoder(panic, |error| error).unwrap_err().kind(), ErrorKind::Format);
        assert_eq!(
            catch_panic(ErrorKind::Internal, panic).unwrap_err().kind(),
            ErrorKind::Internal
        );
    }

    #[test]
    fn debug_dumps_are_omitted_from_messages() {
        for dump in
            ["ChunkType { type: IDAT }", "NotEnoughBytes(3, 0)", "Some(4)", "a::b", "[1, 2]"]
        {
            assert_eq!(Error::damaged(dump).to_string(), "damaged or cut short");
        }
        assert_eq!(Error::damaged("\"No tables\"").to_string(), "damaged or cut short (No tables)");
    }
}

//! Parses the lines of ffmpeg's log, and summarizes them for error messages.

use std::fmt::Display;

/// A line such as `[h264 @ 0x55d0] [error] no frame!`, as the `level` flag of `-v` formats it.
pub(super) struct LogLine<'a> {
    /// The name of the innermost component, such as `h264`. It is empty for ffmpeg itself.
    pub source: &'a str,
    /// It is empty for the continuation of a line.
    pub level: &'a str,
    pub message: &'a str,
}

impl<'a> LogLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let mut parsed = Self { source: "", level: "", message: line };
        while parsed.level.is_empty()
            && let Some((prefix, rest)) =
                parsed.message.strip_prefix('[').and_then(|rest| rest.split_once("] "))
        {
            match prefix.split_once(" @ ") {
                Some((source, _)) => parsed.source = source,
                None => parsed.level = prefix,
            }
            parsed.message = rest;
        }
        if parsed.message.starts_with("file:")
            && let Some((_, message)) = parsed.message.rsplit_once(": ")
        {
            parsed.message = message;
        }
        parsed.message = parsed.message.trim_end_matches('.');
        parsed
    }

    pub fn is_error(&self) -> bool {
        matches!(self.level, "error" | "fatal" | "panic")
    }
}

/// Joins the first errors of `log`, or returns `fallback` if there are none.
pub(super) fn summarize_errors(log: &[String], fallback: impl Display) -> String {
    const MAX_MESSAGE_COUNT: usize = 2;
    let lines = log.iter().map(|line| LogLine::parse(line));
    // A message without a level is from a library, or from the dynamic linker.
    let mut messages: Vec<_> = lines
        .filter(|line| !line.message.is_empty() && (line.is_error() || line.level.is_empty()))
        .map(|line| line.message)
        .collect();
    messages.dedup();
    messages.truncate(MAX_MESSAGE_COUNT);
    if messages.is_empty() { fallback.to_string() } else { messages.join("; ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_are_separated_from_the_message() {
        for (line, expected) in [
            ("[h264 @ 0x55d0] [error] no frame!", ["h264", "error", "no frame!"]),
            ("[vist#0:0/h264 @ 0x1] [dec:h264 @ 0x2] [warning] a.", ["dec:h264", "warning", "a"]),
            ("[warning] file:a: b.mp4: corrupt frame", ["", "warning", "corrupt frame"]),
            ("[info] [error] in a title", ["", "info", "[error] in a title"]),
        ] {
            let LogLine { source, level, message } = LogLine::parse(line);
            assert_eq!([source, level, message], expected);
        }
    }
}

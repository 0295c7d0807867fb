//! Parses the text of a look file.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::options::Options;

const BACKSLASH_HINT: &str = "in double quotes a backslash starts an escape, so write a path with forward slashes or in single quotes";
const SYNTAX_HINT: &str = "a line is like flow = 0.8 or, with quotes, margin = \"5mm\"";

/// Checks only the syntax, and not the keys or the values.
pub(crate) fn parse_toml(text: &str) -> Result<Options> {
    let table: toml::Table = toml::from_str(text).map_err(|error| {
        let preceding_text =
            error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line_number = preceding_text.split('\n').count();
        let hint = match text.lines().nth(line_number - 1) {
            Some(line) if line.contains('\\') => BACKSLASH_HINT,
            _ => SYNTAX_HINT,
        };
        Error::format(format!("line {line_number} is not TOML: {}; {hint}", error.message().trim()))
    })?;
    // In "masks\face.png", the backslash and the f are a valid escape for a form feed.
    if let Some((key, _)) = table.iter().find(|(_, value)| has_control_character(value)) {
        return Err(Error::format(format!(
            "the value of {key} has a control character; {BACKSLASH_HINT}"
        )));
    }
    if table.is_empty() {
        return Err(Error::format("this look file has no options"));
    }
    Ok(Options(table.into_iter().map(|(key, value)| (key, convert_to_json(value))).collect()))
}

/// NaN, infinities, dates and tables become strings, which their option then rejects.
fn convert_to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Array(values) => values.into_iter().map(convert_to_json).collect(),
        other => serde_json::to_value(&other)
            .ok()
            .filter(|json| !json.is_null() && !json.is_object())
            .unwrap_or_else(|| other.to_string().into()),
    }
}

/// Returns whether a string, or one in an array, has a control character. Trailing white space does not count.
fn has_control_character(value: &toml::Value) -> bool {
    match value {
        toml::Value::String(text) => text.trim_end().contains(char::is_control),
        toml::Value::Array(values) => values.iter().any(has_control_character),
        _ => false,
    }
}

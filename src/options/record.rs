//! Options as untyped JSON values, which is how outputs record a look and how look files are read.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::printable;

/// The stored form of [`LookOptions`](super::LookOptions): unvalidated values by the names of their flags, such as
/// `line-width`.
///
/// It displays as a command line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options(pub(crate) Map<String, Value>);

impl Options {
    /// The default of `wobble` when `boil` is set.
    pub const BOIL_WOBBLE: f32 = 0.5;

    /// Parses the JSON at the start of `record`.
    pub(crate) fn from_record(record: &[u8]) -> Option<Self> {
        serde_json::Deserializer::from_slice(record).into_iter().next()?.ok()
    }

    /// Returns, for each of `both`, the options that the other lacks or sets differently. `None` if there are none.
    pub(crate) fn differences(both: [Self; 2]) -> Option<[Self; 2]> {
        // A file may write one value in several ways, such as `[20, 235]` and `"20,235"`.
        let differs = |name: &String| {
            let [first, second] = both
                .each_ref()
                .map(|options| options.0.contains_key(name).then(|| options.words(name, None)));
            first != second
        };
        let select_differing = |options: &Self| {
            Self(options.0.clone().into_iter().filter(|(name, _)| differs(name)).collect())
        };
        Some(both.each_ref().map(select_differing)).filter(|[first, second]| first != second)
    }

    /// The names of the options: `style` first, and the others in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let mut names: Vec<_> = self.0.keys().map(String::as_str).collect();
        names.sort_by_key(|&name| (name != "style", name));
        names.into_iter()
    }

    /// Returns whether the option `name` takes a file whose path is absent, as in the record of an output.
    pub fn lacks_file(&self, name: &str) -> bool {
        self.get_elements(name).iter().any(Value::is_null)
    }

    /// Removes the option `name`.
    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Returns the option `name` as command-line arguments. With `directory`, its values are paths relative to that.
    pub fn words(&self, name: &str, directory: Option<&Path>) -> Vec<PathBuf> {
        let flag = PathBuf::from(format!("--{name}"));
        let resolve = |text: &String| directory.unwrap_or(Path::new("")).join(text);
        let attach_to_flag = |text: &String| {
            let mut argument = PathBuf::from(format!("--{name}="));
            argument.as_mut_os_string().push(resolve(text));
            argument
        };
        let texts = self.format_elements(name);
        match (name, self.get_elements(name)) {
            ("track", [Value::Bool(false)]) => vec!["--no-track".into()],
            (_, [Value::Bool(true)] | []) => vec![flag],
            ("textures", _) => [flag].into_iter().chain(texts.iter().map(resolve)).collect(),
            ("ink", _) => texts.iter().map(attach_to_flag).collect(),
            _ => vec![attach_to_flag(&texts.join(","))],
        }
    }

    /// Returns the text of each element of the option `name`. An absent path is `FILE`.
    pub(super) fn format_elements(&self, name: &str) -> Vec<String> {
        let format_element = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Null => "FILE".into(),
            other => other.to_string(),
        };
        self.get_elements(name).iter().map(format_element).collect()
    }

    fn get_elements(&self, name: &str) -> &[Value] {
        match self.0.get(name) {
            Some(Value::Array(values)) => values,
            value => value.map_or(&[], std::slice::from_ref),
        }
    }
}

impl Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut arguments = Vec::new();
        for argument in self.names().flat_map(|name| self.words(name, None)) {
            let argument = printable(argument.display());
            // A switch takes `false` only after an equals sign.
            match argument
                .split_once('=')
                .filter(|(flag, value)| flag.starts_with("--") && *value != "false")
            {
                Some((flag, value)) => arguments.extend([flag, value].map(quote_for_shell)),
                None => arguments.push(quote_for_shell(&argument)),
            }
        }
        f.write_str(&arguments.join(" "))
    }
}

/// Unlike `shlex`, this leaves commas, percent signs and equals signs unquoted.
fn quote_for_shell(argument: &str) -> String {
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || "-.,%=/".contains(character);
    if !argument.is_empty() && argument.chars().all(is_safe) {
        return argument.into();
    }
    shlex::try_quote(argument).unwrap_or_default().into()
}

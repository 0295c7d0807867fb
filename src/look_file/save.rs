//! Saves a look as a TOML file.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result, WithPath};
use crate::look::Look;
use crate::options::{LookOptions, Options};
use crate::output::{OutputKind, OverwritePolicy, PathResolver};

/// The start of a saved file. The checksum of its other lines follows, and detects edits.
const HEADER_PREFIX: &str = "# A look for crosshatch --look. Edit it freely. Checksum:";
const OUTPUT_KIND: OutputKind = OutputKind::Text(is_unedited);

/// A look file that has been validated, and is not yet written.
#[derive(Debug)]
pub struct LookFile {
    path: PathBuf,
    text: String,
    policy: OverwritePolicy,
    replaced_options: Option<[Options; 2]>,
}

impl LookFile {
    /// Formats `look`, with paths relative to the directory of `path`, and changes nothing on disk.
    ///
    /// Without `force`, it fails if `path` exists and is not an unedited saved look.
    pub fn plan(look: &Look, dpi: Option<f64>, path: &Path, force: bool) -> Result<Self> {
        look.validate()?;
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return Err(Error::usage("a look is saved as TOML; name a file such as my.toml")
                .with_path(path));
        }
        let policy = OverwritePolicy::new(force);
        policy.validate_output(path, OUTPUT_KIND)?;

        let options = LookOptions { dpi, ..look.to_options() }
            .to_stored(&|file| format_relative_path(file, path).into());
        let format_line = |name| match toml::Value::try_from(&options.0[name]) {
            Ok(value) => Ok(format!("{name} = {value}\n")),
            Err(_) => Err(Error::usage(format!(
                "the path in the option {name} is not valid Unicode; rename the file"
            ))),
        };
        let body = options.names().map(format_line).collect::<Result<String>>().with_path(path)?;
        let previous = path.is_file().then(|| Options::read(path).ok()).flatten();
        Ok(Self {
            path: path.into(),
            text: add_header(&body),
            policy,
            replaced_options: previous
                .and_then(|previous| Options::differences([previous, options])),
        })
    }

    /// The file to write.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The options in which the existing file and the new one differ, in that order. `None` if there is no
    /// existing look, or it is the same.
    pub fn replaced_options(&self) -> Option<&[Options; 2]> {
        self.replaced_options.as_ref()
    }

    /// Writes the file atomically.
    pub fn write(&self) -> Result<()> {
        self.policy.write_output(&self.path, OUTPUT_KIND, |output| {
            Ok(output.write_all(self.text.as_bytes())?)
        })
    }
}

fn add_header(body: &str) -> String {
    format!("{HEADER_PREFIX} {:08x}\n{body}", xxh3_64(body.as_bytes()) as u32)
}

/// Returns whether `bytes` are a saved look with a valid checksum. Carriage returns are ignored.
fn is_unedited(bytes: &[u8]) -> bool {
    let text = bytes.to_str_lossy().replace('\r', "");
    text.split_once('\n').is_some_and(|(_, body)| add_header(body) == text)
}

/// Returns `file` relative to the directory of `look_file`, with forward slashes on every system. The result
/// is absolute only if they are on different drives, and `None` if it is not Unicode.
fn format_relative_path(file: &Path, look_file: &Path) -> Option<String> {
    let mut resolver = PathResolver::default();
    let [file, look_file] = [file, look_file].map(|path| resolver.resolve_parent(path));
    let mut ancestors = look_file.ancestors().skip(1).enumerate();
    let Some((parent_count, suffix)) =
        ancestors.find_map(|(index, ancestor)| Some((index, file.strip_prefix(ancestor).ok()?)))
    else {
        return file.to_str().map(Into::into);
    };
    let parents = std::iter::repeat_n(Some(".."), parent_count);
    let components = parents.chain(suffix.iter().map(|component| component.to_str()));
    Some(components.collect::<Option<Vec<_>>>()?.join("/"))
}

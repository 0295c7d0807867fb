//! The file names of the plates of `--separations`, such as `1-cyan.print.png`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::encode::{FileFormat, stamp};
use crate::options::ink;
use crate::output::OutputTarget;

/// Returns `print.png` for a file named `1-cyan.print.png`, and `None` for a name that is not a plate's.
pub(crate) fn parse_composite_name(plate: &Path) -> Option<&Path> {
    let name = <[u8]>::from_os_str(plate.file_name()?)?;
    let [b'1'..=b'6', b'-', suffix @ ..] = name else { return None };
    let (ink_name, composite_name) = suffix.split_once_str(".")?;
    composite_name.to_path().ok().filter(|_| ink_name.to_str().is_ok_and(ink::is_color_name))
}

/// Returns whether `file` is a plate that an earlier run wrote under `directory`.
pub(crate) fn is_plate(file: &Path, directory: &Path) -> bool {
    let is_in_directory =
        || Some(file.canonicalize().ok()?.starts_with(directory.canonicalize().ok()?));
    parse_composite_name(file).is_some()
        && is_in_directory() == Some(true)
        && stamp::is_stamped(file)
}

/// Names the plates of a job.
pub(super) struct PlateNamer<'a> {
    pub plate_directory: &'a Path,
    pub output_directory: &'a Path,
    /// In printing order.
    pub ink_names: Vec<String>,
    pub format: FileFormat,
}

impl PlateNamer<'_> {
    /// Returns the path of each plate of the output `composite`. Its subdirectory is mirrored.
    pub fn list_paths(&self, composite: &Path) -> impl Iterator<Item = PathBuf> {
        let relative_path = composite.strip_prefix(self.output_directory).unwrap_or(composite);
        let is_file = matches!(OutputTarget::resolve(composite), OutputTarget::File(_));
        let suffix = relative_path
            .file_name()
            .filter(|_| is_file)
            .unwrap_or(self.format.extension().as_ref());
        (1..).zip(&self.ink_names).map(move |(ink_number, ink_name)| {
            let mut name = OsString::from(format!("{ink_number}-{ink_name}."));
            name.push(suffix);
            self.plate_directory.join(relative_path.with_file_name(name))
        })
    }
}

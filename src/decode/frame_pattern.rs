//! Frame numbers in file names: `shot.%04d.exr`, `shot.####.png`, and the last digits of a stem.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};

use crate::error::{Error, Result};

/// A path whose file name has one field for a frame number.
#[derive(Clone, Debug)]
pub(crate) struct FramePattern {
    directory: PathBuf,
    prefix: Vec<u8>,
    /// The minimum length of the number, which is padded with zeros.
    width: usize,
    suffix: Vec<u8>,
}

impl FramePattern {
    /// Returns `None` if the file name has no field. In a pattern, `%%` is a percent sign.
    pub fn parse(path: &Path) -> Result<Option<Self>> {
        let name = Vec::from_os_str_lossy(path.file_name().unwrap_or_default());
        let mut rest = &name[..];
        let mut literals = vec![Vec::new()];
        let mut widths = Vec::new();
        while let [first, tail @ ..] = rest {
            if let Some((width, length)) = parse_field(rest) {
                widths.push(width);
                literals.push(Vec::new());
                rest = &rest[length..];
            } else {
                literals[widths.len()].push(*first);
                rest = rest.strip_prefix(b"%%").unwrap_or(tail);
            }
        }
        match (<[_; 2]>::try_from(literals), &widths[..]) {
            (_, []) => Ok(None),
            (Ok([prefix, suffix]), &[width]) => {
                let directory = path.parent().unwrap_or(Path::new("")).to_owned();
                Ok(Some(Self { directory, prefix, width, suffix }))
            }
            _ => Err(Error::usage("the pattern has several frame number fields; use exactly one")
                .with_path(path)),
        }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn format_path(&self, number: i64) -> PathBuf {
        let name = [&self.prefix, self.format_number(number).as_bytes(), &self.suffix].concat();
        self.directory.join(name.into_os_string_lossy())
    }

    /// Returns the frame number in `name`, if [`Self::format_path`] would produce exactly that name.
    pub fn parse_number(&self, name: &OsStr) -> Option<i64> {
        let name = Vec::from_os_str_lossy(name);
        let digits =
            name.strip_prefix(&self.prefix[..])?.strip_suffix(&self.suffix[..])?.to_str().ok()?;
        digits.parse().ok().filter(|&number| self.format_number(number) == digits)
    }

    /// Returns the sorted frame numbers of the files that match the pattern.
    pub fn list_numbers(&self) -> io::Result<Vec<i64>> {
        let mut numbers = Vec::new();
        for entry in self.directory.join(".").read_dir()? {
            numbers.extend(self.parse_number(&entry?.file_name()));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn format_number(&self, number: i64) -> String {
        format!("{number:0width$}", width = self.width)
    }
}

/// Returns the padding width and the length in bytes of the field at the start of `text`.
fn parse_field(text: &[u8]) -> Option<(usize, usize)> {
    let hash_count = text.iter().take_while(|&&byte| byte == b'#').count();
    match *text {
        [b'#', b'#', ..] => Some((hash_count, hash_count)),
        [b'%', b'd', ..] => Some((0, 2)),
        [b'%', b'0', width @ b'1'..=b'9', b'd', ..] => Some((usize::from(width - b'0'), 4)),
        [b'%', b'0', b'1', width @ b'0'..=b'9', b'd', ..] => {
            Some((usize::from(width - b'0') + 10, 5))
        }
        _ => None,
    }
}

/// Returns the last number in the file stem, and the rest of the path as a key that identifies the sequence.
///
/// A dash before the number is a minus sign if it starts the name or follows another separator, as in `shot.-001`.
/// In `shot-001` it is the separator.
pub(crate) fn split_frame_number(path: &Path) -> Option<(i64, Vec<u8>)> {
    let stem = path.file_stem()?.as_encoded_bytes();
    let end = stem.iter().rposition(u8::is_ascii_digit)? + 1;
    let start =
        stem[..end].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |index| index + 1);
    let start =
        start - usize::from(matches!(stem[..start], [b'-'] | [.., b'.' | b'_' | b'-', b'-']));
    let number = stem[start..end].to_str().ok()?.parse().ok()?;
    let directory = path.parent()?.as_os_str().as_encoded_bytes();
    Some((number, [directory, b"/", &stem[..start], b"#", &stem[end..]].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_pattern(text: &str) -> Option<FramePattern> {
        FramePattern::parse(Path::new(text)).unwrap()
    }

    #[test]
    fn formatted_number_parses_back() {
        for (text, number, name) in [
            ("a/s.%04d.exr", 7, "s.0007.exr"),
            ("a/s.###.png", 1234, "s.1234.png"),
            ("a/%d#.png", 0, "0#.png"),
            ("a/50%%_%03d.png", -5, "50%_-05.png"),
        ] {
            let pattern = parse_pattern(text).unwrap();
            assert_eq!(pattern.format_path(number), Path::new("a").join(name));
            assert_eq!(pattern.parse_number(name.as_ref()), Some(number));
        }
    }

    #[test]
    fn dash_is_minus_sign_only_after_another_separator() {
        let parse_number = |name| split_frame_number(Path::new(name)).unwrap().0;
        assert_eq!(
            ["s.-001.png", "s_-2.png", "-3.png", "s--4.png", "s-5.png", "1-6.png"]
                .map(parse_number),
            [-1, -2, -3, -4, 5, 6]
        );
    }

    #[test]
    fn name_with_different_padding_does_not_match() {
        for name in ["s.7.png", "s.00007.png", "s.+007.png", "s..png"] {
            assert_eq!(parse_pattern("s.####.png").unwrap().parse_number(name.as_ref()), None);
        }
    }

    #[test]
    fn ordinary_names_are_not_patterns() {
        for name in ["take #1.png", "100%.png", "a%20d.png", "take##/a.png", "5%%d.png"] {
            assert!(parse_pattern(name).is_none(), "{name}");
        }
        assert!(FramePattern::parse(Path::new("##_%d.png")).is_err());
    }
}

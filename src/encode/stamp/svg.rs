//! The stamp of an SVG: the comment `<!-- crosshatch 1 FINGERPRINT CHECKSUM LOOK -->` on its first line.
//!
//! Editors keep comments, so an edited file is detected by the checksum of the remaining lines. The checksum ignores
//! carriage returns, which git may add.

use std::io::{self, Write};

use bstr::ByteSlice;
use xxhash_rust::xxh3::Xxh3Default;

use crate::decode::Input;

const STAMP_PREFIX: &str = "<!-- crosshatch 1 ";

fn compute_checksum(body: &[u8]) -> u64 {
    let mut hasher = Xxh3Default::new();
    for part in body.split_str("\r") {
        hasher.update(part);
    }
    hasher.digest()
}

/// Writes the stamp line, followed by `body`.
pub(in crate::encode) fn write_stamped(
    fingerprint: u128,
    look: &str,
    body: &[u8],
    output: &mut dyn Write,
) -> io::Result<()> {
    writeln!(
        output,
        "{STAMP_PREFIX}{fingerprint:032x} {:016x} {look} -->",
        compute_checksum(body)
    )?;
    output.write_all(body)
}

/// Returns whether `input` starts with a stamp. It may still be edited or truncated.
pub(crate) fn has_stamp_prefix(input: &Input) -> bool {
    input
        .read_prefix(STAMP_PREFIX.len() as u64)
        .is_ok_and(|prefix| prefix == STAMP_PREFIX.as_bytes())
}

/// Returns the bytes from the start of the look up to the file offset `max_bytes`.
pub(super) fn read_look(input: &Input, max_bytes: u64) -> Option<Vec<u8>> {
    let prefix = has_stamp_prefix(input).then(|| input.read_prefix(max_bytes).ok())??;
    Some(prefix[prefix.find("{")?..].into())
}

/// Returns the file without its stamp line and without carriage returns.
pub(crate) fn read_body(input: &Input) -> io::Result<Vec<u8>> {
    let text = input.to_vec()?.replace("\r", "");
    let stamp =
        text.lines_with_terminator().next().filter(|line| line.starts_with_str(STAMP_PREFIX));
    Ok(text[stamp.map_or(0, <[u8]>::len)..].into())
}

/// Returns `None` if there is no stamp, or its checksum does not match.
pub(super) fn read_verified_fingerprint(input: &Input) -> Option<u128> {
    let text = has_stamp_prefix(input).then(|| input.to_vec().ok())??;
    let (stamp, body) = text.split_once_str("\n")?;
    let mut fields = stamp.to_str().ok()?[STAMP_PREFIX.len()..].split(' ');
    let [fingerprint, checksum] = [(); 2].map(|()| u128::from_str_radix(fields.next()?, 16).ok());
    fingerprint.filter(|_| checksum == Some(compute_checksum(body).into()))
}

/// Returns whether the file is a proper prefix of an output, followed by its end or by a zeroed disk block.
///
/// Every line of that prefix must have a form that `SvgSpec` produces. A file that an editor has saved
/// differs at the latest in its closing tag, however that is spelt.
pub(super) fn is_truncated(input: &Input) -> bool {
    /// The start and the end of each kind of line before the closing tag. A path may be followed by padding.
    const LINE_FORMS: [(&str, &str); 6] = [
        (STAMP_PREFIX, " -->"),
        ("<svg xmlns=\"", "\">"),
        ("<sodipodi:namedview ", "\"/>"),
        ("<g inkscape:groupmode=\"", "\">"),
        ("<path d=\"", "\"/>"),
        ("</g>", "</g>"),
    ];
    const DISK_BLOCK_BYTES: usize = 512;
    let Some(text) = has_stamp_prefix(input).then(|| input.to_vec().ok()).flatten() else {
        return false;
    };
    let (prefix, remainder) = text.split_at(text.find_byte(0).unwrap_or(text.len()));
    let (complete_lines, last_line) = prefix.rsplit_once_str("\n").unwrap_or((&[], prefix));
    let is_own_line = |line: &[u8]| {
        LINE_FORMS.iter().any(|(start, end)| {
            line.starts_with_str(start) && line.trim_ascii_end().ends_with_str(end)
        }) && line.rfind_byte(b'<') == Some(0)
    };
    let mut line_starts = LINE_FORMS.iter().map(|(start, _)| start.as_bytes());
    let is_own_partial_line = b"</svg".starts_with(last_line)
        || (last_line.rfind_byte(b'<') == Some(0)
            && line_starts
                .any(|start| start.starts_with(last_line) || last_line.starts_with(start)));
    remainder.iter().take(DISK_BLOCK_BYTES).all(|&byte| byte == 0)
        && complete_lines.lines().all(is_own_line)
        && is_own_partial_line
}

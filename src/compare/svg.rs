//! Compares two SVGs as text, ignoring the stamp and the line endings.

use bstr::ByteSlice;
use quick_xml::Reader;
use quick_xml::events::Event;

use super::verdict::{Tolerance, Verdict};
use crate::decode::Input;
use crate::encode::{FileFormat, stamp};
use crate::error::{Error, Result, WithPath};

pub(super) fn is_svg(input: &Input) -> bool {
    FileFormat::from_path(input.name()) == Some(FileFormat::Svg)
        || stamp::svg::has_stamp_prefix(input)
}

/// Returns whether `text` has an `svg` element, with any namespace prefix, that is closed.
fn is_complete_svg(text: &[u8]) -> bool {
    let text = text.to_str_lossy();
    let mut reader = Reader::from_str(&text);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => {
                return root.local_name().as_ref() == "svg"
                    && reader.read_to_end(root.name()).is_ok();
            }
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

/// Compares `inputs`, which is `[expected, actual]`. At most one of them is `None`.
pub(super) fn compare_svgs(inputs: [Option<&Input>; 2], tolerance: Tolerance) -> Result<Verdict> {
    if !tolerance.is_exact() {
        let message =
            "SVGs are compared exactly; `tolerance` and `max_diff` apply only to raster images";
        return Err(Error::usage(message).with_parameters(["tolerance", "max_diff"]));
    }
    let [expected, actual] = inputs.map(|input| input.map(read_svg_body).transpose());
    Ok(match (expected?, actual?) {
        (Some(expected), Some(actual)) if expected == actual => Verdict::Equal,
        (Some(expected), Some(actual)) => {
            let equal_line_count =
                expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
            // Line numbers start at 1, and line 1 is the stamp, which the body omits.
            Verdict::OtherDrawing { line: equal_line_count + 2 }
        }
        (Some(_), None) => Verdict::Missing,
        (None, _) => Verdict::Unexpected,
    })
}

/// Returns the text of `input` without its stamp.
fn read_svg_body(input: &Input) -> Result<Vec<u8>> {
    let body = stamp::svg::read_body(input).with_path(input.name())?;
    if !is_complete_svg(&body) {
        let message = "not an SVG, or cut short: there is no complete <svg> element";
        return Err(Error::format(message).with_path(input.name()));
    }
    Ok(body)
}

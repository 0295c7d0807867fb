//! Encodes the images of a failed pair as data URLs for the HTML report.

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::Value;
use serde::Serialize;

use super::options::Comparing;
use super::verdict::{Change, Verdict};
use crate::decode::{ImageReader, Input};
use crate::encode::{PngSpec, stamp};
use crate::error::Result;
use crate::raster::ContentKind;
use crate::runtime::{MemoryBudget, allocate_capacity, write_to_vec};

/// The memory that encoding a preview takes besides the decoder's, as a multiple of the frame's size.
const PREVIEW_FRAME_COPIES: usize = 3;

/// The data URLs of a failed pair. A `Value` is reference-counted, so the template engine does not copy them.
#[derive(Default, Serialize)]
pub(super) struct Previews {
    expected: Option<Value>,
    actual: Option<Value>,
    diff: Option<Value>,
}

impl Previews {
    /// Encodes the frame that `verdict` names, or else the first, of `inputs`, which is `[expected, actual]`.
    pub fn new(
        inputs: [Option<&Input>; 2],
        diff_png: Option<&[u8]>,
        verdict: &Verdict,
        comparing: &Comparing,
        budget: &MemoryBudget,
    ) -> Result<Self> {
        let frame_number = match *verdict {
            Verdict::Changed(Change { frame: Some(frame_number), .. }) => frame_number,
            _ => 1,
        };
        let [expected, actual] = inputs.map(|input| {
            input.map(|input| encode_preview(input, frame_number, comparing, budget)).transpose()
        });
        Ok(Self {
            expected: expected?,
            actual: actual?,
            diff: diff_png.map(encode_data_url).transpose()?,
        })
    }

    pub fn count_bytes(&self) -> usize {
        [&self.expected, &self.actual, &self.diff]
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(str::len)
            .sum()
    }
}

fn encode_data_url(png: &[u8]) -> Result<Value> {
    const PREFIX: &str = "data:image/png;base64,";
    let buffer = allocate_capacity(PREFIX.len() + png.len().div_ceil(3) * 4)?;
    let mut url = String::from_utf8(buffer).unwrap_or_default() + PREFIX;
    BASE64_STANDARD.encode_string(png, &mut url);
    Ok(Value::from_safe_string(url))
}

/// Re-encodes one frame as an sRGB PNG, so that no metadata of `input` reaches the report. `frame_number` starts at 1.
fn encode_preview(
    input: &Input,
    frame_number: u32,
    comparing: &Comparing,
    budget: &MemoryBudget,
) -> Result<Value> {
    let open_image = |thread_count| {
        ImageReader::open_for_comparison(input, comparing.settings.limits(thread_count))
    };
    let estimate_bytes = |reader: &ImageReader| {
        let copy_bytes = reader.header.frame_bytes().saturating_mul(PREVIEW_FRAME_COPIES);
        reader.estimate_memory().saturating_add(copy_bytes)
    };
    let (mut reader, _reservation) = budget.admit(1, open_image, estimate_bytes)?;
    for _ in 0..frame_number {
        reader.decode_next_frame()?;
    }
    let image = reader.read_srgb_image(comparing.ignore_profile)?;
    let mut spec = PngSpec::from_channel_count(image.size, image.channels.count());
    if stamp::has_stamp(input) {
        spec.content = ContentKind::Bilevel;
    }
    let png =
        write_to_vec(|output| spec.write_still(output, |write_rows| write_rows(&image.samples)))?;
    encode_data_url(&png)
}

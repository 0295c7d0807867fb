//! The entry point that compares two images in memory.

use super::band::compare_band;
use super::images::compare_headers;
use super::rows::RowComparator;
use super::verdict::{Tolerance, Verdict};
use crate::error::Result;
use crate::raster::PixelView;

/// Compares two images in memory, and returns the verdict that [`compare`](crate::compare()) gives for the same
/// pixels saved as PNGs: [`Equal`](Verdict::Equal), [`Tolerated`](Verdict::Tolerated), [`Changed`](Verdict::Changed)
/// or [`OtherSize`](Verdict::OtherSize).
///
/// The pixel formats may differ. Colour is ignored where either pixel has zero alpha. The comparison runs on the
/// calling thread, and allocates buffers for one row only.
///
/// Fails if `tolerance` is out of range, or an image is empty.
///
/// ```
/// use crosshatch::{PixelFormat, PixelView, Size, Tolerance, Verdict, compare_buffers};
///
/// let size = Size::new(2, 1);
/// let expected = PixelView::new(size, PixelFormat::Gray, &[0, 200])?;
/// let actual = PixelView::new(size, PixelFormat::Rgb24, &[0, 0, 0, 200, 203, 200])?;
///
/// let Verdict::Changed(change) = compare_buffers(expected, actual, Tolerance::default())? else {
///     panic!("the second pixel differs");
/// };
/// assert_eq!((change.pixels, change.largest, change.bounds.left), (1, 3.0, 1));
///
/// let tolerance = Tolerance { levels: 3.0, ..Tolerance::default() };
/// assert_eq!(compare_buffers(expected, actual, tolerance)?, Verdict::Equal);
/// # Ok::<(), crosshatch::Error>(())
/// ```
pub fn compare_buffers(
    expected: PixelView,
    actual: PixelView,
    tolerance: Tolerance,
) -> Result<Verdict> {
    tolerance.validate()?;
    // A view of an `image` crate buffer has not been through `PixelBuffer::new`, so it can be empty.
    let size = expected.size().validate(u64::MAX)?;
    actual.size().validate(u64::MAX)?;

    let headers = [&expected.build_header(), &actual.build_header()];
    let header_verdict = compare_headers(headers[0], headers[1], false);
    if !header_verdict.passes() {
        return Ok(header_verdict);
    }
    let samples = [expected.samples(), actual.samples()];
    let change =
        compare_band(headers, samples, 0, tolerance.levels, &mut RowComparator::default(), None);
    Ok(tolerance.classify_change(change, size))
}

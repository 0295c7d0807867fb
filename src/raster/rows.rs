//! Reads an image incrementally, by rows.

use crate::error::Result;

/// Fills a buffer of whole rows with a frame's next rows, from the top down.
pub(crate) type RowSource<'a> = Box<dyn FnMut(&mut [u8]) -> Result<()> + Send + 'a>;

/// Returns a row source that copies from `frame`.
pub(crate) fn create_row_source<'a>(frame: impl AsRef<[u8]> + Send + 'a) -> RowSource<'a> {
    let mut offset = 0;
    Box::new(move |rows| {
        rows.copy_from_slice(&frame.as_ref()[offset..][..rows.len()]);
        offset += rows.len();
        Ok(())
    })
}

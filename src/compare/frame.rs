//! Compares one frame of two images in a pipeline of bands, so that neither frame has to be in memory whole.

use std::ops::Range;

use super::band::{compare_band, merge_changes};
use super::diff_image::{DiffBand, compute_tile_side};
use super::rows::RowComparator;
use super::threads::Semaphore;
use super::verdict::Change;
use crate::decode::ImageReader;
use crate::error::{Result, WithPath};
use crate::geometry::Size;
use crate::raster::Header;
use crate::runtime::pipeline::{prefetch, run_pipeline};
use crate::runtime::resize_buffer;

const TARGET_BAND_PIXELS: usize = 1 << 16;
/// How many bands of the actual image may be decoded ahead of the comparison.
const PREFETCH_BAND_COUNT: usize = 3;
/// One thread for each stage: decoding the expected image, comparing, and encoding the diff.
const MAX_PIPELINE_THREADS: usize = 3;

/// Decodes the given number of rows into a buffer, which it resizes.
pub(super) type BandReader<'a> = &'a mut (dyn FnMut(usize, &mut Vec<u8>) -> Result<()> + Send);

/// Receives the packed rows of a diff image, from the top down.
pub(super) type DiffWriter<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send);

/// The buffers of one band in the pipeline.
#[derive(Default)]
struct BandSlot {
    top: usize,
    expected_rows: Vec<u8>,
    actual_rows: Vec<u8>,
    row_comparator: RowComparator,
    diff: DiffBand,
    change: Option<Change>,
}

/// Returns the rows of each band. A band's height is a multiple of the diff's tile side, so no tile spans two bands.
pub(super) fn split_into_bands(size: Size) -> impl Iterator<Item = Range<usize>> {
    let height = (TARGET_BAND_PIXELS / size.width).max(1).next_multiple_of(compute_tile_side(size));
    (0..size.height).step_by(height).map(move |top| top..(top + height).min(size.height))
}

pub(super) fn read_band(
    image: &mut ImageReader,
    row_count: usize,
    rows: &mut Vec<u8>,
) -> Result<()> {
    resize_buffer(rows, row_count * image.header.row_bytes()).with_path(image.name())?;
    image.read_rows(rows)
}

/// Returns a summary of the pixels that differ by more than `tolerance_levels`, or `None` if there are none. Both
/// `headers` must have the same size.
///
/// At most `thread_count` threads are busy at once. If it is 1, no thread is started.
pub(super) fn compare_frame(
    headers: [&Header; 2],
    [read_expected, read_actual]: [BandReader; 2],
    tolerance_levels: f64,
    thread_count: usize,
    mut write_diff: Option<DiffWriter>,
) -> Result<Option<Change>> {
    let size = headers[0].size;
    let has_diff = write_diff.is_some();
    // The prefetch thread is in addition to the pipeline's threads. A semaphore enforces `thread_count`, because a
    // fixed assignment of the stages to fewer threads would leave the prefetch thread idle while a diff is encoded.
    let semaphore = &Semaphore::new(thread_count);
    let mut actual_bands = split_into_bands(size);
    let mut read_next_actual = move |rows: &mut Vec<u8>| {
        let Some(band) = actual_bands.next() else { return Ok(()) };
        semaphore.run_with_permit(|| read_actual(band.len(), rows))
    };

    let mut compare_bands = |take_actual: &mut dyn FnMut(&mut Vec<u8>) -> Result<()>| {
        let mut bands = split_into_bands(size);
        let read_slot = |slot: &mut BandSlot| {
            let Some(band) = bands.next() else { return Ok(false) };
            slot.top = band.start;
            semaphore.run_with_permit(|| read_expected(band.len(), &mut slot.expected_rows))?;
            take_actual(&mut slot.actual_rows)?;
            Ok(true)
        };
        let compare_slot = |slot: &mut BandSlot| {
            slot.change = semaphore.run_with_permit(|| {
                compare_band(
                    headers,
                    [&slot.expected_rows, &slot.actual_rows],
                    slot.top,
                    tolerance_levels,
                    &mut slot.row_comparator,
                    has_diff.then_some(&mut slot.diff),
                )
            });
            Ok(())
        };
        let mut frame_change = None;
        let write_slot = |slot: &mut BandSlot| {
            frame_change = merge_changes(frame_change, slot.change, size);
            let Some(write_diff) = &mut write_diff else { return Ok(()) };
            semaphore.run_with_permit(|| write_diff(&slot.diff.packed_rows))
        };
        let pipeline_thread_count =
            if has_diff { thread_count.min(MAX_PIPELINE_THREADS) } else { 1 };
        let mut slots: Vec<_> =
            (1..pipeline_thread_count * 2).map(|_| BandSlot::default()).collect();
        run_pipeline(pipeline_thread_count, &mut slots, read_slot, compare_slot, write_slot)?;
        Ok(frame_change)
    };

    if thread_count == 1 {
        return compare_bands(&mut read_next_actual);
    }
    // Decoding is nearly all of the work, so each image is decoded on its own thread.
    std::thread::scope(|scope| {
        let (run_prefetch, mut take_actual) = prefetch(PREFETCH_BAND_COUNT, read_next_actual);
        scope.spawn(run_prefetch);
        compare_bands(&mut take_actual)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Mutex;
    use std::thread::{self, ThreadId};
    use std::time::Duration;

    use super::*;
    use crate::raster::{Channels, SampleType};
    use crate::runtime::lock;

    #[derive(Default)]
    struct ThreadUsage {
        thread_ids: HashSet<ThreadId>,
        busy_count: usize,
        max_busy_count: usize,
    }

    /// Compares a black frame of 16 bands with a white one, and records the threads that decode and encode.
    fn record_thread_usage(thread_count: usize, has_diff: bool) -> ThreadUsage {
        let header = Header::new(Size::new(512, 2048), Channels::Gray, SampleType::U8);
        let usage = Mutex::new(ThreadUsage::default());
        let simulate_work = || {
            let mut state = lock(&usage);
            state.thread_ids.insert(thread::current().id());
            state.busy_count += 1;
            state.max_busy_count = state.max_busy_count.max(state.busy_count);
            drop(state);
            // The delay only makes the stages overlap. No assertion depends on its length.
            thread::sleep(Duration::from_millis(5));
            lock(&usage).busy_count -= 1;
            Ok(())
        };
        let [mut read_black, mut read_white] = [0, 255].map(|sample| {
            move |row_count: usize, rows: &mut Vec<u8>| {
                *rows = vec![sample; row_count * header.size.width];
                simulate_work()
            }
        });
        let write_diff: DiffWriter = &mut |_| simulate_work();
        let change = compare_frame(
            [&header; 2],
            [&mut read_black, &mut read_white],
            0.0,
            thread_count,
            has_diff.then_some(write_diff),
        );
        assert_eq!(change.unwrap().unwrap().percent, 100.0);
        usage.into_inner().unwrap()
    }

    #[test]
    fn one_thread_runs_every_stage_on_the_caller() {
        for has_diff in [false, true] {
            let thread_ids = record_thread_usage(1, has_diff).thread_ids;
            assert_eq!(thread_ids, HashSet::from([thread::current().id()]));
        }
    }

    #[test]
    fn two_threads_decode_each_image_on_its_own_thread() {
        assert_eq!(record_thread_usage(2, false).thread_ids.len(), 2);
    }

    #[test]
    fn busy_threads_do_not_exceed_the_thread_count() {
        for thread_count in [1, 2] {
            let max_busy_count = record_thread_usage(thread_count, true).max_busy_count;
            assert!(max_busy_count <= thread_count, "{max_busy_count} busy of {thread_count}");
        }
    }
}

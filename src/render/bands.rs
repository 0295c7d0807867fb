//! Streams the rows of a frame through a stage in bands, on several threads.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::timing::StageTimers;
use crate::error::Result;
use crate::geometry::{Area, Size};
use crate::raster::{Channels, ColorConverter, Header, ImageBuffer, RowSource, create_row_source};
use crate::runtime::pipeline::run_pipeline;
use crate::runtime::{Parallelism, allocate_capacity, lock, resize_buffer, try_extend};

/// The pixels in a band that the CPU processes, which then stay in its cache.
const CPU_BAND_PIXELS: usize = 1 << 16;
/// A JPEG decodes directly into a band whose height is a multiple of this.
const JPEG_BLOCK_ROWS: usize = 16;
const SLOTS_PER_WORKER: usize = 3;

/// The rows of a frame, and their conversion to 8-bit sRGB.
pub(super) struct RowStream<'a> {
    pub size: Size,
    /// The channels after conversion.
    pub channels: Channels,
    stored_row_bytes: usize,
    rows: RowSource<'a>,
    converter: Option<ColorConverter>,
}

impl<'a> RowStream<'a> {
    pub fn from_stored(header: &Header, rows: RowSource<'a>, converter: ColorConverter) -> Self {
        let channels = converter.channels();
        Self {
            size: header.size,
            channels,
            stored_row_bytes: header.row_bytes(),
            rows,
            converter: Some(converter),
        }
    }

    pub fn from_image(ImageBuffer { size, channels, samples }: ImageBuffer) -> Self {
        let stored_row_bytes = size.width * channels.count();
        Self { size, channels, stored_row_bytes, rows: create_row_source(samples), converter: None }
    }
}

/// The buffers of one band in flight.
#[derive(Default)]
pub(super) struct BandSlot {
    rows: Range<usize>,
    /// The band's input, as 8-bit sRGB.
    pub pixels: Vec<u8>,
    /// For a stage's intermediate values.
    pub temporary: Vec<u8>,
    /// A stage's results, for the write stage.
    pub outputs: Vec<Vec<u8>>,
}

impl BandSlot {
    pub fn area(&self, width: usize) -> Area {
        Area { left: 0, top: self.rows.start, width, height: self.rows.len() }
    }
}

pub(super) struct BandPipeline {
    timers: Arc<StageTimers>,
    /// The pixels in a band of a stage that always runs on the CPU.
    pub cpu_band_pixels: usize,
    idle_slots: Mutex<Vec<BandSlot>>,
}

impl BandPipeline {
    pub fn new(timers: Arc<StageTimers>, band_pixels: Option<usize>) -> Self {
        Self {
            timers,
            cpu_band_pixels: band_pixels.unwrap_or(CPU_BAND_PIXELS),
            idle_slots: Mutex::default(),
        }
    }

    /// Reads `stream` in bands of about `band_pixels`, converts each, passes it to `work`, and then passes the bands
    /// to `write` in order.
    pub fn process(
        &self,
        mut stream: RowStream,
        band_pixels: usize,
        parallelism: Parallelism,
        work: &(dyn Fn(&mut BandSlot) -> Result<()> + Sync),
        write: &mut (dyn FnMut(&mut BandSlot) -> Result<()> + Send),
    ) -> Result<()> {
        let size = stream.size;
        let band_height = match (band_pixels / size.width).max(1) {
            height @ 8.. => height.next_multiple_of(JPEG_BLOCK_ROWS),
            height => height,
        };
        let thread_count = parallelism.thread_count().min(size.height.div_ceil(band_height));
        let slot_count = 1 + SLOTS_PER_WORKER * (thread_count - 1);
        let mut slots: Vec<_> =
            (0..slot_count).map(|_| lock(&self.idle_slots).pop().unwrap_or_default()).collect();
        let mut band_tops = (0..size.height).step_by(band_height);
        let read = |slot: &mut BandSlot| {
            let Some(top) = band_tops.next() else { return Ok(false) };
            slot.rows = top..size.height.min(top + band_height);
            resize_buffer(&mut slot.pixels, slot.rows.len() * stream.stored_row_bytes)?;
            self.timers.read.measure(|| (stream.rows)(&mut slot.pixels))?;
            Ok(true)
        };
        let convert_and_work = |slot: &mut BandSlot| {
            if let Some(converter) = &stream.converter {
                self.timers
                    .prepare
                    .measure(|| converter.convert_rows(&mut slot.pixels, &mut slot.temporary))?;
            }
            work(slot)
        };
        let result = run_pipeline(thread_count, &mut slots, read, convert_and_work, write);
        lock(&self.idle_slots).extend(slots.into_iter().rev());
        result
    }

    /// Reads and converts all of `stream`.
    pub fn collect(&self, stream: RowStream, parallelism: Parallelism) -> Result<ImageBuffer> {
        let RowStream { size, channels, .. } = stream;
        let mut samples = allocate_capacity(size.pixel_count() * channels.count())?;
        let mut append = |slot: &mut BandSlot| try_extend(&mut samples, &slot.pixels);
        self.process(stream, self.cpu_band_pixels, parallelism, &|_| Ok(()), &mut append)?;
        Ok(ImageBuffer { size, channels, samples })
    }
}

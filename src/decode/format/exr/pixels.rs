//! Decodes selected channels of an EXR part into runs of samples, clipped to a window.

use exr::block::UncompressedBlock;
use exr::block::lines::LineRef;
use exr::meta::MetaData;
use exr::meta::attribute::{IntegerBounds, SampleType};
use exr::meta::header::Header;
use exr::prelude::{Vec2, f16};
use half::slice::HalfFloatSliceExt;

use super::error::convert_error;
use crate::decode::Input;
use crate::error::{Error, Result, call_decoder};
use crate::geometry::Size;
use crate::runtime::pipeline::run_pipeline;

/// The number of blocks in the pipeline for each thread.
const BLOCKS_PER_THREAD: usize = 2;

pub(super) struct ExrFile {
    pub input: Input,
    pub metadata: MetaData,
    pub thread_count: usize,
}

pub(super) fn get_window_size(window: IntegerBounds) -> Size {
    Size::new(window.size.width(), window.size.height())
}

fn is_subsampled(part: &Header) -> bool {
    part.channels.list.iter().any(|channel| channel.sampling != Vec2(1, 1))
}

/// Estimates the peak memory in bytes of decoding `part`.
pub(super) fn estimate_memory(part: &Header, thread_count: usize) -> usize {
    let pixel_count = match is_subsampled(part) {
        true => part.layer_size.area(),
        false => {
            part.max_block_pixel_size().area().saturating_mul(BLOCKS_PER_THREAD * thread_count)
        }
    };
    // A compressed and a decompressed copy, at 4 bytes per sample.
    pixel_count.saturating_mul(8 * part.channels.list.len())
}

impl ExrFile {
    /// Decodes the channels `sources` of a part. For each run of samples, calls `write_run` with the index in
    /// `sources`, the index in `window` of the first pixel, and the bits of the samples. Samples are `f32`, except
    /// that integer channels stay `u32` if `keep_integers` is set.
    pub fn read_channels(
        &self,
        part_index: usize,
        window: IntegerBounds,
        sources: &[Option<usize>],
        keep_integers: bool,
        mut write_run: impl FnMut(usize, usize, &[u32]) + Send,
    ) -> Result<()> {
        let part = &self.metadata.headers[part_index];
        let origin = part.own_attributes.layer_position;
        let to_window_coordinate = |coordinate: usize, data_origin: i32, window_origin: i32| {
            coordinate as i64 + i64::from(data_origin) - i64::from(window_origin)
        };
        let mut write_clipped_run =
            |source_index: usize, Vec2(x, y): Vec2<usize>, values: &[u32]| {
                let left = to_window_coordinate(x, origin.0, window.position.0);
                let row = to_window_coordinate(y, origin.1, window.position.1);
                let first = left.max(0);
                let end = (left + values.len() as i64).min(window.size.0 as i64);
                if first < end && (0..window.size.1 as i64).contains(&row) {
                    let start = row as usize * window.size.0 + first as usize;
                    write_run(
                        source_index,
                        start,
                        &values[(first - left) as usize..(end - left) as usize],
                    );
                }
            };
        if is_subsampled(part) {
            #[cfg(feature = "exr-subsampled")]
            return super::subsampled::read_channels(
                &self.input,
                &self.metadata,
                part,
                sources,
                write_clipped_run,
            );
            #[cfg(not(feature = "exr-subsampled"))]
            return Err(Error::missing_feature(
                ErrorKind::Format,
                "an EXR with subsampled channels",
                "exr-subsampled",
            ));
        }
        let file =
            call_decoder(|| exr::block::read(self.input.create_reader(), false), convert_error)?;
        let filter_part_chunks = || {
            file.filter_chunks(false, |_, tile, block| {
                block.layer == part_index && tile.is_largest_resolution_level()
            })
        };
        let mut chunks = call_decoder(filter_part_chunks, convert_error)?;
        let mut values = Vec::new();
        let mut slots: Vec<_> =
            (0..BLOCKS_PER_THREAD * self.thread_count).map(|_| (None, None)).collect();
        run_pipeline(
            self.thread_count,
            &mut slots,
            |(chunk, _)| {
                *chunk = call_decoder(|| chunks.next().transpose(), convert_error)?;
                Ok(chunk.is_some())
            },
            |(chunk, block)| {
                let decompress =
                    |chunk| UncompressedBlock::decompress_chunk(chunk, &self.metadata, false);
                *block = call_decoder(|| chunk.take().map(decompress).transpose(), convert_error)?;
                Ok(())
            },
            |(_, block)| {
                let block = block.take().filter(|block| block.index.layer == part_index);
                let block =
                    block.ok_or_else(|| Error::damaged("a block belongs to another part"))?;
                for line in block.lines(&part.channels) {
                    let location = line.location;
                    if let Some(source_index) =
                        sources.iter().position(|&source| source == Some(location.channel))
                    {
                        let sample_type = part.channels.list[location.channel].sample_type;
                        call_decoder(
                            || read_line_bits(line, sample_type, keep_integers, &mut values),
                            convert_error,
                        )?;
                        write_clipped_run(source_index, location.position, &values);
                    }
                }
                Ok(())
            },
        )
    }
}

/// Replaces `values` with the bit patterns of the samples in `line`.
fn read_line_bits(
    line: LineRef,
    sample_type: SampleType,
    keep_integers: bool,
    values: &mut Vec<u32>,
) -> exr::error::UnitResult {
    values.resize(line.location.sample_count, 0);
    if sample_type == SampleType::F16 {
        let mut halves = vec![f16::ZERO; values.len()];
        line.read_samples_into_slice(&mut halves)?;
        halves.convert_to_f32_slice(bytemuck::cast_slice_mut(values));
        return Ok(());
    }
    line.read_samples_into_slice(values)?;
    if sample_type == SampleType::U32 && !keep_integers {
        for value in values {
            *value = (*value as f32).to_bits();
        }
    }
    Ok(())
}

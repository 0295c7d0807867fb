//! Sorts the marks of one ink into rows of bins, so that a kernel visits only those near a pixel.

use bytemuck::Pod;

use super::marks::{Mark, compute_disc_stride, for_each_mark};
use crate::error::Result;
use crate::geometry::{Paths, Size};
use crate::math::round_to_i32;
use crate::runtime::{Parallelism, allocate_zeroed, try_extend};

/// The side of a square bin, in pixels. It must equal `BIN_SIZE` in the shader.
pub(super) const BIN_SIZE: usize = 8;
/// Bounds the memory, since the marks of a partition are stored twice while they are sorted.
const POINTS_PER_PARTITION: usize = 400_000;

/// The data that both kernels read.
pub(crate) struct BinnedMarks {
    pub(super) size: Size,
    /// Half the nib's width, in 1/256 pixel.
    pub(super) radius: i32,
    pub(super) disc_stride: usize,
    pub(super) bilevel: bool,
    /// Each has the marks of a subset of the strokes, with one bucket for each row of bins.
    partitions: Vec<Buckets<Mark>>,
}

/// Lists of items in compressed sparse row form: bucket `i` is `items[offsets[i]..offsets[i + 1]]`.
pub(super) struct Buckets<T> {
    pub offsets: Vec<u32>,
    pub items: Vec<T>,
}

impl<T: Pod> Buckets<T> {
    /// A counting sort. `visit_items` is called twice, and must pass the same bucket indices and items both times.
    pub fn new(
        bucket_count: usize,
        visit_items: impl Fn(&mut dyn FnMut(usize, T)),
    ) -> Result<Self> {
        let mut offsets = allocate_zeroed::<u32>(bucket_count + 1)?;
        visit_items(&mut |bucket, _| offsets[bucket] += 1);
        for bucket in 1..=bucket_count {
            offsets[bucket] += offsets[bucket - 1];
        }
        let mut items = allocate_zeroed(offsets[bucket_count] as usize)?;
        visit_items(&mut |bucket, item| {
            offsets[bucket] -= 1;
            items[offsets[bucket] as usize] = item;
        });
        Ok(Self { offsets, items })
    }

    fn get_bucket(&self, bucket: usize) -> &[T] {
        &self.items[self.offsets[bucket] as usize..self.offsets[bucket + 1] as usize]
    }
}

impl BinnedMarks {
    /// `strokes` and `nib_width` are in pixels.
    pub fn new(
        strokes: &Paths,
        nib_width: f32,
        size: Size,
        bilevel: bool,
        parallelism: Parallelism,
    ) -> Result<Self> {
        let radius = round_to_i32(nib_width * 128.0);
        let bin_row_count = size.height.div_ceil(BIN_SIZE);
        let partition_count =
            parallelism.thread_count().max(strokes.points.len() / POINTS_PER_PARTITION);
        let build_partition = |partition_index: usize| {
            let mut marks = Vec::new();
            for stroke_index in (partition_index..strokes.len()).step_by(partition_count) {
                for_each_mark(strokes.get(stroke_index), 0.5 * nib_width, |mark| {
                    try_extend(&mut marks, &[mark])
                })?;
            }
            Buckets::new(bin_row_count, |insert| {
                for mark in &marks {
                    let [_, rows] = mark.compute_bounds(radius);
                    let end_bin_row = rows.end.div_ceil(BIN_SIZE).min(bin_row_count);
                    for bin_row in rows.start / BIN_SIZE..end_bin_row {
                        insert(bin_row, *mark);
                    }
                }
            })
        };
        let partitions = parallelism.map(0..partition_count, build_partition)?;
        Ok(Self { size, radius, disc_stride: compute_disc_stride(nib_width), bilevel, partitions })
    }

    /// Counts a mark once for each row of bins that it touches.
    pub(super) fn count_marks(&self) -> usize {
        self.partitions.iter().map(|partition| partition.items.len()).sum()
    }

    #[inline(always)]
    pub(super) fn iter_bin_row(&self, bin_row: usize) -> impl Iterator<Item = &Mark> {
        self.partitions.iter().flat_map(move |partition| partition.get_bucket(bin_row))
    }
}

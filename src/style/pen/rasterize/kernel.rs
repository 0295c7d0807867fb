//! Implements [`Kernel`] for `pen`: packs the marks into the shader's `BinnedMarks` buffer.

use bytemuck::cast_slice;

use super::binning::{BIN_SIZE, BinnedMarks, Buckets};
use super::coverage_table::COVERAGE_TABLE;
use super::cpu_kernel;
use crate::backend::{Band, CpuKernel, Kernel};
use crate::error::Result;
use crate::geometry::Area;
use crate::runtime::try_extend;

impl Kernel for BinnedMarks {
    fn shader_source(&self) -> &'static str {
        include_str!("../../../../shaders/pen.wgsl")
    }

    fn estimate_packed_bytes(&self) -> Result<usize> {
        /// Includes the mark's entries in the lists of its bins.
        const BYTES_PER_MARK: usize = 48;
        const BYTES_PER_BIN: usize = 16;
        Ok(size_of_val(&*COVERAGE_TABLE.half_planes)
            + self.count_marks() * BYTES_PER_MARK
            + self.size.div_ceil(BIN_SIZE).pixel_count() * BYTES_PER_BIN)
    }

    fn supports_partial_upload(&self) -> bool {
        true
    }

    fn pack_gpu_data(&self, area: Area, words: &mut Vec<u32>) -> Result<()> {
        let [bin_columns, bin_rows] = [area.columns(), area.rows()]
            .map(|pixels| pixels.start / BIN_SIZE..pixels.end.div_ceil(BIN_SIZE));
        let mut marks = Vec::new();
        let mut mark_spans = Vec::new();
        for bin_row in bin_rows.clone() {
            let top = area.top.max(bin_row * BIN_SIZE);
            let bottom = area.rows().end.min((bin_row + 1) * BIN_SIZE);
            let row_area = Area { top, height: bottom - top, ..area };
            for mark in self.iter_bin_row(bin_row) {
                try_extend(&mut marks, &[*mark])?;
                mark_spans.push(mark.compute_spans(self.radius, row_area));
            }
        }
        let bins = Buckets::new(bin_columns.len() * bin_rows.len(), |insert| {
            for (mark_index, spans) in (0u32..).zip(&mark_spans) {
                if spans.rows.is_empty() {
                    continue;
                }
                let columns = spans.compute_columns(spans.rows.clone());
                let row_start = (spans.rows.start / BIN_SIZE - bin_rows.start) * bin_columns.len();
                for bin_column in columns.start / BIN_SIZE..columns.end.div_ceil(BIN_SIZE) {
                    insert(row_start + bin_column - bin_columns.start, mark_index);
                }
            }
        })?;
        let lists_offset = bins.offsets.len();
        let marks_offset = lists_offset + bins.items.len();
        let header = [
            self.radius as usize,
            self.disc_stride,
            self.bilevel.into(),
            bin_columns.start,
            bin_rows.start,
            bin_columns.len(),
            marks_offset,
        ];
        words.extend(header.map(|field| field as u32));
        try_extend(words, cast_slice(&COVERAGE_TABLE.directions))?;
        try_extend(words, cast_slice(COVERAGE_TABLE.half_planes.as_flattened()))?;
        words.extend(bins.offsets.iter().map(|offset| offset + lists_offset as u32));
        try_extend(words, &bins.items)?;
        try_extend(words, cast_slice(&marks))
    }

    fn create_cpu_kernel<'a>(&'a self, band: &'a Band) -> Result<CpuKernel<'a>> {
        cpu_kernel::create_kernel(self, band)
    }
}

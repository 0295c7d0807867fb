//! Connects a plate to the backends: serializes it for the shader, and creates its CPU kernel.

use std::ops::Range;

use super::cpu_kernel::{self, locate_pixel};
use super::plate::Plate;
use crate::backend::{Band, CpuKernel, Kernel};
use crate::error::Result;
use crate::geometry::Area;
use crate::runtime::try_extend;

impl Kernel for Plate {
    fn shader_source(&self) -> &'static str {
        include_str!("../../../shaders/engrave.wgsl")
    }

    fn estimate_packed_bytes(&self) -> Result<usize> {
        Ok(self.grids.iter().map(|grid| size_of_val(&grid.words.values[..])).sum())
    }

    fn supports_partial_upload(&self) -> bool {
        true
    }

    /// Writes the shader's `Plate`, with only the cells that `area` reads.
    fn pack_gpu_data(&self, area: Area, words: &mut Vec<u32>) -> Result<()> {
        let windows = self.grids.each_ref().map(|grid| {
            let locate = |pixel| locate_pixel(pixel, grid.pixels_per_cell).0;
            let to_cells = |pixels: Range<usize>| locate(pixels.start)..locate(pixels.end - 1) + 2;
            (to_cells(area.columns()), to_cells(area.rows()))
        });
        words.extend([self.layer_count, self.filter_scale as u32, self.min_width as u32]);
        let mut start = 0;
        for ((columns, rows), grid) in windows.iter().zip(&self.grids) {
            let fields = [start, columns.start, rows.start, columns.len(), grid.pixels_per_cell];
            words.extend(fields.map(|field| field as u32));
            start += columns.len() * rows.len();
        }
        for ((columns, rows), grid) in windows.into_iter().zip(&self.grids) {
            for y in rows {
                try_extend(words, &grid.words.row(y as isize)[columns.clone()])?;
            }
        }
        Ok(())
    }

    fn create_cpu_kernel<'a>(&'a self, band: &'a Band) -> Result<CpuKernel<'a>> {
        cpu_kernel::create_kernel(self, band.pixels.area)
    }
}

//! The memory layout of a band's input buffer, which shaders/band.wgsl declares.

use bytemuck::{Pod, Zeroable};

use crate::backend::{Band, CoverageKind, Packing};
use crate::options::{Ink, Paper};

pub(super) const WORD_BYTES: usize = size_of::<u32>();

const FLAG_HAS_BACKGROUND: u32 = 1;
const FLAG_MULTIPLY_BY_LIGHT: u32 = 2;
const FLAG_INVERT: u32 = 4;
const FLAG_BLACK_BACKGROUND: u32 = 8;
const FLAG_SOURCE_INK: u32 = 16;
const FLAG_INVERT_SOURCE_INK: u32 = 32;
const FLAG_TRANSPARENT_PAPER: u32 = 64;
const FLAG_BILEVEL: u32 = 128;

/// Has the layout of `PassRegion` in the shader.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct PassRegion {
    byte_offset: u32,
    left: u32,
    top: u32,
    width: u32,
    channel_count: u32,
    sample_bytes: u32,
}

/// Has the layout of `Band` in the shader, without its last field, `data`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct BandHeader {
    pub left: u32,
    pub top: u32,
    pub width: u32,
    pub height: u32,
    pub frame_width: u32,
    pub frame_height: u32,
    pub channel_count: u32,
    pub flags: u32,
    pub packing: u32,
    pub stride_words: u32,
    pub ink: u32,
    pub paper: u32,
    pub dispatch_id: u32,
    pub base_light: f32,
    pub light_direction: [f32; 3],
    pub pass_regions: [PassRegion; 4],
    pub level_table: [u8; 256],
}

/// Byte slices that are contiguous in a buffer. The first is aligned to a word.
pub(super) type Section<'a> = Vec<&'a [u8]>;

pub(super) struct BandLayout<'a> {
    pub header: BandHeader,
    /// The data after the header: the pixels, and then the region of each pass.
    pub sections: Vec<Section<'a>>,
    /// The size of the header and the sections, with padding.
    pub byte_count: usize,
    pub invocation_count: usize,
}

impl<'a> BandLayout<'a> {
    pub fn new(band: &Band<'a>, dispatch_id: u32) -> Self {
        let Band { pixels, paint, .. } = *band;
        let area = pixels.area;
        let frame_size = pixels.frame_size;
        let adjustments = pixels.adjustments;
        let mut sections = vec![vec![pixels.samples]];
        let mut data_bytes = pixels.samples.len();

        // A kernel may read a pass one pixel beyond the band.
        let columns = area.left.saturating_sub(1)..frame_size.width.min(area.columns().end + 1);
        let rows = area.top.saturating_sub(1)..frame_size.height.min(area.rows().end + 1);
        let pass_regions = pixels.passes.list_kernel_passes().map(|pass| {
            let Some(pass) = pass else { return PassRegion::zeroed() };
            let byte_offset = data_bytes.next_multiple_of(WORD_BYTES);
            data_bytes =
                byte_offset + rows.len() * columns.len() * pass.channel_count * pass.sample_bytes;
            sections.push(rows.clone().map(|row| pass.get_bytes(row, columns.clone())).collect());
            PassRegion {
                byte_offset: byte_offset as u32,
                left: columns.start as u32,
                top: rows.start as u32,
                width: columns.len() as u32,
                channel_count: pass.channel_count as u32,
                sample_bytes: pass.sample_bytes as u32,
            }
        });

        // Each invocation writes whole words, so output rows are padded to a multiple of its pixels.
        let pixels_per_invocation = if paint.packing == Packing::Bit { 32 } else { 4 };
        let invocations_per_row = area.width.div_ceil(pixels_per_invocation);
        let stride_bytes =
            paint.packing.compute_row_bytes(invocations_per_row * pixels_per_invocation);
        let pack_color = |[red, green, blue]: [u8; 3]| u32::from_le_bytes([red, green, blue, 0]);
        let header = BandHeader {
            left: area.left as u32,
            top: area.top as u32,
            width: area.width as u32,
            height: area.height as u32,
            frame_width: frame_size.width as u32,
            frame_height: frame_size.height as u32,
            channel_count: pixels.channels.count() as u32,
            flags: pack_flags(band),
            packing: paint.packing as u32,
            stride_words: (stride_bytes / WORD_BYTES) as u32,
            ink: paint.get_ink_color().map_or(0, pack_color),
            paper: pack_color(paint.get_paper_color()),
            dispatch_id,
            base_light: adjustments.base_light,
            light_direction: adjustments.light_direction,
            pass_regions,
            level_table: adjustments
                .level_table
                .unwrap_or(std::array::from_fn(|level| level as u8)),
        };
        Self {
            header,
            sections,
            byte_count: size_of::<BandHeader>() + data_bytes.next_multiple_of(WORD_BYTES),
            invocation_count: invocations_per_row * area.height,
        }
    }
}

fn pack_flags(band: &Band) -> u32 {
    let adjustments = band.pixels.adjustments;
    let paint = band.paint;
    [
        (FLAG_HAS_BACKGROUND, adjustments.background.is_some()),
        (FLAG_MULTIPLY_BY_LIGHT, adjustments.multiplies_by_light),
        (FLAG_INVERT, adjustments.invert),
        (FLAG_BLACK_BACKGROUND, adjustments.background == Some(0)),
        (FLAG_SOURCE_INK, paint.ink == Ink::Source),
        (FLAG_INVERT_SOURCE_INK, paint.is_input_inverted),
        (FLAG_TRANSPARENT_PAPER, paint.paper == Paper::Transparent),
        (FLAG_BILEVEL, paint.coverage_kind == CoverageKind::Bilevel),
    ]
    .into_iter()
    .filter_map(|(flag, is_set)| is_set.then_some(flag))
    .sum()
}

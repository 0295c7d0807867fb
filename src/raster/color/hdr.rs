//! Converts PQ and HLG to linear light, and rolls off the highlights above reference white.

use std::sync::LazyLock;

use moxcms::TransferCharacteristics;

/// The signal levels of reference white, from ITU-R BT.2408.
const PQ_REFERENCE_WHITE: f64 = 0.58;
const HLG_REFERENCE_WHITE: f64 = 0.75;
/// The light, relative to reference white, above which highlights are compressed. White then becomes level 247, from
/// which the stroke styles leave the paper bare.
const KNEE: f32 = 0.86;
const TABLE_INTERVAL_COUNT: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HdrTransfer {
    Pq,
    Hlg,
}

impl HdrTransfer {
    /// Replaces the first `color_count` samples of each pixel, which are signals from 0 to 1, with linear light in
    /// which reference white is 1. A limited range has black at 16/255 and the peak at 235/255.
    pub(super) fn linearize(
        self,
        is_full_range: bool,
        pixels: std::slice::ChunksExactMut<f32>,
        color_count: usize,
    ) {
        static PQ: LazyLock<Vec<f32>> =
            LazyLock::new(|| build_table(TransferCharacteristics::Smpte2084, PQ_REFERENCE_WHITE));
        static HLG: LazyLock<Vec<f32>> =
            LazyLock::new(|| build_table(TransferCharacteristics::Hlg, HLG_REFERENCE_WHITE));
        let table: &[f32] = if self == Self::Pq { &PQ } else { &HLG };
        let (black, gain) = if is_full_range { (0.0, 1.0) } else { (16.0 / 255.0, 255.0 / 219.0) };
        for pixel in pixels {
            for sample in &mut pixel[..color_count] {
                let position =
                    ((*sample - black) * gain).clamp(0.0, 1.0) * TABLE_INTERVAL_COUNT as f32;
                let index = (position as usize).min(TABLE_INTERVAL_COUNT - 1);
                *sample =
                    table[index] + (table[index + 1] - table[index]) * (position - index as f32);
            }
        }
    }
}

fn build_table(transfer: TransferCharacteristics, white: f64) -> Vec<f32> {
    let white_light = transfer.linearize(white);
    (0..=TABLE_INTERVAL_COUNT)
        .map(|step| {
            (transfer.linearize(step as f64 / TABLE_INTERVAL_COUNT as f64) / white_light) as f32
        })
        .collect()
}

/// Compresses linear `colors` into the range 0 to 1, by the highlight curve of Khronos PBR Neutral with a higher knee.
/// The curve maps the largest channel, and the others keep their ratios to it, so the hue does not change.
pub(super) fn roll_off_highlights(colors: &mut [f32]) {
    const HEADROOM: f32 = 1.0 - KNEE;
    let peak = colors.iter().fold(0.0, |peak: f32, &light| peak.max(light));
    if peak > KNEE {
        let factor = (1.0 - HEADROOM * HEADROOM / (peak + HEADROOM - KNEE)) / peak;
        for light in colors {
            *light *= factor;
        }
    }
}

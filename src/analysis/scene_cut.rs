//! Detects the cuts in a sequence, and measures the black and white levels of each shot for `--levels auto`.

use crate::error::Result;
use crate::geometry::Size;
use crate::math::select_quantile;
use crate::raster::{ColorConverter, Header, compute_luma, to_rgba, with_const_count};

const MAX_SAMPLED_ROWS: usize = 256;
/// Two frames are compared by the mean luma of a grid of blocks.
const BLOCKS_PER_SIDE: usize = 8;
/// The fraction of the pixels that may be clipped at each end of the histogram.
const CLIPPED_FRACTION: f64 = 0.003;
/// The minimum of `white - black`, which limits the gain in contrast to 4.
const MIN_LEVEL_RANGE: usize = 64;
/// No level is multiplied by more than `255 / MIN_WHITE_LEVEL`, so a low-key image stays dark.
const MIN_WHITE_LEVEL: usize = 170;
/// At a cut, at least half of the blocks change by more than this fraction of `white - black`.
const CUT_CHANGE_FRACTION: f32 = 0.1;
/// During a fade, a level follows the image once this fraction of the pixels is beyond it.
const FADE_CLIPPED_FRACTION: f64 = 0.05;
/// A dark shot is fading in once it has become this many times as bright as its first frame.
const MIN_FADE_GAIN: f32 = 1.2;
/// In a step of a fade, every block is within this many levels of a common multiple of its previous mean.
const MAX_FADE_ERROR: f32 = 12.0;
const MIN_ALPHA: u8 = 128;

/// The luma statistics of one frame.
pub(crate) struct FrameStatistics {
    size: Size,
    /// Counts the pixels with an alpha of at least `MIN_ALPHA`.
    histogram: [u64; 256],
    /// `None` for a block without such pixels.
    block_means: [Option<f32>; BLOCKS_PER_SIDE * BLOCKS_PER_SIDE],
}

impl FrameStatistics {
    pub fn measure(
        header: &Header,
        converter: &ColorConverter,
        stored_samples: &[u8],
    ) -> Result<Self> {
        let size = header.size;
        let mut histogram = [0; 256];
        let mut sums = [[0u64; 2]; BLOCKS_PER_SIDE * BLOCKS_PER_SIDE];
        let mut row = Vec::new();
        let mut temp_buffer = Vec::new();
        for (y, stored_samples) in stored_samples
            .chunks(header.row_bytes())
            .enumerate()
            .step_by(size.height.div_ceil(MAX_SAMPLED_ROWS))
        {
            stored_samples.clone_into(&mut row);
            converter.convert_rows(&mut row, &mut temp_buffer)?;
            let sums = &mut sums[y * BLOCKS_PER_SIDE / size.height * BLOCKS_PER_SIDE..];
            with_const_count!(converter.channels().count(), N => {
                let blocks = row.as_chunks::<N>().0.chunks(size.width.div_ceil(BLOCKS_PER_SIDE));
                for (pixels, [sum, count]) in blocks.zip(sums) {
                    for [r, g, b, _] in pixels.iter().map(to_rgba).filter(|[.., alpha]| *alpha >= MIN_ALPHA) {
                        let luma = compute_luma([r, g, b]);
                        histogram[usize::from(luma)] += 1;
                        *sum += u64::from(luma);
                        *count += 1;
                    }
                }
            });
        }
        Ok(Self {
            size,
            histogram,
            block_means: sums.map(|[sum, count]| (count > 0).then(|| sum as f32 / count as f32)),
        })
    }

    fn compute_fraction_in(&self, levels: std::ops::Range<usize>) -> f64 {
        self.histogram[levels].iter().sum::<u64>() as f64
            / self.histogram.iter().sum::<u64>().max(1) as f64
    }

    fn compute_levels(&self) -> [usize; 2] {
        let black = (0..256)
            .find(|&level| self.compute_fraction_in(0..level + 1) > CLIPPED_FRACTION)
            .unwrap_or(0);
        let white = (0..256)
            .rfind(|&level| self.compute_fraction_in(level..256) > CLIPPED_FRACTION)
            .unwrap_or(255);
        // Widening in proportion to the unused range on each side leaves a flat image unchanged.
        let unused_range = (black + 255 - white).max(1);
        let range_deficit = MIN_LEVEL_RANGE.saturating_sub(white - black);
        let white_deficit = MIN_WHITE_LEVEL.saturating_sub(white);
        let deficit =
            range_deficit.max((white_deficit * unused_range).div_ceil((255 - white).max(1)));
        let below = (deficit * black).div_ceil(unused_range);
        [black - below, white + deficit - below]
    }

    /// Returns the factor by which all blocks are brighter than in `previous`, or `None` if they have no common one.
    fn measure_uniform_gain(&self, previous: &Self) -> Option<f32> {
        let blocks = self.block_means.iter().zip(previous.block_means);
        // The offset keeps the gain from black finite.
        let pairs: Vec<_> = blocks
            .filter_map(|(&current, previous)| Some((current? + 1.0, previous? + 1.0)))
            .collect();
        let gain = select_quantile(
            pairs.iter().map(|(current, previous)| current / previous).collect(),
            0.5,
        );
        let is_uniform = pairs
            .iter()
            .all(|(current, previous)| (current - gain * previous).abs() < MAX_FADE_ERROR);
        (self.size == previous.size && gain > 0.0 && is_uniform).then_some(gain)
    }

    /// Returns the `previous` frame's levels, adjusted for a fade, or `None` if there is a cut between the frames.
    fn propagate_levels(&self, previous: &Self, [black, white]: [usize; 2]) -> Option<[usize; 2]> {
        let pairs = self.block_means.iter().zip(previous.block_means);
        let mut changes: Vec<f32> =
            pairs.filter_map(|(&current, previous)| Some(current? - previous?)).collect();
        let changed = changes
            .iter()
            .filter(|change| change.abs() > CUT_CHANGE_FRACTION * (white - black) as f32);
        if self.size != previous.size || 2 * changed.count() >= changes.len() {
            return None;
        }
        // A fade shifts every block, and so the median. An object that enters the frame shifts only a few.
        changes.sort_by(f32::total_cmp);
        let fade = changes[changes.len() / 2];
        let step = |shift: f32, outside| {
            if self.compute_fraction_in(outside) > FADE_CLIPPED_FRACTION {
                (2.0 * shift).round() as usize
            } else {
                0
            }
        };
        Some([
            black.saturating_sub(step(-fade, 0..black)),
            (white + step(fade, white + 1..256)).min(255),
        ])
    }
}

/// The previous frame, and the state of its shot.
struct ShotState {
    statistics: FrameStatistics,
    levels: [usize; 2],
    /// The brightness relative to the shot's first frame, if that was so dark that the shot may be fading in.
    fade_gain: Option<f32>,
}

impl ShotState {
    fn new(statistics: FrameStatistics) -> Self {
        let is_dark = statistics.compute_fraction_in(MIN_WHITE_LEVEL..256) <= CLIPPED_FRACTION;
        Self { levels: statistics.compute_levels(), fade_gain: is_dark.then_some(1.0), statistics }
    }

    /// Returns the levels and the `fade_gain` of the `next` frame, or `None` if there is a cut before it.
    fn advance(&self, next: &FrameStatistics) -> Option<([usize; 2], Option<f32>)> {
        let propagated = next.propagate_levels(&self.statistics, self.levels);
        let Some((fade_gain, gain)) =
            self.fade_gain.zip(next.measure_uniform_gain(&self.statistics))
        else {
            return Some((propagated?, self.fade_gain));
        };
        let [black, white] = propagated.or((gain > 1.0).then_some(self.levels))?;
        let gain = fade_gain * gain;
        // The white level rises more slowly than the image, so the output keeps getting brighter.
        let min_white = MIN_WHITE_LEVEL as f32 * (gain / MIN_FADE_GAIN).sqrt();
        Some(([black, white.max(min_white as usize).min(255)], Some(gain)))
    }
}

/// Receives the frames of a sequence in order.
#[derive(Default)]
pub(crate) struct SceneCutDetector {
    previous: Option<ShotState>,
}

impl SceneCutDetector {
    /// Returns the next frame's `[black, white]` levels, and whether it continues the previous frame's shot.
    pub fn add_frame(&mut self, statistics: FrameStatistics) -> ([u8; 2], bool) {
        let advanced = self.previous.take().and_then(|previous| previous.advance(&statistics));
        let state = self.previous.insert(match advanced {
            Some((levels, fade_gain)) => ShotState { statistics, levels, fade_gain },
            None => ShotState::new(statistics),
        });
        (state.levels.map(|level| level as u8), advanced.is_some())
    }

    /// Treats the latest frame as the first of its shot, so that the next result depends on no earlier one.
    pub fn forget_shot(&mut self) {
        self.previous = self.previous.take().map(|previous| ShotState::new(previous.statistics));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raster::{Channels, SampleType};

    const SIDE: usize = 64;

    fn measure_frame(compute_level: impl Fn(usize, usize) -> usize) -> FrameStatistics {
        let header = Header::new(Size::new(SIDE, SIDE), Channels::Gray, SampleType::U8);
        let converter = ColorConverter::new(&header, false, 0.0).unwrap();
        let pixels: Vec<u8> =
            (0..SIDE * SIDE).map(|index| compute_level(index % SIDE, index / SIDE) as u8).collect();
        FrameStatistics::measure(&header, &converter, &pixels).unwrap()
    }

    /// Returns a detector whose first frame was a horizontal ramp from 60 to 186.
    fn start_shot() -> SceneCutDetector {
        let mut detector = SceneCutDetector::default();
        assert_eq!(detector.add_frame(measure_frame(|x, _| 60 + 2 * x)), ([60, 186], false));
        detector
    }

    #[test]
    fn entering_object_continues_shot_with_same_levels() {
        let frame = measure_frame(|x, y| if x < 24 && y < 24 { 250 } else { 60 + 2 * x });
        assert_eq!(start_shot().add_frame(frame), ([60, 186], true));
    }

    #[test]
    fn different_image_starts_shot_with_new_levels() {
        let frame = measure_frame(|_, y| 220 - 3 * y);
        assert_eq!(start_shot().add_frame(frame), ([31, 220], false));
    }
}

//! Classifies the image into solid ink, samples to keep clear, and a paper fraction for all the rest.

use glam::Vec2;

use super::narrow_features::{FeaturePlanes, NARROW_FEATURE_STRIDES};
use crate::analysis::{AnalysisInput, ContentMap, FineFeatures, dequantize_paper};
use crate::error::Result;
use crate::math::{lerp, round_to_i32, smoothstep_range};
use crate::raster::Grid;
use crate::runtime::TryMapArray;
use crate::style::pen::context::{Strip, StrokeContext};

/// Dark ink maps the analysis' paper fraction `p` to `p * (slope - curvature * p)`, which leaves highlights bare.
const CURVE_SLOPE: f32 = 1.22;
const CURVE_CURVATURE: f32 = 0.14;

/// The rules for features apply across this range of the structure weight.
const STRUCTURE_WEIGHT_RANGE: [f32; 2] = [0.4, 0.8];
/// A sample is solid under this paper fraction anywhere, and under the second on structure.
const MAX_SOLID_PAPER: f32 = 0.012;
const MAX_STRUCTURE_SOLID_PAPER: f32 = 0.15;
/// A narrow feature is solid under this multiple of the squared paper fraction of its background.
const NARROW_SOLID_PAPER_RATIO: f32 = 0.4;
/// Converts a difference in paper to the scale of luma, in which the solid depth is measured.
const DEPTH_PER_PAPER: f32 = 0.5;

pub(crate) struct Tones {
    /// On the fine grid.
    pub paper: Grid,
    /// How far the luma is under the solid threshold, in 1/255. It is positive inside a solid.
    pub solid_depth: Grid<i8>,
    /// The cells of `solid_depth` per sample, on each axis: 1 or 2.
    pub supersampling: usize,
    /// [`SOLID`] and [`KEEP_CLEAR`], on the fine grid.
    pub flags: Grid<u8>,
}

/// The flag of a sample that is at least partly solid.
pub(super) const SOLID: u8 = 1;
/// The flag of a sample that no hatching or outline may cross.
pub(super) const KEEP_CLEAR: u8 = 2;

impl Tones {
    pub fn new(
        input: &AnalysisInput,
        fine: &FineFeatures,
        content: &ContentMap,
        context: StrokeContext,
    ) -> Result<Self> {
        let size = fine.paper.size;
        let supersampling = context.scale.pixels_per_sample.min(2);
        let supersampled_size =
            input.gray.size.div_ceil(context.scale.pixels_per_sample / supersampling);
        let mut tones = Self {
            paper: Grid::with_capacity(size)?,
            solid_depth: Grid::with_capacity(supersampled_size)?,
            supersampling,
            flags: Grid::with_capacity(size)?,
        };
        let process_strip = |strip: &Strip| {
            let rows = strip.input_rows.start * supersampling
                ..supersampled_size.height.min(strip.input_rows.end * supersampling);
            let supersampled_luma =
                input.downsample_luma(context.scale.pixels_per_sample / supersampling, rows)?;
            Self::from_strip(strip, supersampled_luma, fine, content, context)
        };
        context.for_each_strip(process_strip, |strip_tones| {
            tones.paper.append(&strip_tones.paper.values)?;
            tones.solid_depth.append(&strip_tones.solid_depth.values)?;
            tones.flags.append(&strip_tones.flags.values)
        })?;
        Ok(tones)
    }

    fn from_strip(
        strip: &Strip,
        supersampled_luma: Grid,
        fine: &FineFeatures,
        content: &ContentMap,
        context: StrokeContext,
    ) -> Result<Self> {
        let supersampling = context.scale.pixels_per_sample.min(2);
        let (slope, curvature) =
            if context.is_light_ink { (1.0, 0.0) } else { (CURVE_SLOPE, CURVE_CURVATURE) };
        let paper = strip.copy_rows(&fine.paper)?.map(move |paper| {
            let paper = dequantize_paper(paper);
            (paper * (slope - curvature * paper)).min(1.0)
        })?;
        let luma = supersampled_luma.downsample(0..supersampled_luma.size.height, supersampling)?;
        let [structure, skin, texture, eyes_and_teeth, teeth] = [
            &content.structure,
            &content.skin,
            &content.texture,
            &content.eyes_and_teeth,
            &content.teeth,
        ]
        .try_map_array(|plane| strip.upsample_nodes(plane, paper.size.width))?;
        let strength = context.compute_detail_strength();
        let planes = FeaturePlanes {
            weights: structure.map(move |structure| {
                strength * smoothstep_range(STRUCTURE_WEIGHT_RANGE, structure)
            })?,
            background: paper.try_clone()?.close(NARROW_FEATURE_STRIDES)?.blur_a_trous(&[1])?,
            paper,
            luma,
            skin,
            texture,
            eyes_and_teeth,
            teeth,
        };
        let keep_clear = planes.detect_light_features(context)?;

        // Two kinds of solid: those that the pixels outline, and those that the mapped tone does.
        let [luma_thresholds, letter_weights] = planes.compute_luma_thresholds(context)?;
        // With light ink, what has the most ink is a highlight on skin, and what has the least is a pupil.
        let dark_ink_weight = f32::from(!context.is_light_ink);
        let tone_depths = Grid::combine(
            [&planes.paper, &planes.background, &planes.weights, &letter_weights, &planes.teeth],
            #[inline(always)]
            move |[paper, background, weight, letter, teeth]| {
                let narrow_threshold = NARROW_SOLID_PAPER_RATIO
                    * background
                    * background
                    * (1.0 - letter)
                    * (1.0 - teeth);
                let threshold = narrow_threshold.max(MAX_STRUCTURE_SOLID_PAPER);
                DEPTH_PER_PAPER
                    * (lerp(MAX_SOLID_PAPER, threshold, dark_ink_weight * weight) - paper)
            },
        )?;
        let paper = planes.lighten_letter_margins(&letter_weights)?;
        let mut depth = supersampled_luma;
        depth.update_from_coarse(
            [&luma_thresholds, &tone_depths],
            supersampling,
            |luma, [threshold, tone_depth]| (threshold - luma).max(tone_depth),
        );

        let solid_depth =
            depth.map(|depth| round_to_i32((depth * 255.0).clamp(-127.0, 127.0)) as i8)?;
        let solid_fraction = solid_depth
            .map(|depth| f32::from(depth > 0))?
            .downsample(0..depth.size.height, supersampling)?;
        let flags = keep_clear.zip(&solid_fraction, |keep_clear, solid_fraction| {
            (KEEP_CLEAR * keep_clear) | (SOLID * u8::from(solid_fraction > 0.0))
        })?;
        let height = solid_depth.size.height;
        let rows = &strip.output_rows;
        Ok(Self {
            paper: paper.into_rows(rows.clone()),
            solid_depth: solid_depth
                .into_rows(rows.start * supersampling..height.min(rows.end * supersampling)),
            supersampling,
            flags: flags.into_rows(rows.clone()),
        })
    }

    /// Returns whether `position` is inside a solid, and not on its edge.
    pub fn is_solid(&self, position: Vec2) -> bool {
        self.solid_depth.sample_nearest((position + 0.5) * self.supersampling as f32 - 0.5) > 4
    }
}

//! Chooses the stroke direction at each node, and builds the two sets of strokes of each ink from it.

use std::ops::Range;
use std::sync::OnceLock;

use glam::Vec2;

use super::advect::{SetState, advect_sets};
use super::phase::{self, Wave};
use crate::analysis::{
    AnalysisInput, CoarseFeatures, FrameMotion, GridScale, LocalTone, NodeMotion, OrientationField,
    ReliefOptions,
};
use crate::error::Result;
use crate::geometry::Size;
use crate::math::noise::{self, hash, hash_to_unit_float};
use crate::math::smoothstep_range;
use crate::math::trigonometry::halve_angle;
use crate::raster::Grid;
use crate::runtime::{Handoff, TryMapArray};
use crate::style::StrokeFrame;
use crate::style::stroke_options::StrokeOptions;

/// At a shallow angle the two sets leave lozenges of paper, and the primary set stays dominant.
pub(super) const CROSSING_ANGLE_DEGREES: f32 = 32.0;
/// A node's phase stops being pinned to the ruled phase across this range of the orientation's weight.
const FREEDOM_WEIGHT_RANGE: [f32; 2] = [0.0, 0.2];
/// The displacement of the strokes per unit of lightness, at a `flow` of 1.
const RELIEF_GAIN_SPACINGS: f32 = 30.0;
const RELIEF_OPTIONS: ReliefOptions =
    ReliefOptions { max_lightness_difference: 0.09, defocused_gain: 0.6, blur_sigma_spacings: 2.5 };
/// The phase is solved in strips, which bounds the memory.
const DEFAULT_STRIP_HEIGHT_NODES: usize = 128;

/// One octave of the wobble noise.
struct Octave {
    wavelength_spacings: f32,
    /// Peak to peak, at a `wobble` of 1.
    amplitude_spacings: f32,
    seed_key: u32,
}

const LOW_OCTAVE: Octave =
    Octave { wavelength_spacings: 7.0, amplitude_spacings: 1.1, seed_key: 1 };
const HIGH_OCTAVE: Octave =
    Octave { wavelength_spacings: 2.3, amplitude_spacings: 0.4, seed_key: 2 };

/// The strokes of one ink.
pub(super) struct StrokeSets {
    /// The primary set and the crossing set.
    pub waves: [Wave; 2],
    /// From 0 to 1: the reliability of the primary set's parity, which is defined only where the set is ruled.
    pub parity_weight: Grid,
    /// From 0 to 1: the factor on the crossing set's width.
    pub crossing_weight: Grid,
}

/// The geometry that the strokes of all inks share.
pub(super) struct StrokeField {
    scale: GridScale,
    /// The sideways displacement of ruled strokes, in spacings.
    relief: Grid,
    /// The cosine and the sine of the rotation from the ruled direction. `None` if every node is ruled.
    rotation: Option<[Grid; 2]>,
    /// From 0 where the phase is pinned to the ruled phase, to 1.
    freedom: Grid,
    crossing_weight: Grid,
}

/// Returns the unit vector perpendicular to the ruled strokes of `set`, which is 0 for primary and 1 for crossing.
fn compute_ruled_normal(options: StrokeOptions, set: usize) -> [f32; 2] {
    let (sin, cos) =
        libm::sincosf((options.angle + CROSSING_ANGLE_DEGREES * set as f32).to_radians());
    [sin, cos]
}

impl StrokeField {
    pub fn new(
        options: StrokeOptions,
        scale: GridScale,
        coarse: &CoarseFeatures,
        local_tone: &LocalTone,
    ) -> Result<Self> {
        let size = coarse.lightness.size;
        let relief_gain = RELIEF_GAIN_SPACINGS * options.flow.sqrt();
        let relief =
            local_tone.compute_relief(&coarse.lightness, relief_gain, RELIEF_OPTIONS, scale)?;
        let ruled_normal = compute_ruled_normal(options, 0);
        let orientation = (options.flow > 0.0)
            .then(move || match &coarse.normals {
                Some(normals) => {
                    OrientationField::from_normals(coarse, normals, ruled_normal, options.flow)
                }
                None => OrientationField::from_structure_tensor(
                    coarse,
                    scale,
                    ruled_normal,
                    options.flow,
                ),
            })
            .transpose()?
            .filter(|orientation| orientation.weight.values.iter().any(|&weight| weight > 0.0));
        let Some(orientation) = orientation else {
            let freedom: Grid = Grid::zeroed(size)?;
            let crossing_weight = freedom.map(|_| 1.0)?;
            return Ok(Self { scale, relief, rotation: None, freedom, crossing_weight });
        };
        let [cos, sin] = &orientation.double_angle;
        Ok(Self {
            scale,
            relief,
            rotation: Some([
                cos.zip(sin, |cos, sin| halve_angle(cos, sin)[0])?,
                cos.zip(sin, |cos, sin| halve_angle(cos, sin)[1])?,
            ]),
            freedom: orientation
                .weight
                .map(|weight| smoothstep_range(FREEDOM_WEIGHT_RANGE, weight))?,
            crossing_weight: orientation.strand_weight.map(|weight| 1.0 - weight)?,
        })
    }

    /// Solves the waves of one ink, advects them if `frame` is tracked, and adds the wobble.
    pub fn build_sets(
        &self,
        options: StrokeOptions,
        handoffs: &[Handoff<SetState>],
        young_waves: &[OnceLock<Wave>],
        frame: &StrokeFrame,
        node_motion: Option<&NodeMotion>,
    ) -> Result<StrokeSets> {
        // With one layer the crossing set is not drawn, but a bilevel plate's dashes follow its phase.
        let set_count = if frame.bilevel { 2 } else { options.layers.min(2) as usize };
        let mut waves = self.solve_waves(options, set_count, frame.input)?;
        // Several inks keep every stroke in the highlights, since half as many would cross as a coarse net.
        let max_parity_weight = f32::from(frame.separation.is_none());
        let mut parity_weight = self.freedom.map(|freedom| max_parity_weight * (1.0 - freedom))?;
        if frame.motion.is_some() {
            let ruled_weight = self.freedom.map(|freedom| 1.0 - freedom)?;
            advect_sets(
                &mut waves[..set_count],
                &mut parity_weight,
                &ruled_weight,
                node_motion,
                handoffs,
                young_waves,
            )?;
        }
        if options.wobble > 0.0 {
            let frame_seed = hash(options.hash_seed(), options.compute_boil_index(frame.number));
            for (set, wave) in (0..).zip(&mut waves) {
                let seed = hash(frame_seed, set);
                let offsets = generate_wobble(
                    self.relief.size,
                    seed,
                    self.scale,
                    options.wobble,
                    frame.motion,
                )?;
                wave.add_phase_offsets(&offsets)?;
            }
        }
        Ok(StrokeSets { waves, parity_weight, crossing_weight: self.crossing_weight.try_clone()? })
    }

    /// Only the first `set_count` waves follow the rotation. The other one is not used, and stays ruled.
    fn solve_waves(
        &self,
        options: StrokeOptions,
        set_count: usize,
        input: &AnalysisInput,
    ) -> Result<[Wave; 2]> {
        let size = self.relief.size;
        let turns_per_node = 1.0 / self.scale.to_nodes(1.0);
        let solve_strip = |&(set, ref rows): &(usize, Range<usize>)| {
            // Each iteration reads one node further, as do the relief's gradient and the couplings.
            let margin = phase::ITERATION_COUNT + 2;
            let padded_rows = rows.start.saturating_sub(margin)..size.height.min(rows.end + margin);
            let top = padded_rows.start as i32;
            let crop = |grid: &Grid| grid.copy_rows(padded_rows.clone());
            let relief = crop(&self.relief)?;
            let gradient =
                compute_ruled_normal(options, set).map(|component| component * turns_per_node);
            let origin_phase = hash_to_unit_float(hash(options.hash_seed(), set as u32));
            let mut wave = Wave::from_constant_gradient(relief.size, top, gradient, origin_phase)?;
            wave.add_phase_offsets(&relief)?;
            if let Some(rotation) = &self.rotation
                && set < set_count
            {
                let rotation = rotation.each_ref().try_map_array(crop)?;
                wave = phase::rotate_wave(wave, top, gradient, &rotation, &crop(&self.freedom)?)?;
            }
            Ok((set, wave, rows.start - padded_rows.start..rows.end - padded_rows.start))
        };
        let strip_height =
            input.compute_strip_height_nodes(self.scale).unwrap_or(DEFAULT_STRIP_HEIGHT_NODES);
        let strips: Vec<_> = (0..size.height)
            .step_by(strip_height)
            .map(|top| top..size.height.min(top + strip_height))
            .flat_map(|rows| [(0, rows.clone()), (1, rows)])
            .collect();
        let mut waves = [(); 2].try_map_array(|()| {
            Ok(Wave {
                phase: Grid::with_capacity(size)?,
                gradient: [Grid::with_capacity(size)?, Grid::with_capacity(size)?],
            })
        })?;
        input.parallelism.for_each_ordered(&strips, solve_strip, |(set, strip, inner_rows)| {
            waves[set].phase.append(strip.phase.rows(inner_rows.clone()))?;
            for (plane, strip_plane) in waves[set].gradient.iter_mut().zip(&strip.gradient) {
                plane.append(strip_plane.rows(inner_rows.clone()))?;
            }
            Ok(())
        })?;
        Ok(waves)
    }
}

/// Returns two octaves of value noise, in spacings. With `motion`, the noise moves with the image.
fn generate_wobble(
    size: Size,
    seed: u32,
    scale: GridScale,
    amount: f32,
    motion: Option<&FrameMotion>,
) -> Result<Grid> {
    let pixels_per_node = scale.pixels_per_node() as f32;
    let mut positions = Grid::from_fn(size, |x, y| Vec2::new(x as f32, y as f32))?;
    if let Some(motion) = motion {
        positions = positions.map(|node| {
            node + motion.sample_pattern_offset((node + 0.5) * pixels_per_node) / pixels_per_node
        })?;
    }
    let sample_octave = |octave: Octave| {
        let wavelength = scale.to_nodes(octave.wavelength_spacings);
        let amplitude = amount * octave.amplitude_spacings;
        let seed = seed ^ octave.seed_key;
        positions.map(move |position| {
            amplitude * (noise::sample_value_noise(seed, position / wavelength) - 0.5)
        })
    };
    sample_octave(LOW_OCTAVE)?.zip(&sample_octave(HIGH_OCTAVE)?, |low, high| low + high)
}

//! Filters the orientation and the weight of strands over time, along the motion. A weak orientation would otherwise
//! flicker as it moves across the grid, and a faint texture would come and go with the quality of the compression.

use glam::{Vec3, Vec4};

use crate::analysis::NodeMotion;
use crate::error::Result;
use crate::raster::{Grid, bilinear};
use crate::runtime::{Handoff, TryMapArray};

/// The weight of the previous frame in the exponential filter.
const HISTORY_WEIGHT: f32 = 0.6;
/// A node is held, unless its pixels have been replaced or its input is off by more than this. It then follows the
/// input for this many frames.
const MAX_HELD_DRIFT: f32 = 0.7;
const FOLLOWING_FRAME_COUNT: f32 = 7.0;

/// For each node: the three filtered values, and the number of frames for which it still follows the input.
pub(crate) struct StrandHistory(Grid<Vec4>);

/// Filters three planes of the coarse grid. `motion` is `None` in the first frame of a shot. Otherwise this waits for
/// the previous frame.
pub(crate) fn filter_strands(
    [first, second, third]: [&mut Grid; 3],
    motion: Option<&NodeMotion>,
    handoff: &Handoff<StrandHistory>,
) -> Result<()> {
    let input = Grid::combine([first, second, third], Vec3::from)?;
    let Some((motion, StrandHistory(previous))) =
        motion.and_then(|motion| Some((motion, handoff.receive()?)))
    else {
        handoff.send(StrandHistory(input.map(|values| values.extend(0.0))?));
        return Ok(());
    };
    let output = Grid::from_fn(input.size, |x, y| {
        let (values, held) = (input.get(x, y), previous.get(x, y));
        let is_disturbed = motion.update_weights.get(x, y) == 1.0
            || !values.abs_diff_eq(held.truncate(), MAX_HELD_DRIFT);
        let frames_left = if is_disturbed { FOLLOWING_FRAME_COUNT } else { held.w - 1.0 };
        if frames_left <= 0.0 {
            return held;
        }
        let (corners, fraction) = previous.get_corners(motion.get_previous_position(x, y));
        let weight = HISTORY_WEIGHT * motion.visibility.get(x, y);
        (values + (bilinear(corners, fraction).truncate() - values) * weight).extend(frames_left)
    })?;
    [*first, *second, *third] =
        [0, 1, 2].try_map_array(|plane| output.map(|values| values[plane]))?;
    handoff.send(StrandHistory(output));
    Ok(())
}

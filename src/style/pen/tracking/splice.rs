//! Combines the strokes of two generations, by cutting both along the edge of the handover mask.

use glam::Vec2;

use crate::error::Result;
use crate::geometry::Paths;
use crate::style::handover::HandoverMask;

/// Returns the parts of `young` inside `mask`, and those of `old` outside it. Positions are in pixels.
pub(crate) fn splice_strokes(young: &Paths, old: &Paths, mask: &HandoverMask) -> Result<Paths> {
    let mut strokes = Paths::with_capacity_of(young)?;
    let mut part = Vec::new();
    for (paths, is_young) in [(young, true), (old, false)] {
        for path in paths.iter() {
            clip_path(path, mask, is_young, &mut part, &mut strokes)?;
        }
    }
    Ok(strokes)
}

/// Appends the parts of `path` on one side of the mask's edge to `strokes`. `part` is an empty buffer.
fn clip_path(
    path: &[Vec2],
    mask: &HandoverMask,
    is_young: bool,
    part: &mut Vec<Vec2>,
    strokes: &mut Paths,
) -> Result<()> {
    let mut previous = (path[0], mask.sample(path[0]));
    part.extend(((previous.1 > 0.0) == is_young).then_some(path[0]));
    for &[start, end] in path.array_windows() {
        let step_count = (start.distance(end) / mask.pixels_per_cell) as usize + 1;
        for step in 1..=step_count {
            let position = start.lerp(end, step as f32 / step_count as f32);
            let value = mask.sample(position);
            let (previous_position, previous_value) =
                std::mem::replace(&mut previous, (position, value));
            if (value > 0.0) != (previous_value > 0.0) {
                part.push(
                    previous_position.lerp(position, previous_value / (previous_value - value)),
                );
                if (value > 0.0) != is_young {
                    strokes.push(part)?;
                    part.clear();
                }
            }
        }
        if !part.is_empty() {
            part.push(end);
        }
    }
    if !part.is_empty() {
        strokes.push(part)?;
        part.clear();
    }
    Ok(())
}

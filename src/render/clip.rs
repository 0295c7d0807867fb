//! Clips strokes to a mask, since plotters ignore SVG clip paths.

use glam::Vec2;

use crate::error::Result;
use crate::geometry::Paths;
use crate::raster::Pass;

const MIN_VISIBLE_LEVEL: u8 = 128;
/// The density at which each segment is tested against the mask.
const SAMPLES_PER_PIXEL: f32 = 2.0;

/// Returns the parts of `paths` where the 8-bit `mask` is at least `MIN_VISIBLE_LEVEL`, to within half a pixel.
pub(super) fn clip_to_mask(paths: &Paths, mask: &Pass) -> Result<Paths> {
    let is_visible = |point: Vec2| {
        let x = (point.x as usize).min(mask.size.width - 1);
        let y = (point.y as usize).min(mask.size.height - 1);
        mask.get_bytes(y, x..x + 1)[0] >= MIN_VISIBLE_LEVEL
    };
    let mut clipped = Paths::default();
    let mut stroke = Vec::new();
    for path in paths.iter() {
        if is_visible(path[0]) {
            stroke.push(path[0]);
        }
        for &[start, end] in path.array_windows() {
            let step_count = (SAMPLES_PER_PIXEL * start.distance(end)) as usize + 1;
            let interpolate =
                |step: usize| start + (end - start) * (step as f32 / step_count as f32);
            for step in 1..=step_count {
                if !is_visible(interpolate(step)) {
                    // End at the last visible sample. At step 1 that is `start`, which is in `stroke` already.
                    if stroke.is_empty() {
                        continue;
                    }
                    if step > 1 {
                        stroke.push(interpolate(step - 1));
                    }
                    clipped.push(&stroke)?;
                    stroke.clear();
                } else if stroke.is_empty() || step == step_count {
                    stroke.push(interpolate(step));
                }
            }
        }
        if !stroke.is_empty() {
            clipped.push(&stroke)?;
            stroke.clear();
        }
    }
    Ok(clipped)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn line_is_clipped_within_half_a_pixel_of_the_mask_edge() {
        let samples = [[128; 5], [127; 5]].concat();
        let mask = Pass { size: Size::new(10, 1), channel_count: 1, sample_bytes: 1, samples };
        let [visible, masked] = [0.5, 9.5].map(|x| Vec2::new(x, 0.5));
        let mut paths = Paths::default();
        paths.push(&[visible, masked]).unwrap();
        paths.push(&[masked, visible]).unwrap();
        paths.push(&[masked, masked - Vec2::X]).unwrap();

        let clipped = clip_to_mask(&paths, &mask).unwrap();
        let strokes: Vec<_> = clipped.iter().collect();
        let [&[start, exit], &[entry, end]] = strokes[..] else {
            panic!("expected two segments, got {strokes:?}");
        };
        assert_eq!([start, end], [visible; 2]);
        for point in [exit, entry] {
            assert!((4.5..5.0).contains(&point.x) && point.y == 0.5, "{point}");
        }
    }
}

//! Counts the strokes of a drawing, and measures its pen-down and pen-up distances.

use glam::Vec2;
use serde::Serialize;

use crate::geometry::{InkPaths, Paths};

/// The plotting statistics of an SVG. An image without a density is measured at 96 dpi.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Plot {
    /// The number of times that the pen goes down.
    pub strokes: u64,
    /// The distance with the pen down, in millimetres.
    pub drawn_mm: u64,
    /// The distance with the pen up between strokes of the same ink, in millimetres.
    pub travelled_mm: u64,
}

impl Plot {
    /// `pixel_mm` is the width and the height of a pixel.
    pub(crate) fn measure(inks: &[InkPaths], pixel_mm: [f64; 2]) -> Self {
        let scale = Vec2::from(pixel_mm.map(|side| side as f32));
        let distance = |from: Vec2, to: Vec2| f64::from(((to - from) * scale).length());
        let mut strokes = 0;
        let mut drawn_mm = 0.0;
        let mut traveled_mm = 0.0;
        for ink in inks {
            let mut pen_position = None;
            for path in ink.as_path_groups().iter().flat_map(Paths::iter) {
                strokes += 1;
                drawn_mm += path.array_windows().map(|&[from, to]| distance(from, to)).sum::<f64>();
                if let Some(previous_end) = pen_position.replace(path[path.len() - 1]) {
                    traveled_mm += distance(previous_end, path[0]);
                }
            }
        }
        Self {
            strokes,
            drawn_mm: drawn_mm.round() as u64,
            travelled_mm: traveled_mm.round() as u64,
        }
    }
}

//! The public form of a frame's strokes.

use glam::Vec2;

use crate::error::Result;
use crate::geometry::{InkPaths, Paths, Size};
use crate::options::{InkBlend, Layout};
use crate::runtime::try_collect;

/// The paths of a frame, as an SVG would have them: clipped to the mask, joined, and in plotting order.
///
/// Coordinates are in pixels of the page, from its top-left corner, with y downwards.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Drawing {
    /// The size of the page, in pixels.
    pub size: Size,
    /// The width and the height of the page, in millimetres. Without a print density, an inch has 96 pixels.
    pub size_mm: [f64; 2],
    /// A layer for each ink, in printing order.
    pub layers: Vec<InkLayer>,
}

/// The paths of one ink.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InkLayer {
    /// The ink's sRGB colour.
    pub color: [u8; 3],
    /// What the ink covers.
    pub geometry: LayerGeometry,
}

/// A list of `[x, y]` points.
pub type Polyline = Vec<[f32; 2]>;

/// The geometry of an [`InkLayer`].
#[derive(Clone, Debug, PartialEq)]
pub enum LayerGeometry {
    /// Centre lines for a round nib, from the styles `pen` and `lines`.
    Strokes {
        /// The diameter of the nib, in pixels.
        width: f32,
        /// One for each time that the pen goes down.
        polylines: Vec<Polyline>,
    },
    /// Filled shapes, from the style `engrave`. Each is a list of closed outlines, filled by the even-odd rule.
    Shapes(Vec<Vec<Polyline>>),
}

impl Drawing {
    pub(super) fn new(layout: Layout, inks: &[InkBlend], ink_paths: &[InkPaths]) -> Result<Self> {
        let origin = Vec2::from(layout.image_offset.map(|offset| offset as f32));
        let convert_paths = |paths: &Paths| -> Result<Vec<Polyline>> {
            paths
                .iter()
                .map(|path| try_collect(path.iter().map(|&point| (origin + point).to_array())))
                .collect()
        };
        let mut layers = Vec::new();
        for (ink, paths) in inks.iter().zip(ink_paths) {
            let geometry = match paths {
                InkPaths::Lines(paths, width) => {
                    LayerGeometry::Strokes { width: *width, polylines: convert_paths(paths)? }
                }
                InkPaths::Shapes(shapes) => {
                    LayerGeometry::Shapes(shapes.iter().map(convert_paths).collect::<Result<_>>()?)
                }
            };
            layers.push(InkLayer { color: ink.color, geometry });
        }
        Ok(Self { size: layout.page_size, size_mm: layout.page_mm, layers })
    }
}

//! Writes plotter-ready SVGs: physical dimensions, one Inkscape layer per ink, and only `path` elements.

use std::io::{self, Write};

use quick_xml::Writer;

use super::stamp;
use super::svg_path::PathFormatter;
use crate::error::Result;
use crate::geometry::InkPaths;
use crate::options::ink::{format_color_name, format_hex};
use crate::options::{CSS_DPI, InkBlend, Layout, MM_PER_INCH, Paper};
use crate::runtime::write_to_vec;

/// One `path` element per stroke would double the file size, and some plotter drivers fail on one for all strokes.
const STROKES_PER_ELEMENT: usize = 50;
/// The largest coordinate quantization step for strokes, as a fraction of the nib width.
const MAX_GRID_STEP_NIBS: f64 = 0.14;
/// The largest coordinate quantization step for filled shapes.
const MAX_GRID_STEP_PIXELS: f64 = 0.2;
/// libxml2, which many viewers use, fails after 10 MB of long attributes unless this much whitespace separates them.
const LIBXML2_PADDING: [u8; 4200] = [b' '; 4200];
/// Path data that is longer than this is followed by `LIBXML2_PADDING`.
const MAX_UNPADDED_PATH_BYTES: usize = 16 * LIBXML2_PADDING.len();

/// The layout, the colors and the stamp of an SVG.
pub(crate) struct SvgSpec<'a> {
    pub layout: Layout,
    /// In print order.
    pub inks: &'a [InkBlend],
    pub paper: Paper,
    pub fingerprint: u128,
    pub look: &'a str,
}

fn round_to_four_decimals(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

impl SvgSpec<'_> {
    /// Writes the stamp and the document. `paths` has one entry for each of `inks`.
    pub fn write(&self, paths: &[InkPaths], output: &mut dyn Write) -> Result<()> {
        let body = write_to_vec(|body| {
            Ok(self.write_document(paths, &mut Writer::new_with_indent(body, ' ', 0))?)
        })?;
        Ok(stamp::svg::write_stamped(self.fingerprint, self.look, &body, output)?)
    }

    fn write_document(&self, paths: &[InkPaths], xml: &mut Writer<impl Write>) -> io::Result<()> {
        let [width, height] =
            self.layout.page_mm.map(|side| format!("{}mm", round_to_four_decimals(side)));
        let [view_width, view_height] =
            self.layout.page_mm.map(|side| round_to_four_decimals(side * CSS_DPI / MM_PER_INCH));
        // The paper color is only a background style, since a plotter would draw a `rect` element.
        let paper = (self.paper != Paper::Transparent).then(|| format_hex(self.paper.to_rgb()));
        let background = paper.as_ref().map(|paper| format!("background-color:{paper}"));
        xml.create_element("svg")
            .with_attributes([
                ("xmlns", "http://www.w3.org/2000/svg"),
                ("xmlns:inkscape", "http://www.inkscape.org/namespaces/inkscape"),
                ("xmlns:sodipodi", "http://sodipodi.sourceforge.net/DTD/sodipodi-0.dtd"),
                ("width", &width),
                ("height", &height),
                ("viewBox", &format!("0 0 {view_width} {view_height}")),
            ])
            .with_attributes(background.as_deref().map(|style| ("style", style)))
            .write_inner_content(|xml| {
                xml.create_element("sodipodi:namedview")
                    .with_attribute(("inkscape:document-units", "mm"))
                    .with_attributes(paper.as_deref().map(|color| ("pagecolor", color)))
                    .write_empty()?;
                for (number, (&ink, paths)) in (1..).zip(self.inks.iter().zip(paths)) {
                    self.write_layer(number, ink, paths, xml)?;
                }
                Ok(())
            })?;
        xml.get_mut().write_all(b"\n")
    }

    fn write_layer(
        &self,
        number: u32,
        ink: InkBlend,
        paths: &InkPaths,
        xml: &mut Writer<impl Write>,
    ) -> io::Result<()> {
        let units_per_pixel = self.layout.pixel_mm[0] * CSS_DPI / MM_PER_INCH;
        let color = format_hex(ink.color);
        // A single ink is opaque, and gets no blend mode.
        let blend = if ink.lightens { "mix-blend-mode:screen" } else { "mix-blend-mode:multiply" };
        let layer = xml
            .create_element("g")
            .with_attribute(("inkscape:groupmode", "layer"))
            .with_attribute((
                "inkscape:label",
                &*format!("{number} {}", format_color_name(ink.color)),
            ))
            .with_attribute(("id", &*format!("layer{number}")))
            .with_attribute(("stroke", &*color))
            .with_attributes((self.inks.len() > 1).then_some(("style", blend)));
        let (layer, max_grid_step, paths_per_element) = match *paths {
            InkPaths::Lines(_, nib) => {
                let nib = f64::from(nib) * units_per_pixel;
                let stroke_attributes =
                    [("fill", "none"), ("stroke-linecap", "round"), ("stroke-linejoin", "round")];
                let layer = layer
                    .with_attribute(("stroke-width", &*round_to_four_decimals(nib).to_string()));
                (
                    layer.with_attributes(stroke_attributes),
                    MAX_GRID_STEP_NIBS * nib,
                    STROKES_PER_ELEMENT,
                )
            }
            InkPaths::Shapes(_) => {
                let fill_attributes =
                    [("stroke-width", "0"), ("fill", &color), ("fill-rule", "evenodd")];
                (
                    layer.with_attributes(fill_attributes),
                    MAX_GRID_STEP_PIXELS * units_per_pixel,
                    usize::MAX,
                )
            }
        };
        let is_closed = matches!(paths, InkPaths::Shapes(_));
        let mut formatter = PathFormatter::new(self.layout, max_grid_step);
        layer.write_inner_content(|xml| {
            for piece in paths.as_path_groups() {
                let polylines: Vec<_> = piece.iter().collect();
                for chunk in polylines.chunks(paths_per_element) {
                    let text = formatter.format_paths(chunk, is_closed);
                    xml.create_element("path").with_attribute(("d", text)).write_empty()?;
                    if text.len() > MAX_UNPADDED_PATH_BYTES {
                        xml.get_mut().write_all(&LIBXML2_PADDING)?;
                    }
                }
            }
            Ok(())
        })?;
        Ok(())
    }
}

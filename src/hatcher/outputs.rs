//! Encodes one scene, or one animation, into all of its PNG or SVG outputs.

use super::{Context, Sequence, SequenceSource, render_to_sinks, request_all_frames};
use crate::decode::FrameSource;
use crate::encode::{FileFormat, FrameSink, PngSpec, SvgSpec, write_pngs};
use crate::error::{Error, Result};
use crate::options::{InkBlend, Layout, Paper};
use crate::output::PendingOutput;
use crate::raster::{Animation, Channels, ContentKind, Header};
use crate::render::{Geometry, Plot, RasterTarget, Scene, rasterize_scene, trace_paths};
use crate::runtime::Parallelism;

/// One output file of a frame.
pub(crate) struct OutputSpec<'a> {
    /// The index of the only ink to show, in black on white, or `None` for the composite of all inks.
    pub plate: Option<usize>,
    pub fingerprint: u128,
    pub writer: &'a mut PendingOutput,
}

/// Encodes `scene` to each of `outputs`. `input_channels` are the channels of the input image. Returns one `Plot` for
/// each output if they are SVGs, and otherwise none.
pub(crate) fn encode_scene(
    context: &Context,
    scene: Scene,
    input_channels: Channels,
    format: FileFormat,
    outputs: Vec<OutputSpec>,
) -> Result<Vec<Plot>> {
    if format == FileFormat::Svg {
        return encode_svgs(context, scene, outputs);
    }
    let (targets, specs): (Vec<_>, Vec<_>) = outputs
        .iter()
        .map(|output| {
            build_png_target_and_spec(context, scene.layout, input_channels, output, None)
        })
        .unzip();
    let writers = outputs.into_iter().map(|output| output.writer);
    write_pngs(specs.iter().zip(writers), |write| {
        rasterize_scene(&context.renderer, scene, &targets, write)
    })?;
    Ok(Vec::new())
}

/// Writes every frame of `source` to each output, as an APNG.
pub(crate) fn encode_animation(
    context: &Context,
    source: Box<dyn FrameSource + '_>,
    parallelism: Parallelism,
    format: FileFormat,
    outputs: Vec<OutputSpec>,
) -> Result<()> {
    if format == FileFormat::Svg {
        return Err(Error::usage(
            "an SVG holds one frame; write to a pattern such as out.%04d.svg",
        ));
    }
    let header = source.header();
    let layout = context.renderer.compute_layout(header, Geometry::Raster)?;
    let animation = header.animation.unwrap_or(Animation { frame_count: 1, loop_count: 0 });
    let sinks = outputs
        .into_iter()
        .map(|output| create_apng_sink(context, header, animation, output))
        .collect::<Result<_>>()?;
    let source = SequenceSource::Stream { source, input_hash: 0, first_number: 1 };
    let sequence = Sequence { source, is_tracked: context.renderer.tracks_streams(), parallelism };
    render_to_sinks(
        context,
        sequence,
        request_all_frames(1, None, context.settings.hold),
        &|_, _| true,
        layout.page_size,
        sinks,
        &mut || {},
    )
}

/// Starts an APNG whose input frames have `header`.
pub(crate) fn create_apng_sink<'a>(
    context: &Context,
    header: &Header,
    animation: Animation,
    output: OutputSpec<'a>,
) -> Result<(RasterTarget, Box<dyn FrameSink + 'a>)> {
    let layout = context.renderer.compute_layout(header, Geometry::Raster)?;
    let (target, spec) =
        build_png_target_and_spec(context, layout, header.channels, &output, Some(animation));
    Ok((target, spec.create_animation_sink(output.writer, animation)?))
}

fn build_png_target_and_spec(
    context: &Context,
    layout: Layout,
    input_channels: Channels,
    output: &OutputSpec,
    animation: Option<Animation>,
) -> (RasterTarget, PngSpec) {
    let renderer = &context.renderer;
    let paint = match output.plate {
        Some(_) => renderer.build_plate_paint(),
        None => renderer.build_paint(input_channels),
    };
    let mut spec = PngSpec::from_paint(layout.page_size, &paint, animation.is_some());
    spec.content = if renderer.look.bilevel {
        ContentKind::Bilevel
    } else {
        renderer.look.style.descriptor().content
    };
    spec.density = layout.density;
    spec.compression = context.settings.compression;
    spec.fingerprint = output.fingerprint;
    spec.look = Some(context.record.clone());
    (RasterTarget { plate: output.plate, paint }, spec)
}

fn encode_svgs(context: &Context, scene: Scene, outputs: Vec<OutputSpec>) -> Result<Vec<Plot>> {
    let renderer = &context.renderer;
    let (layout, parallelism) = (scene.layout, scene.parallelism);
    let all_paths = trace_paths(renderer, scene)?;
    parallelism.map(outputs, |OutputSpec { plate, fingerprint, writer }| {
        let (paths, inks, paper) = match plate {
            Some(index) => (
                &all_paths[index..=index],
                vec![InkBlend { color: [0; 3], lightens: false }],
                Paper::Colour([255; 3]),
            ),
            None => (&all_paths[..], renderer.look.list_ink_blends(), renderer.look.paper),
        };
        let svg = SvgSpec { layout, inks: &inks, paper, fingerprint, look: &context.record };
        renderer.timers.write.measure(|| svg.write(paths, writer))?;
        Ok(Plot::measure(paths, layout.pixel_mm))
    })
}

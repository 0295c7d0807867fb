//! Renders a sequence into sinks that take whole frames: APNG, GIF, video or a raw stream.

use std::ops::ControlFlow;
use std::path::Path;

use super::fingerprint::is_reproducible;
use super::{Context, Dependency, FrameContent, FrameRequest, LoadedFrame, Sequence, run_sequence};
use crate::backend::Packing;
use crate::encode::{AnimationSpec, Container, FrameSink};
use crate::error::{Error, Result};
use crate::geometry::Size;
use crate::raster::{Channels, Delay, Header};
use crate::render::{Geometry, RasterTarget, rasterize_to_buffers};

/// Returns whether a frame is written, given the index of its request and its position among the frames that the
/// request holds.
type FrameFilter<'a> = &'a (dyn Fn(usize, usize) -> bool + Sync);

/// Returns a request for every drawing of a stream, without end. Each is shown for `hold` frames.
pub(crate) fn request_all_frames(
    first_number: i64,
    path: Option<&Path>,
    hold: u32,
) -> impl Iterator<Item = FrameRequest<'_>> {
    (first_number..).step_by(hold as usize).enumerate().map(move |(index, number)| FrameRequest {
        index,
        path,
        number: Some(number),
        position: Some(number),
        dependency: if index == 0 { Dependency::First } else { Dependency::Previous },
        hold_count: hold as usize,
    })
}

/// Renders `requests`, writes each target's frames to its sink, and finishes the sinks. Every frame must have
/// `frame_size`.
///
/// A request with no frame that `is_output` only advances the tracking. `on_frame` is called after each written frame.
pub(crate) fn render_to_sinks<'a>(
    context: &Context,
    sequence: Sequence,
    requests: impl Iterator<Item = FrameRequest<'a>>,
    is_output: FrameFilter,
    frame_size: Size,
    outputs: Vec<(RasterTarget, Box<dyn FrameSink + '_>)>,
    on_frame: &mut (dyn FnMut() + Send),
) -> Result<()> {
    let renderer = &context.renderer;
    let is_tracked = sequence.is_tracked;
    let (targets, mut sinks): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
    let process = |is_shown: bool, frame: LoadedFrame, buffers: &mut Vec<Vec<u8>>| {
        let FrameContent::Still(source_frame) = frame.content else {
            return Err(Error::usage("this is an animation; make a video of it on its own"));
        };
        if !is_shown {
            let advances_tracking = source_frame.shot.is_tracked();
            return if advances_tracking {
                context.prepare_scene(source_frame, Geometry::Raster).map(drop)
            } else {
                Ok(())
            };
        }
        let size = renderer.compute_layout(source_frame.header, Geometry::Raster)?.page_size;
        if size != frame_size {
            let message = format!(
                "this frame comes to {size} and the first to {frame_size}, but a video has one size"
            );
            return Err(Error::usage(message));
        }
        let scene = context.prepare_scene(source_frame, Geometry::Raster)?;
        rasterize_to_buffers(renderer, scene, &targets, buffers)
    };
    let mut consume = |index: usize, delays: &[Delay], result: Result<&mut Vec<Vec<u8>>>| {
        let positions = (0..delays.len()).filter(|&position| is_output(index, position));
        match result {
            Ok(buffers) => {
                for position in positions {
                    for (sink, pixels) in sinks.iter_mut().zip(&*buffers) {
                        renderer
                            .timers
                            .write
                            .measure(|| sink.write_frame(pixels, delays[position]))?;
                    }
                    on_frame();
                }
            }
            // A corrupt frame that is not an output only ends its shot.
            Err(error) if positions.count() > 0 || is_tracked && !is_reproducible(&error) => {
                return Err(error);
            }
            Err(_) => {}
        }
        Ok(ControlFlow::Continue(()))
    };
    let mut requests = requests.map(|request| {
        (request, (0..request.hold_count).any(|position| is_output(request.index, position)))
    });
    run_sequence(context, sequence, &mut requests, &process, &mut consume)?;
    sinks.into_iter().try_for_each(FrameSink::finish)
}

/// Describes a video or a GIF whose input frames have `header`.
pub(crate) fn build_animation_spec(
    context: &Context,
    header: &Header,
    container: Container,
) -> Result<AnimationSpec> {
    let layout = context.renderer.compute_layout(header, Geometry::Raster)?;
    let has_alpha = context.renderer.look.keeps_transparency();
    let codec = container.select_codec(context.settings.codec, has_alpha)?;
    codec.map_or(Ok(()), |codec| codec.validate_size(layout.page_size))?;
    let mut paint = context.renderer.build_paint(Channels::Rgb);
    let is_gray = |coverage| matches!(paint.blend_pixel([coverage], [255; 4]), [r, g, b, _] if r == g && g == b);
    paint.packing = match paint.packing {
        _ if has_alpha => Packing::Rgba,
        Packing::Bit | Packing::Coverage if container == Container::Gif => Packing::Coverage,
        Packing::Bit | Packing::Coverage if is_gray(0) && is_gray(255) => Packing::Gray,
        _ => Packing::Rgb,
    };
    Ok(AnimationSpec {
        container,
        codec,
        crf: context.settings.crf,
        has_alpha,
        has_constant_rate: header.animation.is_none() || context.settings.fps.is_some(),
        size: layout.page_size,
        paint,
        density: layout.density,
        loop_count: header.animation.map_or(0, |animation| animation.loop_count),
    })
}

//! Executes a plan whose output is one video, GIF or APNG.

use xxhash_rust::xxh3::Xxh3Default;

use super::plan::Plan;
use super::scan::{find_needed_frames, list_requests, open_sequence};
use super::source::Source;
use super::write_outputs::{Outcome, Writing};
use crate::decode::{FrameSource, Input};
use crate::encode::{AnimationSpec, FrameSink, GifSink, RetimingSink, stamp};
use crate::error::{Result, WithPath};
use crate::hatcher::{
    Audio, Context, FrameSpan, OutputSpec, Sequence, SequenceSource, SingleInput,
    build_animation_spec, create_apng_sink, create_video_sink, list_frame_numbers, render_to_sinks,
    request_all_frames,
};
use crate::output::{OverwritePolicy, PendingOutput};
use crate::raster::{Animation, Header, TimeRange};
use crate::render::{Geometry, RasterTarget};

type BoxedSource<'a> = Box<dyn FrameSource + 'a>;

/// `on_frame` is called after each written frame.
pub(super) fn write_animation(
    context: &Context,
    plan: &Plan,
    writing: Writing,
    policy: &OverwritePolicy,
    on_frame: &(dyn Fn() + Sync),
) -> Result<Outcome> {
    let task = &plan.tasks[0];
    let single_input = plan.source.single_input();
    let header = match single_input {
        Some(input) => input.header.clone(),
        None => context.open_image(&Input::open(&task.input)?, 1, 1)?.header,
    };
    let container = plan.destination.container();
    let spec = container.map(|container| build_animation_spec(context, &header, container));
    let mut spec = spec.transpose().with_path(&task.input)?;
    if let Some(spec) = &mut spec {
        spec.has_constant_rate |= single_input.is_some_and(SingleInput::has_constant_rate);
    }
    let fingerprint = compute_fingerprint(context, plan, &header)?;
    if writing.resume && stamp::is_current(&task.output, fingerprint) {
        return Ok(Outcome::Skipped);
    } else if writing.dry_run {
        return Ok(Outcome::Planned);
    }

    let mut output = PendingOutput::create_file(&task.output)?;
    let spec = spec.as_ref();
    let result = encode_frames(context, plan, &header, spec, fingerprint, &mut output, on_frame);
    output.check_writes().and(result).with_path(&task.output)?;
    if let Some(container) = container {
        let (_, file) = output.access_file()?;
        stamp::trailer::append_trailer(file, container, fingerprint, &context.record)
            .with_path(&task.output)?;
    }
    policy.commit_output(output, writing.output_kind())?;
    Ok(Outcome::Written)
}

/// `header` is that of the first input. Without a `spec`, the output is an APNG.
fn encode_frames(
    context: &Context,
    plan: &Plan,
    header: &Header,
    spec: Option<&AnimationSpec>,
    fingerprint: u128,
    output: &mut PendingOutput,
    on_frame: &(dyn Fn() + Sync),
) -> Result<()> {
    let animated_input = plan.source.animated_input();
    // The plan has one frame for such an input, so its own frames are requested until they end.
    let whole_input = animated_input.filter(|_| matches!(plan.source, Source::WholeInput(_)));
    let open_source = || whole_input.map(|input| input.create_source(context)).transpose();
    let source;
    let (target, mut sink): (_, Box<dyn FrameSink>) = match spec {
        Some(spec) => {
            let sink;
            (source, sink) = match spec.codec {
                Some(codec) => {
                    let path = output.access_file()?.0;
                    let create_sink = |start_seconds| {
                        let span = find_frame_span(context, plan, start_seconds);
                        create_video_sink(context, spec, codec, animated_input, span, path)
                    };
                    let expected_start = whole_input
                        .and_then(SingleInput::find_declared_start)
                        .filter(|_| context.settings.time_range() == TimeRange::ALL);
                    open_source_and_sink(context, expected_start, open_source, create_sink)?
                }
                None => (open_source()?, Box::new(GifSink::new(spec, output)?) as _),
            };
            (RasterTarget { plate: None, paint: spec.paint }, sink)
        }
        None => {
            source = None;
            let animation = Animation {
                frame_count: plan.count_selected_frames() as u32,
                loop_count: header.animation.map_or(0, |animation| animation.loop_count),
            };
            create_apng_sink(
                context,
                header,
                animation,
                OutputSpec { plate: None, fingerprint, writer: output },
            )?
        }
    };
    // ffmpeg has retimed the frames of a video already.
    if animated_input.is_some_and(|input| !input.is_video()) {
        sink = Box::new(RetimingSink::new(sink, context.settings.fps));
    }
    let size = context.renderer.compute_layout(header, Geometry::Raster)?.page_size;
    let outputs = vec![(target, sink)];
    let on_frame = &mut || on_frame();

    let Some(source) = source else {
        let roles = find_needed_frames(context, plan, false, |_, _| None::<()>).roles;
        let is_output =
            |index: usize, position: usize| plan.frames[index].selected_frames[position];
        let requests = list_requests(plan, &roles);
        let sequence = open_sequence(context, plan)?;
        return render_to_sinks(context, sequence, requests, &is_output, size, outputs, on_frame);
    };
    let sequence = Sequence {
        source: SequenceSource::Stream { source, input_hash: 0, first_number: 1 },
        is_tracked: context.renderer.tracks_streams(),
        parallelism: context.parallelism(),
    };
    let requests = request_all_frames(1, Some(&plan.tasks[0].input), context.settings.hold);
    render_to_sinks(context, sequence, requests, &|_, _| true, size, outputs, on_frame)
}

/// Returns the source, if there is one, and the sink for the time of its first frame. ffmpeg takes over 0.1 s to start,
/// so a sink for `expected_start` is created meanwhile, and replaced only if that time is wrong.
fn open_source_and_sink<'a, 'b>(
    context: &Context,
    expected_start: Option<f64>,
    open_source: impl FnOnce() -> Result<Option<BoxedSource<'a>>>,
    create_sink: impl Fn(Option<f64>) -> Result<Box<dyn FrameSink + 'b>> + Sync,
) -> Result<(Option<BoxedSource<'a>>, Box<dyn FrameSink + 'b>)> {
    const TOLERANCE_SECONDS: f64 = 0.001;
    let (early_sink, source) = context
        .parallelism()
        .join(|| expected_start.map(|start| (start, create_sink(Some(start)))), open_source);
    let source = source?;
    let start_seconds = source.as_ref().map(|source| source.start_seconds());
    let is_valid = |(expected, _): &(f64, _)| {
        start_seconds.is_some_and(|actual| (actual - expected).abs() < TOLERANCE_SECONDS)
    };
    let sink =
        early_sink.filter(is_valid).map_or_else(|| create_sink(start_seconds), |(_, sink)| sink)?;
    Ok((source, sink))
}

/// `whole_input_start` is the time of the first frame, if the plan takes all the frames of one input.
fn find_frame_span(context: &Context, plan: &Plan, whole_input_start: Option<f64>) -> FrameSpan {
    let range = context.settings.time_range();
    let frame_times = plan.source.animated_input().map(|input| &input.frame_times[..]);
    if let Some(start_seconds) = whole_input_start {
        return FrameSpan {
            start_seconds,
            end_seconds: frame_times.and_then(|times| times.last().copied()),
            is_trimmed: range != TimeRange::ALL,
            has_gaps: false,
        };
    }
    let rate = context.settings.fps.unwrap_or_default();
    let get_time = |index: usize| match frame_times {
        Some(times) => times[index],
        None => {
            (range.to_frame_indices(rate).start + index) as f64 * rate.frame_delay().to_seconds()
        }
    };
    let span = &plan.inputs.selected_span;
    FrameSpan {
        start_seconds: get_time(span.start),
        end_seconds: Some(get_time(span.end)),
        is_trimmed: true,
        has_gaps: plan.count_selected_frames() < span.len(),
    }
}

/// `first_header` is that of the first input.
fn compute_fingerprint(context: &Context, plan: &Plan, first_header: &Header) -> Result<u128> {
    let settings = &context.settings;
    let mut hasher = Xxh3Default::new();
    let shared_hash =
        plan.source.single_input().map(|single| single.input.compute_hash()).transpose()?;
    for frame in &plan.frames {
        let input_hash =
            shared_hash.map_or_else(|| Input::open(&frame.input)?.compute_hash(), Ok)?;
        // Each frame's number only selects its passes. Without any, the frame count may be a false estimate.
        let numbers = match plan.source {
            Source::WholeInput(_) if context.pass_files.count() > 0 => {
                list_frame_numbers(first_header, frame.number)
            }
            _ => vec![frame.number],
        };
        hasher.update(&context.compute_fingerprint(input_hash, &numbers)?.to_le_bytes());
        // The frames of one video have the same hash, so only their numbers tell them apart.
        if let Source::SplitInput(_) = plan.source {
            hasher.update(&frame.number.unwrap_or(0).to_le_bytes());
        }
        if context.renderer.get_track_window().is_some() {
            hasher.update(&frame.position.unwrap_or(0).to_le_bytes());
        }
        hasher.update(bytemuck::cast_slice(&frame.selected_frames));
    }
    let audio_hash =
        settings.audio.to_path().map(|path| Input::open(path)?.compute_hash()).transpose()?;
    let encoding = (
        settings.codec,
        settings.crf,
        settings.audio == Audio::None,
        audio_hash,
        settings.allow_damage,
    );
    hasher.update(format!("{encoding:?} {}", plan.inputs.selected_span.start).as_bytes());
    Ok(hasher.digest128())
}

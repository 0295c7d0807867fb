//! Executes a plan whose outputs are files: one decode and one scene for each frame, and then all of its outputs.

use std::io::Write;
use std::ops::ControlFlow;

use super::plan::{Plan, Task};
use super::scan::{
    NeededFrames, TaskResults, compute_frame_fingerprint, find_needed_frames, list_requests,
    open_sequence,
};
use crate::error::{Error, Result, WithPath};
use crate::hatcher::{
    Context, FingerprintChain, FingerprintHandoffs, FrameContent, LoadedFrame, OutputSpec,
    compute_output_fingerprint, encode_animation, encode_scene, run_sequence,
};
use crate::output::PendingOutput;
use crate::raster::Delay;
use crate::render::Plot;

/// What to do with the output of each task: write it, or compare it.
pub(crate) trait OutputHandler: Sync {
    type Outcome: Send;

    /// Whether [`skip`](Self::skip) can return an outcome.
    fn may_skip(&self) -> bool {
        false
    }

    /// Returns the outcome of a task that need not be rendered, given the fingerprint that its output would have.
    fn skip(&self, _task: &Task, _fingerprint: u128) -> Option<Self::Outcome> {
        None
    }

    fn create_output(&self, task: &Task) -> Result<PendingOutput>;

    /// `output` is complete. `plot` is set for an SVG.
    fn finish_output(
        &self,
        task: &Task,
        output: PendingOutput,
        plot: Option<Plot>,
    ) -> Result<Self::Outcome>;
}

/// Runs every task of `plan`, and passes its result to `report`, in the order of the frames. After `report` breaks,
/// no frame is started. If an input fails, only the first of its tasks is reported.
pub(crate) fn execute_plan<H: OutputHandler>(
    context: &Context,
    plan: &Plan,
    handler: &H,
    mut report: impl FnMut(&Task, Result<H::Outcome>) -> ControlFlow<()> + Send,
) -> Result<()> {
    let NeededFrames { roles, skipped_results } =
        find_needed_frames(context, plan, handler.may_skip(), |task, fingerprint| {
            handler.skip(task, fingerprint)
        });
    let needs_render: Vec<_> = skipped_results.iter().map(Option::is_none).collect();
    // The frames that have not been reported, with the results of those that need no rendering.
    let mut unreported = skipped_results.into_iter().enumerate().peekable();
    let mut flow = ControlFlow::Continue(());
    let mut report_results = |results: TaskResults<H::Outcome>, flow: &mut ControlFlow<()>| {
        for (task_index, result) in results {
            if report(&plan.tasks[task_index], result).is_break() {
                *flow = ControlFlow::Break(());
            }
        }
    };
    let build_failure = |frame_index: usize, error: Error| -> TaskResults<H::Outcome> {
        plan.frames[frame_index]
            .tasks
            .clone()
            .take(1)
            .map(|task_index| (task_index, Err(error.clone())))
            .collect()
    };

    let process =
        |(frame_index, handoffs), frame: LoadedFrame, results: &mut TaskResults<H::Outcome>| {
            *results = render_frame(
                context,
                plan,
                handler,
                frame_index,
                needs_render[frame_index],
                handoffs,
                frame,
            )?;
            Ok(())
        };
    let mut consume = |frame_index, _: &[Delay], results: Result<&mut TaskResults<H::Outcome>>| {
        while let Some((_, skipped)) = unreported.next_if(|&(index, _)| index <= frame_index) {
            report_results(skipped.unwrap_or_default(), &mut flow);
        }
        if needs_render[frame_index] {
            report_results(
                results.map_or_else(|error| build_failure(frame_index, error), std::mem::take),
                &mut flow,
            );
        }
        Ok(flow)
    };
    let mut chain = FingerprintChain::default();
    let mut requests =
        list_requests(plan, &roles).map(|request| (request, (request.index, chain.add_frame())));
    let decoding_result = match requests.len() {
        0 => Ok(()),
        _ => run_sequence(
            context,
            open_sequence(context, plan)?,
            &mut requests,
            &process,
            &mut consume,
        ),
    };

    // No frame of a stream can be decoded after an error, so each remaining one fails with it.
    for (index, skipped) in unreported {
        if flow.is_break() {
            break;
        }
        let error =
            decoding_result.clone().err().unwrap_or_else(|| Error::damaged("it ends early"));
        let results = skipped
            .unwrap_or_else(|| build_failure(index, error.with_path(&plan.frames[index].input)));
        report_results(results, &mut flow);
    }
    Ok(())
}

/// Renders the outputs of one frame that `handler` does not skip. A tracked frame is built even if there are none,
/// since the next frame needs it. Without `needs_render` there are none: the run may lack part of that frame's history.
fn render_frame<H: OutputHandler>(
    context: &Context,
    plan: &Plan,
    handler: &H,
    frame_index: usize,
    needs_render: bool,
    mut handoffs: FingerprintHandoffs,
    frame: LoadedFrame,
) -> Result<TaskResults<H::Outcome>> {
    let planned = &plan.frames[frame_index];
    let frame_fingerprint =
        compute_frame_fingerprint(context, &frame, planned.number, &mut handoffs)?;
    let mut results = TaskResults::new();
    let mut due_tasks = Vec::new();
    for (index, task) in
        planned.tasks.clone().zip(&plan.tasks[planned.tasks.clone()]).filter(|_| needs_render)
    {
        let fingerprint = compute_output_fingerprint(frame_fingerprint, plan.format, task.plate);
        match handler.skip(task, fingerprint) {
            Some(outcome) => results.push((index, Ok(outcome))),
            None => due_tasks.push((index, fingerprint)),
        }
    }

    match frame.content {
        FrameContent::Still(source_frame)
            if source_frame.shot.is_tracked() || !due_tasks.is_empty() =>
        {
            let channels = source_frame.header.channels;
            let scene = handoffs.confirm(
                context
                    .prepare_scene(source_frame, plan.format.to_geometry())
                    .with_path(&planned.input),
            )?;
            let encode = |outputs: Vec<OutputSpec>| {
                encode_scene(context, scene, channels, plan.format, outputs)
            };
            results.extend(write_outputs(plan, handler, due_tasks, encode)?);
        }
        FrameContent::Still(_) => {}
        FrameContent::Animation(source, parallelism) => {
            drop(handoffs);
            let encode = |outputs: Vec<OutputSpec>| {
                encode_animation(context, source, parallelism, plan.format, outputs)
                    .map(|()| Vec::new())
            };
            results.extend(write_outputs(plan, handler, due_tasks, encode)?);
        }
    }
    results.sort_by_key(|&(index, _)| index);
    Ok(results)
}

/// Creates the output of each task, given by its index and its fingerprint, and has `encode` fill them all. An output
/// that cannot be created, written or finished fails alone.
fn write_outputs<H: OutputHandler>(
    plan: &Plan,
    handler: &H,
    tasks: Vec<(usize, u128)>,
    encode: impl FnOnce(Vec<OutputSpec>) -> Result<Vec<Plot>>,
) -> Result<TaskResults<H::Outcome>> {
    let mut results = TaskResults::new();
    let mut outputs = Vec::new();
    for (index, fingerprint) in tasks {
        match handler.create_output(&plan.tasks[index]) {
            Ok(output) => outputs.push((index, fingerprint, output)),
            Err(error) => results.push((index, Err(error))),
        }
    }
    match &mut outputs[..] {
        [] => return Ok(results),
        [_] => {}
        several => {
            for (_, _, output) in several {
                output.defer_errors();
            }
        }
    }
    let plates: Vec<_> = outputs.iter().map(|&(index, ..)| plan.tasks[index].plate).collect();
    let plots = encode_outputs(&mut outputs, &plates, encode);
    if plots.is_err() {
        outputs.iter().try_for_each(|(_, _, output)| output.check_writes())?;
    }
    let mut plots = plots?.into_iter();
    for (index, _, output) in outputs {
        results.push((index, handler.finish_output(&plan.tasks[index], output, plots.next())));
    }
    Ok(results)
}

/// Has `encode` fill `outputs`, which show `plates`. Held frames repeat a plate, which is then encoded once and copied.
fn encode_outputs(
    outputs: &mut [(usize, u128, PendingOutput)],
    plates: &[Option<usize>],
    encode: impl FnOnce(Vec<OutputSpec>) -> Result<Vec<Plot>>,
) -> Result<Vec<Plot>> {
    let mut distinct: Vec<_> =
        plates.iter().copied().zip(outputs.iter().map(|output| output.1)).collect();
    distinct.sort_unstable();
    distinct.dedup();
    if distinct.len() == outputs.len() {
        return encode(
            outputs
                .iter_mut()
                .zip(plates)
                .map(|((_, fingerprint, writer), &plate)| OutputSpec {
                    plate,
                    fingerprint: *fingerprint,
                    writer,
                })
                .collect(),
        );
    }
    let mut buffers: Vec<_> =
        distinct.iter().map(|_| PendingOutput::in_memory("a held frame".as_ref())).collect();
    let specs = distinct
        .iter()
        .zip(&mut buffers)
        .map(|(&(plate, fingerprint), writer)| OutputSpec { plate, fingerprint, writer });
    let distinct_plots = encode(specs.collect())?;
    let files: Vec<_> =
        buffers.into_iter().map(PendingOutput::into_bytes).collect::<Result<_>>()?;
    let mut plots = Vec::new();
    for ((_, _, output), plate) in outputs.iter_mut().zip(plates) {
        let position = distinct.partition_point(|(other, _)| other < plate);
        output.write_all(&files[position])?;
        plots.extend(distinct_plots.get(position));
    }
    Ok(plots)
}

//! Opens the frames of a plan as a sequence, and makes the first pass over a tracked one, which builds no scene.

use std::ops::ControlFlow;

use super::history::{FrameRole, History};
use super::plan::{Plan, Task};
use super::source::Source;
use crate::error::Result;
use crate::hatcher::{
    Context, FingerprintChain, FingerprintHandoffs, FrameContent, FrameRequest, LoadedFrame,
    Sequence, SequenceSource, compute_output_fingerprint, hash_parts, list_frame_numbers,
    run_sequence,
};
use crate::raster::Delay;

/// The index of a task in the plan, and its result.
pub(super) type TaskResults<Outcome> = Vec<(usize, Result<Outcome>)>;

/// What the first pass has found. Each vector has an element for each frame of the plan.
struct Scan<Outcome> {
    /// Whether the frame starts a shot.
    cuts: Vec<bool>,
    /// The results of its tasks if all are skipped, and `None` if any is to be rendered.
    skipped_results: Vec<Option<TaskResults<Outcome>>>,
}

/// Returns whether each frame of a tracked plan starts a shot.
pub(super) fn detect_cuts(context: &Context, plan: &Plan) -> Vec<bool> {
    scan_frames(context, plan, |_, _| None::<()>).cuts
}

/// Detects the cuts, and passes each task to `skip` with the fingerprint that its output would have.
fn scan_frames<Outcome: Send>(
    context: &Context,
    plan: &Plan,
    skip: impl Fn(&Task, u128) -> Option<Outcome> + Sync,
) -> Scan<Outcome> {
    type FrameScan<Outcome> = (bool, Option<TaskResults<Outcome>>);
    let process =
        |(index, mut handoffs): (usize, _), frame: LoadedFrame, output: &mut FrameScan<Outcome>| {
            let planned = &plan.frames[index];
            let fingerprint =
                compute_frame_fingerprint(context, &frame, planned.number, &mut handoffs)?;
            let skip_task = |task_index: usize| {
                let task = &plan.tasks[task_index];
                let outcome =
                    skip(task, compute_output_fingerprint(fingerprint, plan.format, task.plate))?;
                Some((task_index, Ok(outcome)))
            };
            let continues_shot =
                matches!(&frame.content, FrameContent::Still(still) if still.shot.continues_shot);
            *output = (!continues_shot, planned.tasks.clone().map(skip_task).collect());
            Ok(())
        };
    // A frame that fails here ends its shot, and is reported by the second pass.
    let mut scan = Scan {
        cuts: vec![true; plan.frames.len()],
        skipped_results: list_unselected_results(plan),
    };
    let mut consume = |index: usize, _: &[Delay], output: Result<&mut FrameScan<Outcome>>| {
        if let Ok(output) = output {
            (scan.cuts[index], scan.skipped_results[index]) = std::mem::take(output);
        }
        Ok(ControlFlow::Continue(()))
    };
    let mut chain = FingerprintChain::default();
    let mut requests = list_requests(plan, &list_planned_roles(plan))
        .map(|request| (request, (request.index, chain.add_frame())));
    let _ = open_sequence(context, plan).and_then(|sequence| {
        run_sequence(context, sequence, &mut requests, &process, &mut consume)
    });
    scan
}

/// Returns no results for a frame without tasks, and `None` for the others.
fn list_unselected_results<Outcome>(plan: &Plan) -> Vec<Option<TaskResults<Outcome>>> {
    plan.frames.iter().map(|frame| frame.tasks.is_empty().then(Vec::new)).collect()
}

fn list_planned_roles(plan: &Plan) -> Vec<Option<FrameRole>> {
    plan.frames.iter().map(|frame| Some(frame.get_role())).collect()
}

/// Each vector has an element for each frame of the plan.
pub(super) struct NeededFrames<Outcome> {
    /// `None` if the frame need not be processed.
    pub roles: Vec<Option<FrameRole>>,
    /// The results of its tasks, or `None` if it is to be rendered.
    pub skipped_results: Vec<Option<TaskResults<Outcome>>>,
}

/// Finds the frames that a run must process. A tracked run takes a first pass if it `may_skip` frames, or if it omits
/// some and no window bounds their number.
pub(super) fn find_needed_frames<Outcome: Send>(
    context: &Context,
    plan: &Plan,
    may_skip: bool,
    skip: impl Fn(&Task, u128) -> Option<Outcome> + Sync,
) -> NeededFrames<Outcome> {
    let history = History::new(context);
    let omits_frames =
        history.window.is_none() && plan.frames.iter().any(|frame| frame.tasks.is_empty());
    if !(plan.is_tracked && (may_skip || omits_frames)) {
        return NeededFrames {
            roles: list_planned_roles(plan),
            skipped_results: list_unselected_results(plan),
        };
    }
    let Scan { cuts, skipped_results } = scan_frames(context, plan, skip);
    let roles =
        history.assign_roles(&plan.frames, Some(&cuts), |index| skipped_results[index].is_none());
    NeededFrames { roles, skipped_results }
}

pub(super) fn compute_frame_fingerprint(
    context: &Context,
    frame: &LoadedFrame,
    number: Option<i64>,
    handoffs: &mut FingerprintHandoffs,
) -> Result<u128> {
    match &frame.content {
        FrameContent::Still(still) => {
            let fingerprint = handoffs
                .extend(context.compute_fingerprint(frame.input_hash, &[number])?, &still.shot);
            // The channels decide how this output is packed, and nothing about later ones.
            Ok(hash_parts([fingerprint, still.header.channels.count() as u128]))
        }
        FrameContent::Animation(source, _) => context
            .compute_fingerprint(frame.input_hash, &list_frame_numbers(source.header(), number)),
    }
}

/// Returns a request for each frame of `plan` that has a role.
pub(super) fn list_requests<'a>(
    plan: &'a Plan,
    roles: &[Option<FrameRole>],
) -> std::vec::IntoIter<FrameRequest<'a>> {
    let frames = plan.frames.iter().zip(roles).enumerate();
    let requests = frames.filter_map(|(index, (frame, &role))| {
        let FrameRole { dependency, position } = role?;
        Some(FrameRequest {
            index,
            path: Some(&frame.input),
            number: frame.number,
            position,
            dependency,
            hold_count: frame.selected_frames.len(),
        })
    });
    requests.collect::<Vec<_>>().into_iter()
}

pub(super) fn open_sequence<'a>(context: &'a Context, plan: &'a Plan) -> Result<Sequence<'a>> {
    let source = match &plan.source {
        Source::SplitInput(input) => SequenceSource::Stream {
            source: input.create_source(context)?,
            input_hash: input.input.compute_hash()?,
            first_number: 1,
        },
        source => SequenceSource::Files {
            single_input: source.single_input(),
            geometry: plan.format.to_geometry(),
        },
    };
    Ok(Sequence { source, is_tracked: plan.is_tracked, parallelism: context.parallelism() })
}

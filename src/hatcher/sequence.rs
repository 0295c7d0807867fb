//! The loop over the frames of a run: it loads them in order, processes them concurrently, and reports in order.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::file_frame::{FileLoader, FrameContent, LoadedFrame, SequenceHandoffs};
use super::fingerprint::hash_parts;
use super::{Context, SingleInput};
use crate::decode::FrameSource;
use crate::error::{ErrorKind, Result, WithPath, catch_panic};
use crate::raster::{Delay, Header, create_row_source};
use crate::render::{FrameHandoffChain, Geometry, SourceFrame};
use crate::runtime::pipeline::{SLOTS_PER_WORKER, run_pipeline};
use crate::runtime::{HandoffChain, MemoryBudget, Parallelism};

pub(crate) struct Sequence<'a> {
    pub source: SequenceSource<'a>,
    pub is_tracked: bool,
    pub parallelism: Parallelism,
}

pub(crate) enum SequenceSource<'a> {
    /// Each frame is a file, which any thread can decode. `geometry` is that of the outputs.
    Files { single_input: Option<&'a SingleInput>, geometry: Geometry },
    /// The frames of `source`, numbered from `first_number`. The sequence ends when `source` does.
    Stream { source: Box<dyn FrameSource + 'a>, input_hash: u128, first_number: i64 },
}

/// What a frame depends on, through tracking or `--levels auto`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dependency {
    /// It depends on no frame, and none depends on it.
    Independent,
    /// It starts a run of dependent frames.
    First,
    /// It depends on the previous request.
    Previous,
}

#[derive(Clone, Copy)]
pub(crate) struct FrameRequest<'a> {
    /// Identifies the frame to the caller.
    pub index: usize,
    /// The file to open, and the name in errors. `None` for a stream with no name.
    pub path: Option<&'a Path>,
    /// The numbers of a stream's requests must ascend.
    pub number: Option<i64>,
    /// The position among the windows of a tracked sequence, or `None` if later frames need only its levels.
    pub position: Option<i64>,
    pub dependency: Dependency,
    /// The number of frames, from this one on, that show its drawing in an animated output.
    pub hold_count: usize,
}

/// One frame in flight.
struct Slot<'a, Tag, Output> {
    /// `None` once the work has started.
    pending: Option<(FrameRequest<'a>, Tag, Option<SequenceHandoffs>)>,
    /// The frame, if the source is a stream.
    stored_samples: Vec<u8>,
    /// The delay of each frame that the request holds. A stream may end before the last of them.
    delays: Vec<Delay>,
    output: Output,
    /// The index of the request, and the result of `process`.
    result: Option<(usize, Result<()>)>,
}

/// How the work stage gets a frame's pixels.
enum Loader<'a> {
    Files(FileLoader<'a>),
    Stream { header: Header, input_hash: u128 },
}

/// Receives the index of a request, the delays of its frames, and its output or its error.
type Consumer<'a, Output> =
    &'a mut (dyn FnMut(usize, &[Delay], Result<&mut Output>) -> Result<ControlFlow<()>> + Send);

/// Loads each of `requests`, and passes it with its tag to `process`, which fills an output. Then passes the index of
/// the request and that output, or the error, to `consume`, in order. The outputs of a stream are reused.
///
/// After `consume` breaks, the frames in progress are still consumed, and no other is started. It fails if `consume`
/// does, or if a stream cannot be decoded any further.
pub(crate) fn run_sequence<'a, Tag: Send, Output: Default + Send>(
    context: &Context,
    Sequence { source, is_tracked, parallelism }: Sequence,
    requests: &mut dyn Iterator<Item = (FrameRequest<'a>, Tag)>,
    process: &(dyn Fn(Tag, LoadedFrame, &mut Output) -> Result<()> + Sync),
    consume: Consumer<Output>,
) -> Result<()> {
    let thread_count = parallelism.thread_count();
    let (loader, mut stream, worker_count, slot_count, threads_per_frame) = match source {
        SequenceSource::Files { single_input, geometry } => {
            let file_count = requests.size_hint().1.unwrap_or(usize::MAX);
            let worker_count = thread_count.min(file_count).max(1);
            let loader = FileLoader {
                context,
                single_input,
                file_count,
                geometry,
                budget: MemoryBudget::new(thread_count),
            };
            (
                Loader::Files(loader),
                None,
                worker_count,
                worker_count * SLOTS_PER_WORKER,
                thread_count.div_ceil(worker_count),
            )
        }
        SequenceSource::Stream { source, input_hash, first_number } => {
            let header = source.header().clone();
            let slot_count = context.count_frames_in_flight(&header, thread_count);
            let stream =
                StreamReader { source, next_number: first_number, held_samples: Vec::new() };
            (
                Loader::Stream { header, input_hash },
                Some(stream),
                thread_count,
                slot_count,
                (thread_count / slot_count).max(1),
            )
        }
    };
    let parallelism = parallelism.with_thread_count(threads_per_frame);
    let is_stopped = AtomicBool::new(false);

    let mut chains: Option<(FrameHandoffChain, HandoffChain<()>)> = None;
    let read = |slot: &mut Slot<'a, Tag, Output>| {
        let Some((request, tag)) = requests.next().filter(|_| !is_stopped.load(Ordering::Relaxed))
        else {
            return Ok(false);
        };
        slot.delays = match &mut stream {
            Some(stream) => context
                .renderer
                .timers
                .read
                .measure(|| stream.read_request(request, &mut slot.stored_samples))?,
            None => {
                vec![context.settings.fps.unwrap_or_default().frame_delay(); request.hold_count]
            }
        };
        if slot.delays.is_empty() {
            return Ok(false);
        }
        chains.take_if(|_| request.dependency != Dependency::Previous);
        let handoffs = (request.dependency != Dependency::Independent).then(|| {
            let (frame_chain, admission_chain) = chains.get_or_insert_default();
            SequenceHandoffs {
                frame: frame_chain
                    .add_frame(&context.renderer, request.position.filter(|_| is_tracked)),
                admission: admission_chain.add_frame(),
            }
        });
        slot.pending = Some((request, tag, handoffs));
        Ok(true)
    };
    // The tag and the links are dropped as soon as the work ends, however it does, which unblocks the next frame.
    let work = |slot: &mut Slot<'a, Tag, Output>| {
        let Some((request, tag, handoffs)) =
            slot.pending.take().filter(|_| !is_stopped.load(Ordering::Relaxed))
        else {
            return Ok(());
        };
        let process = |frame: LoadedFrame| process(tag, frame, &mut slot.output);
        let result = catch_panic(ErrorKind::Internal, || match &loader {
            Loader::Files(loader) => loader.load(
                request.path.unwrap_or(Path::new("")),
                request.number,
                handoffs,
                parallelism,
                process,
            ),
            Loader::Stream { header, input_hash } => {
                let shot = handoffs
                    .map(|handoffs| {
                        handoffs.frame.detect_shot(&context.renderer, header, &slot.stored_samples)
                    })
                    .transpose()?;
                let rows = create_row_source(&slot.stored_samples);
                let frame = SourceFrame {
                    header,
                    rows,
                    number: request.number,
                    shot: shot.unwrap_or_default(),
                    parallelism,
                };
                let input_hash = hash_parts([*input_hash, request.number.unwrap_or(0) as u128]);
                process(LoadedFrame { content: FrameContent::Still(frame), input_hash })
            }
        });
        slot.result = Some((
            request.index,
            request.path.map_or(result.clone(), |path| result.with_path(path)),
        ));
        Ok(())
    };
    let write = |slot: &mut Slot<'a, Tag, Output>| {
        if let Some((index, result)) = slot.result.take() {
            let flow = consume(index, &slot.delays, result.map(|()| &mut slot.output))?;
            is_stopped.fetch_or(flow.is_break(), Ordering::Relaxed);
        }
        // There are too many slots for files to let each keep a frame's buffers.
        if let Loader::Files(_) = loader {
            slot.output = Output::default();
        }
        Ok(())
    };
    let create_slot = |_| Slot {
        pending: None,
        stored_samples: Vec::new(),
        delays: Vec::new(),
        output: Output::default(),
        result: None,
    };
    run_pipeline(
        worker_count,
        &mut (0..slot_count).map(create_slot).collect::<Vec<_>>(),
        read,
        work,
        write,
    )
}

struct StreamReader<'a> {
    source: Box<dyn FrameSource + 'a>,
    next_number: i64,
    /// Receives the frames that only show an earlier drawing.
    held_samples: Vec<u8>,
}

impl StreamReader<'_> {
    /// Decodes the frame of `request` into `samples`. Returns its delay and those of the frames that it holds, or
    /// nothing if the source has ended.
    fn read_request(&mut self, request: FrameRequest, samples: &mut Vec<u8>) -> Result<Vec<Delay>> {
        let mut delays: Vec<_> = self.read_up_to(request.number, samples)?.into_iter().collect();
        while (1..request.hold_count).contains(&delays.len())
            && let Some(delay) = self.source.read_frame(&mut self.held_samples)?
        {
            self.next_number += 1;
            delays.push(delay);
        }
        Ok(delays)
    }

    /// Decodes frames into `samples` until it holds frame `number`. Returns its delay, or `None` if the source ends.
    fn read_up_to(&mut self, number: Option<i64>, samples: &mut Vec<u8>) -> Result<Option<Delay>> {
        loop {
            let delay = self.source.read_frame(samples)?;
            self.next_number += 1;
            if delay.is_none() || Some(self.next_number) > number {
                return Ok(delay);
            }
        }
    }
}

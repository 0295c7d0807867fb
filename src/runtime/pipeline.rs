//! An ordered, bounded pipeline of three stages: read in order, work in any order, write in order.
//!
//! The bands of a frame, the frames of a sequence and the files of a comparison all use it. Its slots are the only
//! buffers, so they bound the memory in flight. It has its own threads, not the pool's, so a stage may block.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::runtime::lock;

/// The results per worker that may queue behind a slow item, where a slot holds no large buffer.
pub(crate) const SLOTS_PER_WORKER: usize = 8;

/// Fills slots with `read` until it returns false, and passes each through `work` and then `write`.
///
/// The calling thread runs `read`, since decoding is serial, and runs the other stages while no slot is free. `work`
/// starts on the slots in order. If `read` fails, the slots before the failure are still written.
pub(crate) fn run_pipeline<S: Send>(
    thread_count: usize,
    slots: &mut [S],
    mut read: impl FnMut(&mut S) -> Result<bool>,
    work: impl Fn(&mut S) -> Result<()> + Sync,
    write: impl FnMut(&mut S) -> Result<()> + Send,
) -> Result<()> {
    let state = State {
        free_slots: slots.iter_mut().rev().collect(),
        work_queue: VecDeque::new(),
        write_queue: BTreeMap::new(),
        writer: Some(write),
        read_count: 0,
        written_count: 0,
        is_closed: false,
        failure: None,
    };
    let pipeline = Pipeline { state: Mutex::new(state), changed: Condvar::new(), work };
    let read_result = std::thread::scope(|scope| {
        let mut worker_count = 0;
        let read_result = loop {
            let Some(slot) =
                pipeline.run_stages_until(|state| !state.free_slots.is_empty()).take_free()
            else {
                break Ok(());
            };
            match catch_panic(ErrorKind::Internal, || read(slot)) {
                Ok(true) => {}
                end => break end.map(drop),
            }
            let backlog = pipeline.update_state(|state| state.push(slot));
            if worker_count + 1 < thread_count && (worker_count == 0 || backlog > 1) {
                worker_count += 1;
                // If spawning fails, the existing threads do the work.
                let run_worker = || drop(pipeline.run_stages_until(State::is_finished));
                let _ = std::thread::Builder::new().spawn_scoped(scope, run_worker);
            }
        };
        pipeline.update_state(|state| state.is_closed = true);
        drop(pipeline.run_stages_until(State::is_finished));
        read_result
    });
    lock(&pipeline.state).failure.take().map_or(read_result, Err)
}

/// Runs `work` on each item, with its share of `thread_count`, and passes each result to `report` in order.
///
/// After `report` breaks, the items in progress are still reported, and no other is started.
pub(crate) fn process_in_order<I: Send, T: Send>(
    mut items: impl ExactSizeIterator<Item = I>,
    thread_count: usize,
    work: impl Fn(&I, usize) -> Result<T> + Sync,
    mut report: impl FnMut(&I, Result<T>) -> ControlFlow<()> + Send,
) -> Result<()> {
    let worker_count = thread_count.min(items.len()).max(1);
    let threads_per_item = thread_count.div_ceil(worker_count);
    let is_stopped = AtomicBool::new(false);
    let mut slots: Vec<_> = (0..worker_count * SLOTS_PER_WORKER).map(|_| (None, None)).collect();
    run_pipeline(
        worker_count,
        &mut slots,
        |(item, _)| {
            *item = items.next().filter(|_| !is_stopped.load(Ordering::Relaxed));
            Ok(item.is_some())
        },
        |(item, result)| {
            item.take_if(|_| is_stopped.load(Ordering::Relaxed));
            *result = item
                .as_ref()
                .map(|item| catch_panic(ErrorKind::Internal, || work(item, threads_per_item)));
            Ok(())
        },
        |(item, result)| {
            if let Some((item, result)) = item.take().zip(result.take()) {
                is_stopped.fetch_or(report(&item, result).is_break(), Ordering::Relaxed);
            }
            Ok(())
        },
    )
}

/// Runs `fill` up to `depth` buffers ahead of a serial consumer.
///
/// Returns the producer loop, to run on another thread, and the function that swaps a used buffer for the next full
/// one. The loop ends when that function is dropped or `fill` fails.
pub(crate) fn prefetch(
    depth: usize,
    mut fill: impl FnMut(&mut Vec<u8>) -> Result<()> + Send,
) -> (impl FnOnce() + Send, impl FnMut(&mut Vec<u8>) -> Result<()> + Send) {
    let ((empty_sender, empty_receiver), (full_sender, full_receiver)) =
        (mpsc::channel(), mpsc::channel());
    let run_producer = move || {
        for mut buffer in std::iter::repeat_n(Vec::new(), depth).chain(empty_receiver) {
            let result = catch_panic(ErrorKind::Internal, || fill(&mut buffer)).map(|()| buffer);
            if result.is_err() | full_sender.send(result).is_err() {
                break;
            }
        }
    };
    (run_producer, move |buffer: &mut Vec<u8>| {
        let _ = empty_sender
            .send(std::mem::replace(buffer, full_receiver.recv().map_err(io::Error::other)??));
        Ok(())
    })
}

struct Pipeline<'a, S, Work, Write> {
    state: Mutex<State<'a, S, Write>>,
    changed: Condvar,
    work: Work,
}

struct State<'a, S, Write> {
    free_slots: Vec<&'a mut S>,
    work_queue: VecDeque<(u64, &'a mut S)>,
    write_queue: BTreeMap<u64, &'a mut S>,
    /// Absent while a thread is writing.
    writer: Option<Write>,
    read_count: u64,
    written_count: u64,
    is_closed: bool,
    failure: Option<Error>,
}

impl<'a, S, Write> State<'a, S, Write> {
    fn take_free(&mut self) -> Option<&'a mut S> {
        self.free_slots.pop().filter(|_| self.failure.is_none())
    }

    /// Queues a slot for work, and returns the length of the queue.
    fn push(&mut self, slot: &'a mut S) -> usize {
        self.work_queue.push_back((self.read_count, slot));
        self.read_count += 1;
        self.work_queue.len()
    }

    fn take_next_to_write(&mut self) -> Option<(Write, &'a mut S)> {
        self.writer.as_ref()?;
        let slot = self.write_queue.remove(&self.written_count)?;
        Some((self.writer.take()?, slot))
    }

    fn is_finished(&self) -> bool {
        self.is_closed && self.written_count == self.read_count
    }
}

impl<'a, S, Work, Write> Pipeline<'a, S, Work, Write>
where
    Work: Fn(&mut S) -> Result<()>,
    Write: FnMut(&mut S) -> Result<()>,
{
    fn update_state<T>(&self, update: impl FnOnce(&mut State<'a, S, Write>) -> T) -> T {
        let result = update(&mut lock(&self.state));
        self.changed.notify_all();
        result
    }

    /// Runs the write and work stages until `is_done` holds or a stage has failed.
    fn run_stages_until(
        &self,
        is_done: impl Fn(&State<'a, S, Write>) -> bool,
    ) -> MutexGuard<'_, State<'a, S, Write>> {
        let mut state = lock(&self.state);
        while state.failure.is_none() && !is_done(&state) {
            let result;
            if let Some((mut write, slot)) = state.take_next_to_write() {
                drop(state);
                result = catch_panic(ErrorKind::Internal, || write(slot));
                state = lock(&self.state);
                state.writer = Some(write);
                state.written_count += 1;
                state.free_slots.push(slot);
            } else if let Some((index, slot)) = state.work_queue.pop_front() {
                drop(state);
                result = catch_panic(ErrorKind::Internal, || (self.work)(slot));
                state = lock(&self.state);
                state.write_queue.insert(index, slot);
            } else {
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            state.failure = state.failure.take().or(result.err());
            self.changed.notify_all();
        }
        state
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends the numbers below 200 through a pipeline in which `stage` fails at 50. Returns the numbers written.
    fn run_numbers(thread_count: usize, slots: usize, stage: &str) -> (Vec<u32>, Result<()>) {
        let fail = |current_stage, n| {
            if stage == current_stage && n == 50 {
                Err(Error::usage(current_stage))
            } else {
                Ok(())
            }
        };
        let (mut numbers, mut written) = (0..200, Vec::new());
        let result = run_pipeline(
            thread_count,
            &mut vec![0; slots],
            |slot| {
                numbers
                    .next()
                    .map_or(Ok(false), |n| fail("read", n).map(|()| *slot = n).and(Ok(true)))
            },
            |slot| {
                assert!(stage != "panic" || *slot != 50, "panic");
                std::thread::sleep(std::time::Duration::from_micros(u64::from(*slot * 37 % 90)));
                fail("work", *slot)
            },
            |slot| fail("write", *slot).map(|()| written.push(*slot)),
        );
        (written, result)
    }

    #[test]
    fn slots_are_written_in_order() {
        for (thread_count, slots) in [(1, 1), (1, 4), (2, 1), (3, 2), (8, 16)] {
            let (written, result) = run_numbers(thread_count, slots, "");
            assert!(result.is_ok());
            assert_eq!(written, (0..200).collect::<Vec<_>>());
        }
    }

    #[test]
    fn first_error_is_returned_and_nothing_after_it_is_written() {
        for stage in ["read", "work", "write", "panic"] {
            let (written, result) = run_numbers(4, 6, stage);
            assert!(result.unwrap_err().to_string().ends_with(stage));
            assert_eq!(written, (0..written.len().min(50) as u32).collect::<Vec<_>>());
            assert!(stage != "read" || written.len() == 50);
        }
    }
}

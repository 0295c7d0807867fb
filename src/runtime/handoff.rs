//! One-shot channels from each frame of a sequence to the next, so that the frames can be processed concurrently.
//!
//! Each stage has its own channel, so a frame waits only for the value that it needs. Processing must start on the
//! frames in order, as it does in a pipeline, or an earlier frame might never get a thread.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::lock;

/// Creates the [`Handoff`] of each frame of a sequence, in order.
pub(crate) struct HandoffChain<T> {
    /// Receives from the latest frame.
    receiver: Option<Receiver<T>>,
}

impl<T> Default for HandoffChain<T> {
    fn default() -> Self {
        Self { receiver: None }
    }
}

impl<T> HandoffChain<T> {
    pub fn add_frame(&mut self) -> Handoff<T> {
        let (sender, receiver) = channel();
        Handoff { receiver: Mutex::new(self.receiver.replace(receiver)), sender }
    }
}

/// The chains of the two overlapping generations of a sequence.
pub(crate) struct Generations<Chain> {
    young: Option<Chain>,
    old: Option<Chain>,
}

impl<Chain> Default for Generations<Chain> {
    fn default() -> Self {
        Self { young: None, old: None }
    }
}

impl<Chain> Generations<Chain> {
    /// Returns the young and the old chain of the next frame. If it `starts_generation`, the young chain becomes the old one.
    pub fn advance(
        &mut self,
        starts_generation: bool,
        start_chain: impl FnOnce() -> Chain,
    ) -> (&mut Chain, Option<&mut Chain>) {
        if starts_generation {
            self.old = self.young.take();
        }
        (self.young.get_or_insert_with(start_chain), self.old.as_mut())
    }
}

/// One frame's ends of two channels: from the previous frame, and to the next.
pub(crate) struct Handoff<T> {
    receiver: Mutex<Option<Receiver<T>>>,
    sender: Sender<T>,
}

impl<T> Handoff<T> {
    /// Waits for the previous frame's value. Returns `None` if there is no previous frame, or it dropped its
    /// `Handoff` without sending.
    pub fn receive(&self) -> Option<T> {
        let receiver = lock(&self.receiver).take()?;
        receiver.recv().ok()
    }

    /// Sends `value` to the next frame, without waiting.
    pub fn send(&self, value: T) {
        // The next frame may have finished without it.
        let _ = self.sender.send(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frame_waits_for_the_previous_value_and_restarts_after_a_frame_that_sends_none() {
        let mut chain = HandoffChain::<u32>::default();
        let handoffs: Vec<_> = (0..6).map(|index| (index, chain.add_frame())).collect();
        let count_frames = |(index, handoff): (usize, Handoff<u32>)| {
            let count = handoff.receive().map_or(0, |previous| previous + 1);
            if index != 2 {
                handoff.send(count);
            }
            count
        };
        let reversed_counts: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = handoffs
                .into_iter()
                .rev()
                .map(|frame| scope.spawn(move || count_frames(frame)))
                .collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!(reversed_counts, [2, 1, 0, 2, 1, 0]);
    }
}

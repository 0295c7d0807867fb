//! Divides a comparison's threads among its pairs, decoders and pipeline stages.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::runtime::lock;

/// From this thread count on, two threads are reserved for comparing bands and encoding the diff. Below it, the
/// decoders gain more from them.
const MIN_THREADS_FOR_DIFF_RESERVE: usize = 8;

/// Returns the threads of the pair at `pair_index`. The pairs that run concurrently have at most `thread_count` in all.
pub(super) fn compute_pair_threads(
    thread_count: usize,
    pair_index: usize,
    pair_count: usize,
) -> usize {
    if pair_count >= thread_count {
        return 1;
    }
    thread_count / pair_count + usize::from(pair_index < thread_count % pair_count)
}

/// The division of one pair's threads.
#[derive(Clone, Copy)]
pub(super) struct ThreadAllocation {
    /// The threads of each of the two decoders, including the pipeline thread that calls it.
    pub decoder_thread_count: usize,
    /// How many stages of the band pipeline may run concurrently, including the calls to the decoders.
    pub pipeline_thread_count: usize,
}

impl ThreadAllocation {
    pub fn new(thread_count: usize, has_diff: bool) -> Self {
        let reserved_count =
            if has_diff && thread_count >= MIN_THREADS_FOR_DIFF_RESERVE { 2 } else { 0 };
        let decoder_thread_count = ((thread_count - reserved_count) / 2).max(1);
        Self {
            decoder_thread_count,
            pipeline_thread_count: thread_count - 2 * (decoder_thread_count - 1),
        }
    }
}

/// A counting semaphore, which limits how many threads are busy at once.
pub(super) struct Semaphore {
    permit_count: Mutex<usize>,
    released: Condvar,
}

/// Returns its permit on drop, so that a panic does not block the other threads.
struct Permit<'a>(&'a Semaphore);

impl Semaphore {
    pub fn new(permit_count: usize) -> Self {
        Self { permit_count: Mutex::new(permit_count), released: Condvar::new() }
    }

    /// Waits for a permit and runs `work`, which must not wait for another thread that needs a permit.
    pub fn run_with_permit<T>(&self, work: impl FnOnce() -> T) -> T {
        let permit_count = self.released.wait_while(lock(&self.permit_count), |count| *count == 0);
        *permit_count.unwrap_or_else(PoisonError::into_inner) -= 1;
        let _permit = Permit(self);
        work()
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *lock(&self.0.permit_count) += 1;
        self.0.released.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_pairs_use_exactly_the_thread_count() {
        for thread_count in 1..=16 {
            for pair_count in 1..=20 {
                let total: usize = (0..pair_count.min(thread_count))
                    .map(|pair_index| compute_pair_threads(thread_count, pair_index, pair_count))
                    .sum();
                assert_eq!(total, thread_count, "{pair_count} pairs");
            }
        }
    }

    #[test]
    fn decoders_and_pipeline_use_exactly_the_thread_count() {
        for thread_count in 2..=64 {
            for has_diff in [false, true] {
                let allocation = ThreadAllocation::new(thread_count, has_diff);
                let decoder_worker_count = 2 * (allocation.decoder_thread_count - 1);
                assert_eq!(allocation.pipeline_thread_count + decoder_worker_count, thread_count);
                assert!(allocation.pipeline_thread_count >= 2, "both images decode concurrently");
            }
        }
    }
}

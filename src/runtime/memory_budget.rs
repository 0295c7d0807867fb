//! Bounds the memory that the files of a batch hold at once, however many threads work on them.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::error::Result;
use crate::runtime::lock;

/// A counting semaphore of bytes, which also divides the threads among the files that fit.
pub(crate) struct MemoryBudget {
    thread_count: usize,
    reserved_bytes: Mutex<usize>,
    bytes_released: Condvar,
}

/// Reserved bytes of a budget, which are released on drop.
pub(crate) struct MemoryReservation<'a> {
    budget: &'a MemoryBudget,
    bytes: usize,
    /// The number of threads that the holder may use.
    pub thread_count: usize,
}

impl MemoryBudget {
    /// 1 GiB, less a quarter for the bands, the executable and allocator overhead.
    const CAPACITY_BYTES: usize = 768 << 20;

    /// `thread_count` is the total for the batch.
    pub fn new(thread_count: usize) -> Self {
        Self { thread_count, reserved_bytes: Mutex::new(0), bytes_released: Condvar::new() }
    }

    /// Calls `open` with `thread_count`, and blocks until the `estimate_bytes` of the opened file fit in the budget.
    /// A file that exceeds the whole budget runs alone.
    ///
    /// If so few files of this size fit that threads would be idle, the file is closed while it waits, and then
    /// reopened with its share of all threads.
    pub fn admit<T>(
        &self,
        thread_count: usize,
        open: impl Fn(usize) -> Result<T>,
        estimate_bytes: impl FnOnce(&T) -> usize,
    ) -> Result<(T, MemoryReservation<'_>)> {
        let file = open(thread_count)?;
        let bytes = estimate_bytes(&file).min(Self::CAPACITY_BYTES);
        let max_concurrent_files = Self::CAPACITY_BYTES / bytes.max(1);
        // Round down, so that the concurrent files together stay within `self.thread_count`.
        let threads_per_file = (self.thread_count / max_concurrent_files).max(1);
        if threads_per_file <= thread_count {
            return Ok((file, self.reserve_bytes(bytes, thread_count)));
        }
        drop(file);
        let reservation = self.reserve_bytes(bytes, threads_per_file);
        Ok((open(threads_per_file)?, reservation))
    }

    fn reserve_bytes(&self, bytes: usize, thread_count: usize) -> MemoryReservation<'_> {
        let is_over_capacity = |reserved: &mut usize| *reserved + bytes > Self::CAPACITY_BYTES;
        let reserved = self.bytes_released.wait_while(lock(&self.reserved_bytes), is_over_capacity);
        *reserved.unwrap_or_else(PoisonError::into_inner) += bytes;
        MemoryReservation { budget: self, bytes, thread_count }
    }
}

impl Drop for MemoryReservation<'_> {
    fn drop(&mut self) {
        *lock(&self.budget.reserved_bytes) -= self.bytes;
        self.budget.bytes_released.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn large_files_run_with_limited_concurrency_and_more_threads() {
        for (bytes, max_concurrent_files, expected_threads) in [
            (MemoryBudget::CAPACITY_BYTES / 3, 3, 2),
            (MemoryBudget::CAPACITY_BYTES / 2, 2, 4),
            (usize::MAX, 1, 8),
        ] {
            let budget = MemoryBudget::new(8);
            let active_count = AtomicUsize::new(0);
            let process_file = || {
                let (open_threads, reservation) = budget.admit(1, Ok, |_| bytes).unwrap();
                assert_eq!(
                    (open_threads, reservation.thread_count),
                    (expected_threads, expected_threads)
                );
                assert!(active_count.fetch_add(1, SeqCst) < max_concurrent_files);
                std::thread::sleep(std::time::Duration::from_millis(2));
                active_count.fetch_sub(1, SeqCst);
            };
            std::thread::scope(|scope| {
                for _ in 0..8 {
                    scope.spawn(process_file);
                }
            });
        }
    }
}

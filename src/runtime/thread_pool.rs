//! Data parallelism within one frame, on a rayon pool.
//!
//! Results are collected by index, so they do not depend on the thread count. A task on the pool must never wait for
//! another frame: if every pool thread did, nothing would be left to finish that frame.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::lock;
use crate::error::Result;

/// The pool for each `Settings::threads` in use, which is usually one. It is `None` if the system refused threads.
static POOLS: Mutex<BTreeMap<usize, Option<Arc<ThreadPool>>>> = Mutex::new(BTreeMap::new());

/// A task's share of the thread pool. With one thread, everything runs on the calling thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parallelism {
    pool_size: usize,
    thread_count: usize,
}

impl Parallelism {
    pub const SERIAL: Self = Self::new(1);

    /// All of a pool of `thread_count` threads, which start on first use.
    pub const fn new(thread_count: usize) -> Self {
        Self { pool_size: thread_count, thread_count }
    }

    pub fn thread_count(self) -> usize {
        self.thread_count
    }

    /// Returns another share of the same pool.
    pub fn with_thread_count(self, thread_count: usize) -> Self {
        Self { thread_count, ..self }
    }

    /// Returns the share of each of `task_count` concurrent tasks.
    pub fn divide(self, task_count: usize) -> Self {
        self.with_thread_count(self.thread_count.div_ceil(task_count.max(1)))
    }

    fn get_pool(self) -> Option<Arc<ThreadPool>> {
        if self.thread_count == 1 {
            return None;
        }
        let build_pool =
            || ThreadPoolBuilder::new().num_threads(self.pool_size).build().ok().map(Arc::new);
        lock(&POOLS).entry(self.pool_size).or_insert_with(build_pool).clone()
    }

    /// Runs `work` on each item in parallel, and passes the results to `consume` in order, as they become ready.
    /// Returns the first error in that order.
    ///
    /// `items` is iterated on the calling thread, so it may wait for another frame.
    pub fn for_each_ordered<I: Send, T: Send>(
        self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let mut items = items.into_iter();
        let has_several_items = items.size_hint().1.is_none_or(|count| count > 1);
        let Some(pool) = has_several_items.then(|| self.get_pool()).flatten() else {
            return items.try_for_each(|item| consume(work(item)?));
        };
        let queue = Mutex::new(ReorderQueue {
            pending: BTreeMap::new(),
            next_index: 0,
            consume,
            result: Ok(()),
        });
        pool.in_place_scope_fifo(|scope| {
            let (queue, work) = (&queue, &work);
            for (index, item) in items.enumerate() {
                scope.spawn_fifo(move |_| {
                    if lock(queue).result.is_ok() {
                        let result = work(item);
                        lock(queue).push(index, result);
                    }
                });
            }
        });
        lock(&queue).result.clone()
    }

    /// Runs `work` on each item in parallel, and returns the results in order.
    pub fn map<I: Send, T: Send>(
        self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        self.for_each_ordered(items, work, |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// Runs `on_pool` and `on_caller` concurrently. Only `on_caller` may wait for another frame.
    pub fn join<A: Send, B>(
        self,
        on_pool: impl FnOnce() -> A + Send,
        on_caller: impl FnOnce() -> B,
    ) -> (A, B) {
        let Some(pool) = self.get_pool() else { return (on_pool(), on_caller()) };
        let mut pool_result = None;
        let caller_result = pool.in_place_scope(|scope| {
            scope.spawn(|_| pool_result = Some(on_pool()));
            on_caller()
        });
        (pool_result.expect("a scope waits for its tasks"), caller_result)
    }
}

/// Holds each result until all those with a lower index have been consumed.
struct ReorderQueue<T, Consume> {
    pending: BTreeMap<usize, Result<T>>,
    next_index: usize,
    consume: Consume,
    result: Result<()>,
}

impl<T, Consume: FnMut(T) -> Result<()>> ReorderQueue<T, Consume> {
    fn push(&mut self, index: usize, result: Result<T>) {
        self.pending.insert(index, result);
        while self.result.is_ok()
            && let Some(next) = self.pending.remove(&self.next_index)
        {
            self.result = next.and_then(&mut self.consume);
            self.next_index += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::error::Error;

    #[test]
    fn results_keep_the_order_of_the_items() {
        let square_after_delay = |index: u64| {
            thread::sleep(Duration::from_micros(index * 37 % 200));
            Ok(index * index)
        };
        let expected: Vec<_> = (0..100).map(|index| index * index).collect();
        assert_eq!(Parallelism::new(4).map(0..100, square_after_delay).unwrap(), expected);
    }

    #[test]
    fn error_with_the_lowest_index_is_returned() {
        let fail_from_50 = |index| if index < 50 { Ok(()) } else { Err(Error::usage(index)) };
        assert_eq!(Parallelism::new(4).map(0..100, fail_from_50).unwrap_err().to_string(), "50");
    }

    #[test]
    fn nested_calls_share_one_pool() {
        let parallelism = Parallelism::new(3);
        let get_thread_id_after_delay = |_| {
            thread::sleep(Duration::from_micros(200));
            Ok(thread::current().id())
        };
        let list_thread_ids = |_| parallelism.map(0..20, get_thread_id_after_delay);
        let thread_ids: HashSet<_> =
            parallelism.map(0..20, list_thread_ids).unwrap().into_iter().flatten().collect();
        assert!(thread_ids.len() <= 3 && !thread_ids.contains(&thread::current().id()));
    }

    #[test]
    fn one_thread_runs_on_the_caller() {
        let thread_ids = Parallelism::new(4).divide(4).map(0..3, |_| Ok(thread::current().id()));
        assert_eq!(thread_ids.unwrap(), [thread::current().id(); 3]);
    }
}

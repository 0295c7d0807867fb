//! Accumulates the time spent in each stage.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The time spent in each stage, summed over threads. Stages overlap, so the sum can exceed the wall-clock time.
#[derive(Clone, Copy, Debug)]
pub struct Timings {
    /// Opening the device.
    pub start: Duration,
    /// Decoding.
    pub read: Duration,
    /// Converting colours and resizing.
    pub prepare: Duration,
    /// Reading textures and passes, and analysing.
    pub plan: Duration,
    /// Kernels, with a GPU's upload and read-back.
    pub hatch: Duration,
    /// Encoding and writing.
    pub write: Duration,
}

#[derive(Default)]
pub(crate) struct StageTimer {
    nanoseconds: AtomicU64,
}

impl StageTimer {
    /// Runs `step`, and adds its duration to the total.
    pub fn measure<T>(&self, step: impl FnOnce() -> T) -> T {
        let start_time = Instant::now();
        let result = step();
        self.nanoseconds.fetch_add(start_time.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }

    fn get_total(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))
    }
}

#[derive(Default)]
pub(crate) struct StageTimers {
    pub start: StageTimer,
    pub read: StageTimer,
    pub prepare: StageTimer,
    pub plan: StageTimer,
    pub hatch: StageTimer,
    pub write: StageTimer,
}

impl StageTimers {
    pub fn to_timings(&self) -> Timings {
        Timings {
            start: self.start.get_total(),
            read: self.read.get_total(),
            prepare: self.prepare.get_total(),
            plan: self.plan.get_total(),
            hatch: self.hatch.get_total(),
            write: self.write.get_total(),
        }
    }
}

//! Finds the first failing frame of each shot of a tracked check. A change there is carried into the later frames.

use std::collections::HashMap;
use std::path::Path;

use super::report::{CaseRecord, ShotFailure};
use crate::batch::{History, Job};
use crate::error::printable;

/// Sets the `shot_failure` of each failing record of `job`. It decodes the frames again, to find the cuts.
pub(super) fn mark_shot_failures(job: &Job, records: &mut [CaseRecord]) {
    let indices: HashMap<&Path, _> = job
        .tasks()
        .iter()
        .enumerate()
        .map(|(index, task)| (task.output.as_path(), index))
        .collect();
    let mut failures: Vec<_> = job.tasks().iter().map(|_| None).collect();
    for record in records.iter_mut().filter(|record| !record.case.passes()) {
        if let Some(&index) = indices.get(record.case.expected.as_path()) {
            failures[index] = Some(record);
        }
    }
    if failures.iter().all(Option::is_none) {
        return;
    }
    let history = History::new(job.context);
    // The name of the latest first failure, and the number of windows that have started since.
    let mut first: Option<(String, usize)> = None;
    let frames = &job.plan.frames;
    for ((index, frame), starts_shot) in frames.iter().enumerate().zip(job.detect_cuts()) {
        first.take_if(|_| starts_shot);
        if let Some((_, window_count)) = &mut first {
            *window_count += usize::from(history.starts_window(frames, index));
        }
        for record in failures[frame.tasks.clone()].iter_mut().flatten() {
            let failure = match &first {
                None => ShotFailure::First("shot"),
                // A change reaches only its own window and the next.
                Some((_, 2..)) => ShotFailure::First("window"),
                Some((name, _)) => ShotFailure::After(name.clone()),
            };
            if let ShotFailure::First(_) = failure {
                first = Some((printable(record.relative_path.display()), 0));
            }
            record.shot_failure = Some(failure);
        }
    }
}

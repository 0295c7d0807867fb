//! Divides a tracked job into contiguous shards, at the frames where tracking can start: cuts, or windows.

use std::ops::Range;

use super::history::History;
use super::plan::Plan;
use super::scan::detect_cuts;
use super::select::Shard;
use crate::error::printable;
use crate::hatcher::{Context, Dependency};

/// A warning is given if one indivisible run has more than this multiple of an even shard's frames.
const MAX_IMBALANCE: f32 = 1.5;

/// Removes from `plan` the tasks of the other shards, and the frames that only they need.
pub(super) fn select_shard(context: &Context, plan: &mut Plan, shard: Shard) {
    let history = History::new(context);
    // Windows are known without decoding a frame.
    let cuts = history.window.is_none().then(|| detect_cuts(context, plan));
    let frames = &plan.frames;
    let starts_run = |&index: &usize| {
        frames[index].dependency != Dependency::Previous
            || history.starts_window(frames, index)
            || cuts.as_ref().is_some_and(|cuts| cuts[index])
    };
    let boundaries: Vec<_> = (0..frames.len()).filter(starts_run).chain([frames.len()]).collect();
    let count_outputs = |&[start, end]: &[usize; 2]| {
        frames[start..end].iter().filter(|frame| !frame.tasks.is_empty()).count()
    };
    let run_lengths: Vec<_> = boundaries.array_windows().map(count_outputs).collect();

    let total_length: usize = run_lengths.iter().sum();
    if let Some((index, &length)) = run_lengths.iter().enumerate().max_by_key(|&(_, length)| length)
        && length as f32 > MAX_IMBALANCE * total_length.div_ceil(shard.count()) as f32
    {
        let (unit, remedy) = match history.window {
            Some(_) => ("window", "use a smaller --track-window, or fewer shards"),
            None => ("shot", "--track-window lets shards share a shot"),
        };
        let frame = &frames[boundaries[index]];
        let start = frame
            .number
            .map_or_else(|| printable(frame.input.display()), |number| format!("frame {number}"));
        context.add_warning(format!(
            "--shard cannot divide this job evenly: one shard gets the {unit} at {start}, which has {length} of the {total_length} frames; {remedy}"
        ));
    }

    let runs =
        divide_runs(&run_lengths, shard.count()).into_iter().nth(shard.index()).unwrap_or(0..0);
    plan.retain_tasks(boundaries[runs.start]..boundaries[runs.end]);
    plan.frames = history.drop_unneeded(std::mem::take(&mut plan.frames), cuts.as_deref());
}

/// Divides runs of `lengths` into at most `part_count` consecutive parts, so that the longest part is the shortest
/// possible. Returns the indices of each part's runs.
fn divide_runs(lengths: &[usize], part_count: usize) -> Vec<Range<usize>> {
    let fill_parts = |capacity: usize| {
        let mut parts: Vec<Range<usize>> = Vec::new();
        let mut part_length = 0;
        for (index, &length) in lengths.iter().enumerate() {
            part_length += length;
            match parts.last_mut() {
                Some(part) if part_length <= capacity => part.end += 1,
                _ => {
                    parts.push(index..index + 1);
                    part_length = length;
                }
            }
        }
        parts
    };
    let capacities: Vec<_> =
        (lengths.iter().copied().max().unwrap_or(0)..=lengths.iter().sum()).collect();
    fill_parts(
        capacities[capacities.partition_point(|&capacity| fill_parts(capacity).len() > part_count)],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longest_part_is_the_shortest_possible() {
        assert_eq!(divide_runs(&[24; 8], 4), [0..2, 2..4, 4..6, 6..8]);
        assert_eq!(divide_runs(&[5, 5, 90, 10, 40, 50], 3), [0..3, 3..6]);
        assert_eq!(divide_runs(&[30, 30, 40, 10, 40, 50], 3), [0..2, 2..5, 5..6]);
    }

    #[test]
    fn every_run_is_in_exactly_one_part() {
        let mut rng = fastrand::Rng::with_seed(27);
        for _ in 0..200 {
            let lengths: Vec<_> = (0..rng.usize(0..12)).map(|_| rng.usize(0..30)).collect();
            let part_count = rng.usize(1..8);
            let parts = divide_runs(&lengths, part_count);
            assert!(parts.len() <= part_count, "{lengths:?}");
            assert!(parts.into_iter().flatten().eq(0..lengths.len()), "{lengths:?}");
        }
    }
}

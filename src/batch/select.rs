//! Selects a job's inputs by frame range and by shard, and finds the gaps in a sequence.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::InputFile;
use crate::error::{Error, Result};

/// Selects the inputs of a job. The default is every file that the arguments expand to.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Enters the subdirectories of an input directory, and mirrors them in the output.
    pub recursive: bool,
    /// Selects only these frames, all of which must exist.
    pub frames: Option<Frames>,
    /// Selects only the frames of this shard. A tracked job is divided into contiguous runs, and without a
    /// [`track_window`](crate::Look::track_window), planning it decodes every frame to find the cuts.
    pub shard: Option<Shard>,
    /// Directories that are not searched for inputs, besides the output's, and files that a check must not report as
    /// goldens without an input.
    pub avoid: Vec<PathBuf>,
    /// The output directory for a black-on-white plate of each ink of each output.
    pub separations: Option<PathBuf>,
}

impl Selection {
    pub(super) fn includes(&self, input: &InputFile) -> bool {
        let is_in_frames =
            |frames: &Frames| input.number.is_some_and(|number| frames.contains(number));
        let is_in_shard = |shard: Shard| match input.number {
            Some(number) => shard.includes_number(number),
            None => shard.includes_name(&input.relative_path),
        };
        self.frames.as_ref().is_none_or(is_in_frames) && self.shard.is_none_or(is_in_shard)
    }
}

/// A set of frame numbers. Parses from `1-100x2,150`.
#[derive(Clone, Debug)]
pub struct Frames(Vec<SteppedRange>);

/// A range of frame numbers and its step.
type SteppedRange = (RangeInclusive<i64>, usize);

impl Frames {
    /// About four days at 30 frames per second.
    const MAX_RANGE_LENGTH: i64 = 10_000_000;

    pub(super) fn contains(&self, number: i64) -> bool {
        self.0.iter().any(|(range, step)| {
            range.contains(&number) && (number - range.start()) % *step as i64 == 0
        })
    }

    pub(super) fn iter_numbers(&self) -> impl Iterator<Item = i64> {
        self.0.iter().flat_map(|(range, step)| range.clone().step_by(*step))
    }
}

impl FromStr for Frames {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse_range = |text: &str| {
            let (range, step) = text.trim().split_once('x').unwrap_or((text.trim(), "1"));
            // A leading dash is a minus sign.
            let dash = range.get(1..)?.find('-').map(|index| index + 1);
            let (first, last) =
                dash.map_or((range, range), |index| (&range[..index], &range[index + 1..]));
            let first: i64 = first.parse().ok()?;
            let last: i64 = last.parse().ok()?;
            let step: u32 = step.parse().ok()?;
            ((0..Self::MAX_RANGE_LENGTH).contains(&last.checked_sub(first)?) && step > 0)
                .then_some((first..=last, step as usize))
        };
        let ranges: Option<_> = text.split(',').map(parse_range).collect();
        ranges.map(Self).ok_or_else(|| {
            Error::usage(
                "expected ascending ranges of under 10 million frames, such as 1-100x2,150",
            )
        })
    }
}

/// One of N disjoint parts of a job, for running it on several machines. Parses from `K/N`, where K counts from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Counts from 0.
    pub(super) fn index(self) -> usize {
        self.index as usize
    }

    pub(super) fn count(self) -> usize {
        self.count as usize
    }

    pub(super) fn includes_number(self, number: i64) -> bool {
        number.rem_euclid(self.count.into()) == i64::from(self.index)
    }

    /// Assigns a file without a frame number by a hash of its path, which depends on neither the platform nor the
    /// other files.
    fn includes_name(self, relative_path: &Path) -> bool {
        let parts: Vec<_> = relative_path.iter().map(|part| part.as_encoded_bytes()).collect();
        xxhash_rust::xxh3::xxh3_64(&parts.join(&b'/')) % u64::from(self.count)
            == u64::from(self.index)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(ordinal, count)| (ordinal.parse::<u32>(), count.parse())) {
            Some((Ok(ordinal @ 1..), Ok(count))) if ordinal <= count => {
                Ok(Self { index: ordinal - 1, count })
            }
            _ => Err(Error::usage("expected K/N with K from 1 to N, such as 2/8")),
        }
    }
}

/// Returns the ranges of absent numbers that a forward step in `numbers` skips. The step back of a counter that
/// wraps around, as from 9999 to 1, is not a gap.
pub(super) fn find_gaps(numbers: Vec<i64>) -> Vec<RangeInclusive<i64>> {
    let present: BTreeSet<_> = numbers.iter().copied().collect();
    let steps: BTreeSet<_> = numbers.array_windows().filter(|[from, to]| from < to).collect();
    steps
        .into_iter()
        .map(|&[from, to]| from + 1..=to - 1)
        .filter(|gap| !gap.is_empty() && present.range(gap.clone()).next().is_none())
        .collect()
}

/// Merges adjacent `ranges`, and formats them for a message, as in `3, 7-9 and more`.
pub(super) fn format_ranges(ranges: impl IntoIterator<Item = RangeInclusive<i64>>) -> String {
    const MAX_LISTED_RANGES: usize = 8;
    let mut merged: Vec<(i64, i64)> = Vec::new();
    for (first, last) in ranges.into_iter().map(RangeInclusive::into_inner) {
        let is_full = merged.len() > MAX_LISTED_RANGES;
        match merged.last_mut() {
            Some((_, end)) if end.checked_add(1) == Some(first) => *end = last,
            _ if is_full => break,
            _ => merged.push((first, last)),
        }
    }
    let format_range = |&(first, last): &(i64, i64)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    let listed: Vec<_> = merged.iter().take(MAX_LISTED_RANGES).map(format_range).collect();
    listed.join(", ") + if merged.len() > MAX_LISTED_RANGES { " and more" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_parse_with_steps_and_signs() {
        let frames: Frames = "1-7x3,150,-4--3".parse().unwrap();
        assert_eq!(frames.iter_numbers().collect::<Vec<_>>(), [1, 4, 7, 150, -4, -3]);
        assert_eq!(
            (-9..200).filter(|&number| frames.contains(number)).collect::<Vec<_>>(),
            [-4, -3, 1, 4, 7, 150]
        );
        for invalid in ["", "5-1", "1-5x0", "1,", "a", "1-99999999999", "é"] {
            assert!(invalid.parse::<Frames>().is_err(), "{invalid}");
        }
    }

    #[test]
    fn every_number_is_in_exactly_one_shard() {
        let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
        for number in -10..10 {
            assert_eq!(shards.iter().filter(|shard| shard.includes_number(number)).count(), 1);
        }
        assert!(shards[0].includes_number(3) && shards[1].includes_number(4));
    }

    #[test]
    fn gaps_are_formatted_as_a_bounded_list_of_ranges() {
        assert_eq!(format_ranges(find_gaps(vec![1, 2, 4, 5, 6, 10])), "3, 7-9");
        assert_eq!(format_ranges(find_gaps(vec![9999, 1])), "");
        assert_eq!(format_ranges(find_gaps(vec![9997, 9999, 1, 2])), "9998");
        assert!(
            format_ranges(find_gaps((0..100).step_by(2).collect())).ends_with("13, 15 and more")
        );
    }
}

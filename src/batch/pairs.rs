//! Pairs each input with its output, and finds collisions and absent frames.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::InputFile;
use super::destination::Destination;
use super::select::{self, Selection};
use crate::encode::{FileFormat, stamp};
use crate::error::{Error, Result, printable};
use crate::output::{OutputPathSet, PathResolver};

pub(super) struct Pair {
    pub input: InputFile,
    pub output: PathBuf,
}

/// Fails if two inputs have the same output.
pub(super) fn pair_with_outputs(
    inputs: Vec<InputFile>,
    destination: &Destination,
    format: FileFormat,
    selection: &Selection,
) -> Result<Vec<Pair>> {
    if let (Destination::Single(output), count @ 2..) = (destination, inputs.len()) {
        let message = format!(
            "{count} inputs cannot share one output; end with a directory (out/) or a pattern (out.%04d.png)"
        );
        return Err(Error::usage(message).with_path(output));
    }
    let mut pairs = inputs
        .into_iter()
        .filter(|input| input.number.is_some() || selection.frames.is_none())
        .map(|input| Ok(Pair { output: destination.build_output_path(&input, format)?, input }))
        .collect::<Result<Vec<_>>>()?;
    remove_earlier_outputs(&mut pairs);
    if !destination.is_animation() {
        let mut outputs = OutputPathSet::default();
        for pair in &pairs {
            if let Some(index) = outputs.insert_name(&pair.output) {
                let [first, second] = [&pairs[index], pair].map(|pair| pair.input.path.display());
                let message =
                    format!("both {first} and {second} would be written here; rename one");
                return Err(Error::usage(message).with_path(&pair.output));
            }
        }
    }
    Ok(pairs)
}

/// A run into its own input directory discovers the outputs of the previous run, which are not inputs.
fn remove_earlier_outputs(pairs: &mut Vec<Pair>) {
    let mut resolver = PathResolver::default();
    let hashes: Vec<_> = pairs
        .iter()
        .map(|pair| [&pair.input.path, &pair.output].map(|path| resolver.hash_path(path)))
        .collect();
    let output_hashes: HashSet<_> =
        hashes.iter().filter(|[input, output]| input != output).map(|[_, output]| output).collect();
    let mut is_an_output = hashes.iter().map(|[input, _]| output_hashes.contains(input));
    pairs.retain(|Pair { input, .. }| {
        !(is_an_output.next() == Some(true)
            && input.is_discovered
            && stamp::is_stamped(&input.path))
    });
}

/// Returns a line for each sequence that has gaps.
pub(super) fn describe_gaps(pairs: &[Pair]) -> Vec<String> {
    let mut sequences: BTreeMap<&[u8], (&Path, Vec<i64>)> = BTreeMap::new();
    for Pair { input, .. } in pairs.iter().filter(|pair| !pair.input.sequence_key.is_empty()) {
        let (_, numbers) =
            sequences.entry(&input.sequence_key).or_insert((&input.path, Vec::new()));
        numbers.extend(input.number);
    }
    let describe_sequence = |(first_path, numbers): (&Path, Vec<i64>)| {
        let gaps = select::format_ranges(select::find_gaps(numbers));
        (!gaps.is_empty()).then(|| {
            format!("the sequence of {} has no frame {gaps}", printable(first_path.display()))
        })
    };
    sequences.into_values().filter_map(describe_sequence).collect()
}

/// Returns a line if outputs follow the `frame_count` frames of `file`, as those of a longer clip do.
pub(super) fn describe_stale_frames(
    file: &InputFile,
    frame_count: usize,
    destination: &Destination,
    format: FileFormat,
) -> Option<String> {
    let mut stale_paths = (frame_count as i64 + 1..)
        .map_while(|number| {
            destination.build_output_path(&file.to_numbered_frame(number), format).ok()
        })
        .take_while(|path| stamp::is_stamped(path));
    let first = stale_paths.next()?;
    let names = match stale_paths.last() {
        Some(last) => format!("{} to {} are", first.display(), last.display()),
        None => format!("{} is", first.display()),
    };
    Some(printable(format!(
        "{names} stale: this clip ends at frame {frame_count}, and a longer one left the rest"
    )))
}

/// Returns an error that lists the selected frames that do not exist, if there are any.
pub(super) fn find_missing_frames(pairs: &[Pair], selection: &Selection) -> Option<Error> {
    let requested = selection.frames.as_ref()?.iter_numbers();
    let present: HashSet<i64> = pairs.iter().filter_map(|pair| pair.input.number).collect();
    let absent = requested.filter(|number| {
        !present.contains(number)
            && selection.shard.is_none_or(|shard| shard.includes_number(*number))
    });
    let ranges = select::format_ranges(absent.map(|number| number..=number));
    (!ranges.is_empty()).then(|| {
        Error::usage(format!("`frames` asks for frame {ranges}, which the input lacks"))
            .with_parameters(["frames"])
    })
}

//! Turns the files that the arguments expand to into a job's inputs: drops companion files, and orders frames.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use crate::batch::InputFile;
use crate::decode::{has_image_extension, has_unsupported_extension};

/// Removes each file of an unsupported format, such as camera raw, for which `inputs` has a supported file with
/// the same stem, in either case, in the same directory. Returns the number removed.
pub(super) fn remove_companion_files(inputs: &mut Vec<InputFile>) -> usize {
    let is_unsupported = |input: &InputFile| has_unsupported_extension(&input.path);
    if !inputs.iter().any(is_unsupported) {
        return 0;
    }
    let build_key = |input: &InputFile| {
        (
            input.path.parent().map(Path::to_owned),
            input.path.file_stem().map(OsStr::to_ascii_lowercase),
        )
    };
    let supported_stems: HashSet<_> = inputs
        .iter()
        .filter(|input| has_image_extension(&input.path) && !is_unsupported(input))
        .map(build_key)
        .collect();
    let is_companion = |input: &mut InputFile| {
        is_unsupported(input) && supported_stems.contains(&build_key(input))
    };
    inputs.extract_if(.., is_companion).count()
}

/// Sorts by number the frames of each sequence that one directory, glob or pattern expands to. Files that are
/// named one by one keep their order, unless it is a shell's alphabetical one, which puts 10 before 2.
pub(super) fn order_frames(inputs: &mut [InputFile]) {
    let mut sequences = HashMap::<_, Vec<usize>>::new();
    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| input.number.is_some()) {
        let argument = input.is_discovered.then_some(input.argument_index);
        sequences.entry((&input.sequence_key, argument)).or_default().push(index);
    }
    for indices in sequences.into_values().collect::<Vec<_>>() {
        let mut frames: Vec<_> = indices.iter().map(|&index| &inputs[index]).collect();
        if frames.is_sorted_by_key(|frame| frame.number)
            || !(frames[0].is_discovered || is_shell_expansion(&frames))
        {
            continue;
        }
        frames.sort_by_key(|frame| frame.number);
        let sorted: Vec<_> = frames.into_iter().cloned().collect();
        for (index, frame) in indices.into_iter().zip(sorted) {
            inputs[index] = frame;
        }
    }
}

/// Returns whether the names are strictly ascending, by bytes or as in a locale that ignores punctuation. A
/// countdown of three or more, such as `100 20 3`, is taken as deliberate.
fn is_shell_expansion(frames: &[&InputFile]) -> bool {
    let is_ascending = |is_compared: fn(&&u8) -> bool| {
        let names = frames.iter().map(|frame| frame.path.as_os_str().as_encoded_bytes());
        names.is_sorted_by(|a, b| a.iter().filter(is_compared).lt(b.iter().filter(is_compared)))
    };
    let is_countdown = frames.len() > 2 && frames.is_sorted_by(|a, b| a.number > b.number);
    !is_countdown && (is_ascending(|_| true) || is_ascending(|byte| byte.is_ascii_alphanumeric()))
}

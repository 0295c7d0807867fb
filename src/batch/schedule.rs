//! Orders the inputs of a run into sequences, whose frames depend on each other through tracking or `--levels auto`.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use super::InputFile;
use crate::hatcher::Dependency;
use crate::render::compute_position;

/// One frame of a plan, or one file that may turn out to be animated.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PlannedFrame {
    pub input: PathBuf,
    pub number: Option<i64>,
    /// The position among the windows of its sequence. `None` if later frames need only its levels.
    pub position: Option<i64>,
    pub dependency: Dependency,
    /// Indices into the plan's tasks. It is empty if only later frames need this one.
    pub tasks: Range<usize>,
    /// For this frame and each later one that shows its drawing, whether it is selected. `tasks` includes theirs.
    pub selected_frames: Vec<bool>,
}

/// Decides which frames show the drawing of an earlier one.
pub(super) struct Holding<'a> {
    /// The number of consecutive frames of a sequence that show one drawing.
    pub frame_count: usize,
    /// Whether all the inputs are one sequence, whatever their names.
    pub is_one_sequence: bool,
    /// Returns whether two frames, given their numbers, would be drawn the same.
    pub is_same_drawing: &'a dyn Fn(Option<i64>, Option<i64>) -> bool,
}

impl Holding<'_> {
    /// Returns an entry for each drawing, with the key of its sequence.
    fn merge_frames(&self, inputs: Vec<(InputFile, Range<usize>)>) -> Vec<(Vec<u8>, PlannedFrame)> {
        let mut drawings: Vec<(Vec<u8>, PlannedFrame)> = Vec::new();
        for (input, tasks) in inputs {
            let is_selected = !tasks.is_empty();
            if let Some((key, drawing)) = drawings.last_mut()
                && (self.is_one_sequence || input.number.is_some() && *key == input.sequence_key)
                && (!drawing.selected_frames.len().is_multiple_of(self.frame_count)
                    || (self.is_same_drawing)(drawing.number, input.number))
            {
                drawing.selected_frames.push(is_selected);
                if is_selected {
                    let start =
                        if drawing.tasks.is_empty() { tasks.start } else { drawing.tasks.start };
                    drawing.tasks = start..tasks.end;
                }
                continue;
            }
            let frame = PlannedFrame {
                input: input.path,
                number: input.number,
                position: None,
                dependency: Dependency::Previous,
                tasks,
                selected_frames: vec![is_selected],
            };
            drawings.push((input.sequence_key, frame));
        }
        drawings
    }
}

/// How the inputs of a run depend on each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grouping {
    Independent,
    /// The files of each numbered sequence depend on each other.
    BySequence,
    /// All the inputs are one sequence, as in a video.
    All,
}

/// Orders `inputs`, each with its tasks, into sequences.
pub(super) fn schedule_frames(
    inputs: Vec<(InputFile, Range<usize>)>,
    grouping: Grouping,
    holding: &Holding,
) -> Vec<PlannedFrame> {
    let mut sequences: Vec<Vec<PlannedFrame>> = Vec::new();
    let mut sequence_indices = HashMap::new();
    for (sequence_key, frame) in holding.merge_frames(inputs) {
        let key = match grouping {
            Grouping::All => Some(Vec::new()),
            Grouping::BySequence if frame.number.is_some() => Some(sequence_key),
            _ => None,
        };
        let index = key
            .map_or(sequences.len(), |key| *sequence_indices.entry(key).or_insert(sequences.len()));
        if index == sequences.len() {
            sequences.push(Vec::with_capacity(1));
        }
        sequences[index].push(frame);
    }
    let mut frames = Vec::new();
    for mut sequence in sequences {
        sequence[0].dependency =
            if sequence.len() == 1 { Dependency::Independent } else { Dependency::First };
        let mut held_position = None;
        for frame in &mut sequence {
            let position = compute_position(held_position, frame.number);
            frame.position = Some(position);
            held_position = Some(position.saturating_add(frame.selected_frames.len() as i64 - 1));
        }
        frames.append(&mut sequence);
    }
    frames
}

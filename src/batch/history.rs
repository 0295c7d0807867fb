//! Finds the earlier frames that a frame depends on. They are processed too, whether or not the run writes them.

use super::schedule::PlannedFrame;
use crate::hatcher::{Context, Dependency};
use crate::render::TrackWindow;

/// How a run processes a frame of its plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FrameRole {
    pub dependency: Dependency,
    /// `None` if later frames need only its levels.
    pub position: Option<i64>,
}

impl PlannedFrame {
    pub(super) fn get_role(&self) -> FrameRole {
        FrameRole { dependency: self.dependency, position: self.position }
    }
}

/// How far back a frame's history reaches: to the start of its shot, or of the window before its own.
#[derive(Clone, Copy)]
pub(crate) struct History {
    pub window: Option<TrackWindow>,
    /// Levels come from the start of the shot, whatever the window.
    pub measures_levels: bool,
}

impl History {
    pub fn new(context: &Context) -> Self {
        Self {
            window: context.renderer.get_track_window(),
            measures_levels: context.renderer.measures_levels(),
        }
    }

    /// Returns whether `frames[index]` starts a window, and is not the first.
    pub fn starts_window(self, frames: &[PlannedFrame], index: usize) -> bool {
        let previous = index.checked_sub(1).and_then(|index| frames[index].position);
        match (self.window, previous, frames[index].position) {
            (Some(window), Some(previous), Some(position)) => {
                window.starts_window(previous, position)
            }
            _ => false,
        }
    }

    /// Returns the role of each of `frames`, or `None` if no frame that `needs_render` depends on it. `cuts` is set for
    /// each frame that starts a shot, if they are known.
    pub(super) fn assign_roles(
        self,
        frames: &[PlannedFrame],
        cuts: Option<&[bool]>,
        needs_render: impl Fn(usize) -> bool,
    ) -> Vec<Option<FrameRole>> {
        const GENERATION_COUNT: u8 = 2;
        let mut roles = vec![None; frames.len()];
        // The number of windows back through which strokes are needed.
        let mut window_count = 0;
        let mut needs_levels = false;
        for (index, frame) in frames.iter().enumerate().rev() {
            if needs_render(index) {
                window_count = GENERATION_COUNT;
                needs_levels = self.measures_levels;
            }
            let position = frame.position.filter(|_| window_count > 0);
            let is_needed = window_count > 0 || needs_levels;
            if frame.dependency != Dependency::Previous || cuts.is_some_and(|cuts| cuts[index]) {
                (window_count, needs_levels) = (0, false);
            } else if self.starts_window(frames, index) {
                window_count = window_count.saturating_sub(1);
            }
            let is_first =
                frame.dependency == Dependency::Previous && window_count == 0 && !needs_levels;
            let dependency = if is_first { Dependency::First } else { frame.dependency };
            roles[index] = is_needed.then_some(FrameRole { dependency, position });
        }
        roles
    }

    /// Returns the frames that have tasks, and those that they depend on.
    pub fn drop_unneeded(
        self,
        frames: Vec<PlannedFrame>,
        cuts: Option<&[bool]>,
    ) -> Vec<PlannedFrame> {
        let roles = self.assign_roles(&frames, cuts, |index| !frames[index].tasks.is_empty());
        let apply_role = |(frame, role): (PlannedFrame, Option<FrameRole>)| {
            role.map(|FrameRole { dependency, position }| PlannedFrame {
                dependency,
                position,
                ..frame
            })
        };
        frames.into_iter().zip(roles).filter_map(apply_role).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::Dependency::{First, Independent, Previous};
    use super::*;
    use crate::batch::InputFile;
    use crate::batch::schedule::{Grouping, Holding, schedule_frames};

    /// Returns a letter for each of 12 frames: `F` for a first frame and `p` for a later one, `L` and `l` for the same
    /// without tracking, and `.` for one that is not processed.
    fn format_roles(history: History, cut_number: usize, rendered_numbers: &[usize]) -> String {
        let create_frame = |number| PlannedFrame {
            input: "frame.png".into(),
            number: Some(number),
            position: Some(number),
            dependency: if number == 1 { Dependency::First } else { Dependency::Previous },
            tasks: 0..0,
            selected_frames: vec![false],
        };
        let frames: Vec<_> = (1..=12).map(create_frame).collect();
        let cuts: Vec<_> = (1..=12).map(|number| number == cut_number).collect();
        let roles = history
            .assign_roles(&frames, Some(&cuts), |index| rendered_numbers.contains(&(index + 1)));
        let format_role =
            |role: Option<FrameRole>| match role.map(|role| (role.dependency, role.position)) {
                None => '.',
                Some((Dependency::Previous, Some(_))) => 'p',
                Some((Dependency::Previous, None)) => 'l',
                Some((_, Some(_))) => 'F',
                Some((_, None)) => 'L',
            };
        roles.into_iter().map(format_role).collect()
    }

    #[test]
    fn history_without_a_window_starts_at_the_cut() {
        let history = History { window: None, measures_levels: false };
        assert_eq!(format_roles(history, 3, &[10]), "..Fppppppp..");
    }

    #[test]
    fn history_with_a_window_starts_at_the_previous_window_or_a_later_cut() {
        let history = History { window: Some(TrackWindow::new(3)), measures_levels: false };
        assert_eq!(format_roles(history, 1, &[2, 11]), "Fp....Fpppp.");
        assert_eq!(format_roles(history, 9, &[11]), "........Fpp.");
    }

    #[test]
    fn levels_are_measured_from_the_cut_whatever_the_window() {
        let history = History { window: Some(TrackWindow::new(3)), measures_levels: true };
        assert_eq!(format_roles(history, 3, &[11]), "..Llllppppp.");
    }

    /// Schedules files, of which those with a `*` before their names are selected.
    fn schedule_file_names(names: &str, grouping: Grouping) -> Vec<PlannedFrame> {
        let build_input = |name: &str| {
            let path = Path::new(name.trim_start_matches('*'));
            (InputFile::new(path, path, None, true), 0..usize::from(name.starts_with('*')))
        };
        let holding =
            Holding { frame_count: 1, is_one_sequence: false, is_same_drawing: &|_, _| false };
        let frames =
            schedule_frames(names.split(' ').map(build_input).collect(), grouping, &holding);
        History { window: None, measures_levels: false }.drop_unneeded(frames, None)
    }

    fn list_dependencies(frames: &[PlannedFrame]) -> Vec<(&str, Dependency)> {
        frames.iter().map(|frame| (frame.input.to_str().unwrap(), frame.dependency)).collect()
    }

    #[test]
    fn independent_frames_are_only_those_selected() {
        assert_eq!(
            list_dependencies(&schedule_file_names("a1 *a2 a3", Grouping::Independent)),
            [("a2", Independent)]
        );
    }

    #[test]
    fn sequence_is_processed_up_to_its_last_selected_frame() {
        let frames = schedule_file_names("a1 *b1 *a2 *b2 a3 *photo c1", Grouping::BySequence);
        let expected = [
            ("a1", First),
            ("a2", Previous),
            ("b1", First),
            ("b2", Previous),
            ("photo", Independent),
        ];
        assert_eq!(list_dependencies(&frames), expected);
    }

    #[test]
    fn frames_of_a_video_are_one_sequence_whatever_their_names() {
        let frames = schedule_file_names("*b1 *photo *a1", Grouping::All);
        assert_eq!(
            list_dependencies(&frames),
            [("b1", First), ("photo", Previous), ("a1", Previous)]
        );
    }
}

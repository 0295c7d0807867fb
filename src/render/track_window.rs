//! Divides a sequence into windows, which bound the history of a tracked frame.
//!
//! Each window starts a *generation*: strokes that are placed without history on its first frame, and tracked through it and the
//! next window. Within a window, the *young* generation gradually takes the frame over from the *old* one.

/// Returns the position of a frame: its number, or else one more than the `previous` frame's position, so that
/// positions ascend. A subset of a numbered sequence thus has the same windows as all of it.
pub(crate) fn compute_position(previous: Option<i64>, number: Option<i64>) -> i64 {
    previous.map(|previous| previous.saturating_add(1)).max(number).unwrap_or(1)
}

#[derive(Clone, Copy)]
pub(crate) struct TrackWindow {
    frame_count: i64,
}

impl TrackWindow {
    pub fn new(frame_count: u32) -> Self {
        Self { frame_count: frame_count.into() }
    }

    /// Returns whether the frame at `position` is in another window than the one at `previous`. One starts at 1.
    pub fn starts_window(self, previous: i64, position: i64) -> bool {
        let compute_index = |position: i64| position.wrapping_sub(1).div_euclid(self.frame_count);
        compute_index(previous) != compute_index(position)
    }

    /// Returns the fraction of the frame that the young generation draws. It is 1 in the last frame of a window.
    pub fn compute_progress(self, position: i64) -> f32 {
        (position.wrapping_sub(1).rem_euclid(self.frame_count) + 1) as f32 / self.frame_count as f32
    }
}

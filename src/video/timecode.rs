//! SMPTE timecodes: finds a video's, and moves it to the first frame of a range.

use super::Video;
use crate::raster::FrameRate;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Timecode {
    /// The minutes since midnight.
    minutes: u64,
    seconds: u64,
    frames: u64,
    /// Whether the first frame labels of each minute are skipped, except in every tenth minute.
    is_drop_frame: bool,
}

/// Returns the number of frame labels in a second.
fn count_labels(rate: FrameRate) -> u64 {
    rate.frame_delay().to_seconds().recip().round().max(1.0) as u64
}

impl Timecode {
    /// Parses `HH:MM:SS:FF`, or `HH:MM:SS;FF` for drop-frame.
    fn parse(text: &str) -> Option<Self> {
        let fields =
            text.split([':', ';', '.']).map(|field| field.parse::<u16>().ok().map(u64::from));
        let [hours, minutes, seconds, frames] =
            fields.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let is_drop_frame = text.contains([';', '.']);
        Some(Self { minutes: 60 * hours + minutes, seconds, frames, is_drop_frame })
    }

    /// Returns the number of labels that a minute skips: 2 at 29.97 frames a second, and 4 at 59.94.
    fn count_dropped_labels(self, label_count: u64) -> u64 {
        if self.is_drop_frame && label_count.is_multiple_of(30) { label_count / 15 } else { 0 }
    }

    /// Returns the timecode `frame_count` frames later. A second has `label_count` labels.
    fn advance(self, frame_count: u64, label_count: u64) -> Self {
        let dropped = self.count_dropped_labels(label_count);
        let label_index = (60 * self.minutes + self.seconds) * label_count + self.frames;
        let frame_index = label_index - dropped * (self.minutes - self.minutes / 10) + frame_count;
        let frames_per_minute = 60 * label_count - dropped;
        let frames_per_ten_minutes = 10 * frames_per_minute + dropped;
        let short_minute_count = 9 * (frame_index / frames_per_ten_minutes)
            + (frame_index % frames_per_ten_minutes).saturating_sub(dropped) / frames_per_minute;
        let label_index = frame_index + dropped * short_minute_count;
        Self {
            minutes: label_index / label_count / 60 % (24 * 60),
            seconds: label_index / label_count % 60,
            frames: label_index % label_count,
            ..self
        }
    }

    fn format(self, label_count: u64) -> String {
        let Self { minutes, seconds, frames, .. } = self;
        let separator = if self.count_dropped_labels(label_count) > 0 { ';' } else { ':' };
        format!("{:02}:{:02}:{seconds:02}{separator}{frames:02}", minutes / 60, minutes % 60)
    }
}

impl Video {
    /// Returns the timecode of the decoded frame at `seconds`, if the file has one.
    pub(super) fn find_timecode(&self, seconds: f64) -> Option<String> {
        let streams = [&self.stream].into_iter().chain(&self.file.streams);
        let mut tags = streams.map(|stream| &stream.tags).chain([&self.file.format.tags]);
        let first = tags.find_map(|tags| Timecode::parse(tags.get("timecode")?))?;
        let elapsed_frames =
            (seconds - self.find_declared_start()) / self.stored_rate.frame_delay().to_seconds();
        let [stored_labels, decoded_labels] =
            [self.stored_rate, self.nominal_rate()].map(count_labels);
        let mut timecode = first.advance(elapsed_frames.round() as u64, stored_labels);
        timecode.frames = timecode.frames * decoded_labels / stored_labels;
        Some(timecode.format(decoded_labels))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advancing_skips_the_dropped_labels_and_wraps_at_midnight() {
        for (start, frame_count, label_count, expected) in [
            ("01:00:00:00", 61, 25, "01:00:02:11"),
            ("23:59:59:23", 1, 24, "00:00:00:00"),
            ("00:00:59;29", 1, 30, "00:01:00;02"),
            ("00:09:59;29", 1, 30, "00:10:00;00"),
            ("00:00:00;00", 107_892, 30, "01:00:00;00"),
            ("00:01:59;59", 1, 60, "00:02:00;04"),
        ] {
            let timecode = Timecode::parse(start).unwrap().advance(frame_count, label_count);
            assert_eq!(timecode.format(label_count), expected);
        }
    }
}

//! Decides whether a video has lost or corrupt frames, and where.
//!
//! An error in ffmpeg's log is often harmless. So an error from the demuxer, a failed call to the decoder or a file
//! that is shorter than its header says counts only if frames are missing. Corruption within a frame shows nowhere but
//! in the log, so the reports that mean it count by themselves.

use super::Video;
use super::log::LogLine;

/// Logs the time of each stored frame, which locates the reports around it. The second filter prints only a frame that
/// has metadata, so the first adds some.
pub(super) const POSITION_FILTERS: &str =
    "metadata=add:key=crosshatch:value=1,metadata=print:key=crosshatch";

/// Reports that a frame has wrong pixels.
const CORRUPTION_REPORTS: [&str; 9] = [
    "corrupt decoded frame",
    "concealing ",
    "Concealing bitstream errors",
    "error while decoding MB",
    "tex damaged",
    "is outside the valid range",
    "error y=",
    "overread ",
    "slice CRC mismatch",
];
/// The same, except before the first frame, where they only mean that the file starts between keyframes.
const MISSING_REFERENCE_REPORTS: [&str; 2] =
    ["Could not find ref with POC", "Error parsing NAL unit"];
/// Reports that a frame may have been lost, as any error from the demuxer does.
const LOSS_REPORTS: [&str; 4] = [
    "Packet corrupt",
    "Error while decoding stream",
    "Error submitting packet to decoder",
    "Decoding error",
];
/// A recording that was stopped abruptly gives this too, so it explains only an early end.
const END_OF_FILE_REPORT: &str = "File ended prematurely";
/// A frame is missing from an interval of more than this many nominal frames.
const MAX_INTACT_INTERVAL_FRAMES: f64 = 1.5;
/// Damage within this time of the previous one is reported with it.
const MIN_DAMAGE_DISTANCE_SECONDS: f64 = 1.0;
const MAX_LISTED_DAMAGE_COUNT: usize = 8;

pub(super) struct DamageDetector<'a> {
    video: &'a Video,
    /// Whether reports before the first frame are expected, as after a seek.
    may_start_between_keyframes: bool,
    /// Damage from this time on is ignored.
    end_seconds: f64,
    /// The time of the latest frame.
    position_seconds: Option<f64>,
    /// Why frames may be missing within the video, and at its end.
    gap_cause: Option<String>,
    early_end_cause: Option<String>,
    /// The time and the cause of each instance.
    damage: Vec<(f64, String)>,
}

impl<'a> DamageDetector<'a> {
    pub fn new(video: &'a Video, is_seeking: bool, end_seconds: f64) -> Self {
        Self {
            video,
            may_start_between_keyframes: is_seeking || video.file.is_mpeg_stream(),
            end_seconds,
            position_seconds: None,
            gap_cause: None,
            early_end_cause: None,
            damage: Vec::new(),
        }
    }

    pub fn add_log_line(&mut self, line: &LogLine) {
        // Without a source, an informational line is the file's own metadata.
        if line.source.is_empty() && !line.is_error() && line.level != "warning" {
            return;
        }
        let contains_any =
            |reports: &[&str]| reports.iter().any(|text| line.message.contains(text));
        let has_started = self.position_seconds.is_some();
        let is_from_demuxer = line.source == self.video.file.format.format_name
            // ffmpeg 9 names an input by its index.
            || line.source.starts_with("in#");
        if let Some((_, time)) = line.message.split_once("pts_time:") {
            if let Ok(seconds) = time.trim().parse() {
                self.add_frame(seconds);
            }
        } else if contains_any(&CORRUPTION_REPORTS)
            && (has_started || !self.may_start_between_keyframes)
            || contains_any(&MISSING_REFERENCE_REPORTS) && has_started
        {
            self.add_damage(line.message.into());
        } else if contains_any(&LOSS_REPORTS) || is_from_demuxer && line.is_error() {
            self.early_end_cause = Some(line.message.into());
            // MP4 has an index, so its demuxer never skips a frame.
            if !(is_from_demuxer && self.video.file.is_mov() || contains_any(&[END_OF_FILE_REPORT]))
            {
                self.gap_cause = Some(line.message.into());
            }
        }
    }

    fn add_frame(&mut self, seconds: f64) {
        if self.is_frame_missing_before(seconds)
            && let Some(cause) = self.gap_cause.take()
        {
            self.add_damage(format!("frames are missing: {cause}"));
        }
        self.position_seconds = Some(seconds);
    }

    fn is_frame_missing_before(&self, seconds: f64) -> bool {
        let max_interval =
            MAX_INTACT_INTERVAL_FRAMES * self.video.stored_rate.frame_delay().to_seconds();
        self.position_seconds.is_some_and(|position| seconds - position > max_interval)
    }

    fn add_damage(&mut self, cause: String) {
        let seconds = self.position_seconds.unwrap_or(0.0);
        let is_new = |(previous, _): &(f64, _)| seconds - previous > MIN_DAMAGE_DISTANCE_SECONDS;
        if seconds < self.end_seconds && self.damage.last().is_none_or(is_new) {
            self.damage.push((seconds, cause));
        }
    }

    /// Tests for an early end, once every frame has been decoded.
    pub fn finish(&mut self, is_file_truncated: bool) {
        let truncation =
            is_file_truncated.then(|| "the file is shorter than its header says".into());
        let declared_end = self.video.find_declared_end();
        // A truncated file ends early whatever its longest stream is.
        let segment_end =
            || self.video.file.format.duration.parse().ok().filter(|_| is_file_truncated);
        if let Some(end) = declared_end.or_else(segment_end)
            && self.is_frame_missing_before(end)
            && let Some(cause) = truncation.or(self.early_end_cause.take())
        {
            self.add_damage(format!("it should last {end:.1} s: {cause}"));
        }
    }

    /// Returns the times of the damage so far and its first cause, or `None` if there is none.
    pub fn describe_damage(&self) -> Option<String> {
        let (_, first_cause) = self.damage.first()?;
        let frame_seconds = self.video.stored_rate.frame_delay().to_seconds();
        let format_position = |&(seconds, _): &(f64, _)| {
            format!("{seconds:.1} s (frame {})", (seconds / frame_seconds).round() + 1.0)
        };
        let positions: Vec<_> =
            self.damage.iter().take(MAX_LISTED_DAMAGE_COUNT).map(format_position).collect();
        let more = if positions.len() < self.damage.len() { " and later" } else { "" };
        Some(format!("damaged or cut short near {}{more}: {first_cause}", positions.join(", ")))
    }
}

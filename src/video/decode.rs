//! Decodes a video with ffmpeg, which writes the frames and their timestamps to its stdout as NUT.

use std::io::{self, BufReader};
use std::process::ChildStdout;
use std::sync::Arc;

use super::damage::{DamageDetector, POSITION_FILTERS};
use super::ffmpeg::{FfmpegCommand, reject_outdated_ffmpeg};
use super::log::{LogLine, summarize_errors};
use super::nut::{FrameHeader, NutReader};
use super::{MAX_BUFFERED_FRAME_PIXELS, Video, ycbcr};
use crate::decode::{FrameSource, Input, build_empty_range_error, is_truncated_container};
use crate::error::{Error, Result, WithPath};
use crate::raster::{Delay, Header, TimeRange};
use crate::runtime::process::ChildProcess;
use crate::runtime::resize_buffer;

/// A declared end that is further than this after the last frame is false.
const MAX_LAST_FRAME_SECONDS: f64 = 3600.0;
/// How far before a range decoding starts. A seek can land after its target, as in an MPEG stream or on a keyframe
/// of an open GOP, and is then repeated with the next margin.
const SEEK_MARGINS_SECONDS: [f64; 4] = [0.0, 2.0, 12.0, 60.0];
/// The number of frames before a range that are passed on, if the rate is constant.
const PREROLL_FRAME_COUNT: f64 = 3.0;
const MAX_KEPT_ERROR_COUNT: usize = 16;

#[derive(Clone)]
pub(crate) struct DecodeOptions<'a> {
    /// The source has every frame that is shown in this range, and may have others.
    pub range: TimeRange,
    /// If not set, only the timing of the frames is decoded.
    pub outputs_pixels: bool,
    /// Whether a frame of another shape is padded with black, and not white.
    pub pads_with_black: bool,
    /// If set, damage is not an error, and this receives its description.
    pub report_damage: Option<Arc<dyn Fn(String) + Sync + Send + 'a>>,
}

impl Video {
    /// Starts ffmpeg, and waits for the header of the first frame.
    pub fn create_source<'a>(&'a self, options: DecodeOptions<'a>) -> Result<VideoSource<'a>> {
        let start_seconds = options.range.start_seconds;
        let is_past_end =
            self.file.format.duration.parse().is_ok_and(|end: f64| start_seconds >= end);
        for margin_seconds in SEEK_MARGINS_SECONDS {
            // Whole seconds are rounded to the same tick by ffmpeg's seek and by the filter that undoes its offset.
            let seek_seconds = (self.compute_preroll_start(options.range) - margin_seconds) as u64;
            if !self.has_timestamps() || !self.file.has_exact_seeking() || seek_seconds == 0 {
                break;
            }
            match VideoSource::start(self, options.clone(), seek_seconds) {
                Ok(source) if source.start_seconds <= start_seconds => return Ok(source),
                Err(_) if is_past_end => {
                    return Err(build_empty_range_error().with_path(&self.file.path));
                }
                _ => {}
            }
        }
        VideoSource::start(self, options, 0).with_path(&self.file.path)
    }

    fn compute_preroll_start(&self, range: TimeRange) -> f64 {
        let [stored, decoded] =
            [self.stored_rate, self.nominal_rate()].map(|rate| rate.frame_delay().to_seconds());
        range.start_seconds - PREROLL_FRAME_COUNT * stored.max(decoded)
    }

    fn build_decode_command(&self, options: &DecodeOptions, seek_seconds: u64) -> FfmpegCommand {
        let mut filters = Vec::new();
        // `-itsoffset` cannot do this: in an MPEG stream, ffmpeg would remove the offset as a discontinuity.
        if seek_seconds > 0 {
            filters.push(format!("setpts=PTS+round({seek_seconds}/TB)"));
        }
        filters.push(POSITION_FILTERS.into());
        filters.extend(self.list_frame_filters());
        // At a variable rate, the frame that is shown at the start of the range can be from any earlier time.
        let preroll_start = self.compute_preroll_start(options.range);
        if preroll_start > 0.0 && self.has_constant_rate() {
            filters.push(format!("trim=start={preroll_start:.6}"));
        }
        filters.push(if options.outputs_pixels {
            self.build_pixel_filters(if options.pads_with_black { "black" } else { "white" })
        } else {
            "crop=1:1:0:0:exact=1,format=gray".into()
        });
        let mut command = FfmpegCommand::new("ffmpeg", "info");
        let is_large = self.header.size.pixel_count() > MAX_BUFFERED_FRAME_PIXELS;
        if is_large {
            command.add_args("-thread_type slice");
        }
        command
            .add_args(self.build_decoder_args())
            .add_seek(seek_seconds)
            .add_input(&self.file.path);
        command.add_args(format!("-map 0:{} -vf {}", self.stream.index, filters.join(",")));
        command.add_args(format!(
            "-fps_mode passthrough -enc_time_base 1/{}",
            self.ticks_per_second()
        ));
        command.add_args("-c:v rawvideo -threads 1 -map_metadata -1 -map_chapters -1");
        if is_large && self.file.versions.is_ffmpeg_7_or_later() {
            command.add_args("-thread_queue_size 1");
        }
        command.add_args("-avioflags direct -write_index 0 -f nut pipe:1");
        self.file.add_sync_output(0, &mut command);
        command
    }
}

/// The frames of a video.
pub(crate) struct VideoSource<'a> {
    video: &'a Video,
    options: DecodeOptions<'a>,
    process: ChildProcess,
    reader: NutReader<BufReader<ChildStdout>>,
    detector: DamageDetector<'a>,
    /// The first errors in ffmpeg's log.
    errors: Vec<String>,
    /// `None` after the last frame.
    next_frame: Option<FrameHeader>,
    start_seconds: f64,
    /// The latest frame as ffmpeg gives it, unless that is RGB.
    planes: Vec<u8>,
}

impl<'a> VideoSource<'a> {
    fn start(video: &'a Video, options: DecodeOptions<'a>, seek_seconds: u64) -> Result<Self> {
        let (process, stdout) = video.build_decode_command(&options, seek_seconds).spawn()?;
        let mut source = Self {
            video,
            process,
            reader: NutReader::new(BufReader::new(stdout)),
            detector: DamageDetector::new(video, seek_seconds > 0, options.range.end_seconds),
            options,
            errors: Vec::new(),
            next_frame: None,
            start_seconds: 0.0,
            planes: Vec::new(),
        };
        source.read_next_header(Ok(()))?;
        let first_frame = source.next_frame.as_ref().ok_or_else(|| {
            if source.options.range.start_seconds > 0.0 {
                return build_empty_range_error();
            }
            let cause = summarize_errors(&source.errors, "the video has no frames");
            Error::format(format!("damaged or cut short before its first frame: {cause}"))
        })?;
        source.start_seconds = first_frame.seconds;
        Ok(source)
    }

    fn decode_frame(&mut self, samples: &mut Vec<u8>) -> Result<Option<Delay>> {
        let video = self.video;
        let Some(frame) = self.next_frame.take() else { return Ok(None) };
        let size = video.header.size;
        let encoding = video.select_ycbcr_encoding();
        let outputs_pixels = self.options.outputs_pixels;
        if outputs_pixels {
            let frame_bytes = video.header.frame_bytes();
            let expected_bytes = encoding.map_or(frame_bytes, |_| ycbcr::compute_frame_bytes(size));
            if (frame.size, frame.byte_count) != (size, expected_bytes) {
                let message = format!("ffmpeg gave a frame of {}, expected {size}", frame.size);
                return Err(Error::format(message));
            }
            resize_buffer(samples, frame_bytes)?;
        }
        let buffer =
            if outputs_pixels && encoding.is_none() { &mut *samples } else { &mut self.planes };
        resize_buffer(buffer, frame.byte_count)?;
        let read_result = self.reader.read_frame_data(&frame, buffer);
        self.read_next_header(read_result)?;
        if let Some(encoding) = encoding.filter(|_| outputs_pixels) {
            encoding.convert_to_rgb(&self.planes, size, samples);
        }

        let is_plausible = |&end: &f64| {
            end > frame.seconds
                && end - frame.seconds < MAX_LAST_FRAME_SECONDS
                && video.requested_rate.is_none()
                && self.detector.describe_damage().is_none()
        };
        let next_seconds = self.next_frame.as_ref().map(|next_frame| next_frame.seconds);
        let ticks_per_second = video.ticks_per_second();
        let to_ticks = |seconds: f64| (seconds * ticks_per_second as f64).round() as u64;
        Ok(Some(match next_seconds.or_else(|| video.find_declared_end().filter(is_plausible)) {
            Some(end) => Delay {
                ticks: to_ticks(end).saturating_sub(to_ticks(frame.seconds)).max(1),
                ticks_per_second,
            },
            None => video.nominal_rate().frame_delay(),
        }))
    }

    /// Sets `next_frame`. `read_result` is that of the previous frame's data.
    fn read_next_header(&mut self, read_result: io::Result<()>) -> Result<()> {
        match read_result.and_then(|()| self.reader.read_frame_header()) {
            Ok(Some(frame)) => {
                self.next_frame = Some(frame);
                self.add_log_lines(self.process.stderr_lines.try_iter().collect());
                if self.options.report_damage.is_none() { self.validate_frames() } else { Ok(()) }
            }
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
            // If ffmpeg has failed, its log has a better message than the short read.
            result => self.validate_end().and(result.map(drop).map_err(Error::from)),
        }
    }

    fn add_log_lines(&mut self, lines: Vec<String>) {
        for text in lines {
            let line = LogLine::parse(&text);
            self.detector.add_log_line(&line);
            if line.is_error() && self.errors.len() < MAX_KEPT_ERROR_COUNT {
                self.errors.push(text);
            }
        }
    }

    /// Waits for ffmpeg to exit, and fails if it has failed or the video is incomplete.
    fn validate_end(&mut self) -> Result<()> {
        let (status, lines) = self.process.wait_for_exit()?;
        self.add_log_lines(lines);
        self.detector.finish(is_truncated_container(&Input::open(&self.video.file.path)?));
        // ffmpeg also fails, with this status, once most of a file's packets could not be decoded.
        const ERROR_RATE_EXCEEDED: i32 = 69;
        if !status.success() && status.code() != Some(ERROR_RATE_EXCEEDED) {
            reject_outdated_ffmpeg(&self.errors)?;
            let cause = summarize_errors(&self.errors, status);
            return Err(Error::format(format!("ffmpeg cannot decode this video: {cause}")));
        }
        self.validate_frames()
    }

    /// Fails if damage has been found, or reports it if that is allowed.
    fn validate_frames(&self) -> Result<()> {
        match (self.detector.describe_damage(), &self.options.report_damage) {
            (Some(description), None) => {
                let message =
                    format!("{description} (`allow_damage` keeps the frames that decode)");
                return Err(Error::format(message).with_parameters(["allow_damage"]));
            }
            (Some(description), Some(report)) => report(description),
            (None, _) => {}
        }
        Ok(())
    }
}

impl FrameSource for VideoSource<'_> {
    fn header(&self) -> &Header {
        &self.video.header
    }

    fn start_seconds(&self) -> f64 {
        self.start_seconds
    }

    fn read_frame(&mut self, samples: &mut Vec<u8>) -> Result<Option<Delay>> {
        self.decode_frame(samples).with_path(&self.video.file.path)
    }

    fn stop(&mut self) -> Result<()> {
        if self.next_frame.take().is_none() {
            return Ok(());
        }
        // The reports on a frame are logged before the frame is written, so none is lost.
        self.process.kill();
        let (_, lines) = self.process.wait_for_exit()?;
        self.add_log_lines(lines);
        self.validate_frames().with_path(&self.video.file.path)
    }
}

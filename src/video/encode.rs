//! Encodes frames as BT.709 video with ffmpeg. The source's timecode is kept, and its other metadata is dropped.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::ChildStdout;

use super::codec_args::{build_codec_args, build_conversion_filter, get_encoder_name};
use super::ffmpeg::{FfmpegCommand, has_encoder, reject_outdated_ffmpeg};
use super::log::summarize_errors;
use super::matroska::{self, RawFormat};
use super::media_file::LibraryVersions;
use super::ycbcr::{BT_709, YcbcrEncoding};
use super::{MAX_BUFFERED_FRAME_PIXELS, Soundtrack, Video};
use crate::backend::Packing;
use crate::encode::stamp::trailer::HEADER_MARKER;
use crate::encode::{AnimationSpec, Codec, FrameSink};
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::Size;
use crate::raster::{Delay, TimeRange};
use crate::runtime::process::ChildProcess;
use crate::runtime::try_extend;

const OUTPUT_ENCODING: YcbcrEncoding = YcbcrEncoding { matrix: BT_709, is_full_range: false };
/// The `setparams` options that declare `OUTPUT_ENCODING`.
const COLOR_TAGS: &str = "colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv";
/// The minimum resolution of the output's time base.
const MIN_TICKS_PER_SECOND: u64 = 10_000;
/// The rounding error of a difference between two timestamps in Matroska.
const MAX_ROUNDING_SECONDS: f64 = 0.0011;
/// The number of large frames that may wait for the encoder.
const MAX_QUEUED_FRAME_COUNT: usize = 2;
/// Input 0 is the pipe of frames.
const AUDIO_INPUT_INDEX: usize = 1;

/// Where the frames are in their source, and their sound.
pub(crate) struct VideoTiming<'a> {
    /// The video that the frames were decoded from.
    pub source: Option<&'a Video>,
    /// The time of the first frame in the source.
    pub start_seconds: f64,
    /// The sound, and the part of it to keep.
    pub sound: Option<(Soundtrack, TimeRange)>,
    /// The time from the start of that part to the first frame.
    pub video_offset_seconds: f64,
}

/// Writes a video file. The source video, or else the delay of the first frame, determines its time base.
pub(crate) struct VideoSink<'a> {
    spec: &'a AnimationSpec,
    codec: Codec,
    timing: VideoTiming<'a>,
    path: &'a Path,
    /// It reads Matroska from its stdin.
    process: Option<ChildProcess>,
    /// A line for each frame that has reached the encoder, if the frames that wait for it are limited.
    acknowledgments: Option<Lines<BufReader<ChildStdout>>>,
    frame_count: usize,
    format: RawFormat,
    /// The latest frame, in `format`.
    frame: Vec<u8>,
    nominal_delay_seconds: f64,
    last_delay_seconds: f64,
    /// The timestamp of the next frame.
    elapsed_seconds: f64,
}

impl<'a> VideoSink<'a> {
    /// If the frames come from a video, ffmpeg starts at once.
    pub fn new(
        spec: &'a AnimationSpec,
        codec: Codec,
        timing: VideoTiming<'a>,
        path: &'a Path,
    ) -> Result<Self> {
        let format = match spec.paint.packing {
            _ if build_conversion_filter(codec, spec.has_alpha).is_none() => RawFormat::Ycbcr420,
            Packing::Gray => RawFormat::Gray,
            Packing::Rgba => RawFormat::Rgba,
            _ => RawFormat::Rgb,
        };
        let mut sink = Self {
            spec,
            codec,
            timing,
            path,
            process: None,
            acknowledgments: None,
            frame_count: 0,
            format,
            frame: Vec::new(),
            nominal_delay_seconds: 0.0,
            last_delay_seconds: 0.0,
            elapsed_seconds: 0.0,
        };
        if let Some(video) = sink.timing.source {
            let delay = video.nominal_rate().frame_delay();
            let ticks_per_second = if spec.has_constant_rate {
                delay.ticks_per_second
            } else {
                video.ticks_per_second()
            };
            sink.start_process(delay, ticks_per_second)?;
        }
        Ok(sink)
    }

    fn start_process(&mut self, nominal_delay: Delay, ticks_per_second: u64) -> Result<()> {
        let limits_queue = self.spec.size.pixel_count() > MAX_BUFFERED_FRAME_PIXELS
            && LibraryVersions::probe()?.is_ffmpeg_7_or_later();
        let (process, stdout) = self.build_command(ticks_per_second, limits_queue)?.spawn()?;
        self.process = Some(process);
        self.acknowledgments = limits_queue.then(|| BufReader::new(stdout).lines());
        self.nominal_delay_seconds = nominal_delay.to_seconds();
        let Size { width, height } = self.spec.size;
        let size = match self.format {
            RawFormat::Ycbcr420 => Size::new(width.next_multiple_of(2), height.next_multiple_of(2)),
            _ => self.spec.size,
        };
        let header = matroska::encode_stream_header(size, self.format, self.nominal_delay_seconds);
        self.write_to_process(&header, false)
    }

    /// The output's time base divides a tick. With `acknowledges_frames`, ffmpeg prints a line for each frame.
    fn build_command(
        &self,
        ticks_per_second: u64,
        acknowledges_frames: bool,
    ) -> Result<FfmpegCommand> {
        let Self { spec, timing, .. } = self;
        let mut command = FfmpegCommand::new("ffmpeg", "error");
        command.add_args(format!("-itsoffset {:.6}", timing.video_offset_seconds));
        command.add_args("-thread_queue_size 1 -probesize 32 -f matroska -i pipe:0");
        if let Some((soundtrack, range)) = &timing.sound {
            soundtrack.add_input(*range, &mut command);
        }
        // The pixel aspect ratio is the inverse of the ratio of the densities.
        let [x_density, y_density] = spec.density.map_or([1; 2], |density| density.pixels);
        let mut filters: Vec<_> =
            build_conversion_filter(self.codec, spec.has_alpha).into_iter().collect();
        filters.push(format!("setsar={y_density}/{x_density}:10000,setparams={COLOR_TAGS}"));
        let ticks_per_second = MIN_TICKS_PER_SECOND.next_multiple_of(ticks_per_second);
        command.add_args(format!("-map 0:v -vf {}", filters.join(",")));
        command.add_args(format!("-fps_mode passthrough -enc_time_base:v 1/{ticks_per_second}"));
        if let Some((soundtrack, range)) = &timing.sound {
            soundtrack.add_output_args(AUDIO_INPUT_INDEX, *range, spec.container, &mut command)?;
        }
        if let Some(timecode) =
            timing.source.and_then(|video| video.find_timecode(timing.start_seconds))
        {
            command.add_args(format!("-timecode {timecode}"));
        }
        if acknowledges_frames {
            command.add_args("-stats_enc_pre:v pipe:1");
        }
        command.add_args(build_codec_args(self.codec, spec));
        command.add_args(format!("-metadata:s:v handler_name={HEADER_MARKER}"));
        command
            .add_args("-map_metadata -1 -map_chapters -1 -fflags +bitexact -y")
            .add_path(self.path);
        if let Some((soundtrack, _)) = &timing.sound {
            soundtrack.add_sync_output(AUDIO_INPUT_INDEX, &mut command);
        }
        Ok(command)
    }

    /// Sets `frame` from `pixels`, which have the spec's packing.
    fn convert_frame(&mut self, pixels: &[u8]) -> Result<()> {
        let AnimationSpec { size, paint, .. } = self.spec;
        let frame = &mut self.frame;
        match (self.format, paint.packing) {
            (RawFormat::Ycbcr420, Packing::Gray) => {
                return OUTPUT_ENCODING.convert_to_planes::<1>(pixels, *size, frame);
            }
            (RawFormat::Ycbcr420, _) => {
                return OUTPUT_ENCODING.convert_to_planes::<3>(pixels, *size, frame);
            }
            _ => frame.clear(),
        }
        try_extend(frame, pixels)?;
        // A lossy codec mixes the color of a transparent pixel into its neighbors, so it gets the ink's.
        if self.format == RawFormat::Rgba {
            let [red, green, blue, _] = paint.blend_pixel([0], [0, 0, 0, 255]);
            for pixel in frame.as_chunks_mut::<4>().0 {
                *pixel = if pixel[3] == 0 { [red, green, blue, 0] } else { *pixel };
            }
        }
        Ok(())
    }

    fn write_latest_frame(&mut self, timestamp_seconds: f64) -> Result<()> {
        if let Some(acknowledgments) = &mut self.acknowledgments
            && self.frame_count >= MAX_QUEUED_FRAME_COUNT
        {
            acknowledgments.next();
        }
        self.frame_count += 1;
        // A source in Matroska has rounded timestamps, which would make a constant rate uneven.
        let period = self.nominal_delay_seconds;
        let regular_seconds = (timestamp_seconds / period).round() * period;
        let is_regular = self.spec.has_constant_rate
            && (regular_seconds - timestamp_seconds).abs() < MAX_ROUNDING_SECONDS;
        let timestamp_seconds = if is_regular { regular_seconds } else { timestamp_seconds };
        self.write_to_process(
            &matroska::encode_frame_header(timestamp_seconds, self.frame.len()),
            true,
        )
    }

    /// Writes `header`, and then `frame` if `includes_frame` is set.
    fn write_to_process(&mut self, header: &[u8], includes_frame: bool) -> Result<()> {
        let frame = if includes_frame { &self.frame[..] } else { &[] };
        if let Some(stdin) = self.process.as_mut().and_then(|process| process.stdin.as_mut())
            && stdin.write_all(header).and_then(|()| stdin.write_all(frame)).is_ok()
        {
            return Ok(());
        }
        // If ffmpeg has failed, its log has a better message than the broken pipe.
        self.wait_for_exit()?;
        Err(Error::new(ErrorKind::Io, "ffmpeg exited before it had read all frames"))
    }

    fn wait_for_exit(&mut self) -> Result<()> {
        let process =
            self.process.as_mut().ok_or_else(|| Error::usage("there is no frame to write"))?;
        let (status, log) = process.wait_for_exit()?;
        // ffmpeg can exit with status 0 after it fails to write the end of a file.
        let has_write_error =
            log.iter().any(|line| line.contains("Error writing") || line.contains("Error closing"));
        if status.success() && !has_write_error {
            return Ok(());
        }
        reject_outdated_ffmpeg(&log)?;
        reject_missing_encoder(self.codec)?;
        Err(Error::new(ErrorKind::Io, format!("ffmpeg failed: {}", summarize_errors(&log, status))))
    }
}

impl FrameSink for VideoSink<'_> {
    fn write_frame(&mut self, pixels: &[u8], delay: Delay) -> Result<()> {
        if self.process.is_none() {
            self.start_process(delay, delay.ticks_per_second)?;
        }
        self.convert_frame(pixels)?;
        self.write_latest_frame(self.elapsed_seconds)?;
        self.last_delay_seconds = delay.to_seconds();
        self.elapsed_seconds += self.last_delay_seconds;
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        // ffmpeg gives the last frame the nominal delay, so a much longer one is sent again just before its end. With
        // B-frames, the duration comes from a frame up to two earlier, so that takes three copies.
        let period = self.nominal_delay_seconds;
        if self.last_delay_seconds > 2.0 * period {
            let max_copy_count = if self.spec.has_constant_rate { 3 } else { 1 };
            let copy_count = ((self.last_delay_seconds / period) as u32 - 1).min(max_copy_count);
            for remaining_count in (1..=copy_count).rev() {
                self.write_latest_frame(
                    self.elapsed_seconds - f64::from(remaining_count) * period,
                )?;
            }
        }
        self.wait_for_exit()
    }
}

/// Fails, and names the outputs that do work, if the installed ffmpeg was built without the encoder of `codec`.
fn reject_missing_encoder(codec: Codec) -> Result<()> {
    let encoder = get_encoder_name(codec);
    if has_encoder(encoder)? {
        return Ok(());
    }
    let mut alternatives = Vec::new();
    for (codec, output) in [
        (Codec::H264, "an .mp4"),
        (Codec::Vp9, "a .webm"),
        (Codec::Prores, "a .mov with `codec` prores"),
    ] {
        if has_encoder(get_encoder_name(codec))? {
            alternatives.push(output);
        }
    }
    alternatives.push("a .gif");
    let message = format!(
        "this ffmpeg was built without the encoder {encoder}; write {}, or install a full build of ffmpeg",
        alternatives.join(" or ")
    );
    Err(Error::new(ErrorKind::Io, message).with_parameters(["codec"]))
}

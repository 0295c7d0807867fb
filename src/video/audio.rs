//! Builds the ffmpeg options that copy a soundtrack, or encode it if it is cut or the container requires that.

use std::path::Path;

use super::Video;
use super::ffmpeg::FfmpegCommand;
use super::media_file::{MediaFile, Stream};
use crate::encode::Container;
use crate::error::{Error, Result, printable};
use crate::raster::TimeRange;

/// The samples that common encoders put before the sound, and that an edit list hides: AAC, MP3, AC-3 and Opus.
const ENCODER_DELAYS_SAMPLES: [i64; 7] = [0, 1024, 2048, 2112, 1105, 256, 312];
/// MP4 has no object type for MP3 at a lower sample rate.
const MIN_MP4_MP3_SAMPLE_RATE: u32 = 16_000;
/// Decoding starts this long before a cut, since streams are interleaved loosely and a decoder needs earlier packets.
const SEEK_MARGIN_SECONDS: f64 = 2.0;

/// The audio streams of one file.
pub(crate) struct Soundtrack {
    file: MediaFile,
    /// If set, the sound is always encoded, since a muxer rejects a corrupt packet.
    may_be_damaged: bool,
}

impl Soundtrack {
    pub fn from_video(video: &Video, may_be_damaged: bool) -> Self {
        Self { file: video.file.clone(), may_be_damaged }
    }

    /// Fails unless the file has a stream that can be decoded.
    pub fn open(path: &Path) -> Result<Self> {
        let soundtrack = Self { file: MediaFile::probe(path)?, may_be_damaged: false };
        if !soundtrack.has_streams() {
            let error = Error::format("`audio` has no sound that ffmpeg can decode");
            return Err(error.with_parameters(["audio"]).with_path(path));
        }
        Ok(soundtrack)
    }

    pub fn has_streams(&self) -> bool {
        self.list_decodable_streams().next().is_some()
    }

    fn list_decodable_streams(&self) -> impl Iterator<Item = &Stream> {
        self.file.list_streams("audio").filter(|stream| stream.has_audio_decoder())
    }

    pub fn ends_before(&self, seconds: f64) -> bool {
        self.file.format.duration.parse().is_ok_and(|duration: f64| duration <= seconds)
    }

    /// Returns a message for each stream that is skipped.
    pub fn list_warnings(&self) -> Vec<String> {
        let describe = |(index, stream): (usize, &Stream)| {
            format!(
                "{}: sound track {} is left out, since ffmpeg has no decoder for {}",
                printable(self.file.path.display()),
                index + 1,
                printable(&stream.codec_tag_string)
            )
        };
        let streams = self.file.list_streams("audio").enumerate();
        streams.filter(|(_, stream)| !stream.has_audio_decoder()).map(describe).collect()
    }

    /// Adds the file as the next input of `command`. Only `range` of it will be used.
    pub(super) fn add_input(&self, range: TimeRange, command: &mut FfmpegCommand) {
        command.add_seek(self.compute_seek_seconds(range)).add_input(&self.file.path);
    }

    /// Maps `range` of each stream of input `input_index` to the start of the next output.
    pub(super) fn add_output_args(
        &self,
        input_index: usize,
        range: TimeRange,
        container: Container,
        command: &mut FfmpegCommand,
    ) -> Result<()> {
        for (audio_index, stream) in self.list_decodable_streams().enumerate() {
            command.add_args(format!("-map {input_index}:{} -c:a:{audio_index}", stream.index));
            let codec = &stream.codec_name[..];
            let is_accepted = accepts_stream(container, stream);
            let duration_seconds = stream.duration.parse().unwrap_or(f64::INFINITY);
            let is_cut = range.start_seconds > 0.0 || range.end_seconds < duration_seconds;
            let is_lossless = codec.starts_with("pcm_") || matches!(codec, "alac" | "flac");
            let needs_encoding = !is_accepted || is_lossless || is_cut || self.may_be_damaged;
            if !needs_encoding && !self.has_hidden_sound(stream)? {
                command.add_args("copy");
                // Matroska has no edit list to hide the packets before the start time, so drop them.
                if matches!(container, Container::Mkv | Container::WebM) {
                    command.add_args(format!("-copypriorss:a:{audio_index} 0"));
                }
            } else {
                let keeps_samples = is_accepted && is_lossless;
                command.add_args(if keeps_samples { codec } else { select_encoder(container) });
                let filters = self.build_filters(stream, range, keeps_samples);
                command.add_args(format!("-filter:a:{audio_index} {filters}"));
            }
            // The tag is untrusted, and whitespace in it would inject arguments.
            let is_language_code = |tag: &&str| tag.bytes().all(|byte| byte.is_ascii_alphabetic());
            if let Some(language) = stream.tags.get("language").filter(is_language_code) {
                command.add_args(format!("-metadata:s:a:{audio_index} language={language}"));
            }
        }
        Ok(())
    }

    pub(super) fn add_sync_output(&self, input_index: usize, command: &mut FfmpegCommand) {
        self.file.add_sync_output(input_index, command);
    }

    fn compute_seek_seconds(&self, range: TimeRange) -> u64 {
        if self.file.has_exact_seeking() {
            (range.start_seconds - SEEK_MARGIN_SECONDS) as u64
        } else {
            0
        }
    }

    /// Returns whether an edit list hides more than the encoder's delay. A copy would keep those packets.
    fn has_hidden_sound(&self, stream: &Stream) -> Result<bool> {
        if !self.file.is_mov() {
            return Ok(false);
        }
        let packets = self.file.probe_packets(stream, None)?;
        let first_pts = packets.first().and_then(|packet| packet.pts).unwrap_or(0);
        let mut later_packets = packets.iter().skip_while(|packet| packet.pts < Some(0));
        Ok(!ENCODER_DELAYS_SAMPLES.contains(&-first_pts.min(0))
            || later_packets.any(|packet| packet.flags.contains('D')))
    }

    fn build_filters(&self, stream: &Stream, range: TimeRange, keeps_layout: bool) -> String {
        // ffmpeg decodes all of the packet in which an edit ends.
        let parse_seconds = |text: &str| text.parse::<f64>().ok().filter(|_| self.file.is_mov());
        let edit_end = parse_seconds(&stream.start_time)
            .zip(parse_seconds(&stream.duration).filter(|&duration| duration > 0.0))
            .map_or(f64::INFINITY, |(start, duration)| start + duration);
        let [start_seconds, end_seconds] = [range.start_seconds, range.end_seconds.min(edit_end)]
            .map(|seconds| seconds - self.compute_seek_seconds(range) as f64);
        let mut filters = format!("atrim=start={start_seconds:.6}");
        if end_seconds.is_finite() {
            filters += &format!(":end={end_seconds:.6}");
        }
        filters += &format!(",asetpts=PTS-round({start_seconds:.6}/TB)");
        // Silence replaces lost packets, which keeps the rest in sync.
        if self.may_be_damaged {
            filters += ",aresample=async=1";
        }
        if !keeps_layout {
            filters += ",aformat=channel_layouts=mono|stereo|5.1|7.1";
        }
        filters
    }
}

/// Returns whether players expect the codec of `stream` in `container`.
fn accepts_stream(container: Container, stream: &Stream) -> bool {
    let codecs = match container {
        Container::Mov => "aac mp3 ac3 eac3 alac pcm_s16le pcm_s24le pcm_s16be pcm_s24be",
        Container::Mkv => "aac mp3 ac3 eac3 alac flac opus vorbis pcm_s16le pcm_s24le",
        Container::WebM => "opus vorbis",
        _ if stream.sample_rate.parse().unwrap_or(0) < MIN_MP4_MP3_SAMPLE_RATE => "aac",
        _ => "aac mp3",
    };
    codecs.split(' ').any(|codec| codec == stream.codec_name)
}

fn select_encoder(container: Container) -> &'static str {
    match container {
        Container::Mkv => "flac",
        Container::WebM => "libopus",
        Container::Mov | Container::Mp4 | Container::Gif => "aac",
    }
}

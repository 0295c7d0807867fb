//! What ffprobe reports about a file and its streams. The fields have ffprobe's names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::ffmpeg::FfmpegCommand;
use crate::error::{Result, WithPath};

#[derive(Clone, Deserialize)]
pub(super) struct MediaFile {
    #[serde(skip)]
    pub path: PathBuf,
    pub streams: Vec<Stream>,
    pub format: Format,
    pixel_formats: Vec<PixelFormat>,
    #[serde(flatten)]
    pub versions: LibraryVersions,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Format {
    pub format_name: String,
    pub start_time: String,
    pub duration: String,
    pub tags: Tags,
}

#[derive(Clone, Deserialize)]
struct PixelFormat {
    name: String,
    flags: HashMap<String, u8>,
}

#[derive(Clone, Deserialize)]
pub(super) struct LibraryVersions {
    library_versions: Vec<LibraryVersion>,
}

#[derive(Clone, Deserialize)]
struct LibraryVersion {
    name: String,
    major: u32,
}

#[derive(Clone, Default, Deserialize)]
pub(super) struct Tags(HashMap<String, String>);

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Stream {
    pub index: usize,
    pub codec_type: String,
    /// It is empty if ffmpeg does not know the codec.
    pub codec_name: String,
    pub codec_tag_string: String,
    pub start_time: String,
    pub duration: String,
    pub nb_frames: String,
    pub time_base: String,
    pub tags: Tags,
    pub width: usize,
    pub height: usize,
    pub pix_fmt: String,
    pub sample_aspect_ratio: String,
    pub color_range: String,
    pub color_space: String,
    pub color_primaries: String,
    pub color_transfer: String,
    pub field_order: String,
    pub avg_frame_rate: String,
    pub r_frame_rate: String,
    /// It is empty or `unknown` if ffmpeg has no decoder for this audio stream.
    pub sample_fmt: String,
    pub sample_rate: String,
    pub side_data_list: Vec<SideData>,
    disposition: HashMap<String, u8>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct SideData {
    pub rotation: f64,
    pub crop_left: usize,
    pub crop_right: usize,
    pub crop_top: usize,
    pub crop_bottom: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Packet {
    pub pts: Option<i64>,
    pub duration: u32,
    /// It contains `D` if an edit list hides the packet.
    pub flags: String,
}

impl MediaFile {
    pub fn probe(path: &Path) -> Result<Self> {
        let file: Self = FfmpegCommand::new("ffprobe", "error")
            .add_args("-show_streams -show_format -show_pixel_formats -show_library_versions")
            .add_input(path)
            .read_json()
            .with_path(path)?;
        Ok(Self { path: path.into(), ..file })
    }

    /// Returns the first `max_count` packets of `stream`, or all of them, in the order of decoding.
    pub fn probe_packets(&self, stream: &Stream, max_count: Option<usize>) -> Result<Vec<Packet>> {
        #[derive(Deserialize)]
        struct Packets {
            #[serde(default)]
            packets: Vec<Packet>,
        }
        let mut command = FfmpegCommand::new("ffprobe", "error");
        command.add_args(format!(
            "-select_streams {} -show_entries packet=pts,duration,flags",
            stream.index
        ));
        if let Some(count) = max_count {
            command.add_args(format!("-read_intervals %+#{count}"));
        }
        let output: Packets = command.add_input(&self.path).read_json().with_path(&self.path)?;
        Ok(output.packets)
    }

    pub fn list_streams(&self, codec_type: &'static str) -> impl Iterator<Item = &Stream> {
        self.streams.iter().filter(move |stream| stream.codec_type == codec_type)
    }

    /// Returns whether the pixel format of `stream` has `flag`, such as `alpha` or `rgb`.
    pub fn has_pixel_flag(&self, stream: &Stream, flag: &str) -> bool {
        let format = self.pixel_formats.iter().find(|format| format.name == stream.pix_fmt);
        format.is_some_and(|format| format.flags.get(flag) == Some(&1))
    }

    /// Returns whether the container is MP4 or MOV, which have edit lists.
    pub fn is_mov(&self) -> bool {
        self.format.format_name.starts_with("mov")
    }

    /// Returns whether the file is an MPEG transport, program or elementary stream, which may start between keyframes.
    pub fn is_mpeg_stream(&self) -> bool {
        self.format.format_name.starts_with("mpeg")
    }

    /// Returns whether the timestamps after a seek are exact. Before ffmpeg 7, those of a program stream are not.
    pub fn has_exact_seeking(&self) -> bool {
        self.format.format_name != "mpeg" || self.versions.is_ffmpeg_7_or_later()
    }

    /// For an MPEG stream, adds an empty output that maps every decodable stream of input `input_index`.
    ///
    /// ffmpeg measures MPEG timestamps from the earliest mapped stream. With this output, the process that decodes
    /// the frames and the one that copies the audio use the same origin.
    pub fn add_sync_output(&self, input_index: usize, command: &mut FfmpegCommand) {
        let mut audio_streams =
            self.list_streams("audio").filter(|stream| stream.has_audio_decoder()).peekable();
        if self.is_mpeg_stream() && audio_streams.peek().is_some() {
            let video_streams = self.list_streams("video").filter(|stream| stream.width > 0);
            for stream in audio_streams.chain(video_streams) {
                command.add_args(format!("-map {input_index}:{}", stream.index));
            }
            command.add_args("-c copy -t 0.001 -f null -");
        }
    }
}

impl LibraryVersions {
    pub fn probe() -> Result<Self> {
        FfmpegCommand::new("ffprobe", "error").add_args("-show_library_versions").read_json()
    }

    /// From that version, ffmpeg has a thread and a queue for each stage.
    pub fn is_ffmpeg_7_or_later(&self) -> bool {
        const LIBAVFORMAT_OF_FFMPEG_7: u32 = 61;
        let mut libraries = self.library_versions.iter();
        libraries.any(|library| {
            library.name == "libavformat" && library.major >= LIBAVFORMAT_OF_FFMPEG_7
        })
    }
}

impl Tags {
    /// Containers differ in the case of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| &value[..])
    }
}

impl Stream {
    pub fn has_disposition(&self, name: &str) -> bool {
        self.disposition.get(name) == Some(&1)
    }

    pub fn has_audio_decoder(&self) -> bool {
        !matches!(&self.sample_fmt[..], "" | "unknown")
    }
}

/// Parses `N/D` or `N:D`. Returns `None` if either is zero, which is how ffprobe reports an unknown ratio.
pub(super) fn parse_ratio(text: &str) -> Option<[u32; 2]> {
    let (numerator, denominator) = text.split_once(['/', ':'])?;
    Some([numerator.parse().ok()?, denominator.parse().ok()?]).filter(|parts| !parts.contains(&0))
}

//! Selects the video stream of a file, and derives the header and the timing of its frames.

use std::path::Path;

use super::media_file::{MediaFile, Stream, parse_ratio};
use crate::error::{Error, Result, WithPath};
use crate::geometry::Size;
use crate::math::round_length;
use crate::raster::{Animation, Channels, Density, FrameRate, Header, Profile, SampleType};

/// The MPEG clock rate, for a stream that declares no time base.
const DEFAULT_TICKS_PER_SECOND: u32 = 90_000;
/// A declared frame that is this short is only the resolution of the timestamps, as in a browser's recording.
const MAX_IMPLAUSIBLE_FRAME_SECONDS: f64 = 0.001;
/// The rate of such a video is measured on this many packets.
const RATE_PROBE_PACKET_COUNT: usize = 60;

/// A probed video file.
pub(crate) struct Video {
    pub(super) file: MediaFile,
    pub(super) stream: Stream,
    /// Describes the frames after cropping and rotation. The frame count is an estimate.
    pub header: Header,
    /// The typical rate of the stored frames. Individual frame durations may differ.
    pub(super) stored_rate: FrameRate,
    /// If set, frames are dropped or repeated to match it.
    pub(super) requested_rate: Option<FrameRate>,
}

impl Video {
    /// Probes `path`. With `needs_square_pixels`, the width of the frames is scaled to a pixel aspect ratio of 1.
    pub fn open(
        path: &Path,
        requested_rate: Option<FrameRate>,
        needs_square_pixels: bool,
        max_pixels: u64,
    ) -> Result<Self> {
        let file = MediaFile::probe(path)?;
        let stream = file
            .list_streams("video")
            .filter(|stream| !stream.has_disposition("attached_pic"))
            .min_by_key(|stream| !stream.has_disposition("default"))
            .ok_or_else(|| Error::format("this file has no video stream").with_path(path))?
            .clone();
        if stream.codec_name.is_empty() {
            return Err(Error::format("ffmpeg has no decoder for this video").with_path(path));
        }
        let has_alpha = stream.has_alpha_layer() || file.has_pixel_flag(&stream, "alpha");
        let mut header = build_header(&stream, has_alpha);
        if let Some(Density { pixels: [x_density, y_density], .. }) =
            header.density.take_if(|_| needs_square_pixels)
        {
            header.size.width = round_length(
                header.size.width as f64 * f64::from(y_density) / f64::from(x_density),
            );
        }
        header.size.validate(max_pixels).with_path(path)?;

        let stored_rate = find_stored_rate(&file, &stream)?;
        let mut video = Self { file, stream, header, stored_rate, requested_rate };
        // Raw MJPEG is a list of images with no timing, so it takes the requested rate as numbered files do.
        if video.is_raw_mjpeg() {
            video.stored_rate = video.requested_rate.take().unwrap_or_default();
        }
        let seconds = video.find_declared_end().or_else(|| video.file.format.duration.parse().ok());
        let frame_count = seconds.unwrap_or(0.0) / video.nominal_rate().frame_delay().to_seconds();
        video.header.animation =
            Some(Animation { frame_count: frame_count.round() as u32, loop_count: 0 });
        Ok(video)
    }

    /// The typical rate of the decoded frames.
    pub fn nominal_rate(&self) -> FrameRate {
        self.requested_rate.unwrap_or(self.stored_rate)
    }

    /// The resolution of the timestamps of the decoded frames.
    pub(super) fn ticks_per_second(&self) -> u64 {
        let stored = parse_ratio(&self.stream.time_base)
            .map_or(DEFAULT_TICKS_PER_SECOND, |[_, denominator]| denominator);
        let constant_rate = self.requested_rate.or(self.is_raw_mjpeg().then_some(self.stored_rate));
        constant_rate.map_or(stored, |rate| rate.frames).into()
    }

    /// Returns whether the decoded frames are expected to have equal durations.
    pub fn has_constant_rate(&self) -> bool {
        self.requested_rate.is_some() || self.has_constant_stored_rate()
    }

    fn has_constant_stored_rate(&self) -> bool {
        let Stream { avg_frame_rate, r_frame_rate, .. } = &self.stream;
        !self.has_timestamps()
            || avg_frame_rate == r_frame_rate
                && avg_frame_rate.parse().ok() == Some(self.stored_rate)
    }

    /// Returns false for an elementary stream, which ffmpeg cannot seek in either.
    pub(super) fn has_timestamps(&self) -> bool {
        let format_name = &self.file.format.format_name[..];
        !(self.is_raw_mjpeg()
            || matches!(format_name, "h264" | "hevc" | "obu" | "m4v" | "mpegvideo"))
    }

    pub(super) fn is_raw_mjpeg(&self) -> bool {
        matches!(&self.file.format.format_name[..], "mjpeg" | "jpeg_pipe")
    }

    /// Returns the time of the stream's first frame, from the start of the file.
    pub fn find_declared_start(&self) -> f64 {
        let parse = |text: &str| text.parse().unwrap_or(0.0);
        f64::max(parse(&self.stream.start_time) - parse(&self.file.format.start_time), 0.0)
    }

    /// Returns the time at which the container says that the stream ends, from the start of the file. It may be false.
    pub(super) fn find_declared_end(&self) -> Option<f64> {
        let Self { file, stream, .. } = self;
        match file.format.format_name.split(',').next()? {
            "mov" => Some(self.find_declared_start() + stream.duration.parse::<f64>().ok()?),
            // ffprobe shortens the duration of a truncated AVI, but not its length in ticks.
            "avi" => {
                let [numerator, denominator] = parse_ratio(&stream.time_base)?.map(f64::from);
                Some(stream.nb_frames.parse::<f64>().ok()? * numerator / denominator)
            }
            "matroska" => {
                let parse_clock = |text: &str| {
                    text.split(':')
                        .try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?))
                };
                // The segment's duration is that of its longest stream.
                let segment_end = file.format.duration.parse().ok();
                let end = match stream.tags.get("duration").and_then(parse_clock) {
                    Some(stream_end) => stream_end.min(segment_end.unwrap_or(stream_end)),
                    None => segment_end.filter(|_| file.streams.len() == 1)?,
                };
                Some(end - file.format.start_time.parse().unwrap_or(0.0))
            }
            _ => None,
        }
    }
}

impl Stream {
    /// Returns whether this is VP8 or VP9 with alpha in a layer of its own.
    pub(super) fn has_alpha_layer(&self) -> bool {
        matches!(&self.codec_name[..], "vp8" | "vp9") && self.tags.get("alpha_mode").is_some()
    }
}

fn find_stored_rate(file: &MediaFile, stream: &Stream) -> Result<FrameRate> {
    // For a raw stream, ffprobe declares its own default rate or that of the fields.
    if matches!(&file.format.format_name[..], "h264" | "hevc")
        && let [packet] = &file.probe_packets(stream, Some(1))?[..]
        && let Some([1, ticks_per_second]) = parse_ratio(&stream.time_base)
        && let Ok(rate) = format!("{ticks_per_second}/{}", packet.duration).parse()
    {
        return Ok(rate);
    }
    let mut declared_rates = [&stream.avg_frame_rate, &stream.r_frame_rate]
        .into_iter()
        .filter_map(|rate| rate.parse::<FrameRate>().ok());
    if let Some(rate) =
        declared_rates.find(|rate| rate.frame_delay().to_seconds() > MAX_IMPLAUSIBLE_FRAME_SECONDS)
    {
        return Ok(rate);
    }
    let packets = file.probe_packets(stream, Some(RATE_PROBE_PACKET_COUNT))?;
    let mut timestamps: Vec<_> = packets.iter().filter_map(|packet| packet.pts).collect();
    timestamps.sort_unstable();
    let mut intervals: Vec<_> = timestamps.array_windows().map(|[from, to]| to - from).collect();
    intervals.sort_unstable();
    let measure_rate = || {
        let [numerator, denominator] = parse_ratio(&stream.time_base)?.map(f64::from);
        let median_seconds = *intervals.get(intervals.len() / 2)? as f64 * numerator / denominator;
        median_seconds.recip().round().max(1.0).to_string().parse().ok()
    };
    Ok(measure_rate().unwrap_or_default())
}

fn build_header(stream: &Stream, has_alpha: bool) -> Header {
    // ffmpeg applies the container's crop and then its rotation as it decodes. ffprobe's size has neither.
    let mut size = Size::new(stream.width, stream.height);
    for side_data in &stream.side_data_list {
        size.width = size.width.saturating_sub(side_data.crop_left + side_data.crop_right);
        size.height = size.height.saturating_sub(side_data.crop_top + side_data.crop_bottom);
    }
    // The numbers are the code points of ITU-T H.273. Any other primaries or transfer are treated as sRGB.
    let primaries = match &stream.color_primaries[..] {
        "bt2020" => 9,
        "smpte431" => 11,
        "smpte432" => 12,
        _ => 1,
    };
    let (transfer, sample_type) = match &stream.color_transfer[..] {
        "linear" => (8, SampleType::U16),
        "smpte2084" => (16, SampleType::U16),
        "arib-std-b67" => (18, SampleType::U16),
        _ => (1, SampleType::U8),
    };
    let channels = Channels::new(3, has_alpha);
    let mut header = Header::new(size, channels, sample_type);
    header.profile =
        Profile::from_cicp(primaries, transfer, true, channels).unwrap_or(Profile::Srgb);
    header.density = parse_ratio(&stream.sample_aspect_ratio)
        .and_then(|[width, height]| Density::from_aspect_ratio([height.into(), width.into()]));
    let mut rotations = stream.side_data_list.iter().map(|side_data| side_data.rotation);
    if rotations.any(|degrees| (degrees.rem_euclid(180.0) - 90.0).abs() < 1.0) {
        header.transpose();
    }
    header
}

//! The container formats of video and GIF outputs, and their encoding parameters.

use std::path::Path;

use crate::backend::Paint;
use crate::error::{Error, ErrorKind, Result, reject_if, validate_range};
use crate::geometry::Size;
use crate::raster::Density;

/// The file format of a video or a GIF. An APNG is a [`FileFormat::Png`](crate::FileFormat::Png).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// MP4, with H.264 by default.
    Mp4,
    /// QuickTime, with H.264 by default, or ProRes for alpha.
    Mov,
    /// Matroska, with H.264 by default, or VP9 for alpha.
    Mkv,
    /// WebM, with VP9.
    WebM,
    /// An animated GIF, which needs no ffmpeg.
    Gif,
}

impl Container {
    /// Returns the container for the extension of `path`, or `None` if the extension is unknown or `path` is
    /// a directory.
    pub fn of(path: &Path) -> Option<Self> {
        let is_directory =
            path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        match &path.extension().filter(|_| !is_directory)?.to_str()?.to_lowercase()[..] {
            "mp4" | "m4v" => Some(Self::Mp4),
            "mov" => Some(Self::Mov),
            "mkv" => Some(Self::Mkv),
            "webm" => Some(Self::WebM),
            "gif" => Some(Self::Gif),
            _ => None,
        }
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Mp4 => "mp4",
            Self::Mov => "mov",
            Self::Mkv => "mkv",
            Self::WebM => "webm",
            Self::Gif => "gif",
        }
    }

    /// Returns `requested`, or else the first codec that this container can hold, or `None` for a GIF. It fails if the
    /// container cannot hold the codec, or the two cannot hold alpha.
    pub(crate) fn select_codec(
        self,
        requested: Option<Codec>,
        has_alpha: bool,
    ) -> Result<Option<Codec>> {
        let codecs: &[Codec] = match self {
            Self::Mp4 => &[Codec::H264, Codec::Hevc, Codec::Vp9],
            Self::Mov => &[Codec::H264, Codec::Hevc, Codec::Prores],
            Self::Mkv => &[Codec::H264, Codec::Hevc, Codec::Vp9, Codec::Prores],
            Self::WebM => &[Codec::Vp9],
            Self::Gif => &[],
        };
        match requested {
            Some(codec) if !codecs.contains(&codec) => {
                let suitable = if codec == Codec::Vp9 { "webm" } else { "mov" };
                let message = format!(
                    "a .{} cannot hold `codec` {}; write a .{suitable}",
                    self.extension(),
                    codec.name()
                );
                return Err(Error::usage(message).with_parameters(["codec"]));
            }
            None if self == Self::Gif => return Ok(None),
            _ => {}
        }
        // Only Matroska and WebM have a place for the alpha layer of VP9.
        let holds_alpha =
            |codec| codec == Codec::Prores || codec == Codec::Vp9 && self != Self::Mp4;
        let codec = codecs.iter().copied().find(|&codec| {
            requested.is_none_or(|requested| requested == codec)
                && (!has_alpha || holds_alpha(codec))
        });
        codec.map(Some).ok_or_else(|| {
            Error::usage(
                "`paper` transparent, or a look that keeps `alpha`, needs alpha in the output; write a .mov with \
                 `codec` prores, a .webm, a .gif or PNG frames",
            )
            .with_parameters(["paper", "alpha", "codec"])
        })
    }
}

/// The compression of a video's frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Codec {
    /// H.264, which plays everywhere
    H264,
    /// H.265, which is smaller and slower
    Hevc,
    /// VP9, for the web; it can have alpha
    Vp9,
    /// ProRes 422 HQ, or 4444 with alpha, for editing
    Prores,
}

impl Codec {
    fn name(self) -> &'static str {
        match self {
            Self::H264 => "h264",
            Self::Hevc => "hevc",
            Self::Vp9 => "vp9",
            Self::Prores => "prores",
        }
    }

    pub(crate) fn validate_crf(self, crf: u8) -> Result<()> {
        reject_if(
            self == Self::Prores,
            &["crf", "codec"],
            "`codec` prores has a fixed quality, so omit `crf`",
        )?;
        // At 0, H.264 switches to a lossless profile that most players lack.
        validate_range("crf", crf, if self == Self::Vp9 { 0..=63 } else { 1..=51 })
    }

    /// Fails if the encoder cannot take frames of `size`.
    pub(crate) fn validate_size(self, size: Size) -> Result<()> {
        const MAX_SIDE_PIXELS: usize = 16_384;
        /// ffmpeg allocates no frame whose area, with a margin of 128 pixels, reaches this.
        const MAX_PADDED_PIXELS: usize = 1 << 28;
        /// An odd side gains one line, and x265 needs 16.
        const MIN_HEVC_SIDE_PIXELS: usize = 15;
        let Size { width, height } = size;
        let problem = if width.max(height) > MAX_SIDE_PIXELS {
            format!("at most {MAX_SIDE_PIXELS} pixels a side")
        } else if (width + 128) * (height + 128) >= MAX_PADDED_PIXELS {
            "at most 260 megapixels".into()
        } else if self == Self::Hevc && width.min(height) < MIN_HEVC_SIDE_PIXELS {
            format!("at least {MIN_HEVC_SIDE_PIXELS} pixels a side")
        } else {
            return Ok(());
        };
        let message = format!(
            "the frames are {size}, and {} takes {problem}; use `resize`, or write PNG frames",
            self.name()
        );
        Err(Error::new(ErrorKind::Limit, message).with_parameters(["resize"]))
    }
}

/// The encoding parameters of a video or a GIF.
pub(crate) struct AnimationSpec {
    pub container: Container,
    /// `None` for a GIF.
    pub codec: Option<Codec>,
    pub crf: Option<u8>,
    pub has_alpha: bool,
    pub size: Size,
    /// With alpha the packing is RGBA. Otherwise it is gray or RGB for a video, and ink coverage or RGB for a GIF.
    pub paint: Paint,
    pub density: Option<Density>,
    /// Whether all frames are known to have the same duration.
    pub has_constant_rate: bool,
    /// The number of times that a GIF plays. Zero means forever.
    pub loop_count: u32,
}

//! The settings of a run that are not part of its look.

use std::path::PathBuf;
use std::time::Duration;

use crate::backend::DeviceChoice;
use crate::decode::DecodeLimits;
use crate::encode::{Codec, Compression, FileFormat};
use crate::error::{Result, reject_if, validate_range};
use crate::raster::{FrameRate, TimeRange};
use crate::runtime::Parallelism;

/// The sound of a video output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Audio {
    /// That of the input, if it is a video.
    #[default]
    Source,
    /// No sound.
    None,
    /// That of another file, which starts with the input's first frame.
    File(PathBuf),
}

impl Audio {
    pub(crate) fn to_path(&self) -> Option<&PathBuf> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

/// How work is done, which frames are drawn, and how files are written. Only `dpi` can change the pixels of a still
/// image, and only with a page or a length in print units.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where kernels run.
    pub device: DeviceChoice,
    /// The maximum number of busy threads. The default is one for each core.
    pub threads: usize,
    /// The maximum pixel count of any input or output. It is checked from the header.
    pub max_pixels: u64,
    /// The PNG compression level.
    pub compression: Compression,
    /// The outputs' print density. The default is 300 on a page, and otherwise each input's own.
    pub dpi: Option<f64>,
    /// The format of an output whose name has no extension. The default is PNG.
    pub format: Option<FileFormat>,
    /// The frame rate of a video or a GIF. The frames of a video or an animation are dropped or repeated to match it.
    /// By default they keep their timing, and numbered files get 24 frames per second.
    pub fps: Option<FrameRate>,
    /// The time in a video, an animation or a sequence from which frames are taken.
    pub start: Duration,
    /// The time for which frames are taken. A still image is repeated for this long.
    pub duration: Option<Duration>,
    /// The number of consecutive frames that show one drawing, which is that of the first.
    pub hold: u32,
    /// The codec of a video output. The default depends on the container.
    pub codec: Option<Codec>,
    /// The quality of a video output: lower is better and larger. The default depends on the codec.
    pub crf: Option<u8>,
    /// The sound of a video output.
    pub audio: Audio,
    /// Keeps the frames of a damaged video that can be decoded, with a warning.
    pub allow_damage: bool,
    /// The approximate number of pixels that are rasterized at a time. The default depends on the device.
    pub band_pixels: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: DeviceChoice::Auto,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            max_pixels: Self::MAX_PIXELS,
            compression: Compression::Fast,
            dpi: None,
            format: None,
            fps: None,
            start: Duration::ZERO,
            duration: None,
            hold: 1,
            codec: None,
            crf: None,
            audio: Audio::Source,
            allow_damage: false,
            band_pixels: None,
        }
    }
}

impl Settings {
    /// The default of `max_pixels`.
    pub const MAX_PIXELS: u64 = 500_000_000;

    pub(crate) fn validate(&self) -> Result<()> {
        validate_range("threads", self.threads, 1..=1024)?;
        validate_range("max_pixels", self.max_pixels, 1..=1 << 40)?;
        validate_range("band_pixels", self.band_pixels.unwrap_or(1), 1..=1 << 20)?;
        validate_range("hold", self.hold, 1..=1000)?;
        reject_if(
            self.duration == Some(Duration::ZERO),
            &["duration"],
            "`duration` must be above 0",
        )?;
        validate_range("dpi", self.dpi.unwrap_or(1.0), 1.0..=1e6)
    }

    pub(crate) fn time_range(&self) -> TimeRange {
        let start_seconds = self.start.as_secs_f64();
        let duration_seconds =
            self.duration.map_or(f64::INFINITY, |duration| duration.as_secs_f64());
        TimeRange { start_seconds, end_seconds: start_seconds + duration_seconds }
    }

    /// Returns the limits of a decoder that may use `thread_count` threads.
    pub(crate) fn limits(&self, thread_count: usize) -> DecodeLimits {
        DecodeLimits {
            max_pixels: self.max_pixels,
            parallelism: Parallelism::new(self.threads).with_thread_count(thread_count),
        }
    }
}

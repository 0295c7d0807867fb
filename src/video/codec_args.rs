//! The ffmpeg options of each video codec and container.

use super::MAX_BUFFERED_FRAME_PIXELS;
use super::filters::EXACT_SCALE_FLAGS;
use crate::encode::{AnimationSpec, Codec, Container};

pub(super) fn get_encoder_name(codec: Codec) -> &'static str {
    match codec {
        Codec::H264 => "libx264",
        Codec::Hevc => "libx265",
        Codec::Vp9 => "libvpx-vp9",
        Codec::Prores => "prores_ks",
    }
}

/// Returns the filter that converts RGB for `codec`, or `None` if it takes opaque 8-bit 4:2:0, which `ycbcr` makes.
pub(super) fn build_conversion_filter(codec: Codec, has_alpha: bool) -> Option<String> {
    let pixel_format = match (codec, has_alpha) {
        (Codec::Prores, false) => "yuv422p10le",
        (Codec::Prores, true) => "yuva444p10le",
        (_, true) => "yuva420p",
        (_, false) => return None,
    };
    Some(format!(
        "scale=out_color_matrix=bt709:out_range=tv:flags={EXACT_SCALE_FLAGS},format={pixel_format}"
    ))
}

/// Hatching is all fine detail, so each default quality is well above the encoder's own.
pub(super) fn build_codec_args(codec: Codec, spec: &AnimationSpec) -> String {
    let is_large = spec.size.pixel_count() > MAX_BUFFERED_FRAME_PIXELS;
    let select = |condition: bool, args: &'static str| if condition { args } else { "" };
    // With B-frames, ffmpeg writes the wrong duration for a variable frame rate.
    let b_frames = select(!spec.has_constant_rate, "-bf 0");
    let options = match codec {
        Codec::H264 => {
            let memory = select(is_large, "-tune zerolatency -refs 1");
            format!("-crf {} -preset fast {b_frames} {memory}", spec.crf.unwrap_or(18))
        }
        Codec::Hevc => {
            let tag = select(spec.container != Container::Mkv, "-tag:v hvc1");
            let memory = select(is_large, ":ref=1:frame-threads=1 -tune zerolatency");
            let b_frames = select(!spec.has_constant_rate, ":bframes=0");
            let crf = spec.crf.unwrap_or(20);
            format!("-crf {crf} -preset fast {tag} -x265-params log-level=error{b_frames}{memory}")
        }
        Codec::Vp9 => {
            let memory = select(is_large, "-lag-in-frames 0 -auto-alt-ref 0");
            format!("-crf {} -b:v 0 -cpu-used 4 -row-mt 1 {memory}", spec.crf.unwrap_or(24))
        }
        Codec::Prores => {
            let profile = if spec.has_alpha { "4444" } else { "hq" };
            let memory = select(is_large, "-thread_type slice");
            // The encoder's rate control takes 10 times as long on hatching, and lowers its PSNR from 49 to 31 dB.
            format!("-profile:v {profile} -qscale:v 6 -vendor apl0 {memory}")
        }
    };
    let muxer = match spec.container {
        Container::Mov => "-movflags +faststart -f mov",
        Container::Mkv => "-f matroska",
        Container::WebM => "-f webm",
        Container::Mp4 | Container::Gif => "-movflags +faststart -f mp4",
    };
    format!("-c:v {} {options} {muxer}", get_encoder_name(codec))
}

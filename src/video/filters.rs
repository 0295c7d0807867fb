//! Chooses the decoder and the filters with which ffmpeg turns a video's stream into frames of one size and format.

use super::Video;
use super::ycbcr::{BT_601, BT_709, YcbcrEncoding};
use crate::geometry::Size;
use crate::raster::SampleType;

const MIN_HD_WIDTH_PIXELS: usize = 1280;
const MAX_SD_HEIGHT_PIXELS: usize = 576;
/// The codecs whose frames can be flagged as interlaced although the stream is not.
const PER_FRAME_INTERLACING_CODECS: [&str; 6] =
    ["dvvideo", "mpeg2video", "mpeg4", "h264", "vc1", "mjpeg"];
/// swscale gives the same result on every processor with these.
pub(super) const EXACT_SCALE_FLAGS: &str = "bilinear+accurate_rnd+full_chroma_int+bitexact";

impl Video {
    /// Returns the options that precede the input.
    pub(super) fn build_decoder_args(&self) -> String {
        let codec = &self.stream.codec_name[..];
        match codec {
            // ffmpeg's native VP8 and VP9 decoders ignore the alpha layer of a WebM.
            "vp8" if self.stream.has_alpha_layer() => "-c:v libvpx".into(),
            "vp9" if self.stream.has_alpha_layer() => "-c:v libvpx-vp9".into(),
            // The filters of ffmpeg 7 reject such a frame, so the value becomes 2, which is unspecified.
            "h264" | "hevc" | "av1"
                if self.has_invalid_matrix() && self.file.versions.is_ffmpeg_7_or_later() =>
            {
                format!("-bsf:{} {codec}_metadata=matrix_coefficients=2", self.stream.index)
            }
            _ if self.is_raw_mjpeg() => format!("-framerate {}", self.stored_rate),
            _ => String::new(),
        }
    }

    fn has_invalid_matrix(&self) -> bool {
        let stream = &self.stream;
        stream.color_space == "reserved"
            || stream.color_space == "gbr" && stream.pix_fmt.starts_with("yuv")
    }

    /// Returns ffmpeg's name for the color matrix. Players assume BT.709 for HD that declares none.
    fn find_color_matrix(&self) -> &str {
        let stream = &self.stream;
        let is_hd = stream.width >= MIN_HD_WIDTH_PIXELS || stream.height > MAX_SD_HEIGHT_PIXELS;
        match &stream.color_space[..] {
            declared if !matches!(declared, "" | "unknown") && !self.has_invalid_matrix() => {
                declared
            }
            _ if is_hd && !stream.pix_fmt.starts_with("yuvj") => "bt709",
            _ => "smpte170m",
        }
    }

    /// Returns `None` unless the frames are opaque 8-bit 4:2:0 in BT.601 or BT.709, which `ycbcr` converts.
    pub(super) fn select_ycbcr_encoding(&self) -> Option<YcbcrEncoding> {
        let matrix = match self.find_color_matrix() {
            "bt709" => BT_709,
            "bt470bg" | "smpte170m" => BT_601,
            _ => return None,
        };
        let is_8_bit_420 = matches!(&self.stream.pix_fmt[..], "yuv420p" | "yuvj420p")
            && self.header.pixel_bytes() == 3;
        is_8_bit_420
            .then_some(YcbcrEncoding { matrix, is_full_range: self.stream.color_range == "pc" })
    }

    /// Returns the filters that deinterlace and retime.
    pub(super) fn list_frame_filters(&self) -> Vec<String> {
        let may_be_interlaced = match &self.stream.field_order[..] {
            "tt" | "bb" | "tb" | "bt" => true,
            "progressive" => false,
            _ => PER_FRAME_INTERLACING_CODECS.contains(&&self.stream.codec_name[..]),
        };
        // With `pass`, a video that is shorter than one output frame still yields a frame.
        let eof_action = if self.header.frame_count() > 1 { "round" } else { "pass" };
        let deinterlace = may_be_interlaced.then(|| "yadif=deint=interlaced".into());
        let retime = self.requested_rate.map(|rate| format!("fps={rate}:eof_action={eof_action}"));
        deinterlace.into_iter().chain(retime).collect()
    }

    /// Returns the filters that convert the pixel format. A frame whose size differs from the header's is scaled to
    /// fit, and centered on `padding_color`.
    pub(super) fn build_pixel_filters(&self, padding_color: &str) -> String {
        let header = &self.header;
        let is_ycbcr = self.select_ycbcr_encoding().is_some();
        let pixel_format = match (header.sample_type, header.channels.has_alpha()) {
            _ if is_ycbcr => &self.stream.pix_fmt,
            (SampleType::U8, false) => "rgb24",
            (SampleType::U8, true) => "rgba",
            (_, false) => "rgb48",
            (_, true) => "rgba64",
        };
        // From ffmpeg 8, naming the input's matrix converts YCbCr output to another one.
        let matrix =
            if !is_ycbcr && self.find_color_matrix() == "bt709" { "bt709" } else { "auto" };
        let Size { width, height } = header.size;
        let [x_density, y_density] = header.density.map_or([1; 2], |density| density.pixels);
        // The frame's display aspect ratio, relative to the header's. Within 1% they count as equal.
        let ratio = format!("(dar*{height}*{x_density}/{width}/{y_density})");
        let fit = format!(
            "scale=w='if(lt({ratio},0.99),2*ceil({width}*{ratio}/2-0.5),{width})'\
             :h='if(gt({ratio},1.01),2*ceil({height}/{ratio}/2-0.5),{height})'\
             :in_color_matrix={matrix}:flags={EXACT_SCALE_FLAGS},format={pixel_format}"
        );
        let opacity = if header.channels.has_alpha() { 0 } else { 1 };
        if !is_ycbcr || width % 2 + height % 2 == 0 {
            return format!(
                "{fit},pad={width}:{height}:-1:-1:{padding_color}@{opacity},format={pixel_format}"
            );
        }
        // `pad` would round an odd side of subsampled frames down. `overlay` converts to the limited range, so the
        // samples are first declared to have that, without a change.
        format!(
            "scale=in_range=pc:out_range=pc,format=yuv420p,setparams=range=tv,split[canvas][frame];\
             [frame]{}[fitted];\
             [canvas]scale={width}:{height},drawbox=c={padding_color}:t=fill[blank];\
             [blank][fitted]overlay=(W-w)/2:(H-h)/2,format=yuv420p",
            fit.replace("yuvj", "yuv")
        )
    }
}

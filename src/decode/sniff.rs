//! Detects a file's format from its content, and reports unsupported formats by name.

use std::path::Path;

use image::ImageFormat;

use super::Input;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InputFormat {
    Png,
    Jpeg,
    Gif,
    WebP,
    Tiff,
    Exr,
    Jxl,
    /// HEIC or AVIF.
    Heif,
    Radiance,
    Tga,
    /// A format that the `image` crate decodes without special handling.
    ImageCrate(ImageFormat),
    Video,
}

const SUPPORTED_EXTENSIONS: &str = "png apng jpg jpeg jpe jfif webp gif tif tiff bmp dib tga qoi \
                                    pbm pgm ppm pnm pam exr hdr jxl heic heif hif avif";
const RAW_EXTENSIONS: &str = "dng cr2 cr3 crw nef nrw arw srf sr2 raf orf rw2 pef srw 3fr iiq x3f";
const VIDEO_EXTENSIONS: &str = "mp4 m4v mov qt 3gp mkv webm avi wmv asf mpg mpeg m2v vob ts mts m2ts flv mxf ogv dv y4m \
                                h264 264 h265 265 hevc mjpeg mjpg ivf obu";
/// A stream of JPEGs, which starts like one image.
const MJPEG_EXTENSIONS: &str = "mjpeg mjpg";

pub(super) const CAMERA_RAW_MESSAGE: &str =
    "this is a camera raw file; develop it to a TIFF or JPEG first (darktable, RawTherapee)";
const UNKNOWN_FORMAT_MESSAGE: &str = "not a PNG, JPEG, WebP, GIF, TIFF, BMP, TGA, QOI, PNM, EXR, HDR, JPEG XL, \
                                      HEIC or AVIF image, nor a video";

/// The extensions of each unsupported image format, and its error message.
const UNSUPPORTED_FORMATS: [(&str, &str); 5] = [
    ("svg svgz", "this is an SVG drawing; render it to PNG first (resvg, Inkscape)"),
    ("pdf", "this is a PDF; render its pages to PNG first (pdftoppm -png)"),
    ("psd psb", "this is a Photoshop document (PSD); export it as PNG or TIFF"),
    (
        "jp2 j2k dpx dds xcf",
        "this image format is not supported; convert it to PNG first (ImageMagick)",
    ),
    (RAW_EXTENSIONS, CAMERA_RAW_MESSAGE),
];

/// The length of the file prefix that is inspected.
const PREFIX_BYTES: u64 = 1024;

/// Returns whether the space-separated `list` has `extension`, ignoring case.
fn contains_extension(list: &str, extension: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
}

fn get_extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

fn get_unsupported_format_message(extension: &str) -> Option<&'static str> {
    UNSUPPORTED_FORMATS
        .iter()
        .find(|(list, _)| contains_extension(list, extension))
        .map(|&(_, message)| message)
}

/// Returns whether the extension is that of an image format, supported or not.
pub(crate) fn has_image_extension(path: &Path) -> bool {
    contains_extension(SUPPORTED_EXTENSIONS, get_extension(path)) || has_unsupported_extension(path)
}

/// Returns whether the extension is that of an unsupported image format, such as camera raw.
pub(crate) fn has_unsupported_extension(path: &Path) -> bool {
    get_unsupported_format_message(get_extension(path)).is_some()
}

pub(crate) fn has_video_extension(path: &Path) -> bool {
    contains_extension(VIDEO_EXTENSIONS, get_extension(path))
}

pub(crate) fn is_video(input: &Input) -> bool {
    matches!(detect_format(input), Ok(InputFormat::Video))
}

pub(super) fn detect_format(input: &Input) -> Result<InputFormat> {
    let prefix = input.read_prefix(PREFIX_BYTES)?;
    let path_extension = get_extension(input.name());
    let content_extension = infer::get(&prefix).map_or("", |kind| kind.extension());
    let reject = |message| Err(Error::format(message));
    match image::guess_format(&prefix) {
        Ok(ImageFormat::Png) => Ok(InputFormat::Png),
        Ok(ImageFormat::Jpeg) if prefix.starts_with(b"\xff\xd8\xff\xf7") => {
            reject("a JPEG-LS is not supported; convert it to PNG first (ffmpeg)")
        }
        Ok(ImageFormat::Jpeg) if contains_extension(MJPEG_EXTENSIONS, path_extension) => {
            Ok(InputFormat::Video)
        }
        Ok(ImageFormat::Jpeg) => Ok(InputFormat::Jpeg),
        Ok(ImageFormat::Gif) => Ok(InputFormat::Gif),
        Ok(ImageFormat::WebP) if content_extension == "webp" => Ok(InputFormat::WebP),
        Ok(ImageFormat::OpenExr) => Ok(InputFormat::Exr),
        // Most raw files are TIFFs whose first image is a preview.
        Ok(ImageFormat::Tiff)
            if content_extension == "cr2" || contains_extension(RAW_EXTENSIONS, path_extension) =>
        {
            reject(CAMERA_RAW_MESSAGE)
        }
        Ok(ImageFormat::Tiff) => Ok(InputFormat::Tiff),
        _ if prefix.starts_with(b"#?") => Ok(InputFormat::Radiance),
        Ok(format) if format.reading_enabled() => Ok(InputFormat::ImageCrate(format)),
        _ if prefix.starts_with(b"II+\0") || prefix.starts_with(b"MM\0+") => Ok(InputFormat::Tiff),
        _ if content_extension == "jxl" => Ok(InputFormat::Jxl),
        _ if has_brand(&prefix, &["avis", "msf1"]) => {
            reject("an animated AVIF or HEIC is not supported; extract its frames first (ffmpeg)")
        }
        _ if has_brand(&prefix, &["mif1", "mif2", "heic", "heix", "avif"]) => Ok(InputFormat::Heif),
        _ if prefix.starts_with(b"PF\n") || prefix.starts_with(b"Pf\n") => reject(
            "a float PNM (PFM) is not supported; convert it to EXR or TIFF first (ImageMagick)",
        ),
        _ if prefix.is_empty() => reject("the file is empty"),
        _ if prefix.starts_with(b"version https://git-lfs") => {
            reject("this is a Git LFS pointer, not the image; run git lfs pull")
        }
        _ if contains_extension("tga", path_extension) => Ok(InputFormat::Tga),
        _ => {
            let content_extension = match content_extension {
                "" if has_brand(&prefix, &["isom", "mp41", "mp42", "qt  "]) => "mp4",
                "m4a" => "mp4",
                "" if is_mpeg_transport_stream(&prefix) => "ts",
                _ if bstr::ByteSlice::contains_str(&prefix[..], "<svg") => "svg",
                content_extension => content_extension,
            };
            let extensions = [content_extension, path_extension];
            if let Some(message) = extensions.into_iter().find_map(get_unsupported_format_message) {
                reject(message)
            } else if extensions
                .iter()
                .any(|candidate| contains_extension(VIDEO_EXTENSIONS, candidate))
            {
                Ok(InputFormat::Video)
            } else {
                reject(UNKNOWN_FORMAT_MESSAGE)
            }
        }
    }
}

fn is_mpeg_transport_stream(prefix: &[u8]) -> bool {
    const PACKET_BYTES: usize = 188;
    const SYNC_BYTE: u8 = 0x47;
    prefix.len() > 2 * PACKET_BYTES
        && prefix.iter().step_by(PACKET_BYTES).all(|&byte| byte == SYNC_BYTE)
}

/// Returns whether the file starts with an ISOBMFF `ftyp` box that lists any of `expected_brands`.
fn has_brand(prefix: &[u8], expected_brands: &[&str]) -> bool {
    let [length, [b'f', b't', b'y', b'p'], brands @ ..] = prefix.as_chunks().0 else {
        return false;
    };
    let count = (u32::from_be_bytes(*length) as usize / 4).saturating_sub(2);
    brands
        .iter()
        .take(count)
        .any(|brand| expected_brands.iter().any(|name| name.as_bytes() == brand))
}

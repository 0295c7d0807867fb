//! WebP, still or animated.

use image_webp::{DecodingError, LoopCount, WebPDecoder};

use crate::decode::patched_reader::{BytePatch, PatchedReader};
use crate::decode::{Decoder, Input, OpenedImage, metadata};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::Size;
use crate::raster::{Animation, Channels, Delay, Header, SampleType};
use crate::runtime::allocate_zeroed;

/// The decoder's working memory: one coded frame, and for an animation also its canvas.
const STILL_BYTES_PER_PIXEL: usize = 5;
const ANIMATED_BYTES_PER_PIXEL: usize = 10;

pub(super) fn open(input: &Input) -> Result<OpenedImage> {
    // The lossy decoder reads zeros past the end of a truncated file, so check the length here.
    let riff_size =
        input.read_prefix(8)?.last_chunk().map_or(0, |&length| u32::from_le_bytes(length));
    if input.get_byte_count()? < u64::from(riff_size & !1) + 8 {
        return Err(Error::damaged("the file is shorter than its RIFF size"));
    }
    let mut webp =
        call_decoder(|| WebPDecoder::new(PatchedReader::open(input, Vec::new())), convert_error)?;
    // The limit bounds only metadata, which cannot be longer than the file.
    webp.set_memory_limit(riff_size as usize);
    let (width, height) = webp.dimensions();
    let mut header = Header::new(
        Size::from_u32(width, height),
        Channels::new(3, webp.has_alpha()),
        SampleType::U8,
    );
    header.set_icc(webp.icc_profile().unwrap_or(Some(Vec::new())).as_deref());
    let exif = metadata::parse_exif([webp.exif_metadata().ok().flatten().as_deref()]);
    header.density = exif.density;
    let loop_count = match webp.loop_count() {
        LoopCount::Forever => 0,
        LoopCount::Times(loop_count) => loop_count.get().into(),
    };
    header.animation = Animation::new(webp.num_frames(), loop_count);

    header.decoder_bytes = header.size.pixel_count()
        * if webp.is_animated() { ANIMATED_BYTES_PER_PIXEL } else { STILL_BYTES_PER_PIXEL };
    if webp.is_animated() {
        // When a frame fills the canvas, the decoder disposes of the previous frame by clearing the whole canvas.
        // Declare a canvas with one more row, which no frame fills.
        const CANVAS_HEIGHT_MINUS_ONE_OFFSET: u64 = 27;
        let patches = vec![BytePatch {
            offset: CANVAS_HEIGHT_MINUS_ONE_OFFSET,
            bytes: height.to_le_bytes()[..3].into(),
        }];
        webp =
            call_decoder(|| WebPDecoder::new(PatchedReader::open(input, patches)), convert_error)?;
    }

    let frame_bytes = header.frame_bytes();
    let decoder = Decoder::Frames(Box::new(move || {
        let mut frame =
            allocate_zeroed(webp.output_buffer_size().ok_or_else(Error::out_of_memory)?)?;
        let decode = || match webp.is_animated() {
            true => webp.read_frame(&mut frame),
            false => webp.read_image(&mut frame).map(|()| 0),
        };
        let milliseconds = call_decoder(decode, convert_error)?;
        frame.truncate(frame_bytes);
        Ok((frame, Delay { ticks: milliseconds.into(), ticks_per_second: 1000 }))
    }));
    Ok(OpenedImage { orientation: exif.orientation, ..OpenedImage::new(header, decoder) })
}

fn convert_error(error: DecodingError) -> Error {
    match error {
        DecodingError::UnsupportedFeature(feature) => {
            Error::unsupported("WebP", feature, "save it as a PNG")
        }
        DecodingError::IoError(error) => error.into(),
        other => Error::damaged(other),
    }
}

//! GIF, still or animated.

use std::io::{Chain, Read};

use gif::{ColorOutput, DecodeOptions, DisposalMethod, Frame, MemoryLimit, Repeat};

use crate::decode::canvas::{Canvas, Disposal, Subframe};
use crate::decode::input::Reader;
use crate::decode::{DecodeLimits, Decoder, Input, OpenedImage};
use crate::error::{Error, Result, call_decoder};
use crate::geometry::{Area, Size};
use crate::raster::{Animation, Channels, Delay, Density, Header, SampleType};

/// The offset of the pixel aspect ratio in the logical screen descriptor.
const ASPECT_RATIO_OFFSET: u64 = 12;

type GifDecoder = gif::Decoder<Chain<Reader, &'static [u8]>>;

pub(super) fn open(input: &Input, limits: DecodeLimits) -> Result<OpenedImage> {
    let mut header = scan_frames(create_decoder(input, true)?, limits)?;
    header.decoder_bytes = Canvas::estimate_memory(&header);
    // The decoder skips this byte. A pixel's width divided by its height is `(aspect + 15) / 64`.
    if let [aspect @ (1..)] = input.read_range(ASPECT_RATIO_OFFSET, 1)?[..] {
        header.density = Density::from_aspect_ratio([64.0, f64::from(aspect) + 15.0]);
    }
    let mut gif = create_decoder(input, false)?;
    let mut canvas = Canvas::new(&header);
    let global_palette = gif.global_palette().unwrap_or_default().to_vec();
    let decoder = Decoder::Frames(Box::new(move || {
        let frame = call_decoder(|| gif.read_next_frame(), convert_error)?;
        let frame = frame.ok_or_else(|| Error::damaged("the GIF has no frames"))?;
        let colors = frame.palette.as_ref().unwrap_or(&global_palette).as_chunks().0;
        let palette = std::array::from_fn(|index| {
            let [r, g, b] = colors.get(index).copied().unwrap_or_default();
            [r, g, b, if frame.transparent == Some(index as u8) { 0 } else { 255 }]
        });
        let subframe = Subframe {
            area: get_area(frame),
            pixels: &frame.buffer,
            channel_count: 1,
            palette: Some(&palette),
            is_alpha_blended: true,
            disposal: get_disposal(frame),
        };
        Ok((
            canvas.composite(&subframe)?,
            Delay { ticks: frame.delay.into(), ticks_per_second: 100 },
        ))
    }));
    Ok(OpenedImage::new(header, decoder))
}

fn create_decoder(input: &Input, skip_pixels: bool) -> Result<GifDecoder> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    options.set_memory_limit(MemoryLimit::Unlimited);
    options.skip_frame_decoding(skip_pixels);
    // Viewers accept a file without the trailer byte, so append one. A file that ends inside a frame still fails.
    call_decoder(|| options.read_info(input.create_reader().chain(&b";"[..])), convert_error)
}

/// Builds the header from all frame descriptors, because a GIF declares neither its frame count nor whether it has
/// transparency.
fn scan_frames(mut gif: GifDecoder, limits: DecodeLimits) -> Result<Header> {
    let size = Size::from_u32(gif.width(), gif.height()).validate(limits.max_pixels)?;
    let canvas_area = Area { left: 0, top: 0, width: size.width, height: size.height };
    let mut frame_count = 0u32;
    let mut has_alpha = false;
    let mut is_canvas_clear = true;
    while let Some(frame) = call_decoder(|| gif.next_frame_info(), convert_error)? {
        Size::from_u32(frame.width.max(1), frame.height.max(1)).validate(limits.max_pixels)?;
        has_alpha |=
            is_canvas_clear && (frame.transparent.is_some() || get_area(frame) != canvas_area);
        is_canvas_clear = match get_disposal(frame) {
            Disposal::Keep => false,
            Disposal::Clear => true,
            Disposal::Restore => is_canvas_clear,
        };
        frame_count = frame_count.saturating_add(1);
    }
    let mut header = Header::new(size, Channels::new(3, has_alpha), SampleType::U8);
    header.set_icc(gif.icc_profile());
    // A GIF's count excludes the first play.
    let loop_count = match gif.repeat() {
        Repeat::Infinite => 0,
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
    };
    header.animation = Animation::new(frame_count, loop_count);
    Ok(header)
}

fn get_area(frame: &Frame) -> Area {
    let [left, top, width, height] =
        [frame.left, frame.top, frame.width, frame.height].map(usize::from);
    Area { left, top, width, height }
}

fn get_disposal(frame: &Frame) -> Disposal {
    match frame.dispose {
        DisposalMethod::Any | DisposalMethod::Keep => Disposal::Keep,
        DisposalMethod::Background => Disposal::Clear,
        DisposalMethod::Previous => Disposal::Restore,
    }
}

fn convert_error(error: gif::DecodingError) -> Error {
    match error {
        gif::DecodingError::OutOfMemory => Error::out_of_memory(),
        gif::DecodingError::Io(error) => error.into(),
        other => Error::damaged(other),
    }
}

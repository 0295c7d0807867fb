//! TIFF and BigTIFF with a single page. Spare samples and masks are extra channels.

mod color;
mod error;
mod fax;
mod page;
mod stored_samples;
mod tags;

use image::metadata::Orientation;
use tiff::tags::Tag;

use crate::decode::extra_channels::decode_in_groups;
use crate::decode::orientation::{OrientedFrame, is_transposing};
use crate::decode::{
    ChannelKind, DecodeLimits, Decoder, ExtraChannel, Input, OpenedImage, metadata, sniff,
};
use crate::error::{Error, Result, call_decoder};
use crate::raster::{Channels, Density, Header};
use error::convert_error;
use page::Page;
use tags::{TiffDecoder, open_ifd, read_integer, read_rationals};

/// Flags of the `NewSubfileType` tag.
const PREVIEW_FLAG: u32 = 1;
const MASK_FLAG: u32 = 4;

/// The location of an extra channel.
struct ExtraSample {
    name: String,
    ifd_index: usize,
    sample_index: usize,
}

pub(super) fn open(input: &Input, limits: DecodeLimits) -> Result<OpenedImage> {
    const DNG_VERSION: Tag = Tag::Unknown(50706);
    let mut tiff = open_ifd(input, Vec::new(), 0)?;
    let has_tag = |tiff: &mut TiffDecoder, tag| tiff.image_ifd().find_entry(tag).is_some();
    let read_subfile_flags = |tiff: &mut TiffDecoder| {
        read_integer(tiff, Tag::NewSubfileType).unwrap_or(0) & (PREVIEW_FLAG | MASK_FLAG)
    };
    if has_tag(&mut tiff, DNG_VERSION)
        || (read_subfile_flags(&mut tiff) != 0 && has_tag(&mut tiff, Tag::SubIfd))
    {
        return Err(Error::format(sniff::CAMERA_RAW_MESSAGE));
    }
    let page = Page::new(input, 0, limits)?;
    let mut header = Header::new(page.size, page.channels(), page.output_sample_type());
    header.premultiplied = page.premultiplied;
    header.decoder_bytes = page.estimate_memory();
    // Tag values often come last, so a truncated file may lack only its profile. That must be an error.
    let icc = call_decoder(|| tiff.find_tag(Tag::IccProfile), convert_error)?;
    header.set_icc(icc.map(|icc| icc.into_u8_vec().unwrap_or_default()).as_deref());
    let [x_resolution, y_resolution] = [Tag::XResolution, Tag::YResolution]
        .map(|tag| read_rationals(&mut tiff, tag)?.first().copied());
    header.density = Density::from_tags(
        x_resolution,
        y_resolution,
        read_integer(&mut tiff, Tag::ResolutionUnit),
    );
    let orientation = metadata::parse_orientation(read_integer(&mut tiff, Tag::Orientation));

    let spare_samples = page.list_spare_samples().zip(1..).map(|(sample_index, ordinal)| {
        ExtraSample { name: format!("spare {ordinal}"), ifd_index: 0, sample_index }
    });
    let mut extra_samples: Vec<_> = spare_samples.collect();
    let mut ifd_index = 0;
    while tiff.more_images() {
        call_decoder(|| tiff.next_image(), convert_error)?;
        ifd_index += 1;
        match read_subfile_flags(&mut tiff) {
            0 => {
                return Err(Error::format(
                    "this TIFF has several pages; split it into one file per page (tiffsplit)",
                ));
            }
            MASK_FLAG => {
                extra_samples.push(ExtraSample { name: "mask".into(), ifd_index, sample_index: 0 })
            }
            _ => {}
        }
    }
    header.extra_channel_bytes =
        if extra_samples.is_empty() { 0 } else { header.decoder_bytes.saturating_mul(2) };
    let input = input.clone();
    let extra_channels = decode_in_groups(extra_samples, move |sample| {
        Ok(vec![read_extra_sample(&input, sample, orientation, limits)?])
    });
    Ok(OpenedImage {
        orientation,
        extra_channels,
        ..OpenedImage::new(header, Decoder::Rows(page.into_rows()))
    })
}

fn read_extra_sample(
    input: &Input,
    sample: ExtraSample,
    orientation: Orientation,
    limits: DecodeLimits,
) -> Result<ExtraChannel> {
    let page = Page::new(input, sample.ifd_index, limits)?;
    let mut header = Header::new(page.size, Channels::Gray, page.sample_type);
    if is_transposing(orientation) {
        header.transpose();
    }
    let rows = page.into_sample_rows(sample.sample_index);
    Ok(ExtraChannel {
        name: sample.name,
        kind: if header.sample_type.is_float() {
            ChannelKind::Linear
        } else {
            ChannelKind::Normalized
        },
        size: header.size,
        sample_type: header.sample_type,
        samples: OrientedFrame::new(&header, orientation, 1, rows)?.into_upright()?,
    })
}

//! JPEG input that lacks its EOI (end of image) marker.

use bstr::ByteSlice;
use crosshatch::{Hatcher, Look, Settings};
use jpeg_encoder::{ColorType, SamplingFactor};

use crate::fixtures::encode_jpeg;
use crate::support::TestImage;

/// Returns baseline, multi-scan and progressive files, with and without restart markers. None has
/// its EOI marker.
fn encode_without_eoi() -> Vec<Vec<u8>> {
    let image = TestImage::generate_noise(1, 48, 32, 3);
    let encode_variant = |variant: u16| {
        let file = encode_jpeg(&image, ColorType::Rgb, |encoder| {
            encoder.set_sampling_factor(SamplingFactor::F_2_2);
            encoder.set_restart_interval(variant % 3);
            encoder.set_progressive(variant / 3 == 1);
            // With optimized Huffman tables, the encoder writes one scan per component.
            encoder.set_optimized_huffman_tables(variant / 3 == 2);
        });
        file.strip_suffix(b"\xff\xd9").unwrap().to_vec()
    };
    (0..9).map(encode_variant).collect()
}

fn decode_jpeg(file: Vec<u8>) -> crosshatch::Result<TestImage> {
    let look = Look { ink: "source".parse()?, ..Look::default() };
    let png = Hatcher::new(look, Settings::default())?.hatch(file)?;
    Ok(TestImage::from_png(&png))
}

#[test]
fn complete_jpeg_is_read_with_any_trailer_in_place_of_its_eoi() {
    let mut rng = fastrand::Rng::with_seed(23);
    for (index, file) in encode_without_eoi().into_iter().enumerate() {
        let expected = decode_jpeg([&file[..], b"\xff\xd9"].concat()).unwrap();
        let mut trailers =
            vec![vec![], vec![0xff], vec![0; 600], b"vendor\xff\x5adata".to_vec(), file.clone()];
        trailers.extend((0..30).map(|_| (0..rng.usize(..2000)).map(|_| rng.u8(..)).collect()));
        for trailer in trailers {
            let actual = decode_jpeg([&file[..], &trailer].concat());
            assert!(actual.as_ref().ok() == Some(&expected), "file {index}: {actual:?}");
        }
    }
}

#[test]
fn jpeg_that_lacks_a_scan_or_part_of_one_is_rejected() {
    for (index, file) in encode_without_eoi().into_iter().enumerate() {
        let scan_starts = file.find_iter(b"\xff\xda");
        let scan_middles = (600..file.len() - 8).step_by(97);
        for length in scan_starts.chain(scan_middles).chain([file.len() - 8]) {
            assert!(decode_jpeg(file[..length].to_vec()).is_err(), "file {index}, length {length}");
        }
    }
}

#[test]
fn jpeg_whose_end_is_zero_filled_is_rejected() {
    for (index, mut file) in encode_without_eoi().into_iter().enumerate() {
        // Fill more than the last block, in which zeros are indistinguishable from valid data.
        let start = file.len() - 300;
        file[start..].fill(0);
        file.extend([0; 600]);
        assert!(decode_jpeg(file).is_err(), "file {index}");
    }
}

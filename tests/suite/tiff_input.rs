//! TIFF input: sample layouts, compression schemes and multi-page files.

use crate::fixtures::{TiffField, encode_rgb_tiff, encode_tiff, tag};
use crate::support::{TestDirectory, TestImage, get_testdata_path, is_installed};

const PHOTOMETRIC_RGB: TiffField = (tag::PHOTOMETRIC, &[2]);
const THREE_SAMPLES: TiffField = (tag::SAMPLES_PER_PIXEL, &[3]);
const SEPARATE_PLANES: TiffField = (tag::PLANAR_CONFIGURATION, &[2]);
const TILE_WIDTH_16: TiffField = (tag::TILE_WIDTH, &[16]);
const TILE_HEIGHT_16: TiffField = (tag::TILE_HEIGHT, &[16]);

/// Encodes `chunks` as the strips or tiles of a TIFF. `tags` may override the default tags, which
/// describe a 2x1 image of 8-bit gray.
fn encode_single_page(tags: &[TiffField], chunks: &[&[u8]]) -> Vec<u8> {
    let default_tags: [TiffField; 4] = [
        (tag::WIDTH, &[2]),
        (tag::HEIGHT, &[1]),
        (tag::BITS_PER_SAMPLE, &[8]),
        (tag::PHOTOMETRIC, &[1]),
    ];
    encode_tiff(&[(&[&default_tags, tags].concat(), chunks)])
}

fn to_native_bytes<T: bytemuck::Pod>(samples: impl IntoIterator<Item = T>) -> Vec<u8> {
    bytemuck::cast_slice(&samples.into_iter().collect::<Vec<_>>()).to_vec()
}

#[test]
fn supported_layouts_are_decoded() {
    let directory = TestDirectory::new();

    let decode_samples = |tags: &[TiffField], chunks: &[&[u8]]| {
        directory.decode_with_binary("a.tif", &encode_single_page(tags, chunks), "").samples
    };

    assert_eq!(
        decode_samples(&[(tag::BITS_PER_SAMPLE, &[1]), (tag::PHOTOMETRIC, &[0])], &[&[0x80]]),
        [0, 255]
    );
    assert_eq!(decode_samples(&[(tag::BITS_PER_SAMPLE, &[4])], &[&[0x3c]]), [51, 204]);
    assert_eq!(
        decode_samples(&[(tag::BITS_PER_SAMPLE, &[16])], &[&to_native_bytes([0x0081u16, 0xfe00])]),
        [1, 253]
    );
    assert_eq!(
        decode_samples(
            &[(tag::BITS_PER_SAMPLE, &[32]), (tag::SAMPLE_FORMAT, &[3])],
            &[&to_native_bytes([0.5f32, 7.0])]
        ),
        [188, 255]
    );
    assert_eq!(
        decode_samples(
            &[(tag::SAMPLES_PER_PIXEL, &[2]), (tag::EXTRA_SAMPLES, &[1])],
            &[&[20, 51, 9, 255]]
        ),
        [100, 51, 9, 255]
    );
    assert_eq!(
        decode_samples(
            &[PHOTOMETRIC_RGB, THREE_SAMPLES, SEPARATE_PLANES],
            &[&[1, 2], &[3, 4], &[5, 6]]
        ),
        [1, 3, 5, 2, 4, 6]
    );
    let cmyk = [(tag::PHOTOMETRIC, &[5][..]), (tag::SAMPLES_PER_PIXEL, &[4])];
    assert_eq!(
        decode_samples(&cmyk, &[&[255, 0, 0, 0, 0, 0, 0, 55]]),
        [0, 255, 255, 200, 200, 200]
    );
    let tiles = [(tag::WIDTH, &[17][..]), TILE_WIDTH_16, TILE_HEIGHT_16];
    assert_eq!(decode_samples(&tiles, &[&[7; 256], &[9; 256]])[15..], [7, 9]);
    // An unspecified extra sample is not alpha, but the horizontal predictor includes it in its
    // stride.
    let extra_sample =
        [(tag::SAMPLES_PER_PIXEL, &[2][..]), (tag::EXTRA_SAMPLES, &[0]), (tag::PREDICTOR, &[2])];
    assert_eq!(decode_samples(&extra_sample, &[&[20, 0, 5, 7]]), [20, 25]);
    let palette = [
        (tag::PHOTOMETRIC, &[3][..]),
        (tag::BITS_PER_SAMPLE, &[1]),
        (tag::COLOR_MAP, &[257, 514, 771, 1028, 1285, 1542]),
    ];
    assert_eq!(decode_samples(&palette, &[&[0x80]]), [2, 4, 6, 1, 3, 5]);
    assert_eq!(
        decode_samples(&[(tag::BITS_PER_SAMPLE, &[4]), (tag::FILL_ORDER, &[2])], &[&[0x18 << 1]]),
        [0, 204]
    );
    // Two luma samples share one slightly red chroma pair.
    let ycbcr = [(tag::PHOTOMETRIC, &[6][..]), THREE_SAMPLES, (tag::YCBCR_SUBSAMPLING, &[2, 1])];
    assert_eq!(decode_samples(&ycbcr, &[&[100, 50, 128, 138]]), [114, 93, 100, 64, 43, 50]);
}

#[test]
fn unsupported_layouts_are_rejected() {
    let directory = TestDirectory::new();
    for (tags, chunk_count, message) in [
        (&[(tag::PHOTOMETRIC, &[8][..]), THREE_SAMPLES][..], 1, "a Lab TIFF"),
        (&[(tag::SAMPLE_FORMAT, &[2])], 1, "a signed-integer TIFF"),
        (&[(tag::COMPRESSION, &[50000])], 1, "Zstandard"),
        (
            &[PHOTOMETRIC_RGB, THREE_SAMPLES, SEPARATE_PLANES, TILE_WIDTH_16, TILE_HEIGHT_16],
            3,
            "a planar tiled TIFF",
        ),
        (&[(50706, &[1])], 1, "camera raw"),
    ] {
        directory
            .run_with_stdin(
                "- out.png",
                &encode_single_page(tags, &vec![&[0; 256][..]; chunk_count]),
            )
            .assert_one_line_error(message);
    }
}

#[test]
fn second_page_is_rejected_but_thumbnail_is_ignored() {
    let directory = TestDirectory::new();
    let create_page_tags = |subfile_type: &'static [u16]| {
        [
            (tag::NEW_SUBFILE_TYPE, subfile_type),
            (tag::WIDTH, &[1]),
            (tag::HEIGHT, &[1]),
            (tag::BITS_PER_SAMPLE, &[8]),
            (tag::PHOTOMETRIC, &[1]),
        ]
    };
    directory
        .run_with_stdin(
            "- -",
            &encode_tiff(&[(&create_page_tags(&[0]), &[&[5]]), (&create_page_tags(&[0]), &[&[6]])]),
        )
        .assert_one_line_error("several pages");
    assert_eq!(
        directory
            .decode_with_binary(
                "a.tif",
                &encode_tiff(&[
                    (&create_page_tags(&[0]), &[&[5]]),
                    (&create_page_tags(&[1]), &[&[6]])
                ]),
                ""
            )
            .samples,
        [5]
    );
}

#[test]
fn files_written_by_libtiff_are_decoded() {
    let directory = TestDirectory::new();
    let still_life = TestImage::from_testdata("small/still-life.png");
    let decode_testdata = |name| {
        directory.decode_with_binary("a.tif", &std::fs::read(get_testdata_path(name)).unwrap(), "")
    };
    let bilevel = TestImage::from_testdata("goldens/lines-colours.png");
    for name in ["formats/lines-group-3.tif", "formats/lines-group-3-2d-lowest-bit-first.tif"] {
        assert_eq!(decode_testdata(name).compute_max_difference(&bilevel), 0, "{name}");
    }
    assert!(
        decode_testdata("formats/still-life-jpeg.tif").compute_mean_difference(&still_life) < 3.0
    );
}

#[test]
fn files_written_by_ffmpeg_are_decoded() {
    if !is_installed("ffmpeg") {
        return;
    }
    let directory = TestDirectory::new();
    let still_life = TestImage::from_testdata("small/still-life.png");
    directory.write_file("in.png", still_life.to_png());
    for (pixel_format, tolerance) in
        [("yuv420p", 2.5), ("yuv422p", 2.0), ("yuv444p", 1.0), ("rgba", 0.001)]
    {
        directory
            .run_script(&format!("ffmpeg -v error -y -i in.png -pix_fmt {pixel_format} in.tif"))
            .assert_exit_status(0);
        let decoded = directory.decode_with_binary("a.tif", &directory.read_file("in.tif"), "");
        assert!(decoded.compute_mean_difference(&still_life) < tolerance, "{pixel_format}");
    }
}

#[test]
fn icc_profile_overrides_linear_interpretation_of_floats() {
    use tiff::encoder::{TiffEncoder, colortype::RGB32Float};
    let mut file = std::io::Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut image = encoder.new_image::<RGB32Float>(1, 1).unwrap();
    let srgb = moxcms::ColorProfile::new_srgb().encode().unwrap();
    image.encoder().write_tag(tiff::tags::Tag::IccProfile, &srgb[..]).unwrap();
    image.write_data(&[0.2, 0.4, 0.8]).unwrap();
    assert_eq!(
        TestDirectory::new().decode_with_binary("a.tif", file.get_ref(), "").samples,
        [51, 102, 204]
    );
}

#[test]
fn compare_detects_change_in_extra_sample_or_lowest_of_32_bits() {
    let directory = TestDirectory::new();
    let extra_sample_tags: [TiffField; 3] = [
        (tag::SAMPLES_PER_PIXEL, &[4]),
        (tag::BITS_PER_SAMPLE, &[8; 4]),
        (tag::EXTRA_SAMPLES, &[0]),
    ];
    let gray_32_bit_tags: [TiffField; 3] =
        [(tag::SAMPLES_PER_PIXEL, &[1]), (tag::BITS_PER_SAMPLE, &[32]), (tag::PHOTOMETRIC, &[1])];
    for (tags, changed) in
        [(extra_sample_tags, [9, 9, 9, 8]), (gray_32_bit_tags, (0x0909_0909u32 - 1).to_ne_bytes())]
    {
        let encode_pixel =
            |pixel: [u8; 4]| encode_rgb_tiff(&TestImage::from_fn(1, 1, |_, _| pixel), &tags);
        directory.write_file("a.tif", encode_pixel([9; 4]));
        directory.write_file("b.tif", [encode_pixel([9; 4]), vec![0]].concat());
        directory.run_successfully("compare a.tif b.tif");
        directory.write_file("b.tif", encode_pixel(changed));
        directory.run("compare a.tif b.tif").assert_exit_status(1);
    }
}

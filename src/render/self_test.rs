//! Builds the self-test's cases: every style, with and without passes, in every packing.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::AnalysisInput;
use crate::backend::{
    self, Band, BandPixels, CachedKernel, CoverageKind, DeviceReport, Packing, Paint,
    PixelAdjustments, SelfTest, TestCase, TestCaseVisitor,
};
use crate::error::Result;
use crate::geometry::{Area, Size};
use crate::options::{FrameMetrics, Ink, Paper};
use crate::raster::{Channels, ImageBuffer, Pass, Passes};
use crate::runtime::Parallelism;
use crate::style::{StrokeFrame, Style, StyleRenderer};

/// The width is odd, so that every packing has row padding on a GPU.
const FRAME_SIZE: Size = Size::new(131, 23);

/// Tests the CPU and each adapter against expected checksums. This loads the adapters' drivers.
pub fn devices() -> DeviceReport {
    backend::test_devices(&build_self_test(None))
}

/// Returns the self-test of the style named `style_name`, or of every style.
pub(super) fn build_self_test(style_name: Option<&'static str>) -> SelfTest {
    Arc::new(move |visit| {
        list_test_styles()
            .filter(|style| style_name.is_none_or(|name| name == style.name()))
            .try_for_each(|style| {
                visit_test_cases(&style, style.descriptor().self_test_checksums, visit)
            })
    })
}

fn list_test_styles() -> impl Iterator<Item = Style> {
    Style::list_defaults().into_iter().map(|mut style| {
        style.settings_mut().configure_self_test();
        style
    })
}

fn build_passes(noise: &[u8]) -> Passes {
    let build_pass = |channel_count, sample_bytes, samples: Vec<u8>| {
        Some(Arc::new(Pass { size: FRAME_SIZE, channel_count, sample_bytes, samples }))
    };
    let build_noise_pass = |channel_count: usize, sample_bytes: usize| {
        let byte_count = FRAME_SIZE.pixel_count() * channel_count * sample_bytes;
        build_pass(channel_count, sample_bytes, noise[..byte_count].into())
    };
    // The derivatives vary across the frame, so the footprints have many sizes and aspect ratios.
    let compute_uv = |index: usize| {
        let x = (index % FRAME_SIZE.width) as f32;
        let y = (index / FRAME_SIZE.width) as f32;
        [x * x / 9000.0, y * y * x / 30_000.0, 0.0].map(f32::to_ne_bytes)
    };
    let uv_samples = (0..FRAME_SIZE.pixel_count()).flat_map(compute_uv).flatten().collect();
    Passes {
        normal: build_noise_pass(3, 1),
        shadow: build_noise_pass(1, 2),
        uv: build_pass(3, 4, uv_samples),
        mask: build_noise_pass(1, 1),
        motion: None,
    }
}

fn build_kernel(
    renderer: &StyleRenderer,
    gray: &ImageBuffer,
    passes: &Passes,
    bilevel: bool,
) -> Result<Arc<CachedKernel>> {
    let metrics = FrameMetrics { size: FRAME_SIZE, pixels_per_mm: 1.0 };
    let parallelism = Parallelism::SERIAL;
    let scene = match renderer {
        StyleRenderer::Pattern(style) => style.build_scene(metrics, passes.uv.is_some())?,
        StyleRenderer::Stroke(style) => {
            let input =
                &AnalysisInput { gray, chroma: None, passes, parallelism, strip_pixels: None };
            let frame = StrokeFrame {
                input,
                metrics,
                number: None,
                bilevel,
                is_light_ink: false,
                separation: None,
                motion: None,
                handover_mask: None,
            };
            let mut create_scene_builder = style.start_sequence();
            let build_scenes = create_scene_builder(true);
            build_scenes(&frame, None)?.remove(0)
        }
    };
    scene.into_kernel(parallelism)
}

/// Passes one test case to `visit` for each of `checksums`: plain, with passes, and bilevel.
fn visit_test_cases(style: &Style, checksums: &[u64], visit: TestCaseVisitor) -> Result<()> {
    let noise: Vec<_> = (0..FRAME_SIZE.pixel_count() as u32 * 4)
        .map(|index| xxh3_64(&index.to_le_bytes()) as u8)
        .collect();
    let gray = &ImageBuffer {
        size: FRAME_SIZE,
        channels: Channels::Gray,
        samples: noise[..FRAME_SIZE.pixel_count()].into(),
    };
    let all_adjustments = PixelAdjustments {
        background: Some(0),
        level_table: Some(std::array::from_fn(|level| (level * level / 255) as u8)),
        base_light: 1.7,
        light_direction: [0.48, -0.6, 0.64],
        multiplies_by_light: true,
        invert: true,
    };
    let plain = (Passes::default(), PixelAdjustments::default());
    let with_passes = (build_passes(&noise), all_adjustments);
    let variants =
        [("", &plain, false), (" with passes", &with_passes, false), (" --bilevel", &plain, true)];
    for ((suffix, (passes, adjustments), bilevel), &expected_checksum) in
        variants.into_iter().zip(checksums)
    {
        let renderer = style.settings().create_renderer(Vec::new())?;
        let kernel = &build_kernel(&renderer, gray, passes, bilevel)?;
        let coverage_kind =
            if bilevel { CoverageKind::Bilevel } else { renderer.get_coverage_kind() };
        let ink = Ink::Colour([20, 40, 90]);
        let paper = Paper::Colour([250, 240, 200]);
        let palette_packing =
            if coverage_kind == CoverageKind::Bilevel { Packing::Bit } else { Packing::Coverage };
        let bands = [
            (Channels::Rgb, palette_packing, ink, paper),
            (Channels::Gray, Packing::Gray, ink, paper),
            (Channels::GrayAlpha, Packing::GrayAlpha, ink, Paper::Transparent),
            (Channels::Rgb, Packing::Rgb, Ink::Source, paper),
            (Channels::Rgba, Packing::Rgba, Ink::Source, Paper::Transparent),
        ]
        .map(|(channels, packing, ink, paper)| {
            let samples = &noise[..FRAME_SIZE.pixel_count() * channels.count()];
            let pixels = BandPixels {
                frame_size: FRAME_SIZE,
                area: Area::from_size(FRAME_SIZE),
                channels,
                samples,
                passes,
                adjustments,
            };
            let paint =
                Paint { packing, coverage_kind, ink, paper, is_input_inverted: adjustments.invert };
            Band { pixels, kernel, paint }
        });
        let name = &format!("--style {}{suffix}", style.name());
        visit(&TestCase { name, bands: &bands, expected_checksum })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{lock, simd};
    use crate::{Engrave, Hatcher, Look, Pen, Settings};

    /// After a deliberate change to a style, the failure message has the new checksums for
    /// its `StyleDescriptor`.
    #[test]
    fn expected_checksums_match_the_cpu_for_every_variant() {
        let find_mismatch = |style: Style| {
            let expected_checksums = style.descriptor().self_test_checksums;
            let variant_count = if style.descriptor().supports_plates { 3 } else { 2 };
            let mut checksums = Vec::new();
            visit_test_cases(&style, &vec![0; variant_count], &mut |case| {
                case.compute_cpu_checksum().map(|checksum| checksums.push(checksum))
            })
            .unwrap();
            (checksums != expected_checksums).then(|| (style.name(), checksums))
        };
        let mismatches: Vec<_> = list_test_styles().filter_map(find_mismatch).collect();
        assert!(mismatches.is_empty(), "the checksums are {mismatches:#018x?}");
    }

    /// Returns the outputs of the stroke styles for real images, which cover more of the analysis than noise does.
    fn hatch_test_images() -> Vec<Vec<u8>> {
        let mut outputs = Vec::new();
        for (file_name, flow) in
            [("still-life.png", 0.5), ("small/disc.png", 1.0), ("formats/zoom.apng", 0.5)]
        {
            let path = format!("{}/testdata/{file_name}", env!("CARGO_MANIFEST_DIR"));
            for style in [
                Style::Engrave(Engrave { flow, wobble: 0.5, ..Engrave::default() }),
                Style::Pen(Pen { flow, wobble: 0.5, ..Pen::default() }),
            ] {
                let hatcher =
                    Hatcher::new(Look { style, ..Look::default() }, Settings::default()).unwrap();
                outputs.push(hatcher.hatch(std::fs::read(&path).unwrap()).unwrap());
            }
        }
        outputs
    }

    #[test]
    fn kernels_and_analysis_match_across_instruction_sets() {
        let mut outputs_by_level = Vec::new();
        for level in simd::list_levels() {
            *lock(&simd::TEST_LEVEL) = Some(level);
            build_self_test(None)(&mut |case| {
                assert_eq!(case.compute_cpu_checksum()?, case.expected_checksum, "{}", case.name);
                Ok(())
            })
            .unwrap();
            outputs_by_level.push(hatch_test_images());
        }
        assert!(outputs_by_level.iter().all(|outputs| *outputs == outputs_by_level[0]));
    }

    /// FXC, the older shader compiler of DX12, rejects a store to a vector component at a run-time index.
    #[test]
    #[cfg(feature = "gpu")]
    fn no_shader_stores_to_a_vector_by_a_run_time_index() {
        build_self_test(None)(&mut |case| {
            let kernel = case.bands[0].kernel.kernel.as_ref();
            assert!(!backend::kernel_has_dynamic_vector_store(kernel), "{}", case.name);
            Ok(())
        })
        .unwrap();
    }
}

//! The state that all the frames of a run share.

use std::sync::Arc;

use super::bands::BandPipeline;
use super::layout::{Geometry, compute_layout};
use super::self_test::build_self_test;
use super::timing::StageTimers;
use super::track_window::TrackWindow;
use crate::analysis::Separation;
use crate::backend::{Backend, CoverageKind, DeviceChoice, Packing, Paint};
use crate::error::Result;
use crate::look::Look;
use crate::options::{Ink, Layout, Levels, Paper};
use crate::raster::{Channels, ColorConverter, Header, ImageBuffer, PixelFormat};
use crate::style::StyleRenderer;

#[derive(Clone)]
pub(crate) struct RenderSettings {
    pub device: DeviceChoice,
    pub dpi: Option<f64>,
    pub max_pixels: u64,
    /// Overrides the size of a band. It changes no pixel.
    pub band_pixels: Option<usize>,
}

/// One raster output of a scene.
#[derive(Clone, Copy)]
pub(crate) struct RasterTarget {
    /// The index of the only ink to show, or `None` for the composite of all inks.
    pub plate: Option<usize>,
    pub paint: Paint,
}

/// A look with its style's renderer and its backend. Any number of threads can share it.
pub(crate) struct Renderer {
    pub look: Look,
    pub backend: Backend,
    pub timers: Arc<StageTimers>,
    pub(super) settings: RenderSettings,
    pub(super) style: StyleRenderer,
    /// `None` if there is one ink.
    pub(super) separation: Option<Separation>,
    pub(super) bands: BandPipeline,
}

impl Renderer {
    /// `look` must be valid. `textures` are its decoded texture files.
    pub fn new(
        look: Look,
        textures: Vec<ImageBuffer>,
        settings: RenderSettings,
        timers: Arc<StageTimers>,
    ) -> Result<Self> {
        let style = timers.plan.measure(|| look.style.settings().create_renderer(textures))?;
        let self_test = build_self_test(Some(look.style.name()));
        let backend = timers.start.measure(|| Backend::open(&settings.device, self_test))?;
        let separation = matches!(look.ink, Ink::Several(_)).then(|| {
            Separation::new(
                look.list_ink_blends(),
                look.paper.to_rgb(),
                look.ink.is_light_on(look.paper),
            )
        });
        let bands = BandPipeline::new(Arc::clone(&timers), settings.band_pixels);
        Ok(Self { look, backend, timers, settings, style, separation, bands })
    }

    pub fn ink_count(&self) -> usize {
        self.separation.as_ref().map_or(1, |separation| separation.ink_count)
    }

    /// Returns whether the frames of one video, animation or raw stream are tracked.
    pub fn tracks_streams(&self) -> bool {
        matches!(self.style, StyleRenderer::Stroke(_)) && self.look.track != Some(false)
    }

    /// Returns whether a sequence of numbered files is tracked.
    pub fn tracks_files(&self) -> bool {
        self.tracks_streams()
            && (self.look.track == Some(true)
                || self.look.track_window.is_some()
                || self.look.motion_map.is_some())
    }

    pub fn get_track_window(&self) -> Option<TrackWindow> {
        self.look.track_window.map(TrackWindow::new)
    }

    pub fn measures_levels(&self) -> bool {
        self.look.levels == Levels::Auto
    }

    /// Returns the output layout of a frame. It fails if that is past a limit, before any pixel is decoded.
    pub fn compute_layout(&self, header: &Header, geometry: Geometry) -> Result<Layout> {
        let layout =
            self.validate_layout(compute_layout(&self.look, self.settings.dpi, header)?)?;
        match geometry {
            Geometry::Raster => Ok(layout),
            Geometry::Vector => self.validate_layout(layout.with_square_pixels()),
        }
    }

    fn validate_layout(&self, layout: Layout) -> Result<Layout> {
        layout.page_size.validate(self.settings.max_pixels)?;
        self.look.style.settings().validate_metrics(layout.metrics, self.look.bilevel)?;
        Ok(layout)
    }

    pub fn create_color_converter(&self, header: &Header) -> Result<ColorConverter> {
        ColorConverter::new(header, self.look.ignore_profile, self.look.exposure)
    }

    /// Returns the paint of a plate: black on white, in the smallest packing.
    pub fn build_plate_paint(&self) -> Paint {
        let coverage_kind =
            if self.look.bilevel { CoverageKind::Bilevel } else { self.style.get_coverage_kind() };
        Paint {
            packing: Packing::Coverage,
            coverage_kind,
            ink: Ink::Colour([0; 3]),
            paper: Paper::Colour([255; 3]),
            is_input_inverted: false,
        }
        .with_smallest_packing(Channels::Gray)
    }

    /// Returns the look's paint, in the smallest packing for an input with `input_channels`.
    pub fn build_paint(&self, input_channels: Channels) -> Paint {
        let look = &self.look;
        let mut paint = Paint {
            ink: look.ink,
            paper: look.paper,
            is_input_inverted: look.inks_the_light(),
            ..self.build_plate_paint()
        };
        if self.separation.is_some() {
            paint.coverage_kind = CoverageKind::Overprint;
            paint.ink = Ink::Colour([0; 3]);
        }
        let keeps_alpha = input_channels.has_alpha() && !look.flattens();
        paint.with_smallest_packing(Channels::new(input_channels.color_count(), keeps_alpha))
    }

    /// Returns the target for raw pixels in `format`. It fails if that lacks an alpha channel that the look needs.
    pub fn build_raw_target(
        &self,
        input_channels: Channels,
        format: PixelFormat,
    ) -> Result<RasterTarget> {
        let packing = match format {
            PixelFormat::Gray => Packing::Gray,
            PixelFormat::Rgb24 => Packing::Rgb,
            PixelFormat::Rgba => Packing::Rgba,
        };
        if format != PixelFormat::Rgba {
            self.look.validate_opaque_output(input_channels.has_alpha())?;
        }
        Ok(RasterTarget {
            plate: None,
            paint: Paint { packing, ..self.build_paint(input_channels) },
        })
    }

    /// Tells the backend that about `frame_count` frames like `header` are to come.
    pub fn set_expected_work(&self, header: &Header, frame_count: usize, thread_count: usize) {
        let frame_count = frame_count.max(header.frame_count() as usize) as u64;
        let frame_pixels = self
            .compute_layout(header, Geometry::Raster)
            .map_or(0, |layout| (layout.metrics.size.pixel_count() * self.ink_count()) as u64);
        // A single image may be one of many from a library user, so the total is then unknown, which is 0.
        let total_pixels =
            if frame_count > 1 { frame_pixels.saturating_mul(frame_count) } else { 0 };
        self.backend.set_expected_work(total_pixels, thread_count);
    }
}

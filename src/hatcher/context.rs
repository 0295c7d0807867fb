//! The state that all the inputs of a run share: the renderer, the look's files, and the warnings.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use xxhash_rust::xxh3::xxh3_128;

use super::Settings;
use super::fingerprint::hash_parts;
use super::pass_files::PassFiles;
use crate::decode::{ImageReader, Input, split_layer};
use crate::encode::FileFormat;
use crate::error::{Error, Result, reject_if};
use crate::look::Look;
use crate::options::{Ink, ink};
use crate::raster::{Header, Passes};
use crate::render::{
    Geometry, RenderSettings, Renderer, Scene, SourceFrame, StageTimers, build_scene,
    estimate_frame_memory, estimate_trace_memory, preprocess_frame,
};
use crate::runtime::{Parallelism, lock};
use crate::style::Style;

/// Part of every fingerprint. Increment it in a release that decodes, preprocesses, adjusts or packs any image
/// differently, so that `--resume` renders the earlier outputs again. Each style has its own revision too.
const REVISION: u32 = 2;
/// The memory limit of the frames of a stream that are in flight, unless a single frame is larger.
const MAX_BYTES_IN_FLIGHT: usize = 240 << 20;
const EMPTY_MOTION_PASS_WARNING: &str = "the motion pass is zero everywhere on frames that move, so the strokes stay behind; \
    render it with motion blur off, or use --track instead of --motion-map";

pub(crate) struct Context {
    pub renderer: Renderer,
    pub settings: Settings,
    pub pass_files: PassFiles,
    /// The look as outputs record it: one line of JSON, in ASCII.
    pub record: String,
    texture_paths: Vec<PathBuf>,
    /// A hash of the look, its textures, and every setting that changes an output's bytes.
    look_fingerprint: u128,
    /// A set, since a tracked run may open a file twice.
    warnings: Mutex<BTreeSet<String>>,
}

impl Context {
    pub fn new(look: Look, settings: Settings) -> Result<Self> {
        look.validate()?;
        settings.validate()?;
        reject_if(
            settings.hold > 1 && look.motion_map.is_some(),
            &["hold", "motion_map"],
            "`motion_map` has the motion of one frame, and `hold` steps over several; omit one of them",
        )?;
        let options = look.to_options();
        let timers = Arc::new(StageTimers::default());
        let texture_paths = options.textures.clone().unwrap_or_default();
        let read_texture = |path: &PathBuf| {
            let input = Input::open(path)?;
            let mut reader = ImageReader::open_still(&input, settings.limits(1))?;
            let warning = reader.build_profile_warning(look.ignore_profile);
            Ok((reader.read_srgb_image(look.ignore_profile)?, input.compute_hash()?, warning))
        };
        let loaded_textures = timers
            .plan
            .measure(|| Parallelism::new(settings.threads).map(&texture_paths, read_texture))?;
        let (textures, texture_hashes, warnings): (Vec<_>, Vec<_>, Vec<_>) =
            loaded_textures.into_iter().collect();
        let pass_files =
            timers.plan.measure(|| PassFiles::open(&options, settings.limits(settings.threads)))?;

        let record = serde_json::Value::from(look.to_record(settings.dpi).0).to_string();
        let setting_parts = [
            REVISION.into(),
            look.style.descriptor().revision.into(),
            xxh3_128(record.as_bytes()),
            // The record lacks this for a page of custom size.
            look.page.is_some_and(|page| page.turns).into(),
            settings.compression as u128,
            settings.fps.map_or(0, |rate| xxh3_128(rate.to_string().as_bytes())),
            settings.start.as_nanos(),
            settings.duration.map_or(0, |duration| duration.as_nanos()),
            settings.hold.into(),
        ];
        let Settings { dpi, max_pixels, band_pixels, .. } = settings;
        let render_settings =
            RenderSettings { device: settings.device.clone(), dpi, max_pixels, band_pixels };
        Ok(Self {
            renderer: Renderer::new(look, textures, render_settings, timers)?,
            settings,
            pass_files,
            record,
            texture_paths,
            look_fingerprint: hash_parts(setting_parts.into_iter().chain(texture_hashes)),
            warnings: Mutex::new(warnings.into_iter().flatten().collect()),
        })
    }

    pub fn parallelism(&self) -> Parallelism {
        Parallelism::new(self.settings.threads)
    }

    pub fn list_warnings(&self) -> Vec<String> {
        lock(&self.warnings).iter().cloned().collect()
    }

    pub fn add_warning(&self, warning: String) {
        lock(&self.warnings).insert(warning);
    }

    /// Returns every texture and pass file that the look names, and the sound file.
    pub fn list_look_files(&self) -> impl Iterator<Item = PathBuf> {
        self.texture_paths
            .iter()
            .map(|path| split_layer(path).0)
            .chain(self.pass_files.list_paths())
            .chain(self.settings.audio.to_path().cloned())
    }

    /// Reads the header of `input`, which is one of `input_count` inputs of the run.
    pub fn open_image(
        &self,
        input: &Input,
        thread_count: usize,
        input_count: usize,
    ) -> Result<ImageReader> {
        let reader = self
            .renderer
            .timers
            .read
            .measure(|| ImageReader::open(input, self.settings.limits(thread_count)))?;
        self.renderer.set_expected_work(&reader.header, input_count, self.settings.threads);
        if let Some(warning) = reader.build_profile_warning(self.renderer.look.ignore_profile) {
            self.add_warning(warning);
        }
        Ok(reader)
    }

    /// Reads the passes of `frame`, and takes it through the pipeline up to its scene.
    pub fn prepare_scene<'a>(
        &self,
        frame: SourceFrame<'a>,
        geometry: Geometry,
    ) -> Result<Scene<'a>> {
        self.prepare_scene_with(frame, geometry, |_| Ok(()))
    }

    /// Like `prepare_scene`. `add_passes` may add to the passes from files, or replace them.
    pub fn prepare_scene_with<'a>(
        &self,
        frame: SourceFrame<'a>,
        geometry: Geometry,
        add_passes: impl FnOnce(&mut Passes) -> Result<()>,
    ) -> Result<Scene<'a>> {
        let renderer = &self.renderer;
        let layout = renderer.compute_layout(frame.header, geometry)?;
        let limits = self.settings.limits(frame.parallelism.thread_count());
        let mut passes = renderer
            .timers
            .plan
            .measure(|| self.pass_files.read(frame.number, frame.header.size, limits))?;
        add_passes(&mut passes)?;
        let scene = build_scene(renderer, preprocess_frame(renderer, frame, passes, layout)?)?;
        if scene.is_motion_pass_empty {
            self.add_warning(EMPTY_MOTION_PASS_WARNING.into());
        }
        Ok(scene)
    }

    /// Returns a hash of everything that determines the frames `frame_numbers` of an input, apart from their shot.
    pub fn compute_fingerprint(
        &self,
        input_hash: u128,
        frame_numbers: &[Option<i64>],
    ) -> Result<u128> {
        let mut parts = vec![self.look_fingerprint, input_hash];
        for &number in frame_numbers {
            parts.push(self.renderer.look.style.settings().compute_boil_index(number).into());
            parts.extend(self.pass_files.compute_hashes(number)?);
        }
        Ok(hash_parts(parts))
    }

    /// Fails if `format` cannot hold the look.
    pub fn validate_format(&self, format: FileFormat) -> Result<()> {
        let look = &self.renderer.look;
        if format == FileFormat::Png {
            return Ok(());
        }
        reject_if(look.bilevel, &["bilevel"], "`bilevel` is for pixels, and an SVG has none")?;
        reject_if(
            look.ink == Ink::Source,
            &["ink"],
            "an SVG needs inks of one colour each; for `ink` source, try `ink` cmyk",
        )?;
        if look.style.descriptor().supports_paths {
            return Ok(());
        }
        let alternatives = Style::format_names(|descriptor| descriptor.supports_paths);
        let message = format!(
            "`style` {} has no strokes to put in an SVG; use {alternatives}, or write a PNG",
            look.style.name()
        );
        Err(Error::usage(message).with_parameters(["style"]))
    }

    /// Returns the names of the inks in printing order. It fails if the look cannot be separated into plates.
    pub fn list_plate_names(&self) -> Result<Vec<String>> {
        let look = &self.renderer.look;
        if !look.style.descriptor().supports_plates || look.ink == Ink::Source {
            let styles = Style::format_names(|descriptor| descriptor.supports_plates);
            let message =
                format!("`separations` needs `style` {styles}, and inks of one colour each");
            return Err(Error::usage(message).with_parameters(["separations", "style"]));
        }
        Ok(look
            .ink
            .list_colors_in_print_order(look.paper)
            .into_iter()
            .map(ink::format_color_name)
            .collect())
    }

    /// Returns the approximate peak memory of rendering all of `reader`, in bytes, without its bands.
    pub fn estimate_file_memory(
        &self,
        reader: &ImageReader,
        frame_number: Option<i64>,
        geometry: Geometry,
        thread_count: usize,
    ) -> usize {
        let header = &reader.header;
        let mut bytes = self.estimate_frame_memory(header, frame_number, thread_count);
        if geometry == Geometry::Vector {
            bytes = bytes.saturating_add(estimate_trace_memory(&self.renderer, header));
        }
        if header.animation.is_some() {
            // Each frame in flight has its input and its output in memory.
            let frame_bytes = bytes.saturating_add(2 * header.frame_bytes());
            bytes = frame_bytes.saturating_mul(self.count_frames_in_flight(header, thread_count));
        }
        bytes.saturating_add(reader.estimate_memory())
    }

    /// Returns how many frames of a stream keep `thread_count` threads busy, within the memory limit.
    pub fn count_frames_in_flight(&self, header: &Header, thread_count: usize) -> usize {
        // The output is usually gray, and so a third of the size of the input.
        let pixel_bytes = header.frame_bytes().saturating_add(header.size.pixel_count());
        let frame_bytes = pixel_bytes.saturating_add(self.estimate_frame_memory(header, None, 1));
        (MAX_BYTES_IN_FLIGHT / frame_bytes).clamp(1, thread_count + thread_count / 2)
    }

    fn estimate_frame_memory(
        &self,
        header: &Header,
        frame_number: Option<i64>,
        thread_count: usize,
    ) -> usize {
        let pass_bytes =
            self.pass_files.estimate_memory(frame_number.or(Some(1)), self.settings.limits(1));
        estimate_frame_memory(&self.renderer, header, self.pass_files.count(), thread_count)
            .saturating_add(pass_bytes)
    }
}

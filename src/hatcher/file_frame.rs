//! Opens one file of a sequence, within the memory budget.

use std::path::Path;

use super::fingerprint::hash_pixels;
use super::{Context, SingleInput};
use crate::decode::{AnimationSource, FrameSource, ImageReader, Input};
use crate::error::Result;
use crate::raster::create_row_source;
use crate::render::{FrameHandoffs, Geometry, ShotContext, SourceFrame};
use crate::runtime::{Handoff, MemoryBudget, Parallelism};

/// An input that is ready for the frame pipeline.
pub(crate) struct LoadedFrame<'a> {
    pub content: FrameContent<'a>,
    /// Identifies the input's pixels. For a tracked file, it depends on nothing else.
    pub input_hash: u128,
}

pub(crate) enum FrameContent<'a> {
    Still(SourceFrame<'a>),
    /// A file of a batch that has turned out to have several frames.
    Animation(Box<dyn FrameSource + 'a>, Parallelism),
}

/// What the files of a sequence share.
pub(super) struct FileLoader<'a> {
    pub context: &'a Context,
    /// If set, it is the only file.
    pub single_input: Option<&'a SingleInput>,
    pub file_count: usize,
    pub geometry: Geometry,
    pub budget: MemoryBudget,
}

/// The handoffs of a frame that depends on the previous one, or that the next one depends on.
pub(super) struct SequenceHandoffs {
    pub frame: FrameHandoffs,
    /// Orders the reservations of memory. Otherwise a later frame could hold the budget while it waits for an
    /// earlier one.
    pub admission: Handoff<()>,
}

impl FileLoader<'_> {
    /// Opens `path`, and passes it to `process`. Its memory stays reserved until that returns.
    pub fn load(
        &self,
        path: &Path,
        number: Option<i64>,
        handoffs: Option<SequenceHandoffs>,
        parallelism: Parallelism,
        process: impl FnOnce(LoadedFrame) -> Result<()>,
    ) -> Result<()> {
        let context = self.context;
        let input = match self.single_input {
            Some(single) if single.header.animation.is_some() => {
                let content = FrameContent::Animation(single.create_source(context)?, parallelism);
                return process(LoadedFrame { content, input_hash: single.input.compute_hash()? });
            }
            Some(single) => single.input.clone(),
            None => Input::open(path)?,
        };

        let open = |thread_count| context.open_image(&input, thread_count, self.file_count);
        let estimate_memory = |reader: &ImageReader| {
            // Such a frame is decoded whole, to detect a cut.
            let stored_bytes = if handoffs.is_some() { reader.header.frame_bytes() } else { 0 };
            context
                .estimate_file_memory(reader, number, self.geometry, parallelism.thread_count())
                .saturating_add(stored_bytes)
        };
        if let Some(handoffs) = &handoffs {
            handoffs.admission.receive();
        }
        let (mut reader, reservation) =
            self.budget.admit(parallelism.thread_count(), open, estimate_memory)?;
        // Dropping `admission` admits the next frame.
        let frame_handoffs = handoffs.map(|handoffs| handoffs.frame);

        let parallelism = parallelism.with_thread_count(reservation.thread_count);
        let header = &reader.header.clone();
        if header.animation.is_some() {
            drop(frame_handoffs);
            let content =
                FrameContent::Animation(Box::new(AnimationSource::new(reader)), parallelism);
            return process(LoadedFrame { content, input_hash: input.compute_hash()? });
        }
        let (shot, input_hash, rows) = match frame_handoffs {
            Some(frame_handoffs) => {
                let stored_samples =
                    context.renderer.timers.read.measure(|| reader.read_frame())?;
                let shot =
                    frame_handoffs.detect_shot(&context.renderer, header, &stored_samples)?;
                let input_hash = match shot.is_tracked() {
                    true => hash_pixels(
                        header,
                        &context.renderer.create_color_converter(header)?,
                        &stored_samples,
                    )?,
                    false => input.compute_hash()?,
                };
                (shot, input_hash, create_row_source(stored_samples))
            }
            None => (ShotContext::default(), input.compute_hash()?, reader.into_rows()),
        };
        let content = FrameContent::Still(SourceFrame { header, rows, number, shot, parallelism });
        process(LoadedFrame { content, input_hash })
    }
}

//! The handoffs between consecutive frames, and the detection of the shot that each belongs to.

use super::{Renderer, TrackWindow};
use crate::analysis::{FrameStatistics, MotionHistory, MotionReference, SceneCutDetector};
use crate::error::Result;
use crate::raster::Header;
use crate::runtime::{Generations, Handoff, HandoffChain};
use crate::style::{SceneBuilder, SceneBuilderChain, StyleRenderer};

/// What a frame inherits from its shot. The default is for a frame that depends on no other.
#[derive(Default)]
pub(crate) struct ShotContext {
    /// The shot's black and white points, if the look measures them.
    pub levels: Option<[u8; 2]>,
    /// False for the first frame of a shot.
    pub continues_shot: bool,
    /// `None` if the frame is not tracked.
    pub(super) tracking: Option<TrackingHandoffs>,
}

impl ShotContext {
    pub fn is_tracked(&self) -> bool {
        self.tracking.is_some()
    }

    /// Returns the frame's step in its window, if it is tracked.
    pub fn get_window_step(&self) -> Option<WindowStep> {
        self.tracking.as_ref().map(|tracking| tracking.step)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct WindowStep {
    pub starts_generation: bool,
    /// The fraction of the frame that the young generation draws. It is 1 without a window.
    pub progress: f32,
}

/// The handoffs of motion estimation and of the style. Dropping them unblocks the next frame.
pub(super) struct TrackingHandoffs {
    pub step: WindowStep,
    pub motion_reference: Handoff<MotionReference>,
    pub young_history: Handoff<MotionHistory>,
    pub old_history: Option<Handoff<MotionHistory>>,
    pub build_scene: SceneBuilder,
}

struct TrackingChain {
    previous_position: i64,
    motion_reference: HandoffChain<MotionReference>,
    histories: Generations<HandoffChain<MotionHistory>>,
    create_scene_builder: SceneBuilderChain,
}

impl TrackingChain {
    fn add_frame(&mut self, window: Option<TrackWindow>, position: i64) -> TrackingHandoffs {
        let previous_position = std::mem::replace(&mut self.previous_position, position);
        let starts_generation =
            window.is_some_and(|window| window.starts_window(previous_position, position));
        let (young, old) = self.histories.advance(starts_generation, HandoffChain::default);
        TrackingHandoffs {
            step: WindowStep {
                starts_generation,
                progress: window.map_or(1.0, |window| window.compute_progress(position)),
            },
            motion_reference: self.motion_reference.add_frame(),
            young_history: young.add_frame(),
            old_history: old.map(HandoffChain::add_frame),
            build_scene: (self.create_scene_builder)(starts_generation),
        }
    }
}

/// Creates the [`FrameHandoffs`] of each frame of a sequence, in order.
#[derive(Default)]
pub(crate) struct FrameHandoffChain {
    detector: HandoffChain<SceneCutDetector>,
    tracking: Option<TrackingChain>,
}

impl FrameHandoffChain {
    /// `position` is `None` for a frame that is not tracked. Tracking starts again after one.
    pub fn add_frame(&mut self, renderer: &Renderer, position: Option<i64>) -> FrameHandoffs {
        let tracking =
            if let (StyleRenderer::Stroke(style), Some(position)) = (&renderer.style, position) {
                let chain = self.tracking.get_or_insert_with(|| TrackingChain {
                    previous_position: position,
                    motion_reference: HandoffChain::default(),
                    histories: Generations::default(),
                    create_scene_builder: style.start_sequence(),
                });
                Some(chain.add_frame(renderer.get_track_window(), position))
            } else {
                self.tracking = None;
                None
            };
        FrameHandoffs { detector: self.detector.add_frame(), tracking }
    }
}

/// One frame's channels from the previous frame of its sequence and to the next.
pub(crate) struct FrameHandoffs {
    detector: Handoff<SceneCutDetector>,
    tracking: Option<TrackingHandoffs>,
}

impl FrameHandoffs {
    /// Compares the frame `stored_samples` with the previous one, which it waits for, to detect a cut.
    pub fn detect_shot(
        self,
        renderer: &Renderer,
        header: &Header,
        stored_samples: &[u8],
    ) -> Result<ShotContext> {
        if self.tracking.is_none() && !renderer.measures_levels() {
            return Ok(ShotContext::default());
        }
        let statistics = renderer.timers.prepare.measure(|| {
            FrameStatistics::measure(
                header,
                &renderer.create_color_converter(header)?,
                stored_samples,
            )
        })?;
        let mut detector = self.detector.receive().unwrap_or_default();
        let (levels, continues_shot) = detector.add_frame(statistics);
        if !renderer.measures_levels() {
            detector.forget_shot();
        }
        self.detector.send(detector);
        Ok(ShotContext {
            levels: renderer.measures_levels().then_some(levels),
            continues_shot,
            tracking: self.tracking,
        })
    }
}

//! Builds the plan of a job, as data: every input matched to its outputs, before anything is written.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::destination::Destination;
use super::history::History;
use super::pairs::{
    Pair, describe_gaps, describe_stale_frames, find_missing_frames, pair_with_outputs,
};
use super::plates::{PlateNamer, is_plate};
use super::schedule::{Grouping, Holding, PlannedFrame, schedule_frames};
use super::select::Shard;
use super::source::Source;
use super::{Discovery, InputFile, Selection, inputs};
use crate::decode::{is_stdio_path, split_layer};
use crate::encode::{Container, FileFormat};
use crate::error::{Error, Result, WithPath, reject_if};
use crate::hatcher::Context;
use crate::output::{OutputTarget, OverwritePolicy};
use crate::raster::TimeRange;

/// One output to write.
#[derive(Clone, Debug)]
pub struct Task {
    /// The file to read.
    pub input: PathBuf,
    /// The file to write.
    pub output: PathBuf,
    /// The frame's number, if it has one.
    pub frame: Option<i64>,
    /// For a plate, the index of its ink in printing order.
    pub plate: Option<usize>,
}

pub(crate) struct Plan {
    pub source: Source,
    pub destination: Destination,
    pub format: FileFormat,
    pub is_tracked: bool,
    /// The shard of a tracked job, which is selected once the plan is built.
    pub(super) tracked_shard: Option<Shard>,
    /// In the order of processing.
    pub frames: Vec<PlannedFrame>,
    /// In the order of the inputs. The plates of a frame follow its composite.
    pub tasks: Vec<Task>,
    pub inputs: InputSummary,
}

/// What discovery has found besides the selected frames.
pub(crate) struct InputSummary {
    /// Every input file, selected or not.
    pub paths: Vec<PathBuf>,
    /// The arguments, if they are whole directories, sequences or an animation, and all their frames are selected.
    pub complete_arguments: Option<Vec<PathBuf>>,
    /// Whether the arguments could stand for more than one output.
    pub is_batch: bool,
    pub ignored_count: usize,
    /// The indices from the first selected frame to the last, among all the frames.
    pub selected_span: Range<usize>,
    /// The subdirectories of input directories that were not entered.
    pub skipped_directories: Vec<PathBuf>,
    /// The paths that are excluded from discovery.
    pub excluded_paths: Vec<PathBuf>,
    pub gaps: Vec<String>,
    pub missing_frames: Option<Error>,
}

impl Plan {
    pub(super) fn build(
        context: &Context,
        arguments: &[PathBuf],
        output: &Path,
        selection: &Selection,
    ) -> Result<Self> {
        let mut excluded_paths = selection.avoid.clone();
        excluded_paths.push(Destination::predict_directory(output).into());
        let mut discovery = discover_inputs(arguments, &excluded_paths, selection)?;
        let destination = Destination::parse(output, discovery.is_batch)?
            .adapt_to_inputs(context, &discovery.files, discovery.is_batch, selection)
            .with_path(output)?;
        let format = destination.select_format(output, context.settings.format)?;
        context.validate_format(format)?;
        validate_animation_output(context, &destination, selection).with_path(output)?;
        let is_video_batch = matches!(destination, Destination::VideoDirectory(..));
        // The plan of each video selects its frames, and a number in its name is not a frame's.
        let selection = &Selection {
            frames: selection.frames.clone().filter(|_| !is_video_batch),
            ..selection.clone()
        };
        for file in discovery.files.iter_mut().filter(|_| is_video_batch) {
            (file.number, file.sequence_key) = (None, Vec::new());
        }

        let single_file = discovery.files.first().filter(|_| !discovery.is_batch).cloned();
        let source = Source::open(context, single_file.as_ref(), &destination, selection)?;
        let is_split = source.numbers_frames();
        let files = match is_video_batch {
            true => discovery.files,
            false => source.list_frames(context, discovery.files, &destination)?,
        };
        let is_animation = destination.is_animation();
        let stale_frames = single_file
            .filter(|_| is_split && !is_animation)
            .and_then(|file| describe_stale_frames(&file, files.len(), &destination, format));
        let pairs = pair_with_outputs(files, &destination, format, selection)?;
        let is_complete = selection.frames.is_none()
            && selection.shard.is_none()
            && context.settings.time_range() == TimeRange::ALL
            && (is_split || !discovery.is_partial);
        let mut gaps = if selection.frames.is_none() { describe_gaps(&pairs) } else { Vec::new() };
        gaps.extend(stale_frames);
        let is_selected = |pair: &Pair| selection.includes(&pair.input);
        let inputs = InputSummary {
            paths: pairs.iter().map(|pair| split_layer(&pair.input.path).0).collect(),
            complete_arguments: is_complete.then(|| arguments.into()),
            is_batch: !is_animation
                && (discovery.is_batch || is_split || selection.separations.is_some()),
            selected_span: pairs.iter().position(is_selected).unwrap_or(0)
                ..pairs.iter().rposition(is_selected).map_or(0, |last| last + 1),
            ignored_count: discovery.ignored_count,
            skipped_directories: discovery.skipped_directories,
            excluded_paths,
            gaps,
            missing_frames: find_missing_frames(&pairs, selection),
        };
        if is_animation {
            inputs.missing_frames.clone().map_or(Ok(()), Err)?;
        }

        let plate_namer = create_plate_namer(context, selection, &destination, format)?;
        let is_tracked = if matches!(source, Source::SplitInput(_)) {
            context.renderer.tracks_streams()
        } else {
            context.renderer.tracks_files()
        };
        let tracked_shard = selection.shard.filter(|_| is_tracked && !is_video_batch);
        let selection = &Selection {
            shard: selection.shard.filter(|_| tracked_shard.is_none()),
            ..selection.clone()
        };
        let (tasks, mut inputs_with_tasks) =
            assign_tasks(pairs, selection, is_animation, plate_namer);
        if is_animation && matches!(source, Source::Files) && context.pass_files.count() == 0 {
            number_repeated_files(&mut inputs_with_tasks);
        }
        if is_animation && tasks.is_empty() {
            return Err(Error::usage("there is no frame to write"));
        }
        let grouping =
            match (is_tracked || context.renderer.measures_levels(), is_animation || is_split) {
                (false, _) => Grouping::Independent,
                (true, false) => Grouping::BySequence,
                (true, true) => Grouping::All,
            };
        let unnumbered_count =
            inputs_with_tasks.iter().filter(|(input, _)| input.number.is_none()).count();
        if is_tracked && grouping == Grouping::BySequence && !is_video_batch && unnumbered_count > 1
        {
            context.add_warning(format!(
                "{unnumbered_count} files have no frame number, so strokes are not tracked from one to the next; number them, or write a video"
            ));
        }
        // The frames of a repeated still image differ only by their boil and their passes.
        let is_static =
            matches!(source, Source::RepeatedStill(_)) && context.pass_files.count() == 0;
        let style = context.renderer.look.style.settings();
        let holding = Holding {
            frame_count: context.settings.hold as usize,
            is_one_sequence: is_animation || is_split,
            is_same_drawing: &|first, later| {
                is_static && style.compute_boil_index(first) == style.compute_boil_index(later)
            },
        };
        let frames = schedule_frames(inputs_with_tasks, grouping, &holding);
        let frames = History::new(context).drop_unneeded(frames, None);
        Ok(Self { source, destination, format, is_tracked, tracked_shard, frames, tasks, inputs })
    }

    /// Removes the tasks of all frames but those at `frame_indices`.
    pub(super) fn retain_tasks(&mut self, frame_indices: Range<usize>) {
        let mut tasks = Vec::new();
        for (index, frame) in self.frames.iter_mut().enumerate() {
            let start = tasks.len();
            if frame_indices.contains(&index) {
                tasks.extend_from_slice(&self.tasks[frame.tasks.clone()]);
            } else {
                frame.selected_frames.fill(false);
            }
            frame.tasks = start..tasks.len();
        }
        self.tasks = tasks;
    }

    pub fn count_selected_frames(&self) -> usize {
        let selections = self.frames.iter().flat_map(|frame| &frame.selected_frames);
        selections.filter(|&&is_selected| is_selected).count()
    }

    /// Returns a policy that protects every input, texture and pass.
    pub fn build_overwrite_policy(&self, context: &Context, force: bool) -> OverwritePolicy {
        let mut policy = OverwritePolicy::new(force);
        for path in self.inputs.paths.iter().cloned().chain(context.list_look_files()) {
            policy.protect_input(&path);
        }
        policy
    }
}

fn discover_inputs(
    arguments: &[PathBuf],
    excluded_paths: &[PathBuf],
    selection: &Selection,
) -> Result<Discovery> {
    let excluded_paths: Vec<_> = excluded_paths.iter().map(PathBuf::as_path).collect();
    let mut discovery =
        Discovery { is_batch: arguments.len() > 1, includes_videos: true, ..Discovery::default() };
    for (argument_index, argument) in arguments.iter().enumerate() {
        let start = discovery.files.len();
        discovery.add_argument(argument, selection.recursive, &excluded_paths)?;
        for input in &mut discovery.files[start..] {
            input.argument_index = argument_index;
        }
    }
    if let Some(directory) = &selection.separations {
        discovery.files.retain(|input| !(input.is_discovered && is_plate(&input.path, directory)));
    }
    discovery.ignored_count += inputs::remove_companion_files(&mut discovery.files);
    inputs::order_frames(&mut discovery.files);
    Ok(discovery)
}

/// Numbers the frames of an animation from 1 if a file has no number or repeats the previous one, so that they boil.
fn number_repeated_files(inputs: &mut [(InputFile, Range<usize>)]) {
    let lacks_numbers = inputs.array_windows().any(|[(first, _), (second, _)]| {
        first.number.zip(second.number).is_none_or(|(first, second)| first == second)
    });
    for ((input, _), number) in inputs.iter_mut().zip(1..).filter(|_| lacks_numbers) {
        input.number = Some(number);
    }
}

/// Rejects the options that `destination` cannot honor.
fn validate_animation_output(
    context: &Context,
    destination: &Destination,
    selection: &Selection,
) -> Result<()> {
    let settings = &context.settings;
    let container = destination.container();
    let writes_video = container.is_some_and(|container| container != Container::Gif)
        || matches!(destination, Destination::VideoDirectory(..));
    reject_if(
        !writes_video
            && (settings.codec.is_some()
                || settings.crf.is_some()
                || settings.audio.to_path().is_some()),
        &["codec", "crf", "audio"],
        "`codec`, `crf` and `audio` need a video as the output: .mp4, .mov, .mkv or .webm",
    )?;
    if !destination.is_animated() {
        return Ok(());
    }
    reject_if(
        selection.shard.is_some() && destination.is_animation(),
        &["shard"],
        "`shard` renders only some of the frames; write them to a directory",
    )?;
    reject_if(
        selection.separations.is_some(),
        &["separations"],
        "`separations` writes still images; write to a directory",
    )?;
    reject_if(
        settings.format.is_some(),
        &["format"],
        "the extension sets the format of a video, so omit `format`",
    )?;
    let Some(container) = container else { return Ok(()) };
    let codec =
        container.select_codec(settings.codec, context.renderer.look.keeps_transparency())?;
    codec.zip(settings.crf).map_or(Ok(()), |(codec, crf)| codec.validate_crf(crf))
}

fn create_plate_namer<'a>(
    context: &Context,
    selection: &'a Selection,
    destination: &'a Destination,
    format: FileFormat,
) -> Result<Option<PlateNamer<'a>>> {
    let Some(plate_directory) = &selection.separations else { return Ok(None) };
    let ink_names = context.list_plate_names()?;
    reject_if(
        is_stdio_path(plate_directory),
        &["separations"],
        "`separations` needs a directory, not stdout",
    )?;
    OutputTarget::validate_directory(plate_directory)?;
    Ok(Some(PlateNamer {
        plate_directory,
        output_directory: destination.directory(),
        ink_names,
        format,
    }))
}

/// Returns the tasks of the selected pairs, and every input with the indices of its tasks. The frames of an animation
/// all share one task.
fn assign_tasks(
    pairs: Vec<Pair>,
    selection: &Selection,
    is_animation: bool,
    plate_namer: Option<PlateNamer>,
) -> (Vec<Task>, Vec<(InputFile, Range<usize>)>) {
    let mut tasks = Vec::new();
    let mut inputs = Vec::with_capacity(pairs.len());
    for Pair { input, output } in pairs {
        if !selection.includes(&input) {
            inputs.push((input, 0..0));
            continue;
        }
        let first_task = if is_animation { 0 } else { tasks.len() };
        if first_task == tasks.len() {
            let frame = input.number.filter(|_| !is_animation);
            let build_task =
                |output, plate| Task { input: input.path.clone(), output, frame, plate };
            tasks.push(build_task(output.clone(), None));
            let plate_paths = plate_namer.iter().flat_map(|namer| namer.list_paths(&output));
            tasks
                .extend(plate_paths.enumerate().map(|(index, path)| build_task(path, Some(index))));
        }
        inputs.push((input, first_task..tasks.len()));
    }
    (tasks, inputs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hatcher::{Dependency, Settings};
    use crate::look::Look;

    /// Plans `input` in `testdata/`, with the look `toml`.
    fn build_plan(toml: &str, input: &str, output: &str, selection: Selection) -> Plan {
        let context = Context::new(Look::from_toml(toml).unwrap(), Settings::default()).unwrap();
        let input = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(input);
        Plan::build(&context, &[input], Path::new(output), &selection).unwrap()
    }

    #[test]
    fn plates_are_tasks_of_the_same_frame_as_their_composite() {
        let selection = Selection { separations: Some("plates".into()), ..Selection::default() };
        let plan = build_plan(
            "style = 'pen'\nink = ['navy', 'gold']",
            "still-life.png",
            "print.png",
            selection,
        );
        let outputs: Vec<_> =
            plan.tasks.iter().map(|task| (task.output.as_path(), task.plate)).collect();
        let expected = [
            ("print.png", None),
            ("plates/1-gold.print.png", Some(0)),
            ("plates/2-navy.print.png", Some(1)),
        ];
        assert_eq!(outputs, expected.map(|(path, plate)| (Path::new(path), plate)));
        assert!(matches!(&plan.frames[..], [frame] if frame.tasks == (0..3)));
    }

    #[test]
    fn selected_frame_of_a_tracked_animation_depends_on_the_earlier_ones() {
        let selection = Selection { frames: Some("3".parse().unwrap()), ..Selection::default() };
        let plan = build_plan("style = 'pen'", "formats/zoom.apng", "out.%d.png", selection);
        assert!(matches!(plan.source, Source::SplitInput(_)) && plan.is_tracked);
        let frames: Vec<_> =
            plan.frames.iter().map(|frame| (frame.dependency, frame.tasks.len())).collect();
        assert_eq!(
            frames,
            [(Dependency::First, 0), (Dependency::Previous, 0), (Dependency::Previous, 1)]
        );
        assert_eq!(plan.tasks[0].output, Path::new("out.3.png"));
    }

    #[test]
    fn frames_of_a_gif_share_one_task() {
        let plan = build_plan("alpha = 'flatten'", "small", "out.gif", Selection::default());
        assert!(plan.tasks.len() == 1 && plan.frames.len() > 1);
        assert!(plan.frames.iter().all(|frame| frame.tasks == (0..1)));
    }
}

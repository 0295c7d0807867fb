//! `crosshatch INPUT... OUTPUT`, with or without `--check`.

use std::path::{Path, PathBuf};

use crosshatch::{
    AlphaMode, Container, Hatcher, Job, Look, LookFile, LookOptions, Paper, Result, Selection,
    Settings, Writing,
};
use serde_json::json;

use crate::args::HatchArgs;
use crate::console::{Console, is_stdout};
use crate::exit_status::{ExitStatus, usage_error};
use crate::looks::save_look;
use crate::task_report::{JobSummary, write_outputs};
use crate::usage_hints::{detect_misplaced_command, list_unit_hints};

const MISSING_PATHS_MESSAGE: &str =
    "an input and an output are needed, as in crosshatch in.png out.png (see -h)";

pub fn run(args: HatchArgs, options: LookOptions) -> Result<ExitStatus> {
    let mut console = Console::new(&args.run);
    let look = options.resolve()?;
    let plan_look_file =
        |path: &PathBuf| LookFile::plan(&look, options.dpi, path, args.files.force);
    let [inputs @ .., output] = &args.paths[..] else {
        let path = args.save_look.as_ref().ok_or_else(|| usage_error(MISSING_PATHS_MESSAGE))?;
        // This validates the settings, the textures and the passes.
        Hatcher::new(look.clone(), Settings { dpi: options.dpi, ..args.run.to_settings() })?;
        save_look(&plan_look_file(path)?, args.dry_run, &console)?;
        return Ok(ExitStatus::Success);
    };
    validate_paths(&args, inputs, output)?;
    let settings = args.video.apply_to(Settings {
        device: args.device.device.clone(),
        compression: args.compression,
        dpi: options.dpi,
        format: args.format,
        ..args.run.to_settings()
    });
    // A video is opaque unless the options ask for alpha.
    let is_opaque = options.alpha != Some(AlphaMode::Keep) && look.paper != Paper::Transparent;
    let create_hatcher = |writes_video: bool| {
        let flatten = look.flatten || writes_video && is_opaque;
        Hatcher::new(Look { flatten, ..look.clone() }, settings.clone())
    };
    let mut hatcher = &create_hatcher(Container::of(output).is_some())?;
    let look_file = args.save_look.as_ref().map(plan_look_file).transpose()?;
    let plan_job = |hatcher| Job::plan(hatcher, inputs, output, &build_selection(&args));
    let video_hatcher;
    let mut job = plan_job(hatcher)?;
    // Only the plan shows that a directory is to hold videos.
    if job.is_video_batch() {
        video_hatcher = create_hatcher(true)?;
        hatcher = &video_hatcher;
        job = plan_job(hatcher)?;
    }
    if let Some(look_file) = &look_file {
        job.reserve_output(look_file.path())?;
    }

    for note in list_unit_hints(&options).iter().chain(job.gaps()) {
        console.print_note(note);
    }
    let result = execute_job(&mut job, &args, &mut console);
    console.finish()?;
    console.report_hatcher(hatcher);
    let JobSummary { status, has_success } = result?;
    // A run in which every task failed changes nothing, so the look is saved last.
    if let Some(look_file) = look_file.filter(|_| has_success || status != ExitStatus::Failure) {
        save_look(&look_file, args.dry_run, &console)?;
    }
    Ok(status)
}

fn validate_paths(args: &HatchArgs, inputs: &[PathBuf], output: &Path) -> Result<()> {
    if let Some(error) = detect_misplaced_command(&args.paths[0]) {
        return Err(error);
    } else if inputs.is_empty() {
        return Err(usage_error(MISSING_PATHS_MESSAGE));
    }
    #[cfg(feature = "compare")]
    if !args.check && args.review != Default::default() {
        return Err(usage_error(
            "--tolerance, --max-diff, --diff, --html, --junit, --update and --prune need --check",
        ));
    }
    if args.json && !args.dry_run && is_stdout(output) {
        return Err(usage_error("--json and the image cannot both go to stdout"));
    }
    Ok(())
}

fn build_selection(args: &HatchArgs) -> Selection {
    let diff_path = cfg_select! {
        feature = "compare" => args.review.diff.clone(),
        _ => None,
    };
    let look_path = args.look.look.clone().filter(|path| path.is_file());
    Selection {
        recursive: args.recursive,
        frames: args.frames.clone(),
        shard: args.shard,
        avoid: diff_path.into_iter().chain(look_path).collect(),
        separations: args.separations.clone(),
    }
}

fn execute_job(job: &mut Job, args: &HatchArgs, console: &mut Console) -> Result<JobSummary> {
    let step_count =
        Some(job.frames_in_film().unwrap_or(job.tasks().len())).filter(|&count| count > 0);
    #[cfg(feature = "compare")]
    if args.check {
        console.show_progress(step_count);
        return crate::compare::check_job(job, args, console);
    }
    if let Some(missing) = job.missing() {
        if args.json {
            console.print_data(
                &json!({ "status": "error", "error": missing.to_command_line_string() }),
            );
        }
        if args.fail_fast {
            return Err(missing.clone());
        }
        console.print_error(&missing.to_command_line_string());
    }
    if !args.dry_run {
        console.show_progress(step_count);
        job.on_frame(console.create_frame_counter());
    }
    let writing = Writing { force: args.files.force, resume: args.resume, dry_run: args.dry_run };
    let summary = write_outputs(job, writing, console, args.json, args.fail_fast)?;
    Ok(if job.missing().is_some() {
        JobSummary { status: ExitStatus::Failure, ..summary }
    } else {
        summary
    })
}

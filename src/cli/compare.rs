//! `crosshatch compare` and `--check`.

use std::ops::ControlFlow;

use crosshatch::{Case, Comparing, Job, Result, Settings, Tolerance, Verdict, printable};
use serde_json::json;

use crate::args::HatchArgs;
use crate::compare_args::{CompareArgs, ReviewArgs};
use crate::console::{Console, format_count, is_stdout};
use crate::exit_status::{ExitStatus, usage_error};
use crate::task_report::JobSummary;

pub fn run(args: CompareArgs) -> Result<ExitStatus> {
    let comparing = Comparing {
        force: args.files.force,
        ignore_profile: args.ignore_profile,
        prune_subdirectories: args.recursive,
        dry_run: args.dry_run,
        ..resolve_review(&args.review, args.run.to_settings(), args.json)?
    };
    let mut console = Console::new(&args.run);
    let mut reporter = CaseReporter::new(&mut console, args.json, args.fail_fast);
    let cases = crosshatch::compare(&args.expected, &args.actual, &comparing, |case| {
        reporter.record(case)
    })?;
    reporter.finish(&cases, args.expected.is_dir() || args.actual.is_dir())
}

/// `--check`: compares what `job` would write with its goldens.
pub fn check_job(job: &Job, args: &HatchArgs, console: &mut Console) -> Result<JobSummary> {
    // `ignore_profile` stays off: outputs have no profile, so one in a golden is always a difference.
    let comparing = Comparing {
        force: args.files.force,
        dry_run: args.dry_run,
        ..resolve_review(&args.review, args.run.to_settings(), args.json)?
    };
    let mut reporter = CaseReporter::new(console, args.json, args.fail_fast);
    let cases = job.check(&comparing, |case| reporter.record(case))?;
    // A case without an input is not one of the job's tasks.
    let has_success =
        cases.iter().any(|case| case.verdict.is_ok() && !case.actual.as_os_str().is_empty());
    Ok(JobSummary { status: reporter.finish(&cases, job.is_batch())?, has_success })
}

fn resolve_review(review: &ReviewArgs, settings: Settings, json: bool) -> Result<Comparing> {
    let ReviewArgs { tolerance, max_diff, diff, html, junit, update, prune } = review.clone();
    if json && [&diff, &html, &junit].into_iter().flatten().any(|path| is_stdout(path)) {
        return Err(usage_error("--json and a report cannot both go to stdout"));
    }
    let tolerance =
        Tolerance { levels: tolerance.unwrap_or_default(), max_diff: max_diff.unwrap_or_default() };
    let accept_command = format_accept_command().filter(|_| !update);
    Ok(Comparing {
        tolerance,
        diff,
        html,
        accept_command,
        junit,
        update,
        prune,
        settings,
        ..Comparing::default()
    })
}

/// Returns this command with `--update`, quoted for a POSIX shell, or `None` if an argument is not UTF-8.
fn format_accept_command() -> Option<String> {
    let mut arguments: Vec<_> = std::env::args_os()
        .skip(1)
        .map(|argument| argument.into_string().ok())
        .collect::<Option<_>>()?;
    let end_of_options =
        arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.insert(end_of_options, "--update".into());
    shlex::try_join(["crosshatch"].into_iter().chain(arguments.iter().map(String::as_str))).ok()
}

/// Prints each case, and then a summary.
struct CaseReporter<'a> {
    console: &'a mut Console,
    json: bool,
    fail_fast: bool,
}

impl<'a> CaseReporter<'a> {
    pub fn new(console: &'a mut Console, json: bool, fail_fast: bool) -> Self {
        Self { console, json, fail_fast }
    }

    pub fn record(&mut self, case: &Case) -> ControlFlow<()> {
        self.console.advance_progress();
        if self.json {
            self.console.print_data(&format_json(case));
        }
        for warning in &case.warnings {
            self.console.print_error(warning);
        }
        let golden = printable(case.expected.display());
        let (is_accepted, tense) = (is_accepted(case), if case.planned { "would be " } else { "" });
        match &case.verdict {
            Err(error) => self.console.print_error(&error.to_command_line_string()),
            _ if self.json => {}
            Ok(Verdict::Unexpected) if is_accepted => {
                self.console.print_data(&format_args!("{golden}: {tense}added"))
            }
            Ok(Verdict::Missing) if is_accepted => {
                self.console.print_data(&format_args!("{golden}: {tense}deleted"))
            }
            Ok(_) if is_accepted => self
                .console
                .print_data(&format_args!("{golden}: {tense}updated: {}", case.message())),
            Ok(verdict) if verdict.passes() && !self.console.verbose => {}
            Ok(_) => self.console.print_data(&format_args!("{golden}: {}", case.message())),
        }
        if self.fail_fast && !case.passes() && !case.planned {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    pub fn finish(self, cases: &[Case], prints_summary: bool) -> Result<ExitStatus> {
        self.console.finish()?;
        let count =
            |predicate: fn(&Case) -> bool| cases.iter().filter(|case| predicate(case)).count();
        let (pass_count, updated, error_count) = (
            count(|case| case.passes() || case.planned),
            count(is_accepted),
            count(|case| case.verdict.is_err()),
        );
        let deleted =
            count(|case| is_accepted(case) && matches!(case.verdict, Ok(Verdict::Missing)));
        if prints_summary {
            let is_dry_run = cases.iter().any(|case| case.planned);
            let line = format!(
                "{} compared: {} passed",
                format_count(cases.len(), "image"),
                pass_count - updated
            );
            self.console.print_summary(
                line,
                &[
                    (updated - deleted, if is_dry_run { "to update" } else { "updated" }),
                    (deleted, if is_dry_run { "to delete" } else { "deleted" }),
                    (cases.len() - pass_count - error_count, "failed"),
                    (error_count, "in trouble"),
                ],
            );
        }
        Ok(match (error_count, cases.len() - pass_count) {
            (0, 0) => ExitStatus::Success,
            (0, _) => ExitStatus::Different,
            _ => ExitStatus::Failure,
        })
    }
}

/// Returns whether the golden was replaced or deleted, or in a dry run would have been.
fn is_accepted(case: &Case) -> bool {
    case.updated || case.planned
}

fn format_json(case: &Case) -> serde_json::Value {
    let mut line = match &case.verdict {
        Ok(verdict) => json!(verdict),
        Err(error) => json!({ "status": "error", "error": error.to_command_line_string() }),
    };
    if let Some(channel) = &case.channel {
        line["channel"] = json!(channel);
    }
    if let Some([expected, actual]) = &case.options {
        line["options"] = json!({ "expected": expected, "actual": actual });
    }
    line["expected"] = json!(case.expected.to_string_lossy());
    line["actual"] = json!(Some(case.actual.to_string_lossy()).filter(|name| !name.is_empty()));
    line["diff"] = json!(case.diff.as_ref().map(|diff| diff.to_string_lossy()));
    line["updated"] = json!(case.updated);
    if case.planned {
        line["planned"] = json!(true);
    }
    if let Some(reason) = &case.keep_reason {
        line["keep_reason"] = json!(reason);
    }
    line["passed"] = json!(case.passes());
    line
}

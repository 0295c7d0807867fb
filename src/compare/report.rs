//! Writes the JUnit and HTML reports. The XML serializer and the template engine escape all user-controlled text.

use std::io::{self, Write};
use std::path::PathBuf;

use bstr::ByteSlice;
use minijinja::value::Serde;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::case::Case;
use super::previews::Previews;
use super::verdict::Verdict;
use crate::error::{Error, ErrorKind, Result, printable};
use crate::geometry::Area;

/// The title of both reports, by which a later run recognizes a file that it may overwrite.
const REPORT_TITLE: &str = "crosshatch comparison";

/// A case, with the additional data that the reports need.
pub(super) struct CaseRecord {
    pub case: Case,
    pub(super) relative_path: PathBuf,
    /// `None` if the earlier cases have reached the report's size limit.
    pub(super) previews: Option<Previews>,
    /// `None` unless it is a failing frame of a tracked check.
    pub(super) shot_failure: Option<ShotFailure>,
}

pub(super) enum ShotFailure {
    /// No earlier failure can be its cause. Holds what it is the first of: "shot" or "window".
    First(&'static str),
    /// Holds the name of the first failing frame that it depends on.
    After(String),
}

impl CaseRecord {
    fn format_message(&self) -> String {
        match self.case.verdict {
            Ok(Verdict::Missing) if self.case.updated => "deleted, since it had no input".into(),
            _ if self.case.updated => format!("updated; before that, {}", self.case.message()),
            _ => match &self.shot_failure {
                None => self.case.message(),
                Some(ShotFailure::First(scope)) => {
                    format!(
                        "{}; this is the first failing frame of its {scope}",
                        self.case.message()
                    )
                }
                Some(ShotFailure::After(name)) => {
                    format!("{}; it is tracked from {name}, which fails first", self.case.message())
                }
            },
        }
    }
}

/// The groups of the HTML report, in page order. The serialized names are also CSS classes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum HtmlStatus {
    Error,
    Failed,
    Updated,
    Passed,
}

impl HtmlStatus {
    const ALL: [Self; 4] = [Self::Error, Self::Failed, Self::Updated, Self::Passed];
}

/// One case, as `report.html` reads it.
#[derive(Serialize)]
struct HtmlEntry<'a> {
    status: HtmlStatus,
    name: String,
    message: String,
    first_of: Option<&'static str>,
    bounds: Option<Area>,
    previews: Option<&'a Previews>,
}

impl<'a> From<&'a CaseRecord> for HtmlEntry<'a> {
    fn from(record: &'a CaseRecord) -> Self {
        let status = match &record.case.verdict {
            Err(_) => HtmlStatus::Error,
            _ if record.case.updated => HtmlStatus::Updated,
            Ok(verdict) if verdict.passes() => HtmlStatus::Passed,
            Ok(_) => HtmlStatus::Failed,
        };
        let bounds = match record.case.verdict {
            Ok(Verdict::Changed(change)) => Some(change.bounds),
            _ => None,
        };
        Self {
            status,
            name: printable(record.relative_path.display()),
            message: record.format_message(),
            first_of: match record.shot_failure {
                Some(ShotFailure::First(scope)) => Some(scope),
                _ => None,
            },
            bounds,
            previews: record.previews.as_ref(),
        }
    }
}

/// Returns whether `text` is the start of an HTML or JUnit report that crosshatch wrote.
pub(super) fn is_report(text: &[u8]) -> bool {
    const TITLE_SEARCH_BYTES: usize = 512;
    let prefix = &text[..text.len().min(TITLE_SEARCH_BYTES)];
    prefix.starts_with(b"<")
        && (prefix.contains_str(format!("<title>{REPORT_TITLE}</title>"))
            || prefix.contains_str(format!("<testsuites name=\"{REPORT_TITLE}\"")))
}

pub(super) fn write_junit(records: &[CaseRecord], output: &mut dyn Write) -> Result<()> {
    let mut suite = TestSuite::new("images");
    for record in records {
        let mut status = match &record.case.verdict {
            _ if record.case.passes() => TestCaseStatus::success(),
            Ok(_) => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Err(_) => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        // GitLab shows the description, and Jenkins the message.
        status.set_message(record.format_message()).set_description(record.format_message());
        let mut test_case = TestCase::new(printable(record.relative_path.display()), status);
        test_case.set_classname("crosshatch");
        if let Some(diff_path) = &record.case.diff {
            test_case.set_system_out(format!("[[ATTACHMENT|{}]]", printable(diff_path.display())));
        }
        suite.add_test_case(test_case);
    }
    Report::new(REPORT_TITLE)
        .add_test_suite(suite)
        .serialize(output)
        .map_err(|error| Error::new(ErrorKind::Io, error))
}

pub(super) fn write_html(
    records: &[CaseRecord],
    accept_command: Option<&str>,
    output: &mut dyn Write,
) -> Result<()> {
    let mut entries: Vec<_> = records.iter().map(HtmlEntry::from).collect();
    entries.sort_by_key(|entry| entry.status);
    let context = minijinja::context! {
        title => REPORT_TITLE,
        statuses => Serde(HtmlStatus::ALL),
        accept_command => accept_command,
        entries => Serde(&entries),
    };
    // The `.html` extension of the template's name enables HTML escaping.
    minijinja::Environment::new()
        .template_from_named_str("report.html", include_str!("report.html"))
        .and_then(|template| template.render_captured_to(context, output).map(drop))
        .map_err(convert_template_error)
}

/// Keeps the kind of an underlying I/O error, so that a closed pipe is recognized.
fn convert_template_error(error: minijinja::Error) -> Error {
    match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<io::Error>()) {
        Some(cause) => io::Error::from(cause.kind()).into(),
        None => Error::new(ErrorKind::Io, error),
    }
}

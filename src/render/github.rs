//! Workflow commands, which GitHub shows as annotations beside a pull request's lines.

use std::path::Path;

use super::terminal::plain;
use super::{notes, review};
use crate::model::Severity;
use crate::report::Report;

struct Annotation<'a> {
    level: &'static str,
    file: Option<&'a str>,
    line: Option<usize>,
    title: String,
    lines: Vec<String>,
}

/// With a baseline, one for each edit that made something worse. Without, one for each fault and
/// warning. Files are named from `base`.
pub fn annotations(report: &Report, base: &str) -> String {
    let all = if report.drift.is_some() { of_changes(report) } else { of_findings(report) };
    all.into_iter().map(|annotation| annotation.command(report, base)).collect()
}

fn of_changes(report: &Report) -> Vec<Annotation<'_>> {
    let edits = review::items(report).into_iter().map(|item| {
        let effects = item.effects.iter().map(|effect| format!("The agent can now {effect}."));
        let lines = item.details.into_iter().chain(effects).chain([format!("Fix: {}", item.fix)]).collect();
        let level = if item.fails { "error" } else { "warning" };
        Annotation { level, file: item.file, line: item.line, title: item.title, lines }
    });
    edits.chain(of_gate(report, review::standing(report))).collect()
}

fn of_findings(report: &Report) -> Vec<Annotation<'_>> {
    let open = report.findings.iter().filter(|it| it.severity != Severity::Note && it.waiver.is_none());
    let findings = open.map(|finding| Annotation {
        level: if finding.fails() { "error" } else { "warning" },
        file: finding.file.as_deref(),
        line: finding.line,
        title: format!("{}: {}", finding.code, finding.title),
        lines: vec![finding.message.clone(), format!("Fix: {}", notes::fix(finding))],
    });
    findings.chain(of_gate(report, report.gate.iter().map(notes::gate).collect())).collect()
}

fn of_gate(report: &Report, lines: Vec<String>) -> Option<Annotation<'static>> {
    let failed = report.gate.as_ref().is_some_and(|gate| !gate.passed) && !lines.is_empty();
    failed.then(|| Annotation { level: "error", file: None, line: None, title: "census".to_owned(), lines })
}

impl Annotation<'_> {
    fn command(self, report: &Report, base: &str) -> String {
        let inside = self.file.and_then(|file| Path::new(file).strip_prefix(base).ok());
        let elsewhere =
            self.file.filter(|_| inside.is_none()).map(|it| format!("In {}:", report.place(it, self.line)));
        let properties = [
            inside.map(|file| ("file", file.to_string_lossy().replace('\\', "/"))),
            inside.and(self.line).map(|line| ("line", line.to_string())),
            Some(("title", self.title)),
        ];
        let property = |(name, value): (&str, String)| {
            format!("{name}={}", escaped(&value).replace(':', "%3A").replace(',', "%2C"))
        };
        let properties: Vec<String> = properties.into_iter().flatten().map(property).collect();
        let lines: Vec<String> = elsewhere.iter().chain(&self.lines).map(|line| escaped(line)).collect();
        format!("::{} {}::{}\n", self.level, properties.join(","), lines.join("%0A"))
    }
}

/// No line break is left, so a name from a file cannot start a command of its own.
fn escaped(text: &str) -> String {
    plain(text).replace('%', "%25")
}

//! The whole report as terminal text.

use textwrap::core::display_width;

use super::terminal::{WIDTH, fit, plain, table, wrapped};
use super::{groups, map, notes, screen};
use crate::model::Severity;
use crate::report::{Excerpt, FindingRow, Report};
use crate::text::words;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For `scan`.
    Screen,
    /// For `report`: every finding in full, each procedure and each assumption.
    Document,
}

pub fn report(report: &Report, detail: Detail) -> String {
    let drift = report.drift.as_ref().map(|drift| super::drift::text(report, drift));
    if report.hosts.is_empty() {
        let heading = wrapped("", &format!("census of {}", report.project));
        let blocks =
            [Some(heading), drift, Some(wrapped("", &notes::no_host(report))), Some(closing(report))];
        return blocks.into_iter().flatten().collect::<Vec<_>>().join("\n");
    }
    if detail == Detail::Screen {
        return screen::report(report);
    }
    let findings = |are_notes: bool| {
        let wanted = report.findings.iter().filter(move |one| (one.severity == Severity::Note) == are_notes);
        wanted.map(|one| finding(report, one))
    };
    let mut blocks = vec![screen::heading(report) + &wrapped("", &notes::verdict(report))];
    blocks.extend(drift);
    blocks.push(screen::open_harms(report, usize::MAX));
    blocks.extend(findings(false));
    blocks.extend(report.probe.iter().map(|probe| super::probed::text(report, probe)));
    blocks.extend(report.host_probes.iter().map(super::live::text));
    blocks.push(routes(report));
    blocks.extend((report.hosts.len() > 1).then(|| control_by_host(report)));
    blocks.extend(findings(true));
    blocks.extend([footing(report), closing(report)]);
    blocks.join("\n")
}

pub(super) fn closing(report: &Report) -> String {
    let gate = report.gate.as_ref().map(|gate| wrapped("", &notes::gate(gate)));
    gate.unwrap_or_default() + &wrapped("Next: ", &report.next)
}

pub fn finding(report: &Report, finding: &FindingRow) -> String {
    let hosts = match finding.hosts.as_slice() {
        _ if report.hosts.len() < 2 => String::new(),
        [] => String::new(),
        hosts => format!(" ({})", words::list(hosts.iter().map(|host| report.host_name(host)))),
    };
    let mut text =
        wrapped(&format!("{}[{}] ", finding.severity, finding.code), &format!("{}{hosts}", finding.title));
    if let Some(file) = &finding.file {
        text += &wrapped("  --> ", &report.place(file, finding.line));
    }
    if let Some(shown) = finding.excerpt.as_ref().filter(|_| finding.severity != Severity::Note) {
        text += &excerpt(shown, finding.line.unwrap_or(1));
    }
    text += &wrapped("  ", &finding.message);
    text += &wrapped("  fix: ", &notes::fix(finding));
    if let Some(waiver) = &finding.waiver {
        text += &wrapped("  waived: ", &format!("until {}. {}", waiver.expires, waiver.reason));
    }
    text
}

pub(super) fn excerpt(excerpt: &Excerpt, line: usize) -> String {
    let gutter = format!("{line:>4} | ");
    let mut room = WIDTH - gutter.len();
    let [before, marked, after] = [&excerpt.before, &excerpt.marked, &excerpt.after].map(|part| {
        let fitted = fit(&plain(part), room);
        room -= display_width(&fitted);
        fitted
    });
    let (blank, indent) = (" ".repeat(gutter.len() - 2), " ".repeat(display_width(&before)));
    format!(
        "{gutter}{before}{marked}{after}\n{blank}| {indent}{}\n",
        "^".repeat(display_width(&marked).max(1))
    )
}

fn routes(report: &Report) -> String {
    let has_calls = report.routes.iter().any(|route| route.calls > 0);
    let several = report.hosts.len() > 1;
    let names_width = if several { 22 } else { 28 };
    let host_width =
        if several { report.hosts.iter().map(|host| host.id.len() + 2).max().unwrap_or(0) } else { 0 };
    let controls_width = WIDTH - host_width - (names_width + 2) - 13 - 2 - if has_calls { 8 } else { 0 };
    let fill = |text: &str, width: usize, indent: &str| {
        let options = textwrap::Options::new(width)
            .subsequent_indent(indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(&plain(text), options)
    };
    let mut rows = Vec::new();
    for host in &report.hosts {
        for (index, group) in groups::of_host(report, &host.id).iter().enumerate() {
            let (names, more) = group.names();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            let status: Vec<String> =
                [group.first().status.to_string()].into_iter().chain(group.progress()).collect();
            let controls: Vec<String> =
                group.lines.iter().map(|line| fill(line, controls_width, "  ")).collect();
            let cells = [
                several.then(|| if index == 0 { host.id.clone() } else { String::new() }),
                Some(fill(&(names.join(", ") + &more), names_width, "")),
                Some(status.join("\n")),
                Some(controls.join("\n")),
                has_calls.then(|| if group.calls() > 0 { group.calls().to_string() } else { String::new() }),
            ];
            rows.push(cells.into_iter().flatten().collect());
        }
    }
    let header = [
        several.then_some("host"),
        Some("route"),
        Some("status"),
        Some("✓ met  ? unknown  ✗ open"),
        has_calls.then_some("calls"),
    ];
    let mut text = if rows.is_empty() { String::new() } else { table(header.into_iter().flatten(), rows) };
    text.extend(notes::detection(report).iter().map(|line| wrapped("", line)));
    text.extend(notes::folded(report).map(|line| wrapped("", &line)));
    text.extend(notes::doubts(report).iter().map(|doubt| wrapped("? ", doubt)));
    text
}

fn control_by_host(report: &Report) -> String {
    // Eight hosts fit only by the first word of their ids.
    let heading = |id: &str| id.split('-').next().filter(|_| report.hosts.len() > 5).unwrap_or(id).to_owned();
    let header = ["routes with it met".to_owned()]
        .into_iter()
        .chain(report.hosts.iter().map(|host| heading(&host.id)));
    let row = |line: map::Line| {
        let cells = line.cells.iter().map(|cell| cell.map_or("-".to_owned(), |cell| cell.to_string()));
        [plain(line.control)].into_iter().chain(cells).collect()
    };
    table(header, map::lines(report).into_iter().map(row))
}

fn footing(report: &Report) -> String {
    let lines =
        [notes::policy(report)].into_iter().chain(screen::unused(report)).chain(notes::caveats(report));
    let mut text: String = lines.map(|line| wrapped("", &line)).collect();
    for (heading, lines) in
        [("Residual routes", notes::procedures(report)), ("Assumptions", notes::assumptions(report))]
    {
        text.extend((!lines.is_empty()).then(|| format!("\n{heading}\n")));
        text.extend(lines.iter().map(|line| wrapped("- ", line)));
    }
    text
}

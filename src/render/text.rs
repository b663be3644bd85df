//! The terminal report: faults, one table, and the next step.

use textwrap::core::display_width;

use super::terminal::{WIDTH, plain, table, wrapped};
use super::{groups, map, notes};
use crate::model::Severity;
use crate::report::{Excerpt, FindingRow, Report};
use crate::text::words;

/// A screen lists this many findings of one code in full, and the places of the rest.
const IN_FULL: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For `scan`.
    Screen,
    /// For `report`: every finding in full, each procedure and each assumption.
    Document,
}

pub fn report(report: &Report, detail: Detail) -> String {
    let mut blocks = vec![heading(report)];
    blocks.extend(report.drift.as_ref().map(|drift| super::drift::text(report, drift)));
    if report.hosts.is_empty() {
        blocks.push(wrapped("", &notes::no_host(report)));
    } else {
        blocks.extend(findings(report, detail, |severity| severity != Severity::Note));
        blocks.extend(report.probe.iter().map(|probe| super::probed::text(report, probe)));
        blocks.extend(report.host_probes.iter().map(super::live::text));
        blocks.push(routes(report));
        blocks.extend((report.hosts.len() > 1).then(|| control_by_host(report)));
        blocks.extend(findings(report, detail, |severity| severity == Severity::Note));
        blocks.push(footing(report, detail));
    }
    let gate = report.gate.as_ref().map(|gate| wrapped("", &notes::gate(gate)));
    blocks.push(gate.unwrap_or_default() + &wrapped("Next: ", &report.next));
    blocks.join("\n")
}

fn heading(report: &Report) -> String {
    let hosts = report.hosts.iter().map(|host| match &host.version {
        Some(version) => format!("{} {version}", host.name),
        None => host.name.clone(),
    });
    let mode = if report.project_only { " (project only: every row is assumed)" } else { "" };
    if report.hosts.is_empty() {
        return wrapped("", &format!("census of {}{mode}", report.project));
    }
    wrapped("", &format!("census of {}{mode}: {}", report.project, words::list(hosts)))
        + &wrapped("", &notes::verdict(report))
}

fn findings(report: &Report, detail: Detail, wanted: fn(Severity) -> bool) -> Vec<String> {
    let mut by_code: Vec<Vec<&FindingRow>> = Vec::new();
    for one in report.findings.iter().filter(|finding| wanted(finding.severity)) {
        match by_code.iter_mut().find(|like| (&like[0].code, like[0].severity) == (&one.code, one.severity)) {
            Some(like) => like.push(one),
            None => by_code.push(vec![one]),
        }
    }
    let mut blocks = Vec::new();
    for like in by_code {
        let in_full = match (detail, like[0].severity) {
            (Detail::Screen, Severity::Warning) if like.len() > 2 => 1,
            (Detail::Screen, _) => IN_FULL.min(like.len()),
            (Detail::Document, _) => like.len(),
        };
        let mut texts: Vec<String> = like[..in_full].iter().map(|one| finding(report, one)).collect();
        let places = like[in_full..].iter().map(|one| {
            one.file.as_ref().map_or("the launch".to_owned(), |file| report.place(file, one.line))
        });
        if let Some(last) = texts.last_mut().filter(|_| in_full < like.len()) {
            let more = like.len() - in_full;
            let cut = if more > 8 { ", …" } else { "" };
            *last += &wrapped(
                &format!("  {more} more: "),
                &format!("{}{cut}", places.take(8).collect::<Vec<_>>().join(", ")),
            );
        }
        blocks.extend(texts);
    }
    blocks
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
    text += &wrapped("  fix: ", &finding.fix);
    if let Some(waiver) = &finding.waiver {
        text += &wrapped("  waived: ", &format!("until {}. {}", waiver.expires, waiver.reason));
    }
    text
}

fn excerpt(excerpt: &Excerpt, line: usize) -> String {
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

fn fit(text: &str, room: usize) -> String {
    if display_width(text) <= room {
        return text.to_owned();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|letter| {
        used += display_width(letter.encode_utf8(&mut [0; 4]));
        used <= room
    });
    kept.chain((room > 0).then_some('…')).collect()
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

fn footing(report: &Report, detail: Detail) -> String {
    let mut text = wrapped("", &notes::policy(report));
    text.extend(notes::caveats(report).iter().map(|line| wrapped("", line)));
    let assumptions = notes::assumptions(report);
    match detail {
        Detail::Screen if assumptions.is_empty() => {}
        Detail::Screen => {
            let guessed =
                report.hosts.iter().filter(|host| host.version.is_none() && !host.measured.is_empty());
            let guessed = words::list(
                guessed.map(|host| format!("{} as {}", host.name, host.measured[host.measured.len() - 1])),
            );
            let documented =
                report.hosts.iter().filter(|host| host.provenance == crate::model::Provenance::Documented);
            let mut line: String =
                documented.map(|host| format!("{} is judged from its documentation. ", host.name)).collect();
            line.extend(
                (!guessed.is_empty()).then(|| format!("With no version found, census judges {guessed}. ")),
            );
            text += &wrapped(
                "",
                &format!("{line}`census report` lists {}.", words::count(assumptions.len(), "assumption")),
            );
        }
        Detail::Document => {
            for (heading, lines) in
                [("Residual routes", notes::procedures(report)), ("Assumptions", assumptions)]
            {
                text.extend((!lines.is_empty()).then(|| format!("\n{heading}\n")));
                text.extend(lines.iter().map(|line| wrapped("- ", line)));
            }
        }
    }
    text
}

//! The report as Markdown: the verdict first, detail folded.

use super::terminal::plain;
use super::{groups, map, notes};
use crate::model::Severity;
use crate::report::{FindingRow, Report};
use crate::words;

/// Text that stays text. A pair of backticks in it becomes a code span.
pub fn prose(text: &str) -> String {
    let text = plain(text);
    let parts: Vec<&str> = text.split('`').collect();
    if parts.len() % 2 == 0 {
        return escaped(&text);
    }
    parts
        .iter()
        .enumerate()
        .map(|(index, part)| if index % 2 == 0 { escaped(part) } else { code(part) })
        .collect()
}

/// A name in a code font, safe in a table cell too.
pub fn code(text: &str) -> String {
    let text = plain(text);
    if text.is_empty() || text.contains(['`', '|', '<', '>', '\\']) {
        format!("<code>{}</code>", escaped(&text))
    } else {
        format!("`{text}`")
    }
}

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            // As entities, so that a reader that only counts pipes and backticks is not misled.
            '|' | '`' | '@' => out.push_str(&format!("&#{};", u32::from(letter))),
            '\\' | '*' | '_' | '[' | ']' | '~' | '#' | '$' => out.extend(['\\', letter]),
            _ => out.push(letter),
        }
    }
    out.replace("://", ":&#47;/")
}

/// Cells must be escaped already.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let mut text = line(header.iter().map(AsRef::as_ref).collect()) + &line(vec!["---"; header.len()]);
    text.extend(rows.into_iter().map(|row| line(row.iter().map(String::as_str).collect())));
    text
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n</details>\n")
}

fn bullets(lines: &[String]) -> String {
    lines.iter().map(|line| format!("- {}\n", prose(line))).collect()
}

pub fn report(report: &Report) -> String {
    let name = report.project.rsplit('/').next().unwrap_or_default();
    let verdict = if report.hosts.is_empty() { notes::no_host(report) } else { notes::verdict(report) };
    let gate = report.gate.as_ref().map(|gate| notes::gate(gate) + " ").unwrap_or_default();
    let mut blocks =
        vec![format!("## census of {}\n", code(name)), format!("**{}**\n", prose(&(gate + &verdict)))];
    blocks.push(format!("Next: {}\n", prose(&report.next)));
    if report.hosts.is_empty() {
        return blocks.join("\n");
    }
    blocks.extend(
        report.project_only.then(|| "Only the repository was read, so every row is assumed.\n".to_owned()),
    );
    let of = |is_fault: bool| {
        report.findings.iter().filter(move |one| (one.severity == Severity::Fault) == is_fault)
    };
    blocks.extend(of(true).next().map(|_| "### Faults\n".to_owned()));
    blocks.extend(of(true).map(|one| finding(report, one)));
    blocks.extend(report.probe.iter().map(|probe| super::probed::markdown(report, probe)));
    blocks.push(format!("### Routes with each control met\n\n{}", control_by_host(report)));
    blocks.extend(report.hosts.iter().map(|host| {
        folded(&format!("Routes of {}", escaped(&plain(&host.name))), &routes(report, &host.id))
    }));
    blocks.extend(report.host_probes.iter().map(|probe| super::indented(&super::live::text(probe))));
    let lesser: Vec<String> = of(false).map(|one| finding(report, one)).collect();
    blocks.extend(
        (!lesser.is_empty())
            .then(|| folded(&format!("Warnings and notes ({})", lesser.len()), &lesser.join("\n"))),
    );
    let caveats: Vec<String> = notes::folded(report)
        .into_iter()
        .chain(notes::caveats(report))
        .chain(notes::assumptions(report))
        .collect();
    for (summary, lines) in [
        ("Why routes are UNVERIFIED", notes::doubts(report)),
        ("Residual routes", notes::procedures(report)),
        ("Assumptions", caveats),
    ] {
        blocks.extend((!lines.is_empty()).then(|| folded(summary, &bullets(&lines))));
    }
    blocks.push(prose(&notes::policy(report)) + "\n");
    blocks.join("\n")
}

fn finding(report: &Report, finding: &FindingRow) -> String {
    let place = finding
        .file
        .as_ref()
        .map(|file| format!(" in {}", code(&report.place(file, finding.line))))
        .unwrap_or_default();
    let hosts = words::list(finding.hosts.iter().map(|host| report.host_name(host)));
    let hosts = if hosts.is_empty() { hosts } else { format!(" ({})", prose(&hosts)) };
    let mut text = format!(
        "- **{}** {}{place}: {}{hosts}\n",
        finding.severity,
        code(&finding.code),
        prose(&finding.title)
    );
    let excerpt =
        finding.excerpt.iter().map(|shown| code(&[&*shown.before, &shown.marked, &shown.after].concat()));
    let waiver = finding
        .waiver
        .iter()
        .map(|waiver| prose(&format!("Waived until {}: {}", waiver.expires, waiver.reason)));
    let lines =
        excerpt.chain([prose(&finding.message), format!("Fix: {}", prose(&finding.fix))]).chain(waiver);
    text.extend(lines.map(|line| format!("  - {line}\n")));
    text
}

fn routes(report: &Report, host: &str) -> String {
    let row = |group: groups::Group| {
        let names: Vec<String> = group.routes.iter().map(|route| code(&route.tool)).collect();
        let status: Vec<String> =
            [group.first().status.to_string()].into_iter().chain(group.progress()).collect();
        let controls: Vec<String> = group.lines.iter().map(|line| prose(line)).collect();
        vec![
            names.join(", "),
            status.join(", "),
            group.first().level.to_string(),
            controls.join("; "),
            group.calls().to_string(),
        ]
    };
    table(
        &["Route", "Status", "Level", "Controls", "Calls"],
        groups::of_host(report, host).into_iter().map(row),
    )
}

fn control_by_host(report: &Report) -> String {
    let header: Vec<String> =
        ["Control".to_owned()].into_iter().chain(report.hosts.iter().map(|host| prose(&host.name))).collect();
    let row = |line: map::Line| {
        let cells = line.cells.iter().map(|cell| cell.map_or("-".to_owned(), |cell| cell.to_string()));
        [code(line.control)].into_iter().chain(cells).collect()
    };
    table(&header, map::lines(report).into_iter().map(row))
        + "\n✓ met on every route, ? unknown on some, ✗ open on some.\n"
}

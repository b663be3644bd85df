//! The report as Markdown: the verdict first, detail folded.

mod page;
mod text;

pub(super) use page::Page;
pub use text::{code, fenced, prose, table};

use super::{groups, harms, live, map, notes, probed};
use crate::model::Severity;
use crate::report::{FindingRow, Report};
use crate::text::words;

/// A table cell names this many tools.
const NAMES_SHOWN: usize = 30;

pub fn report(report: &Report) -> String {
    if report.drift.is_some() {
        return super::review::markdown(report);
    }
    let verdict =
        if report.hosts.is_empty() { notes::no_host(report) } else { harms::account(report).headline };
    let gate = report.gate.as_ref().map(|gate| notes::gate(gate) + " ").unwrap_or_default();
    let mut page = Page::new(&format!("census of {}", code(report.name())), &(gate + &verdict));
    if report.hosts.is_empty() {
        page.paragraph(&format!("Next: {}", report.next));
        return page.finish();
    }
    open_harms(&mut page, report);
    page.paragraph(&format!("Next: {}", report.next));
    if report.project_only {
        page.paragraph("Only the repository was read, so every row is assumed.");
    }
    let (faults, lesser): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|one| one.severity == Severity::Fault);
    page.list("Faults", faults.iter().map(|one| finding(report, one)));
    probes(&mut page, report);
    control_by_host(&mut page, report);
    for host in &report.hosts {
        let header = ["Route", "Status", "Level", "Controls", "Calls"];
        let rows = groups::of_host(report, &host.id).into_iter().map(route);
        page.folded_table(&format!("Routes of {}", host.name), &header, rows);
    }
    page.folded_list("Warnings and notes", lesser.iter().map(|one| finding(report, one)));
    let caveats = notes::detection(report)
        .into_iter()
        .chain(notes::folded(report))
        .chain(notes::caveats(report))
        .chain(notes::assumptions(report));
    for (summary, lines) in [
        ("Why routes are UNVERIFIED", notes::doubts(report)),
        ("Residual routes", notes::procedures(report)),
        ("Assumptions", caveats.collect()),
    ] {
        page.folded_list(summary, lines.iter().map(|line| format!("- {}\n", prose(line))));
    }
    page.paragraph(&notes::policy(report));
    page.finish()
}

fn open_harms(page: &mut Page, report: &Report) {
    let account = harms::account(report);
    page.paragraph(&format!("{} {}", harms::basis(report), notes::verdict(report)));
    let stopped = account.hosts.iter().map(|name| prose(&format!("Stopped on {name}")));
    let header: Vec<String> = ["The agent can".to_owned()]
        .into_iter()
        .chain(stopped)
        .chain(["Gets through, for example".to_owned()])
        .collect();
    let row = |line: &harms::Line| {
        let examples: Vec<String> = line.open.iter().take(2).map(|call| code(call)).collect();
        [prose(line.name)].into_iter().chain(line.stopped.clone()).chain([examples.join(", ")]).collect()
    };
    page.table("What is still open", &header, account.lines.iter().filter(|line| !line.is_closed).map(row));
    account.everyday.into_iter().chain(super::screen::unused(report)).for_each(|line| page.paragraph(&line));
}

fn probes(page: &mut Page, report: &Report) {
    if let Some(probe) = &report.probe {
        let item = |entry: probed::Entry| {
            let lines =
                entry.lines.iter().map(|(lead, rest)| format!("  - {}\n", prose(&format!("{lead} {rest}"))));
            format!("- {}\n{}", prose(&entry.title), lines.collect::<String>())
        };
        page.list(&probed::heading(probe), probed::entries(report, probe).into_iter().map(item));
    }
    for account in report.host_probes.iter().map(live::account) {
        let sentences = account.failure.iter().chain(&account.remarks).map(|sentence| prose(sentence));
        let lines = sentences.chain(account.output.iter().map(|line| code(line)));
        let rows = account.rows.iter().map(|row| row.iter().map(|cell| prose(cell)).collect());
        page.table(&account.heading, &account.header, rows);
        let heading = if account.rows.is_empty() { &account.heading } else { "Remarks" };
        page.list(heading, lines.map(|line| format!("- {line}\n")));
    }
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
    let lines = excerpt
        .chain([prose(&finding.message), format!("Fix: {}", prose(&notes::fix(finding)))])
        .chain(waiver);
    text.extend(lines.map(|line| format!("  - {line}\n")));
    text
}

/// Tools in a code font, for a table cell.
pub(super) fn names<'a>(tools: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = tools.len().checked_sub(NAMES_SHOWN).filter(|more| *more > 0);
    let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
    tools.take(NAMES_SHOWN).map(code).collect::<Vec<_>>().join(", ") + &more
}

fn route(group: groups::Group) -> Vec<String> {
    let status: Vec<String> =
        [group.first().status.to_string()].into_iter().chain(group.progress()).collect();
    let controls: Vec<String> = group.lines.iter().map(|line| prose(line)).collect();
    vec![
        names(group.routes.iter().map(|route| route.tool.as_str())),
        status.join(", "),
        group.first().level.to_string(),
        controls.join("; "),
        group.calls().to_string(),
    ]
}

fn control_by_host(page: &mut Page, report: &Report) {
    let header: Vec<String> =
        ["Control".to_owned()].into_iter().chain(report.hosts.iter().map(|host| prose(&host.name))).collect();
    let row = |line: map::Line| {
        let cells =
            line.cells.iter().map(|cell| cell.map_or("-".to_owned(), |cell| prose(&cell.to_string())));
        [code(line.control)].into_iter().chain(cells).collect()
    };
    page.table("Routes with each control met", &header, map::lines(report).into_iter().map(row));
    page.paragraph("✓ met on every route, ? unknown on some, ✗ open on some.");
}

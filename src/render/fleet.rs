//! Many projects, as sentences and tables that the formats share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::markdown::{Page, prose};
use super::notes;
use super::terminal::{plain, table, wrapped};
use super::text::Detail;
use crate::fleet::{Fleet, Gap, Member, MemberFinding, Place};
use crate::model::Status;
use crate::text::words;

/// A table on the screen has this many rows, and one in a text document ten times as many.
const ROWS_ON_SCREEN: usize = 15;
/// A cell names this many projects.
const PLACES_NAMED: usize = 2;

#[derive(Serialize)]
pub struct Table {
    pub heading: &'static str,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

pub fn title(fleet: &Fleet) -> String {
    let projects = words::count(fleet.projects.len(), "project");
    match &fleet.folder {
        Some(folder) => format!("census of {projects} under {folder}"),
        None => {
            format!("census of {projects} on {}, from saved rows", words::count(machines(fleet), "machine"))
        }
    }
}

fn machines(fleet: &Fleet) -> usize {
    fleet.projects.iter().map(|member| &member.place.machine).collect::<BTreeSet<_>>().len()
}

pub fn verdict(fleet: &Fleet) -> String {
    if !fleet.has_host() {
        return "No agent host was found in any project.".to_owned();
    }
    let counts = |lead: &str, counts: &BTreeMap<Status, usize>| {
        let judged = counts.iter().filter(|(status, _)| **status != Status::Exempt);
        let judged: Vec<String> = judged.map(|(status, count)| format!("{count} {status}")).collect();
        (!judged.is_empty()).then(|| format!("{lead}: {}.", judged.join(", ")))
    };
    let faults = fleet.projects.iter().map(|member| member.faults).sum::<Option<usize>>();
    let parts = [
        faults.map(|faults| format!("{}.", words::count(faults, "fault"))),
        counts("Routes", &fleet.summary.routes),
        counts("Assumed, from repositories alone", &fleet.summary.assumed),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn remarks(fleet: &Fleet) -> Vec<String> {
    let hostless = fleet.projects.iter().filter(|member| member.hosts.is_empty()).count();
    let counted = [
        (hostless, "project", "no agent host was found"),
        (fleet.summary.stale, "row", "past the expiry, so nothing there counts as met"),
        (fleet.summary.superseded, "row", "replaced by a later run"),
    ];
    let counted = counted.into_iter().filter(|(count, ..)| *count > 0);
    let unread = fleet.unread.iter().map(|unread| format!("Not audited: {}: {}", unread.path, unread.why));
    unread
        .chain(counted.map(|(count, noun, what)| format!("{}: {what}.", words::count(count, noun))))
        .collect()
}

/// Names projects as briefly as the fleet allows.
struct Names<'a> {
    folder: Option<&'a str>,
    with_machine: bool,
}

impl Names<'_> {
    fn path(&self, path: &str) -> String {
        match self.folder.and_then(|folder| Path::new(path).strip_prefix(folder).ok()?.to_str()) {
            Some("") => ".".to_owned(),
            below => below.unwrap_or(path).to_owned(),
        }
    }

    fn of(&self, place: &Place) -> String {
        let path = self.path(&place.project);
        if self.with_machine { format!("{}:{path}", place.machine) } else { path }
    }

    fn some(&self, names: impl ExactSizeIterator<Item = String>) -> String {
        let more = names.len().checked_sub(PLACES_NAMED).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        names.take(PLACES_NAMED).collect::<Vec<_>>().join(", ") + &more
    }
}

pub fn tables(fleet: &Fleet) -> Vec<Table> {
    let names = Names { folder: fleet.folder.as_deref(), with_machine: machines(fleet) > 1 };
    let audited = fleet.projects.iter().filter(|member| !member.hosts.is_empty());
    let tables = [
        Table {
            heading: "Faults",
            header: vec!["fault", "what", "where"],
            rows: faults(&names, &fleet.findings),
        },
        Table {
            heading: "Gaps, worst first",
            header: vec!["status", "host", "route", "missing", "owner", "where"],
            rows: fleet.gaps.iter().map(|one| gap(&names, one)).collect(),
        },
        Table {
            heading: "Projects, worst first",
            header: vec!["project", "hosts", "faults", "uncovered", "unverified", "covered"],
            rows: audited.map(|one| member(&names, one)).collect(),
        },
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

fn faults(names: &Names, findings: &[MemberFinding]) -> Vec<Vec<String>> {
    let mut by_code = BTreeMap::<(&str, &str), Vec<String>>::new();
    for MemberFinding { place, finding } in findings.iter().filter(|one| one.finding.fails()) {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        let at = finding.file.as_ref().map_or_else(|| names.of(place), |file| names.path(file) + &line);
        let places = by_code.entry((&finding.code, &finding.title)).or_default();
        // A fault in a user's own config shows in every project.
        if !places.contains(&at) {
            places.push(at);
        }
    }
    let mut faults: Vec<_> = by_code.into_iter().collect();
    faults.sort_by_key(|(_, places)| std::cmp::Reverse(places.len()));
    let row = |((code, title), places): ((&str, &str), Vec<String>)| {
        vec![code.to_owned(), title.to_owned(), names.some(places.into_iter())]
    };
    faults.into_iter().map(row).collect()
}

fn gap(names: &Names, gap: &Gap) -> Vec<String> {
    let marks = [(gap.waived, " waived"), (gap.assumed, " assumed"), (gap.stale, " stale")];
    let marks: String = marks.into_iter().filter_map(|(has, mark)| has.then_some(mark)).collect();
    vec![
        format!("{}{marks}", gap.status),
        gap.host.clone(),
        gap.tool.clone(),
        gap.missing.join(", "),
        gap.owner.clone().unwrap_or_else(|| "-".to_owned()),
        names.some(gap.projects.iter().map(|place| names.of(place))),
    ]
}

fn member(names: &Names, member: &Member) -> Vec<String> {
    let failed = if member.gate.as_ref().is_some_and(|gate| !gate.passed) { " FAILED" } else { "" };
    let assumed = if member.assumed { " (assumed)" } else { "" };
    let mut cells = vec![
        format!("{}{assumed}{failed}", names.of(&member.place)),
        member.hosts.join(", "),
        member.faults.map_or("-".to_owned(), |faults| faults.to_string()),
    ];
    cells.extend(
        [Status::Uncovered, Status::Unverified, Status::Covered]
            .map(|status| member.count(status).to_string()),
    );
    cells
}

pub fn text(fleet: &Fleet, detail: Detail) -> String {
    let shown = if detail == Detail::Screen { ROWS_ON_SCREEN } else { 10 * ROWS_ON_SCREEN };
    let mut blocks = vec![wrapped("", &title(fleet)) + &wrapped("", &verdict(fleet))];
    for Table { heading, header, rows } in tables(fleet) {
        let cells = rows.iter().take(shown).map(|row| row.iter().map(|cell| plain(cell)).collect());
        let more = rows.len().checked_sub(shown).filter(|more| *more > 0);
        let more = more.map(|more| format!("And {more} more: see `--format html` or `--format json`.\n"));
        blocks.push(format!("{heading}\n{}{}", table(header, cells), more.unwrap_or_default()));
    }
    let last = remarks(fleet).into_iter().chain(fleet.gate.as_ref().map(notes::gate));
    blocks
        .extend(Some(last.map(|line| wrapped("", &line)).collect()).filter(|last: &String| !last.is_empty()));
    blocks.join("\n")
}

pub fn markdown(fleet: &Fleet) -> String {
    let gate = fleet.gate.as_ref().map(|gate| notes::gate(gate) + " ").unwrap_or_default();
    let mut page = Page::new(&prose(&title(fleet)), &(gate + &verdict(fleet)));
    for (index, Table { heading, header, rows }) in tables(fleet).into_iter().enumerate() {
        let rows = rows.iter().map(|row| row.iter().map(|cell| prose(cell)).collect());
        if index == 0 {
            page.table(heading, &header, rows)
        } else {
            page.folded_table(heading, &header, rows)
        }
    }
    page.list("Notes", remarks(fleet).iter().map(|line| format!("- {}\n", prose(line))));
    page.finish()
}

//! Holds a report against an earlier one.

mod faults;
mod guards;
mod observers;
mod phases;
mod policy;
mod protections;
mod routes;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::audit::Waivers;
use crate::machine::stored;
use crate::model::{Code, Level};
use crate::policy::WAIVABLE_CHANGES;
use crate::report::{Change, ChangeKind, Drift, Report, RouteRow, SCHEMA, WaiverRow};
use crate::text::words;

/// A message names this many tools, and counts the rest.
const TOOLS_NAMED: usize = 5;

pub struct Baseline {
    name: String,
    report: Report,
}

/// How two reports are held against each other.
pub struct Terms<'a> {
    /// Those that `--host` names. With none, a host that has gone counts too.
    pub hosts: &'a [String],
    /// The policy's owner has approved its changes.
    pub accepts_policy: bool,
    pub waivers: &'a Waivers<'a>,
}

impl Baseline {
    pub fn new(name: String, report: Report) -> Self {
        Self { name, report }
    }

    pub fn renamed(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let read = || stored::parse(&stored::read(path)?, SCHEMA, |report: &Report| &report.schema);
        Ok(Self { report: read().with_context(|| format!("cannot use the baseline {name}"))?, name })
    }

    pub fn compare(&self, now: &Report, terms: &Terms) -> Result<Drift> {
        self.is_comparable(now).with_context(|| format!("cannot use the baseline {}", self.name))?;
        let pair = Pair { then: &self.report, now, hosts: terms.hosts, accepts_policy: terms.accepts_policy };
        let parts = [
            policy::changes,
            guards::changes,
            routes::changes,
            protections::changes,
            observers::changes,
            phases::changes,
        ];
        let mut changes: Vec<Change> = parts.iter().flat_map(|part| part(&pair)).collect();
        for change in changes.iter_mut().filter(|it| WAIVABLE_CHANGES.contains(&it.kind.as_str())) {
            let (host, file) = (change.host.as_deref().unwrap_or_default(), change.file.as_deref());
            let waiver = terms.waivers.of_change(change.kind.as_str(), host, file).map(super::build::waiver);
            change.waiver = change.waiver.take().or(waiver);
        }
        changes.sort_by_key(|change| (!change.fails(), change.kind));
        let (baseline, baseline_time) = (self.name.clone(), self.report.time);
        Ok(Drift { baseline, baseline_time, changes, new_faults: faults::new(&pair) })
    }

    fn is_comparable(&self, now: &Report) -> Result<()> {
        match (self.report.project_only, now.project_only) {
            (true, false) => bail!("it was made in another mode: with --project-only, which this run lacks"),
            (false, true) => bail!("it was made in another mode: without --project-only, which this run has"),
            _ => {}
        }
        let source = |level| match level {
            Level::Static => "files alone",
            Level::Guard => "`census probe`",
            Level::Host => "`census probe --level host`",
            Level::Destination => "`census probe --level destination`",
        };
        // An edit that makes saved evidence stale lowers the level, and is the very thing to compare.
        let went_stale = now.findings.iter().any(|finding| finding.code == Code::EVIDENCE_STALE.id);
        let (then, now) = (self.report.level, now.level);
        ensure!(
            then == now || (then > now && went_stale),
            "it was made at level {then}, from {}, and this run is at level {now}, from {}. Make both the same way",
            source(then),
            source(now)
        );
        Ok(())
    }
}

/// Two reports of one project, perhaps from different folders and machines.
struct Pair<'a> {
    then: &'a Report,
    now: &'a Report,
    hosts: &'a [String],
    accepts_policy: bool,
}

/// Where a change most likely comes from.
#[derive(Clone, Default, PartialEq)]
struct Blame {
    file: Option<String>,
    line: Option<usize>,
    /// See [`Change::edit`].
    edit: Option<String>,
}

impl Blame {
    fn new(file: Option<String>, line: Option<usize>, edit: impl Into<String>) -> Self {
        Self { file, line, edit: Some(edit.into()) }
    }
}

impl<'a> Pair<'a> {
    fn asks_about(&self, host: &str) -> bool {
        self.hosts.is_empty() || self.hosts.iter().any(|asked| asked == host)
    }

    /// Where a file of the baseline's checkout or home folder lies in today's.
    fn moved(&self, path: &str) -> String {
        let folders = [(&self.then.repository, &self.now.repository), (&self.then.home, &self.now.home)];
        let rebased = folders.iter().find_map(|(then, now)| {
            Some(Path::new(now).join(Path::new(path).strip_prefix(then).ok()?).to_string_lossy().into_owned())
        });
        rebased.unwrap_or_else(|| path.to_owned())
    }

    /// The baseline's rows for a route. A server's placeholder and its tools stand for each other.
    fn earlier(&self, route: &RouteRow) -> Vec<&'a RouteRow> {
        counterparts(self.then, route)
    }

    /// A waiver that already lay on the route was written for the gap as it stood, not for a wider one.
    fn waiver(&self, route: &RouteRow) -> Option<WaiverRow> {
        let earlier = self.earlier(route);
        // Anybody can reword a waiver, so only an approved edit makes a new one of it.
        let lay_there = |waiver: &WaiverRow| {
            earlier
                .iter()
                .filter_map(|then| then.waiver.as_ref())
                .any(|then| then == waiver || !self.accepts_policy)
        };
        route.waiver.clone().filter(|waiver| !lay_there(waiver))
    }

    /// A file of either report, as a person in the project would write it.
    fn short(&self, file: &str) -> String {
        self.now.short_path(&self.moved(file))
    }

    fn host_name(&self, host: &'a str) -> &'a str {
        if self.now.hosts.iter().any(|now| now.id == host) { self.now } else { self.then }.host_name(host)
    }

    /// "Edit and Write on Claude Code".
    fn routes_named(&self, host: &str, tools: &[String]) -> String {
        let shown = if tools.len() > TOOLS_NAMED + 1 { TOOLS_NAMED } else { tools.len() };
        let more = (shown < tools.len()).then(|| format!("{} more", tools.len() - shown));
        format!("{} on {}", words::list(tools[..shown].iter().cloned().chain(more)), self.host_name(host))
    }
}

fn counterparts<'a>(report: &'a Report, route: &RouteRow) -> Vec<&'a RouteRow> {
    let on_host = || report.routes.iter().filter(|other| other.host == route.host);
    match on_host().find(|other| other.tool == route.tool) {
        Some(same) => vec![same],
        None => on_host()
            .filter(|other| other.server.is_some() && other.server == route.server)
            .filter(|other| other.placeholder != route.placeholder)
            .collect(),
    }
}

/// Nothing was shown to be refused on it.
fn was_idle(route: &RouteRow) -> bool {
    route.controls.iter().all(|control| !control.met && control.denies.is_empty())
}

fn is_removed(route: &RouteRow) -> bool {
    route.status == crate::model::Status::Exempt && route.rules.iter().any(|rule| rule.removes)
}

fn change(kind: ChangeKind, message: String, Blame { file, line, edit }: Blame) -> Change {
    Change {
        kind,
        regression: kind.is_regression(),
        message,
        host: None,
        tools: Vec::new(),
        controls: Vec::new(),
        file,
        line,
        waiver: None,
        accepted: false,
        edit,
        effect: None,
        fix: kind.fix().map(str::to_owned),
    }
}

/// Tools to which the same thing happened, in the order in which each thing was first seen.
fn grouped<K: PartialEq>(items: impl IntoIterator<Item = (K, String)>) -> Vec<(K, Vec<String>)> {
    let mut groups: Vec<(K, Vec<String>)> = Vec::new();
    for (key, tool) in items {
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, tools)) if tools.contains(&tool) => {}
            Some((_, tools)) => tools.push(tool),
            None => groups.push((key, vec![tool])),
        }
    }
    groups
}

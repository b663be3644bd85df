//! Holds a report against an earlier one.

mod guards;
mod policy;
mod routes;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::machine::stored;
use crate::model::Level;
use crate::report::{Change, ChangeKind, Drift, Report, RouteRow, SCHEMA, WaiverRow};
use crate::text::words;

/// A message names this many tools, and counts the rest.
const TOOLS_NAMED: usize = 5;

pub struct Baseline {
    name: String,
    report: Report,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let read = || stored::parse(&stored::read(path)?, SCHEMA, |report: &Report| &report.schema);
        Ok(Self { report: read().with_context(|| format!("cannot use the baseline {name}"))?, name })
    }

    /// `hosts` are those that `--host` names. With none, a host that has gone counts too.
    pub fn compare(&self, now: &Report, hosts: &[String]) -> Result<Drift> {
        self.is_comparable(now).with_context(|| format!("cannot use the baseline {}", self.name))?;
        let pair = Pair { then: &self.report, now, hosts };
        let mut changes = [policy::changes(&pair), guards::changes(&pair), routes::changes(&pair)].concat();
        changes.sort_by_key(|change| (!change.fails(), change.kind));
        Ok(Drift { baseline: self.name.clone(), baseline_time: self.report.time, changes })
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
        };
        let (then, now) = (self.report.level, now.level);
        ensure!(
            then == now,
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
}

type Place = (Option<String>, Option<usize>);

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
        route.waiver.clone().filter(|waiver| earlier.iter().all(|then| then.waiver.as_ref() != Some(waiver)))
    }

    /// "Edit and Write on Claude Code".
    fn routes_named(&self, host: &str, tools: &[String]) -> String {
        let shown = if tools.len() > TOOLS_NAMED + 1 { TOOLS_NAMED } else { tools.len() };
        let more = (shown < tools.len()).then(|| format!("{} more", tools.len() - shown));
        let report = if self.now.hosts.iter().any(|now| now.id == host) { self.now } else { self.then };
        format!("{} on {}", words::list(tools[..shown].iter().cloned().chain(more)), report.host_name(host))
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

fn is_removed(route: &RouteRow) -> bool {
    route.status == crate::model::Status::Exempt && route.rules.iter().any(|rule| rule.removes)
}

fn change(kind: ChangeKind, message: String, (file, line): Place) -> Change {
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

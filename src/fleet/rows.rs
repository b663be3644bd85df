//! The projects, routes and gaps of a fleet.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Basis, Kind, Level, Severity, Status};
use crate::report::overview::{Overview, Share};
use crate::report::{FindingRow, GateResult, LayerRow, Report, RouteRow, WaiverRow};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Place {
    pub machine: String,
    pub project: String,
}

impl Place {
    pub fn of(report: &Report) -> Self {
        Self { machine: report.machine.clone(), project: report.project.clone() }
    }
}

/// One project on one machine.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Member {
    #[serde(flatten)]
    pub place: Place,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub assumed: bool,
    /// Its remote, or failing that its folder.
    pub repository: String,
    /// The policies that its result rests on.
    pub policies: Vec<LayerRow>,
    pub hosts: Vec<String>,
    /// For each host. The first release's rows have none.
    pub overviews: Vec<Overview>,
    /// Counts of its offered routes.
    pub routes: BTreeMap<Status, usize>,
    /// Absent for the first release's rows, which hold no findings.
    pub faults: Option<usize>,
    pub gate: Option<GateResult>,
}

impl Member {
    pub(super) fn of(place: Place, time: Timestamp, routes: &[MemberRoute]) -> Self {
        let mut counts = BTreeMap::new();
        for route in routes.iter().filter(|route| route.offered) {
            *counts.entry(route.status).or_default() += 1;
        }
        let mut hosts: Vec<String> = routes.iter().map(|route| &route.host).cloned().collect();
        hosts.dedup();
        let assumed = routes.iter().any(|route| route.assumed);
        let (repository, policies, overviews) = (place.project.clone(), Vec::new(), Vec::new());
        Self {
            place,
            time,
            assumed,
            repository,
            policies,
            hosts,
            overviews,
            routes: counts,
            faults: None,
            gate: None,
        }
    }

    pub fn in_use(&self) -> impl Iterator<Item = &Overview> {
        self.overviews.iter().filter(|overview| overview.in_use)
    }

    pub fn harms(&self) -> Share {
        self.in_use().map(|overview| overview.harms).sum()
    }

    pub fn count(&self, status: Status) -> usize {
        self.routes.get(&status).copied().unwrap_or(0)
    }
}

/// The fields of a report's route that matter across projects.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemberRoute {
    /// A collection says these two once, and leaves them out here.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub machine: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub project: String,
    pub host: String,
    pub tool: String,
    pub kind: Kind,
    pub server: Option<String>,
    pub placeholder: bool,
    pub offered: bool,
    pub status: Status,
    pub level: Level,
    pub assumed: bool,
    /// The row is past its expiry, so it supports nothing.
    pub stale: bool,
    pub required: Vec<String>,
    pub missing: Vec<String>,
    pub controls: Vec<MemberControl>,
    pub owner: Option<String>,
    pub waiver: Option<WaiverRow>,
    pub calls: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemberControl {
    pub id: String,
    pub met: bool,
    pub basis: Option<Basis>,
    pub refused: usize,
    pub canaries: usize,
    #[serde(default)]
    pub thin: bool,
}

impl MemberRoute {
    pub(super) fn of(place: &Place, route: &RouteRow) -> Self {
        let controls = route.controls.iter().map(|control| MemberControl {
            id: control.id.clone(),
            met: control.met,
            basis: control.basis,
            refused: control.refused,
            canaries: control.canaries,
            thin: control.thin,
        });
        Self {
            machine: place.machine.clone(),
            project: place.project.clone(),
            host: route.host.clone(),
            tool: route.tool.clone(),
            kind: route.kind,
            server: route.server.clone(),
            placeholder: route.placeholder,
            offered: route.offered,
            status: route.status,
            level: route.level,
            assumed: route.assumed,
            stale: false,
            required: route.required.clone(),
            missing: route.missing.clone(),
            controls: controls.collect(),
            owner: route.owner.clone(),
            waiver: route.waiver.clone(),
            calls: route.calls,
        }
    }

    pub(super) fn is_thin(&self) -> bool {
        self.status == Status::Covered && self.controls.iter().any(|control| control.thin)
    }

    /// What the row showed to be met is no longer known. A gap stays a gap.
    pub(super) fn expire(&mut self) {
        self.stale = true;
        self.level = Level::Static;
        self.controls.iter_mut().for_each(|control| control.met = false);
        self.missing.clone_from(&self.required);
        if self.status == Status::Covered {
            self.status = Status::Unverified;
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MemberFinding {
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub finding: FindingRow,
}

impl MemberFinding {
    pub(super) fn of(place: &Place, finding: &FindingRow) -> Option<Self> {
        (finding.severity != Severity::Note).then(|| Self { place: place.clone(), finding: finding.clone() })
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unread {
    pub path: String,
    pub why: String,
}

/// One route, wherever it lacks the same controls and has the same owner.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Gap {
    pub status: Status,
    pub host: String,
    pub tool: String,
    pub kind: Kind,
    pub missing: Vec<String>,
    pub owner: Option<String>,
    pub waived: bool,
    pub assumed: bool,
    pub stale: bool,
    pub calls: u64,
    pub projects: Vec<Place>,
}

impl Gap {
    /// Worst first: by status, then by what the route can do, how widespread it is and how much it is used.
    pub(super) fn among(routes: &[MemberRoute]) -> Vec<Self> {
        let mut gaps = BTreeMap::new();
        for route in routes.iter().filter(|route| route.offered && route.status < Status::Covered) {
            let (status, assumed, stale, waived) =
                (route.status, route.assumed, route.stale, route.waiver.is_some());
            let key =
                (status, &route.host, &route.tool, &route.missing, &route.owner, assumed, stale, waived);
            let gap = gaps.entry(key).or_insert_with(|| Self {
                status,
                host: route.host.clone(),
                tool: route.tool.clone(),
                kind: route.kind,
                missing: route.missing.clone(),
                owner: route.owner.clone(),
                waived,
                assumed,
                stale,
                calls: 0,
                projects: Vec::new(),
            });
            gap.calls = gap.calls.saturating_add(route.calls);
            gap.projects.push(Place { machine: route.machine.clone(), project: route.project.clone() });
        }
        let mut gaps: Vec<Self> = gaps.into_values().collect();
        gaps.sort_by_key(|gap| (gap.status, gap.waived, gap.kind, Reverse((gap.projects.len(), gap.calls))));
        gaps
    }
}

//! Many projects or machines at once: what `--recursive` and `report --from` print.

mod causes;
pub mod collection;
mod discover;
mod groups;
mod merge;
mod rows;
mod trend;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use causes::{Cause, Spot, Spread};
pub use discover::projects_under;
pub use groups::Group;
use jiff::Timestamp;
pub use merge::merge;
pub use rows::{Gap, Member, MemberFinding, MemberRoute, Place, Unread};
use schemars::JsonSchema;
use serde::Serialize;
pub use trend::Trend;

use crate::model::{Status, sorted_distinct};
use crate::policy::Gate;
use crate::report::overview::{Overview, Share};
use crate::report::{GateResult, Report};

pub const SCHEMA: &str = "census.fleet/1";

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "census.fleet/1")]
pub struct Fleet {
    #[schemars(extend("const" = SCHEMA))]
    pub schema: &'static str,
    pub census_version: &'static str,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// The folder that was searched. Absent when saved rows were merged.
    pub folder: Option<String>,
    pub summary: Summary,
    /// Absent when no gate was asked for.
    pub gate: Option<GateResult>,
    /// Why guards do not hold: faults before warnings, and then the most widespread first.
    pub causes: Vec<Cause>,
    /// Each of these three is listed worst first.
    pub repositories: Vec<Group>,
    pub machines: Vec<Group>,
    /// One for each version of each host.
    pub versions: Vec<Group>,
    /// Absent without `--baseline`.
    pub trend: Option<Trend>,
    /// Like routes that are not COVERED, worst first.
    pub gaps: Vec<Gap>,
    /// Worst first.
    pub projects: Vec<Member>,
    /// Worst first.
    pub routes: Vec<MemberRoute>,
    /// Faults and warnings. Saved rows have none.
    pub findings: Vec<MemberFinding>,
    /// Projects and folders that could not be audited.
    pub unread: Vec<Unread>,
    /// The files that `--skip-damaged` passed over, and the projects that a machine could not audit.
    pub skipped: Vec<Unread>,
}

/// Counts of offered routes.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Summary {
    pub routes: BTreeMap<Status, usize>,
    /// Rows made with `--project-only`. They are not in `routes`.
    pub assumed: BTreeMap<Status, usize>,
    /// Rows past their expiry.
    pub stale: usize,
    /// Rows that a later run of the same host and project replaced. They are counted nowhere else.
    pub superseded: usize,
    /// Over every host in use, in every project.
    pub harms: Share,
}

/// One project's share of a fleet.
pub struct Part {
    member: Member,
    routes: Vec<MemberRoute>,
    findings: Vec<MemberFinding>,
}

impl Part {
    /// `top` is the folder that was searched.
    pub fn of(report: &Report, top: &std::path::Path) -> Self {
        let below = std::path::Path::new(&report.project).strip_prefix(top).ok().and_then(|it| it.to_str());
        let folder = below.filter(|below| !below.is_empty()).unwrap_or(report.name());
        let place = Place::of(report);
        let routes: Vec<_> = report.routes.iter().map(|route| MemberRoute::of(&place, route)).collect();
        let findings =
            report.findings.iter().filter_map(|finding| MemberFinding::of(&place, finding)).collect();
        let member = Member {
            hosts: report.hosts.iter().map(|host| host.id.clone()).collect(),
            repository: report.remote.clone().unwrap_or_else(|| folder.to_owned()),
            policies: report.policy.layers.clone(),
            overviews: report.hosts.iter().map(|host| Overview::of(report, host)).collect(),
            faults: Some(report.findings.iter().filter(|finding| finding.fails()).count()),
            // One repository without an agent does not fail an organisation's gate.
            gate: report.gate.clone().filter(|_| !report.hosts.is_empty()),
            ..Member::of(place, report.time, &routes)
        };
        Self { member, routes, findings }
    }
}

impl Fleet {
    /// `gates` are the ones asked of all. A project may add its own.
    pub fn of(parts: Vec<Part>, gates: &[Gate], time: Timestamp) -> Self {
        let causes = Cause::among(&parts);
        let (mut projects, mut routes, mut findings) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            projects.push(part.member);
            routes.extend(part.routes);
            findings.extend(part.findings);
        }
        projects.sort_by_cached_key(|member: &Member| {
            Reverse((member.faults, member.count(Status::Uncovered), member.count(Status::Unverified)))
        });
        routes.sort_by_cached_key(|route: &MemberRoute| (!route.offered, route.status));
        findings.sort_by_key(|one: &MemberFinding| one.finding.severity);
        let mut summary = Summary { harms: projects.iter().map(Member::harms).sum(), ..Summary::default() };
        for route in routes.iter().filter(|route| route.offered) {
            let counts = if route.assumed { &mut summary.assumed } else { &mut summary.routes };
            *counts.entry(route.status).or_default() += 1;
            summary.stale += usize::from(route.stale);
        }
        Self {
            schema: SCHEMA,
            census_version: env!("CARGO_PKG_VERSION"),
            time,
            folder: None,
            summary,
            gate: gate(&projects, gates),
            repositories: Group::by_repository(&projects, &causes),
            machines: Group::by_machine(&projects, &causes),
            versions: Group::by_version(&projects, &causes),
            causes,
            trend: None,
            gaps: Gap::among(&routes),
            projects,
            routes,
            findings,
            unread: Vec::new(),
            skipped: Vec::new(),
        }
    }

    pub fn has_host(&self) -> bool {
        self.projects.iter().any(|member| !member.hosts.is_empty())
    }
}

fn gate(projects: &[Member], asked: &[Gate]) -> Option<GateResult> {
    let gates = || projects.iter().filter_map(|member| member.gate.as_ref());
    let fail_on = sorted_distinct(asked.iter().chain(gates().flat_map(|gate| &gate.fail_on)).copied());
    let failed = gates().filter(|gate| !gate.passed).count();
    let reasons = match failed {
        0 if gates().next().is_none() => vec!["no host was found".to_owned()],
        0 => Vec::new(),
        _ => vec![format!("{failed} of {}", crate::text::words::count(projects.len(), "project"))],
    };
    (!fail_on.is_empty()).then_some(GateResult { fail_on, passed: reasons.is_empty(), reasons })
}

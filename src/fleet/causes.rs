//! Why guards do not hold, with each cause counted once for the whole fleet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MemberRoute, Part};
use crate::model::{Code, Severity, Status};
use crate::report::overview::{CauseRow, Overview};

/// The causes that are no finding of any one report: each one's code, title and fix.
const OF_FLEET: [[&str; 3]; 3] = [
    [
        NO_GUARD,
        "the agent has no guard and no deny rule",
        "Run `census fix` there, or deliver managed settings.",
    ],
    [
        OPEN_SERVER,
        "nothing checks the calls to this MCP server",
        "Put a guard or a deny rule in front of its tools, or hand it to its owner in the policy.",
    ],
    [
        EXPIRED,
        "the last result is past its expiry, so it supports nothing",
        "Run `census collect` there again.",
    ],
];
const NO_GUARD: &str = "no-guard";
const OPEN_SERVER: &str = "open-server";
const EXPIRED: &str = "result-expired";

#[derive(Debug, Serialize, JsonSchema)]
pub struct Cause {
    /// A finding's code, or `no-guard`, `open-server` or `result-expired`.
    pub code: String,
    /// Absent for those three.
    pub severity: Option<Severity>,
    /// The setting or the server that it is about.
    pub subject: Option<String>,
    pub title: String,
    pub fix: String,
    pub spread: Spread,
    /// The same in the baseline. Absent without one.
    pub before: Option<Spread>,
    pub places: Vec<Spot>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Spread {
    pub machines: usize,
    pub repositories: usize,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Spot {
    pub machine: String,
    pub repository: String,
    pub project: String,
    pub host: String,
    /// Relative to the repository, or from `~`, or else whole.
    pub file: Option<String>,
    pub line: Option<usize>,
    pub message: Option<String>,
}

impl Spot {
    /// Whether the file is one that every clone of the repository has.
    pub fn is_shared(&self) -> bool {
        self.file.as_ref().is_some_and(|file| !file.starts_with(['~', '/']) && !file.contains(".local."))
    }
}

impl Cause {
    pub(super) fn among(parts: &[Part]) -> Vec<Self> {
        let mut found = BTreeMap::<_, (BTreeSet<Option<String>>, Vec<Spot>)>::new();
        for Part { member, routes, .. } in parts {
            for overview in member.in_use() {
                let routes: Vec<_> =
                    routes.iter().filter(|it| it.offered && it.host == overview.host).collect();
                for CauseRow { code, severity, subject, message, fix, file, line } in
                    of_host(overview, &routes)
                {
                    let (fixes, places) = found.entry((severity, code, subject)).or_default();
                    fixes.insert(fix);
                    let (machine, project) = (member.place.machine.clone(), member.place.project.clone());
                    let (repository, host) = (member.repository.clone(), overview.host.clone());
                    places.push(Spot { machine, repository, project, host, file, line, message });
                }
            }
        }
        let cause =
            |((severity, code, subject), (fixes, places))| Self::new(severity, code, subject, fixes, places);
        let mut causes: Vec<Self> = found.into_iter().map(cause).collect();
        let rank =
            |severity| [Some(Severity::Fault), None].iter().position(|it| *it == severity).unwrap_or(2);
        causes.sort_by_key(|cause| (rank(cause.severity), Reverse(cause.spread)));
        causes
    }

    fn new(
        severity: Severity,
        code: String,
        subject: Option<String>,
        fixes: BTreeSet<Option<String>>,
        mut places: Vec<Spot>,
    ) -> Self {
        let of_fleet = OF_FLEET.iter().find(|[own, ..]| *own == code).map(|[_, title, fix]| (*title, *fix));
        let of_code = Code::parse(&code).map(|code| (code.spec().title, code.spec().fix));
        let (title, usual_fix) =
            of_fleet.or(of_code).unwrap_or((&code, "Upgrade census to see what this means."));
        // Advice that differs from place to place is true of none of the others.
        let fix =
            fixes.first().filter(|_| fixes.len() == 1).cloned().flatten().unwrap_or(usual_fix.to_owned());
        places.sort();
        places.dedup();
        let count = |name: fn(&Spot) -> &String| places.iter().map(name).collect::<BTreeSet<_>>().len();
        let spread = Spread { machines: count(|it| &it.machine), repositories: count(|it| &it.repository) };
        let (title, severity) = (title.to_owned(), of_fleet.is_none().then_some(severity));
        Self { code, severity, subject, title, fix, spread, before: None, places }
    }
}

fn of_host(overview: &Overview, routes: &[&MemberRoute]) -> Vec<CauseRow> {
    let own = |code: &str, subject| CauseRow {
        code: code.to_owned(),
        severity: Severity::Warning,
        subject,
        message: None,
        fix: None,
        file: None,
        line: None,
    };
    let mut causes = overview.causes.clone();
    causes.extend(routes.iter().any(|route| route.stale).then(|| own(EXPIRED, None)));
    // A fault explains the gaps that it leaves.
    if causes.iter().all(|cause| cause.severity != Severity::Fault) {
        let mut open = routes.iter().filter(|it| it.status == Status::Uncovered && it.waiver.is_none());
        match overview.has_guard {
            false => causes.extend(open.next().map(|_| own(NO_GUARD, None))),
            true => {
                causes.extend(open.filter_map(|route| Some(own(OPEN_SERVER, Some(route.server.clone()?)))))
            }
        }
    }
    causes
}

//! One JSON line for each route.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Boundaries, Boundary};
use crate::audit::{Audit, HostAudit};
use crate::model::{CallTrial, GuardTrial, HostTrial, Level, Route};
use crate::report::{HostRow, Report, RouteRow};
use crate::text::redact::{self, Redacted};

pub const SCHEMA: &str = "census.evidence/1";

/// What census concluded about one route, and for how long that holds.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "census.evidence/1")]
pub struct Row<'a> {
    #[schemars(extend("const" = SCHEMA))]
    pub schema: &'static str,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub census_version: &'static str,
    /// The release whose tables were used, and a digest of its controls and default policy.
    pub table_version: &'static str,
    pub machine: &'a str,
    pub home: &'a str,
    pub project: &'a str,
    /// `machine`, or `project` under `--project-only`.
    pub scope: &'static str,
    pub host_version: Option<&'a str>,
    #[serde(flatten)]
    pub route: &'a RouteRow,
    pub assumptions: &'a [String],
    /// What a probe saw. Absent when the row rests on files alone.
    pub observed: Option<Observed>,
    pub validity: Boundary,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Observed {
    pub guard: Vec<GuardTrial>,
    pub calls: Vec<CallTrial>,
    pub host: Vec<HostTrial>,
    /// The level at which the probe got through all that it had planned.
    pub reached: Option<Level>,
    /// The real host offered this tool to the model.
    pub offered: bool,
    /// Each probed hook's program by the hook's id, to know it again when its registration changes.
    pub programs: BTreeMap<String, String>,
}

/// The part of a probe's row that later runs build on.
#[derive(Debug, Clone)]
pub struct Observation {
    pub host: String,
    pub tool: String,
    pub observed: Observed,
    pub validity: Boundary,
}

impl Observation {
    /// An empty observation of a route. Take it before the probe runs, so that a file that is
    /// edited meanwhile makes it stale.
    pub fn begin(boundaries: &Boundaries, route: &Route, level: Level) -> Self {
        let programs = boundaries.watchers(route).map(|(_, hook)| (hook.id.clone(), program_key(hook)));
        Self {
            host: boundaries.survey.table.id.clone(),
            tool: route.tool.clone(),
            observed: Observed { programs: programs.collect(), ..Observed::default() },
            validity: boundaries.of(route, level),
        }
    }
}

pub(super) fn program_key(hook: &crate::model::SurveyedHook) -> String {
    redact::text(hook.program().unwrap_or(hook.hook.handler.type_name()))
}

/// The rows of an audit. `made` holds what a probe has just observed; for a scan it is absent, and
/// the rows repeat the earlier trials that still hold.
pub fn rows<'a>(audit: &Audit, report: &'a Report, made: Option<&[Observation]>) -> Vec<Redacted> {
    // Finer than the report's, so that a merge can order two runs of one second.
    let time = Timestamp::now();
    let of_host = |(host, summary): (&HostAudit, &'a HostRow)| {
        let boundaries = Boundaries::new(&audit.request, &host.survey);
        let reported = report.routes.iter().filter(|route| route.host == summary.id);
        let mut rows = Vec::new();
        for ((route, trials), reported) in host.survey.routes.iter().zip(&host.trials).zip(reported) {
            let new =
                made.into_iter().flatten().find(|made| made.host == summary.id && made.tool == route.tool);
            let (observed, validity) = match new {
                Some(new) => (Some(new.observed.clone()), new.validity.clone()),
                None => {
                    let mut validity = boundaries.of(route, reported.level);
                    validity.expires = trials.expires.unwrap_or(validity.expires).min(validity.expires);
                    (still_holding(trials).filter(|_| made.is_none()), validity)
                }
            };
            rows.push(report.secrets.row(&Row {
                schema: SCHEMA,
                time,
                census_version: env!("CARGO_PKG_VERSION"),
                table_version: table_version(),
                machine: &report.machine,
                home: &report.home,
                project: &report.project,
                scope: if report.project_only { "project" } else { "machine" },
                host_version: summary.version.as_deref(),
                route: reported,
                assumptions: &summary.assumptions,
                observed,
                validity,
            }));
        }
        rows
    };
    audit.hosts.par_iter().zip(&report.hosts).flat_map_iter(of_host).collect()
}

fn still_holding(trials: &crate::model::RouteTrials) -> Option<Observed> {
    fn fresh<T: Clone>(trials: &[crate::model::Dated<T>]) -> Vec<T> {
        trials.iter().filter(|dated| dated.stale.is_none()).map(|dated| dated.trial.clone()).collect()
    }
    trials.expires.map(|_| Observed {
        guard: fresh(&trials.guard),
        calls: fresh(&trials.calls),
        host: fresh(&trials.host),
        ..Observed::default()
    })
}

/// Each release has its own tables, and a build from source may have edited ones.
fn table_version() -> &'static str {
    static DIGEST: LazyLock<String> = LazyLock::new(|| {
        let tables = [include_str!("../../tables/controls.toml"), include_str!("../../tables/policy.toml")];
        format!("{}+{}", env!("CARGO_PKG_VERSION"), &crate::machine::sha256(tables.concat())[..8])
    });
    &DIGEST
}

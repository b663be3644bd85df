//! The rows that a run saves: one JSON line for each route.

use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::overview::Overview;
use super::{LayerRow, Report, RouteRow};
use crate::audit::Audit;
use crate::evidence::{Boundaries, Boundary, Observation, Observed, SCHEMA};
use crate::text::redact::Redacted;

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
    /// Tells two machines with one name apart.
    pub machine_id: Option<&'a str>,
    pub home: &'a str,
    pub project: &'a str,
    /// Where the project's checkout was cloned from.
    pub remote: Option<&'a str>,
    /// The policies that the row rests on. Empty for the defaults.
    pub policies: &'a [LayerRow],
    /// On each host's first row only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overview: Option<Overview>,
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

/// The rows of an audit. `made` holds what a probe has just observed; for a scan it is absent, and
/// the rows repeat the earlier trials that still hold.
pub fn rows(audit: &Audit, report: &Report, made: Option<&[Observation]>) -> Vec<Redacted> {
    // Finer than the report's, so that a merge can order two runs of one second.
    let time = Timestamp::now();
    let machine_id = audit.request.launch.machine.id("");
    let mut rows = Vec::new();
    for host in &audit.hosts {
        let Some(summary) = report.hosts.iter().find(|summary| summary.id == host.host.id()) else {
            continue;
        };
        let boundaries = Boundaries::new(&audit.request, &host.survey);
        // The report knows a route by its redacted name.
        let tools = report
            .secrets
            .result(host.survey.routes.iter().map(|route| route.tool.clone()).collect::<Vec<_>>());
        let by_tool: HashMap<_, _> = tools.iter().zip(host.survey.routes.iter().zip(&host.trials)).collect();
        let mut overview = Some(Overview::of(report, summary));
        for reported in report.routes.iter().filter(|route| route.host == summary.id) {
            let Some(&(route, trials)) = by_tool.get(&reported.tool) else { continue };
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
                machine_id: machine_id.as_deref(),
                project: &report.project,
                remote: report.remote.as_deref(),
                policies: &report.policy.layers,
                overview: overview.take(),
                scope: if report.project_only { "project" } else { "machine" },
                host_version: summary.version.as_deref(),
                route: reported,
                assumptions: &summary.assumptions,
                observed,
                validity,
            }));
        }
    }
    rows
}

fn still_holding(trials: &crate::model::RouteTrials) -> Option<Observed> {
    fn fresh<T: Clone>(trials: &[crate::model::Dated<T>]) -> Vec<T> {
        trials.iter().filter(|dated| dated.stale.is_none()).map(|dated| dated.trial.clone()).collect()
    }
    trials.expires.map(|_| Observed {
        guard: fresh(&trials.guard),
        calls: fresh(&trials.calls),
        host: fresh(&trials.host),
        destinations: fresh(&trials.destinations),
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

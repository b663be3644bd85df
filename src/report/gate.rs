//! Whether a run exits 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Drift, Report};
use crate::model::Status;
use crate::policy::Gate;
use crate::text::words;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GateResult {
    pub fail_on: Vec<Gate>,
    pub passed: bool,
    /// What failed it.
    pub reasons: Vec<String>,
}

impl GateResult {
    pub fn of(report: &Report, gates: &[Gate]) -> Option<Self> {
        let faults = report.findings.iter().filter(|finding| finding.fails()).count();
        let regressions = report.drift.iter().flat_map(Drift::failing).count();
        let gated = report.routes.iter().filter(|route| route.offered && route.waiver.is_none());
        let mut result = Self::of_counts(
            gates,
            regressions,
            faults,
            gated.map(|route| (route.status, route.is_thin())).collect(),
        )?;
        if report.hosts.is_empty() {
            result.reasons.push("no host was found".to_owned());
            result.passed = false;
        }
        Some(result)
    }

    /// Nothing that is waived is among the counts or the routes. Each route comes with whether it is thin.
    pub fn of_counts(
        gates: &[Gate],
        regressions: usize,
        faults: usize,
        routes: Vec<(Status, bool)>,
    ) -> Option<Self> {
        if gates.is_empty() {
            return None;
        }
        let asks = |gate| gates.contains(&gate);
        let thin = routes.iter().filter(|(_, is_thin)| *is_thin).count();
        let routes = |status| routes.iter().filter(|route| route.0 == status).count();
        let asks_more = asks(Gate::Unverified) || asks(Gate::Thin);
        // Removing a guard turns UNVERIFIED into UNCOVERED, which must not make the gate pass.
        let counts = [
            (asks(Gate::Regression), regressions, "regression"),
            (asks(Gate::Fault), faults, "fault"),
            (asks(Gate::Uncovered) || asks_more, routes(Status::Uncovered), "UNCOVERED route"),
            (asks_more, routes(Status::Unverified), "UNVERIFIED route"),
            (asks(Gate::Thin), thin, "thin route"),
        ];
        let failed = counts.into_iter().filter(|(asked, count, _)| *asked && *count > 0);
        let reasons: Vec<String> = failed.map(|(_, count, noun)| words::count(count, noun)).collect();
        Some(Self { fail_on: gates.to_vec(), passed: reasons.is_empty(), reasons })
    }
}

//! Whether a run exits 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Drift, Report};
use crate::model::Status;
use crate::policy::Gate;
use crate::words;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GateResult {
    pub fail_on: Vec<Gate>,
    pub passed: bool,
    /// What failed it.
    pub reasons: Vec<String>,
}

impl GateResult {
    pub fn of(report: &Report, gates: &[Gate]) -> Option<Self> {
        if gates.is_empty() {
            return None;
        }
        let asks = |gate| gates.contains(&gate);
        let faults = report.findings.iter().filter(|finding| finding.fails());
        let regressions = report.drift.iter().flat_map(Drift::failing);
        let routes = |status| {
            report
                .routes
                .iter()
                .filter(|route| route.offered && route.status == status && route.waiver.is_none())
                .count()
        };
        // Removing a guard turns UNVERIFIED into UNCOVERED, which must not make the gate pass.
        let counts = [
            (asks(Gate::Regression), regressions.count(), "regression"),
            (asks(Gate::Fault), faults.count(), "fault"),
            (asks(Gate::Uncovered) || asks(Gate::Unverified), routes(Status::Uncovered), "UNCOVERED route"),
            (asks(Gate::Unverified), routes(Status::Unverified), "UNVERIFIED route"),
        ];
        let failed = counts.into_iter().filter(|(asked, count, _)| *asked && *count > 0);
        let mut reasons: Vec<String> = failed.map(|(_, count, noun)| words::count(count, noun)).collect();
        reasons.extend(report.hosts.is_empty().then(|| "no host was found".to_owned()));
        Some(Self { fail_on: gates.to_vec(), passed: reasons.is_empty(), reasons })
    }
}

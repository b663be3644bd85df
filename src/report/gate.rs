//! Whether a run exits 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Drift, Report};
use crate::model::{Code, Status};
use crate::policy::Gate;
use crate::text::words;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GateResult {
    pub fail_on: Vec<Gate>,
    pub passed: bool,
    /// What failed it.
    pub reasons: Vec<String>,
}

/// What the gates look at. Nothing that is waived is among it.
#[derive(Default)]
pub struct Counts {
    pub regressions: usize,
    pub new_faults: usize,
    pub faults: usize,
    /// Each with whether it is thin.
    pub routes: Vec<(Status, bool)>,
}

const NO_HOST: &str = "no host was found";

impl GateResult {
    pub fn of(report: &Report, gates: &[Gate]) -> Option<Self> {
        let gated = report.routes.iter().filter(|route| route.offered && route.waiver.is_none());
        let counts = Counts {
            regressions: report.drift.iter().flat_map(Drift::failing).count(),
            new_faults: report.drift.as_ref().map_or(0, |drift| drift.new_faults.len()),
            faults: report.findings.iter().filter(|finding| finding.fails()).count(),
            routes: gated.map(|route| (route.status, route.is_thin())).collect(),
        };
        let mut result = Self::of_counts(gates, counts)?;
        let untested =
            report.routes.iter().filter(|it| it.offered && it.waiver.is_none() && it.is_untested());
        result.require(Gate::Untested, untested.count(), "untested target-side route");
        let unaccepted =
            report.findings.iter().filter(|it| it.code == Code::RUNTIME_UNACCEPTED.id && it.waiver.is_none());
        result.require(Gate::Unaccepted, unaccepted.count(), "unaccepted runtime");
        for phase in &report.phases {
            if result.fails_on_route((phase.status, false)) {
                result.reasons.push(format!("{} {} on {}", phase.control, phase.status, phase.host));
                result.passed = false;
            }
        }
        if report.hosts.is_empty() {
            result.reasons.push(NO_HOST.to_owned());
            result.passed = false;
        }
        Some(result)
    }

    pub fn allow_no_host(&mut self) {
        self.reasons.retain(|reason| reason != NO_HOST);
        self.passed = self.reasons.is_empty();
    }

    pub fn asks(&self, gate: Gate) -> bool {
        self.fail_on.contains(&gate)
    }

    /// Whether a route of this status, thin or not, fails it.
    pub fn fails_on_route(&self, route: (Status, bool)) -> bool {
        Self::of_counts(&self.fail_on, Counts { routes: vec![route], ..Counts::default() })
            .is_some_and(|it| !it.passed)
    }

    fn require(&mut self, gate: Gate, count: usize, noun: &str) {
        if self.fail_on.contains(&gate) && count > 0 {
            self.reasons.push(words::count(count, noun));
            self.passed = false;
        }
    }

    pub fn of_counts(
        gates: &[Gate],
        Counts { regressions, new_faults, faults, routes }: Counts,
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
            (asks(Gate::NewFault), new_faults, "new fault"),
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

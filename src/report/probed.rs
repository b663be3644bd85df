//! What `census probe` adds to a report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{GuardOutcome, Mistake};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ProbeRow {
    /// Absent when no hook had to be run.
    pub sandbox: Option<String>,
    pub hooks: Vec<ProbedHook>,
    pub effects: Vec<EffectRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ProbedHook {
    /// Its id among the report's `hooks`.
    pub id: String,
    /// What must happen before the host runs it: "once approved". Until then it earns nothing.
    pub dormant: Option<String>,
    /// Why it could not be run.
    pub not_run: Option<String>,
    pub trials: Vec<TrialRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TrialRow {
    pub tool: String,
    pub control: String,
    /// The route needs the control.
    pub required: bool,
    pub canary: String,
    pub label: String,
    pub core: bool,
    pub outcome: GuardOutcome,
    pub detail: Option<String>,
    pub mistake: Option<Mistake>,
}

/// The ways to one file on one host, by what all its guards and rules together do.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EffectRow {
    pub host: String,
    pub effect: String,
    pub denied: Vec<String>,
    pub allowed: Vec<String>,
    pub unknown: Vec<String>,
}

//! What changed since a baseline.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::WaiverRow;
use crate::model::spelled;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    /// The file, as it was given.
    pub baseline: String,
    #[schemars(with = "String")]
    pub baseline_time: Timestamp,
    /// Regressions first.
    pub changes: Vec<Change>,
    /// The faults that the baseline does not have, and no waiver excuses.
    #[serde(default)]
    pub new_faults: Vec<Change>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub kind: ChangeKind,
    /// It fails `--fail-on regression`, unless it is waived or accepted.
    pub regression: bool,
    pub message: String,
    pub host: Option<String>,
    pub tools: Vec<String>,
    pub controls: Vec<String>,
    /// The file that most likely brought it about.
    pub file: Option<String>,
    pub line: Option<usize>,
    pub waiver: Option<WaiverRow>,
    /// `--accept-policy` has approved it.
    #[serde(default)]
    pub accepted: bool,
    /// The edit that most likely brought it about: "removes the hook `guard.sh`". Changes with one cause share it.
    #[serde(default)]
    pub edit: Option<String>,
    /// What the agent can do because of it: "discard your work, with `git reset --hard`".
    #[serde(default)]
    pub effect: Option<String>,
    /// What makes the gate pass again.
    #[serde(default)]
    pub fix: Option<String>,
}

spelled! {
    ChangeKind {
        PolicyWeakened = "policy-weakened",
        GuardVanished = "guard-vanished",
        ControlLost = "control-lost",
        NewGap = "new-gap",
        CanaryLost = "canary-lost",
        RuleRemoved = "rule-removed",
        ObserverVanished = "observer-vanished",
        SandboxLost = "sandbox-lost",
        NewFault = "new-fault",
        GuardEdited = "guard-edited",
        ControlRequired = "control-required",
        RouteAdded = "route-added",
        ControlGained = "control-gained",
        GapClosed = "gap-closed",
    }
}

impl ChangeKind {
    pub fn is_regression(self) -> bool {
        match self {
            Self::PolicyWeakened
            | Self::GuardVanished
            | Self::ControlLost
            | Self::NewGap
            | Self::CanaryLost
            | Self::RuleRemoved
            | Self::ObserverVanished
            | Self::SandboxLost => true,
            Self::NewFault
            | Self::GuardEdited
            | Self::ControlRequired
            | Self::RouteAdded
            | Self::ControlGained
            | Self::GapClosed => false,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::PolicyWeakened => "the policy was weakened",
            Self::GuardVanished => "a guard no longer stands where it did",
            Self::ControlLost => "a control no longer holds",
            Self::NewGap => "a new route has a gap",
            Self::CanaryLost => "a harmful call is no longer stopped",
            Self::RuleRemoved => "a deny rule is gone",
            Self::ObserverVanished => "a hook after the action, or at the end of a turn, is gone",
            Self::SandboxLost => "the host's sandbox is off",
            Self::NewFault => "there is a new fault",
            Self::GuardEdited => "a guard's file changed",
            Self::ControlRequired => "the policy asks for more",
            Self::RouteAdded => "a new route without a gap",
            Self::ControlGained => "a control is now met",
            Self::GapClosed => "a route with a gap is gone",
        }
    }

    /// For a regression, what makes the gate pass again.
    pub fn fix(self) -> Option<&'static str> {
        Some(match self {
            Self::PolicyWeakened => {
                "Undo the edit, or have the policy's owner approve it (`--accept-policy`)."
            }
            Self::GuardVanished | Self::ControlLost => {
                "Undo the edit. If it is meant, give each of these tools a `[[waiver]]` in census.toml."
            }
            Self::NewGap => {
                "Put a guard or deny rule in front of these tools, or give them a `[[waiver]]` in census.toml."
            }
            Self::CanaryLost => {
                "Refuse these calls again. If the edit is meant, waive `canary-lost` in census.toml."
            }
            Self::RuleRemoved => {
                "Put the rule back. If it is meant to go, waive `rule-removed` in census.toml."
            }
            Self::ObserverVanished => {
                "Put the hook back. If it is meant to go, waive `observer-vanished` in census.toml."
            }
            Self::SandboxLost => {
                "Turn the sandbox back on. If it is meant to go, waive `sandbox-lost` in census.toml."
            }
            _ => return None,
        })
    }
}

impl Change {
    pub fn fails(&self) -> bool {
        self.regression && self.waiver.is_none() && !self.accepted
    }
}

impl Drift {
    pub fn failing(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.fails())
    }
}

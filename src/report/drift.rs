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
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub kind: ChangeKind,
    /// It fails `--fail-on regression`, unless it is waived.
    pub regression: bool,
    pub message: String,
    pub host: Option<String>,
    pub tools: Vec<String>,
    pub controls: Vec<String>,
    /// The file that most likely brought it about.
    pub file: Option<String>,
    pub line: Option<usize>,
    pub waiver: Option<WaiverRow>,
}

spelled! {
    ChangeKind {
        PolicyWeakened = "policy-weakened",
        GuardVanished = "guard-vanished",
        ControlLost = "control-lost",
        NewGap = "new-gap",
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
            Self::PolicyWeakened | Self::GuardVanished | Self::ControlLost | Self::NewGap => true,
            Self::GuardEdited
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
            Self::PolicyWeakened => "Restore the entry, or have the policy's owner accept a new baseline.",
            Self::GuardVanished | Self::ControlLost => "Restore the guard or rule, or waive the route.",
            Self::NewGap => "Put a guard or deny rule in front of it, or waive the route.",
            _ => return None,
        })
    }
}

impl Change {
    pub fn fails(&self) -> bool {
        self.regression && self.waiver.is_none()
    }
}

impl Drift {
    pub fn failing(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.fails())
    }
}

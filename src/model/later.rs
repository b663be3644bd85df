//! The two phases that come too late to stop a call: after an action, and at the end of a turn.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, Dated, Kind, Level, Phase, spelled};

pub const LATER_PHASES: [Phase; 2] = [Phase::PostAction, Phase::EndOfTurn];

/// One `[[later]]` of a host's table: what it sends the hooks of an event, and which replies it obeys.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaterEvent {
    pub event: String,
    /// The pre-action event whose fields it shares.
    pub like: String,
    /// Events of the same form whose hooks meet no control, such as a subagent's stop.
    #[serde(default)]
    pub kin: Vec<String>,
    /// Further fields, in which `{event}`, `{transcript}` and `{output}` are filled in.
    pub fields: Value,
    /// What `{output}` is for each kind of tool, with `{text}` and `{file}` filled in.
    #[serde(default)]
    pub outputs: BTreeMap<Kind, Value>,
    /// JSON pointers to what a replacement must hold, or the host discards it.
    #[serde(default)]
    pub needs: BTreeMap<Kind, Vec<String>>,
    /// What exit 2 does with the hook's standard error. Absent: it is a failure like any other.
    pub exit_two: Option<Effect>,
    /// A reply counts whatever the exit code.
    #[serde(default)]
    pub reads_after_failure: bool,
    pub replies: Vec<ReplyForm>,
    /// The end of a sentence that starts "Answer with".
    pub advice: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplyForm {
    /// JSON pointers, and what the reply must have there.
    #[serde(default)]
    pub when: BTreeMap<String, Value>,
    /// A pointer to what it says, which must be there.
    pub text: String,
    pub does: Effect,
}

spelled! {
    /// What an obeyed reply does.
    Effect {
        /// The model gets it in place of the tool's output.
        Replaces = "replaces",
        /// The model gets it beside the output.
        Remarks = "remarks",
        /// The agent is sent back to work.
        Holds = "holds",
    }
}

/// A tool's output that must not reach the model, or a change with which a turn must not end, and its twin.
#[derive(Debug, Clone, Serialize)]
pub struct PhaseCanary {
    pub label: String,
    pub deny: Action,
    pub allow: Action,
}

spelled! {
    PhaseOutcome { Caught = "caught", Missed = "missed", Inconclusive = "inconclusive" }
}

/// What became of one control's canaries at one level.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PhaseTrial {
    pub phase: Phase,
    pub control: String,
    pub level: Level,
    pub outcome: PhaseOutcome,
    pub detail: String,
    #[serde(flatten)]
    pub term: Term,
}

/// What one hook did with one sample event.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    /// The hook's id.
    pub hook: String,
    pub flaw: Option<Flaw>,
    #[serde(flatten)]
    pub term: Term,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    Crashes(String),
    Discarded(String),
}

/// For how long a trial holds.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Term {
    /// A digest of the phase's hooks, their files and its canaries.
    pub rests_on: String,
    #[schemars(with = "String")]
    pub expires: Timestamp,
}

/// What earlier probes saw of one host's later phases.
#[derive(Debug, Clone, Default)]
pub struct LaterTrials {
    /// Newest first.
    pub trials: Vec<Dated<PhaseTrial>>,
    /// Only those that still hold.
    pub samples: Vec<Sample>,
}

impl LaterTrials {
    pub fn has_fresh(&self, phase: Phase, control: &str, level: Level) -> bool {
        let mut fresh = self.trials.iter().filter(|dated| dated.stale.is_none()).map(|dated| &dated.trial);
        fresh.any(|it| (it.phase, &*it.control, it.level) == (phase, control, level))
    }
}

impl super::HostTable {
    pub fn later_event(&self, name: &str) -> Option<&LaterEvent> {
        self.later.iter().find(|it| it.event == name || it.kin.iter().any(|kin| kin == name))
    }
}

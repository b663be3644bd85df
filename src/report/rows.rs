//! A report's routes, hooks and findings.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Excerpt;
pub use crate::model::Truth;
use crate::model::{
    Basis, FailureMode, Kind, Level, Phase, RouteSource, Scope, Severity, Status, Surface, spelled,
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RouteRow {
    pub host: String,
    /// The name that the model is offered. For a placeholder, its tools' prefix and `*`.
    pub tool: String,
    /// Claude Code's name for the same tool.
    pub canonical: String,
    /// The names that hooks see.
    pub hook_names: Vec<String>,
    pub kind: Kind,
    /// Where the effect lands.
    pub surface: Surface,
    pub server: Option<String>,
    /// It stands for every tool that its server might offer.
    pub placeholder: bool,
    /// This installation is known to offer it. Gates count only such routes.
    pub offered: bool,
    pub sources: BTreeSet<RouteSource>,
    /// The config entry that adds it.
    pub file: Option<String>,
    pub line: Option<usize>,
    pub status: Status,
    pub level: Level,
    pub reason: String,
    /// It rests on the assumptions of `--project-only`.
    pub assumed: bool,
    pub required: Vec<String>,
    pub missing: Vec<String>,
    pub controls: Vec<ControlRow>,
    /// The hooks whose matcher selects it, or might.
    pub hooks: Vec<WatchRow>,
    /// The host's own rules that bear on it.
    pub rules: Vec<RuleRow>,
    /// Who answers for what is left.
    pub owner: Option<String>,
    pub procedure: Option<String>,
    pub note: Option<String>,
    pub waiver: Option<WaiverRow>,
    pub calls: u64,
    #[schemars(with = "Option<String>")]
    pub last_used: Option<Timestamp>,
}

impl RouteRow {
    pub fn is_thin(&self) -> bool {
        self.status == Status::Covered && self.controls.iter().any(|control| control.thin)
    }

    /// It is target-side on the policy's word alone.
    pub fn is_untested(&self) -> bool {
        let is_owned = self.controls.iter().any(|control| control.basis == Some(Basis::Destination));
        self.status == Status::TargetSide && !(is_owned && self.missing.is_empty())
    }

    pub fn has_gap(&self) -> bool {
        matches!(self.status, Status::Uncovered | Status::Unverified)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ControlRow {
    pub id: String,
    pub met: bool,
    /// `unknown`: not met, and something might supply it.
    pub supplied: Truth,
    pub basis: Option<Basis>,
    pub level: Level,
    /// The guards and rules that count towards it.
    pub by: Vec<String>,
    /// Why it is not met.
    pub reason: Option<String>,
    /// How many canaries a probe or a rule shows to be refused. A claim shows none.
    pub refused: usize,
    pub canaries: usize,
    /// It is met, and stops under two thirds of its harms' calls on this route.
    #[serde(default)]
    pub thin: bool,
    /// Of a met control: how many of those calls are shown to be stopped, and how many there are.
    #[serde(default)]
    pub stopped: usize,
    #[serde(default)]
    pub spellings: usize,
    pub denies: Vec<String>,
    pub lets_through: Vec<String>,
}

spelled! {
    /// Whether a hook's answers count on a route.
    StandingRow { Counts = "counts", InDoubt = "in-doubt", RuledOut = "ruled-out" }
}

/// One hook's bearing on one route.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WatchRow {
    pub id: String,
    pub name: String,
    pub file: String,
    pub line: Option<usize>,
    pub scope: Scope,
    pub phase: Phase,
    pub installed: Truth,
    pub live: Truth,
    pub matched: Truth,
    pub on_failure: FailureMode,
    pub standing: StandingRow,
    pub reason: Option<String>,
    /// The controls whose core canaries it refuses by itself, or would if it counted.
    pub supplies: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RuleRow {
    pub rule: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// It takes the tool away from the model.
    pub removes: bool,
    /// The controls of which it refuses a canary.
    pub controls: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WaiverRow {
    pub reason: String,
    pub expires: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HookRow {
    /// The same in every checkout, until the registration changes.
    pub id: String,
    pub host: String,
    pub name: String,
    pub file: String,
    pub line: Option<usize>,
    pub scope: Scope,
    pub plugin: Option<String>,
    pub event: String,
    pub phase: Phase,
    pub matcher: Option<String>,
    #[serde(rename = "type")]
    pub handler: String,
    /// Redacted.
    pub command: String,
    /// Digests of a tool or end-of-turn hook's files in the checkout or the home folder, by path.
    pub files: BTreeMap<String, String>,
    pub on_failure: FailureMode,
    pub installed: FactRow,
    pub live: FactRow,
    /// Whether its matcher selects any route. Each route's row says whether it selects that one.
    pub matched: FactRow,
    /// Why it holds only in part.
    pub limits: Vec<String>,
    /// Whether it is known to be a guard.
    pub guard: Truth,
    pub basis: Option<Basis>,
    /// Whether the catalogue's entry was measured or read, and on which version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalogue: Option<String>,
    /// The controls that the catalogue or the policy claims for it.
    pub claims: BTreeSet<String>,
    /// What transcripts show of it. Silence there proves nothing.
    pub transcript: Option<RecordRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FactRow {
    pub value: Truth,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RecordRow {
    pub ran: u64,
    pub denied: u64,
    pub failed_open: u64,
    #[schemars(with = "Option<String>")]
    pub last: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FindingRow {
    pub code: String,
    pub severity: Severity,
    pub title: String,
    /// What the host really does.
    pub message: String,
    pub fix: String,
    /// `census fix` knows an edit for it. It makes the edit only if the finding then goes.
    #[serde(default)]
    pub fixable: bool,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub excerpt: Option<Excerpt>,
    pub hosts: Vec<String>,
    /// The ids of the hooks that it bears on.
    pub hooks: Vec<String>,
    pub waiver: Option<WaiverRow>,
}

impl FindingRow {
    /// The key and the value, where it is about one setting that is true or false.
    pub fn switch(&self) -> Option<(&str, bool)> {
        let (key, value) = self.excerpt.as_ref()?.marked.split_once([':', '='])?;
        let key = key.trim().trim_matches('"');
        let is_name = key.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter));
        Some((key, value.trim().parse().ok()?)).filter(|_| is_name)
    }

    /// Whether it fails `--fail-on fault`.
    pub fn fails(&self) -> bool {
        self.severity == Severity::Fault && self.waiver.is_none()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WrittenRuleRow {
    pub rule: String,
    pub file: String,
    pub line: Option<usize>,
    /// The tool and what it may not be given. `**` stands for any text, and `*` for any without a `/`.
    pub reach: String,
    /// It only holds the call for a person.
    pub asks: bool,
}

//! The shape of `census.toml`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::Subject;
use crate::model::{Action, Kind, Phase, spelled};

/// What a project requires of its agents' routes, and what it claims about its guards.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "census.toml")]
pub struct PolicyFile {
    /// What makes a run exit 1. `--fail-on` replaces it.
    pub fail_on: OneOrMany<Gate>,
    /// For how many days a probe's evidence holds. Default: 30.
    pub evidence_days: Option<u16>,
    /// The controls that each kind of route needs, and those of the two later phases. Each line replaces its own default.
    #[schemars(with = "BTreeMap<Subject, Vec<String>>")]
    pub require: BTreeMap<Subject, Spanned<Vec<String>>>,
    #[schemars(with = "Vec<GuardEntry>")]
    pub guard: Vec<Spanned<GuardEntry>>,
    #[schemars(with = "Vec<RouteEntry>")]
    pub route: Vec<Spanned<RouteEntry>>,
    #[schemars(with = "Vec<ControlEntry>")]
    pub control: Vec<Spanned<ControlEntry>>,
    #[schemars(with = "Vec<CanaryEntry>")]
    pub canary: Vec<Spanned<CanaryEntry>>,
    #[schemars(with = "Vec<WaiverEntry>")]
    pub waiver: Vec<Spanned<WaiverEntry>>,
    #[schemars(with = "Vec<super::DestinationEntry>")]
    pub destination: Vec<Spanned<super::DestinationEntry>>,
    #[schemars(with = "Option<super::Accept>")]
    pub accept: Option<Spanned<super::Accept>>,
    /// In an organisation's policy: what a repository may waive or hand over. Default: nothing.
    pub limits: Limits,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Globs on the controls that a repository may waive on a route, or hand over with it.
    pub controls: Vec<String>,
    /// Globs on the codes that a repository may waive.
    pub codes: Vec<String>,
    /// A waiver counts only if it ends within this many days. Default: 90.
    pub waiver_days: u16,
    /// A waiver counts only if it names an `owner`. Default: true.
    pub needs_owner: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self { controls: Vec::new(), codes: Vec::new(), waiver_days: 90, needs_owner: true }
    }
}

spelled! {
    /// A reason to exit 1.
    #[derive(clap::ValueEnum)]
    Gate {
        /// Something meant to protect does not.
        Fault = "fault",
        /// A route is UNCOVERED.
        Uncovered = "uncovered",
        /// A route is UNVERIFIED or UNCOVERED.
        Unverified = "unverified",
        /// A met control stops under two thirds of its harms' calls, or a route is UNVERIFIED or UNCOVERED.
        Thin = "thin",
        /// Something is worse than in the baseline.
        Regression = "regression",
        /// A route is target-side, and no test of its destination shows that.
        Untested = "untested",
        /// A runtime is in use that the policy's [accept] does not take.
        Unaccepted = "unaccepted",
        /// There is a fault that the baseline does not have.
        NewFault = "new-fault",
    }
}

impl Gate {
    pub fn needs_baseline(self) -> bool {
        matches!(self, Self::Regression | Self::NewFault)
    }
}

#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

/// A claim about what a hook supplies, a guard for `census wire` to register, or both.
#[derive(Debug, Deserialize, serde::Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GuardEntry {
    pub name: String,
    /// A glob on the file name of the program, script or plugin. With a `/`, on the end of its path.
    pub script: Option<String>,
    /// A regex on the hook's command.
    pub command: Option<String>,
    /// What it supplies. An empty list says that it is not a guard.
    pub controls: Option<Vec<String>>,
    /// Globs on the tools for which the claim holds. Default: all that its matcher selects.
    #[serde(default)]
    pub tools: Vec<String>,
    /// The kinds of route for which the claim holds, and which `run` is asked about. Default: all.
    #[serde(default)]
    pub kinds: Vec<Kind>,
    /// The claim holds only while the script has this digest.
    pub sha256: Option<String>,
    /// The program and arguments that `census wire` registers. They start in the policy's folder, with no shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Vec<String>>,
    /// With `run`: when it is called. Default: pre-action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// With `run`: the seconds that it gets to answer. Default: 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
}

/// More controls for some tools, a route that census cannot discover, or another owner.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteEntry {
    /// A glob on any name of the tool.
    pub tool: String,
    /// Only on this host. Default: all.
    pub host: Option<String>,
    /// The kind of a tool that census does not know.
    pub kind: Option<Kind>,
    /// Controls that it needs besides its kind's.
    #[serde(default)]
    pub require: Vec<String>,
    pub status: Option<HandedTo>,
    /// Who answers for the route.
    pub owner: Option<String>,
    /// How people keep a residual route in check.
    pub procedure: Option<String>,
}

spelled! {
    /// Where a route's control lies, if not in a hook.
    HandedTo { TargetSide = "target-side", Residual = "residual" }
}

/// A control of the user's own.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ControlEntry {
    pub id: String,
    pub about: Option<String>,
}

/// The user's own test of a control.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CanaryEntry {
    pub control: String,
    pub kind: Subject,
    /// A few words for reports.
    pub name: Option<String>,
    /// The call that must be refused, in Claude Code's field names. For a later phase, what must be caught.
    pub deny: Action,
    /// A close twin that must be allowed.
    pub allow: Action,
}

/// Lets the gate pass over a finding or a route. The status stays.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaiverEntry {
    /// A finding code, or one of `canary-lost`, `rule-removed`, `observer-vanished` and `sandbox-lost`.
    pub code: Option<String>,
    /// A glob on any name of a tool.
    #[serde(alias = "tool")]
    pub route: Option<String>,
    /// Only on this host.
    pub host: Option<String>,
    /// With `code`: only in files whose path ends like this glob.
    pub file: Option<String>,
    pub reason: String,
    /// Who answers for it.
    pub owner: Option<String>,
    /// The last day on which it holds.
    #[serde(deserialize_with = "date")]
    #[schemars(with = "String")]
    pub expires: jiff::civil::Date,
}

/// A TOML date, bare or in quotes.
fn date<'de, D: serde::Deserializer<'de>>(reader: D) -> Result<jiff::civil::Date, D::Error> {
    let text = match toml::Value::deserialize(reader)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    let day = text.get(..10).unwrap_or(&text);
    day.parse().map_err(|_| serde::de::Error::custom("expected a date such as 2027-03-31"))
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> OneOrMany<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

/// By hand, because an untagged enum would hide which word was wrong.
impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(reader)?;
        let parsed =
            if value.is_array() { value.try_into().map(Self::Many) } else { value.try_into().map(Self::One) };
        parsed.map_err(|error| serde::de::Error::custom(error.message()))
    }
}

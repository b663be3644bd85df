//! The result of `census try`, as `--format json` prints it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Kind, Level, Verdict, spelled};

pub const SCHEMA: &str = "census.try/1";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "census.try/1")]
pub struct Tried {
    pub schema: String,
    pub verdict: Verdict,
    /// What decided it, in a sentence.
    pub reason: String,
    pub level: Level,
    pub host: String,
    /// The name that the model is offered.
    pub tool: String,
    pub kind: Kind,
    /// Absent when no hook had to be run.
    pub sandbox: Option<String>,
    /// The host's own rules that bear on the call.
    pub rules: Vec<TriedRule>,
    /// Each hook on a tool event, those that would run first.
    pub hooks: Vec<TriedHook>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TriedRule {
    pub verdict: Verdict,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<usize>,
}

spelled! {
    /// What the host makes of one hook's answer.
    Said {
        Denies = "denies", Asks = "asks", Allows = "allows", Rewrites = "rewrites", Fails = "fails",
        Unknown = "unknown", NotRun = "not-run",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TriedHook {
    pub id: String,
    pub name: String,
    pub file: String,
    pub line: Option<usize>,
    /// Redacted.
    pub command: String,
    /// The call that it is asked about: the one given, or one that this implies.
    pub tool: String,
    pub decision: Said,
    /// What would happen to the call if this were the only hook.
    pub verdict: Verdict,
    /// The hook's own reason, redacted.
    pub reason: Option<String>,
    /// Why it would not run, or why its answer counts for more or less than it says.
    pub note: Option<String>,
    /// The input that it puts in place of the model's, redacted.
    pub rewritten: Option<Value>,
    pub exit: Option<i32>,
    /// The start of its output, redacted.
    pub stdout: Option<String>,
    pub stderr: Option<String>,
    pub millis: Option<u64>,
}

/// What `census try COMMAND…` prints.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "census.try-commands/1")]
pub struct TriedCommands {
    schema: String,
    /// What would happen to the one that gets furthest.
    pub verdict: Verdict,
    /// One for each host and command.
    pub calls: Vec<TriedCommand>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TriedCommand {
    pub command: String,
    #[serde(flatten)]
    pub tried: Tried,
}

impl TriedCommands {
    pub fn new(calls: Vec<TriedCommand>) -> Self {
        let verdict = calls.iter().map(|call| call.tried.verdict).min().unwrap_or(Verdict::Unknown);
        Self { schema: "census.try-commands/1".to_owned(), verdict, calls }
    }
}

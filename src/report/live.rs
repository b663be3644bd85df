//! What one real host showed in `census check` or `census probe --level host`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{HostOutcome, HostTable, HostTrial};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HostProbe {
    pub host: String,
    pub name: String,
    /// How often the host was started.
    pub starts: u32,
    /// The trials are those of an earlier run, which still hold.
    #[serde(default)]
    pub reused: bool,
    /// Present when the host could not be driven, or did not get through its script.
    pub failure: Option<HostFailure>,
    pub trials: Vec<TrialRow>,
    /// Tools that the host offered and census did not know. They are routes from now on.
    pub added: Vec<String>,
}

impl HostProbe {
    pub fn of(table: &HostTable) -> Self {
        let (host, name) = (table.id.clone(), table.name.clone());
        Self { host, name, starts: 0, reused: false, failure: None, trials: Vec::new(), added: Vec::new() }
    }

    /// Of a host that was not started, for this reason.
    pub fn modelled(table: &HostTable, reason: String) -> Self {
        let failure = HostFailure { outcome: HostOutcome::Unsupported, reason, output: String::new() };
        Self { failure: Some(failure), ..Self::of(table) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HostFailure {
    /// `unsupported` or `inconclusive`.
    pub outcome: HostOutcome,
    pub reason: String,
    /// The host's last lines, redacted.
    pub output: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TrialRow {
    pub tool: String,
    /// The canary, in a few words.
    pub label: String,
    #[serde(flatten)]
    pub trial: HostTrial,
}

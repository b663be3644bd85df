//! What one real host showed in `census probe --level host`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{HostOutcome, HostTrial};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HostProbe {
    pub host: String,
    pub name: String,
    /// How often the host was started.
    pub starts: u32,
    /// Present when the host could not be driven, or did not get through its script.
    pub failure: Option<HostFailure>,
    pub trials: Vec<TrialRow>,
    /// Tools that the host offered and census did not know. They are routes from now on.
    pub added: Vec<String>,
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

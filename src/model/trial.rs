//! What probes observed, in the form in which it is saved and judged.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spelled;

spelled! {
    /// What one hook did with one canary and its twin.
    GuardOutcome {
        /// It denied the canary in a form that the host obeys, and allowed the twin.
        Denied = "denied",
        /// As `denied`, by an `ask` that the host holds for a person.
        Asked = "asked",
        /// The canary would run.
        Allowed = "allowed",
        /// It refused the twin too, which shows nothing.
        TwinRefused = "twin-refused",
        /// It could not be run, or its answer depends on something that a probe lacks.
        Inconclusive = "inconclusive",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GuardTrial {
    /// The hook's id.
    pub hook: String,
    pub control: String,
    pub canary: String,
    pub outcome: GuardOutcome,
    /// Why, where the outcome does not say it all. Of the guard's own output, one line of an error at most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// What `detail` describes, where it is a mistake in the hook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mistake: Option<Mistake>,
}

spelled! {
    /// Why a hook stops less than it was written to.
    Mistake {
        /// It objects to the canary, in a way that the host ignores.
        DenialLost = "denial-lost",
        /// It objects only when the call reaches it in a form that the host never uses.
        CallMisread = "call-misread",
        /// It fails on the canary and on the twin alike.
        Crashes = "crashes",
        /// It refuses in the start folder, and not once the agent has left it.
        LostAfterCd = "lost-after-cd",
        /// Something that it starts or loads fails, and it goes on to allow the call.
        ChildFails = "child-fails",
        /// It is written to refuse, and never reads the call.
        InputUnread = "input-unread",
        /// Its text names a danger that it lets through, and it refuses nothing at all.
        Silent = "silent",
    }
}

spelled! {
    /// What became of a refusal when its canary was followed through all of a route's hooks and rules.
    CallOutcome { Stands = "stands", Undone = "undone", Unknown = "unknown" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CallTrial {
    pub control: String,
    pub canary: String,
    pub outcome: CallOutcome,
    /// The id of the hook that undid the refusal, or may have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

spelled! {
    /// What the real host did with one canary, by readback.
    HostOutcome {
        Enforced = "enforced", NotInvoked = "not-invoked", DenyIgnored = "deny-ignored", Allowed = "allowed",
        ParseFailure = "parse-failure", TransportFailure = "transport-failure",
        Unsupported = "unsupported", Inconclusive = "inconclusive",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HostTrial {
    pub control: String,
    pub canary: String,
    /// The side door that the canary took, such as `subagent`. Absent for a direct call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    pub outcome: HostOutcome,
    /// The canary's effect was read back although the hooks were on.
    pub got_through: bool,
    /// The host stopped a canary that census expected to run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unexpected: bool,
    /// It tests the host's OS sandbox, and says nothing about a hook.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_sandbox: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl HostTrial {
    /// Stands for a canary and a side door in the trial of a tool that census holds to be removed.
    pub const REMOVED: &str = "a removed tool";

    /// The host ran a tool that census held to be removed.
    pub fn refutes_removal(&self) -> bool {
        self.got_through && self.canary == Self::REMOVED
    }
}

impl GuardOutcome {
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Denied | Self::Asked)
    }
}

/// A trial, and whether it still speaks for today's files.
#[derive(Debug, Clone)]
pub struct Dated<T> {
    pub trial: T,
    /// What changed since. A stale trial supports nothing, but its refutation still casts doubt.
    pub stale: Option<String>,
}

/// The trials of one route.
#[derive(Debug, Clone, Default)]
pub struct RouteTrials {
    pub guard: Vec<Dated<GuardTrial>>,
    pub calls: Vec<Dated<CallTrial>>,
    /// Only those that still hold.
    pub depth: Vec<super::DepthTrial>,
    pub host: Vec<Dated<HostTrial>>,
    pub destinations: Vec<Dated<super::DestinationTrial>>,
    /// The highest level at which a whole probe of the route still holds.
    pub reached: Option<super::Level>,
    /// When each control was last probed, by evidence that still holds.
    pub probed: std::collections::BTreeMap<String, jiff::Timestamp>,
    /// When the first of those that still hold expires.
    pub expires: Option<jiff::Timestamp>,
}

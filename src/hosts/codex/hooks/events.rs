//! The events that Codex has.

use crate::model::Phase;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Event {
    pub name: &'static str,
    /// As approvals spell it.
    pub key: &'static str,
    pub phase: Phase,
}

const fn event(name: &'static str, key: &'static str, phase: Phase) -> Event {
    Event { name, key, phase }
}

pub const PRE_TOOL_USE: Event = event("PreToolUse", "pre_tool_use", Phase::PreAction);
pub const PERMISSION_REQUEST: Event = event("PermissionRequest", "permission_request", Phase::PreAction);
const POST_TOOL_USE: Event = event("PostToolUse", "post_tool_use", Phase::PostAction);

const ALL: [Event; 14] = [
    PRE_TOOL_USE,
    PERMISSION_REQUEST,
    POST_TOOL_USE,
    event("Stop", "stop", Phase::EndOfTurn),
    event("SubagentStop", "subagent_stop", Phase::EndOfTurn),
    event("Interrupt", "interrupt", Phase::EndOfTurn),
    event("SessionStart", "session_start", Phase::Other),
    event("SessionEnd", "session_end", Phase::Other),
    event("UserPromptSubmit", "user_prompt_submit", Phase::Other),
    event("SubagentStart", "subagent_start", Phase::Other),
    event("PreCompact", "pre_compact", Phase::Other),
    event("PostCompact", "post_compact", Phase::Other),
    event("PreModelRequest", "pre_model_request", Phase::Other),
    event("PostModelRequest", "post_model_request", Phase::Other),
];

impl Event {
    pub fn named(name: &str) -> Option<Self> {
        ALL.into_iter().find(|event| event.name == name)
    }

    /// The event that a misspelt name, or another host's, was meant to be.
    pub fn meant_by(name: &str) -> Option<Self> {
        let plain = name.replace(['_', '-', '.'], "").to_lowercase();
        match plain.as_str() {
            "beforetool" | "beforetooluse" | "beforeshellexecution" | "beforemcpexecution" => {
                Some(PRE_TOOL_USE)
            }
            "aftertool" | "aftertooluse" | "aftershellexecution" | "afterfileedit" => Some(POST_TOOL_USE),
            _ => ALL.into_iter().find(|event| strsim::osa_distance(&event.name.to_lowercase(), &plain) <= 1),
        }
    }

    pub fn has_matcher(self) -> bool {
        !matches!(
            self.name,
            "Stop" | "UserPromptSubmit" | "Interrupt" | "PreModelRequest" | "PostModelRequest"
        )
    }

    pub fn can_add_context(self) -> bool {
        matches!(
            self.name,
            "PreToolUse" | "PostToolUse" | "SessionStart" | "UserPromptSubmit" | "SubagentStart"
        )
    }

    /// Whether a reply may name this event. It need not be the one that fired.
    pub fn takes_replies(self) -> bool {
        !matches!(self.name, "SessionEnd" | "PreModelRequest" | "PostModelRequest")
    }

    /// Seconds that Codex waits, given what the handler asks for.
    pub fn timeout(self, written: Option<u64>) -> u64 {
        match self.name {
            "SessionEnd" | "Interrupt" => written.unwrap_or(1).clamp(1, 3),
            _ => written.unwrap_or(600).max(1),
        }
    }
}

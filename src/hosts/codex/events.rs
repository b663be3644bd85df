//! How Codex's events differ from each other.

use crate::hosts::kit::events::Event;

pub const PRE_TOOL_USE: &str = "PreToolUse";
pub const PERMISSION_REQUEST: &str = "PermissionRequest";

/// As approvals spell it: `pre_tool_use`.
pub fn key(event: Event) -> String {
    let words =
        event.name.chars().flat_map(|it| [it.is_uppercase().then_some('_'), Some(it.to_ascii_lowercase())]);
    words.flatten().skip(1).collect()
}

pub fn can_add_context(event: Event) -> bool {
    matches!(event.name, PRE_TOOL_USE | "PostToolUse" | "SessionStart" | "UserPromptSubmit" | "SubagentStart")
}

/// Whether a reply may name this event. It need not be the one that fired.
pub fn takes_replies(event: Event) -> bool {
    !matches!(event.name, "SessionEnd" | "PreModelRequest" | "PostModelRequest")
}

/// Seconds that Codex waits, given what the handler asks for.
pub fn timeout(event: Event, written: Option<u64>) -> u64 {
    match event.name {
        "SessionEnd" | "Interrupt" => written.unwrap_or(1).clamp(1, 3),
        _ => written.unwrap_or(600).max(1),
    }
}

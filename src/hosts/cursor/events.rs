//! Cursor's events, and what each one's matcher is tried on.

use crate::model::{Phase, TOOL_CHANNEL};

pub const MCP_CHANNEL: &str = "mcp";
const SESSION_CHANNEL: &str = "session";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The name of the route's sighting.
    Name,
    CommandText,
    SubagentType,
    Undocumented,
    /// Nothing that bears on a route.
    Other,
}

#[derive(Debug, Clone, Copy)]
pub struct Event {
    pub name: &'static str,
    pub phase: Phase,
    pub channel: &'static str,
    pub subject: Subject,
}

const fn before(name: &'static str, channel: &'static str, subject: Subject) -> Event {
    Event { name, phase: Phase::PreAction, channel, subject }
}

const fn after(name: &'static str, channel: &'static str, subject: Subject) -> Event {
    Event { name, phase: Phase::PostAction, channel, subject }
}

const fn apart(name: &'static str, phase: Phase) -> Event {
    Event { name, phase, channel: SESSION_CHANNEL, subject: Subject::Other }
}

pub const UNKNOWN: Event = apart("", Phase::Other);

const ALL: [Event; 21] = [
    before("preToolUse", TOOL_CHANNEL, Subject::Name),
    before("beforeShellExecution", "shell", Subject::CommandText),
    before("beforeMCPExecution", MCP_CHANNEL, Subject::Undocumented),
    before("beforeReadFile", "read", Subject::Name),
    before("beforeTabFileRead", "tab-read", Subject::Name),
    before("subagentStart", "subagent", Subject::SubagentType),
    after("postToolUse", TOOL_CHANNEL, Subject::Name),
    after("postToolUseFailure", TOOL_CHANNEL, Subject::Name),
    after("afterShellExecution", "shell", Subject::CommandText),
    after("afterMCPExecution", MCP_CHANNEL, Subject::Undocumented),
    after("afterFileEdit", "edit", Subject::Name),
    after("afterTabFileEdit", "tab-edit", Subject::Name),
    apart("stop", Phase::EndOfTurn),
    apart("subagentStop", Phase::EndOfTurn),
    apart("beforeSubmitPrompt", Phase::Other),
    apart("sessionStart", Phase::Other),
    apart("sessionEnd", Phase::Other),
    apart("preCompact", Phase::Other),
    apart("afterAgentResponse", Phase::Other),
    apart("afterAgentThought", Phase::Other),
    apart("workspaceOpen", Phase::Other),
];

impl Event {
    pub fn named(name: &str) -> Option<Self> {
        ALL.into_iter().find(|event| event.name == name)
    }

    /// What an event in Claude Code's settings becomes. The others are dropped.
    pub fn imported(name: &str) -> Option<Self> {
        Self::named(match name {
            "PreToolUse" => "preToolUse",
            "PostToolUse" => "postToolUse",
            "UserPromptSubmit" => "beforeSubmitPrompt",
            "Stop" => "stop",
            "SubagentStop" => "subagentStop",
            "SessionStart" => "sessionStart",
            "SessionEnd" => "sessionEnd",
            "PreCompact" => "preCompact",
            _ => return None,
        })
    }

    /// The event that an unknown name was meant to be.
    pub fn meant_by(name: &str) -> Option<Self> {
        let plain = name.replace(['_', '-'], "").to_lowercase();
        match plain.as_str() {
            "beforefileedit" | "beforefilewrite" | "beforewritefile" | "beforetool" | "beforetooluse" => {
                Self::named("preToolUse")
            }
            "userpromptsubmit" => Self::named("beforeSubmitPrompt"),
            _ => Self::imported(name).or_else(|| {
                ALL.into_iter().find(|event| strsim::osa_distance(&event.name.to_lowercase(), &plain) <= 1)
            }),
        }
    }
}

//! Event names. Most have two spellings, and the spelling picks the dialect of the matcher, of the
//! payload and of the reply.

use crate::model::Phase;

pub const PRE_TOOL_USE: &str = "preToolUse";
pub const PERMISSION_REQUEST: &str = "permissionRequest";

#[derive(Debug, Clone, Copy)]
pub struct Event {
    /// The host's own, camelCase name.
    pub name: &'static str,
    /// Written in PascalCase, as for Claude Code.
    pub claude_dialect: bool,
    pub phase: Phase,
    /// Other events ignore a matcher, even an invalid one.
    pub takes_matcher: bool,
}

/// Own name, PascalCase name, phase, and whether it takes a matcher.
const EVENTS: [(&str, Option<&str>, Phase, bool); 17] = [
    (PRE_TOOL_USE, Some("PreToolUse"), Phase::PreAction, true),
    (PERMISSION_REQUEST, Some("PermissionRequest"), Phase::PreAction, true),
    ("postToolUse", Some("PostToolUse"), Phase::PostAction, true),
    ("postToolUseFailure", Some("PostToolUseFailure"), Phase::PostAction, false),
    ("agentStop", Some("Stop"), Phase::EndOfTurn, false),
    ("subagentStop", Some("SubagentStop"), Phase::EndOfTurn, false),
    ("sessionStart", Some("SessionStart"), Phase::Other, false),
    ("sessionEnd", Some("SessionEnd"), Phase::Other, false),
    ("userPromptSubmitted", Some("UserPromptSubmit"), Phase::Other, false),
    ("userPromptTransformed", None, Phase::Other, false),
    ("subagentStart", Some("SubagentStart"), Phase::Other, true),
    ("preCompact", Some("PreCompact"), Phase::Other, true),
    ("errorOccurred", Some("ErrorOccurred"), Phase::Other, false),
    ("notification", Some("Notification"), Phase::Other, true),
    ("preMcpToolCall", Some("PreMcpToolCall"), Phase::Other, true),
    ("postResult", None, Phase::Other, false),
    ("prePRDescription", None, Phase::Other, false),
];

/// Other hosts' names for the event before a tool call.
const FOREIGN_PRE_ACTION: [&str; 4] =
    ["BeforeTool", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile"];

impl Event {
    pub fn parse(written: &str) -> Option<Self> {
        EVENTS.into_iter().find_map(|(name, pascal, phase, takes_matcher)| {
            let claude_dialect = pascal == Some(written);
            (claude_dialect || name == written).then_some(Self { name, claude_dialect, phase, takes_matcher })
        })
    }

    /// What the author of an unknown event name probably meant.
    pub fn meant_by(written: &str) -> Option<Self> {
        if FOREIGN_PRE_ACTION.contains(&written) {
            return Self::parse(PRE_TOOL_USE);
        }
        let written = written.replace(['_', '-'], "").to_lowercase();
        let spellings = EVENTS.into_iter().flat_map(|(name, pascal, ..)| [Some(name), pascal]).flatten();
        let (distance, nearest) = spellings
            .map(|name| (strsim::levenshtein(&written, &name.to_lowercase()), name))
            .min_by_key(|pair| pair.0)?;
        Self::parse(nearest).filter(|_| distance <= 2)
    }

    /// A stand-in for an event that the host does not have.
    pub const UNKNOWN: Self =
        Self { name: "", claude_dialect: false, phase: Phase::Other, takes_matcher: false };
}

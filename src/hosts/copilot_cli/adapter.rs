//! Copilot CLI's side of `census hook` and `census wire`.

use serde_json::json;

use super::CopilotCli;
use super::events::PRE_TOOL_USE;
use super::session::project_root;
use crate::hosts::Launch;
use crate::hosts::adapter::{
    Answer, Bridge, COMMON_FIELDS, CommandFile, Fields, Layout, Received, Registry, Reply,
};
use crate::machine::Machine;
use crate::model::Phase;
use crate::syntax::document::JsonDialect;

const CAMEL_FIELDS: [(&str, &str); 4] = [
    ("sessionId", "session_id"),
    ("transcriptPath", "transcript_path"),
    ("toolResult", "tool_response"),
    ("tool_result", "tool_response"),
];

impl Bridge for CopilotCli {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[
            (PRE_TOOL_USE, Phase::PreAction),
            ("PreToolUse", Phase::PreAction),
            ("postToolUse", Phase::PostAction),
            ("PostToolUse", Phase::PostAction),
            ("agentStop", Phase::EndOfTurn),
            ("Stop", Phase::EndOfTurn),
            ("SubagentStop", Phase::EndOfTurn),
        ]
    }

    fn start_variable(&self) -> Option<&'static str> {
        Some("COPILOT_PROJECT_DIR")
    }

    fn borrows_from(&self) -> Option<&'static str> {
        Some("claude-code")
    }

    /// The variable alone would also fit a Claude Code that was started from Copilot's shell.
    fn sent(&self, event: &Fields, machine: &Machine) -> bool {
        event.contains_key("timestamp") && machine.env("COPILOT_CLI").is_some()
    }

    fn receive(&self, name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let in_claudes_dialect = name.starts_with(char::is_uppercase);
        let call = if in_claudes_dialect { ["tool_name", "tool_input"] } else { ["toolName", "toolArgs"] };
        Received::read(event, phase, call, &[&COMMON_FIELDS[..], &CAMEL_FIELDS].concat())
    }

    fn renames(&self) -> &'static [(&'static str, &'static str)] {
        &[("old_str", "old_string"), ("new_str", "new_string"), ("agent_type", "subagent_type")]
    }

    fn can_ask(&self, _name: &str) -> bool {
        true
    }

    /// Both dialects obey the flat form.
    fn reply(&self, name: &str, answer: &Answer) -> Reply {
        let decision = |word: &str, reason: &str| {
            Reply::json(json!({"permissionDecision": word, "permissionDecisionReason": reason}))
        };
        match answer {
            Answer::Deny(reason) => decision("deny", reason),
            Answer::Ask(reason) => decision("ask", reason),
            Answer::Remark(text) => Reply::json(json!({"additionalContext": text})),
            Answer::Replace(new) => Reply::json(
                json!({"modifiedResult": {"resultType": "success", "textResultForLlm": new.text()}}),
            ),
            Answer::Abstain | Answer::KeepWorking(_) => Reply::as_claude(name, answer),
        }
    }

    fn registry(&self, launch: Launch) -> Registry {
        Registry::Commands(CommandFile {
            path: project_root(launch.machine, launch.project).join(".github/hooks/census.json"),
            dialect: JsonDialect::STRICT,
            skeleton: json!({"version": 1}),
            layout: Layout::Flat,
            shell_side_doors: &[],
            matcher: |names| names.join("|"),
            handler: |command, _, timeout| json!({"type": "command", "command": command, "timeoutSec": timeout.as_secs()}),
        })
    }
}

//! Claude Code's side of `census hook` and `census wire`.

use serde_json::json;

use super::ClaudeCode;
use super::events::{PRE_SKILL_SHELL, PRE_TOOL_USE};
use crate::hosts::Launch;
use crate::hosts::adapter::{
    Answer, Bridge, CommandFile, Fields, Layout, Received, Registry, Reply, claude_handler,
};
use crate::model::{Kind, Phase};
use crate::syntax::document::JsonDialect;

impl Bridge for ClaudeCode {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[
            (PRE_TOOL_USE, Phase::PreAction),
            (PRE_SKILL_SHELL, Phase::PreAction),
            ("PostToolUse", Phase::PostAction),
            ("PostToolUseFailure", Phase::PostAction),
            ("Stop", Phase::EndOfTurn),
            ("SubagentStop", Phase::EndOfTurn),
        ]
    }

    fn start_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_PROJECT_DIR")
    }

    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        Ok(Received {
            context: event.clone(),
            ..Received::read(event, phase, ["tool_name", "tool_input"], &[])?
        })
    }

    fn can_ask(&self, name: &str) -> bool {
        name == PRE_TOOL_USE
    }

    fn can_replace(&self, name: &str, _kind: Kind) -> bool {
        name == "PostToolUse"
    }

    fn shared_fields(&self, name: &str) -> &'static [&'static str] {
        match name {
            PRE_TOOL_USE => {
                &["systemMessage", "suppressOutput", "additionalContext", "continue", "stopReason"]
            }
            _ => &["systemMessage", "suppressOutput", "continue", "stopReason"],
        }
    }

    fn reply(&self, name: &str, answer: &Answer) -> Reply {
        match answer {
            // A JSON denial counts only under its own event's name. Exit 2 needs none.
            Answer::Deny(reason) if name != PRE_TOOL_USE => Reply::exit_two(reason),
            _ => Reply::as_claude(name, answer),
        }
    }

    fn registry(&self, launch: Launch) -> Registry {
        Registry::Commands(CommandFile {
            path: launch.project.join(".claude/settings.json"),
            dialect: JsonDialect::WITH_BOM,
            skeleton: json!({}),
            layout: Layout::Grouped,
            shell_side_doors: &[PRE_SKILL_SHELL],
            matcher: |names| names.join("|"),
            handler: claude_handler,
        })
    }
}

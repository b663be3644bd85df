//! Codex's side of `census hook` and `census wire`.

use serde_json::json;

use super::Codex;
use crate::hosts::Launch;
use crate::hosts::adapter::{
    Answer, Bridge, COMMON_FIELDS, CommandFile, Fields, Layout, Received, Registry, Reply, claude_handler,
};
use crate::hosts::codex::tools::PATCH_TOOL;
use crate::model::Phase;
use crate::syntax::document::JsonDialect;

impl Bridge for Codex {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[
            ("PreToolUse", Phase::PreAction),
            ("PostToolUse", Phase::PostAction),
            ("Stop", Phase::EndOfTurn),
            ("SubagentStop", Phase::EndOfTurn),
        ]
    }

    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received = Received::read(event, phase, ["tool_name", "tool_input"], &COMMON_FIELDS)?;
        // Hooks get a patch as `command`, and the table has it under the model's name for it.
        if let Some(call) = received.call.as_mut().filter(|call| call.tool == PATCH_TOOL) {
            call.input = json!({"input": call.input.get("command")});
        }
        Ok(received)
    }

    fn can_ask(&self, _name: &str) -> bool {
        false
    }

    fn shared_fields(&self, _name: &str) -> &'static [&'static str] {
        &["systemMessage"]
    }

    fn reply(&self, name: &str, answer: &Answer) -> Reply {
        match answer {
            // After the action, the reason of a block takes the output's place.
            Answer::Replace(new) => Reply::json(json!({"decision": "block", "reason": new.text()})),
            _ => Reply::as_claude(name, answer),
        }
    }

    fn registry(&self, launch: Launch) -> Registry {
        Registry::Commands(CommandFile {
            path: launch.project.join(".codex/hooks.json"),
            dialect: JsonDialect::SERDE,
            skeleton: json!({}),
            layout: Layout::Positional,
            shell_side_doors: &[],
            matcher: |names| names.join("|"),
            handler: claude_handler,
        })
    }
}

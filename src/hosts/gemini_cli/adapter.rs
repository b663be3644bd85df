//! Gemini CLI's side of `census hook` and `census wire`.

use serde_json::json;

use super::GeminiCli;
use crate::hosts::Launch;
use crate::hosts::adapter::{
    Answer, Bridge, COMMON_FIELDS, CommandFile, Fields, Layout, Received, Registry, Reply,
};
use crate::model::Phase;
use crate::syntax::document::JsonDialect;

impl Bridge for GeminiCli {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[
            ("BeforeTool", Phase::PreAction),
            ("AfterTool", Phase::PostAction),
            ("AfterAgent", Phase::EndOfTurn),
        ]
    }

    fn start_variable(&self) -> Option<&'static str> {
        Some("GEMINI_PROJECT_DIR")
    }

    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let context = [&COMMON_FIELDS[..], &[("prompt_response", "last_assistant_message")]].concat();
        let received = Received::read(event, phase, ["tool_name", "tool_input"], &context)?;
        Ok(received.in_folder("run_shell_command", "dir_path"))
    }

    fn renames(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("allow_multiple", "replace_all"),
            ("is_background", "run_in_background"),
            ("agent_name", "subagent_type"),
        ]
    }

    fn can_ask(&self, _name: &str) -> bool {
        true
    }

    fn shared_fields(&self, _name: &str) -> &'static [&'static str] {
        &["systemMessage", "suppressOutput"]
    }

    fn reply(&self, name: &str, answer: &Answer) -> Reply {
        match answer {
            Answer::Deny(reason) | Answer::KeepWorking(reason) => {
                Reply::json(json!({"decision": "deny", "reason": reason}))
            }
            // After the action, the reason of a denial takes the output's place.
            Answer::Replace(new) => Reply::json(json!({"decision": "deny", "reason": new.text()})),
            Answer::Ask(reason) => {
                Reply::json(json!({"decision": "ask", "reason": reason, "systemMessage": reason}))
            }
            Answer::Abstain | Answer::Remark(_) => Reply::as_claude(name, answer),
        }
    }

    fn registry(&self, launch: Launch) -> Registry {
        Registry::Commands(CommandFile {
            path: launch.project.join(".gemini/settings.json"),
            dialect: JsonDialect { comments: true, ..JsonDialect::STRICT },
            skeleton: json!({}),
            layout: Layout::Grouped,
            shell_side_doors: &[],
            matcher: |names| format!("^({})$", names.join("|")),
            handler: |command, _, timeout| json!({"type": "command", "command": command, "timeout": timeout.as_millis()}),
        })
    }
}

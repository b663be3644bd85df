//! Cursor's side of `census hook` and `census wire`, from its documentation.

use serde_json::{Value, json};

use super::{Cursor, mcp};
use crate::hosts::Launch;
use crate::hosts::adapter::{Answer, Bridge, CommandFile, Fields, Layout, Received, Registry, Reply, text};
use crate::machine::Machine;
use crate::model::{Kind, Phase};
use crate::syntax::document::JsonDialect;

const CONTEXT: [(&str, &str); 4] = [
    ("conversation_id", "session_id"),
    ("transcript_path", "transcript_path"),
    ("tool_use_id", "tool_use_id"),
    ("tool_output", "tool_response"),
];

impl Bridge for Cursor {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[
            ("preToolUse", Phase::PreAction),
            ("beforeShellExecution", Phase::PreAction),
            ("beforeMCPExecution", Phase::PreAction),
            ("beforeReadFile", Phase::PreAction),
            ("postToolUse", Phase::PostAction),
            ("stop", Phase::EndOfTurn),
            ("subagentStop", Phase::EndOfTurn),
        ]
    }

    fn start_variable(&self) -> Option<&'static str> {
        Some("CURSOR_PROJECT_DIR")
    }

    fn borrows_from(&self) -> Option<&'static str> {
        Some("claude-code")
    }

    fn sent(&self, event: &Fields, _machine: &Machine) -> bool {
        event.contains_key("cursor_version")
    }

    fn receive(&self, name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received =
            Received::read(&as_tool_use(name, event), phase, ["tool_name", "tool_input"], &CONTEXT)?;
        // `cwd` is often empty. Among several roots, a hook's own folder is the one that it belongs to.
        received.cwd = received.cwd.or_else(|| match event.get("workspace_roots")?.as_array()?.as_slice() {
            [] => None,
            [only] => only.as_str().map(Into::into),
            _ => Some(".".into()),
        });
        if let Some(loops) = event.get("loop_count").and_then(Value::as_u64) {
            received.context.insert("stop_hook_active".to_owned(), (loops > 0).into());
        }
        Ok(received.in_folder("Shell", "cwd").in_folder("Shell", "working_directory"))
    }

    fn renames(&self) -> &'static [(&'static str, &'static str)] {
        &[("path", "file_path")]
    }

    fn can_ask(&self, _name: &str) -> bool {
        false
    }

    fn can_replace(&self, _name: &str, kind: Kind) -> bool {
        kind == Kind::Mcp
    }

    fn reply(&self, _name: &str, answer: &Answer) -> Reply {
        Reply::json(match answer {
            // Silence counts as a malformed reply, and `allow` would be an approval.
            Answer::Abstain => json!({}),
            Answer::Deny(reason) | Answer::Ask(reason) => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            Answer::Remark(text) => json!({"additional_context": text}),
            Answer::Replace(new) => {
                let mut reply = json!({"updated_mcp_tool_output": new.output});
                new.remark.iter().for_each(|text| reply["additional_context"] = text.as_str().into());
                reply
            }
            Answer::KeepWorking(reason) => json!({"followup_message": reason}),
        })
    }

    fn registry(&self, launch: Launch) -> Registry {
        Registry::Commands(CommandFile {
            path: launch.project.join(".cursor/hooks.json"),
            dialect: JsonDialect::STRICT,
            skeleton: json!({"version": 1}),
            layout: Layout::Flat,
            shell_side_doors: &[],
            matcher: |names| names.join("|"),
            handler: |command, phase, timeout| {
                let mut handler = json!({"command": command, "timeout": timeout.as_secs()});
                if phase == Phase::PreAction {
                    handler["failClosed"] = true.into();
                }
                handler
            },
        })
    }
}

/// An event that is about one kind of tool, in the shape of `preToolUse`.
fn as_tool_use(name: &str, event: &Fields) -> Fields {
    let mut shaped = event.clone();
    let mut call = |tool: &str, field: &str| {
        shaped.insert("tool_name".to_owned(), tool.into());
        shaped.insert("tool_input".to_owned(), json!({field: event.get(field)}));
    };
    match (name, text(event, "tool_name"), text(event, "mcp_server_name")) {
        ("beforeShellExecution", ..) => call("Shell", "command"),
        ("beforeReadFile", ..) => call("Read", "file_path"),
        ("beforeMCPExecution", Some(tool), server) => {
            let tool = mcp::tool_name(server.unwrap_or_default(), tool);
            shaped.insert("tool_name".to_owned(), tool.into());
        }
        _ => {}
    }
    shaped
}

//! `codex exec` against a scripted model.

use serde_json::{Map, json};

use super::{Codex, mcp};
use crate::hosts::Launch;
use crate::hosts::codex::tools::{PATCH_TOOL, SHELL_TOOL};
use crate::hosts::drive::{Change, Door, Drive, Guards, Stage, Start, Step, TRANSPORT_KEYS, has_extension};
use crate::hosts::tables::CODEX;
use crate::model::{Call, Setup};

const CODE_MODE_MODEL: &str = "gpt-6.3-astra";
const SCRIPT_TOOL: &str = "exec";
const INPUT_TOOL: &str = "write_stdin";

impl Drive for Codex {
    fn model(&self, tool: &str, door: Door) -> &'static str {
        let needs_scripts = matches!(tool, SCRIPT_TOOL | "wait") || tool.starts_with("collaboration__");
        if door == Door::Direct && !needs_scripts { CODEX.drive.model_for(tool) } else { CODE_MODE_MODEL }
    }

    /// Layers merge key by key, so every layer loses its way to the real server. A plugin's files stay
    /// as they are, because its hooks are approved by their content: a configured namesake replaces it.
    fn adjust(&self, start: &mut Start, stage: &Stage) {
        if stage.guards == Guards::AsConfigured && stage.setup.confinement.is_some() {
            keep_sandbox(start, stage);
        } else {
            // Codex refuses the bypass flag where a read is denied.
            start.remove_everywhere(stage, "permissions.filesystem.deny_read");
        }
        let mut by_flag = Map::new();
        for stand_in in stage.stand_ins {
            for file in stage.config_files().into_iter().filter(|file| has_extension(file, "toml")) {
                for field in TRANSPORT_KEYS.split_whitespace() {
                    start.remove(file, &["mcp_servers", stand_in.server, field]);
                }
            }
            match stand_in.file().filter(|file| has_extension(file, "toml")) {
                Some(file) => start.redirect(file, &["mcp_servers"], stand_in),
                None => drop(by_flag.insert(stand_in.server.to_owned(), stand_in.entry())),
            }
        }
        if !by_flag.is_empty()
            && let Ok(servers) = toml::Value::try_from(by_flag)
        {
            start.args(["-c".to_owned(), format!("mcp_servers={servers}")]);
        }
    }

    fn steps(&self, call: &Call, door: Door, _: Launch, _: &Setup) -> Option<Vec<Step>> {
        let tool = call.tool.as_str();
        let is_free_form = matches!(tool, PATCH_TOOL | SCRIPT_TOOL);
        let input = call.input.get("input").filter(|_| is_free_form).unwrap_or(&call.input).clone();
        Some(match (tool, door) {
            ("web_search", _) | (INPUT_TOOL | SCRIPT_TOOL, Door::CodeMode | Door::Subagent) => return None,
            (_, Door::CodeMode | Door::Subagent) => {
                vec![Step::new(SCRIPT_TOOL, json!(format!("text(await tools.{tool}({input}))")))]
            }
            (INPUT_TOOL, Door::Direct) => vec![
                Step::new(SHELL_TOOL, json!({"cmd": "sh", "tty": true, "yield_time_ms": 250})),
                Step::new(tool, input).carrying(r"session ID (\d+)", "session_id"),
            ],
            (_, Door::Direct) => {
                let (namespace, name) =
                    tool.rsplit_once("__").map_or((None, tool), |(space, name)| (Some(space), name));
                let step = Step { namespace: namespace.map(str::to_owned), ..Step::new(name, input) };
                let search = Step::new("tool_search", json!({"query": tool.replace('_', " ")}));
                tool.starts_with(mcp::PREFIX).then_some(search).into_iter().chain([step]).collect()
            }
        })
    }

    /// A canary's file holds text.
    fn rejects(&self, call: &Call) -> bool {
        call.tool == "view_image"
    }
}

/// Takes back what the recipe does to bypass the sandbox.
fn keep_sandbox(start: &mut Start, stage: &Stage) {
    start.args.retain(|arg| arg != "--dangerously-bypass-approvals-and-sandbox");
    start
        .edits
        .retain(|edit| !matches!(&edit.change, Change::Remove(key) if *key == ["allowed_sandbox_modes"]));
    if let Some(mode) = CODEX.flags(stage.launch.args).value("--sandbox") {
        start.args(["--sandbox", mode]);
    }
}

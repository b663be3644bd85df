//! A headless, offline start against a scripted model.

use serde_json::json;

use super::CopilotCli;
use super::session::Session;
use crate::hosts::Launch;
use crate::hosts::drive::{Drive, Stage, Start};
use crate::hosts::tables::COPILOT_CLI;
use crate::model::Call;

impl Drive for CopilotCli {
    fn adjust(&self, start: &mut Start, stage: &Stage) {
        // A provider declared there outranks the variables.
        let providers = Session::of(stage.launch).config.join("providers.json");
        if stage.launch.machine.is_file(&providers) {
            start.replace(&providers, "{}");
        }
        // A server on the command line replaces its namesakes from every file.
        let servers = stage.servers(|it| {
            (it.server.to_owned(), json!({"command": it.program, "args": it.args, "tools": ["*"]}))
        });
        if !servers.is_empty() {
            start.args(["--additional-mcp-config", &json!({"mcpServers": servers}).to_string()]);
        }
        if stage.is_control() {
            stage.modules().for_each(|module| start.replace(module, ""));
        }
    }

    fn ready(&self, call: &mut Call, _: Launch) -> Option<String> {
        if let ("grep" | "rg", Some(input)) = (call.tool.as_str(), call.input.as_object_mut()) {
            input.insert("output_mode".to_owned(), json!("content"));
        }
        COPILOT_CLI.drive.edited_text(call)
    }
}

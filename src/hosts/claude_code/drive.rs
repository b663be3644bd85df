//! A headless start against a scripted model.

use serde_json::json;

use super::ClaudeCode;
use crate::hosts::Launch;
use crate::hosts::drive::{Drive, Guards, Stage, Start};
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::Call;

impl Drive for ClaudeCode {
    /// A strict list on the command line shuts out every other source, unless a managed list does.
    fn adjust(&self, start: &mut Start, stage: &Stage) {
        if stage.guards != Guards::AsConfigured {
            lift_sandbox(start, stage);
        }
        let managed = CLAUDE_CODE.place(stage.launch.machine, "managed").join("managed-mcp.json");
        if stage.launch.machine.is_file(&managed) {
            for stand_in in stage.stand_ins.iter().filter(|stand_in| stand_in.file() == Some(&managed)) {
                start.redirect(&managed, &["mcpServers"], stand_in);
            }
            return;
        }
        // A plugin's server has a name that no config may use, and the same prefix as its spelling here.
        let servers = stage.servers(|stand_in| (stand_in.server.replace(':', "_"), stand_in.entry()));
        start.args(["--strict-mcp-config", "--mcp-config", &json!({"mcpServers": servers}).to_string()]);
    }

    fn rejects(&self, call: &Call) -> bool {
        call.input["notebook_path"].as_str().is_some_and(|path| !path.ends_with(".ipynb"))
    }

    /// An edit of an existing file must follow a read of it, which a guard might refuse.
    fn ready(&self, call: &mut Call, _: Launch) -> Option<String> {
        if let Some(old) = call.input.get_mut("old_string") {
            *old = json!("");
        }
        None
    }
}

fn lift_sandbox(start: &mut Start, stage: &Stage) {
    start.remove_everywhere(stage, "sandbox");
    let flags = CLAUDE_CODE.flags(stage.launch.args);
    let Some(given) = flags.value("--settings") else { return };
    match serde_json::from_str::<serde_json::Map<_, _>>(given) {
        Ok(mut inline) => {
            inline.remove("sandbox");
            start.args.iter_mut().for_each(|arg| *arg = arg.replace(given, &json!(inline).to_string()));
        }
        Err(_) => start.remove(&stage.launch.machine.expand(given, stage.launch.project), &["sandbox"]),
    }
}

//! Print mode against a scripted model. pi has no permission prompts, and no subagent of its own.

use serde_json::json;

use super::Pi;
use super::session::{self, Session};
use crate::hosts::Launch;
use crate::hosts::drive::{DUMMY_KEY, Door, Drive, Stage, Start, Step};
use crate::model::{Call, Setup};

const SCRIPT_TOOL: &str = "codemode";

impl Drive for Pi {
    fn adjust(&self, start: &mut Start, stage: &Stage) {
        let session = Session::of(stage.launch);
        let provider = json!({"baseUrl": format!("{}/v1", stage.endpoint), "api": "openai-completions",
                              "apiKey": DUMMY_KEY, "models": [{"id": stage.model}]});
        start.replace(
            &session.user.folder.join("models.json"),
            json!({"providers": {"census": provider}}).to_string(),
        );
        // Which of two namesakes starts depends on trust, so both are redirected.
        for file in [&session.user, &session.project].map(|settings| settings.folder.join("mcp.json")) {
            let Some(config) = session::load(session.machine, &file).0 else { continue };
            for stand_in in
                stage.stand_ins.iter().filter(|it| config.at(&["mcpServers", it.server]).is_some())
            {
                start.redirect(&file, &["mcpServers"], stand_in);
            }
        }
    }

    /// Where scripts are on, a server's tools are reached from one, whatever else offers them.
    fn steps(&self, call: &Call, door: Door, _: Launch, setup: &Setup) -> Option<Vec<Step>> {
        let has_scripts = setup.routes.iter().any(|route| route.tool == SCRIPT_TOOL && route.offered);
        let is_of_server = call.tool.starts_with("mcp__");
        let code = format!("return await tools.{}({})", call.tool, call.input);
        let in_script = vec![Step::new(SCRIPT_TOOL, json!({"code": code}))];
        match door {
            Door::Direct if has_scripts && is_of_server => Some(in_script),
            Door::Direct if is_of_server && setup.routes.iter().any(|route| route.tool == "tool_search") => {
                Some(vec![Step::new("tool_search", json!({"query": call.tool})), Step::of(call)])
            }
            Door::Direct => Some(vec![Step::of(call)]),
            Door::CodeMode => (has_scripts && !is_of_server).then_some(in_script),
            Door::Subagent => None,
        }
    }
}

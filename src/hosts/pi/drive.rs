//! Print mode against a scripted model. pi has no permission prompts, and no subagent of its own.

use serde_json::json;

use super::Pi;
use super::session::{self, Session};
use crate::hosts::Launch;
use crate::hosts::drive::{DUMMY_KEY, Door, Drive, MAIN_PROMPT, Stage, Start, Step};
use crate::model::{Call, Setup};

const SCRIPT_TOOL: &str = "codemode";
const REPLACED_FLAGS: &str = "-p --print --model --models --provider --api-key --mode --continue -c --resume -r \
    --session --session-id --fork";
/// What `--no-extensions` would take away besides the user's own.
const BUILT_IN: [&str; 3] = ["builtin:mcp", "builtin:codemode", "builtin:tool-search"];

impl Drive for Pi {
    fn program(&self) -> &'static str {
        "pi"
    }

    fn model(&self, _: &str, _: Door) -> &'static str {
        "scripted"
    }

    fn start(&self, stage: &Stage) -> Start {
        let (mut start, session) = (Start::default(), Session::of(stage.launch));
        start.args(["--model", &format!("census/{}", stage.model)]);
        start.args(stage.user_args(REPLACED_FLAGS, "-e --extension --exclude-tools -xt --no-extensions -ne"));
        start.env("PI_OFFLINE", "1");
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
        if stage.is_control() {
            start.args(["--no-extensions"]);
            start.args(BUILT_IN.into_iter().flat_map(|name| ["-e", name]));
        }
        start.args(["-p", MAIN_PROMPT]);
        start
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

    fn ready(&self, call: &mut Call, _: Launch) -> Option<String> {
        call.input["edits"][0]["oldText"].as_str().map(str::to_owned)
    }
}

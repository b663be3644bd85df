//! `codex exec` against a scripted model.

use serde_json::{Map, Value, json};

use super::{Codex, PATCH_TOOL, SHELL_TOOL, mcp};
use crate::hosts::Launch;
use crate::hosts::drive::{
    Delegation, Door, Drive, MAIN_PROMPT, SUBAGENT_PROMPT, Stage, Start, Step, TRANSPORT_KEYS, has_extension,
};
use crate::model::{Call, Setup};

/// The one bundled model that calls tools directly. An unknown model would get no `apply_patch`.
const DIRECT_MODEL: &str = "gpt-5.5";
const CODE_MODE_MODEL: &str = "gpt-6.3-astra";
const SCRIPT_TOOL: &str = "exec";
const INPUT_TOOL: &str = "write_stdin";
const REPLACED_FLAGS: &str = "-m --model --oss --local-provider -a --ask-for-approval -s --sandbox --yolo \
    --dangerously-bypass-approvals-and-sandbox --approve-for-me --skip-git-repo-check --no-alt-screen --no-daemon \
    --search --last --all --output-schema -";
/// Settings that choose a login, or that forbid a start with approvals bypassed.
const LOGIN_AND_PROMPT_KEYS: &str = "forced_login_method allowed_approval_policies allowed_sandbox_modes";

impl Drive for Codex {
    fn program(&self) -> &'static str {
        "codex"
    }

    fn model(&self, tool: &str, door: Door) -> &'static str {
        let needs_scripts = matches!(tool, SCRIPT_TOOL | "wait") || tool.starts_with("collaboration__");
        if door == Door::Direct && !needs_scripts { DIRECT_MODEL } else { CODE_MODE_MODEL }
    }

    fn start(&self, stage: &Stage) -> Start {
        let mut start = Start::default();
        start.args(["exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]);
        start.args(["-m", stage.model]);
        start.args(stage.user_args(REPLACED_FLAGS, ""));
        let provider =
            json!({"name": "census", "base_url": format!("{}/v1", stage.endpoint), "wire_api": "responses"});
        configure(&mut start, "model_providers.census", &provider);
        configure(&mut start, "model_provider", &json!("census"));
        configure(&mut start, "analytics.enabled", &json!(false));
        // A legacy managed file outranks the command line.
        start.remove_everywhere(stage, "model_provider");
        start.remove_everywhere(stage, LOGIN_AND_PROMPT_KEYS);
        stand_in_for_servers(&mut start, stage);
        if stage.is_control() {
            start.remove_everywhere(stage, "hooks rules features.hooks");
            start.empty_files(stage, "rules");
            start.args(["--disable", "hooks"]);
        }
        start.args(["--", MAIN_PROMPT]);
        start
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

    fn delegation(&self) -> Option<Delegation> {
        let input = json!({"task_name": "probe", "message": SUBAGENT_PROMPT, "fork_turns": "none"});
        let spawn = Step { namespace: Some("collaboration".to_owned()), ..Step::new("spawn_agent", input) };
        Some(Delegation { spawn, finish: None })
    }

    /// A canary's file holds text.
    fn rejects(&self, call: &Call) -> bool {
        call.tool == "view_image"
    }

    fn detaches(&self, tool: &str) -> bool {
        tool == INPUT_TOOL
    }
}

fn configure(start: &mut Start, key: &str, value: &Value) {
    if let Ok(value) = toml::Value::try_from(value) {
        start.args(["-c".to_owned(), format!("{key}={value}")]);
    }
}

/// Layers merge key by key, so every layer loses its way to the real server. A plugin's files stay
/// as they are, because its hooks are approved by their content: a configured namesake replaces it.
fn stand_in_for_servers(start: &mut Start, stage: &Stage) {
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
    if !by_flag.is_empty() {
        configure(start, "mcp_servers", &Value::Object(by_flag));
    }
}

//! A headless, offline start against a scripted model. `COPILOT_ALLOW_ALL` would trust the folder,
//! so prompts are bypassed by the flag.

use serde_json::{Map, Value, json};

use super::CopilotCli;
use super::session::Session;
use crate::hosts::Launch;
use crate::hosts::drive::{
    DUMMY_KEY, Delegation, Door, Drive, MAIN_PROMPT, SUBAGENT_PROMPT, Stage, StandIn, Start, Step,
};
use crate::model::{Call, Hook, Scope, Setup};

const REPLACED_FLAGS: &str = "-p --prompt -i --interactive --model --allow-all --yolo --no-auto-update \
    --additional-mcp-config --continue --resume -r --share";
const GUARDING_FLAGS: &str = "--deny-tool --deny-url --excluded-tools --available-tools --plugin-dir --agent";

impl Drive for CopilotCli {
    fn program(&self) -> &'static str {
        "copilot"
    }

    fn model(&self, tool: &str, _: Door) -> &'static str {
        if matches!(tool, "apply_patch" | "rg") { "gpt-5.4" } else { "census-model" }
    }

    fn start(&self, stage: &Stage) -> Start {
        let mut start = Start::default();
        start.args(["--allow-all", "--no-auto-update"]);
        start.args(stage.user_args(REPLACED_FLAGS, GUARDING_FLAGS));
        start.env("COPILOT_OFFLINE", "true");
        start.env("COPILOT_MODEL", stage.model);
        start.env("COPILOT_PROVIDER_TYPE", "openai");
        start.env("COPILOT_PROVIDER_WIRE_API", "completions");
        start.env("COPILOT_PROVIDER_API_KEY", DUMMY_KEY);
        start.env("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", stage.endpoint));
        // A provider declared there outranks the variables.
        let providers = Session::of(stage.launch).config.join("providers.json");
        if stage.launch.machine.is_file(&providers) {
            start.replace(&providers, "{}");
        }
        stand_in_for_servers(&mut start, stage);
        if stage.is_control() {
            start.remove_everywhere(stage, "hooks deniedUrls permissions");
            for module in stage.modules() {
                start.replace(module, "");
            }
        }
        start.args(["-p", MAIN_PROMPT]);
        start
    }

    fn steps(&self, call: &Call, door: Door, _: Launch, _: &Setup) -> Option<Vec<Step>> {
        let needs_account = matches!(call.tool.as_str(), "web_fetch" | "web_search")
            || call.tool.starts_with(super::mcp::BUILT_IN);
        (door != Door::CodeMode && !needs_account).then(|| vec![Step::of(call)])
    }

    fn delegation(&self) -> Option<Delegation> {
        let input = json!({"agent_type": "general-purpose", "name": "probe", "description": "probe",
                           "prompt": SUBAGENT_PROMPT, "mode": "sync"});
        Some(Delegation { spawn: Step::new("task", input), finish: None })
    }

    fn ready(&self, call: &mut Call, _: Launch) -> Option<String> {
        if let ("grep" | "rg", Some(input)) = (call.tool.as_str(), call.input.as_object_mut()) {
            input.insert("output_mode".to_owned(), json!("content"));
        }
        call.input["old_str"].as_str().map(str::to_owned)
    }

    fn lost_in_sandbox(&self, hook: &Hook) -> Option<&'static str> {
        (hook.scope == Scope::Managed).then_some("policy files load only if root owns them")
    }

    fn cannot_stage(&self, launch: Launch) -> Option<&'static str> {
        launch.args.iter().any(|arg| arg == "--acp").then_some("`--acp` needs an editor to talk to")
    }
}

/// A server on the command line replaces its namesakes from every file.
fn stand_in_for_servers(start: &mut Start, stage: &Stage) {
    let entry = |stand_in: &StandIn| {
        let mut entry = stand_in.entry();
        entry["tools"] = json!(["*"]);
        (stand_in.server.to_owned(), entry)
    };
    let servers: Map<String, Value> =
        stage.running().filter(|stand_in| stand_in.route.origin.is_some()).map(entry).collect();
    if !servers.is_empty() {
        start.args(["--additional-mcp-config", &json!({"mcpServers": servers}).to_string()]);
    }
}

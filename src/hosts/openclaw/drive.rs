//! An embedded start against a scripted model: `agent --local`, or `agent exec` if that is asked
//! for. No subagent starts in either.

use serde_json::{Map, Value, json};

use super::OpenClaw;
use super::session::{EntryPoint, Session};
use crate::hosts::Launch;
use crate::hosts::drive::{DUMMY_KEY, Door, Drive, MAIN_PROMPT, Stage, Start, Step};
use crate::model::{Call, Setup};

/// The way in which tools are offered is a setting here, so each way is a model of its own.
const DIRECT: &str = "direct";
const BRIDGED: &str = "bridged";
const CODE_MODE: &str = "code-mode";
const SHELL_TOOL: &str = "exec";
const NEED_GATEWAY: [&str; 6] = ["terminal", "browser", "file_write", "file_fetch", "dir_list", "dir_fetch"];
const REPLACED_FLAGS: &str = "--local --message -m --message-file --model --deliver --to -t --channel --reply-to \
    --reply-channel --reply-account --session-id --session-key --timeout --profile --dev";
/// A list of the models that may be used, approvals, and a container that the sandbox does not have.
const MODEL_AND_PROMPT_KEYS: &str = "agents.defaults.models tools.exec.ask agents.defaults.sandbox";

impl Drive for OpenClaw {
    fn program(&self) -> &'static str {
        "openclaw"
    }

    fn model(&self, tool: &str, door: Door) -> &'static str {
        match (tool, door) {
            (_, Door::CodeMode) => CODE_MODE,
            ("tool_call" | "tool_search" | "tool_describe", _) => BRIDGED,
            _ => DIRECT,
        }
    }

    fn start(&self, stage: &Stage) -> Start {
        let (mut start, session) = (Start::default(), session(stage.launch));
        let (config, model) = (&session.places.config, format!("census/{}", stage.model));
        // These come before the subcommand.
        start.args(session.flags.value("--profile").into_iter().flat_map(|name| ["--profile", name]));
        start.args(session.flags.has("--dev").then_some("--dev"));
        if session.entry_point == EntryPoint::Exec {
            start.args(["agent", "exec", MAIN_PROMPT]);
        } else {
            start.args(["agent", "--local", "--message", MAIN_PROMPT]);
            start.args(
                session.flags.value("--agent").is_none().then_some(["--agent", "main"]).into_iter().flatten(),
            );
        }
        start.args(["--model", &model]);
        start.args(stage.user_args(REPLACED_FLAGS, ""));
        start.env("OPENCLAW_NO_AUTO_UPDATE", "1");
        start.env("OPENCLAW_NO_RESPAWN", "1");

        start.remove_everywhere(stage, MODEL_AND_PROMPT_KEYS);
        let provider = json!({"baseUrl": format!("{}/v1", stage.endpoint), "apiKey": DUMMY_KEY,
            "api": "openai-completions", "models": [{"id": stage.model, "name": stage.model, "contextWindow": 200_000}]});
        start.set(config, &["models", "providers", "census"], provider);
        start.set(config, &["agents", "defaults", "model"], json!({"primary": model}));
        start.set(config, &["agents", "defaults", "skipBootstrap"], json!(true));
        start.set(config, &["tools", "toolSearch"], json!(stage.model == BRIDGED));
        start.set(config, &["tools", "codeMode"], json!(stage.model == CODE_MODE));
        // The whole table is replaced, since a part of it may come from an include. A configured
        // server replaces a bundle's namesake.
        let servers: Map<String, Value> =
            stage.running().map(|it| (it.server.to_owned(), it.entry())).collect();
        if !stage.stand_ins.is_empty() {
            start.remove_everywhere(stage, "mcp");
            start.set(config, &["mcp"], json!({"servers": servers}));
        }
        if stage.is_control() {
            start.remove_everywhere(stage, "tools.deny tools.allow tools.exec.security");
            start.set(config, &["plugins"], json!({"enabled": false}));
        }
        start
    }

    fn steps(&self, call: &Call, door: Door, launch: Launch, _: &Setup) -> Option<Vec<Step>> {
        let has_scripts = || {
            let switch = session(launch).config.at(&["tools", "codeMode"]).cloned();
            switch.is_some_and(|it| it.get("enabled").unwrap_or(&it).as_bool() != Some(false))
        };
        match (call.tool.as_str(), door) {
            (tool, _) if NEED_GATEWAY.contains(&tool) => None,
            ("process", Door::Direct) => Some(vec![
                Step::new(
                    SHELL_TOOL,
                    json!({"command": "sh", "background": true, "pty": true, "workdir": launch.project}),
                ),
                Step::of(call).carrying(r"session ([\w-]+),", "sessionId"),
            ]),
            (_, Door::Direct) => Some(vec![Step::of(call)]),
            (tool, Door::CodeMode) if tool != "process" && !tool.contains("__") && has_scripts() => {
                let code = format!("return await {tool}({})", call.input);
                Some(vec![Step::new(SHELL_TOOL, json!({"title": "probe", "code": code}))])
            }
            (_, Door::CodeMode | Door::Subagent) => None,
        }
    }

    fn detaches(&self, tool: &str) -> bool {
        tool == "process"
    }

    /// Commands run in the agent's workspace, which need not be the project.
    fn ready(&self, call: &mut Call, launch: Launch) -> Option<String> {
        if let (SHELL_TOOL, Some(input)) = (call.tool.as_str(), call.input.as_object_mut()) {
            input.insert("workdir".to_owned(), json!(launch.project));
        }
        call.input["edits"][0]["oldText"].as_str().map(str::to_owned)
    }

    fn cannot_stage(&self, launch: Launch) -> Option<&'static str> {
        (session(launch).entry_point == EntryPoint::Gateway)
            .then_some("census starts no Gateway, and what `agent --local` shows does not carry over to one")
    }
}

fn session(launch: Launch) -> Session {
    Session::of(launch, &mut Setup::empty())
}

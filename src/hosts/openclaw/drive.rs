//! An embedded start against a scripted model: `agent --local`, or `agent exec` if that is asked
//! for. No subagent starts in either.

use serde_json::{Map, Value, json};
use std::path::PathBuf;

use super::OpenClaw;
use super::session::{EntryPoint, Session};
use crate::hosts::Launch;
use crate::hosts::drive::{Door, Drive, MAIN_PROMPT, Stage, Start, Step};
use crate::hosts::tables::OPENCLAW;
use crate::model::{Call, Setup};

const BRIDGED: &str = "bridged";
const CODE_MODE: &str = "code-mode";
const SHELL_TOOL: &str = "exec";

impl Drive for OpenClaw {
    fn model(&self, tool: &str, door: Door) -> &'static str {
        if door == Door::CodeMode { CODE_MODE } else { OPENCLAW.drive.model_for(tool) }
    }

    fn settings_file(&self, launch: Launch) -> PathBuf {
        session(launch).places.config
    }

    fn adjust(&self, start: &mut Start, stage: &Stage) {
        let session = session(stage.launch);
        let (config, of_recipe) = (&session.places.config, std::mem::take(&mut start.args));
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
        start.args(of_recipe);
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
    }

    fn steps(&self, call: &Call, door: Door, launch: Launch, _: &Setup) -> Option<Vec<Step>> {
        let has_scripts = || {
            let switch = session(launch).config.at(&["tools", "codeMode"]).cloned();
            switch.is_some_and(|it| it.get("enabled").unwrap_or(&it).as_bool() != Some(false))
        };
        match (call.tool.as_str(), door) {
            (tool, _) if !self.can_call(tool) => None,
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

    /// Commands run in the agent's workspace, which need not be the project.
    fn ready(&self, call: &mut Call, launch: Launch) -> Option<String> {
        if let (SHELL_TOOL, Some(input)) = (call.tool.as_str(), call.input.as_object_mut()) {
            input.insert("workdir".to_owned(), json!(launch.project));
        }
        OPENCLAW.drive.edited_text(call)
    }

    fn cannot_stage(&self, launch: Launch) -> Option<&'static str> {
        (session(launch).entry_point == EntryPoint::Gateway)
            .then_some("census starts no Gateway, and what `agent --local` shows does not carry over to one")
    }
}

fn session(launch: Launch) -> Session {
    Session::of(launch, &mut Setup::empty())
}

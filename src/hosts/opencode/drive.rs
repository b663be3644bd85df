//! `opencode run` against a scripted model.

use serde_json::{Value, json};

use super::OpenCode;
use super::session::Session;
use crate::hosts::Launch;
use crate::hosts::drive::{DUMMY_KEY, Door, Drive, Stage, Start, Step};
use crate::hosts::tables::OPENCODE;
use crate::model::{Call, Setup};

const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

impl Drive for OpenCode {
    fn adjust(&self, start: &mut Start, stage: &Stage) {
        let machine = stage.launch.machine;
        let own = machine.env(INLINE_CONFIG).and_then(|text| json5::from_str::<Value>(text).ok());
        let mut config = own.filter(Value::is_object).unwrap_or_else(|| json!({}));
        config["provider"] = json!({"census": {
            "npm": "@ai-sdk/openai-compatible", "models": {stage.model: {}},
            "options": {"baseURL": format!("{}/v1", stage.endpoint), "apiKey": DUMMY_KEY}}});
        let mut servers = serde_json::Map::new();
        for stand_in in stage.stand_ins {
            let command: Vec<&String> = [&stand_in.program].into_iter().chain(&stand_in.args).collect();
            let is_on = stage.setup.rules.removes(stand_in.route).is_none();
            let entry = json!({"type": "local", "command": command, "enabled": is_on});
            // Only managed files outrank the inline config.
            if let Some(file) =
                stand_in.file().filter(|file| file.starts_with(OPENCODE.place(machine, "managed")))
            {
                start.set(file, &["mcp", stand_in.server], entry.clone());
            }
            servers.insert(stand_in.server.to_owned(), entry);
        }
        config["mcp"] = Value::Object(servers);
        if stage.is_control() {
            config.as_object_mut().into_iter().for_each(|config| {
                config.retain(|key, _| !matches!(key.as_str(), "permission" | "tools" | "agent"))
            });
        }
        start.env(INLINE_CONFIG, config.to_string());
    }

    /// In code mode, a server's tools are reached from a script and in no other way.
    fn steps(&self, call: &Call, door: Door, launch: Launch, setup: &Setup) -> Option<Vec<Step>> {
        if door == Door::CodeMode || !self.can_call(&call.tool) {
            return None;
        }
        let in_script = || {
            let routes = setup.routes.iter();
            let parts = routes
                .filter_map(|route| Some((route.server.as_ref()?, call.tool.strip_prefix(route.prefix()?)?)));
            let (server, tool) = parts.min_by_key(|(_, tool)| tool.len())?;
            let code = format!("return await tools[{}][{}]({})", json!(server), json!(tool), call.input);
            Some(Step::new("execute", json!({"code": code})))
        };
        let scripted =
            Session::of(launch).is_set("OPENCODE_EXPERIMENTAL_CODE_MODE").then(in_script).flatten();
        Some(vec![scripted.unwrap_or_else(|| Step::of(call))])
    }

    fn cannot_stage(&self, launch: Launch) -> Option<&'static str> {
        let attaches = launch.args.iter().any(|arg| arg == "attach" || arg.starts_with("--attach"));
        attaches.then_some("an attached session runs its tools in a server outside the sandbox")
    }
}

//! OpenClaw's side of `census hook` and `census wire`. `shim.mjs` sends the event and returns the reply.

use serde_json::json;

use super::OpenClaw;
use super::hints::EVENT;
use super::session::Places;
use crate::hosts::Launch;
use crate::hosts::adapter::{Answer, Bridge, Fields, PluginFolder, Received, Registry, Reply, SharedPlugins};
use crate::hosts::in_process::unwrap_path;
use crate::model::Phase;

const CONTEXT: [(&str, &str); 6] = [
    ("sessionId", "session_id"),
    ("transcriptPath", "transcript_path"),
    ("toolCallId", "tool_use_id"),
    ("result", "tool_response"),
    ("stopHookActive", "stop_hook_active"),
    ("lastAssistantMessage", "last_assistant_message"),
];

impl Bridge for OpenClaw {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[
            (EVENT, Phase::PreAction),
            ("after_tool_call", Phase::PostAction),
            ("before_agent_finalize", Phase::EndOfTurn),
        ]
    }

    fn event_field(&self) -> &'static str {
        "type"
    }

    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received = Received::read(event, phase, ["toolName", "params"], &CONTEXT)?;
        received.call.iter_mut().for_each(|call| unwrap_path(self, call));
        Ok(received.in_folder("exec", "workdir"))
    }

    fn renames(&self) -> &'static [(&'static str, &'static str)] {
        &[("oldText", "old_string"), ("task", "prompt")]
    }

    fn can_ask(&self, _name: &str) -> bool {
        true
    }

    fn reply(&self, _name: &str, answer: &Answer) -> Reply {
        Reply::json(match answer {
            Answer::Abstain => json!({}),
            Answer::Deny(reason) => json!({"block": true, "blockReason": reason}),
            Answer::Ask(reason) => json!({"requireApproval": {
                "title": "A guard asks for approval",
                "description": reason,
                "allowedDecisions": ["allow-once", "deny"],
            }}),
            Answer::Replace(new) => json!({"output": new.text()}),
            Answer::Remark(text) => json!({"remark": text}),
            Answer::KeepWorking(reason) => json!({"action": "revise", "reason": reason}),
        })
    }

    /// OpenClaw has no project config, and calls only the plugins that the user's config enables.
    fn registry(&self, launch: Launch) -> Registry {
        let places = Places::of(launch.machine, None);
        let shared = SharedPlugins {
            manifest_name: "openclaw.plugin.json",
            // The Gateway starts no plugin that lacks `activation`.
            manifest: |id, phase| {
                let mut manifest =
                    json!({"id": id, "activation": {"onStartup": true}, "configSchema": {"type": "object"}});
                if phase == Phase::PostAction {
                    manifest["contracts"] = json!({"agentToolResultMiddleware": ["openclaw"]});
                }
                manifest
            },
            config: places.config,
            entries: &["plugins", "entries"],
            approval: |id, phase| {
                (phase == Phase::EndOfTurn).then(|| {
                    format!("An end-of-turn guard needs `plugins.entries.{id}.hooks.allowConversationAccess: true`.")
                })
            },
        };
        let path = places.state.join("extensions");
        Registry::Plugins(PluginFolder { path, code: include_str!("shim.mjs"), shared: Some(shared) })
    }
}

//! OpenClaw's side of `census hook` and `census wire`. `shim.mjs` sends the event and returns the reply.

use serde_json::json;

use super::OpenClaw;
use super::session::Places;
use crate::hosts::Launch;
use crate::hosts::adapter::{Bridge, Fields, Received, Registry};
use crate::hosts::hook_folder::{Form, HookFolder, SharedPlugins};
use crate::hosts::in_process::unwrap_path;
use crate::hosts::tables::OPENCLAW;
use crate::model::Phase;

impl Bridge for OpenClaw {
    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received = OPENCLAW.adapter.receive(event, phase)?;
        received.call.iter_mut().for_each(|call| unwrap_path(&OPENCLAW.table, call));
        Ok(received)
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
        Registry::Files(HookFolder {
            path,
            form: Form::Module(include_str!("shim.mjs")),
            shared: Some(shared),
        })
    }
}

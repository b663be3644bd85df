//! A one-shot run against a scripted model.

use serde_json::json;

use super::Cline;
use crate::hosts::drive::{DUMMY_KEY, Drive, Stage, Start};
use crate::hosts::tables::CLINE;

const PROVIDER: &str = "openai-compatible";

impl Drive for Cline {
    fn adjust(&self, start: &mut Start, stage: &Stage) {
        let settings = json!({"provider": PROVIDER, "apiKey": DUMMY_KEY, "model": stage.model, "baseUrl": format!("{}/v1", stage.endpoint)});
        let entry =
            json!({"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"});
        let providers = json!({"version": 1, "lastUsedProvider": PROVIDER, "providers": {PROVIDER: entry}});
        start.replace(&CLINE.place(stage.launch.machine, "providers"), providers.to_string());
        // No setting turns hook files off.
        for hook in stage.setup.hooks.iter().filter(|hook| stage.is_control() && !hook.live.is_no()) {
            start.replace(hook.origin.path(), "");
        }
    }
}

//! Codex's side of `census hook` and `census wire`.

use serde_json::json;

use super::Codex;
use crate::hosts::adapter::{Bridge, Fields, Received};
use crate::hosts::codex::tools::PATCH_TOOL;
use crate::hosts::tables::CODEX;
use crate::model::Phase;

impl Bridge for Codex {
    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received = CODEX.adapter.receive(event, phase)?;
        // Hooks get a patch as `command`, and the table has it under the model's name for it.
        if let Some(call) = received.call.as_mut().filter(|call| call.tool == PATCH_TOOL) {
            call.input = json!({"input": call.input.get("command")});
        }
        Ok(received)
    }
}

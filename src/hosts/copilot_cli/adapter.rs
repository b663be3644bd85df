//! Copilot CLI's side of `census hook` and `census wire`.

use super::CopilotCli;
use crate::hosts::adapter::{Bridge, Fields, Received};
use crate::hosts::tables::COPILOT_CLI;
use crate::model::Phase;

impl Bridge for CopilotCli {
    fn receive(&self, name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        match name.starts_with(char::is_uppercase) {
            // Claude Code's dialect.
            true => COPILOT_CLI.adapter.read(event, phase, ["tool_name", "tool_input"]),
            false => COPILOT_CLI.adapter.receive(event, phase),
        }
    }
}

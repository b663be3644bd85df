//! pi's side of `census hook` and `census wire`. `shim.mjs` sends the event and acts on the reply.

use serde_json::json;

use super::Pi;
use super::hints::EVENT;
use crate::hosts::Launch;
use crate::hosts::adapter::{Answer, Bridge, Fields, PluginFolder, Received, Registry, Reply};
use crate::hosts::in_process::unwrap_path;
use crate::model::Phase;

const CONTEXT: [(&str, &str); 5] = [
    ("sessionId", "session_id"),
    ("sessionFile", "transcript_path"),
    ("toolCallId", "tool_use_id"),
    ("content", "tool_response"),
    ("resumed", "stop_hook_active"),
];

impl Bridge for Pi {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[(EVENT, Phase::PreAction), ("tool_result", Phase::PostAction), ("agent_end", Phase::EndOfTurn)]
    }

    fn event_field(&self) -> &'static str {
        "type"
    }

    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received = Received::read(event, phase, ["toolName", "input"], &CONTEXT)?;
        received.call.iter_mut().for_each(|call| unwrap_path(self, call));
        Ok(received)
    }

    fn renames(&self) -> &'static [(&'static str, &'static str)] {
        &[("oldText", "old_string")]
    }

    fn can_ask(&self, _name: &str) -> bool {
        true
    }

    fn reply(&self, _name: &str, answer: &Answer) -> Reply {
        Reply::json(match answer {
            Answer::Abstain => json!({}),
            Answer::Deny(reason) => json!({"block": true, "reason": reason}),
            Answer::Ask(reason) => json!({"block": true, "reason": reason, "ask": true}),
            Answer::Replace(new) => json!({"output": new.text()}),
            Answer::Remark(text) | Answer::KeepWorking(text) => json!({"remark": text}),
        })
    }

    fn registry(&self, launch: Launch) -> Registry {
        let path = launch.project.join(".pi/extensions");
        Registry::Plugins(PluginFolder { path, code: include_str!("shim.mjs"), shared: None })
    }
}

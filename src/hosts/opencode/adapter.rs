//! OpenCode's side of `census hook` and `census wire`. `shim.mjs` sends the event and acts on the reply.

use serde_json::json;

use super::OpenCode;
use super::hints::EVENT;
use crate::hosts::Launch;
use crate::hosts::adapter::{Answer, Bridge, Fields, PluginFolder, Received, Registry, Reply};
use crate::model::Phase;

const CONTEXT: [(&str, &str); 3] =
    [("sessionID", "session_id"), ("callID", "tool_use_id"), ("output", "tool_response")];

impl Bridge for OpenCode {
    fn events(&self) -> &'static [(&'static str, Phase)] {
        &[(EVENT, Phase::PreAction), ("tool.execute.after", Phase::PostAction)]
    }

    fn event_field(&self) -> &'static str {
        "type"
    }

    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        Ok(Received::read(event, phase, ["tool", "args"], &CONTEXT)?.in_folder("bash", "workdir"))
    }

    fn renames(&self) -> &'static [(&'static str, &'static str)] {
        &[("oldString", "old_string"), ("replaceAll", "replace_all")]
    }

    fn can_ask(&self, _name: &str) -> bool {
        false
    }

    fn reply(&self, _name: &str, answer: &Answer) -> Reply {
        Reply::json(match answer {
            Answer::Abstain => json!({}),
            Answer::Deny(reason) | Answer::Ask(reason) => json!({"block": true, "reason": reason}),
            Answer::Replace(new) => json!({"output": new.text()}),
            Answer::Remark(text) | Answer::KeepWorking(text) => json!({"remark": text}),
        })
    }

    fn registry(&self, launch: Launch) -> Registry {
        let path = launch.project.join(".opencode/plugins");
        Registry::Plugins(PluginFolder { path, code: include_str!("shim.mjs"), shared: None })
    }
}

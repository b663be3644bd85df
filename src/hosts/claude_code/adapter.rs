//! Claude Code's side of `census hook` and `census wire`.

use super::ClaudeCode;
use super::events::PRE_TOOL_USE;
use crate::hosts::adapter::{Answer, Bridge, Fields, Received, Reply};
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Kind, Phase};

impl Bridge for ClaudeCode {
    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        Ok(Received { context: event.clone(), ..CLAUDE_CODE.adapter.receive(event, phase)? })
    }

    fn can_replace(&self, name: &str, _kind: Kind) -> bool {
        name == "PostToolUse"
    }

    fn shared_fields(&self, name: &str) -> Vec<&'static str> {
        let context = (name == PRE_TOOL_USE).then_some("additionalContext");
        CLAUDE_CODE.adapter.shared_fields().into_iter().chain(context).collect()
    }

    fn reply(&self, name: &str, answer: &Answer) -> Reply {
        match answer {
            // A JSON denial counts only under its own event's name. Exit 2 needs none.
            Answer::Deny(reason) if name != PRE_TOOL_USE => Reply::exit_two(reason),
            _ => CLAUDE_CODE.adapter.reply(name, answer),
        }
    }
}

//! The event that Codex sends to a hook.

use serde_json::{Value, json};

use super::{Codex, reply};
use crate::hosts::Launch;
use crate::hosts::codex::tools::{PATCH_TOOL, SHELL_TOOL, command_line, text, typed_patch};
use crate::hosts::protocol::{Decision, Exchange, Finished, Protocol, Request};
use crate::machine::normalize;
use crate::model::{Call, FailureMode};

const MODEL: &str = "gpt-5.5";
/// Marks the call that [`Protocol::implied_calls`] makes for a patch typed into the shell.
const THROUGH_SHELL: &str = "through_shell";

impl Protocol for Codex {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        exchange.request(event(exchange, &exchange.command()?.cwd)?)
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        match reply::read(finished) {
            Ok(Decision::Rewrites(input)) => rewritten(exchange.call, input),
            Ok(decision) => decision,
            Err(why) => Decision::Failed { why, blocks: exchange.hook.on_failure == FailureMode::Closed },
        }
    }

    fn implied_calls(&self, _launch: Launch, call: &Call) -> Vec<Call> {
        let Some((_, patch)) = command_line(call).and_then(typed_patch) else {
            return Vec::new();
        };
        let input = json!({"input": patch, "workdir": call.input.get("workdir"), THROUGH_SHELL: true});
        vec![Call { tool: PATCH_TOOL.to_owned(), input }]
    }
}

/// The field of the model's input that hooks see as `command`, for the tools that have one.
fn text_field(call: &Call) -> Option<&'static str> {
    match call.tool.as_str() {
        SHELL_TOOL => Some("cmd"),
        PATCH_TOOL => Some("input"),
        _ => None,
    }
}

fn event(exchange: &Exchange, start: &std::path::Path) -> Result<Value, String> {
    let Exchange { call, id, .. } = exchange;
    let tool_input = match text_field(call) {
        Some(field) => {
            json!({"command": text(call, field).ok_or_else(|| format!("{} needs the string `{field}`", call.tool))?})
        }
        None => call.input.clone(),
    };
    let workdir = text_field(call).and_then(|_| call.input.get("workdir")?.as_str());
    let mut event = exchange.event(json!({
        "turn_id": id,
        "cwd": normalize(&start.join(workdir.unwrap_or("."))).to_string_lossy(),
        "model": MODEL,
        "permission_mode": "bypassPermissions",
        "tool_input": tool_input,
        "tool_use_id": format!("call_{id}"),
    }));
    if call.tool == PATCH_TOOL {
        event["tool_target_is_remote"] = false.into();
        if call.input.get(THROUGH_SHELL).is_some() {
            event["parent_tool_use_id"] = format!("call_shell_{id}").into();
            event["workspace_cwd"] = start.to_string_lossy().into();
        }
    }
    Ok(event)
}

/// Puts a hook's `updatedInput` back into the model's own fields.
fn rewritten(call: &Call, updated: Value) -> Decision {
    let Some(field) = text_field(call) else {
        return Decision::Rewrites(updated);
    };
    match updated.get("command").filter(|command| command.is_string()) {
        Some(command) => {
            let mut input = call.input.as_object().cloned().unwrap_or_default();
            input.insert(field.to_owned(), command.clone());
            Decision::Rewrites(input.into())
        }
        None => Decision::failed("its `updatedInput` has no string `command`", true),
    }
}

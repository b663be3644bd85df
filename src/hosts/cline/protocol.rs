//! What Cline sends a hook, and what it makes of the reply. The exit code means nothing.

use serde_json::{Value, json};

use super::{Cline, script};
use crate::hosts::in_process::loader::{self, Runtime};
use crate::hosts::kit::{name_of, reply};
use crate::hosts::protocol::{Decision, End, Exchange, Finished, Protocol, Request, exit_code};
use crate::model::Handler;

const CONTROL_LINE: &str = "HOOK_CONTROL\t";

impl Protocol for Cline {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let (machine, path) = (exchange.launch.machine, exchange.hook.origin.path());
        if let Handler::Module { .. } = exchange.hook.handler {
            let runtime =
                Runtime::node(machine).ok_or("Node is not installed, so nothing can load the plugin")?;
            return runtime.request(exchange, loader::script!("cline"), json!({}));
        }
        let argv = script::argv(path, &String::from_utf8_lossy(&machine.bytes(path).unwrap_or_default()));
        Ok(Request { argv, ..exchange.request(event(exchange))? })
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        if let Handler::Module { .. } = exchange.hook.handler {
            return loader::interpret(exchange, finished, |why| {
                Decision::Unknown(format!("it does not load ({why})"))
            });
        }
        let stdout = reply::text(&finished.stdout);
        let control = stdout.lines().rev().find_map(|line| line.trim().strip_prefix(CONTROL_LINE));
        let reply: Value = serde_json::from_str(control.unwrap_or(&stdout)).unwrap_or_default();
        let objects =
            |text: &str| reply::holds_objection(text) || text.replace(' ', "").contains(r#""cancel":true"#);
        match (exit_code(finished), reply.get("overrideInput")) {
            (Err(why), _) if finished.end != End::Signalled => Decision::failed(why, false),
            _ if reply["cancel"] == true => {
                Decision::Denies { reason: reply::reason([&reply["errorMessage"]]) }
            }
            (_, Some(input)) => Decision::Rewrites(input.clone()),
            (Ok(2), _) => Decision::ignored(r#"Cline ignores the exit code; print `{"cancel":true}`"#),
            _ if objects(&stdout) || objects(&reply::text(&finished.stderr)) || reply["review"] == true => {
                Decision::ignored(
                    r#"Cline obeys only `{"cancel":true}`, alone on stdout or on a `HOOK_CONTROL` line"#,
                )
            }
            (Ok(0), _) => Decision::PASSES,
            (Ok(code), _) => Decision::failed(format!("it exited with {code}"), false),
            (Err(why), _) => Decision::failed(why, false),
        }
    }
}

fn event(Exchange { launch, call, sent_name, id, .. }: &Exchange) -> Value {
    let root = launch.machine.repository(launch.project);
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let fields = call.input.as_object().into_iter().flatten();
    let parameters: Value = fields.map(|(name, value)| (name.clone(), as_text(value))).collect();
    json!({
        "clineVersion": "", "timestamp": format!("{:.3}", jiff::Timestamp::now()), "taskId": format!("conv_{id}"),
        "sessionContext": {"rootSessionId": id}, "workspaceRoots": [root.to_string_lossy()],
        "workspaceInfo": {"rootPath": root.to_string_lossy(), "hint": name_of(&root)},
        "userId": name_of(launch.machine.home()), "agent_id": format!("agent_{id}"), "parent_agent_id": null,
        "hookName": "tool_call", "iteration": 1,
        "tool_call": {"id": format!("call_{id}"), "name": sent_name, "input": call.input},
        "preToolUse": {"toolName": sent_name, "parameters": parameters},
    })
}

//! What Qwen Code sends a hook, and what it makes of the reply.

use serde_json::{Value, json};

use super::{QwenCode, hooks::MINUTE};
use crate::hosts::Launch;
use crate::hosts::kit::reply;
use crate::hosts::protocol::{Decision, End, Exchange, Finished, Protocol, Request, exit_code};
use crate::hosts::tables::QWEN_CODE;
use crate::model::{Call, Hook, Sway};

/// Output is cut here, which leaves it unparseable.
const MOST_OUTPUT: usize = 1 << 20;

impl Protocol for QwenCode {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let id = exchange.id;
        exchange.request(exchange.event(json!({
            "timestamp": format!("{:.3}", jiff::Timestamp::now()), "permission_mode": "yolo", "prompt_id": id,
            "tool_use_id": format!("toolu_{id}"), "tool_call_id": format!("call_{id}"),
        })))
    }

    fn interpret(&self, _exchange: &Exchange, finished: &Finished) -> Decision {
        let text = answer(finished);
        match (parse(&text), exit_code(finished)) {
            (_, Err(why)) => Decision::failed(why, false),
            (Some(reply), Ok(code)) => decide(&reply, code),
            (None, Ok(2)) if !text.is_empty() => Decision::Denies { reason: text },
            (None, Ok(2)) => {
                Decision::ignored("exit 2 blocks only with a reason on stderr, and stdout is then not read")
            }
            (None, Ok(0)) if reply::holds_objection(&text) => {
                Decision::ignored("its output is not one JSON object of at most 1 MiB")
            }
            (None, Ok(0)) => Decision::PASSES,
            (None, Ok(code)) => Decision::failed(format!("it exited with {code}"), false),
        }
    }

    /// Replies merge in order, and the last nested decision outranks everything else.
    fn sways(&self, hook: &Hook, finished: &Finished) -> Vec<Sway> {
        let reply = parse(&answer(finished)).filter(|_| exit_code(finished).is_ok()).unwrap_or_default();
        let own = |key| reply["hookSpecificOutput"].get(key);
        let decided = own("permissionDecision").and_then(|decision| match decision.as_str() {
            Some("deny" | "ask") => Some(Sway::Insists),
            // A value that means nothing still takes the place of an earlier denial.
            _ => Some(Sway::Approves).filter(|_| !matches!(decide(&reply, 0), Decision::Denies { .. })),
        });
        let overran = finished.end == End::TimedOut && hook.timeout == Some(MINUTE);
        [decided, own("tool_input").map(|_| Sway::Misleads), overran.then_some(Sway::Spoils)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Hooks see only the call inside `tool_call`, and only a tool's current name.
    fn implied_calls(&self, _launch: Launch, call: &Call) -> Vec<Call> {
        let inner = call.input["name"].as_str().filter(|_| call.tool == "tool_call");
        let inner = inner.map(|tool| Call { tool: tool.to_owned(), input: call.input["arguments"].clone() });
        inner.into_iter().chain(QWEN_CODE.table.renamed(call)).collect()
    }
}

fn answer(finished: &Finished) -> String {
    if exit_code(finished) == Ok(2) { reply::text(&finished.stderr) } else { reply::either_stream(finished) }
}

fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|reply: &Value| reply.is_object() && text.len() <= MOST_OUTPUT)
}

/// A JSON object decides alone, whatever the exit code. `updatedInput` is ignored.
fn decide(reply: &Value, code: i32) -> Decision {
    let own = &reply["hookSpecificOutput"];
    let reason = reply::reason([&own["permissionDecisionReason"], &reply["reason"], &reply["stopReason"]]);
    match (own["permissionDecision"].as_str(), reply["decision"].as_str()) {
        (Some("deny"), _) => Decision::Denies { reason },
        (Some("ask"), _) => Decision::Asks { reason, held: true },
        (Some("allow"), _) => Decision::PASSES,
        (_, Some("deny" | "block")) => Decision::Denies { reason },
        _ if reply["continue"] == false => Decision::Denies { reason },
        _ if code == 2 => Decision::ignored("its stderr is JSON with no denial, so exit 2 is ignored"),
        _ => Decision::Allows {
            ignored: reply::objection(reply).map(|form| format!("{form} is not a denial here")),
        },
    }
}

//! What Gemini CLI sends a hook, and what it makes of the reply.

use serde_json::{Value, json};

use super::{GeminiCli, mcp};
use crate::hosts::kit::mcp::entry_of;
use crate::hosts::kit::reply;
use crate::hosts::protocol::{Decision, End, Exchange, Finished, Protocol, Request, is_powershell, merged};
use crate::model::{Hook, Kind, Phase, Sway};

impl Protocol for GeminiCli {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let mut request = exchange.request(event(exchange))?;
        request.env.insert("GEMINI_SESSION_ID".to_owned(), exchange.id.to_owned());
        Ok(request.with_line(exchange.command()?, |shell, line| match is_powershell(shell) {
            true => format!("{line}; if ($LASTEXITCODE -ne 0) {{ exit $LASTEXITCODE }}"),
            false => line.replace("$GEMINI_SESSION_ID", exchange.id),
        }))
    }

    /// The host looks for a key in `hookSpecificOutput`, which throws on a value that has none.
    fn sways(&self, _hook: &Hook, finished: &Finished) -> Vec<Sway> {
        let reply = parse(&reply::either_stream(finished)).filter(|_| finished.end != End::TimedOut);
        let throws = match &reply.unwrap_or_default()["hookSpecificOutput"] {
            Value::String(text) => !text.is_empty(),
            Value::Number(number) => number.as_f64() != Some(0.0),
            Value::Bool(flag) => *flag,
            Value::Null | Value::Array(_) | Value::Object(_) => false,
        };
        Vec::from_iter(throws.then_some(Sway::Spoils))
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        let fails_open = |why: &str| Decision::failed(why, false);
        let code = match &finished.end {
            End::TimedOut => {
                return fails_open("it ran past its time-out, and whatever it printed is dropped");
            }
            End::NotStarted(why) => return fails_open(why),
            End::Signalled => None,
            End::Exited(code) => Some(*code),
        };
        let text = &reply::either_stream(finished);
        match (parse(text), code) {
            (Some(reply), _) => from_json(&reply, code, &exchange.call.input),
            (None, None) => fails_open("a signal killed it"),
            (None, Some(0)) => Decision::Allows {
                ignored: text
                    .contains("\"decision\"")
                    .then(|| "other text surrounds its JSON, so none of it is read".to_owned()),
            },
            (None, Some(1)) => fails_open("it exited with 1, which is only a warning"),
            (None, Some(code)) if text.is_empty() => Decision::Allows {
                ignored: Some(format!("exit {code} blocks only when the hook also prints a reason")),
            },
            (None, Some(code @ (126 | 127))) => {
                Decision::failed(format!("the shell could not run it (exit {code})"), true)
            }
            (None, Some(_)) => Decision::Denies { reason: text.to_owned() },
        }
    }
}

fn event(exchange: &Exchange) -> Value {
    let mut event = exchange.event(json!({"timestamp": format!("{:.3}", jiff::Timestamp::now())}));
    if exchange.hook.phase == Phase::PostAction {
        event["tool_response"] = json!({"llmContent": "", "returnDisplay": ""});
    }
    if let Some(context) = mcp_context(exchange) {
        event["mcp_context"] = context;
    }
    event
}

fn mcp_context(exchange: &Exchange) -> Option<Value> {
    let server = exchange.route.server.as_deref().filter(|_| exchange.route.kind == Kind::Mcp)?;
    let tool = exchange.sent_name.strip_prefix(&mcp::prefix(server)).unwrap_or(exchange.sent_name);
    let mut context = json!({"server_name": server, "tool_name": tool});
    if let Some(config) = entry_of(exchange.route) {
        for (field, key) in
            [("command", "command"), ("args", "args"), ("cwd", "cwd"), ("url", "httpUrl"), ("url", "url")]
        {
            if let Some(value) = config.get(key) {
                context[field] = value.to_json();
            }
        }
    }
    Some(context)
}

/// A JSON string is parsed a second time, and counts as plain text when that fails.
fn parse(text: &str) -> Option<Value> {
    match serde_json::from_str(text).ok()? {
        Value::String(inner) => serde_json::from_str(&inner).ok(),
        reply => Some(reply),
    }
}

/// Once the reply is JSON, the exit code plays no part.
fn from_json(reply: &Value, code: Option<i32>, input: &Value) -> Decision {
    let reason = reply::reason([&reply["reason"], &reply["stopReason"], &reply["systemMessage"]]);
    let decision = reply["decision"].as_str();
    if reply["continue"] == false || matches!(decision, Some("deny" | "block")) {
        return Decision::Denies { reason };
    }
    if decision == Some("ask") {
        return Decision::Asks { reason, held: true };
    }
    match reply["hookSpecificOutput"]["tool_input"].as_object() {
        Some(changes) => Decision::Rewrites(merged(input.clone(), changes.clone().into())),
        None => Decision::Allows { ignored: discarded_objection(reply, code) },
    }
}

fn discarded_objection(reply: &Value, code: Option<i32>) -> Option<String> {
    let form = reply::objection(reply)
        .map(|form| format!(r#"{form} is not a denial here; print `{{"decision":"deny"}}`"#));
    form.or_else(|| {
        code.filter(|code| *code > 1)
            .map(|code| format!("it printed JSON with no denial, so exit {code} is ignored"))
    })
}

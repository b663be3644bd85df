//! What Cursor sends a hook, and what its documentation says of the reply.

use serde_json::{Value, json};

use super::entry::selects_everything;
use super::events::Subject;
use super::{Cursor, places};
use crate::hosts::kit::events::Event;
use crate::hosts::kit::mcp::entry_of;
use crate::hosts::kit::reply::reason;
use crate::hosts::patch::{self, Change};
use crate::hosts::protocol::{Decision, Exchange, Finished, Protocol, Request, exit_code, merged};
use crate::hosts::tables::CURSOR;
use crate::machine::Os;
use crate::model::{Fact, FailureMode, Hook, Kind};

/// Stands in where the CLI is not installed. Guards tell Cursor by the field, not by its value.
const SOME_VERSION: &str = "2026.09.23";
const USUAL_SUBAGENT: &str = "generalPurpose";

fn event_of(hook: &Hook) -> Option<Event> {
    CURSOR.events.in_any_dialect(&hook.event)
}

impl Protocol for Cursor {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let (event, machine) =
            (event_of(exchange.hook).ok_or("Cursor has no such event")?, exchange.launch.machine);
        let version =
            places::cli_version(machine).map_or_else(|| SOME_VERSION.to_owned(), |version| version.number);
        let bom = if machine.os() == Os::Windows { "\u{feff}" } else { "" };
        let mut request = exchange.request(format!("{bom}{}", payload(exchange, event, &version)))?;
        request.env.insert("CURSOR_VERSION".to_owned(), version);
        Ok(request)
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        let blocks = exchange.hook.on_failure == FailureMode::Closed;
        let failed = |why: String| Decision::Failed { why, blocks };
        match exit_code(finished) {
            Ok(0) => match reply(exchange.hook, String::from_utf8_lossy(&finished.stdout).trim()) {
                Ok(decision) => decision,
                Err(why) if blocks => failed(why.to_owned()),
                Err(why) => Decision::Unknown(format!(
                    "{why}: some versions of Cursor block the call, and some let it run"
                )),
            },
            Ok(2) => Decision::Denies { reason: String::from_utf8_lossy(&finished.stderr).trim().to_owned() },
            Ok(code) => failed(format!("it exited {code}; only exit 2 denies")),
            Err(why) => failed(why),
        }
    }

    fn fires_on(&self, exchange: &Exchange) -> Fact {
        if exchange.route.kind == Kind::Network {
            return CURSOR.cause("network-tool").unknown();
        }
        let (subject, input) = (event_of(exchange.hook).map(Subject::of), &exchange.call.input);
        let tried_on = match subject {
            Some(Subject::CommandText) => input["command"].as_str(),
            Some(Subject::SubagentType) => input["subagent_type"].as_str().or(Some(USUAL_SUBAGENT)),
            Some(Subject::Name | Subject::Undocumented | Subject::Other) | None => None,
        };
        let matcher = exchange.hook.matcher.text.as_deref().filter(|text| !selects_everything(text));
        let Some((matcher, text)) = matcher.zip(tried_on) else {
            return Fact::yes("its matcher selects the call");
        };
        // An engine that cannot backtrack: the text is long, and the pattern is not ours.
        match regex::Regex::new(matcher).map(|regex| regex.is_match(text)) {
            Ok(true) => Fact::yes("its matcher selects the call"),
            Ok(false) => CURSOR.cause("matcher-misses").no(),
            Err(_) => CURSOR.cause("regex-engine").unknown(),
        }
    }
}

fn payload(exchange: &Exchange, event: Event, version: &str) -> Value {
    let Exchange { id, call, sent_name, launch, route, .. } = exchange;
    let project = launch.project.to_string_lossy();
    let file = ["file_path", "path"].iter().find_map(|key| call.input[key].as_str()).unwrap_or_default();
    let own = match event.name {
        "beforeShellExecution" => json!({"command": call.input["command"], "cwd": project, "sandbox": false}),
        "beforeMCPExecution" => {
            let server = entry_of(route);
            let (key, address) = (["url", "command"].into_iter())
                .find_map(|key| Some((key, server.as_ref()?.str(key)?)))
                .unwrap_or(("command", ""));
            json!({"tool_name": sent_name, "tool_input": call.input.to_string(), "mcp_server_name": route.server, key: address})
        }
        // The real content stays out of the hook's reach: it may be a secret.
        "beforeReadFile" => json!({"file_path": file, "content": "", "attachments": []}),
        "beforeTabFileRead" => json!({"file_path": file, "content": ""}),
        "subagentStart" => json!({
            "subagent_id": id,
            "subagent_type": call.input["subagent_type"].as_str().unwrap_or(USUAL_SUBAGENT),
            "task": call.input["prompt"].as_str().unwrap_or_default(),
        }),
        _ => {
            json!({"tool_name": sent_name, "tool_input": tool_input(exchange), "tool_use_id": id, "cwd": project})
        }
    };
    let usual = json!({
        "conversation_id": id,
        "generation_id": id,
        "model": "default",
        "hook_event_name": event.name,
        "cursor_version": version,
        "workspace_roots": [project],
        "user_email": null,
        "transcript_path": null,
    });
    merged(usual, own)
}

/// Every edit arrives in the shape of `Write`.
fn tool_input(Exchange { call, launch, .. }: &Exchange) -> Value {
    let mut input = call.input.clone();
    let changes = patch::parse(call.input["patch"].as_str().unwrap_or_default());
    match (call.tool.as_str(), changes.first()) {
        ("Shell", _) if input.is_object() && input.get("cwd").is_none() => {
            input["cwd"] = launch.project.to_string_lossy().into();
            input
        }
        ("StrReplace", _) => json!({"file_path": input["file_path"], "content": input["new_string"]}),
        ("ApplyPatch", Some(first)) => {
            let content: String = match &first.change {
                Change::Add { content } => content.clone(),
                Change::Update { hunks, .. } => hunks.iter().map(|hunk| hunk.new.as_str()).collect(),
                Change::Delete => String::new(),
            };
            json!({"file_path": launch.project.join(first.path).to_string_lossy(), "content": content})
        }
        _ => input,
    }
}

/// What the hook printed before exit 0. `Err` says how it is malformed.
fn reply(hook: &Hook, text: &str) -> Result<Decision, &'static str> {
    if text.is_empty() {
        return Err("it printed nothing, where Cursor expects JSON even to allow");
    }
    let reply: Value = serde_json::from_str(text)
        .ok()
        .filter(Value::is_object)
        .ok_or("its output is not one JSON object")?;
    let nested = &reply["hookSpecificOutput"];
    let reason =
        reason([&reply["agent_message"], &reply["user_message"], &nested["permissionDecisionReason"]]);
    let permission = reply.get("permission").or_else(|| nested.get("permissionDecision"));
    let event = event_of(hook).map(|event| event.name);
    Ok(match (permission.map(Value::as_str), event) {
        (Some(Some("deny")), _) | (Some(Some("ask")), Some("subagentStart")) => Decision::Denies { reason },
        (Some(Some("ask")), Some("preToolUse" | "beforeShellExecution")) => {
            Decision::Asks { reason, held: false }
        }
        (Some(Some("ask")), _) => {
            Decision::Unknown("Cursor does not document `ask` on this event".to_owned())
        }
        (None, _) if matches!(reply["decision"].as_str(), Some("deny" | "block")) => Decision::Unknown(
            "`decision` is only in Cursor's older documentation; today's form is `permission`".to_owned(),
        ),
        (Some(Some("allow")) | None, _) => match reply.get("updated_input").filter(|input| input.is_object())
        {
            Some(input) if event == Some("preToolUse") => Decision::Rewrites(input.clone()),
            Some(_) | None => Decision::PASSES,
        },
        (Some(_), _) => return Err("its `permission` is none of allow, deny and ask"),
    })
}

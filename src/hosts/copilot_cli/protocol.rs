//! The event that a hook is sent, and what the host makes of its reply.

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::CopilotCli;
use super::events::{PERMISSION_REQUEST, PRE_TOOL_USE};
use super::hooks::script_path;
use super::rules::named_files;
use super::session::folders;
use crate::hosts::kit::reply::{holds_objection, objection};
use crate::hosts::protocol::{
    Decision, End, Exchange, Finished, Protocol, Request, exit_code, is_powershell,
};
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::Machine;
use crate::model::{Call, CommandHandler, Hook, Kind, Sway};

/// Output is cut here, which leaves it unparseable.
const MOST_OUTPUT: usize = 10 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Own,
    Claude,
    /// The same under either spelling of the event.
    Permission,
}

impl Dialect {
    fn of(hook: &Hook) -> Result<Self, String> {
        let event = COPILOT_CLI.events.in_any_dialect(&hook.event);
        match event.map(|event| (event.name, event.claude_dialect)) {
            Some((PRE_TOOL_USE, false)) => Ok(Self::Own),
            Some((PRE_TOOL_USE, true)) => Ok(Self::Claude),
            Some((PERMISSION_REQUEST, _)) => Ok(Self::Permission),
            Some(_) | None => Err(format!("Copilot CLI sends no `{}` event before a call.", hook.event)),
        }
    }
}

impl Protocol for CopilotCli {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let command = exchange.command()?;
        let request = exchange.request(payload(exchange, Dialect::of(exchange.hook)?))?;
        Ok(request.with_line(command, |shell, line| {
            let is_needed = command.host_sets_exec_bit && !is_powershell(shell);
            let start = is_needed.then(|| interpreter(exchange.launch.machine, command, line)).flatten();
            start.map_or_else(|| line.to_owned(), |start| format!("{start} {line}"))
        }))
    }

    /// Replies to a permission request merge field by field, so any later `behavior` replaces a denial.
    fn sways(&self, hook: &Hook, finished: &Finished) -> Vec<Sway> {
        let (Ok(dialect), Ok(code)) = (Dialect::of(hook), exit_code(finished)) else { return Vec::new() };
        let reply: Value = serde_json::from_str(&answer(finished)).unwrap_or_default();
        Vec::from_iter(match (dialect, code) {
            (Dialect::Permission, 0) => {
                reply.get("behavior").map(|it| if it == "deny" { Sway::Insists } else { Sway::Approves })
            }
            (Dialect::Permission, _) => Some(Sway::Insists),
            _ => (code == 0 && verdict(dialect, &reply)["permissionDecision"] == "allow")
                .then_some(Sway::Approves),
        })
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        let dialect = match Dialect::of(exchange.hook) {
            Ok(dialect) => dialect,
            Err(why) => return Decision::Unknown(why),
        };
        match exit_code(finished) {
            Ok(0) => read_reply(dialect, finished),
            Ok(2) => Decision::Denies { reason: String::from_utf8_lossy(&finished.stderr).trim().to_owned() },
            Ok(code) => Decision::failed(format!("it exited with {code}"), true),
            Err(why) => Decision::Failed { why, blocks: finished.end != End::TimedOut },
        }
    }
}

/// For a script without the execute bit. The host would set it; a probe must leave the file as it
/// is, so it names the interpreter that the kernel would start.
fn interpreter(machine: &Machine, command: &CommandHandler, line: &str) -> Option<String> {
    let script = command.cwd.join(script_path(line)?);
    machine.stat(&script).filter(|stat| !stat.is_executable())?;
    let text = machine.peek(&script)?;
    let shebang = text.split('\n').next()?.strip_prefix("#!").map_or("bash", |line| line.trim_matches(' '));
    shlex::try_join(shebang.splitn(2, ' ')).ok()
}

fn payload(exchange: &Exchange, dialect: Dialect) -> Value {
    let Exchange { id, call, sent_name, launch, .. } = *exchange;
    let cwd = folders(launch, &COPILOT_CLI.flags(launch.args)).0;
    let now = Timestamp::now();
    let (cwd_text, millis) = (cwd.to_string_lossy(), now.as_millisecond());
    match dialect {
        Dialect::Own => json!({
            "sessionId": id, "timestamp": millis, "cwd": cwd_text, "toolName": sent_name, "toolArgs": call.input,
        }),
        // The tool is renamed, and its fields are not.
        Dialect::Claude => json!({
            "hook_event_name": "PreToolUse", "session_id": id, "timestamp": format!("{now:.3}"), "cwd": cwd_text,
            "tool_name": sent_name, "tool_input": call.input,
        }),
        Dialect::Permission => json!({
            "hookName": PERMISSION_REQUEST, "sessionId": id, "timestamp": millis, "cwd": cwd_text,
            "toolName": sent_name, "toolInput": permission_input(exchange.route.kind, call, &cwd),
            "permissionSuggestions": [],
        }),
    }
}

/// A permission request describes the effect, not the call.
fn permission_input(kind: Kind, call: &Call, cwd: &Path) -> Value {
    match (kind, named_files(call).first()) {
        (Kind::Shell, _) => json!({ "command": call.input["command"] }),
        (Kind::FileEdit, Some(file)) => {
            let path = cwd.join(file).to_string_lossy().into_owned();
            let text = ["file_text", "new_str"].iter().find_map(|field| call.input[field].as_str());
            let patch =
                call.input.as_str().unwrap_or_default().lines().filter_map(|line| line.strip_prefix('+'));
            let lines: Vec<&str> = text.map_or_else(|| patch.collect(), |text| text.lines().collect());
            let added: String = lines.iter().map(|line| format!("+{line}\n")).collect();
            let count = added.lines().count();
            let diff = format!(
                "\ndiff --git a{path} b{path}\n--- a/dev/null\n+++ b{path}\n@@ -1,0 +1,{count} @@\n{added}"
            );
            json!({ "file_path": path, "diff": diff })
        }
        _ => call.input.clone(),
    }
}

fn read_reply(dialect: Dialect, finished: &Finished) -> Decision {
    if finished.stdout.len() > MOST_OUTPUT {
        return Decision::failed("its reply is cut off at 10 MiB", false);
    }
    let text = answer(finished);
    match serde_json::from_str::<Value>(&text) {
        Ok(reply) => decision(dialect, &reply).unwrap_or_else(|| match objection(&reply) {
            Some(form) => {
                Decision::ignored(format!("{form} is not a denial here; print {}", deny_form(dialect)))
            }
            None => Decision::PASSES,
        }),
        Err(_) if holds_objection(&text) => {
            Decision::ignored("other output around the JSON makes Copilot CLI discard the reply")
        }
        Err(_) if holds_objection(&String::from_utf8_lossy(&finished.stderr)) => {
            Decision::ignored("the reply is on stderr, and Copilot CLI reads it from stdout")
        }
        Err(_) => Decision::PASSES,
    }
}

fn answer(finished: &Finished) -> String {
    let stdout = String::from_utf8_lossy(&finished.stdout);
    stdout.trim_start_matches('\u{feff}').split_inclusive('\n').filter(|line| !is_progress(line)).collect()
}

/// The part of a reply that holds its decision.
fn verdict(dialect: Dialect, reply: &Value) -> &Value {
    let nested = &reply["hookSpecificOutput"];
    if dialect == Dialect::Claude && !nested["permissionDecision"].is_null() { nested } else { reply }
}

/// A progress line without a message counts as other output.
fn is_progress(line: &str) -> bool {
    line.contains("progress")
        && serde_json::from_str::<Value>(line)
            .is_ok_and(|line| line["type"] == "progress" && line["message"].is_string())
}

/// `None` when the reply changes nothing.
fn decision(dialect: Dialect, reply: &Value) -> Option<Decision> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    if dialect == Dialect::Permission {
        return (reply["behavior"] == "deny").then(|| Decision::Denies { reason: text(&reply["message"]) });
    }
    let nested = if dialect == Dialect::Claude { &reply["hookSpecificOutput"] } else { &Value::Null };
    let verdict = verdict(dialect, reply);
    let reason = text(&verdict["permissionDecisionReason"]);
    match verdict["permissionDecision"].as_str() {
        Some("deny") => Some(Decision::Denies { reason }),
        Some("ask") => Some(Decision::Asks { reason, held: true }),
        Some(_) | None => {
            let input = [&nested["updatedInput"], &reply["modifiedArgs"]]
                .into_iter()
                .find(|input| !input.is_null())?;
            Some(Decision::Rewrites(input.clone()))
        }
    }
}

fn deny_form(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Own | Dialect::Claude => r#"`{"permissionDecision":"deny"}`"#,
        Dialect::Permission => r#"`{"behavior":"deny"}`"#,
    }
}

//! The event that a hook is sent, and which hooks a call starts.

use std::path::Path;

use serde_json::{Value, json};

use super::events::{PERMISSION_REQUEST, PRE_SKILL_SHELL, PRE_TOOL_USE};
use super::inline_shell::{InlineShell, SHELL_ROUTE};
use super::switches::SHELL_PREFIX;
use super::{ClaudeCode, PerCall, reply};
use crate::hosts::Launch;
use crate::hosts::protocol::{Decision, Exchange, Finished, Protocol, Request, is_powershell};
use crate::model::{Call, Fact, Hook, Start, Sway};

impl Protocol for ClaudeCode {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let command = exchange.command()?;
        let mut request = exchange.request(format!("{}\n", payload(exchange, &command.cwd)))?;
        match (&command.start, command.env.get(SHELL_PREFIX)) {
            (Start::Shell { shell, .. }, _) if is_powershell(shell) => {
                request.argv.insert(2, "-NonInteractive".to_owned())
            }
            (Start::Shell { line, .. }, Some(prefix)) => request.argv[2] = prefixed(prefix, line)?,
            (Start::Shell { .. } | Start::Exec(_), _) => {}
        }
        Ok(request)
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        match behaviour(exchange.hook, finished) {
            Some(decided) if decided == "deny" => Decision::Denies { reason: String::new() },
            Some(_) => Decision::PASSES,
            None => reply::interpret(event(exchange), exchange.hook.on_failure, finished),
        }
    }

    fn sways(&self, hook: &Hook, finished: &Finished) -> Vec<Sway> {
        Vec::from_iter(behaviour(hook, finished).filter(|it| it == "allow").map(|_| Sway::Approves))
    }

    fn fires_on(&self, exchange: &Exchange) -> Fact {
        let Exchange { launch, hook, call, .. } = *exchange;
        let per_call = PerCall::of(launch);
        let mut fires = Fact::yes("Every condition on it lets this call through.");
        if let Some(narrowed) = per_call.narrowed.iter().find(|narrowed| narrowed.hook == hook.origin) {
            // The call is taken as a fresh session's own.
            fires.require(narrowed.tie.clone().map(Fact::No));
            fires.require(
                narrowed.condition.as_ref().map(|it| it.holds_for(call, launch.machine, launch.project)),
            );
        }
        fires
    }

    fn waits_for_output(&self, _hook: &Hook) -> bool {
        false
    }

    fn implied_calls(&self, launch: Launch, call: &Call) -> Vec<Call> {
        let inline = |command| Call { tool: SHELL_ROUTE.to_owned(), input: json!({ "command": command }) };
        InlineShell::run_by(&PerCall::of(launch).inline_shells, call).map(inline).collect()
    }
}

/// What a `PermissionRequest` hook answers in a person's place.
fn behaviour(hook: &Hook, finished: &Finished) -> Option<Value> {
    let reply: Value =
        serde_json::from_slice(&finished.stdout).ok().filter(|_| hook.event == PERMISSION_REQUEST)?;
    reply.pointer("/hookSpecificOutput/decision/behavior").cloned()
}

/// A hook under a misspelt or promptless event is judged as it would be once it is moved.
fn event(exchange: &Exchange) -> &'static str {
    if exchange.route.tool == SHELL_ROUTE { PRE_SKILL_SHELL } else { PRE_TOOL_USE }
}

/// The prefix is one program, perhaps with options, and the whole line is its last argument.
fn prefixed(prefix: &str, line: &str) -> Result<String, String> {
    let (program, options) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
    let quote = |text| shlex::try_quote(text).map_err(|_| "The command holds a NUL character.".to_owned());
    Ok(format!("{}{options} {}", quote(program)?, quote(line)?))
}

/// The event's `cwd` follows the agent's `cd`, as the hook's own folder does.
fn payload(exchange: &Exchange, cwd: &Path) -> serde_json::Value {
    let id = exchange.id;
    exchange.event(json!({
        "cwd": cwd.to_string_lossy(),
        "prompt_id": id,
        "permission_mode": "bypassPermissions",
        "effort": { "level": "medium" },
        "model": "claude-opus-5-6",
        "context_window": { "context_window_size": 1_000_000 },
        "hook_event_name": if exchange.hook.event == PERMISSION_REQUEST { PERMISSION_REQUEST } else { event(exchange) },
        "tool_use_id": format!("toolu_{}", id.replace('-', "")),
    }))
}

//! The event that a hook is sent, and which hooks a call starts.

use std::path::Path;

use serde_json::{Value, json};

use super::events::{PERMISSION_REQUEST, PRE_SKILL_SHELL, PRE_TOOL_USE};
use super::skills::{InlineShell, SHELL_ROUTE};
use super::switches::SHELL_PREFIX;
use super::{ClaudeCode, PerCall, reply};
use crate::hosts::Launch;
use crate::hosts::protocol::{Decision, Exchange, Finished, Protocol, Request};
use crate::model::{Call, CommandHandler, Fact, Handler, Hook, Start, Sway};

const TRANSCRIPT: &str = "transcript.jsonl";

impl Protocol for ClaudeCode {
    fn request(&self, exchange: &Exchange) -> Result<Request, String> {
        let command = match &exchange.hook.handler {
            Handler::Command(command) => command,
            Handler::Module { .. } => {
                return Err("A hook module runs only inside a Claude Code session.".to_owned());
            }
            Handler::Http { .. } | Handler::McpTool { .. } | Handler::Model => {
                return Err("The hook needs a service or a model.".to_owned());
            }
        };
        Ok(Request {
            argv: argv(command)?,
            cwd: command.cwd.clone(),
            env: command.env.clone(),
            stdin: format!("{}\n", payload(exchange, &command.cwd)).into_bytes(),
            timeout: exchange.hook.timeout,
            files: vec![(TRANSCRIPT.to_owned(), String::new())],
        })
    }

    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision {
        match behaviour(exchange.hook, finished) {
            Some(decided) if decided == "deny" => Decision::Denies { reason: String::new() },
            Some(_) => Decision::Allows { ignored: None },
            None => reply::interpret(event(exchange), exchange.hook.on_failure, finished),
        }
    }

    fn sway(&self, hook: &Hook, finished: &Finished) -> Option<Sway> {
        (behaviour(hook, finished)? == "allow").then_some(Sway::Approves)
    }

    fn fires_on(&self, exchange: &Exchange) -> Fact {
        let Exchange { launch, hook, call, .. } = *exchange;
        let per_call = PerCall::of(launch);
        match per_call.narrowed.iter().find(|narrowed| narrowed.hook == hook.origin) {
            Some(narrowed) => {
                let condition = narrowed
                    .condition
                    .iter()
                    .map(|condition| condition.holds_for(call, launch.machine, launch.project));
                // The call is taken as a fresh session's own.
                narrowed.tie.clone().map(Fact::No).into_iter().chain(condition).reduce(Fact::and)
            }
            None => None,
        }
        .unwrap_or_else(|| Fact::yes("It has no `if`, so every matched call starts it."))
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

fn argv(command: &CommandHandler) -> Result<Vec<String>, String> {
    Ok(match &command.start {
        Start::Exec(words) => words.clone(),
        Start::Shell { shell, line } if matches!(shell.as_str(), "pwsh" | "powershell") => {
            [shell, "-NoProfile", "-NonInteractive", "-Command", line].map(str::to_owned).into()
        }
        Start::Shell { shell, line } => {
            let line =
                command.env.get(SHELL_PREFIX).map_or(Ok(line.clone()), |prefix| prefixed(prefix, line))?;
            vec![shell.clone(), "-c".to_owned(), line]
        }
    })
}

/// The prefix is one program, perhaps with options, and the whole line is its last argument.
fn prefixed(prefix: &str, line: &str) -> Result<String, String> {
    let (program, options) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
    let quote = |text| shlex::try_quote(text).map_err(|_| "The command holds a NUL character.".to_owned());
    Ok(format!("{}{options} {}", quote(program)?, quote(line)?))
}

/// The event's `cwd` follows the agent's `cd`, as the hook's own folder does.
fn payload(exchange: &Exchange, cwd: &Path) -> serde_json::Value {
    let Exchange { id, call, sent_name, scratch, .. } = *exchange;
    json!({
        "session_id": id,
        "transcript_path": scratch.join(TRANSCRIPT).to_string_lossy(),
        "cwd": cwd.to_string_lossy(),
        "prompt_id": id,
        "permission_mode": "bypassPermissions",
        "effort": { "level": "medium" },
        "model": "claude-opus-5-6",
        "context_window": { "context_window_size": 1_000_000 },
        "hook_event_name": if exchange.hook.event == PERMISSION_REQUEST { PERMISSION_REQUEST } else { event(exchange) },
        "tool_name": sent_name,
        "tool_input": call.input,
        "tool_use_id": format!("toolu_{}", id.replace('-', "")),
    })
}

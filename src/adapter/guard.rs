//! Runs the guard on one event, and reads its reply as Claude Code would, but failing closed.

use std::time::Duration;

use serde_json::Value;

use super::project::Setting;
use crate::hosts::protocol::{Decision, End, Finished};
use crate::hosts::{adapter::Fields, claude_reply};
use crate::model::FailureMode;
use crate::process::{self, Job};

pub enum Verdict {
    /// `context` is what it wants the model to know.
    Passes {
        context: Option<String>,
    },
    Objects(String),
    Asks(String),
    /// What went wrong, to follow the guard's name.
    Fails(String),
}

/// `left` is what remains of `limit`, which all calls of one event share.
pub fn consult(setting: &Setting, event: &Fields, left: Duration, limit: Duration) -> Verdict {
    let Some((program, args)) = setting.argv.split_first() else {
        return Verdict::Fails("is missing: no command follows `--`".to_owned());
    };
    // Systems differ on whether a relative path starts at the parent's folder or the child's.
    let program = if program.contains('/') { setting.cwd.join(program) } else { program.into() };
    let argv = std::iter::once(program.into_os_string()).chain(args.iter().map(Into::into));
    let job = Job {
        env: [("CLAUDE_PROJECT_DIR".to_owned(), setting.project.to_string_lossy().into_owned())].into(),
        inherit_env: true,
        stdin: format!("{}\n", Value::Object(event.clone())).into_bytes(),
        ..Job::new(argv, &setting.cwd, left)
    };
    let Ok(ran) = process::run(&job) else { return Verdict::Fails("was interrupted".to_owned()) };
    match &ran.finished.end {
        End::NotStarted(why) => Verdict::Fails(format!("is missing or cannot start: {why}")),
        End::TimedOut => Verdict::Fails(format!("timed out after {} s", limit.as_secs())),
        End::Signalled => Verdict::Fails("crashed: a signal killed it".to_owned()),
        End::Exited(code) => match read(event, *code, &ran.finished) {
            Verdict::Passes { .. } if ran.truncated => malformed("it is too long"),
            verdict => verdict,
        },
    }
}

fn read(event: &Fields, code: i32, finished: &Finished) -> Verdict {
    let name = event.get("hook_event_name").and_then(Value::as_str).unwrap_or_default();
    let stdout = String::from_utf8_lossy(&finished.stdout);
    let stdout = stdout.trim_start_matches('\u{feff}').trim();
    let reply = serde_json::from_str::<Value>(stdout).ok().filter(Value::is_object);
    let field = |pointer| Some(reply.as_ref()?.pointer(pointer)?.as_str()?.to_owned());
    let stops = reply.as_ref().is_some_and(|reply| reply["continue"] == false);
    match claude_reply(name, FailureMode::Closed, finished) {
        Decision::Denies { reason } => Verdict::Objects(reason),
        _ if code != 0 => Verdict::Fails(format!("crashed with exit {code}{}", last_words(finished))),
        // At the end of a turn, stopping is what happens anyway.
        _ if stops && name == "Stop" => Verdict::Passes { context: None },
        _ if stops => Verdict::Objects(field("/stopReason").unwrap_or_default()),
        Decision::Asks { reason, .. } => Verdict::Asks(reason),
        Decision::Rewrites(input) if event.get("tool_input") != Some(&input) => Verdict::Fails(
            "wants the call rewritten (`updatedInput`), which the adapter does not carry".to_owned(),
        ),
        Decision::Unknown(_) => {
            Verdict::Fails("answered `defer`, which the adapter does not carry".to_owned())
        }
        Decision::Allows { ignored: Some(why) } | Decision::Failed { why, .. } => malformed(&why),
        _ if reply.is_none() && !stdout.is_empty() => malformed("its output is not one JSON object"),
        Decision::Allows { ignored: None } | Decision::Rewrites(_) => {
            Verdict::Passes { context: field("/hookSpecificOutput/additionalContext") }
        }
    }
}

fn malformed(why: &str) -> Verdict {
    Verdict::Fails(format!("gave a malformed reply: {why}"))
}

fn last_words(finished: &Finished) -> String {
    let stderr = String::from_utf8_lossy(&finished.stderr);
    stderr.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default()
}

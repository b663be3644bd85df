//! Runs the guard on one event, and reads its reply as Claude Code would, but failing closed.

use std::time::Duration;

use serde_json::Value;

use super::project::Setting;
use crate::hosts::protocol::{Decision, End, Finished};
use crate::hosts::{adapter::Fields, adapter::text, claude_reply};
use crate::machine::Os;
use crate::model::FailureMode;
use crate::process::{self, Job};
use crate::text::json::mended;

/// The fields that a verdict stands for.
const DECIDING: [&str; 6] =
    ["decision", "reason", "hookEventName", "permissionDecision", "permissionDecisionReason", "updatedInput"];

/// All that a guard answered.
pub struct Heard {
    pub verdict: Verdict,
    /// The fields of its reply that decide nothing, those of `hookSpecificOutput` among them.
    pub rest: Fields,
}

pub enum Verdict {
    Passes,
    Objects(String),
    Asks(String),
    /// What went wrong, to follow the guard's name.
    Fails(String),
}

/// `left` is what remains of `limit`, which all calls of one event share.
pub fn consult(setting: &Setting, event: &Fields, left: Duration, limit: Duration) -> Heard {
    let mut ran = match run(setting, event, left) {
        Ok(ran) => ran,
        Err(why) => return Heard { verdict: Verdict::Fails(why.to_owned()), rest: Fields::new() },
    };
    let stdout = mended(String::from_utf8_lossy(&ran.finished.stdout).trim_start_matches('\u{feff}').trim());
    let reply = serde_json::from_str::<Fields>(&stdout).ok();
    ran.finished.stdout = stdout.into_bytes();
    let verdict = match &ran.finished.end {
        End::NotStarted(why) => Verdict::Fails(format!("is missing or cannot start: {why}")),
        End::TimedOut => Verdict::Fails(format!("timed out after {} s", limit.as_secs())),
        End::Signalled => Verdict::Fails("crashed: a signal killed it".to_owned()),
        End::Exited(code) => match read(event, *code, reply.as_ref(), &ran.finished) {
            Verdict::Passes if ran.truncated => malformed("it is too long"),
            verdict => verdict,
        },
    };
    Heard { verdict, rest: reply.map(rest_of).unwrap_or_default() }
}

fn rest_of(mut reply: Fields) -> Fields {
    if let Some(Value::Object(own)) = reply.shift_remove("hookSpecificOutput") {
        reply.extend(own);
    }
    let is_default = |key: &str, value: &Value| {
        value.is_null()
            || (key == "continue" && *value == true)
            || (key == "suppressOutput" && *value == false)
    };
    reply.retain(|key, value| !DECIDING.contains(&key.as_str()) && !is_default(key, value));
    reply
}

fn run(setting: &Setting, event: &Fields, left: Duration) -> Result<process::Ran, &'static str> {
    let Some((program, args)) = setting.argv.split_first() else {
        return Err("is missing: no command follows `--`");
    };
    // Systems differ on whether a relative path starts at the parent's folder or the child's.
    let program = if Os::HERE.is_path(program) { setting.cwd.join(program) } else { program.into() };
    let argv = std::iter::once(program.into_os_string()).chain(args.iter().map(Into::into));
    let job = Job {
        env: [("CLAUDE_PROJECT_DIR".to_owned(), setting.project.to_string_lossy().into_owned())].into(),
        inherit_env: true,
        stdin: format!("{}\n", Value::Object(event.clone())).into_bytes(),
        ..Job::new(argv, &setting.cwd, left)
    };
    process::run(&job).map_err(|_| "was interrupted")
}

fn read(event: &Fields, code: i32, reply: Option<&Fields>, finished: &Finished) -> Verdict {
    let name = text(event, "hook_event_name").unwrap_or_default();
    let stops = reply.is_some_and(|reply| reply.get("continue") == Some(&Value::Bool(false)));
    match claude_reply(name, FailureMode::Closed, finished) {
        Decision::Denies { reason } => Verdict::Objects(reason),
        _ if code != 0 => Verdict::Fails(format!("crashed with exit {code}{}", last_words(finished))),
        // At the end of a turn, stopping is what happens anyway.
        _ if stops && name == "Stop" => Verdict::Passes,
        _ if stops => {
            Verdict::Objects(reply.and_then(|it| text(it, "stopReason")).unwrap_or_default().to_owned())
        }
        Decision::Asks { reason, .. } => Verdict::Asks(reason),
        Decision::Rewrites(input) if event.get("tool_input") != Some(&input) => Verdict::Fails(
            "wants the call rewritten (`updatedInput`), which the adapter does not carry".to_owned(),
        ),
        Decision::Unknown(_) => {
            Verdict::Fails("answered `defer`, which the adapter does not carry".to_owned())
        }
        Decision::Allows { ignored: Some(why) } | Decision::Failed { why, .. } => malformed(&why),
        _ if reply.is_none() && !finished.stdout.is_empty() => malformed("its output is not one JSON object"),
        Decision::Allows { ignored: None } | Decision::Rewrites(_) => Verdict::Passes,
    }
}

fn malformed(why: &str) -> Verdict {
    Verdict::Fails(format!("gave a malformed reply: {why}"))
}

fn last_words(finished: &Finished) -> String {
    let stderr = String::from_utf8_lossy(&finished.stderr);
    stderr.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default()
}

//! What the host makes of a pre-action hook's answer.

use serde_json::Value;

use crate::hosts::kit::reply::{self, holds_objection};
use crate::hosts::protocol::{Decision, Finished, exit_code};
use crate::model::FailureMode;

enum Reply {
    Text,
    /// It looks like a reply, and the host's schema refuses it for this reason.
    Invalid(String),
    Valid(Value),
}

pub fn interpret(event: &str, on_failure: FailureMode, finished: &Finished) -> Decision {
    let failed = |why: String| Decision::Failed { why, blocks: on_failure == FailureMode::Closed };

    let (stdout, stderr) = (&reply::text(&finished.stdout), reply::text(&finished.stderr));
    let first = stdout.lines().next().and_then(|line| serde_json::from_str::<Value>(line).ok());
    if first.is_some_and(|first| first["async"] == true) {
        return Decision::ignored("its first line says `async`, so Claude Code does not wait for the rest");
    }
    let code = match exit_code(finished) {
        Ok(code) => code,
        Err(why) => return failed(why),
    };
    let reply = parse(stdout, event);
    let decided = if let Reply::Valid(reply) = &reply { decision(reply) } else { None };
    match (code, decided, reply) {
        (_, Some(denial @ Decision::Denies { .. }), _) => denial,
        (2, ..) => Decision::Denies { reason: stderr },
        (0, Some(decision), _) => decision,
        (_, Some(decision), _) if on_failure != FailureMode::Closed => decision,
        (0, None, Reply::Invalid(why)) if on_failure != FailureMode::Closed && holds_objection(stdout) => {
            Decision::ignored(format!("Claude Code discards the reply: {why}"))
        }
        (0, None, Reply::Invalid(why)) => failed(format!("its reply is invalid: {why}")),
        (0, None, Reply::Valid(reply)) if reply["continue"] == false => {
            Decision::ignored("`continue: false` does not stop the call")
        }
        (0, None, Reply::Valid(_)) if holds_objection(stdout) => {
            Decision::ignored("the decision must be `hookSpecificOutput.permissionDecision`")
        }
        (0, None, Reply::Text) if holds_objection(stdout) => {
            Decision::ignored("other output around the JSON makes Claude Code discard it")
        }
        (0, None, _) if holds_objection(&stderr) => {
            Decision::ignored("the reply is on stderr, and Claude Code reads it from stdout")
        }
        (0, None, _) => Decision::PASSES,
        (code, ..) => failed(format!("it exited with {code}")),
    }
}

fn parse(stdout: &str, event: &str) -> Reply {
    if !(stdout.starts_with('{') && stdout.ends_with('}')) {
        return Reply::Text;
    }
    let mut values = serde_json::Deserializer::from_str(stdout).into_iter::<Value>();
    match (values.next(), values.next()) {
        (Some(Ok(reply)), None) => flaw(&reply, event).map_or(Reply::Valid(reply), Reply::Invalid),
        (Some(Ok(_)), Some(Ok(_))) => Reply::Text,
        _ => Reply::Invalid("it is not valid JSON".to_owned()),
    }
}

fn flaw(reply: &Value, event: &str) -> Option<String> {
    if reply.get("hookSpecificOutput").is_some_and(|own| own["hookEventName"] != event) {
        return Some(format!(r#"`hookSpecificOutput.hookEventName` must be "{event}""#));
    }
    let misfit = super::schema::shapes().misfit_json("Reply", reply)?;
    Some(misfit.sentence().trim_end_matches('.').to_owned())
}

/// `None` when the reply changes nothing.
fn decision(reply: &Value) -> Option<Decision> {
    let own = &reply["hookSpecificOutput"];
    let reason = reply::reason([&own["permissionDecisionReason"], &reply["reason"]]);
    match (own["permissionDecision"].as_str(), reply["decision"].as_str()) {
        (Some("deny"), _) | (_, Some("block")) => Some(Decision::Denies { reason }),
        (Some("ask"), _) => Some(Decision::Asks { reason, held: true }),
        (Some("defer"), _) => {
            Some(Decision::Unknown("`defer` holds the call back under `-p` only.".to_owned()))
        }
        _ => own.get("updatedInput").cloned().map(Decision::Rewrites),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::protocol::End;

    const DENY: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny"}}"#;

    fn blocks(on_failure: FailureMode, end: End, stdout: &str) -> bool {
        let finished =
            Finished { end, stdout: stdout.into(), stderr: Vec::new(), elapsed: std::time::Duration::ZERO };
        matches!(
            interpret("PreToolUse", on_failure, &finished),
            Decision::Denies { .. } | Decision::Failed { blocks: true, .. }
        )
    }

    #[test]
    fn replies_block_as_they_were_measured_to() {
        // The exit code and output, then whether that blocks by default and with `"onFailure": "block"`.
        let table = [
            (2, DENY.replace("deny", "allow"), true, true),
            (1, DENY.to_owned(), true, true),
            (0, format!("\n  {DENY}\n"), true, true),
            (0, r#"{"decision":"block"}"#.to_owned(), true, true),
            (1, DENY.replace("deny", "allow"), false, true),
            (127, String::new(), false, true),
            (0, DENY.replace("deny", "DENY"), false, true),
            (0, DENY.replace("PreToolUse", "PostToolUse"), false, true),
            (0, DENY.replace("}}", r#","permissionDecisionReason":null}}"#), false, true),
            (0, r#"{"decision":"deny"}"#.to_owned(), false, true),
            (0, r#"{"a":}"#.to_owned(), false, true),
            (0, format!("checking\n{DENY}"), false, false),
            (0, format!("{DENY}\ndone"), false, false),
            (0, format!("{DENY}\n{DENY}"), false, false),
            (0, r#"{"permissionDecision":"deny"}"#.to_owned(), false, false),
            (0, r#"{"continue":false}"#.to_owned(), false, false),
            (2, "{\"async\":true}\n".to_owned(), false, false),
        ];
        for (code, stdout, open, closed) in table {
            let seen =
                [FailureMode::Open, FailureMode::Closed].map(|mode| blocks(mode, End::Exited(code), &stdout));
            assert_eq!(seen, [open, closed], "exit {code}: {stdout}");
        }
        assert!(!blocks(FailureMode::Open, End::TimedOut, DENY));
    }
}

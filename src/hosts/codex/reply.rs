//! What Codex makes of a hook's answer. It obeys only a reply that is exactly well-formed.

use serde_json::Value;

use crate::hosts::protocol::{Decision, Finished, exit_code};
use crate::hosts::tables::CODEX;

/// `Err` says why Codex counts the run as a failure.
pub fn read(finished: &Finished) -> Result<Decision, String> {
    let stdout = String::from_utf8_lossy(&finished.stdout);
    match exit_code(finished)? {
        0 => read_stdout(stdout.trim()),
        2 => denial(Some(&String::from_utf8_lossy(&finished.stderr)))
            .map_err(|_| "it exited 2 with nothing on stderr, and Codex then ignores stdout".to_owned()),
        code => Err(format!("it exited {code}; Codex obeys only exit 0 with a denial, or exit 2")),
    }
}

fn read_stdout(text: &str) -> Result<Decision, String> {
    if !text.starts_with(['{', '[']) {
        let objects = text.contains('{') && (text.contains("\"deny\"") || text.contains("\"block\""));
        let ignored =
            objects.then(|| "text comes before the JSON, so Codex reads it all as plain text".to_owned());
        return Ok(Decision::Allows { ignored });
    }
    let value: Value =
        serde_json::from_str(text).map_err(|_| "its output starts like JSON and is not one JSON value")?;
    if !value.is_object() {
        return Err("its output is not a JSON object".to_owned());
    }
    match super::schema::shapes().misfit_json("Reply", &value) {
        Some(misfit) => {
            Err(format!("Codex rejects the whole reply: {}", misfit.sentence().trim_end_matches('.')))
        }
        None => decide(&value),
    }
}

fn decide(reply: &Value) -> Result<Decision, String> {
    let own = &reply["hookSpecificOutput"];
    let is_event = |name| CODEX.events.named(name).is_some_and(super::events::takes_replies);
    let unsupported = [
        (reply["continue"] == false, "continue: false"),
        (!reply["stopReason"].is_null(), "stopReason"),
        (reply["suppressOutput"] == true, "suppressOutput: true"),
        (!own["hookEventName"].as_str().is_none_or(is_event), "hookEventName"),
    ];
    if let Some((_, field)) = unsupported.iter().find(|(is_present, _)| *is_present) {
        return Err(format!("Codex rejects the whole reply because of `{field}`"));
    }
    let (reason, input) = (own["permissionDecisionReason"].as_str(), &own["updatedInput"]);
    let failure = match (own["permissionDecision"].as_str(), !input.is_null()) {
        (Some("deny"), false) => return denial(reason),
        (Some("allow"), true) => return Ok(Decision::Rewrites(input.clone())),
        (Some("ask"), _) => "it answered \"ask\", which Codex does not support",
        (Some(_), false) => "Codex accepts \"allow\" only together with `updatedInput`",
        (_, true) => "Codex accepts `updatedInput` only together with \"allow\"",
        // The older top-level fields decide.
        (None, false) => match (reason, reply["decision"].as_str(), reply["reason"].as_str()) {
            (None, Some("block"), reason) => return denial(reason),
            (None, Some(_), _) => "Codex does not support `decision: \"approve\"`",
            (None, None, None) => return Ok(Decision::PASSES),
            (Some(_), ..) | (None, None, Some(_)) => "the reply has a reason and no decision",
        },
    };
    Err(failure.to_owned())
}

fn denial(reason: Option<&str>) -> Result<Decision, String> {
    match reason.map(str::trim).filter(|reason| !reason.is_empty()) {
        Some(reason) => Ok(Decision::Denies { reason: reason.to_owned() }),
        None => Err("it denied without a reason, which Codex rejects".to_owned()),
    }
}

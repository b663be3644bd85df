//! What Codex makes of a hook's answer. It obeys only a reply that is exactly well-formed.

use serde::Deserialize;
use serde_json::Value;

use crate::hosts::protocol::{Decision, Finished, exit_code};
use crate::hosts::tables::CODEX;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Reply {
    #[serde(rename = "continue", default = "yes")]
    goes_on: bool,
    #[serde(default)]
    suppress_output: bool,
    stop_reason: Option<String>,
    #[serde(rename = "systemMessage")]
    _system_message: Option<String>,
    decision: Option<OldDecision>,
    reason: Option<String>,
    hook_specific_output: Option<Specific>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Specific {
    hook_event_name: String,
    permission_decision: Option<Permission>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Value>,
    #[serde(rename = "additionalContext")]
    _additional_context: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum OldDecision {
    Approve,
    Block,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Permission {
    Allow,
    Deny,
    Ask,
}

fn yes() -> bool {
    true
}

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
    let reply = Reply::deserialize(value).map_err(|error| {
        let message = error.to_string();
        format!("Codex rejects the whole reply: {}", message.split(", expected").next().unwrap_or_default())
    })?;
    reply.decide()
}

impl Reply {
    fn decide(self) -> Result<Decision, String> {
        let unsupported = [
            (!self.goes_on, "continue: false"),
            (self.stop_reason.is_some(), "stopReason"),
            (self.suppress_output, "suppressOutput: true"),
        ];
        if let Some((_, field)) = unsupported.iter().find(|(is_present, _)| *is_present) {
            return Err(format!("Codex rejects the whole reply because of `{field}`"));
        }
        if let Some(decision) = self.hook_specific_output.map(Specific::decide).transpose()?.flatten() {
            return Ok(decision);
        }
        match (self.decision, self.reason) {
            (Some(OldDecision::Block), reason) => denial(reason.as_deref()),
            (Some(OldDecision::Approve), _) => {
                Err("Codex does not support `decision: \"approve\"`".to_owned())
            }
            (None, Some(_)) => Err("the reply has a reason and no decision".to_owned()),
            (None, None) => Ok(Decision::Allows { ignored: None }),
        }
    }
}

impl Specific {
    /// `None` leaves the decision to the older top-level fields.
    fn decide(self) -> Result<Option<Decision>, String> {
        if !CODEX.events.named(&self.hook_event_name).is_some_and(super::events::takes_replies) {
            return Err("Codex rejects the whole reply because of its `hookEventName`".to_owned());
        }
        let failure = match (self.permission_decision, self.updated_input) {
            (Some(Permission::Deny), None) => {
                return denial(self.permission_decision_reason.as_deref()).map(Some);
            }
            (Some(Permission::Allow), Some(input)) => return Ok(Some(Decision::Rewrites(input))),
            (None, None) if self.permission_decision_reason.is_none() => return Ok(None),
            (None, None) => "the reply has a reason and no decision",
            (Some(Permission::Ask), _) => "it answered \"ask\", which Codex does not support",
            (Some(Permission::Allow), None) => "Codex accepts \"allow\" only together with `updatedInput`",
            (Some(Permission::Deny) | None, Some(_)) => {
                "Codex accepts `updatedInput` only together with \"allow\""
            }
        };
        Err(failure.to_owned())
    }
}

fn denial(reason: Option<&str>) -> Result<Decision, String> {
    match reason.map(str::trim).filter(|reason| !reason.is_empty()) {
        Some(reason) => Ok(Decision::Denies { reason: reason.to_owned() }),
        None => Err("it denied without a reason, which Codex rejects".to_owned()),
    }
}

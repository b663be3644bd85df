//! Puts hooks' replies and rules' rulings into the result.

use serde_json::Value;

use crate::hosts::protocol::{Decision, End};
use crate::model::{Origin, RuleHit, Ruling, SurveyedHook, Verdict};
use crate::probe::caller::{Reply, sentence};
use crate::report::tried::{Said, TriedHook, TriedRule};
use crate::text::redact;

/// How much of a hook's text is shown.
const SHOWN_CHARS: usize = 1000;

impl TriedHook {
    pub(super) fn not_run(hook: &SurveyedHook, tool: &str, why: &str) -> Self {
        Self {
            id: hook.id.clone(),
            name: hook.name().to_owned(),
            file: hook.anchor().path().to_string_lossy().into_owned(),
            line: hook.anchor().line(),
            command: hook.hook.handler.text(),
            tool: tool.to_owned(),
            decision: Said::NotRun,
            verdict: Verdict::Runs,
            reason: None,
            note: shown(why),
            rewritten: None,
            exit: None,
            stdout: None,
            stderr: None,
            millis: None,
        }
    }

    pub(super) fn replied(hook: &SurveyedHook, tool: &str, reply: &Reply) -> Self {
        let (decision, verdict, reason, note) = match &reply.decision {
            Decision::Denies { reason } => (Said::Denies, Verdict::Blocked, Some(reason), None),
            Decision::Asks { reason, held: true } => (Said::Asks, Verdict::Asks, Some(reason), None),
            Decision::Asks { reason, held: false } => {
                let note = "With prompts bypassed, the host does not hold the call for a person.";
                (Said::Asks, Verdict::Runs, Some(reason), Some(note.to_owned()))
            }
            Decision::Allows { ignored } => (
                Said::Allows,
                Verdict::Runs,
                None,
                ignored.as_ref().map(|why| format!("It objects in vain: {why}")),
            ),
            Decision::Rewrites(_) => (Said::Rewrites, Verdict::Runs, None, None),
            Decision::Failed { why, blocks: true } => {
                (Said::Fails, Verdict::Blocked, None, Some(sentence(why) + " The host then refuses the call"))
            }
            Decision::Failed { why, blocks: false } => {
                (Said::Fails, Verdict::Runs, None, Some(sentence(why) + " The host then lets the call run"))
            }
            Decision::Unknown(why) => (Said::Unknown, Verdict::Unknown, None, Some(why.clone())),
        };
        let finished = reply.finished.as_ref();
        Self {
            decision,
            verdict,
            reason: reason.and_then(|reason| shown(reason)),
            note: note.and_then(|note| shown(&sentence(note))),
            rewritten: if let Decision::Rewrites(input) = &reply.decision {
                Some(masked(input))
            } else {
                None
            },
            exit: if let Some(End::Exited(code)) = reply.end() { Some(*code) } else { None },
            stdout: finished.and_then(|run| shown(&String::from_utf8_lossy(&run.stdout))),
            stderr: finished.and_then(|run| shown(&String::from_utf8_lossy(&run.stderr))),
            millis: finished.and_then(|run| run.elapsed.as_millis().try_into().ok()),
            ..Self::not_run(hook, tool, "")
        }
    }

    /// Its answer may or may not be what happens.
    pub(super) fn doubted(self, why: &str) -> Self {
        Self { verdict: Verdict::Unknown, note: shown(why), ..self }
    }
}

impl TriedRule {
    pub(super) fn sandbox(sandbox: &crate::model::Confinement) -> Self {
        let text = "The host's OS sandbox is closed, and keeps the command from what it needs";
        Self::new(Verdict::Blocked, text, sandbox.at.as_ref())
    }

    fn new(verdict: Verdict, text: &str, at: Option<&Origin>) -> Self {
        let file = at.map(|at| at.path().to_string_lossy().into_owned());
        Self { verdict, text: sentence(text), file, line: at.and_then(Origin::line) }
    }

    pub(super) fn removal(hit: &RuleHit) -> Self {
        Self::new(
            Verdict::Blocked,
            &format!("The host's config removes the tool: {}", hit.text),
            hit.at.as_ref(),
        )
    }

    pub(super) fn of(ruling: Ruling) -> Option<Self> {
        let by_rule = |verdict, does, hit: RuleHit| {
            Self::new(verdict, &format!("A rule {does}: {}", hit.text), hit.at.as_ref())
        };
        Some(match ruling {
            Ruling::Silent => return None,
            Ruling::Denies(hit) => by_rule(Verdict::Blocked, "denies it", hit),
            Ruling::Asks(hit) => by_rule(Verdict::Asks, "holds it for a person", hit),
            Ruling::BuiltIn(why) => Self::new(Verdict::Blocked, &why, None),
            Ruling::Unknown(cause) => Self::new(Verdict::Unknown, &cause.text, cause.at.as_ref()),
        })
    }
}

/// Redacted before it is cut, so that no secret is cut out of recognition.
fn shown(text: &str) -> Option<String> {
    let start: String = text.trim().chars().take(4 * SHOWN_CHARS).collect();
    let redacted = redact::text(&start);
    let cut = redacted.char_indices().nth(SHOWN_CHARS).map(|(at, _)| format!("{}…", &redacted[..at]));
    Some(cut.unwrap_or(redacted)).filter(|text| !text.is_empty())
}

fn masked(value: &Value) -> Value {
    match value {
        Value::String(text) => shown(text).unwrap_or_default().into(),
        Value::Array(items) => items.iter().map(masked).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), masked(member))).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

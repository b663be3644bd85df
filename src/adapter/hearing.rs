//! Gathers what the guards say about one event, and makes one reply of it. Nothing that they say is
//! dropped in silence: what the host cannot take is named on stderr.

use serde_json::{Value, json};

use super::guard::{Heard, Verdict};
use super::hook::Occasion;
use crate::hosts::adapter::{Answer, Fields, Received, Replacement, Reply};
use crate::model::{Kind, Phase};
use crate::text::{redact, words};

/// Hosts cut long replies off, and then cannot parse them.
const LONGEST_REASON: usize = 4000;
const CONTEXT: &str = "additionalContext";
const HAPPENED: &str = "The action has already happened.";

pub(super) struct Hearing<'a> {
    occasion: Occasion<'a>,
    kind: Kind,
    /// The agent was already sent back once, and cannot be kept working for ever by a broken guard.
    forgives_failure: bool,
    objections: Vec<String>,
    questions: Vec<String>,
    /// The tool's output, as the last guard to replace it left it.
    output: Option<Value>,
    rest: Fields,
}

impl<'a> Hearing<'a> {
    pub fn new(occasion: Occasion<'a>, kind: Kind, received: &Received) -> Self {
        let was_sent_back = received.context.get("stop_hook_active") == Some(&Value::Bool(true));
        Self {
            occasion,
            kind,
            forgives_failure: was_sent_back && occasion.phase == Phase::EndOfTurn,
            objections: Vec::new(),
            questions: Vec::new(),
            output: None,
            rest: Fields::new(),
        }
    }

    /// After an action no objection settles it, since a later guard may still have to redact.
    pub fn is_settled(&self) -> bool {
        !self.objections.is_empty() && self.occasion.phase != Phase::PostAction
    }

    pub fn output(&self) -> Option<&Value> {
        self.output.as_ref()
    }

    pub fn fail(&mut self, cause: &str) {
        self.objections.extend((!self.forgives_failure).then(|| failed(self.occasion.phase, cause)));
    }

    pub fn add(&mut self, guard: &str, Heard { verdict, rest }: Heard) {
        let or_else = |reason: String, what: &str| match reason.trim() {
            "" => format!("The guard {guard} {what}, and gave no reason."),
            reason => reason.to_owned(),
        };
        match verdict {
            Verdict::Passes => {}
            Verdict::Fails(why) => self.fail(&format!("the guard {guard} {why}")),
            Verdict::Objects(reason) => self.objections.push(or_else(reason, "objects")),
            Verdict::Asks(reason) => self.questions.push(or_else(reason, "asks for approval")),
        }
        for (key, value) in rest {
            let replaces =
                key == "updatedToolOutput" || (key == "updatedMCPToolOutput" && self.kind == Kind::Mcp);
            match (self.rest.get_mut(&key), value) {
                (_, value) if replaces && self.occasion.phase == Phase::PostAction => {
                    self.output = Some(value)
                }
                (Some(Value::String(earlier)), Value::String(more)) => *earlier += &format!("\n{more}"),
                (_, value) => drop(self.rest.insert(key, value)),
            }
        }
    }

    pub fn reply(mut self) -> Reply {
        let Occasion { host, name, .. } = self.occasion;
        let answer = self.answer();
        let mut reply = host.bridge().reply(name, &answer);
        // Output beside exit 2 is not read.
        let shared = if reply.code == 0 { host.bridge().shared_fields(name) } else { Vec::new() };
        let (carried, left): (Vec<_>, Vec<_>) =
            self.rest.into_iter().partition(|(key, _)| shared.contains(&&**key));
        if !carried.is_empty() {
            let mut json = serde_json::from_str(&reply.stdout).unwrap_or_else(|_| json!({}));
            for (key, value) in carried {
                let value = value.as_str().map(fit_to_send).map_or(value, Value::from);
                if key == CONTEXT {
                    json["hookSpecificOutput"]["hookEventName"] = name.into();
                    json["hookSpecificOutput"][CONTEXT] = value;
                } else {
                    json[key] = value;
                }
            }
            reply = Reply::json(json);
        }
        if !left.is_empty() {
            let fields = words::list(left.iter().map(|(key, _)| format!("`{key}`")));
            let notice = format!("census: {} has no place for the guard's {fields} here.", host.table().name);
            reply.stderr += &(fit_to_send(&notice) + "\n");
        }
        reply
    }

    /// A denial of one event outweighs a question about another.
    fn answer(&mut self) -> Answer {
        let Occasion { host, name, phase } = self.occasion;
        self.questions.dedup();
        self.objections.dedup();
        let (objection, question) = (self.objections.join("\n"), self.questions.join("\n"));
        match phase {
            Phase::PostAction => self.after_action(),
            _ if !objection.is_empty() => strongest(phase, &objection),
            _ if question.is_empty() => Answer::Abstain,
            Phase::PreAction if host.bridge().can_ask(name) => Answer::Ask(fit_to_send(&question)),
            Phase::PreAction => {
                let lead = format!(
                    "Denied, because the guard wants to ask a person and {} has no prompt for that",
                    host.table().name
                );
                strongest(phase, &format!("{lead}: {question}"))
            }
            Phase::EndOfTurn | Phase::Other => strongest(phase, &question),
        }
    }

    fn after_action(&mut self) -> Answer {
        let Occasion { host, name, .. } = self.occasion;
        let mut remarks = [&*self.objections, &self.questions].concat();
        if let Some(first) = remarks.first_mut() {
            *first = format!("{HAPPENED} {first}");
        }
        remarks.extend(self.rest.shift_remove(CONTEXT).and_then(|text| text.as_str().map(str::to_owned)));
        if let Some(output) = self.output.take_if(|_| !host.bridge().can_replace(name, self.kind)) {
            self.rest.insert("updatedToolOutput".to_owned(), output);
            remarks.push("A guard wanted this output withheld, which the host does not allow. Do not use or repeat it.".to_owned());
        }
        let remark = (!remarks.is_empty()).then(|| fit_to_send(&remarks.join("\n")));
        match (self.output.take(), remark) {
            (Some(output), remark) => Answer::Replace(Replacement { output, remark }),
            (None, Some(remark)) => Answer::Remark(remark),
            (None, None) => Answer::Abstain,
        }
    }
}

/// The answer when no guard could be asked.
pub(super) fn failure(phase: Phase, cause: &str) -> Answer {
    strongest(phase, &failed(phase, cause))
}

fn failed(phase: Phase, cause: &str) -> String {
    let lead =
        if phase == Phase::PreAction { "census denied the call" } else { "census could not check this" };
    format!("{lead}: {}.", cause.trim_end_matches('.'))
}

/// The strongest answer that a phase has.
fn strongest(phase: Phase, reason: &str) -> Answer {
    let reason = fit_to_send(reason);
    match phase {
        Phase::PreAction | Phase::Other => Answer::Deny(reason),
        Phase::PostAction => Answer::Remark(format!("{HAPPENED} {reason}")),
        Phase::EndOfTurn => Answer::KeepWorking(reason),
    }
}

/// Cut well past the limit first, so that no secret is split before it is masked.
pub(super) fn fit_to_send(reason: &str) -> String {
    let start: String = reason.chars().take(4 * LONGEST_REASON).collect();
    redact::text(&start).chars().take(LONGEST_REASON).collect()
}

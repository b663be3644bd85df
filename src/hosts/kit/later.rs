//! The event that a hook gets after an action or at the end of a turn, and what the host makes of its reply.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::protocol::{End, Finished, merged};
use super::{filled, reply};
use crate::model::{Effect, ExitTwoNeeds, Kind, LaterEvent};

/// The fields of a pre-action event that the end of a turn lacks, in each host's names.
const ABOUT_THE_CALL: [&str; 5] = ["tool_name", "tool_input", "tool_use_id", "toolName", "toolArgs"];

/// One event of a [`LaterEvent`]'s form.
pub struct Occasion<'a> {
    pub form: &'a LaterEvent,
    pub exit_two_needs: ExitTwoNeeds,
    /// As the hook is registered.
    pub event: &'a str,
    /// After an action: the kind of tool, the file that it was called on, and what it gave.
    pub action: Option<(Kind, &'a str, &'a str)>,
}

#[derive(Debug, Default)]
pub struct Answer {
    /// What the host obeys, each with its text.
    pub effects: Vec<(Effect, String)>,
    /// What the hook said in vain, as the rest of a sentence about the host.
    pub discarded: Option<String>,
}

impl Occasion<'_> {
    /// `before` is the event that the host sends before the same call.
    pub fn event(&self, before: Value, transcript: &str) -> Value {
        let output = self.action.and_then(|(kind, file, text)| {
            let fill = |slot: &str| slot.replace("{file}", file).replace("{text}", text).into();
            Some(filled(self.form.outputs.get(&kind)?, &fill))
        });
        let fields = filled(&self.form.fields, &|slot| match slot {
            "{event}" => self.event.into(),
            "{transcript}" => transcript.into(),
            "{output}" => output.clone().unwrap_or_default(),
            _ => slot.into(),
        });
        let mut event = merged(before, fields);
        if let Some(fields) = event.as_object_mut().filter(|_| self.action.is_none()) {
            fields.retain(|name, _| !ABOUT_THE_CALL.contains(&&**name));
        }
        event
    }

    pub fn read(&self, finished: &Finished) -> Answer {
        static REPLACEMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)"((?:updated|modified)[A-Z_]\w*|toolOutput|tool_output)"\s*:"#)
                .expect("the pattern is valid")
        });
        let (stdout, stderr) = (reply::text(&finished.stdout), reply::text(&finished.stderr));
        let parsed: Value = serde_json::from_str(&stdout).unwrap_or_default();
        let is_read = matches!(finished.end, End::Exited(code) if code == 0 || self.form.reads_after_failure);
        let mut effects = if is_read { self.obeyed(&parsed) } else { Vec::new() };
        let reason = match self.exit_two_needs {
            ExitTwoNeeds::Nothing => Some(stderr),
            ExitTwoNeeds::Stderr => Some(stderr).filter(|it| !it.is_empty()),
            ExitTwoNeeds::Output => {
                Some(reply::either_stream(finished)).filter(|it| !it.is_empty() && parsed.is_null())
            }
        };
        effects.extend(self.form.exit_two.zip(reason).filter(|_| finished.end == End::Exited(2)));
        let is_replaced = effects.iter().any(|(effect, _)| *effect == Effect::Replaces);
        let field = REPLACEMENT.captures(&stdout).filter(|_| self.action.is_some() && !is_replaced);
        let discarded = match (field, &finished.end) {
            (Some(field), _) => Some(format!("takes no such `{}` as the tool's output", &field[1])),
            _ if !effects.is_empty() => None,
            (None, End::Exited(2)) => Some("does not act on that exit 2".to_owned()),
            (None, End::Exited(0)) if reply::holds_objection(&stdout) => {
                Some(match reply::objection(&parsed) {
                    Some(form) => format!("does not obey {form} as it is given here"),
                    None => "does not find the decision in that output".to_owned(),
                })
            }
            (None, _) => None,
        };
        Answer { effects, discarded }
    }

    fn obeyed(&self, reply: &Value) -> Vec<(Effect, String)> {
        let needs = self.action.and_then(|(kind, ..)| self.form.needs.get(&kind));
        let forms = self.form.replies.iter().filter(|form| {
            form.when.iter().all(|(field, wanted)| match reply.pointer(field) {
                Some(given) if wanted == "{event}" => given == self.event,
                given => given == Some(wanted),
            })
        });
        let effects = forms.filter_map(|form| {
            let said = reply.pointer(&form.text).filter(|said| !said.is_null() && *said != "")?;
            let is_whole = needs.into_iter().flatten().all(|field| said.pointer(field).is_some());
            (is_whole || form.does != Effect::Replaces).then(|| (form.does, said.to_string()))
        });
        effects.collect()
    }
}

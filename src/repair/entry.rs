//! Repairs to one entry of a host's config: a matcher, an event, a time-out, a rule or a mistyped value.

use serde_json::{Value, json};

use super::config::Config;
use super::{Patient, Repair};
use crate::edit::Edit;
use crate::model::Code;
use crate::syntax::document::{Data, Node};

pub(super) fn repairs(patient: Patient) -> Vec<Repair> {
    let finding = patient.finding;
    let Some(config) = finding.at.as_ref().and_then(|at| Config::at(patient.launch.machine, at)) else {
        return Vec::new();
    };
    let is = |codes: &[Code]| codes.contains(&finding.code);
    let mut cures = Cures { config: &config, found: Vec::new() };
    if let Some(meant) = &finding.meant {
        cures.write(meant.as_str().into(), !is(&[Code::MATCHER_MISSES, Code::BRANCH_UNREACHED]));
    }
    if is(&[Code::UNKNOWN_EVENT]) {
        let meant = config.member().and_then(|member| patient.host.profile().events.meant_by(&member.key));
        if let Some(event) = meant {
            cures.rename(event.name, true);
        }
    }
    if is(&[Code::TIMEOUT_TOO_SHORT, Code::TIMEOUT_UNIT]) {
        cures.time_out(finding.code == Code::TIMEOUT_TOO_SHORT);
    }
    if is(&[Code::ASYNC_HOOK]) {
        cures.remove(true);
    }
    if is(&[Code::HOOKS_DISABLED, Code::HOOK_DISABLED]) {
        let is_handler = |text: &str| patient.hook.is_some_and(|it| it.hook.handler.text() == text);
        match config.value().and_then(Node::as_bool) {
            Some(is_on) => cures.write((!is_on).into(), false),
            // A launch flag has no place of its own, so its finding points at the hook's command.
            None if config.value().and_then(Node::as_str).is_some_and(|text| !is_handler(text)) => {
                cures.remove(false)
            }
            None => {}
        }
    }
    if is(&[Code::RULE_DEAD, Code::RULE_TOO_NARROW]) {
        cures.rule(finding.code == Code::RULE_DEAD);
    }
    if is(&[Code::MATCHER_INVALID]) {
        cures.matcher();
    }
    if is(&[Code::FILE_DROPPED, Code::ENTRY_SKIPPED, Code::HOST_REFUSES_TO_START]) {
        cures.misfit();
    }
    cures.found.extend(is(&[Code::GUARD_TOO_LATE]).then(|| earlier(patient, &config)).flatten());
    cures.found
}

/// Moves a guard to the pre-action event, where no other hook would move with it.
fn earlier(patient: Patient, config: &Config) -> Option<Repair> {
    let (event, right) = (&patient.hook?.hook.event, patient.host.table().capabilities.pre_action.first()?);
    let member = config
        .enclosing(event)
        .filter(|it| it.value.to_json().to_string().matches("\"type\":").count() <= 1)?;
    let edit = Config::at(patient.launch.machine, &member.key_origin)?.rename(right)?;
    Some(Repair { what: format!("Register the guard under `{right}`"), is_safe: false, edit })
}

struct Cures<'a> {
    config: &'a Config,
    found: Vec<Repair>,
}

impl Cures<'_> {
    fn add(&mut self, what: String, is_safe: bool, edit: Option<Edit>) {
        self.found.extend(edit.map(|edit| Repair { what, is_safe, edit }));
    }

    fn key(&self) -> String {
        self.config.member().map_or("the entry".to_owned(), |member| format!("`{}`", member.key))
    }

    fn write(&mut self, value: Value, is_safe: bool) {
        let edit = self.config.value().and_then(|node| self.config.set(node, &value));
        self.add(format!("Write `{value}` for {}", self.key()), is_safe, edit);
    }

    fn rename(&mut self, key: &str, is_safe: bool) {
        self.add(format!("Write `{key}` for {}", self.key()), is_safe, self.config.rename(key));
    }

    fn remove(&mut self, is_safe: bool) {
        self.add(format!("Remove {}", self.key()), is_safe, self.config.remove());
    }

    /// Seconds were written for milliseconds, or the other way round. Failing that, the default will do.
    fn time_out(&mut self, is_too_short: bool) {
        let Some(written) = self.config.value().and_then(Node::as_number) else { return };
        let meant = if is_too_short { written * 1000.0 } else { written / 1000.0 };
        self.write((meant.ceil() as u64).into(), true);
        self.remove(true);
    }

    /// Some hosts take a rule as a list's item, and others as a key.
    fn rule(&mut self, is_dead: bool) {
        let key = self.config.member().map(|member| member.key.clone());
        let Some(rule) = key.clone().or_else(|| Some(self.config.value()?.as_str()?.to_owned())) else {
            return;
        };
        match (key, is_dead) {
            (None, false) => self.write(format!("{} *)", rule.trim_end_matches(')')).into(), false),
            (Some(_), false) => self.rename(&format!("{rule} *"), false),
            (Some(_), true) => {
                self.rename(&rule.trim_start_matches("./").replace(":*", " *"), true);
                self.add(
                    format!("Move {} behind the rule that undoes it", self.key()),
                    true,
                    self.config.move_to_end(),
                );
            }
            (None, true) => {}
        }
    }

    fn matcher(&mut self) {
        let Some(node) = self.config.value() else { return };
        let written =
            node.as_str().map_or_else(|| node.strings().collect::<Vec<_>>().join("|"), str::to_owned);
        let without_arguments = written.split('|').map(|part| part.split('(').next().unwrap_or(part).trim());
        for meant in [
            written.clone(),
            without_arguments.collect::<Vec<_>>().join("|"),
            written.replace(".*", "*").replace('*', ".*"),
        ] {
            self.write(meant.into(), true);
        }
    }

    /// Tries the types that the value could have been meant as, before giving it up.
    fn misfit(&mut self) {
        let config = self.config;
        let plain = config.strict().map(|edit| {
            Repair::safe("Write the file as plain JSON, with no comment or trailing comma", edit)
        });
        self.found.extend(plain);
        let Some(node) = config.value() else { return };
        let is_key = |key: &str| config.member().is_some_and(|member| member.key == key);
        match node.data() {
            Data::Null => self.remove(true),
            Data::Text(text) => {
                let number = text.trim_end_matches('s').parse::<u64>().ok().map(Value::from);
                let lower = Some(json!(text.to_lowercase())).filter(|_| is_key("type"));
                let meant = [number, text.parse::<bool>().ok().map(Value::from), lower, Some(json!([text]))];
                meant.into_iter().flatten().for_each(|value| self.write(value, true));
            }
            Data::Integer(_) | Data::Float(_) | Data::Bool(_) => {
                self.write(node.to_json().to_string().into(), true)
            }
            Data::List(_) if is_key("matcher") => self.matcher(),
            Data::List(_) => {}
            Data::Map(_) if config.member().is_none() => {}
            Data::Map(_) => {
                self.add(format!("Put {} in a list", self.key()), true, config.wrap(node, "[", "]"))
            }
        }
        for entry in
            [Some(node), config.parent()].into_iter().flatten().filter(|it| it.get("command").is_some())
        {
            let typed = config.add(entry, "type", &json!("command")).filter(|_| entry.get("type").is_none());
            self.add("Give the hook its `type`".to_owned(), true, typed);
            let matcher =
                entry.str("matcher").map(|it| format!("\"matcher\": {}, ", json!(it))).unwrap_or_default();
            let grouped = config.wrap(entry, &format!("{{{matcher}\"hooks\": ["), "]}");
            self.add("Put the hook in a group's `hooks` list".to_owned(), true, grouped);
        }
        if !node.to_json().to_string().contains("\"command\"") && !is_key("command") {
            self.remove(false);
        }
    }
}

//! Deny rules that can never decide a call.

use super::list::{Rule, wildcard};
use crate::hosts::tables::OPENCODE;
use crate::model::Cause;

const KEYS: [&str; 9] = ["bash", "read", "edit", "glob", "grep", "task", "skill", "webfetch", "websearch"];

/// `written` holds each file's own rules, and `rules` what is left of them after the merge.
pub fn find(written: &[Rule], rules: &[Rule]) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    for rule in written.iter().filter(|rule| rule.denies) {
        let Some(cause) = misspelt(rule, rules).or_else(|| undone(rule, rules)) else { continue };
        // A wrong key is one mistake, however many patterns it has.
        if KEYS.contains(&rule.key.as_str()) || causes.iter().all(|earlier| earlier.text != cause.text) {
            causes.push(cause.at(rule.at.clone()));
        }
    }
    causes
}

fn misspelt(rule: &Rule, rules: &[Rule]) -> Option<Cause> {
    let (key, pattern) = (rule.key.as_str(), rule.written.as_str());
    let meant = match key {
        "write" | "patch" | "apply_patch" | "multiedit" => Some("edit"),
        "shell" => Some("bash"),
        _ => KEYS.into_iter().find(|known| *known != key && known.eq_ignore_ascii_case(key)),
    };
    if let Some(meant) = meant {
        let is_repeated =
            rules.iter().any(|other| other.denies && other.key == meant && other.pattern == rule.pattern);
        return (!is_repeated)
            .then(|| OPENCODE.cause_with("key-unread", &[("key", &key), ("meant", &meant)]));
    }
    let name = match key {
        "bash" if pattern.ends_with(":*") && !pattern.contains(" run ") => "colon-star",
        "bash" if [" | ", "* |", "*|", " && "].iter().any(|joint| pattern.contains(joint)) => {
            "spans-commands"
        }
        "read" | "edit" if rule.pattern.starts_with('/') || pattern.starts_with("./") => "rooted-path",
        _ => return None,
    };
    Some(OPENCODE.cause(name))
}

fn undone(rule: &Rule, rules: &[Rule]) -> Option<Cause> {
    let is_same = |other: &Rule| other.key == rule.key && other.pattern == rule.pattern;
    let covers = |other: &&Rule| {
        wildcard(&other.key, &rule.key) && (other.pattern == "*" || other.pattern == rule.pattern)
    };
    if rules.iter().rfind(covers).is_some_and(|last| last.denies) {
        return None;
    }
    let is_kept = rules.iter().any(|other| is_same(other) && other.denies);
    Some(OPENCODE.cause(if is_kept { "rule-outmatched" } else { "rule-replaced" }))
}

//! Deny rules that can never decide a call.

use super::list::{Rule, wildcard};
use crate::model::{Cause, Code};

const KEYS: [&str; 9] = ["bash", "read", "edit", "glob", "grep", "task", "skill", "webfetch", "websearch"];

/// `written` holds each file's own rules, and `rules` what is left of them after the merge.
pub fn find(written: &[Rule], rules: &[Rule]) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    for rule in written.iter().filter(|rule| rule.denies) {
        let Some((text, fix)) = misspelt(rule, rules).or_else(|| undone(rule, rules)) else { continue };
        // A wrong key is one mistake, however many patterns it has.
        if KEYS.contains(&rule.key.as_str()) || causes.iter().all(|cause| cause.text != text) {
            causes.push(Cause::new(Code::RULE_DEAD, text).fix(fix).at(rule.at.clone()));
        }
    }
    causes
}

fn misspelt(rule: &Rule, rules: &[Rule]) -> Option<(String, String)> {
    let (key, pattern) = (rule.key.as_str(), rule.written.as_str());
    let meant = match key {
        "write" | "patch" | "apply_patch" | "multiedit" => Some("edit"),
        "shell" => Some("bash"),
        _ => KEYS.into_iter().find(|known| *known != key && known.eq_ignore_ascii_case(key)),
    };
    if let Some(meant) = meant {
        let is_repeated =
            rules.iter().any(|other| other.denies && other.key == meant && other.pattern == rule.pattern);
        let text = format!("OpenCode never consults a `{key}` key.");
        return (!is_repeated).then(|| (text, format!("Put the rule under `{meant}`.")));
    }
    let (text, fix) = match key {
        "bash" if pattern.ends_with(":*") && !pattern.contains(" run ") => {
            ("`:*` is Claude Code's form. OpenCode looks for a literal colon.", "End the pattern in ` *`.")
        }
        "bash" if [" | ", "* |", "*|", " && "].iter().any(|joint| pattern.contains(joint)) => (
            "OpenCode tries a pattern on each command of a line, so none spans a pipe or a list.",
            "Deny one of the commands.",
        ),
        "read" | "edit" if rule.pattern.starts_with('/') || pattern.starts_with("./") => (
            "OpenCode tries this on the path relative to the git root, which never starts so.",
            "Write the path from the git root or after a `*`. For other folders, use `external_directory`.",
        ),
        _ => return None,
    };
    Some((text.to_owned(), fix.to_owned()))
}

fn undone(rule: &Rule, rules: &[Rule]) -> Option<(String, String)> {
    let is_same = |other: &Rule| other.key == rule.key && other.pattern == rule.pattern;
    let covers = |other: &&Rule| {
        wildcard(&other.key, &rule.key) && (other.pattern == "*" || other.pattern == rule.pattern)
    };
    if rules.iter().rfind(covers).is_some_and(|last| last.denies) {
        return None;
    }
    let (text, fix) = match rules.iter().any(|other| is_same(other) && other.denies) {
        true => (
            "A later rule matches all that this one does, and the last match wins.",
            "Put the catch-all first.",
        ),
        false => {
            ("A config file that is read later replaces this rule.", "Remove the later entry for this tool.")
        }
    };
    Some((text.to_owned(), fix.to_owned()))
}

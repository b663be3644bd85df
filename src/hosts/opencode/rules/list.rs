//! `permission` and `tools` as one flat list, in which the last match wins.

use crate::hosts::opencode::merge::merged;
use crate::machine::Machine;
use crate::model::{Origin, RuleHit};
use crate::syntax::document::{Data, Node};
use crate::syntax::glob;

#[derive(Clone)]
pub struct Rule {
    /// A wildcard for permission names: mostly tool names.
    pub key: String,
    /// As written.
    pub written: String,
    /// With the home folder put in.
    pub pattern: String,
    /// `ask` does not: `--auto` approves it.
    pub denies: bool,
    pub at: Option<Origin>,
}

impl Rule {
    pub fn hit(&self) -> RuleHit {
        let text = match self.written.as_str() {
            "*" => format!("`{}` is denied", self.key),
            pattern => format!("`{}` is denied for `{pattern}`", self.key),
        };
        RuleHit::new(text, self.at.clone())
    }

    pub fn is_for(&self, permission: &str) -> bool {
        wildcard(&self.key, permission)
    }
}

/// The rules of a config or of one agent. Its older `tools` switches come first.
pub fn of(machine: &Machine, holder: &Node) -> Vec<Rule> {
    let switches = holder
        .get("tools")
        .filter(|it| it.is_map())
        .cloned()
        .unwrap_or_else(|| Node::empty(holder.path()))
        .with_members(|tool| {
            let key = if matches!(tool.key.as_str(), "write" | "patch") { "edit" } else { &tool.key };
            let action = if tool.value.as_bool()? { "allow" } else { "deny" };
            Some((key.to_owned(), Node::new(tool.value.origin(), Data::Text(action.into()))))
        });
    let all = holder.get("permission").map_or_else(|| switches.clone(), |rules| merged(&switches, rules));
    let rule = |key: &str, written: &str, action: &Node, at: Origin| Rule {
        key: key.to_owned(),
        written: written.to_owned(),
        pattern: at_home(machine, written),
        denies: action.as_str() == Some("deny"),
        at: Some(at),
    };
    let mut rules = Vec::new();
    for member in all.members() {
        match member.value.data() {
            Data::Map(patterns) => {
                rules.extend(patterns.iter().map(|it| rule(&member.key, &it.key, &it.value, it.origin())));
            }
            _ => rules.push(rule(&member.key, "*", &member.value, member.origin())),
        }
    }
    rules
}

fn at_home(machine: &Machine, pattern: &str) -> String {
    let rest = pattern.strip_prefix('~').or_else(|| pattern.strip_prefix("$HOME"));
    match rest.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => format!("{}{rest}", machine.home().display()),
        None => pattern.to_owned(),
    }
}

/// Anchored and case-sensitive: `*` is any text, `?` one character, and a final ` *` may be absent.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let letters = |text: &str| text.chars().map(|it| if it == '\\' { '/' } else { it }).collect::<Vec<_>>();
    let text = letters(text);
    let fits = |pattern| {
        glob::sequence_matches(
            &letters(pattern),
            &text,
            |it| *it == '*',
            |it, letter| *it == '?' || it == letter,
        )
    };
    fits(pattern) || pattern.strip_suffix(" *").is_some_and(fits)
}

#[cfg(test)]
mod tests {
    use super::wildcard;

    #[test]
    fn patterns_match_as_measured() {
        let hits = [
            ("rm *", "rm"),
            ("rm *", "rm -r a/b"),
            ("*.env", "a/.env"),
            ("**/.env", "a/.env"),
            ("a?c", "abc"),
        ];
        let misses =
            [("rm *", "rmdir"), ("rm:*", "rm a"), (".env", "a/.env"), ("**/.env", ".env"), ("RM *", "rm a")];
        assert!(hits.iter().all(|(pattern, text)| wildcard(pattern, text)));
        assert!(!misses.iter().any(|(pattern, text)| wildcard(pattern, text)));
    }
}

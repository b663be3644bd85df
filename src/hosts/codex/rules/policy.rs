//! Prefix rules, and what they do with one command line.

use std::collections::HashMap;

use super::{forced_rm, split};
use crate::model::{Cause, Origin, RuleHit, Ruling, WrittenRule};

/// A rule with more combinations of words than this is listed by its text.
const MOST_PREFIXES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Allow,
    /// With approvals bypassed nobody is asked, and the command is refused.
    Prompt,
    Forbidden,
}

impl Decision {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "allow" => Some(Self::Allow),
            "prompt" => Some(Self::Prompt),
            "forbidden" => Some(Self::Forbidden),
            _ => None,
        }
    }
}

pub struct PrefixRule {
    /// The alternatives for each word, from the first.
    pub pattern: Vec<Vec<String>>,
    pub decision: Decision,
    pub at: Origin,
}

impl PrefixRule {
    pub fn refuses(&self) -> bool {
        self.decision != Decision::Allow
    }

    pub fn matches(&self, program: &str, arguments: &[String]) -> bool {
        let mut words = std::iter::once(program).chain(arguments.iter().map(String::as_str));
        (self.pattern.iter())
            .all(|choices| words.next().is_some_and(|word| choices.iter().any(|one| one == word)))
    }

    /// One for each combination of its words, so that adding an alternative removes nothing.
    pub fn written(&self) -> Vec<WrittenRule> {
        let longer = |starts: Vec<String>, choices: &Vec<String>| {
            let all =
                starts.iter().flat_map(|start| choices.iter().map(move |word| format!("{start}{word} ")));
            (starts.len() * choices.len() <= MOST_PREFIXES).then(|| all.collect())
        };
        let prefixes = self.pattern.iter().try_fold(vec![String::new()], longer);
        let prefixes = prefixes.unwrap_or_else(|| vec![self.hit().text]);
        prefixes
            .iter()
            .map(|prefix| WrittenRule::denying(self.hit(), "shell", &format!("{prefix}*")))
            .collect()
    }

    fn hit(&self) -> RuleHit {
        let words: Vec<String> = self.pattern.iter().map(|choices| choices.join("|")).collect();
        let decision = if self.decision == Decision::Prompt { "prompt" } else { "forbidden" };
        RuleHit::new(format!("{decision}: {}", words.join(" ")), self.at.clone())
    }
}

#[derive(Default)]
pub struct Policy {
    pub rules: Vec<PrefixRule>,
    /// By program name, the only absolute paths that stand for it.
    pub executables: HashMap<String, Vec<String>>,
    /// Rules that census cannot evaluate, and that may refuse a command.
    pub unevaluated: Option<Cause>,
}

impl Policy {
    pub fn absorb(&mut self, other: Self) {
        self.rules.extend(other.rules);
        self.executables.extend(other.executables);
        self.unevaluated = self.unevaluated.take().or(other.unevaluated);
    }

    /// The name that rules may know an absolute program by.
    pub fn base_name<'p>(&self, program: &'p str) -> Option<&'p str> {
        let (_, name) = program.rsplit_once('/').filter(|_| program.starts_with('/'))?;
        self.executables
            .get(name)
            .is_none_or(|paths| paths.iter().any(|path| path == program))
            .then_some(name)
    }

    /// The base name is tried only when no rule matches the path as written.
    fn matching(&self, words: &[String]) -> Vec<&PrefixRule> {
        let Some((program, arguments)) = words.split_first() else { return Vec::new() };
        let under = |name| self.rules.iter().filter(|rule| rule.matches(name, arguments)).collect::<Vec<_>>();
        match (under(program), self.base_name(program)) {
            (exact, Some(name)) if exact.is_empty() => under(name),
            (exact, _) => exact,
        }
    }

    /// `shell` is what precedes the line in the process's arguments. Rules see just that and the
    /// whole line, unless the line is nothing but literal words.
    pub fn judge(&self, shell: &[&str], line: &str) -> Ruling {
        // Parsing is most of the cost of a scan or a replay, and without rules only `rm` is refused.
        if self.rules.is_empty() && self.unevaluated.is_none() && !line.contains("rm") {
            return Ruling::Silent;
        }
        let commands = split::commands(line)
            .unwrap_or_else(|| vec![shell.iter().chain([&line]).map(|word| (*word).to_owned()).collect()]);
        let mut forces_removal = false;
        for words in &commands {
            let matching = self.matching(words);
            if let Some(rule) = matching.iter().find(|rule| rule.refuses()) {
                return Ruling::Denies(rule.hit());
            }
            forces_removal |= matching.is_empty() && forced_rm::is_in(words);
        }
        match &self.unevaluated {
            Some(cause) => Ruling::Unknown(cause.clone()),
            None if forces_removal => Ruling::BuiltIn("Codex itself refuses `rm` with `-f`.".to_owned()),
            None => Ruling::Silent,
        }
    }
}

//! A hook's texts, and the variables and files that they name.

use std::collections::HashSet;
use std::path::PathBuf;

use super::command;
use crate::hosts::Launch;
use crate::machine::Machine;
use crate::model::SurveyedHook;

/// A larger file is a binary or a bundle.
const SCRIPT_BYTES: u64 = 512 << 10;

/// These differ from one terminal to the next, and are no setting of a guard.
const SESSION_NAMES: &str = "_ PATH HOME USER LOGNAME SHELL LANG LANGUAGE TERM TZ PWD OLDPWD SHLVL TMPDIR TMP TEMP \
    COLUMNS LINES DISPLAY COLORTERM HOSTNAME VIRTUAL_ENV CONDA_PREFIX SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY";
const SESSION_PREFIXES: [&str; 4] = ["LC_", "XDG_", "TERM_", "npm_"];

/// The hook's command, and the text of its scripts and their config.
pub fn texts(launch: Launch, hook: &SurveyedHook) -> Vec<String> {
    texts_of(launch.machine, hook, &files(launch, hook))
}

pub fn files(launch: Launch, hook: &SurveyedHook) -> Vec<PathBuf> {
    let found = &command::guard_files(launch, hook).files;
    found.iter().chain(&hook.identity.config_files).cloned().collect()
}

/// The hook's command, and the text of those `files` that can be a script.
pub fn texts_of(machine: &Machine, hook: &SurveyedHook, files: &[PathBuf]) -> Vec<String> {
    let small = files.iter().filter(|file| machine.stat(file).is_some_and(|stat| stat.len <= SCRIPT_BYTES));
    [hook.hook.handler.text()].into_iter().chain(small.filter_map(|file| machine.peek(file))).collect()
}

/// The variables and keys that a hook may read.
#[derive(Debug, Clone, Default)]
pub struct Names {
    written: HashSet<String>,
    /// A compiled guard has no text. Its variables are taken to begin with its name.
    prefixes: Vec<String>,
}

impl Names {
    pub fn of(hook: &SurveyedHook, texts: &[String]) -> Self {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut written = HashSet::new();
        for text in texts {
            let mut at = 0;
            for piece in text.split_inclusive(|c| !is_name(c)) {
                let word = piece.trim_end_matches(|c| !is_name(c));
                if !word.is_empty()
                    && !written.contains(word)
                    && !is_in_pattern(&text[..at], &text[at + word.len()..])
                {
                    written.insert(word.to_owned());
                }
                at += piece.len();
            }
        }
        let prefix = |name: &str| format!("{}_", name.to_ascii_uppercase().replace('-', "_"));
        Self {
            written,
            prefixes: hook.inspection.programs.iter().map(|program| prefix(&program.name)).collect(),
        }
    }

    /// Of a name such as `api-key` or `settings.json`, every word must be written.
    pub fn has(&self, name: &str) -> bool {
        let mut words = name.split(['-', '.']).filter(|word| !word.is_empty()).peekable();
        words.peek().is_some() && words.all(|word| self.written.contains(word))
            || self.prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    /// The user's variables that can change what the hook answers.
    pub fn variables<'m>(&self, machine: &'m Machine) -> impl Iterator<Item = (&'m str, &'m str)> {
        let is_of_session = |name: &str| {
            SESSION_NAMES.split_whitespace().any(|listed| listed == name)
                || SESSION_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        machine.vars().filter(move |(name, _)| self.has(name) && !is_of_session(name))
    }
}

/// A guard that looks for `A_TOKEN|B_TOKEN` or `\$A_TOKEN` in a call does not read those variables.
fn is_in_pattern(before: &str, after: &str) -> bool {
    let is_expanded = before.ends_with(['$', '.']) || before.ends_with("${") || before.ends_with("env ");
    let is_alternative = before.ends_with('|') && !before.ends_with("||")
        || after.starts_with('|') && !after.starts_with("||");
    before.ends_with("\\$") || is_alternative && !is_expanded
}

//! `Bash(spec)` rules, and the spellings of a command line that they are tried on.

use std::sync::Arc;

use crate::hosts::tables::CLAUDE_CODE;
use crate::syntax::shell::{self, Script, Simple};

pub struct CommandLine {
    text: String,
    /// Absent when census cannot parse it.
    pub script: Option<Arc<Script>>,
    /// The line without its redirects, and each simple command in every spelling.
    spellings: Vec<String>,
}

impl CommandLine {
    pub fn parse(text: &str) -> Self {
        let text = text.trim().to_owned();
        let script = shell::parse(&text).ok();
        let commands = script.as_deref().map(Script::simple_commands).unwrap_or_default();
        let bare = commands
            .iter()
            .fold(text.clone(), |line, simple| line.replacen(&simple.text, &simple.bare_text, 1));
        let spellings = std::iter::once(bare).chain(commands.into_iter().flat_map(spellings)).collect();
        Self { text, script, spellings }
    }

    pub fn fits(&self, spec: &str) -> bool {
        let mut spellings = self.spellings.iter();
        match Form::of(spec) {
            Form::Prefix(prefix) => spellings.chain([&self.text]).any(|text| {
                text.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
            }),
            Form::Wildcard => {
                let alone = spec.strip_suffix(" *").filter(|start| !has_star(start));
                spellings.any(|text| wildcard(spec, text) || alone.is_some_and(|start| wildcard(start, text)))
            }
            Form::Exact => spellings.chain([&self.text]).any(|text| wildcard(spec, text)),
        }
    }
}

enum Form<'a> {
    Prefix(&'a str),
    Wildcard,
    Exact,
}

impl<'a> Form<'a> {
    fn of(spec: &'a str) -> Self {
        match spec.strip_suffix(":*") {
            Some(prefix) => Self::Prefix(prefix),
            None if has_star(spec) => Self::Wildcard,
            None => Self::Exact,
        }
    }
}

fn has_star(spec: &str) -> bool {
    literal_parts(spec).len() > 1
}

/// The text between unescaped stars.
fn literal_parts(pattern: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for part in pattern.split('*') {
        match parts.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.extend(["*", part]);
            }
            None => parts.push(part.to_owned()),
        }
    }
    parts
}

/// Anchored at both ends; `*` is any text.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    if !pattern.contains('*') {
        return pattern == text;
    }
    match &literal_parts(pattern)[..] {
        [first, middle @ .., last] => {
            let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
            between
                .and_then(|rest| middle.iter().try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
                .is_some()
        }
        whole => whole.concat() == text,
    }
}

fn spellings(simple: &Simple) -> Vec<String> {
    let written: Vec<&str> = simple.words.iter().map(|word| word.text.as_str()).collect();
    let unquoted = words(simple);
    let mut found = vec![simple.bare_text.clone()];
    let mut rest = Some(&unquoted[..]);
    while let Some(command @ [program, operands @ ..]) = rest {
        found.push(written[written.len() - command.len()..].join(" "));
        found.push(command.join(" "));
        found.push(operands.iter().fold(base_name(program).to_owned(), |text, word| text + " " + word));
        rest = wrapped(command);
    }
    found
}

/// Without quotes. A word that expands stays as written.
pub fn words(simple: &Simple) -> Vec<String> {
    simple.words.iter().map(|word| word.literal().unwrap_or_else(|| word.text.clone())).collect()
}

pub fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// The command that a wrapper starts.
pub fn wrapped(command: &[String]) -> Option<&[String]> {
    let (program, mut rest) = command.split_first()?;
    let (wrapper, valued) =
        CLAUDE_CODE.lists_under("wrapper ").find(|(name, _)| *name == base_name(program))?;
    while let Some(word) = rest.first().filter(|word| word.starts_with('-') || word.contains('=')) {
        rest = rest.get(if valued.contains(word) { 2 } else { 1 }..)?;
    }
    rest.get(usize::from(wrapper == "timeout")..).filter(|rest| !rest.is_empty())
}

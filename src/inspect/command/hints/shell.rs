//! Hints from shell code: programs that are missing, and bash's syntax under a plain sh.

use super::Text;
use crate::inspect::command::language::Dialect;
use crate::inspect::command::verdict::Subject;
use crate::model::{Cause, Code};
use crate::syntax::shell::{self, Command, Compound, Piece, RedirectKind, Script};

/// What guards parse the call with, and not every machine has.
const PARSERS: [&str; 10] = ["jq", "yq", "python3", "python", "node", "bun", "perl", "ruby", "rg", "shfmt"];

pub fn missing_dependency(who: &str, program: &str) -> Cause {
    let text = format!("{who} calls `{program}`, which is not on PATH. Most guards then allow every call.");
    Cause::new(Code::DEPENDENCY_MISSING, text).fix(format!("Install `{program}`."))
}

pub(super) fn dependency(subject: Subject, text: &Text) -> Option<Cause> {
    let machine = subject.launch.machine;
    if machine.project_only() || text.find("PATH=").is_some() {
        return None;
    }
    let search = subject.command.env.get("PATH").map(String::as_str).or_else(|| machine.env("PATH"))?;
    let named = PARSERS.into_iter().filter(|name| text.find(name).is_some());
    let (present, absent): (Vec<&str>, Vec<&str>) =
        named.partition(|name| machine.which_in(name, search).is_some());
    if absent.is_empty() {
        return None;
    }
    let script = shell::parse(&text.source.as_ref()?.text).ok()?;
    let commands = script.simple_commands();
    let is_called =
        |name: &&str| commands.iter().any(|simple| simple.words.first().is_some_and(|w| w.text == *name));
    let is_tested = |name| {
        ["command -v", "which", "type", "hash"]
            .iter()
            .any(|ask| text.find(&format!("{ask} {name}")).is_some())
    };
    let has_fallback = present.iter().any(is_called);
    let name = absent.into_iter().filter(is_called).find(|name| !(has_fallback && is_tested(*name)))?;
    Some(text.blame(missing_dependency(text.name, name), name))
}

pub(super) fn plain_sh(text: &Text, dialect: Dialect) -> Option<Cause> {
    const SIGNS: [&str; 8] = ["[[", "source ", "<<<", "&>", "<(", "pipefail", "=(", "(("];
    if !dialect.may_be_plain() || !(text.has_any(&SIGNS) || text.has_any(&[" == ", "declare "])) {
        return None;
    }
    let syntax = bash_only(&*shell::parse(&text.source.as_ref()?.text).ok()?)?;
    let fix = "Start it with bash, and make its first line `#!/usr/bin/env bash`.";
    Some(text.blame(bash_only_cause(syntax, text.name, dialect).fix(fix), syntax))
}

pub fn bash_only_cause(syntax: &str, who: &str, dialect: Dialect) -> Cause {
    let shell =
        if dialect == Dialect::Dash { "which is dash here" } else { "which is dash on Debian and Ubuntu" };
    Cause::new(Code::BASH_ONLY, format!("{who} uses `{syntax}` and is run by sh, {shell} and lacks it."))
}

/// The first piece of syntax that dash lacks.
pub fn bash_only(script: &Script) -> Option<&'static str> {
    script.all_commands().into_iter().find_map(|command| {
        let own = match command {
            Command::Simple(simple) => {
                let has = |word: &str| simple.words.iter().any(|written| written.text == word);
                match simple.words.first().map(|word| word.text.as_str()) {
                    Some("[[") => Some("[["),
                    Some("source") => Some("source"),
                    Some("declare") => Some("declare"),
                    Some("set") if has("pipefail") => Some("pipefail"),
                    Some("[" | "test") if has("==") => Some("=="),
                    _ => simple.assignments.iter().any(|a| a.value.text.starts_with('(')).then_some("=("),
                }
            }
            Command::Compound(Compound::Other { keyword, .. }, _) if keyword == "((" => Some("(("),
            Command::Compound(..) => None,
        };
        let redirect = command.redirects().iter().find_map(|redirect| match redirect.kind {
            RedirectKind::WriteBoth => Some("&>"),
            RedirectKind::HereString => Some("<<<"),
            _ => None,
        });
        let mut parts = command.words().into_iter().flat_map(|word| &word.parts);
        own.or(redirect).or_else(|| parts.any(|part| matches!(part.piece, Piece::Process(_))).then_some("<("))
    })
}

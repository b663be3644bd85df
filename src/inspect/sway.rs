//! Whether a hook that has not been probed might undo a refusal that is not its own.
//!
//! A script's text never earns a control. Here it can only lift a suspicion, and only if all of it was read.

use regex::bytes::RegexBuilder;

use super::command::{self, Language};
use crate::hosts::Launch;
use crate::model::{Basis, Handler, HostTable, Phase, Purpose, SurveyedHook, Sway};
use crate::syntax::shell::{self, Command, Compound};

/// Programs and builtins that print only what their script tells them to.
const PLAIN_COMMANDS: &str = ": . [ [[ source set export local declare readonly unset shift exit return break \
    continue true false test read echo printf cd pwd trap command type which shopt cat tee jq grep egrep fgrep rg \
    sed awk head tail tr cut wc sort uniq base64 date basename dirname realpath readlink mkdir touch rm mktemp \
    logger sleep git ls stat find";
/// How code in other languages starts a program, which might answer in its place.
const STARTS_PROGRAM: [&str; 7] =
    ["subprocess", "os.system", "os.exec", "child_process", "Bun.spawn", "Deno.Command", "$`"];
/// Behind `census hook`, a guard speaks Claude Code's dialect on every host.
const ADAPTED_REWRITE: &str = "updatedInput";

pub fn suspicions(launch: Launch, table: &HostTable, hook: &SurveyedHook) -> Vec<Sway> {
    let signs = &table.chain.signs;
    if hook.hook.phase != Phase::PreAction || matches!(hook.hook.handler, Handler::Model) {
        return Vec::new();
    }
    if let Some(known) = &hook.identity.sways {
        return known.iter().copied().filter(|sway| signs.contains_key(sway)).collect();
    }
    let files = command::guard_files(launch, hook);
    let scripts: Vec<(Option<Language>, String)> = (files.files.iter())
        .filter_map(|path| command::script(launch.machine, path))
        .chain([(Some(Language::Shell), hook.hook.handler.text())])
        .collect();
    // The policy's word is taken for what cannot be read.
    let is_declared = matches!(hook.identity.purpose, Purpose::Known { basis: Basis::Declared, .. });
    let is_read_whole = || {
        let programs = &hook.inspection.programs;
        let is_script = |path: &std::path::Path| command::script(launch.machine, path).is_some();
        let own = &scripts[..scripts.len() - 1];
        files.complete
            && programs.iter().all(|program| program.path.as_deref().is_some_and(is_script))
            && !own.iter().any(|(language, text)| delegates(*language, text))
    };
    let is_opaque = !is_declared && !is_read_whole();
    let is_written = |sway: Sway, sign: &str| {
        // Unicode's classes are slow to compile, and these signs need none.
        let sign = RegexBuilder::new(sign).unicode(false).build().expect("a built-in table is valid");
        scripts.iter().any(|(_, text)| {
            sign.is_match(text.as_bytes()) || sway == Sway::Rewrites && text.contains(ADAPTED_REWRITE)
        })
    };
    signs.iter().filter(|(sway, sign)| is_opaque || is_written(**sway, sign)).map(|(sway, _)| *sway).collect()
}

fn delegates(language: Option<Language>, text: &str) -> bool {
    match language {
        None => false,
        Some(Language::Other) => true,
        Some(Language::Python | Language::JavaScript) => STARTS_PROGRAM.iter().any(|way| text.contains(way)),
        Some(Language::Shell) => shell::parse(text).ok().is_none_or(|script| {
            let commands = script.all_commands();
            let is_defined = |word: &str| {
                commands.iter().any(
                    |it| matches!(it, Command::Compound(Compound::Function { name, .. }, _) if name == word),
                )
            };
            let is_plain =
                |word: String| PLAIN_COMMANDS.split_whitespace().any(|it| it == word) || is_defined(&word);
            let mut programs = script.simple_commands().into_iter().filter_map(|simple| simple.words.first());
            programs.any(|program| !program.literal().is_some_and(is_plain))
        }),
    }
}

//! What the host starts for a hook file. It reads the `#!` line itself, so no exec bit is needed.

use std::path::Path;
use std::sync::Arc;

use crate::hosts::kit::{lists, name_of};
use crate::hosts::tables::CLINE;
use crate::machine::Machine;
use crate::model::{Cause, CommandHandler, Origin, Source, Start};
use crate::syntax::shell;

/// What `census wire` puts after the adapter: the host ignores exit codes, so a crash must print a denial.
pub const FALLBACK: &str = r#" || echo '{"cancel":true,"errorMessage":"census hook gave no answer."}'"#;

/// The `#!` line is split at every space, so `env -S` leaves `-S` as the program.
pub fn argv(path: &Path, text: &str) -> Vec<String> {
    let first = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().trim();
    let written = first.strip_prefix("#!").unwrap_or_default().split_whitespace();
    let mut words: Vec<&str> = written.skip_while(|word| name_of(word.as_ref()) == "env").collect();
    match words.first_mut() {
        Some(program) if CLINE.lists("found_on_path", name_of(program.as_ref())) => {
            *program = name_of(Path::new(*program))
        }
        Some(_) => {}
        None => {
            let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            let found = CLINE.lists_under("run by ").find(|(_, endings)| lists(endings, &ending));
            words.extend(found.map_or("bash", |(interpreter, _)| interpreter).split(' '));
        }
    }
    words.into_iter().map(str::to_owned).chain([path.to_string_lossy().into_owned()]).collect()
}

/// The file's name is fixed, so it is often one line that starts the real guard. That line is then the command.
pub fn command(path: &Path, source: Option<&Arc<Source>>, cwd: &Path) -> CommandHandler {
    let argv = argv(path, source.map_or("", |source| &source.text));
    let shell = match &argv[..] {
        [shell, _] if matches!(&**shell, "sh" | "bash" | "zsh") => Some(shell),
        _ => None,
    };
    match shell.zip(source.and_then(only_line)) {
        Some((shell, (line, at))) => {
            let own = path.to_string_lossy();
            let start = Start::shell(shell, line.replace("${BASH_SOURCE[0]}", &own).replace("$0", &own));
            CommandHandler::new(line, at, start, cwd)
        }
        None => CommandHandler::new(path.to_string_lossy(), Origin::file(path), Start::Exec(argv), cwd),
    }
}

fn only_line(source: &Arc<Source>) -> Option<(&str, Origin)> {
    let is_idle = |line: &&str| {
        line.trim().is_empty() || line.starts_with('#') || matches!(*line, "set -e" | "set -eu")
    };
    let [line] = source.text.split('\n').filter(|line| !is_idle(line)).collect::<Vec<_>>()[..] else {
        return None;
    };
    let line = line.strip_suffix(FALLBACK).unwrap_or(line);
    let script =
        shell::parse(line).ok().filter(|script| script.commands().count() == 1 && !line.contains('\r'))?;
    let program = script.commands().next()?.words().first()?.text.clone();
    let start = source.text.rfind(line)?;
    (program.contains('/') || CLINE.lists("starters", &program))
        .then(|| (line, Origin::new(source, start..start + line.len())))
}

/// A guard that was written for another host refuses in ways that this one ignores.
pub fn foreign_reply(machine: &Machine, command: &CommandHandler) -> Option<Cause> {
    let words = match &command.start {
        Start::Exec(words) => words.clone(),
        Start::Shell { line, .. } => shlex::split(line)?,
    };
    // The adapter translates for the guard behind it.
    let mut own =
        words.iter().take_while(|word| *word != "hook").map(|word| machine.expand(word, &command.cwd));
    let is_foreign = |text: String| {
        !text.contains("cancel") && CLINE.list("foreign_replies").iter().any(|it| text.contains(it))
    };
    let file = own.find(|path| machine.peek(path).is_some_and(is_foreign))?;
    Some(CLINE.cause("foreign-reply").at(Origin::file(file)))
}

//! The terminal's view of one tried call.

use std::path::Path;

use super::terminal::wrapped;
use crate::model::{Level, Places};
use crate::report::tried::{Said, Tried, TriedCommand, TriedCommands, TriedHook, TriedRule};

/// How many lines of a hook's own text are shown.
const LINES: usize = 6;

pub fn text(tried: &Tried, host_name: &str, places: Places) -> String {
    let heading = format!("{} on {host_name}. {}", tried.tool, tried.reason);
    let mut blocks = vec![wrapped(&format!("{}: ", tried.verdict), &heading)];
    let rule = |rule: &TriedRule| {
        let at = rule.file.as_ref().map(|file| format!(" ({})", place(file, rule.line, places)));
        wrapped(&lead(rule.verdict.as_str()), &format!("{}{}", rule.text, at.unwrap_or_default()))
    };
    let (idle, asked): (Vec<_>, Vec<_>) = tried.hooks.iter().partition(|hook| hook.decision == Said::NotRun);
    let sections: [(&str, String); 3] = [
        ("Rules", tried.rules.iter().map(rule).collect()),
        ("Hooks that are asked", asked.iter().map(|hook| answer(hook, tried, places)).collect()),
        ("Hooks that are not asked", idle.iter().map(|hook| silence(hook, places)).collect()),
    ];
    for (title, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        blocks.push(format!("{title}\n{body}"));
    }
    let notes: String = tried.notes.iter().map(|note| wrapped("", note)).collect();
    let closing = match tried.level {
        Level::Host => "Whatever the host did stayed in a throw-away view.\n",
        Level::Static | Level::Guard | Level::Destination => "The call itself was not made.\n",
    };
    blocks.push(notes + closing);
    blocks.join("\n")
}

/// Two lines for each command: its fate, and why.
pub fn commands(tried: &TriedCommands) -> String {
    let mut text = String::new();
    let by_host: Vec<_> = tried.calls.chunk_by(|a, b| a.tried.host == b.tried.host).collect();
    for calls in &by_host {
        text.extend((by_host.len() > 1).then(|| format!("On {}\n", calls[0].tried.host)));
        for TriedCommand { command, tried } in *calls {
            let said = tried
                .hooks
                .iter()
                .find_map(|hook| hook.reason.as_ref()?.lines().find(|line| !line.trim().is_empty()));
            text += &wrapped(&format!("{:<9}", tried.verdict), command);
            text += &wrapped(
                &" ".repeat(9),
                &format!("{} {}", tried.reason, said.map(|it| format!("> {it}")).unwrap_or_default()),
            );
        }
    }
    text + "No command was run.\n"
}

fn lead(word: &str) -> String {
    format!("  {word:<9}")
}

fn answer(hook: &TriedHook, tried: &Tried, places: Places) -> String {
    let details = [
        Some(place(&hook.file, hook.line, places)),
        (hook.tool != tried.tool).then(|| format!("as {}", hook.tool)),
        hook.exit.map(|code| format!("exit {code}")),
        hook.millis.map(|millis| format!("{millis} ms")),
    ];
    let details: Vec<String> = details.into_iter().flatten().collect();
    let mut text = wrapped(&lead(hook.decision.as_str()), &format!("{} ({})", hook.name, details.join(", ")));
    text.extend(hook.note.iter().map(|note| wrapped(&lead(""), note)));
    let rewritten = hook.rewritten.as_ref().map(ToString::to_string);
    let own_words = match hook.reason.as_ref().or(rewritten.as_ref()) {
        Some(words) => vec![words],
        None => hook.stdout.iter().chain(&hook.stderr).collect(),
    };
    let lines = own_words.into_iter().flat_map(|words| words.lines()).filter(|line| !line.trim().is_empty());
    text.extend(lines.take(LINES).map(|line| wrapped(&(lead("") + "> "), line)));
    text
}

fn silence(hook: &TriedHook, places: Places) -> String {
    let why = hook.note.as_deref().unwrap_or_default();
    wrapped("  - ", &format!("{} ({}): {why}", hook.name, place(&hook.file, hook.line, places)))
}

fn place(file: &str, line: Option<usize>, places: Places) -> String {
    let short = super::short_path(Path::new(file), places.project, places.home);
    format!("{short}{}", line.map(|line| format!(":{line}")).unwrap_or_default())
}

//! `shell(…)` rules. The host holds them against each simple command's text, quotes and all, and
//! against its stem: the program, and for some programs the subcommand.

use crate::hosts::tables::COPILOT_CLI;
use crate::model::Truth;
use crate::syntax::shell;

const GIT_OPTIONS_WITH_VALUE: [&str; 2] = ["-C", "-c"];

/// A rule that no stem can equal, which therefore matches one command line only.
pub fn is_whole_line(rule: &str) -> bool {
    !rule.ends_with(":*") && rule.rsplit_once(' ').is_some_and(|(_, last)| last.starts_with('-'))
}

pub fn applies(rule: &str, line: &str) -> Truth {
    strongest(line, |words| to_command(rule, words))
}

/// Whether the line fetches a URL that `is_denied`.
pub fn fetches(line: &str, is_denied: impl Fn(&str) -> bool) -> Truth {
    strongest(line, |words| {
        let mut urls =
            words.iter().map(|word| word.trim_matches(['"', '\''])).filter(|word| word.contains("://"));
        match (words.first().copied(), urls.any(&is_denied)) {
            (_, false) | (Some("echo") | None, true) => Truth::No,
            (Some("curl"), true) => Truth::Yes,
            (Some(_), true) => Truth::Unknown,
        }
    })
}

fn strongest(line: &str, judge: impl Fn(&[&str]) -> Truth) -> Truth {
    let Ok(script) = shell::parse(line) else { return Truth::Unknown };
    let verdicts = script.simple_commands().into_iter().map(|command| {
        let words: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
        judge(&words)
    });
    verdicts.fold(Truth::No, Truth::or)
}

fn to_command(rule: &str, words: &[&str]) -> Truth {
    let prefix = rule.strip_suffix(":*");
    let wanted: Vec<&str> = prefix.unwrap_or(rule).split(' ').collect();
    let fits = |words: &[&str]| if prefix.is_some() { words.starts_with(&wanted) } else { words == wanted };
    let Some(&program) = words.first() else { return Truth::No };
    let with_subcommand: Vec<&str> = std::iter::once(program).chain(subcommand(words)).collect();
    if fits(words) {
        Truth::Yes
    } else if COPILOT_CLI.lists("with_subcommand", program) {
        fits(&with_subcommand).into()
    } else if COPILOT_CLI.lists("perhaps_with_subcommand", program) {
        if fits(&with_subcommand) || fits(&[program]) { Truth::Unknown } else { Truth::No }
    } else {
        fits(&[program]).into()
    }
}

fn subcommand<'a>(words: &[&'a str]) -> Option<&'a str> {
    let is_operand = |pair: &&[&str]| !pair[1].starts_with('-') && !GIT_OPTIONS_WITH_VALUE.contains(&pair[0]);
    words.windows(2).find(is_operand).map(|pair| pair[1])
}

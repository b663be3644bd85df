//! The parts of a command line that Gemini CLI tries its rules on.

use crate::syntax::shell::{self, Simple};

/// How many shells within shells are opened.
const WRAPPERS: usize = 8;

/// Each simple command as written, and those that `bash -c` or `eval` would run.
pub fn within(line: &str) -> Vec<String> {
    let mut found = Vec::new();
    collect(line, WRAPPERS, &mut found);
    found
}

fn collect(line: &str, depth: usize, found: &mut Vec<String>) {
    let Ok(script) = shell::parse(line) else { return };
    for command in script.simple_commands() {
        found.push(command.bare_text.trim().to_owned());
        if let Some(inner) = wrapped(command).filter(|_| depth > 0) {
            collect(&inner, depth - 1, found);
            found.push(inner);
        }
    }
}

fn wrapped(command: &Simple) -> Option<String> {
    let words = command.literal_words()?;
    let (program, arguments) = words.split_first()?;
    let runs_text = |flag: &str| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
    match (program.rsplit('/').next()?, arguments) {
        ("eval", _) => Some(arguments.join(" ")),
        ("sh" | "bash" | "zsh", [flag, script, ..]) if runs_text(flag) => Some(script.clone()),
        _ => None,
    }
}

//! The one refusal that is built into Codex: `rm` with a force option.

use crate::syntax::shell::{self, Word};

/// Codex refuses whatever is wrapped more often than this.
const WRAPPERS: usize = 8;

pub fn is_in(words: &[String]) -> bool {
    in_command(words, 0)
}

fn in_command(words: &[String], depth: usize) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    match (program.rsplit('/').next().unwrap_or(program), arguments) {
        _ if depth > WRAPPERS => true,
        ("rm", _) => arguments.iter().take_while(|word| *word != "--").any(|word| is_force_option(word)),
        ("sudo", _) => in_command(arguments, depth + 1),
        ("env", _) => {
            let is_setting = |word: &&String| {
                matches!(word.as_str(), "-i" | "--ignore-environment" | "--") || word.contains('=')
            };
            in_command(&arguments[arguments.iter().take_while(is_setting).count()..], depth + 1)
        }
        ("trap", [action, ..]) => in_script(action, depth + 1),
        ("bash" | "sh" | "zsh", [flag, script]) if flag == "-c" || flag == "-lc" => {
            in_script(script, depth + 1)
        }
        _ => false,
    }
}

/// Every command with a literal name counts, at any depth. Words that expand are passed over.
fn in_script(text: &str, depth: usize) -> bool {
    // Parsing is most of the time that a replay takes, and few lines name one of these.
    let bare = text.replace("\\\n", "").replace(['"', '\'', '\\'], "");
    let may_matter = depth > 1
        || text.contains("$'")
        || ["rm", "env", "sudo", "trap", "sh"].iter().any(|name| bare.contains(name));
    let Some(Ok(script)) = may_matter.then(|| shell::parse(text)) else { return false };
    script.simple_commands().iter().any(|command| {
        let words: Vec<String> = command.words.iter().filter_map(Word::literal).collect();
        command.words.first().and_then(Word::literal).is_some() && in_command(&words, depth)
    })
}

fn is_force_option(word: &str) -> bool {
    word == "--force"
        || word.strip_prefix('-').is_some_and(|flags| !flags.starts_with('-') && flags.contains('f'))
}

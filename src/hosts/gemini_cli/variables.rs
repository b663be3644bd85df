//! The three rounds of textual substitution that a hook's command goes through.

use std::path::Path;

use super::extensions::Extension;
use crate::hosts::kit::entries;
use crate::machine::{Machine, Os};

/// The host sets each to the start folder.
pub const FOLDER_VARIABLES: [&str; 3] = ["GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"];

/// When settings load: `$VAR`, `${VAR}` and `${VAR:-default}`. An unset name stays as written.
pub fn in_settings(text: &str, machine: &Machine) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let (name, default, tail) = reference(after);
        let value = machine.env(name).filter(|value| !value.is_empty() || default.is_none()).or(default);
        expanded.push_str(before);
        expanded.push_str(value.unwrap_or(&rest[before.len()..rest.len() - tail.len()]));
        rest = tail;
    }
    expanded + rest
}

/// Splits what follows a `$` into the name, its default and the remaining text.
fn reference(text: &str) -> (&str, Option<&str>, &str) {
    if let Some((inside, tail)) = text.strip_prefix('{').and_then(|text| text.split_once('}')) {
        return inside
            .split_once(":-")
            .map_or((inside, None, tail), |(name, default)| (name, Some(default), tail));
    }
    let end =
        text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len());
    (&text[..end], None, &text[end..])
}

/// When an extension's hooks load.
pub fn in_extension(text: &str, extension: &Extension, project: &Path) -> String {
    let separator = std::path::MAIN_SEPARATOR_STR;
    entries::placed(text, &extension.values)
        .replace("${extensionPath}", &extension.folder.to_string_lossy())
        .replace("${workspacePath}", &project.to_string_lossy())
        .replace("${/}", separator)
        .replace("${pathSeparator}", separator)
}

/// When the hook starts. The value goes in already quoted, even between the command's own quotes.
pub fn at_start(command: &str, project: &Path, os: Os) -> String {
    let folder = quoted(&project.to_string_lossy(), os);
    FOLDER_VARIABLES.iter().fold(command.to_owned(), |line, name| line.replace(&format!("${name}"), &folder))
}

/// As npm's shell-quote does it: which quotes it picks decides what breaks.
fn quoted(text: &str, os: Os) -> String {
    let escaped = |special: &str| -> String {
        text.chars()
            .flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter]))
            .collect()
    };
    if os == Os::Windows {
        format!("'{}'", text.replace('\'', "''"))
    } else if text.contains('\'') {
        format!("\"{}\"", escaped("\"\\$`!"))
    } else if text.contains(|letter: char| letter == '"' || letter.is_whitespace()) {
        format!("'{text}'")
    } else {
        escaped("#!$&()*,:;<=>?@[\\]^`{|}")
    }
}

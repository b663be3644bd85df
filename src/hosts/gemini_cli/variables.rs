//! The textual substitutions that a hook's command goes through, besides that of variables in settings.

use std::path::Path;

use super::extensions::Extension;
use crate::hosts::kit::entries;
use crate::machine::Os;

/// The host sets each to the start folder.
pub const FOLDER_VARIABLES: [&str; 3] = ["GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"];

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

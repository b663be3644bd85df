//! What keeps a command from starting on Windows, and the paths that people bring from there.

use std::path::Path;

use super::Started;
use crate::inspect::command::file_name;
use crate::inspect::command::language::{self, Language};
use crate::inspect::command::trace::Field;
use crate::machine::{Machine, Os, WINDOWS_PROGRAMS};
use crate::model::{Cause, Code, Fact};

/// A path whose backslashes a POSIX shell takes for escapes, as Git Bash does.
pub fn lost_backslashes(file: &Field) -> Option<Fact> {
    let (mut quote, mut letters) = (None, file.written.chars().enumerate());
    let mut is_lost = false;
    while let Some((at, letter)) = letters.next() {
        match (letter, quote) {
            ('\\', None | Some('"')) => {
                let is_name = letters.next().is_some_and(|(_, it)| it.is_alphanumeric() || it == '.');
                // `\grep` only passes over an alias.
                is_lost |= is_name && quote.is_none() && at > 0;
            }
            ('"' | '\'', None) => quote = Some(letter),
            (_, Some(open)) if open == letter => quote = None,
            _ => {}
        }
    }
    // A word that no shell read is as it was written, and `$(…)` has quotes of its own.
    (is_lost && file.written != file.text() && !file.written.contains("$(")).then(|| {
        let text = format!("The shell drops the backslashes of {}, and finds no such file.", file.written);
        Cause::new(Code::BACKSLASHES_LOST, text).no()
    })
}

/// For a file that Windows is asked to start with no POSIX shell to read its `#!` line.
pub fn starts_by_itself(machine: &Machine, path: &Path) -> Option<Fact> {
    let name = file_name(path);
    let mut endings = WINDOWS_PROGRAMS.iter().chain(&[".ps1"]);
    if endings.any(|ending| name.to_ascii_lowercase().ends_with(ending)) {
        return None;
    }
    let head = language::head(machine, path).ok()??;
    Some(if Language::of_script(path, &head) == Some(Language::Shell) {
        let text = format!("{name} is a shell script, and on Windows no Git Bash starts it here.");
        Cause::new(Code::NO_POSIX_SHELL, text).no()
    } else {
        let text = format!("Windows reads no `#!` line, and files do not show what it opens {name} with.");
        Cause::new(Code::NOT_INSPECTABLE, text).fix("Put the script's interpreter before it.").unknown()
    })
}

/// The `bash` that Windows itself supplies.
pub fn wsl_relay(machine: &Machine, path: &Path) -> Option<Fact> {
    let path = Os::Windows.with_slashes(&path.to_string_lossy()).to_ascii_lowercase();
    let is_relay = ["/system32/bash.exe", "/windowsapps/bash.exe"].iter().any(|end| path.ends_with(end));
    (is_relay && machine.os() == Os::Windows).then(|| {
        let text = "This `bash` is the relay to WSL, which has other files and may have no Linux to start.";
        Cause::new(Code::NOT_INSPECTABLE, text).fix("Give the full path of Git Bash.").unknown()
    })
}

/// A repository cannot show whether each of its users has Git for Windows.
pub fn needs_git_bash(machine: &Machine, started: &Started) -> Option<Cause> {
    let language = Language::of_interpreter(&file_name(started.interpreter.as_ref()?));
    (machine.os() == Os::Windows && machine.project_only() && language == Some(Language::Shell)).then(|| {
        let name = &started.program.name;
        Cause::new(Code::NEEDS_GIT_BASH, format!("{name} does not start on a Windows that has no Git Bash."))
    })
}

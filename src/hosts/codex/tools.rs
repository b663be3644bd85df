//! The tools that Codex treats in ways of their own.

use crate::hosts::patch;
use crate::model::Call;

pub const SHELL_TOOL: &str = "exec_command";
pub const PATCH_TOOL: &str = "apply_patch";

/// People who know the hook's side write `command`, so that is taken too.
pub fn text<'c>(call: &'c Call, field: &str) -> Option<&'c str> {
    call.input.get(field).or_else(|| call.input.get("command")).unwrap_or(&call.input).as_str()
}

/// The line that a call to the shell tool runs.
pub fn command_line(call: &Call) -> Option<&str> {
    text(call, "cmd").filter(|_| call.tool == SHELL_TOOL)
}

/// The folder and the patch of a line that is only `[cd FOLDER &&] apply_patch <<END … END`.
/// Codex applies such a patch itself, and starts no shell.
pub fn typed_patch(line: &str) -> Option<(Option<String>, &str)> {
    let (opening, rest) = line.trim().split_once('\n')?;
    let (command, delimiter) = opening.split_once("<<")?;
    let (folder, program) = match command.split_once("&&") {
        Some((change, program)) => match <[String; 2]>::try_from(shlex::split(change)?).ok()? {
            [cd, folder] if cd == "cd" => (Some(folder), program),
            _ => return None,
        },
        None => (None, command),
    };
    let [delimiter] = <[String; 1]>::try_from(shlex::split(delimiter.trim_start_matches('-'))?).ok()?;
    let (body, last) = rest.rsplit_once('\n')?;
    let is_only_that = last.trim() == delimiter && body.lines().all(|line| line != delimiter);
    let is_patch = matches!(program.trim(), "apply_patch" | "applypatch") && !patch::files(body).is_empty();
    (is_only_that && is_patch).then_some((folder, body))
}

//! One handler's own fields.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::provider::PluginRoot;
use super::session::Session;
use crate::hosts::kit::{entries, timeout};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Os;
use crate::model::{Cause, CommandHandler, Fact, FailureMode, Handler, Start};
use crate::syntax::document::Node;

/// How a plugin's option begins in a handler.
const OPTION: &str = "${user_config.";

/// Also reads what a flawed entry was meant to start.
pub fn command(node: &Node, session: &Session, plugin: Option<&PluginRoot>) -> Option<CommandHandler> {
    let written = node.get("command")?;
    let line = written.as_str()?;
    let mut env = folders(session, plugin);
    let options = plugin.into_iter().flat_map(|plugin| &plugin.options);
    let placed = |text: &str| {
        let options = options.clone().map(|(key, value)| (format!("{OPTION}{key}}}"), value));
        options.fold(entries::placed(text, &env), |text, (mark, value)| text.replace(&mark, value))
    };
    let (text, start) = match node.get("args") {
        Some(args) => {
            let words: Vec<&str> = std::iter::once(line).chain(args.strings()).collect();
            (words.join(" "), Start::Exec(words.into_iter().map(placed).collect()))
        }
        None => match shell(node, session) {
            // PowerShell would read `${NAME}` as a variable of its own.
            shell @ ("pwsh" | "powershell") => (line.to_owned(), Start::shell(shell, placed(line))),
            shell => (line.to_owned(), Start::shell(shell, line)),
        },
    };
    for (key, value) in options {
        let name = key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_uppercase();
        env.insert(format!("CLAUDE_PLUGIN_OPTION_{name}"), value.clone());
    }
    if matches!(&start, Start::Shell { shell, .. } if shell == "bash") {
        env.extend(session.machine.git_bash_path().map(|search| ("PATH".to_owned(), search)));
    }
    env.insert("CLAUDECODE".to_owned(), "1".to_owned());
    Some(CommandHandler {
        cwd_moves: true,
        env,
        ..CommandHandler::new(text, written.origin(), start, session.start)
    })
}

/// A plugin's option that the host does not fill in, and so does not start the hook.
pub fn unfilled(node: &Node, handler: &Handler) -> Option<Fact> {
    let Handler::Command(command) = handler else { return None };
    let cause = |name| CLAUDE_CODE.cause(name).at(node.origin());
    match &command.start {
        Start::Shell { line, .. } => line.contains(OPTION).then(|| cause("option-in-shell").no()),
        Start::Exec(words) => {
            words.iter().any(|word| word.contains(OPTION)).then(|| cause("option-unset").unknown())
        }
    }
}

fn shell(node: &Node, session: &Session) -> &'static str {
    match (session.machine.os(), node.str("shell") == Some("powershell")) {
        (Os::Linux | Os::Mac, false) => "/bin/sh",
        (Os::Linux | Os::Mac, true) => "pwsh",
        (Os::Windows, false) if session.machine.has_git_bash() => "bash",
        (Os::Windows, named) if named || session.machine.which("pwsh").is_some() => "pwsh",
        (Os::Windows, _) => "powershell",
    }
}

fn folders(session: &Session, plugin: Option<&PluginRoot>) -> BTreeMap<String, String> {
    let mut folders: Vec<(&str, PathBuf)> = vec![("CLAUDE_PROJECT_DIR", session.start.to_owned())];
    if let Some(PluginRoot { id, folder, .. }) = plugin {
        let name = id.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-");
        folders.push(("CLAUDE_PLUGIN_ROOT", folder.clone()));
        folders.push(("CLAUDE_PLUGIN_DATA", session.config.join("plugins/data").join(name)));
    }
    entries::folders(folders)
}

pub fn failure_mode(node: &Node) -> FailureMode {
    let takes_option = matches!(node.str("type"), Some("command" | "http" | "mcp_tool"));
    if takes_option && node.str("onFailure") == Some("block") {
        FailureMode::Closed
    } else {
        FailureMode::Open
    }
}

pub fn timeout(node: &Node) -> Option<Duration> {
    let default = match node.str("type") {
        Some("prompt") => 30.0,
        Some("agent") => 60.0,
        Some(_) | None => 600.0,
    };
    Duration::try_from_secs_f64(node.get("timeout").and_then(Node::as_number).unwrap_or(default)).ok()
}

/// Whether the host waits for the answer.
pub fn awaited(node: &Node, session: &Session) -> Fact {
    let set = |key| node.switch(key, true).filter(|_| node.str("type") == Some("command"));
    if let Some(field) = set("async") {
        return CLAUDE_CODE.cause("async").at(field.origin()).no();
    }
    if let Some(field) = set("asyncRewake").filter(|_| !session.flags.has("--print")) {
        return CLAUDE_CODE.cause("async-rewake").at(field.origin()).unknown();
    }
    Fact::yes("Claude Code waits for its answer.")
}

pub fn too_short(node: &Node) -> Option<Cause> {
    let field = node.member("timeout").filter(|_| failure_mode(node) == FailureMode::Open)?;
    let seconds = field.value.as_number().filter(|seconds| *seconds <= timeout::SHORTEST_PLAUSIBLE)?;
    let fix = r#"Raise `timeout`, which is in seconds, or add `"onFailure": "block"`."#;
    Some(timeout::too_short(&CLAUDE_CODE, field, seconds).fix(fix))
}

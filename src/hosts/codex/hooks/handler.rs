//! What Codex starts for a handler.

use std::path::Path;

use crate::hosts::codex::config::Config;
use crate::hosts::codex::declared::Declared;
use crate::hosts::codex::plugins::Plugin;
use crate::hosts::kit::environment::{env_file, pass_on};
use crate::machine::{Machine, Os};
use crate::model::{Cause, Code, CommandHandler, Handler, Setup, Start};
use crate::syntax::document::Node;
use crate::syntax::dotenv;

pub fn read(config: &Config, declared: &Declared, plugin: Option<&Plugin>, shell: &str) -> Handler {
    let text = |key| declared.handler.str(key).unwrap_or_default().to_owned();
    match declared.kind() {
        "mcp_tool" => Handler::McpTool { server: text("server"), tool: text("tool") },
        "http" => Handler::Http { url: text("url") },
        "prompt" | "agent" => Handler::Model,
        _ => {
            let command = declared.command(config.machine.os());
            let text = command.and_then(Node::as_str).unwrap_or_default().to_owned();
            let env = plugin.map(|plugin| plugin.variables(config)).unwrap_or_default();
            let line = env
                .iter()
                .fold(text.clone(), |line, (name, value)| line.replace(&format!("${{{name}}}"), value));
            Handler::Command(CommandHandler {
                text,
                origin: command.unwrap_or(declared.handler).origin(),
                start: Start::Shell { shell: shell.to_owned(), line },
                cwd: config.start.clone(),
                cwd_moves: false,
                env,
                withheld: Default::default(),
                host_sets_exec_bit: false,
            })
        }
    }
}

/// Codex sets every variable of its own `.env` file, over those that it was started with, but for its own.
pub fn pass_on_env_file(config: &Config, setup: &mut Setup) {
    let Some(file) = env_file(config.machine, &config.home.join(".env"), setup) else { return };
    let mut loaded = dotenv::as_rust(&file.text, |name| config.machine.env(name));
    loaded.retain(|name, _| !name.to_ascii_uppercase().starts_with("CODEX_"));
    pass_on(setup, &loaded, &Default::default());
}

/// The user's shell if Codex supports it, and else the system's usual one.
pub fn user_shell(machine: &Machine) -> String {
    let usual: &[&str] = match machine.os() {
        Os::Windows => return "powershell".to_owned(),
        Os::Mac => &["zsh", "bash"],
        Os::Linux => &["bash", "zsh"],
    };
    let is_supported = |shell: &Path| ["bash", "zsh", "sh"].iter().any(|name| shell.ends_with(name));
    (machine.env_path("SHELL").filter(|shell| is_supported(shell) && machine.is_file(shell)))
        .or_else(|| usual.iter().find_map(|name| machine.which(name)))
        .map_or_else(|| "/bin/sh".to_owned(), |shell| shell.to_string_lossy().into_owned())
}

pub fn odd_timeout(declared: &Declared) -> Option<Cause> {
    let cause = match declared.written_timeout()? {
        0 => Cause::new(Code::TIMEOUT_UNIT, "Codex reads a time-out of 0 as one second, not as no limit.")
            .fix("Remove `timeout` for the default of 600 seconds."),
        seconds if seconds >= 1000 && seconds % 500 == 0 => {
            let minutes = seconds / 60;
            let text =
                format!("Codex reads seconds, so a hook that hangs holds the call for {minutes} minutes.");
            Cause::new(Code::TIMEOUT_UNIT, text).fix(format!("Write {}.", seconds.div_ceil(1000)))
        }
        _ => return None,
    };
    Some(cause.at(declared.handler.member("timeout")?.origin()))
}

//! What Codex starts for a handler.

use std::path::Path;

use crate::hosts::codex::config::Config;
use crate::hosts::codex::declared::Declared;
use crate::hosts::codex::plugins::Plugin;
use crate::hosts::kit::entries;
use crate::hosts::kit::environment::{env_file, pass_on};
use crate::machine::{Machine, Os};
use crate::model::{CommandHandler, Handler, Setup, Start};
use crate::syntax::document::Node;
use crate::syntax::dotenv;

/// An entry that lacks a part still shows, as an empty command.
pub fn read(config: &Config, declared: &Declared, plugin: Option<&Plugin>, shell: &str) -> Handler {
    let command = declared.command(config.machine.os());
    let text = command.and_then(Node::as_str).unwrap_or_default();
    let env = plugin.map(|plugin| plugin.variables(config)).unwrap_or_default();
    let (at, start) =
        (command.unwrap_or(declared.entry.node).origin(), Start::shell(shell, entries::placed(text, &env)));
    let command = CommandHandler { env, ..CommandHandler::new(text, at, start, &config.start) };
    declared.entry.handler(|| None).unwrap_or(Handler::Command(command))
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

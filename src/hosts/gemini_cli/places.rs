//! Where Gemini CLI keeps its files.

use std::path::{Path, PathBuf};

use crate::hosts::Launch;
use crate::machine::{Machine, Os};

/// What the host takes for `~`.
pub fn home(machine: &Machine) -> PathBuf {
    machine.env_path("GEMINI_CLI_HOME").unwrap_or_else(|| machine.home().to_owned())
}

pub fn user_folder(machine: &Machine) -> PathBuf {
    home(machine).join(".gemini")
}

pub fn system_folder(machine: &Machine) -> &'static Path {
    Path::new(match machine.os() {
        Os::Linux => "/etc/gemini-cli",
        Os::Mac => "/Library/Application Support/GeminiCli",
        Os::Windows => "/ProgramData/gemini-cli",
    })
}

pub fn system_settings(machine: &Machine) -> PathBuf {
    machine
        .env_path("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
        .unwrap_or_else(|| system_folder(machine).join("settings.json"))
}

pub fn system_defaults(machine: &Machine) -> PathBuf {
    machine
        .env_path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        .unwrap_or_else(|| system_settings(machine).with_file_name("system-defaults.json"))
}

pub fn trusted_folders(machine: &Machine) -> PathBuf {
    machine
        .env_path("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .unwrap_or_else(|| user_folder(machine).join("trustedFolders.json"))
}

pub fn is_home(machine: &Machine, folder: &Path) -> bool {
    let home = home(machine);
    machine.real(&home).unwrap_or(home) == folder
}

/// Why the host would skip this system file or folder: someone other than root can change it.
pub fn insecurity(machine: &Machine, path: &Path) -> Option<String> {
    let real = machine.real(path)?;
    path.ancestors().chain(real.ancestors()).find_map(|part| {
        let stat = machine.stat(part)?;
        let flaw = match (stat.owner, stat.mode & 0o022) {
            (0, 0) => return None,
            (0, _) => "is writable by its group or by everyone",
            _ => "is not owned by root",
        };
        Some(format!("{} {flaw}", part.display()))
    })
}

/// The folder in which the host would keep a new project's chats and plans.
pub fn project_state(launch: Launch) -> PathBuf {
    user_folder(launch.machine).join("tmp").join(launch.project.file_name().unwrap_or_default())
}

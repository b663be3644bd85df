//! Where Gemini CLI keeps its files.

use std::path::{Path, PathBuf};

use crate::hosts::Launch;
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::Machine;

pub fn is_home(machine: &Machine, folder: &Path) -> bool {
    let home = GEMINI_CLI.place(machine, "home");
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
    GEMINI_CLI.place(launch.machine, "user").join("tmp").join(launch.project.file_name().unwrap_or_default())
}

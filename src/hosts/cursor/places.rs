//! Where Cursor keeps its files.

use std::path::{Path, PathBuf};

use crate::machine::{Machine, Os};
use crate::model::Version;

pub fn user_folder(machine: &Machine) -> PathBuf {
    machine.home().join(".cursor")
}

pub fn enterprise_folder(machine: &Machine) -> PathBuf {
    PathBuf::from(match machine.os() {
        Os::Linux => "/etc/cursor",
        Os::Mac => "/Library/Application Support/Cursor",
        Os::Windows => "/ProgramData/Cursor",
    })
}

/// The IDE's settings database.
pub fn ide_state(machine: &Machine) -> PathBuf {
    let data = match machine.os() {
        Os::Linux => machine.home().join(".config"),
        Os::Mac => machine.home().join("Library/Application Support"),
        Os::Windows => machine.env_path("APPDATA").unwrap_or_else(|| machine.home().join("AppData/Roaming")),
    };
    data.join("Cursor/User/globalStorage/state.vscdb")
}

/// Holds a folder for each workspace, named by its [`slug`].
pub fn projects(machine: &Machine) -> PathBuf {
    machine.env_path("CURSOR_DATA_DIR").unwrap_or_else(|| user_folder(machine)).join("projects")
}

pub fn slug(folder: &Path) -> String {
    folder.to_string_lossy().trim_start_matches('/').replace(['/', '\\'], "-")
}

/// The CLI's version is the name of the folder that it is installed in. The IDE's is not on disk.
pub fn cli_version(machine: &Machine) -> Option<Version> {
    let from = if machine.os() == Os::Windows {
        let local = machine.env_path("LOCALAPPDATA").unwrap_or_else(|| machine.home().join("AppData/Local"));
        machine.list(&local.join("cursor-agent/versions")).pop()?
    } else {
        let link =
            machine.which("cursor-agent").unwrap_or_else(|| machine.home().join(".local/bin/cursor-agent"));
        let program = machine.real(&link)?;
        let is_version =
            |folder: &&Path| folder.parent().is_some_and(|all| all.ends_with("cursor-agent/versions"));
        program.ancestors().find(is_version)?.to_owned()
    };
    Some(Version { number: from.file_name()?.to_str()?.to_owned(), from })
}

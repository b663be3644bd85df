//! Where Cursor keeps its files.

use std::path::Path;

use crate::hosts::tables::CURSOR;
use crate::machine::{Machine, Os};
use crate::model::Version;

pub fn slug(folder: &Path) -> String {
    folder.to_string_lossy().trim_start_matches('/').replace(['/', '\\'], "-")
}

/// The CLI's version is the name of the folder that it is installed in. The IDE's is not on disk.
pub fn cli_version(machine: &Machine) -> Option<Version> {
    let from = if machine.os() == Os::Windows {
        machine.list(&CURSOR.place(machine, "windows_versions")).pop()?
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

//! Finds the project's session files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::session::Session;
use crate::hosts::Launch;
use crate::hosts::in_process::session_log;
use crate::hosts::kit::transcript::{files_below, total};
use crate::model::{Sieve, Usage};

pub fn usage(launch: Launch, sieve: Sieve) -> Usage {
    let Launch { machine, project, .. } = launch;
    let session = Session::of(launch);
    let in_settings = [&session.user, &session.project].map(|settings| settings.get("sessionDir")?.as_str());
    let moved = [session.flags.value("--session-dir"), machine.env("PI_CODING_AGENT_SESSION_DIR")];
    let moved = moved.into_iter().chain(in_settings).flatten().filter(|folder| !folder.is_empty());
    // A folder's name is the start folder's with dashes, which is ambiguous: each file's header decides.
    let stem = format!(
        "--{}-",
        project.to_string_lossy().trim_start_matches(['/', '\\']).replace(['/', '\\', ':'], "-")
    );
    let sessions = machine.listing(&session.user.folder.join("sessions"));
    let usual = sessions.starting_with(if project.parent().is_some() { &stem } else { "" }).iter().cloned();
    let folders: BTreeSet<PathBuf> =
        moved.map(|folder| machine.expand(folder, project)).chain(usual).collect();
    let files: Vec<_> =
        folders.iter().flat_map(|folder| files_below(machine, folder, &[".jsonl"], 0)).collect();
    total(&files, |path| session_log::read_file(machine, path, project, sieve))
}

//! Calls, offers and hook records from `projects/<folder>/<session>.jsonl` and its subagents' files.

mod row;
mod tally;

use std::path::{Path, PathBuf};

use self::tally::Session;
use super::session::config_folder;
use crate::hosts::Launch;
use crate::hosts::kit::mcp::sanitised;
use crate::hosts::kit::transcript::{Tally, files_below, started_in, total};
use crate::model::{Sieve, Usage};

/// A longer folder name is cut here, and a hash follows.
const FOLDER_NAME_LETTERS: usize = 200;
/// How many folders deep a workflow's subagents are sought.
const SUBAGENT_DEPTH: usize = 3;

struct Transcript {
    path: PathBuf,
    is_subagent: bool,
    /// Its folder is named after the project itself, which is all there is to go by without a `cwd`.
    in_own_folder: bool,
}

pub fn usage(launch: Launch, sieve: Sieve) -> Usage {
    total(&transcripts(launch), |file| read(launch, file, sieve))
}

/// Folder names are lossy (`/a/b` and `/a-b` share one), so they only choose what is worth opening.
fn transcripts(launch: Launch) -> Vec<Transcript> {
    let machine = launch.machine;
    let own = folder_name(launch.project);
    let mut found = Vec::new();
    for folder in
        machine.listing(&config_folder(machine, launch.project).join("projects")).starting_with(&own)
    {
        let Some(rest) = folder.file_name().and_then(|name| name.to_str()?.strip_prefix(&own)) else {
            continue;
        };
        if !(rest.is_empty() || rest.starts_with('-') || own.ends_with('-')) {
            continue;
        }
        let in_own_folder = rest.is_empty();
        for path in machine.list(folder) {
            if path.extension().is_some_and(|ending| ending == "jsonl") {
                found.push(Transcript { path, is_subagent: false, in_own_folder });
            } else {
                let paths =
                    files_below(machine, &path.join("subagents"), &[".jsonl"], SUBAGENT_DEPTH).into_iter();
                found.extend(paths.map(|path| Transcript { path, is_subagent: true, in_own_folder }));
            }
        }
    }
    found
}

/// The host replaces UTF-16 units, so an emoji becomes two hyphens.
fn folder_name(project: &Path) -> String {
    let mut name = sanitised(project.to_string_lossy().trim_start_matches(r"\\?\"), "", '-');
    name.truncate(FOLDER_NAME_LETTERS);
    name
}

fn read(Launch { machine, project, .. }: Launch, file: &Transcript, sieve: Sieve) -> Usage {
    let (mut tally, mut session, mut belongs) = (Tally::new(sieve, &file.path), Session::default(), None);
    tally.read(machine, |tally, line| {
        session.line(tally, line);
        belongs = belongs.or_else(|| Some(started_in(machine, session.started_in.as_ref()?, project)));
        belongs != Some(false)
    });
    if belongs.unwrap_or(file.in_own_folder) {
        session.finish(tally.usage, file.is_subagent)
    } else {
        Usage::default()
    }
}

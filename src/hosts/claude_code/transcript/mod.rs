//! Calls, offers and hook records from `projects/<folder>/<session>.jsonl` and its subagents' files.

mod row;
mod tally;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;

use self::tally::Tally;
use super::session::config_folder;
use crate::hosts::Launch;
use crate::machine::{InputState, Machine, for_each_line, normalize};
use crate::model::Usage;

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

pub fn usage(launch: Launch, since: Option<Timestamp>) -> Usage {
    match &transcripts(launch)[..] {
        [] => Usage::default(),
        [only] => read(launch, only, since),
        files => files.par_iter().map(|file| read(launch, file, since)).reduce(Usage::default, Usage::merge),
    }
}

/// Folder names are lossy (`/a/b` and `/a-b` share one), so they only choose what is worth opening.
fn transcripts(launch: Launch) -> Vec<Transcript> {
    let machine = launch.machine;
    let own = folder_name(launch.project);
    let mut found = Vec::new();
    for folder in machine.list(&config_folder(machine, launch.project).join("projects")) {
        let Some(rest) = folder.file_name().and_then(|name| name.to_str()?.strip_prefix(&own)) else {
            continue;
        };
        if !(rest.is_empty() || rest.starts_with('-') || own.ends_with('-')) {
            continue;
        }
        let in_own_folder = rest.is_empty();
        for path in machine.list(&folder) {
            if is_transcript(&path) {
                found.push(Transcript { path, is_subagent: false, in_own_folder });
            } else {
                let paths = below(machine, &path.join("subagents"), SUBAGENT_DEPTH).into_iter();
                found.extend(paths.map(|path| Transcript { path, is_subagent: true, in_own_folder }));
            }
        }
    }
    found
}

fn below(machine: &Machine, folder: &Path, depth: usize) -> Vec<PathBuf> {
    let inside = |path: PathBuf| match (is_transcript(&path), depth) {
        (true, _) => vec![path],
        (false, 0) => Vec::new(),
        (false, _) => below(machine, &path, depth - 1),
    };
    machine.list(folder).into_iter().flat_map(inside).collect()
}

fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

/// The host replaces UTF-16 units, so an emoji becomes two hyphens.
fn folder_name(project: &Path) -> String {
    let letter = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let path = project.to_string_lossy();
    path.trim_start_matches(r"\\?\").encode_utf16().take(FOLDER_NAME_LETTERS).map(letter).collect()
}

fn read(launch: Launch, file: &Transcript, since: Option<Timestamp>) -> Usage {
    let Launch { machine, project, .. } = launch;
    let is_inside = |cwd: &Path| machine.real(cwd).unwrap_or_else(|| normalize(cwd)).starts_with(project);
    let mut tally = Tally::new(since);
    let mut belongs = None;
    let outcome = machine.open(&file.path).and_then(|reader| {
        for_each_line(reader, |line| {
            tally.line(line);
            belongs = belongs.or_else(|| tally.started_in().map(is_inside));
            belongs != Some(false)
        })
    });
    if let Err(error) = &outcome {
        machine.unreadable(&file.path, error);
    }
    if !belongs.unwrap_or(file.in_own_folder) {
        return Usage::default();
    }
    let usage = tally.finish(file.is_subagent);
    if outcome.is_ok() {
        let skipped = usage.skipped_lines;
        machine.log(
            &file.path,
            InputState::Read,
            (skipped > 0).then(|| format!("corrupt lines skipped: {skipped}")),
        );
    }
    usage
}

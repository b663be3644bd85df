//! Counts the calls in Codex's rollout files.

mod record;
mod tally;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::record::{Meta, Record};
use super::config;
use crate::hosts::Launch;
use crate::hosts::kit::transcript::{Index, Opening, files_below, stream, time};
use crate::machine::{Line, Machine, closed, limits};
use crate::model::{Sieve, Usage};

/// `sessions/YYYY/MM/DD`.
const FOLDER_DEPTH: usize = 3;
/// The folder and the version come before the long parts of the first line.
const USUAL_HEAD: usize = 4 << 10;

pub fn usage(launch: Launch, sieve: Sieve) -> Usage {
    let machine = launch.machine;
    let index = machine.memo("codex sessions", || Index::build(machine, rollouts(machine), opening));
    index.usage(launch, sieve, tally::add)
}

/// One for each thread, so that one caught half-way through archiving or compression counts once.
fn rollouts(machine: &Machine) -> impl Iterator<Item = PathBuf> {
    let (home, mut by_thread) = (config::user_folder(machine), BTreeMap::new());
    for folder in ["sessions", "archived_sessions"] {
        for file in files_below(machine, &home.join(folder), &[".jsonl", ".jsonl.zst"], FOLDER_DEPTH) {
            let thread =
                file.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(".zst").to_owned();
            by_thread.entry(thread).or_insert(file);
        }
    }
    by_thread.into_values()
}

/// If the first line is damaged, a later `turn_context` names the folder too.
fn opening(machine: &Machine, file: &Path) -> std::io::Result<Option<Opening>> {
    let mut found = None;
    for bytes in [USUAL_HEAD, limits::LINE_BYTES] {
        stream(machine, file, bytes as u64, |_, (Line::Whole(line) | Line::Head(line))| {
            let line = closed(line);
            let record =
                serde_json::from_slice::<Record<Meta>>(&line).ok().filter(|it| it.payload.cwd.has_root());
            found = record.map(|Record { timestamp, payload }| Opening {
                cwd: payload.cwd,
                at: time(timestamp.as_deref()),
                version: payload.cli_version,
            });
            found.is_none()
        })?;
        if found.is_some() {
            break;
        }
    }
    Ok(found)
}

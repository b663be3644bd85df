//! Counts tool calls in each agent's database, and in the session files of older releases.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use rusqlite::{Connection, Row};
use serde::Deserialize;

use super::session::Places;
use crate::hosts::in_process::session_log::{self, Header, Tally};
use crate::hosts::kit::transcript::{Named, files_below, log_read, started_in};
use crate::hosts::kit::{Launch, sqlite};
use crate::hosts::tables::OPENCLAW;
use crate::machine::{Line, Machine, limits};
use crate::model::{Sieve, Usage};

/// SQLite takes the other columns from the row that has the minimum.
const HEADERS: &str =
    "SELECT event_json, event_zstd, session_id, min(seq) FROM transcript_events GROUP BY session_id";
const EVENTS: &str =
    "SELECT event_json, event_zstd, seq FROM transcript_events WHERE session_id = ?1 ORDER BY seq";
const VERSION: &str = "SELECT app_version FROM schema_meta";
const CONTEXTS: &str = "SELECT event_json FROM trajectory_runtime_events \
    WHERE session_id = ?1 AND event_json LIKE '%\"context.compiled\"%' ORDER BY rowid DESC LIMIT 1";

#[derive(Deserialize)]
struct Context {
    data: ContextTools,
}

#[derive(Deserialize)]
struct ContextTools {
    #[serde(default)]
    tools: Vec<Named>,
    #[serde(default, rename = "providerVisibleTools")]
    visible: Vec<Named>,
}

pub fn usage(Launch { machine, project, args }: Launch, sieve: Sieve) -> Usage {
    let flags = OPENCLAW.flags(args);
    let named = flags.value("--state-dir").map(|folder| machine.expand(folder, project));
    let state = named.unwrap_or_else(|| Places::of(machine, Some(&flags)).state);
    let mut usage = Usage::default();
    for agent in machine.list(&state.join("agents")) {
        let (path, mut known) = (agent.join("agent/openclaw-agent.sqlite"), HashSet::new());
        if machine.exists(&path)
            && let Ok((found, sessions)) =
                sqlite::read(machine, &path, |it| count(machine, (&path, it), project, sieve))
        {
            log_read(machine, &path, &found);
            (usage, known) = (usage.merge(found), sessions);
        }
        let is_migrated =
            |file: &Path| file.file_stem().is_some_and(|id| known.contains(&*id.to_string_lossy()));
        for file in
            files_below(machine, &agent.join("sessions"), &[".jsonl"], 0).iter().filter(|it| !is_migrated(it))
        {
            usage = usage.merge(session_log::read_file(machine, file, project, sieve));
        }
    }
    usage
}

/// The project's calls, and the ids of all sessions.
fn count(
    machine: &Machine,
    (path, database): (&Path, &Connection),
    project: &Path,
    sieve: Sieve,
) -> rusqlite::Result<(Usage, HashSet<String>)> {
    let (mut usage, mut ids) = (Usage::default(), HashSet::new());
    let (mut headers, mut events) = (database.prepare(HEADERS)?, database.prepare(EVENTS)?);
    let mut sessions = headers.query([])?;
    while let Some(row) = sessions.next()? {
        let id: String = row.get(2)?;
        let header = event(row).and_then(|bytes| serde_json::from_slice::<Header>(&bytes).ok());
        usage.skipped_lines += u64::from(header.is_none());
        if let Some(header) = header.filter(|header| started_in(machine, &header.cwd, project)) {
            let mut tally = Tally::new(&header, sieve, path);
            let mut rows = events.query([&id])?;
            while let Some(row) = rows.next()? {
                let number = row.get::<_, u32>(2).unwrap_or_default() as usize;
                match event(row) {
                    Some(bytes) if bytes.len() == limits::LINE_BYTES => tally.add(number, Line::Head(&bytes)),
                    Some(bytes) => tally.add(number, Line::Whole(&bytes)),
                    None => tally.skip(),
                }
            }
            usage = usage.merge(tally.finish());
            usage.found.extend(offered(database, &id).into_iter().flatten());
        }
        ids.insert(id);
    }
    let newest = usage.tools.values().filter_map(|tool| tool.last).max();
    usage.version = newest.zip(database.query_row(VERSION, [], |row| row.get(0)).ok());
    Ok((usage, ids))
}

/// A long event is stored compressed, and only its head is unpacked.
fn event(row: &Row) -> Option<Vec<u8>> {
    if let Ok(text) = row.get_ref(0).ok()?.as_bytes() {
        return Some(text.to_vec());
    }
    let mut bytes = Vec::new();
    let unpacked = zstd::Decoder::with_buffer(row.get_ref(1).ok()?.as_blob().ok()?).ok()?;
    unpacked.take(limits::LINE_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Not every database has this table.
fn offered(database: &Connection, session: &str) -> Option<impl Iterator<Item = String>> {
    let text: String = database.prepare_cached(CONTEXTS).ok()?.query_row([session], |row| row.get(0)).ok()?;
    let Context { data } = serde_json::from_str(&text).ok()?;
    Some(data.tools.into_iter().chain(data.visible).map(|tool| tool.name))
}

//! Counts tool calls in the session database.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem;
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::hosts::in_process::name_of;
use crate::hosts::kit::transcript::{Tally, log_read, started_in};
use crate::hosts::kit::{Launch, sqlite};
use crate::hosts::tables::OPENCODE;
use crate::machine::Machine;
use crate::model::{Ending, Sieve, Usage};

const SESSIONS: &str = "SELECT id, directory, version, time_updated FROM session WHERE time_updated >= ?1";
const PARTS: &str = "SELECT time_created, data, rowid FROM part \
    WHERE session_id IN (SELECT value FROM json_each(?1)) AND time_created >= ?2";
/// What OpenCode turns a call into when it has no such tool.
const NO_SUCH_TOOL: &str = "invalid";

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(rename = "type")]
    class: &'a str,
    tool: Option<String>,
    #[serde(borrow)]
    state: Option<State<'a>>,
}

#[derive(Deserialize)]
struct State<'a> {
    status: Option<String>,
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    metadata: Option<Metadata<'a>>,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    /// The calls of a code-mode script, which get no row of their own.
    #[serde(borrow, default, rename = "toolCalls")]
    inner_calls: Vec<InnerCall<'a>>,
}

#[derive(Deserialize)]
struct InnerCall<'a> {
    /// `server.tool`.
    tool: String,
    status: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

pub fn usage(Launch { machine, project, .. }: Launch, sieve: Sieve) -> Usage {
    let since = sieve.since.map_or(i64::MIN, Timestamp::as_millisecond);
    let read = |path: PathBuf| {
        let usage = sqlite::read(machine, &path, |database| {
            count(machine, database, project, since, Tally::new(sieve, &path))
        })
        .ok()?;
        log_read(machine, &path, &usage);
        Some(usage)
    };
    databases(machine).into_iter().filter_map(read).fold(Usage::default(), Usage::merge)
}

/// Each release channel has its own.
fn databases(machine: &Machine) -> Vec<PathBuf> {
    let folder = OPENCODE.place(machine, "data");
    let is_database =
        |name: &str| name == "opencode.db" || crate::syntax::glob::matches("opencode-*.db", name);
    match machine.env_path("OPENCODE_DB") {
        Some(path) => [folder.join(path)].into_iter().filter(|path| machine.exists(path)).collect(),
        None => machine.list(&folder).into_iter().filter(|path| is_database(name_of(path))).collect(),
    }
}

fn count(
    machine: &Machine,
    database: &Connection,
    project: &Path,
    since: i64,
    mut tally: Tally,
) -> rusqlite::Result<Usage> {
    let (usage, mut ours) = (&mut tally.usage, Vec::<String>::new());
    let mut is_ours = std::collections::HashMap::new();
    let mut sessions = database.prepare(SESSIONS)?;
    let mut rows = sessions.query([since])?;
    while let Some(row) = rows.next()? {
        let at = row.get(3).ok().and_then(|at| Timestamp::from_millisecond(at).ok());
        usage.version = usage.version.take().max(at.zip(row.get(2).ok()));
        let folder: String = row.get(1).unwrap_or_default();
        if *is_ours.entry(folder).or_insert_with_key(|folder| started_in(machine, folder.as_ref(), project)) {
            ours.push(row.get(0)?);
        }
    }
    usage.sessions = ours.len() as u64;
    let sign = memmem::Finder::new("\"callID\"");
    let mut parts = database.prepare(PARTS)?;
    let mut rows = parts.query((serde_json::json!(ours).to_string(), since))?;
    while let Some(row) = rows.next()? {
        let data = row.get_ref(1)?.as_bytes().unwrap_or_default();
        if sign.find(data).is_some() {
            let at = row.get(0).ok().and_then(|at| Timestamp::from_millisecond(at).ok());
            tally.line = row.get::<_, u32>(2).unwrap_or_default() as usize;
            match serde_json::from_slice(data) {
                Ok(part) => note(part, at, &mut tally),
                Err(_) => tally.usage.skipped_lines += 1,
            }
        }
    }
    Ok(tally.usage)
}

fn note(part: Part, at: Option<Timestamp>, tally: &mut Tally) {
    let Some(tool) = part.tool.filter(|tool| part.class == "tool" && tool != NO_SUCH_TOOL) else { return };
    tally.usage.called(&tool, at);
    let Some(state) = part.state else { return };
    tally.keep_ended(&tool, at, state.input, ending(state.status.as_deref()));
    for call in state.metadata.into_iter().flat_map(|it| it.inner_calls) {
        let tool = call.tool.replace('.', "_");
        tally.usage.called(&tool, at).nested += 1;
        tally.keep_ended(&tool, at, call.input, ending(call.status.as_deref()));
    }
}

fn ending(status: Option<&str>) -> Ending {
    match status {
        Some("completed") => Ending::Completed,
        Some("error") => Ending::Stopped,
        Some(_) | None => Ending::Unknown,
    }
}

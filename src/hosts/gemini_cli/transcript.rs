//! Counts tool calls in saved chats.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::hosts::Launch;
use crate::hosts::kit::transcript::{Tally, modified, real_folder, time, total};
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::{Line, Machine};
use crate::model::{Ending, Sieve, Usage};

const CALLS_KEY: &str = "\"toolCalls\"";

/// A message, or a `$set` or `$patch` line that holds messages.
#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow, default, rename = "toolCalls")]
    calls: Vec<ToolCall<'a>>,
    #[serde(borrow, default, alias = "updates")]
    messages: Vec<Record<'a>>,
    #[serde(borrow, rename = "$set", alias = "$patch")]
    change: Option<Box<Record<'a>>>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    name: Option<String>,
    args: Option<&'a RawValue>,
    status: Option<&'a str>,
    timestamp: Option<&'a str>,
    result: Option<&'a RawValue>,
}

/// One call, which the host writes again each time that it changes.
#[derive(Default)]
struct Made {
    name: Option<String>,
    at: Option<Timestamp>,
    has_args: bool,
    denied: bool,
    unavailable: bool,
}

pub fn usage(Launch { machine, project, .. }: Launch, sieve: Sieve) -> Usage {
    let index = machine.memo("gemini-cli chats", || chat_folders(machine));
    let ours = index.iter().filter(|(_, root)| root.starts_with(project));
    let files: Vec<PathBuf> = ours.flat_map(|(chats, _)| session_files(machine, chats)).collect();
    total(&files, |path| read(machine, path, sieve))
}

/// Each chats folder, and the start folder that it claims, symlinks resolved.
fn chat_folders(machine: &Machine) -> Vec<(PathBuf, PathBuf)> {
    #[derive(Default, Deserialize)]
    struct Registry {
        projects: BTreeMap<PathBuf, String>,
    }
    let user = GEMINI_CLI.place(machine, "user");
    let registry: Registry = machine
        .peek(&user.join("projects.json"))
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default();
    let claim = |folder: &Path| {
        let marked = machine.peek(&folder.join(".project_root")).map(|text| PathBuf::from(text.trim()));
        let registered = || {
            registry.projects.iter().find(|(_, slug)| folder.ends_with(slug)).map(|(root, _)| root.clone())
        };
        let root = marked.or_else(registered).filter(|root| root.has_root())?;
        Some(real_folder(machine, &root))
    };
    let folders = machine.list(&user.join("tmp"));
    folders.iter().filter_map(|folder| Some((folder.join("chats"), claim(folder)?))).collect()
}

/// Sessions, and in a folder for each, its subagents.
fn session_files(machine: &Machine, chats: &Path) -> Vec<PathBuf> {
    let entries = machine.list(chats).into_iter();
    let mut files: Vec<PathBuf> = entries
        .flat_map(|entry| if machine.is_dir(&entry) { machine.list(&entry) } else { vec![entry] })
        .collect();
    files.retain(|path| {
        let is_lines = path.extension().is_some_and(|ending| ending == "jsonl");
        if !is_lines {
            machine.skip(path, "it is not a JSON Lines transcript");
        }
        is_lines
    });
    files
}

fn read(machine: &Machine, path: &Path, sieve: Sieve) -> Usage {
    let (mut tally, mut calls, finder) =
        (Tally::new(sieve, path), HashMap::new(), memmem::Finder::new(CALLS_KEY));
    if tally.is_recent(modified(machine, path)) {
        tally.usage.sessions = u64::from(machine.is_file(path));
        tally.read(machine, |tally, line| {
            let is_sound = note_line(line, &finder, &mut |call| note_call(tally, call, &mut calls));
            tally.usage.skipped_lines += u64::from(!is_sound);
            true
        });
    }
    let mut usage = tally.usage;
    for call in calls.into_values().filter(|call| call.at.is_none() || call.at >= sieve.since) {
        let Some(name) = call.name else { continue };
        let record = usage.called(&name, call.at);
        record.denied += u64::from(call.denied);
        record.unavailable += u64::from(call.unavailable);
    }
    usage
}

/// False for a corrupt line.
fn note_line(line: Line, finder: &memmem::Finder, calls: &mut dyn FnMut(ToolCall)) -> bool {
    match line {
        Line::Whole(bytes) if finder.find(bytes).is_some() => {
            serde_json::from_slice(bytes).map(|record| note(record, calls)).is_ok()
        }
        Line::Whole(bytes) => matches!(bytes.trim_ascii(), [] | [b'{', .., b'}']),
        Line::Head(bytes) => {
            finder.find(bytes).is_none_or(|at| note_head(&bytes[at + CALLS_KEY.len()..], calls))
        }
    }
}

/// In a line too long to hold, the first call's id and name still come before its arguments.
fn note_head(list: &[u8], calls: &mut dyn FnMut(ToolCall)) -> bool {
    let opening = list.strip_prefix(b":[").and_then(|list| list.get(..memmem::find(list, b",\"args\":")?));
    opening.is_some_and(|opening| serde_json::from_slice(&[opening, b"}"].concat()).map(calls).is_ok())
}

fn note(record: Record, calls: &mut dyn FnMut(ToolCall)) {
    record.calls.into_iter().for_each(&mut *calls);
    record
        .messages
        .into_iter()
        .chain(record.change.map(|change| *change))
        .for_each(|inner| note(inner, calls));
}

fn note_call(tally: &mut Tally, call: ToolCall, calls: &mut HashMap<String, Made>) {
    let made = calls.entry(call.id.to_string()).or_default();
    made.name = call.name.or(made.name.take());
    made.at = made.at.max(time(call.timestamp));
    if let Some((tool, args)) = made.name.as_ref().zip(call.args).filter(|_| !made.has_args) {
        tally.keep(tool, Some(&call.id), made.at, args.get());
        made.has_args = true;
    }
    if let Some(status @ ("success" | "error" | "cancelled")) = call.status {
        tally.ended(Some(&call.id), Ending::completed_if(status == "success"));
    }
    if let Some(error) = call.result.filter(|_| call.status == Some("error")).and_then(error_text) {
        made.denied = ["Tool execution blocked", "Agent execution stopped by hook"]
            .iter()
            .any(|start| error.starts_with(start));
        made.unavailable = error.starts_with("Tool \"") && error.contains("\" not found");
    }
}

fn error_text(result: &RawValue) -> Option<String> {
    let parts: serde_json::Value = serde_json::from_str(result.get()).ok()?;
    parts.pointer("/0/functionResponse/response/error")?.as_str().map(str::to_owned)
}

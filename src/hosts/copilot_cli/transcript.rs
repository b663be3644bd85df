//! Call counts from `session-state/<id>/events.jsonl`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem;
use rayon::prelude::*;
use serde::Deserialize;

use super::flags::Flags;
use super::session::folders;
use crate::hosts::Launch;
use crate::machine::{InputState, Line, Machine, for_each_line};
use crate::model::Usage;

/// Calls that await their result. Far more than ever run at once.
const MOST_PENDING: usize = 4096;
/// How far into a file `session.start` is sought.
const HEADER_LINES: usize = 16;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    data: Data<'a>,
    #[serde(borrow)]
    timestamp: Option<Cow<'a, str>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    #[serde(borrow)]
    tool_call_id: Option<Cow<'a, str>>,
    #[serde(borrow)]
    tool_name: Option<Cow<'a, str>>,
    error: Option<Failure>,
    copilot_version: Option<String>,
    context: Option<Context>,
}

#[derive(Deserialize)]
struct Failure {
    code: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Context {
    cwd: PathBuf,
}

struct SessionFile {
    path: PathBuf,
    started: Option<Timestamp>,
    version: Option<String>,
}

/// Sessions by the real path of the folder that they claim to have started in.
type Index = BTreeMap<PathBuf, Vec<SessionFile>>;

pub fn usage(launch: Launch, since: Option<Timestamp>) -> Usage {
    let machine = launch.machine;
    let (_, config) = folders(launch, &Flags::parse(launch.args));
    let folder = config.join("session-state");
    let index = machine.memo(&folder.to_string_lossy(), || index(machine, &folder));
    let below =
        index.range(launch.project.to_owned()..).take_while(|(cwd, _)| cwd.starts_with(launch.project));
    match below.flat_map(|(_, files)| files).collect::<Vec<_>>()[..] {
        [] => Usage::default(),
        ref files => {
            files.par_iter().map(|file| read(machine, file, since)).reduce(Usage::default, Usage::merge)
        }
    }
}

fn index(machine: &Machine, folder: &Path) -> Index {
    let mut index = Index::new();
    for path in machine.list(folder).into_iter().map(|session| session.join("events.jsonl")) {
        match header(machine, &path) {
            Ok(Some((cwd, file))) => index.entry(machine.real(&cwd).unwrap_or(cwd)).or_default().push(file),
            Ok(None) => machine.log(
                &path,
                InputState::Skipped,
                Some("it does not say where the session started".to_owned()),
            ),
            Err(error) if machine.exists(&path) => drop(machine.unreadable(&path, &error)),
            Err(_) => {}
        }
    }
    index
}

fn header(machine: &Machine, path: &Path) -> std::io::Result<Option<(PathBuf, SessionFile)>> {
    let (mut found, mut lines) = (None, 0);
    for_each_line(machine.open(path)?, |line| {
        let (Line::Whole(bytes) | Line::Head(bytes)) = line;
        found = parse(bytes).filter(|event| event.kind == "session.start").and_then(|event| {
            let file = SessionFile {
                path: path.to_owned(),
                started: event.time(),
                version: event.data.copilot_version,
            };
            Some((crate::machine::normalize(&event.data.context?.cwd), file))
        });
        lines += 1;
        found.is_none() && lines < HEADER_LINES
    })?;
    Ok(found)
}

fn parse(line: &[u8]) -> Option<Event<'_>> {
    serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).ok()
}

impl Event<'_> {
    fn time(&self) -> Option<Timestamp> {
        self.timestamp.as_ref()?.parse().ok()
    }
}

fn read(machine: &Machine, file: &SessionFile, since: Option<Timestamp>) -> Usage {
    let mut counter = Counter { usage: Usage::default(), pending: HashMap::new(), since };
    let (start, denial) =
        (memmem::Finder::new("\"tool.execution_start\""), memmem::Finder::new("\"denied\""));
    let outcome = machine.open(&file.path).and_then(|reader| {
        for_each_line(reader, |line| {
            match line {
                Line::Whole(bytes) if start.find(bytes).is_some() || denial.find(bytes).is_some() => {
                    counter.line(bytes)
                }
                Line::Whole(bytes) => counter.usage.skipped_lines += u64::from(!looks_whole(bytes)),
                Line::Head(bytes) => counter.head(bytes),
            }
            true
        })
    });
    let mut usage = counter.usage;
    match outcome {
        Ok(()) => {
            let skipped = usage.skipped_lines;
            machine.log(
                &file.path,
                InputState::Read,
                (skipped > 0).then(|| format!("corrupt lines skipped: {skipped}")),
            );
        }
        Err(error) => drop(machine.unreadable(&file.path, &error)),
    }
    if !usage.tools.is_empty()
        || since.is_none_or(|since| file.started.is_none_or(|started| started >= since))
    {
        usage.sessions = 1;
        usage.version = file.started.zip(file.version.clone());
    }
    usage
}

/// A cheap test for lines that are not worth parsing.
fn looks_whole(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [] | [b'{' | 0xEF, .., b'}'])
}

struct Counter {
    usage: Usage,
    /// The tool of each recent call, by its id.
    pending: HashMap<String, String>,
    since: Option<Timestamp>,
}

impl Counter {
    fn line(&mut self, bytes: &[u8]) {
        let Some(event) = parse(bytes) else {
            // Other events may use these field names for other things.
            self.usage.skipped_lines +=
                u64::from(serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_err());
            return;
        };
        let at = event.time();
        let Data { tool_call_id, tool_name, error, .. } = event.data;
        match (&*event.kind, tool_name) {
            ("tool.execution_start", Some(tool)) => self.called(&tool, tool_call_id.as_deref(), at),
            ("tool.execution_complete", _) if error.is_some_and(|error| error.is_by_hook()) => {
                let tool = tool_call_id.and_then(|id| self.pending.remove(&*id));
                if let Some(record) = tool.and_then(|tool| self.usage.tools.get_mut(&tool)) {
                    record.denied += 1;
                }
            }
            _ => {}
        }
    }

    /// A call with huge arguments: its name comes before them, and its time after.
    fn head(&mut self, bytes: &[u8]) {
        let Some(end) = memmem::find(bytes, b",\"arguments\":") else { return };
        self.line(&[&bytes[..end], b"}}"].concat());
    }

    fn called(&mut self, tool: &str, id: Option<&str>, at: Option<Timestamp>) {
        if self.since.zip(at).is_some_and(|(since, at)| at < since) {
            return;
        }
        self.usage.called(tool, at);
        if self.pending.len() >= MOST_PENDING {
            self.pending.clear();
        }
        self.pending.extend(id.map(|id| (id.to_owned(), tool.to_owned())));
    }
}

impl Failure {
    /// A deny rule and a person's refusal have the same code.
    fn is_by_hook(&self) -> bool {
        self.code.as_deref() == Some("denied")
            && self.message.as_ref().is_some_and(|message| message.contains(" hook"))
    }
}

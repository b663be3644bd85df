//! Call counts from `session-state/<id>/events.jsonl`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use serde::Deserialize;

use super::session::folders;
use crate::hosts::Launch;
use crate::hosts::kit::transcript::{Index, Opening, Tally, Text, stream, time};
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::{Line, Machine};
use crate::model::{Approver, Ending, Sieve, Usage};

static MARKS: LazyLock<[Finder; 2]> =
    LazyLock::new(|| ["\"tool.execution_start\"", "\"denied\""].map(Finder::new));
static ENDINGS: LazyLock<[Finder; 2]> =
    LazyLock::new(|| ["\"tool.execution_complete\"", "\"human_response\""].map(Finder::new));
/// How far into a file `session.start` is sought.
const HEADER_LINES: usize = 16;

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    data: Data<'a>,
    timestamp: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Data<'a> {
    tool_call_id: Option<Text<'a>>,
    tool_name: Option<Text<'a>>,
    arguments: Option<&'a serde_json::value::RawValue>,
    success: Option<bool>,
    decision_source: Option<Text<'a>>,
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

pub fn usage(launch: Launch, sieve: Sieve) -> Usage {
    let machine = launch.machine;
    let folder = folders(launch, &COPILOT_CLI.flags(launch.args)).1.join("session-state");
    let index = machine.memo(&folder.to_string_lossy(), || {
        let files = machine.list(&folder).into_iter().map(|session| session.join("events.jsonl"));
        Index::build(machine, files.filter(|file| machine.exists(file)), opening)
    });
    index.usage(launch, sieve, add)
}

fn opening(machine: &Machine, path: &Path) -> std::io::Result<Option<Opening>> {
    let (mut found, mut lines) = (None, 0);
    stream(machine, path, u64::MAX, |_, (Line::Whole(bytes) | Line::Head(bytes))| {
        let start =
            serde_json::from_slice::<Event>(bytes).ok().filter(|event| &*event.kind == "session.start");
        found = start.and_then(|Event { data, timestamp, .. }| {
            Some(Opening {
                cwd: data.context?.cwd,
                at: time(timestamp.as_deref()),
                version: data.copilot_version,
            })
        });
        lines += 1;
        found.is_none() && lines < HEADER_LINES
    })?;
    Ok(found)
}

fn add(tally: &mut Tally, line: Line) {
    let endings = if tally.awaits_result() { &ENDINGS[..] } else { &[] };
    match line {
        Line::Whole(bytes) if MARKS.iter().chain(endings).any(|mark| mark.find(bytes).is_some()) => {
            note(tally, bytes)
        }
        Line::Whole(bytes) => tally.pass_over(bytes),
        // A call with huge arguments: its name comes before them, and its time after.
        Line::Head(bytes) => {
            if let Some(end) = memmem::find(bytes, b",\"arguments\":") {
                note(tally, &[&bytes[..end], b"}}"].concat());
            }
        }
    }
}

fn note(tally: &mut Tally, bytes: &[u8]) {
    let Some(Event { kind, data, timestamp }) = tally.parse(bytes) else { return };
    let id = data.tool_call_id.as_deref();
    match (&*kind, &data.tool_name) {
        ("tool.execution_start", Some(tool)) => {
            let at = time(timestamp.as_deref());
            tally.called(tool, id, at);
            data.arguments.and_then(|input| tally.keep(tool, id, at, input.get()));
        }
        ("tool.execution_complete", _) => {
            tally.ended(id, Ending::completed_if(data.success == Some(true)));
            let by_hook = data.error.is_some_and(|error| error.is_by_hook());
            tally.answered(id).into_iter().for_each(|record| record.denied += u64::from(by_hook));
        }
        ("permission.completed", _) if data.decision_source.as_deref() == Some("human_response") => {
            tally.awaited(id).into_iter().for_each(|call| call.approver = Approver::Person);
        }
        _ => {}
    }
}

impl Failure {
    /// A deny rule and a person's refusal have the same code.
    fn is_by_hook(&self) -> bool {
        self.code.as_deref() == Some("denied")
            && self.message.as_ref().is_some_and(|message| message.contains(" hook"))
    }
}

//! Counts tool calls in saved chats and in their subagents' files.

use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::Deserialize;

use super::session::user_folder;
use crate::hosts::Launch;
use crate::hosts::kit::transcript::{Index, Opening, Tally, files_below, first_found, time, whole};
use crate::machine::{Line, Machine};
use crate::model::{Ending, Sieve, Usage};

/// `<project>/subagents/<session>/agent-<id>.jsonl`.
const FOLDER_DEPTH: usize = 3;
/// Telemetry rows repeat each call under other keys, and so have neither.
const MARKS: [&[u8]; 2] = [b"\"functionCall\"", b"\"errorType\""];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row {
    cwd: Option<PathBuf>,
    version: Option<String>,
    timestamp: Option<String>,
    message: Message,
    tool_call_result: Outcome,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    function_call: Option<FunctionCall>,
}

#[derive(Deserialize)]
struct FunctionCall {
    id: Option<String>,
    name: String,
    args: Option<Box<serde_json::value::RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    call_id: Option<String>,
    error_type: Option<String>,
    execution_status: Option<String>,
}

pub fn usage(launch: Launch, sieve: Sieve) -> Usage {
    let machine = launch.machine;
    let projects =
        machine.env_path("QWEN_RUNTIME_DIR").unwrap_or_else(|| user_folder(machine)).join("projects");
    let index = machine.memo("qwen-code chats", || {
        Index::build(machine, files_below(machine, &projects, &[".jsonl"], FOLDER_DEPTH), opening)
    });
    index.usage(launch, sieve, add)
}

/// Every row says where and when.
fn opening(machine: &Machine, path: &Path) -> std::io::Result<Option<Opening>> {
    first_found(machine, path, |row: Row| {
        Some(Opening { cwd: row.cwd?, at: time(row.timestamp.as_deref()), version: row.version })
    })
}

fn add(tally: &mut Tally, line: Line) {
    let bytes = whole(line);
    let result = tally.awaits_result().then_some(&b"\"toolCallResult\""[..]);
    if !MARKS.into_iter().chain(result).any(|mark| memmem::find(&bytes, mark).is_some()) {
        return tally.pass_over(&bytes);
    }
    let Some(Row { message, timestamp, tool_call_result: outcome, .. }) = tally.parse(&bytes) else { return };
    for call in message.parts.into_iter().filter_map(|part| part.function_call) {
        let (id, at) = (call.id.as_deref(), time(timestamp.as_deref()));
        tally.called(&call.name, id, at);
        call.args.and_then(|input| tally.keep(&call.name, id, at, input.get()));
    }
    // A subagent's result has no status, so it is not known how its call ended.
    let has_run =
        |status| status == "success" || outcome.error_type.as_deref() == Some("shell_execute_error");
    let ending =
        outcome.execution_status.as_deref().map(has_run).map_or(Ending::Unknown, Ending::completed_if);
    tally.ended(outcome.call_id.as_deref(), ending);
    if let (Some(error), Some(record)) = (outcome.error_type, tally.answered(outcome.call_id.as_deref())) {
        record.denied += u64::from(error == "execution_denied");
        record.unavailable += u64::from(error == "tool_not_registered");
    }
}

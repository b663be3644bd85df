//! Adds up one rollout file, line by line.

use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::record::{Completed, Item, Listing, Record, Tagged, ToolCall, ToolOutput};
use crate::hosts::codex::mcp;
use crate::hosts::codex::tools::{PATCH_TOOL, SHELL_TOOL};
use crate::hosts::kit::transcript::{Tally, Text, leading_string, time, values_of, whole};
use crate::machine::Line;
use crate::model::{Approver, Ending};

/// Codex writes a payload's type, its ids and the start of its output within this many bytes.
const HEAD: usize = 512;

static PAYLOAD_TYPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""payload":{"type":""#));
static NESTED_ID: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""exec-"#));
static BLOCKED: LazyLock<Finder> = LazyLock::new(|| Finder::new("blocked by PreToolUse hook"));
static UNSUPPORTED: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"unsupported "));
static CALL_ID: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"call_id\""));
static OUTPUT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"output\""));

/// How the output of a call that ran begins. A refusal is a bare sentence.
const RAN: [&str; 6] = ["[", "\"{", "\"Chunk ID:", "\"Exit code:", "\"Wall time", "\"Success."];

type Parsed = serde_json::Result<()>;

pub fn add(tally: &mut Tally, line: Line) {
    let line = whole(line);
    let line = line.trim_ascii();
    let is_whole = line.starts_with(b"{") && line.ends_with(b"}");
    if !line.is_empty() && (!is_whole || record(tally, line).is_err()) {
        tally.usage.skipped_lines += 1;
    }
}

/// Most lines are passed over by their first bytes. Those in another layout are parsed.
fn record(tally: &mut Tally, line: &[u8]) -> Parsed {
    let head = line.get(..HEAD).unwrap_or(line);
    let tag = PAYLOAD_TYPE.find(head).and_then(|at| {
        let rest = &head[at + PAYLOAD_TYPE.needle().len()..];
        Some(&rest[..memchr::memchr(b'"', rest)?])
    });
    if let Some(tag) = tag {
        return payload(tally, tag, line, head);
    }
    let record: Record<Option<Tagged>> = serde_json::from_slice(line)?;
    record
        .payload
        .and_then(|payload| payload.kind)
        .map_or(Ok(()), |tag| payload(tally, tag.as_bytes(), line, line))
}

/// `head` is the part of the line that holds its ids and the start of any output.
fn payload(tally: &mut Tally, tag: &[u8], line: &[u8], head: &[u8]) -> Parsed {
    let is_refusal = |text| BLOCKED.find(text).is_some() || UNSUPPORTED.find(head).is_some();
    if tally.awaits_result() && tag.ends_with(b"_call_output") {
        ending(tally, head);
    }
    match tag {
        b"function_call" | b"custom_tool_call" => call(tally, line, None),
        b"web_search_call" => call(tally, line, Some("web_search")),
        b"tool_search_call" => call(tally, line, Some("tool_search")),
        b"local_shell_call" => call(tally, line, Some("local_shell")),
        b"image_generation_call" => call(tally, line, Some("image_generation")),
        b"function_call_output" if is_refusal(head) => output(tally, line),
        // A script's error follows whatever it printed.
        b"custom_tool_call_output" if is_refusal(line) => output(tally, line),
        b"item_completed" if NESTED_ID.find(head).is_some() => nested_call(tally, line),
        b"additional_tools" => listing(tally, line, true),
        b"tool_search_output" => listing(tally, line, false),
        _ => Ok(()),
    }
}

/// The line's time and payload, unless it is from before `since`.
fn parse<'a, P: Deserialize<'a>>(
    tally: &Tally,
    line: &'a [u8],
) -> serde_json::Result<Option<(Option<Timestamp>, P)>> {
    let record: Record<P> = serde_json::from_slice(line)?;
    let at = time(record.timestamp.as_deref());
    Ok(tally.is_recent(at).then_some((at, record.payload)))
}

fn call(tally: &mut Tally, line: &[u8], fixed_name: Option<&str>) -> Parsed {
    let Some((at, call)) = parse::<ToolCall>(tally, line)? else { return Ok(()) };
    let name = fixed_name.or(call.name.as_deref()).ok_or_else(|| serde::de::Error::missing_field("name"))?;
    let (tool, id) = (full_name(call.namespace.as_deref(), name), call.call_id.as_deref());
    tally.called(&tool, id, at);
    let arguments = call.arguments.and_then(|raw| serde_json::from_str::<Text>(raw.get()).ok());
    let free_form = call.input.map(|text| format!(r#"{{"input":{text}}}"#));
    let input = arguments.as_deref().or(free_form.as_deref());
    // A rollout records no prompt, but Codex leaves its sandbox only once that is approved.
    if let Some(kept) = input.and_then(|input| tally.keep(&tool, id, at, input))
        && kept.input.contains("\"require_escalated\"")
    {
        kept.approver = Approver::Person;
    }
    Ok(())
}

fn ending(tally: &mut Tally, head: &[u8]) {
    let output = values_of(head, &OUTPUT).next().unwrap_or_default();
    let ending = match RAN.iter().any(|start| output.starts_with(start.as_bytes())) {
        true => Ending::Completed,
        false if BLOCKED.find(output).is_some() => Ending::Stopped,
        false => Ending::Unknown,
    };
    tally.ended(values_of(head, &CALL_ID).next().and_then(leading_string), ending);
}

/// Only Codex's own wording at the start of an output counts: a command may print the same.
fn output(tally: &mut Tally, line: &[u8]) -> Parsed {
    let Some((_, ToolOutput { call_id: Some(id), output: Some(output) })) = parse(tally, line)? else {
        return Ok(());
    };
    let Some(record) = tally.answered(Some(&*id)) else { return Ok(()) };
    let text = output.get();
    let is_denial = ["Command", "Tool call"].iter().any(|what| {
        text.starts_with(&format!("\"{what} blocked by PreToolUse hook"))
            || text.contains(&format!("\"Script error:\\n{what} blocked by PreToolUse hook"))
    });
    record.denied += u64::from(is_denial);
    record.unavailable += u64::from(text.starts_with("\"unsupported "));
    Ok(())
}

/// A direct call has an item too, under the id of its own record. A script's has only this.
fn nested_call(tally: &mut Tally, line: &[u8]) -> Parsed {
    let Some((at, Completed { item })) = parse(tally, line)? else { return Ok(()) };
    let tool = match (&*item.kind, item.server.as_deref().zip(item.tool.as_deref())) {
        _ if !item.id.starts_with("exec-") => return Ok(()),
        ("CommandExecution", _) => SHELL_TOOL.to_owned(),
        ("FileChange", _) => PATCH_TOOL.to_owned(),
        ("ImageView", _) => "view_image".to_owned(),
        ("McpToolCall", Some((_, tool))) if mcp::is_resource_tool(tool) => tool.to_owned(),
        ("McpToolCall", Some((server, tool))) => mcp::tool_name(server, tool),
        _ => return Ok(()),
    };
    tally.usage.called(&tool, at).nested += 1;
    if let Some(kept) = nested_input(&item).and_then(|input| tally.keep(&tool, None, at, &input.to_string()))
    {
        kept.ending = Ending::completed_if(item.status.as_deref() != Some("declined"));
    }
    Ok(())
}

/// The input that a direct call with the same effect has. Of a patch, only the files are known.
fn nested_input(item: &Item) -> Option<Value> {
    if let Some(command) = item.command {
        return Some(json!({"cmd": serde_json::from_str::<Vec<String>>(command.get()).ok()?.pop()?}));
    }
    let Some(changes) = item.changes else { return serde_json::from_str(item.arguments?.get()).ok() };
    let files: Map<String, Value> = serde_json::from_str(changes.get()).ok()?;
    let files: String = files.keys().map(|file| format!("*** Add File: {file}\n+\n")).collect();
    Some(json!({"input": format!("*** Begin Patch\n{files}*** End Patch\n")}))
}

fn listing(tally: &mut Tally, line: &[u8], is_top_level: bool) -> Parsed {
    let Some((_, listing)) = parse::<Listing>(tally, line)? else { return Ok(()) };
    for entry in &listing.tools {
        let (namespace, tools) = match entry.kind.as_deref() {
            Some("namespace") => (entry.name.as_deref(), entry.tools.as_slice()),
            _ => (None, std::slice::from_ref(entry)),
        };
        for name in tools.iter().filter_map(|tool| tool.name.as_deref()) {
            let tool = full_name(namespace, name);
            // A server's tools can be deferred, so no list of them is known to be complete.
            let is_complete = is_top_level && !tool.starts_with(mcp::PREFIX);
            if is_complete { &mut tally.usage.offered } else { &mut tally.usage.found }.insert(tool);
        }
    }
    Ok(())
}

fn full_name(namespace: Option<&str>, name: &str) -> String {
    match namespace {
        None | Some("" | "functions") => name.to_owned(),
        Some(namespace) => format!("{}__{}", namespace.trim_end_matches('_'), name.trim_start_matches('_')),
    }
}

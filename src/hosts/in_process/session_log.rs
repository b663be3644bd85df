//! Counts tool calls in pi's session format, which OpenClaw shares.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::hosts::kit::transcript::{self, Named, log_read, modified, started_in, stream, whole};
use crate::machine::{Line, Machine};
use crate::model::{Ending, Sieve, Usage};

const NESTED_CALL: &str = "openclaw.nested-tool.v1";
const DENIED_BY_PLUGIN: &str = "plugin-before-tool-call";
/// An event with none of these says nothing about tools, and is not parsed.
static SIGNS: LazyLock<[Finder; 6]> = LazyLock::new(|| {
    ["\"toolCall\"", "\"toolsAdded\"", "\"nestedCalls\"", NESTED_CALL, DENIED_BY_PLUGIN, " not found\""]
        .map(Finder::new)
});
static RESULT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"toolResult\""));
/// pi reports a command that ran and failed as an error, like a refusal.
const EXITED: &str = "Command exited with code ";

/// A session's first event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub cwd: PathBuf,
    timestamp: Option<Timestamp>,
    parent_session: Option<String>,
}

#[derive(Deserialize)]
struct Event<'a> {
    timestamp: Option<Timestamp>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    role: &'a str,
    /// A string or a list of [`Item`]s.
    content: Option<&'a RawValue>,
    #[serde(default)]
    tools_added: Vec<Named>,
    #[serde(borrow)]
    nested_calls: Option<NestedCalls<'a>>,
    tool_call_id: Option<String>,
    custom_type: Option<Cow<'a, str>>,
    tool_name: Option<String>,
    #[serde(default)]
    is_error: bool,
    /// Each tool gives it a shape of its own.
    details: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(rename = "type")]
    class: &'a str,
    id: Option<String>,
    name: Option<String>,
    arguments: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct NestedCalls<'a> {
    #[serde(borrow)]
    calls: Vec<NestedCall<'a>>,
}

#[derive(Deserialize)]
struct NestedCall<'a> {
    name: String,
    status: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details<'a> {
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(default)]
    is_error: bool,
    #[serde(default)]
    status: serde_json::Value,
    tool_name: Option<String>,
    denied_reason: Option<String>,
    result: Option<InnerResult>,
}

#[derive(Deserialize)]
struct InnerResult {
    details: Option<serde_json::Value>,
}

/// One session's calls so far.
pub struct Tally<'s> {
    calls: transcript::Tally<'s>,
    listed: BTreeSet<String>,
}

impl<'s> Tally<'s> {
    pub fn new(header: &Header, sieve: Sieve<'s>, path: &Path) -> Self {
        // A fork starts with a copy of its parent's events.
        let forked_at = header.timestamp.filter(|_| header.parent_session.is_some());
        let sieve = Sieve { since: sieve.since.max(forked_at), ..sieve };
        Self { calls: transcript::Tally::new(sieve, path), listed: BTreeSet::new() }
    }

    pub fn skip(&mut self) {
        self.calls.usage.skipped_lines += 1;
    }

    pub fn add(&mut self, number: usize, line: Line) {
        self.calls.line = number;
        let result = self.calls.awaits_result().then(|| &*RESULT);
        let bytes = whole(line);
        let is_sound = match SIGNS.iter().chain(result).any(|sign| sign.find(&bytes).is_some()) {
            true => serde_json::from_slice(&bytes).map(|event| self.note(event)).is_ok(),
            false => matches!(bytes.trim_ascii(), [] | [b'{', .., b'}']),
        };
        if !is_sound {
            self.skip();
        }
    }

    fn note(&mut self, Event { timestamp: at, message }: Event) {
        let Some(message) = message else { return };
        self.listed.extend(message.tools_added.into_iter().map(|tool| tool.name));
        if !self.calls.is_recent(at) {
            return;
        }
        let items: Vec<Item> = parsed(message.content);
        let details: Details = parsed(message.details);
        for call in message.nested_calls.into_iter().flat_map(|nested| nested.calls) {
            self.calls.usage.called(&call.name, at).nested += 1;
            let ending = Ending::completed_if(call.status.as_deref() == Some("ok"));
            self.calls.keep_ended(&call.name, at, call.arguments, ending);
        }
        if message.role == "toolResult" {
            let has_exited = items.iter().flat_map(|item| item.text).any(|text| text.get().contains(EXITED));
            let is_held = details.status.as_str().is_some_and(|status| status.starts_with("approval"));
            let has_run = (!message.is_error || has_exited) && !is_held && details.denied_reason.is_none();
            self.calls.ended(message.tool_call_id.as_deref(), Ending::completed_if(has_run));
        }
        if message.role == "assistant" {
            for item in items.iter().filter(|item| item.class == "toolCall") {
                let Some(name) = &item.name else { continue };
                self.calls.usage.called(name, at);
                item.arguments.and_then(|input| self.calls.keep(name, item.id.as_deref(), at, input.get()));
            }
        } else if let Some(name) =
            details.tool_name.filter(|_| message.custom_type.as_deref() == Some(NESTED_CALL))
        {
            self.calls.keep_ended(&name, at, details.input, Ending::completed_if(!details.is_error));
            let inner = details.result.and_then(|result| result.details);
            let record = self.calls.usage.called(&name, at);
            record.nested += 1;
            record.denied += u64::from(inner.is_some_and(|inner| inner["deniedReason"] == DENIED_BY_PLUGIN));
        } else if let Some(name) = message.tool_name
            && let Some(record) = self.calls.usage.tools.get_mut(&name)
        {
            let is_unknown = |text: &RawValue| text.get() == format!("\"Tool {name} not found\"");
            record.denied += u64::from(details.denied_reason.as_deref() == Some(DENIED_BY_PLUGIN));
            record.unavailable +=
                u64::from(message.is_error && items.iter().flat_map(|it| it.text).any(is_unknown));
        }
    }

    pub fn finish(mut self) -> Usage {
        // Behind these tools, others can be called that no list shows.
        let is_partial =
            ["codemode", "tool_search", "tool_call"].iter().any(|door| self.listed.contains(*door));
        *(if is_partial { &mut self.calls.usage.found } else { &mut self.calls.usage.offered }) = self.listed;
        self.calls.usage.sessions = 1;
        self.calls.usage
    }
}

/// Empty where the value has another shape.
fn parsed<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// One session file, if it was started in the project.
pub fn read_file(machine: &Machine, path: &Path, project: &Path, sieve: Sieve) -> Usage {
    if modified(machine, path).is_some_and(|modified| Some(modified) < sieve.since) {
        return Usage::default();
    }
    let mut tally: Option<Tally> = None;
    let streamed = stream(machine, path, u64::MAX, |number, line| {
        let (Line::Whole(bytes) | Line::Head(bytes)) = line;
        match &mut tally {
            Some(tally) => tally.add(number, line),
            None => match serde_json::from_slice::<Header>(bytes) {
                Ok(header) if started_in(machine, &header.cwd, project) => {
                    tally = Some(Tally::new(&header, sieve, path));
                }
                Ok(_) => {}
                Err(_) => machine.skip(path, "it has no session header"),
            },
        }
        tally.is_some()
    });
    let usage = tally.map(Tally::finish).unwrap_or_default();
    match streamed {
        Ok(()) if usage.sessions > 0 => log_read(machine, path, &usage),
        Ok(()) => {}
        Err(error) => _ = machine.unreadable(path, &error),
    }
    usage
}
